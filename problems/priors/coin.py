"""Densities for a coin's chance of heads.

Bounds truncate and renormalise, and are in units of θ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from .. import validation as valid
from ..matching import side_by_side
from .record import CoinDensity, settle, settle_numbers


@dataclass(frozen=True, repr=False)
class Uniform(CoinDensity):
    """Every θ from `lower` to `upper` is equally likely.

    Examples
    --------
    >>> print(Uniform(lower=0.5))
    uniform(lower=0.5)
    """

    spelling = "uniform"
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        _settle_bounds(self)


@dataclass(frozen=True, repr=False)
class Beta(CoinDensity):
    """p(θ) ∝ θ^(alpha − 1) (1 − θ)^(beta − 1), from `lower` to `upper`.

    Examples
    --------
    >>> print(Beta.from_mean(0.25, strength=8))
    beta(2, 6)
    """

    spelling = "beta"
    alpha: float
    beta: float
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        settle_numbers(self, valid.positive, alpha=valid.SHAPES, beta=valid.SHAPES)
        _settle_bounds(self)

    @classmethod
    def from_mean(cls, mean: float, strength: float) -> Self:
        """The Beta with this mean that is worth `strength` = alpha + beta flips."""
        mean, strength = valid.share("mean", mean), valid.positive("strength", strength)
        return cls(mean * strength, (1 - mean) * strength)

    @classmethod
    def from_interval(cls, lower: float, upper: float, mass: float = 0.95) -> Self:
        """The Beta whose equal-tailed interval of this `mass` runs from `lower` to `upper`."""
        ends = valid.bounds(valid.share("lower", lower), valid.share("upper", upper))
        return cls(*_beta_shapes(*ends, valid.share("mass", mass)))


@dataclass(frozen=True, repr=False)
class TruncatedNormal(CoinDensity):
    """p(θ) ∝ exp(−(θ − mu)² / 2 sigma²), from `lower` to `upper`.

    Examples
    --------
    >>> print(TruncatedNormal(0.5, 0.1))
    truncnormal(0.5, 0.1)
    """

    spelling = "truncnormal"
    mu: float
    sigma: float
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        settle_numbers(self, valid.real, mu=(-1e6, 1e6))
        settle_numbers(self, valid.positive, sigma=(1e-12, 1e12))
        _settle_bounds(self)


@dataclass(frozen=True, repr=False)
class LogitNormal(CoinDensity):
    """log(θ / (1 − θ)) ~ Normal(mu, sigma).

    Examples
    --------
    >>> print(LogitNormal(0, 1.5))
    logitnormal(0, 1.5)
    """

    spelling = "logitnormal"
    mu: float
    sigma: float

    def __post_init__(self) -> None:
        settle_numbers(self, valid.real, mu=(-100, 100))
        settle_numbers(self, valid.positive, sigma=(1e-9, 1e4))


@dataclass(frozen=True, repr=False)
class Piecewise(CoinDensity):
    """Straight lines through the points (`x`, `density`), zero beyond them, renormalised.

    Examples
    --------
    >>> print(Piecewise([0, 0.5, 1], [0, 2, 0]))
    piecewise([0, 0.5, 1], [0, 2, 0])
    """

    spelling = "piecewise"
    x: Sequence[float]
    density: Sequence[float]

    def __post_init__(self) -> None:
        _, (knots, heights) = side_by_side(x=self.x, density=self.density)
        knots = valid.listed("x", knots, valid.MAX_POINTS)
        x = tuple(valid.real("each of x", knot, 0, 1) for knot in knots)
        density = [valid.real("each density", height, 0) for height in heights]
        if len(x) < 2 or any(left >= right for left, right in pairwise(x)):
            raise ValueError(f"x must be two or more increasing values, not {valid.shown(list(x))}")
        if not any(density):
            raise ValueError(f"density must be positive somewhere, but is {valid.shown(density)}")
        settle(self, x=x, density=tuple(density))


def _settle_bounds(prior: Any) -> None:
    lower, upper = valid.bounds(prior.lower, prior.upper)
    settle(prior, lower=lower, upper=upper)


def _beta_shapes(lower: float, upper: float, mass: float) -> tuple[float, float]:
    """The shapes that leave (1 − mass) / 2 below `lower` and as much above `upper`."""
    from scipy.optimize import brentq
    from scipy.special import betainc, betaincc

    tail = (1 - mass) / 2

    def beta_for(alpha: float) -> float:
        root = brentq(lambda b: betainc(alpha, math.exp(b), lower) - tail, -80, 80, xtol=1e-14)
        return math.exp(root)

    def excess_above(log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        return float(betaincc(alpha, beta_for(alpha), upper) - tail)

    least, most = valid.SHAPES
    try:
        alpha = math.exp(brentq(excess_above, math.log(least), math.log(most), xtol=1e-14))
    except ValueError:
        raise ValueError(
            f"no Beta with shapes up to {most:g} puts {mass} between {lower} and {upper}"
        ) from None
    return alpha, beta_for(alpha)
