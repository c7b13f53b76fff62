"""Refuse a table that counts the same trials again for each metric, breakdown or file."""

import re

import numpy as np

from ...problems.errors import InputError, Remedy
from ...problems.validation import shown
from ..formats.sheet import FILE_STRIDE, Floats, Integers
from .options import ALL_ROWS
from .running import time_columns
from .table import CountTable, crossed, part_sums

_METRIC = re.compile(r"(.*[ _])?(metric|kpi|goal|retention)s?([ _]?(name|id))?", re.IGNORECASE)
"""The rows under such a title measure the same people, whatever their sizes."""


def refuse_repeated_trials(table: CountTable) -> None:
    """Refuse labels or files under each of which every group has its own number of trials again."""
    columns, times = table.columns, time_columns(table)
    if columns.row_groups or (columns.events and columns.amount is None):
        return
    for column in table.dimensions:
        title = (table.sheet.header or [])[column]
        if column in (columns.outcome, columns.group) or table.rules.keeps(title):
            continue
        labels, groups = table.codes[column], table.partition([columns.group])
        if _METRIC.fullmatch(title):
            are_mixed = bool(table.has_words[column].all()) and not _is_constant(labels, groups)
            repeated = are_mixed or _repeats(table, labels, column)
        else:
            # Dates and mere numbers stand for replicates, which are often of a fixed size.
            has_names = column not in times and bool(table.labelled(column, r"\pL").any())
            repeated = has_names and _repeats(table, labels, column)
        # SQL's GROUPING SETS leave each breakdown's column blank in the rows of the others.
        blanks = table.labelled(column, "^(?:null)?$").astype(np.int64)
        if repeated or _repeats(table, blanks, column):
            row = int((labels != labels[0] if repeated else blanks != blanks[0]).argmax())
            raise InputError(
                f"the groups come again under {shown(table.label(row, column))} in column "
                f"{title!r} ({table.where(row)}), and the same trials would be added twice: "
                "choose some rows with ",
                Remedy("where"),
                f", as in {title}={table.label(0, column)}; or, if the trials are different "
                f"ones, list {title!r} in ",
                Remedy("keep"),
            )
    files = table.rows.numbers // FILE_STRIDE
    if not (times or table.rules.keeps(ALL_ROWS)) and _repeats(table, files - files[0], None):
        raise InputError(
            f"each group has the same size again from {table.where(int(files.argmax()))}, so the "
            "same trials would be added twice: give only one of the files; or, if the trials are "
            f"different ones, list {ALL_ROWS!r} in ",
            Remedy("keep"),
        )


def _repeats(table: CountTable, sections: Integers, column: int | None) -> bool:
    """Whether the sections of each part are of one size, which is not that of every group."""
    columns = table.columns
    trials = table.values[:, -1] if columns.events else table.sizes
    not_by = [at for at in (column, columns.outcome) if at is not None]
    for by in table.divisions(columns.labels, not_by) if sections.any() else ():
        parts = table.partition(by)
        own = part_sums(crossed(parts, sections), trials)
        is_divided = own < part_sums(parts, trials)
        if is_divided.mean() <= 0.5 or not _is_constant(own, parts):
            continue
        if columns.group not in (None, *table.labels) and (own % 10).any():
            return True  # A lone group has no other to balance, unless its size is a round one.
        # In a balanced design, the groups are also of the same size as each other.
        across_groups = [at for at in by if at != columns.group and columns.group is not None]
        if not _is_constant(own, table.partition(across_groups)):
            return True
    return False


def _is_constant(values: Floats | Integers, partition: Integers) -> bool:
    """Whether the rows of each part have one value, but for the rounding of sums of exposures."""
    first_rows = np.unique(partition, return_index=True)[1]
    return bool(np.allclose(values, values[first_rows][partition], rtol=1e-12, atol=0))
