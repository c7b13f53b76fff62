"""What every kind of table is turned into: a header, and rows a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .cells import as_text, fold
from .layout import listing

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows: the number of each in its source, and Arrow arrays by column."""

    numbers: Integers
    cells: dict[int, Any]

    def merged(self, other: "Chunk") -> "Chunk":
        """The rows of both, in order."""
        if not len(other.numbers):
            return self
        numbers = np.concatenate([self.numbers, other.numbers])
        order = np.argsort(numbers, kind="stable")
        cells = {at: pa.concat_arrays([own, other.cells[at]]) for at, own in self.cells.items()}
        return Chunk(numbers[order], {at: array.take(order) for at, array in cells.items()})

    def coded(self, column: int) -> tuple[list[str], Integers]:
        """A column's distinct texts, and which of them each row holds."""
        array = self.cells[column]
        if pa.types.is_nested(array.type):
            raise ValueError(f"column {column + 1} holds {array.type}, not labels or counts")
        encoded = array.dictionary_encode(null_encoding="encode")
        texts = [as_text(value) for value in encoded.dictionary.to_pylist()]
        return texts, encoded.indices.fill_null(0).to_numpy().astype(np.int64)


@dataclass
class Sheet:
    """An open table. `chunks` takes the positions of the columns wanted, and runs once."""

    name: str
    header: list[str] | None
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]
    unit: str = "row"
    """What a chunk's numbers count: the lines of a text file, or rows."""
    decimal_point: bool = False
    """Whether a comma inside a number can only separate thousands."""
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def position(self, name: str) -> int:
        """Where the column with this name stands, in any letter case."""
        header = self.header or []
        found = [at for at, title in enumerate(header) if title == name] or [
            at for at, title in enumerate(header) if fold(title) == fold(name)
        ]
        if len(found) != 1:
            fault = f"{len(found)} columns are named" if found else "there is no column"
            raise ValueError(f"{fault} {name!r}; {listing(header)}")
        return found[0]

    def title(self, column: int) -> str:
        """A column as a message names it."""
        return f"column {self.header[column]!r}" if self.header else "the list"
