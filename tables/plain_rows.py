"""Divide the plain rows of a block of text into cells with Arrow, for speed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .chunks import Chunk
from .layout import Layout


def divide(
    block: str, layout: Layout, wanted: Sequence[int], first: int
) -> tuple[Chunk, list[tuple[int, str]]] | None:
    """A block's plain rows, and its other lines, numbered from `first`.

    None means that the whole block needs care: a row is broken, or may span several lines.
    """
    text = pa.array([block.removesuffix("\n")])
    if '"' in block and not pc.match_substring_regex(text, _paired(layout.delimiter))[0].as_py():
        return None
    lines = pc.split_pattern(text, "\n").flatten()
    plain = pc.invert(pc.match_substring_regex(lines, _unusual(layout), ignore_case=True))
    if layout.delimiter == " " and '"' not in block:
        words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines))
        plain = pc.and_(plain, pc.equal(pc.list_value_length(words), layout.width))
        words = words.filter(plain)
        cells = {at: pc.list_element(words, at) for at in wanted}
    else:
        try:
            cells = _cells(lines.filter(plain), layout, wanted)
        except pa.ArrowInvalid:
            return None
    numbers = first + np.arange(len(lines), dtype=np.int64)
    kept = np.asarray(plain)
    others = zip(numbers[~kept].tolist(), lines.filter(~kept).to_pylist(), strict=True)
    return Chunk(numbers[kept], cells), list(others)


def _paired(delimiter: str) -> str:
    """A pattern for text in which quotes only ever enclose a whole cell, on one line."""
    if delimiter == " ":
        cell = r'(?:"(?:[^"\n]|"")*"|[^"\n ]+)'
        return rf"\A\n*{cell}(?:(?: |\n+){cell})*\n*\z"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{delimiter}]*)'
    return rf"\A{cell}(?:[\n{delimiter}]{cell})*\z"


def _unusual(layout: Layout) -> str:
    """A pattern for lines that may be comments, empty rows, rules or headers."""
    gap, mark = r'[\s\pZ"\x{feff}]', f"[{layout.delimiter}]"
    starts = ["#", rf"(?:{gap}|{mark}|[+:]?[-=]{{3,}}[+:]?)*$"]
    # The cap keeps the pattern small. It spares only a reordered header of a very wide table.
    for title in (layout.header or ())[:200]:
        words = f"{gap}+".join(map(re.escape, title.split()))
        starts.append(f"{words}{gap}*(?:{mark}|$)")
    return f"^{gap}*(?:{'|'.join(starts)})"


def _cells(lines: Any, layout: Layout, wanted: Sequence[int]) -> dict[int, Any]:
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
    used = list(map(str, wanted))
    table = pyarrow.csv.read_csv(
        text.as_buffer(),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(layout.width))), use_threads=False, block_size=2**25
        ),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(used, pa.string()), include_columns=used
        ),
    )
    return {at: table[str(at)].combine_chunks() for at in wanted}
