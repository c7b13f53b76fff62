"""A smooth distribution, held as a cubic spline of its log density on a sinh axis.

The scalar x is first taken to the real line, by t = logit x, log x or x itself. Then
t = centre + reach × sinh(u), so that a long tail takes up only a short stretch of u.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ....problems import Array
from ....problems.caching import cached_property
from ...distributions import Distribution
from ...numerics import Points, Transform

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(3)
"""Three nodes are exact to degree five, which is beyond the cubic spline's own accuracy."""
_MAX_U = 500
"""sinh overflows at 710."""


@dataclass(frozen=True)
class SinhAxis:
    """The increasing map from u to a scalar between `lower` and `upper`."""

    lower: float
    upper: float
    centre: float
    reach: float
    """The map from u to t is nearly straight for this far on each side of the centre."""

    @cached_property
    def transform(self) -> Transform:
        """With no bounds this is the whole map, and otherwise the map from t − centre."""
        return Transform(self.lower, self.upper, self.centre, self.reach)

    def __call__(self, u: Array) -> Points:
        return self.transform(self._argument(u))

    def inverse(self, x: Points) -> Array:
        """The u of each point; infinite at the bounds and beyond."""
        argument = self.transform.inverse(x)
        return np.arcsinh(argument / self.reach) if self.transform.bounds else argument

    def log_jacobian(self, u: Array) -> Array:
        """log dx/du."""
        log_jacobian = self.transform.log_jacobian(self._argument(u))
        if self.transform.bounds:
            return np.asarray(log_jacobian + np.log(self.reach * np.cosh(u.clip(-_MAX_U, _MAX_U))))
        return log_jacobian

    def _argument(self, u: Array) -> Array:
        if self.transform.bounds:
            return np.asarray(self.reach * np.sinh(u.clip(-_MAX_U, _MAX_U)))
        return u


class SplineMarginal(Distribution):
    """The distribution whose density of u is proportional to exp(`logs`) at the `knots`.

    Beyond the knots the density of u falls exponentially, so no possible value has a tail of 0.
    The moments are given, since a table of finite length would hide an infinite one.
    """

    method = "quadrature"

    def __init__(
        self,
        axis: SinhAxis,
        knots: Array,
        logs: Array,
        moments: tuple[float, float],
        resolution: float,
    ) -> None:
        self.lower, self.upper, self.transform = axis.lower, axis.upper, axis.transform
        self.resolution = resolution
        self._axis, self._knots, self._moments = axis, knots, moments
        self._spline = scipy.interpolate.CubicSpline(knots, logs - logs.max())
        # Each tail goes on as steeply as at its last knot, or as on average since the peak.
        ends = knots[[0, -1]]
        peak = knots[logs.argmax()]
        average = (1 - self._spline(ends)) / (np.abs(ends - peak) + knots[1] - knots[0])
        self._decay = np.maximum(self._spline(ends, 1) * [1, -1], average)
        first, last = np.exp(self._spline(ends)) / self._decay
        cells = self._mass_between(knots[:-1], knots[1:])
        self._total = first + cells.sum() + last
        self._below = np.append(first, cells).cumsum()
        self._above = np.flip(np.append(last, np.flip(cells)).cumsum())

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def log_density(self, x: Points) -> Array:
        u = self._axis.inverse(x)
        inside = np.isfinite(u)
        u = np.where(inside, u, 0)
        near, fall = self._nearest(u)
        logs = self._spline(near) - fall - math.log(self._total)
        return np.where(inside, logs - self._axis.log_jacobian(u), -np.inf)

    def tails(self, x: Points) -> tuple[Array, Array]:
        u = self._axis.inverse(x)
        near, fall = self._nearest(u)
        cell = self._knots[1:-1].searchsorted(near)
        part = self._mass_between(self._knots[cell], near)
        below = (self._below[cell] + part) / self._total
        above = np.maximum(self._above[cell] - part, self._above[cell + 1]) / self._total
        is_lower = below < above
        outer = np.where(is_lower, below, above) * np.exp(-fall)
        return np.where(is_lower, outer, 1 - outer), np.where(is_lower, 1 - outer, outer)

    def log_tail(self, x: Points, upper: bool) -> Array:
        u = self._axis.inverse(x)
        beyond = u > self._knots[-1] if upper else u < self._knots[0]
        last = self._above[-1] if upper else self._below[0]
        far = math.log(last / self._total) - self._nearest(u)[1]
        return np.where(beyond, far, super().log_tail(x, upper))

    def _nearest(self, u: Array) -> tuple[Array, Array]:
        """The nearest u within the knots, and the nats by which the density falls from there."""
        near = np.clip(u, self._knots[0], self._knots[-1])
        return near, np.where(u < near, self._decay[0], self._decay[1]) * np.abs(u - near)

    def _mass_between(self, low: Array, high: Array) -> Array:
        """The integral of the spline's density over part of one cell, by Gauss's rule."""
        half = np.asarray((high - low) / 2)
        u = np.asarray(low)[..., None] + half[..., None] * (1 + _GAUSS_NODES)
        return np.asarray(half * (np.exp(self._spline(u)) @ _GAUSS_WEIGHTS))
