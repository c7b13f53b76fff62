"""Add a table's rows up into counts by group and outcome, a chunk at a time."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...problems import validation as valid
from ...problems.errors import InputError, Remedy
from ...problems.labels import PAIRS
from ..cells import as_label, could_be_a_name, fold, loosely
from ..formats.sheet import FILE_STRIDE, Chunk, Floats, Integers, Sheet, label_in
from .columns import Columns
from .dates import TIME_OF_DAY, day_of
from .distinct import DistinctLabels
from .missing import MissingValues, Texts
from .options import Rules, not_data

MAX_CELLS = 10_000_000
"""Groups times faces, and times segments and dates if there are any."""
MAX_ROWS_KEPT = 1_000_000
"""Rows of counts that are kept beside their sums. So many take about 30 MB."""


class Tally:
    """A table read to its end and added up. A `coin` has two outcomes, in any letter case.

    Attributes
    ----------
    counts
        An array (group, segment, date, outcome). Without a column of outcomes, the last axis
        has one entry for each column of numbers. Doubles hold every count within the limit.
    amounts
        With a column of outcomes, the sum of the amounts for each.
    sequence
        If the rules ask for order, each chunk's groups, and its outcomes or counts.
    kept_rows
        Each chunk's groups, segments and counts, in a table with a column for each count.
    last_lines
        The last row of each file, where a list may have its sum.
    """

    def __init__(
        self, sheet: Sheet, columns: Columns, rules: Rules, chunks: Iterable[Chunk], *, coin: bool
    ) -> None:
        self.sheet, self.columns, self.rules, self.coin = sheet, columns, rules, coin
        face_key: Callable[[str], str] = fold if coin else str
        group_key: Callable[[str], str] = as_label
        if rules.letter_case == "merge":
            face_key = group_key = lambda text: loosely(as_label(text))
        self.groups = DistinctLabels(columns.group, group_key)
        self.segments = DistinctLabels(columns.segment, group_key)
        self.dates = DistinctLabels(columns.date, str)
        self.outcomes = DistinctLabels(columns.outcome, face_key, as_label)
        self._axes = [self.groups, self.segments, self.dates, self.outcomes]
        self.counts, self.amounts = np.zeros((1, 1, 1, 0)), np.zeros(0)
        self.sequence: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self.kept_rows: list[tuple[Integers, Integers, Floats]] = []
        self.missing = MissingValues(columns, rules, coin=coin)
        self.rows = 0
        self.last_lines: dict[int, int] = {}
        for chunk in chunks:
            self._add(chunk)
            self.last_lines[chunk.row_numbers[-1] // FILE_STRIDE] = int(chunk.row_numbers[-1])
        if not self.rows:
            raise ValueError("every row has a blank" if self.missing.rows else "there are no rows")
        self.missing.refuse_blanks_for_zeros(sheet)

    def _add(self, chunk: Chunk) -> None:
        columns = self.columns
        rows_before = self.rows + self.missing.rows
        values = columns.values(chunk)
        texts = self._texts(chunk)
        if columns.outcome is not None and columns.amount is not None:
            counts, expected = values.T
            for line in chunk.row_numbers[np.isnan(expected) & ~np.isnan(counts)][:1]:
                raise ValueError(f"{self.sheet.place(line)} has no expected count")
        complete = self.missing.complete(texts, values)
        row_numbers = chunk.row_numbers[complete]
        values = self._as_outcomes(np.nan_to_num(values[complete]), row_numbers)
        self.rows += len(row_numbers)

        def codes_in(labels: DistinctLabels) -> Integers:
            if labels.column is None:
                return np.broadcast_to(np.int64(0), len(row_numbers))
            distinct, indices = texts[labels.column]
            return labels.encode(distinct, indices[complete], row_numbers)

        group, segment, date, outcome = map(codes_in, self._axes)
        if columns.row_groups:
            group = len(self.groups.names) + np.arange(len(row_numbers))
            self.groups.names.extend(map(str, rows_before + 1 + np.flatnonzero(complete)))
        if columns.outcome is not None:
            self._check_outcomes(self.sheet.title(columns.outcome), outcome)
        self._grow()
        if columns.outcome is None:
            np.add.at(self.counts, (group, segment, date), values)
        else:
            counts = values[:, 0] if columns.counts else 1.0
            np.add.at(self.counts, (group, segment, date, outcome), counts)
            if columns.amount is not None:
                np.add.at(self.amounts, outcome, values[:, -1])
        without_exposure = self.counts[..., :1] if columns.events else self.counts
        valid.count("the sum of the counts", int(without_exposure.sum()))

        if self.rows > MAX_ROWS_KEPT:
            self.kept_rows.clear()
        elif columns.outcome is None and not columns.row_groups:
            self.kept_rows.append((group, segment, values))
        if self.rules.ordered:
            data = values if columns.outcome is None else outcome.astype(np.int16)
            self.sequence.append((group.astype(np.int32), data))

    def _as_outcomes(self, values: Floats, row_numbers: Integers) -> Floats:
        """The rows with tails in place of trials, and an exposure of 1 if they have none."""
        if self.columns.events and self.columns.amount is None:
            return np.column_stack([values, np.ones(len(values))])
        if not self.columns.trials:
            return values
        heads, trials = values.T
        for at in np.flatnonzero(heads > trials)[:1]:
            fault = f"{heads[at]:.0f} heads cannot come from {trials[at]:.0f} trials"
            raise ValueError(f"{self.sheet.place(row_numbers[at])}: {fault}")
        return np.array([heads, trials - heads]).T

    def _texts(self, chunk: Chunk) -> Texts:
        found: Texts = {}
        for labels in self._axes:
            if labels.column is None:
                continue
            if labels is self.dates:
                texts, indices = self._days(chunk, labels.column)
            else:
                texts, indices = self.sheet.decode(chunk, labels.column, label_in)
                labels.levels = list(dict.fromkeys([*labels.levels, *chunk.levels(labels.column)]))
            labels.seen |= dict.fromkeys(texts)
            found[labels.column] = texts, indices
            names_groups = labels is self.groups or labels is self.segments
            for text in filter(could_be_a_name, texts if names_groups else ()):
                if not (self.rules.keeps(text) or self.rules.lists_as_missing(text)):
                    where = self.sheet.place(
                        chunk.row_numbers[np.argmax(indices == texts.index(text))]
                    )
                    raise not_data(where, text, "a missing value, but could name a group")
        return found

    def _days(self, chunk: Chunk, column: int) -> tuple[list[str], Integers]:
        rules = self.rules

        def day(text: str) -> str:
            return text if rules.is_missing(text) else day_of(label_in(text), rules.date_format)

        if not re.search("%[HITcX]", rules.date_format or ""):
            # With their times of day, nearly all cells would be distinct, and slow to read.
            days = pc.replace_substring_regex(chunk.texts(column), TIME_OF_DAY, "")
            chunk = Chunk(chunk.row_numbers, {column: days})
        return self.sheet.decode(chunk, column, day)

    def _check_outcomes(self, title: str, latest: Integers) -> None:
        """Refuse a coin's third outcome, or too many faces. `latest` are not yet in `counts`."""
        names = self.outcomes.names
        if self.coin and len(list(filter(None, names))) > 2:
            times = np.bincount(latest, minlength=len(names)).astype(float)
            times[: self.counts.shape[-1]] += self.counts.sum(axis=(0, 1, 2))
            words = list(map(fold, names))
            pair = next((pair for pair in PAIRS if set(pair) <= set(words)), ())
            # The stray is the value outside a known pair, or else the rarest.
            outside = np.array([word not in pair for word in words])
            ranked = [at for at in np.lexsort((-times, outside)) if names[at]]
            first, second, third = ranked[:3]
            is_header = third == 0 and self.sheet.header is None
            raise InputError(
                f"a coin has two outcomes, but in {title}, {valid.shown(names[third])} on "
                f"{self.sheet.place(self.outcomes.first[third])} joins "
                f"{valid.shown(names[first])} and {valid.shown(names[second])}. If it is ",
                "a header, name it with " if is_header else "no observation, list it in ",
                Remedy("column" if is_header else "missing"),
            )
        if len(names) > valid.MAX_FACES:
            raise ValueError(
                f"{title} has more than the limit of {valid.MAX_FACES:,} faces, such as "
                f"{valid.shown(names[:3])}: is it a column of identifiers?"
            )

    def _grow(self) -> None:
        """Make room for the labels that are new."""
        groups, segments, dates, outcomes = (len(labels.names) or 1 for labels in self._axes)
        if self.columns.outcome is None:
            outcomes = 2 if self.columns.events else len(self.columns.counts)
        shape = groups, segments, dates, outcomes
        check_size(*shape)
        if self.counts.shape != shape:
            growth = [(0, new - old) for new, old in zip(shape, self.counts.shape, strict=True)]
            self.counts = np.pad(self.counts, growth)
            self.amounts = np.pad(self.amounts, (0, outcomes - len(self.amounts)))


def check_size(groups: int, segments: int, dates: int, faces: int) -> None:
    """Refuse a table of counts that is past the limits."""
    if groups > valid.MAX_GROUPS:
        raise ValueError(f"there are more than the limit of {valid.MAX_GROUPS:,} groups")
    if groups * segments * dates * faces > MAX_CELLS:
        sizes = {"groups": groups, "segments": segments, "dates": dates, "outcomes": faces}
        product = " by ".join(f"{size:,} {name}" for name, size in sizes.items() if size > 1)
        raise ValueError(f"{product} are past the limit of {MAX_CELLS:,} counts")
