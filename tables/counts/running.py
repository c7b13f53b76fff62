"""Refuse counts that rise as running totals do, or turn them into each period's own counts.

A series is the rows of one group in order of time. It is described by an array `before`, which
gives each row the position of the one before it in its series, or −1 if it is the first.
"""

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
_RISING_SHARE = 0.6
"""A dated total stands still on days with no data, so only most of its steps need rise."""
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
    complete = np.asarray(~table.is_blank.any(axis=1))
    if not complete.any():
        return
    table = table.filter(complete)
    times = time_columns(table)
    titled = matches([table.sheet.title(at) for at in table.columns.counts], _CUMULATIVE).any()
    for series, before in _series(table, times):
        is_later = before >= 0
        rises = (table.sizes - table.sizes[before])[is_later]
        # With no dates, a sorted list rises too, but it has ties.
        needed_share = _RISING_SHARE if times else 1
        if not is_later.any() or rises.min() < 0 or (rises > 0).mean() < needed_share:
            continue
        length = np.bincount(series).max()
        starts_a_series = ~is_later & np.isin(series, series[is_later])
        start = table.sizes[starts_a_series].sum()
        doubles = start + rises.sum() >= _GROWTH * start and length >= (3 if times else 4)
        steady = times and length >= _LONG_RISE and _steps(table, before)[is_later].min() >= 0
        if titled or doubles or steady:
            row = int(is_later.argmax())
            raise InputError(
                f"the counts rise steadily from {table.place(before[row])} to {table.place(row)} "
                "and on, as running totals do: say with ",
                Remedy("running_totals"),
                " whether each row includes those before it",
            )


def own_counts(totals: CountTable) -> Chunk:
    """What each row of running totals adds to the last one before it that has no blank."""
    complete = np.asarray(~totals.is_blank.any(axis=1))
    if not complete.any():
        return totals.rows
    table = totals.filter(complete)
    times = time_columns(table)
    own = np.full(totals.values.shape, np.nan)
    faults = []
    for series, before in _series(table, times):
        if times and crossed(series, table.partition(times)).max() + 1 < len(series):
            continue  # Two rows of a series have one date, so the rows must be divided further.
        falls = (_steps(table, before) < 0).any(axis=1) & (before >= 0)
        if not falls.any():
            own[complete] = table.values - np.where(before[:, None] < 0, 0, table.values[before])
            return totals.columns.with_values(totals.rows, own)
        row = int(falls.argmax())
        faults.append(f"the counts fall from {table.place(before[row])} to {table.place(row)}")
    fault = faults[0] if faults else "two rows of one group have the same date"
    raise ValueError(f"these cannot be running totals: {fault}")


def _steps(table: CountTable, before: Integers) -> Floats:
    """Each row less the one before it, with tails in place of trials."""
    steps = table.values - table.values[before]
    if table.columns.trials:
        steps[:, 1] -= steps[:, 0]
    return steps


def _series(table: CountTable, times: list[int]) -> Iterator[tuple[Integers, Integers]]:
    """Each way to divide the rows into series and order them: the partition, and `before`."""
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
        days, indices = table.sheet.decode(
            table.rows, times[0], lambda text: day_of(text, table.rules.date_format)
        )
        dates = np.array(as_dates(days))[indices]
    except ValueError:
        return [down, -down]
    within_a_day = -down if dates[0] > dates[-1] else down
    return [np.argsort(np.lexsort((within_a_day, dates)))]
