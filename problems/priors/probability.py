"""Priors for a coin, and the points and mixtures that serve a die too.

Bounds truncate and renormalise, and are in units of θ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from .. import validation as valid
from ..faces import ByName, per_face
from .elicitation import beta_shapes
from .record import Prior, settle, spell


@dataclass(frozen=True)
class Uniform(Prior):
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


@dataclass(frozen=True)
class Beta(Prior):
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
        settle(
            self,
            alpha=valid.positive("alpha", self.alpha, *valid.SHAPES),
            beta=valid.positive("beta", self.beta, *valid.SHAPES),
        )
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
        return cls(*beta_shapes(*ends, valid.share("mass", mass)))


@dataclass(frozen=True)
class TruncatedNormal(Prior):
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
        settle(
            self,
            mu=valid.real("mu", self.mu, -1e6, 1e6),
            sigma=valid.positive("sigma", self.sigma, 1e-12, 1e12),
        )
        _settle_bounds(self)


@dataclass(frozen=True)
class LogitNormal(Prior):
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
        settle(
            self,
            mu=valid.real("mu", self.mu, -100, 100),
            sigma=valid.positive("sigma", self.sigma, 1e-9, 1e4),
        )


@dataclass(frozen=True)
class Piecewise(Prior):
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
        x = _rates("x", self.x)
        density = [valid.real("each density", d, 0) for d in valid.listed("density", self.density)]
        valid.same_length(x=x, density=density)
        if len(x) < 2 or any(left >= right for left, right in pairwise(x)):
            raise ValueError(f"x must be two or more increasing values, not {valid.shown(list(x))}")
        if not any(density):
            raise ValueError(f"density must be positive somewhere, but is {valid.shown(density)}")
        settle(self, x=x, density=tuple(density))


@dataclass(frozen=True)
class Point(Prior):
    """Certainty: a coin's θ, or a die's probabilities as a list or {face: probability}.

    Examples
    --------
    >>> print(Point({"green": 0.25, "yellow": 0.75}))
    point({'green': 0.25, 'yellow': 0.75})
    """

    spelling = "point"
    value: Any

    def __post_init__(self) -> None:
        value = per_face("the probabilities", self.value, _probability)
        if not isinstance(value, float):
            numbers = value.values() if isinstance(value, ByName) else value
            valid.sums_to_one("a die's probabilities", numbers)
        settle(self, value=value)


@dataclass(frozen=True)
class Fair(Prior):
    """Certainty that every outcome is equally likely, however many there are."""

    spelling = "fair"


@dataclass(frozen=True)
class Discrete(Prior):
    """θ is one of `values`, with chances in proportion to `weights` (equal by default).

    Examples
    --------
    >>> print(Discrete([0.3, 0.6], [1, 3]))
    discrete([0.3, 0.6], [0.25, 0.75])
    """

    spelling = "discrete"
    values: Sequence[float]
    weights: Sequence[float] = ()

    def __post_init__(self) -> None:
        values = _rates("values", self.values)
        weights = valid.listed("weights", self.weights) or [1] * len(values)
        valid.same_length(values=values, weights=weights)
        settle(self, values=values, weights=valid.normalised("weights", weights))

    def __str__(self) -> str:
        return f"discrete({spell(self.values)}, {spell(self.weights)})"


@dataclass(frozen=True)
class Mixture(Prior):
    """One of `components` holds. `weights` are their probabilities, or whole-number odds.

    Examples
    --------
    >>> print(Mixture([0.5, 0.5], [Point(0.5), Uniform()]))
    0.5*point(0.5) + 0.5*uniform
    """

    weights: Sequence[float]
    components: Sequence[Prior]

    def __post_init__(self) -> None:
        from .foreign import as_prior

        weights = valid.probabilities("a mixture's weights", self.weights)
        parts = tuple(map(as_prior, valid.listed("components", self.components)))
        valid.same_length(weights=weights, components=parts)
        settle(self, weights=weights, components=parts)

    def __str__(self) -> str:
        return " + ".join(
            f"{spell(weight)}*{f'({part})' if isinstance(part, Mixture) else part}"
            for weight, part in zip(self.weights, self.components, strict=True)
        )


def components(prior: Prior) -> list[tuple[float, Prior]]:
    """A prior as a flat list of (weight, point or density), without the weightless."""
    match prior:
        case Mixture(weights, parts):
            pairs = zip(weights, parts, strict=True)
            return [(w * v, leaf) for w, part in pairs for v, leaf in components(part) if w * v]
        case Discrete(values, weights):
            return [(w, Point(value)) for w, value in zip(weights, values, strict=True) if w]
    return [(1.0, prior)]


def map_components(prior: Prior, change: Callable[[Prior], Prior]) -> Prior:
    """Apply `change` to a prior, or to every component of a mixture."""
    if isinstance(prior, Mixture):
        return Mixture(prior.weights, [map_components(part, change) for part in prior.components])
    return change(prior)


def _settle_bounds(prior: Any) -> None:
    lower, upper = valid.bounds(prior.lower, prior.upper)
    settle(prior, lower=lower, upper=upper)


def _probability(name: str, value: Any) -> float:
    return valid.real(name, value, 0, 1)


def _rates(name: str, values: Any) -> tuple[float, ...]:
    items = valid.listed(name, values, valid.MAX_POINTS)
    return tuple(_probability(f"each of {name}", item) for item in items)
