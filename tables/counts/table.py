"""Rows of counts indices together, so that they can be set against each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..cells import tidy
from ..formats.delimited import matches
from ..formats.sheet import Chunk, Floats, Integers, Mask, Sheet
from .columns import Columns
from .options import Rules

_MOST_DIMENSIONS = 5
"""Every subset of the dimensions is tried, so five make 32 partitions of the rows."""
_FIGURE = r"^\W*\d"


class CountTable:
    """Rows of counts, and the ways in which their labels divide them into parts.

    A partition is an array that gives each row the code of its part, as SQL's GROUP BY would.

    Attributes
    ----------
    values, counts, sizes
        Each row's numbers, with 0 for a blank; those that are counts; and its observations.
    is_blank
        Which of the values were blank.
    labels, codes
        By column, each row's text and a code for it. A column with only one label is left out.
    has_words
        By column, which rows' labels are words, and neither figures nor blanks.
    dimensions
        The columns that could divide the rows, because their labels repeat. Those that the user
        named come first, and then those of words.
    """

    def __init__(self, sheet: Sheet, columns: Columns, rules: Rules, rows: Chunk) -> None:
        self.sheet, self.columns, self.rules, self.rows = sheet, columns, rules, rows
        self.is_blank = np.isnan(columns.values(rows))
        self.values = np.nan_to_num(columns.values(rows))
        self.counts = self.values[:, : len(columns.counts)]
        self.sizes = columns.sizes(self.values)
        self.labels: dict[int, Any] = {}
        self.codes: dict[int, Integers] = {}
        for column in dict.fromkeys([*columns.labels, *rows.cells]):
            texts = pc.utf8_trim_whitespace(rows.texts(column))
            codes = texts.dictionary_encode().indices.to_numpy().astype(np.int64)
            if codes.any() and column not in columns.numeric:
                self.labels[column], self.codes[column] = texts, codes
        self.has_words = {at: ~self.labelled(at, f"{_FIGURE}|^$") for at in self.labels}
        repeating = [at for at, codes in self.codes.items() if codes.max() + 1 < len(codes)]
        repeating.sort(key=lambda at: (at not in columns.labels, not self.has_words[at].any()))
        self.dimensions = repeating[:_MOST_DIMENSIONS]
        self._partitions = {frozenset[int](): np.zeros(len(rows), dtype=np.int64)}

    def filter(self, keep: Mask) -> "CountTable":
        """The table of the rows for which `keep` is true."""
        if keep.all():
            return self
        return CountTable(self.sheet, self.columns, self.rules, self.rows.filter(keep))

    def place(self, row: int) -> str:
        """A row as a message names it."""
        return self.sheet.place(self.rows.row_numbers[row])

    def label(self, row: int, column: int) -> str:
        """The text in one cell."""
        return tidy(self.labels[column][row].as_py())

    def labelled(self, column: int, pattern: str) -> Mask:
        """Which rows have a label that holds a pattern."""
        return matches(self.labels[column], pattern)

    def partition(self, columns: Sequence[int | None]) -> Integers:
        """The partition in which the rows of a part have the same labels in these columns."""
        varied = [at for at in columns if at is not None and at in self.codes]
        key = frozenset(varied)
        if key not in self._partitions:
            self._partitions[key] = crossed(self.partition(varied[:-1]), self.codes[varied[-1]])
        return self._partitions[key]

    def divisions(self, by: Sequence[int] = (), not_by: Sequence[int] = ()) -> Iterator[list[int]]:
        """The columns `by` with each subset of the dimensions in turn, and never with `not_by`."""
        fixed = [at for at in by if at not in not_by]
        free = [at for at in self.dimensions if at not in (*by, *not_by)]
        for size in range(len(free) + 1):
            for more in combinations(free, size):
                yield [*fixed, *more]


def crossed(first: Integers, second: Integers) -> Integers:
    """A code for each pair of codes."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def part_sums(partition: Integers, values: Floats | Mask) -> Floats:
    """For each row, the sum of `values` over its part. They may be one column or several."""
    if values.ndim == 2:
        return np.column_stack([part_sums(partition, column) for column in values.T])
    return np.asarray(np.bincount(partition, values)[partition], dtype=float)
