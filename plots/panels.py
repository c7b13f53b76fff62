"""The pictures that each kind of result gets by default."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic import NoExactAnswer, Posterior
from ..analytic.coin import CoinPosterior
from ..analytic.die import DiePosterior
from ..analytic.groups.contrast import Contrast, Lift, UndefinedLift
from ..analytic.groups.posterior import CoinsPosterior
from ..analytic.groups.predictive import GroupsPredictive
from ..analytic.questions.predictive import DiePredictive, Predictive
from ..analytic.questions.sensitivity import Sensitivity
from ..analytic.questions.sequence import Trajectory
from ..comparisons.ranking import Ranking
from ..display import Result, percent
from ..problems import Problem
from ..problems import validation as valid
from ..solving import solve
from .contrasts import difference, lift
from .counts import predictive
from .drawn import Drawn
from .intervals import forest
from .paths import sensitivity, sequence
from .ranked import MAX_MODELS, probabilities
from .rates import posterior
from .rows import height_for
from .sampled import draws, ecdf
from .style import HEIGHT, axes, message
from .subjects import NO_POSTERIOR, unsuited
from .uniformity import calibration

MAX_PICTURED = 12
"""The most results of a list that get pictures."""


@dataclass(frozen=True)
class Panel:
    """One picture, with words for those who cannot see it."""

    plot: Callable[[Axes], Axes]
    description: str
    height: float = HEIGHT

    def draw(self, ax: Axes) -> Axes:
        """Draw it, or say why it does not exist, so that the other pictures are still made."""
        try:
            return self.plot(ax)
        except (NoExactAnswer, UndefinedLift) as refusal:
            return message(axes(ax), f"No picture: {refusal}")


def titled(results: Any, titles: Sequence[str] | None) -> list[tuple[str | None, Result]]:
    """One result or several, each with its title if it has one."""
    items = list(results) if isinstance(results, list | tuple) else [results]
    if not items:
        raise ValueError("there must be at least one result, but the list is empty")
    if titles is None:
        return [(None, _as_result(item)) for item in items]
    names = [titles] if isinstance(titles, str) else valid.listed("titles", titles)
    valid.same_length(results=items, titles=names)
    return [(str(name), _as_result(item)) for name, item in zip(names, items, strict=True)]


def panels(result: Result, mass: float, lowest: bool) -> list[Panel]:
    """The default pictures of one result."""
    interval = f"{percent(valid.share('mass', mass))} interval"
    match result:
        case Posterior():
            return _of_posterior(result, mass, lowest)
        case Ranking():
            height = height_for(min(len(result.entries), MAX_MODELS))
            about = f"Each model's probability before and after the data. {result.summary}"
            return [Panel(partial(probabilities, result), about, height)]
        case Trajectory():
            return _of_path(partial(sequence, result, mass=mass), "as the data arrive")
        case Sensitivity():
            return _of_path(partial(sensitivity, result), "as the prior's strength varies")
        case Contrast():
            plot = lift if isinstance(result, Lift) else difference
            return [Panel(partial(plot, result, mass=mass), f"The posterior, with its {interval}.")]
        case Predictive() | DiePredictive() | GroupsPredictive():
            height = HEIGHT if isinstance(result, Predictive) else height_for(len(result.mean()))
            about = f"The counts expected in the next trials, with their {interval}."
            return [Panel(partial(predictive, result, mass=mass), about, height)]
        case Drawn():
            height = HEIGHT if result.rates == 1 else height_for(result.rates)
            about = f"The draws, with their {interval}."
            return [Panel(partial(draws, result, mass=mass), about, height)]
    return _of_verdict(result, mass, lowest)


def _as_result(item: Any) -> Result:
    found = solve(item) if isinstance(item, Problem) else Drawn.of(item) or item
    if not isinstance(found, Result):
        raise unsuited("a picture", "a result, a problem or what sample returns", item)
    return found


def _of_posterior(post: Posterior, mass: float, lowest: bool) -> list[Panel]:
    curves, interval = partial(posterior, post, mass=mass), f"{percent(mass)} interval"
    if post.log_evidence == -np.inf:
        return [Panel(curves, NO_POSTERIOR)]
    learning = Panel(curves, f"The prior, the likelihood and the posterior, with its {interval}.")
    if isinstance(post, CoinPosterior):
        return [learning]

    def each(names: Any) -> list[Panel]:
        about = "The posterior of {}, with its " + f"{interval}."
        return [Panel(partial(curves, name=name), about.format(name)) for name in names]

    if not isinstance(post, DiePosterior | CoinsPosterior):
        return each(coordinate.label for coordinate in post.coordinates())
    count = len(post.problem.faces if isinstance(post, DiePosterior) else post.problem.names)
    about = f"Each posterior mean and {interval}, beside the observed rate."
    rows = Panel(partial(forest, post, mass=mass, lowest=lowest), about, height_for(count))
    if isinstance(post, DiePosterior):
        return [rows]
    if post.problem.pooling == "complete":
        return [rows, learning]
    if post.problem.pooling == "partial" or count != 2:
        return [
            rows,
            *each(name for name in post.hyperparameters() if name not in post.problem.names),
        ]
    return [
        Panel(curves, "The posterior of each group's rate."),
        rows,
        Panel(
            partial(difference, post, mass=mass), f"The difference in rates, with its {interval}."
        ),
        Panel(partial(lift, post, mass=mass), f"The relative lift, with its {interval}."),
    ]


def _of_path(plot: Callable[..., Axes], when: str) -> list[Panel]:
    return [
        Panel(plot, f"The posterior mean and its interval, {when}."),
        Panel(partial(plot, show="bayes_factor"), f"The Bayes factor, {when}."),
    ]


def _of_verdict(result: Result, mass: float, lowest: bool) -> list[Panel]:
    # These load ArviZ, which a picture of an exact answer should not wait for.
    from ..comparisons.calibrate import Calibration
    from ..comparisons.check_result import Check

    if isinstance(result, Calibration):
        about = "Histograms of ranks and of exact CDF values. Both are flat for a right sampler."
        return [Panel(partial(calibration, result), about)]
    if not isinstance(result, Check):
        raise unsuited("a picture", "a result that has one", result)
    if not result.posterior:
        words = "There is no exact posterior to draw."
        return [Panel(lambda ax: message(ax, words), words, 1)]
    if not result.samples:
        return _of_posterior(result.posterior, mass, lowest)
    return [
        Panel(partial(draws, result), "A histogram of the draws, under the exact density."),
        Panel(
            partial(ecdf, result),
            "The draws' empirical CDF minus the exact CDF. Right draws stay within the band.",
        ),
    ]
