"""A coin's posterior as columns, as plain values, and for reading."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Block, Table, interval, number, percent, plain
from .posterior import NoPosterior, region_text
from .summary import (
    evidence_rows,
    interval_columns,
    opening,
    weight_blocks,
    with_log,
    written_components,
)

if TYPE_CHECKING:
    from .coin import CoinPosterior


def columns(post: "CoinPosterior", mass: float) -> dict[str, Any]:
    """One row."""
    return {
        **{name: [count] for name, count in post.problem.data().items()},
        "prior": [str(post.problem.prior)],
        "mean": [post.mean()],
        "std": [post.std()],
        **interval_columns("eti", [post.eti(mass)]),
        **interval_columns("hdi", [post.hdi(mass)]),
        "log_evidence": [post.log_evidence],
    }


def to_dict(post: "CoinPosterior", mass: float) -> dict[str, Any]:
    """The evidence, and if it is not 0, the estimates."""
    summary = {
        **opening(post),
        "log_bayes_factor_against_fair": post.log_bayes_factor_against_fair,
        "mle": post.mle,
    }
    if post.log_evidence > -np.inf:
        modes = post.modes
        summary |= {
            "mean": post.mean(),
            "std": post.std(),
            "median": post.median(),
            "map": modes[0] if len(modes) == 1 else None,
            "modes": modes,
            "mass": mass,
            "eti": post.eti(mass),
            "hdi": post.hdi(mass),
            "log_p_at_most_half": post.logcdf(0.5),
            "log_p_above_half": post.logsf(0.5),
        }
        if written_components(post.problem.prior):
            summary["weights"] = post.weights
    return dict(plain(summary))


def blocks(post: "CoinPosterior", mass: float) -> list[Block]:
    """The problem, the estimates, the evidence, and a mixture's new weights."""
    if post.log_evidence == -np.inf:
        return [str(NoPosterior(post.problem))]
    s = to_dict(post, mass)
    sd, modes = s["std"], [number(mode, s["std"]) for mode in s["modes"][:6]]
    several = f"{len(s['modes'])} modes: {', '.join(modes)}" if modes else "none: the top is flat"
    rows = [
        ("mean, and P(next flip is heads)", number(s["mean"], sd)),
        ("sd", number(sd, sd)),
        ("median", number(s["median"], sd)),
        ("MAP", modes[0] if len(modes) == 1 else several),
        ("MLE", "none: there are no data" if post.mle is None else number(post.mle, sd)),
        (f"{percent(mass)} equal-tailed interval", interval(s["eti"], sd)),
        (f"{percent(mass)} highest-density region", region_text(s["hdi"], sd)),
        ("P(theta <= 0.5)", with_log(s["log_p_at_most_half"])),
        ("P(theta > 0.5)", with_log(s["log_p_above_half"])),
        *evidence_rows(post),
    ]
    table = Table((f"exact posterior, by {post.method}", ""), rows, labels=2)
    return [str(post.problem), table, *weight_blocks(post.problem.prior, post.log_weights)]
