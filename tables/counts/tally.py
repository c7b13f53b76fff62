"""Add a table's rows up into counts by group and outcome, a chunk at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...problems import validation as valid
from ...problems.errors import InputError, Option
from ...problems.labels import PAIRS
from ..cells import as_label, could_be_a_name, fold, loosely
from ..formats.sheet import Chunk, Floats, Integers, Mask, Sheet, label_in
from .columns import Columns
from .dates import TIME_OF_DAY, day_of
from .options import Rules, not_data

MAX_CELLS = 10_000_000
"""Groups times faces, and times segments and dates if there are any."""
MAX_ROWS_KEPT = 1_000_000
"""Rows of counts that are kept beside their sums. So many take about 30 MB."""
_FEW = 100
"""With no more labels than this, a chunk is first searched for one that is new."""


@dataclass
class Labels:
    """The distinct labels of a column, in order of appearance. `key` says which are the same."""

    key: Callable[[str], str]
    spelling: Callable[[str], str] = str
    codes: dict[str, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    """The row in which each was first seen."""
    levels: list[str] = field(default_factory=list)
    """The levels of a categorical column."""
    blanks: int = 0
    """The rows that were left out only because this column's cell was empty."""
    seen: dict[str, None] = field(default_factory=dict)
    """Every text in the column, in order, even where its row was left out."""

    def in_order(self) -> list[str]:
        """The names in the order that they first appear in any row."""
        codes = dict.fromkeys(self.codes.get(self.key(text)) for text in self.seen)
        return [self.names[code] for code in codes if code is not None]

    def encode(self, texts: list[str], held: Integers, numbers: Integers) -> Integers:
        """The code of each row's label, given which of the `texts` each holds."""
        known = [self.codes.get(self.key(self.spelling(text))) for text in texts[:_FEW]]
        if len(known) == len(texts) and None not in known:
            return np.array(known, dtype=np.int64)[held]
        first = np.full(len(texts), len(held))
        first[held[::-1]] = np.arange(len(held))[::-1]
        present = np.argsort(first)[: np.count_nonzero(first < len(held))]
        codes = np.zeros(len(texts), dtype=np.int64)
        for at, number in zip(present.tolist(), numbers[first[present]].tolist(), strict=True):
            name = self.spelling(texts[at])
            code = codes[at] = self.codes.setdefault(self.key(name), len(self.names))
            if code == len(self.names):
                self.names.append(name)
                self.first.append(number)
        return codes[held]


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
    codes
        The codes for a missing value that were met among the labels.
    blank_rows, blank_observations, blank_faces
        What was left out for a missing value; and a cross-tabulation's blanks, which are 0.
    """

    def __init__(
        self, sheet: Sheet, columns: Columns, rules: Rules, chunks: Iterable[Chunk], *, coin: bool
    ) -> None:
        self.sheet, self.columns, self.rules, self.coin = sheet, columns, rules, coin
        merge = rules.letter_case == "merge"
        self.outcomes = Labels(loosely if merge else fold if coin else str, as_label)
        key = (lambda text: loosely(as_label(text))) if merge else as_label
        self.groups, self.segments, self.dates = Labels(key), Labels(key), Labels(str)
        self.counts, self.amounts = np.zeros((1, 1, 1, 0)), np.zeros(0)
        self.sequence: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self.kept_rows: list[tuple[Integers, Integers, Floats]] = []
        self.codes: dict[str, None] = {}
        self.rows = self.blank_rows = self.blank_observations = self.blank_faces = (
            self.last_line
        ) = 0
        self._blank_heads, self._has_zero = 0, False
        self._axes = [
            (columns.group, self.groups),
            (columns.segment, self.segments),
            (columns.date, self.dates),
            (columns.outcome, self.outcomes),
        ]
        for chunk in chunks:
            self.last_line = int(chunk.numbers[-1])
            self._add(chunk, columns.values(chunk))
        if not self.rows:
            raise ValueError("every row has a blank" if self.blank_rows else "there are no rows")
        if self._blank_heads > 1 and not self._has_zero and rules.blank is None:
            raise InputError(
                f"{sheet.title(columns.counts[0])} has gaps and never a 0: say with ",
                Option("blank"),
                " whether a blank is 'zero' or 'missing'",
            )

    def _add(self, chunk: Chunk, values: Floats) -> None:
        columns = self.columns
        if columns.outcome is not None and columns.amount is not None:
            for at in np.flatnonzero(np.isnan(values[:, 1]) & ~np.isnan(values[:, 0]))[:1]:
                raise ValueError(f"{self.sheet.where(chunk.numbers[at])} has no expected count")
        if columns.events and columns.amount is None:
            values = np.column_stack([values, np.ones(len(values))])
        coded = {at: self._coded(chunk, at, labels) for at, labels in self._axes if at is not None}
        seen, complete = self.rows + self.blank_rows, self._complete(coded, values)
        keep = slice(None) if complete.all() else complete
        self.blank_observations += int(columns.sizes(np.nan_to_num(values[~complete])).sum())
        numbers, values = chunk.numbers[keep], np.nan_to_num(values[keep])
        self.rows += len(numbers)
        self.blank_rows += len(complete) - len(numbers)
        if columns.trials:
            for at in np.flatnonzero(values[:, 0] > values[:, 1])[:1]:
                where, (heads, trials) = self.sheet.where(numbers[at]), values[at]
                raise ValueError(f"{where}: {heads:.0f} heads cannot come from {trials:.0f} trials")
            values[:, 1] -= values[:, 0]

        index: list[Any] = [
            0 if at is None else labels.encode(coded[at][0], coded[at][1][keep], numbers)
            for at, labels in self._axes
        ]
        if columns.row_groups:
            index[0] = len(self.groups.names) + np.arange(len(numbers))
            self.groups.names.extend(map(str, (seen + 1 + np.flatnonzero(complete)).tolist()))
        if columns.outcome is not None:
            self._check_outcomes(self.sheet.title(columns.outcome), index[3])
        self._grow()
        cells = np.broadcast_to(np.ravel_multi_index(index, self.counts.shape), len(numbers))
        flat = self.counts.reshape(-1)
        if columns.outcome is None:
            np.add.at(flat, cells[:, None] + np.arange(values.shape[1]), values)
        else:
            np.add.at(flat, cells, values[:, 0] if columns.counts else 1.0)
            if columns.amount is not None:
                np.add.at(self.amounts, index[3], values[:, -1])
        whole = self.counts[..., : len(columns.counts) if columns.outcome is None else None]
        valid.count("the sum of the counts", int(whole.sum()))
        if self.rows > MAX_ROWS_KEPT:
            self.kept_rows.clear()
        elif columns.outcome is None and not columns.row_groups:
            group, segment = (np.broadcast_to(codes, len(numbers)) for codes in index[:2])
            self.kept_rows.append((group, segment, values))
        if self.rules.ordered:
            groups = np.broadcast_to(index[0], len(numbers)).astype(np.int32)
            data = values if columns.outcome is None else index[3].astype(np.int16)
            self.sequence.append((groups, data))

    def _coded(self, chunk: Chunk, column: int, labels: Labels) -> tuple[list[str], Integers]:
        """The distinct texts of a column of labels, and which of them each row holds."""
        rules, meaning = self.rules, label_in
        if labels is self.dates and rules.date_format is None:
            days = pc.replace_substring_regex(chunk.texts(column), TIME_OF_DAY, "")
            chunk = Chunk(chunk.numbers, {column: days})
        elif labels is self.dates:
            meaning = self._day
        labels.levels = list(dict.fromkeys([*labels.levels, *chunk.levels(column)]))
        texts, held = self.sheet.read(chunk, column, meaning)
        labels.seen |= dict.fromkeys(texts)
        if labels is self.groups or labels is self.segments:
            for at, text in enumerate(texts):
                if could_be_a_name(text) and not (
                    rules.keeps(text) or rules.lists_as_missing(text)
                ):
                    where = self.sheet.where(chunk.numbers[np.argmax(held == at)])
                    raise not_data(where, text, "a missing value, but could name a group")
        return texts, held

    def _day(self, text: str) -> str:
        return (
            text if self.rules.is_missing(text) else day_of(label_in(text), self.rules.date_format)
        )

    def _complete(self, coded: dict[int, tuple[list[str], Integers]], values: Floats) -> Mask:
        """Which rows lack nothing that they need. The blanks in the others are counted."""
        columns, rules, gaps = self.columns, self.rules, np.isnan(values)
        # A pivot table leaves a face that never came up blank, and the rest of its row stands.
        pivot = columns.faces and rules.blank != "missing"
        lacking = (gaps.all(axis=1) if pivot else gaps.any(axis=1)).astype(np.int8)
        empty = {}
        for column, (texts, held) in coded.items():
            ticks = self.coin and rules.blank_is_zero and column == columns.outcome
            missing = [rules.is_missing(text) if text else not ticks for text in texts]
            if ticks and columns.counts and rules.blank == "tails":
                missing = list(map(rules.lists_as_missing, texts))  # SQL writes a blank as NULL.
            if any(missing):
                self.codes |= dict.fromkeys(filter(None, compress(texts, missing)))
                lacking += np.array(missing)[held]
                if not ticks:
                    empty[column] = np.array([not text for text in texts])[held]
        for at, labels in self._axes:
            if at is not None and at in empty:
                labels.blanks += int((empty[at] & (lacking == 1)).sum())
        if pivot:
            self.blank_faces += int(gaps[lacking == 0].sum())
        elif columns.outcome is None and not columns.faces and len(columns.numbers) > 1:
            self._blank_heads += int((gaps[:, 0] & ~gaps[:, 1] & (lacking == 1)).sum())
            self._has_zero |= bool((values[:, 0] == 0).any())
        return np.asarray(lacking == 0)

    def _check_outcomes(self, title: str, latest: Integers) -> None:
        names = self.outcomes.names
        if self.coin and len(list(filter(None, names))) > 2:
            often = np.bincount(latest, minlength=len(names)).astype(float)
            often[: self.counts.shape[-1]] += self.counts.sum(axis=(0, 1, 2))
            words = list(map(fold, names))
            pair = next((pair for pair in PAIRS if set(pair) <= set(words)), ())
            # The stray is the value outside a known pair, or else the rarest.
            outside = np.array([word not in pair for word in words])
            ranked = [at for at in np.lexsort((-often, outside)) if names[at]]
            first, second, third = ranked[:3]
            header = third == 0 and self.sheet.header is None
            raise InputError(
                f"a coin has two outcomes, but in {title}, {valid.shown(names[third])} on "
                f"{self.sheet.where(self.outcomes.first[third])} joins "
                f"{valid.shown(names[first])} and {valid.shown(names[second])}. If it is ",
                "a header, name it with " if header else "no observation, list it in ",
                Option("column" if header else "missing"),
            )
        if len(names) > valid.MAX_FACES:
            raise ValueError(
                f"{title} has more than the limit of {valid.MAX_FACES:,} faces, such as "
                f"{valid.shown(names[:3])}: is it a column of identifiers?"
            )

    def _grow(self) -> None:
        shape = [len(labels.names) or 1 for _, labels in self._axes]
        if self.columns.outcome is None:
            shape[3] = 2 if self.columns.events else len(self.columns.counts)
        check_size(*shape)
        if self.counts.shape != tuple(shape):
            growth = [(0, new - old) for new, old in zip(shape, self.counts.shape, strict=True)]
            self.counts, self.amounts = np.pad(self.counts, growth), np.pad(self.amounts, growth[3])


def check_size(groups: int, segments: int, dates: int, faces: int) -> None:
    """Refuse a table of counts that is past the limits."""
    if groups > valid.MAX_GROUPS:
        raise ValueError(f"there are more than the limit of {valid.MAX_GROUPS:,} groups")
    if groups * segments * dates * faces > MAX_CELLS:
        sizes = {"groups": groups, "segments": segments, "dates": dates, "outcomes": faces}
        product = " by ".join(f"{size:,} {name}" for name, size in sizes.items() if size > 1)
        raise ValueError(f"{product} are past the limit of {MAX_CELLS:,} counts")
