"""Keep totals and subtotals from being counted a second time.

A row is left out only if its label says that it is a sum and its counts bear that out. Where
just one of the two holds, and chance is no likely explanation, the table is refused.
"""

from collections.abc import Iterator

import numpy as np

from ..formats.sheet import Integers
from .options import Rules, not_data
from .table import Floats, Mask, Table, crossed, group_sums
from .total_words import Marker, markers

SMALL = 12
"""Counts up to this often add up by chance, as 2, 3 and 5 do."""
_LONG_ODDS = 60
"""Odds against a coincidence at which a row with no telling label is refused."""
_OVERLAP = 0.75
"""A total of distinct users falls short of its parts' sum, but seldom below this share of it."""


def without_totals(table: Table, rules: Rules) -> Mask:
    """Which rows are left when those that are labelled as sums, and are, have gone."""
    counts = table.values[:, : len(table.columns.counts)]
    marks = {
        column: markers(labels, rules)[table.codes[column]]
        for column, labels in table.labels.items()
        if len(labels) > 1
    }
    kinds = [(at, kind) for kind in list(Marker)[:0:-1] for at in marks if kind in marks[at]]
    live, proven = np.ones(len(counts), dtype=bool), set()
    filled = counts.any(axis=1)
    # A grand total adds up only once the subtotals have gone, so passes repeat until none helps.
    while True:
        before = live.sum()
        for column, kind in kinds:
            marked = live & (marks[column] == kind)
            if (sums := _sums(table, column, kind, marked & filled, live, marks)).any():
                live &= ~(sums | (marked & ~filled))
                proven.add((column, kind))
        if live.sum() == before:
            break
    for column, kind in kinds:
        if (marked := live & filled & (marks[column] == kind)).any() and (
            kind is Marker.TOTAL
            or ((column, kind) in proven and not _is_left_out(table, column, kind))
            or _nearly_sums(table, column, kind, marked, live & ~marked)
        ):
            row = int(marked.argmax())
            fault = "a total, but is not exactly the sum of other rows"
            raise not_data(table.where(row), table.label(row, column), fault)
    return live


def _is_left_out(table: Table, column: int, kind: Marker) -> bool:
    return kind is Marker.BLANK and column in table.columns.labels


def _partitions(table: Table, column: int, marked: Mask) -> Iterator[Integers]:
    """The sets of rows that a marked row could sum: those like it, those above, those below."""
    yield from table.partitions(without=[column])
    for runs in (np.cumsum(marked) - marked, np.cumsum(marked)):
        yield runs
    if (outcome := table.columns.outcome) not in (None, column):
        outcomes = table.codes[outcome]
        order = np.argsort(outcomes, kind="stable")
        for runs in (np.cumsum(marked[order]) - marked[order], np.cumsum(marked[order])):
            yield crossed(runs[np.argsort(order)], outcomes)


def _sums(
    table: Table, column: int, kind: Marker, marked: Mask, live: Mask, marks: dict[int, np.ndarray]
) -> Mask:
    """The marked rows that are established as sums of unmarked ones."""
    counts = table.values[:, : len(table.columns.counts)]
    others = live & (marks[column] < min(kind, Marker.PERHAPS))
    parts = np.zeros(len(counts), dtype=np.int64)
    for partition in _partitions(table, column, marked) if marked.any() else ():
        sums, sizes = group_sums(partition, counts, others)
        equal = marked & (sums == counts).all(axis=1)
        # Unless the label is plain, the odd row that adds up is put down to chance.
        if kind is Marker.TOTAL or 2 * equal.sum() >= marked.sum():
            parts = np.maximum(parts, sizes * equal)
    found = parts > 0
    if kind is Marker.TOTAL or not found.any():
        return found
    in_outcome = column == table.columns.outcome
    if parts.max() == 1 and (in_outcome or (kind is Marker.BLANK and found.sum() == 1)):
        return np.zeros_like(found)
    # A row with a name of its own may be a group that merely lacks a note.
    named = [at for at in table.columns.labels if at in marks and at != column]
    has_own_name = any(
        (found & ~np.isin(table.codes[at], table.codes[at][others]) & (marks[at] == 0)).any()
        for at in named
    )
    large = counts[found].sum(axis=0).max() > SMALL
    if not has_own_name and (large or kind is Marker.PERHAPS) and not (in_outcome and not large):
        return found
    if _is_left_out(table, column, kind) or (has_own_name and kind is Marker.BLANK):
        return np.zeros_like(found)
    row = int(found.argmax())
    raise not_data(table.where(row), table.label(row, column), "a total, as it sums other rows")


def _nearly_sums(table: Table, column: int, kind: Marker, marked: Mask, others: Mask) -> bool:
    """Whether the marked rows are totals of parts that overlap, or of which some are hidden."""
    if column == table.columns.outcome or _is_left_out(table, column, kind):
        return False
    counts = table.values[:, : len(table.columns.counts)]
    for partition in table.partitions(table.columns.labels, [column]):
        sums, sizes = (each[marked] for each in group_sums(partition, counts, others))
        own = counts[marked]
        alone = np.bincount(partition[marked]).max() == 1
        near = (own >= _OVERLAP * sums).all() and (kind is Marker.PERHAPS or (own <= sums).all())
        if alone and near and sizes.min() > 0 and sizes.max() > 1 and own.max() > SMALL:
            return True
    return False


def refuse_unlabelled_totals(table: Table, rules: Rules) -> None:
    """Refuse rows that sum others too well for chance, whatever they are called."""
    counts = table.values[:, : len(table.columns.counts)]
    filled = counts.any(axis=1)
    named = [at for at in table.columns.labels if at != table.columns.date]
    wordy = [at for at in table.labels if not table.is_numeric(at)]
    for partition in (*table.partitions(), *_tilings(counts)):
        sums, sizes = group_sums(partition, counts, filled)
        halves = np.flatnonzero(filled & (2 * counts == sums).all(axis=1) & (sizes > 2))
        # Subtotals come in every group that has several parts, and those are most of the table.
        several = len(np.unique(partition[sizes > 2]))
        if len(halves) < max(several, 1) or 2 * sizes[halves].sum() < filled.sum():
            continue
        members = [np.flatnonzero(filled & (partition == partition[row])) for row in halves[:20]]
        odds = np.prod([_odds(counts[rows]) for rows in members])
        row = int(halves[0])
        # A total has a word for a label, and with no labels at all it comes first or last.
        if (named and not wordy) or (not wordy and row not in members[0][[0, -1]]):
            continue
        telling = [
            at for at in wordy if (table.codes[at][members[0]] == table.codes[at][row]).sum() == 1
        ]
        labels = [table.label(row, at) for at in telling]
        if (
            odds >= _LONG_ODDS
            and counts[halves].max() > SMALL
            and not any(map(rules.keeps, labels))
        ):
            label = next(filter(None, labels), "")
            raise not_data(table.where(row), label, "a total, as it sums other rows")


def _odds(rows: Floats) -> float:
    """Roughly, the odds against one of these rows being the sum of the rest by chance."""
    total = rows.sum(axis=0).max() / 2
    if total > SMALL and np.linalg.matrix_rank(rows) > 1:
        return _LONG_ODDS  # Two columns that are out of proportion are two coincidences.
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
