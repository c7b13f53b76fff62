"""The density, tails and quantiles of one integrated function, from its Chebyshev series alone.

    F(x) = the mass of the panels before x + the integral of the series on its panel, up to x

A quantile is the root of F(x) − q on its panel, by Newton's method.
"""

import numpy as np
from scipy.special import ndtri

from ...problems import Array
from ...problems.caching import cached_property
from .panels import TO_INTEGRAL, TO_RUNNING, TO_SERIES, WEIGHTS, Panels
from .roots import find_root
from .special import EPSILON, log, normal_score, sums_from_right

_GOOD, _USABLE = 1e-9, 1e-4
"""Errors in a log density: below the first no better series is sought, and above the second none
is trusted."""


class Interpolant:
    """One normalised function on the line. It is 0 wherever there is no panel."""

    def __init__(self, panels: Panels) -> None:
        self.panels, self.nodes, self.weights = panels, panels.nodes, panels.weights()
        self.log_integral = float(panels.log_integrals()[0])
        self._half = (panels.right - panels.left) / 2
        self._mass = self.weights.sum(axis=1)
        self._before = np.append(0, self._mass[:-1].cumsum())
        self._after = np.append(sums_from_right(self._mass[1:]), 0)
        # These are the density, and its series, with respect to each panel's own t.
        self._values = self.weights / WEIGHTS
        self._series = TO_SERIES.T @ self._values.T
        self._integral = TO_INTEGRAL.T @ self._values.T

    def covers(self, x: Array) -> Array:
        """Whether each point lies on a panel."""
        panel, _ = self._locate(x)
        return np.asarray((self.panels.left[panel] <= x) & (x <= self.panels.right[panel]))

    def log_density(self, x: Array) -> Array:
        """The log density, or NaN where no series can be trusted for it.

        A series in the logs serves most panels. Beside a zero of the density, one in the values
        does better.
        """
        panel, t = self._locate(x)
        series, errors = self._log_series
        result = evaluate(series, panel, t) - self.log_integral
        error = errors[panel]
        if (error > _GOOD).any():
            values = evaluate(self._series, panel, t).clip(0)
            with np.errstate(all="ignore"):
                values_error = self.panels.error[panel] * self._mass[panel] / values
            result = np.where(values_error < error, log(values / self._half[panel]), result)
            error = np.fmin(values_error, error)
        return np.where(self.covers(x) & (error < _USABLE), result, np.nan)

    def tails(self, x: Array) -> tuple[Array, Array]:
        """The mass below and above `x`."""
        panel, t = self._locate(x)
        mass = self._mass[panel]
        at_an_end = np.where(t > 0, mass, 0)
        part = np.where(np.abs(t) < 1, evaluate(self._integral, panel, t), at_an_end).clip(0, mass)
        below, above = self._before[panel] + part, self._after[panel] + (mass - part)
        return np.minimum(below, 1), np.minimum(above, 1)

    def quantile(self, tail: Array, upper: Array) -> Array:
        """The points with a mass `tail` below them, or above them where `upper`."""
        shape, q, upper = tail.shape, tail.ravel(), upper.ravel()
        from_below = self._before[1:].searchsorted(q)
        from_above = (-self._after[:-1]).searchsorted(-q, side="right")
        panel = np.where(upper, from_above, from_below)
        mass = self._mass[panel]
        part = np.where(upper, mass - (q - self._after[panel]), q - self._before[panel])

        def excess(t: Array, index: Array) -> tuple[Array, Array]:
            chosen = panel[index]
            reached = evaluate(self._integral, chosen, t)
            return reached - part[index], evaluate(self._series, chosen, t)

        start = np.interp(normal_score(q, upper), self._scores, self.nodes.ravel())
        start = (start - self.panels.left[panel]) / self._half[panel] - 1
        t = find_root(excess, -1, 1, start, xtol=1e-8)
        return np.asarray(self.panels.left[panel] + (t + 1) * self._half[panel]).reshape(shape)

    def _locate(self, x: Array) -> tuple[Array, Array]:
        """Each point's panel, and its position on it from −1 to 1."""
        panel = self.panels.left[1:].searchsorted(x)
        t = (x - self.panels.left[panel]) / self._half[panel] - 1
        return panel, np.minimum(np.maximum(t, -1), 1)

    @cached_property
    def _scores(self) -> Array:
        """The normal score of each node. Between those, a straight line guesses a quantile well."""
        below = self._before[:, None] + self._values @ TO_RUNNING
        return np.asarray(ndtri(np.maximum.accumulate(below.ravel()).clip(1e-300, 1 - EPSILON)))

    @cached_property
    def _log_series(self) -> tuple[Array, Array]:
        """Chebyshev series of the log density, and their errors."""
        logs = self.panels.log_values
        series = logs.clip(-1e100) @ TO_SERIES
        errors = np.where(np.isfinite(logs).all(1), np.abs(series[:, -3:]).sum(axis=1), np.inf)
        return series.T.copy(), errors


def evaluate(series: Array, panel: Array, t: Array) -> Array:
    """Each point's own Chebyshev series, the column `panel` of `series`, by Clenshaw's method."""
    twice, current, previous = 2 * t, np.zeros_like(t), np.zeros_like(t)
    for coefficients in series[:0:-1]:
        current, previous = coefficients[panel] + twice * current - previous, current
    return np.asarray(series[0][panel] + t * current - previous)
