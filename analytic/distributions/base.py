"""What the distribution of any one scalar offers, under SciPy's names."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ...problems import Array
from ...problems import validation as valid
from ...problems.caching import cached_property
from ..numerics import Points, Transform, find_root
from ..numerics.special import log_probability, normal_score
from .regions import highest_density, highest_points

Interval = tuple[float, float]
Values = Any
"""A float for a scalar argument, and an array for an array, as in SciPy."""
Size = int | tuple[int, ...] | None
Seed = int | np.random.Generator | None

FAR_TAIL = 1e-15
"""A tail below this is accurate only as a logarithm."""
MAX_SCORE = 8.3
"""The normal score beyond which a tail, 5e-17, is lost in rounding."""
ROUNDING = 1e-13
"""A CDF meets a level that it misses by no more than this share."""
_GRID_SCORES = np.linspace(-7.5, 7.5, 121)
"""Every eighth of a standard deviation, out to where a tail holds 3e-14."""
LOST_SLOPE = -1e9
"""Below this log tail, the ratio of the density to the tail is lost in rounding."""


class Distribution(ABC):
    """The exact distribution of one scalar, on the support from `lower` to `upper`.

    A subclass gives the mean, the standard deviation, the log density and the tails. Quantiles,
    regions and modes follow from those. Methods with SciPy's names take plain numbers; the ones
    beneath them take `Points`, which keep their digits beside a bound.
    """

    lower: float
    upper: float
    shape: tuple[int, ...] = ()
    """That of the parameters, where one object stands for many distributions."""
    method: str = "closed form"
    """How it is computed: "closed form" or "quadrature"."""
    resolution: float = 1e-12
    """Log densities that differ by less than this count as equal."""
    far_tail: float = FAR_TAIL
    """Below this, `log_tail` has digits that `tails` lacks."""

    @abstractmethod
    def mean(self) -> Values:
        """The mean: infinite or NaN where the tails are too heavy for one."""

    @abstractmethod
    def std(self) -> Values:
        """The standard deviation: infinite or NaN where the tails are too heavy for one."""

    @abstractmethod
    def log_density(self, x: Points) -> Array:
        """The log density; at a bound, its limit."""

    @abstractmethod
    def tails(self, x: Points) -> tuple[Array, Array]:
        """P(X ≤ x) and P(X > x), quickly. Tails under `far_tail` may be rough."""

    def var(self) -> Values:
        """The variance."""
        return self.std() ** 2

    def median(self) -> Values:
        """The median."""
        return self.ppf(0.5)

    def support(self) -> Interval:
        """The least and the greatest possible value."""
        return self.lower, self.upper

    def pdf(self, x: ArrayLike) -> Values:
        """The density. Point masses have none, and show in the CDF."""
        with np.errstate(over="ignore"):
            return np.exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> Values:
        """The log density."""
        return self.log_density(Points.of(numbers("x", x)))[()]

    def cdf(self, x: ArrayLike) -> Values:
        """P(X ≤ x)."""
        return np.exp(self.logcdf(x))

    def logcdf(self, x: ArrayLike) -> Values:
        """log P(X ≤ x), accurate far beyond where the CDF underflows."""
        return self.log_tail(Points.of(numbers("x", x)), upper=False)[()]

    def sf(self, x: ArrayLike) -> Values:
        """P(X > x)."""
        return np.exp(self.logsf(x))

    def logsf(self, x: ArrayLike) -> Values:
        """log P(X > x)."""
        return self.log_tail(Points.of(numbers("x", x)), upper=True)[()]

    def ppf(self, q: ArrayLike) -> Values:
        """The least x with P(X ≤ x) ≥ q."""
        return self._inverse(levels(q), upper=False)

    def isf(self, q: ArrayLike) -> Values:
        """The least x with P(X > x) ≤ q."""
        return self._inverse(levels(q), upper=True)

    def eti(self, mass: float = 0.95) -> Values:
        """The interval (low, high) that leaves (1 − mass) / 2 on each side.

        For many distributions, it is an array (..., 2) of them.
        """
        if self.shape:
            return np.stack([self.ppf(level) for level in equal_tails(mass)], axis=-1)
        return tuple(self.ppf(equal_tails(mass)).tolist())

    def interval(self, confidence: float = 0.95) -> Values:
        """SciPy's name for `eti`."""
        return self.eti(confidence)

    def hdi(self, mass: float = 0.95) -> Values:
        """The highest-density interval (low, high), or a tuple of them if it has several pieces."""
        pieces = self.region(valid.share("mass", mass))
        return pieces[0] if len(pieces) == 1 else tuple(pieces)

    def region(self, mass: float = 0.95) -> list[Interval]:
        """The pieces of the highest-density region."""
        transform = self.transform
        grid = np.unique(transform.inverse(self.grid()))
        ends = highest_density(
            grid[np.isfinite(grid)],
            lambda t: self.tails(transform(t))[0],
            lambda t: self.log_density(transform(t)),
            mass,
            self.resolution,
        )
        return [(low, high) for low, high in transform(ends).value.clip(*self.support()).tolist()]

    def modes(self) -> tuple[float, ...]:
        """Every point of highest density; none if the top is flat."""
        return self._modes

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        """Independent random draws."""
        return self.ppf(np.random.default_rng(random_seed).random(size))

    def mean_distance(self, c: float) -> Values:
        """|E[X] − c|, without the rounding that would lose it beside a bound."""
        return abs(self.mean() - c)

    def log_tail(self, x: Points, upper: bool) -> Array:
        """log P(X > x) if `upper`, else log P(X ≤ x)."""
        below, above = self.tails(x)
        return log_probability(above, below) if upper else log_probability(below, above)

    def log_unconstrained_density(self, x: Points, transform: Transform) -> Array:
        """The log density of t, where x = `transform`(t), at points inside its support."""
        return np.asarray(self.log_density(x) + transform.log_jacobian(transform.inverse(x)))

    def quantile(self, tail: Array, upper: Array) -> Points:
        """The points with a mass `tail` ≤ 1/2 below them, or above them where `upper`."""
        with np.errstate(invalid="ignore"):
            if_normal = self.mean() + self.std() * normal_score(tail, upper)
        return self._search_quantile(tail, upper, self.transform.inverse(Points.of(if_normal)))

    def near_scores(self, scores: ArrayLike) -> Points:
        """The quantiles with these normal scores, along a first axis."""
        z = np.reshape(scores, (-1, *[1] * len(self.shape)))
        return self.quantile(ndtr(-np.abs(z)), z > 0)

    def extent(self) -> Points:
        """Two points that are at or somewhat beyond the normal scores ∓`MAX_SCORE`."""
        return self.near_scores([-MAX_SCORE, MAX_SCORE])

    def supports(self, x: Points) -> Array:
        """Whether the density is positive at each point."""
        return np.asarray(self.log_density(x) > -np.inf)

    def grid(self) -> Points:
        """Increasing points that span the mass and resolve the density."""
        t = self.transform.inverse(self.near_scores(_GRID_SCORES))
        # Beside a pole, the quantiles leap over all the values that a double can tell apart.
        middle = np.arange(-40.0, 41)
        return self.transform(np.union1d(t, middle[(t[0] < middle) & (middle < t[-1])]))

    def breaks(self) -> Array:
        """The finite bounds, and the values at which the density may jump or have a kink."""
        return np.array([end for end in self.support() if math.isfinite(end)])

    def densities(self) -> list[tuple[float, "Distribution"]]:
        """The continuous components with their weights: all but the point masses."""
        return [(1.0, self)]

    def log_atoms(self) -> tuple[Array, Array]:
        """The values that hold a point mass, in order, and the logs of those masses."""
        return np.empty(0), np.empty(0)

    def atoms(self) -> tuple[Array, Array]:
        """The values that hold a point mass, in order, and those masses."""
        values, log_masses = self.log_atoms()
        return values, np.exp(log_masses)

    @cached_property
    def transform(self) -> Transform:
        """A map from the real line onto the support, in which the mass is easy to find."""
        if math.isinf(self.lower) and math.isinf(self.upper) and 0 < self.std() < math.inf:
            return Transform(centre=float(self.mean()), scale=float(self.std()))
        return Transform(self.lower, self.upper)

    def __repr__(self) -> str:
        moments = f"mean={self.mean():.6g}, sd={self.std():.4g}"
        return f"{self._family}({moments}, support=[{self.lower:g}, {self.upper:g}])"

    @property
    def _family(self) -> str:
        """The name under which it prints."""
        return type(self).__name__.removesuffix("Distribution")

    @cached_property
    def _modes(self) -> tuple[float, ...]:
        grid = np.union1d(self.grid().value.clip(*self.support()), self.support())
        return highest_points(
            grid[np.isfinite(grid)],
            lambda x: self.tails(Points.of(x))[0],
            lambda x: self.log_density(Points.of(x)),
            self.resolution,
        )

    def _inverse(self, q: Array, upper: bool) -> Values:
        """The point with the mass q below it, or above it if `upper`, from its smaller tail."""
        tail = np.minimum(q, 1 - q)
        from_above = q <= 0.5 if upper else q > 0.5
        inner = self.quantile(np.where(tail > 0, tail, 0.5), from_above).value
        ends = np.where(from_above, self.upper, self.lower)
        return np.where(tail > 0, inner.clip(self.lower, self.upper), ends)[()]

    def _search_quantile(self, tail: Array, upper: Array, start: Array) -> Points:
        """Newton's method on the log of the tail, in the transformed variable."""
        shape, tail, upper = tail.shape, tail.ravel(), upper.ravel()
        # The margin finds the near end of a gap in the support whose level is met but for rounding.
        target = np.log(tail) + np.where(upper, ROUNDING, -ROUNDING)

        def excess(t: Array, index: Array) -> tuple[Array, Array]:
            x, is_upper, far = self.transform(t), upper[index], tail[index] < self.far_tail
            with np.errstate(all="ignore"):
                below, above = self.tails(x)
                reached = np.log(np.where(is_upper, above, below))
                for side in (False, True):
                    chosen = far & (is_upper == side)
                    if chosen.any():
                        reached[chosen] = self.log_tail(x[chosen], side)
                slope = np.exp(self.log_density(x) + self.transform.log_jacobian(t) - reached)
            slope[reached < LOST_SLOPE] = np.nan
            return np.where(is_upper, -1, 1) * (reached - target[index]), slope

        t = find_root(excess, -np.inf, np.inf, start.ravel(), ftol=max(self.resolution, 1e-9))
        return self.transform(t.reshape(shape))


def numbers(name: str, values: ArrayLike) -> Array:
    """An array of floats with no NaN."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {valid.shown(values)}") from None
    if np.isnan(array).any():
        raise ValueError(f"{name} must be a number, not nan")
    return array


def levels(q: ArrayLike) -> Array:
    """An array of probabilities."""
    array = numbers("q", q)
    outside = array[(array < 0) | (array > 1)]
    if outside.size:
        raise ValueError(f"q must be between 0 and 1, not {outside[0]}")
    return array


def equal_tails(mass: float) -> Array:
    """The two levels that leave (1 − mass) / 2 on each side."""
    tail = (1 - valid.share("mass", mass)) / 2
    return np.array([tail, 1 - tail])
