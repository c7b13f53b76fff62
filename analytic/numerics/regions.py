"""Highest-density regions and modes of any shape, from a grid that resolves the density."""

from collections.abc import Callable

import numpy as np

from ...problems import Array

Function = Callable[[Array], Array]


def highest_density(grid: Array, cdf: Function, logpdf: Function, mass: float) -> Array:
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
        height = np.round((g - reference) * 1e12) - (p - 0.5) ** 2
        low, high = np.minimum(height[:-1], height[1:]), np.maximum(height[:-1], height[1:])
        least, most = _level(low, cells, mass), _level(high, cells, mass)
        at_stake = cells * ((high >= least) & (low <= most))
        doubtful = np.flatnonzero(at_stake > max(at_stake.max() / 1000, 1e-10))
        new = np.linspace(x[doubtful], x[doubtful + 1], 65)[1:-1]
        new = np.setdiff1d(new, x)
        if not new.size or len(x) > len(grid) + 50_000:
            break
        order = np.argsort(np.append(x, new))
        x, p = np.append(x, new)[order], np.append(p, cdf(new))[order]
        g = np.append(g, logpdf(new).clip(-1e280, 1e280))[order]
    return _pieces(x, p, height, least)


def highest_points(grid: Array, cdf: Function, logpdf: Function) -> tuple[float, ...]:
    """Every point at which the density is greatest; none if it is greatest along a stretch."""
    heights = logpdf(grid)
    peaks = [
        _peak(grid, heights, start + int(np.argmax(heights[start:stop])), logpdf)
        for start, stop in _runs(heights >= heights.max() - 0.01)
    ]
    top = max(height for _, height in peaks)
    if np.isfinite(top):
        for start, stop in _runs(heights >= top - 1e-14 * max(1, abs(top))):
            if np.ptp(cdf(grid[[start, stop - 1]])) > 1e-3:
                return ()
    return tuple(float(x) for x, height in peaks if height >= top - 1e-9)


def _level(heights: Array, cells: Array, mass: float) -> float:
    """The height of the last cell needed when `mass` is gathered from the top down."""
    order = np.argsort(-heights)
    last = np.searchsorted(cells[order].cumsum(), mass)
    return float(heights[order[min(int(last), len(order) - 1)]])


def _pieces(x: Array, p: Array, height: Array, level: float) -> Array:
    runs = _runs(height >= level)
    runs = runs[p[runs[:, 1] - 1] - p[runs[:, 0]] > 1e-9]
    # Rounding noise can notch a piece; a true gap has mass in it, or falls far below the level.
    apart = [
        p[start] - p[stop - 1] > 1e-8 or height[stop:start].min() < level - 1e9
        for stop, start in zip(runs[:-1, 1], runs[1:, 0], strict=True)
    ]
    starts, stops = runs[[True, *apart], 0], runs[[*apart, True], 1] - 1
    lows = np.where(starts == 0, -np.inf, x[starts])
    return np.column_stack([lows, np.where(stops == len(x) - 1, np.inf, x[stops])])


def _runs(flags: Array) -> Array:
    """The (start, stop) of each stretch of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _peak(x: Array, heights: Array, best: int, logpdf: Function) -> tuple[float, float]:
    ends = [(x[end], heights[end]) for end in (0, -1) if heights[end] >= heights[best] - 0.01]
    start = x[best]
    for _ in range(7):
        around = np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], 65)
        x = np.union1d(around, [x[best]])
        heights = logpdf(x)
        best = int(np.argmax(heights))
    # Beside an end of the support, noise must not move the mode off the end itself.
    for end, height in ends:
        if height >= heights[best] - 1e-12 and abs(end - start) < 1e-6:
            return end, height
    return x[best], heights[best]
