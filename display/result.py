"""A result describes itself once, as paragraphs and tables; every view is made from those."""

import html
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rich.cells import cell_len

WIDTH = 88
"""The column at which paragraphs wrap."""


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `labels` columns are text, and the rest are numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    omitted: int = 0
    """Rows left out to keep the view short."""
    technical: Collection[int] = ()
    """The rows that a report folds away beneath the answer."""


class Technical(str):
    """A paragraph that a report folds away beneath the answer."""


Block = str | Table


class Result(ABC):
    """Something with a readable `repr`, a notebook view and `to_dict`."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The paragraphs and tables that describe this result."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain, unrounded Python values."""

    def __repr__(self) -> str:
        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        return to_html(self.blocks())


def technical(block: Block) -> Block:
    """The same block, to be folded away as a whole."""
    if isinstance(block, Table):
        return replace(block, technical=range(len(block.rows)))
    return Technical(block)


def split_technical(blocks: Iterable[Block]) -> tuple[list[Block], list[Block]]:
    """What a report shows at once, and what it folds away."""
    shown: list[Block] = []
    folded: list[Block] = []
    for block in blocks:
        if isinstance(block, Table):
            main = [row for j, row in enumerate(block.rows) if j not in block.technical]
            rest = [row for j, row in enumerate(block.rows) if j in block.technical]
            if main:
                shown.append(replace(block, rows=main, technical=()))
            if rest:
                folded.append(replace(block, rows=rest, technical=()))
        elif isinstance(block, Technical):
            folded.append(block)
        else:
            shown.append(block)
    return shown, folded


def printable(text: str) -> str:
    """Spell out control characters, so that a user's label cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plain(value: Any, *, finite: bool = False) -> Any:
    """Turn arrays and tuples into lists. With `finite`, turn NaN and infinities into None."""
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        if kind in "biuU" or (kind == "f" and (not finite or np.isfinite(value).all())):
            return value.tolist()  # There is no need to look at each number.
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) or not finite else None
    if isinstance(value, list | tuple):
        return [plain(item, finite=finite) for item in value]
    if isinstance(value, str | int) or not isinstance(value, Mapping):  # The last test is slow.
        return value
    return {key: plain(item, finite=finite) for key, item in value.items()}


def to_text(blocks: Iterable[Block]) -> str:
    """Lay blocks out for a terminal. A number is never wrapped or cut to fit."""
    return "\n\n".join(
        "\n".join(_table_lines(block))
        if isinstance(block, Table)
        else textwrap.fill(printable(block), WIDTH, break_long_words=False, break_on_hyphens=False)
        for block in blocks
    )


def to_html(blocks: Iterable[Block]) -> str:
    """Lay blocks out as an HTML fragment, with all text escaped."""
    parts = [
        _table_html(block) if isinstance(block, Table) else f"<p>{_escape(block)}</p>"
        for block in blocks
    ]
    # The classes stop a notebook from typesetting a label such as $x$.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table_lines(table: Table) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    if table.header:
        rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if column < table.labels else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        yield ("  " + "  ".join(cells)).rstrip()
    if table.omitted:
        yield f"  ... and {table.omitted:,} more"


def _table_html(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ["left" if column < table.labels else "right" for column in range(len(cells))]
        inner = "".join(
            f'<{tag} style="text-align:{side}">{_escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{inner}</tr>"

    head = f"<thead>{row('th', table.header)}</thead>" if table.header else ""
    body = "".join(row("td", cells) for cells in table.rows)
    more = f"<p>... and {table.omitted:,} more</p>" if table.omitted else ""
    return f"<table>{head}<tbody>{body}</tbody></table>{more}"


def _escape(text: str) -> str:
    return html.escape(printable(text))
