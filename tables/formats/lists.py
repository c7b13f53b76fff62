"""Find the layout of a bare list: a text whose column was not named."""

import re
from dataclasses import replace
from itertools import takewhile

from ...problems.validation import shown
from ..cells import COIN_WORDS, NUMBER, as_label, fold, is_missing_code, is_number_or_flip, tidy
from .delimited import QUOTED, UNDIVIDED
from .layout import Head, Layout, likely_table, trimmed
from .sheet import Wanted, unnamed

_NOT_A_TITLE = re.compile(r".?|none|-?inf(inity)?|#\S+")
_GAPS = r"[\s,;|]"
_WRAPPED = 10
"""Lines of this many numbers are a wrapped list: a table so wide would have a header."""


def find_list(head: Head, wanted: Wanted) -> Layout:
    """The layout of a single column, or of values that share lines."""
    lines = {number: tidy(line) for number, line in head.body.items()}
    texts, first = list(lines.values()), min(lines)
    if pattern := _run_together(texts, wanted) or (len(texts) == 1 and _one_line(texts[0])):
        return Layout(UNDIVIDED, None, 0, run_together=pattern)
    if not any(map(is_number_or_flip, _values(texts[0]))) and (
        pattern := _run_together(texts[1:], wanted)
    ):
        return Layout(UNDIVIDED, [texts[0]], first, run_together=pattern)

    def is_outcome(value: str) -> bool:
        return is_number_or_flip(value) or as_label(fold(value)) in wanted.labels

    delimiter = ";" if all(text.endswith(";") for text in texts) else ","
    values = [text.rstrip(delimiter).strip('"') for text in texts]
    titles = list(takewhile(lambda v: not (is_outcome(v) or is_missing_code(v)), values))
    rest = [value for value in values[len(titles) :] if not is_missing_code(value)]
    numbers = all(NUMBER.fullmatch(value) and "," not in value for value in rest)
    if rest and (numbers or COIN_WORDS.issuperset(map(fold, rest))):
        could_be_labels = any(_NOT_A_TITLE.fullmatch(fold(title)) for title in titles)
        # Beneath a header, a word could as well be a mistyped value as a second header.
        numbered = list(lines)[: len(titles)]
        if len(titles) > 1 and numbered[-1] == numbered[-2] + 1:
            could_be_labels |= " " in titles[-1] or not re.search("[ =]", titles[-2])
        if titles and len(set(titles)) == len(titles) <= len(rest) and not could_be_labels:
            return Layout(delimiter, [titles[-1]], numbered[-1])
    elif not all(fold(value) in wanted.labels for value in values):
        table = likely_table(head)
        titled = table and not all(map(is_number_or_flip, table.header or ()))
        if (
            table
            and (titled or table.delimiter != " ")
            and any(len(trimmed(row)) > 1 for row in head.grid(table.delimiter).values())
        ):
            raise unnamed(table.header or [])
    for number, line in lines.items():
        words = re.split(r"[\s;|]+", line.rstrip(";"))
        if len(words) > 1 and all(map(is_number_or_flip, words)):
            raise ValueError(
                f"line {number} has several values, {shown(line)}: put one on each line"
            )
    return Layout(delimiter, None, 0)


def unwrapped(layout: Layout, head: Head, wanted: Wanted) -> Layout:
    """The layout of a named column, which if it is the only one may be a wrapped list."""
    lines = [tidy(line) for number, line in head.body.items() if number > layout.start]
    pattern = _run_together(lines, wanted) if layout.width == 1 else None
    return replace(layout, delimiter=UNDIVIDED, run_together=pattern) if pattern else layout


def _values(line: str) -> list[str]:
    return [value for value in re.split(_GAPS, line) if value]


def _run_together(lines: list[str], wanted: Wanted) -> str | None:
    """The pattern of one value, if these lines are a wrapped list such as HHTH or 0001110100."""
    rows = list(map(_values, lines))
    words = [word for row in rows for word in row]
    if not words:
        return None
    letters = set("".join(words).casefold())
    if any(letters <= set(alphabet) for alphabet in wanted.alphabets):
        # Digits need more, or a list of 10s and 11s, or a sum under 0s and 1s, would pass.
        digits, flips = words[0].isdigit(), letters <= set("ht")
        lengths = [len(word) for word in words] if digits else [len("".join(row)) for row in rows]
        if min(lengths[:-1] or lengths) >= (3 if digits else 2) or (flips and max(lengths) > 1):
            return f"{_GAPS}*(.){_GAPS}*"
    lengths = list(map(len, rows))
    if len(rows) > 1 and all(is_number_or_flip(word) or is_missing_code(word) for word in words):
        ends_short = len(set(lengths[:-1])) == 1 and lengths[-1] < lengths[0] > 3
        if ends_short or min(lengths[:-1]) >= _WRAPPED:
            return rf"{_GAPS}*([^\s,;|]+){_GAPS}*"
    return None


def _one_line(line: str) -> str | None:
    """The pattern of one value in a file of one line, such as "3, 1, 4"."""
    outside = re.sub(QUOTED, "x", line).rstrip(",;")
    delimiter = next((mark for mark in ";,| " if mark in outside), None)
    if delimiter is None:
        return None
    # "7,3" could be two counts or a decimal, and "1,234,567" one number.
    if outside.count(delimiter) == 1 or re.fullmatch(r"\d{1,3}([, ]\d{3})+", line):
        raise ValueError(f"cannot tell how to divide {shown(line)}: put one value on each line")
    ends = r"\t " if delimiter == " " else delimiter
    return rf"\s*({QUOTED}|[^{ends}]+)[\s{ends}]*"
