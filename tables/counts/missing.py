"""Find the rows that lack a label or a count, and keep an account of them."""

from collections import Counter
from itertools import compress

import numpy as np

from ...problems.errors import InputError, Remedy
from ..cells import NULLS, fold
from ..formats.sheet import Floats, Integers, Mask, Sheet
from .columns import Columns
from .options import Rules

Texts = dict[int, tuple[list[str], Integers]]
"""For each column of labels, its distinct texts and which of them each row holds."""


class MissingValues:
    """What a table lacks.

    Attributes
    ----------
    rows, observations
        The rows that were left out, and the sum of their counts.
    zeros
        The blanks of a cross-tabulation that were read as 0.
    codes
        The codes for a missing value that were met among the labels.
    only_in
        For each column, the rows that were left out only because it was empty.
    """

    def __init__(self, columns: Columns, rules: Rules, *, coin: bool) -> None:
        self.columns, self.rules = columns, rules
        self.rows = self.observations = self.zeros = 0
        self.codes: dict[str, None] = {}
        self.only_in: Counter[int | None] = Counter()
        self._tick_column = columns.outcome if coin and rules.blank_is_zero else None
        """A coin's column of outcomes, if the user has said that a blank in it is tails."""
        self._has_zero = False

    def complete(self, labels: Texts, values: Floats) -> Mask:
        """Which rows lack nothing that they need."""
        columns = self.columns
        no_number = np.isnan(values)
        # A pivot table leaves a face that never came up blank, and the rest of its row stands.
        is_pivot = columns.faces and self.rules.blank != "missing"
        lacks_counts = no_number.all(axis=1) if is_pivot else no_number.any(axis=1)
        lacking = lacks_counts.astype(np.int8)  # This counts what each row lacks.
        empty: dict[int, Mask] = {}
        for column, (texts, indices) in labels.items():
            missing = [self._is_missing(column, text) for text in texts]
            if any(missing):
                self.codes |= dict.fromkeys(filter(None, compress(texts, missing)))
                lacking += np.array(missing)[indices]
                empty[column] = (np.array(missing) & [not text for text in texts])[indices]
        if columns.outcome is None and not columns.faces and len(columns.numeric) > 1:
            empty[columns.counts[0]] = no_number[:, 0] & ~no_number[:, 1]
            self._has_zero |= bool((values[:, 0] == 0).any())
        for column, rows in empty.items():
            self.only_in[column] += int((rows & (lacking == 1)).sum())
        complete = np.asarray(lacking == 0)
        self.rows += int((~complete).sum())
        if columns.counts and (no_number.any() or not complete.all()):
            self.observations += int(columns.sizes(np.nan_to_num(values[~complete])).sum())
            self.zeros += int(no_number[complete].sum())
        return complete

    def _is_missing(self, column: int, text: str) -> bool:
        if column != self._tick_column:
            return self.rules.is_missing(text)
        if self.rules.blank == "tails" and (self.columns.counts or fold(text) in NULLS):
            return self.rules.lists_as_missing(text)  # SQL writes the blank as NULL.
        return bool(text) and self.rules.is_missing(text)

    def refuse_blanks_for_zeros(self, sheet: Sheet) -> None:
        """Refuse heads or events that are often blank and never 0."""
        for column in self.columns.counts[:1]:
            if self.only_in[column] > 1 and not self._has_zero and self.rules.blank is None:
                raise InputError(
                    f"{sheet.title(column)} has gaps and never a 0: say with ",
                    Remedy("blank"),
                    " whether a blank is 'zero' or 'missing'",
                )
