"""The logistic-normal die, by quadrature over the log ratios of two or three faces.

    θ = softmax(η),  η ~ Normal(μ, Σ)

The entries of η are the faces' *scores*. Only their differences, the log ratios, affect θ.
"""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Self

import numpy as np

from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..integration import Quadrature, integrate
from ..numerics.special import log, log_multinomial, log_sum
from .component import FaceDensity, on_simplex, random_rank, stick_logits
from .logistic_face import Face
from .peak import climb, free_faces, highest, negative_hessian

MAX_FACES = 3
"""Three faces have two log ratios, and a marginal or an order's probability needs iterated
quadrature, which takes two scalars."""

_FAR = 1e6
"""The logit that stands for a stick that was rounded to 0 or 1. It is finite, and beyond any
mass."""
_TOLERANCE = 4e-9
"""The evidence is then good to about 1e-11, like a coin's."""


class LogisticNormalDistribution(FaceDensity):
    """The log ratios have density ∝ Π θ_k^n_k exp(−|z|² / 2), where z = W log θ − target.

    `shapes` holds the counts n. Under the prior, z is standard normal.
    """

    method = "quadrature"

    def __init__(self, shapes: Array, whitening: Array, target: Array) -> None:
        self.shapes, self._whitening, self._target = shapes, whitening, target

    @classmethod
    def prior(cls, mu: Array, covariance: Array) -> Self:
        """The distribution of softmax(η), for η ~ Normal(mu, covariance)."""
        if len(mu) > MAX_FACES:
            raise NoExactAnswer(
                f"There is no exact answer for a logistic-normal prior on {len(mu)} faces: "
                f"quadrature serves up to {MAX_FACES}. `sample` works, and gives draws from NUTS."
            )
        # Ratios to the surest score are the least correlated, so they lose the fewest digits.
        base = covariance.diagonal().argmin()
        identity = np.eye(len(mu))
        ratios = np.delete(identity, base, axis=0) - identity[base]
        whitening = np.linalg.inv(np.linalg.cholesky(ratios @ covariance @ ratios.T))
        return cls(np.zeros(len(mu)), whitening @ ratios, whitening @ (ratios @ mu))

    def reweighted(self, counts: Array) -> tuple[float, Self]:
        """E[the likelihood of `counts`] in logs, and this density times that likelihood."""
        after = type(self)(self.shapes + counts, self._whitening, self._target)
        # evidence = likelihood × prior / posterior, at the posterior's centre
        centre = after.log_centre()
        likelihood = log_multinomial(counts, np.exp(centre), centre)
        prior = self._relative_logp(centre - self.log_centre()) - self._log_normaliser
        return float(likelihood + prior + after._log_normaliser), after

    def marginal(self, face: int) -> Distribution:
        return self._faces[face].marginal

    def mean(self) -> Array:
        return np.array([face.marginal.mean() for face in self._faces])

    def signatures(self) -> Array:
        return np.arange(len(self.shapes))

    def normal_factor(self) -> tuple[Array, Array]:
        return self._whitening, self._target

    def log_centre(self) -> Array:
        return self._centre

    def log_density(self, log_theta: Array) -> Array:
        edge = np.isinf(log_theta).any(axis=-1)
        log_theta = np.where(np.expand_dims(edge, -1), self._centre, log_theta)
        values = (
            self._relative_logp(log_theta - self._centre) - self._log_normaliser - log_theta.sum(-1)
        )
        return np.where(edge, -np.inf, values)

    def log_draws(self, size: int, rng: np.random.Generator) -> Array:
        s = np.zeros((size, 2))
        s[:, : len(self._z)] = self._quadrature.draw(size, rng)
        return on_simplex(self._centre + np.column_stack(self._faces[0].score_steps(*s.T)))

    def modes(self) -> Array:
        # With fewer rolls than faces, the density can peak towards each corner. A score of 50 is a
        # corner to within rounding.
        faces = len(self.shapes)
        corners = 50 * np.eye(faces) if self.shapes.sum() < faces else np.empty((0, faces))
        starts = on_simplex(np.array([self._centre, *corners]))
        peaks = np.array([climb(self.shapes - 1, *self.normal_factor(), x) for x in starts])
        return highest(peaks, self.log_density(peaks))

    def left_out(self, counts: Array) -> Array:
        def without(face: int) -> tuple[float, ...]:
            evidence, rest = self.reweighted(counts - np.eye(len(counts))[face])
            return evidence, *log([rest.marginal(face).mean_distance(end) for end in (0, 1)])

        return np.reshape([without(face) for face in np.flatnonzero(counts).tolist()], (-1, 3)).T

    def log_p_order(self, faces: Sequence[int]) -> float:
        if len(self.shapes) == 2:
            return float(self.marginal(faces[1]).logsf(0.5))
        (other,) = {0, 1, 2} - {faces[0], faces[1]}
        third = self._faces[other]
        return third.log_p_others_led_by(faces[1], behind_this=len(faces) == 3)

    def p_likeliest(self) -> Array:
        chances = np.zeros(len(self.shapes))
        for order in permutations(range(len(self.shapes))):
            chances[order[-1]] += math.exp(self.log_p_order(order))
        return chances

    def ranks(self, low: Array, high: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        # The first face's x and y are the logits of the two sticks.
        least = (stick_logits(low, high) - self._faces[0].peak).clip(-_FAR, _FAR)
        most = (stick_logits(high, low) - self._faces[0].peak).clip(-_FAR, _FAR)
        upper = self._quadrature.levels(most)
        first = self._quadrature.marginals[0].cdf(least[:, 0])
        second = self._quadrature.levels(np.column_stack([most[:, 0], least[:, 1]]))[:, 1]
        lower = np.column_stack([first, second])
        # The second stick's CDF depends on the first, and so is unsure wherever that one is.
        spans = np.maximum.accumulate(upper - lower, axis=1)
        return random_rank(lower, upper, rng), spans**2

    def _relative_logp(self, steps: Array) -> Array:
        """The log ratios' log density, less that at the centre, after a step in each score."""
        centre = self._centre
        top = centre.argmax()
        steps = steps - steps[..., top, None]
        # log Σ θ exp(step) has one form that keeps the digits of a small step, and one that cannot
        # overflow.
        near = np.log1p(np.expm1(np.minimum(steps, 1)) @ np.exp(centre))
        far = log_sum(centre + steps - centre[top], axis=-1) + centre[top]
        log_total = np.where(steps.max(axis=-1) <= 1, near, far)
        move = steps @ self._whitening.T
        normal = (move * (self._z + move / 2)).sum(axis=-1)
        return np.asarray((steps - log_total[..., None]) @ self.shapes - normal)

    @cached_property
    def _centre(self) -> Array:
        scores = np.linalg.solve(self._whitening[:, 1:], self._target)
        return climb(self.shapes, *self.normal_factor(), on_simplex(np.append(0, scores)))

    @cached_property
    def _z(self) -> Array:
        return np.asarray(self._whitening @ self._centre - self._target)

    @cached_property
    def _axes(self) -> Array:
        """Steps in the scores, one a row, that are each one sd of the Laplace approximation."""
        precision = negative_hessian(self.shapes, self._whitening, np.exp(self._centre))
        free = free_faces(precision)
        axes = np.zeros_like(self._whitening)
        axes[:, free] = np.linalg.inv(np.linalg.cholesky(precision[np.ix_(free, free)]))
        return axes

    @cached_property
    def _quadrature(self) -> Quadrature:
        return integrate(self._faces[0], np.zeros((1, len(self._z))), _TOLERANCE)

    @cached_property
    def _faces(self) -> list[Face]:
        around = self.shapes, self._centre, self._whitening, self._z, self._axes
        return [Face(index, *around) for index in range(len(self.shapes))]

    @cached_property
    def _log_normaliser(self) -> float:
        """The log of the integral of exp(`_relative_logp`)."""
        if self.shapes.any():
            return self._quadrature.log_integral
        log_determinant = np.linalg.slogdet(self._whitening[:, 1:])[1]
        return float(len(self._z) * math.log(2 * math.pi) / 2 - log_determinant)
