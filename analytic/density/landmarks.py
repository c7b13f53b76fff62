"""Places at which a log density may hide a narrow mode, found by the Gauss-Newton method.

Hill climbing cannot find a narrow mode under the tail of a wider one. But a density can be narrow
only where some difference in it nearly vanishes: x − μ in a mixture's component, or y − Xβ. So each
difference r in the model's graph is set to zero by least squares, starting from a known mode:

    step = argmin |r + J step|²,  for the Jacobian J of r

That is done for the whole array, for each slice of it, such as one component's, and for single
entries.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem

_MAX_SLICES = 8
"""A longer axis runs over observations, and not over a mixture's components."""
_SINGLE_ENTRIES = 24
"""Of each array: all that a vector of parameters is likely to have, and a sample of the data."""
_STEPS = 8
"""One step solves a linear difference. Six take log x from 0 to 4."""
_MAX_NUMBERS = 5_000_000
"""Differences that one round of Jacobians may hold: 40 MB, and about a tenth of a second."""
_RELATIVE_STEP = 1e-6
"""For the forward differences in J. They are then good to about six digits, which later steps
mend."""
_SOLVED = 1e-7
"""A step has solved its equations if it leaves this share of their residuals."""


def find_landmarks(problem: DensityProblem, mode: Array, columns: Sequence[int]) -> Array:
    """Points at which a difference vanishes, found by moving these columns of the point `mode`."""
    free = np.setdiff1d(columns, problem.columns(*problem.discrete)).astype(int)
    differences = problem.differences(mode[None])
    if not differences or not free.size:
        return np.empty((0, problem.size))
    masks = _masks([each.shape[1:] for each in differences])
    points = np.tile(mode, (len(masks), 1))
    first_sizes = _sizes(_residuals(problem, mode[None]), masks)

    active = np.flatnonzero(first_sizes > 0)
    for _ in range(_STEPS):
        # At first all the points are the same, and share one Jacobian.
        distinct, which = np.unique(points[active], axis=0, return_inverse=True)
        numbers = (len(distinct) - 1) * len(free) * masks.shape[1]
        if not active.size or numbers > _MAX_NUMBERS:
            break
        residuals, jacobians = _linearised(problem, distinct, free)
        for row, own in zip(active.tolist(), which.ravel().tolist(), strict=True):
            jacobian = _finite(jacobians[own][:, masks[row]].T)
            step = np.linalg.lstsq(jacobian, -_finite(residuals[own, masks[row]]))[0]
            points[row, free] = _within_bounds(points[row, free], step, problem.bounds[:, free])
        sizes = _sizes(_residuals(problem, points[active]), masks[active])
        active = active[sizes > _SOLVED * first_sizes[active]]
    return np.unique(points[np.isfinite(points).all(axis=1)], axis=0)


def _masks(shapes: list[tuple[int, ...]]) -> Array:
    """A row for each set of entries to be set to zero, over all the arrays laid end to end."""
    sizes = [int(np.prod(shape)) for shape in shapes]
    masks = []
    for shape, size, end in zip(shapes, sizes, np.cumsum(sizes), strict=True):
        for entries in _subsets(np.arange(end - size, end).reshape(shape)):
            masks.append(np.zeros(sum(sizes), dtype=bool))
            masks[-1][entries] = True
    return np.unique(masks, axis=0)


def _subsets(entries: Array) -> Iterator[Array]:
    yield entries
    for axis, length in enumerate(entries.shape):
        if length <= _MAX_SLICES:
            yield from np.moveaxis(entries, axis, 0)
    yield from np.random.default_rng(0).permutation(entries.ravel())[:_SINGLE_ENTRIES]


def _residuals(problem: DensityProblem, points: Array) -> Array:
    return np.hstack([each.reshape(len(points), -1) for each in problem.differences(points)])


def _sizes(residuals: Array, masks: Array) -> Array:
    return np.asarray(np.where(masks, np.abs(residuals), 0).sum(axis=1))


def _linearised(problem: DensityProblem, points: Array, free: Array) -> tuple[Array, Array]:
    """The residuals at each point, and their Jacobian, shaped (point, scalar, residual)."""
    steps = _RELATIVE_STEP * np.where(points[:, free] == 0, 1, np.abs(points[:, free]))
    moved = np.repeat(points[:, None], 1 + len(free), axis=1)
    moved[:, 1 + np.arange(len(free)), free] += steps
    values = _residuals(problem, moved.reshape(-1, problem.size)).reshape(*moved.shape[:2], -1)
    return values[:, 0], (values[:, 1:] - values[:, :1]) / steps[..., None]


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


def _within_bounds(start: Array, step: Array, bounds: Array) -> Array:
    """A step that would cross a bound goes 99% of the way to it."""
    lower, upper = bounds
    return np.asarray(start + step.clip(0.99 * (lower - start), 0.99 * (upper - start)))
