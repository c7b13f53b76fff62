"""How one group's rate compares with another's."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic.groups.contrast import Contrast, Difference, Lift
from ..analytic.groups.posterior import CoinsPosterior
from ..display import number, percent
from ..problems import validation as valid
from .curves import Canvas, Curve, spanning, window
from .intervals import chance
from .style import BLUE, axes, ink, legend, message, name_axes, number_axis
from .subjects import NO_POSTERIOR, solved, unsuited
from .text import short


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
    return _draw(Difference, result, ax, groups, mass)


def lift(result: Any, ax: Axes | None = None, *, groups: Any = None, mass: float = 0.95) -> Axes:
    """Draw the posterior of θ_b / θ_a − 1 in percent. The arguments are those of `difference`.

    Examples
    --------
    >>> import obverse as ob
    >>> lift(ob.Coins([80, 50], [1420, 950], names=["a", "b"])).get_xlabel()
    'lift of b over a'
    """
    return _draw(Lift, result, ax, groups, mass)


def _draw(kind: type[Contrast], result: Any, ax: Axes | None, groups: Any, mass: float) -> Axes:
    picture, mass = kind.__name__.lower(), valid.share("mass", mass)
    if not isinstance(result, kind):
        post = solved(result, picture)
        if not isinstance(post, CoinsPosterior):
            raise unsuited(picture, "groups of coins", post)
        if post.log_evidence == -np.inf:
            return message(axes(ax), NO_POSTERIOR)
        pair = valid.listed("groups", post.problem.names if groups is None else groups)
        if len(pair) != 2:
            raise ValueError(f"name two groups as groups=(baseline, other), not {len(pair):,}")
        result = getattr(post, picture)(*pair)
    ax, ends, own = axes(ax), result.eti(mass), window(result, mass)
    near_zero = min(map(abs, own)) < 2 * (own[1] - own[0]) or own[0] == own[1]
    view = spanning([own, (0, 0)] if near_zero else [own], rate=False)
    view = max(view[0], -1), view[1]
    curve = Curve.of_contrast(result, view)
    canvas = Canvas.around(ax, view, [curve])
    canvas.draw(curve, "posterior", color=BLUE, linewidth=2)
    canvas.annotate(curve)
    low, high = (_written(end, ends[1] - ends[0], kind is Lift) for end in ends)
    handles = [canvas.shade(curve, ends, f"{percent(mass)} interval [{low}, {high}]", BLUE)]
    if view[0] <= 0 <= view[1]:
        style: dict[str, Any] = {"color": ink(), "linestyle": "--", "linewidth": 1}
        handles += ax.plot([0, 0], ax.get_ylim(), label="no difference", **style)
    number_axis(ax.xaxis, percent=kind is Lift)
    legend(ax, handles)
    a, b, above = short(result.baseline, 20), short(result.other, 20), chance(result.sf(0))
    title = f"P({b} is above {a}) {above if above[0] in '<>' else '= ' + above}"
    meaning = f"lift of {b} over {a}" if kind is Lift else f"rate of {b} − rate of {a}"
    return name_axes(ax, title, meaning, canvas.quantity)


def _written(value: float, scale: float, in_percent: bool) -> str:
    if not in_percent:
        return number(value, scale)
    return f"{value:,.0%}" if 100 <= value < 1e6 else f"{number(100 * value, 100 * scale)}%"
