"""The count that further data will show, with the uncertainty about the parameter averaged out.

    P(k) = ∫ P(k | θ) p(θ | data) dθ

A tail is one integral too. The count exceeds k exactly when θ exceeds a threshold, which is an
order statistic for a coin and an arrival time for a rate, so P(count > k) = E[F_threshold(θ)].
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..display import Block, Result, Table, number, percent
from ..display.progress import progress
from ..problems import Array, Words
from ..problems import validation as valid
from ..problems.rate import poisson
from . import coin, rate
from .distributions import (
    BetaDistribution,
    Distribution,
    GammaDistribution,
    Seed,
    Size,
    equal_tails,
    levels,
    numbers,
)
from .mixture import log_evidences
from .numerics import Points, Transform, geometric_grid
from .numerics.special import sums_from_right

MAX_COUNT = 2.0**53
"""Past this, doubles skip whole numbers, and a quantile is given as infinite."""
MAX_SUMMED = 100_000
"""Up to this many flips, adding up a Beta-binomial is quicker than integrating for its tail:
the interval for 100 flips takes 4 ms and not 18."""
_BREAKS = geometric_grid(2, 32, 2)
"""Distances from a threshold's mean, in sd, between which its CDF is smooth."""
MAX_PRINTED = 20
"""A summary lists the probability of every count only up to this one."""
MAX_LISTED = {"closed form": 1_000_000, "quadrature": 10_000}
"""The most counts in an exported table. Under quadrature each takes an integral of its own."""
UNLISTED_MASS = 1e-9
"""A list of counts that have no upper limit stops where this much probability is left."""


