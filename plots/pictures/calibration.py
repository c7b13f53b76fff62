"""Calibration: histograms that are flat if the sampler is right."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ...display import percent
from ...problems import Array
from ..canvas.style import BLUE, GREY, RED, axes, legend, message, name_axes
from ..canvas.text import short
from ..subjects import scalar_index, unsuited

if TYPE_CHECKING:
    from ...comparisons.calibrate import Calibration


def calibration(result: "Calibration", ax: Axes | None = None, *, name: Any = None) -> Axes:
    """Draw the ranks of the true value, and the exact CDF at the draws. Both should be flat.

    A right sampler's ranks leave the band with a chance of at most the calibration's `alpha`.

    Parameters
    ----------
    name
        One of `result.parameters`, or its face or group. By default, the least flat.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a calibration, or has no parameter called `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> def right(coin, seed):
    ...     return np.random.default_rng(seed).beta(coin.heads + 1, coin.tails + 1, 200)
    >>> calibration(ob.calibrate(ob.Coin(7, 3), 50, sampler=right, random_seed=1)).get_title()
    'Calibration of theta: agree'
    """
    from ...comparisons.calibrate import Calibration

    if not isinstance(result, Calibration):
        raise unsuited("calibration", "what calibrate returns", result)
    ax = axes(ax)
    names, ranks, cdf = result.parameters, result.rank_histogram, result.cdf_histogram
    if not (fitted := round(ranks[0].sum())):
        return message(ax, f"No simulation finished. {result.reason}")
    row = scalar_index(least_flat(result)[0] if name is None else name, names)
    bins = ranks.shape[1]
    edges = np.linspace(0, 1, bins + 1)
    (low,), (high,) = binomial_band(fitted, np.array([1 / bins]), result.alpha / ranks.size)
    band = f"{percent(1 - result.alpha)} band for ranks"
    handles: list[Any] = [ax.stairs(ranks[row], edges, color=BLUE, lw=2, baseline=None, zorder=3)]
    handles[0].set_label("rank of the true value")
    if np.isfinite(cdf[row]).all():
        style: dict[str, Any] = {"color": RED, "markersize": 4, "zorder": 4}
        label = "exact CDF at the draws (far less noisy)"
        handles += ax.plot(edges[1:] - 0.5 / bins, cdf[row], "o--", label=label, **style)
    handles.append(ax.axhspan(low, high, color=GREY, alpha=0.18, linewidth=0, label=band))
    ax.axhline(fitted / bins, color=GREY, linewidth=0.8)
    ax.set(xlim=(0, 1), ylim=(0, 1.04 * max(high, ranks[row].max(), np.nan_to_num(cdf[row]).max())))
    legend(ax, handles)
    among = f", the least flat of {len(names):,}" if name is None and len(names) > 1 else ""
    title = f"Calibration of {short(names[row])}{among}: {result.verdict}"
    return name_axes(ax, title, "quantile of the posterior", "simulations")


def least_flat(result: "Calibration") -> list[str]:
    """The parameters, from the one whose histograms are least flat."""
    unevenness = result.rank_histogram.var(axis=1) + np.nan_to_num(result.cdf_histogram.var(axis=1))
    return [result.parameters[row] for row in np.argsort(-unevenness, kind="stable")]


def binomial_band(trials: int, p: Array, alpha: float) -> tuple[Array, Array]:
    """The counts that Binomial(trials, p) falls below, and above, each with chance ≤ alpha / 2."""
    from scipy.stats import binom

    low, high = binom.interval(1 - alpha, trials, p)
    return low, high
