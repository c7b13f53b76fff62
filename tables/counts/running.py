"""Recognise running totals, and turn them into each period's own counts."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from ...problems.errors import InputError, Option
from ..cells import fold
from ..formats.delimited import matches
from ..formats.sheet import Floats, Integers
from .dates import TIME_OF_DAY, as_dates
from .table import Table, crossed

_TIME_TITLE = (
    r"(^|[^a-z])(date(time)?|day|week|month|quarter|year|time(stamp)?|hour|period|look|interim"
    r"|dt|ds|tag|datum|woche|monat|jahr|jour|semaine|mois|fecha|d[ií]a|semana|mes|data)($|[^a-z])"
)
_DATE = (
    r"^(\d{4}[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d|(day|week) ?\d"
    r"|(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*($|[ .-])"
    r"|mon|tue|wed|thu|fri|sat|sun)"
)
_CUMULATIVE = ("cum", "running", "to date", "to_date", "so far", "so_far", "ytd", "kumul")
_GROWTH = 0.8
"""Over three like periods a running total grows by 200%. Ordinary counts seldom grow by this."""
_HOLDING = 0.9
"""The share of steps that must not fall. Totals are sometimes corrected downward."""
_CORRECTION = 0.05
"""In counts that grow so, a dip of this share is taken for a correction and not for a fall."""
_RISING = 0.6
"""The share of steps that must rise. A sorted list of small counts is mostly ties."""
_EVEN = 0.5
"""Steps are even if each is within this share of the first row."""
_SMALL = 40
"""With no dates, counts up to this are taken for a small table that has been sorted."""


def refuse_running_totals(table: Table) -> None:
    """Refuse counts that rise from row to row too steadily for chance."""
    times, header = _time_columns(table), table.sheet.header or []
    titled = any(word in fold(header[at]) for at in table.columns.counts for word in _CUMULATIVE)
    for series, before in _series(table, times):
        later = before >= 0
        steps = _steps(table, before)[later]
        start = table.values[~later & np.isin(series, series[later])].sum()
        sizes = (table.values[later] - table.values[before[later]]).sum(axis=1)
        grows = bool(sizes.sum() >= _GROWTH * start)
        holds = (steps >= -_CORRECTION * grows * table.values[later]).all(axis=1)
        rises = holds & (steps[:, : len(table.columns.counts)].sum(axis=1) > 0)
        if not len(steps) or holds.mean() < _HOLDING or rises.mean() < _RISING:
            continue
        even = np.abs(sizes * len(np.unique(series[later])) - start).max() < _EVEN * start
        fewest = _fewest_rows(table, series, dated=bool(times), grows=grows, even=even)
        # n rows are in rising order by chance once in n! times.
        log_odds = sum(math.lgamma(n + 2) for n in np.bincount(series[later], rises).tolist())
        if titled or log_odds >= math.lgamma(fewest + 1):
            row = int(later.argmax())
            raise InputError(
                f"the counts rise steadily from {table.where(int(before[row]))} to "
                f"{table.where(row)} and on, as running totals do: say with ",
                Option("running_totals"),
                " whether each row includes those before it",
            )


def _fewest_rows(table: Table, series: Integers, *, dated: bool, grows: bool, even: bool) -> float:
    """How many rows in rising order are too many for chance. Weaker signs need more."""
    if dated:
        for_pairs = 2 if np.bincount(series).max() == 2 else 0  # Pairs of rows say little.
        if grows:
            return 3 + for_pairs
        return (4 if len(table.columns.counts) > 1 else 5) + for_pairs
    # Rows with different names are different things, though they may be sorted by size.
    wordy = [at for at in table.labels if not table.is_numeric(at)]
    named = crossed(series, table.partition(wordy)).max() + 1 >= 2 * (series.max() + 1)
    if named or (series.max() > 0 and (np.diff(table.values[:, -1]) >= 0).all()):
        # Things sorted by size seldom differ by even steps, each about the size of the first.
        return 5 if even and table.columns.group is not None else math.inf
    return 4 if grows and table.values.max() > _SMALL else math.inf


def own_counts(table: Table) -> Floats:
    """What each row of running totals adds to the one before it."""
    times, faults = _time_columns(table), []
    for series, before in _series(table, times):
        if times and crossed(series, table.partition(times)).max() + 1 < len(series):
            continue
        falls = (_steps(table, before) < 0).any(axis=1) & (before >= 0)
        if not falls.any():
            return table.values - np.where(before[:, None] < 0, 0, table.values[before])
        row = int(falls.argmax())
        faults.append(f"the counts fall from {table.where(before[row])} to {table.where(row)}")
    fault = faults[0] if faults else "two rows of one group have the same date"
    raise ValueError(f"these cannot be running totals: {fault}")


def _steps(table: Table, before: Integers) -> Floats:
    """Each row less the one before it, with tails in place of trials."""
    steps = table.values - table.values[before]
    if table.columns.trials:
        steps[:, 1] -= steps[:, 0]
    return steps


def _time_columns(table: Table) -> list[int]:
    if table.columns.date is not None:
        return [table.columns.date]
    titled = matches(table.sheet.header or [""], _TIME_TITLE)
    return [
        at
        for at, labels in table.labels.items()
        if len(labels) > 1 and at != table.columns.outcome
        if titled[at] or matches(labels, _DATE).all()
    ]


def _series(table: Table, times: list[int]) -> Iterator[tuple[Integers, Integers]]:
    """Each way to divide the rows into series, and the row before each, or -1 for the first."""
    moment = np.arange(len(table.numbers))
    if len(times) == 1:
        days = pc.replace_substring_regex(table.labels[times[0]], TIME_OF_DAY, "")
        days = days.dictionary_encode()
        with suppress(ValueError):  # Labels such as "Monday" leave the order to the file.
            dates = np.array(as_dates(days.dictionary.to_pylist()))[days.indices.to_numpy()]
            dates = dates[table.codes[times[0]]]
            moment = np.argsort(np.lexsort((-moment if dates[0] > dates[-1] else moment, dates)))
    for series in table.partitions(table.columns.labels, times):
        order = np.lexsort((moment, series))
        before = np.full(len(order), -1)
        before[order[1:]] = np.where(np.diff(series[order]) == 0, order[:-1], -1)
        yield series, before
