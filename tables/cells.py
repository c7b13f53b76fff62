"""What one cell means: a label, a number or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from ..problems.labels import MISSING, PAIRS, label
from ..problems.validation import MAX_TRIALS, shown

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
COIN_WORDS = frozenset(word for pair in PAIRS for word in pair)
SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0]+[!?]")
_BLANK_WORDS = "null|na|blank|empty|missing|not set|leer|vide|en blanco|vazio|vuoto|leeg|пусто|空白"
MISSING_CODE = "|".join(
    [
        *map(re.escape, sorted(MISSING)),
        r"\?|\.[a-z]?|[-+]nan|na's|na_[a-z]+_|k\. ?a\.|#[nн]/[bdд]",
        rf"[(<\[](?:{_BLANK_WORDS})[)>\]]",
    ]
)
"""A pattern, in lower case, for how programs and their translations write a missing value."""
NULLS = ("null", "(null)", "[null]", "\\n")
"""How databases write a blank, in lower case."""
SAFE_DIGITS = len(str(MAX_TRIALS)) - 1
"""A count of no more digits than this is within the limit."""
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_AS_A_FLOAT = re.compile(r"[.,]|[eE][-+]")
# Groups of two are India's: 1,20,000.
_THOUSANDS = re.compile(
    r"[1-9]\d{0,2}(?P<separator>[,.'’_ ])(?P<more>(\d{2,3}\1)*)\d{3}(?P<fraction>[.,]\d+)?",
    re.ASCII,
)
_MISSING = re.compile(f"(?i:{MISSING_CODE})|{SPREADSHEET_ERROR.pattern}")
_NAMES = ("Na", "Nan", "Nat")
"""Sodium and two people. No program writes a missing value in this letter case."""
_SHOWS_DECIMAL_MARK = {
    mark: re.compile(
        rf"""\D?(                             # A currency or a sign may come first.
            \d+[{mark}](\d\d?|\d{{4,}})       # 4.3 has other than three decimals,
            |0[{mark}]\d+                     # 0.125 starts with 0,
            |\d[{mark}]\d+[eE][-+]?\d+        # 1.250e-1 has an exponent,
            |\d+([{other}]\d{{3}})+[{mark}]\d+  # 1,200.500 has both marks,
            |\d+([{other}]\d{{3}}){{2,}}      # and 1,200,000 has the other twice.
        )\ ?\D?""",
        re.VERBOSE,
    )
    for mark, other in (".,", ",.")
}


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC" if text.isdecimal() else "NFC", text)
        text = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def fold(text: str) -> str:
    """Text as it is compared when letter case and width do not matter."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def loosely(text: str) -> str:
    """Text without the slips that make one label two: case, a full stop, colours, encoding."""
    # Of a file joined from two encodings, the part in UTF-8 has been read as Windows-1252.
    with suppress(UnicodeError):
        text = text.encode("cp1252").decode()
    return fold(_COLOURS.sub("", text)).rstrip(".,;:") or text


def as_text(value: Any) -> str:
    """A cell of any type as text, which is empty for a missing value."""
    return "" if value is None or value != value else tidy(label(value))


def is_missing_code(text: str) -> bool:
    """Whether this is how some program writes a missing value. "None" is an answer."""
    return bool(text) and text not in _NAMES and bool(_MISSING.fullmatch(text))


def could_be_a_name(text: str) -> bool:
    """Whether a code for a missing value is also a word, as NA is North America."""
    is_word = text[:1].isalpha() and text.lower() not in ("nan", "nat")
    return is_word and is_missing_code(text)


def is_number_or_flip(text: str) -> bool:
    """Whether a cell is plainly an outcome, and so neither a title nor a remark."""
    return bool(NUMBER.fullmatch(text)) or fold(text) in COIN_WORDS


def as_label(text: str) -> str:
    """The label in a cell: 3.0 and 3E+00 are "3", but 007, 2E5 and 1.000 stay as written."""
    if (
        not text.isdigit()
        and NUMBER.fullmatch(text)
        and _AS_A_FLOAT.search(text)
        and not _THOUSANDS.fullmatch(text)
    ):
        number = Decimal(text.replace(",", "."))
        # Past 15 digits, a spreadsheet has rounded the number.
        if abs(number) < 10**15 and number == int(number):
            return str(int(number))
    return text


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells show, as "4,3" and "1.200.000" show a comma."""
    cells = list(cells)
    marks = [m for m, pattern in _SHOWS_DECIMAL_MARK.items() if any(map(pattern.fullmatch, cells))]
    return marks[0] if len(marks) == 1 else None


def ungrouped(text: str, mark: str | None, what: str) -> str:
    """A number without its thousands separators. `mark` is the table's decimal mark, if known."""
    grouped = _THOUSANDS.fullmatch(text)
    if not grouped:
        return text
    separator = grouped["separator"]
    if (grouped["fraction"] or "").startswith(separator):
        return text
    if grouped["more"] or grouped["fraction"] or separator not in ".,":
        return text.replace(separator, "")
    # What is left is like 1.200, which only the table's decimal mark can settle.
    if mark is None or (mark == separator and what == "count"):
        raise ValueError(
            f"{text!r} could be a decimal or have a thousands separator: "
            f"write {what}s without separators"
        )
    return text if separator == mark else text.replace(separator, "")


def as_amount(text: str, mark: str | None = ".", what: str = "number") -> Decimal:
    """The number in a cell, from 0 up. `mark` is as for `ungrouped`."""
    digits = unicodedata.normalize("NFKC", text) if text[:1].isdecimal() else text
    digits = ungrouped(digits, mark, what)
    if not NUMBER.fullmatch(digits):
        raise ValueError(f"{shown(text)} is not a {what}")
    number = Decimal(digits.replace(",", "."))
    if number < 0:
        raise ValueError(f"{shown(text)} is negative, which this {what} cannot be")
    return number


def as_count(text: str, mark: str | None = ".") -> int:
    """The count in a cell. `mark` is as for `ungrouped`."""
    number = as_amount(text, mark, "count")
    if number > MAX_TRIALS:
        raise ValueError(f"{shown(text)} is past the limit of {MAX_TRIALS:,}")
    if number != int(number):
        raise ValueError(f"{shown(text)} is not a whole number, so it is not a count")
    # 1.23E+11 shows three of its twelve digits, but 1E+11 is likely to be meant.
    if "E" in text and 1 < len(number.as_tuple().digits) <= number.adjusted():
        raise ValueError(f"{text!r} looks rounded by a spreadsheet: write counts in full")
    return int(number)
