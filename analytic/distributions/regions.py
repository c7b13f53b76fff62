"""Highest-density regions and modes of any shape, from a grid that resolves the density."""

from collections.abc import Callable

import numpy as np

from ...problems import Array
from ..numerics import find_peak

Function = Callable[[Array], Array]

_NO_MASS = 1e-10
"""A cell that holds less than this is not worth dividing."""
_MAX_NEW_POINTS = 50_000
_HIDDEN = 0.05
"""The grid is fine enough that no peak stands this far above its best point, in logs."""
_PLATEAU = 1e-3
"""A flat top that holds more than this mass is a plateau, not a mode."""


def highest_density(
    grid: Array, cdf: Function, logpdf: Function, mass: float, resolution: float
) -> Array:
    """The (pieces, 2) ends of the region; infinite where it runs off the grid.

    The cells between grid points are ranked by density, and those that the cut-off level may
    pass through are subdivided, the heaviest first, until they hold no mass worth placing.
    """
    x, p, g = grid, cdf(grid), logpdf(grid).clip(-1e280, 1e280)
    while True:
        cells = np.diff(p)
        # Heights keep their digits only near the reference, so it follows the cut-off. Until the
        # cells are light, either bound on that may be the infinity at one end of a cell.
        bounds = [_level(end(g[:-1], g[1:]), cells, mass) for end in (np.minimum, np.maximum)]
        reference = min(bounds, key=abs)
        # On a plateau, the cells nearest the median come first.
        height = np.round((g - reference) / resolution) - (p - 0.5) ** 2
        low, high = np.minimum(height[:-1], height[1:]), np.maximum(height[:-1], height[1:])
        least, most = _level(low, cells, mass), _level(high, cells, mass)
        at_stake = cells * ((high >= least) & (low <= most))
        doubtful = np.flatnonzero(at_stake > max(at_stake.max() / 1000, _NO_MASS))
        new = np.linspace(x[doubtful], x[doubtful + 1], 65)[1:-1]
        new = np.setdiff1d(new, x)
        if not new.size or len(x) > len(grid) + _MAX_NEW_POINTS:
            break
        order = np.append(x, new).argsort(kind="stable")
        x, p = np.append(x, new)[order], np.append(p, cdf(new))[order]
        g = np.append(g, logpdf(new).clip(-1e280, 1e280))[order]
    return _pieces(x, p, height, least, notch=1e-3 / resolution)


def highest_points(
    grid: Array, cdf: Function, logpdf: Function, resolution: float
) -> tuple[float, ...]:
    """Every point at which the density is greatest; none if it is greatest along a stretch."""
    heights = logpdf(grid)
    if (poles := grid[heights == np.inf]).size:
        return tuple(poles.tolist())
    level = resolution / 100 * max(1, abs(heights.max()))
    for start, stop in _runs(heights >= heights.max() - level):
        if stop - start > 2 and np.ptp(cdf(grid[[start, stop - 1]])) > _PLATEAU:
            return ()
    runs = _runs(heights >= heights.max() - _HIDDEN)
    best = np.array([start + heights[start:stop].argmax() for start, stop in runs])
    around = (best[:, None] + [-1, 0, 1]).clip(0, len(grid) - 1)
    peak = find_peak(lambda x, _: logpdf(x), grid[around], heights[around], drop=1e-15)
    x = peak.x
    for end, touches in ((0, runs[:, 0] == 0), (-1, runs[:, 1] == len(grid))):
        # Beside an end of the support, noise must not move the mode off the end itself.
        x = np.where(touches & (heights[end] >= peak.height - resolution), grid[end], x)
    return tuple(np.unique(x[peak.height >= peak.height.max() - 1e-9 - resolution]).tolist())


def _level(heights: Array, cells: Array, mass: float) -> float:
    """The height of the last cell needed when `mass` is gathered from the top down."""
    order = (-heights).argsort(kind="stable")  # the quickest on long rising and falling runs
    last = cells[order].cumsum().searchsorted(mass)
    return float(heights[order[min(int(last), len(order) - 1)]])


def _pieces(x: Array, p: Array, height: Array, level: float, notch: float) -> Array:
    runs = _runs(height >= level)
    runs = runs[p[runs[:, 1] - 1] - p[runs[:, 0]] > 10 * _NO_MASS]
    # Rounding noise can notch a piece; a true gap has mass in it, or falls far below the level.
    apart = [
        p[start] - p[stop - 1] > 100 * _NO_MASS or height[stop:start].min() < level - notch
        for stop, start in zip(runs[:-1, 1], runs[1:, 0], strict=True)
    ]
    starts, stops = runs[[True, *apart], 0], runs[[*apart, True], 1] - 1
    lows = np.where(starts == 0, -np.inf, x[starts])
    return np.column_stack([lows, np.where(stops == len(x) - 1, np.inf, x[stops])])


def _runs(flags: Array) -> Array:
    """The (start, stop) of each stretch of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
