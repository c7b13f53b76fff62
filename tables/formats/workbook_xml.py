"""What calamine does not report: formulas with no stored value, hidden rows, merges in .ods.

openpyxl could find the first two, but only by reading a sheet twice, and it does not read .ods.
"""

import posixpath
import re
import zipfile
from collections.abc import Sequence
from typing import IO, NamedTuple
from xml.etree import ElementTree

Cell = tuple[int, int]
"""A row and a column, from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


class Unreported(NamedTuple):
    """A sheet's uncalculated cells, how many rows it hides, and the corners of merged ranges."""

    formulas: Sequence[Cell] = ()
    hidden_rows: int = 0
    merges: Sequence[tuple[Cell, Cell]] = ()


def unreported(file: IO[bytes], title: str) -> Unreported:
    """What the XML of an .xlsx or .ods file says of a sheet."""
    if not zipfile.is_zipfile(file):
        return Unreported()
    try:
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _xlsx(archive, title)
            return _ods(archive, title) if "content.xml" in archive.namelist() else Unreported()
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"cannot read this as a workbook: {error}") from None


def _xlsx(archive: zipfile.ZipFile, title: str) -> Unreported:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[title]
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    content = archive.read(posixpath.join("xl", target).lstrip("/"))
    hidden_rows = len(re.findall(rb"""[<:]row [^>]*hidden=["'](?:1|true)""", content))
    if not re.search(rb"<(\w+:)?f[ >/]", content):
        return Unreported(hidden_rows=hidden_rows)
    stored: dict[Cell, str | None] = {}
    # A row or a cell that does not state its position, "r", comes right after the one before.
    row = -1
    for line in ElementTree.fromstring(content).iterfind(".//{*}row"):
        row = int(line.attrib["r"]) - 1 if "r" in line.attrib else row + 1
        column = -1
        for cell in line:
            column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                is_text = cell.get("t") in ("str", "inlineStr")
                stored[row, column] = cell.findtext("{*}v") or ("" if is_text else None)
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out.
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    placeholders = stale and set(stored.values()) == {"0"}
    formulas = [cell for cell, value in stored.items() if value is None or placeholders]
    return Unreported(formulas, hidden_rows)


def _column(reference: str) -> int:
    """The column of a cell such as AB7."""
    letters = reversed(reference.rstrip("0123456789"))
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(letters)) - 1


def _ods(archive: zipfile.ZipFile, title: str) -> Unreported:
    content = archive.read("content.xml")
    if not re.search(rb":formula=|rows-spanned|:visibility=", content):
        return Unreported()
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = {each.get(f"{_TABLE}name"): each for each in tables}[title]
    formulas, merges = [], []
    row = hidden_rows = 0
    for line in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in line:
            if f"{_TABLE}formula" in cell.attrib and not (cell.get(_VALUE_TYPE) or len(cell)):
                formulas.append((row, column))
            height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            if height > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        repeats = int(line.get(f"{_TABLE}number-rows-repeated", 1))
        row += repeats
        if line.get(f"{_TABLE}visibility", "visible") != "visible":
            hidden_rows += repeats
    return Unreported(formulas, hidden_rows, merges)
