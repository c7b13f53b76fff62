"""The modes of a log density, by BFGS from many starts at once, and Laplace's fit at each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...problems import Array
from .real_density import RealDensity
from .student import StudentT

MAX_CLIMBS, MIN_CLIMBS = 64, 8
"""The first miss a mode that draws a tenth of all starts once in 1,000 searches."""
NEGLIGIBLE = 25.0
"""A mode this many nats lighter than the heaviest is left out."""
MAX_MODES = 24
"""The orders of four labels. A search that finds more has probably missed some."""
_CLIMB_WORK = 1e6
"""Climbs × the numbers that each handles in a step: about a second in all."""
_MAX_FAILURES = 3
"""Climbs that end on no peak are examined from the highest down. In a funnel they are all alike."""
_NEWTON_STEPS = 12
"""Each mends up to six digits of the scales, and BFGS has done most of the climbing."""
_CLIFF = 5
"""Within half an sd, a peak falls by an eighth of a nat. This much on both sides is no peak."""
_DISTANCES = 2.0 ** np.arange(-30, 10)
"""At which a width is measured: from a billionth of a unit to some hundreds."""
_PRECISION = 12
"""That of a uniform distribution on the unit interval for which a whole number stands."""


@dataclass(frozen=True)
class LaplaceFit:
    """A peak, with the distribution that has its curvature."""

    shape: StudentT
    logp: float

    @property
    def log_mass(self) -> float:
        """The log of its mass, were it normal."""
        size = len(self.shape.centre)
        return self.logp + self.shape.log_volume + size / 2 * float(np.log(2 * np.pi))

    def holds(self, z: Array) -> bool:
        """Whether a point is within a standard deviation of the peak."""
        return bool(np.linalg.norm(self.shape.whitened(z)) < 1)


class ModeSearch(NamedTuple):
    """What a search found."""

    fits: list[LaplaceFit]
    """The heaviest first."""
    others: list[LaplaceFit]
    """Rough fits where a climb ended on no peak, as on a plateau or in the neck of a funnel."""

    @property
    def has_funnel(self) -> bool:
        """Whether a climb rose above every peak, and found none."""
        highest = max((fit.logp for fit in self.fits), default=-np.inf)
        return any(other.logp > highest + 1 for other in self.others)


@dataclass(frozen=True)
class _Smoothed:
    """The density with each whole number's mass in a normal peak, which a climb can ascend."""

    density: RealDensity

    def log_density(self, z: Array) -> Array:
        return self.density.log_density(z) + self._log_peaks(z)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        logps, grads = self.density.gradient(z)
        discrete = self.density.is_discrete
        grads[:, discrete] = -_PRECISION * (z[:, discrete] - np.rint(z[:, discrete]))
        return logps + self._log_peaks(z), grads

    def _log_peaks(self, z: Array) -> Array:
        numbers = z[:, self.density.is_discrete]
        squares = (numbers - np.rint(numbers)) ** 2
        return np.asarray((np.log(_PRECISION / (2 * np.pi)) - _PRECISION * squares).sum(axis=1) / 2)


