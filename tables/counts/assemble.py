"""What reading a coin, a die and a rate have in common: the tally, and the account of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ...problems import Coins, Counts, Die, Rates, RowCounts
from ...problems.priors.record import settle
from ...problems.validation import counted
from ..formats.opening import open_sheet
from ..formats.sheet import Floats, Integers, Sheet, Wanted
from ..formats.sources import joint_name, naming, several, source_name
from ..reading import Reading
from .columns import COUNT_OPTIONS, Named, located
from .dates import as_dates
from .labels import group_order
from .options import Rules, TableOptions
from .rows import observations
from .tally import Tally
from .words import words_of

P = TypeVar("P", bound=Counts | dict[str, Die])


@contextmanager
def open_tally(
    source: Any,
    named: Named,
    options: TableOptions,
    stated: Sequence[str] = (),
    alphabets: Sequence[str] = (),
    *,
    coin: bool = False,
) -> Iterator[Tally]:
    """A table added up, given the outcomes that the user `stated`. Errors name the source."""
    rules = Rules.of(options, stated)
    wanted = Wanted(
        columns=[*chain.from_iterable(named.values()), *rules.where],
        labels=rules.keep,
        alphabets=alphabets,
        sheet=options.get("sheet"),
        empty_lines=coin and rules.blank_is_zero,
        counts=any(key in named for key in COUNT_OPTIONS),
    )
    first, *others = several(source)
    with open_sheet(first, wanted) as sheet:
        columns = located(sheet, named, rules)
        with naming(joint_name([sheet.name, *map(source_name, others)])):
            rows = observations(sheet, columns, rules, others, named, wanted)
            yield Tally(sheet, columns, rules, rows, coin=coin)


def reading_of(
    tally: Tally,
    named: Named,
    counts: Floats,
    build: Callable[[Floats, list[str] | None], P],
    series: dict[str, Any],
    **fields: Any,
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
    **fields
        More of the reading's.
    """
    order = group_order(tally, tally.groups)
    has_groups = tally.columns.group is not None or tally.columns.row_groups
    names = [tally.groups.names[code] for code in order] if has_groups else None
    counts = counts[order]
    segments = {
        tally.segments.names[code]: build(counts[:, code].sum(axis=1), names)
        for code in (group_order(tally, tally.segments) if tally.segments.names else ())
    }
    problem = build(counts.sum(axis=(1, 2)), names)

    if tally.columns.date is not None:
        groups, dated = _by_date(tally, counts.sum(axis=1))
        series = series | dated
    elif tally.rules.ordered:
        groups = np.argsort(order)[np.concatenate([part for part, _ in tally.sequence])]
    else:
        series = {}
    if series and names and not tally.columns.row_groups:
        series["by"] = np.array(names, dtype=object)[groups]
    sheet = tally.sheet
    titles = _titles(sheet, named)
    source = joint_name([each.name for each in (sheet, *sheet.followers)])

    # Each problem carries the table's words and rows to whatever summarises it.
    rows = _rows(tally, order, counts)
    for name, found in [(None, problem), *segments.items()]:
        for each in found.values() if isinstance(found, dict) else [found]:
            is_die = "face" in each.axes
            settle(each, words=words_of(each.words, titles, fields.get("success"), is_die))
            if isinstance(each, Coins | Rates):
                settle(each, rows=rows.get(name))
    if series and isinstance(problem, Counts):
        series["words"] = problem.words
    return Reading(
        problem,
        source,
        titles,
        tally.rows,
        tally.missing.rows,
        skipped={kind: lines for kind, lines in sheet.skipped.items() if lines},
        notes=_notes(tally),
        series=series,
        segments=segments,
        blank_observations=tally.missing.observations,
        **fields,
    )


def _rows(tally: Tally, order: Any, counts: Floats) -> dict[str | None, RowCounts]:
    """The rows of counts, or else each date's: all under None, and each segment's by name."""
    if tally.kept_rows:
        group, segment, values = map(np.concatenate, zip(*tally.kept_rows, strict=True))
        rows = RowCounts(values, np.argsort(order)[group], segment)
    elif tally.columns.date is not None:
        has_data = counts.any(axis=-1)
        group, segment, _ = np.nonzero(has_data)
        rows = RowCounts(counts[has_data], group, segment)
    else:
        return {}
    segments = enumerate(tally.segments.names)
    return {None: rows} | {name: rows.where(segment == code) for code, name in segments}


def _by_date(tally: Tally, counts: Floats) -> tuple[Integers, dict[str, Any]]:
    """The group of each batch that has data, and the batches in order of time."""
    dates = np.array(as_dates(tally.dates.names))
    by_date = counts.swapaxes(0, 1)[np.argsort(dates, kind="stable")]
    steps, groups = np.nonzero(by_date.any(axis=-1))
    kind, dtype = ("events", float) if tally.columns.events else ("batches", np.int64)
    batches = by_date[steps, groups].astype(dtype)
    return groups, {"observations": batches, "kind": kind, "dates": np.sort(dates)[steps]}


def _titles(sheet: Sheet, named: Named) -> dict[str, str | list[str]]:
    """The columns that were used, as the table spells them."""
    header = sheet.header or []
    columns: dict[str, str | list[str]] = {"column": header[0]} if header and not named else {}
    for key, titles in named.items():
        found = [header[sheet.position(title)] for title in titles]
        columns[key] = found if len(found) > 1 or key == "count_columns" else found[0]
    return columns


def _notes(tally: Tally) -> list[str]:
    notes = list(tally.sheet.notes)
    if tally.missing.codes:
        notes.append(f"Took {', '.join(map(repr, list(tally.missing.codes)[:5]))} for a blank.")
    if tally.missing.zeros:
        notes.append(f"Read {counted(tally.missing.zeros, 'blank count')} as 0.")
    if tally.rules.running_totals:
        notes.append("The counts are running totals.")
    return notes
