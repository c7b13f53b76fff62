"""Ask about the rows that are exactly the sum of others, whatever their labels are.

    ward,falls,days
    A,2,1250.5
    B,3,980.25
    Trust,5,2230.75

Small counts often add up by chance, so a sum is a suspect only where totals stand: in every part of
some partition, or at an end of a file or a group. Only the user can say that it is a total.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ...problems.labels import is_number
from ..formats.sheet import Chunk, Floats, Integers, Mask
from .options import ALL_ROWS, not_data
from .table import CountTable, crossed, part_sums

_A_SUM = "a total, as it is the sum of other rows"
_DAY = r"^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})([T ]\d\d?:.*)?$"
_ROUNDING = 0.05
"""Exposures that are printed to two figures add up to within this share of their total."""


def unlabelled_totals(table: CountTable) -> Mask:
    """Which rows that sum others the user has said to leave out. One left unsaid is refused."""
    totals = np.zeros(len(table.counts), dtype=bool)
    if table.rules.keeps(ALL_ROWS):
        return totals
    has_labels = np.ones_like(totals)
    for column in table.columns.labels:
        missing, indices = table.sheet.decode(table.rows, column, table.rules.is_missing)
        has_labels &= ~np.array(missing)[indices]
    is_a_face = _has_sure_face(table)
    for division in _divisions(table, has_faces=bool(is_a_face.any())):
        partition = division.partition
        # A total may take in the rows that lack a label, or not.
        for among in (~totals, ~totals & has_labels):
            lengths = part_sums(partition, among)
            others = part_sums(partition, table.values * among[:, None]) - table.values
            sums = among & has_labels & (lengths > 2) & _is_sum(table, table.values, others)
            if not division.by_face:
                sums &= ~is_a_face
            if sums.any():
                sums &= ~_has_own_day(table, partition)
            if sums.any():
                suspects = _suspects(table, division, among, sums)
                totals |= dropped_by_user(table, suspects, _A_SUM, list(table.labels), partition)
    return totals


class _Division(NamedTuple):
    """One way to divide the rows, in each part of which a row may be the sum of the others."""

    partition: Integers
    ends_are_suspect: bool = False
    """Whether the parts are files or groups, at whose ends a total is usual."""
    by_face: bool = False
    """Whether the rows of a part all have one face."""


def _divisions(table: CountTable, *, has_faces: bool) -> Iterator[_Division]:
    columns = table.columns
    yield _Division(table.rows.files, ends_are_suspect=True)
    for by in table.divisions():
        is_by_group = {columns.group, columns.segment}.issuperset(by)
        yield _Division(table.partition(by), is_by_group, by_face=columns.outcome in by)
    # Continents may each stand above their countries, or beneath them, in a single column.
    if not has_faces:
        yield _Division(_blocks(table.sizes))
        yield _Division(_blocks(table.sizes[::-1])[::-1])


def _blocks(sizes: Floats) -> Integers:
    """The partition into blocks that each start with their sum, or else into single rows."""
    is_start = np.zeros(len(sizes), dtype=np.int64)
    running = np.cumsum(sizes)
    start = 0
    while start < len(sizes):
        is_start[start] = 1
        # The block ends where the rows after its first have added that row's size again.
        target = running[start] + sizes[start]
        start = int(np.searchsorted(running, target, side="right"))
        if running[start - 1] != target:
            return np.arange(len(sizes))
    return np.cumsum(is_start)


def _suspects(table: CountTable, division: _Division, among: Mask, sums: Mask) -> Mask:
    """The sums that stand where totals do: in every part, or at an end of a table or a group."""
    partition = division.partition
    with_room = among & (part_sums(partition, among) > 2)
    if part_sums(partition, sums)[with_room].all() and with_room.mean() > 0.5:
        # Sorting by name can put a total anywhere. There, one figure alone is put down to chance.
        in_several_parts = np.ptp(partition[sums]) > 0
        has_name = np.any([words[sums] for words in table.has_words.values()])
        if in_several_parts or (has_name and len(table.columns.numeric) > 1):
            return sums
    at_an_end = np.zeros_like(sums)
    if division.ends_are_suspect:
        rows = np.flatnonzero(among)
        for ends in _first_and_last(partition[rows]):
            at_an_end[rows[ends]] = True
    return sums & at_an_end


def _first_and_last(partition: Integers) -> tuple[Integers, Integers]:
    """The first row of each part, and the last, in the order of the parts' codes."""
    first = np.unique(partition, return_index=True)[1]
    from_the_end = np.unique(partition[::-1], return_index=True)[1]
    return first, len(partition) - 1 - from_the_end


