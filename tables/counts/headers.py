"""Recognise the rows that some exports put under the header: questions, units, identifiers."""

import re

from ..cells import fold, is_number_or_flip
from ..formats.sheet import Chunk, Sheet
from .columns import Columns
from .options import Rules, not_data

_MOST = 3
"""The most rows that continue a header."""
_SAMPLE = 200
"""The rows that they are set against."""
_HEADING = re.compile(
    r"\S+ .*[?:？]( - .*)?|(open-ended )?response|\{\"importid\":.*|\(.+\)|\[.+\]", re.IGNORECASE
)
_UNITS = {"-", "–", "#", "%", "count", "counts", "number", "no."}


def last_header_row(sheet: Sheet, head: Chunk, columns: Columns, rules: Rules) -> int:
    """The number of the last row that continues the header, or 0 if none does."""
    if sheet.header is None:
        return 0
    cells = {
        column: [" ".join(text.split()) for text in head.texts(column)[:_SAMPLE].to_pylist()]
        for column in head.cells
    }
    used, last = [*columns.labels, *columns.numbers], 0
    for row in range(min(_MOST, len(head.numbers) - 1)):
        own = {at: cells[at][row] for at in used if not rules.is_missing(cells[at][row])}
        if not own or any(
            is_number_or_flip(text) or rules.keeps(text) or text in cells[at][row + 1 :]
            for at, text in own.items()
        ):
            break
        worded = any(map(_HEADING.fullmatch, own.values())) or set(own.values()) <= _UNITS
        unlike = any(_is_unlike(texts[row], texts[row + 1 :], rules) for texts in cells.values())
        if sheet.width == 1:
            unlike = False  # A word among numbers is judged with the other faces.
        unlike |= all(_is_wordier(texts[row], texts[row + 1 :]) for texts in cells.values())
        echoes = any(
            _letters(texts[row]) == _letters(sheet.header[at]) != ""
            and texts[row] not in texts[row + 1 :]
            for at, texts in cells.items()
        )
        # Qualtrics ends its header with a row of {"ImportId": ...}.
        qualtrics = any('{"ImportId"' in text for at in used for text in cells[at][row : row + 2])
        # In a frequency table, a label with a blank count is no sign of a header by itself.
        doubtful = worded or echoes or (unlike and not columns.counts)
        if qualtrics or worded + unlike + echoes > 1:
            last = int(head.numbers[row])
        elif doubtful and columns.outcome in own and own.keys().isdisjoint(columns.counts):
            raise not_data(sheet.where(head.numbers[row]), own[columns.outcome], "a second header")
        else:
            break
    return last


def _is_unlike(text: str, beneath: list[str], rules: Rules) -> bool:
    """Whether words stand at the top of a column of numbers, dates or identifiers."""
    values = [each for each in beneath if not rules.is_missing(each) and "ImportId" not in each]
    if not values or not all(re.search(r"\d", value) for value in values):
        return False
    if not text:
        return len(set(values)) == len(beneath) > 2 and all(map(str.isdigit, values))
    return not (rules.is_missing(text) or re.search(r"\d", text)) and len(set(values)) > 1


def _is_wordier(text: str, beneath: list[str]) -> bool:
    """Whether a phrase stands at the top of a column of short answers that repeat."""
    longest = max(map(len, beneath))
    return " " in text and len(text) >= 2 * longest and len(set(beneath)) < len(beneath)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))
