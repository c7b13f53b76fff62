"""The estimate and the Bayes factor, as the data arrive or as the prior's strength varies."""

import math
from itertools import pairwise, product
from typing import Any, Literal, get_args

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from ...analytic.model_posterior import ModelPosterior
from ...analytic.questions.arms import ArmsTrajectory
from ...analytic.questions.power_scaling import PowerScaling
from ...analytic.questions.sensitivity import Sensitivity
from ...analytic.questions.trajectory import Trajectory
from ...analytic.summary import unit_of
from ...display import Unit, number, percent
from ...models.user import is_model
from ...prior_checks import sensitivity as find_sensitivity
from ...problems import Array, Counts, Problem
from ...problems import validation as valid
from ..canvas.curves import spanning
from ..canvas.style import BLUE, GREY, SERIES, axes, ink, legend, message, name_axes
from ..canvas.text import short
from ..canvas.ticks import ROUND, log_axis, number_axis
from ..subjects import NO_POSTERIOR, index_of, unsuited, words_for
from .models import power_scaling

Show = Literal["estimate", "bayes_factor", "p_best"]
_SHOWS = get_args(Show)
_RANKED = 60
"""The steps at which arms are ranked."""
_LONG = 500
"""A run that grows by this factor gets a logarithmic axis."""
_INTERVALS = 20_000
"""About the most intervals that one picture computes."""
_DOTTED = 40
"""Up to this many points of a line are marked."""


