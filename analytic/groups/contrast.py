"""How two independent rates differ: P(θ_b − θ_a ≤ d) = ∫ f_a(θ) F_b(θ + d) dθ, and the like."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from ...display import Block, Result, Table, interval, number, percent, plain
from ...problems import Array
from ...problems import validation as valid
from ..distributions.distribution import equal_tails, levels, numbers
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..numerics.special import log
from ..posterior import NoExactAnswer
from .contrast_integrals import inverse_moments, shifted_tail
from .contrast_quantiles import Inverse, shortest_interval

_MAX_PAIRS = 4_000_000


class UndefinedLift(ValueError):
    """The baseline's rate may be exactly 0."""


class Contrast(Result):
    """The distribution of a comparison of θ_b with the baseline θ_a. Its CDF is good to 1e-8."""

    formula: ClassVar[str]

    def __init__(self, baseline: str, other: str, a: Marginal, b: Marginal) -> None:
        self.baseline, self.other, self._a, self._b = baseline, other, a, b
        self.lower = float(self._between(np.array(a.upper), np.array(b.lower)))
        self.upper = float(self._between(np.array(a.lower), np.array(b.upper)))

    @abstractmethod
    def mean(self) -> float:
        """The mean."""

    @abstractmethod
    def std(self) -> float:
        """The standard deviation."""

    @abstractmethod
    def _between(self, a: Array, b: Array) -> Array:
        """The contrast of two rates."""

    @abstractmethod
    def _move(self, rate: Probability, x: Array, back: bool = False) -> Probability:
        """The θ_b whose contrast with this θ_a is x; with `back`, the θ_a for this θ_b."""

    def var(self) -> float:
        """The variance."""
        return self.std() ** 2

    def cdf(self, x: Any) -> Any:
        """P(contrast ≤ x)."""
        return self._tail(numbers("x", x), upper=False)[()]

    def sf(self, x: Any) -> Any:
        """P(contrast > x). At 0, the probability that b is above the baseline."""
        return self._tail(numbers("x", x), upper=True)[()]

    def ppf(self, q: Any) -> Any:
        """The quantile function: the inverse of `cdf`."""
        return self._quantile_function()(levels(q))[()]

    def median(self) -> float:
        """The median."""
        return float(self.ppf(0.5))

    def eti(self, mass: float = 0.95) -> tuple[float, float]:
        """The interval that leaves (1 − mass) / 2 on each side."""
        low, high = self.ppf(equal_tails(mass)).tolist()
        return low, high

    def hdi(self, mass: float = 0.95) -> tuple[float, float]:
        """The shortest interval that holds `mass`: always one piece, even with several modes."""
        values, masses = self.atoms
        heavy = slice(None) if self._discrete else np.argsort(-masses)[:20]
        starts = self.cdf(values[heavy]) - masses[heavy]
        mass = valid.share("mass", mass)
        return shortest_interval(self._quantile_function(), mass, values[heavy], starts)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        """Independent random draws."""
        rng = np.random.default_rng(random_seed)
        return self._between(self._a.rvs(size, rng), self._b.rvs(size, rng))[()]

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {"mean": self.mean(), "std": self.std(), "median": self.median(), "mass": mass}
        summary |= plain({"eti": self.eti(mass), "hdi": self.hdi(mass), "p_positive": self.sf(0)})
        return {"baseline": self.baseline, "other": self.other, **summary}

    def cells(self, mass: float = 0.95) -> list[str]:
        """The mean, the median and the equal-tailed interval, for reading."""
        low, high = self.eti(mass)
        scale = (high - low) / 4
        mean = "infinite" if math.isinf(self.mean()) else number(self.mean(), scale)
        return [mean, number(self.median(), scale), interval((low, high), scale)]

    def blocks(self, mass: float = 0.95) -> list[Block]:
        (mean, median, eti), sd = self.cells(mass), self.std()
        low, high = self.hdi(mass)
        rows = [
            ("mean", mean),
            ("sd", "infinite" if math.isinf(sd) else number(sd, sd)),
            ("median", median),
            (f"{percent(mass)} equal-tailed interval", eti),
            (f"{percent(mass)} shortest interval", interval((low, high), (high - low) / 4)),
            ("P(above 0)", number(self.sf(0))),
        ]
        title = f"{self.other} against the baseline {self.baseline}:"
        return [title, Table((self.formula, ""), rows, labels=2)]

    def _quantile_function(self) -> Callable[[Array], Array]:
        """A fresh one, so that no answer depends on what was asked before."""
        inverse = self._discrete_quantile if self._discrete else Inverse(self._score, *self._table)

        def ppf(q: Array) -> Array:
            result, inner = np.where(q == 0, self.lower, self.upper), (q > 0) & (q < 1)
            result[inner] = inverse(q[inner])
            return result

        return ppf

    def _discrete_quantile(self, q: Array) -> Array:
        values, masses = self.atoms
        return values[np.searchsorted(masses.cumsum()[:-1], q * (1 - 1e-13))]

    def _score(self, x: Array) -> Array:
        """Φ⁻¹(CDF), from the upper tail where the CDF is too near 1 to keep its digits."""
        z = ndtri(self.cdf(x))
        z[z > 2.5] = -ndtri(self.sf(x[z > 2.5]))
        return np.asarray(z.clip(-40, 40))

    def _tail(self, x: Array, upper: bool) -> Array:
        values, masses = self.atoms
        running = (
            np.append(masses[::-1].cumsum()[::-1], 0) if upper else np.append(0, masses.cumsum())
        )
        total = np.array(running[np.searchsorted(values, x, side="right")])
        inside = (self.lower < x) & (x < self.upper)
        if not self._discrete:
            total[~inside] = np.where(x >= self.upper, 1 - upper, total)[~inside]
            total[x <= self.lower] += upper * (1 - masses.sum())
            total[inside] += self._continuous_tail(x[inside], upper) if inside.any() else 0
        return np.asarray(total.clip(0, 1))

    def _continuous_tail(self, x: Array, upper: bool) -> Array:
        """The share of a tail in which at least one of the rates is off its point masses."""
        total, (a_values, a_masses), (b_values, b_masses) = np.zeros(len(x)), *self._point_masses
        for weight, b in self._b.densities():
            moved = self._move(Probability.of(a_values), x[:, None])
            total += weight * b.tails(moved)[upper] @ a_masses if a_values.size else 0
        for weight, a in self._a.densities():
            moved = self._move(Probability.of(b_values), x[:, None], back=True)
            total += weight * a.tails(moved)[not upper] @ b_masses if b_values.size else 0
        for weight, tail in self._integrals:
            total += weight * tail(x, upper)
        return total

    @cached_property
    def _integrals(self) -> list[tuple[float, Any]]:
        return [
            (v * w, shifted_tail(a, b, self._move))
            for v, a in self._a.densities()
            for w, b in self._b.densities()
            if v * w > 1e-30
        ]

    @cached_property
    def _discrete(self) -> bool:
        return not self._a.densities() and not self._b.densities()

    @cached_property
    def _point_masses(self) -> list[tuple[Array, Array]]:
        atoms = (self._a.atoms(), self._b.atoms())
        return [(values[masses > 1e-30], masses[masses > 1e-30]) for values, masses in atoms]

    @cached_property
    def atoms(self) -> tuple[Array, Array]:
        """The contrast's own point masses, in order."""
        (a, a_masses), (b, b_masses) = self._point_masses
        if a.size * b.size > _MAX_PAIRS:
            raise NoExactAnswer(
                f"{a.size * b.size:,} pairs of point masses are past the limit of {_MAX_PAIRS:,}"
            )
        values, index = np.unique(self._between(a[:, None], b).ravel(), return_inverse=True)
        return values, np.bincount(index, np.outer(a_masses, b_masses).ravel()).astype(float)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """Knots that bracket every quantile, and their scores."""
        q = ndtr(np.linspace(-6, 6, 17))
        knots = self._between(self._a.ppf(q[::-1]), self._b.ppf(q))
        values, masses = self.atoms
        jumps = values[np.argsort(-masses)[:200]]
        knots = np.concatenate([knots, jumps, np.nextafter(jumps, -np.inf), [-1e-300, 0, 1e-300]])
        bounds = np.array([self.lower, self.upper])
        knots = np.concatenate(
            [knots, bounds, np.nextafter(bounds, -np.inf), np.nextafter(bounds, 0)]
        )
        knots = np.unique(knots[knots == knots].clip(max=1e300))
        return knots, self._score(knots)


