"""Find the layout of a bare list: a text whose column was not named.

A list has one value on each line, or its values share lines, as in "3 1 4" or "HHTH". Either kind
may have a title. A text of several columns is refused, since one of them must be named.
"""

import re
from dataclasses import replace
from itertools import takewhile

from ...problems.validation import shown
from ..cells import COIN_WORDS, NUMBER, as_label, fold, is_missing_code, is_number_or_flip, tidy
from .delimited import QUOTED, UNDIVIDED
from .layout import Head, TextLayout, likely_table, trimmed
from .sheet import Wanted, unnamed

_NOT_A_TITLE = re.compile(r".?|none|-?inf(inity)?|#\S+")
_SEPARATOR = r"[\s,;|]"
_WRAPPED = 10
"""Lines of this many numbers are a wrapped list: a table so wide would have a header."""


def find_list(head: Head, wanted: Wanted) -> TextLayout:
    """The layout of a single column, or of values that share lines."""
    lines = {number: tidy(line) for number, line in head.body.items()}
    texts = list(lines.values())
    if pattern := _run_together(texts, wanted) or _one_line(texts):
        return TextLayout(UNDIVIDED, None, 0, run_together=pattern)
    has_title = not any(map(is_number_or_flip, _values(texts[0])))
    if has_title and (pattern := _run_together(texts[1:], wanted)):
        return TextLayout(UNDIVIDED, [texts[0]], min(lines), run_together=pattern)
    return _single_column(lines, head, wanted)


def _single_column(lines: dict[int, str], head: Head, wanted: Wanted) -> TextLayout:
    """The layout of one value to a line. Only above numbers or flips can a title be told."""
    texts = list(lines.values())

    def is_outcome(value: str) -> bool:
        return is_number_or_flip(value) or as_label(fold(value)) in wanted.labels

    delimiter = ";" if all(text.endswith(";") for text in texts) else ","
    values = [text.rstrip(delimiter).strip('"') for text in texts]
    titles = list(takewhile(lambda v: not (is_outcome(v) or is_missing_code(v)), values))
    rest = [value for value in values[len(titles) :] if not is_missing_code(value)]
    are_numbers = all(NUMBER.fullmatch(value) and "," not in value for value in rest)
    if rest and (are_numbers or COIN_WORDS.issuperset(map(fold, rest))):
        numbered = dict(zip(lines, titles, strict=False))
        if 0 < len(titles) <= len(rest) and _are_titles(numbered):
            return TextLayout(delimiter, [titles[-1]], max(numbered))
    elif not all(fold(value) in wanted.labels for value in values):
        _refuse_table(head)
    for number, line in lines.items():
        words = re.split(r"[\s;|]+", line.rstrip(";"))
        if len(words) > 1 and all(map(is_number_or_flip, words)):
            raise ValueError(
                f"line {number} has several values, {shown(line)}: put one on each line"
            )
    return TextLayout(delimiter, None, 0)


def unwrapped(layout: TextLayout, head: Head, wanted: Wanted) -> TextLayout:
    """The layout of a named column, which if it is the only one may be a wrapped list."""
    lines = [tidy(line) for number, line in head.body.items() if number > layout.start]
    pattern = _run_together(lines, wanted) if layout.width == 1 else None
    return replace(layout, delimiter=UNDIVIDED, run_together=pattern) if pattern else layout


def _are_titles(lines: dict[int, str]) -> bool:
    """Whether the words above a list of numbers or flips could not as well be among its values."""
    *above, header = titles = list(lines.values())
    if len(set(titles)) < len(titles) or any(map(_NOT_A_TITLE.fullmatch, map(fold, titles))):
        return False
    # Right beneath a header, a word may be a mistyped value. Beneath a phrase, it is the header.
    if max(lines) - 1 not in lines:
        return True
    return " " not in header and bool(re.search("[ =]", above[-1]))


def _refuse_table(head: Head) -> None:
    """Refuse a text of several columns. Numbers with spaces between them are judged as a list."""
    if (table := likely_table(head)) is None:
        return
    header = table.header or []
    rows = head.grid(table.delimiter).values()
    spaced_numbers = table.delimiter == " " and all(map(is_number_or_flip, header))
    if not spaced_numbers and any(len(trimmed(row)) > 1 for row in rows):
        raise unnamed(header)


def _values(line: str) -> list[str]:
    return [value for value in re.split(_SEPARATOR, line) if value]


def _run_together(lines: list[str], wanted: Wanted) -> str | None:
    """The pattern of one value, if these lines are a wrapped list such as HHTH or 0001110100."""
    rows = list(map(_values, lines))
    words = [word for row in rows for word in row]
    if not words:
        return None
    letters = set("".join(words).casefold())
    if any(letters <= set(alphabet) for alphabet in wanted.alphabets):
        # Digits need more, or a list of 10s and 11s, or a sum under 0s and 1s, would pass.
        if words[0].isdigit():
            lengths = list(map(len, words))
            shortest_run = 3
        else:
            lengths = [len("".join(row)) for row in rows]
            shortest_run = 2
        are_flips = letters <= set("ht") and max(lengths) > 1
        # The last run may be short, since the list ends there.
        if are_flips or min(lengths[:-1] or lengths) >= shortest_run:
            return f"{_SEPARATOR}*(.){_SEPARATOR}*"
    lengths = list(map(len, rows))
    if len(rows) > 1 and all(is_number_or_flip(word) or is_missing_code(word) for word in words):
        *full, last = lengths
        # A table of two or three columns may well lack its last cell.
        ends_short = min(full) == max(full) and full[0] > max(last, 3)
        if ends_short or min(full) >= _WRAPPED:
            return rf"{_SEPARATOR}*([^\s,;|]+){_SEPARATOR}*"
    return None


def _one_line(lines: list[str]) -> str | None:
    """The pattern of one value in a file of one line, such as "3, 1, 4"."""
    line, *more = lines
    outside = re.sub(QUOTED, "x", line).rstrip(",;")
    delimiter = next((mark for mark in ";,| " if mark in outside), None)
    if more or delimiter is None:
        return None
    # "7,3" could be two counts or a decimal, and "1,234,567" one number.
    if outside.count(delimiter) == 1 or re.fullmatch(r"\d{1,3}([, ]\d{3})+", line):
        raise ValueError(f"cannot tell how to divide {shown(line)}: put one value on each line")
    ends = r"\t " if delimiter == " " else delimiter
    return rf"\s*({QUOTED}|[^{ends}]+)[\s{ends}]*"
