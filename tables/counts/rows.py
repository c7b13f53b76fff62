"""The rows of a table that are observations, with their numbers parsed."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...problems.errors import InputError, Option
from ..formats.sheet import Chunk, Sheet
from . import coincidences, running, totals
from .columns import Columns
from .headers import last_header_row
from .numbers import Numbers
from .options import Rules
from .sections import refuse_missing_section, refuse_repeated_breakdown
from .streams import Rows, long_table, raw_rows
from .table import Table

MAX_HELD = 50_000
"""Rows of counts that are held whole. A longer table is streamed, and refused if it has totals."""
WATCHED = 12
"""How many of the columns that were not named are searched for signs of totals and headers."""


def observations(sheet: Sheet, columns: Columns, rules: Rules) -> Rows:
    """A table's rows, but for those that continue the header or sum other rows."""
    used = [*columns.labels, *columns.numbers]
    watched = sorted({*used, *[at for at in range(sheet.width) if at not in used][:WATCHED]})
    chunks = sheet.chunks(watched)
    if (head := next(chunks, None)) is None:
        raise ValueError("there are no rows")
    last_header = last_header_row(sheet, head, columns, rules)
    numbers = Numbers(sheet, head.where(head.numbers > last_header), columns, rules)
    # Rows that each count once may be millions, so few of their columns are read to the end.
    needed = watched if columns.counts else sorted({0, *used})
    chunks = chain([head], chunks) if needed == watched else sheet.chunks(needed)
    if last_header:
        chunks = chain([(first := next(chunks)).where(first.numbers > last_header)], chunks)
        sheet.skipped["header row"] += int((head.numbers <= last_header).sum())
    rows = ((chunk, numbers.parse(chunk)) for chunk in chunks)
    if columns.counts:
        return _counted(sheet, _filled(rows, columns, rules), columns, rules)
    if rules.running_totals:
        raise InputError(Option("running_totals"), " needs columns of counts")
    return _filled(raw_rows(sheet, rows, columns, rules), columns, rules)


def _counted(sheet: Sheet, rows: Rows, columns: Columns, rules: Rules) -> Rows:
    """Rows of counts, without their totals and with running totals undone."""
    held, length = [], 0
    while length <= MAX_HELD and (part := next(rows, None)):
        held.append(part)
        length += len(part[1])
    numbers = np.concatenate([chunk.numbers for chunk, _ in held])
    cells = {
        at: pa.concat_arrays([chunk.cells[at] for chunk, _ in held]) for at in held[0][0].cells
    }
    chunk, values = Chunk(numbers, cells), np.concatenate([values for _, values in held])
    if length > MAX_HELD and rules.running_totals:
        raise ValueError(f"running totals are past the limit of {MAX_HELD:,} rows")
    keep = totals.without_totals(Table(sheet, columns, rules, chunk, values))
    sheet.skipped["total row"] += int((~keep).sum())
    chunk, values = chunk.where(keep), values[keep]
    # The next running total makes up for one that is incomplete.
    gaps = np.isnan(values)
    whole = ~(gaps.any(axis=1) if rules.running_totals else gaps.all(axis=1))
    if whole.any():
        table = Table(sheet, columns, rules, chunk.where(whole), values[whole])
        if rules.running_totals:
            values[whole], values[~whole] = running.own_counts(table), np.nan
        else:
            if rules.running_totals is None:
                running.refuse_running_totals(table)
            coincidences.refuse_unlabelled_totals(table)
            refuse_repeated_breakdown(table)
        refuse_missing_section(table)
    yield chunk, values
    if length > MAX_HELD:
        yield from long_table(sheet, chain([(chunk, values)], rows), columns, rules)


def _filled(rows: Rows, columns: Columns, rules: Rules) -> Rows:
    """Rows in which, if the user says so, one with no group is in the group above it."""
    groups = [at for at in columns.labels if at != columns.outcome and rules.blank == "above"]
    above = dict.fromkeys(groups, pa.array([""]))
    for chunk, values in rows:
        cells = dict(chunk.cells)
        for at in groups:
            texts = pc.utf8_trim_whitespace(pa.concat_arrays([above[at], chunk.texts(at)]))
            texts = pc.fill_null_forward(pc.if_else(pc.equal(texts, ""), None, texts))
            cells[at], above[at] = texts[1:], texts[-1:].fill_null("")
        yield Chunk(chunk.numbers, cells), values
