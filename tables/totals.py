"""Keep a spreadsheet's "Total" row from being counted a second time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .chunks import Chunk, Integers, Sheet

_TOTAL = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totale|totaal"
_PERHAPS = r"all|overall|combined|pooled|(?:grand )?total\b.*|.*\btotal|"
"""Labels, a blank among them, that name a sum in some tables and a face or a group in others."""
_BY_CHANCE = 40
"""In a table with no more trials than this, a row may well equal the sum of the rest."""


class Totals:
    """Watches for a row that sums the rest, and for the word that marks one.

    The word is sought in the columns of labels, and in the first two.
    """

    def __init__(self, sheet: Sheet, labelled: Sequence[int], counted: Sequence[int]) -> None:
        self._sheet, self._counted = sheet, bool(counted)
        leading = range(min(len(sheet.header or [""]), 2 if counted else 1))
        self.columns = sorted({*labelled, *leading} - set(counted))
        self._sum = np.zeros(len(counted), dtype=np.int64)
        self._rows = 0
        self._recent: list[Chunk] = []
        self._ends: list[tuple[Chunk, int, Integers]] = []
        """The first and the latest row of counts: where each is, and its counts."""

    def others(self, chunk: Chunk, values: Integers) -> NDArray[np.bool_]:
        """Which rows are not totals. One is dropped only if it sums the rows above it."""
        keep = np.ones(len(values), dtype=bool)
        if not self._counted:
            self._recent = [*self._recent[-1:], chunk]
            return keep
        values = np.maximum(values, 0)
        above = self._sum + np.cumsum(values, axis=0) - values
        sums = (above == values).all(axis=1) & values.any(axis=1)
        for column in self.columns:
            for at in np.flatnonzero(_matches(chunk, column, _TOTAL) & keep).tolist():
                if not sums[at]:
                    raise self._error(chunk, column, at, "but is not the sum of the rows above it")
                keep[at] = False
                self._sheet.skipped["total row"] += 1
        doubtful = sums & keep & (self._rows + np.arange(len(values)) >= 2)
        for column in self.columns if doubtful.any() else ():
            for at in np.flatnonzero(_matches(chunk, column, _PERHAPS) & doubtful).tolist():
                raise self._error(chunk, column, at, "as it sums the rows above it")
        if len(filled := np.flatnonzero(keep & values.any(axis=1))):
            first, last = ((chunk, at, values[at]) for at in filled[[0, -1]].tolist())
            self._ends = [self._ends[0] if self._ends else first, last]
        self._sum += values[keep].sum(axis=0)
        self._rows += len(filled)
        return keep

    def check_ends(self) -> None:
        """Refuse a total at either end of the table that `others` could not tell from data."""
        for column in self.columns if self._recent else ():
            found = np.concatenate([_matches(chunk, column, _TOTAL) for chunk in self._recent])
            if found[-1] and found.sum() == 1:
                last = self._recent[-1]
                raise self._error(last, column, len(last.numbers) - 1, "not an observation")
        for chunk, at, counts in self._ends:
            if self._rows > 2 and (2 * counts == self._sum).all():
                self._doubt(chunk, at)

    def _doubt(self, chunk: Chunk, at: int) -> None:
        """A row that sums all the others is refused, or noted where chance could explain it."""
        for column in self.columns:
            if _matches(chunk, column, _PERHAPS)[at]:
                raise self._error(chunk, column, at, "as it sums the other rows")
        row = f"{self._sheet.unit} {chunk.numbers[at]}"
        if self._rows > 3 and np.count_nonzero(self._sum) > 1 and self._sum.max() > _BY_CHANCE:
            raise ValueError(
                f"{row} looks like a total, as it sums the other rows: "
                "remove it, or move it in among them if it is data"
            )
        self._sheet.notes.append(
            f"{row.capitalize()} sums the other rows, and was read as data: "
            "remove it if it is a total."
        )

    def _error(self, chunk: Chunk, column: int, at: int, reason: str) -> ValueError:
        word = chunk.cells[column][at].as_py()
        return ValueError(
            f"{self._sheet.unit} {chunk.numbers[at]} ({word!r}) looks like a total, {reason}: "
            "remove it, or rename it if it is data"
        )


def _matches(chunk: Chunk, column: int, words: str) -> NDArray[np.bool_]:
    cells = chunk.cells[column]
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return np.zeros(len(cells), dtype=bool)
    found = pc.match_substring_regex(cells, rf"^\s*(?:{words}):?\s*$", ignore_case=True)
    return np.asarray(found.fill_null(False), dtype=bool)
