"""Estimates as tables and columns, for every kind of posterior."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..display import Table, from_log, interval, number, percent
from .distributions import Distribution

MAX_ROWS = 50
"""Printed tables stop here. `to_dict` and exported tables hold every row."""
IMPOSSIBLE = "The prior rules out these data: the evidence is 0, and there is no posterior."
MAX_PIECES = 6
"""A region or a list of modes with more entries than this is cut short."""


def estimates_table(
    leading: Mapping[str, Sequence[str]],
    marginals: Sequence[Distribution],
    mass: float,
    trailing: Mapping[str, Sequence[str]] | None = None,
    *,
    hdi: bool = True,
) -> Table:
    """A row for each of the first marginals: its mean, sd and intervals, between other columns.

    The first of the `leading` columns names every row; the others may stop at `MAX_ROWS`.
    """
    trailing = trailing or {}
    intervals = [f"{percent(mass)} equal-tailed", *[f"{percent(mass)} highest-density"] * hdi]
    rows = []
    for row, marginal in enumerate(marginals[:MAX_ROWS]):
        std, ends = marginal.std(), marginal.eti(mass)
        scale = std if np.isfinite(std) else (ends[1] - ends[0]) / 4
        rows.append(
            [
                *(column[row] for column in leading.values()),
                number(marginal.mean(), scale),
                number(std, scale),
                interval(ends, scale),
                *([region_text(marginal.hdi(mass), scale)] if hdi else []),
                *(column[row] for column in trailing.values()),
            ]
        )
    omitted = len(next(iter(leading.values()))) - len(rows)
    return Table([*leading, "mean", "sd", *intervals, *trailing], rows, omitted=omitted)


def region_text(region: Any, scale: float) -> str:
    """An interval, or a region in several pieces, in words."""
    pieces = [
        number(low, scale) if low == high else interval((low, high), min(scale, high - low))
        for low, high in np.reshape(region, (-1, 2)).tolist()
    ]
    if len(pieces) > MAX_PIECES:
        return f"{len(pieces)} pieces, {pieces[0]} to {pieces[-1]}"
    return " and ".join(pieces)


def with_log(log_value: float) -> str:
    """A positive number, with its logarithm where it is extreme."""
    extreme = 20 < abs(log_value) < np.inf
    return from_log(log_value) + (f" (log {number(log_value, 1e-4)})" if extreme else "")


def evidence_rows(posterior: Any) -> list[tuple[str, str]]:
    """The rows on evidence that a coin and a die share."""
    return [
        ("log evidence of the counts", number(posterior.log_evidence, 1e-4)),
        ("log evidence of one sequence", number(posterior.log_sequence_evidence, 1e-4)),
        ("Bayes factor, this prior over fair", with_log(posterior.log_bayes_factor_against_fair)),
    ]


def interval_columns(name: str, regions: Any) -> dict[str, list[Any]]:
    """Intervals as two columns. A region in several pieces has no one pair of ends."""
    if isinstance(regions, np.ndarray):
        return {f"{name}_low": regions[:, 0].tolist(), f"{name}_high": regions[:, 1].tolist()}
    ends = [region if np.ndim(region) == 1 else (None, None) for region in regions]
    return {f"{name}_low": [low for low, _ in ends], f"{name}_high": [high for _, high in ends]}
