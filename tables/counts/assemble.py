"""What reading a coin, a die and a rate have in common: finding columns, and the account."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ...problems import Counts, Die
from ...problems import validation as valid
from ...problems.errors import Argument, InputError, Option
from ..cells import as_text
from ..formats.opening import open_sheet
from ..formats.sheet import Sheet, Wanted, unnamed
from ..reading import Reading
from .dates import as_dates
from .labels import group_order
from .options import Columns, Rules, TableOptions
from .table import Floats
from .tally import Tally

P = TypeVar("P", bound=Counts | dict[str, Die])
Named = dict[str, str | list[str]]
"""The titles of columns, by the option that names them."""

_COUNTS = ("count_column", "count_columns", "heads_column", "tails_column", "trials_column")


def named_columns(options: TableOptions, **titles: Any) -> Named:
    """The options that name columns and were given."""
    named: Named = {}
    for key, title in {**titles, "date_column": options.get("date_column")}.items():
        if key == "count_columns" or (key == "by" and isinstance(title, list | tuple)):
            if several := [] if title is None else list(map(as_text, valid.listed(key, title))):
                named[key] = several[0] if key == "by" and len(several) == 1 else several
        elif title is not None:
            named[key] = as_text(title)
    if len(_each(named.get("by", []))) > 2:
        raise InputError(Argument("by"), " takes one column of groups, and at most one of segments")
    if options.get("ordered") and "count_column" in named and "date_column" not in named:
        raise InputError(
            Argument("count_column"), " loses the order, without ", Option("date_column")
        )
    return named


def refuse(reason: str, other: str, **options: Any) -> None:
    """Refuse any of `options` that was given, for a reason that involves the option `other`."""
    for name, value in options.items():
        if value is not None:
            raise InputError(Argument(name), f" {reason} ", Option(other))


@contextmanager
def tallied(
    source: Any,
    named: Named,
    options: TableOptions,
    rules: Rules,
    alphabets: Sequence[str] = (),
    *,
    coin: bool = False,
) -> Iterator[Tally]:
    """A table added up. Errors raised in the block name the source."""
    titles = [title for each in named.values() for title in _each(each)]
    empty_lines = coin and rules.blank in ("tails", "zero")
    wanted = Wanted(titles, rules.keep, alphabets, options.get("sheet"), empty_lines)
    with open_sheet(source, wanted) as sheet:
        columns = _columns(sheet, named)
        # Rows of running totals are one group's periods, and a rate's rows are its observations.
        rows_apart = columns.outcome is None and not columns.events
        row_groups = rows_apart and not (columns.labels or rules.running_totals)
        ordered = bool(options.get("ordered")) and columns.date is None
        if row_groups and not ordered and sheet.row_names is not None:
            columns, row_groups = replace(columns, group=sheet.row_names), False
        tally = Tally(sheet, columns, rules, coin=coin, row_groups=row_groups, ordered=ordered)
        zeros_unwritten = tally.blank_counts > 1 and not tally.has_zero and rules.blank is None
        if zeros_unwritten and not columns.faces:
            raise InputError(
                f"{sheet.title(columns.counts[0])} has gaps and never a 0: say with ",
                Option("blank"),
                " whether a blank is 'zero' or 'missing'",
            )
        yield tally


def _each(titles: str | list[str]) -> list[str]:
    return [titles] if isinstance(titles, str) else titles


def _columns(sheet: Sheet, named: Named) -> Columns:
    at = {key: list(map(sheet.position, _each(titles))) for key, titles in named.items()}
    if not {"column", "heads_column", "count_columns", "events_column"} & set(at):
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
        counts=tuple(place for key in (*_COUNTS, "events_column") for place in at.get(key, [])),
        amount=one("exposure_column" if "exposure_column" in at else "expected_column"),
        group=one("by"),
        segment=one("by", 1),
        date=one("date_column"),
        trials="trials_column" in at,
        faces="count_columns" in at,
        events="events_column" in at,
    )


def assembled(
    tally: Tally,
    named: Named,
    counts: Floats,
    build: Callable[[Floats, list[str] | None], P],
    series: Mapping[str, Any],
) -> Reading[P]:
    """The reading of a tally.

    Parameters
    ----------
    counts
        The tally's, with the last axis as the problem has it.
    build
        Makes a problem from a row of counts for each group, and their names if there are groups.
    series
        Keywords for `sequence`, to which the groups and the dates are added.
    """
    order = group_order(tally, tally.groups)
    has_groups = tally.columns.group is not None or tally.row_groups
    names = [tally.groups.names[code] for code in order] if has_groups else None
    counts = counts[order]
    segments = {}
    for code in group_order(tally, tally.segments) if tally.segments.names else ():
        segments[tally.segments.names[code]] = build(counts[:, code].sum(axis=1), names)
    problem = build(counts.sum(axis=(1, 2)), names)

    series = dict(series)
    if tally.columns.date is not None:
        dates = np.array(as_dates(tally.dates.names))
        by_date = counts.sum(axis=1).swapaxes(0, 1)[np.argsort(dates, kind="stable")]
        steps, groups = np.nonzero(by_date.any(axis=-1))
        kind = "events" if series["kind"] == "events" else "batches"
        batches = by_date[steps, groups].astype(float if kind == "events" else np.int64)
        series |= {"observations": batches, "kind": kind, "dates": np.sort(dates)[steps]}
    elif tally.ordered:
        groups = np.argsort(order)[np.concatenate([part for part, _ in tally.sequence])]
    else:
        series = {}
    if series and names and not tally.row_groups:
        series["by"] = np.array(names, dtype=object)[groups]
    return replace(_account(tally, named, problem), series=series, segments=segments)


def _account(tally: Tally, named: Named, problem: P) -> Reading[P]:
    sheet, header = tally.sheet, tally.sheet.header or []
    columns: Named = {} if named or not header else {"column": header[0]}
    for key, titles in named.items():
        found = [header[sheet.position(title)] for title in _each(titles)]
        columns[key] = found[0] if isinstance(titles, str) else found
    notes = list(sheet.notes)
    if tally.codes:
        notes.append(f"Took {', '.join(map(repr, list(tally.codes)[:5]))} for a blank.")
    if tally.blank_counts and tally.columns.faces:
        notes.append(f"Read {valid.counted(tally.blank_counts, 'blank count')} as 0.")
    if tally.rules.running_totals:
        notes.append("The counts are running totals.")
    skipped = dict(+sheet.skipped)
    return Reading(problem, sheet.name, columns, tally.rows, tally.blank_rows, skipped, notes=notes)
