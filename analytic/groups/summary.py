"""The posterior of several coins as columns, as plain values, and for reading."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...display import Block, Table, interval, number, percent, plain
from ...problems import Array
from ..distributions.marginal import Marginal
from ..posterior import MAX_ROWS, NoExactAnswer, NoPosterior
from ..summary import interval_columns, opening
from .contrast import Contrast, UndefinedLift

if TYPE_CHECKING:
    from .posterior import CoinsPosterior

_RANKED_BY_DEFAULT = 1_000
"""With more groups than this, a summary ranks them only on request."""


def columns(post: "CoinsPosterior", mass: float, lowest: bool, rank: bool | None) -> dict[str, Any]:
    """One row for each group."""
    coins = post.problem
    table = {
        "group": coins.names,
        "heads": coins.heads,
        "tails": coins.tails,
        "mean": post.mean(),
        "std": post.std(),
        **interval_columns("eti", post.eti(mass)),
        **interval_columns("hdi", post.hdi(mass)),
        **_ranking(post, lowest, rank, []),
    }
    return {name: _listed(column) for name, column in table.items()}


def to_dict(post: "CoinsPosterior", mass: float, lowest: bool, rank: bool | None) -> dict[str, Any]:
    """Lists beside `names`. `notes` says why anything usual is left out."""
    summary: dict[str, Any] = {
        **opening(post),
        "mle": _or_none(post.mle),
    }
    if post.log_evidence == -np.inf:
        return summary
    notes: list[str] = []
    summary["mass"] = mass
    summary |= {name: _listed(getattr(post, name)()) for name in ("mean", "std", "median")}
    summary |= {"map": _or_none(post.map), "eti": _listed(post.eti(mass))}
    summary["hdi"] = _listed(post.hdi(mass))
    summary |= {name: _describe(rate, mass) for name, rate in post.hyperparameters().items()}
    if ranking := _ranking(post, lowest, rank, notes):
        summary |= {"lowest": lowest, **plain(ranking)}
    summary |= _contrasts(post, lambda contrast: contrast.to_dict(mass), notes)
    return summary | {"notes": notes}


def blocks(post: "CoinsPosterior", mass: float, lowest: bool, rank: bool | None) -> list[Block]:
    """The first groups, what they share, and how two of them differ."""
    coins = post.problem
    if post.log_evidence == -np.inf:
        return [str(NoPosterior(coins))]
    notes: list[str] = []
    shown = range(min(len(coins.names), MAX_ROWS))
    measures = ["mean", "sd", f"{percent(mass)} equal-tailed"]
    header = ["group", "heads", "flips", *measures]
    rows = [
        [coins.names[j], f"{coins.heads[j]:,}", f"{coins.heads[j] + coins.tails[j]:,}"]
        for j in shown
    ]
    shared = post.hyperparameters()
    if coins.pooling == "complete":
        header, shared = header[:3], {"shared theta": post.marginal_at(0)}
    else:
        rows = [rows[j] + _cells(post.marginal_at(j), mass) for j in shown]
    if ranking := _ranking(post, lowest, rank, notes):
        chance, loss, best = *ranking.values(), "lowest" if lowest else "highest"
        header += [f"P({best})", "expected loss"]
        rows = [[*rows[j], _chance(chance[j]), _small(loss[j], 1e-10)] for j in shown]
        if (top := int(chance.argmax())) not in shown:
            notes.append(
                f"Group {coins.names[top]!r}, not shown, is the likeliest to be {best}, "
                f"with probability {_chance(chance[top])}."
            )

    result: list[Block] = [str(coins), Table(header, rows, omitted=len(coins.names) - len(rows))]
    if shared:
        cells = [[name, *_cells(rate, mass)] for name, rate in shared.items()]
        result.append(Table(["parameter", *measures], cells))
    if contrasts := _contrasts(post, lambda c: [c.formula, *c.cells(mass)], notes):
        a, b = coins.names
        result.append(f"{b} against the baseline {a}:")
        result.append(Table(["", "mean", "median", measures[2]], list(contrasts.values())))
    evidence = number(post.log_evidence, 1e-4)
    return [*result, f"Log evidence of the counts: {evidence}, by {post.method}.", *notes]


def _ranking(
    post: "CoinsPosterior", lowest: bool, rank: bool | None, notes: list[str]
) -> dict[str, Array]:
    groups = len(post.problem.names)
    if rank is False or (rank is None and (post.problem.pooling != "none" or groups == 1)):
        return {}
    if rank is None and groups > _RANKED_BY_DEFAULT:
        notes.append(f"More than {_RANKED_BY_DEFAULT:,} groups are ranked only on request.")
        return {}
    try:
        return {"p_best": post.p_best(lowest), "expected_loss": post.expected_loss(lowest)}
    except NoExactAnswer as refusal:
        if rank:
            raise
        notes.append(f"No ranking: {refusal}")
        return {}


def _contrasts(
    post: "CoinsPosterior", describe: Callable[[Contrast], Any], notes: list[str]
) -> dict[str, Any]:
    found = {}
    if post.problem.pooling == "none" and len(post.problem.names) == 2:
        for name, contrast in (("difference", post.difference), ("lift", post.lift)):
            try:
                found[name] = describe(contrast(*post.problem.names))
            except (NoExactAnswer, UndefinedLift) as refusal:
                notes.append(f"No {name}: {refusal}")
    return found


def _describe(rate: Marginal, mass: float) -> Any:
    centre = {"mean": rate.mean(), "std": rate.std(), "median": rate.median()}
    return plain({**centre, "eti": rate.eti(mass), "hdi": rate.hdi(mass)})


def _cells(rate: Marginal, mass: float) -> list[str]:
    sd = rate.std()
    return [number(rate.mean(), sd), number(sd, sd), interval(rate.eti(mass), sd)]


def _small(value: float, accuracy: float) -> str:
    """Digits below the accuracy of the integral are not shown."""
    return f"<{accuracy:g}" if value < accuracy else f"{value:.4g}"


def _chance(value: float) -> str:
    return ">0.9999" if value > 0.9999 else _small(value, 1e-8)


def _listed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else plain(values)


def _or_none(values: Array) -> Any:
    return np.where(np.isnan(values), np.array(None), values).tolist()
