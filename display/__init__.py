"""How results are shown: as text, in a notebook, and as JSON."""

from .fields import Field, table_of, values_of
from .numbers import Unit, digits_for, from_log, interval, number, percent, percentages
from .result import (
    Block,
    Result,
    Table,
    Technical,
    plain,
    printable,
    split_technical,
    technical,
    to_html,
    to_text,
)

__all__ = [
    "Block",
    "Field",
    "Result",
    "Table",
    "Technical",
    "Unit",
    "digits_for",
    "from_log",
    "interval",
    "number",
    "percent",
    "percentages",
    "plain",
    "printable",
    "split_technical",
    "table_of",
    "technical",
    "to_html",
    "to_text",
    "values_of",
]
