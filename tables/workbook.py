"""Open one sheet of an Excel or OpenDocument workbook."""

import csv
import io
from collections.abc import Collection, Sequence
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
)

from .cells import NUMBER, as_text, fold, option
from .chunks import Sheet
from .delimited import read_delimited
from .layout import HEAD_LINES

MAX_CELLS = 50_000_000
"""Rows times columns, from a sheet's first cell in use to its last."""


def read_workbook(
    file: IO[bytes], name: str, names: Sequence[str], known: Collection[str], sheet: str | None
) -> Sheet:
    """Open the sheet with this name, or the only one that has the columns `names`."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        title = _chosen(book, sheet, names)
        rows = _rows(book, title)
    except CalamineError as error:
        raise ValueError(f"cannot read this as a workbook: {error}") from None
    # As CSV with a line for each row, a sheet gets the same care over titles and totals.
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    text.seek(0)
    table = read_delimited(text, f"sheet {title!r} of {name}", names, known, [","])
    table.unit = "row"
    return table


def _chosen(book: CalamineWorkbook, sheet: str | None, names: Sequence[str]) -> str:
    titles = book.sheet_names
    if sheet is not None:
        chosen = [title for title in titles if fold(title) == fold(str(sheet))]
    else:
        chosen = [title for title in titles if _has(book, title, names)]
        # Where no sheet has the columns, the error should list those that there are.
        chosen = chosen or [title for title in titles if _has(book, title, ())] or titles[:1]
    if len(chosen) != 1:
        fault = "several sheets hold data" if sheet is None else f"no sheet is {sheet!r}"
        raise ValueError(f"{fault}: choose among {titles} with {option('sheet')}")
    return chosen[0]


def _has(book: CalamineWorkbook, title: str, names: Sequence[str]) -> bool:
    """Whether a sheet has data, and these names in one of its first rows."""
    rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=HEAD_LINES)
    wanted = set(map(fold, names))
    return any(wanted <= {fold(as_text(cell)) for cell in row} for row in rows)


def _rows(book: CalamineWorkbook, title: str) -> list[list[str]]:
    """A sheet's cells as text. A label that is merged down a column stands in each of its rows."""
    try:
        page = book.get_sheet_by_name(title, load_merged_cells=True)
        merges = page.merged_cell_ranges
    except MergedCellsNotSupported:
        page, merges = book.get_sheet_by_name(title, load_merged_cells=False), []
    top, left = page.start or (0, 0)
    rows: list[list[str]] = [[] for _ in range(top)] + _texts(page)
    for (first, column), (last, _) in merges:
        if top <= first < len(rows) and 0 <= (at := column - left) < page.width:
            # A number may be a count, which would be added once for each row.
            for row in rows[first : last + 1] if not NUMBER.fullmatch(rows[first][at]) else ():
                row[at] = rows[first][at]
    return rows


def _texts(page: CalamineSheet) -> list[list[str]]:
    if page.height * page.width > MAX_CELLS:
        raise ValueError(
            f"the sheet's {page.height:,} rows of {page.width:,} cells are past the limit of "
            f"{MAX_CELLS:,} cells: save it as CSV"
        )
    return [
        [cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row]
        for row in page.to_python(preserve_errors=True)
    ]
