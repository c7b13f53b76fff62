"""The tables of an experiment's summary, for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...display import Block, Table, percent
from ...problems import Array
from ..ordering import Measure
from ..ordering.batch import members
from ..ordering.best import ACCURACY
from ..ordering.contrast import contrast_cells
from ..summary import MAX_ROWS, estimates_table
from .headline import LOSS_ACCURACY


def estimate_tables(
    post: Any, mass: float, ranking: Mapping[str, Array] | None, lowest: bool
) -> list[Block]:
    """The first groups with their data and estimates, and then whatever they share."""
    kind, shared = post.likelihood, post.hyperparameters()
    labels, counts = kind.labels(), next(iter(kind.columns().values()))
    sizes = kind.sizes[:MAX_ROWS].repeat(len(counts) // len(post.names))[:MAX_ROWS]
    leading = labels | {
        kind.count: [f"{count:,}" for count in counts[:MAX_ROWS]],
        kind.size: [f"{size:,.15g}" if size else "no data" for size in sizes],
    }
    if post.problem.pooling == "complete":
        one = post.group(post.names[0])
        scalars = post.problem.parameters[0].scalars
        shared = {f"shared {name}": d for name, d in zip(scalars, one.marginals, strict=True)}
        table = Table(list(leading), list(zip(*leading.values(), strict=False)))
    else:
        marginals = members(post.batch(np.arange(len(sizes))))
        ranks = _ranking_cells(ranking, np.max(post.mean()), lowest) if ranking else {}
        table = estimates_table(leading, marginals, mass, ranks, hdi=False)
    tables: list[Block] = [replace(table, labels=len(labels), omitted=len(counts) - len(sizes))]
    if shared:
        tables.append(
            estimates_table({"parameter": [*shared]}, [*shared.values()], mass, hdi=False)
        )
    return tables


def contrast_tables(
    baseline: str, names: Sequence[str], estimates: Mapping[Measure, Array], mass: float
) -> list[Block]:
    """The first `names` against the baseline: in one table, or else one for each measure."""
    header = ["mean", "median", f"{percent(mass)} equal-tailed"]
    if len(names) == 1:
        rows = [[m.formula, *contrast_cells(*found[:-1, 0])] for m, found in estimates.items()]
        return [f"{names[0]} against the baseline {baseline}:", Table(["", *header], rows)]
    tables: list[Block] = [f"Each group against the baseline {baseline}:"]
    for index, (measure, found) in enumerate(estimates.items()):
        titles = [measure.formula, *header]
        rows = [
            [name, *contrast_cells(*row[:-1])] for name, row in zip(names, found.T, strict=False)
        ]
        if index == 0:  # the chance of being higher is the same by every measure
            titles.append(f"P(above {measure.null})")
            rows = [[*row, _chance(higher)] for row, higher in zip(rows, found[-1], strict=True)]
        tables.append(Table(titles, rows, omitted=len(names) - len(rows)))
    return tables


def _ranking_cells(
    ranking: Mapping[str, Array], scale: float, lowest: bool
) -> dict[str, list[str]]:
    chances, losses = (column[:MAX_ROWS] for column in ranking.values())
    least = LOSS_ACCURACY * 10.0 ** np.ceil(np.log10(scale or 1))
    return {
        f"P({'lowest' if lowest else 'highest'})": [_chance(p) for p in chances],
        "expected loss": [_small(loss, least) for loss in losses],
    }


def _small(value: float, accuracy: float) -> str:
    """Digits below the accuracy of the integral are not shown."""
    if np.isnan(value):
        return "not ranked"
    return f"<{accuracy:g}" if value < accuracy else f"{value:.4g}"


def _chance(value: float) -> str:
    return ">0.9999" if value > 0.9999 else _small(value, ACCURACY)
