"""Open a path, a stream or a pandas object as a `Sheet`. Content, not suffix, tells the format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np
import pyarrow as pa

from ..cells import as_text
from .sheet import Chunk, Sheet, Wanted
from .sources import PARQUET, ZIP, binary, decoded, naming, signature, source_name
from .text import read_text
from .workbook import read_workbook

ROWS = 2**17
"""The rows of a Parquet file or a DataFrame that are read at a time."""
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_sheet(source: Any, wanted: Wanted) -> Iterator[Sheet]:
    """Open a table. Errors raised while it is open name the source."""
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    name = source_name(source)
    with naming(name), ExitStack() as stack:
        file = None if hasattr(source, "iloc") else stack.enter_context(binary(source))
        start = signature(file) if file else b""
        if file and start in (ZIP, _OLD_EXCEL):
            yield read_workbook(file, name, wanted)
        elif wanted.sheet is not None:
            raise ValueError(f"this is not a workbook, so it has no sheet {wanted.sheet!r}")
        elif file is None:
            yield _frame(source, name, wanted.columns)
        elif start == PARQUET:
            yield _parquet(file, name)
        else:
            yield read_text(stack.enter_context(decoded(file)), name, wanted)


def _parquet(file: IO[bytes], name: str) -> Sheet:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file, pre_buffer=False)
    titles = parquet.schema_arrow.names

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        first = 1
        for batch in parquet.iter_batches(ROWS, columns=[titles[at] for at in wanted]):
            cells = {at: _flat(batch[titles[at]]) for at in wanted}
            yield Chunk(first + np.arange(len(batch)), cells)
            first += len(batch)

    return Sheet(name, list(map(as_text, titles)), chunks)


def _frame(source: Any, name: str, names: Sequence[str]) -> Sheet:
    frame = source
    if source.ndim == 1:
        frame = source.to_frame("value" if source.name is None else source.name)
    # The index of a Series from value_counts holds the outcomes: its values are not rolls.
    is_tally = source.ndim == 1 and source.name in ("count", "proportion")
    named_rows = frame.index.nlevels == 1 and frame.index.inferred_type in ("string", "categorical")
    has_title = any(level is not None for level in frame.index.names)
    width = frame.shape[1]
    if is_tally or (names and (has_title or named_rows)):
        levels = [level for level in frame.index.names if level not in frame.columns]
        frame = frame.reset_index(levels)

    def chunks(wanted: Sequence[int]) -> Iterator[Chunk]:
        for done in range(0, len(frame), ROWS):
            part = frame.iloc[done : done + ROWS]
            cells = {at: _from_pandas(part.iloc[:, at]) for at in wanted}
            yield Chunk(done + 1 + np.arange(len(part)), cells)

    row_names = 0 if named_rows and frame.shape[1] > width else None
    return Sheet(name, list(map(as_text, frame.columns)), chunks, row_names=row_names)


def _from_pandas(column: Any) -> Any:
    if column.dtype == "category":
        codes = column.cat.codes.to_numpy()
        levels = map(as_text, column.cat.categories)
        return pa.DictionaryArray.from_arrays(codes, pa.array(levels, pa.string()), codes < 0)
    with suppress(pa.ArrowException, OverflowError):
        array = _flat(pa.array(column, from_pandas=True))
        if not isinstance(array, pa.ExtensionArray):
            return array
    # Arrow has no type of its own for periods, or for a column that mixes numbers and text.
    cells = zip(column, column.isna(), strict=True)
    return pa.array(["" if missing else as_text(value) for value, missing in cells])


def _flat(array: Any) -> Any:
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    # Arrow's kernels for filtering and matching take neither of these types.
    lacks_kernels = pa.types.is_null(array.type) or pa.types.is_string_view(array.type)
    return array.cast(pa.string()) if lacks_kernels else array
