"""Parse a table's columns of numbers, under the decimal mark that the table itself shows."""

import re
from fractions import Fraction
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...problems.errors import InputError, Remedy
from ..cells import SAFE_DIGITS, SPREADSHEET_ERROR, as_amount, as_count, decimal_mark
from ..formats.sheet import SECOND_TABLE, Chunk, Floats, Sheet, flawless
from .columns import Columns
from .options import Rules

_SAMPLE = 500
"""Rows that are searched for a sign of the decimal mark."""


class NumberParser:
    """How one table writes its numbers, as its first rows show."""

    def __init__(self, sheet: Sheet, head: Chunk, columns: Columns, rules: Rules) -> None:
        self.sheet, self.columns, self.rules = sheet, columns, rules
        self.mark = _decimal_mark_of(sheet, head, columns)

    def parse(self, chunk: Chunk) -> Chunk:
        """The rows with numbers in their columns of numbers. A missing one is NaN."""
        values = np.empty((len(chunk), len(self.columns.numeric)), order="F")
        for place, column in enumerate(self.columns.numeric):
            plain = self._plain(chunk.texts(column), column)
            values[:, place] = self._each(chunk, column) if plain is None else plain
        return self.columns.with_values(chunk, values)

    def _plain(self, texts: pa.Array, column: int) -> Floats | None:
        """A column of nothing but digits, as most are, or else None.

        Arrow converts it at once. A million rows of large counts are read five times as fast.
        """
        if self.rules.missing or not len(texts):
            return None
        digits = texts
        if column == self.columns.amount and self.mark == ".":
            digits = pc.replace_substring(texts, ".", "", max_replacements=1)
        elif pc.max(pc.binary_length(texts)).as_py() > SAFE_DIGITS:
            return None
        plain = pc.all(pc.ascii_is_decimal(digits)).as_py()
        return np.asarray(texts.cast(pa.float64())) if plain else None

    def _each(self, chunk: Chunk, column: int) -> Floats:
        def number(text: str) -> float:
            # A database's decimal type writes 12 as 12.000, which is not twelve thousand.
            return self._one(re.sub(r"\.0+$", "", text) if decimal else flawless(text), column)

        decimal = pa.types.is_decimal(chunk.cells[column].type)
        numbers, indices = self.sheet.decode(chunk, column, number)
        return np.array(numbers, dtype=float)[indices]

    def _one(self, text: str, column: int) -> float:
        # In a frequency table, a code such as 99 is meant for the faces and not for their counts.
        is_count = text.isdigit() and self.columns.outcome is not None
        if self.rules.is_missing(text) and not (is_count or SPREADSHEET_ERROR.fullmatch(text)):
            return self._blank(text, column)
        if self.sheet.header and text == self.sheet.header[column]:
            raise ValueError(f"another header starts {SECOND_TABLE}")
        if column != self.columns.amount:
            return as_count(text, self.mark)
        if re.fullmatch(r"\d+/[1-9]\d*", text):
            return float(Fraction(text))
        number = float(as_amount(text.removesuffix("%").strip(), self.mark))
        return number / 100 if text.endswith("%") else number

    def _blank(self, text: str, column: int) -> float:
        columns, rules = self.columns, self.rules
        if text and columns.faces and rules.blank is None:
            remedy = Remedy("blank"), " whether it is 'zero', or the row is 'missing'"
            raise InputError(f"{text!r} is not a count: say with ", *remedy)
        # Heads, tails and events can be 0, but a row with no trials or exposure is missing.
        may_be_zero = column in (columns.counts[:1] if columns.trials else columns.counts)
        return 0 if not text and may_be_zero and rules.blank_is_zero else np.nan


def _decimal_mark_of(sheet: Sheet, head: Chunk, columns: Columns) -> str | None:
    if sheet.unit == "row" and columns.amount is not None:
        return "."  # A cell that is stored as a number is written with a point.
    cells = head.sample(_SAMPLE)
    mark = decimal_mark(chain.from_iterable(cells.values()))
    if mark or sheet.delimiter == ",":
        return mark or "."
    # Counts are whole. Written with three decimals, all of them would be, and would end in 000.
    counts = [text for at in columns.counts for text in cells[at]]
    has_plain_counts = any(map(str.isdigit, counts))
    # Semicolons go with a decimal comma, and so with points between the thousands.
    usual_separator = "." if sheet.delimiter == ";" else ","
    for separator, mark in (".,", ",."):
        grouped = [text for text in counts if re.fullmatch(rf"\d+[{separator}]\d{{3}}", text)]
        if separator == usual_separator and any(not text.endswith("000") for text in grouped):
            return mark
        is_decimal_comma = sheet.delimiter == ";" and separator == ","
        if grouped and has_plain_counts and not is_decimal_comma:
            return mark
    return None
