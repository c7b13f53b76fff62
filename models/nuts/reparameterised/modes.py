"""Split a coin's posterior into intervals that NUTS can cross: one peak, one scale and no jump.

A chain does not pass through a valley, and nothing in its diagnostics says that it has missed a
mode. So the cuts come from a scan of the density, made before any sampling.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from ....problems import Array, InputError, Prior
from ...priors.cases import case
from .probabilities import Column, Probabilities

MAX_INTERVALS = 2000
"""Each interval is integrated and sampled as a parameter of its own, so more would take minutes."""
_JUMP = 0.01
"""In nats. NUTS steps across a smaller jump without noticing it."""
_TAIL, _HEAVY = 8.0, 1e-4
"""A tail is cut off if more than this share of the mass, or one draw of a run, is beyond this z."""
_MAX_TAIL_CUTS = 8
"""A limit on work: the rounds in which a long tail may be cut off as an interval of its own."""
_LOG_ZERO = -1e300
"""Stands for log 0, where heights are subtracted."""
_BESIDE = 1e-12
"""A relative step of some thousands of doubles: past rounding, but too short to show a slope."""


def split_at_valleys(prior: Prior, whole: Probabilities) -> tuple[Probabilities, Array]:
    """A warped column for each interval of each unwarped one, and the index of that one."""
    written = case(prior)
    lower, upper = written.support
    # The grid is even in θ, and then even in the logit for as far as doubles reach.
    shares = np.append(np.linspace(0, 1, 20_001), expit(np.linspace(-35, 35, 701)))
    grid = np.append(lower + (upper - lower) * shares, written.landmarks)
    grid = np.unique(grid[(lower < grid) & (grid < upper)])
    jumps = _jumps(Probabilities.of(prior, Column(0, 0, lower, upper)), grid)

    distinct, which = np.unique(whole.density.data, axis=1, return_inverse=True)
    cut = [_cut(whole.with_data(column[:, None]), grid, jumps) for column in distinct.T]
    chosen = [cut[index] for index in which.ravel()]
    groups = np.repeat(np.arange(whole.size), [intervals.size for intervals in chosen])
    return whole.with_data(np.hstack([each.density.data for each in chosen])), groups


def _logits(theta: Array, lower: Array, upper: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(theta - lower) - np.log(upper - theta))


def _scan(whole: Probabilities, theta: Array) -> Array:
    """One unwarped column's log density at each θ."""
    return whole.density(_logits(theta[:, None], whole.columns.lower, whole.columns.upper))[:, 0]


def _jumps(prior: Probabilities, grid: Array) -> Array:
    """Where the prior jumps, or starts or stops being zero, found by bisection."""
    lower, upper = prior.columns.lower, prior.columns.upper

    def height(theta: Array) -> Array:
        log_jacobian = np.log(theta - lower) + np.log(upper - theta)
        return np.asarray(np.maximum(_scan(prior, theta) - log_jacobian, _LOG_ZERO))

    is_steep = np.abs(np.diff(height(grid))) > _JUMP
    left, right = grid[:-1][is_steep], grid[1:][is_steep]
    for _ in range(60):  # A double has 53 binary digits.
        middle = (left + right) / 2
        first, second = np.abs(np.diff([height(left), height(middle), height(right)], axis=0))
        left = np.where(first > second, left, middle)
        right = np.where(first > second, middle, right)
        # A steep slope flattens as its bracket shrinks; a jump does not.
        sizes = np.maximum(first, second)
        is_steep = sizes > _JUMP
        left, right, sizes = left[is_steep], right[is_steep], sizes[is_steep]

    # Beside a pole or a bound, the density changes from one double to the next with no jump.
    further = np.minimum(right * (1 + _BESIDE), grid[-1])
    levels_off = np.abs(height(further) - height(right)) < sizes
    is_inside = np.minimum(left - lower, upper - right) > _BESIDE * left
    return np.asarray(right[levels_off & is_inside])


def _cut(whole: Probabilities, grid: Array, jumps: Array) -> Probabilities:
    """One coin's warped intervals."""
    from scipy.signal import find_peaks

    coin = Column.of(whole.density.data[:, 0])
    # The likelihood's peak may be narrower than the grid, so it gets points of its own.
    peak = logit((coin.heads + 1) / (coin.heads + coin.tails + 2))
    sd = np.sqrt(1 / (coin.heads + 1) + 1 / (coin.tails + 1))
    likely = expit(peak + sd * np.sinh(np.linspace(-8, 8, 401)))
    grid = np.union1d(grid, likely[(coin.lower < likely) & (likely < coin.upper)])

    heights = _scan(whole, grid).clip(_LOG_ZERO)
    # The padding lets an end be a peak. NUTS crosses a valley that is under a nat deep.
    padded = np.pad(heights, 1, constant_values=10 * _LOG_ZERO)
    peaks = find_peaks(padded, prominence=1)[0] - 1
    valleys = [start + np.argmin(heights[start:stop]) for start, stop in pairwise(peaks)]
    edges = np.unique([coin.lower, coin.upper, *jumps, *grid[valleys]])
    if len(edges) - 1 > MAX_INTERVALS:
        raise InputError(
            f"the prior's jumps and valleys divide it into {len(edges) - 1:,} intervals, and NUTS "
            f"can take {MAX_INTERVALS:,}: give a smoother prior"
        )

    for _ in range(_MAX_TAIL_CUTS):
        intervals = _between(whole, edges, grid, heights)
        cuts = _tail_cuts(intervals)
        if not np.setdiff1d(cuts, edges).size:
            break
        edges = np.union1d(edges, cuts)
    return intervals


def _between(whole: Probabilities, edges: Array, grid: Array, heights: Array) -> Probabilities:
    """A warped column for each interval between the edges that has mass, and room for a draw."""
    columns, starts = [], []
    for lower, upper in pairwise(edges):
        inside = slice(np.searchsorted(grid, lower, "right"), np.searchsorted(grid, upper))
        middle = np.array([(lower + upper) / 2])
        theta = np.append(grid[inside], middle)
        found = np.append(heights[inside], _scan(whole, middle))
        if found.max() > _LOG_ZERO and upper - lower > 16 * np.spacing(upper):
            columns.append(whole.columns._replace(lower=lower, upper=upper).matrix())
            starts.append(_logits(theta[found.argmax()], lower, upper))
    return whole.with_data(np.hstack(columns)).warped(np.array(starts))


def _tail_cuts(intervals: Probabilities) -> Array:
    """Where to cut off the tails that are too heavy for their interval's warp."""
    t = np.linspace(-16, 16, 801)[:, None]
    z = np.repeat(np.sinh(t), intervals.size, axis=1)
    log_masses = intervals.density(z) + np.log(np.cosh(t))
    masses = np.exp(log_masses - log_masses.max())
    in_tails = np.array([masses.sum(axis=0, where=tail) for tail in (z < -_TAIL, z > _TAIL)])

    cuts = intervals.at(np.array([[-_TAIL], [_TAIL]])).theta
    # A cut must leave an interval in which the kernel can still be evaluated.
    room = np.minimum(cuts - intervals.columns.lower, intervals.columns.upper - cuts)
    has_room = room > 1e-90 + 10 * _BESIDE * cuts
    return np.asarray(cuts[(in_tails > _HEAVY * masses.sum()) & has_room])
