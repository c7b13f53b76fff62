"""Refuse a table that counts the same trials again for each metric, breakdown or file.

    metric,arm,n,k
    cart,a,10234,1203
    cart,b,10187,1290
    buy,a,10234,402
    buy,b,10187,431

Added up by arm, these rows would double the visitors. The sign is that each group has its own size
again under every label of some column, which independent samples would have only by a great chance.
"""

import re

import numpy as np

from ...problems.errors import InputError, Remedy
from ...problems.validation import shown
from ..formats.sheet import Floats, Integers
from .options import ALL_ROWS
from .running import time_columns
from .table import CountTable, crossed, part_sums

_METRIC = re.compile(r"(.*[ _])?(metric|kpi|goal|retention)s?([ _]?(name|id))?", re.IGNORECASE)
"""The rows under such a title measure the same people, whatever their sizes."""


def refuse_repeated_trials(table: CountTable) -> None:
    """Refuse labels or files under each of which every group has its own number of trials again."""
    columns = table.columns
    if columns.row_groups or (columns.events and columns.amount is None):
        return
    times = time_columns(table)
    for column in table.dimensions:
        title = (table.sheet.header or [])[column]
        if column in (columns.outcome, columns.group) or table.rules.keeps(title):
            continue
        labels = table.codes[column]
        if _METRIC.fullmatch(title):
            groups = table.partition([columns.group])
            are_mixed = bool(table.has_words[column].all()) and not _is_constant(labels, groups)
            repeated = are_mixed or _repeats(table, labels, column)
        else:
            # Dates and mere numbers stand for replicates, which are often of a fixed size.
            has_names = column not in times and bool(table.labelled(column, r"\pL").any())
            repeated = has_names and _repeats(table, labels, column)
        if not repeated:
            # SQL's GROUPING SETS leave each breakdown's column blank in the rows of the others.
            labels = table.labelled(column, "^(?:null)?$").astype(np.int64)
            repeated = _repeats(table, labels, column)
        if repeated:
            row = int((labels != labels[0]).argmax())
            raise InputError(
                f"the groups come again under {shown(table.label(row, column))} in column "
                f"{title!r} ({table.place(row)}), and the same trials would be added twice: "
                "choose some rows with ",
                Remedy("where"),
                f", as in {title}={table.label(0, column)}; or, if the trials are different "
                f"ones, list {title!r} in ",
                Remedy("keep"),
            )
    files = table.rows.files
    if not (times or table.rules.keeps(ALL_ROWS)) and _repeats(table, files - files[0], None):
        raise InputError(
            f"each group has the same size again from {table.place(int(files.argmax()))}, so the "
            "same trials would be added twice: give only one of the files; or, if the trials are "
            f"different ones, list {ALL_ROWS!r} in ",
            Remedy("keep"),
        )


def _repeats(table: CountTable, sections: Integers, column: int | None) -> bool:
    """Whether each part has the same size in all its sections, in some division into parts.

    `sections` gives each row a code, from 0: its label in `column`, or else its file.
    """
    if not sections.any():
        return False
    columns = table.columns
    trials = table.values[:, -1] if columns.events else table.sizes
    not_by = [at for at in (column, columns.outcome) if at is not None]
    for by in table.divisions(columns.labels, not_by):
        parts = table.partition(by)
        sizes = part_sums(crossed(parts, sections), trials)
        has_several_sections = sizes < part_sums(parts, trials)
        if has_several_sections.mean() <= 0.5 or not _is_constant(sizes, parts):
            continue
        if columns.group not in (None, *table.labels) and (sizes % 10).any():
            return True  # A lone group has no other to balance, unless its size is a round one.
        # In a balanced design, the groups are also of the same size as each other.
        across_groups = [at for at in by if at != columns.group and columns.group is not None]
        if not _is_constant(sizes, table.partition(across_groups)):
            return True
    return False


def _is_constant(values: Floats | Integers, partition: Integers) -> bool:
    """Whether the rows of each part have one value, but for the rounding of sums of exposures."""
    first_rows = np.unique(partition, return_index=True)[1]
    return bool(np.allclose(values, values[first_rows][partition], rtol=1e-12, atol=0))
