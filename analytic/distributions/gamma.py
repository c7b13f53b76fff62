"""The Gamma distribution, for shapes from next to nothing up to 1e13.

In t = log x, with d = t − log(α / β), the log density lies below its peak by α (exp(d) − 1 − d).
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc, gammaincc

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points, Transform
from ..numerics.special import TINY, continue_power, log, stirling_remainder
from .base import Seed, Size, Values
from .kernel import Kernel
from .log_concave import LogConcave

_LARGE = 1e5
"""Above this shape the saddlepoint formula is within 1e-9, and SciPy's series stops too soon."""
_OVERFLOW = 1000
"""Past this d, exp(d) is infinite, and an infinite d must not be taken from it."""


class GammaDistribution(LogConcave):
    """p(x) = beta^alpha x^(alpha − 1) exp(−beta x) / Γ(alpha), above 0. `beta` is a rate.

    Examples
    --------
    >>> calls = GammaDistribution(11, 4)
    >>> print(calls, f"{calls.mean():.4f} {calls.median():.4f} {calls.modes()}")
    Gamma(11, 4) 2.7500 2.6671 (2.5,)
    """

    lower, upper = 0.0, math.inf
    transform = Transform(0.0, math.inf)

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        super().__init__(alpha, beta)
        a, b = self.alpha, self.beta
        self._shapes, self._is_large = (a, np.full(self.shape, np.inf)), a > _LARGE
        self._mode, self._width = np.log(a) - log(b), a**-0.5

    @property
    def kernel(self) -> Kernel:
        return Kernel.gamma(float(self.alpha), float(self.beta))

    def mean(self) -> Values:
        return self.alpha / self.beta

    def std(self) -> Values:
        return np.sqrt(self.alpha) / self.beta

    def modes(self) -> tuple[float, ...]:
        return (float(max(self.alpha - 1, 0) / self.beta),)

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        return np.random.default_rng(random_seed).gamma(self.alpha, 1 / self.beta, size)

    @cached_property
    def _log_peak(self) -> Array:
        return -stirling_remainder(self.alpha)

    def _exp_from_peak(self, x: Points) -> Array:
        return np.asarray(self.beta * x.value / self.alpha)

    def _log_drop(self, d: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(self.alpha * (np.expm1(d) - np.minimum(d, _OVERFLOW)))

    def _derivatives(self, d: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            return -self.alpha * np.expm1(d), -self.alpha * np.exp(d)

    def _equal_density_ends(self, length: Array) -> tuple[Array, Array]:
        share = -np.expm1(-length)
        top = np.log((self.alpha - 1) / self.alpha * length / share)
        return np.hstack([top - length, top]), 1 / length - 1 / share

    def _normal_guess(self, z: Array) -> Array:
        """Wilson and Hilferty's normal cube root; for small shapes, the mode."""
        root = 1 + self._width / 3 * (z - self._width / 3)
        return np.asarray(3 * np.log(np.where(root > 0.1, root, 1)))

    def _scipy_tails(self, d: Array) -> tuple[Array, Array]:
        with np.errstate(over="ignore"):
            a, y = np.broadcast_arrays(self.alpha, np.maximum(self.alpha * np.exp(d), TINY))
        below = np.asarray(gammainc(a, y))
        above = np.asarray(1 - below)
        small = above < 1e-3  # Here 1 − below has lost three digits or more.
        if small.any():
            above[small] = gammaincc(a[small], y[small])
        continue_power(below, above, a, np.log(self.alpha) + d)
        return below, above
