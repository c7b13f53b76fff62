"""The truncated-normal coin in closed form.

By the binomial theorem, θ^h (1 − θ)^t is a polynomial, so every integral against the normal
density f is a finite sum of its partial moments M_k = ∫ θ^k f(θ) dθ, which obey

    M_k = μ M_(k−1) + (k − 1) σ² M_(k−2) − σ² [θ^(k−1) f(θ)].

The sum alternates, and in doubles is noise by 100 flips. It is evaluated in ball arithmetic,
which carries a bound on its own error, and the precision doubles until 60 bits are certain.
"""

import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import lazy_loader
import numpy as np

from ..problems import Array, NoExactAnswer, TruncatedNormal
from ..problems.caching import cached_property
from .distributions import Distribution, Kernel, Numerical
from .numerics import CentredPoints, Points

flint = lazy_loader.load("flint")  # It takes longer to import than most problems take to solve.

MAX_FLIPS = 2_000
"""The closed form is offered up to this many flips."""
DEFAULT_FLIPS = 100
"""It is the default up to this many; beyond, quadrature is as accurate and faster."""

_CERTAIN_BITS = 60
"""A few more than the 53 of a double."""
_MAX_BITS = 2**20
"""A limit on work."""
_PRECISION_LOCK = threading.RLock()
"""flint's precision is global, so threads must take turns."""

Integral = Callable[[float, float], Any]


class _Summary(NamedTuple):
    mean: float
    one_less_mean: float
    std: float


