"""The Beta distribution, for shapes from next to nothing up to 1e13.

In t = logit x, with d = t − log(α / β) and n = α + β, the log density lies below its peak by

    n log(1 + (α / n)(exp(d) − 1)) − α d
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincc, betainccinv, betaincinv, expit

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points, Transform
from ..numerics.special import TINY, continue_power, stirling_remainder
from .base import Distribution, Interval, Seed, Size, Values
from .kernel import Kernel
from .log_concave import LogConcave

_LARGE = 1e6
"""With both shapes above this, the saddlepoint formula is within 1e-11, and SciPy is slow."""
_LEAST_SHAPE, _MOST_SHAPE, _LEAST_LEVEL = 0.5, 1e4, 1e-12
"""Between these shapes, and above this level, SciPy's quantiles are good to 1e-12."""
_STRAIGHT = 600
"""Past this d the log density is a straight line, and exp(d) would soon overflow."""


class BetaDistribution(LogConcave):
    """p(x) = x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta), from 0 to 1.

    Examples
    --------
    >>> coin = BetaDistribution(8, 4)
    >>> print(coin, f"{coin.mean():.4f} {coin.sf(0.5):.4f} {coin.modes()}")
    Beta(8, 4) 0.6667 0.8867 (0.7,)
    """

    lower, upper = 0.0, 1.0
    transform = Transform(0.0, 1.0)

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        super().__init__(alpha, beta)
        a, b = self.alpha, self.beta
        self._shapes, self._is_large = (a, b), np.minimum(a, b) > _LARGE
        self._mode, self._width = np.log(a / b), np.sqrt(1 / a + 1 / b)

    @property
    def kernel(self) -> Kernel:
        return Kernel.beta(float(self.alpha), float(self.beta))

    def mean(self) -> Values:
        return self.alpha / (self.alpha + self.beta)

    def mean_distance(self, c: float) -> Values:
        return abs((1 - c) * self.alpha - c * self.beta) / (self.alpha + self.beta)

    def std(self) -> Values:
        return np.sqrt(self.mean() * self.mean_distance(1) / (self.alpha + self.beta + 1))

    def modes(self) -> tuple[float, ...]:
        a, b = float(self.alpha), float(self.beta)
        if a > 1 and b > 1:
            return ((a - 1) / ((a - 1) + (b - 1)),)
        at_zero = [0.0] if a < 1 or a == 1 < b else []
        at_one = [1.0] if b < 1 or b == 1 < a else []
        return (*at_zero, *at_one)

    def region(self, mass: float = 0.95) -> list[Interval]:
        if self.alpha < 1 and self.beta < 1:  # A U-shaped density has a region in two pieces.
            return Distribution.region(self, mass)
        return super().region(mass)

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        return np.random.default_rng(random_seed).beta(self.alpha, self.beta, size)

    def _inverse(self, q: Array, upper: bool) -> Values:
        # Where SciPy's own inverse can be trusted, a coin's interval takes 0.33 ms and not 0.86.
        shapes = self.alpha, self.beta
        is_ordinary = not self.shape and min(shapes) >= _LEAST_SHAPE and max(shapes) <= _MOST_SHAPE
        if is_ordinary and (q > _LEAST_LEVEL).all():
            inverse = betainccinv if upper else betaincinv
            return inverse(self.alpha, self.beta, q)
        return super()._inverse(q, upper)

    @cached_property
    def _log_peak(self) -> Array:
        total, first, second = stirling_remainder([self.alpha + self.beta, self.alpha, self.beta])
        return np.asarray(total - first - second)

    def _exp_from_peak(self, x: Points) -> Array:
        return np.asarray(self.beta * x.value / (-self.alpha * x.minus(1)))

    def _log_drop(self, d: Array) -> Array:
        # Mirrored so that the smaller shape comes first, the terms cancel least.
        a, b = np.minimum(self.alpha, self.beta), np.maximum(self.alpha, self.beta)
        d = d * np.where(self.alpha > self.beta, -1, 1)
        curved, straight = np.minimum(d, _STRAIGHT), np.maximum(d - _STRAIGHT, 0)
        n = a + b
        return np.asarray(n * np.log1p(a / n * np.expm1(curved)) - a * curved + b * straight)

    def _derivatives(self, d: Array) -> tuple[Array, Array]:
        x, rest = expit(self._mode + d), expit(-self._mode - d)
        return self.alpha * rest - self.beta * x, -(self.alpha + self.beta) * x * rest

    def _equal_density_ends(self, length: Array) -> tuple[Array, Array]:
        # Across the interval, log x rises and log(1 − x) falls by these shares of the length.
        total = (self.alpha - 1) + (self.beta - 1)
        rise, fall = (self.beta - 1) / total, (self.alpha - 1) / total
        up, down = -np.expm1(-rise * length), -np.expm1(-fall * length)
        ends = np.log(down / up) - self._mode + np.hstack([-rise * length, fall * length])
        return ends, fall * (1 - down) / down - rise / up

    def _normal_guess(self, z: Array) -> Array:
        """Abramowitz and Stegun, formula 26.5.22; for small shapes, the mode."""
        s, t = (1 / (2 * np.maximum(shape, 1) - 1) for shape in (self.alpha, self.beta))
        lam, h = (z * z - 3) / 6, 2 / (s + t)
        w = z * np.sqrt(h + lam) / h + (t - s) * (lam + 5 / 6 - 2 / (3 * h))
        applies = np.minimum(self.alpha, self.beta) >= np.maximum(1, lam)
        return np.where(applies, 2 * w, 0)

    def _scipy_tails(self, d: Array) -> tuple[Array, Array]:
        # Work from the nearer bound, whose distance is known to full precision. `near` is the mass
        # between it and the point, and `far` is the rest.
        t = self._mode + d
        from_one, log_odds = t > 0, -np.abs(t)
        a, b = _swapped_where(from_one, *self._shapes)
        gap = np.asarray(np.maximum(expit(log_odds), TINY))
        is_large = b > _MOST_SHAPE
        # For whole shapes SciPy sums a binomial in powers of 1 − x, which is off by 1e-8 at 1e9.
        np.nextafter(b, np.inf, out=b, where=is_large)
        # Past the mean, the smaller tail is betainc of the mirror image, unless 1 − gap has lost
        # digits that count. betaincc always serves, but triples the time of ranking 1,000 groups.
        mirrored = (gap * (a + b) > a) & ~is_large & (gap > 1 / _MOST_SHAPE)
        tail = betainc(*_swapped_where(mirrored, a, b), np.where(mirrored, 1 - gap, gap))
        near, far = _swapped_where(mirrored, tail, 1 - tail)
        is_small = (far < 1e-3) & ~mirrored  # Here 1 − near has lost three digits or more.
        if is_small.any():
            far[is_small] = betaincc(a[is_small], b[is_small], gap[is_small])
        continue_power(near, far, a, log_odds)
        return _swapped_where(from_one, near, far)


def _swapped_where(condition: Array, first: Array, second: Array) -> tuple[Array, Array]:
    return np.where(condition, second, first), np.where(condition, first, second)
