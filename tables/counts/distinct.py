"""Give each distinct label of a column a code, as its rows come in."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..formats.sheet import Integers

_FEW = 100
"""With no more labels than this, it is quicker to look them all up than to search the rows."""


@dataclass
class DistinctLabels:
    """The labels of a column, in order of appearance. `key` says which are the same."""

    column: int | None
    key: Callable[[str], str]
    spelling: Callable[[str], str] = str
    codes: dict[str, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    """The row in which each was first seen."""
    levels: list[str] = field(default_factory=list)
    """The levels of a categorical column."""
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
        first_rows = np.full(len(texts), len(held))
        np.minimum.at(first_rows, held, np.arange(len(held)))
        first_rows = np.sort(first_rows[first_rows < len(held)])
        codes = np.zeros(len(texts), dtype=np.int64)
        for at, number in zip(held[first_rows].tolist(), numbers[first_rows].tolist(), strict=True):
            name = self.spelling(texts[at])
            codes[at] = self.codes.setdefault(self.key(name), len(self.names))
            if codes[at] == len(self.names):
                self.names.append(name)
                self.first.append(number)
        return codes[held]
