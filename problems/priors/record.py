"""What all priors share: they are immutable, and print in a spelling that parses back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import singledispatch
from textwrap import shorten
from typing import Any, ClassVar

from ..validation import shown

BRIEF = 72
"""The most characters of a prior that a sentence or a `repr` shows."""


@dataclass(frozen=True, repr=False)
class Prior:
    """A belief about a problem's parameters."""

    spelling: ClassVar[str]
    """Its name on the command line."""

    @property
    def proper(self) -> bool:
        """Whether it integrates to 1. An improper prior has no evidence, and no random draws."""
        return True

    def describe(self) -> str:
        """Its spelling for a reader: cut short if it is long, and then not to be parsed."""
        text = str(self)
        # SciPy's Gamma takes a scale, so a reader cannot be expected to know which ours takes.
        has_gamma = re.search(r"\bgamma\([^=()]*,[^=()]*\)", text)
        return _brief(text) + (", as gamma(shape, rate)" if has_gamma else "")

    def __str__(self) -> str:
        values = [(field, getattr(self, field.name)) for field in fields(self)]
        arguments = [
            spell(value) if field.default is MISSING else f"{field.name}={spell(value)}"
            for field, value in values
            if value != field.default
        ]
        return f"{self.spelling}({', '.join(arguments)})" if arguments else self.spelling

    def __repr__(self) -> str:
        shown_fields = [field.name for field in fields(self) if field.repr]
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown_fields)
        return _brief(f"{type(self).__name__}({arguments})")


class CoinDensity(Prior):
    """A density on [0, 1]. Any such record suits a coin, and is known by its `spelling`."""


@singledispatch
def as_prior(prior: Any) -> Prior:
    """Our own record of a prior given in any supported form.

    Text, mappings, functions and other libraries' distributions each register their own reading.

    Examples
    --------
    >>> import scipy.stats
    >>> print(as_prior(scipy.stats.norm(0.5, 0.1)))
    truncnormal(0.5, 0.1)
    """
    raise ValueError(f"{shown(prior)} is not a prior")


@as_prior.register
def _already_a_record(prior: Prior) -> Prior:
    return prior


def settle(record: object, **values: Any) -> None:
    """Store validated values on a frozen record while it is being built."""
    for name, value in values.items():
        object.__setattr__(record, name, value)


def settle_numbers(record: object, check: Callable[..., float], **ranges: Sequence[float]) -> None:
    """Pass each named field through `check`, with its lowest and highest value, and store it."""
    for name, (low, high) in ranges.items():
        settle(record, **{name: check(name, getattr(record, name), low, high)})


def spell(value: Any) -> str:
    """A number, prior, list or mapping as the command line takes it, with no digit lost."""
    if isinstance(value, Prior):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name!r}: {spell(item)}" for name, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell, value))}]"
    return repr(value).removesuffix(".0")


def _brief(text: str) -> str:
    return text if len(text) <= BRIEF else shorten(text[: 2 * BRIEF], BRIEF, placeholder=" ...)")
