"""The Dirichlet distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import BetaDistribution, GammaDistribution
from ..numerics import Transform
from ..numerics.special import log_dirichlet, log_dirichlet_multinomial, sum_of_others
from ..ordering import log_p_order, p_best
from .component import BINS, FaceDensity, on_simplex, random_rank, stick_logits

_LOGIT = Transform(0, 1)


class DirichletDistribution(FaceDensity):
    """p(θ) = Π θ_k^(shapes_k − 1) / B(shapes). With rows of shapes, it gives rows of estimates."""

    def __init__(self, shapes: Array) -> None:
        self.shapes, self._rest = shapes, sum_of_others(shapes)

    def mean(self) -> Array:
        return np.asarray(self.marginal(...).mean())

    def var(self) -> Array:
        """Each face's variance."""
        return np.asarray(self.marginal(...).var())

    def eti(self, mass: float) -> Array:
        """Each face's equal-tailed interval."""
        return np.asarray(self.marginal(...).eti(mass))

    def marginal(self, face: Any) -> BetaDistribution:
        return BetaDistribution(self.shapes[face], self._rest[face])

    def signatures(self) -> Array:
        return self.shapes

    def log_density(self, log_theta: Array) -> Array:
        zero = log_theta == -np.inf
        # A zero is left out of the product of powers, and comes back as that power's limit.
        finite = np.where(zero, 0, log_theta)
        values = log_dirichlet(self.shapes, np.exp(log_theta), finite) - finite.sum(-1)
        limits = [(zero & side).any(-1) for side in (self.shapes > 1, self.shapes < 1)]
        return np.select(limits, [-np.inf, np.inf], values)

    def log_cell(self, log_theta: Array, vanished: Array) -> Array:
        return np.asarray(super().log_cell(log_theta, vanished) - vanished @ np.log(self.shapes))

    def log_draws(self, size: int, rng: np.random.Generator) -> Array:
        # Gamma(a) = Gamma(a + 1) U^(1/a), whose logarithm cannot underflow.
        shape = (size, self.shapes.shape[-1])
        boosted = np.log(rng.standard_gamma(self.shapes + 1, shape))
        return on_simplex(boosted - rng.standard_exponential(shape) / self.shapes)

    def log_centre(self) -> Array:
        return on_simplex(np.log(self.shapes))

    def modes(self) -> Array:
        """(α − 1) / Σ (α − 1), with a face whose shape is under 1 held at 0."""
        excess = np.maximum(self.shapes - 1, 0)
        if excess.any():
            return np.array([excess / excess.sum()])
        is_one = self.shapes == 1
        if not is_one.any():  # the density is infinite at every corner
            return np.eye(len(is_one))
        if is_one.sum() == 1:
            return np.array([is_one], dtype=float)
        return np.empty((0, len(is_one)))  # it is flat between the faces whose shape is 1

    def left_out(self, counts: Array) -> Array:
        seen = counts > 0
        own = self.shapes[seen] + (counts[seen] - 1)
        rest = sum_of_others(self.shapes + counts)[seen]
        hit, miss = -np.log1p(rest / own), -np.log1p(own / rest)
        evidence = log_dirichlet_multinomial(counts, self.shapes)
        return np.array([evidence + np.log(counts[seen] / counts.sum()) - hit, hit, miss])

    def log_p_order(self, faces: Sequence[int]) -> float:
        """θ is a vector of independent Gammas over their sum, and so has the same order."""
        shapes = self.shapes[list(faces)]
        if len(faces) == 2:
            return float(BetaDistribution(*shapes).logcdf(0.5))
        return log_p_order(GammaDistribution(shapes, 1))

    def p_likeliest(self) -> Array:
        return p_best(GammaDistribution(self.shapes, 1))

    def ranks(self, low: Array, high: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        least = stick_logits(low, high)
        most = least if low is high else stick_logits(high, low)
        ranks = self._bin(least)
        blur = np.zeros(least.shape)
        # Only a stick whose rounding straddles two bins needs the CDF.
        unsure = ranks != self._bin(most)
        if unsure.any():
            a, b = (shapes[np.nonzero(unsure)[1]] for shapes in self._sticks)
            ends = np.array([least[unsure], most[unsure]])
            start, stop = BetaDistribution(a, b).tails(_LOGIT(ends))[0]
            ranks[unsure] = random_rank(start, stop, rng)
            # A stick that rounded to 0 or 1 is equally likely to be anywhere in its span.
            span = np.where(np.isinf(ends).any(axis=0), 0, stop - start)
            blur[unsure] = span * np.maximum(span, 1 / BINS)
        return ranks, blur

    def _bin(self, logits: Array) -> Array:
        ranks = np.zeros(logits.shape, dtype=np.int8)
        for edge in self._bin_edges:
            ranks += logits > edge
        return ranks

    @cached_property
    def _sticks(self) -> tuple[Array, Array]:
        """The sticks are independent Betas with these shapes."""
        return self.shapes[:-1], np.flip(np.flip(self.shapes[1:]).cumsum())

    @cached_property
    def _bin_edges(self) -> Array:
        levels = np.arange(1, BINS)[:, None] / BINS
        edges = BetaDistribution(*self._sticks).quantile(
            np.minimum(levels, 1 - levels), levels > 0.5
        )
        return _LOGIT.inverse(edges)