class ClosedForm(Numerical):
    """The posterior's evidence, moments and CDF in closed form, for up to `limit` flips.

    Quantiles and regions come from quadrature.
    """

    method = "closed form"

    def __init__(self, prior: TruncatedNormal, limit: int, heads: int = 0, tails: int = 0) -> None:
        normal = Kernel.normal(prior.mu, prior.sigma, prior.lower, prior.upper)
        super().__init__(normal * Kernel.beta(heads + 1, tails + 1), "theta")
        self._prior, self._limit, self._heads, self._tails = prior, limit, heads, tails
        self._bits = 128 + 2 * (heads + tails)
        self._integrals: dict[tuple[int, int], Integral] = {}
        self._totals: dict[tuple[int, int], Any] = {}

    def reaches(self, flips: int) -> bool:
        """Whether the closed form serves for this many more flips."""
        return self._heads + self._tails + flips <= self._limit

    def observe(self, heads: int, tails: int) -> tuple[float, "ClosedForm"]:
        """The log evidence of more flips, and the distribution after them."""
        after = ClosedForm(self._prior, self._limit, self._heads + heads, self._tails + tails)
        orderings = math.comb(heads + tails, heads)
        (evidence,) = after._certain(lambda: [orderings * after._total(0) / self._total(0)])
        return min(_log(evidence), 0.0), after

    def mean(self) -> Any:
        return self._summary.mean

    def mean_distance(self, c: float) -> Any:
        return self._summary.one_less_mean if c == 1 else abs(self.mean() - c)

    def std(self) -> Any:
        return self._summary.std

    def log_tail(self, x: Points, upper: bool) -> Array:
        def one(theta: float) -> float:
            ends = (theta, self.upper) if upper else (self.lower, theta)
            if ends[0] >= ends[1]:
                return -math.inf
            (tail,) = self._certain(lambda: [self._integral(0)(*ends) / self._total(0)])
            return min(_log(tail), 0.0)

        return np.reshape([one(theta) for theta in x.value.clip(*self.support()).flat], x.shape)

    def _log_height(self, x: CentredPoints) -> float:
        def density() -> list[Any]:
            theta = flint.arb(float(x.base)) + float(x.offset)
            z = (theta - self._prior.mu) / self._prior.sigma
            kernel = theta**self._heads * (1 - theta) ** self._tails * (-z * z / 2).exp()
            return [kernel / self._total(0)]

        return _log(*self._certain(density)) + float(x.transform.log_jacobian(x.step))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_integrals": {}, "_totals": {}}  # Balls do not pickle.

    @cached_property
    def _summary(self) -> _Summary:
        def moments() -> list[Any]:
            mean, square = self._total(1) / self._total(0), self._total(2) / self._total(0)
            return [mean, 1 - mean, (square - mean * mean).sqrt()]

        return _Summary(*map(float, self._certain(moments)))

    def _certain(self, compute: Callable[[], list[Any]]) -> list[Any]:
        """Run `compute` with ever more precision, until its results are certain."""
        bits = self._bits
        while bits <= _MAX_BITS:
            with _PRECISION_LOCK, flint.ctx.workprec(bits):
                values = compute()
            if all(value.rel_accuracy_bits() >= _CERTAIN_BITS for value in values):
                return values
            bits *= 2
        raise NoExactAnswer(f"the closed form for {self._prior} needs over {_MAX_BITS:,} bits")

    def _total(self, power: int) -> Any:
        """`_integral` over the whole support."""
        key = (power, flint.ctx.prec)
        if key not in self._totals:
            self._totals[key] = self._integral(power)(self.lower, self.upper)
        return self._totals[key]

    def _integral(self, power: int) -> Integral:
        """(a, b) ↦ ∫ θ^(heads + power) (1 − θ)^tails f(θ) dθ from a to b."""
        key = (power, flint.ctx.prec)
        if key not in self._integrals:
            expansion = [1]  # The coefficients of (1 − θ)^tails, each from the one before.
            for j in range(self._tails):
                expansion.append(-expansion[j] * (self._tails - j) // (j + 1))
            coefficients = [0] * (self._heads + power) + expansion
            self._integrals[key] = _sum_of_moments(coefficients, self._prior.mu, self._prior.sigma)
        return self._integrals[key]


def discrepancy(closed: tuple[float, Distribution], numerical: tuple[float, Distribution]) -> float:
    """How far apart two (log evidence, posterior) are, in the evidence, moments and CDF."""
    log_evidence, one = closed
    other_log_evidence, other = numerical
    in_evidence = (log_evidence - other_log_evidence) / max(1, abs(log_evidence))
    # The sd may be so small that the rounding of the mean would show.
    in_mean = max(abs(one.mean() - other.mean()) - 4 * np.spacing(one.mean()), 0)
    in_moments = np.array([in_mean, one.std() - other.std()]) / (one.std() or 1)
    x = other.ppf([0.025, 0.5, 0.975])
    return float(np.abs([in_evidence, *in_moments, *(one.cdf(x) - other.cdf(x))]).max())


def _sum_of_moments(coefficients: list[int], mean: float, sd: float) -> Integral:
    """(a, b) ↦ Σ c_k M_k, reduced by the recurrence to c_0 M_0 − σ² [Σ c_k θ^(k−1) f(θ)]."""
    mu, sigma = flint.arb(mean), flint.arb(sd)
    variance = sigma * sigma
    c = [flint.arb(value) for value in coefficients]
    for k in range(len(c) - 1, 0, -1):
        c[k - 1] += mu * c[k]
        if k > 1:
            c[k - 2] += (k - 1) * variance * c[k]
    polynomial = flint.arb_poly(c[1:])

    def integral(a: float, b: float) -> Any:
        mass, at_a, at_b = _normal_between(a, b, mean, sd)
        return c[0] * mass - variance * (
            polynomial(flint.arb(b)) * at_b - polynomial(flint.arb(a)) * at_a
        )

    return integral


def _normal_between(a: float, b: float, mean: float, sd: float) -> tuple[Any, Any, Any]:
    """M_0, f(a) and f(b)."""
    scale = flint.arb(sd) * flint.arb(2).sqrt()
    low, high = (a - flint.arb(mean)) / scale, (b - flint.arb(mean)) / scale
    # Take M_0 from the nearer tail, where the difference does not cancel.
    mass = _erfc(low) - _erfc(high) if a + b > 2 * mean else _erfc(-high) - _erfc(-low)
    return mass * scale * flint.arb.pi().sqrt() / 2, (-low * low).exp(), (-high * high).exp()


def _erfc(x: Any) -> Any:
    """Far out, flint's own erfc only bounds its value; Kummer's U keeps the digits."""
    if not x > 10_000:
        return x.erfc()
    return (-x * x).exp() * (x * x).hypgeom_u(0.5, 0.5) / flint.arb.pi().sqrt()


def _log(value: Any) -> float:
    with _PRECISION_LOCK, flint.ctx.workprec(128):
        return float(value.log())
