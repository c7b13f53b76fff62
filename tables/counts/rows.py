"""The rows of one or more files that are observations, with their numbers parsed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.opening import open_sheet
from ..formats.sheet import FILE_STRIDE, Chunk, Mask, Sheet, Wanted, concatenated
from ..formats.sources import naming
from .columns import Columns, Named, located
from .headers import header_rows
from .numbers import NumberParser
from .options import Rules
from .repeats import refuse_repeated_trials
from .running import own_counts, refuse_running_totals
from .selection import Selection
from .strays import refusing_summaries
from .sums import refusing_sums, unlabelled_totals
from .table import CountTable
from .totals import labelled_totals

MAX_HELD = 50_000
"""Rows of counts that are held whole. A longer table is streamed, and refused if it has totals."""


def observations(
    sheet: Sheet,
    columns: Columns,
    rules: Rules,
    others: Sequence[Any],
    named: Named,
    wanted: Wanted,
) -> Iterator[Chunk]:
    """The rows of an open sheet and of the `other` sources, as if they were one table."""
    selection = Selection(rules)

    def in_turn() -> Iterator[Chunk]:
        with naming(sheet.name):
            yield from _parsed(sheet, columns, rules, selection)
        for index, source in enumerate(others, 1):
            with open_sheet(source, wanted) as other:
                own = located(other, named, rules)
                sheet.followers.append(other)
                # This maps each column of the first file to the same column in this one.
                places = dict(zip(columns.used, own.used, strict=True))
                places |= sheet.shared_columns(other, set(columns.read) - set(columns.used))
                for chunk in _parsed(other, own, rules, selection):
                    # A column that this file lacks is not blank, which could mark a total.
                    absent = pa.repeat(f"file {index + 1}", len(chunk))
                    cells = {at: chunk.cells.get(places.get(at, -1), absent) for at in columns.read}
                    yield Chunk(chunk.row_numbers + index * FILE_STRIDE, cells)
            sheet.skipped.update(other.skipped)
            sheet.notes.extend(f"In {other.name}: {note}" for note in other.notes)
        sheet.notes.extend(selection.finished())

    chunks = _without_totals(sheet, in_turn(), columns, rules) if columns.counts else in_turn()
    return refusing_summaries(sheet, chunks, columns, rules)


def _parsed(sheet: Sheet, columns: Columns, rules: Rules, selection: Selection) -> Iterator[Chunk]:
    """The chosen rows of one sheet, with numbers in place of the text of counts."""
    chunks = sheet.chunks(columns.read)
    head = next(chunks, None)
    if head is None:
        return
    sheet.skipped["header row"] = header_rows(sheet, head, columns, rules)
    head = head.filter(np.arange(len(head)) >= sheet.skipped["header row"])
    parser = NumberParser(sheet, head, columns, rules)
    for chunk in _labels_filled_down(chain([head], chunks), columns, rules):
        chosen = selection.of(sheet, chunk)
        if len(chosen):
            yield parser.parse(chosen)


def _labels_filled_down(chunks: Iterator[Chunk], columns: Columns, rules: Rules) -> Iterator[Chunk]:
    """Rows in which, if the user says so, one with no group is in the group above it."""
    groups = {*columns.labels, *columns.filters} - {columns.outcome, *columns.numeric}
    above = dict.fromkeys(groups if rules.blank == "above" else (), pa.array([""]))
    for chunk in chunks:
        cells = dict(chunk.cells)
        for at in above:
            texts = pc.utf8_trim_whitespace(pa.concat_arrays([above[at], chunk.texts(at)]))
            texts = pc.fill_null_forward(pc.if_else(pc.equal(texts, ""), None, texts))
            cells[at] = texts[1:]
            above[at] = texts[-1:].fill_null("")
        yield Chunk(chunk.row_numbers, cells)


def _without_totals(
    sheet: Sheet, chunks: Iterator[Chunk], columns: Columns, rules: Rules
) -> Iterator[Chunk]:
    """Rows of counts, without their totals and with running totals undone."""
    held = []
    length = 0
    for chunk in chunks:
        held.append(chunk)
        length += len(chunk)
        if length > MAX_HELD:
            break
    if not held:
        return
    table = CountTable(sheet, columns, rules, concatenated(held))
    table = _without(table, labelled_totals(table))
    if rules.running_totals:
        table = CountTable(sheet, columns, rules, own_counts(table))
    elif rules.running_totals is None:
        refuse_running_totals(table)
    table = _without(table, unlabelled_totals(table))
    refuse_repeated_trials(table)
    if length <= MAX_HELD:
        yield table.rows
    elif rules.running_totals or sheet.skipped["total row"]:
        raise ValueError(f"a table with totals is past the limit of {MAX_HELD:,} rows: remove them")
    else:
        yield from refusing_sums(table, chunks)


def _without(table: CountTable, totals: Mask) -> CountTable:
    if totals.all():
        raise ValueError("there are no rows but totals")
    table.sheet.skipped["total row"] += int(totals.sum())
    return table.filter(~totals)
