"""Pictures for a class: how priors differ, and how a posterior moves with each toss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...analytic.counts import ScalarPosterior
from ...analytic.questions.sequence import sequence
from ...analytic.questions.trajectory import Trajectory
from ...display import number
from ...problems import validation as valid
from ...solving import solve
from ..canvas.curves import Canvas, Curve, spanning, window
from ..canvas.rows import name_rows
from ..canvas.style import BLUE, GREY, RED, SERIES, axes, ink, legend, message, name_axes
from ..canvas.text import short
from ..canvas.ticks import number_axis
from ..subjects import NO_POSTERIOR, impossible, solved, subject_of, unsuited, words_for

MAX_STEPS = 24
_OVERLAP = 1.7
"""The tallest of the stacked curves reaches this many rows up."""


def priors(
    result: Any, ax: Axes | None = None, *, priors: Sequence[Any] | Mapping[str, Any] | None = None
) -> Axes:
    """Draw several priors and their posteriors, with the MLE and each MAP and mean marked.

    Parameters
    ----------
    result
        A coin or a rate; or several with the same data, as a list or a mapping by name.
    priors
        Up to six priors for one problem, as a list or a mapping by name.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If the problems are not coins or rates with the same data, or are more than six.

    Examples
    --------
    >>> import obverse as ob
    >>> priors(ob.Coin(heads=7, tails=3), priors=["uniform", "beta(10, 10)"]).get_title()
    'Coin: 7 heads and 3 tails.'
    """
    named = _named_posteriors(result, priors)
    first = next(iter(named.values()))
    scalars = {name: subject_of(p).scalar() for name, p in named.items() if not impossible(p)}
    ax = axes(ax)
    if not scalars:
        return message(ax, NO_POSTERIOR)
    windows = [window(each.posterior) for each in scalars.values()]
    if first.mle is not None:
        windows.append((first.mle, first.mle))
    # A prior is shown whole unless that would squeeze the posteriors.
    wider = [*windows, *(window(each.prior) for each in scalars.values() if each.prior)]
    view = spanning(wider if np.ptp(wider) < 5 * np.ptp(windows) else windows, first.marginal())
    curves = {name: Curve.of(each.posterior, view) for name, each in scalars.items()}
    before = {name: Curve.of(each.prior, view) for name, each in scalars.items() if each.prior}
    canvas = Canvas.around(ax, view, [*curves.values(), *before.values()])
    handles = []
    for (name, post), style in zip(named.items(), SERIES, strict=False):
        if name not in scalars:
            handles += ax.plot([], [], label=f"{short(name)}: ruled out", **style)
            continue
        if name in before:
            canvas.draw(before[name], "", "s", **style, linewidth=0.9, alpha=0.55)
        handles.append(canvas.draw(curves[name], short(name), **style, linewidth=2.2))
        mark: dict[str, Any] = {"color": style["color"], "zorder": 4, "clip_on": False}
        ax.plot(post.mean(), 0, "^", markersize=8, **mark)
        if post.map is not None and curves[name].height:
            ax.plot(post.map, min(post.pdf(post.map), canvas.top), "o", mec="white", **mark)
    handles += ax.plot([], [], color=GREY, linewidth=0.9, label="thin: its prior")
    handles += ax.plot([], [], "o", color=GREY, label="MAP")
    handles += ax.plot([], [], "^", color=GREY, label="mean")
    if first.mle is not None:
        label = f"MLE {number(first.mle, view[1] - view[0])}"
        handles += ax.plot([first.mle] * 2, ax.get_ylim(), color=ink(), linewidth=1, label=label)
    legend(ax, handles)
    meaning = words_for(first.problem).meaning
    return name_axes(ax, first.problem.describe_data(), meaning, canvas.quantity)


def _named_posteriors(result: Any, priors: Any) -> dict[str, ScalarPosterior]:
    given = result if priors is None else priors
    if not isinstance(given, Mapping):
        given = dict(enumerate(given if isinstance(given, list | tuple) else [given]))
    valid.count("the number of priors", len(given), 1, len(SERIES))
    found: dict[str, ScalarPosterior] = {}
    for key, item in given.items():
        problem = item if priors is None else replace(solved(result, "priors").problem, prior=item)
        if not isinstance(post := solved(problem, "priors"), ScalarPosterior):
            raise unsuited("priors", "a coin or a rate", post)
        if any(post.problem.data() != each.problem.data() for each in found.values()):
            raise ValueError(
                "the problems must have the same data, and differ only in their priors"
            )
        found[key if isinstance(key, str) else post.problem.describe_model()] = post
    return found


def updates(result: Any, ax: Axes | None = None, *, prior: Any = None) -> Axes:
    """Draw the prior, and beneath it the posterior after each toss, with its mean marked.

    Parameters
    ----------
    result
        Flips, such as "HHTH"; or what `obverse.sequence` returns for a coin or a rate.
        Of more than 24 steps, some are chosen, and each curve is drawn to the same height.
    prior
        The prior, if `result` is flips.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not one coin's or one rate's observations.

    Examples
    --------
    >>> [label.get_text() for label in updates("HT").get_yticklabels()]
    ['prior', '1: H', '2: T']
    """
    valid.refuse_model("updates", result, "flips, or what obverse.sequence returns")
    if isinstance(result, Trajectory) and prior is not None:
        raise ValueError(f"this sequence has its own prior: leave out {prior=}")
    path = result if isinstance(result, Trajectory) else sequence(result, prior)
    if not isinstance(final := solve(path.problem), ScalarPosterior):
        raise unsuited("updates", "the sequence of one coin or one rate", final)
    steps = [step for step in path.spread(MAX_STEPS).tolist() if path.log_evidence[step] != -np.inf]
    rows = {"prior": final.prior} if path.problem.prior.proper else {}
    rows |= {_step_name(path, step): path.posterior(step).marginal() for step in steps}
    ax = axes(ax, 2 + 0.3 * len(rows))
    if not rows:
        return message(ax, "There are no observations.")
    bounded = np.isfinite(final.prior.upper)
    windows = [window(each) for each in rows.values()]
    # A rate's first posteriors are so wide that they would leave the later ones no room.
    view = spanning(windows if bounded else windows[len(windows) // 4 :], final.prior)
    curves = [Curve.of(each, view) for each in rows.values()]
    # One scale shows the posterior growing sharper, while that leaves the first curves visible.
    heights = np.array([curve.height or 1 for curve in curves])
    tops = np.full(len(rows), heights.max()) if heights.max() < 8 * heights.min() else heights
    for row, (curve, top) in enumerate(zip(curves, tops, strict=True)):
        # The y-axis points down, as it does for all rows.
        y = row - _OVERLAP * np.minimum(curve.density / top, 1)
        color = GREY if row == 0 and "prior" in rows else BLUE
        ax.fill_between(curve.x, row, y, color=color, alpha=0.15, linewidth=0)
        ax.plot(curve.x, y, color=color, linewidth=1.3)
        ax.vlines(curve.values, row, row - 0.9 * curve.masses, color=color, linewidth=2.5)
    means = [each.mean() for each in rows.values()]
    marks = ax.plot(means, range(len(rows)), "^", color=RED, markersize=5, label="mean", zorder=4)
    ax.set_xlim(view)
    number_axis(ax.xaxis)
    name_rows(ax, list(rows), [f"{mean:.3g}" for mean in means], "mean")
    ax.set_ylim(len(rows) - 0.6, -0.2 - _OVERLAP * min(heights[0] / tops[0], 1))
    legend(ax, marks)
    return name_axes(ax, path.problem.describe_data(), words_for(path.problem).meaning)


def _step_name(path: Trajectory, step: int) -> str:
    """The toss itself, where each step is one and all are shown; otherwise the totals."""
    is_coin = words_for(path.problem).trials == "flips"
    if is_coin and len(path) <= MAX_STEPS and (np.diff(path.trials, prepend=0) == 1).all():
        heads = path.counts[step, 0] - (path.counts[step - 1, 0] if step else 0)
        return f"{step + 1}: {'H' if heads else 'T'}"
    return f"{path.counts[step, 0]:,.0f} in {path.trials[step]:,.6g}"
