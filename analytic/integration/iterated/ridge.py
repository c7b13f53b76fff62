"""Slices of a density of two scalars of which nothing is known but what a search found.

Its support may be a narrow band, which a scan of fixed points would miss. So each slice is also
scanned where the nearest slices had their mass, and its ends are found by bisection.
"""

import numpy as np

from ....problems import Array
from ...numerics import Panels, Points, finite_or_impossible
from ...numerics.peaks import LogFunctions
from ..rounding import Trusted
from ..search import SearchResult
from .integrand_slices import FADED, IntegrandSlices

_EDGE_PARTS, _EDGE_ROUNDS = 8, 17
"""Each round cuts the bracket of an edge into parts, and 8¹⁷ is about the precision of a double."""


class RidgeSlices(IntegrandSlices):
    """Slices that learn from each other where the support lies."""

    def __init__(self, integrand: Trusted, mass: SearchResult, axis: int, tolerance: float) -> None:
        super().__init__(integrand, mass, axis, tolerance)
        # The slices so far, in order of x, with the other scalar at the two ends of each.
        self._ridge_x = mass.s[:1, axis]
        self._ridge_ends = mass.s[:1, [1 - axis, 1 - axis]]

    def _integrate(self, x: Array) -> Panels:
        panels = super()._integrate(x)
        found = np.isfinite(self.log_integrals(x))
        edges = panels.edges()
        ends = self.across(np.column_stack([edges[:, 0], np.nanmax(edges, axis=1)])).value
        self._ridge_x, order = np.unique(np.append(self._ridge_x, x[found]), return_index=True)
        self._ridge_ends = np.vstack([self._ridge_ends, ends[found]])[order]
        if found.any() and not found.all():  # those just found may lead to those that seemed empty
            self._integrate(x[~found])
        return panels

    def _scan_rows(self, x: Array) -> Array:
        """The fixed points, and the ends and middles of the slices on either side."""
        last = len(self._ridge_x) - 1
        after = np.searchsorted(self._ridge_x, x).clip(min(1, last), last)
        near, far = self._ridge_ends[after - 1], self._ridge_ends[after]
        near_middle, far_middle = near.mean(axis=1), far.mean(axis=1)
        share = (x - self._ridge_x[after - 1]) / (self._ridge_x[after] - self._ridge_x[after - 1])
        in_line = near_middle + share * (far_middle - near_middle)
        marks = np.column_stack([near, near_middle, far, far_middle, in_line])
        marks = np.nan_to_num(self.across.inverse(Points.of(marks)), posinf=0, neginf=0)
        scan = np.sort(np.hstack([super()._scan_rows(x), marks]))
        return within_support(lambda y, row: self._log_slice(x[row], y), scan)


def within_support(log_f: LogFunctions, scan: Array) -> Array:
    """Each sorted row of a scan, cut off where its function ends, which panels are slow to find."""
    logp = log_f(scan, np.arange(len(scan))[:, None])
    high = _last_possible(log_f, scan, logp)
    low = _last_possible(log_f, np.fliplr(scan), np.fliplr(logp))
    return np.asarray(scan.clip(low[:, None], high[:, None]))


def _last_possible(log_f: LogFunctions, scan: Array, logp: Array) -> Array:
    """Going along each row, the point beyond which its function is 0, or else the row's end."""
    rows = np.arange(len(scan))
    end = scan.shape[1] - 1
    last = end - np.fliplr(logp > -np.inf).argmax(axis=1)
    after = np.minimum(last + 1, end)
    ends = scan[rows, after]
    matters = logp[rows, last] > finite_or_impossible(logp).max(axis=1) - FADED
    cut = np.flatnonzero(np.isneginf(logp[rows, after]) & matters)
    if not cut.size:
        return np.asarray(ends)
    inside, outside = scan[cut, last[cut]], ends[cut]
    each = np.arange(len(cut))
    for _ in range(_EDGE_ROUNDS):
        tried = np.linspace(inside, outside, _EDGE_PARTS + 1, axis=1)
        possible = log_f(tried[:, 1:-1], cut[:, None]) > -np.inf
        reached = possible.cumprod(axis=1).sum(axis=1)
        inside, outside = tried[each, reached], tried[each, reached + 1]
    ends[cut] = inside
    return np.asarray(ends)
