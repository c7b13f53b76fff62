"""The Beta distribution, for shapes from next to nothing up to 1e13."""

import numpy as np
from scipy.special import betainc, betaincc

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points
from ..numerics.special import deviance, remainder
from .base import Interval, Seed, Size, Values
from .kernel import Kernel
from .log_concave import TINY, LogConcave, continue_power, saddlepoint_tails

_LARGE = 1e6
"""With both shapes above this, the saddlepoint formula is within 1e-11, and SciPy is slow."""


class Beta(LogConcave):
    """p(x) = x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta), from 0 to 1.

    Examples
    --------
    >>> coin = Beta(8, 4)
    >>> print(coin, f"{coin.mean():.4f} {coin.sf(0.5):.4f} {coin.modes()}")
    Beta(8, 4) 0.6667 0.8867 (0.7,)
    """

    lower, upper = 0.0, 1.0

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
        return tuple(end for end, p, q in ((0.0, a, b), (1.0, b, a)) if p < 1 or p == 1 < q)

    def log_density(self, x: Points) -> Array:
        a, b, logs = self.alpha, self.beta, (x.log_gap(0), x.log_gap(1))
        with np.errstate(invalid="ignore"):
            values = self._log_peak - self._fall(x) - logs[0] - logs[1]
        if np.isfinite(values).all() and self.supports(x).all():
            return np.asarray(values)
        for log_gap, p, q in zip(logs, (a, b), (b, a), strict=True):
            limit = np.where(p == 1, np.log(q), np.copysign(np.inf, 1 - p))
            values = np.where(log_gap == -np.inf, limit, values)
        return np.where(self.supports(x), values, -np.inf)

    def region(self, mass: float = 0.95) -> list[Interval]:
        if self.alpha < 1 and self.beta < 1:
            return super().region(mass)
        return [tuple(self.shortest_intervals(mass).tolist())]

    def shortest_intervals(self, mass: float) -> Array:
        a, b = np.broadcast_arrays(self.alpha, self.beta)
        peaked, ends = (a > 1) & (b > 1), np.empty((*a.shape, 2))
        if peaked.any():
            width = np.sqrt(1 / (a[peaked] - 1) + 1 / (b[peaked] - 1))
            ends[peaked] = self[peaked]._peaked_intervals(mass, width)
        if not peaked.all():
            a, b = a[~peaked, None], b[~peaked, None]
            left_out = (1 - mass) * (1 + np.sign(a - b)) / 2  # none if falling, all if rising
            reached = np.where(a > b, 1, left_out + mass)
            ends[~peaked] = Beta(a, b).ppf(np.hstack([left_out, reached]))
        return ends

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        return np.random.default_rng(random_seed).beta(self.alpha, self.beta, size)

    @cached_property
    def _log_peak(self) -> Array:
        a, b = self.alpha, self.beta
        return np.asarray(remainder(a + b) - remainder(a) - remainder(b))

    def _fall(self, x: Points) -> Array:
        n = self.alpha + self.beta
        left = deviance(self.alpha, n * x.value, np.log(n) + x.log_gap(0))
        return left + deviance(self.beta, -n * x.minus(1), np.log(n) + x.log_gap(1))

    def _derivatives(self, x: Points) -> tuple[Array, Array]:
        a, b, rest = self.alpha, self.beta, -x.minus(1)
        return a * rest - b * x.value, -(a + b) * x.value * rest

    def _level_ends(self, length: Array) -> tuple[Array, Array]:
        # Across the interval, log x rises and log(1 − x) falls by these shares of the length.
        total = (self.alpha - 1) + (self.beta - 1)
        rise, fall = (self.beta - 1) / total, (self.alpha - 1) / total
        up, down = -np.expm1(-rise * length), -np.expm1(-fall * length)
        ends = np.log(down / up) + np.hstack([-rise * length, fall * length])
        return ends, fall * (1 - down) / down - rise / up

    def _normal_guess(self, z: Array) -> tuple[Array, Array]:
        """Abramowitz and Stegun, formula 26.5.22; for small shapes, the mode."""
        mode, width = np.log(self.alpha / self.beta), np.sqrt(1 / self.alpha + 1 / self.beta)
        s, t = (1 / (2 * np.maximum(shape, 1) - 1) for shape in (self.alpha, self.beta))
        bend, h = (z * z - 3) / 6, 2 / (s + t)
        w = z * np.sqrt(h + bend) / h + (t - s) * (bend + 5 / 6 - 2 / (3 * h))
        return mode + 2 * w * (np.minimum(self.alpha, self.beta) >= np.maximum(1, bend)), width

    def _tails(self, x: Points) -> tuple[Array, Array]:
        # Work from the nearer bound, whose distance is known to full precision.
        flip = x.value > 0.5
        gap: Array = np.where(flip, -x.minus(1), x.value)
        log_gap: Array = np.zeros(())
        if (gap < TINY).any():
            log_gap = np.where(flip, x.log_gap(1), x.log_gap(0))
            log_gap[~self.supports(x)] = -np.inf
        shapes = np.where(flip, self.beta, self.alpha), np.where(flip, self.alpha, self.beta)
        a, b, gap, log_gap = np.broadcast_arrays(*shapes, np.maximum(gap, TINY), log_gap)
        # For whole shapes SciPy sums a binomial in powers of 1 − x, which is off by 1e-8 at 1e9.
        b = np.where(b > 1e4, np.nextafter(b, np.inf), b)
        large = np.minimum(a, b) > _LARGE
        near = np.asarray(betainc(a, b, np.where(large, 0, gap)))
        far = np.asarray(1 - near)
        if (small := far < 1e-3).any():
            far[small] = betaincc(a[small], b[small], gap[small])
        continue_power(near, far, a, log_gap)
        if large.any():
            near[large], far[large] = _large_tails(a[large], b[large], gap[large])
        return np.where(flip, far, near), np.where(flip, near, far)


def _large_tails(a: Array, b: Array, x: Array) -> Array:
    n = a + b
    spread = np.sqrt(a * b / n)
    series = np.array([(b - a) / (3 * n * spread), -(1 / spread**2 + 5 / n) / 36])
    fall = deviance(a, n * x) + deviance(b, n * (1 - x))
    return saddlepoint_tails((n * x - a) / spread, fall, spread, series)
