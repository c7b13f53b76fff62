"""The estimate and the Bayes factor, as the data arrive or as the prior's strength varies."""

import math
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..analytic.questions.sensitivity import Sensitivity
from ..analytic.questions.sensitivity import sensitivity as vary_strength
from ..analytic.questions.sequence import Trajectory
from ..display import number, percent
from ..problems import Array, Coin, Die
from ..problems import validation as valid
from .curves import spanning
from .style import BLUE, GREY, SERIES, axes, ink, legend, message, name_axes, number_axis
from .subjects import NO_POSTERIOR, position, unsuited
from .text import short

Show = Literal["estimate", "bayes_factor"]


def sequence(
    result: Trajectory,
    ax: Axes | None = None,
    *,
    show: Show = "estimate",
    name: Any = None,
    mass: float = 0.95,
) -> Axes:
    """Draw the mean and its interval, or the Bayes factor, after each step.

    Parameters
    ----------
    result
        What `obverse.sequence` returns.
    name
        One face of a die. By default, the six most frequent.

    Examples
    --------
    >>> import obverse as ob
    >>> sequence(ob.sequence("HHTH"), show="bayes_factor").get_ylabel()
    'Bayes factor'
    """
    if not isinstance(result, Trajectory):
        raise unsuited("sequence", "what obverse.sequence returns", result)
    _check(show)
    ax, problem = axes(ax), result.problem
    if not len(result):
        return message(ax, "There are no observations.")
    # Over a long run nearly all the change comes early.
    if result.trials[-1] > 500 * max(result.trials[0], 1):
        ax.set_xscale("log", nonpositive="mask")
    if show == "bayes_factor":
        steps = _with_extremes(result.spread(1000), result.log_bayes_factor)
        _factors(ax, result.trials[steps], result.log_bayes_factor[steps], result)
    else:
        steps = result.spread(int(np.clip(20_000 // len(problem.counts), 20, 200)))
        mean, ends = result.mean()[steps], result.eti(mass, steps)
        faces = _faces(problem, name, np.array(problem.counts))
        _estimates(ax, result.trials[steps], mean, ends, faces, mass)
    if ax.get_xscale() == "linear":
        number_axis(ax.xaxis, whole=True)
    ax.set_xlabel("flips so far" if isinstance(problem, Coin) else "rolls so far")
    return ax


def sensitivity(
    result: Any, ax: Axes | None = None, *, show: Show = "estimate", name: Any = None
) -> Axes:
    """Draw the mean and its interval, or the Bayes factor, against the prior's strength.

    Parameters
    ----------
    result
        A coin, a die, or what `obverse.sensitivity` returns.
    name
        One face of a die. By default, the six that move most.

    Examples
    --------
    >>> import obverse as ob
    >>> sensitivity(ob.Coin(heads=140, tails=110), show="bayes_factor").get_xscale()
    'log'
    """
    result = vary_strength(result) if isinstance(result, Coin | Die) else result
    if not isinstance(result, Sensitivity):
        raise unsuited("sensitivity", "a coin, a die or what obverse.sensitivity returns", result)
    _check(show)
    ax, order = axes(ax), np.argsort(result.strengths)
    ax.set_xscale("log")
    own = f"this prior ({number(result.strength)})"
    mark = ax.axvline(result.strength, 0, 0.8, color=GREY, linestyle=":", label=own)
    if show == "bayes_factor":
        _factors(ax, result.strengths[order], result.log_bayes_factor[order], result, mark)
    else:
        faces = _faces(result.problem, name, np.ptp(result.mean, axis=0))
        x, mean, ends = result.strengths[order], result.mean[order], result.eti[order]
        _estimates(ax, x, mean, ends, faces, result.mass, mark)
    ax.set_xlabel("the prior's strength, in trials")
    return ax


def _check(show: str) -> None:
    if show not in get_args(Show):
        raise ValueError(f"show must be one of {get_args(Show)}, not {valid.shown(show)}")


def _faces(problem: Coin | Die, name: Any, interest: Array) -> dict[int, str]:
    """The columns to draw, with their labels."""
    if isinstance(problem, Coin):
        return {position("theta" if name is None else name, ["theta"]): "mean"}
    first = np.sort(np.argsort(-interest, kind="stable")[: len(SERIES)]).tolist()
    chosen = first if name is None else [problem.position(name)]
    return {k: short(problem.faces[k], 18) for k in chosen}


def _estimates(
    ax: Axes, x: Array, mean: Array, ends: Array, faces: dict[int, str], mass: float, *more: Any
) -> None:
    mean, ends = mean.reshape(len(x), -1), ends.reshape(len(x), -1, 2)
    values = np.append(ends[:, list(faces)], mean[:, list(faces)])
    if np.isnan(values).all():
        message(ax, NO_POSTERIOR)
        return
    handles, alpha = [], 0.2 if len(faces) < 3 else 0.1
    for (k, label), style in zip(faces.items(), SERIES, strict=False):
        marker = "." if (len(x) <= 40 and len(faces) == 1) or len(x) == 1 else ""
        handles += ax.plot(x, mean[:, k], marker=marker, label=label, **style)
        band = ax.fill_between(x, *ends[:, k].T, color=style["color"], alpha=alpha, lw=len(x) == 1)
    band.set_label(f"{percent(mass)} interval")
    ax.set_ylim(spanning([(np.nanmin(values), np.nanmax(values))], rate=False))
    number_axis(ax.yaxis)
    low, high = ax.get_ylim()
    legend(ax, [*handles, *[band] * (len(faces) == 1), *more])
    ax.set_yticks([y for y in ax.get_yticks() if max(low, 0) <= y <= min(high, 1)])
    title = f"Posterior mean and {percent(mass)} interval"
    if 1 < len(faces) < mean.shape[1]:
        title += f": {len(faces)} of {mean.shape[1]:,} faces"
    if np.isnan(mean[-1]).all():
        title += ", until the data rule the prior out"
    name_axes(ax, title, "", "θ")


def _factors(
    ax: Axes, x: Array, log_factors: Array, result: Trajectory | Sensitivity, *more: Any
) -> None:
    """The y-axis holds log10 of the factor, which no overflow can reach."""
    finite = np.isfinite(log_factors)
    y = np.where(finite, log_factors / math.log(10), np.nan)
    low, high = y[finite].min(initial=-0.5), y[finite].max(initial=0.5)
    ax.plot(x, y, marker="." if len(x) <= 40 else "", color=BLUE)
    handles = [ax.axhline(0, color=ink(), linestyle="--", linewidth=1, label="even"), *more]
    low, high = low - (high - low) * 0.06, high + (high - low) * 0.06
    for value, edge, marker, label in (
        (np.inf, high, "^", "infinite"),
        (-np.inf, low, "v", "zero"),
    ):
        if (beyond := x[log_factors == value]).size:
            handles += ax.plot(beyond, [edge] * len(beyond), marker, color=BLUE, label=label)
    ax.set_ylim(low - (high - low) * 0.03, high + (high - low) * 0.03)
    legend(ax, handles)
    if high - low < 3:
        ticks = np.log10(np.outer(10.0 ** np.arange(-3, 4), [1, 3])).ravel()
        ax.set_yticks(ticks[(low <= ticks) & (ticks <= high)])
    else:
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    ax.yaxis.set_major_formatter(FuncFormatter(_power_of_ten))
    prior = short(str(result.problem.prior)) if isinstance(result, Trajectory) else "the prior"
    name_axes(ax, f"Above 1 favours {prior} over {short(str(result.against))}", "", "Bayes factor")


def _power_of_ten(power: float, _: Any) -> str:
    return f"{10**power:.4g}" if abs(power) < 3.9 else f"1e{power:.0f}"


def _with_extremes(steps: Array, values: Array) -> Array:
    """Add the highest and lowest point between each two steps, so that thinning hides no peak."""
    extremes = [
        start + pick(values[start:stop])
        for start, stop in pairwise(steps)
        for pick in (np.argmin, np.argmax)
    ]
    return np.union1d(steps, np.array(extremes, dtype=int))
