"""Recognise the rows that some exports put under the header: questions, units, identifiers."""

import re

from ..cells import is_number_or_flip
from ..formats.sheet import Chunk, Sheet
from .columns import Columns
from .options import Rules, not_data

_SAMPLE = 200
"""The rows that the first is set against."""
_HEADING = re.compile(
    r"\S+ .*[?:？]( - .*)?|(open-ended )?response|\(.+\)|\[.+\]|[-–#%]|counts?|number|no\.",
    re.IGNORECASE,
)


def header_rows(sheet: Sheet, head: Chunk, columns: Columns, rules: Rules) -> int:
    """How many of the first rows continue the header.

    There are two signs: a row is worded as a heading, and it has words above a column of figures.
    With both it is left out. With one it could be an answer, and is refused.
    """
    cells = head.sample(_SAMPLE)
    for row, text in enumerate(cells[columns.used[0]][:2]):
        if text.startswith('{"ImportId"'):  # Qualtrics ends its header with such a row.
            return row + 1
    first = {at: cells[at][0] for at in columns.used if not rules.is_missing(cells[at][0])}
    if sheet.header is None or not first:
        return 0
    for column, text in first.items():
        if is_number_or_flip(text) or rules.keeps(text) or text in cells[column][1:]:
            return 0
    worded = any(map(_HEADING.fullmatch, first.values()))
    # In a single column, a word among numbers is judged with the other faces.
    above_figures = sheet.width > 1 and any(_tops_figures(each, rules) for each in cells.values())
    if worded and above_figures:
        return 1
    if (worded or above_figures) and not columns.counts:
        raise not_data(
            sheet.place(head.row_numbers[0]), next(iter(first.values())), "a second header"
        )
    return 0


def _tops_figures(texts: list[str], rules: Rules) -> bool:
    """Whether a cell with no digit stands above numbers, dates or identifiers."""
    top, *beneath = texts
    filled = {text for text in beneath if not rules.is_missing(text)}
    could_be_a_gap = rules.is_missing(top) and len(filled) < len(beneath)
    figures = len(filled) > 1 and all(re.search(r"\d", text) for text in filled)
    return figures and not could_be_a_gap and not re.search(r"\d", top)
