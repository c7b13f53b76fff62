"""Rival models: their probabilities, and their leave-one-out scores."""

import math

import numpy as np
from matplotlib.axes import Axes

from ...comparisons.ranking import Ranking
from ...display import from_log
from ..canvas.curves import spanning
from ..canvas.rows import height_for, mark_rows, name_rows
from ..canvas.style import BLUE, ORANGE, axes, legend, message, name_axes
from ..canvas.ticks import number_axis
from ..subjects import unsuited

MAX_MODELS = 30


def probabilities(result: Ranking, ax: Axes | None = None) -> Axes:
    """Draw each model's probability before and after the data, the most probable first.

    Each is written beside its bar, since one such as 1e-451 has no length.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a ranking, or was made with `loo_only`.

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
    if result.loo_only:
        raise ValueError("no probabilities were computed, because of loo_only: draw the scores")
    entries = sorted(result.entries, key=lambda entry: -entry.log_probability)[:MAX_MODELS]
    ax = axes(ax, height_for(len(entries)))
    rows = np.arange(len(entries))
    logs = [entry.log_probability for entry in entries]
    bars = ax.barh(rows, np.exp(logs), 0.6, color=BLUE, label="after the data")
    before = [entry.prior_probability for entry in entries]
    marks = ax.plot(before, rows, "D", color=ORANGE, markeredgecolor="white", label="before")
    # An estimated evidence is seldom known to better than a few per cent.
    exact = all(entry.posterior for entry in entries)
    figures = [from_log(value) if exact else _roughly(value) for value in logs]
    if figures[0] == "1" and logs[1] > -math.inf:
        figures[0] = "> 0.9999" if exact else "> 0.99"
    ax.set_xlim(0, 1)
    name_rows(ax, [entry.name for entry in entries], figures)
    legend(ax, [bars, *marks])
    title = "Model probabilities"
    if len(entries) < len(result.entries):
        title += f": the top {MAX_MODELS} of {len(result.entries):,}"
    return name_axes(ax, title, "probability")


def scores(result: Ranking, ax: Axes | None = None) -> Axes:
    """Draw how far each model's leave-one-out score is behind the best, with two standard errors.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a ranking.

    Examples
    --------
    >>> import obverse as ob
    >>> models = {"fair": ob.Coin(130, 262, "fair"), "biased": ob.Coin(130, 262)}
    >>> scores(ob.compare(models, sampled=False)).lines[0].get_xdata().round(1)
    array([  0. , -21.7])
    """
    if not isinstance(result, Ranking):
        raise unsuited("scores", "what compare returns", result)
    table = result.columns()
    behind, errors = (np.array(table[key], dtype=float) for key in ("elpd_diff", "elpd_diff_se"))
    order = [j for j in np.argsort(-behind, kind="stable") if np.isfinite(behind[j])][:MAX_MODELS]
    ax = axes(ax, height_for(len(order)))
    if not order:
        return message(ax, "No model has a leave-one-out score.")
    behind = behind[order]
    errors = errors[order]
    rows = np.arange(len(order))
    reach = 2 * np.nan_to_num(errors)
    dots = ax.plot(behind, rows, "o", color=BLUE, zorder=3, label="difference from the best")
    bars = ax.hlines(rows, behind - reach, behind + reach, color=BLUE, label="± 2 standard errors")
    mark_rows(ax, 0, len(rows))
    ax.set_xlim(spanning([((behind - reach).min(), (behind + reach).max())]))
    number_axis(ax.xaxis)
    figures = [
        f"{value:,.1f} ± {error:,.1f}" if error > 0 else f"{value:,.1f}"
        for value, error in zip(behind, errors, strict=True)
    ]
    name_rows(ax, [table["name"][j] for j in order], figures, "± 1 s.e.")
    legend(ax, [*dots, bars])
    title = "Leave-one-out scores"
    if len(order) < len(result.entries):
        title += f": {len(order)} of {len(result.entries):,} models"
    return name_axes(ax, title, "log predictive density, in nats")


def _roughly(log_probability: float) -> str:
    """Two digits; or only the power of ten, where a double would underflow."""
    if log_probability > -700 or log_probability == -math.inf:
        return f"{math.exp(log_probability):.2g}"
    return f"1e{log_probability / math.log(10):.0f}"
