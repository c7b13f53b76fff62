"""What all priors share: they are immutable, and print in a spelling that parses back."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar


@dataclass(frozen=True)
class Prior:
    """A belief about a coin's or a die's probabilities."""

    spelling: ClassVar[str]
    """Its name on the command line."""

    def __str__(self) -> str:
        values = [(field, getattr(self, field.name)) for field in fields(self)]
        arguments = [
            spell(value) if field.default is MISSING else f"{field.name}={spell(value)}"
            for field, value in values
            if value != field.default
        ]
        return f"{self.spelling}({', '.join(arguments)})" if arguments else self.spelling


def settle(record: object, **values: Any) -> None:
    """Store validated values on a frozen record while it is being built."""
    for name, value in values.items():
        object.__setattr__(record, name, value)


def spell(value: Any) -> str:
    """A number, list or mapping as the command line takes it, with no digit lost."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{face!r}: {spell(item)}" for face, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(spell, value))}]"
    return repr(value).removesuffix(".0")
