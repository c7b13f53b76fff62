"""Stream CSV and its relatives.

Arrow reads the blocks in which every line is a plain row. Any other block is read a line at
a time, which is where comments, empty rows and faults are told apart.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from io import StringIO
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..problems.validation import shown
from . import layout
from .cells import fold, tidy
from .chunks import Chunk, Sheet

BLOCK = 2**20
MAX_LINE = 2**22
_FILLER = re.compile(r"\s*([-=:+]{3,}\s*)*")


def read_delimited(
    text: IO[str],
    name: str,
    names: Sequence[str],
    known: Collection[str],
    delimiters: Sequence[str] = layout.DELIMITERS,
) -> Sheet:
    """Open a table that has the columns `names`, or a bare list if there are none."""
    head = StringIO(_block(text, 2**16 + BLOCK).removeprefix("\ufeff")).readlines()
    body = layout.content(head)
    if not body:
        raise ValueError("there are no data")
    unit = "line"
    if names:
        found = layout.find_header(head, names, delimiters)
    else:
        if len(body) == 1 and (values := layout.one_line_list(body[0][1])):
            if _block(text, BLOCK).strip():
                raise ValueError(f"line {body[0][0]} has several values: give one on each line")
            head, unit = ['"{}"\n'.format(value.replace('"', '""')) for value in values], "value"
        found = layout.find_list(head, known, delimiters)
    rows = _Rows(text, found, "".join(head[found.start :]))
    for line in head[: max(found.start - 1, 0)]:
        if line.strip(' \t\n,;"'):
            rows.skipped["comment line" if line.lstrip().startswith("#") else "title line"] += 1
    decimal_point = found.delimiter == ","
    return Sheet(name, found.header, rows.chunks, unit, decimal_point, rows.skipped, rows.notes)


def _block(text: IO[str], size: int) -> str:
    block, end = text.read(size), text.readline(MAX_LINE)
    if len(end) == MAX_LINE:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE:,} characters")
    block += end
    if "\0" in block:
        raise ValueError("this is not text, Excel or Parquet: it has null bytes")
    return block.replace("\r\n", "\n").replace("\r", "\n") if "\r" in block else block


class _Rows:
    """The rows beneath a header."""

    def __init__(self, text: IO[str], found: layout.Layout, first: str) -> None:
        self.text, self.first = text, first
        self.delimiter, self.number = found.delimiter, found.start
        self.header = [fold(title) for title in found.header or ()]
        self.width = len(self.header) or 1
        self.skipped: Counter[str] = Counter()
        self.notes: list[str] = []

    def chunks(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        for block in chain([self.first], iter(lambda: _block(self.text, BLOCK), "")):
            if block:
                yield self._plain(block, wanted) or self._line_by_line(block, wanted)

    def _plain(self, block: str, wanted: Sequence[int]) -> Chunk | None:
        mark = self.delimiter
        if mark == " ":
            return None
        if '"' in block:
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
            paired = rf"\A{cell}(?:[\n{mark}]{cell})*\z"
            if not pc.match_substring_regex(pa.scalar(block), paired).as_py():
                return None
        titles = list(map(str, range(self.width)))
        used = [titles[at] for at in sorted({0, *wanted})]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block.encode()),
                pyarrow.csv.ReadOptions(column_names=titles, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=mark, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(used, pa.string()), include_columns=used
                ),
            )
        except pa.ArrowInvalid:
            return None
        starts = pc.utf8_lower(pc.utf8_trim_whitespace(table["0"]))
        if (
            "\ufeff" in block
            or pc.any(pc.is_in(starts, pa.array(["", *self.header]))).as_py()
            or pc.any(pc.match_substring_regex(starts, r"^(#|[-=:+]{3})")).as_py()
        ):
            return None
        numbers = self.number + 1 + np.arange(len(table), dtype=np.int64)
        self.number += len(table)
        return Chunk(numbers, {at: table[titles[at]].combine_chunks() for at in wanted})

    def _line_by_line(self, block: str, wanted: Sequence[int]) -> Chunk:
        lines = StringIO(block)
        more = self._counted(chain(lines, iter(lambda: self.text.readline(MAX_LINE), "")))
        numbers = []
        columns: dict[int, list[str]] = {at: [] for at in wanted}
        for line in lines:
            self.number = number = self.number + 1
            if "#" in line and line.lstrip().startswith("#") and self._is_comment(line):
                self.skipped["comment line"] += 1
                continue
            try:
                cells = layout.split(line, self.delimiter, self.width, more)
            except csv.Error as error:
                raise ValueError(
                    f"the quotes on line {number} do not pair ({error}): {shown(tidy(line))}"
                ) from None
            if self._is_data(cells, line):
                numbers.append(number)
                for at, column in columns.items():
                    column.append(cells[at])
        arrays = {at: pa.array(column, pa.string()) for at, column in columns.items()}
        return Chunk(np.array(numbers, dtype=np.int64), arrays)

    def _counted(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            self.number += 1
            yield line

    def _is_comment(self, line: str) -> bool:
        cells = layout.peek(line, self.delimiter, self.width)
        if self.width > 1 and (len(cells) != self.width or not any(cells[1:])):
            return True
        if list(map(fold, cells)) == self.header:
            return False
        if not layout.is_comment(line):
            if not self.notes:
                self.notes.append(f"Rows starting with #, as on line {self.number}, are data.")
            return False
        if self.width > 1:
            raise ValueError(
                f"line {self.number} could be a comment or a row, {shown(tidy(line))}: "
                "remove it, or put its first cell in quotes"
            )
        return True

    def _is_data(self, cells: list[str], line: str) -> bool:
        start = fold(cells[0]) if cells else ""
        if not start[:1].isalnum() and all(map(_FILLER.fullmatch, cells)):
            if self.width > 1 or not start:
                self.skipped["empty row"] += 1
                return False
        if len(cells) != self.width:
            raise ValueError(
                f"line {self.number} has {len(cells)} cells where {self.width} should be: "
                f"{shown(line.strip())}. Look for a stray note, a missing cell, or a value "
                "with an unquoted delimiter, such as a thousands separator"
            )
        if start in self.header and sorted(map(fold, cells)) == sorted(self.header):
            if self.width == 1 or list(map(fold, cells)) != self.header:
                fault = "as a value" if self.width == 1 else "in another order"
                raise ValueError(
                    f"line {self.number} repeats the header {fault}: {shown(line.strip())}"
                )
            self.skipped["repeated header"] += 1
            return False
        return True