@dataclass(frozen=True, repr=False, eq=False)
class Predictive(Result):
    """The distribution of a future count: P(k) is its evidence, with the posterior as prior."""

    parameter: Distribution
    words: Words
    progressbar: bool
    """Whether to show progress. Under quadrature, each count takes an integral of its own."""
    counted: ClassVar[str]
    """The column of counts: "heads" or "events"."""

    @property
    @abstractmethod
    def largest(self) -> float:
        """The largest possible count."""

    @abstractmethod
    def mean(self) -> float:
        """The expected count."""

    @abstractmethod
    def std(self) -> float:
        """The standard deviation of the count."""

    @abstractmethod
    def rvs(self, size: Size = None, random_seed: Seed = None) -> int | Array:
        """Simulated counts."""

    @abstractmethod
    def describe(self) -> str:
        """What is predicted, in words."""

    def logpmf(self, count: Any) -> float | Array:
        """log P(exactly this count)."""
        k = numbers(self.counted, count)
        possible = (k >= 0) & (k <= self.largest) & (k == np.floor(k)) & np.isfinite(k)
        values = np.full(k.shape, -np.inf)
        with progress("Predicting each count", show=self.progressbar):
            values[possible] = self._log_evidences(self.parameter, k[possible])
        return values[()]

    def pmf(self, count: Any) -> float | Array:
        """P(exactly this count)."""
        return np.exp(self.logpmf(count))

    def cdf(self, count: Any) -> float | Array:
        """P(at most this count)."""
        return self._tail(count, upper=False)

    def sf(self, count: Any) -> float | Array:
        """P(more than this count)."""
        return self._tail(count, upper=True)

    def ppf(self, q: Any) -> int | Array:
        """The smallest count k with P(at most k) ≥ q."""
        q, top = levels(q), min(self.largest, MAX_COUNT)
        # Chebyshev's inequality brackets the answer, and bisection finds it.
        with np.errstate(all="ignore"):
            reach = 1 + self.std() / np.sqrt(np.minimum(q, 1 - q))
            low = np.fmax(np.floor(self.mean() - reach), -1).clip(max=top - 1)
            high = np.fmin(np.ceil(self.mean() + reach), top)
        low = np.where(q == 1, high - 1, low)
        while (high - low > 1).any():
            middle = low + np.ceil((high - low) / 2)
            reached = self.cdf(middle) >= q * (1 - 1e-12)  # The margin allows for rounding.
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        if (high == MAX_COUNT).any():
            return np.where(high == MAX_COUNT, np.inf, high)[()]
        return np.array(high, int)[()]

    def eti(self, mass: float = 0.95) -> tuple[int, int]:
        """The central range of counts that holds at least this much probability."""
        low, high = np.ravel(self.ppf(equal_tails(mass))).tolist()
        return low, high

    def columns(self) -> dict[str, Any]:
        """Every count, with its probability; with no upper limit, all but 1e-9 of the mass."""
        first, last = (0, self.largest) if self.largest < np.inf else self.eti(1 - UNLISTED_MASS)
        most = MAX_LISTED[self.parameter.method]
        valid.count("the number of counts to list", last - first, high=most)
        counts = np.arange(first, last + 1)
        return {self.counted: counts, "probability": self.pmf(counts)}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        moments = {"mean": self.mean(), "std": self.std()}
        return {**self._design(), **moments, "mass": mass, "eti": list(self.eti(mass))}

    def blocks(self, mass: float = 0.95) -> list[Block]:
        std, (low, high) = self.std(), self.eti(mass)
        summary = (
            f"{self.describe()}: mean {number(self.mean(), std)}, sd {number(std, std)}, "
            f"{percent(mass)} interval {low:,} to {high:,}."
        )
        last = self.largest if self.largest < np.inf else high
        if last > MAX_PRINTED:
            return [summary]
        rows = [(str(k), number(p)) for k, p in enumerate(np.ravel(self.pmf(np.arange(last + 1))))]
        return [summary, Table((self.words.count, "probability"), rows, labels=0)]

    @abstractmethod
    def _design(self) -> dict[str, Any]:
        """How much further data is meant."""

    @abstractmethod
    def _log_evidences(self, parameter: Distribution, counts: Array) -> Array:
        """log P(each count), were this the distribution of the parameter."""

    @abstractmethod
    def _threshold(self, count: Any) -> Distribution:
        """A variable that the parameter exceeds exactly when the count exceeds `count`."""

    def _tail(self, count: Any, upper: bool) -> float | Array:
        k = np.floor(numbers(self.counted, count))
        inside = (k >= 0) & (k < self.largest)
        values = np.array(k < 0 if upper else k >= 0, dtype=float)
        if inside.any():
            atoms, masses = self.parameter.atoms()
            exceeded, not_exceeded = self._threshold(k[inside, None]).tails(Points.of(atoms))
            total = (exceeded if upper else not_exceeded) @ masses
            for weight, density in self.parameter.densities():
                total += weight * self._density_tail(density, k[inside], upper)
            values[inside] = np.minimum(total, 1)
        return values[()]

    def _density_tail(self, density: Any, counts: Array, upper: bool) -> Array:
        def log_tail(count: float) -> float:
            threshold = self._threshold(count)
            return density.log_expect(  # type: ignore[no-any-return]
                lambda x: threshold.log_tail(x, not upper),
                threshold.mean() + threshold.std() * _BREAKS,
            )

        with progress("Predicting each count", show=self.progressbar):
            return np.exp([log_tail(count) for count in counts.tolist()])


