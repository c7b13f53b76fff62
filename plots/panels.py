"""The pictures that each kind of result gets by default."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..analytic import Posterior
from ..analytic.die_predictive import DiePredictive
from ..analytic.groups import Arms, GroupsPosterior, GroupsPredictive
from ..analytic.ordering import Contrast, UndefinedContrast
from ..analytic.predictive import Predictive
from ..analytic.questions.plan import Plan
from ..analytic.questions.plan_size import SampleSize
from ..analytic.questions.sensitivity import Sensitivity
from ..analytic.questions.trajectory import Trajectory
from ..comparisons.ranking import Ranking
from ..display import Result, percent
from ..problems import NoExactAnswer
from ..problems import validation as valid
from ..problems.labels import label
from .canvas.rows import height_for
from .canvas.style import HEIGHT, SERIES, axes, message
from .drawn import Drawn
from .pictures import contrasts
from .pictures.calibration import calibration, least_flat
from .pictures.draws import draws, ecdf
from .pictures.forest import forest
from .pictures.posterior import posterior
from .pictures.power import power
from .pictures.predictive import predictive
from .pictures.ranking import MAX_MODELS, probabilities, scores
from .pictures.series import can_rank, sensitivity, sequence
from .pictures.triangle import has_triangle, triangle
from .subjects import impossible, subject_of, unsuited

_WORST = 3
"""How many parameters are shown when a verdict is not "agree"."""
_EACH = 6
"""Up to this many unlike parameters get a picture each."""
_CONTRASTED = 30
"""Up to this many arms are set against the baseline."""
_TALL = 5
"""A picture of more inches than this gets a row to itself."""


@dataclass(frozen=True)
class View:
    """What the user asked to see of a result."""

    mass: float = 0.95
    lowest: bool = False
    baseline: Any = None
    split: Any = None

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


def in_rows(pictures: list[Panel]) -> list[list[Panel]]:
    """Pictures in pairs, but for those that are tall."""
    rows: list[list[Panel]] = []
    for picture in pictures:
        if rows and len(rows[-1]) == 1 and max(picture.height, rows[-1][0].height) <= _TALL:
            rows[-1].append(picture)
        else:
            rows.append([picture])
    return rows


def to_draw(post: GroupsPosterior) -> GroupsPosterior | Arms:
    """What to draw of groups: those with a posterior, allowing for any overdispersion."""
    if post.overdispersion and post.overdispersion.flagged and not impossible(post):
        return post.overdispersion.means
    return post.with_posteriors or post


def of_segments(segments: Mapping[str, GroupsPosterior], view: View) -> Panel:
    """The picture of the same arms in several segments."""
    baseline = view.baseline
    if baseline is None:
        whole = next(iter(segments.values()))
        baseline = whole.names[int(whole.has_data.argmax())]
    drawn = {title: to_draw(post) for title, post in segments.items()}
    rivals = {
        title: arms
        for title, arms in drawn.items()
        if len(arms.names) > 1 and label(baseline) in arms.names
    }
    plot = partial(contrasts.against, rivals, baseline=baseline, mass=view.mass)
    about = f"The lift over the baseline within each segment, with its {view.interval}."
    return Panel(plot, about, height_for(sum(len(arms.names) - 1 for arms in segments.values())))


def of_result(result: Result, view: View) -> list[Panel]:
    """The pictures of one result."""
    mass, interval = view.mass, view.interval
    match result:
        case GroupsPosterior() if result.with_posteriors is None:
            return _in_words(
                "There are no data, and the prior is improper: there is no posterior to draw."
            )
        case GroupsPosterior():
            return _of_posterior(to_draw(result), view)
        case Posterior():
            return _of_posterior(result, view)
        case Ranking():
            return _of_ranking(result)
        case Trajectory():
            plot = partial(sequence, result, mass=mass, lowest=view.lowest)
            found = _of_path(plot, result, "as the data arrive")
            if can_rank(result):
                about = "Each arm's chance of being the best so far."
                found.append(Panel(partial(plot, show="p_best"), about))
            return found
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
            plot = partial(draws, result, mass=mass)
            about = f"The draws, with their {interval}."
            count = result.main_count
            if count > 1 and (result.variable or count > _EACH):
                return [Panel(plot, about, height_for(count))]
            return [Panel(partial(plot, name=name), about) for name in result.names[:count]]
    return _of_verdict(result, view)


def _in_words(sentence: str) -> list[Panel]:
    return [Panel(lambda ax: message(ax, sentence), sentence, height=1)]


def _of_posterior(post: Posterior | Arms, view: View) -> list[Panel]:
    curves = partial(posterior, post, mass=view.mass)
    interval = view.interval
    if sentence := impossible(post):
        return [Panel(curves, sentence)]
    subject = subject_of(post)
    count = len(subject.names)

    def alone(name: str) -> Panel:
        return Panel(partial(curves, name=name), f"The posterior of {name}, with its {interval}.")

    if not subject.share_an_axis and count <= _EACH:
        return [alone(name) for name in subject.names]
    whole = Panel(curves, f"The prior, the likelihood and the posterior, with its {interval}.")
    if subject.is_one_scalar and count == 1:
        return [whole]
    about = f"Each posterior mean and {interval}"
    if subject.share_an_axis:
        about += ", beside what was observed"
    plot = partial(forest, post, mass=view.mass, lowest=view.lowest)
    found = [Panel(plot, f"{about}.", height_for(count)), *map(alone, subject.hyperparameters)]
    if subject.is_one_scalar:
        found.append(whole)
    if isinstance(post, Posterior) and has_triangle(post):
        found.append(Panel(partial(triangle, post), "The joint posterior of the three faces.", 4.4))
    if subject.arms and count <= len(SERIES):
        found.insert(0, Panel(curves, "The posterior of each group's rate."))
    return found + (_of_contrasts(subject.arms, view) if subject.arms else [])


def _of_contrasts(arms: GroupsPosterior | Arms, view: View) -> list[Panel]:
    """The difference and the lift: as curves for two arms, and as rows for more."""
    if view.baseline is not None and label(view.baseline) not in arms.names:
        return []  # The baseline has no posterior to set the others against.
    count = len(arms.names)
    found = []
    for measure, noun in (("difference", "difference"), ("lift", "relative lift")):
        if count == 2 and arms.has_data.all():
            base = 0 if view.baseline is None else arms.problem.index(view.baseline)
            pair = arms.names[base], arms.names[1 - base]
            plot = partial(getattr(contrasts, measure), arms, groups=pair, mass=view.mass)
            found.append(Panel(plot, f"The {noun}, with its {view.interval}."))
        elif 2 < count <= _CONTRASTED:
            plot = partial(contrasts.against, arms, baseline=view.baseline, mass=view.mass)
            about = f"Each group's {measure} from the baseline, with its {view.interval}."
            found.append(Panel(partial(plot, measure=measure), about, height_for(count - 1)))
    return found


def _of_ranking(result: Ranking) -> list[Panel]:
    height = height_for(min(len(result.entries), MAX_MODELS))
    found = []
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
    # These are slow to import, and a picture of an exact answer does not need them.
    from ..comparisons.calibrate import Calibration
    from ..comparisons.check_result import Check

    if not isinstance(result, Calibration | Check):
        raise unsuited("a picture", "a result that has one", result)
    count = 1 if result.verdict == "agree" else _WORST
    if isinstance(result, Calibration):
        about = "Histograms that are flat for a right sampler."
        names = [None, *least_flat(result)[1:count]]
        return [Panel(partial(calibration, result, name=name), about) for name in names]
    if not result.scalars:
        if result.posterior:
            return _of_posterior(result.posterior, view)
        return _in_words("There is no exact posterior to draw.")
    found = []
    for rank, scalar in enumerate(result.worst(count)):
        name = scalar.name if rank else None
        about = "A histogram of the draws"
        if scalar.marginal is not None:
            about += ", under the reference"
        found.append(Panel(partial(draws, result, name=name), f"{about}."))
        if scalar.marginal is not None:
            about = "The draws' empirical CDF minus the reference's. Right draws stay in the band."
            found.append(Panel(partial(ecdf, result, name=name), about))
    return found
