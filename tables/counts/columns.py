"""The part that each column of a table plays, from the options that name it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...problems import validation as valid
from ...problems.errors import Argument, InputError, Remedy
from ..cells import as_text
from ..formats.sheet import Chunk, Floats, Sheet, unnamed
from .options import Rules, TableOptions

Named = dict[str, list[str]]
"""The titles of columns, by the option that names them."""

_SHAPES = {"column", "heads_column", "count_columns", "events_column"}
COUNT_OPTIONS = ["count_column", "count_columns", "events_column"]
COUNT_OPTIONS += ["heads_column", "tails_column", "trials_column"]
_SHARE = re.compile(
    r"(?<!\d)(?<!\d )%|\d{4} ?%|per ?cent(?!er|re)|prozent|pourcent|porcent|proportion"
    r"|(?<![a-z])pct(?![a-z])|((?<![a-z])(rate|share|anteil)|(?-i:Rate))( of| per|(?! ?[a-z]))",
    re.IGNORECASE,
)
"""The title of a column of shares. One such as "0-25%" or "rate limited" is a label."""
_WATCHED = 12
"""How many of the columns that were not named are searched for the labels of totals."""


@dataclass(frozen=True)
class Columns:
    """The position of each column that is used.

    Attributes
    ----------
    outcome, counts
        Without `outcome`, each of `counts` is one outcome. Without `counts`, each row counts once.
    amount
        A number that adds up but need not be whole: an exposure, or an expected count.
    filters, width
        The columns that choose rows, and how many columns there are in all.
    trials, faces, events
        Whether the second count includes the first; the counts are a cross-tabulation's; or the
        one count is of events, whose exposure is `amount`, or else 1 for each row.
    row_groups
        Whether each row is a group, since no column names one.
    """

    outcome: int | None
    counts: tuple[int, ...]
    amount: int | None
    group: int | None
    segment: int | None
    date: int | None
    filters: tuple[int, ...]
    width: int
    trials: bool
    faces: bool
    events: bool
    row_groups: bool

    @property
    def labels(self) -> list[int]:
        """The columns that say what a row is about."""
        return [at for at in (self.outcome, self.group, self.segment, self.date) if at is not None]

    @property
    def numeric(self) -> list[int]:
        """The columns that add up."""
        return [*self.counts, *([] if self.amount is None else [self.amount])]

    @property
    def used(self) -> list[int]:
        """The columns that the options name."""
        return [*self.labels, *self.numeric, *self.filters]

    @property
    def read(self) -> list[int]:
        """The columns to read. Rows that count once may be millions, so few of theirs are."""
        others = [at for at in range(self.width) if at not in self.used]
        return sorted({*self.used, *(others[:_WATCHED] if self.counts else [0])})

    def values(self, chunk: Chunk) -> Floats:
        """The numbers of each row, once they are parsed. A missing one is NaN."""
        values = np.array([chunk.cells[at].to_numpy() for at in self.numeric], dtype=float)
        return values.reshape(len(self.numeric), len(chunk)).T

    def with_values(self, chunk: Chunk, values: Floats) -> Chunk:
        """The same rows with other numbers."""
        cells = dict(zip(self.numeric, map(pa.array, values.T), strict=True))
        return Chunk(chunk.row_numbers, chunk.cells | cells)

    def sizes(self, values: Floats) -> Floats:
        """The number of observations in each row: its trials, or the sum of its counts."""
        return values[:, 1] if self.trials else values[:, : len(self.counts)].sum(axis=1)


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
            Argument("count_column"), " loses the order, without ", Remedy("date_column")
        )
    if options.get("running_totals") and not set(COUNT_OPTIONS) & set(named):
        raise InputError(Remedy("running_totals"), " needs columns of counts")
    return named


def located(sheet: Sheet, named: Named, rules: Rules) -> Columns:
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

    counts = tuple(place for key in COUNT_OPTIONS for place in at.get(key, []))
    for title in ((sheet.header or [])[place] for place in counts):
        if _SHARE.search(title) and not rules.keeps(title):
            raise InputError(
                f"column {title!r} is titled as a share, which does not say how many there were: "
                "name a column of counts, or if these are counts, list the title in ",
                Remedy("keep"),
            )

    def one(key: str, index: int = 0) -> int | None:
        places = at.get(key, [])
        return places[index] if index < len(places) else None

    # Rows of running totals are one group's periods, and a rate's rows are its observations.
    rows_add_up = {"column", "by", "date_column", "events_column"} & set(at) or rules.running_totals
    group = one("by") if rows_add_up or rules.ordered else sheet.row_names
    return Columns(
        outcome=one("column"),
        counts=counts,
        amount=one("exposure_column" if "exposure_column" in at else "expected_column"),
        group=group,
        segment=one("by", 1),
        date=one("date_column"),
        filters=tuple(map(sheet.position, rules.where)),
        width=sheet.width,
        trials="trials_column" in at,
        faces="count_columns" in at,
        events="events_column" in at,
        row_groups=not rows_add_up and group is None,
    )
