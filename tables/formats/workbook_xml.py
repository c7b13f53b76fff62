"""What calamine does not report: formulas with no stored value, and merged cells in .ods.

openpyxl could find the first, but only by reading a sheet twice, and it does not read .ods.
"""

import posixpath
import re
import zipfile
from typing import IO
from xml.etree import ElementTree

Cell = tuple[int, int]
"""A row and a column, from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def unreported(file: IO[bytes], title: str) -> tuple[list[Cell], list[tuple[Cell, Cell]]]:
    """A sheet's uncalculated cells, and the corners of its merged ranges if it is in an .ods."""
    if not zipfile.is_zipfile(file):
        return [], []
    try:
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _xlsx(archive, title), []
            return _ods(archive, title) if "content.xml" in archive.namelist() else ([], [])
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"cannot read this as a workbook: {error}") from None


def _xlsx(archive: zipfile.ZipFile, title: str) -> list[Cell]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[title]
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    content = archive.read(posixpath.join("xl", target).lstrip("/"))
    if not re.search(rb"<(\w+:)?f[ >/]", content):
        return []
    stored: dict[Cell, str | None] = {}
    row = -1
    for line in ElementTree.fromstring(content).iterfind(".//{*}row"):
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line:
            column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                text = cell.get("t") in ("str", "inlineStr")
                stored[row, column] = cell.findtext("{*}v") or ("" if text else None)
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out.
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    placeholders = stale and set(stored.values()) == {"0"}
    return [cell for cell, value in stored.items() if value is None or placeholders]


def _column(reference: str) -> int:
    """The column of a cell such as AB7."""
    letters = reversed(reference.rstrip("0123456789"))
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(letters)) - 1


def _ods(archive: zipfile.ZipFile, title: str) -> tuple[list[Cell], list[tuple[Cell, Cell]]]:
    content = archive.read("content.xml")
    if b":formula=" not in content and b"rows-spanned" not in content:
        return [], []
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = {each.get(f"{_TABLE}name"): each for each in tables}[title]
    formulas, merges, row = [], [], 0
    for line in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in line:
            if f"{_TABLE}formula" in cell.attrib and not (cell.get(_VALUE_TYPE) or len(cell)):
                formulas.append((row, column))
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(line.get(f"{_TABLE}number-rows-repeated", 1))
    return formulas, merges
