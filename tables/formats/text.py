"""Open a text as a table, and tell its rows from the comments, rules and notes among them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
        self._noted: set[str] = set()
        self._footnote: tuple[int, ValueError] | None = None
        """The first line taken for a footnote, and its fault should any data follow."""
        self._maybe_no_row = _maybe_no_row(self.titles, layout.delimiter)

    def chunks(self, wanted: Sequence[int]) -> Iterator[Chunk]:
        delimiter, width = self.layout.delimiter, self.layout.width
        self.text.seek(0)
        for block in map(self._data, delimited.records(self.text, delimiter)):
            if self.layout.run_together:
                block = _one_to_a_record(block, self.layout.run_together)
            cells, widths = delimited.columns(block.texts, delimiter, width, wanted)
            if (widths != width).any():
                block = self._refitted(block, widths != width)
                cells, _ = delimited.columns(block.texts, delimiter, width, wanted)
            if self._footnote and block.line_numbers.max(initial=0) > self._footnote[0]:
                raise self._footnote[1]
            if len(block.line_numbers):
                yield Chunk(block.line_numbers, cells)

    def _data(self, block: Records) -> Records:
        """A block without its titles, empty rows, comments and repeats of the header."""
        self._blocks = [*self._blocks[-1:], block]
        if block.line_numbers[0] <= self.layout.start <= block.line_numbers[-1]:
            self._first_heading = self._heading(self.layout.start)
        unusual = matches(block.texts, self._maybe_no_row)
        unusual |= block.line_numbers <= self.layout.start
        if not unusual.any():
            return block
        is_row = ~unusual
        is_row[unusual] = self._are_data(block.filter(unusual))
        return block.filter(is_row)

    def _are_data(self, unusual: Records) -> Mask:
        """Which of these lines are rows after all. The others are counted by their kind."""
        numbers, texts = unusual
        empty, comments = matches(texts, EMPTY), matches(texts, COMMENT)
        above = (numbers < self.layout.start) & ~empty
        beneath = numbers > self.layout.start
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
        lines = unusual.filter(doubtful).by_line()
        keep[doubtful] = [
            self._is_data(number, cells, lines[number])
            for number, cells in divided(lines, self.layout.delimiter).items()
        ]
        return keep

    def _is_data(self, number: int, cells: list[str], line: str) -> bool:
        """Whether a line that starts as the header or a comment does is a row."""
        words = list(map(fold, trimmed(cells)))
        if self.layout.header and sorted(words) == sorted(self.titles):
            self._check_repeated_header(number, words, line)
            self.skipped["repeated header"] += 1
            return False
        if cells[0].startswith("#") and self._is_comment(number, cells, line):
            self.skipped["comment line"] += 1
            return False
        return True

    def _check_repeated_header(self, number: int, words: list[str], line: str) -> None:
        """Refuse a header that comes again, unless it starts another export of the same table."""
        if len(words) == 1 or words != self.titles:
            fault = "as a value" if len(words) == 1 else "in another order"
            raise ValueError(f"line {number} repeats the header {fault}: {shown(line.strip())}")
        heading = self._heading(number)
        titles = [title for title in heading if title]
        has_other_titles = titles and titles != [title for title in self._first_heading if title]
        after_empty_lines = bool(heading) and not any(heading)
        if has_other_titles or (self.has_counts and after_empty_lines):
            raise ValueError(f"line {number} starts {SECOND_TABLE}")

    def _is_comment(self, number: int, cells: list[str], line: str) -> bool:
        """Whether a line that starts with # is a comment, as "# note" is and "#7,yes" is not."""
        if is_missing_code(cells[0]):
            return False
        start = tidy(line) if self.layout.delimiter == " " else cells[0]
        is_comment = bool(re.match(r"#+( |$)", start))
        if len(self.titles) == 1:
            return is_comment
        if len(cells) != self.layout.width or len(trimmed(cells)) == 1:
            return True
        # The line has the shape of a row, so the reader is told which way it was taken.
        kind = "comments" if is_comment else "data"
        if kind not in self._noted:
            self._noted.add(kind)
            self.notes.append(f"Lines that start as line {number} does, {cells[0]!r}, are {kind}.")
        return is_comment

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
        texts = block.texts.to_pylist()
        width = self.layout.width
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
                self._leave_out(int(block.line_numbers[at]), cells, texts[at])
        return Records(block.line_numbers, pa.array(texts)).filter(keep)

    def _leave_out(self, number: int, cells: list[str], line: str) -> None:
        """Count a line of the wrong width as a total or a footnote, or else refuse it."""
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


def _maybe_no_row(titles: list[str], delimiter: str) -> str:
    """A pattern for every line that may be no row. A repeated header starts with some title."""
    gap = r'[\s\xa0"\x{feff}]'
    words = [f"{gap}+".join(map(re.escape, title.split())) for title in titles if title]
    headers = [f"{each}{gap}*(?:[{delimiter}]|$)" for each in words[:_TITLES_SOUGHT]]
    starts = rf"(?:{gap}|[{delimiter}])*(?:{'|'.join(['#', *headers])})"
    return f"^(?:{starts}|{EMPTY[1:]}|{FOOTER[1:]}|{ELISION[1:]})"


def _one_to_a_record(block: Records, pattern: str) -> Records:
    """A record for each value of lines such as "HHTH", given the pattern of one value."""
    values = pc.split_pattern(pc.replace_substring_regex(block.texts, pattern, "\\1\n"), "\n")
    apart = Records(
        block.line_numbers[np.asarray(pc.list_parent_indices(values))], values.flatten()
    )
    return apart.filter(np.asarray(pc.not_equal(apart.texts, "")))
