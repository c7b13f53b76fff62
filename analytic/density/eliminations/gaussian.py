"""Gaussian marginalisation: integrate out the variables in which the log density is quadratic.

    p(s, data) = p(m, s, data) (2π)^(d/2) |Q|^(−1/2),    x | s, data ~ Normal(m, Q⁻¹)

`quadratic.fit` finds the mean m and the precision Q at each value s of the other variables.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from ...distributions import Distribution
from ...integration import marginal_of
from ...numerics import finite_or_impossible
from .base import Conditional, Cubature, Elimination, ScalarMoments
from .gaussian_block import GaussianBlock
from .normal_mixture import NormalMixture
from .quadratic import Normals, fit

MAX_BLUR = 0.1
"""A draw that was rounded by more of its conditional sd than this says nothing of dependence."""
_MAX_LEVERAGE = 1 - 1e-7
"""Past this an observation alone pins down a parameter, and its score is lost in rounding."""
_SCORES = np.arange(-6.5, 6.6, 0.5)
"""The trapezoid rule on these integrates against a standard normal density to 1e-10."""
_MAX_NONLINEARITY = 1e-6
"""Relative. The test in `log_predictive` holds to rounding for an outcome that is linear in the
block, and fails by a share near 1 for any other."""


class Gaussian(Elimination):
    """A block that is jointly normal given the other variables.

    Its integral takes in every factor but those `omitted`. A factor that does not touch the block
    is only a constant in it, and this way one compiled function serves for them all.
    """

    method = "linear algebra"

    def __init__(
        self, problem: DensityProblem, block: GaussianBlock, omitted: Collection[str] = ()
    ) -> None:
        super().__init__(problem, block.variables)
        self.block, self.density = block, problem.without(omitted)
        self._guess = Normals.standard(len(block.columns), block.independent)
        self._best_logp = -np.inf
        self._reorder = block.ranks
        # A pass of `fit` takes a gradient along each dense axis and at five other points, and
        # then factorises a matrix, for which BLAS handles some 20 numbers at the cost of one.
        size, dense = len(block.columns), block.dense
        self.cost = (dense + 5) * problem.cost + size * dense**2 // 20

    @property
    def memory(self) -> int:
        # `fit` evaluates a row of `z` for each dense axis and for up to three other points at once.
        return self.problem.dimension * (self.block.dense + 3)

    def given(self, points: Array) -> "GaussianConditional":
        z = self.problem.unconstrain(points)
        z[:, self.block.columns] = 0
        start = self._guess[np.zeros(len(z), dtype=int)]
        normals, log_integrals, errors = fit(partial(self._quadratic, z), start)
        log_integrals -= self.problem.log_jacobian(z)
        log_integrals[np.isnan(z).any(axis=1)] = -np.inf
        # Later fits start from that at the likeliest point so far. One within a nat is no better.
        logp = finite_or_impossible(log_integrals)
        if logp.max() > self._best_logp + 1:
            self._guess = normals[[logp.argmax()]]
            self._best_logp = logp.max()
        return GaussianConditional(self, points, normals, log_integrals, errors)

    def marginal(self, position: int, cubature: Cubature, moments: ScalarMoments) -> NormalMixture:
        weights = cubature.weights
        return NormalMixture(weights, moments.means, moments.stds, moments.mean, moments.std)

    def smoothed_marginal(self, cubature: Cubature, moments: ScalarMoments) -> Distribution:
        """The same, for normals so narrow that the sum of their CDFs would be a staircase."""
        values = moments.means[:, None] + moments.stds[:, None] * _SCORES
        weights = np.outer(cubature.weights, softmax(-(_SCORES**2) / 2))
        return marginal_of(values, weights, -np.inf, np.inf, moments.mean, moments.std)

    def holds(self, points: Array) -> bool:
        """`fit` has verified the normal distribution at every point that it was given."""
        return True

    def rounding_probe(self, points: Array) -> Array:
        return self.density.gradient(self.problem.unconstrain(points), self.variables)[0]

    def _quadratic(self, z: Array, x: Array, index: Array) -> tuple[Array, Array]:
        """The log density and its gradient, for rows of `z`, at several values of the block."""
        rows = np.repeat(z[index], x.shape[1], axis=0)
        rows[:, self.block.columns] = x.reshape(len(rows), -1)
        values, gradients = self.density.gradient(rows, self.variables)
        return values.reshape(x.shape[:2]), gradients[:, self._reorder].reshape(x.shape)


class GaussianConditional(Conditional):
    """A normal distribution of the block's free entries, for each point."""

    def __init__(
        self, source: Gaussian, points: Array, normals: Normals, log_marginal: Array, error: Array
    ) -> None:
        self._source, self._points, self.normals = source, points, normals
        self._to_scalars = source.block.to_scalars
        self.log_marginal, self.error = log_marginal, error

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All the points of these, in order."""
        return cls(
            parts[0]._source,
            np.concatenate([each._points for each in parts]),
            Normals.joined([each.normals for each in parts]),
            np.concatenate([each.log_marginal for each in parts]),
            np.concatenate([each.error for each in parts]),
        )

    def interpolated(self, weights: Any, points: Array) -> Self:
        """The distribution at other points, each a weighted sum of these by a row of `weights`."""
        unknown = np.full(len(points), np.nan)
        return type(self)(self._source, points, self.normals.blended(weights), unknown, unknown)

    def moments(self) -> tuple[Array, Array]:
        count, size, dense = self.normals.cholesky.shape
        columns = self.normals.cholesky.transpose(1, 0, 2).reshape(size, count * dense)
        loadings = (self._to_scalars @ columns).reshape(self._to_scalars.shape[0], count, dense)
        shared_variance = (loadings**2).sum(axis=2).T
        own_variance = self.normals.own_sd**2 @ self._to_scalars[:, dense:].power(2).T
        return self.normals.mean @ self._to_scalars.T, np.sqrt(shared_variance + own_variance)

    def draw(self, rng: np.random.Generator) -> Array:
        white = rng.standard_normal(self.normals.mean.shape)
        return np.asarray((self.normals.mean + self.normals.colour(white)) @ self._to_scalars.T)

    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        """The whitened block. Each score stands in the column of the scalar that it moves most."""
        source = self._source
        x = source.problem.unconstrain(self._with_block(values))[:, source.block.columns]
        blur = slack @ abs(self._to_scalars) * rng.choice([-1, 1], x.shape[1])
        white = self.normals.whiten(x)
        is_sharp = np.abs(self.normals.whiten(x + blur) - white) < MAX_BLUR
        scores = np.full(values.shape, np.nan)
        moved_most = np.asarray(abs(self._to_scalars).argmax(axis=0)).ravel()
        scores[:, moved_most] = np.where(is_sharp, white, np.nan)
        return scores

    def log_predictive(self, factor: Factor, points: Array) -> Array:
        """p(yᵢ | the others) = 1 / E[1 / p(yᵢ | block)], for an outcome that is normal.

        In the whitened block w, its log likelihood is c − ½ (a·w − r)². With the leverage
        h = |a|², E[1 / p] = exp(−c + ½ r² / (1 − h)) / √(1 − h). Central differences along the
        block's axes give h as the sum of the curvatures, and r²h as the squared gradient.
        """
        mean, problem = self.normals.mean, self._source.problem

        def at(x: Array) -> Array:
            return problem.log_likelihood_of(self._with_block(x @ self._to_scalars.T), factor.name)

        def derivatives_along(step: Array) -> tuple[Array, Array]:
            up, down = at(mean + step), at(mean - step)
            return (up - down) / 2, 2 * centre - up - down

        centre = at(mean)
        squared_gradient, leverage = np.zeros((2, *centre.shape))
        for step in self.normals.axes().transpose(1, 0, 2):
            derivative, curvature = derivatives_along(step)
            squared_gradient += derivative**2
            leverage += curvature

        # If the outcome reads one linear function of the block, then derivative² / curvature is r²
        # along any other direction too. Each difference may lose 1e-12 of the log likelihood to
        # rounding, and the 1e-9 keeps that allowance positive where the residual is 0.
        white = np.random.default_rng(0).standard_normal((1, mean.shape[1]))
        derivative, curvature = derivatives_along(self.normals.colour(white))
        mismatch = np.abs(derivative**2 * leverage - squared_gradient * curvature)
        rounding = 1e-12 * (1 + np.abs(centre)) * (squared_gradient + derivative**2 + 1e-9)
        is_linear = mismatch <= _MAX_NONLINEARITY * squared_gradient * curvature + rounding

        scores = centre - squared_gradient / (2 * (1 - leverage)) + np.log1p(-leverage) / 2
        return np.where(is_linear & (leverage < _MAX_LEVERAGE), scores, np.nan)

    def _with_block(self, values: Array) -> Array:
        points = self._points.copy()
        points[:, self._source.scalars] = values
        return points