def sequence(
    result: Trajectory,
    ax: Axes | None = None,
    *,
    show: Show = "estimate",
    name: Any = None,
    mass: float = 0.95,
    lowest: bool = False,
) -> Axes:
    """Draw the mean and its interval, the Bayes factor, or each arm's P(best), after each step.

    Parameters
    ----------
    result
        What `obverse.sequence` returns.
    name
        One face or arm. By default, the six that end highest.
    lowest
        Whether the best arm is the lowest.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` is not a sequence, or has nothing for `show` or `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> sequence(ob.sequence("HHTH"), show="bayes_factor").get_ylabel()
    'Bayes factor'
    """
    if not isinstance(result, Trajectory):
        raise unsuited("sequence", "what obverse.sequence returns", result)
    _check(show, _SHOWS if can_rank(result) else _SHOWS[:2])
    ax = axes(ax)
    problem = result.problem
    if not len(result):
        return message(ax, "There are no observations.")
    x = _times(result)
    arms = isinstance(result, ArmsTrajectory)
    if show == "bayes_factor":
        steps = _with_extremes(result.spread(1000), result.log_bayes_factor)
        _factors(ax, x[steps], result.log_bayes_factor[steps], result)
    elif show == "p_best" and isinstance(result, ArmsTrajectory):
        lines = _lines(problem, name, result.mean()[-1])
        steps = result.spread(_RANKED)
        _chances(ax, x[steps], result.p_best(steps, lowest), lines, lowest)
    else:
        mean = result.mean()
        lines = _lines(problem, name, mean[-1])
        steps = result.spread(int(np.clip(_INTERVALS // mean[-1].size, 20, 200)))
        # Arms are told apart late, so the y-axis ignores the first tenth of their trials.
        early = np.searchsorted(result.trials[steps], result.trials[-1] / 10) if arms else 0
        ends = result.eti(mass, steps)
        _estimates(ax, x[steps], mean[steps], ends, lines, problem, mass, early=int(early))
    if x.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=2, maxticks=7, interval_multiples=False)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        ax.margins(x=0)
    elif x is result.trials and not arms and x[-1] > _LONG * max(x[0], 1):
        # Over a long run nearly all the change comes early, but arms are told apart only late.
        log_axis(ax, (x[x > 0][0] / 1.3, x[-1] * 1.3))
    else:
        number_axis(ax.xaxis, whole=not (x % 1).any())
    ax.set_xlabel(f"{words_for(problem).trials} so far" if x is result.trials else "date")
    return ax


def can_rank(result: Trajectory) -> bool:
    """Whether a sequence follows arms that have one parameter each."""
    return isinstance(result, ArmsTrajectory) and len(result.problem.parameters[0].shape) == 1


def _times(result: Trajectory) -> Array:
    if result.dates is None:
        return result.trials
    times = np.asarray(result.dates)
    return times if times.dtype.kind in "iufM" else times.astype("datetime64[s]")


def sensitivity(
    result: Any, ax: Axes | None = None, *, show: Show = "estimate", name: Any = None
) -> Axes:
    """Draw the mean and its interval, or the Bayes factor, against the prior's strength.

    For a model, draw how far each scalar moves with the prior and with the likelihood.

    Parameters
    ----------
    result
        A coin, a die, a rate, a model, or what `obverse.sensitivity` returns.
    name
        One face of a die, or one scalar of a model. By default, those that move most.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` has no prior whose strength can vary, or no face called `name`.

    Examples
    --------
    >>> import obverse as ob
    >>> sensitivity(ob.Coin(heads=140, tails=110), show="bayes_factor").get_xscale()
    'log'
    """
    if isinstance(result, Problem | ModelPosterior) or is_model(result):
        result = find_sensitivity(result)
    if isinstance(result, PowerScaling):
        if show != "estimate":
            raise ValueError(f"a model's picture has no Bayes factor: leave out {show=}")
        return power_scaling(result, ax, name)
    if not isinstance(result, Sensitivity):
        wanted = "a coin, a die, a rate, a model or what obverse.sensitivity returns"
        raise unsuited("sensitivity", wanted, result)
    _check(show, _SHOWS[:2])
    ax = axes(ax)
    order = np.argsort(result.strengths)
    own = f"this prior ({number(result.strength)})"
    mark = ax.axvline(result.strength, 0, 0.8, color=GREY, linestyle=":", label=own)
    if show == "bayes_factor":
        _factors(ax, result.strengths[order], result.log_bayes_factor[order], result, mark)
    else:
        lines = _lines(result.problem, name, np.ptp(result.mean, axis=0))
        x, mean, ends = result.strengths[order], result.mean[order], result.eti[order]
        _estimates(ax, x, mean, ends, lines, result.problem, result.mass, mark)
    log_axis(ax)
    ax.set_xlabel(f"the prior's strength, in {words_for(result.problem).strength_unit}")
    return ax


def _check(show: str, choices: tuple[str, ...]) -> None:
    if show not in choices:
        raise ValueError(f"show must be one of {choices}, not {valid.shown(show)}")


def _lines(problem: Counts, name: Any, interest: Array) -> dict[int, str]:
    """The columns to draw, with their labels: the one named, or those of highest `interest`."""
    (parameter,) = problem.parameters
    names = [", ".join(labels) for labels in product(*parameter.coords)]
    if not parameter.shape:
        return {index_of(parameter.name if name is None else name, [parameter.name]): "mean"}
    if name is None:
        highest = np.argsort(-np.ravel(interest), kind="stable")[: len(SERIES)]
        columns = sorted(highest.tolist())
    else:
        columns = [index_of(name, names)]
    return {k: short(names[k], 18) for k in columns}


def _estimates(
    ax: Axes,
    x: Array,
    mean: Array,
    ends: Array,
    lines: dict[int, str],
    problem: Counts,
    mass: float,
    *more: Any,
    early: int = 0,
) -> None:
    """The y-axis ignores the first `early` intervals, whose width would hide the rest."""
    mean = mean.reshape(len(x), -1)
    ends = ends.reshape(len(x), -1, 2)
    values = np.append(ends[early:, list(lines)], mean[early:, list(lines)])
    if not np.isfinite(values).any():
        message(ax, NO_POSTERIOR)
        return
    handles: list[Any] = []
    is_one_step, is_one_line = len(x) == 1, len(lines) == 1
    marker = "." if is_one_step or (is_one_line and len(x) <= _DOTTED) else ""
    # The band of a single step has no area, so only its outline can show.
    shading: Any = {"alpha": 0.2 if len(lines) < 3 else 0.1, "linewidth": 1 if is_one_step else 0}
    for (k, label), style in zip(lines.items(), SERIES, strict=False):
        handles += ax.plot(x, mean[:, k], marker=marker, label=label, **style)
        band = ax.fill_between(x, *ends[:, k].T, color=style["color"], **shading)
    if is_one_line:
        band.set_label(f"{percent(mass)} interval")
        handles.append(band)
    values = values[np.isfinite(values)]
    low, high = ax.set_ylim(spanning([(values.min(), values.max())]))
    number_axis(ax.yaxis, unit_of(problem))
    legend(ax, [*handles, *more])
    # The room for the legend, and anything outside the support, gets no ticks.
    support = problem.parameters[0].support
    low, high = max(low, support.lower), min(high, support.upper)
    ax.set_yticks([y for y in ax.get_yticks() if low <= y <= high])
    title = f"Posterior mean and {percent(mass)} interval"
    if 1 < len(lines) < mean.shape[1]:
        title += f": {len(lines)} of {mean.shape[1]:,}"
    if np.isnan(mean[-1]).all():
        title += ", until the data rule the prior out"
    name_axes(ax, title, "", words_for(problem).symbol)


def _chances(ax: Axes, x: Array, chances: Array, lines: dict[int, str], lowest: bool) -> None:
    marker = "." if len(x) == 1 else ""
    handles = [
        ax.plot(x, chances[:, k], marker=marker, label=label, **style)[0]
        for (k, label), style in zip(lines.items(), SERIES, strict=False)
    ]
    ax.set_ylim(-0.02, 1.02)
    legend(ax, handles)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1])
    if Unit.PROPORTION.suffix:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    best = "lowest" if lowest else "highest"
    name_axes(ax, f"The chance that each arm is the {best}", "", f"P({best})")


