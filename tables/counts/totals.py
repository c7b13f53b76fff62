"""Keep totals and subtotals from being counted a second time.

A row is left out only if its label says that it is a sum and its counts bear that out. Where
just one of the two holds, and chance is no likely explanation, the table is refused.
"""

from collections.abc import Iterator

import numpy as np

from ..formats.sheet import Integers, Mask
from .table import SMALL, SUMS_OTHERS, Table, crossed, group_sums
from .total_words import TOTAL_PHRASE, Marker

_OVERLAP = 0.75
"""A total of distinct users falls short of its parts' sum, but seldom below this share of it."""
_NET_LENGTHS = (2, 3, 4)
"""How many answers a row such as "Total agree" sums. Longer runs would match by chance."""


def without_totals(table: Table) -> Mask:
    """Which rows are left when those that are labelled as sums, and are, have gone."""
    counts, marks = table.counts, table.marks
    kinds = [(at, kind) for kind in list(Marker)[:0:-1] for at in marks if kind in marks[at]]
    live, proven = np.ones(len(counts), dtype=bool), set()
    filled = counts.any(axis=1)
    # A grand total adds up only once the subtotals have gone, so passes repeat until none helps.
    while True:
        before = live.sum()
        for column, kind in kinds:
            marked = live & (marks[column] == kind)
            # The parts may include an answer such as "Both", or exclude a subtotal such as "All".
            for level in sorted({min(kind, Marker.PERHAPS), kind}):
                parts = live & (marks[column] < level)
                if (sums := _sums(table, column, kind, marked & filled, parts)).any():
                    break
            if sums.any():
                live &= ~(sums | (marked & ~filled))
                proven.add((column, kind))
        if live.sum() == before:
            break
    for column, kind in kinds:
        marked = live & filled & (marks[column] == kind)
        if not marked.any() or _is_left_out(table, column, kind):
            continue
        others = live & ~marked
        if (
            (kind is Marker.TOTAL and not _is_too_small(table, marked))
            or (column, kind) in proven
            or _nearly_sums(table, column, kind, marked, others)
            or (kind is Marker.PERHAPS and _sums_neighbours(table, marked))
            or (kind is Marker.PERHAPS and _is_largest_segment(table, column, marked, others))
        ):
            fault = "a total, but is not exactly the sum of the other rows"
            table.refuse(int(marked.argmax()), column, fault)
    return live


def _is_left_out(table: Table, column: int, kind: Marker) -> bool:
    """Whether such rows are never counted anyway, since they lack a label that is needed."""
    return kind is Marker.BLANK and column in table.columns.labels


def _is_too_small(table: Table, marked: Mask) -> bool:
    """Whether a lone "Total" in a plain list is less than its neighbours, as an answer may be."""
    row, sizes = int(marked.argmax()), table.counts.sum(axis=1)
    if marked.sum() > 1 or marked[-1] or table.dimensions:
        return False
    return bool(sizes[row] < min(sizes[row + 1], sizes[abs(row - 1)]))


def _sums_neighbours(table: Table, marked: Mask) -> bool:
    """Whether most marked rows sum a few rows next to them, as "Total agree" does."""
    counts = table.counts
    ends = np.vstack([np.zeros_like(counts[:1]), counts.cumsum(axis=0)])
    rows = np.flatnonzero(marked & (counts.max(axis=1) > SMALL))
    for length in _NET_LENGTHS:
        above = ends[rows] - ends[np.maximum(rows - length, 0)]
        below = ends[np.minimum(rows + 1 + length, len(counts))] - ends[rows + 1]
        for run, parts in ((above, rows), (below, len(counts) - 1 - rows)):
            if 2 * ((run == counts[rows]).all(axis=1) & (parts > 1)).sum() >= marked.sum():
                return True
    return False


