"""Divide text into cells with Arrow's CSV reader, for counts and draws alike.

Arrow lets a stray quotation mark swallow the rows after it, and counts rows rather than lines.
So the text is first cut into records, each with the number of the line on which it starts.
"""

import re
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .sheet import UNCLOSED, Integers, Mask

BLOCK = 2**20
"""Characters read at a time. Larger blocks take more memory, and smaller ones more time."""
MAX_LINE = 2**22
"""In characters. It allows 400 for each of 10,000 faces, and bounds the memory for one line."""
MAX_LINES_IN_A_CELL = 10_000
"""How far the end of a quoted cell is sought, before its quotation mark is taken as stray."""
WIDE_GAP = "  "
"""Two or more spaces, which leave an aligned label free to hold one."""
DELIMITERS = ("\t", ";", ",", "|", WIDE_GAP, " ")
UNDIVIDED = "\x1f"
"""A delimiter that no table uses."""
QUOTED = r'"(?:[^"]|"")*"'


class Records(NamedTuple):
    """Undivided rows as an Arrow array, and the line on which each starts."""

    line_numbers: Integers
    texts: Any

    def filter(self, keep: Mask) -> "Records":
        """The records for which `keep` is true."""
        return self if keep.all() else Records(self.line_numbers[keep], self.texts.filter(keep))

    def by_line(self) -> dict[int, str]:
        """The text of each record, by the line on which it starts."""
        return dict(zip(self.line_numbers.tolist(), self.texts.to_pylist(), strict=True))


def read_block(text: IO[str]) -> str:
    """The next whole lines."""
    block = text.read(BLOCK)
    end = text.readline(MAX_LINE)
    if "\0" in block or "\0" in end:
        raise ValueError("this is not text, nor any other format that is read: it has null bytes")
    if len(end) == MAX_LINE:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE:,} characters")
    return block + end


def records(text: IO[str], delimiter: str, *, strict: bool = True) -> Iterator[Records]:
    """A text's records, a block at a time. A record is a line, unless a quoted cell runs on.

    Quotation marks that would join whole rows are stray. Where the delimiter is a common
    character they may not be, so if `strict` they are refused.
    """
    mark = delimiter[0]
    padding = "" if mark == " " else " *"
    whole_cell = rf'{padding}(?:{QUOTED}(?:[^"{mark}][^{mark}]*)?|[^" {mark}][^{mark}]*)?'
    # This matches whole cells, which it captures, and then a quotation that does not close.
    left_open = rf'^((?:{whole_cell}[{mark}])*{padding})"(?:[^"]|"")*$'
    first_line = 1
    while block := read_block(text):
        texts = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
        if '"' not in block or not matches(texts, left_open).any():
            yield Records(first_line + np.arange(len(texts)), texts)
            first_line += len(texts)
            continue
        lines = texts.to_pylist()
        joined, doubtful = _joined(lines, text, mark, re.compile(left_open))
        if doubtful and strict and mark != "\t":
            raise ValueError(
                f"a quotation mark on line {first_line + doubtful[0]} encloses lines that look "
                "like rows: remove it, or the line breaks in that cell"
            )
        yield Records(first_line + np.array(list(joined)), pa.array(list(joined.values())))
        first_line += len(lines)


def columns(
    texts: Any, delimiter: str, width: int, wanted: Sequence[int]
) -> tuple[dict[int, Any], Integers]:
    """The `wanted` columns of the records that have `width` cells, and every record's width."""
    widths = np.full(len(texts), width)

    def misfit(row: Any) -> str:
        widths[row.number - 1] = row.actual_columns
        return "skip"

    if not len(texts):
        return dict.fromkeys(wanted, texts), widths
    texts, delimiter = _unpadded(texts, delimiter, width)
    # The empty text at the end gives the last record its line break.
    lines = pa.ListArray.from_arrays([0, len(texts) + 1], pa.concat_arrays([texts, pa.array([""])]))
    data = pc.binary_join(lines, "\n")[0].as_buffer()
    used = list(map(str, wanted))
    table = pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=misfit
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(used, pa.string()), include_columns=used
        ),
    )
    return {at: table[str(at)].combine_chunks() for at in wanted}, widths


