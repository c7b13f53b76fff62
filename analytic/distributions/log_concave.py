"""What the Beta and the Gamma share: in u = logit x or log x, the density is log-concave.

So Newton's method always converges, and a far tail is all but exponential. SciPy's own functions
fall short here: `betaincinv(1000, 1e9, 0.025)` is wrong by a factor of two, `gammainc` fails
past 4.5 sd for shapes above 1e5, and both CDFs underflow.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebtrim, chebval
from numpy.polynomial.laguerre import laggauss
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ...problems import Array
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..numerics import Points, Transform, find_root
from ..numerics.panels import NODES, TO_SERIES
from ..numerics.special import log_probability
from .base import GRID_SCORES, LOST_SLOPE, Distribution, Values, equal_tails
from .kernel import Kernel
from .numerical import Numerical

TINY = 1e-300
"""Nearer than this to a bound, the tail is proportional to a power of the distance."""
_UNDERFLOW = 1e-250
"""A tail below this is found as a logarithm, before SciPy's loses its digits."""
_NEARLY_NORMAL = 0.3
"""With a peak this narrow in u, the normal guess is as good a grid as the true quantiles."""
_MANY = 500
"""From this many points on, the tails of one distribution are interpolated."""
_BATCH = 8192
"""Quantiles are found this many at a time, which stay in the processor's cache."""


