"""Find a text table's delimiter and header among its first lines."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile

from ..problems.labels import PAIRS
from ..problems.validation import shown
from .cells import NUMBER, as_label, fold, option, tidy

DELIMITERS = ("\t", ";", ",", "|", " ")
COIN_WORDS = frozenset(chain.from_iterable(PAIRS))
HEAD_LINES = 200
_COMMENT = re.compile(r"[\s\ufeff]*#+([\s,;]|$)")
_NOT_A_TITLE = re.compile(r".?|n/?a|nan|none|null|-?inf(inity)?|#\S+")

Lines = Sequence[tuple[int, str]]


@dataclass(frozen=True)
class Layout:
    """How lines divide into cells. `start` lines come before the data, any header included."""

    delimiter: str
    header: list[str] | None
    start: int

    @property
    def width(self) -> int:
        """The number of cells in a row."""
        return len(self.header or [""])


def split(line: str, delimiter: str, width: int = 0, more: Iterable[str] = ()) -> list[str]:
    """The cells of a row. A quoted cell may run on into `more` lines."""
    if '"' in line:
        line = line.removeprefix("\ufeff")
        # The csv module's strict mode, which catches an unclosed quote, objects to padding.
        padding = rf'(?<=") +(?={re.escape(delimiter)}|$)'
        if delimiter == " ":
            line = line.strip()
        elif '" ' in line and re.search(padding, re.sub(r'"[^"]*"', '""', line)):
            line = re.sub(rf'("[^"]*")( +(?={re.escape(delimiter)}|$))?', r"\1", line)
        lines = chain([line], more)
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    if delimiter != " ":
        return line.rstrip("\n").split(delimiter)
    # Wide gaps come first, so that an aligned label may hold a space.
    words = line.split()
    if len(words) > width and len(wide := re.split(r"\s{2,}", line.strip())) == width:
        return wide
    return words


def peek(line: str, delimiter: str, width: int = 0) -> list[str]:
    """The tidied cells of a line that may be prose, with quotes that do not pair."""
    try:
        return [tidy(cell) for cell in split(line, delimiter, width)]
    except csv.Error:
        return [tidy(cell) for cell in line.split(delimiter)]


def is_comment(line: str) -> bool:
    """Whether a line starts as a comment does, and as #1 or #ff0000 does not."""
    return bool(_COMMENT.match(line))


def is_empty(line: str) -> bool:
    """Whether a line holds nothing but empty cells."""
    return not line.strip(' \t\n,;"')


def is_prose(line: str, cells: Sequence[str]) -> bool:
    """Whether a line has several words, and no cell that is a number or a flip."""
    return " " in line.strip() and not any(_is_outcome(fold(cell), ()) for cell in cells)


def content(lines: Iterable[str]) -> Lines:
    """The first lines that are neither empty nor comments, with their numbers from 1."""
    numbered = enumerate(lines, 1)
    filled = ((n, line) for n, line in numbered if not is_empty(line) and not is_comment(line))
    return list(islice(filled, HEAD_LINES))


def find_header(lines: Sequence[str], names: Sequence[str], delimiters: Sequence[str]) -> Layout:
    """The line that holds all `names`, and that the lines beneath it fit best."""
    wanted, body = set(map(fold, names)), content(lines)
    # numpy.savetxt writes its header as a comment, and "#" is a common name for a column.
    above = list(enumerate(lines[: body[0][0] - 1] if body else lines, 1))[::-1][:HEAD_LINES]
    uncommented = [(number, line.lstrip("# ")) for number, line in above]
    for candidates in (body, [*above, *uncommented]):
        ranked = []
        for number, line in candidates:
            for delimiter in delimiters:
                for cells in _readings(line, delimiter):
                    layout = Layout(delimiter, cells, number)
                    if wanted <= set(map(fold, cells)) and not _is_a_row(layout, body):
                        ranked.append((_rank(layout, body), layout))
        if ranked:
            best = max(ranked, key=lambda pair: pair[0])[1]
            best = _with_row_names(best, body)
            return best if best.width > 1 else Layout(",", best.header, best.start)
    return likely_table(body, delimiters) or Layout(",", peek(body[0][1], ","), body[0][0])


def likely_table(body: Lines, delimiters: Sequence[str]) -> Layout | None:
    """The layout that divides most lines into the same number of cells, if there is one."""
    for delimiter in delimiters:
        rows = [peek(line, delimiter) for _, line in body]
        widths = list(map(len, rows))
        width = max(widths, key=widths.count)
        if width > 1 and widths.count(width) >= len(rows) * (1 if delimiter == " " else 0.5):
            fitting = [at for at, cells in enumerate(rows) if len(cells) == width]
            at = next((at for at in fitting if all(rows[at][1:])), fitting[0])
            return Layout(delimiter, rows[at], body[at][0])
    return None


