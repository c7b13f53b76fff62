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
_ORDINARY = 0.5, 1e4
"""Between these shapes, and at levels above `_LEAST_LEVEL`, SciPy's quantiles are good to 1e-12."""
_LEAST_LEVEL = 1e-12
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
        ends = ((0.0, a, b), (1.0, b, a))
        return tuple(end for end, own, other in ends if own < 1 or own == 1 < other)

    def region(self, mass: float = 0.95) -> list[Interval]:
        if self.alpha < 1 and self.beta < 1:  # U-shaped, so in two pieces
            return Distribution.region(self, mass)
        return super().region(mass)

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        return np.random.default_rng(random_seed).beta(self.alpha, self.beta, size)

    def _inverse(self, q: Array, upper: bool) -> Values:
        # SciPy's own inverse, where it can be trusted, halves the time of one coin's interval.
        least, most = _ORDINARY
        is_ordinary = not self.shape and least <= self.alpha <= most and least <= self.beta <= most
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
        bend, h = (z * z - 3) / 6, 2 / (s + t)
        w = z * np.sqrt(h + bend) / h + (t - s) * (bend + 5 / 6 - 2 / (3 * h))
        applies = np.minimum(self.alpha, self.beta) >= np.maximum(1, bend)
        return np.where(applies, 2 * w, 0)

    def _scipy_tails(self, d: Array) -> tuple[Array, Array]:
        # Work from the nearer bound, whose distance is known to full precision.
        t = self._mode + d
        flip, log_odds = t > 0, -np.abs(t)
        alpha, beta = self._shapes
        a, b = np.where(flip, beta, alpha), np.where(flip, alpha, beta)
        # For whole shapes SciPy sums a binomial in powers of 1 − x, which is off by 1e-8 at 1e9.
        b = np.where(b > _ORDINARY[1], np.nextafter(b, np.inf), b)
        gap = np.asarray(np.maximum(expit(log_odds), TINY))
        # Past the mean, the smaller tail is betainc of the mirror image, unless 1 − gap has lost
        # digits that count. betaincc always serves, but triples the time of ranking 1,000 groups.
        mirror = (gap * (a + b) > a) & (b <= _ORDINARY[1]) & (gap * _ORDINARY[1] > 1)
        tail = betainc(*np.where(mirror, (b, a, 1 - gap), (a, b, gap)))
        near, far = np.where(mirror, 1 - tail, tail), np.where(mirror, tail, 1 - tail)
        small = (far < 1e-3) & ~mirror  # Here 1 − near has lost three digits or more.
        if small.any():
            far[small] = betaincc(a[small], b[small], gap[small])
        continue_power(near, far, a, log_odds)
        return np.where(flip, far, near), np.where(flip, near, far)
