"""The peaks of many functions at once, however narrow, flat, noisy or cut off they are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .special import EPSILON, finite_or_impossible

LogFunctions = Callable[[Array, Array], Array]
"""Takes points as rows, and a column that says which function each row belongs to."""

_MAX_ROUNDS = 120
_POINTS_PER_CALL = 32
"""Up to about this many points, a call costs no more than its overhead."""
_PROMINENCE = 1e-3
"""A local maximum that stands lower than this above its neighbour is taken for noise."""


@dataclass(frozen=True)
class Peak:
    """The highest point found for each function."""

    x: Array
    height: Array
    scales: Array
    """The standard deviation of a normal peak as wide, to the left and to the right."""

    @property
    def scale(self) -> Array:
        """The mean of the two `scales`."""
        return np.asarray(self.scales.mean(axis=-1))


def find_peak(
    log_f: LogFunctions, scan: ArrayLike, values: Array | None = None, *, drop: float = 1.0
) -> Peak:
    """Close in on the highest point of each function.

    The peak is bracketed by the nearest points that lie `drop` below it. Unlike a point's mere
    neighbours, those are not misled by rounding noise, and they measure the peak's width.

    Parameters
    ----------
    log_f
        The functions. NaN counts as −inf.
    scan, values
        A row of points for each function, which span the search, and the values there if known.
    drop
        The search ends within about this much of the greatest height.

    Returns
    -------
    Peak

    Examples
    --------
    >>> peak = find_peak(lambda x, row: -(((x - 3) / 1e-6) ** 2) / 2, [-100, 0, 100])
    >>> print(peak.x.round(6), peak.scale.round(7))
    [3.] [1.e-06]
    """
    x = np.atleast_2d(np.asarray(scan, float))
    rows = np.arange(len(x))
    with np.errstate(all="ignore"):
        y = log_f(x, rows[:, None]) if values is None else np.atleast_2d(values)
        x, y = _bracket(x, finite_or_impossible(y), drop)
        active = rows[y[:, 1] > -np.inf]
        for _ in range(_MAX_ROUNDS):
            if not active.size:
                break
            old_x, old_y = x[active], y[active]
            new, foretold = _candidates(old_x, old_y, drop)
            heights = finite_or_impossible(log_f(new, active[:, None]))
            x[active], y[active] = _bracket(
                np.hstack([old_x, new]), np.hstack([old_y, heights]), drop
            )
            # A search ends when its parabola comes true, or a round changes nothing.
            borne_out = (np.abs(heights[:, :3] - foretold) < drop / 2).all(axis=1)
            borne_out &= y[active, 1] < heights[:, 1] + drop / 2
            shrunk = x[active, 2] - x[active, 0] < (old_x[:, 2] - old_x[:, 0]) / 1.3
            active = active[(shrunk | (y[active, 1] > old_y[:, 1] + drop / 2)) & ~borne_out]
        falls = (y[:, 1:2] - y[:, ::2]).clip(drop, 4 * drop)
        return Peak(x[:, 1], y[:, 1], np.nan_to_num(np.diff(x) / np.sqrt(2 * falls)))


def find_peaks(log_f: LogFunctions, scan: Array, values: Array, count: int) -> tuple[Array, Peak]:
    """Follow up to `count` local maxima in each sorted row: their rows, and the peaks."""
    y = finite_or_impossible(values)
    padded = np.pad(y, ((0, 0), (1, 1)), constant_values=-np.inf)
    before, after = padded[:, :-2], padded[:, 2:]
    stands_out = y > np.minimum(before, after) + _PROMINENCE + 64 * EPSILON * np.abs(y.clip(-1e300))
    heights = np.where((y > before) & (y >= after) & stands_out, y, -np.inf)
    heights[np.arange(len(y)), y.argmax(axis=1)] = np.inf
    order = np.argsort(-heights, axis=1)[:, :count]
    row, rank = np.nonzero(np.take_along_axis(heights, order, axis=1) > -np.inf)
    # Each search is kept to its own hill, by hiding whatever is higher than its start.
    start = y[row, order[row, rank], None]
    hidden = np.where(y[row] > start, -np.inf, y[row])
    x = scan[row]
    columns = np.arange(y.shape[1])
    hidden[(hidden == start) & (columns != order[row, rank, None]) & (rank > 0)[:, None]] = -np.inf
    return row, find_peak(lambda x, which: log_f(x, row[which]), x, hidden)


def _bracket(x: Array, y: Array, drop: float) -> tuple[Array, Array]:
    """Each row's highest point, between the nearest that are `drop` lower, or else its ends."""
    rows, best = np.arange(len(x))[:, None], y.argmax(axis=1)[:, None]
    centre, top = x[rows, best], y[rows, best]
    fallen = y < top - drop - 16 * EPSILON * np.abs(top)
    left, right = fallen & (x < centre), fallen & (x > centre)
    low = np.where(left.any(1), np.where(left, x, -np.inf).argmax(1), x.argmin(1))
    high = np.where(right.any(1), np.where(right, x, np.inf).argmin(1), x.argmax(1))
    three = np.column_stack([low, best, high])
    return x[rows, three], y[rows, three]


def _candidates(x: Array, y: Array, drop: float) -> tuple[Array, Array]:
    """Points to try in each bracket, and the heights that its parabola gives the first three.

    Those are the parabola's top and a point on either side. The rest are evenly spread.
    """
    gaps = np.diff(x)
    slopes = (y[:, 1:2] - y[:, ::2]) / gaps
    curvature = 2 * slopes.sum(axis=1) / gaps.sum(axis=1)
    top = x[:, 1] + slopes[:, 0] / curvature - gaps[:, 0] / 2
    guesses = top[:, None] + np.sqrt(4 * drop / curvature)[:, None] * [-1, 0, 1]
    foretold = (y[:, 1] + curvature * (top - x[:, 1]) ** 2 / 2)[:, None] - [2 * drop, 0, 2 * drop]
    # Against a bound there is no parabola, and the peak is likely to be right at the best point.
    beside = x[:, 1:2] + np.column_stack([-gaps[:, 0] / 16, gaps[:, 1] / 256, gaps[:, 1] / 16])
    inside = (x[:, :1] < guesses) & (guesses < x[:, 2:])
    count = max(_POINTS_PER_CALL // len(x), 3)
    spread = x[:, :1] + gaps.sum(axis=1)[:, None] * (np.arange(1, count + 1) / (count + 1))
    return np.hstack([np.where(inside, guesses, beside), spread]), np.where(
        inside, foretold, np.nan
    )
