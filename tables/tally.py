"""Add a table's rows up into counts by group and outcome, a chunk at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..problems import validation as valid
from ..problems.labels import PAIRS
from .cells import as_count, as_label, fold, option
from .chunks import Chunk, Integers, Sheet
from .totals import Totals

MAX_CELLS = 10_000_000
"""Groups times faces."""


@dataclass
class Labels:
    """The distinct labels of a column, in order of appearance. `key` says which are the same."""

    key: Callable[[str], str] = str
    spelling: Callable[[str], str] = as_label
    codes: dict[str, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    """The row in which each was first seen."""

    def encode(self, texts: list[str], held: Integers, numbers: Integers) -> Integers:
        """The code of each row's label."""
        first = np.full(len(texts), len(held))
        np.minimum.at(first, held, np.arange(len(held)))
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
    """A table added up: `counts` has a row for each group and a column for each outcome.

    Parameters
    ----------
    sheet
        The table, which is read to its end.
    outcome, by
        The columns of labels. Without `outcome`, each of `counted` is one outcome, and
        without either, each row is one group.
    counted
        The columns of counts. Without any, each row counts once.
    coin
        Whether there are two outcomes, in any letter case.
    trials
        Whether the second of `counted` includes the first.
    ordered
        Whether to keep each row's outcome or counts, in `sequence`.
    """

    def __init__(
        self,
        sheet: Sheet,
        outcome: int | None,
        counted: Sequence[int],
        by: int | None,
        *,
        coin: bool,
        trials: bool = False,
        ordered: bool = False,
    ) -> None:
        self.sheet, self.outcome, self.counted, self.by = sheet, outcome, counted, by
        self.coin, self.trials, self.ordered = coin, trials, ordered
        self.outcomes, self.groups = Labels(fold if coin else str), Labels(as_label, str)
        self.counts = np.zeros((0, 0), dtype=np.int64)
        self.sequence: list[NDArray[Any]] = []
        self.rows = self.blank_rows = self.blank_cells = 0
        self.last_run = range(0)
        """The numbers of the rows at the end that follow each other without a gap."""
        self._total = 0.0
        self._labelled = [at for at in (outcome, by) if at is not None]
        totals = Totals(sheet, self._labelled, counted)
        for chunk in sheet.chunks(sorted({*totals.columns, *counted})):
            if len(numbers := chunk.numbers):
                starts = numbers[np.diff(numbers, prepend=self.last_run.stop - 1) > 1]
                self.last_run = range(starts.max(initial=self.last_run.start), numbers[-1] + 1)
                values = self._values(chunk)
                self._add(chunk, values, totals.others(chunk, values))
        totals.check_ends()
        if not self.rows:
            raise ValueError("every row has a blank" if self.blank_rows else "there are no rows")

    def _values(self, chunk: Chunk) -> Integers:
        """The counts in each row, with -1 for a blank."""
        values = np.ones((len(chunk.numbers), len(self.counted) or 1), dtype=np.int64)
        for place, column in enumerate(self.counted):
            texts, held = chunk.coded(column)
            numbers = np.full(len(texts), -1)
            for at, text in enumerate(texts):
                try:
                    if text:
                        numbers[at] = as_count(text, decimal_point=self.sheet.decimal_point)
                except ValueError as error:
                    where = f"{self.sheet.unit} {chunk.numbers[np.argmax(held == at)]}"
                    raise ValueError(f"{where}, {self.sheet.title(column)}: {error}") from None
            values[:, place] = numbers[held]
        return values

    def _add(self, chunk: Chunk, values: Integers, data: NDArray[np.bool_]) -> None:
        coded = {column: chunk.coded(column) for column in self._labelled}
        # A pivot table leaves a face that never came up blank, and the rest of its row stands.
        keep = data & (np.all if self.coin else np.any)(values >= 0, axis=1)
        for texts, held in coded.values():
            keep &= np.array(list(map(bool, texts)))[held]
        places = (self.rows + self.blank_rows + np.cumsum(data))[keep]
        numbers, values = chunk.numbers[keep], values[keep]
        self.rows += len(numbers)
        self.blank_rows += int(data.sum()) - len(numbers)
        self.blank_cells += int((values < 0).sum())
        values = np.maximum(values, 0)
        if self.trials:
            values = self._heads_and_tails(values, numbers)
        self._total += values.sum(dtype=float)
        valid.count("the sum of the counts", int(self._total))

        groups = np.zeros(len(numbers), dtype=np.int64)
        if self.by is not None:
            groups = self.groups.encode(coded[self.by][0], coded[self.by][1][keep], numbers)
        elif self.outcome is None:
            groups = len(self.groups.names) + np.arange(len(numbers))
            self.groups.names.extend(map(str, places.tolist()))
        if self.outcome is None:
            self._grow(len(self.counted))
            np.add.at(self.counts, groups, values)
        else:
            texts, held = coded[self.outcome]
            outcomes = self.outcomes.encode(texts, held[keep], numbers)
            self._check_outcomes(self.sheet.title(self.outcome), outcomes)
            self._grow(len(self.outcomes.names))
            cells = groups * self.counts.shape[1] + outcomes
            np.add.at(self.counts.reshape(-1), cells, values[:, 0])
        if self.ordered:
            self.sequence.append(values if self.outcome is None else outcomes.astype(np.int16))

    def _heads_and_tails(self, values: Integers, numbers: Integers) -> Integers:
        heads, trials = values.T
        for at in np.flatnonzero(heads > trials)[:1]:
            raise ValueError(
                f"{self.sheet.unit} {numbers[at]}: "
                f"{heads[at]} heads cannot come from {trials[at]} trials"
            )
        return np.column_stack([heads, trials - heads])

    def _check_outcomes(self, title: str, latest: Integers) -> None:
        names = self.outcomes.names
        if self.coin and len(names) > 2:
            often = np.bincount(latest, minlength=len(names))
            often[: self.counts.shape[1]] += self.counts.sum(axis=0)
            words = list(map(fold, names))
            pair = next((pair for pair in PAIRS if set(pair) <= set(words)), ())
            # The stray is the value outside a known pair, or else the rarest.
            outside = np.array([word not in pair for word in words])
            first, second, third = np.lexsort((-often, outside))[:3]
            hint = f". If it is a header, name it with {option('column')}"
            raise ValueError(
                f"a coin has two outcomes, but in {title}, {valid.shown(names[third])} on "
                f"{self.sheet.unit} {self.outcomes.first[third]} joins "
                f"{valid.shown(names[first])} and {valid.shown(names[second])}"
                f"{hint if third == 0 and self.sheet.header is None else ''}"
            )
        if len(names) > valid.MAX_FACES:
            raise ValueError(
                f"{title} has more than the limit of {valid.MAX_FACES:,} faces, such as "
                f"{valid.shown(names[:3])}: is it a column of identifiers?"
            )

    def _grow(self, outcomes: int) -> None:
        groups = len(self.groups.names) or 1
        check_size(groups, outcomes)
        if self.counts.shape != (groups, outcomes):
            height, width = self.counts.shape
            self.counts = np.pad(self.counts, [(0, groups - height), (0, outcomes - width)])


def check_size(groups: int, faces: int) -> None:
    """Refuse a table of counts that is past the limits."""
    if groups > valid.MAX_GROUPS:
        raise ValueError(f"there are more than the limit of {valid.MAX_GROUPS:,} groups")
    if groups * faces > MAX_CELLS:
        raise ValueError(
            f"{groups:,} groups of {faces:,} faces are past the limit of {MAX_CELLS:,} counts"
        )