def _is_largest_segment(table: Table, column: int, marked: Mask, others: Mask) -> bool:
    """Whether the marked rows hold segments that overlap, as "All users" does.

    Such a row is the largest of every group, or else it also heads or ends the only one.
    """
    counts, own = table.counts, table.counts[marked]
    both = table.labelled(column, r"\bboth\b")[marked].all()  # It is as often a segment itself.
    if both or column in table.columns.labels or not (marked.sum() > 1 or marked[[0, -1]].any()):
        return False
    for partition in table.partitions(table.columns.labels, [column]):
        largest = np.full((partition.max() + 1, counts.shape[1]), -1.0)
        np.maximum.at(largest, partition[others], counts[others])
        rivals = largest[partition[marked]]
        if np.bincount(partition[marked]).max() == 1 and rivals.min() >= 0:
            return bool(own.max() > SMALL and (own >= rivals).all() and (own > rivals).any())
    return False


def _partitions(table: Table, column: int, marked: Mask) -> Iterator[Integers]:
    """The sets of rows that a marked row could sum: those like it, those above, those below."""
    yield from table.partitions(without=[column])
    yield from _runs(marked)
    if (outcome := table.columns.outcome) not in (None, column):
        outcomes = table.codes[outcome]
        order = np.argsort(outcomes, kind="stable")
        for runs in _runs(marked[order]):
            yield crossed(runs[np.argsort(order)], outcomes)


def _runs(marked: Mask) -> tuple[Integers, Integers]:
    """Codes for the runs of rows that end, and that start, with a marked one."""
    starting = np.cumsum(marked, dtype=np.int64)
    return starting - marked, starting


def _sums(table: Table, column: int, kind: Marker, marked: Mask, others: Mask) -> Mask:
    """The marked rows that are established as sums of unmarked ones."""
    counts = table.counts
    parts = np.zeros(len(counts), dtype=np.int64)
    unsummed = table.gaps[:, : counts.shape[1]] & (kind is Marker.TOTAL)
    for partition in _partitions(table, column, marked) if marked.any() else ():
        sums, sizes = group_sums(partition, counts, others)
        equal = marked & ((sums == counts) | unsummed).all(axis=1)
        # Unless the label is plain, the odd row that adds up is put down to chance.
        if kind is Marker.TOTAL or 2 * equal.sum() >= marked.sum():
            parts = np.maximum(parts, sizes * equal)
    found = parts > 0
    if kind is Marker.TOTAL or not found.any():
        return found
    in_outcome = column == table.columns.outcome
    if parts.max() == 1 and (in_outcome or (kind is Marker.BLANK and found.sum() == 1)):
        return np.zeros_like(found)
    has_own_name = _has_own_name(table, column, found, others)
    large = counts[found].sum(axis=0).max() > SMALL
    # Once, the answer "Both" may well be as common as the others together.
    sure = (large and found.sum() > 1) if in_outcome else (large or kind is Marker.PERHAPS)
    if sure and not has_own_name and (parts.max() > 1 or kind is Marker.PERHAPS):
        return found
    if not (_is_left_out(table, column, kind) or (has_own_name and kind is Marker.BLANK)):
        table.refuse(int(found.argmax()), column, SUMS_OTHERS)
    return np.zeros_like(found)


def _has_own_name(table: Table, column: int, rows: Mask, others: Mask) -> bool:
    """Whether a row has a name that no other has. It may be a group that merely lacks a note."""
    for at, marks in table.marks.items():
        names = at in table.columns.labels or not table.labelled(at, r"^\W*\d").any()
        unshared = ~np.isin(table.codes[at], table.codes[at][others])
        if at != column and names and (rows & unshared & (marks == Marker.NONE)).any():
            return True
    return False


def _nearly_sums(table: Table, column: int, kind: Marker, marked: Mask, others: Mask) -> bool:
    """Whether the marked rows are totals of parts that overlap, or of which some are hidden."""
    # "All" is often the commonest answer, and "Total respondents" is none.
    if column == table.columns.outcome and not table.labelled(column, TOTAL_PHRASE)[marked].all():
        return False
    counts, own = table.counts, table.counts[marked]
    for partition in table.partitions(table.columns.labels, [column]):
        sums, sizes = (each[marked] for each in group_sums(partition, counts, others))
        alone = np.bincount(partition[marked]).max() == 1
        near = (own >= _OVERLAP * sums).all() and (kind is Marker.PERHAPS or (own <= sums).all())
        covered = sizes.min() > 0 and sizes.max() > 1 and sizes.sum() >= _OVERLAP * others.sum()
        if alone and near and covered and own.max() > SMALL:
            return True
    return False
