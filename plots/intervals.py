"""The forest plot: an estimate and an interval for each face or group."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic import NoExactAnswer
from ..analytic.coin import CoinPosterior
from ..analytic.die import DiePosterior
from ..analytic.groups.posterior import CoinsPosterior
from ..problems import Array
from ..problems import validation as valid
from .rows import (
    MAX_ROWS,
    chosen_rows,
    draw_intervals,
    fit_rows,
    height_for,
    name_rows,
    with_choice,
)
from .style import GREY, RED, axes, legend, message, name_axes
from .subjects import NO_POSTERIOR, solved, unsuited


def forest(
    result: Any,
    ax: Axes | None = None,
    *,
    mass: float = 0.95,
    lowest: bool = False,
    sort: bool | None = None,
) -> Axes:
    """Draw each face's or group's mean and equal-tailed interval, beside its observed rate.

    Under pooling, a line from the observed rate to the mean shows the shrinkage.

    Parameters
    ----------
    result
        A die or groups, their posterior, or a check.
    lowest
        Beside unpooled groups, give the probability of being lowest, not highest.
    sort
        Order the rows by their means. By default, more than 12 groups are sorted.

    Examples
    --------
    >>> import obverse as ob
    >>> ax = forest(ob.Die({"red": 5, "green": 2, "blue": 0}))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['red', 'green', 'blue']
    """
    post, mass = solved(result, "forest"), valid.share("mass", mass)
    if not isinstance(post, CoinPosterior | DiePosterior | CoinsPosterior):
        raise unsuited("forest", "a die or groups", post)
    if post.log_evidence == -np.inf:
        return message(axes(ax), f"{post.problem.describe_data()} {NO_POSTERIOR}")
    names, heads, trials = _counts(post)
    groups = post if isinstance(post, CoinsPosterior) else None
    ax, means = axes(ax, height_for(len(names))), np.atleast_1d(post.mean())
    rows = chosen_rows(means, bool(groups and len(names) > 12) if sort is None else sort)
    rates = list(map(groups.marginal_at if groups else post.marginals.__getitem__, rows.tolist()))
    found = {rate: rate.eti(mass) for rate in set(rates)}
    means, ends, y = means[rows], np.array([found[rate] for rate in rates]), np.arange(len(rows))
    with np.errstate(invalid="ignore"):
        observed = (heads / trials)[rows]

    pooled = groups.problem.pooling if groups and groups.problem.pooling != "none" else None
    handles = [draw_intervals(ax, means, ends, mass)]
    if np.isfinite(observed).any():
        # Raised a little, so that the shrinkage does not lie along the interval.
        raised = y - (0.32 if pooled else 0)
        size = 7 if len(rows) < 25 else 4.5
        style: dict[str, Any] = {"color": RED, "markersize": size, "zorder": 4}
        handles += ax.plot(observed, raised, "x", label="observed", **style)
        if pooled:
            gaps = np.full(len(y), np.nan)
            path = (
                np.column_stack([*pair, gaps]).ravel() for pair in ((observed, means), (raised, y))
            )
            handles += ax.plot(*path, color=RED, linewidth=0.7, alpha=0.7, label="shrinkage")
    values = np.concatenate([ends.ravel(), observed, means])
    if reference := _reference(post):
        label, x = reference
        handles += ax.plot([x, x], [-0.6, len(rows) - 0.4], "--", color=GREY, lw=1, label=label)
        values = np.append(values, x)
    fit_rows(ax, means, values)
    best = []
    if groups and 1 < len(names) <= MAX_ROWS:
        with suppress(NoExactAnswer):  # pooled groups are not ranked
            best = [chance(p) for p in groups.p_best(lowest)[rows]]
    name_rows(ax, [names[j] for j in rows], best, f"P({'lowest' if lowest else 'highest'})")
    legend(ax, handles)
    pooling = f" Pooling: {pooled}." if pooled else ""
    quantity = "the face" if isinstance(post, DiePosterior) else "heads"
    label = with_choice(f"θ, the probability of {quantity}", len(names))
    return name_axes(ax, post.problem.describe_data() + pooling, label)


def chance(p: float) -> str:
    """A probability to three places, never rounded to certainty."""
    return "< 0.001" if p < 0.001 else "> 0.999" if p > 0.999 else f"{p:.3f}"


def _counts(post: CoinPosterior | DiePosterior | CoinsPosterior) -> tuple[Any, Array, Any]:
    """Each row's name, successes and trials."""
    if isinstance(post, DiePosterior):
        return post.problem.faces, np.array(post.problem.counts, float), post.problem.trials
    heads = np.array(post.problem.heads, float, ndmin=1)
    return getattr(post.problem, "names", ["theta"]), heads, heads + post.problem.tails


def _reference(post: Any) -> tuple[str, float] | None:
    if isinstance(post, DiePosterior):
        return "fair", 1 / len(post.problem.faces)
    shared = post.hyperparameters() if isinstance(post, CoinsPosterior) else {}
    return ("mean of mu", shared["mu"].mean()) if shared else None
