"""What the user says about a table: what its doubtful rows and cells mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from ...problems.errors import Argument, InputError, Remedy
from ...problems.validation import shown
from ..cells import as_label, as_text, fold, is_missing_code

Blank = Literal["missing", "tails", "zero", "above"]
LetterCase = Literal["merge", "keep"]
ALL_ROWS = "all rows"
"""In `keep`, this says that no row is a total merely because it sums others."""


class TableOptions(TypedDict, total=False):
    """The keywords that `read_coin`, `read_die` and `read_rate` share.

    Attributes
    ----------
    where
        Keep only the rows that have a value, or one of a list, in each of these columns.
    sheet
        The name of a workbook's sheet, if several have the named columns.
    ordered
        Also keep each row's data, in the reading's `batches`.
    date_column
        Keep a batch for each date and group instead, in order of time.
    date_format
        How the dates are written: a format for `datetime.strptime`, "excel" or "unix".
    running_totals
        Whether each row's counts include the rows before it. Unset, such a table is refused.
    blank
        What an empty cell means: "missing", "tails", a count of "zero", or the group "above".
        Unset, it is missing, unless the table suggests one of the others.
    letter_case
        Whether to "merge" labels that differ only in letter case, or "keep" them apart.
    missing
        More codes for a missing value, such as -99; and totals to leave out, by label or line.
    keep
        Labels that are data though they look like a missing code or a total, such as "NA".
    """

    where: Mapping[str, Any] | None
    sheet: str | None
    ordered: bool
    date_column: str | None
    date_format: str | None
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
    where: dict[str, list[str]]
    date_format: str | None

    @classmethod
    def of(cls, options: TableOptions, stated: Iterable[str]) -> "Rules":
        """The rules, given the labels that the user has `stated` to be outcomes."""
        if unknown := [name for name in options if name not in TableOptions.__annotations__]:
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        blank, letter_case = options.get("blank"), options.get("letter_case")
        running_totals = options.get("running_totals")
        date_format = options.get("date_format")
        for name, value, choices in [
            ("running_totals", running_totals, (True, False)),
            ("blank", blank, get_args(Blank)),
            ("letter_case", letter_case, get_args(LetterCase)),
        ]:
            if value is not None and value not in choices:
                raise InputError(Remedy(name), f" must be one of {choices}, not {shown(value)}")
        missing = frozenset(map(fold, _labels(options.get("missing"))))
        keep = frozenset(map(fold, [*_labels(options.get("keep")), *stated]))
        if both := missing & keep:
            raise InputError(f"{min(both)!r} is given as a value, and also in ", Remedy("missing"))
        has_dates = options.get("date_column") is not None
        if date_format is not None and not (has_dates and isinstance(date_format, str)):
            raise InputError(Argument("date_format"), " is text, and needs ", Remedy("date_column"))
        given = options.get("where") or {}
        if not isinstance(given, Mapping):
            raise InputError(Remedy("where"), f" must map columns to values, not {shown(given)}")
        where = {as_text(title): _labels(values) or [""] for title, values in given.items()}
        ordered = bool(options.get("ordered")) and not has_dates
        return cls(ordered, running_totals, blank, letter_case, missing, keep, where, date_format)

    @property
    def blank_is_zero(self) -> bool:
        """Whether an empty cell is tails, or a count of 0. Either word serves for both."""
        return self.blank in ("tails", "zero")

    def is_missing(self, text: str) -> bool:
        """Whether a cell is blank or holds a code for a missing value."""
        is_code = is_missing_code(text) and not self.keeps(text)
        return not text or is_code or self.lists_as_missing(text)

    def lists_as_missing(self, text: str) -> bool:
        """Whether the user has said that this label is no data."""
        return bool(self.missing) and fold(as_label(text)) in self.missing

    def keeps(self, text: str) -> bool:
        """Whether the user has said that this label is data."""
        return fold(as_label(text)) in self.keep


def given_label(value: Any) -> str:
    """A label that the user gave, tidied as the table's are."""
    return as_label(as_text(value))


def not_data(
    where: str, label: str, looks_like: str, *, can_drop: bool = True, several: bool = False
) -> InputError:
    """The error for a row that may be no observation. With no label, it goes by its line."""
    row = f"{where} ({shown(label)})" if label else where
    blanket = f" (or {ALL_ROWS!r}, as there are more like it)" if several else ""
    drop = (", or in ", Remedy("missing"), " to leave it out") if can_drop else (", or remove it",)
    return InputError(
        f"{row} looks like {looks_like}: list {shown(label or where)} in ",
        Remedy("keep"),
        f" if it is data{blanket}",
        *drop,
    )


def _labels(values: Any) -> list[str]:
    """The labels in a list, or the one that is given alone."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    return list(map(given_label, values))
