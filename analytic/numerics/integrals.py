"""Adaptive quadrature over the line, of functions whose peaks have yet to be found.

A scan brackets each peak, `find_peaks` closes in on it, and the first panels widen geometrically
away from it. `integrate` does the rest.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .panels import Panels, pad_by_row
from .peaks import LogFunctions, Peak, find_peaks
from .quadrature import SKIP_MARGIN, integrate
from .special import finite_or_impossible, log

PEAK_EDGES = 7.5 * 4.0 ** np.arange(40)
"""Edges, in sd from a peak. At the first, a normal peak has fallen by 28 nats, to under 1e-12."""


def integrate_line(
    log_f: LogFunctions,
    scan: ArrayLike,
    breaks: ArrayLike = (),
    *,
    tolerance: float = 1e-11,
    depth: float = 0.0,
    peaks: int = 4,
    costly: bool = False,
    max_new_panels: int | None = None,
) -> Panels:
    """Integrate exp(`log_f`) from the first to the last point of each row of `scan`.

    Parameters
    ----------
    log_f
        The functions, one for each row of `scan`.
    scan
        Points at which to look for peaks. One on the slopes of each is enough, however narrow.
    breaks
        Kinks, jumps and other points at which a panel must end, for all rows or for each.
    tolerance, depth, max_new_panels
        As for `integrate`.
    peaks
        How many of each function's local maxima to follow.
    costly
        As for `find_peak`.

    Returns
    -------
    Panels

    Examples
    --------
    >>> panels = integrate_line(lambda x, row: -1e9 * np.abs(x - 5), [-1e6, 0, 1e6])
    >>> print(f"{np.exp(panels.log_integrals()[0]):.4g}")
    2e-09
    """
    x = np.sort(np.atleast_2d(np.asarray(scan, float)), axis=1)
    with np.errstate(all="ignore"):
        y = finite_or_impossible(log_f(x, np.arange(len(x))[:, None]))
    row, peak = find_peaks(log_f, x, y, peaks, costly)
    low, high = _range_of_mass(x, y, row, peak, depth - np.log(tolerance) + SKIP_MARGIN)

    beside = peak.edges(PEAK_EDGES)
    is_useful = (low[row, None] < beside) & (beside < high[row, None]) & (beside != peak.x[:, None])
    beside = np.where(is_useful, beside, np.nan)[:, is_useful.any(axis=0)]
    around_peaks = pad_by_row(row, np.column_stack([peak.x, beside]))
    cuts = np.broadcast_to(breaks, (len(x), np.shape(breaks)[-1])).clip(x[:, :1], x[:, -1:])
    edges = np.column_stack([around_peaks, low, high, cuts])
    return integrate(
        log_f, edges, tolerance=tolerance, depth=depth, skip=True, max_new_panels=max_new_panels
    )


def _range_of_mass(x: Array, y: Array, row: Array, peak: Peak, depth: float) -> tuple[Array, Array]:
    """For each row of a scan, the points beyond which it shows under exp(−`depth`) of the mass."""
    left, right = x[:, :-1], x[:, 1:]
    log_cell_bounds = np.maximum(y[:, :-1], y[:, 1:]) + log(right - left)
    first_of_row = np.flatnonzero(np.diff(row, prepend=-1))
    log_heaviest = np.maximum.reduceat(peak.height + log(peak.scale), first_of_row)
    matters = log_cell_bounds > log_heaviest[:, None] - depth
    has_peak = (left[row] <= peak.x[:, None]) & (peak.x[:, None] <= right[row])
    np.logical_or.at(matters, row, has_peak)
    low = np.where(matters, left, np.inf).min(axis=1)
    high = np.where(matters, right, -np.inf).max(axis=1)
    return low, high