class Difference(Contrast):
    """θ_b − θ_a, where a is the baseline.

    Examples
    --------
    >>> import obverse as ob
    >>> gap = ob.solve(ob.Coins([0, 1], [1, 0], names=["a", "b"])).difference("a", "b")
    >>> print(f"{gap.mean():.4f} {gap.sf(0):.4f}")
    0.3333 0.8333
    """

    formula = "difference, rate - baseline"

    def mean(self) -> float:
        return float(self._b.mean() - self._a.mean())

    def std(self) -> float:
        return math.hypot(self._a.std(), self._b.std())

    def _between(self, a: Array, b: Array) -> Array:
        return np.asarray(b - a)

    def _move(self, rate: Probability, x: Array, back: bool = False) -> Probability:
        x = -x if back else x
        theta, complement = (rate.theta + x).clip(0, 1), (rate.complement - x).clip(0, 1)
        log_theta = np.where(x == 0, rate.log_theta, log(theta))
        log_complement = np.where(x == 0, rate.log_complement, log(complement))
        return Probability(theta, complement, log_theta, log_complement)


class Lift(Contrast):
    """θ_b / θ_a − 1, where a is the baseline.

    Its mean, E[θ_b] E[1 / θ_a] − 1, is infinite if θ_a has enough mass near 0, as it has with no
    heads under a uniform prior. The median and the intervals always exist.

    Examples
    --------
    >>> import obverse as ob
    >>> lift = ob.solve(ob.Coins([10, 20], [90, 80], names=["a", "b"])).lift("a", "b")
    >>> print(f"{lift.mean():.4f}")
    1.0794
    """

    formula = "lift, rate / baseline - 1"

    def __init__(self, baseline: str, other: str, a: Marginal, b: Marginal) -> None:
        if 0 in a.atoms()[0]:
            raise UndefinedLift(f"the rate of the baseline {baseline!r} may be exactly 0")
        super().__init__(baseline, other, a, b)

    def mean(self) -> float:
        return float(self._b.mean() * self._inverse[0] - 1) if self._b.upper else -1.0

    def std(self) -> float:
        (mean, variance), b = self._inverse, self._b
        if math.isinf(variance):
            return math.inf if b.upper else 0.0
        return math.sqrt(variance * (b.var() + b.mean() ** 2) + mean**2 * b.var())

    @cached_property
    def _inverse(self) -> tuple[float, float]:
        return inverse_moments(self._a)

    def _between(self, a: Array, b: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.where(b == 0, -1.0, np.divide(b - a, a))

    def _move(self, rate: Probability, x: Array, back: bool = False) -> Probability:
        log_theta = np.minimum(rate.log_theta + (-1 if back else 1) * np.log1p(x), 0)
        change = -x / (1 + x) if back else x
        complement = (rate.complement - change * rate.theta).clip(0, 1)
        log_complement = np.where(x == 0, rate.log_complement, log(complement))
        return Probability(np.exp(log_theta), complement, log_theta, log_complement)
