"""A density on the line, held as the Chebyshev series that quadrature fitted to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ...problems import Array
from .quadrature import DEGREE, NODES, TO_INTEGRAL, TO_SERIES, WEIGHTS, Panels, scaled
from .special import log_probability

_BLOCK = 8192
"""Quantiles found at a time, to bound their memory."""
_TO_RUNNING = TO_INTEGRAL @ chebyshev.chebvander(NODES, DEGREE + 1).T


class Curve:
    """The normalised density, tails and quantiles of one integrated function."""

    def __init__(self, panels: Panels) -> None:
        self.log_integral = float(panels.log_integrals()[0])
        self.error = float(panels.errors()[0])
        self.edges = np.append(panels.left, panels.right[-1])
        self.nodes = panels.nodes
        self._half = (panels.right - panels.left) / 2
        top, values = scaled(panels.log_values)
        values *= np.exp(top + np.log(self._half) - self.log_integral)[:, None]
        self.weights: Array = values * WEIGHTS
        """E[g] is the sum of weights × g(nodes)."""
        self._values = values
        self._mass = self.weights.sum(axis=1)
        self._before = np.append(0, self._mass[:-1].cumsum())
        self._after = np.append(self._mass[:0:-1].cumsum()[::-1], 0)
        self._integral = (values @ TO_INTEGRAL).T.copy()
        self._series = (values @ TO_SERIES).T.copy()

    def density(self, x: Array) -> Array:
        """The fitted density. It is accurate wherever quadrature found mass."""
        panel, t = self._locate(x)
        inside = (self.edges[0] <= x) & (x <= self.edges[-1])
        return np.asarray(inside * _sum(self._series, panel, t).clip(0) / self._half[panel])

    def tails(self, x: Array) -> tuple[Array, Array]:
        """The mass below and above `x`."""
        panel, t = self._locate(x)
        mass = self._mass[panel]
        part = np.clip(_sum(self._integral, panel, t), 0, mass)
        below, above = self._before[panel] + part, self._after[panel] + (mass - part)
        return np.minimum(below, 1), np.minimum(above, 1)

    def log_tail(
        self, x: Array, upper: bool, floor: float, afresh: Callable[[Array], Any]
    ) -> Array:
        """The log of the mass above `x`, or below. One under `floor` is left to `afresh`(x)."""
        tails = self.tails(x)
        result = log_probability(tails[upper], tails[not upper])
        if (far := (tails[upper] < floor) & np.isfinite(x)).any():
            result[far] = afresh(x[far])
        return np.where(np.isinf(x), np.where((x > 0) == upper, -np.inf, 0), result)

    def held(self, least: float) -> slice:
        """The panels from the first to the last that holds more than this mass."""
        heavy = np.flatnonzero(self._mass > least)
        return slice(heavy[0], heavy[-1] + 1)

    def quantile(self, q: Array) -> Array:
        """The point with mass `q` below it."""
        if q.size > _BLOCK:
            blocks = np.array_split(q.ravel(), 1 + q.size // _BLOCK)
            return np.concatenate([self.quantile(block) for block in blocks]).reshape(q.shape)
        upper = q > 0.5
        from_below = np.searchsorted(self._before, q, side="left") - 1
        from_above = np.searchsorted(-self._after, q - 1, side="right")
        panel = np.where(upper, from_above, from_below).clip(0, len(self._mass) - 1)
        mass = self._mass[panel]
        part = np.where(upper, mass - ((1 - q) - self._after[panel]), q - self._before[panel])

        running = self._values[panel] @ _TO_RUNNING
        node = (running < part[..., None]).sum(axis=-1).clip(1, DEGREE)
        low, high = NODES[node - 1], NODES[node]
        t = (low + high) / 2
        for _ in range(60):
            excess = _sum(self._integral, panel, t) - part
            step = excess / np.maximum(_sum(self._series, panel, t), 1e-300)
            t, previous = np.clip(t - step, (t + 15 * low) / 16, (t + 15 * high) / 16), t
            if (np.abs(t - previous) <= 1e-7 * (t - low)).all():
                break
        return np.asarray(self.edges[panel] + (t + 1) * self._half[panel])

    def _locate(self, x: Array) -> tuple[Array, Array]:
        panel = np.clip(np.searchsorted(self.edges, x) - 1, 0, len(self._mass) - 1)
        return panel, np.clip((x - self.edges[panel]) / self._half[panel] - 1, -1, 1)


def _sum(series: Array, panel: Array, t: Array) -> Array:
    """Evaluate each point's own Chebyshev series."""
    if t.size < 100:  # one cosine table beats a loop's overhead
        basis = np.cos(np.multiply.outer(np.arange(len(series)), np.arccos(t)))
        return np.asarray((series[:, panel] * basis).sum(axis=0))
    twice, current, previous = 2 * t, np.zeros_like(t), np.zeros_like(t)
    for coefficients in series[:0:-1]:
        current, previous = coefficients[panel] + twice * current - previous, current
    return np.asarray(series[0][panel] + t * current - previous)
