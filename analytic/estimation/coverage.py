"""What weighted draws say about other points: whether they are strays, or mass that was missed.

Replicates that share a blind spot agree with each other, so their spread cannot reveal it. Points
from elsewhere can: those around a mode that a search found, or the draws that are being judged.
They are used only to discredit the replicates, never to improve them.
"""

import math

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem
from ..weighted.replicates import Replicates
from .budget import NoReference
from .student import StudentT

MAX_MISSED = 0.005
"""The share of the mass that may go unseen. An exponential tail leaves this much beyond the margin
of 1,000 effective draws once in a million times."""
_DRAWS = 4000
"""As many as a usual run of NUTS has, so the region is as wide as right draws would make it."""
_MARGIN = 1.0
"""In sd. Past the farthest of 4,000 normal draws by this much lies a mass of 2e-6."""
_MIN_STRAYS = 4
"""Fewer points than this give no usable estimate of their own density."""
_EDGES_TRIED = 3
"""Those with the most points beyond them. A missed mode puts its points beyond the same few."""


class Coverage:
    """The region that replicates have explored, in unconstrained coordinates and in density."""

    def __init__(self, problem: DensityProblem, replicates: Replicates) -> None:
        self._problem, self._log_integral = problem, replicates.log_integral
        self._rng = np.random.default_rng(0)
        z, logps = self._located(replicates.draw(_DRAWS, self._rng))
        self._shape = StudentT.fitted(z, np.ones(len(z)))
        features = self._features(z, logps)
        margin = _MARGIN * features.std(axis=0)
        self._lowest, self._highest = features.min(axis=0) - margin, features.max(axis=0) + margin

    def lies_outside(self, points: Array) -> Array:
        """Which points lie beyond the region. One with no unconstrained coordinates does not."""
        z = self._problem.unconstrain(points)
        features = self._features(z, self._problem.log_density(z))
        beyond = (features < self._lowest) | (features > self._highest)
        return np.asarray(beyond.any(axis=1) & np.isfinite(z).all(axis=1))

    def misses(self, points: Array) -> bool:
        """Whether some of the points lie in real mass that the replicates have not seen.

        If the points outside the region have density q, the mass there is about p / q at them.
        """
        z, logps = self._located(points[:: 1 + len(points) // _DRAWS])
        features = self._features(z, logps)
        # Points beyond different edges lie far apart, and one fit to them all would be too wide.
        beyond = np.hstack([features < self._lowest, features > self._highest])
        for edge in np.argsort(-beyond.sum(axis=0))[:_EDGES_TRIED]:
            outside = beyond[:, edge]
            if outside.sum() < max(_MIN_STRAYS, MAX_MISSED * len(z)):
                break
            strays = StudentT.fitted(z[outside], np.ones(outside.sum()))
            log_masses = logps[outside] - strays.log_density(z[outside]) - self._log_integral
            if np.median(log_masses) > math.log(MAX_MISSED):
                return True
        return False

    def tail_bound(self, points: Array) -> Array:
        """For each point, a bound on the chance that a right draw has so little density.

        For the posterior p and any density q, P(p / q < ε) ≤ ε, since p < ε q where that holds.
        A point that has no unconstrained coordinates, as on a bound, gets 1.
        """
        z = self._problem.unconstrain(points)
        bounds, known = np.ones(len(z)), np.isfinite(z).all(axis=1)
        logps = self._problem.log_density(z[known])
        log_ratios = logps - self._log_integral - self._shape.log_density(self._spread(z[known]))
        bounds[known] = np.exp(np.fmin(log_ratios, 0))
        return bounds

    def _located(self, points: Array) -> tuple[Array, Array]:
        """The unconstrained rows that have a density, and its log at each."""
        with np.errstate(all="ignore"):
            z = self._problem.unconstrain(points)
            z = z[np.isfinite(z).all(axis=1)]
            logps = self._problem.log_density(z)
        possible = np.isfinite(logps)
        return self._spread(z[possible]), logps[possible]

    def _spread(self, z: Array) -> Array:
        """With each whole number spread over the unit interval that it stands for."""
        discrete, z = self._problem.free_columns(*self._problem.discrete), z.copy()
        z[:, discrete] += self._rng.uniform(-0.5, 0.5, (len(z), len(discrete)))
        return z

    def _features(self, z: Array, logps: Array) -> Array:
        """Each coordinate, the Mahalanobis distance and the log density."""
        distances = np.linalg.norm(self._shape.whitened(z), axis=1)
        return np.column_stack([z, distances, logps])


def require_decay(problem: DensityProblem, found: Replicates) -> None:
    """Under a flat prior, a plateau or a ridge far out has infinite mass, however tidy the peak."""
    if not problem.unnormalised:
        return
    z = problem.unconstrain(found.draw(1000, np.random.default_rng(0)))
    z = z[np.isfinite(z).all(axis=1)]
    free = np.setdiff1d(np.arange(problem.dimension), problem.free_columns(*problem.discrete))
    if not free.size:
        return
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z[:, free].T)))
    steps = 1e4 * (axes * np.sqrt(variances.clip(0))).T
    far = np.tile(z[0], (2 * len(steps), 1))
    far[:, free] += np.vstack([steps, -steps])
    # Even a Cauchy density has fallen by 18 nats at this distance.
    if (problem.log_density(far) > problem.log_density(z[:100]).max() - 15).any():
        raise NoReference("the density does not fall off, and may have infinite mass")