@dataclass(frozen=True, repr=False, eq=False)
class Heads(Predictive):
    """The number of heads in the next `trials` flips: P(k) = E[Binomial(k | trials, θ)].

    Under a Beta this is the Beta-binomial, and for one flip Laplace's rule of succession.

    Examples
    --------
    >>> import obverse as ob
    >>> print(f"{ob.solve(ob.Coin(heads=0, tails=1)).predictive(1).pmf(1):.4f}")
    0.3333
    """

    trials: int
    counted = "heads"

    @classmethod
    def of(cls, theta: Distribution, trials: Any, words: Words, progressbar: bool) -> Self:
        """The heads in so many flips, given the distribution of θ."""
        return cls(theta, words, progressbar, valid.count("trials", trials))

    @property
    def largest(self) -> int:
        return self.trials

    def mean(self) -> float:
        return float(self.trials * self.parameter.mean())

    def std(self) -> float:
        n, theta = self.trials, self.parameter
        return float(np.sqrt(n * theta.mean() * theta.mean_distance(1) + n * (n - 1) * theta.var()))

    def rvs(self, size: Size = None, random_seed: Seed = None) -> int | Array:
        rng = np.random.default_rng(random_seed)
        return rng.binomial(self.trials, self.parameter.rvs(size, rng))

    def describe(self) -> str:
        if self.words.from_table:
            return f"{self.words.count} in the next {self.trials:,} {self.words.size}"
        return f"Heads in the next {valid.counted(self.trials, 'flip')}"

    def _design(self) -> dict[str, Any]:
        return {"trials": self.trials}

    def _log_evidences(self, parameter: Distribution, counts: Array) -> Array:
        return log_evidences(parameter, coin.observe, counts, self.trials - counts)

    def _threshold(self, count: Any) -> BetaDistribution:
        """The (count + 1)th smallest of the uniform numbers that decide the flips."""
        return BetaDistribution(count + 1, self.trials - count)

    def _density_tail(self, density: Any, counts: Array, upper: bool) -> Array:
        if not isinstance(density, BetaDistribution):
            return super()._density_tail(density, counts, upper)
        if self.trials > MAX_SUMMED:
            return super()._density_tail(density.numerical, counts, upper)
        pmf = np.exp(self._log_evidences(density, np.arange(self.trials + 1)))
        tails = sums_from_right(pmf[1:]) if upper else pmf.cumsum()
        return np.asarray(tails[counts.astype(int)])


@dataclass(frozen=True, repr=False, eq=False)
class Events(Predictive):
    """The number of events in the next `exposure`: P(k) = E[Poisson(k | λ × exposure)].

    Under a Gamma this is the negative binomial.
    """

    exposure: float
    counted = "events"

    @classmethod
    def of(cls, rate: Distribution, exposure: Any, words: Words, progressbar: bool) -> Self:
        """The events in so much exposure, given the distribution of λ."""
        exposure = valid.positive("exposure", exposure, *valid.EXPOSURES)
        return cls(rate, words, progressbar, exposure)

    @property
    def largest(self) -> float:
        return np.inf

    def mean(self) -> float:
        return float(self.exposure * self.parameter.mean())

    def std(self) -> float:
        return float(np.hypot(np.sqrt(self.mean()), self.exposure * self.parameter.std()))

    def rvs(self, size: Size = None, random_seed: Seed = None) -> int | Array:
        rng = np.random.default_rng(random_seed)
        return poisson(self.exposure * self.parameter.rvs(size, rng), rng)[()]

    def describe(self) -> str:
        if self.words.from_table:
            return f"{self.words.count} in the next {self.exposure:,.12g} {self.words.size}"
        return f"Events in the next exposure of {self.exposure:,.12g}"

    def _design(self) -> dict[str, Any]:
        return {"exposure": self.exposure}

    def _log_evidences(self, parameter: Distribution, counts: Array) -> Array:
        return log_evidences(parameter, rate.observe, counts, self.exposure)

    def _threshold(self, count: Any) -> GammaDistribution:
        """The time of the (count + 1)th event at unit rate, over the exposure."""
        return GammaDistribution(count + 1, self.exposure)

    def _density_tail(self, density: Any, counts: Array, upper: bool) -> Array:
        if not isinstance(density, GammaDistribution):
            return super()._density_tail(density, counts, upper)
        # A negative binomial's tail is a Beta's CDF, at the point whose odds are exposure / β.
        share = Transform(0, 1)(np.log(np.array(self.exposure / density.beta)))
        more, at_most = BetaDistribution(counts + 1, density.alpha).tails(share)
        return more if upper else at_most
