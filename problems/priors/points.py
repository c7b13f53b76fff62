"""Priors that are certain, or that allow only a few values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from .. import validation as valid
from ..faces import ByName, per_face
from ..matching import side_by_side
from .record import Prior, settle, spell


@dataclass(frozen=True, repr=False)
class Point(Prior):
    """Certainty: a coin's θ, a rate, or a die's probabilities as a list or {face: probability}.

    Examples
    --------
    >>> print(Point({"green": 0.25, "yellow": 0.75}))
    point({'green': 0.25, 'yellow': 0.75})
    """

    spelling = "point"
    value: Any

    def __post_init__(self) -> None:
        value = per_face("the point", self.value, _not_negative)
        if not isinstance(value, float | int):
            numbers = value.values() if isinstance(value, ByName) else value
            valid.sums_to_one("a die's probabilities", numbers)
        settle(self, value=value)

    @classmethod
    def from_ratio(cls, ratio: Any) -> Self:
        """Certainty that a die's faces stand in this ratio, or have these expected counts.

        Examples
        --------
        >>> print(Point.from_ratio([9, 3, 3, 1]))
        point([0.5625, 0.1875, 0.1875, 0.0625])
        """
        parts = per_face("the ratio", ratio, _not_negative)
        if isinstance(parts, float | int) or len(parts) < 2:
            raise ValueError(f"a ratio needs two or more numbers, not {valid.shown(ratio)}")
        if isinstance(parts, tuple):
            return cls(valid.normalised("the ratio", parts))
        return cls(dict(zip(parts, valid.normalised("the ratio", [*parts.values()]), strict=True)))

    @classmethod
    def benford(cls) -> Self:
        """Benford's law: the first digit d, from 1 to 9, has probability log10(1 + 1/d)."""
        return cls({digit: math.log10(1 + 1 / digit) for digit in range(1, 10)})


@dataclass(frozen=True, repr=False)
class Fair(Prior):
    """Certainty that every outcome is equally likely, however many there are."""

    spelling = "fair"


@dataclass(frozen=True, repr=False)
class Discrete(Prior):
    """One of `values` holds, with chances in proportion to `weights` (equal by default).

    Examples
    --------
    >>> print(Discrete([0.3, 0.6], [1, 3]))
    discrete([0.3, 0.6], [0.25, 0.75])
    """

    spelling = "discrete"
    values: Sequence[float]
    weights: Sequence[float] = ()

    def __post_init__(self) -> None:
        if isinstance(self.weights, tuple | list) and not self.weights:
            values = valid.listed("values", self.values)
            weights = [1] * len(values)
        else:
            _, (values, weights) = side_by_side(values=self.values, weights=self.weights)
        settle(
            self,
            values=tuple(_not_negative("each of values", value) for value in values),
            weights=valid.normalised("weights", weights),
        )

    def __str__(self) -> str:
        return f"discrete({spell(self.values)}, {spell(self.weights)})"


def as_probabilities(prior: Prior) -> Prior:
    """`prior`, unless it has a point above 1, which only a rate can be."""
    match prior:
        case Point(float(value)):
            valid.real("a probability", value, 0, 1)
        case Discrete(values):
            valid.real("a probability", max(values), 0, 1)
    return prior


def _not_negative(name: str, value: Any) -> float:
    return valid.real(name, value, 0)
