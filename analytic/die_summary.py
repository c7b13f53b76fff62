"""A die's posterior as columns, as plain values, and for reading."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Block, Table, interval, number, percent, plain
from .posterior import MAX_ROWS, NoPosterior, region_text
from .summary import evidence_rows, interval_columns, opening, weight_blocks, written_components

if TYPE_CHECKING:
    from .die import DiePosterior


def columns(post: "DiePosterior", mass: float) -> dict[str, Any]:
    """One row for each face."""
    return {
        "face": list(post.problem.faces),
        "count": list(post.problem.counts),
        "mean": post.mean(),
        "std": post.std(),
        **interval_columns("eti", post.eti(mass)),
        **interval_columns("hdi", post.hdi(mass)),
    }


def to_dict(post: "DiePosterior", mass: float) -> dict[str, Any]:
    """The evidence, and if it is not 0, lists beside `faces`."""
    summary = {
        **opening(post),
        "log_bayes_factor_against_fair": post.log_bayes_factor_against_fair,
        "mle": post.mle,
    }
    if post.log_evidence > -np.inf:
        summary |= {
            "mean": post.mean(),
            "std": post.std(),
            "median": post.median(),
            "map": post.map,
            # A sparse prior with no data has a mode at each of up to 10,000 corners.
            "modes": post.modes[:MAX_ROWS],
            "mode_count": len(post.modes),
            "mass": mass,
            "eti": post.eti(mass),
            "hdi": post.hdi(mass),
        }
        if written_components(post.problem.prior):
            summary["weights"] = post.weights
    return dict(plain(summary))


def blocks(post: "DiePosterior", mass: float) -> list[Block]:
    """The problem, a row for each face, the evidence, and a mixture's new weights."""
    die = post.problem
    if post.log_evidence == -np.inf:
        return [str(NoPosterior(die))]
    modes = post.modes
    rows = []
    if len(modes) != 1:
        rows.append(
            ("MAP", f"none: {len(modes):,} modes" if len(modes) else "none: the top is flat")
        )
    if post.mle is None:
        rows.append(("MLE", "none: there are no data"))
    return [
        str(die),
        _face_table(post, mass),
        "Each mean is also the probability that the next roll shows that face.",
        Table((f"exact posterior, by {post.method}", ""), rows + evidence_rows(post), 2),
        *weight_blocks(die.prior, post.log_weights),
    ]


def _face_table(post: "DiePosterior", mass: float) -> Table:
    die, mode = post.problem, post.map
    rows = []
    for k, marginal in enumerate(post.marginals[:MAX_ROWS]):
        sd = marginal.std()
        rows.append(
            [
                die.faces[k],
                f"{die.counts[k]:,}",
                number(marginal.mean(), sd),
                number(sd, sd),
                *([] if mode is None else [number(mode[k], sd)]),
                interval(marginal.eti(mass), sd),
                region_text(marginal.hdi(mass), sd),
            ]
        )
    intervals = f"{percent(mass)} equal-tailed", f"{percent(mass)} highest-density"
    header = ("face", "count", "mean", "sd", *([] if mode is None else ["MAP"]), *intervals)
    return Table(header, rows, omitted=len(die.faces) - len(rows))
