"""What every one-dimensional posterior offers, under SciPy's names."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ...problems import Array
from ...problems import validation as valid
from .scores import Observed, Score

Interval = tuple[float, float]


class Distribution(ABC):
    """The exact distribution of one quantity."""

    lower: float
    upper: float

    @abstractmethod
    def mean(self) -> Any:
        """The mean."""

    @abstractmethod
    def std(self) -> Any:
        """The standard deviation."""

    @abstractmethod
    def logpdf(self, x: Any) -> Any:
        """The log density. Point masses have none, and show in the CDF."""

    @abstractmethod
    def log_tail(self, x: Array, upper: bool) -> Array:
        """log P(X > x) if `upper`, else log P(X ≤ x)."""

    @abstractmethod
    def quantile(self, q: Array) -> Array:
        """The smallest x with P(X ≤ x) ≥ q, for 0 < q < 1."""

    @abstractmethod
    def region(self, mass: float = 0.95) -> list[Interval]:
        """The pieces of the highest-density region."""

    @abstractmethod
    def modes(self) -> tuple[float, ...]:
        """Every point of highest density; none if the top is flat."""

    @abstractmethod
    def score(self, observed: Observed, rng: np.random.Generator) -> Score:
        """Where draws lie in this distribution."""

    def var(self) -> Any:
        """The variance."""
        return self.std() ** 2

    def pdf(self, x: Any) -> Any:
        """The density."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def logcdf(self, x: Any) -> Any:
        """log P(X ≤ x), accurate far beyond where the CDF underflows."""
        return self.log_tail(numbers("x", x), upper=False)[()]

    def logsf(self, x: Any) -> Any:
        """log P(X > x)."""
        return self.log_tail(numbers("x", x), upper=True)[()]

    def cdf(self, x: Any) -> Any:
        """P(X ≤ x)."""
        return np.exp(self.logcdf(x))

    def sf(self, x: Any) -> Any:
        """P(X > x)."""
        return np.exp(self.logsf(x))

    def ppf(self, q: Any) -> Any:
        """The quantile function: the inverse of `cdf`."""
        q = levels(q)
        inner = self.quantile(np.where((q > 0) & (q < 1), q, 0.5))
        return np.where(q == 0, self.lower, np.where(q == 1, self.upper, inner))[()]

    def median(self) -> Any:
        """The median."""
        return self.ppf(0.5)

    def eti(self, mass: float = 0.95) -> Any:
        """The interval that leaves (1 − mass) / 2 on each side."""
        return tuple(self.ppf(equal_tails(mass)).tolist())

    def hdi(self, mass: float = 0.95) -> Any:
        """The highest-density interval (low, high), or a tuple of them if it has several pieces."""
        pieces = self.region(valid.share("mass", mass))
        return pieces[0] if len(pieces) == 1 else tuple(pieces)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        """Independent random draws."""
        return self.ppf(np.random.default_rng(random_seed).random(size))


def numbers(name: str, values: Any) -> Array:
    """An array of floats with no NaN."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {valid.shown(values)}") from None
    if np.isnan(array).any():
        raise ValueError(f"{name} must be a number, not nan")
    return array


def levels(q: Any) -> Array:
    """An array of probabilities."""
    array = numbers("q", q)
    if (outside := array[(array < 0) | (array > 1)]).size:
        raise ValueError(f"q must be between 0 and 1, not {outside[0]}")
    return array


def equal_tails(mass: float) -> Array:
    """The two levels that leave (1 − mass) / 2 on each side."""
    tail = (1 - valid.share("mass", mass)) / 2
    return np.array([tail, 1 - tail])
