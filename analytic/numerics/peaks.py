"""The peaks of many functions at once, by parabolic interpolation within a shrinking bracket.

Each round tries the top of the parabola through the bracket's ends and its best point, and a few
evenly spread points. So a peak is found however narrow, flat, noisy or cut off it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .special import EPSILON, finite_or_impossible

LogFunctions = Callable[[Array, Array], Array]
"""Takes points as rows, and a column that says which function each row belongs to."""

_MAX_ROUNDS = 120
"""A limit on work. Halving a bracket in each round narrows it by 1e36."""
_SIDES = np.array([-1.0, 0, 1])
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
    scanned = np.atleast_2d(np.asarray(scan, float))
    rows = np.arange(len(scanned))
    with np.errstate(all="ignore"):
        heights = log_f(scanned, rows[:, None]) if values is None else np.atleast_2d(values)
        x, y = bracket = _Bracket.around_highest(scanned, finite_or_impossible(heights), drop)
        # A scan that has several points on the top, and ends not far below it, has done the work.
        is_inside = (bracket.low[:, None] < scanned) & (scanned < bracket.high[:, None])
        is_resolved = (is_inside.sum(axis=1) >= 4) & (bracket.falls.max(axis=1) < 4 * drop)
        active = rows[(bracket.height > -np.inf) & ~is_resolved]
        for _ in range(_MAX_ROUNDS):
            if not active.size:
                break
            old = _Bracket(x[active], y[active])
            points, predicted = _candidates(old, drop, 0 if costly else _POINTS_PER_CALL)
            heights = finite_or_impossible(log_f(points, active[:, None]))
            new = _Bracket.around_highest(
                np.hstack([old.x, points]), np.hstack([old.y, heights]), drop
            )
            x[active], y[active] = new
            # A search ends when its parabola comes true, or a round changes next to nothing.
            came_true = (np.abs(heights[:, :3] - predicted) < drop / 2).all(axis=1)
            came_true &= new.height < heights[:, 1] + drop / 2
            has_shrunk = new.high - new.low < (old.high - old.low) / 1.3
            has_risen = new.height > old.height + drop / 2
            active = active[(has_shrunk | has_risen) & ~came_true]
        # A normal density falls by d²/2 at d standard deviations from its peak.
        distances = np.sqrt(2 * bracket.falls.clip(drop, 4 * drop))
        return Peak(bracket.best, bracket.height, np.fmax(np.diff(bracket.x) / distances, 0))


def find_peaks(
    log_f: LogFunctions, scan: Array, y: Array, count: int, costly: bool = False
) -> tuple[Array, Peak]:
    """Follow up to `count` local maxima of the values `y` in each sorted row of `scan`.

    Returns the row of each peak, and the peaks.
    """
    heights = np.where(_is_local_maximum(y), y, -np.inf)
    heights[np.arange(len(y)), y.argmax(axis=1)] = np.inf  # The highest point is always followed.
    by_height = (-heights).argsort(axis=1)[:, :count]
    row, rank = np.nonzero(np.take_along_axis(heights, by_height, axis=1) > -np.inf)
    column = by_height[row, rank]
    # A search for a lower peak must not move to a higher one, so the higher values are hidden.
    start, visible = y[row, column], y[row]
    visible[(visible >= start[:, None]) & (rank > 0)[:, None]] = -np.inf
    visible[np.arange(len(row)), column] = start
    return row, find_peak(lambda x, which: log_f(x, row[which]), scan[row], visible, costly=costly)


def _is_local_maximum(y: Array) -> Array:
    """Which values stand above their neighbours. A run of equal ones counts once, at its start."""
    beyond_ends = np.full((len(y), 1), -np.inf)
    before = np.hstack([beyond_ends, y[:, :-1]])
    following = np.hstack([y[:, 1:], beyond_ends])
    last = y.shape[1] - 1
    ends_a_run = np.where(y != following, np.arange(last + 1), last)
    end_of_own_run = np.fliplr(np.minimum.accumulate(np.fliplr(ends_a_run), axis=1))
    after = np.take_along_axis(following, end_of_own_run, axis=1)
    noise = _PROMINENCE + 64 * EPSILON * np.abs(np.maximum(y, -1e300))
    return np.asarray((y > before) & (y >= after) & (y > np.minimum(before, after) + noise))


class _Bracket(NamedTuple):
    """For each function, a row of three points in order, and the values there."""

    x: Array
    y: Array

    @staticmethod
    def around_highest(x: Array, y: Array, drop: float) -> "_Bracket":
        """Each row's highest point, between the nearest that are `drop` lower, or else its ends."""
        rows, best = np.arange(len(x))[:, None], y.argmax(axis=1, keepdims=True)
        centre, top = x[rows, best], y[rows, best]
        has_fallen = y < top - drop - 16 * EPSILON * np.abs(top)
        left, right = has_fallen & (x < centre), has_fallen & (x > centre)
        low = np.where(left.any(1), np.where(left, x, -np.inf).argmax(1), x.argmin(1))
        high = np.where(right.any(1), np.where(right, x, np.inf).argmin(1), x.argmax(1))
        columns = np.column_stack([low, best, high])
        return _Bracket(x[rows, columns], y[rows, columns])

    @property
    def low(self) -> Array:
        return self.x[:, 0]

    @property
    def best(self) -> Array:
        return self.x[:, 1]

    @property
    def high(self) -> Array:
        return self.x[:, 2]

    @property
    def height(self) -> Array:
        return self.y[:, 1]

    @property
    def falls(self) -> Array:
        """How far each of the two ends lies below the best point."""
        return np.asarray(self.height[:, None] - self.y[:, [0, 2]])


def _candidates(bracket: _Bracket, drop: float, free: int) -> tuple[Array, Array]:
    """Points to try in each bracket, and the heights that its parabola gives the first three.

    Those are the parabola's top and the points where it is 2 × `drop` lower. The rest are evenly
    spread: three in each bracket, or more if that many points in all are `free`.
    """
    low, best, high = np.hsplit(bracket.x, 3)
    left, right = best - low, high - best
    left_slope, right_slope = np.hsplit(bracket.falls / np.diff(bracket.x), 2)
    curvature = 2 * (left_slope + right_slope) / (left + right)
    top = best + left_slope / curvature - left / 2
    guesses = top + np.sqrt(4 * drop / curvature) * _SIDES
    top_height = bracket.height[:, None] + curvature * (top - best) ** 2 / 2
    predicted = top_height - 2 * drop * _SIDES**2
    # Against a bound there is no parabola, and the peak is likely to be right at the best point.
    beside = best + np.hstack([-left / 16, right / 256, right / 16])
    is_inside = (low < guesses) & (guesses < high)
    count = max(free // len(best), 3)
    even = low + (left + right) * (np.arange(1, count + 1) / (count + 1))
    points = np.hstack([np.where(is_inside, guesses, beside), even])
    return points, np.where(is_inside, predicted, np.nan)
