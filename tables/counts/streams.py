"""Watch for totals in tables that are too long to hold, or whose rows each count once."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..cells import tidy
from ..formats.delimited import matches
from ..formats.sheet import Chunk, Floats, Sheet
from .columns import Columns
from .options import Rules, not_data
from .total_words import SUMMARY, TOTAL, TOTAL_PHRASE, Marker, markers

Rows = Iterator[tuple[Chunk, Floats]]
"""Chunks, each with its numbers by column. A missing number is NaN."""
_FEW_LABELS = 5_000
"""A column with more holds identifiers, among which a total would stand at an end."""
_MOST_TOTALS = 0.45
"""Totals are under this share of the rows. Two groups that take turns each have half."""


def long_table(sheet: Sheet, rows: Rows, columns: Columns, rules: Rules) -> Rows:
    """All but the first of a long table's chunks, which is refused if it seems to hold totals."""
    total = np.zeros(len(columns.counts))
    ends: list[tuple[int, Floats]] = []
    sums: dict[tuple[int, int], Floats] = {}
    first: dict[tuple[int, int], tuple[str, str]] = {}
    for index, (chunk, values) in enumerate(rows):
        counts = np.nan_to_num(values[:, : len(columns.counts)])
        total += counts.sum(axis=0)
        ends = [ends[0] if ends else (chunk.numbers[0], counts[0]), (chunk.numbers[-1], counts[-1])]
        if not index:
            others = set(chunk.cells) - set(columns.numbers)
            watched = [at for at in others if len(chunk.texts(at).unique()) <= _FEW_LABELS]
        for column in watched:
            encoded = chunk.texts(column).dictionary_encode()
            kinds = markers(encoded.dictionary, rules)
            for kind in np.unique(kinds[kinds > 0]).tolist():
                marked = np.flatnonzero((kinds == kind)[encoded.indices.to_numpy()])
                sums[column, kind] = sums.get((column, kind), 0) + counts[marked].sum(axis=0)
                label = encoded[marked[0]].as_py()
                first.setdefault((column, kind), (sheet.where(chunk.numbers[marked[0]]), label))
        if index:
            yield chunk, values
    fault = "a total, and the table is too long for it to be checked and left out"
    for (column, kind), marked_sum in sums.items():
        # Each level of totals repeats the whole of the data once.
        times = marked_sum.max() / max((total - marked_sum).max(), 1)
        if kind == Marker.TOTAL or (
            times >= 1 and (marked_sum == round(times) * (total - marked_sum)).all()
        ):
            raise not_data(*first[column, kind], fault)
    for number, counts in ends:
        if total.any() and (2 * counts == total).all():
            raise not_data(sheet.where(number), "", fault)


def raw_rows(sheet: Sheet, rows: Rows, columns: Columns, rules: Rules) -> Rows:
    """Rows that each count once. Totals among them would show near the top or at the bottom."""
    edges: list[Chunk] = []
    for chunk, values in rows:
        edges = [*edges[:1], chunk]
        if len(edges) == 1:
            _refuse_total_rows(sheet, chunk, columns, rules)
        yield chunk, values
    if len(edges) > 1:
        _refuse_total_rows(sheet, edges[1], columns, rules)


def _refuse_total_rows(sheet: Sheet, chunk: Chunk, columns: Columns, rules: Rules) -> None:
    for column in chunk.cells:
        texts = pc.utf8_trim_whitespace(chunk.texts(column))
        found = matches(texts, TOTAL)
        # "North total" or "Mean" could be a name, but not in the last row and nowhere else.
        summary = TOTAL_PHRASE if column == columns.outcome else SUMMARY
        if matches(texts[-1:], summary)[0] and pc.sum(pc.equal(texts, texts[-1])).as_py() == 1:
            found[-1] = len(found) > 2 or found[-1]
        # Totals are few and stand apart, unlike the rows of a group that is called "total".
        adjacent = (found[1:] & found[:-1]).sum()
        apart = found.sum() == 1 or (adjacent < 2 and found.mean() < _MOST_TOTALS)
        for row in np.flatnonzero(found)[:1].tolist() if apart else ():
            if not rules.keeps(label := tidy(texts[row].as_py())):
                raise not_data(sheet.where(chunk.numbers[row]), label, "a total")
    # A sum with no label shows as the only blank in the first column, which is of identifiers.
    if columns.outcome and columns.group != 0 and len(chunk.numbers) > 3:
        blanks = matches(chunk.texts(0), r"^\s*$")
        outcomes = pc.utf8_trim_whitespace(chunk.texts(columns.outcome))
        if blanks[-1] and blanks.sum() == 1 and matches(outcomes, r"^\d{1,9}$").all():
            *rest, last = outcomes.cast(pa.int64()).to_pylist()
            if last == sum(rest) > 0:
                raise not_data(sheet.where(chunk.numbers[-1]), "", "a total")
