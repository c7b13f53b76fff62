"""What the user says about a table: what its doubtful rows and cells mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from ...problems.errors import InputError, Option
from ...problems.validation import shown
from ..cells import as_label, as_text, fold, is_missing_code

Blank = Literal["missing", "tails", "zero", "above"]
LetterCase = Literal["merge", "keep"]


class TableOptions(TypedDict, total=False):
    """The keywords that `read_coin`, `read_die` and `read_rate` share.

    Attributes
    ----------
    sheet
        The name of a workbook's sheet, if several have the named columns.
    ordered
        Also keep each row's data, in the reading's `batches`.
    date_column
        Keep a batch for each date and group instead, in order of time.
    running_totals
        Whether each row's counts include the rows before it. Unset, such a table is refused.
    blank
        What an empty cell means: "missing", "tails", a count of "zero", or the group "above".
        Unset, it is missing, unless the table suggests one of the others.
    letter_case
        Whether to "merge" labels that differ only in letter case, or "keep" them apart.
    missing
        More codes for a missing value, such as -99.
    keep
        Labels that are data though they look like a missing code or a total, such as "NA".
    """

    sheet: str | None
    ordered: bool
    date_column: str | None
    running_totals: bool | None
    blank: Blank | None
    letter_case: LetterCase | None
    missing: Iterable[Any] | None
    keep: Iterable[Any] | None


@dataclass(frozen=True)
class Rules:
    """`TableOptions`, checked. `missing` and `keep` hold folded labels."""

    ordered: bool
    """Whether to keep the data row by row, which a column of dates does in its own way."""
    running_totals: bool | None
    blank: Blank | None
    letter_case: LetterCase | None
    missing: frozenset[str]
    keep: frozenset[str]

    @classmethod
    def of(cls, options: TableOptions, stated: Iterable[str]) -> "Rules":
        """The rules, given the labels that the user has `stated` to be outcomes."""
        if unknown := [name for name in options if name not in TableOptions.__annotations__]:
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        blank, letter_case = options.get("blank"), options.get("letter_case")
        for name, value, choices in [
            ("running_totals", options.get("running_totals"), (True, False)),
            ("blank", blank, get_args(Blank)),
            ("letter_case", letter_case, get_args(LetterCase)),
        ]:
            if value is not None and value not in choices:
                raise InputError(Option(name), f" must be one of {choices}, not {shown(value)}")
        missing = _folded(options.get("missing"))
        keep = _folded(options.get("keep")) | _folded(stated)
        if both := missing & keep:
            raise InputError(f"{min(both)!r} is given as a value, and also in ", Option("missing"))
        ordered = bool(options.get("ordered")) and options.get("date_column") is None
        return cls(ordered, options.get("running_totals"), blank, letter_case, missing, keep)

    @property
    def blank_is_zero(self) -> bool:
        """Whether an empty cell is tails, or a count of 0. Either word serves for both."""
        return self.blank in ("tails", "zero")

    def is_missing(self, text: str) -> bool:
        """Whether a cell is blank or holds a code for a missing value."""
        listed = self.missing and fold(as_label(text)) in self.missing
        return bool(not text or listed or (is_missing_code(text) and not self.keeps(text)))

    def keeps(self, text: str) -> bool:
        """Whether the user has said that this label is data."""
        return fold(as_label(text)) in self.keep


def given_label(value: Any) -> str:
    """A label that the user gave, tidied as the table's are."""
    return as_label(as_text(value))


def not_data(where: str, label: str, looks_like: str, remove: str = "it") -> InputError:
    """The error for a row that is probably no observation, with both remedies."""
    row = f"{where} ({shown(label)})" if label else where
    keep = "list it" if label else "give it a name and list that"
    return InputError(
        f"{row} looks like {looks_like}: remove {remove}, or {keep} in ",
        Option("keep"),
        " if it is data",
    )


def _folded(values: Any) -> frozenset[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    return frozenset(fold(given_label(value)) for value in values)