class LogConcave(Distribution):
    """A family with parameters `alpha` and `beta`. With arrays of them it is many at once."""

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self.alpha: Values = np.asarray(alpha, float)[()]
        self.beta: Values = np.asarray(beta, float)[()]
        self.shape = np.broadcast(self.alpha, self.beta).shape

    @property
    @abstractmethod
    def kernel(self) -> Kernel:
        """The density, up to a constant."""

    @property
    @abstractmethod
    def _log_peak(self) -> Array:
        """The greatest log density of u."""

    @abstractmethod
    def _fall(self, x: Points) -> Array:
        """How far the log density of u lies below its greatest."""

    @abstractmethod
    def _derivatives(self, x: Points) -> tuple[Array, Array]:
        """The first two derivatives of the log density of u."""

    @abstractmethod
    def _tails(self, x: Points) -> tuple[Array, Array]:
        """`tails`, evaluated at every point."""

    @abstractmethod
    def _normal_guess(self, z: Array) -> tuple[Array, Array]:
        """Roughly the u whose normal score is z, and the width of the peak."""

    @cached_property
    def numerical(self) -> Numerical:
        """The same distribution, for integrals that have no closed form."""
        return Numerical(self.kernel)

    def supports(self, x: Points) -> Array:
        if (inside := (x.value > self.lower) & (x.value < self.upper)).all():
            return np.asarray(inside)
        return np.asarray((x.side(self.lower) >= 0) & (x.side(self.upper) <= 0))

    def log_unconstrained_density(self, x: Points, transform: Transform) -> Array:
        if (transform.lower, transform.upper) != self.support():
            return super().log_unconstrained_density(x, transform)
        return self._log_peak - self._fall(x)  # directly, or a tiny shape is lost in rounding

    def tails(self, x: Points) -> tuple[Array, Array]:
        if self.shape or x.base.size < _MANY:
            return self._tails(x)
        # The normal score is nearly a straight line in u, so one short series usually fits it.
        u = self.transform.inverse(x)
        if -np.inf < (low := u.min()) < (high := u.max()) < np.inf:
            middle, half = (high + low) / 2, (high - low) / 2
            below, above = self._tails(self.transform(middle + half * NODES))
            if (smaller := np.minimum(below, above)).min() > 1e-100:
                series = np.copysign(ndtri(smaller), below - above) @ TO_SERIES
                if np.abs(series[-3:]).sum() < 1e-10:
                    z = chebval((u - middle) / half, chebtrim(series, 1e-13))
                    tail = ndtr(-np.abs(z))
                    return np.where(z < 0, tail, 1 - tail), np.where(z < 0, 1 - tail, tail)
        return self._tails(x)

    def log_tail(self, x: Points, upper: bool | Array) -> Array:
        below, above = self._tails(x)
        tail = np.where(upper, above, below)
        result = log_probability(tail, np.where(upper, below, above))
        if (far := tail < _UNDERFLOW).any():
            far &= (x.side(self.lower) > 0) & (x.side(self.upper) < 0) & np.isfinite(x.base)
            parts = np.broadcast_arrays(self.alpha, self.beta, x.base, x.offset, x.log_offset, far)
            alpha, beta, *point = (part[far] for part in parts[:-1])
            result[far] = type(self)(alpha, beta)._log_far_tail(Points(*point))
        return result

    def quantile(self, tail: Array, upper: Array) -> Points:
        z = ndtri(tail)
        start, width = self._normal_guess(np.where(upper, -z, z))
        # A last step of this size leaves an error of its fourth power.
        xtol = 3e-3 * np.minimum(width, 0.3) / np.maximum(1, -z / 2)
        given = self.alpha, self.beta, self._log_peak, np.log(tail), upper, start, xtol
        columns = [each.ravel() for each in np.broadcast_arrays(*given)]
        u = np.empty(start.size)
        for first in range(0, u.size, _BATCH):
            rows = slice(first, first + _BATCH)
            alpha, beta, *rest = (column[rows] for column in columns)
            u[rows] = type(self)(alpha, beta)._newton(*rest)
        return self.transform(u.reshape(np.shape(start)))

    def _newton(self, peak: Array, target: Array, upper: Array, start: Array, xtol: Array) -> Array:
        """The u at which each of a vector of distributions has the log tail `target`."""

        def miss(u: Array, index: Array) -> tuple[Array, Array]:
            part, x, s = self[index], self.transform(u), np.where(upper[index], -1.0, 1.0)
            reached = part.log_tail(x, upper[index])
            with np.errstate(all="ignore"):
                # The higher derivatives cost nothing beside the CDF, and save a step.
                first, second = part._derivatives(x)
                slope = np.exp(peak[index] - part._fall(x) - reached)
                slope = np.where(reached < LOST_SLOPE, np.abs(first), slope)
                bend, value = first - s * slope, s * (reached - target[index])
                step = -value / slope
                cubic = (2 * bend * bend + s * slope * bend - second) / 6
                gain = 1 - step * (bend / 2 - step * cubic)
            return value, slope / np.where(np.abs(gain - 1) < 0.5, gain, 1)

        return find_root(miss, -np.inf, np.inf, start, xtol=xtol)

    def grid(self) -> Points:
        u, width = self._normal_guess(GRID_SCORES)
        return self.transform(u) if width < _NEARLY_NORMAL else super().grid()

    def eti(self, mass: float = 0.95) -> Values:
        """The interval (low, high), or for many distributions an array (..., 2) of them."""
        if not self.shape:
            return super().eti(mass)
        return np.stack([self.ppf(level) for level in equal_tails(mass)], axis=-1)

    def hdi(self, mass: float = 0.95) -> Values:
        """The highest-density interval, or for many distributions an array (..., 2) of them."""
        return (
            self.shortest_intervals(valid.share("mass", mass)) if self.shape else super().hdi(mass)
        )

    @abstractmethod
    def shortest_intervals(self, mass: float) -> Array:
        """The (..., 2) highest-density intervals, where no density is U-shaped."""

    def _peaked_intervals(self, mass: float, width: Array) -> Array:
        """The same for a vector of densities with a peak inside, which is `width` wide in u.

        For any length in u, the interval with equal densities at its ends has a closed form.
        """

        def excess(length: Array, index: Array) -> tuple[Array, Array]:
            part = self[index, None]
            ends, drift = part._level_ends(length[:, None])
            x = self.transform(ends)
            below, above = part._tails(x)
            density = np.exp(part._log_peak - part._fall(x))
            gain = density[:, 1] * (1 + drift[:, 0]) - density[:, 0] * drift[:, 0]
            # In normal scores, the mass left out is nearly a straight line in the length.
            score = -ndtri((below[:, 0] + above[:, 1]).clip(TINY, 1) / 2)
            return score - z, gain * np.exp(score**2 / 2) * np.sqrt(np.pi / 2)

        z = -ndtri((1 - mass) / 2)
        start = z * width * np.hypot(2, z * width / 2)
        length = find_root(excess, 0, np.inf, start, ftol=1e-6 * min(z, 1))
        return self.transform(self[:, None]._level_ends(length[:, None])[0]).value

    @abstractmethod
    def _level_ends(self, length: Array) -> tuple[Array, Array]:
        """The u, a column of `length` apart, at which the density of x is the same.

        Also how fast the lower one moves as the length grows.
        """

    def _log_far_tail(self, x: Points) -> Array:
        """The smaller tail, so far out that Gauss-Laguerre quadrature is exact."""
        nodes, weights = laggauss(8)
        slope, fall = self._derivatives(x)[0], self._fall(x)
        with np.errstate(all="ignore"):
            further = self.transform(self.transform.inverse(x) - nodes[:, None] / slope)
            # Where the fall is huge, its rounding swamps this correction, which is then negligible.
            correction = np.nan_to_num(fall - self._fall(further) + nodes[:, None]).clip(-5, 0)
            return np.asarray(
                self._log_peak - fall + np.log(weights @ np.exp(correction) / np.abs(slope))
            )

    def __getitem__(self, index: Any) -> Self:
        """Some of many distributions."""
        alpha, beta = self.alpha, self.beta
        if np.shape(alpha) != np.shape(beta):
            alpha, beta = np.broadcast_arrays(alpha, beta)
        return type(self)(alpha[index], beta[index])

    def __repr__(self) -> str:
        formats: Any = {"float_kind": "{:.15g}".format}
        both = (
            np.array2string(np.asarray(each), separator=", ", threshold=6, formatter=formats)
            for each in (self.alpha, self.beta)
        )
        return f"{type(self).__name__}({', '.join(both)})"


def saddlepoint_tails(linear: Array, fall: Array, spread: Array, series: Array) -> Array:
    """Barndorff-Nielsen's r*: the normal score of a point, when the shapes are large.

    `linear` is the score by the slope, and the root of twice the `fall` is that by the height.
    Their correction is 0 / 0 at the peak, where `series` gives its first two Taylor terms.
    """
    root = np.copysign(np.sqrt(2 * fall), linear)
    with np.errstate(all="ignore"):
        near = series[0] + series[1] * root
        correction = np.where(np.abs(root) < spread / 1e4, near, np.log(linear / root) / root)
        z = np.where(np.isfinite(root), root + correction, np.copysign(np.inf, linear))
    return np.asarray(ndtr([z, -z]))


def continue_power(near: Array, far: Array, shape: Array, log_gap: Array) -> None:
    """Correct, in place, tails that were taken at `TINY` for points even nearer to the bound."""
    if (tiny := log_gap < np.log(TINY)).any():
        shrinkage = shape[tiny] * (log_gap[tiny] - np.log(TINY))
        far[tiny] = np.minimum(far[tiny] - near[tiny] * np.expm1(shrinkage), 1)
        near[tiny] *= np.exp(shrinkage)
        far[tiny & (near == 0)] = 1