def rows(texts: Any, delimiter: str) -> list[list[str]]:
    """The cells of a few records, however many each has."""
    widths = columns(texts, delimiter, 1, [0])[1]
    found: list[list[str]] = [[] for _ in widths]
    for width in np.unique(widths).tolist():
        places = np.flatnonzero(widths == width)
        cells = columns(texts.take(places), delimiter, width, range(width))[0].values()
        for place, *row in zip(places, *(cell.to_pylist() for cell in cells), strict=True):
            found[place] = row
    return found


def record(cells: Sequence[str], delimiter: str) -> str:
    """The record that holds these cells."""
    return delimiter.join('"{}"'.format(cell.replace('"', '""')) for cell in cells)


def matches(texts: Any, pattern: str) -> Mask:
    """Which of an Arrow array's texts hold a pattern, in any letter case."""
    found = pc.match_substring_regex(texts, pattern, ignore_case=True)
    return np.asarray(found.fill_null(False), dtype=bool)


def _unpadded(texts: Any, delimiter: str, width: int) -> tuple[Any, str]:
    """Records and a delimiter for Arrow, which knows no alignment and no space before a quote."""
    raw = texts.buffers()[2].to_pybytes()  # An array's third buffer holds its texts end to end.
    if not delimiter.startswith(" "):
        if b' "' in raw:
            start = f"(^|[{delimiter}])"
            texts = pc.replace_substring_regex(texts, f"{start} *({QUOTED})", r"\1\2")
        return texts, delimiter
    texts = pc.ascii_trim_whitespace(texts)
    words = pc.ascii_split_whitespace(texts)
    # Aligned columns may come within one space of each other, so words that fit are cells.
    plain = np.asarray(pc.list_value_length(words)) == width
    plain |= delimiter == " "
    if b'"' in raw:
        plain &= ~matches(texts, '"')
    divided = pc.binary_join(words, UNDIVIDED)
    if not plain.all():
        # In the other rows, each quoted cell or shortest text before a delimiter is one cell.
        ended = pc.binary_join_element_wise(texts.filter(~plain), delimiter, "")
        marked = pc.replace_substring_regex(ended, f"({QUOTED}|.+?){delimiter}+", f"\\1{UNDIVIDED}")
        divided = pc.replace_with_mask(divided, ~plain, pc.utf8_slice_codeunits(marked, 0, -1))
    return divided, UNDIVIDED


def _joined(
    lines: list[str], text: IO[str], delimiter: str, left_open: re.Pattern[str]
) -> tuple[dict[int, str], list[int]]:
    """The record that starts on each line, and the lines on which a stray quote had a partner.

    `lines` grows from `text` if the last record runs on.
    """
    found, doubtful = {}, []
    at = 0
    while at < len(lines):
        start, joined = at, lines[at]
        while '"' in joined and (opened := left_open.match(joined)):
            before = opened[1]
            end = None if joined.startswith("# ") else _closing_line(lines, at, text, delimiter)
            if end is not None and not _are_rows(lines[start : end + 1], before, delimiter):
                joined = " ".join([joined, *lines[at + 1 : end + 1]])
                at = end
                continue
            if end is not None:
                doubtful.append(start)
            joined = before + UNCLOSED + joined[len(before) + 1 :]
        found[start] = joined
        at += 1
    return found, doubtful


def _closing_line(lines: list[str], at: int, text: IO[str], delimiter: str) -> int | None:
    """The line on which the cell left open on line `at` ends properly, if it does."""
    for end in range(at + 1, at + MAX_LINES_IN_A_CELL):
        if end == len(lines):
            if not (line := text.readline(MAX_LINE)):
                break
            lines.append(line.removesuffix("\n"))
        _, quote, after = lines[end].replace('""', "").partition('"')
        if quote:
            return end if after.startswith(delimiter) or after.lstrip()[:1] in delimiter else None
    return None


def _are_rows(lines: list[str], before: str, delimiter: str) -> bool:
    """Whether lines that a pair of quotation marks would join are whole rows as they stand."""
    # A comma in a sentence has a space after it.
    bare = re.compile(rf"[{delimiter}](?! )" if f"{delimiter} " not in before else f"[{delimiter}]")

    def delimiters_in(line: str) -> int:
        return len(bare.findall(re.sub('"[^"]*"', "", line)))

    first, *rest = map(delimiters_in, filter(None, lines))
    after = lines[-1].replace('""', "").partition('"')[2]
    # The first line is already as wide as the joined record would be, and so are most others.
    return 0 < first == delimiters_in(before + after) and 2 * rest.count(first) >= len(rest)
