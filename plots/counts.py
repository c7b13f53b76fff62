"""The predictive distribution of the next trials."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..analytic import CountsPosterior
from ..analytic.groups.predictive import GroupsPredictive
from ..analytic.questions.predictive import DiePredictive, Predictive
from ..comparisons.ranking import Ranking
from ..display import percent
from ..problems import Array
from ..problems import validation as valid
from ..problems.coin import counted
from .rows import interval_rows, with_choice
from .style import BLUE, axes, legend, message, name_axes, number_axis
from .subjects import NO_POSTERIOR, solved, unsuited
from .text import short

_BARS = 60
_INSIDE: dict[str, Any] = {"facecolor": BLUE, "edgecolor": BLUE, "linewidth": 0.6}
_OUTSIDE: dict[str, Any] = {**_INSIDE, "facecolor": "none"}


def predictive(
    result: Any, ax: Axes | None = None, *, trials: Any = None, name: Any = None, mass: float = 0.95
) -> Axes:
    """Draw the distribution of the next trials' counts: bars for a coin, else a row for each.

    Parameters
    ----------
    result
        What `predictive` or `prior_predictive` returns; or a problem, a posterior or a ranking.
    trials
        How many trials to predict, if `result` does not say. By default 100.
    name
        One face or group to draw as bars.

    Examples
    --------
    >>> import obverse as ob
    >>> predictive(ob.solve(ob.Coin(heads=7, tails=3)).predictive(20)).get_xlabel()
    'heads in the next 20 flips'
    """
    mass = valid.share("mass", mass)
    if not isinstance(result, Predictive | DiePredictive | GroupsPredictive):
        source = result if isinstance(result, Ranking) else solved(result, "predictive")
        if not isinstance(source, Ranking | CountsPosterior):
            raise unsuited("predictive", "a coin, a die or groups", source)
        if getattr(source, "log_evidence", 0) == -np.inf:
            return message(axes(ax), NO_POSTERIOR)
        result = source.predictive(100 if trials is None else trials)
    elif trials is not None:
        raise ValueError(f"this distribution has its own number of trials: leave out {trials=}")
    if isinstance(result, Predictive):
        if name is not None:
            raise ValueError(f"a coin has no faces or groups: leave out {name=}")
        return _bars(axes(ax), result, mass, f"heads in the next {counted(result.trials, 'flip')}")

    if isinstance(result, DiePredictive):
        names, meaning = result.die.faces, f"count in the next {counted(result.trials, 'roll')}"
    else:
        sizes = set(result.trials.tolist())
        flips = counted(sizes.pop(), "flip") if len(sizes) == 1 else "flips"
        names, meaning = result.posterior.problem.names, f"heads in the next {flips}"
    if name is not None:
        return _bars(axes(ax), result.marginal(name), mass, f"{short(str(name))}: {meaning}")
    ax = interval_rows(
        ax, names, result.mean(), lambda j: result.marginal(names[j]).eti(mass), mass
    )
    return name_axes(ax, "Predictive distribution", with_choice(meaning, len(names)))


def _bars(ax: Axes, future: Predictive, mass: float, meaning: str) -> Axes:
    low, high = future.eti(mass)
    first, last = (0, future.trials) if future.trials <= 30 else future.eti(max(mass, 0.999))
    first, last = max(first - 1, 0), min(last + 1, future.trials)
    if last - first < 2 * _BARS:
        starts: Array = np.arange(first, last + 1)
        widths, heights = np.ones(len(starts)), future.pmf(starts)
    else:
        # Bars hold many counts, and take their area from the CDF so that no spike falls between.
        even = np.linspace(first, last + 1, _BARS + 1).round()
        edges = np.union1d(even, [low, high + 1])
        starts, widths = edges[:-1], np.diff(edges)
        heights = np.diff(future.cdf(edges - 1)).clip(0) / widths
    inside = (low <= starts) & (starts <= high)
    centres, widths = starts + (widths - 1) / 2, np.where(widths.max() > 1, widths, 0.8)
    for kept, style in ((inside, _INSIDE), (~inside, _OUTSIDE)):
        ax.bar(centres[kept], heights[kept], widths[kept], **style)
    margin = 0.6 + (last - first) * 0.02
    ax.set(xlim=(first - margin, last + margin), ylim=(0, heights.max() * 1.04))
    number_axis(ax.xaxis, whole=True)
    number_axis(ax.yaxis)
    within = Patch(label=f"{percent(mass)} interval, {low:,} to {high:,}", **_INSIDE)
    legend(ax, [within, Patch(label="outside it", **_OUTSIDE)])
    return name_axes(ax, "Predictive distribution", meaning, "probability of each count")
