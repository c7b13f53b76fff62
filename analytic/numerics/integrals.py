"""Integrals over the line, of functions whose peaks have yet to be found."""

import numpy as np
from numpy.typing import ArrayLike

from .panels import Panels
from .peaks import LogFunctions, find_peaks
from .quadrature import integrate
from .special import finite_or_impossible, log

PEAK_EDGES = 7.5 * 4.0 ** np.arange(40)
"""Edges, in sd from a peak. A normal peak has fallen by 28 at the first, and fits one panel."""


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
        Points at which to look for peaks. One on each hill is enough, however narrow its top.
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
    first = np.flatnonzero(np.diff(row, prepend=-1))

    # The edges around each peak need reach only to where the scan shows nothing left.
    mass = np.maximum(y[:, 1:], y[:, :-1]) + log(np.diff(x))
    least = np.maximum.reduceat(peak.height + log(peak.scale), first) - depth + np.log(tolerance)
    summit = peak.x[:, None]
    held = mass > least[:, None] - 5
    np.logical_or.at(held, row, (x[row, :-1] <= summit) & (summit <= x[row, 1:]))
    low = np.where(held, x[:, :-1], np.inf).min(axis=1)
    high = np.where(held, x[:, 1:], -np.inf).max(axis=1)
    beside = peak.edges(PEAK_EDGES)
    beside[(beside <= low[row, None]) | (beside >= high[row, None]) | (beside == summit)] = np.nan
    beside = np.column_stack([peak.x, beside[:, ~np.isnan(beside).all(axis=0)]])

    # Gather the edges of all the peaks of each function in its row, padded with NaN.
    rank = np.arange(len(row)) - first[row]
    around = np.full((len(x), rank.max() + 1, beside.shape[1]), np.nan)
    around[row, rank] = beside
    cuts = np.broadcast_to(breaks, (len(x), np.shape(breaks)[-1])).clip(x[:, :1], x[:, -1:])
    edges = np.hstack([around.reshape(len(x), -1), low[:, None], high[:, None], cuts])
    return integrate(
        log_f, edges, tolerance=tolerance, depth=depth, skip=True, max_new_panels=max_new_panels
    )
