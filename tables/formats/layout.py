"""Find a text table's delimiter and header among its first lines.

The user has named some columns, so the header is a line that holds those names under some
delimiter. Where several lines or delimiters would do, the rows beneath decide.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import StringIO

import pyarrow as pa

from ..cells import NUMBER, fold, tidy
from . import delimited

HEAD_LINES = 200
"""Filled lines among which the header is sought."""
_MOST_ABOVE = 10_000
"""Lines searched for the first of those, comments and empty lines included."""
COMMENT = r'^[\s"\x{feff}]*#+(?:[\s,;]|$)'
"""How a comment starts, and #1, #ff0000 and #N/A do not."""
_EMPTY_PARTS = (
    r"\|(?: ?:?-+:? ?\|)+",  # |--|:-:|
    r'[\s\xa0\x{3000},;|"\x{feff}\x1a]',  # , ,""
    r"[+:]?[-=]{3,}[+:]?",  # +---+
    r"```\w*",
    r"<(?:chr|int|dbl|fct|lgl|ord|date|dttm)>",
)
EMPTY = f"^(?:{'|'.join(_EMPTY_PARTS)})*$"
"""A row of empty cells, a rule, Markdown's fence, or the types that R prints under a header."""
_ROWS = r"rows?|zeilen?|lignes?|filas?|rig[ah]e?|linhas?|rad(?:er)?|строк[аи]?|行|행"
FOOTER = (
    rf"^\s*(?:\(\d+ (?:{_ROWS})(?:\(s\))?(?: affected)?\)"
    r"|\d+ rows? (?:in set|selected|returned)\b.*"
    r"|\[\d+ rows x \d+ columns\]|(?:Name: .*, )?dtype: \w+|Time: [\d.]+ ms)[\s,;]*$"
)
"""What database shells and pandas print beneath a table."""
ELISION = (
    r"^\s*(?:(?:\.{2,3}|…)(?:\s+(?:\.{2,3}|…))+\s*$|#.{0,12} [\d,]+ more rows?\b"
    r"|\[ reached .*max\.print|(?:Name: .*, )?Length: \d+, dtype)"
)
"""What pandas and R print in place of the rows that they do not show."""

Grid = dict[int, list[str]]
"""Rows of cells, by line number."""


@dataclass(frozen=True)
class TextLayout:
    """How a text divides into cells. The data come after line `start`."""

    delimiter: str
    header: list[str] | None
    start: int
    last_may_be_blank: bool = False
    """Whether the last titled column has blanks, which would hide a shift of cells into it."""
    run_together: str | None = None
    """Where a line holds several values, a pattern for one value and what follows it."""

    @property
    def width(self) -> int:
        """The number of cells in a row."""
        return len(self.header or [""])


class Head:
    """The first lines of a text, and how each delimiter divides them."""

    def __init__(self, block: str, delimiters: Sequence[str] = delimited.DELIMITERS) -> None:
        lines = block.split("\n", _MOST_ABOVE)[:_MOST_ABOVE]
        texts = pa.array(lines)
        comments = delimited.matches(texts, COMMENT)
        filled = ~(comments | delimited.matches(texts, f"{EMPTY}|{FOOTER}"))
        self.body = {at + 1: lines[at] for at in filled.nonzero()[0][:HEAD_LINES].tolist()}
        """The lines that are neither empty nor comments, by number."""
        if not self.body:
            raise ValueError("there are no data")
        self.above = {at + 1: lines[at] for at in comments[: min(self.body)].nonzero()[0].tolist()}
        """The comments that come before them."""
        self._text = "\n".join(lines[: max(self.body)])
        self.delimiters = [mark for mark in delimiters if mark in self._text] or [","]
        self._grids: dict[str, Grid] = {}

    def grid(self, delimiter: str) -> Grid:
        """The cells of the body's rows."""
        if delimiter not in self._grids:
            texts: dict[int, str] = {}
            for block in delimited.records(StringIO(self._text), delimiter, strict=False):
                texts |= block.by_line()
            kept = {number: texts[number] for number in self.body if number in texts}
            self._grids[delimiter] = divided(kept, delimiter)
        return self._grids[delimiter]

    def beneath(self, layout: TextLayout) -> Grid:
        """The rows of the body that come after a header."""
        return {n: row for n, row in self.grid(layout.delimiter).items() if n > layout.start}


def divided(records: dict[int, str], delimiter: str) -> Grid:
    """The tidied cells of a few records."""
    rows = delimited.rows(pa.array(list(records.values()), pa.string()), delimiter)
    return {number: list(map(tidy, row)) for number, row in zip(records, rows, strict=True)}


