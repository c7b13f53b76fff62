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
_NEWTON_STEPS = 12
_MAX_CONSTANTS = 200


@dataclass(frozen=True)
class LaplaceFit:
    """A peak, with the distribution that has its curvature."""

    shape: StudentT
    height: float

    @property
    def log_mass(self) -> float:
        """The log of its mass, were it normal."""
        size = len(self.shape.centre)
        return self.height + self.shape.log_volume + size / 2 * float(np.log(2 * np.pi))

    def holds(self, z: Array) -> bool:
        """Whether a point is within a standard deviation of the peak."""
        return bool(np.linalg.norm(self.shape.whitened(z)) < 1)


class ModeSearch(NamedTuple):
    """What a search found."""

    fits: list[LaplaceFit]
    """The heaviest first."""
    has_funnel: bool
    """Whether a climb rose above every peak and found none, as it does in the neck of a funnel."""


def find_peaks(density: RealDensity, rng: np.random.Generator) -> ModeSearch:
    """Climb from the prior, and then from the places that the first peaks leave uncovered."""
    size = density.dimension
    climbs = int(np.clip(_CLIMB_WORK / (density.gradient_cost + size**2), MIN_CLIMBS, MAX_CLIMBS))
    starts = _promising(density.starts, density.log_density(density.starts), climbs // 2)
    fits, highest = _search(density, starts, np.eye(size), [])
    if fits:
        best = fits[0].shape
        starts = np.vstack([_far_from(best, rng), density.starts, _at_constants(density, best)])
        # The fit explains least where the density is highest beside its own.
        surprise = density.log_density(starts) - best.log_density(starts)
        starts = _promising(starts, surprise, climbs // 2)
        fits, higher = _search(density, starts, best.factor, fits)
        highest = max(highest, higher)
    kept = [fit for fit in fits if fit.log_mass > fits[0].log_mass - NEGLIGIBLE]
    return ModeSearch(kept, highest > max((fit.height for fit in fits), default=-np.inf) + 1)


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


def _at_constants(density: RealDensity, shape: StudentT) -> Array:
    """A peak too narrow to climb to lies at numbers that the model holds, so those are tried."""
    problem = density.problem
    if density.dimension != problem.dimension:  # some variables are integrated out
        return np.empty((0, density.dimension))
    peak, found = problem.constrain(shape.centre[None])[0], []
    spans = [problem.columns(name) for name in problem.shapes] + [list(range(problem.size))]
    for constant in problem.constants():
        for span in spans:
            values = list(constant.ravel()[:4])
            if constant.size % len(span) == 0:
                values += list(constant.reshape(-1, len(span))[:4])
            for value in values:
                found.append(peak.copy())
                found[-1][span] = value
    points = np.unique(np.reshape(found, (-1, problem.size)), axis=0)
    return problem.unconstrain(points[:: 1 + len(points) // _MAX_CONSTANTS])


def _search(
    density: RealDensity, starts: Array, factor: Array, known: list[LaplaceFit]
) -> tuple[list[LaplaceFit], float]:
    """The known peaks and new ones, and the greatest height at which a climb found none."""
    ends, heights = _climb(density, starts, factor)
    fits, failed = list(known), [-np.inf]
    for index in np.argsort(-heights):
        if len(failed) > _MAX_FAILURES or len(fits) > MAX_MODES:
            break
        if any(fit.holds(ends[index]) for fit in fits):
            continue
        found = _laplace(density, ends[index], factor, fits)
        if found is None:
            failed.append(heights[index])
        elif not any(fit.holds(found.shape.centre) for fit in fits):
            fits.append(found)
    return sorted(fits, key=lambda fit: -fit.log_mass), max(failed)


def _climb(density: RealDensity, starts: Array, factor: Array) -> tuple[Array, Array]:
    """BFGS in the units of `factor`, with a trust radius in place of a line search."""
    z, (count, size) = starts.copy(), starts.shape
    if not count:
        return z, np.empty(0)
    heights, slopes = density.gradient(z)
    slopes = slopes @ factor
    covariances, radii = np.tile(np.eye(size), (count, 1, 1)), np.ones(count)
    for _ in range(100 + 4 * size):
        steps = np.einsum("nij,nj->ni", covariances, slopes)
        expected_gain = (steps * slopes).sum(axis=1)
        rows = np.flatnonzero((expected_gain > 1e-4) & (radii > 1e-10))
        if not rows.size:
            break
        full_lengths = np.linalg.norm(steps[rows], axis=1)
        lengths = np.minimum(full_lengths, radii[rows])
        steps = steps[rows] * (lengths / full_lengths)[:, None]
        new_heights, new_slopes = density.gradient(z[rows] + steps @ factor.T)
        rose = new_heights > heights[rows]
        radii[rows] = np.where(rose, np.maximum(radii[rows], 3 * lengths), lengths / 4)

        rows, steps, new_slopes = rows[rose], steps[rose], new_slopes[rose] @ factor
        covariances[rows] = _bfgs_update(covariances[rows], steps, slopes[rows] - new_slopes)
        z[rows] += steps @ factor.T
        heights[rows], slopes[rows] = new_heights[rose], new_slopes
    return z, heights


def _bfgs_update(covariances: Array, steps: Array, falls: Array) -> Array:
    """Inverse Hessians that take each fall in the gradient to its step.

    Where the density curves upward there is none, and the old one is doubled to move on faster.
    """
    curvature = (steps * falls).sum(axis=1)[:, None, None]
    s, moved = steps[:, :, None], covariances @ falls[:, :, None]
    stretch = 1 + (falls[:, None, :] @ moved) / curvature
    half = (stretch * s / 2 - moved) * steps[:, None, :] / curvature
    return np.where(curvature > 0, covariances + half + half.transpose(0, 2, 1), 2 * covariances)


def _laplace(
    density: RealDensity, z: Array, factor: Array, known: list[LaplaceFit]
) -> LaplaceFit | None:
    """Finish a climb by Newton's method, measuring the curvature again in each new set of units."""
    size, step = len(z), 1e-4
    lengths = np.append(0.5 ** np.arange(20), 0)
    for _ in range(_NEWTON_STEPS):
        around = np.vstack([z, z + step * factor.T, z - step * factor.T])
        slopes = density.gradient(around)[1] @ factor
        curvature = (slopes[size + 1 :] - slopes[1 : size + 1]) / (2 * step)
        if not np.isfinite(np.linalg.norm(curvature)):
            return None
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        rescale = vectors / np.sqrt(np.maximum(abs(values), 1e-12 * abs(values).max() + 1e-12))
        factor, slope = factor @ rescale, slopes[0] @ rescale
        trials = z + lengths[:, None] * (factor @ slope)
        heights = density.log_density(trials)
        z = trials[heights.argmax()]
        if reached := [fit for fit in known if fit.holds(z)]:
            return reached[0]
        # In the right units the curvature is near 1 in every direction.
        settled = step > 1e-4 and values.min() > 1 / 4 and values.max() < 4
        if settled and heights.max() - heights[-1] < 1e-3:
            return LaplaceFit(StudentT.around(z, factor), float(heights.max()))
        # A step of half a standard deviation also sees the curvature of a kink.
        step = 0.5
    return None
