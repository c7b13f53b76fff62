"""What one cell means: a label or a count."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

from ..problems.labels import label
from ..problems.validation import MAX_TRIALS, shown

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_AS_A_FLOAT = re.compile(r"[.,]|[eE][-+]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.'’_ ])\d{3}(\1\d{3})*", re.ASCII)


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def fold(text: str) -> str:
    """Text as it is compared when letter case and width do not matter."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def as_text(value: Any) -> str:
    """A cell of any type as text, which is empty for a missing value."""
    return "" if value is None or value != value else tidy(label(value))


def as_label(text: str) -> str:
    """The label in a cell: 3.0 and 3E+00 are "3", but 007, 2E5 and 1.000 stay as written."""
    if NUMBER.fullmatch(text) and _AS_A_FLOAT.search(text) and not _THOUSANDS.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if abs(number) < 10**15 and number == int(number):
            return str(int(number))
    return text


def as_count(text: str, *, decimal_point: bool) -> int:
    """The count in a cell. `decimal_point` says that a comma cannot be the decimal mark."""
    if text.isascii() and text.isdigit() and len(text) < 13:
        return int(text)
    if grouped := _THOUSANDS.fullmatch(text):
        mark = grouped[1]
        if not grouped[2] and (mark == "." or (mark == "," and not decimal_point)):
            raise ValueError(
                f"{text!r} could be a decimal or have a thousands separator: "
                "write counts as plain digits"
            )
        text = text.replace(mark, "")
    if not NUMBER.fullmatch(text):
        raise ValueError(f"{shown(text)} is not a count")
    number = Decimal(text.replace(",", "."))
    if number < 0:
        raise ValueError(f"{shown(text)} is negative, so it is not a count")
    if number > MAX_TRIALS:
        raise ValueError(f"{shown(text)} is past the limit of {MAX_TRIALS:,}")
    if number != int(number):
        raise ValueError(f"{shown(text)} is not a whole number, so it is not a count")
    digits = len(number.as_tuple().digits)
    if "E" in text and 1 < digits <= number.adjusted():
        raise ValueError(f"{text!r} looks rounded by a spreadsheet: write counts in full")
    return int(number)


def option(name: str) -> str:
    """An option in both its spellings, for a message that suggests it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"
