"""A Gaussian scalar's marginal: a mixture with one normal for each node of the quadrature.

p(x) = Σⱼ weightⱼ Normal(x | meanⱼ, stdⱼ)
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from ....problems import Array
from ....problems.caching import cached_property
from ...distributions import FAR_TAIL, Distribution
from ...integration import runs
from ...numerics import Points, Transform

_MANY = 1000
"""Past this many points, a spline of the normal score is quicker than the sum."""
_MAX_SPLINE_ERROR = 1e-8
"""In a probability: below the quadrature's own 4e-8, so that the shortcut changes no answer."""


class NormalMixture(Distribution):
    """The mixture. Its moments are given, since a finite sum cannot show that one is infinite."""

    lower, upper = -math.inf, math.inf

    def __init__(self, weights: Array, means: Array, stds: Array, mean: float, std: float) -> None:
        self._weights, self._means, self._stds = weights, means, stds
        self._moments = mean, std
        self.method = "quadrature" if len(weights) > 1 else "closed form"

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    @cached_property
    def transform(self) -> Transform:
        heaviest = self._weights.argmax()
        return Transform(centre=float(self._means[heaviest]), scale=float(self._stds[heaviest]))

    def log_density(self, x: Points) -> Array:
        log_constants = np.log(self._weights / self._stds / math.sqrt(2 * math.pi))

        def summed(z: Array) -> Array:
            logs = log_constants - z.clip(-1e150, 1e150) ** 2 / 2  # the square must not overflow
            top = logs.max(axis=1)
            return np.asarray(top + np.log(np.exp(logs - top[:, None]).sum(axis=1)))

        return np.where(np.isinf(x.value), -np.inf, self._at(summed, x))

    def supports(self, x: Points) -> Array:
        return np.isfinite(x.value)

    def tails(self, x: Points) -> tuple[Array, Array]:
        if x.value.size < _MANY or self._spline is None:
            return self._summed_tails(x)
        z = self._spline(self.transform.inverse(x))
        below, above = ndtr(z), ndtr(-z)
        beyond = np.isnan(z)
        below[beyond], above[beyond] = self._summed_tails(x[beyond])
        return below, above

    def log_tail(self, x: Points, upper: bool) -> Array:
        result = np.array(super().log_tail(x, upper))
        far = (result < math.log(FAR_TAIL)) & np.isfinite(x.value)
        if far.any():
            sign = -1 if upper else 1
            result[far] = self._at(
                lambda z: logsumexp(log_ndtr(sign * z), b=self._weights, axis=1), x[far]
            )
        return result

    def _summed_tails(self, x: Points) -> tuple[Array, Array]:
        """The tail away from the centre is summed, and the other is what is left."""
        sign = np.where(x.side(self.transform.centre) > 0, -1, 1)
        outer = self._at(lambda z: ndtr(z) @ self._weights, x, sign).clip(0, 1)
        return np.where(sign > 0, outer, 1 - outer), np.where(sign > 0, 1 - outer, outer)

    def _at(self, function: Callable[[Array], Array], x: Points, sign: Array | int = 1) -> Array:
        """A function of the standard scores under each normal, in rows, at each point."""
        centre = self.transform.centre
        offsets = np.reshape(x.minus(centre), (-1, 1))
        signs = np.broadcast_to(sign, x.shape).reshape(-1, 1)
        result = np.empty(len(offsets))
        with np.errstate(over="ignore"):
            for rows in runs(len(offsets), len(self._means)):
                scores = (offsets[rows] - (self._means - centre)) / self._stds
                result[rows] = function(signs[rows] * scores)
        return result.reshape(x.shape)

    @cached_property
    def _spline(self) -> scipy.interpolate.CubicHermiteSpline | None:
        """Φ⁻¹(F) against the transformed value, which is nearly straight; None if it is not."""
        t = np.linspace(-3, 3, 121)  # out to sinh(3) = 10 sd of the heaviest component
        x = self.transform(t)
        below, above = self._summed_tails(x)
        z = np.where(below < above, ndtri(below), -ndtri(above))
        log_derivative = self.log_density(x) + self.transform.log_jacobian(t) + z**2 / 2
        derivative = math.sqrt(2 * math.pi) * np.exp(log_derivative)
        if not np.isfinite(derivative).all():
            return None
        # A cubic's error goes as the fourth power of its step, so half the knots have 16 times it.
        coarse = scipy.interpolate.CubicHermiteSpline(t[::2], z[::2], derivative[::2])
        if np.abs(ndtr(coarse(t)) - below).max() > 16 * _MAX_SPLINE_ERROR:
            return None
        return scipy.interpolate.CubicHermiteSpline(t, z, derivative, extrapolate=False)