def trimmed(cells: Sequence[str]) -> list[str]:
    """Cells without the blanks that trailing delimiters leave."""
    filled = [at for at, cell in enumerate(cells) if cell]
    return list(cells[: max(filled, default=0) + 1])


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells, or 0 if there are no rows."""
    return next((width for width, _ in Counter(map(len, rows)).most_common(1)), 0)


def find_header(head: Head, names: Sequence[str]) -> TextLayout:
    """The line that holds all `names`, and that the lines beneath it fit best."""
    wanted = set(map(fold, names))
    delimiters = dict.fromkeys([*head.delimiters, ","])

    def candidates(grids: Iterable[tuple[str, Grid]]) -> list[TextLayout]:
        return [
            TextLayout(delimiter, cells, number)
            for delimiter, grid in grids
            for number, cells in grid.items()
            if wanted <= set(map(fold, cells))
            and not _is_a_row(cells, number, head.grid(delimiter))
        ]

    found = candidates((mark, head.grid(mark)) for mark in delimiters)
    if not found:
        # numpy.savetxt writes its header as a comment, and "#" is a common name for a column.
        comments = {
            number: line
            for number, line in reversed(head.above.items())
            if all(name in fold(line) for name in wanted) and line.count('"') % 2 == 0
        }
        bare = {number: line.lstrip("# ") for number, line in comments.items()}
        found = candidates(
            (mark, divided(lines, mark)) for mark in delimiters for lines in (comments, bare)
        )
    if not found:
        # The error that follows should list the columns that there are.
        first, cells = next(iter(head.grid(",").items()))
        return likely_table(head) or TextLayout(",", cells, first)
    # Row numbers that count up settle how a printed table divides.
    numbered = next(filter(None, (_with_row_names(each, head) for each in found)), None)
    best = numbered or _fitted(max(found, key=lambda each: _rank(each, head)), head)
    return best if best.width > 1 else replace(best, delimiter=",")


def likely_table(head: Head) -> TextLayout | None:
    """The layout that divides most lines into the same number of cells, if there is one."""
    for delimiter in head.delimiters:
        grid = head.grid(delimiter)
        width = usual_width(grid.values())
        fitting = [number for number, cells in grid.items() if len(cells) == width]
        # Spaces divide any sentence, so they count only if every line fits.
        share = 1 if delimiter.startswith(" ") else 0.5
        if width > 1 and len(fitting) >= share * len(grid):
            start = next((number for number in fitting if all(grid[number][1:])), fitting[0])
            return TextLayout(delimiter, grid[start], start)
    return None


def _with_row_names(found: TextLayout, head: Head) -> TextLayout | None:
    """The layout with one more column, if rows are numbered as by R or a printed DataFrame."""
    beneath = head.beneath(found)
    rows = list(beneath.values())
    if len(rows) < 2 or not all(len(row) == found.width + 1 and row[-1] for row in rows):
        return None
    names = [row[0] for row in rows]
    if not all(map(str.isdigit, names)) or len(set(names)) < len(names):
        return None
    quoted = all(head.body[number].startswith('"') for number in [*beneath][:2])
    counting = any(names == list(map(str, range(start, start + len(names)))) for start in (0, 1))
    # A filtered frame keeps its old numbers, and leaves room for them before the first title.
    indented = head.body.get(found.start, "").startswith(delimited.WIDE_GAP)
    printed = found.delimiter.startswith(" ") and (counting or indented)
    return replace(found, header=["", *(found.header or [])]) if quoted or printed else None


def _fitted(found: TextLayout, head: Head) -> TextLayout:
    """The layout with a title, if only a blank one, for each cell of the usual row."""
    header = found.header or []
    rows = head.beneath(found).values()
    titles = trimmed(header)
    width = usual_width(row for row in rows if len(trimmed(row)) <= len(header)) or len(header)
    last_blank = any(not row[len(titles) - 1] for row in rows if len(row) == width >= len(titles))
    titles += [""] * (width - len(titles))
    header = header if len(header) == width else titles
    return replace(found, header=header, last_may_be_blank=last_blank)


def _is_a_row(cells: list[str], start: int, grid: Grid) -> bool:
    """Whether a would-be header stands among the data, as when a value is named for a column."""
    rows = {number: row for number, row in grid.items() if len(row) == len(cells)}
    above = rows.pop(start - 1, None)
    if above is None or not all(above[1:]):
        return False
    # A header's titles do not come again in their columns, but a row's values often do.
    recurs = any(
        cell and cell in (cells[at], above[at])
        for row in rows.values()
        if row != cells
        for at, cell in enumerate(row)
    )
    return recurs or any(map(NUMBER.fullmatch, cells))


def _rank(candidate: TextLayout, head: Head) -> tuple[bool, ...]:
    """Order candidates, since a title may mention a column's name too.

    The best is a delimited header that most rows fit, then a lone title, then an aligned header
    that most rows fit.
    """
    cells = candidate.header or []
    rows = head.beneath(candidate).values()
    fits = [len(trimmed(row)) <= len(cells) and len(row) >= len(trimmed(cells)) for row in rows]
    is_lone = len(cells) == 1
    is_aligned = candidate.delimiter.startswith(" ")
    most_fit = not is_lone and 2 * sum(fits) >= len(fits)
    tie_break = is_lone or (all(fits) if is_aligned else any(cells[1:]))
    return most_fit and not is_aligned, is_lone, most_fit, tie_break
