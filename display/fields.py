"""A result's facts, each declared once for JSON and for the table that people read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .result import Table, plain


@dataclass(frozen=True)
class Field:
    """One fact.

    Attributes
    ----------
    key
        Its name in JSON, or None if only the table has it.
    value
        Works it out. Only a view that shows the field calls this.
    label, text
        Its name in the table, or None if only JSON has it; and how the table writes its value.
    technical
        Whether a report folds it away beneath the answer.
    """

    key: str | None
    value: Callable[[], Any]
    label: str | None = None
    text: Callable[[Any], str] = str
    technical: bool = True


def values_of(fields: Iterable[Field]) -> dict[str, Any]:
    """The fields that have a key, as plain values."""
    return {field.key: plain(field.value()) for field in fields if field.key}


def table_of(title: str, fields: Iterable[Field]) -> Table:
    """The fields that have a label, a row for each."""
    shown = [field for field in fields if field.label]
    rows = [(str(field.label), field.text(field.value())) for field in shown]
    technical = [row for row, field in enumerate(shown) if field.technical]
    return Table((title, ""), rows, labels=2, technical=technical)
