"""The peaks of many functions at once, by parabolic interpolation within a shrinking bracket.

Each round tries the top of the parabola through the bracket's ends and its best point, and a few
evenly spread points. So a peak is found however narrow, flat, noisy or cut off it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .special import EPSILON, finite_or_impossible

LogFunctions = Callable[[Array, Array], Array]
"""Takes points as rows, and a column that says which function each row belongs to."""

_MAX_ROUNDS = 120
_SIDES = np.array([[-1.0], [0], [1]])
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
        return np.asarray(self.scales.sum(axis=-1) / 2)

    def edges(self, multiples: Array) -> Array:
        """A row for each peak, of the points at these multiples of its scale to either side."""
        offsets = [-self.scales[:, :1] * multiples, self.scales[:, 1:] * multiples]
        return np.asarray(self.x[:, None] + np.concatenate(offsets, axis=1))


def find_peak(
    log_f: LogFunctions,
    scan: ArrayLike,
    values: Array | None = None,
    *,
    drop: float = 1.0,
    costly: bool = False,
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
    costly
        Every point counts, so try as few as possible in each round.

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
        # From here on, x and y have three rows: each bracket's low end, best point and high end.
        scanned = x
        x, y = _bracket(scanned, finite_or_impossible(y), drop)
        # A scan that has several points on the top, and two not far below it, has done the work.
        on_top = ((x[0, :, None] < scanned) & (scanned < x[2, :, None])).sum(axis=1)
        resolved = (on_top >= 4) & (np.minimum(y[0], y[2]) > y[1] - 4 * drop)
        active = rows[(y[1] > -np.inf) & ~resolved]
        for _ in range(_MAX_ROUNDS):
            if not active.size:
                break
            old_x, old_y = x[:, active], y[:, active]
            points, predicted = _candidates(old_x, old_y, drop, 0 if costly else _POINTS_PER_CALL)
            heights = finite_or_impossible(log_f(points.T, active[:, None])).T
            tried = np.concatenate([old_x, points]).T, np.concatenate([old_y, heights]).T
            x[:, active], y[:, active] = new_x, new_y = _bracket(*tried, drop)
            # A search ends when its parabola comes true, or a round changes nothing.
            confirmed = (np.abs(heights[:3] - predicted) < drop / 2).all(axis=0)
            confirmed &= new_y[1] < heights[1] + drop / 2
            shrunk = new_x[2] - new_x[0] < (old_x[2] - old_x[0]) / 1.3
            active = active[(shrunk | (new_y[1] > old_y[1] + drop / 2)) & ~confirmed]
        # A normal density falls by d²/2 at d standard deviations from its peak.
        falls = np.minimum(np.maximum(y[1] - y[[0, 2]], drop), 4 * drop)
        return Peak(x[1], y[1], np.fmax((x[1:] - x[:-1]) / np.sqrt(2 * falls), 0).T)


def find_peaks(
    log_f: LogFunctions, scan: Array, y: Array, count: int, costly: bool = False
) -> tuple[Array, Peak]:
    """Follow up to `count` local maxima of the values `y` in each sorted row of `scan`.

    Returns the row of each peak, and the peaks.
    """
    rows, wall = np.arange(len(y))[:, None], np.full((len(y), 1), -np.inf)
    padded = np.concatenate([wall, y, wall], axis=1)
    # A run of equal values is a peak only if the next different one is lower.
    columns = np.where(y != padded[:, 2:], np.arange(y.shape[1]), y.shape[1] - 1)
    run_ends = np.fliplr(np.minimum.accumulate(np.fliplr(columns), axis=1))
    before, after = padded[:, :-2], padded[rows, run_ends + 2]
    noise = _PROMINENCE + 64 * EPSILON * np.abs(np.maximum(y, -1e300))
    is_peak = (y > before) & (y >= after) & (y > np.minimum(before, after) + noise)
    heights = np.where(is_peak, y, -np.inf)
    heights[rows[:, 0], y.argmax(axis=1)] = np.inf
    order = (-heights).argsort(axis=1)[:, :count]
    row, rank = (heights[rows, order] > -np.inf).nonzero()
    column, each = order[row, rank], np.arange(len(row))
    # Each search is kept to its own hill, by hiding whatever is as high as its start.
    start, visible = y[row, column], y[row]
    visible[(visible >= start[:, None]) & (rank > 0)[:, None]] = -np.inf
    visible[each, column] = start
    return row, find_peak(lambda x, which: log_f(x, row[which]), scan[row], visible, costly=costly)


def _bracket(x: Array, y: Array, drop: float) -> tuple[Array, Array]:
    """Each row's highest point, between the nearest that are `drop` lower, or else its ends."""
    rows, best = np.arange(len(x)), y.argmax(axis=1)
    centre, top = x[rows, best, None], y[rows, best, None]
    fallen = y < top - drop - 16 * EPSILON * np.abs(top)
    left, right = fallen & (x < centre), fallen & (x > centre)
    low = np.where(left.any(1), np.where(left, x, -np.inf).argmax(1), x.argmin(1))
    high = np.where(right.any(1), np.where(right, x, np.inf).argmin(1), x.argmax(1))
    three = np.array([low, best, high])
    return x[rows, three], y[rows, three]


def _candidates(x: Array, y: Array, drop: float, free: int) -> tuple[Array, Array]:
    """Points to try in each bracket, and the heights that its parabola gives the first three.

    Those are the parabola's top and a point on either side. The rest are evenly spread: three
    in each bracket, or more if that many points in all are `free`.
    """
    low, best, high = x
    left, right = best - low, high - best
    rise, fall = (y[1] - y[0]) / left, (y[1] - y[2]) / right
    curvature = 2 * (rise + fall) / (left + right)
    top = best + rise / curvature - left / 2
    guesses = top + np.sqrt(4 * drop / curvature) * _SIDES
    predicted = y[1] + curvature * (top - best) ** 2 / 2 - 2 * drop * _SIDES**2
    # Against a bound there is no parabola, and the peak is likely to be right at the best point.
    beside = best + np.array([-left / 16, right / 256, right / 16])
    inside = (low < guesses) & (guesses < high)
    count = max(free // len(best), 3)
    spread = low + (left + right) * (np.arange(1, count + 1)[:, None] / (count + 1))
    points = np.concatenate([np.where(inside, guesses, beside), spread])
    return points, np.where(inside, predicted, np.nan)
