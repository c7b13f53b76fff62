"""Split a coin's posterior into intervals that NUTS can cross: one peak, one scale and no jump.

A chain does not pass through a valley, and nothing in its diagnostics says that it has missed a
mode. So the cuts come from a scan of the density, made before any sampling.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from ...problems import Array, InputError, Prior
from ..priors.cases import case
from .probabilities import HEADS, LOWER, TAILS, UPPER, Probabilities

MAX_INTERVALS = 2000
"""Each interval is integrated and sampled as a parameter of its own, so more would take minutes."""
_JUMP = 0.01
"""In nats. NUTS steps across a smaller jump without noticing it."""
_SHOULDER, _HEAVY = 8.0, 1e-4
"""A tail is cut off if more than this share of the mass lies beyond this z."""
_ZERO = -1e300
"""Stands for log 0, where heights are subtracted."""


def split_at_valleys(prior: Prior, whole: Probabilities) -> tuple[Probabilities, Array]:
    """A warped column for each interval of each unwarped one, and the index of that one."""
    written = case(prior)
    lower, upper = written.support
    inner = np.append(np.linspace(0, 1, 20_001), expit(np.linspace(-35, 35, 701)))
    grid = np.append(lower + (upper - lower) * inner, written.landmarks)
    grid = np.unique(grid[(lower < grid) & (grid < upper)])
    jumps = _jumps(Probabilities.unwarped(prior, 0, 0, lower, upper), grid)
    distinct, which = np.unique(whole.data, axis=1, return_inverse=True)
    cut = [_cut(whole.with_data(column[:, None]), grid, jumps) for column in distinct.T]
    chosen = [cut[index] for index in which.ravel()]
    groups = np.repeat(np.arange(whole.size), [data.shape[1] for data in chosen])
    return whole.with_data(np.hstack(chosen)), groups


def _logits(theta: Array, lower: Array, upper: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(theta - lower) - np.log(upper - theta))


def _scan(column: Probabilities, theta: Array) -> Array:
    """One unwarped column's log density at each θ."""
    return column.density(_logits(theta[:, None], column.data[LOWER], column.data[UPPER]))[:, 0]


def _jumps(prior: Probabilities, grid: Array) -> Array:
    """Where the prior jumps, or starts or stops being zero."""
    lower, upper = prior.data[[LOWER, UPPER], 0]

    def height(theta: Array) -> Array:
        jacobian = np.log(theta - lower) + np.log(upper - theta)
        return np.asarray(np.maximum(_scan(prior, theta) - jacobian, _ZERO))

    rough = np.abs(np.diff(height(grid))) > _JUMP
    left, right = grid[:-1][rough], grid[1:][rough]
    for _ in range(60):  # bisect down to the spacing of doubles
        middle = (left + right) / 2
        first, second = np.abs(np.diff([height(left), height(middle), height(right)], axis=0))
        left, right = (
            np.where(first > second, left, middle),
            np.where(first > second, middle, right),
        )
        # A steep slope flattens as its bracket shrinks; a jump does not.
        sizes = np.maximum(first, second)
        left, right, sizes = left[sizes > _JUMP], right[sizes > _JUMP], sizes[sizes > _JUMP]
    beside = np.abs(height(np.minimum(right + 1e-12 * right, grid[-1])) - height(right))
    real = (beside < sizes) & (np.minimum(left - lower, upper - right) > 1e-12 * left)
    return np.asarray(right[real])


def _cut(whole: Probabilities, grid: Array, jumps: Array) -> Array:
    """The data of one group's warped intervals."""
    from scipy.signal import find_peaks

    heads, tails, lower, upper = whole.data[[HEADS, TAILS, LOWER, UPPER], 0]
    spread = np.sqrt(1 / (heads + 1) + 1 / (tails + 1)) * np.sinh(np.linspace(-8, 8, 401))
    likely = expit(logit((heads + 1) / (heads + tails + 2)) + spread)
    grid = np.union1d(grid, likely[(lower < likely) & (likely < upper)])
    heights = _scan(whole, grid).clip(_ZERO)
    peaks = find_peaks(np.pad(heights, 1, constant_values=10 * _ZERO), prominence=1)[0] - 1
    valleys = [a + np.argmin(heights[a:b]) for a, b in pairwise(peaks)]
    edges = np.unique([lower, upper, *jumps, *grid[valleys]])
    if len(edges) - 1 > MAX_INTERVALS:
        raise InputError(
            f"the prior's jumps and valleys divide it into {len(edges) - 1:,} intervals, and NUTS "
            f"can take {MAX_INTERVALS:,}: give a smoother prior"
        )

    for _ in range(8):
        columns = _between(whole, edges, grid, heights)
        cuts = _tail_cuts(columns)
        if not np.setdiff1d(cuts, edges).size:
            break
        edges = np.union1d(edges, cuts)
    return columns.data


def _between(whole: Probabilities, edges: Array, grid: Array, heights: Array) -> Probabilities:
    """A warped column for each interval between the edges that is not empty."""
    columns, starts = [], []
    for lower, upper in pairwise(edges):
        inside = slice(np.searchsorted(grid, lower, "right"), np.searchsorted(grid, upper))
        middle = np.array([(lower + upper) / 2])
        theta = np.append(grid[inside], middle)
        found = np.append(heights[inside], _scan(whole, middle))
        if found.max() > _ZERO and upper - lower > 16 * np.spacing(upper):
            column = whole.data[:, 0].copy()
            column[[LOWER, UPPER]] = lower, upper
            columns.append(column)
            starts.append(_logits(theta[found.argmax()], lower, upper))
    return whole.with_data(np.column_stack(columns)).warped(np.array(starts))


def _tail_cuts(columns: Probabilities) -> Array:
    """Where to cut off the tails that are too heavy for their interval's warp."""
    t = np.linspace(-16, 16, 801)[:, None]
    z = np.repeat(np.sinh(t), columns.size, axis=1)
    log_weights = columns.density(z) + np.log(np.cosh(t))
    weights = np.exp(log_weights - log_weights.max())
    heavy = [
        (weights * (side * z > _SHOULDER)).sum(axis=0) > _HEAVY * weights.sum() for side in (-1, 1)
    ]
    theta = columns.at(np.array([[-_SHOULDER], [_SHOULDER]])).theta
    room = np.minimum(theta - columns.data[LOWER], columns.data[UPPER] - theta)
    return np.asarray(theta[np.array(heavy) & (room > 1e-90 + 1e-11 * theta)])
