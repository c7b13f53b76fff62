"""What the Beta and the Gamma share: in t = logit x or log x, the density is log-concave.

So Newton's method always converges, and a far tail is all but exponential. Both are worked out in
d, the distance in t from the peak. SciPy's own functions fall short at large shapes:
`betaincinv(1000, 1e9, 0.025)` is wrong by a factor of two, `gammainc` fails past 4.5 sd for shapes
above 1e5, and both CDFs underflow.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.polynomial.laguerre import laggauss
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ...problems import Array
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..numerics import Points, Transform, find_root
from ..numerics.panels import NODES, TO_SERIES
from ..numerics.special import TINY, log_probability, normal_score
from .base import LOST_SLOPE, MAX_SCORE, Distribution, Interval, Values
from .kernel import Kernel
from .numerical import Numerical

_UNDERFLOW = 1e-250
"""A tail below this is found as a logarithm, before SciPy's loses its digits."""
_AT_THE_PEAK = 5e-4
"""Within this d, the saddlepoint's correction is 0 / 0, and its Taylor series serves."""
_MANY = 500
"""From this many points on, the tails of one distribution are interpolated. That halves the time
of a check of many groups' draws."""
_BLOCK = 2**13
"""Quantiles are found this many at a time, so that temporaries stay in the processor's cache. The
means and intervals of 100,000 groups then take 204 ms, where in one block they take 257."""
_LAGUERRE_NODES, _LAGUERRE_WEIGHTS = laggauss(8)
"""Beyond `_UNDERFLOW` a tail is so nearly exponential that 8 nodes are exact to rounding."""


