"""Give each distinct label of a column a code, as its rows come in."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..formats.sheet import Integers


@dataclass
class DistinctLabels:
    """The labels of a column, in order of appearance. `key` says which are the same."""

    column: int | None
    key: Callable[[str], str]
    spelling: Callable[[str], str] = str
    """From a cell's text to the name of its label."""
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

    def encode(self, texts: list[str], indices: Integers, row_numbers: Integers) -> Integers:
        """The code of each row's label, given the index among `texts` of what each row holds."""
        first_rows = np.full(len(texts), len(indices))
        np.minimum.at(first_rows, indices, np.arange(len(indices)))
        # A text whose rows were all left out gets no code.
        first_rows = np.sort(first_rows[first_rows < len(indices)])
        codes = np.zeros(len(texts), dtype=np.int64)
        for row in first_rows.tolist():
            name = self.spelling(texts[indices[row]])
            code = self.codes.setdefault(self.key(name), len(self.names))
            if code == len(self.names):
                self.names.append(name)
                self.first.append(int(row_numbers[row]))
            codes[indices[row]] = code
        return codes[indices]
