"""Stream CSV and its relatives, a block of lines at a time.

Plain rows are divided all at once. The others are read one by one, which is where comments,
empty rows and faults are told apart.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa

from ..problems.coin import counted
from ..problems.validation import shown
from . import layout
from .cells import fold, tidy
from .chunks import Chunk, Sheet
from .plain_rows import divide

BLOCK = 2**20
MAX_LINE = 2**22
_FILLER = re.compile(r"\s*([+:]?[-=]{3,}+[+:]?\s*)*")
_TRAILING = re.compile(r"(?<![,;])[,;]+$", re.MULTILINE)


def read_delimited(
    text: IO[str],
    name: str,
    names: Sequence[str],
    known: Collection[str],
    delimiters: Sequence[str] = layout.DELIMITERS,
) -> Sheet:
    """Open a table that has the columns `names`, or a bare list if there are none."""
    blocks: Iterator[str] = iter(lambda: _block(text), "")
    first = next(blocks, "")
    body = layout.content(StringIO(first))
    if not body:
        raise ValueError("there are no data")
    if not names and all(_TRAILING.search(line) for _, line in body):
        first, blocks = _TRAILING.sub("", first), (_TRAILING.sub("", block) for block in blocks)
    head, unit = StringIO(first).readlines(), "line"
    if not names and len(body) == 1 and (values := layout.one_line_list(head[body[0][0] - 1])):
        if any(map(str.strip, blocks)):
            raise ValueError(f"line {body[0][0]} has several values: give one on each line")
        head, unit = ['"{}"\n'.format(value.replace('"', '""')) for value in values], "value"
    if names:
        found = layout.find_header(head, names, delimiters)
    else:
        found = layout.find_list(head, known, delimiters)
    rows = _Rows(text, found, chain(["".join(head[found.start :])], blocks))
    for line in head[: max(found.start - 1, 0)]:
        if not layout.is_empty(line):
            rows.skipped["comment line" if line.lstrip().startswith("#") else "title line"] += 1
    decimal_point = found.delimiter == ","
    return Sheet(name, found.header, rows.chunks, unit, decimal_point, rows.skipped, rows.notes)


def _block(text: IO[str]) -> str:
    block, end = text.read(BLOCK), text.readline(MAX_LINE)
    if "\0" in block or "\0" in end:
        raise ValueError("this is not text, Excel or Parquet: it has null bytes")
    if len(end) == MAX_LINE:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE:,} characters")
    return block + end


class _Rows:
    """The rows beneath a header."""

    def __init__(self, text: IO[str], found: layout.Layout, blocks: Iterable[str]) -> None:
        self.text, self.layout, self.blocks = text, found, blocks
        self.lines_read = found.start
        self.header = [fold(title) for title in found.header or ()]
        self.skipped: Counter[str] = Counter()
        self.notes: list[str] = []
        self._noted: set[bool] = set()
        self._gap = -1
        """The latest line after which a footnote may come."""
        self._footnote: tuple[int, ValueError] | None = None
        """The first line taken for a footnote, and its fault should any data follow."""

    def chunks(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        for block in filter(None, self.blocks):
            if divided := divide(block, self.layout, wanted, self.lines_read + 1):
                plain, others = divided
                self.lines_read += len(plain.numbers) + len(others)
                chunk = plain.merged(self._one_by_one(others, wanted))
            else:
                lines = self._numbered(StringIO(block))
                beyond = self._numbered(iter(lambda: self.text.readline(MAX_LINE), ""))
                chunk = self._one_by_one(lines, wanted, (line for _, line in chain(lines, beyond)))
            if self._footnote and chunk.numbers.max(initial=0) > self._footnote[0]:
                raise self._footnote[1]
            yield chunk

    def _numbered(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        for line in lines:
            self.lines_read += 1
            yield self.lines_read, line

    def _one_by_one(
        self, lines: Iterable[tuple[int, str]], wanted: Sequence[int], more: Iterable[str] = ()
    ) -> Chunk:
        numbers = []
        columns: dict[int, list[str]] = {at: [] for at in wanted}
        for number, line in lines:
            if line.lstrip(" \t\ufeff").startswith("#") and self._is_comment(number, line):
                self.skipped["comment line"] += 1
                continue
            try:
                cells = layout.split(line, self.layout.delimiter, self.layout.width, more)
            except csv.Error as error:
                raise ValueError(
                    f"the quotes on line {number} do not pair ({error}): {shown(tidy(line))}"
                ) from None
            if self._is_data(number, line, cells):
                numbers.append(number)
                for at, column in columns.items():
                    column.append(cells[at])
        arrays = {at: pa.array(column, pa.string()) for at, column in columns.items()}
        return Chunk(np.array(numbers, dtype=np.int64), arrays)

    def _is_comment(self, number: int, line: str) -> bool:
        width = self.layout.width
        cells = layout.peek(line, self.layout.delimiter, width)
        if width == 1 and layout.is_comment(line):
            return True
        if width > 1 and (len(cells) != width or not any(cells[1:])):
            return True
        if list(map(fold, cells)) == self.header:
            return False
        # The line has the shape of a row, so the reader is told which way it was taken.
        comment = bool(re.match(r"#+ ", tidy(line) if self.layout.delimiter == " " else cells[0]))
        if comment not in self._noted:
            self._noted.add(comment)
            kind = "comments" if comment else "data"
            self.notes.append(f"Lines that start as line {number} does, {cells[0]!r}, are {kind}.")
        return comment

    def _is_data(self, number: int, line: str, cells: list[str]) -> bool:
        width = self.layout.width
        start = fold(cells[0]) if cells else ""
        if (width > 1 or not start) and all(map(_FILLER.fullmatch, cells)):
            self.skipped["empty row"] += 1
            self._gap = number
            return False
        if len(cells) != width:
            misfit = ValueError(
                f"line {number} has {counted(len(cells), 'cell')} where {width} should be: "
                f"{shown(line.strip())}. Look for a stray note, a missing cell, or a value "
                "with an unquoted delimiter, such as a thousands separator"
            )
            if number != self._gap + 1 or not layout.is_prose(line, cells):
                raise misfit
            self.skipped["footnote line"] += 1
            self._gap, self._footnote = number, self._footnote or (number, misfit)
            return False
        if start in self.header and sorted(map(fold, cells)) == sorted(self.header):
            if width == 1 or list(map(fold, cells)) != self.header:
                fault = "as a value" if width == 1 else "in another order"
                raise ValueError(f"line {number} repeats the header {fault}: {shown(line.strip())}")
            self.skipped["repeated header"] += 1
            return False
        return True
