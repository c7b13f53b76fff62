"""The stated limits, and checks whose errors name the value and the cause."""

import math
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

MAX_TRIALS = 10**13
MAX_FACES = 10_000
MAX_GROUPS = 1_000_000
MAX_POINTS = 10_000
"""Knots of a drawn curve, values of a discrete prior, or components of a mixture."""
SHAPES = (1e-9, 1e13)


def shown(value: object) -> str:
    """A value as an error message quotes it."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else text[:77] + "..."


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise ValueError(f"{name} must be a number, not {shown(value)}")
    number: Any = value
    if value != value or not abs(number) < 1e308:
        raise ValueError(f"{name} must be finite, not {shown(value)}")
    if not low <= float(value) <= high:
        span = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise ValueError(f"{name} must be {span}, not {shown(value)}")
    return float(value)


def positive(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """A finite number above zero, from `low` to `high`."""
    if real(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {shown(value)}")
    return real(name, value, low, high)


def share(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    if not 0 < real(name, value) < 1:
        raise ValueError(f"{name} must be strictly between 0 and 1, not {shown(value)}")
    return float(value)


def count(name: str, value: Any, low: int = 0, high: int = MAX_TRIALS) -> int:
    """A whole number from `low` to `high`, as a Python int, which cannot overflow."""
    if type(value) is not int and real(name, value) % 1:
        raise ValueError(f"{name} must be a whole number, not {shown(value)}")
    if value < low:
        rule = f"must be at least {low:,}" if low else "cannot be negative"
        raise ValueError(f"{name} {rule}, but is {shown(value)}")
    if value > high:
        raise ValueError(f"{name} is {shown(value)}, past the limit of {high:,}")
    return int(value)


def listed(name: str, values: Any, limit: int | None = None) -> list[Any]:
    """The items of an ordered, one-dimensional collection."""
    unordered = isinstance(values, str | bytes | Mapping | Set)
    if unordered or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise ValueError(f"{name} must be a list, not {shown(values)}")
    items: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    if limit is not None and len(items) > limit:
        raise ValueError(f"{name} has {len(items):,} entries, past the limit of {limit:,}")
    return items


def same_length(**lists: Any) -> None:
    """Refuse lists of different lengths."""
    lengths = {name: len(values) for name, values in lists.items()}
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"the lengths differ: {found}")


def bounds(lower: Any, upper: Any) -> tuple[float, float]:
    """An interval within [0, 1]."""
    ends = real("lower", lower, 0, 1), real("upper", upper, 0, 1)
    if ends[0] >= ends[1]:
        raise ValueError(f"lower ({shown(lower)}) must be below upper ({shown(upper)})")
    return ends


def sums_to_one(name: str, values: Iterable[float]) -> None:
    """Refuse probabilities that miss 1 by more than rounding."""
    values = list(values)
    total = math.fsum(values)
    if abs(total - 1) > 1e-9:
        raise ValueError(f"{name} must sum to 1, but {shown(values)} sum to {total:.12g}")


def normalised(name: str, weights: Any) -> tuple[float, ...]:
    """Relative weights, scaled to sum to 1."""
    values = [real(f"each of {name}", weight, 0) for weight in listed(name, weights, MAX_POINTS)]
    total = math.fsum(values)
    if total == 0:
        raise ValueError(f"{name} must include a positive weight, but are {shown(values)}")
    # Leaving normalised weights alone lets a printed prior parse back to an equal one.
    return tuple(values if abs(total - 1) < 1e-15 else (value / total for value in values))


def probabilities(name: str, weights: Any) -> tuple[float, ...]:
    """Probabilities that sum to 1, or whole-number odds, as probabilities."""
    given = listed(name, weights)
    values = normalised(name, given)
    if any(weight % 1 for weight in given):
        sums_to_one(name, given)
    return values


def seed(value: Any) -> int:
    """A seed that repeats a run: the one given, or a fresh one."""
    if value is None or isinstance(value, np.random.Generator):
        return int(np.random.default_rng(value).integers(2**32))
    return count("the seed", value, high=2**64 - 1)
