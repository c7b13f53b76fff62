"""The tables of an experiment's summary, for reading."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...display import Block, Table, Unit, number, percent, technical
from ...problems import Array, Groups
from ..ordering import ODDS_RATIO, ContrastEstimates
from ..ordering.best import ACCURACY
from ..ordering.contrast import contrast_cells
from ..summary import MAX_ROWS, Column, estimates_table, unit_of
from .baseline import AgainstBaseline
from .compared import Compared
from .headline import LOSS_ACCURACY
from .overdispersion import Overdispersion

Ranking = Mapping[str, Array]


def ranking_of(arms: Compared, lowest: bool) -> dict[str, Array]:
    """Each group's `p_best` and `expected_loss`; NaN if it has no data."""
    found = {"p_best": arms.p_best(lowest), "expected_loss": arms.expected_loss(lowest)}
    return {name: np.where(arms.has_data, column, np.nan) for name, column in found.items()}


def estimate_tables(post: Any, mass: float, ranking: Ranking | None, lowest: bool) -> list[Block]:
    """The first groups with their data and estimates, and then whatever they share."""
    problem, unit, shared = post.problem, unit_of(post.problem), post.hyperparameters()
    leading = _data_columns(post)
    scalars = post.likelihood.counts.size
    shown = min(scalars, MAX_ROWS)
    if problem.pooling == "complete":
        names = problem.parameters[0].scalars
        if problem.words.from_table:
            names = getattr(problem, "faces", ["rate"])
        common = post.group(post.names[0]).marginals if post.has_posterior.any() else [None]
        shared = {f"shared {name}": d for name, d in zip(names, common, strict=True)}
        rows = list(zip(*(cells for _, cells in leading), strict=False))
        table = Table([title for title, _ in leading], rows)
    else:
        has_posterior = post.has_posterior.repeat(scalars // len(post.names))
        solved = np.flatnonzero(has_posterior[:shown])
        found = dict(zip(solved.tolist(), post.members(solved), strict=True))
        ranks = _ranking_columns(ranking, post.with_posteriors, lowest) if ranking else []
        marginals = [found.get(row) for row in range(shown)]
        table = estimates_table(leading, marginals, mass, ranks, hdi=False, unit=unit)
    tables: list[Block] = [replace(table, labels=len(leading) - 2, omitted=scalars - shown)]
    if shared:
        names = [("parameter", list(shared))]
        tables.append(estimates_table(names, list(shared.values()), mass, hdi=False, unit=unit))
    return tables


def mean_tables(test: Overdispersion, mass: float, ranked: bool, lowest: bool) -> list[Block]:
    """The first groups with their mean rates, which allow for how their rows vary."""
    means = test.means
    shown = np.flatnonzero(test.rows)[:MAX_ROWS]
    leading: list[Column] = [(means.problem.words.group, means.names)]
    leading.append(("rows", [f"{count:,}" for count in test.rows[shown]]))
    leading.append(("dispersion", [number(each, each) for each in test.dispersion[shown]]))
    ranks = _ranking_columns(ranking_of(means, lowest), means, lowest) if ranked else []
    marginals, unit = means.members(np.arange(len(shown))), unit_of(means.problem)
    table = estimates_table(leading, marginals, mass, ranks, hdi=False, unit=unit)
    return [f"{means.meaning}:", table]


def contrast_tables(against: AgainstBaseline, problem: Groups, mass: float) -> list[Block]:
    """The first groups against the baseline: in one table, or else one for each measure."""
    estimates, unit = against.estimates(MAX_ROWS), unit_of(problem)
    if not estimates:
        return []
    header = ["mean", "median", f"{percent(mass)} equal-tailed"]
    if len(against.names) == 1:
        rows = [
            [measure.formula, *_contrast_row(found, 0, measure.unit(unit))]
            for measure, found in estimates.items()
        ]
        odds = [row for row, measure in enumerate(estimates) if measure is ODDS_RATIO]
        table = Table(["", *header], rows, technical=odds)
        return [f"{against.names[0]} against the baseline {against.baseline}:", table]

    tables: list[Block] = [f"Each group against the baseline {against.baseline}:"]
    for measure, found in estimates.items():
        titles = [measure.formula, *header]
        rows = [
            [name, *_contrast_row(found, j, measure.unit(unit))]
            for j, name in enumerate(against.names[:MAX_ROWS])
        ]
        if len(tables) == 1:  # The chance of being higher is the same by every measure.
            titles.append(f"P(above {measure.null})")
            rows = [[*row, _chance(p)] for row, p in zip(rows, found.p_higher, strict=True)]
        table = Table(titles, rows, omitted=len(against.names) - len(rows))
        tables.append(technical(table) if measure is ODDS_RATIO else table)
    return tables


def _contrast_row(found: ContrastEstimates, j: int, unit: Unit) -> list[str]:
    return contrast_cells(found.mean[j], found.median[j], found.low[j], found.high[j], unit=unit)


def _data_columns(arms: Compared) -> list[Column]:
    """The labels of every scalar, and the count and the size of the first ones."""
    likelihood, words = arms.likelihood, arms.problem.words
    labels = list(zip((words.group, words.face), likelihood.labels().values(), strict=False))
    counts = likelihood.counts[:MAX_ROWS]
    sizes = likelihood.sizes[:MAX_ROWS].repeat(counts[0].size)[:MAX_ROWS]
    return [
        *labels,
        (words.count, [f"{count:,.0f}" for count in counts.ravel()[:MAX_ROWS]]),
        (words.size, [f"{size:,.12g}" if size % 1 else _whole(size) for size in sizes]),
    ]


def _whole(size: float) -> str:
    return f"{size:,.15g}" if size else "no data"


def _ranking_columns(ranking: Ranking, solved: Any, lowest: bool) -> list[Column]:
    chances, losses = ranking["p_best"][:MAX_ROWS], ranking["expected_loss"][:MAX_ROWS]
    accuracy = LOSS_ACCURACY * 10.0 ** np.ceil(np.log10(np.max(solved.mean()) or 1))
    unit = unit_of(solved.problem).of_difference
    return [
        (f"P({'lowest' if lowest else 'highest'})", [_chance(p) for p in chances]),
        ("expected loss", [_small(loss, accuracy, unit) for loss in losses]),
    ]


def _small(value: float, accuracy: float, unit: Unit) -> str:
    """Digits below the accuracy of the integral are not shown."""
    if np.isnan(value):
        return "not ranked"
    return f"<{number(accuracy, unit=unit)}" if value < accuracy else number(value, value, unit)


def _chance(value: float) -> str:
    if value > 0.9999:
        return f">{number(0.9999, unit=Unit.PROPORTION)}"
    return _small(value, ACCURACY, Unit.PROPORTION)
