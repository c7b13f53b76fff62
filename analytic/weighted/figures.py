"""Sampled figures, written with no more digits than their errors allow."""

import math
from collections.abc import Sequence

from ...display import Table, percent
from ..distributions.base import equal_tails
from .marginal import Measured


def measured_table(names: Sequence[str], marginals: Sequence[Measured], mass: float) -> Table:
    """A row for each of the first names: its mean and sd with their errors, and an interval."""
    rows = [[name, *_cells(each, mass)] for name, each in zip(names, marginals, strict=False)]
    titles = ["", "mean", "sd", f"{percent(mass)} equal-tailed"]
    return Table(titles, rows, omitted=len(names) - len(rows))


def with_error(value: float, error: float) -> str:
    """A figure and its standard error, both to the error's first digit, or second if that is 1.

    >>> with_error(-31.31135, 0.0042), with_error(1234.5, 17), with_error(1, float("inf"))
    ('-31.311 ± 0.004', '1234 ± 17', 'none')
    """
    if not math.isfinite(value + error):
        return "none"
    return f"{written(value, error)} ± {written(error, error)}" if error else f"{value:g}"


def rounded(value: float, error: float) -> float:
    """The same figure as a number. It is NaN if the error is infinite."""
    if math.isinf(error):
        return math.nan
    return round(value, _decimals(error)) + 0.0 if error > 0 else value


def _decimals(error: float) -> int:
    return -math.floor(math.log10(error / 2))


def written(value: float, error: float) -> str:
    """A figure alone, to the last digit that `with_error` would give it."""
    if not 0 < error < math.inf:
        return f"{value:g}"
    decimals, figure = _decimals(error), rounded(value, error)
    return f"{figure:.{max(decimals, 0)}f}" if abs(decimals) < 10 else f"{figure:.15g}"


def _cells(marginal: Measured, mass: float) -> list[str]:
    levels = equal_tails(mass)
    ends = map(written, marginal.ppf(levels).tolist(), marginal.ppf_error(levels).tolist())
    return [
        with_error(marginal.mean(), marginal.mean_error()),
        with_error(marginal.std(), marginal.std_error()),
        f"[{', '.join(ends)}]",
    ]
