"""Keep totals and subtotals from being counted a second time.

A row is left out only if its label says that it is a sum and its counts bear that out. Where
just one of the two holds, and chance is no likely explanation, the table is refused.
"""

from collections.abc import Iterator

import numpy as np

from ..formats.delimited import matches
from ..formats.sheet import Integers
from .options import Rules, not_data
from .table import Mask, Table, crossed, group_sums
from .total_words import TOTAL_PHRASE, Marker, markers

SMALL = 12
"""Counts up to this often add up by chance, as 2, 3 and 5 do."""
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
            # The parts may include an answer such as "Both", or exclude a subtotal such as "All".
            for level in sorted({min(kind, Marker.PERHAPS), kind}):
                parts = live & (marks[column] < level)
                if (sums := _sums(table, column, kind, marked & filled, parts, marks)).any():
                    break
            if sums.any():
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


def _sums(
    table: Table,
    column: int,
    kind: Marker,
    marked: Mask,
    others: Mask,
    marks: dict[int, np.ndarray],
) -> Mask:
    """The marked rows that are established as sums of unmarked ones."""
    counts = table.values[:, : len(table.columns.counts)]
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
    # A row with a name of its own may be a group that merely lacks a note.
    named = [
        at
        for at in marks
        if at != column
        and (at in table.columns.labels or not matches(table.labels[at], r"^\W*\d").any())
    ]
    has_own_name = any(
        (found & ~np.isin(table.codes[at], table.codes[at][others]) & (marks[at] == 0)).any()
        for at in named
    )
    large = counts[found].sum(axis=0).max() > SMALL
    # Once, the answer "Both" may well be as common as the others together.
    sure = (large and found.sum() > 1) if in_outcome else (large or kind is Marker.PERHAPS)
    if sure and not has_own_name and (parts.max() > 1 or kind is Marker.PERHAPS):
        return found
    if _is_left_out(table, column, kind) or (has_own_name and kind is Marker.BLANK):
        return np.zeros_like(found)
    row = int(found.argmax())
    raise not_data(table.where(row), table.label(row, column), "a total, as it sums other rows")


def _nearly_sums(table: Table, column: int, kind: Marker, marked: Mask, others: Mask) -> bool:
    """Whether the marked rows are totals of parts that overlap, or of which some are hidden."""
    # "All" is often the commonest answer, and "Total respondents" is none.
    says_total = matches(table.labels[column], TOTAL_PHRASE)[table.codes[column]][marked].all()
    if (column == table.columns.outcome and not says_total) or _is_left_out(table, column, kind):
        return False
    counts = table.values[:, : len(table.columns.counts)]
    for partition in table.partitions(table.columns.labels, [column]):
        sums, sizes = (each[marked] for each in group_sums(partition, counts, others))
        own = counts[marked]
        alone = np.bincount(partition[marked]).max() == 1
        near = (own >= _OVERLAP * sums).all() and (kind is Marker.PERHAPS or (own <= sums).all())
        covered = sizes.min() > 0 and sizes.max() > 1 and sizes.sum() >= _OVERLAP * others.sum()
        if alone and near and covered and own.max() > SMALL:
            return True
    return False
