"""Draws in text: CmdStan's CSV files, plain CSV, and bare grids of numbers."""

import csv
import math
import re
from itertools import takewhile
from typing import IO, Any

import pyarrow.csv

from ..problems.coin import counted
from ..problems.validation import shown
from .cells import fold, tidy
from .draw_file import DrawFile
from .draw_frames import CHAIN, DRAW, from_frame

_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")
_VALUE = re.compile(r"[-+]?((\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+")

Lines = dict[int, str]


def read_text(text: IO[str]) -> DrawFile:
    """The draws in a text file, without any warm-up that Stan saved."""
    rows: Lines = {}
    comments: Lines = {}
    for number, line in enumerate(text, 1):
        if "\0" in line:
            raise ValueError("this is not text, NetCDF, Parquet or .npy: it has null bytes")
        if line.strip(" \t\n,;"):
            (comments if line.lstrip(' \t"').startswith("#") else rows)[number] = line.strip(" \n")
    if not rows:
        raise ValueError("there are no draws")
    _drop_title(rows)
    _drop_footnote(rows)
    frame = _table(rows, comments)
    if "lp__" in frame.columns:
        frame = _after_warmup(frame, comments)
    return from_frame(frame, "line")


def _drop_title(rows: Lines) -> None:
    """Lines above the header are a title if an empty line ends them, or they have fewer cells."""
    *title, header = [*takewhile(lambda number: _are_words(rows[number]), rows)] or [0]
    if title and (
        title[-1] < header - 1
        or all(len(_filled(rows[number])) < len(_filled(rows[header])) for number in title)
    ):
        for number in title:
            del rows[number]


def _drop_footnote(rows: Lines) -> None:
    """Phrases at the end are a footnote if an empty line comes before them."""
    note = [*takewhile(lambda n: " " in rows[n] and _are_words(rows[n]), reversed(rows))]
    if 0 < len(note) < len(rows) and note[-1] - 1 not in rows:
        for number in note:
            del rows[number]


def _filled(line: str) -> list[str]:
    return re.findall(r'[^\t;,|" ][^\t;,|"]*', line)


def _are_words(line: str) -> bool:
    """Whether no cell is a number, no word a decimal, and most words not numbers at all."""
    words = line.split()
    numbers = list(filter(_VALUE.fullmatch, words))
    few = 2 * len(numbers) < len(words) and all(map(_WHOLE.fullmatch, numbers))
    return few and not any(_VALUE.fullmatch(cell.strip()) for cell in _filled(line))


def _table(rows: Lines, comments: Lines) -> Any:
    """The rows as a DataFrame whose index is the line number."""
    start, first = next(iter(rows.items()))
    # A comma inside brackets or quotes belongs to a name, as in theta[1,2].
    outside = re.sub(r'"[^"]*"|\[[^]]*\]', "x", first)
    delimiter = next((mark for mark in "\t;,| " if mark in outside), ";")
    header = _header(rows, comments.get(start - 1, ""), delimiter)
    if not rows:
        raise ValueError("there is a header, but no draws")
    if not header and all(re.fullmatch(r"-?\d+,\d+([eE]-?\d+)?", row) for row in rows.values()):
        raise ValueError(f"{first!r} could be one number or two: add a header")
    width = len(_cells(next(iter(rows.values())), delimiter))
    if delimiter == " " and header and width == 1:
        header = [" ".join(header)]
    elif len(header) == width - 1 and next(iter(rows.values())).startswith('"'):
        header = ["", *header]  # R's write.table gives the row names no title.
    header = header or list(map(str, range(width)))
    if delimiter == " ":
        delimiter, rows = "\t", {n: "\t".join(_cells(row, " ")) for n, row in rows.items()}
    return _parse(rows, delimiter, len(header)).set_axis(header, axis="columns")


def _parse(rows: Lines, delimiter: str, width: int) -> Any:
    """Arrow rounds every decimal correctly, so a draw keeps its last bit."""
    for number, row in rows.items():
        found = len(_cells(row, delimiter)) if '"' in row else row.count(delimiter) + 1
        if found != width:
            raise ValueError(
                f"line {number} has {counted(found, 'cell')} where {width} should be: {shown(row)}"
            )
    body = "\n".join([*rows.values(), ""]).encode()
    decimal_comma = delimiter != "," and b"," in body and b"." not in body
    table = pyarrow.csv.read_csv(
        pyarrow.py_buffer(body),
        pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=2**26),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(null_values=[], decimal_point="," if decimal_comma else "."),
    )
    if len(table) != len(rows):
        raise ValueError("a quotation mark is never closed")
    return table.to_pandas().set_axis(list(rows))


def _header(rows: Lines, comment: str, delimiter: str) -> list[str]:
    """Take the header out of `rows`, if there is one."""
    start, first = next(iter(rows.items()))
    cells = _cells(first, delimiter)
    # pandas numbers the columns that have no names, which no row of real draws resembles.
    numbered = [cell for cell in cells if cell] == list(map(str, range(sum(map(bool, cells)))))
    if numbered and cells[0]:
        second = _cells(rows.get(start + 1, first), delimiter)
        numbered = not any(map(_WHOLE.fullmatch, second))
    if numbered or _are_names(cells) or not any(map(_VALUE.fullmatch, cells)):
        del rows[start]
        return cells
    # numpy.savetxt writes its header as a comment.
    names = _cells(comment.lstrip("# "), delimiter)
    return names if _are_names(names) and len(names) == len(cells) else []


def _are_names(cells: list[str]) -> bool:
    return any(fold(cell) in CHAIN + DRAW or cell.endswith("]") for cell in cells)


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        mark = " +" if delimiter == " " else re.escape(delimiter)
        cells = re.split(rf"{mark}(?![^[]*\])" if "[" in line else mark, line)
        return list(map(tidy, cells))
    try:
        return list(map(tidy, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))
    except csv.Error as error:
        raise ValueError(f"cannot divide {shown(line)} into cells: {error}") from None


def _after_warmup(frame: Any, comments: Lines) -> Any:
    """The rows of a Stan file that are draws from the posterior."""
    found = filter(None, map(_SETTING.match, reversed(comments.values())))
    settings = {match[1]: match[2].lower() for match in found}
    method = settings.get("method", "sample")
    if method in ("optimize", "diagnose", "log_prob"):
        raise ValueError(f"Stan's method {method!r} makes no draws")
    if method == "variational":
        return frame.iloc[1:]  # The first row is the approximation's mean.
    if not method.startswith("sampl"):
        return frame
    thin = max(int(settings.get("thin", 1)), 1)
    ends = [number for number, line in comments.items() if "Adaptation terminated" in line]
    if len(ends) > 1:
        raise ValueError(f"line {ends[1]} starts a second chain: give each chain its own file")
    warmup = int(frame.index.searchsorted(ends[0])) if ends else 0
    saved = settings.get("save_warmup") in ("1", "true")
    if saved and not warmup and settings.get("algorithm") != "fixed_param":
        if (iterations := settings.get("num_warmup", settings.get("warmup"))) is None:
            raise ValueError("the warm-up was saved, but nothing says where it ends")
        warmup = math.ceil(int(iterations) / thin)
    frame = frame.iloc[warmup:]
    promised = math.ceil(int(settings.get("num_samples", len(frame) * thin)) / thin)
    if len(frame) != promised:
        raise ValueError(
            f"Stan's settings promise {promised:,} draws after warm-up, but there are "
            f"{len(frame):,}: was the run cut short, or the file edited?"
        )
    return frame
