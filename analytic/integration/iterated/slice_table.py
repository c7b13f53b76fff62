"""The distribution of y given any x, interpolated between the slices at the nodes of x's panels.

A slice of its own for each of 10,000 draws takes seconds. Where the slices change smoothly with x,
Lagrange's polynomial through the nearest few gives the same CDF in a tenth of the time.
"""

import numpy as np

from ....problems import Array
from ...numerics import Interpolant, Panels, find_root, finite_or_impossible

_NEAREST = 8
"""Slices in each polynomial. `AdaptivePlane` tests the result against true slices before it is
used."""


class JoinedSlices:
    """Many normalised slices, laid end to end on panels of width 1.

    They are then one function, in which the quantile at (i + level) / n is that of slice i.
    """

    def __init__(self, panels: Panels) -> None:
        self._panels, self._widths = panels, panels.right - panels.left
        self._count = int(panels.row[-1]) + 1
        self._first = panels.row.searchsorted(np.arange(self._count + 1))
        # An empty slice is given a flat density, which keeps the others in their places.
        empty = np.isneginf(panels.log_integrals())[panels.row]
        scaling = np.log(self._widths) - panels.log_integrals()[panels.row]
        logs = finite_or_impossible(panels.log_values + scaling[:, None])
        logs[empty] = -np.log(np.diff(self._first))[panels.row[empty], None]
        ends = np.arange(len(panels.row) + 1.0)
        self._joined = Interpolant(Panels.fit(0 * panels.row, ends[:-1], ends[1:], logs))

    def cdf(self, row: Array, y: Array) -> Array:
        """The share of each of these slices that lies below its y."""
        # Complex numbers sort by their real part first, so this searches within each row.
        found = (self._panels.row + 1j * self._panels.left).searchsorted(row + 1j * y) - 1
        panel = found.clip(self._first[row], self._first[row + 1] - 1)
        position = panel + ((y - self._panels.left[panel]) / self._widths[panel]).clip(0, 1)
        return np.asarray(self._count * self._joined.tails(position)[0] - row)

    def quantile(self, row: Array, levels: Array) -> Array:
        """The inverse of `cdf`."""
        mass = (row + levels) / self._count
        position = self._joined.quantile(np.minimum(mass, 1 - mass), mass > 0.5)
        panel = position.astype(int).clip(self._first[row], self._first[row + 1] - 1)
        return np.asarray(self._panels.left[panel] + (position - panel) * self._widths[panel])


class SliceTable:
    """The `slices` at all the nodes of the `outer` panels, in order."""

    def __init__(self, outer: Panels, slices: Panels) -> None:
        self._outer, self._slices = outer, JoinedSlices(slices)

    def cdf(self, x: Array, y: Array) -> Array:
        """P(Y ≤ y | x)."""
        return self._cdf(*self._nearest(x), y).clip(0, 1)

    def quantile(self, x: Array, levels: Array) -> Array:
        """The inverse of `cdf`, by the secant method from the nearest slice's quantiles."""
        rows, shares = self._nearest(x)
        closest = rows[np.arange(len(x)), shares.argmax(axis=1)]
        start = self._slices.quantile(closest, levels)
        # The first secant spans 1% of the nearer tail, and the bracket all but 1e-9 of each.
        step = 0.01 * np.minimum(levels, 1 - levels)
        slope = step / (self._slices.quantile(closest, levels + step) - start)
        low, high = (self._slices.quantile(closest, np.full(len(x), p)) for p in (1e-9, 1 - 1e-9))

        def excess(y: Array, index: Array) -> Array:
            return np.asarray(self._cdf(rows[index], shares[index], y) - levels[index])

        # A tenth of the error that the table itself is allowed.
        return find_root(excess, low, high, start, ftol=1e-5, slope=slope)

    def _cdf(self, rows: Array, shares: Array, y: Array) -> Array:
        return np.asarray((shares * self._slices.cdf(rows, y[:, None])).sum(axis=1))

    def _nearest(self, x: Array) -> tuple[Array, Array]:
        """The slices around each x within its panel, and their shares in Lagrange's polynomial."""
        outer = self._outer
        per_panel = outer.log_values.shape[1]
        panel = outer.left[1:].searchsorted(x)
        x = x.clip(outer.left[panel], outer.right[panel])
        nodes = outer.nodes.ravel()
        first = nodes.searchsorted(x) - _NEAREST // 2
        first = first.clip(per_panel * panel, per_panel * (panel + 1) - _NEAREST)
        rows = first[:, None] + np.arange(_NEAREST)
        near = nodes[rows]
        itself = np.eye(_NEAREST, dtype=bool)
        ratios = (x[:, None] - near)[:, None] / (near[..., None] - near[:, None] + itself)
        return rows, np.where(itself, 1, ratios).prod(axis=2)
