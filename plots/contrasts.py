"""How groups compare with a baseline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic.groups import GroupsPosterior
from ..analytic.ordering import DIFFERENCE, LIFT, ODDS_RATIO, RATIO, Contrast
from ..analytic.ordering.measures import Measure
from ..display import number, percent
from ..problems import validation as valid
from .canvas.curves import Canvas, Curve, spanning, window
from .canvas.rows import MAX_ROWS, chance, draw_intervals, height_for, name_rows
from .canvas.style import BLUE, axes, ink, legend, message, name_axes, number_axis
from .canvas.text import short
from .kinds import impossible, solved, subject_of, unsuited

_MEASURES = {each.name: each for each in (DIFFERENCE, LIFT, RATIO, ODDS_RATIO)}


def difference(
    result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95
) -> Axes:
    """Draw the posterior of θ_b − θ_a, with its equal-tailed interval.

    Parameters
    ----------
    result
        Unpooled groups, their posterior, or what its `difference` returns.
    groups
        The names (a, b), baseline first. Two groups need none.

    Examples
    --------
    >>> import obverse as ob
    >>> difference(ob.Coins([0, 1], [1, 0], names=["a", "b"])).get_title()
    'P(b is above a) = 0.833'
    """
    return contrast(DIFFERENCE, result, ax, groups, mass)


def lift(result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95) -> Axes:
    """Draw the posterior of θ_b / θ_a − 1 in percent. The arguments are those of `difference`.

    Examples
    --------
    >>> import obverse as ob
    >>> lift(ob.Coins([80, 50], [1420, 950], names=["a", "b"])).get_xlabel()
    'lift of b over a'
    """
    return contrast(LIFT, result, ax, groups, mass)


def ratio(result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95) -> Axes:
    """Draw the posterior of θ_b / θ_a. The arguments are those of `difference`."""
    return contrast(RATIO, result, ax, groups, mass)


def odds_ratio(
    result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95
) -> Axes:
    """Draw the posterior of b's odds over a's. The arguments are those of `difference`."""
    return contrast(ODDS_RATIO, result, ax, groups, mass)


def contrast(measure: Measure, result: Any, ax: Axes | None, groups: Any, mass: float) -> Axes:
    """Draw any of those four."""
    mass = valid.share("mass", mass)
    if not (isinstance(result, Contrast) and result.name == measure.name):
        if sentence := impossible(post := solved(result, measure.name)):
            return message(axes(ax), sentence)
        arms = _arms(post, measure.name)
        pair = valid.listed("groups", arms.names if groups is None else groups)
        if len(pair) != 2:
            raise ValueError(f"name two groups as groups=(baseline, other), not {len(pair):,}")
        result = arms.contrast(measure, *pair)
    ax, ends, own, null = axes(ax), result.eti(mass), window(result, mass), measure.null
    near = min(abs(end - null) for end in own) < 2 * (own[1] - own[0]) or own[0] == own[1]
    view = spanning([own, (null, null)] if near else [own])
    view = (max(view[0], null - 1) if measure.relative else view[0]), view[1]
    curve = Curve.of_cdf(result, view)
    canvas = Canvas.around(ax, view, [curve])
    canvas.draw(curve, "posterior", color=BLUE, linewidth=2)
    canvas.annotate(curve)
    low, high = (_written(end, ends[1] - ends[0], measure is LIFT) for end in ends)
    handles = [canvas.shade(curve, ends, f"{percent(mass)} interval [{low}, {high}]", BLUE)]
    if view[0] <= null <= view[1]:
        handles += _no_difference(ax, null, ax.get_ylim())
    number_axis(ax.xaxis, percent=measure is LIFT)
    legend(ax, handles)
    a, b, above = short(result.baseline, 20), short(result.other, 20), chance(result.sf(null))
    title = f"P({b} is above {a}) {above if above[0] in '<>' else '= ' + above}"
    meaning = (
        f"{_spelled(measure)} of {b} over {a}" if measure.relative else f"rate of {b} − rate of {a}"
    )
    return name_axes(ax, title, meaning, canvas.quantity)


def against(
    result: Any,
    ax: Axes | None = None,
    *,
    baseline: Any = None,
    measure: str = "lift",
    mass: float = 0.95,
) -> Axes:
    """Draw every group against the baseline: a median, an interval and P(above) in each row.

    Parameters
    ----------
    result
        Unpooled groups or their posterior; or a mapping of them, with a row for each segment.
    baseline
        A group's name. By default, the first that has data.
    measure
        "lift", "difference", "ratio" or "odds_ratio".

    Examples
    --------
    >>> import obverse as ob
    >>> arms = ob.Coins([80, 50, 70], [920, 950, 930], names=["a", "b", "c"])
    >>> [label.get_text() for label in against(arms, baseline="b").get_yticklabels()]
    ['a', 'c']
    """
    if measure not in _MEASURES:
        raise valid.refusal(
            "measure", f"must be one of {list(_MEASURES)}, not {valid.shown(measure)}"
        )
    chosen, mass, pairs = _MEASURES[measure], valid.share("mass", mass), []
    for segment, each in (result if isinstance(result, Mapping) else {None: result}).items():
        if sentence := impossible(post := solved(each, "against")):
            return message(axes(ax), sentence)
        arms = _arms(post, "against")
        baseline = arms.names[int(arms.has_data.argmax())] if baseline is None else baseline
        base = arms.problem.index(baseline)
        for j in np.flatnonzero(arms.has_data & arms.has_data[base]).tolist():
            alone = segment is not None and len(arms.names) == 2
            name = (
                arms.names[j]
                if segment is None
                else segment
                if alone
                else f"{segment}: {arms.names[j]}"
            )
            pairs += [(str(name), arms, arms.names[j])] * (j != base)
    if not pairs:
        return message(axes(ax), "No group has data to set against the baseline's.")
    shown = pairs[:MAX_ROWS]
    ax, found = (
        axes(ax, height_for(len(shown))),
        [a.contrast(chosen, baseline, b) for _, a, b in shown],
    )
    medians, ends = np.array([c.median() for c in found]), np.array([c.eti(mass) for c in found])
    handles = [draw_intervals(ax, medians, ends.clip(-1e100, 1e100), mass, "median")]
    handles += _no_difference(ax, chosen.null, (-0.6, len(shown) - 0.4))
    # A small segment's interval would leave the others no room, so it may run off the axis.
    reach = 4 * np.median(np.ptp(ends, axis=1))
    low, high = max(ends.min(), medians.min() - reach), min(ends.max(), medians.max() + reach)
    ax.set_xlim(spanning([(max(low, -1e100), min(high, 1e100)), (chosen.null, chosen.null)]))
    number_axis(ax.xaxis, percent=chosen is LIFT)
    name_rows(ax, [name for name, *_ in shown], [chance(c.sf(c.null)) for c in found], "P(above)")
    legend(ax, handles)
    others = {b for *_, b in shown}
    who = short(others.pop(), 20) if len(others) == 1 else "Each group"
    some = f": the first {MAX_ROWS} of {len(pairs):,}" * (len(pairs) > MAX_ROWS)
    return name_axes(ax, f"{who} against {short(str(baseline), 20)}{some}", _spelled(chosen))


def _arms(post: Any, picture: str) -> GroupsPosterior:
    if (arms := subject_of(post).arms) is None:
        raise unsuited(picture, "two or more unpooled groups of coins or rates", post)
    return arms


def _no_difference(ax: Axes, null: float, span: tuple[float, float]) -> list[Any]:
    return ax.plot([null, null], span, "--", color=ink(), linewidth=1, label="no difference")


def _spelled(measure: Measure) -> str:
    return measure.name.replace("_", " ")


def _written(value: float, scale: float, in_percent: bool) -> str:
    if not in_percent:
        return number(value, scale)
    return f"{value:,.0%}" if 100 <= value < 1e6 else f"{number(100 * value, 100 * scale)}%"
