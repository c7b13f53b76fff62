"""Open a text as a table, and tell its rows from the comments, rules and notes among them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...problems.validation import counted, shown
from ..cells import fold, is_missing_code, is_number_or_flip, tidy
from . import delimited
from .delimited import Records, matches
from .layout import COMMENT, ELISION, EMPTY, FOOTER, Head, TextLayout, divided, find_header, trimmed
from .lists import find_list, unwrapped
from .sheet import SECOND_TABLE, Chunk, Mask, Sheet, Wanted

_TITLES_SOUGHT = 200
"""Keeps the pattern for repeated headers small. It spares only a very wide one, reordered."""
_HEADING_LINES = 10
"""The lines above a repeated header that are compared with those above the first."""
_FOOTER_LINES = 8
"""A footer can start with any letter, so this many lines at a block's end are all tried."""
_TIME_STAMP = re.compile(r"\d+([-/.]\d+){2}|\d\d?(:\d\d)+")
"""All that differs between the titles of one export and the next."""


def read_text(
    text: IO[str], name: str, wanted: Wanted, delimiters: Sequence[str] = delimited.DELIMITERS
) -> Sheet:
    """Open a table that has the wanted columns, or a bare list if there are none."""
    head = Head(delimited.read_block(text), delimiters)
    if wanted.columns:
        layout = unwrapped(find_header(head, wanted.columns), head, wanted)
    else:
        layout = find_list(head, wanted)
    rows = _DataLines(text, layout, wanted)
    return Sheet(
        name, layout.header, rows.chunks, "line", layout.delimiter, rows.skipped, rows.notes
    )


