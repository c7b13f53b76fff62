"""How groups compare with a baseline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...analytic.distributions import Interval
from ...analytic.groups import Arms, GroupsPosterior
from ...analytic.ordering import DIFFERENCE, LIFT, ODDS_RATIO, RATIO, Contrast
from ...analytic.ordering.measures import GapMeasure
from ...display import Unit, number, percent
from ...problems import validation as valid
from ..canvas.curves import FAR, Canvas, Curve, spanning, window
from ..canvas.rows import MAX_ROWS, chance, draw_intervals, height_for, mark_rows, name_rows
from ..canvas.style import BLUE, axes, ink, legend, message, name_axes
from ..canvas.text import short
from ..canvas.ticks import CROWDED, log_axis, number_axis
from ..subjects import impossible, solved, subject_of, unsuited

_MEASURES = {each.name: each for each in (DIFFERENCE, LIFT, RATIO, ODDS_RATIO)}
_NULL = "no difference"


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

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not unpooled groups, or `groups` does not name two of them.

    Examples
    --------
    >>> import obverse as ob
    >>> difference(ob.Coins([0, 1], [1, 0], names=["a", "b"])).get_title()
    'P(b is above a) = 0.833'
    """
    return _contrast(DIFFERENCE, result, ax, groups, mass)


def lift(result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95) -> Axes:
    """Draw the posterior of θ_b / θ_a − 1 in percent. The arguments are those of `difference`.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not unpooled groups, or `groups` does not name two of them.

    Examples
    --------
    >>> import obverse as ob
    >>> lift(ob.Coins([80, 50], [1420, 950], names=["a", "b"])).get_xlabel()
    'lift of b over a'
    """
    return _contrast(LIFT, result, ax, groups, mass)


def ratio(result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95) -> Axes:
    """Draw the posterior of θ_b / θ_a. The arguments are those of `difference`.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not unpooled groups, or `groups` does not name two of them.
    """
    return _contrast(RATIO, result, ax, groups, mass)


def odds_ratio(
    result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95
) -> Axes:
    """Draw the posterior of b's odds over a's. The arguments are those of `difference`.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        As for `difference`, and for rates, which have no odds.
    """
    return _contrast(ODDS_RATIO, result, ax, groups, mass)


def _contrast(measure: GapMeasure, result: Any, ax: Axes | None, groups: Any, mass: float) -> Axes:
    mass = valid.share("mass", mass)
    if not (isinstance(result, Contrast) and result.name == measure.name):
        if sentence := impossible(post := solved(result, measure.name)):
            return message(axes(ax), sentence)
        arms = _arms(post, measure.name)
        pair = valid.listed("groups", arms.names if groups is None else groups)
        if len(pair) != 2:
            raise ValueError(f"name two groups as groups=(baseline, other), not {len(pair):,}")
        result = getattr(arms, measure.name)(*pair)
    return _curve(axes(ax), result, measure, mass)


def _curve(ax: Axes, result: Contrast, measure: GapMeasure, mass: float) -> Axes:
    ends = result.eti(mass)
    null = measure.null
    view, log = _view(result, measure, mass, ends)
    curve = Curve.of_cdf(result, view, log=log)
    canvas = Canvas.around(ax, view, [curve], unit=result.unit)
    canvas.draw(curve, "posterior", color=BLUE, linewidth=2)
    canvas.annotate(curve)
    low, high = (_written(end, ends[1] - ends[0], result) for end in ends)
    handles = [canvas.shade(curve, ends, f"{percent(mass)} interval [{low}, {high}]", BLUE)]
    if view[0] <= null <= view[1]:
        handles += ax.plot([null, null], ax.get_ylim(), "--", color=ink(), lw=1, label=_NULL)
    if log:
        log_axis(ax, view)
    else:
        number_axis(ax.xaxis, result.unit, percent=measure is LIFT)
    legend(ax, handles)
    a, b = short(result.baseline, 20), short(result.other, 20)
    above = chance(result.sf(null))
    relation = above if above.startswith(("<", ">")) else f"= {above}"
    title = f"P({b} is above {a}) {relation}"
    if measure.relative:
        meaning = f"{_spelled(measure)} of {b} over {a}"
    elif result.unit is Unit.POINTS and result.unit.suffix:
        meaning = f"{b} − {a}, in percentage points"
    else:
        meaning = f"rate of {b} − rate of {a}"
    quantity = canvas.quantity.replace("density", "density per decade") if log else canvas.quantity
    return name_axes(ax, title, meaning, quantity)


