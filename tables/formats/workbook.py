"""Open one sheet of an Excel or OpenDocument workbook."""

import csv
import io
from collections.abc import Sequence
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
)

from ...problems.errors import InputError, Remedy
from ...problems.validation import counted
from ..cells import NUMBER, as_text, fold
from .layout import HEAD_LINES
from .sheet import MERGED, UNCALCULATED, Sheet, Wanted
from .text import read_text
from .workbook_xml import Unreported, unreported

MAX_CELLS = 50_000_000
"""Rows times columns, from a sheet's first cell in use to its last."""


def read_workbook(file: IO[bytes], name: str, wanted: Wanted) -> Sheet:
    """Open the wanted sheet, or the only one that has the wanted columns."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        title = _chosen(book, wanted)
        extras = unreported(file, title)
        rows = _rows(book, title, extras)
    except CalamineError as error:
        raise ValueError(f"cannot read this as a workbook: {error}") from None
    # As CSV with a line for each row, a sheet gets the same care over titles and notes.
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    text.seek(0)
    table = read_text(text, f"sheet {title!r} of {name}", wanted, [","])
    table.unit = "row"
    if extras.hidden_rows:
        hidden = counted(extras.hidden_rows, "hidden row")
        table.notes.append(f"Read the whole sheet whatever its filter, including {hidden}.")
    return table


def _chosen(book: CalamineWorkbook, wanted: Wanted) -> str:
    titles = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if not titles:
        raise ValueError("the workbook has no sheet of cells")
    if wanted.sheet is not None:
        chosen = [title for title in titles if fold(title) == fold(str(wanted.sheet))]
    else:
        chosen = [title for title in titles if _has(book, title, wanted.columns)]
        # Where no sheet has the columns, the error should list those that there are.
        chosen = chosen or [title for title in titles if _has(book, title, ())] or titles[:1]
    if len(chosen) != 1:
        fault = "several sheets hold data" if chosen else f"no sheet is {wanted.sheet!r}"
        raise InputError(f"{fault}: choose among {titles} with ", Remedy("sheet"))
    return chosen[0]


def _has(book: CalamineWorkbook, title: str, names: Sequence[str]) -> bool:
    """Whether a sheet has data, and these names in one of its first rows."""
    rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=HEAD_LINES)
    wanted = set(map(fold, names))
    return any(wanted <= {fold(as_text(cell)) for cell in row} for row in rows)


def _rows(book: CalamineWorkbook, title: str, extras: Unreported) -> list[list[str]]:
    """A sheet's cells as text. A label that is merged down a column stands in each of its rows."""
    try:
        page = book.get_sheet_by_name(title, load_merged_cells=True)
        merges = page.merged_cell_ranges
    except MergedCellsNotSupported:
        page = book.get_sheet_by_name(title, load_merged_cells=False)
        merges = list(extras.merges)
    top, left = page.start or (0, 0)
    rows = [[""] * page.width for _ in range(top)] + _texts(page)
    for row, column in extras.formulas:
        at = column - left
        if 0 <= at < page.width:
            rows.extend([""] * page.width for _ in range(row + 1 - len(rows)))
            rows[row][at] = UNCALCULATED
    for (first, column), (last, _) in merges:
        at = column - left
        if first < len(rows) and 0 <= at < page.width:
            value = rows[first][at]
            for cells in rows[first + 1 : last + 1]:
                cells[at] = MERGED + value if NUMBER.fullmatch(value) else value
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