def _factors(
    ax: Axes, x: Array, log_factors: Array, result: Trajectory | Sensitivity, *more: Any
) -> None:
    """The y-axis holds log10 of the factor, which no overflow can reach."""
    if np.isnan(log_factors).all():
        message(ax, "There is no Bayes factor: it needs a rival, and priors that are proper.")
        return
    finite = np.isfinite(log_factors)
    y = np.where(finite, log_factors / math.log(10), np.nan)
    low, high = y[finite].min(initial=-0.5), y[finite].max(initial=0.5)
    ax.plot(x, y, marker="." if len(x) <= _DOTTED else "", color=BLUE)
    handles = [ax.axhline(0, color=ink(), linestyle="--", linewidth=1, label="even"), *more]
    low, high = low - (high - low) * 0.06, high + (high - low) * 0.06
    for sign, edge, marker, label in ((1, high, "^", "infinite"), (-1, low, "v", "zero")):
        if (beyond := x[log_factors == sign * np.inf]).size:
            handles += ax.plot(beyond, [edge] * len(beyond), marker, color=BLUE, label=label)
    ax.set_ylim(low - (high - low) * 0.03, high + (high - low) * 0.03)
    legend(ax, handles)
    if high - low < 3:  # Under three decades, the ticks are 1, 3, 10, 30 and so on.
        ticks = np.log10(np.outer(10.0 ** np.arange(-3, 4), [1, 3])).ravel()
        ax.set_yticks(ticks[(low <= ticks) & (ticks <= high)])
    else:
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=ROUND, integer=True))
    ax.yaxis.set_major_formatter(FuncFormatter(_power_of_ten))
    if isinstance(result, Trajectory):
        sides = result.describe_factor()
    else:
        sides = f"the prior over {short(result.against.describe())}"
    name_axes(ax, f"Above 1 favours {sides}", "", "Bayes factor")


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