class LogConcave(Distribution):
    """A family with parameters `alpha` and `beta`. With arrays of them it is many at once."""

    _shapes: tuple[Array, Array]
    """How fast the log density of t falls far to the left, and far to the right."""
    _mode: Array
    """The t of the peak."""
    _width: Array
    """The sd in t of a normal peak that is as sharp."""
    _log_peak: Array
    """The greatest log density of t."""
    _is_large: Array
    """Whether the shapes are so large that the saddlepoint formula does better than SciPy."""

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        a, b = np.asarray(alpha, float), np.asarray(beta, float)
        if a.shape != b.shape:
            a, b = np.broadcast_arrays(a, b)
        self.alpha: Values = a[()]
        self.beta: Values = b[()]
        self.shape = a.shape

    @property
    @abstractmethod
    def kernel(self) -> Kernel:
        """The density, up to a constant."""

    @abstractmethod
    def _exp_from_peak(self, x: Points) -> Array:
        """exp(d), with no logarithm taken on the way."""

    @abstractmethod
    def _log_drop(self, d: Array) -> Array:
        """How far the log density of t lies below its greatest."""

    @abstractmethod
    def _derivatives(self, d: Array) -> tuple[Array, Array]:
        """The first two derivatives of the log density of t."""

    @abstractmethod
    def _scipy_tails(self, d: Array) -> tuple[Array, Array]:
        """The mass below and above, where the shapes are not large."""

    @abstractmethod
    def _normal_guess(self, z: Array) -> Array:
        """Roughly the d whose normal score is z."""

    @abstractmethod
    def _equal_density_ends(self, length: Array) -> tuple[Array, Array]:
        """The d, a column of `length` apart, at which the density of x is the same.

        Also how fast the lower one moves as the length grows.
        """

    @cached_property
    def numerical(self) -> Numerical:
        """The same distribution, for integrals that have no closed form."""
        return Numerical(self.kernel)

    def supports(self, x: Points) -> Array:
        return np.asarray((x.side(self.lower) >= 0) & (x.side(self.upper) <= 0))

    def log_density(self, x: Points) -> Array:
        t = self.transform.inverse(x)
        with np.errstate(invalid="ignore"):
            height = self._log_peak - self._log_drop(self._from_peak(x))
            values = np.where(np.isinf(t), -np.inf, height - self.transform.log_jacobian(t))
        if np.isinf(t).any():
            # At a bound the density is 0, finite or infinite, as that bound's shape passes 1.
            shapes = [(self.alpha, self.beta), (self.beta, self.alpha)]
            for end, (own, other) in zip(self.transform.bounds, shapes, strict=False):
                limit = np.where(own == 1, np.log(other), np.copysign(np.inf, 1 - own))
                values = np.where(x.side(end) == 0, limit, values)
        return values

    def log_unconstrained_density(self, x: Points, transform: Transform) -> Array:
        if (transform.lower, transform.upper) != self.support():
            return super().log_unconstrained_density(x, transform)
        # Directly, or a tiny shape is lost in rounding.
        return self._log_peak - self._log_drop(self._from_peak(x))

    def tails(self, x: Points) -> tuple[Array, Array]:
        d = self._from_peak(x)
        z = self._interpolated_scores(d)
        if z is None:
            return self._tails(d)
        tail = ndtr(-np.abs(z))
        return np.where(z < 0, tail, 1 - tail), np.where(z < 0, 1 - tail, tail)

    def log_tail(self, x: Points, upper: bool | Array) -> Array:
        return self._log_tail(self._from_peak(x), upper)

    def quantile(self, tail: Array, upper: Array) -> Points:
        arrays = np.broadcast_arrays(self.alpha, self.beta, tail, upper, normal_score(tail, upper))
        alpha, beta, tail, upper, z = (each.ravel() for each in arrays)
        d = np.empty(len(tail))
        for first in range(0, len(d), _BLOCK):
            block = slice(first, first + _BLOCK)
            part = type(self)(alpha[block], beta[block])
            d[block] = part._invert_tail(tail[block], upper[block], z[block])
        return self.transform(self._mode + d.reshape(arrays[0].shape))

    def extent(self) -> Points:
        # Chernoff's bound: a tail is less than exp(−drop). The drop is convex, so one Newton step
        # toward the wanted drop ends beyond it. Ranking three groups takes 1.2 ms by this bound,
        # and 1.9 ms by quantiles.
        wanted = -np.log(ndtr(-MAX_SCORE))
        if_normal = np.sqrt(2 * wanted) * self._width
        d = np.multiply.outer([-1, 1], np.log1p(if_normal + if_normal**2 / 2))
        slope, _ = self._derivatives(d)
        return self.transform(self._mode + d - (wanted - self._log_drop(d)) / slope)

    def region(self, mass: float = 0.95) -> list[Interval]:
        return [tuple(self.shortest_intervals(mass).tolist())]

    def hdi(self, mass: float = 0.95) -> Values:
        """The highest-density interval, or for many distributions an array (..., 2) of them."""
        if not self.shape:
            return super().hdi(mass)
        return self.shortest_intervals(valid.share("mass", mass))

    def shortest_intervals(self, mass: float) -> Array:
        """The (..., 2) highest-density intervals, where no density is U-shaped."""
        left, right = (np.asarray(shape - 1) for shape in self._shapes)
        peaked, ends = (left > 0) & (right > 0), np.empty((*self.shape, 2))
        if peaked.any():
            width = np.sqrt(1 / left[peaked] + 1 / right[peaked])
            ends[peaked] = self[peaked]._peaked_intervals(mass, width)
        if not peaked.all():
            is_falling, is_rising = (left < right)[~peaked], (left > right)[~peaked]
            below = np.select([is_falling, is_rising], [0, 1 - mass], (1 - mass) / 2)
            up_to = np.where(is_rising, 1, below + mass)
            ends[~peaked] = self[~peaked, None].ppf(np.column_stack([below, up_to]))
        return ends

    def __getitem__(self, index: Any) -> Self:
        """Some of many distributions."""
        return type(self)(self.alpha[index], self.beta[index])

    def __repr__(self) -> str:
        formats: Any = {"float_kind": "{:.15g}".format}
        both = (
            np.array2string(np.asarray(each), separator=", ", threshold=6, formatter=formats)
            for each in (self.alpha, self.beta)
        )
        return f"{self._family}({', '.join(both)})"

    def _from_peak(self, x: Points) -> Array:
        """The d of each point."""
        d = self.transform.inverse(x) - self._mode
        if not self._is_large.any():
            return d
        with np.errstate(all="ignore"):  # So narrow a peak needs more digits than t has.
            return np.where(np.abs(d) < 1, np.log(self._exp_from_peak(x)), d)

    def _tails(self, d: Array) -> tuple[Array, Array]:
        """The mass below and above; for large shapes, by the saddlepoint approximation.

        Barndorff-Nielsen's r* = r + log(q / r) / r is then standard normal, where r is the signed
        root of twice the drop in the log density, and q is the slope in units of the width.
        """
        large = self._is_large
        if not large.any():
            return self._scipy_tails(d)
        a, b = self._shapes
        width = self._width
        with np.errstate(all="ignore"):
            root = np.copysign(np.sqrt(2 * np.abs(self._log_drop(d))), d)
            correction = np.log(-self._derivatives(d)[0] * width / root) / root
            series = (1 - 2 * a / (a + b)) * width / 3 - (width**2 + 5 / (a + b)) / 36 * root
            correction = np.where(np.abs(d) < _AT_THE_PEAK, series, correction)
            z = np.where(np.isfinite(correction), root + correction, root)
        tails = ndtr([z, -z])
        if not large.all():
            tails = np.where(large, tails, self._scipy_tails(np.where(large, -np.inf, d)))
        return tails[0], tails[1]

    def _interpolated_scores(self, d: Array) -> Array | None:
        """Many normal scores at once, by Chebyshev interpolation; None if that is not within 1e-10.

        The score is nearly a straight line in d, so a short series usually fits.
        """
        if self.shape or d.size < _MANY or not -np.inf < d.min() < d.max() < np.inf:
            return None
        middle, half = (d.max() + d.min()) / 2, np.ptp(d) / 2
        below, above = self._tails(middle + half * NODES)
        smaller = np.minimum(below, above)
        if smaller.min() < 1e-100:
            return None
        series = normal_score(smaller, upper=above < below) @ TO_SERIES
        if np.abs(series[-3:]).sum() > 1e-10:
            return None
        needed = 1 + np.flatnonzero(np.abs(series) > 1e-13).max(initial=0)
        return np.asarray(chebval((d - middle) / half, series[:needed]))

    def _log_tail(self, d: Array, upper: bool | Array) -> Array:
        below, above = self._tails(d)
        tail = np.where(upper, above, below)
        result = log_probability(tail, np.where(upper, below, above))
        far = (tail < _UNDERFLOW) & np.isfinite(d)
        if far.any():
            alpha, beta, d = (
                np.broadcast_to(x, far.shape)[far] for x in (self.alpha, self.beta, d)
            )
            result[far] = type(self)(alpha, beta)._log_far_tail(d)
        return result

    def _log_far_tail(self, d: Array) -> Array:
        """The smaller tail, so far out that Gauss-Laguerre quadrature is exact."""
        nodes, weights = _LAGUERRE_NODES[:, None], _LAGUERRE_WEIGHTS
        slope, drop = self._derivatives(d)[0], self._log_drop(d)
        with np.errstate(all="ignore"):
            # Where the drop is huge, its rounding swamps this correction, which is then negligible.
            correction = np.nan_to_num(drop - self._log_drop(d - nodes / slope) + nodes).clip(-5, 0)
            return np.asarray(
                self._log_peak - drop + np.log(weights @ np.exp(correction) / np.abs(slope))
            )

    def _invert_tail(self, tail: Array, upper: Array, z: Array) -> Array:
        """The d at which each of a vector of distributions has this tail, whose normal score is z.

        This is Newton's method on the log of the tail, with the next two terms of the inverse
        function's series. They cost little beside the CDF, and one step then usually suffices.
        """
        target, signs = np.log(tail), np.where(upper, -1.0, 1.0)

        def excess(d: Array, index: Array) -> tuple[Array, Array]:
            part = self if len(index) == len(tail) else self[index]
            reached, sign = part._log_tail(d, upper[index]), signs[index]
            with np.errstate(all="ignore"):
                first, second = part._derivatives(d)
                slope = np.exp(part._log_peak - part._log_drop(d) - reached)
                slope = np.where(reached < LOST_SLOPE, np.abs(first), slope)
                error = sign * (reached - target[index])
                newton_step = -error / slope
                curvature = first - sign * slope  # The second derivative over the first.
                cubic = (2 * curvature**2 + sign * slope * curvature - second) / 6
                correction = 1 - newton_step * (curvature / 2 - newton_step * cubic)
            # A large correction means that the series does not hold so far away.
            return error, slope / np.where(np.abs(correction - 1) < 0.5, correction, 1)

        # A last step of 3e-3 sd leaves an error of its fourth power, 1e-10 sd. The log of a far
        # tail bends on a shorter scale.
        xtol = 3e-3 * np.minimum(self._width, 0.3) / np.maximum(1, np.abs(z) / 2)
        return find_root(excess, -np.inf, np.inf, self._normal_guess(z), xtol=xtol)

    def _peaked_intervals(self, mass: float, width: Array) -> Array:
        """The shortest intervals of a vector of densities with a peak that is `width` wide in t.

        For any length in t, the interval with equal densities at its ends has a closed form.
        Newton's method finds the length that holds the mass.
        """
        column, z = self[:, None], -ndtri((1 - mass) / 2)

        def excess(length: Array, index: Array) -> tuple[Array, Array]:
            part = column if len(index) == len(width) else column[index]
            ends, low_end_rate = part._equal_density_ends(length[:, None])
            below, above = part._tails(ends)
            at_low, at_high = np.exp(part._log_peak - part._log_drop(ends)).T
            mass_per_length = at_high * (1 + low_end_rate[:, 0]) - at_low * low_end_rate[:, 0]
            # In normal scores, the mass left out is nearly a straight line in the length.
            score = -ndtri((below[:, 0] + above[:, 1]).clip(TINY, 1) / 2)
            return score - z, mass_per_length * np.exp(score**2 / 2) * np.sqrt(np.pi / 2)

        start = z * width * np.hypot(2, z * width / 2)
        length = find_root(excess, 0, np.inf, start, ftol=1e-6 * min(z, 1))
        ends, _ = column._equal_density_ends(length[:, None])
        return self.transform(column._mode + ends).value