def _view(result: Contrast, measure: GapMeasure, mass: float, ends: Any) -> tuple[Interval, bool]:
    """The limits of the x-axis, and whether it is logarithmic.

    On a linear axis, a ratio that is surely between 10 and 1,000 would seem to be piled up at 1.
    """
    null = measure.null
    if null == 1 and ends[1] > CROWDED * ends[0]:
        low, high = window(result, mass, log=True)
        if low > 1 / FAR and high < FAR:
            return (min(low, 1) / 1.5, max(high, 1) * 1.5), True
    low, high = window(result, mass)
    null_is_near = min(abs(low - null), abs(high - null)) < 2 * (high - low) or low == high
    low, high = spanning([(low, high), (null, null)] if null_is_near else [(low, high)])
    if measure.relative:
        low = max(low, null - 1)  # A ratio is at least 0, and a lift at least −1.
    return (low, high), False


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

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not unpooled groups, or the baseline or the measure is unknown.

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
    chosen = _MEASURES[measure]
    mass = valid.share("mass", mass)
    segments = result if isinstance(result, Mapping) else {None: result}
    rows = []
    for segment, each in segments.items():
        if sentence := impossible(post := solved(each, "against")):
            return message(axes(ax), sentence)
        arms = _arms(post, "against")
        baseline = arms.names[int(arms.has_data.argmax())] if baseline is None else baseline
        base = arms.problem.index(baseline)
        for j in np.flatnonzero(arms.has_data & arms.has_data[base]).tolist():
            if j != base:
                rows.append((segment, arms, arms.names[j]))
    if not rows:
        return message(axes(ax), "No group has data to set against the baseline's.")
    some = f": the first {MAX_ROWS} of {len(rows):,}" if len(rows) > MAX_ROWS else ""
    rows = rows[:MAX_ROWS]
    ax = axes(ax, height_for(len(rows)))
    found = [getattr(arms, measure)(baseline, other) for _, arms, other in rows]
    others = {other for *_, other in rows}
    names = [_row_name(segment, other, len(others) > 1) for segment, _, other in rows]
    _draw_rows(ax, names, found, chosen, mass)
    who = short(others.pop(), 20) if len(others) == 1 else "Each group"
    return name_axes(ax, f"{who} against {short(str(baseline), 20)}{some}", _spelled(chosen))


def _row_name(segment: Any, arm: str, several_arms: bool) -> str:
    if segment is None:
        return arm
    return f"{segment}: {arm}" if several_arms else str(segment)


def _draw_rows(
    ax: Axes, names: list[str], found: list[Contrast], measure: GapMeasure, mass: float
) -> None:
    medians = np.array([each.median() for each in found])
    ends = np.array([each.eti(mass) for each in found]).clip(-FAR, FAR)
    null = measure.null
    handles = [draw_intervals(ax, medians, ends, mass, "median")]
    handles += mark_rows(ax, null, len(names), _NULL, ink())
    # A small segment's interval would leave the others no room, so it may run off the axis.
    reach = 4 * np.median(np.ptp(ends, axis=1))
    low = max(ends.min(), medians.min() - reach)
    high = min(ends.max(), medians.max() + reach)
    ax.set_xlim(spanning([(min(low, FAR), high), (null, null)]))
    number_axis(ax.xaxis, found[0].unit, percent=measure is LIFT)
    name_rows(ax, names, [chance(each.sf(null)) for each in found], "P(above)")
    legend(ax, handles)


def _arms(post: Any, picture: str) -> GroupsPosterior | Arms:
    if (arms := subject_of(post).arms) is None:
        raise unsuited(picture, "two or more unpooled groups of coins or rates", post)
    return arms


def _spelled(measure: GapMeasure) -> str:
    return measure.name.replace("_", " ")


def _written(value: float, scale: float, contrast: Contrast) -> str:
    """An end of an interval. A lift is always a percentage."""
    if contrast.name != LIFT.name:
        return number(value, scale, contrast.unit)
    return f"{value:,.0%}" if 100 <= value < 1e6 else f"{number(100 * value, 100 * scale)}%"
