"""Refuse a table that counts the same trials again for each metric or breakdown."""

import numpy as np

from ...problems.errors import InputError, Option
from ...problems.validation import shown
from ..formats.delimited import matches
from ..formats.sheet import Floats, Integers
from .running import time_columns
from .table import CountTable, crossed, part_sums

_METRIC = r"metric|kpi|goal"
"""Under such a title, even groups of equal size are no balanced design."""


def refuse_repeated_trials(table: CountTable) -> None:
    """Refuse a column under each of whose labels every group has its own number of trials again."""
    columns, times = table.columns, time_columns(table)
    if columns.row_groups or (columns.events and columns.amount is None):
        return
    for column in table.dimensions:
        title = (table.sheet.header or [])[column]
        if column in (*columns.labels, *times) or table.rules.keeps(title):
            continue
        is_metric = bool(matches([title], _METRIC)[0])
        # SQL's GROUPING SETS leave each breakdown's column blank in the rows of the others.
        blanks = table.labelled(column, "^(?:null)?$").astype(np.int64)
        candidates = [table.codes[column]] if is_metric or table.has_words[column].any() else []
        for sections in [*candidates, blanks]:
            if sections.any() and _repeats(table, column, sections, is_metric=is_metric):
                row = int((sections != sections[0]).argmax())
                raise InputError(
                    f"each group has the same size again under {shown(table.label(row, column))} "
                    f"in column {title!r} ({table.where(row)}), so the same trials would be added "
                    "twice: choose some rows with ",
                    Option("where"),
                    f", as in {title}={table.label(0, column)}; or, if the trials are different "
                    f"ones, list {title!r} in ",
                    Option("keep"),
                )


def _repeats(table: CountTable, column: int, sections: Integers, *, is_metric: bool) -> bool:
    """Whether the sections of each part are of one size, which is not that of every group."""
    columns = table.columns
    trials = table.values[:, -1] if columns.events else table.sizes
    faces = [] if columns.outcome is None else [columns.outcome]
    for by in table.divisions(columns.labels, [column, *faces]):
        parts = table.partition(by)
        own = part_sums(crossed(parts, sections), trials)
        is_divided = own < part_sums(parts, trials)
        if is_divided.mean() <= 0.5 or not _is_constant(own, parts):
            continue
        if columns.group not in (None, *table.labels) and (own % 10).any():
            return True  # A lone group has no other to balance, unless its size is a round one.
        # In a balanced design, the groups are also of the same size as each other.
        across_groups = [at for at in by if at != columns.group and columns.group is not None]
        if is_metric or not _is_constant(own, table.partition(across_groups)):
            return True
    return False


def _is_constant(values: Floats, partition: Integers) -> bool:
    """Whether the rows of each part have one value, but for the rounding of sums of exposures."""
    first_rows = np.unique(partition, return_index=True)[1]
    return bool(np.allclose(values, values[first_rows][partition], rtol=1e-12, atol=0))
