"""The predictive distribution of the next trials."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ...analytic.die_predictive import DiePredictive
from ...analytic.groups import GroupsPredictive
from ...analytic.model_posterior import ModelPosterior
from ...analytic.model_predictive import ModelPredictive
from ...analytic.predictive import MAX_COUNT, Predictive
from ...comparisons.ranking import Ranking
from ...display import percent
from ...models.user import is_model
from ...problems import Array
from ...problems import validation as valid
from ...problems.labels import label
from ...problems.validation import counted
from ...solving import estimate
from ..canvas.rows import interval_rows, with_choice
from ..canvas.style import BLUE, axes, legend, message, name_axes
from ..canvas.text import short
from ..canvas.ticks import number_axis
from ..subjects import NO_POSTERIOR, solved, unsuited, words_for
from .models import outcomes

_BARS = 60
"""More than twice this many counts are gathered into this many bars."""
_INSIDE: dict[str, Any] = {"facecolor": BLUE, "edgecolor": BLUE, "linewidth": 0.6}
_OUTSIDE: dict[str, Any] = {**_INSIDE, "facecolor": "none"}


def predictive(
    result: Any, ax: Axes | None = None, *, trials: Any = None, name: Any = None, mass: float = 0.95
) -> Axes:
    """Draw the distribution of the next trials' counts: bars for one count, else a row each.

    Parameters
    ----------
    result
        What `predictive` or `prior_predictive` returns; or a problem, a model, a posterior or a
        ranking. A model's outcomes are drawn with the values that were observed.
    trials
        How many trials to predict, if `result` does not say: by default 100, or for a rate an
        exposure of 1.
    name
        One face or group to draw as bars; or one of a model's outcomes or observed variables.

    Returns
    -------
    Axes

    Raises
    ------
    ValueError
        If `result` predicts no counts, or `trials` or `name` does not apply to it.

    Examples
    --------
    >>> import obverse as ob
    >>> predictive(ob.solve(ob.Coin(heads=7, tails=3)).predictive(20)).get_xlabel()
    'heads in the next 20 flips'
    """
    mass = valid.share("mass", mass)
    result = estimate(result, random_seed=0) if is_model(result) else result
    if isinstance(result, ModelPosterior | ModelPredictive):
        if trials is not None:
            raise ValueError(f"a model predicts at its own data: leave out {trials=}")
        future = result.predictive() if isinstance(result, ModelPosterior) else result
        return outcomes(future, ax, name, mass)
    if not isinstance(result, Predictive | DiePredictive | GroupsPredictive):
        source = result if isinstance(result, Ranking) else solved(result, "predictive")
        if isinstance(source, ModelPosterior):
            return predictive(source, ax, trials=trials, name=name, mass=mass)
        if not hasattr(source, "predictive"):
            raise unsuited("predictive", "a coin, a die, a rate, groups or a model", source)
        if getattr(source, "log_evidence", 0) == -np.inf:
            return message(axes(ax), NO_POSTERIOR)
        problem = source.entries[0].problem if isinstance(source, Ranking) else source.problem
        result = source.predictive(words_for(problem).trials_ahead if trials is None else trials)
    elif trials is not None:
        raise ValueError(f"this distribution has its own number of trials: leave out {trials=}")
    if isinstance(result, Predictive):
        if name is not None:
            raise ValueError(f"there are no faces or groups: leave out {name=}")
        meaning = result.describe() if result.words.from_table else result.describe().lower()
        return _bars(axes(ax), result, mass, meaning)
    return _several_counts(result, ax, name, mass)


def _several_counts(
    result: DiePredictive | GroupsPredictive, ax: Axes | None, name: Any, mass: float
) -> Axes:
    """Draw a row for each face or group, or bars for the one that is named."""
    if isinstance(result, DiePredictive):
        keys: list[tuple[Any, ...]] = [(face,) for face in result.die.faces]
        trial = "observation" if result.die.words.from_table else "roll"
        meaning = f"count in the next {counted(result.trials, trial)}"
    else:
        keys = list(zip(*result.posterior.likelihood.labels().values(), strict=True))
        words, sizes = result.posterior.problem.words, result.sizes
        if np.ptp(sizes):
            amount = words.size
        elif words.size == "exposure":
            amount = f"exposure of {sizes[0]:,.12g}"
        else:
            amount = f"{sizes[0]:,.12g} {words.size}"
        meaning = f"{words.count} in the next {amount}"
    if name is not None:
        one = result.marginal(*name) if isinstance(name, tuple) else result.marginal(name)
        return _bars(axes(ax), one, mass, f"{short(label(name))}: {meaning}")
    names = list(map(label, keys))
    means = np.ravel(result.mean())
    ax = interval_rows(ax, names, means, lambda j: result.marginal(*keys[j]).eti(mass), mass)
    return name_axes(ax, "Predictive distribution", with_choice(meaning, len(names)))


def _bars(ax: Axes, future: Predictive, mass: float, meaning: str) -> Axes:
    low, high = future.eti(mass)
    if high == np.inf:
        return message(ax, f"The counts are too large to draw: they run past {MAX_COUNT:.0e}.")
    # The axis holds every count if there are few, and otherwise nearly all of the probability.
    first, last = (0, int(future.largest)) if future.largest <= 30 else future.eti(max(mass, 0.999))
    first = max(first - 1, 0)
    last = high if last == np.inf else int(min(last + 1, future.largest))
    if last - first < 2 * _BARS:
        starts: Array = np.arange(first, last + 1)
        widths = np.ones(len(starts))
        heights = np.asarray(future.pmf(starts))
    else:
        # Bars hold many counts, and take their area from the CDF so that no spike falls between.
        even = np.linspace(first, last + 1, _BARS + 1).round()
        edges = np.union1d(even, [low, high + 1])
        starts = edges[:-1]
        widths = np.diff(edges)
        heights = np.diff(future.cdf(edges - 1)).clip(0) / widths
    inside = (low <= starts) & (starts <= high)
    centres = starts + (widths - 1) / 2
    widths = np.where(widths.max() > 1, widths, 0.8)
    for kept, style in ((inside, _INSIDE), (~inside, _OUTSIDE)):
        ax.bar(centres[kept], heights[kept], widths[kept], **style)
    margin = 0.6 + (last - first) * 0.02
    ax.set(xlim=(first - margin, last + margin), ylim=(0, heights.max() * 1.04))
    number_axis(ax.xaxis, whole=True)
    number_axis(ax.yaxis)
    within = Patch(label=f"{percent(mass)} interval, {low:,} to {high:,}", **_INSIDE)
    legend(ax, [within, Patch(label="outside it", **_OUTSIDE)])
    return name_axes(ax, "Predictive distribution", meaning, "probability of each count")
