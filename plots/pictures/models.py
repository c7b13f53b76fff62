"""Pictures that only a user's model has: its outcomes, and how its scalars follow the prior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...analytic.model_predictive import ModelPredictive
from ...analytic.questions.power_scaling import NOTABLE_SHIFT, PowerScaling
from ...analytic.variables import Variable
from ...display import percent
from ..canvas.curves import Canvas, Curve, spanning, window
from ..canvas.rows import height_for, interval_rows, name_rows, with_choice
from ..canvas.style import BLUE, GREY, ORANGE, RED, axes, legend, name_axes
from ..canvas.text import short
from ..canvas.ticks import number_axis
from ..subjects import index_of

_MOST_SCALARS = 25


def outcomes(future: ModelPredictive, ax: Axes | None, name: Any, mass: float) -> Axes:
    """Draw one outcome's distribution, or an interval for each entry of an observed variable."""
    name = next(iter(future.variables)) if name is None else name
    found = future.marginal(name)
    if not isinstance(found, Variable):
        return _one_outcome(future, axes(ax), name, mass)
    # A prior's predictions may have no mean, but they have a median.
    medians = np.array([each.median() for each in found.marginals])
    observed = future.observed[name].ravel() if name in future.observed else None
    ax = interval_rows(
        ax, found.names, medians, lambda j: found.marginals[j].eti(mass), mass, "median", observed
    )
    return name_axes(ax, future.title, with_choice(short(name), len(medians)))


def _one_outcome(future: ModelPredictive, ax: Axes, name: str, mass: float) -> Axes:
    marginal = future.marginal(name)
    observed = future.observed_value(name)
    ends = marginal.eti(mass)
    windows = [window(marginal, mass)]
    if observed is not None:
        windows.append((observed, observed))
    view = spanning(windows, marginal)
    curve = Curve.of(marginal, view, ends)
    canvas = Canvas.around(ax, view, [curve])
    handles = [canvas.draw(curve, "predicted", color=BLUE, linewidth=2)]
    if curve.height:
        handles.append(canvas.shade(curve, ends, f"{percent(mass)} interval", BLUE))
    if observed is not None:
        handles += ax.plot([observed, observed], [0, canvas.top], "--", color=RED, label="observed")
    legend(ax, handles)
    return name_axes(ax, future.title, short(name), canvas.quantity)


def power_scaling(result: PowerScaling, ax: Axes | None, name: Any) -> Axes:
    """Draw each mean's shift with the prior and with the data, in order of the former."""
    rows = result.order[:_MOST_SCALARS] if name is None else [index_of(name, result.names)]
    ax = axes(ax, height_for(len(rows)))
    positions = np.arange(len(rows))
    handles: list[Any] = []
    for response, offset, label, color, marker in (
        (result.prior, -0.13, "prior", BLUE, "o"),
        (result.likelihood, 0.13, "likelihood", ORANGE, "s"),
    ):
        shifts = response.shift[rows]
        ax.hlines(positions + offset, 0, np.nan_to_num(shifts), color=color, linewidth=1.5)
        handles += ax.plot(shifts, positions + offset, marker, color=color, ms=5, label=label)
    band = [-NOTABLE_SHIFT, NOTABLE_SHIFT]
    top = -0.6
    bottom = len(rows) - 0.4
    handles.append(
        ax.fill_between(band, top, bottom, color=GREY, alpha=0.15, lw=0, label="a small shift")
    )
    drawn = [*result.prior.shift[rows], *result.likelihood.shift[rows], 2 * NOTABLE_SHIFT]
    reach = 1.1 * np.nanmax(np.abs(drawn))
    ax.set_xlim(-reach, reach)
    number_axis(ax.xaxis)
    widenings = [
        "none" if np.isnan(each) else f"{round(100 * each):+d}%"
        for each in np.expm1(result.prior.widening[rows])
    ]
    name_rows(ax, [result.names[j] for j in rows], widenings, "sd, with\nthe prior")
    legend(ax, handles)
    meaning = "shift of the mean, in posterior sd"
    if name is None and len(rows) < len(result.names):
        meaning += f". Shown: the {len(rows)} of {len(result.names):,} that the prior moves most"
    return name_axes(ax, "If the prior or the data had twice the weight", meaning)
