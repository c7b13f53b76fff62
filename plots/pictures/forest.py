"""The forest plot: an estimate and an interval for each face or group."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...problems import Array, NoExactAnswer
from ...problems import validation as valid
from ..canvas.rows import (
    MAX_ROWS,
    chance,
    chosen_rows,
    draw_intervals,
    fit_rows,
    height_for,
    mark_rows,
    name_rows,
    with_choice,
)
from ..canvas.style import RED, axes, legend, message, name_axes
from ..subjects import impossible, solved, subject_of

_UNSORTED = 12
"""Up to this many groups keep the user's order."""


def forest(
    result: Any,
    ax: Axes | None = None,
    *,
    mass: float = 0.95,
    lowest: bool = False,
    sort: bool | None = None,
    var_names: Collection[str] | None = None,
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
    var_names
        Some of a model's variables or Deterministics. By default, those in its summary.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` has no exact posterior.

    Examples
    --------
    >>> import obverse as ob
    >>> ax = forest(ob.Die({"red": 5, "green": 2, "blue": 0}))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['red', 'green', 'blue']
    """
    post = solved(result, "forest")
    mass = valid.share("mass", mass)
    if sentence := impossible(post):
        return message(axes(ax), sentence)
    subject = subject_of(post, var_names)
    names = subject.names
    ax = axes(ax, height_for(len(names)))
    means = subject.means()
    if sort is None:
        sort = subject.sortable and len(names) > _UNSORTED
    rows = chosen_rows(means, sort)
    marginals = list(map(subject.marginal, rows.tolist()))
    found = {each: each.eti(mass) for each in set(marginals)}  # Rows that are alike share one.
    means = means[rows]
    ends = np.array([found[each] for each in marginals])
    observed = subject.observed()[rows]
    handles = [draw_intervals(ax, means, ends, mass)]
    if np.isfinite(observed).any():
        handles += _mark_observed(ax, observed, means, subject.pooling != "none")
    # A group with no data has its prior for an interval, which may run off the axis.
    fitted = np.isfinite(observed) | np.isnan(observed).all()
    values = np.concatenate([ends[fitted].ravel(), observed, means[fitted]])
    if subject.guide:
        label, x = subject.guide
        handles += mark_rows(ax, x, len(rows), label)
        values = np.append(values, x)
    fit_rows(ax, means[fitted], values, subject.unit)
    best = []
    if (arms := subject.arms) and len(names) <= MAX_ROWS:
        with suppress(NoExactAnswer):
            chances = arms.p_best(lowest)
            best = [chance(chances[j]) if arms.has_data[j] else "no data" for j in rows]
    name_rows(ax, [names[j] for j in rows], best, f"P({'lowest' if lowest else 'highest'})")
    legend(ax, handles)
    return name_axes(ax, subject.title, with_choice(subject.words.meaning, len(names)))


def _mark_observed(ax: Axes, observed: Array, means: Array, pooled: bool) -> list[Any]:
    """Mark each row's own rate, and under pooling join it to the mean."""
    rows = np.arange(len(means))
    raised = rows - 0.32 if pooled else rows  # The shrinkage must not lie along the interval.
    size = 7 if len(rows) < 25 else 4.5
    handles = ax.plot(observed, raised, "x", color=RED, ms=size, zorder=4, label="observed")
    if pooled:
        # One line runs from each mark to its mean, and NaN lifts the pen between rows.
        gaps = np.full(len(rows), np.nan)
        x = np.column_stack([observed, means, gaps]).ravel()
        y = np.column_stack([raised, rows, gaps]).ravel()
        handles += ax.plot(x, y, color=RED, linewidth=0.7, alpha=0.7, label="shrinkage")
    return handles
