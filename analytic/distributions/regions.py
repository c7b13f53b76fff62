"""Highest-density regions and modes of any shape, from a grid that resolves the density.

The region is {x : p(x) ≥ c}, with the level c chosen so that it holds the given mass.
"""

from collections.abc import Callable

import numpy as np

from ...problems import Array
from ..numerics import find_peak

Function = Callable[[Array], Array]

_NO_MASS = 1e-10
"""A cell that holds less than this is not divided: it is far below the CDF's accuracy of 1e-8."""
_FINITE = 1e280
"""Stands in for an infinite log density, and stays finite when divided by a resolution."""
_PARTS = 64
"""A cell is cut into this many, so that five rounds take a mass of 0.1 to `_NO_MASS`."""
_MAX_NEW_POINTS = 50_000
"""A limit on work, which five rounds reach only if 160 cells lie at the cut-off."""
_HIDDEN = 0.05
"""The grid is fine enough that no peak stands this far above its best point, in logs."""
_PLATEAU = 1e-3
"""A flat top that holds more than this mass is a plateau, not a mode."""


def highest_density(
    grid: Array, cdf: Function, logpdf: Function, mass: float, resolution: float
) -> Array:
    """The (pieces, 2) ends of the region; infinite where it runs off the grid.

    The cells between grid points are ranked by density, and those that the cut-off level may
    pass through are subdivided, the heaviest first, until they hold a negligible mass.
    """
    x, below, log_density = grid, cdf(grid), logpdf(grid).clip(-_FINITE, _FINITE)
    while True:
        cells = np.diff(below)
        # Heights keep their digits only near the reference, so it follows the cut-off. Until the
        # cells are light, either bound on that may be the infinity at one end of a cell.
        reference = min((_level(ends, cells, mass) for ends in _cell_ranges(log_density)), key=abs)
        # On a plateau, the cells nearest the median come first.
        height = np.round((log_density - reference) / resolution) - (below - 0.5) ** 2
        low, high = _cell_ranges(height)
        least, most = _level(low, cells, mass), _level(high, cells, mass)
        at_cut_off = np.where((high >= least) & (low <= most), cells, 0)
        undecided = np.flatnonzero(at_cut_off > max(at_cut_off.max() / 1000, _NO_MASS))
        new = np.linspace(x[undecided], x[undecided + 1], _PARTS + 1)[1:-1]
        new = np.setdiff1d(new, x)
        if not new.size or len(x) > len(grid) + _MAX_NEW_POINTS:
            break
        order = np.append(x, new).argsort(kind="stable")
        x = np.append(x, new)[order]
        below = np.append(below, cdf(new))[order]
        log_density = np.append(log_density, logpdf(new).clip(-_FINITE, _FINITE))[order]
    return _pieces(x, below, height, least, notch=1e-3 / resolution)


def highest_points(
    grid: Array, cdf: Function, logpdf: Function, resolution: float
) -> tuple[float, ...]:
    """Every point at which the density is greatest; none if it is greatest along a stretch."""
    heights = logpdf(grid)
    poles = grid[heights == np.inf]
    if poles.size:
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
    starts, stops = runs.T
    for end, touches in ((0, starts == 0), (-1, stops == len(grid))):
        # Beside an end of the support, noise must not move the mode off the end itself.
        x = np.where(touches & (heights[end] >= peak.height - resolution), grid[end], x)
    return tuple(np.unique(x[peak.height >= peak.height.max() - 1e-9 - resolution]).tolist())


def _cell_ranges(heights: Array) -> tuple[Array, Array]:
    """The lower and the higher of the heights at the two ends of each cell."""
    return np.minimum(heights[:-1], heights[1:]), np.maximum(heights[:-1], heights[1:])


def _level(heights: Array, cells: Array, mass: float) -> float:
    """The height of the last cell needed when `mass` is gathered from the top down."""
    order = (-heights).argsort(kind="stable")  # That kind is quickest on long monotone runs.
    last = cells[order].cumsum().searchsorted(mass)
    return float(heights[order[min(int(last), len(order) - 1)]])


def _pieces(x: Array, below: Array, height: Array, level: float, notch: float) -> Array:
    """The ends of the stretches that reach the level."""
    starts, stops = _runs(height >= level).T
    has_mass = below[stops - 1] - below[starts] > 10 * _NO_MASS
    firsts, lasts = starts[has_mass], stops[has_mass] - 1
    # Rounding noise can notch a piece; a true gap has mass in it, or falls far below the level.
    is_gap = [
        below[first] - below[last] > 100 * _NO_MASS or height[last:first].min() < level - notch
        for last, first in zip(lasts[:-1], firsts[1:], strict=True)
    ]
    firsts, lasts = firsts[[True, *is_gap]], lasts[[*is_gap, True]]
    lows = np.where(firsts == 0, -np.inf, x[firsts])
    highs = np.where(lasts == len(x) - 1, np.inf, x[lasts])
    return np.column_stack([lows, highs])


def _runs(flags: Array) -> Array:
    """The (start, stop) of each stretch of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
