"""Refuse rows that sum others too well for chance, whatever their labels are."""

from collections.abc import Iterator

import numpy as np

from ..formats.sheet import Floats, Integers
from .table import SMALL, SUMS_OTHERS, Table, group_sums
from .total_words import AVERAGE

LONG_ODDS = 60
"""Odds against a coincidence at which a row is refused. Fewer would refuse 13, 21 and 34."""
_GROUPS_WEIGHED = 20
"""The odds of this many coincidences are long enough without those of the rest."""


def refuse_unlabelled_totals(table: Table) -> None:
    """Refuse a table with a sum or a mean among its rows."""
    _refuse_sum_in_each_group(table)
    _refuse_repeated_label(table)
    _refuse_average(table)


def _refuse_sum_in_each_group(table: Table) -> None:
    """Refuse a table in which each group, or the whole, has a row that sums the rest."""
    counts = table.counts
    filled = np.asarray(counts.any(axis=1))
    for partition in (*table.partitions(), *_tilings(counts)):
        sums, sizes = group_sums(partition, counts, filled)
        halves = np.flatnonzero(filled & (2 * counts == sums).all(axis=1) & (sizes > 2))
        # Subtotals come in every group that has several parts, and those are most of the table.
        several = len(np.unique(partition[sizes > 2]))
        if len(halves) < max(several, 1) or 2 * sizes[halves].sum() < filled.sum():
            continue
        groups = [filled & (partition == partition[row]) for row in halves[:_GROUPS_WEIGHED]]
        odds = float(np.prod([_odds(counts[group]) for group in groups]))
        row, members = int(halves[0]), np.flatnonzero(groups[0])
        own = [at for at, codes in table.codes.items() if (codes[members] == codes[row]).sum() == 1]
        own.sort(key=table.is_numeric)
        if any(table.rules.keeps(table.label(row, at)) for at in own):
            continue
        if not table.labels:
            # With no labels to go by, the foot of a column is where a sum is expected.
            at_an_end = row in members[[0, -1]]
            suspect = at_an_end and counts[row].max() > SMALL / 2 and 2 * odds >= LONG_ODDS
        else:
            suspect = counts[halves].sum(axis=0).max() > SMALL and odds >= LONG_ODDS
            suspect &= len(halves) > 1 or not _is_on_a_scale(table, row)
        if suspect:
            table.refuse(row, next((at for at in own if table.label(row, at)), None), SUMS_OTHERS)


def _refuse_repeated_label(table: Table) -> None:
    """Refuse a label that stands on subtotals. Each level of them repeats all the data once."""
    counts = table.counts
    for column in table.dimensions:
        codes = table.codes[column]
        own, sizes = group_sums(codes, counts)
        rest = counts.sum(axis=0) - own
        levels = np.round(own.sum(axis=1) / np.maximum(rest.sum(axis=1), 1))[:, None]
        suspects = (own == levels * rest).all(axis=1) & (sizes > 1) & (own.max(axis=1) > SMALL)
        for code in np.unique(codes[suspects]).tolist():
            marked = (codes == code) & counts.any(axis=1)
            for partition in table.partitions(without=[column]):
                sums, parts = group_sums(partition, counts, codes != code)
                rows = np.flatnonzero(marked & (sums == counts).all(axis=1))
                # With several levels of subtotals, one partition explains only some of them.
                if len(rows) < max(marked.sum() / 4, 2) or parts[rows].max() < 2:
                    continue
                groups = [(partition == partition[row]) & ~marked for row in rows[:_GROUPS_WEIGHED]]
                each = [_odds(np.vstack([counts[g], counts[g].sum(axis=0)])) for g in groups]
                if np.prod(np.maximum(each, 2)) >= LONG_ODDS:
                    table.refuse(rows[0], column, SUMS_OTHERS)


def _is_on_a_scale(table: Table, row: int) -> bool:
    """Whether a face is a number like the rest. Of counts that halve, the first sums the others."""
    if (column := table.columns.outcome) is None or not table.is_numeric(column):
        return False
    faces = np.array([text.replace(",", ".") for text in table.labels[column].to_pylist()], float)
    return bool(2 * faces[table.codes[column][row]] != faces.sum() or len(faces) < 4)


def _refuse_average(table: Table) -> None:
    """An "Average" may be a group's name, but hardly with counts within 1 of the others' mean."""
    counts = table.counts
    for column in table.labels:
        named = table.labelled(column, AVERAGE)
        if column != table.columns.outcome and named.any() and (~named).sum() > 1:
            near = named & (np.abs(counts - counts[~named].mean(axis=0)) < 1).all(axis=1)
            for row in np.flatnonzero(near).tolist():
                table.refuse(row, column, "the mean of the other rows")


def _odds(rows: Floats) -> float:
    """Roughly, the odds against one of these rows being the sum of the rest by chance."""
    total = rows.sum(axis=0).max() / 2
    if total > SMALL and np.linalg.matrix_rank(rows) > 1:
        return LONG_ODDS  # Two columns that are out of proportion are two coincidences.
    # Round numbers add up easily: 20, 30 and 50 are no more telling than 2, 3 and 5.
    unit = np.gcd.reduce(rows[:, rows.sum(axis=0).argmax()].astype(np.int64))
    return float(total / unit * (len(rows) - 2))


def _tilings(counts: Floats) -> Iterator[Integers]:
    """Ways to cut the whole table into runs that each start, or each end, with their own sum."""
    for step in (1, -1):
        sizes = counts[::step].sum(axis=1)
        ends = np.cumsum(sizes)
        # A grand total may stand apart at either end.
        for first, last in ((0, len(sizes)), (1, len(sizes)), (0, len(sizes) - 1)):
            starts, at = np.zeros(len(sizes), dtype=np.int64), first
            while at < last and sizes[at]:
                starts[at], target = 1, ends[at] + sizes[at]
                at = int(np.searchsorted(ends, target, side="right"))
                if ends[at - 1] != target:
                    break
                if at == last and starts.sum() > 1:
                    starts[last:] = 1
                    yield np.cumsum(starts)[::step]