class _DataLines:
    """The rows beneath a header, and an account of the other lines."""

    def __init__(self, text: IO[str], layout: TextLayout, wanted: Wanted) -> None:
        self.text, self.layout, self.has_counts = text, layout, wanted.counts
        self.titles = list(map(fold, trimmed(layout.header or [""])))
        self.keep_empty = wanted.empty_lines and len(self.titles) == 1
        self._blocks: list[Records] = []
        """The latest two, in which to look above a header."""
        self._first_heading: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.notes: list[str] = []
        self._noted: set[bool] = set()
        self._footnote: tuple[int, ValueError] | None = None
        """The first line taken for a footnote, and its fault should any data follow."""
        self._unusual = _unusual(self.titles, layout.delimiter)
        initials = "".join(title[:1] + title[:1].upper() for title in self.titles)
        self._unusual_bytes = np.arange(256) > 127
        """The bytes with which a line that matches that pattern can start."""
        self._unusual_bytes[list(f"\0\x1a#-=+:`([.<{initials}".encode())] = True

    def chunks(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        delimiter, width = self.layout.delimiter, self.layout.width
        self.text.seek(0)
        for block in _ahead(map(self._data, delimited.records(self.text, delimiter))):
            if self.layout.run_together:
                block = _one_to_a_record(block, self.layout.run_together)
            cells, widths = delimited.columns(block.texts, delimiter, width, wanted)
            if (widths != width).any():
                block = self._refitted(block, widths != width)
                cells, _ = delimited.columns(block.texts, delimiter, width, wanted)
            if self._footnote and block.numbers.max(initial=0) > self._footnote[0]:
                raise self._footnote[1]
            if len(block.numbers):
                yield Chunk(block.numbers, cells)

    def _data(self, block: Records) -> Records:
        """A block without its titles, empty rows, comments and repeats of the header."""
        self._blocks = [*self._blocks[-1:], block]
        if block.numbers[0] <= self.layout.start <= block.numbers[-1]:
            self._first_heading = self._heading(self.layout.start)
        # A pattern takes as long as dividing the row does, so most rows are passed by one byte.
        suspect = self._unusual_bytes[_first_bytes(block.texts)]
        suspect[-_FOOTER_LINES:] = True
        unusual = block.numbers <= self.layout.start
        unusual[suspect] |= matches(block.where(suspect).texts, self._unusual)
        if not unusual.any():
            return block
        is_row = ~unusual
        is_row[unusual] = self._are_data(block.where(unusual))
        return block.where(is_row)

    def _are_data(self, unusual: Records) -> Mask:
        """Which of these lines are rows after all. The others are counted by their kind."""
        numbers, texts = unusual
        empty, comments = matches(texts, EMPTY), matches(texts, COMMENT)
        above, beneath = (numbers < self.layout.start) & ~empty, numbers > self.layout.start
        for at in numbers[beneath & matches(texts, ELISION)][:1]:
            raise ValueError(f"line {at} stands for rows that were not printed: export them all")
        footers = beneath & matches(texts, FOOTER)
        keep = beneath & empty & self.keep_empty & matches(texts, r'^[\s",;]*$')
        for kind, skipped in [
            ("comment line", above & comments),
            ("title line", above & ~comments),
            ("empty row", beneath & empty & ~keep),
            ("footnote line", footers),
        ]:
            if skipped.any():
                self.skipped[kind] += int(skipped.sum())
        doubtful = beneath & ~empty & ~footers
        lines = unusual.where(doubtful).by_line()
        keep[doubtful] = [
            self._is_data(number, cells, lines[number])
            for number, cells in divided(lines, self.layout.delimiter).items()
        ]
        return keep

    def _is_data(self, number: int, cells: list[str], line: str) -> bool:
        words = list(map(fold, trimmed(cells)))
        if self.layout.header and sorted(words) == sorted(self.titles):
            if len(words) == 1 or words != self.titles:
                fault = "as a value" if len(words) == 1 else "in another order"
                raise ValueError(f"line {number} repeats the header {fault}: {shown(line.strip())}")
            # Exports that are joined end to end each start as the first does.
            heading = self._heading(number)
            same_titles = [*filter(None, heading)] == [*filter(None, self._first_heading)]
            set_apart = self.has_counts and heading and not any(heading)
            if set_apart or (any(heading) and not same_titles):
                raise ValueError(f"line {number} starts {SECOND_TABLE}")
            self.skipped["repeated header"] += 1
            return False
        if not cells[0].startswith("#") or is_missing_code(cells[0]):
            return True
        start = tidy(line) if self.layout.delimiter == " " else cells[0]
        comment, in_columns = bool(re.match(r"#+( |$)", start)), len(self.titles) > 1
        if in_columns and (len(cells) != self.layout.width or len(words) == 1):
            comment = True
        elif in_columns and comment not in self._noted:
            # The line has the shape of a row, so the reader is told which way it was taken.
            self._noted.add(comment)
            kind = "comments" if comment else "data"
            self.notes.append(f"Lines that start as line {number} does, {cells[0]!r}, are {kind}.")
        if comment:
            self.skipped["comment line"] += 1
        return not comment

    def _heading(self, header_line: int) -> list[str]:
        """The titles, comments and empty lines that come right above a header, going upward."""
        lines: dict[int, str] = {}
        for numbers, texts in self._blocks:
            end = np.searchsorted(numbers, header_line)
            above = slice(max(end - _HEADING_LINES, 0), end)
            lines |= Records(numbers[above], texts[above]).by_line()
        rows = reversed(divided(lines, self.layout.delimiter).values())
        heading = takewhile(lambda row: row[0].startswith("# ") or not any(row[1:]), rows)
        return [_TIME_STAMP.sub("0", row[0]) for row in heading]

    def _refitted(self, block: Records, misfits: Mask) -> Records:
        """A block whose rows of another width are mended or left out."""
        texts, width = block.texts.to_pylist(), self.layout.width
        lines = {at: texts[at] for at in np.flatnonzero(misfits).tolist()}
        keep = np.ones(len(texts), dtype=bool)
        for at, cells in divided(lines, self.layout.delimiter).items():
            filled = trimmed(cells)
            lacks_only_blanks = len(self.titles) <= len(cells) < width
            adds_only_blanks = len(filled) <= width < len(cells)
            shifted = self.layout.last_may_be_blank and len(filled) == len(self.titles)
            if lacks_only_blanks or (adds_only_blanks and not shifted):
                padded = filled + [""] * (width - len(filled))
                texts[at] = delimited.record(padded, self.layout.delimiter)
            else:
                keep[at] = False
                self._leave_out(int(block.numbers[at]), cells, texts[at])
        return Records(block.numbers, pa.array(texts)).where(keep)

    def _leave_out(self, number: int, cells: list[str], line: str) -> None:
        width = self.layout.width
        if len(cells) == width + 1 and fold(cells[-1]) in ("grand total", "total"):
            self.skipped["total row"] += 1  # Google Analytics writes the word past the last column.
            return
        misfit = ValueError(
            f"line {number} has {counted(len(cells), 'cell')} where {width} should be: "
            f"{shown(line.strip())}. Look for a stray note, a missing cell, or a value "
            "with an unquoted delimiter, such as a thousands separator"
        )
        sentence = re.search(r": |\w \S+ \w|\w \w.*\.$", line.strip())
        if not sentence or width == 1 or any(map(is_number_or_flip, cells)):
            raise misfit
        self.skipped["footnote line"] += 1
        self._footnote = self._footnote or (number, misfit)


def _ahead(blocks: Iterator[Records]) -> Iterator[Records]:
    """Read each block while the one before is divided and counted. Arrow frees the GIL.

    In one thread, a file of eight columns would take about twice as long as pandas does.
    """
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = reader.submit(next, blocks, None)
            yield block


def _unusual(titles: list[str], delimiter: str) -> str:
    """A pattern for every line that may be no row. A repeated header starts with some title."""
    gap = r'[\s\xa0"\x{feff}]'
    words = [f"{gap}+".join(map(re.escape, title.split())) for title in titles if title]
    headers = [f"{each}{gap}*(?:[{delimiter}]|$)" for each in words[:_TITLES_SOUGHT]]
    starts = rf"(?:{gap}|[{delimiter}])*(?:{'|'.join(['#', *headers])})"
    return f"^(?:{starts}|{EMPTY[1:]}|{FOOTER[1:]}|{ELISION[1:]})"


def _first_bytes(texts: Any) -> NDArray[np.uint8]:
    """The first byte of each record's first filled cell, or 0 if it has none."""
    bare = pc.ascii_ltrim(texts, ' \t",;|', memory_pool=delimited.POOL)
    # An Arrow array of text holds its bytes end to end, with the offset at which each text starts.
    offsets = np.frombuffer(bare.buffers()[1], np.int32, len(bare) + 1)
    content = np.append(np.frombuffer(bare.buffers()[2], np.uint8), np.uint8(0))
    return np.where(np.diff(offsets) > 0, content[offsets[:-1]], np.uint8(0))


def _one_to_a_record(block: Records, pattern: str) -> Records:
    values = pc.split_pattern(pc.replace_substring_regex(block.texts, pattern, "\\1\n"), "\n")
    apart = Records(block.numbers[np.asarray(pc.list_parent_indices(values))], values.flatten())
    return apart.where(np.asarray(pc.not_equal(apart.texts, "")))
