"""The conjugate coin: Beta(α, β) and h heads, t tails give Beta(α + h, β + t)."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from ...problems import Array
from ..numerics.special import log_dirichlet_multinomial, pair
from . import incomplete_beta
from .beta_quantiles import logit_quantile, shortest_interval
from .continuous import Continuous
from .distribution import Interval, equal_tails
from .kernel import Kernel
from .marginal import Marginal
from .probability import Probability


class BetaMarginal(Marginal):
    """Beta(alpha, beta). With arrays of shapes it is many distributions at once."""

    method = "closed form"
    lower, upper = 0.0, 1.0

    def __init__(self, alpha: Any, beta: Any) -> None:
        self.alpha: Any = np.asarray(alpha, float)[()]
        self.beta: Any = np.asarray(beta, float)[()]

    def observe(self, heads: Any, tails: Any) -> tuple[Any, "BetaMarginal"]:
        posterior = BetaMarginal(self.alpha + heads, self.beta + tails)
        return self.log_predictive(heads, tails)[()], posterior

    def log_predictive(self, heads: Any, tails: Any) -> Array:
        """log of C(h + t, h) B(α + h, β + t) / B(α, β)."""
        return log_dirichlet_multinomial(pair(heads, tails), pair(self.alpha, self.beta))

    def mean(self) -> Any:
        return self.alpha / (self.alpha + self.beta)

    def complement_mean(self) -> Any:
        return self.beta / (self.alpha + self.beta)

    def std(self) -> Any:
        return np.sqrt(self.mean() * self.complement_mean() / (self.alpha + self.beta + 1))

    def modes(self) -> tuple[float, ...]:
        a, b = float(self.alpha), float(self.beta)
        if a > 1 and b > 1:
            return ((a - 1) / ((a - 1) + (b - 1)),)
        return tuple(end for end, p, q in ((0.0, a, b), (1.0, b, a)) if p < 1 or p == 1 < q)

    def log_density(self, rate: Probability) -> Array:
        a, b = self.alpha, self.beta
        with np.errstate(invalid="ignore"):
            values = incomplete_beta.log_logit_density(a, b, rate)
            values = values - rate.log_theta - rate.log_complement
        for log_gap, p, q in ((rate.log_theta, a, b), (rate.log_complement, b, a)):
            limit = np.where(p == 1, np.log(q), np.copysign(np.inf, 1 - p))
            values = np.where(np.isinf(log_gap), limit, values)
        return np.asarray(values)

    def log_logit_density(self, rate: Probability) -> Array:
        # Directly, or a tiny shape is lost in rounding.
        return incomplete_beta.log_logit_density(self.alpha, self.beta, rate)

    def supports(self, rate: Probability) -> Array:
        return np.ones(rate.theta.shape, dtype=bool)

    def tails(self, rate: Probability) -> tuple[Array, Array]:
        if rate.theta.size > 500 and np.ndim(self.alpha + self.beta) == 0:
            return incomplete_beta.many_tails(self.alpha, self.beta, rate)
        return incomplete_beta.tails(self.alpha, self.beta, rate)

    def log_tail(self, x: Array, upper: bool) -> Array:
        if upper:
            return incomplete_beta.log_cdf(self.beta, self.alpha, Probability.of(x).mirrored())
        return incomplete_beta.log_cdf(self.alpha, self.beta, Probability.of(x))

    def quantile(self, q: Array) -> Array:
        return np.asarray(expit(logit_quantile(self.alpha, self.beta, q)))

    def grid(self) -> Array:
        levels = ndtr(np.linspace(-7.5, 7.5, 121))
        x = logit_quantile(self.alpha, self.beta, levels)
        # With tiny shapes the quantiles leap over all the θ that a double can tell apart.
        middle = np.arange(-40.0, 41) if min(self.alpha, self.beta) < 1 else np.empty(0)
        return np.union1d(x, middle[(x[0] < middle) & (middle < x[-1])])

    def eti(self, mass: float = 0.95) -> Any:
        if np.ndim(self.alpha) == 0:
            return super().eti(mass)
        return self.ppf(equal_tails(mass)[:, None]).T

    def region(self, mass: float = 0.95) -> list[Interval]:
        if self.alpha < 1 and self.beta < 1:
            return super().region(mass)
        return [tuple(self.shortest_intervals(mass).tolist())]

    def shortest_intervals(self, mass: float) -> Array:
        """The (..., 2) highest-density intervals, where no density is U-shaped."""
        a, b = np.broadcast_arrays(self.alpha, self.beta)
        peaked = (a > 1) & (b > 1)
        ends = np.empty((*a.shape, 2))
        ends[peaked] = shortest_interval(a[peaked], b[peaked], mass)
        a, b = a[~peaked, None], b[~peaked, None]
        left_out = (1 - mass) * (1 + np.sign(a - b)) / 2  # none if falling, all if rising
        ends[~peaked] = BetaMarginal(a, b).ppf(
            np.hstack([left_out, np.where(a > b, 1, left_out + mass)])
        )
        return ends

    def predictive_tail(self, heads: Array, flips: int, upper: bool) -> Array:
        if flips > 100_000:
            return self.by_quadrature.predictive_tail(heads, flips, upper)
        every = np.arange(flips + 1)
        pmf = np.exp(self.log_predictive(every, flips - every))
        running = pmf[:0:-1].cumsum()[::-1] if upper else pmf.cumsum()
        return np.asarray(np.minimum(running[heads.astype(int)], 1))

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        return np.random.default_rng(random_seed).beta(self.alpha, self.beta, size)

    @cached_property
    def by_quadrature(self) -> Continuous:
        """The same distribution, for integrals that have no closed form."""
        return Continuous(Kernel(self.alpha, self.beta))
