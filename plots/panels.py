"""The pictures that each kind of result gets by default."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic import Posterior
from ..analytic.die_predictive import DiePredictive
from ..analytic.groups import Experiment, GroupsPosterior, GroupsPredictive
from ..analytic.ordering import Contrast, UndefinedContrast
from ..analytic.predictive import Predictive
from ..analytic.questions.plan import Plan
from ..analytic.questions.plan_size import SampleSize
from ..analytic.questions.sensitivity import Sensitivity
from ..analytic.questions.trajectory import Trajectory
from ..comparisons.ranking import Ranking
from ..display import Result, percent
from ..problems import NoExactAnswer, Problem
from ..problems import validation as valid
from ..solving import solve
from . import contrasts
from .canvas.rows import height_for
from .canvas.style import HEIGHT, SERIES, axes, message
from .counts import predictive
from .densities import posterior
from .drawn import Drawn
from .intervals import forest
from .kinds import impossible, subject_of, unsuited
from .paths import can_rank, sensitivity, sequence
from .plans import power
from .ranked import MAX_MODELS, probabilities, scores
from .sampled import draws, ecdf
from .simplex import has_triangle, triangle
from .uniformity import calibration, least_flat

MAX_PICTURED = 12
"""The most results of a list that get pictures."""
WORST = 3
"""How many parameters are shown when a verdict is not "agree"."""
_EACH = 6
"""Up to this many unlike parameters get a picture each."""


@dataclass(frozen=True)
class View:
    """What the user asked to see of a result."""

    mass: float = 0.95
    lowest: bool = False
    baseline: Any = None
    split: Any = None
    title: str | None = None

    def experiment(self, result: Result) -> Experiment | None:
        """The result as an experiment, if it is a posterior of groups."""
        if not isinstance(result, GroupsPosterior):
            return None
        return result.experiment(self.mass, self.lowest, None, self.baseline, self.split)

    @property
    def interval(self) -> str:
        """The intervals, in words."""
        return f"{percent(valid.share('mass', self.mass))} interval"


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
        except (NoExactAnswer, UndefinedContrast) as refusal:
            return message(axes(ax), f"No picture: {refusal}")


Titled = list[tuple[str | None, Result]]


def titled(results: Any, titles: Sequence[str] | None) -> Titled:
    """One result or several, each with its title if it has one."""
    items = list(results) if isinstance(results, list | tuple) else [results]
    if not items:
        raise ValueError("there must be at least one result, but the list is empty")
    if titles is None:
        return [(None, _as_result(item)) for item in items]
    names = [titles] if isinstance(titles, str) else valid.listed("titles", titles)
    valid.same_length(results=items, titles=names)
    return [(str(name), _as_result(item)) for name, item in zip(names, items, strict=True)]


def panels(items: Titled, view: View) -> list[list[Panel]]:
    """The pictures of each of the first results. Titled results of the same arms are segments."""
    found = [_of_result(result, view) for _, result in items[:MAX_PICTURED]]
    arms = {
        title: result
        for title, result in items
        if title and isinstance(result, Posterior) and not impossible(result)
        if subject_of(result).arms
    }
    if len(arms) > 1 and len({tuple(each.names) for each in arms.values()}) == 1:
        plot = partial(contrasts.against, arms, baseline=view.baseline, mass=view.mass)
        rows = len(arms) * (len(next(iter(arms.values())).names) - 1)
        about = f"The lift over the baseline within each segment, with its {view.interval}."
        found[0].append(Panel(plot, about, height_for(rows)))
        for pictures, (_, result) in zip(found[1:], items[1:], strict=False):
            if any(result is each for each in arms.values()):
                del pictures[2:]  # The first result's last picture has the contrasts.
    return found


def _as_result(item: Any) -> Result:
    is_problem = isinstance(item, Problem) or hasattr(item, "free_RVs")
    found = solve(item) if is_problem else Drawn.of(item) or item
    if not isinstance(found, Result):
        raise unsuited("a picture", "a result, a problem or what sample returns", item)
    return found


def _of_result(result: Result, view: View) -> list[Panel]:
    mass, interval = view.mass, view.interval
    match result:
        case Posterior():
            return _of_posterior(result, view)
        case Ranking():
            return _of_ranking(result)
        case Trajectory():
            plot = partial(sequence, result, mass=mass, lowest=view.lowest)
            best = Panel(
                partial(plot, show="p_best"), "Each arm's chance of being the best so far."
            )
            return _of_path(plot, result, "as the data arrive") + [best] * can_rank(result)
        case Sensitivity():
            return _of_path(partial(sensitivity, result), result, "as the prior's strength varies")
        case Contrast():
            plot = partial(getattr(contrasts, result.name), result, mass=mass)
            return [Panel(plot, f"The posterior, with its {interval}.")]
        case Predictive() | DiePredictive() | GroupsPredictive():
            height = HEIGHT if isinstance(result, Predictive) else height_for(result.mean().size)
            about = f"The counts expected in further data, with their {interval}."
            return [Panel(partial(predictive, result, mass=mass), about, height)]
        case Plan() | SampleSize():
            return [Panel(partial(power, result), "The chance of a win at each true rate.")]
        case Drawn():
            plot, about = partial(draws, result, mass=mass), f"The draws, with their {interval}."
            if result.main > 1 and (result.alike or result.main > _EACH):
                return [Panel(plot, about, height_for(result.main))]
            return [Panel(partial(plot, name=name), about) for name in result.names[: result.main]]
    return _of_verdict(result, view)


def _of_posterior(post: Posterior, view: View) -> list[Panel]:
    curves, interval = partial(posterior, post, mass=view.mass), view.interval
    if sentence := impossible(post):
        return [Panel(curves, sentence)]
    subject, count = subject_of(post), len(subject_of(post).names)

    def each(names: Sequence[str]) -> list[Panel]:
        return [
            Panel(partial(curves, name=n), f"The posterior of {n}, with its {interval}.")
            for n in names
        ]

    if not subject.alike and count <= _EACH:
        return each(subject.names)
    whole = [Panel(curves, f"The prior, the likelihood and the posterior, with its {interval}.")]
    if subject.whole and count == 1:
        return whole
    about = f"Each posterior mean and {interval}" + ", beside what was observed" * subject.alike
    plot = partial(forest, post, mass=view.mass, lowest=view.lowest)
    found = [Panel(plot, f"{about}.", height_for(count)), *(whole if subject.whole else [])]
    if has_triangle(post):
        found.append(Panel(partial(triangle, post), "The joint posterior of the three faces.", 4.4))
    if not subject.arms:
        return found + each(subject.shared)
    if count <= len(SERIES):
        found.insert(0, Panel(curves, "The posterior of each group's rate."))
    if count == 2 and subject.arms.has_data.all():
        base = 0 if view.baseline is None else post.problem.index(view.baseline)
        pair: dict[str, Any] = {
            "groups": (post.names[base], post.names[1 - base]),
            "mass": view.mass,
        }
        return [
            *found,
            Panel(
                partial(contrasts.difference, post, **pair), f"The difference, with its {interval}."
            ),
            Panel(
                partial(contrasts.lift, post, **pair), f"The relative lift, with its {interval}."
            ),
        ]
    if 2 < count <= MAX_MODELS:
        for measure in ("difference", "lift"):
            plot = partial(
                contrasts.against, post, baseline=view.baseline, measure=measure, mass=view.mass
            )
            about = f"Each group's {measure} from the baseline, with its {interval}."
            found.append(Panel(plot, about, height_for(count - 1)))
    return found


def _of_ranking(result: Ranking) -> list[Panel]:
    height, found = height_for(min(len(result.entries), MAX_MODELS)), []
    if not result.loo_only:
        about = "Each model's probability before and after the data."
        found.append(Panel(partial(probabilities, result), about, height))
    if result.loo_only or np.isfinite(result.columns()["elpd_diff_se"]).sum() > 1:
        about = "How far each model's leave-one-out score is behind the best."
        found.append(Panel(partial(scores, result), about, height))
    return found


def _of_path(plot: Callable[..., Axes], result: Trajectory | Sensitivity, when: str) -> list[Panel]:
    found = [Panel(plot, f"The posterior mean and its interval, {when}.")]
    if not np.isnan(result.log_bayes_factor).all():
        found.append(Panel(partial(plot, show="bayes_factor"), f"The Bayes factor, {when}."))
    return found


def _of_verdict(result: Result, view: View) -> list[Panel]:
    # These load ArviZ, which a picture of an exact answer should not wait for.
    from ..comparisons.calibrate import Calibration
    from ..comparisons.check_result import Check

    if not isinstance(result, Calibration | Check):
        raise unsuited("a picture", "a result that has one", result)
    count = 1 if result.verdict == "agree" else WORST
    if isinstance(result, Calibration):
        about = "Histograms that are flat for a right sampler."
        names = [None, *least_flat(result)[1:count]]
        return [Panel(partial(calibration, result, name=name), about) for name in names]
    if not result.scalars:
        if result.posterior:
            return _of_posterior(result.posterior, view)
        words = "There is no exact posterior to draw."
        return [Panel(lambda ax: message(ax, words), words, 1)]
    found = []
    for rank, scalar in enumerate(result.worst(count)):
        name = scalar.name if rank else None
        about = "A histogram of the draws" + ", under the reference" * (scalar.marginal is not None)
        found.append(Panel(partial(draws, result, name=name), f"{about}."))
        if scalar.marginal is not None:
            about = "The draws' empirical CDF minus the reference's. Right draws stay in the band."
            found.append(Panel(partial(ecdf, result, name=name), about))
    return found
