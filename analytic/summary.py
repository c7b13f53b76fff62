"""Estimates as tables and columns, for every kind of posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..display import Table, Unit, interval, number, percent
from ..problems import Counts, Problem
from .distributions import Distribution

MAX_ROWS = 50
"""Printed tables stop here. `to_dict` and exported tables hold every row."""
IMPOSSIBLE = "The prior rules out these data: the evidence is 0, and there is no posterior."
MAX_PIECES = 6
"""A region or a list of modes with more entries than this is cut short."""

Column = tuple[str, Sequence[str]]
"""A title and its cells. Titles may repeat, since some are the user's."""


def unit_of(problem: Problem) -> Unit:
    """Whether a problem's parameters are proportions, as those of coins and dice are."""
    is_proportion = isinstance(problem, Counts) and problem.parameters[-1].support.upper == 1
    return Unit.PROPORTION if is_proportion else Unit.PLAIN


def estimates_table(
    leading: Sequence[Column],
    marginals: Sequence[Distribution | None],
    mass: float,
    trailing: Sequence[Column] = (),
    *,
    hdi: bool = True,
    unit: Unit = Unit.PLAIN,
) -> Table:
    """A row for each of the first marginals: its mean, sd and intervals, between other columns.

    The first of the `leading` columns names every row; the others may stop at `MAX_ROWS`. A
    marginal is None where there is no posterior.
    """
    titles = ["mean", "sd", f"{percent(mass)} equal-tailed"]
    if hdi:
        titles.append(f"{percent(mass)} highest-density")
    rows = []
    for row, marginal in enumerate(marginals[:MAX_ROWS]):
        cells = [column[row] for _, column in leading]
        cells += _estimate_cells(marginal, mass, hdi, unit) if marginal else ["none"] * len(titles)
        rows.append(cells + [column[row] for _, column in trailing])
    omitted = len(leading[0][1]) - len(rows)
    header = [title for title, _ in leading] + titles + [title for title, _ in trailing]
    return Table(header, rows, omitted=omitted)


def _estimate_cells(marginal: Distribution, mass: float, hdi: bool, unit: Unit) -> list[str]:
    std, ends = marginal.std(), marginal.eti(mass)
    scale = std if np.isfinite(std) else (ends[1] - ends[0]) / 4
    cells = [number(marginal.mean(), scale, unit), number(std, scale, unit.of_difference)]
    cells.append(interval(ends, scale, unit))
    if hdi:
        cells.append(region_text(marginal.hdi(mass), scale, unit))
    return cells


def region_text(region: Any, scale: float, unit: Unit = Unit.PLAIN) -> str:
    """An interval, or a region in several pieces, in words."""
    pieces = [
        number(low, scale, unit)
        if low == high
        else interval((low, high), min(scale, high - low), unit)
        for low, high in np.reshape(region, (-1, 2)).tolist()
    ]
    if len(pieces) > MAX_PIECES:
        return f"{len(pieces)} pieces, {pieces[0]} to {pieces[-1]}"
    return " and ".join(pieces)


def interval_columns(name: str, regions: Any) -> dict[str, list[Any]]:
    """Intervals as two columns. A region in several pieces has no one pair of ends."""
    if isinstance(regions, np.ndarray):
        return {f"{name}_low": regions[:, 0].tolist(), f"{name}_high": regions[:, 1].tolist()}
    ends = [region if np.ndim(region) == 1 else (None, None) for region in regions]
    return {f"{name}_low": [low for low, _ in ends], f"{name}_high": [high for _, high in ends]}
