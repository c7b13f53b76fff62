"""The part that each column of a table plays, from the options that name it."""

from dataclasses import dataclass
from typing import Any

from ...problems import validation as valid
from ...problems.errors import Argument, InputError, Option
from ..cells import as_text
from ..formats.sheet import Sheet, unnamed
from .options import TableOptions

Named = dict[str, list[str]]
"""The titles of columns, by the option that names them."""

_SHAPES = {"column", "heads_column", "count_columns", "events_column"}
_COUNTS = "count_column count_columns heads_column tails_column trials_column events_column"


@dataclass(frozen=True)
class Columns:
    """The position of each column that is used.

    Without `outcome`, each of `counts` is one outcome. Without `counts`, each row counts once.
    """

    outcome: int | None = None
    counts: tuple[int, ...] = ()
    amount: int | None = None
    """A number that adds up but need not be whole: an exposure, or an expected count."""
    group: int | None = None
    segment: int | None = None
    date: int | None = None
    trials: bool = False
    """Whether the second of `counts` includes the first."""
    faces: bool = False
    """Whether `counts` are those of a cross-tabulation, in which a blank is 0."""
    events: bool = False
    """Whether the one count is of events, whose exposure is `amount`, or else 1 for each row."""

    @property
    def labels(self) -> list[int]:
        """The columns that say what a row is about."""
        return [at for at in (self.outcome, self.group, self.segment, self.date) if at is not None]

    @property
    def numbers(self) -> list[int]:
        """The columns that add up."""
        return [*self.counts, *([] if self.amount is None else [self.amount])]


def named_columns(options: TableOptions, **titles: Any) -> Named:
    """The options that name columns and were given."""
    named: Named = {}
    for key, title in {**titles, "date_column": options.get("date_column")}.items():
        several = key == "count_columns" or (key == "by" and isinstance(title, list | tuple))
        if title is not None and (listed := valid.listed(key, title) if several else [title]):
            named[key] = list(map(as_text, listed))
    if len(named.get("by", [])) > 2:
        raise InputError(Argument("by"), " takes one column of groups, and at most one of segments")
    if options.get("ordered") and "count_column" in named and "date_column" not in named:
        raise InputError(
            Argument("count_column"), " loses the order, without ", Option("date_column")
        )
    return named


def located(sheet: Sheet, named: Named) -> Columns:
    """Where the named columns stand. With none named, the only column holds the outcomes."""
    at = {key: list(map(sheet.position, titles)) for key, titles in named.items()}
    if not _SHAPES & set(at):
        if named or any((sheet.header or [])[1:]):
            raise unnamed(sheet.header or [])
        at["column"] = [0]
    first: dict[int, str] = {}
    for key, places in at.items():
        for place in places:
            if place in first:
                parts = Argument(first[place]), " and ", Argument(key)
                raise InputError(f"{sheet.title(place)} cannot be both ", *parts)
            first[place] = key

    def one(key: str, index: int = 0) -> int | None:
        return next(iter(at.get(key, [])[index:]), None)

    return Columns(
        outcome=one("column"),
        counts=tuple(place for key in _COUNTS.split() for place in at.get(key, [])),
        amount=one("exposure_column" if "exposure_column" in at else "expected_column"),
        group=one("by"),
        segment=one("by", 1),
        date=one("date_column"),
        trials="trials_column" in at,
        faces="count_columns" in at,
        events="events_column" in at,
    )
