"""How results are shown: as text, in a notebook, and as JSON."""

from .numbers import digits_for, from_log, interval, number, percent
from .result import Block, Result, Table, plain, printable, to_html, to_text

__all__ = [
    "Block",
    "Result",
    "Table",
    "digits_for",
    "from_log",
    "interval",
    "number",
    "percent",
    "plain",
    "printable",
    "to_html",
    "to_text",
]