def _has_own_day(table: CountTable, partition: Integers) -> Mask:
    """Which rows differ from the rest of their part by their day, and by no name."""
    dated = np.zeros(len(partition), dtype=bool)
    named = np.zeros_like(dated)
    for column, codes in table.codes.items():
        cells = crossed(partition, codes)
        is_alone = np.bincount(cells)[cells] == 1
        if table.labelled(column, _DAY).all():
            dated |= is_alone
        else:
            named |= is_alone & table.has_words[column]
    return np.asarray(dated & ~named)


def _is_sum(table: CountTable, rows: Floats, others: Floats) -> Mask:
    """Which rows equal the sums of the `others`: exactly in each count, and nearly in exposure."""
    tolerance = [0.0 if at in table.columns.counts else _ROUNDING for at in table.columns.numeric]
    return np.asarray((np.abs(rows - others) <= rows * tolerance).all(axis=-1) & rows.any(axis=-1))


def _has_sure_face(table: CountTable) -> Mask:
    """Which rows have a face that the user listed, or one in a run of numbers such as 1, 2, 3."""
    if table.columns.outcome is None:
        return np.zeros(len(table.counts), dtype=bool)
    faces, indices = table.sheet.decode(table.rows, table.columns.outcome, str)
    numbers = np.unique([float(face) for face in faces if is_number(face)])
    steps = np.diff(numbers)
    adjacent = np.isclose(steps, steps.min(initial=np.inf))
    # A few rolls of the usual die leave gaps in its run.
    run = {*numbers[:-1][adjacent], *numbers[1:][adjacent], *range(1, 7)}
    sure = [table.rules.keeps(face) or (is_number(face) and float(face) in run) for face in faces]
    # Were there a label for totals, it would be a third face.
    return np.asarray(np.array(sure)[indices] | (len(faces) <= 2))


def dropped_by_user(
    table: CountTable,
    suspects: Mask,
    looks_like: str,
    columns: Sequence[int],
    partition: Integers | None = None,
) -> Mask:
    """Which rows to leave out, if the user has listed each suspect's line or label in an option.

    A label counts if it is in one of `columns`, and no other row of the suspect's part has it.
    """
    rules = table.rules
    pending = suspects.copy()
    left_out = np.zeros_like(suspects)
    while pending.any():
        row = int(pending.argmax())
        # These are the names by which the user could have meant this row, with the rows of each.
        rows_named = {table.place(row): np.arange(len(pending)) == row}
        advised = ""
        for column in reversed(columns):
            alike = table.codes[column] == table.codes[column][row]
            if partition is None or alike[partition == partition[row]].sum() == 1:
                rows_named[table.label(row, column)] = alike
                if table.has_words[column][row]:
                    advised = table.label(row, column)
        listed = [name for name in rows_named if rules.keeps(name) or rules.lists_as_missing(name)]
        if not listed:
            several = partition is not None and int(pending.sum()) > 1
            raise not_data(table.place(row), advised, looks_like, several=several)
        pending &= ~rows_named[listed[0]]
        if rules.lists_as_missing(listed[0]):
            left_out |= rows_named[listed[0]]
    return left_out


def refusing_sums(head: CountTable, rest: Iterator[Chunk]) -> Iterator[Chunk]:
    """Pass on a table that is too long to hold, and refuse it if an end row sums the others.

    The whole is watched, and so is each group that occurs in the `head`.
    """
    columns, group = head.columns, head.columns.group
    known = [] if group is None else head.rows.texts(group).unique()
    size = len(known) + 1  # The last part takes the groups that come later.
    sums = np.zeros((size, len(columns.numeric)))
    lengths = np.zeros(size)
    first_values, last_values = np.zeros_like(sums), np.zeros_like(sums)
    first_lines = np.zeros(size, dtype=np.int64)
    last_lines = np.zeros(size, dtype=np.int64)
    for chunk in chain([head.rows], rest):
        values = np.nan_to_num(columns.values(chunk))
        parts = np.zeros_like(chunk.row_numbers)
        if group is not None:
            parts += pc.index_in(chunk.texts(group), known).fill_null(size - 1).to_numpy()
        first, last = _first_and_last(parts)
        present = parts[first]
        if chunk is head.rows:
            first_values[present], first_lines[present] = values[first], chunk.row_numbers[first]
        last_values[present], last_lines[present] = values[last], chunk.row_numbers[last]
        sums += np.column_stack([np.bincount(parts, column, size) for column in values.T])
        lengths += np.bincount(parts, minlength=size)
        yield chunk
    ends = np.array([first_values, last_values])
    of_a_group = _is_sum(head, ends, sums - ends) & (lengths > 2)
    of_the_whole = _is_sum(head, ends, sums.sum(axis=0) - ends)
    for line in np.array([first_lines, last_lines])[of_a_group | of_the_whole]:
        if not (head.rules.keeps(ALL_ROWS) or head.rules.keeps(head.sheet.place(line))):
            raise not_data(head.sheet.place(line), "", _A_SUM, can_drop=False)
