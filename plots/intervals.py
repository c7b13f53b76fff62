"""The forest plot: an estimate and an interval for each face or group."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..problems import NoExactAnswer
from ..problems import validation as valid
from .canvas.rows import (
    MAX_ROWS,
    chance,
    chosen_rows,
    draw_intervals,
    fit_rows,
    height_for,
    name_rows,
    with_choice,
)
from .canvas.style import GREY, RED, axes, legend, message, name_axes
from .kinds import impossible, solved, subject_of


def forest(
    result: Any,
    ax: Axes | None = None,
    *,
    mass: float = 0.95,
    lowest: bool = False,
    sort: bool | None = None,
) -> Axes:
    """Draw each face's, group's or parameter's mean and equal-tailed interval.

    The observed rate is marked. Under pooling, a line from it to the mean shows the shrinkage.

    Parameters
    ----------
    result
        A problem, its posterior, or a check.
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
    if sentence := impossible(post):
        return message(axes(ax), sentence)
    subject = subject_of(post)
    names, pooled = subject.names, subject.pooling != "none"
    ax, means = axes(ax, height_for(len(names))), np.ravel(np.transpose(post.mean()))
    rows = chosen_rows(means, subject.sortable and len(names) > 12 if sort is None else sort)
    marginals = list(map(subject.marginal, rows.tolist()))
    found = {each: each.eti(mass) for each in set(marginals)}
    means, ends, y = (
        means[rows],
        np.array([found[each] for each in marginals]),
        np.arange(len(rows)),
    )
    observed = np.full(len(rows), np.nan) if subject.observed is None else subject.observed[rows]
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
    # A group with no data has its prior for an interval, which may run off the axis.
    fitted = np.isfinite(observed) | np.isnan(observed).all()
    values = np.concatenate([ends[fitted].ravel(), observed, means[fitted]])
    if subject.reference:
        label, x = subject.reference
        handles += ax.plot([x, x], [-0.6, len(rows) - 0.4], "--", color=GREY, lw=1, label=label)
        values = np.append(values, x)
    fit_rows(ax, means[fitted], values)
    best = []
    if (arms := subject.arms) and len(names) <= MAX_ROWS:
        with suppress(NoExactAnswer):
            chances = arms.p_best(lowest)
            best = [chance(chances[j]) if arms.has_data[j] else "no data" for j in rows]
    name_rows(ax, [names[j] for j in rows], best, f"P({'lowest' if lowest else 'highest'})")
    legend(ax, handles)
    return name_axes(ax, subject.title, with_choice(subject.words.meaning, len(names)))
