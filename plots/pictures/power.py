"""The power of a design."""

from typing import Any

from matplotlib.axes import Axes

from ...analytic.questions.plan import Plan
from ...display import Unit, number, percent
from ..canvas.style import BLUE, GREY, RED, axes, ink, legend, name_axes
from ..canvas.ticks import number_axis
from ..subjects import unsuited


def power(result: Any, ax: Axes | None = None) -> Axes:
    """Draw the chance of declaring a winner against the true rate; of two arms, the second's.

    Parameters
    ----------
    result
        What `plan` or `sample_size` returns.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a plan.

    Examples
    --------
    >>> import obverse as ob
    >>> power(ob.plan(trials=50, above=0.2, threshold=0.95)).get_ylabel()
    'chance of a win'
    """
    plan = getattr(result, "plan", result)
    if not isinstance(plan, Plan):
        raise unsuited("power", "what plan or sample_size returns", result)
    ax = axes(ax)
    curve = plan.columns()
    null = curve["first"][0] if plan.above is None else plan.above
    rates = curve["second" if plan.above is None else "rate"]
    ax.plot(rates, curve["power"], color=BLUE, linewidth=2)
    marks = [(null, plan.false_positive_rate(null), "no effect", "s", ink())]
    if plan.rates:
        true_rate = plan.rates[-1]
        name = f"at {number(true_rate, unit=Unit.PROPORTION)}"
        marks.append((true_rate, float(plan.power()), name, "o", RED))
    handles: list[Any] = [
        ax.plot(x, y, marker, color=color, label=f"{name}: {100 * y:.3g}%", clip_on=False)[0]
        for x, y, name, marker, color in marks
    ]
    if target := getattr(result, "target", None):
        handles.append(ax.axhline(target, color=GREY, ls=":", label=f"target, {percent(target)}"))
    ax.set_ylim(0, 1.02)
    number_axis(ax.xaxis, Unit.PROPORTION)
    legend(ax, handles)
    ax.set_yticks([0, 0.2, 0.4, 0.6, 0.8, 1], ["0", "20%", "40%", "60%", "80%", "100%"])
    meaning = "true rate"
    if plan.above is None:
        first = number(null, unit=Unit.PROPORTION)
        meaning = f"true rate of the second arm, with the first at {first}"
    return name_axes(ax, plan.describe(), meaning, "chance of a win")
