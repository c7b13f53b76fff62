"""Ask about the rows that are exactly the sum of others, whatever their labels are."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from ...problems.labels import is_number
from ..formats.sheet import FILE_STRIDE, Chunk, Floats, Integers, Mask
from .options import ALL_ROWS, not_data
from .table import CountTable, crossed, part_sums

_A_SUM = "a total, as it is the sum of other rows"
_DAY = r"^(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})([T ]\d\d?:.*)?$"
_ROUNDING = 0.05
"""Exposures that are printed to two figures add up to within this share of their total."""


def unlabelled_totals(table: CountTable) -> Mask:
    """Which rows that sum others the user has said to leave out. One left unsaid is refused."""
    columns, totals = table.columns, np.zeros(len(table.counts), dtype=bool)
    if table.rules.keeps(ALL_ROWS):
        return totals
    complete = ~totals
    for column in columns.labels:
        missing, held = table.sheet.read(table.rows, column, table.rules.is_missing)
        complete &= ~np.array(missing)[held]
    is_a_face = _has_sure_face(table)
    for partition, is_named, by_face in _partitions(table):
        # A total may take in the rows that lack a label, or not.
        for among in (~totals, ~totals & complete):
            lengths = part_sums(partition, among)
            others = part_sums(partition, table.values * among[:, None]) - table.values
            sums = among & complete & (lengths > 2) & _is_sum(table, table.values, others)
            if not by_face:
                sums &= ~is_a_face
            if sums.any():
                sums &= ~_has_own_day(table, partition)
            if sums.any():
                suspects = _suspects(table, partition, among, sums, is_named=is_named)
                totals |= ask(table, suspects, _A_SUM, list(table.labels), partition)
    return totals


def _partitions(table: CountTable) -> Iterator[tuple[Integers, bool, bool]]:
    """Each partition, whether its parts are tables or groups, and whether each has one face."""
    columns = table.columns
    yield table.rows.numbers // FILE_STRIDE, True, False
    for by in table.divisions():
        is_named = {columns.group, columns.segment}.issuperset(by)
        yield table.partition(by), is_named, columns.outcome in by
    # Continents may each stand above their countries, or beneath them, in a single column.
    if not _has_sure_face(table).any():
        yield _blocks(table.sizes), False, False
        yield _blocks(table.sizes[::-1])[::-1], False, False


def _blocks(sizes: Floats) -> Integers:
    """The partition into blocks that each start with their sum, or else into single rows."""
    starts, running, start = np.zeros(len(sizes), dtype=np.int64), np.cumsum(sizes), 0
    while start < len(sizes):
        starts[start], end = 1, running[start] + sizes[start]
        start = int(np.searchsorted(running, end, side="right"))
        if running[start - 1] != end:
            return np.arange(len(sizes))
    return np.cumsum(starts)


def _suspects(
    table: CountTable, partition: Integers, among: Mask, sums: Mask, *, is_named: bool
) -> Mask:
    """The sums that stand where totals do: in every part, or at an end of a table or a group."""
    with_room = among & (part_sums(partition, among) > 2)
    in_every_part = part_sums(partition, sums)[with_room].all() and with_room.mean() > 0.5
    # Sorting by name can put a total anywhere. There, one figure alone is put down to chance.
    has_name = np.any([words[sums] for words in table.has_words.values()])
    if in_every_part and (np.ptp(partition[sums]) > 0 or (has_name and table.values.shape[1] > 1)):
        return sums
    at_an_end = np.zeros_like(sums)
    for rows in (np.flatnonzero(among), np.flatnonzero(among)[::-1]) if is_named else ():
        at_an_end[rows[np.unique(partition[rows], return_index=True)[1]]] = True
    return sums & at_an_end


def _has_own_day(table: CountTable, partition: Integers) -> Mask:
    """Which rows differ from the rest of their part by their day, and by no name."""
    dated, named = np.zeros((2, len(partition)), dtype=bool)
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
    tolerance = [0.0 if at in table.columns.counts else _ROUNDING for at in table.columns.numbers]
    return np.asarray((np.abs(rows - others) <= rows * tolerance).all(axis=-1) & rows.any(axis=-1))


def _has_sure_face(table: CountTable) -> Mask:
    """Which rows have a face that the user listed, or one in a run of numbers such as 1, 2, 3."""
    if table.columns.outcome is None:
        return np.zeros(len(table.counts), dtype=bool)
    faces, held = table.sheet.read(table.rows, table.columns.outcome, str)
    numbers = np.unique([float(face) for face in faces if is_number(face)])
    steps = np.diff(numbers)
    adjacent = np.isclose(steps, steps.min(initial=np.inf))
    # A few rolls of the usual die leave gaps in its run.
    run = {*numbers[:-1][adjacent], *numbers[1:][adjacent], *range(1, 7)}
    sure = [table.rules.keeps(face) or (is_number(face) and float(face) in run) for face in faces]
    # Were there a label for totals, it would be a third face.
    return np.asarray(np.array(sure)[held] | (len(faces) <= 2))


def ask(
    table: CountTable,
    suspects: Mask,
    looks_like: str,
    columns: Sequence[int],
    partition: Integers | None = None,
) -> Mask:
    """Which rows to leave out, if the user has listed each suspect's line or label in an option.

    A label counts if it is in one of `columns`, and no other row of the suspect's part has it.
    """
    rules, pending, left_out = table.rules, suspects.copy(), np.zeros_like(suspects)
    while pending.any():
        row = int(pending.argmax())
        named = {table.where(row): np.arange(len(pending)) == row}
        advised = ""
        for column in reversed(columns):
            alike = table.codes[column] == table.codes[column][row]
            if partition is None or alike[partition == partition[row]].sum() == 1:
                named[table.label(row, column)] = alike
                advised = table.label(row, column) if table.has_words[column][row] else advised
        listed = [name for name in named if rules.keeps(name) or rules.lists_as_missing(name)]
        if not listed:
            several = partition is not None and int(pending.sum()) > 1
            raise not_data(table.where(row), advised, looks_like, several=several)
        pending &= ~named[listed[0]]
        if rules.lists_as_missing(listed[0]):
            left_out |= named[listed[0]]
    return left_out


def refusing_sums(head: CountTable, rest: Iterator[Chunk]) -> Iterator[Chunk]:
    """Pass on a table that is too long to hold, and refuse it if an end row sums the others.

    The whole is watched, and so is each group that occurs in the `head`.
    """
    columns, group = head.columns, head.columns.group
    known = [] if group is None else head.rows.texts(group).unique()
    size = len(known) + 1  # The last part takes the groups that come later.
    sums, lengths = np.zeros((size, len(columns.numbers))), np.zeros(size)
    ends, lines = np.zeros((2, *sums.shape)), np.zeros((2, size), dtype=np.int64)
    for chunk in chain([head.rows], rest):
        values, parts = np.nan_to_num(columns.values(chunk)), np.zeros_like(chunk.numbers)
        if group is not None:
            parts += pc.index_in(chunk.texts(group), known).fill_null(size - 1).to_numpy()
        if chunk is head.rows:
            present, first = np.unique(parts, return_index=True)
            ends[0, present], lines[0, present] = values[first], chunk.numbers[first]
        last = np.full(size, -1)
        last[parts] = np.arange(len(parts))  # Where an index repeats, the last value stays.
        present, last = np.flatnonzero(last >= 0), last[last >= 0]
        ends[1, present], lines[1, present] = values[last], chunk.numbers[last]
        sums += np.column_stack([np.bincount(parts, column, size) for column in values.T])
        lengths += np.bincount(parts, minlength=size)
        yield chunk
    of_a_group = _is_sum(head, ends, sums - ends) & (lengths > 2)
    of_the_whole = _is_sum(head, ends, sums.sum(axis=0) - ends)
    for line in lines[of_a_group | of_the_whole]:
        if not (head.rules.keeps(ALL_ROWS) or head.rules.keeps(head.sheet.where(line))):
            raise not_data(head.sheet.where(line), "", _A_SUM, can_drop=False)
