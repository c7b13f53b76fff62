"""A table of counts held whole, so that its rows can be set against each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...problems.caching import cached_property
from ..cells import NUMBER, tidy
from ..formats.delimited import matches
from ..formats.sheet import Chunk, Floats, Integers, Mask, Sheet
from .columns import Columns
from .options import Rules, not_data
from .total_words import markers

SMALL = 12
"""Counts up to this often add up by chance, as 2, 3 and 5 do."""
SUMS_OTHERS = "a total, as it sums other rows"
_DIMENSIONS = 5
"""Every subset of this many columns is tried as a way to divide the rows."""


class Table:
    """Rows of counts, with a code for the label in each of the other columns."""

    def __init__(
        self, sheet: Sheet, columns: Columns, rules: Rules, chunk: Chunk, values: Floats
    ) -> None:
        self.sheet, self.columns, self.rules, self.numbers = sheet, columns, rules, chunk.numbers
        self.values, self.gaps = np.nan_to_num(values), np.isnan(values)
        self.counts = self.values[:, : len(columns.counts)]
        self.labels: dict[int, Any] = {}
        self.codes: dict[int, Integers] = {}
        for column in dict.fromkeys([*columns.labels, *sorted(chunk.cells)]):
            if column not in columns.numbers:
                encoded = pc.utf8_trim_whitespace(chunk.texts(column)).dictionary_encode()
                self.labels[column] = encoded.dictionary
                self.codes[column] = encoded.indices.to_numpy().astype(np.int64)
        self._partitions: dict[frozenset[int], Integers] = {}

    def where(self, row: int) -> str:
        """A row as a message names it."""
        return self.sheet.where(self.numbers[row])

    def label(self, row: int, column: int) -> str:
        """The text in one cell."""
        return tidy(self.labels[column][self.codes[column][row]].as_py())

    def labelled(self, column: int, pattern: str) -> Mask:
        """Which rows have a label that holds a pattern."""
        return matches(self.labels[column], pattern)[self.codes[column]]

    def refuse(self, row: int, column: int | None, looks_like: str, remove: str = "it") -> None:
        """Refuse a row, unless the user has said that its label in this column is data."""
        label = "" if column is None else self.label(row, column)
        if not self.rules.keeps(label):
            raise not_data(self.where(row), label, looks_like, remove)

    def is_numeric(self, column: int) -> bool:
        """Whether a column holds nothing but numbers."""
        return bool(matches(self.labels[column], f"^(?:{NUMBER.pattern})$").all())

    @cached_property
    def marks(self) -> dict[int, NDArray[np.int8]]:
        """Each row's `Marker`, in every column whose labels differ."""
        varied = {at: labels for at, labels in self.labels.items() if len(labels) > 1}
        return {at: markers(labels, self.rules)[self.codes[at]] for at, labels in varied.items()}

    @cached_property
    def dimensions(self) -> list[int]:
        """The columns that could divide the rows into groups: the named first, then the wordy."""
        dividing = [at for at, each in self.labels.items() if 1 < len(each) < len(self.numbers)]
        named = self.columns.labels
        return sorted(dividing, key=lambda at: (at not in named, self.is_numeric(at)))[:_DIMENSIONS]

    def partition(self, columns: Sequence[int]) -> Integers:
        """A code for each row, shared by those that have the same labels in these columns."""
        if not columns:
            return np.zeros(len(self.numbers), dtype=np.int64)
        if (key := frozenset(columns)) not in self._partitions:
            self._partitions[key] = crossed(self.partition(columns[:-1]), self.codes[columns[-1]])
        return self._partitions[key]

    def partitions(
        self, within: Sequence[int] = (), without: Sequence[int] = ()
    ) -> Iterator[Integers]:
        """Every way to divide the rows by the columns `within` and others, coarsest first."""
        fixed = [at for at in within if at not in without]
        free = [at for at in self.dimensions if at not in (*within, *without)]
        for size in range(len(free) + 1):
            for more in combinations(free, size):
                yield self.partition([*fixed, *more])


def crossed(first: Integers, second: Integers) -> Integers:
    """A code for each pair of codes."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def group_sums(
    partition: Integers, values: Floats, among: Mask | slice = slice(None)
) -> tuple[Floats, Integers]:
    """For each row, the sum and the number of the rows `among` its group."""
    size = int(partition.max()) + 1
    sums = [np.bincount(partition[among], column[among], size) for column in values.T]
    sizes = np.bincount(partition[among], minlength=size)
    return np.column_stack(sums).astype(float)[partition], sizes[partition]