def find_list(lines: Sequence[str], known: Collection[str], delimiters: Sequence[str]) -> Layout:
    """The layout of a file whose column was not named. `known` labels are never a header."""
    body = content(lines)
    values = [fold(line.strip().strip('"')) for _, line in body]
    prose = list(takewhile(lambda value: not _is_outcome(value, known), values))
    rest = values[len(prose) :]
    numbers = all(NUMBER.fullmatch(value) and "," not in value for value in rest)
    if rest and (numbers or COIN_WORDS.issuperset(rest)):
        could_be_labels = any(map(_NOT_A_TITLE.fullmatch, prose))
        if prose and len(set(prose)) == len(prose) <= len(rest) and not could_be_labels:
            number, line = body[len(prose) - 1]
            return Layout(",", [tidy(line).strip('"')], number)
    elif not set(values) <= set(known) and (table := likely_table(body, delimiters)):
        raise unnamed(table.header or [])
    for number, line in body:
        words = re.split(r"[\s;|]+", fold(line))
        if len(words) > 1 and all(_is_outcome(word, ()) for word in words):
            raise ValueError(f"line {number} has several values, {shown(tidy(line))}: give one")
    return Layout(",", None, 0)


def one_line_list(line: str) -> list[str] | None:
    """The values in a file of one line, such as "3, 1, 4" or "HHTH"."""
    line = line.strip()
    if re.fullmatch("[HhTt]{2,}", line):
        return list(line)
    delimiter = next((mark for mark in DELIMITERS if mark in line), None)
    if delimiter is None:
        return None
    values = peek(line, delimiter)
    # "7,3" could be two counts or a decimal, and "1,234,567" one number.
    if len(values) == 2 or re.fullmatch(r"\d{1,3}([, ]\d{3})+", line):
        raise ValueError(f"cannot tell how to divide {shown(line)}: put one value on each line")
    return values


def unnamed(columns: Sequence[str]) -> ValueError:
    """The error for a table of several columns, none of which was chosen."""
    return ValueError(f"name a column with {option('column')}; {listing(columns)}")


def listing(columns: Sequence[str]) -> str:
    """A table's columns, for an error message."""
    more = f" and {len(columns) - 60:,} more" if len(columns) > 60 else ""
    return f"the columns are {', '.join(map(shown, columns[:60]))}{more}"


def _is_outcome(value: str, known: Collection[str]) -> bool:
    return bool(NUMBER.fullmatch(value)) or value in COIN_WORDS or as_label(value) in known


def _readings(line: str, delimiter: str) -> list[list[str]]:
    readings = [peek(line, delimiter)]
    if delimiter == " " and '"' not in line:
        readings.append([tidy(cell) for cell in re.split(r"\s{2,}", line.strip())])
    return readings


def _with_row_names(found: Layout, body: Lines) -> Layout:
    """R's write.table and a printed DataFrame number the rows, in a column with no title."""
    lines = [line for number, line in body if number > found.start]
    if len(lines) < 2 or not (found.delimiter == " " or lines[0].startswith('"')):
        return found
    rows = [peek(line, found.delimiter, found.width + 1) for line in lines]
    for first in (0, 1):
        if all(len(r) == found.width + 1 and r[0] == str(n) for n, r in enumerate(rows, first)):
            return replace(found, header=["", *(found.header or ())])
    return found


def _is_a_row(candidate: Layout, body: Lines) -> bool:
    """Whether a would-be header stands among the data, as when a value is named for a column."""
    cells = candidate.header or []
    rows = {n: peek(line, candidate.delimiter, candidate.width) for n, line in body}
    rows = {n: row for n, row in rows.items() if len(row) == candidate.width}
    above = rows.pop(candidate.start - 1, None)
    if above is None or not all(above[1:]):
        return False
    recurs = any(
        cell and cell in (cells[at], above[at])
        for row in rows.values()
        if row != cells
        for at, cell in enumerate(row)
    )
    return recurs or any(map(NUMBER.fullmatch, cells))


def _rank(candidate: Layout, body: Lines) -> tuple[int, bool]:
    """Order candidates, since a title may mention a column's name too."""
    cells, delimiter = candidate.header or [], candidate.delimiter
    beneath = [line for number, line in body if number > candidate.start][:20]
    fitting = sum(len(peek(line, delimiter, len(cells))) == len(cells) for line in beneath)
    if len(cells) == 1:
        return 2, True
    kind = 0 if 2 * fitting < len(beneath) else 1 if delimiter == " " else 3
    return kind, any(cells[1:])
