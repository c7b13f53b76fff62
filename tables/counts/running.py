"""Refuse counts that rise as running totals do, or turn them into each period's own counts."""

import calendar
from collections.abc import Iterator

import numpy as np

from ...problems.errors import InputError, Remedy
from ..formats.delimited import matches
from ..formats.sheet import Chunk, Floats, Integers
from .dates import as_dates, day_of
from .table import CountTable, crossed

_TIME_TITLE = (
    r"(^|[^a-z])(date(time)?|day|week|month|quarter|year|time(stamp)?|hour|period|look|interim"
    r"|dt|ds|tag|datum|woche|monat|jahr|jour|semaine|mois|fecha|d[ií]a|semana|mes)($|[^a-z])"
)
_DAYS_AND_MONTHS = "|".join(
    f"{name}|{name[:3]}" for name in [*calendar.day_name, *calendar.month_name[1:], "Sept"]
)
_TIME_LABEL = (
    r"^(\d{4}[-/.][wq]?\d|\d\d?[-/.]\d\d?[-/.]\d\d|(day|week|[wq]) ?\d"
    rf"|(\d\d?[ -])?({_DAYS_AND_MONTHS})\b)"
)
_CUMULATIVE = r"cum|kumul|running|to[ _]date|so[ _]far|ytd"
_GROWTH = 1.8
"""Three like periods make a running total three times the first. This allows a slow third."""
_LONG_RISE = 5
"""Five independent counts come in rising order once in 120 times."""


def time_columns(table: CountTable) -> list[int]:
    """The column of dates, or else those whose titles or labels are of times."""
    if table.columns.date is not None:
        return [at for at in table.labels if at == table.columns.date]
    titled = matches(table.sheet.header or [""], _TIME_TITLE)
    others = [at for at in table.labels if at != table.columns.outcome]
    return [at for at in others if titled[at] or table.labelled(at, _TIME_LABEL).all()]


def refuse_running_totals(table: CountTable) -> None:
    """Refuse rows whose sizes never fall, and nearly double or else rise for a long time."""
    if table.gaps.any(axis=1).all():
        return
    table = table.among(np.asarray(~table.gaps.any(axis=1)))
    times = time_columns(table)
    titled = matches([table.sheet.title(at) for at in table.columns.counts], _CUMULATIVE).any()
    for series, before in _series(table, times):
        later = before >= 0
        rises = (table.sizes - table.sizes[before])[later]
        # With no dates, a sorted list rises too, but it has ties.
        if not later.any() or rises.min() < 0 or (rises > 0).mean() < (0.6 if times else 1):
            continue
        length = np.bincount(series).max()
        start = table.sizes[~later & np.isin(series, series[later])].sum()
        doubles = start + rises.sum() >= _GROWTH * start and length >= (3 if times else 4)
        steady = times and length >= _LONG_RISE and _steps(table, before)[later].min() >= 0
        if titled or doubles or steady:
            row = int(later.argmax())
            raise InputError(
                f"the counts rise steadily from {table.where(before[row])} to {table.where(row)} "
                "and on, as running totals do: say with ",
                Remedy("running_totals"),
                " whether each row includes those before it",
            )


def own_counts(totals: CountTable) -> Chunk:
    """What each row of running totals adds to the last one before it that has no gap."""
    whole = np.asarray(~totals.gaps.any(axis=1))
    if not whole.any():
        return totals.rows
    table, own = totals.among(whole), np.full(totals.values.shape, np.nan)
    times, faults = time_columns(table), []
    for series, before in _series(table, times):
        if times and crossed(series, table.partition(times)).max() + 1 < len(series):
            continue
        falls = (_steps(table, before) < 0).any(axis=1) & (before >= 0)
        if not falls.any():
            own[whole] = table.values - np.where(before[:, None] < 0, 0, table.values[before])
            return totals.columns.with_values(totals.rows, own)
        row = int(falls.argmax())
        faults.append(f"the counts fall from {table.where(before[row])} to {table.where(row)}")
    fault = faults[0] if faults else "two rows of one group have the same date"
    raise ValueError(f"these cannot be running totals: {fault}")


def _steps(table: CountTable, before: Integers) -> Floats:
    """Each row less the one before it, with tails in place of trials."""
    steps = table.values - table.values[before]
    if table.columns.trials:
        steps[:, 1] -= steps[:, 0]
    return steps


def _series(table: CountTable, times: list[int]) -> Iterator[tuple[Integers, Integers]]:
    """Each partition into series, with the row that comes before each, or -1 for the first."""
    named = table.columns.labels
    if not times and not table.rules.running_totals:
        # Rows with different names are different things, though they may be sorted by size.
        named = [*named, *(at for at, words in table.has_words.items() if words.any())]
    for moments in _orders_in_time(table, times):
        for series in map(table.partition, table.divisions(named, times)):
            order = np.lexsort((moments, series))
            before = np.full(len(order), -1)
            before[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
            yield series, before


def _orders_in_time(table: CountTable, times: list[int]) -> list[Integers]:
    """The rank of each row in time. Where no dates can be read, the file may run either way."""
    down = np.arange(len(table.sizes))
    if len(times) != 1:
        return [down, -down] if times else [down]
    try:
        days, held = table.sheet.read(
            table.rows, times[0], lambda text: day_of(text, table.rules.date_format)
        )
        dates = np.array(as_dates(days))[held]
    except ValueError:
        return [down, -down]
    within_a_day = -down if dates[0] > dates[-1] else down
    return [np.argsort(np.lexsort((within_a_day, dates)))]