def find_peaks(density: RealDensity, rng: np.random.Generator) -> ModeSearch:
    """Climb from the prior, and then from the places that the first peaks leave uncovered."""
    size = density.dimension
    climbs = int(np.clip(_CLIMB_WORK / (density.gradient_cost + size**2), MIN_CLIMBS, MAX_CLIMBS))
    smooth = _Smoothed(density)
    starts = _promising(density.starts, smooth.log_density(density.starts), climbs // 2)
    fits, others = _search(smooth, starts, np.eye(size), [])
    if fits:
        best = fits[0].shape
        landmarks = density.landmarks(best.centre, density.variables, rng)
        starts = np.vstack([_far_from(best, rng), density.starts, landmarks])
        # The fit explains least where the density is highest beside its own.
        surprise = smooth.log_density(starts) - best.log_density(starts)
        starts = _promising(starts, surprise, climbs // 2)
        fits, more = _search(smooth, starts, best.factor, fits)
        others += more
    kept = [fit for fit in fits if fit.log_mass > fits[0].log_mass - NEGLIGIBLE]
    return ModeSearch(kept, others)


def _promising(starts: Array, scores: Array, count: int) -> Array:
    """A quarter by their scores, to find a mode soon, and the rest in order, to find another."""
    possible = np.flatnonzero(np.isfinite(scores))
    best = possible[np.argsort(-scores[possible])[: max(count // 4, 2)]]
    others = np.setdiff1d(possible, best)[: count - len(best)]
    return np.asarray(starts[np.append(best, others)])


def _far_from(shape: StudentT, rng: np.random.Generator) -> Array:
    """Starts that the prior may not give: the mirror image, and points many sd away."""
    steps = rng.standard_normal((4, len(shape.centre))) * [[4], [10], [30], [100]]
    offsets = steps @ shape.factor.T
    return np.vstack([-shape.centre, shape.centre + offsets, shape.centre - offsets])


def _search(
    density: _Smoothed, starts: Array, factor: Array, known: list[LaplaceFit]
) -> ModeSearch:
    """The known peaks and new ones, and the highest places at which a climb found none."""
    ends, logps = _climb(density, starts, factor)
    fits, others = list(known), list[LaplaceFit]()
    for index in np.argsort(-logps):
        if len(others) == _MAX_FAILURES or len(fits) > MAX_MODES:
            break
        if any(fit.holds(ends[index]) for fit in fits):
            continue
        found = _laplace(density, ends[index], factor, fits)
        if found is None:
            others.append(_by_widths(density, ends[index], float(logps[index])))
        elif not any(fit.holds(found.shape.centre) for fit in fits):
            fits.append(found)
    return ModeSearch(sorted(fits, key=lambda fit: -fit.log_mass), others)


def _by_widths(density: _Smoothed, z: Array, logp: float) -> LaplaceFit:
    """A fit with no curvature, from how far each way the density stays within a nat of `logp`."""
    reaches = []
    for sign in (-1, 1):
        rays = z + sign * _DISTANCES[:, None, None] * np.eye(len(z))
        logps = density.log_density(rays.reshape(-1, len(z))).reshape(rays.shape[:2])
        passed = np.logical_and.accumulate(logps > logp - 1).sum(axis=0)
        reaches.append(_DISTANCES[passed.clip(None, len(_DISTANCES) - 1)])
    below, above = reaches
    return LaplaceFit(StudentT.around(z + (above - below) / 2, np.diag(above + below) / 5), logp)


def _climb(density: _Smoothed, starts: Array, factor: Array) -> tuple[Array, Array]:
    """BFGS in the units of `factor`, with a trust radius in place of a line search."""
    z, (count, size) = starts.copy(), starts.shape
    if not count:
        return z, np.empty(0)
    logps, grads = density.gradient(z)
    grads = grads @ factor
    covariances, radii = np.tile(np.eye(size), (count, 1, 1)), np.ones(count)
    for _ in range(100 + 4 * size):
        steps = np.einsum("nij,nj->ni", covariances, grads)
        expected_gain = (steps * grads).sum(axis=1)
        # A climb ends within 0.01 sd of its peak, or once no step is short enough to rise.
        rows = np.flatnonzero((expected_gain > 1e-4) & (radii > 1e-10))
        if not rows.size:
            break
        full_lengths = np.linalg.norm(steps[rows], axis=1)
        lengths = np.minimum(full_lengths, radii[rows])
        steps = steps[rows] * (lengths / full_lengths)[:, None]
        new_logps, new_grads = density.gradient(z[rows] + steps @ factor.T)
        rose = new_logps > logps[rows]
        radii[rows] = np.where(rose, np.maximum(radii[rows], 3 * lengths), lengths / 4)

        rows, steps, new_grads = rows[rose], steps[rose], new_grads[rose] @ factor
        covariances[rows] = _bfgs_update(covariances[rows], steps, grads[rows] - new_grads)
        z[rows] += steps @ factor.T
        logps[rows], grads[rows] = new_logps[rose], new_grads
    return z, logps


def _bfgs_update(covariances: Array, steps: Array, falls: Array) -> Array:
    """Inverse Hessians that take each fall in the gradient to its step.

    Where the density curves upward there is none, and the old one is doubled to move on faster.
    """
    curvature = (steps * falls).sum(axis=1)[:, None, None]
    # With the step s, the fall y and the old inverse C, the update is A + Aᵀ, where
    # A = ((1 + yᵀCy / sᵀy) s / 2 − Cy) sᵀ / sᵀy.
    predicted_steps = covariances @ falls[:, :, None]
    stretch = 1 + (falls[:, None, :] @ predicted_steps) / curvature
    half = (stretch * steps[:, :, None] / 2 - predicted_steps) * steps[:, None, :] / curvature
    return np.where(curvature > 0, covariances + half + half.transpose(0, 2, 1), 2 * covariances)


def _laplace(
    density: _Smoothed, z: Array, factor: Array, known: list[LaplaceFit]
) -> LaplaceFit | None:
    """Finish a climb by Newton's method, measuring the curvature again in each new set of units."""
    size = len(z)
    step = 1e-4  # The first differences are short, since the units may be far too long.
    lengths = np.append(0.5 ** np.arange(20), 0)  # These shares of Newton's step are tried.
    for _ in range(_NEWTON_STEPS):
        around = np.vstack([z, z + step * factor.T, z - step * factor.T])
        grads = density.gradient(around)[1] @ factor
        curvature = (grads[size + 1 :] - grads[1 : size + 1]) / (2 * step)
        if not np.isfinite(np.linalg.norm(curvature)):
            return None
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        # An eigenvalue under 1e-12 of the greatest is rounding, and is left to the next round.
        sizes = np.maximum(abs(values), 1e-12 * abs(values).max() + 1e-12)
        rescale = vectors / np.sqrt(sizes)
        factor = factor @ rescale
        slope = grads[0] @ rescale
        trials = z + lengths[:, None] * (factor @ slope)
        logps = density.log_density(trials)
        z = trials[logps.argmax()]
        if reached := [fit for fit in known if fit.holds(z)]:
            return reached[0]
        # In the right units the curvature is near 1 in every direction.
        settled = step > 1e-4 and values.min() > 1 / 4 and values.max() < 4
        if settled and logps.max() - logps[-1] < 1e-3:
            # Gradients know nothing of a cliff, such as those around a narrow plateau.
            sides = density.log_density(around[1:]).reshape(2, size).max(axis=0)
            if (sides < logps.max() - _CLIFF).any():
                return None
            return LaplaceFit(StudentT.around(z, factor), float(logps.max()))
        # A step of half a standard deviation also sees the curvature of a kink.
        step = 0.5
    return None
