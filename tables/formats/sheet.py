"""What every format is turned into: a header, and rows a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...problems.errors import InputError, Remedy
from ...problems.validation import shown
from ..cells import as_text, fold, tidy

T = TypeVar("T")
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A flaw matters only in a column that is used, so the cell is marked and judged later. The marks
# are Unicode's noncharacters, which are reserved for such use.
UNCLOSED, UNCALCULATED, MERGED = "\ufdd0", "\ufdd1", "\ufdd2"
_FLAWS = {
    UNCLOSED: "a quotation mark opens the cell and never closes: remove it, or close it",
    UNCALCULATED: "the formula has no stored value: open the workbook in a spreadsheet and save it",
    MERGED: "a number merged down several rows would be counted once for each: unmerge it",
}
_LISTED = 60
"""The most columns that a message names."""
FILE_STRIDE = 2**40
"""Where several files are read as one, the rows of each are numbered from a multiple of this."""
SECOND_TABLE = (
    "a second table, which may count the same people again: keep only one. If they are different "
    "people, save each table in a file of its own, and give all the files"
)


@dataclass(frozen=True)
class Wanted:
    """What the caller expects of a table, which helps to find it among titles and notes."""

    columns: Sequence[str] = ()
    """With none, the table is a bare list."""
    labels: Collection[str] = ()
    """Folded labels that are known to be data."""
    alphabets: Sequence[str] = ()
    """Sets of outcomes of one character each, which a bare list may run together."""
    sheet: str | None = None
    empty_lines: bool = False
    """Whether an empty line in a single column is a row."""
    counts: bool = False
    """Whether the rows hold counts, and are not single observations."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows: the number of each in its source, and Arrow arrays by column."""

    row_numbers: Integers
    cells: dict[int, Any]

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def files(self) -> Integers:
        """Which file each row came from, counted from 0."""
        return self.row_numbers // FILE_STRIDE

    def filter(self, keep: Mask) -> "Chunk":
        """The rows for which `keep` is true."""
        if keep.all():
            return self
        cells = {column: array.filter(keep) for column, array in self.cells.items()}
        return Chunk(self.row_numbers[keep], cells)

    def sample(self, rows: int) -> dict[int, list[str]]:
        """The tidied text of each column in the first rows."""
        return {at: list(map(tidy, self.texts(at)[:rows].to_pylist())) for at in self.cells}

    def texts(self, column: int) -> Any:
        """A column as an Arrow array of text, which is blank where its type has no text."""
        try:
            return self.cells[column].cast(pa.string()).fill_null("")
        except pa.ArrowException:
            return pa.repeat("", len(self))

    def levels(self, column: int) -> list[str]:
        """A categorical column's levels, seen or not. Other columns have none."""
        array = self.cells[column]
        categorical = pa.types.is_dictionary(array.type)
        return list(map(as_text, array.dictionary.to_pylist())) if categorical else []


@dataclass
class Sheet:
    """An open table. `chunks` reads the columns at some positions."""

    name: str
    header: list[str] | None
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]
    unit: str = "row"
    """What a chunk's row numbers count: the lines of a text file, or rows."""
    delimiter: str = ","
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    row_names: int | None = None
    """The column that holds a DataFrame's index, if that is of names."""
    followers: list["Sheet"] = field(default_factory=list)
    """The sheets that have been read after this one, as more of the same table."""

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.header or [""])

    def position(self, name: str) -> int:
        """Where the column with this name stands, in any letter case."""
        header = self.header or []
        found = [at for at, title in enumerate(header) if title == name] or [
            at for at, title in enumerate(header) if fold(title) == fold(name)
        ]
        if len(found) != 1:
            fault = f"{len(found)} columns are named" if found else "there is no column"
            raise ValueError(f"{fault} {name!r}; {_listing(header)}")
        return found[0]

    def title(self, column: int) -> str:
        """A column as a message names it."""
        return f"column {self.header[column]!r}" if self.header else "the list"

    def place(self, number: int) -> str:
        """A row as a message names it."""
        file, row = divmod(number, FILE_STRIDE)
        sheet = [self, *self.followers][file]
        return f"{sheet.unit} {row} of {sheet.name}" if self.followers else f"{self.unit} {row}"

    def shared_columns(self, other: "Sheet", columns: Collection[int]) -> dict[int, int]:
        """Where another sheet has the columns with the same titles as these, if it does."""
        theirs = {fold(title): at for at, title in enumerate(other.header or [])}
        ours = {at: fold(title) for at, title in enumerate(self.header or []) if at in columns}
        return {at: theirs[title] for at, title in ours.items() if title in theirs}

    def decode(
        self, chunk: Chunk, column: int, meaning: Callable[[str], T]
    ) -> tuple[list[T], Integers]:
        """The `meaning` of each distinct text in a column, and which of them each row holds."""
        array = chunk.cells[column]
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if pa.types.is_nested(array.type):
            raise ValueError(f"column {column + 1} holds {array.type}, not labels or counts")
        encoded = array.dictionary_encode(null_encoding="encode")
        indices = encoded.indices.to_numpy().astype(np.int64)
        meanings = []
        for at, value in enumerate(encoded.dictionary.to_pylist()):
            try:
                meanings.append(meaning(as_text(value)))
            except ValueError as error:
                where = self.place(chunk.row_numbers[np.argmax(indices == at)])
                raise InputError(f"{where}, {self.title(column)}: ", error) from None
        return meanings, indices


def concatenated(chunks: Sequence[Chunk]) -> Chunk:
    """The rows of several chunks. A column whose type differs between them becomes text."""
    cells = {}
    for column in chunks[0].cells:
        alike = len({chunk.cells[column].type for chunk in chunks}) == 1
        parts = [chunk.cells[column] if alike else chunk.texts(column) for chunk in chunks]
        cells[column] = pa.concat_arrays(parts)
    return Chunk(np.concatenate([chunk.row_numbers for chunk in chunks]), cells)


def label_in(text: str) -> str:
    """The text of a cell that holds a label, which may well be merged down several rows."""
    return flawless(text.removeprefix(MERGED))


def flawless(text: str) -> str:
    """A cell's text, unless it is marked with a flaw."""
    if text[:1] in _FLAWS:
        raise ValueError(_FLAWS[text[0]])
    return text


def unnamed(header: Sequence[str]) -> InputError:
    """The error for a table of several columns, none of which was chosen."""
    return InputError("name a column with ", Remedy("column"), f"; {_listing(header)}")


def _listing(header: Sequence[str]) -> str:
    more = f" and {len(header) - _LISTED:,} more" if len(header) > _LISTED else ""
    return f"the columns are {', '.join(map(shown, header[:_LISTED]))}{more}"
