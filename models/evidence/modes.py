"""Search a log density on the real line for its modes, and fit a normal at each (Laplace)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ...problems import Array
from ...problems.density import DensityProblem
from .proposal import StudentT

CLIMBS = 24
"""From the given starts. They miss a mode that draws a quarter of all starts once in 1,000."""
NEGLIGIBLE = 25.0
"""A mode this many nats lighter than the heaviest is left out."""
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class Mode:
    """A peak, its Laplace approximation, and the log of its mass up to a shared constant."""

    shape: StudentT
    log_mass: float

    def holds(self, z: Array) -> bool:
        """Whether a point is within half a standard deviation of the peak."""
        return bool(np.linalg.norm(self.shape.whitened(z)) < 0.5)


@np.errstate(all="ignore")
def find_modes(problem: DensityProblem, starts: Array, rng: np.random.Generator) -> list[Mode]:
    """The modes that climbs from `starts`, and from far around the first mode, arrive at.

    They come heaviest first. A climb that finds no peak, as down a funnel, is dropped.
    """
    heights = problem.log_density(starts)
    starts, heights = starts[np.isfinite(heights)], heights[np.isfinite(heights)]
    # The highest starts find a mode soonest, and the rest are the likeliest to find another.
    order = np.argsort(-heights)
    chosen = np.append(order[: CLIMBS // 4], rng.permutation(order[CLIMBS // 4 :]))
    waiting = list(starts[chosen[:CLIMBS]])
    modes: list[Mode] = []
    failures = 0
    while waiting and failures < (CLIMBS // 2 if modes else CLIMBS // 4):
        factor = modes[0].shape.factor if modes else np.eye(starts.shape[1])
        end = _climb(problem, waiting.pop(0), factor, modes)
        if any(mode.holds(end) for mode in modes):
            continue
        found = _laplace(problem, end, factor, modes)
        if found is None:
            failures += 1
        elif not any(mode.holds(found.shape.centre) for mode in modes):
            if not modes:
                waiting += _far_from(found.shape, rng)
            modes.append(found)
    modes.sort(key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE]


def _far_from(shape: StudentT, rng: np.random.Generator) -> list[Array]:
    """Starts that the prior may not give: the mirror image, and points many sd away."""
    steps = rng.standard_normal((4, len(shape.centre))) * [[4], [10], [30], [100]]
    offsets = steps @ shape.factor.T
    return [-shape.centre, *(shape.centre + offsets), *(shape.centre - offsets)]


def _climb(problem: DensityProblem, start: Array, factor: Array, known: list[Mode]) -> Array:
    """Go uphill by L-BFGS in the units of `factor`, until a peak or a known mode is reached."""

    def downhill(white: Array) -> tuple[float, Array]:
        (height,), (slope,) = problem.gradient((start + factor @ white)[None])
        if not (np.isfinite(height) and np.isfinite(slope).all()):
            return worst, np.zeros_like(white)
        return -height, -slope @ factor

    def stop_at_known(white: Array) -> None:
        if any(mode.holds(start + factor @ white) for mode in known):
            raise StopIteration

    # The line search backs away from a large number, but gives up at an infinite one.
    worst = 2 * abs(problem.log_density(start[None])[0]) + 1e3
    if not np.isfinite(worst):
        return start
    options = {"maxfun": 100 if known else 300, "ftol": 1e-13, "gtol": 1e-3}
    origin = np.zeros_like(start)
    found = minimize(
        downhill, origin, jac=True, method="L-BFGS-B", callback=stop_at_known, options=options
    )
    return np.asarray(start + factor @ found.x)


def _laplace(problem: DensityProblem, z: Array, factor: Array, known: list[Mode]) -> Mode | None:
    """Finish a climb by Newton's method, measuring the curvature again in each new set of units."""
    size, step, lengths = len(z), 1e-4, 0.5 ** np.arange(20)
    for _ in range(_NEWTON_STEPS):
        around = np.vstack([z, z + step * factor.T, z - step * factor.T])
        slopes = problem.gradient(around)[1] @ factor
        if not np.isfinite(slopes).all():
            return None
        curvature = (slopes[size + 1 :] - slopes[1 : size + 1]) / (2 * step)
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        rescale = vectors / np.sqrt(np.maximum(abs(values), 1e-12 * abs(values).max() + 1e-12))
        factor, slope = factor @ rescale, slopes[0] @ rescale
        trials = z + np.append(lengths, 0)[:, None] * (factor @ slope)
        heights = problem.log_density(trials)
        heights[~np.isfinite(heights)] = -np.inf
        z = trials[heights.argmax()]
        if reached := [mode for mode in known if mode.holds(z)]:
            return reached[0]
        # In the right units the curvature is near 1 in every direction.
        settled = step > 1e-4 and values.min() > 1 / 4 and values.max() < 4
        if settled and heights.max() - heights[-1] < 1e-3:
            shape = StudentT.around(z, factor)
            return Mode(shape, float(heights.max()) + shape.log_volume)
        # A step of half a standard deviation also sees the curvature of a kink.
        step = 0.5
    return None
