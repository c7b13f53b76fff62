"""Draws in text: CmdStan's CSV files, plain CSV, and bare grids of numbers."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...problems.validation import counted, shown
from ..cells import NUMBER, decimal_mark, fold, tidy, ungrouped
from ..formats import delimited
from ..formats.delimited import Records, matches
from ..formats.layout import EMPTY, Head, divided
from .file import DrawFile
from .frames import CHAIN, DRAW, from_frame
from .stan import from_stan

_VALUE = re.compile(rf"{NUMBER.pattern}|[-+]?(nan|inf(inity)?)", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+")
_COMMENT = r'^[\s"]*#'
_SAMPLE = 2_000
"""Cells that are searched for a sign of the decimal mark."""

Lines = dict[int, str]


def read_text(text: IO[str], expected: Collection[str] = ()) -> DrawFile:
    """The draws in a text file, without any warm-up that Stan saved."""
    head = Head(delimited.read_block(text)).body
    head = {number: line for number, line in head.items() if not re.match(_COMMENT, line)}
    if not head:
        raise ValueError("there are no draws")
    start = _after_title(head)
    # A comma inside brackets or quotes belongs to a name, as in theta[1,2].
    outside = re.sub(r'"[^"]*"|\[[^]]*\]', "x", head[start].strip(" "))
    delimiter = next((mark for mark in "\t;,| " if mark in outside), ";")
    text.seek(0)
    rows, comments = _rows_and_comments(text, delimiter, start)
    top = rows.texts[:2].to_pylist()
    header, is_first_row = _header(top, comments.get(start - 1, ""), delimiter)
    if is_first_row:
        rows = rows.filter(rows.line_numbers > start)
    frame = _table(rows, header, delimiter)
    if "lp__" in header:
        return from_stan(frame, comments, expected)
    return from_frame(frame, "line", expected)


def _rows_and_comments(text: IO[str], delimiter: str, start: int) -> tuple[Records, Lines]:
    numbers, texts = zip(*delimited.records(text, delimiter), strict=True)
    lines = Records(np.concatenate(numbers), pa.concat_arrays(texts))
    is_comment = matches(lines.texts, _COMMENT)
    comments = lines.filter(is_comment).by_line()
    rows = lines.filter(~is_comment & ~matches(lines.texts, EMPTY) & (lines.line_numbers >= start))
    # Phrases at the end are a footnote if an empty line comes before them.
    end = len(rows.line_numbers)
    while end > 1 and _is_phrase(rows.texts[end - 1].as_py()):
        end -= 1
    if end < len(rows.line_numbers) and rows.line_numbers[end] > rows.line_numbers[end - 1] + 1:
        rows = Records(rows.line_numbers[:end], rows.texts[:end])
    return rows, comments


def _after_title(head: Lines) -> int:
    """Lines above the header are a title if an empty line ends them, or they have fewer cells."""
    worded = list(takewhile(lambda number: _are_words(head[number]), head))
    *title, header = worded or [min(head)]
    apart = title and title[-1] < header - 1
    shorter = all(len(_filled(head[number])) < len(_filled(head[header])) for number in title)
    return header if apart or shorter else min(head)


def _filled(line: str) -> list[str]:
    return re.findall(r'[^\t;,|" ][^\t;,|"]*', line)


def _is_phrase(line: str) -> bool:
    return " " in line and _are_words(line)


def _are_words(line: str) -> bool:
    """Whether no cell is a number, no word a decimal, and most words not numbers at all."""
    words = line.split()
    numbers = list(filter(_VALUE.fullmatch, words))
    few = 2 * len(numbers) < len(words) and all(map(_WHOLE.fullmatch, numbers))
    return few and not any(_VALUE.fullmatch(cell.strip()) for cell in _filled(line))


def _header(top: list[str], comment: str, delimiter: str) -> tuple[list[str], bool]:
    """The columns' names, if they have any, and whether the first row holds them.

    `top` are the first two rows, and `comment` is the one right above them.
    """
    # Unquoted, theta[1,2] would be two cells.
    lines = [comment.lstrip("# "), *top]
    lines = [
        line if '"' in line else re.sub(r"[\w.]+\[[^]]*\]", r'"\g<0>"', line) for line in lines
    ]
    if lines[0].count('"') % 2:  # A comment with an open quote is no header.
        lines[0] = ""
    names, cells, *second = divided(dict(enumerate(lines)), delimiter).values()
    # pandas numbers the columns that have no names, which no row of real draws resembles.
    filled = list(filter(None, cells))
    numbered = filled == list(map(str, range(len(filled))))
    if numbered and cells[0]:  # Whole numbers beneath show that they are draws after all.
        beneath = second[0] if second else cells
        numbered = not any(map(_WHOLE.fullmatch, beneath))
    if numbered or _are_names(cells) or not any(map(_VALUE.fullmatch, cells)):
        return cells, True
    # numpy.savetxt writes its header as a comment.
    return names if _are_names(names) and len(names) == len(cells) else [], False


def _are_names(cells: list[str]) -> bool:
    return any(fold(cell) in CHAIN + DRAW or cell.endswith("]") for cell in cells)


def _table(rows: Records, header: list[str], delimiter: str) -> Any:
    """The rows as a DataFrame whose index is the line number."""
    if not len(rows.line_numbers):
        raise ValueError("there is a header, but no draws")
    first = rows.texts[0].as_py()
    if not header and matches(rows.texts, r"^\s*-?\d+,\d+(e-?\d+)?\s*$").all():
        raise ValueError(f"{first!r} could be one number or two: add a header")
    (cells,) = delimited.rows(rows.texts[:1], delimiter)
    if delimiter == " " and header and len(cells) == 1:
        header = [" ".join(header)]
    elif header and len(header) == len(cells) - 1:
        if first.startswith('"') and cells[-1]:
            header = ["", *header]  # R's write.table gives the row names no title.
        elif not cells[-1].strip():
            header = [*header, ""]
    if not header:  # The columns are numbered, but for the empty one after a trailing delimiter.
        header = list(map(str, range(len(cells))))
        if not cells[-1].strip():
            header[-1] = ""
    columns, widths = delimited.columns(rows.texts, delimiter, len(header), range(len(header)))
    ragged = np.flatnonzero(widths != len(header))
    if ragged.size:
        at = int(ragged[0])
        raise ValueError(
            f"line {rows.line_numbers[at]} has {counted(widths[at], 'cell')} where {len(header)} "
            f"should be: {shown(rows.texts[at].as_py())}"
        )
    mark = _decimal_mark_of(list(columns.values()), delimiter)
    table = pa.table({str(at): _typed(texts, mark) for at, texts in columns.items()})
    return table.to_pandas().set_axis(header, axis="columns").set_axis(rows.line_numbers)


def _decimal_mark_of(columns: list[Any], delimiter: str) -> str | None:
    """The decimal mark that the first rows show, or else that goes with the delimiter."""
    length = _SAMPLE // len(columns) + 1
    cells = [tidy(cell) for texts in columns for cell in texts[:length].to_pylist()]
    if mark := decimal_mark(cells):
        return mark
    if delimiter == ";" and len(columns) > 1 and "." not in "".join(cells):
        return ","
    return "." if delimiter == "," else None


def _typed(texts: Any, mark: str | None) -> Any:
    """A column as numbers, if it is. Arrow rounds correctly, so a draw keeps its last bit."""
    digits = texts = pc.utf8_trim_whitespace(texts)
    if mark == ",":
        # A point then separates thousands, and must not pass the cast.
        digits = pc.replace_substring(pc.replace_substring(texts, ".", " "), ",", ".")
    for kind in (pa.int64(), pa.float64(), pa.bool_()):
        with suppress(pa.ArrowInvalid):
            digits[:1].cast(kind)  # A cast reads the whole column before it fails.
            return digits.cast(kind)
    cells = texts.dictionary_encode()
    respelled = [_respelled(cell, mark) for cell in cells.dictionary.to_pylist()]
    return pa.array(respelled).take(cells.indices)


def _respelled(cell: str, mark: str | None) -> str:
    """A number as Python writes it. Anything else stays as it is."""
    text = tidy(cell).replace("−", "-")
    sign = "-" if text.startswith("-") else ""
    digits = sign + ungrouped(text.removeprefix(sign), mark, "draw")
    if not NUMBER.fullmatch(digits):
        return cell
    return digits.replace(",", ".") if mark == "," else digits
