"""The stated limits, and checks whose errors name the value and the cause."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .errors import Argument, InputError

MAX_TRIALS = 10**13
"""Well under 2⁵³ = 9e15, so that a count, and a count plus a prior's half, are exact as doubles."""
MAX_FACES = 10_000
MAX_GROUPS = 1_000_000
"""These two are limits on memory and time."""
MAX_POINTS = 10_000
"""Knots of a drawn curve, values of a discrete prior, or components of a mixture."""
SHAPES = (1e-9, 1e13)
"""The range of a Beta's, a Gamma's or a Dirichlet's shapes, over which the formulas are tested."""
EXPOSURES = (1e-30, 1e30)
"""The range of an exposure, and of a Gamma prior's rate, which is an exposure too."""


def shown(value: object) -> str:
    """A value as an error message quotes it."""
    if is_model(value):  # PyMC's repr is an address, and Bambi's runs over many lines.
        return "a model"
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else text[:77] + "..."


def is_model(item: Any) -> bool:
    """Whether it is a `pm.Model` or a `bambi.Model`. Neither library is loaded to find out."""
    return hasattr(item, "free_RVs") or is_from_bambi(item)


def is_from_bambi(item: Any) -> bool:
    """Whether it is a `bambi.Model`."""
    bambi = sys.modules.get("bambi")
    return bambi is not None and isinstance(item, bambi.Model)


def refuse_model(function: str, item: Any, wanted: str) -> None:
    """Say that a function takes no model, if it was given one."""
    if is_model(item):
        raise InputError(f"{function} does not take a model: it needs {wanted}")


def counted(number: int, noun: str) -> str:
    """A count with its noun, such as "1 head" or "5,067 heads"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def refusal(name: str, fault: str) -> InputError:
    """An error about `name`, which is an argument, or a phrase such as "the number of flips"."""
    subject = name.removeprefix("each of ")
    each = name.removesuffix(subject)
    return InputError(each, Argument(subject) if subject.isidentifier() else subject, f" {fault}")


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise refusal(name, f"must be a number, not {shown(value)}")
    number: Any = value
    if value != value or not abs(number) < 1e308:
        raise refusal(name, f"must be finite, not {shown(value)}")
    if not low <= float(value) <= high:
        span = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise refusal(name, f"must be {span}, not {shown(value)}")
    return float(value)


def positive(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """A finite number above zero, from `low` to `high`."""
    if real(name, value) <= 0:
        raise refusal(name, f"must be positive, not {shown(value)}")
    return real(name, value, low, high)


def share(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    if not 0 < real(name, value) < 1:
        raise refusal(name, f"must be strictly between 0 and 1, not {shown(value)}")
    return float(value)


def count(name: str, value: Any, low: int = 0, high: int = MAX_TRIALS) -> int:
    """A whole number from `low` to `high`, as a Python int, which cannot overflow."""
    if type(value) is not int and real(name, value) % 1:
        raise refusal(name, f"must be a whole number, not {shown(value)}")
    if value < low:
        rule = f"must be at least {low:,}" if low else "cannot be negative"
        raise refusal(name, f"{rule}, but is {shown(value)}")
    if value > high:
        raise refusal(name, f"is {shown(value)}, past the limit of {high:,}")
    return int(value)


def counts(name: str, values: list[Any], noun: str, labels: Sequence[str]) -> tuple[int, ...]:
    """A count for each of `labels`, which name faces or groups, as `noun` says."""
    if set(map(type, values)) == {int} and min(values) >= 0 and max(values) <= MAX_TRIALS:
        return tuple(values)  # A million groups are too many to check one by one.
    pairs = zip(labels, values, strict=True)
    return tuple(count(f"{name} of {noun} {label!r}", value) for label, value in pairs)


def listed(name: str, values: Any, limit: int | None = None) -> list[Any]:
    """The items of an ordered, one-dimensional collection."""
    unordered = isinstance(values, str | bytes | Mapping | Set)
    if unordered or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise refusal(name, f"must be a list, not {shown(values)}")
    items: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    if limit is not None and len(items) > limit:
        raise refusal(name, f"has {len(items):,} entries, past the limit of {limit:,}")
    return items


def same_length(**lists: Any) -> None:
    """Refuse lists of different lengths."""
    lengths = {name: len(values) for name, values in lists.items()}
    if len(set(lengths.values())) > 1:
        parts: list[str | Argument] = []
        for name, length in lengths.items():
            parts += [" and " if parts else "the lengths differ: ", Argument(name)]
            parts.append(f" has {length:,}")
        raise InputError(*parts)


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
        raise refusal(name, f"must sum to 1, but {shown(values)} sum to {total:.12g}")


def normalised(name: str, weights: Any) -> tuple[float, ...]:
    """Relative weights, scaled to sum to 1."""
    values = [real(f"each of {name}", weight, 0) for weight in listed(name, weights, MAX_POINTS)]
    total = math.fsum(values)
    if total == 0:
        raise refusal(name, f"must include a positive weight, but are {shown(values)}")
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
    return count("random_seed", value, high=2**64 - 1)
