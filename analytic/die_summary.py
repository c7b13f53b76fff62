"""A die's exact posterior, laid out for reading."""

from typing import TYPE_CHECKING

import numpy as np

from ..display import Block, Table, interval, number, percent
from .coin import evidence_rows
from .posterior import MAX_ROWS, NoPosterior, region_text
from .weights import gather, weight_blocks

if TYPE_CHECKING:
    from .die import DiePosterior


def die_blocks(posterior: "DiePosterior", mass: float) -> list[Block]:
    """The problem, a row for each face, the evidence, and a mixture's new weights."""
    die = posterior.problem
    if posterior.log_evidence == -np.inf:
        return [str(NoPosterior(die))]
    modes = posterior.modes
    rows = []
    if len(modes) != 1:
        rows.append(
            ("MAP", f"none: {len(modes):,} modes" if len(modes) else "none: the top is flat")
        )
    if posterior.mle is None:
        rows.append(("MLE", "none: there are no data"))
    return [
        str(die),
        _face_table(posterior, mass),
        "Each mean is also the probability that the next roll shows that face.",
        Table((f"exact posterior, by {posterior.method}", ""), rows + evidence_rows(posterior), 2),
        *weight_blocks(die.prior, gather(die.prior, posterior.joint.log_weights)),
    ]


def _face_table(posterior: "DiePosterior", mass: float) -> Table:
    die, mode = posterior.problem, posterior.map
    rows = []
    for k, marginal in enumerate(posterior.marginals[:MAX_ROWS]):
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
