"""The probabilities of rival models."""

import math

import numpy as np
from matplotlib.axes import Axes

from ..comparisons.ranking import Ranking
from ..display import from_log
from .rows import height_for, name_rows
from .style import BLUE, ORANGE, axes, legend, name_axes
from .subjects import unsuited

MAX_MODELS = 30


def probabilities(result: Ranking, ax: Axes | None = None) -> Axes:
    """Draw each model's probability before and after the data, the most probable first.

    Each is written beside its bar, since one such as 1e-451 has no length.

    Examples
    --------
    >>> import obverse as ob
    >>> models = {"fair": ob.Coin(140, 110, ob.Point(0.5)), "biased": ob.Coin(140, 110)}
    >>> ax = probabilities(ob.compare(models, sampled=False))
    >>> [round(float(bar.get_width()), 3) for bar in ax.patches]
    [0.677, 0.323]
    """
    if not isinstance(result, Ranking):
        raise unsuited("probabilities", "what compare returns", result)
    entries = sorted(result.entries, key=lambda entry: -entry.log_probability)[:MAX_MODELS]
    ax, rows = axes(ax, height_for(len(entries))), np.arange(len(entries))
    logs = [entry.log_probability for entry in entries]
    bars = ax.barh(rows, np.exp(logs), 0.6, color=BLUE, label="after the data")
    before = [entry.prior_probability for entry in entries]
    marks = ax.plot(before, rows, "D", color=ORANGE, markeredgecolor="white", label="before")
    figures = [from_log(value) for value in logs]
    if figures[0] == "1" and logs[1] > -math.inf:
        figures[0] = "> 0.9999"
    ax.set_xlim(0, 1)
    name_rows(ax, [entry.name for entry in entries], figures)
    legend(ax, [bars, *marks])
    some = f": the top {MAX_MODELS} of {len(result.entries):,}" * (len(result.entries) > MAX_MODELS)
    return name_axes(ax, f"Model probabilities{some}", "probability")
