"""The Gamma distribution, for shapes from next to nothing up to 1e13."""

import math

import numpy as np
from scipy.special import gammainc, gammaincc

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points
from ..numerics.special import deviance, remainder
from .base import Interval, Seed, Size, Values
from .kernel import Kernel
from .log_concave import TINY, LogConcave, continue_power, saddlepoint_tails

_LARGE = 1e5
"""Above this shape the saddlepoint formula is within 1e-9, and SciPy's series stops too soon."""


class Gamma(LogConcave):
    """p(x) = beta^alpha x^(alpha − 1) exp(−beta x) / Γ(alpha), above 0. `beta` is a rate.

    Examples
    --------
    >>> calls = Gamma(11, 4)
    >>> print(calls, f"{calls.mean():.4f} {calls.median():.4f} {calls.modes()}")
    Gamma(11, 4) 2.7500 2.6671 (2.5,)
    """

    lower, upper = 0.0, math.inf

    @property
    def kernel(self) -> Kernel:
        return Kernel.gamma(float(self.alpha), float(self.beta))

    def mean(self) -> Values:
        return self.alpha / self.beta

    def std(self) -> Values:
        return np.sqrt(self.alpha) / self.beta

    def modes(self) -> tuple[float, ...]:
        return (float(max(self.alpha - 1, 0) / self.beta),)

    def log_density(self, x: Points) -> Array:
        log_x = x.log_gap(0)
        with np.errstate(invalid="ignore"):
            values = self._log_peak - self._fall(x) - log_x
        limit = np.where(self.alpha == 1, np.log(self.beta), np.copysign(np.inf, 1 - self.alpha))
        values = np.where(log_x == -np.inf, limit, values)
        return np.where((x.side(0) >= 0) & (x.value < np.inf), values, -np.inf)

    def region(self, mass: float = 0.95) -> list[Interval]:
        return [tuple(self.shortest_intervals(mass).tolist())]

    def shortest_intervals(self, mass: float) -> Array:
        a = np.broadcast_to(self.alpha, self.shape)
        peaked, ends = a > 1, np.zeros((*a.shape, 2))
        if peaked.any():
            ends[peaked] = self[peaked]._peaked_intervals(mass, (a[peaked] - 1) ** -0.5)
        if not peaked.all():
            ends[~peaked] = self[~peaked, None].ppf([0, mass])
        return ends

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        return np.random.default_rng(random_seed).gamma(self.alpha, 1 / self.beta, size)

    @cached_property
    def _log_peak(self) -> Array:
        return -remainder(self.alpha)

    def _fall(self, x: Points) -> Array:
        return deviance(self.alpha, self._standard(x), np.log(self.beta) + x.log_gap(0))

    def _derivatives(self, x: Points) -> tuple[Array, Array]:
        return self.alpha - self._standard(x), -self._standard(x)

    def _level_ends(self, length: Array) -> tuple[Array, Array]:
        share = -np.expm1(-length)
        top = np.log((self.alpha - 1) / self.beta) + np.log(length / share)
        return np.hstack([top - length, top]), 1 / length - 1 / share

    def _normal_guess(self, z: Array) -> tuple[Array, Array]:
        """Wilson and Hilferty's normal cube root; for small shapes, the mode."""
        mode, width = np.log(self.alpha) - np.log(self.beta), self.alpha**-0.5
        root = 1 + width / 3 * (z - width / 3)
        return mode + 3 * np.log(np.where(root > 0.1, root, 1)), width

    def _tails(self, x: Points) -> tuple[Array, Array]:
        log_y = np.where(x.side(0) > 0, np.log(self.beta) + x.log_gap(0), -np.inf)
        with np.errstate(over="ignore"):
            y = np.where(x.value < TINY, np.exp(log_y), self._standard(x))
        a, y, log_y = np.broadcast_arrays(self.alpha, np.maximum(y, TINY), log_y)
        large = a > _LARGE
        below = np.asarray(gammainc(a, np.where(large, 0, y)))
        above = np.asarray(1 - below)
        if (small := above < 1e-3).any():
            above[small] = gammaincc(a[small], y[small])
        continue_power(below, above, a, log_y)
        if large.any():
            a, y = a[large], y[large]
            sd = np.sqrt(a)
            series = np.array([1 / (3 * sd), -1 / (36 * a)])
            below[large], above[large] = saddlepoint_tails((y - a) / sd, deviance(a, y), sd, series)
        return below, above

    def _standard(self, x: Points) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(self.beta * x.value)
