"""What a picture needs to know about each kind of problem. Only this module asks the kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..analytic import Posterior
from ..analytic.counts import DiePosterior, ScalarPosterior
from ..analytic.distributions import BetaDistribution, Distribution, GammaDistribution
from ..analytic.groups import Arms, GroupsPosterior
from ..analytic.groups.arms import FaceOfDice
from ..analytic.model_posterior import ModelPosterior
from ..analytic.summary import unit_of
from ..analytic.variables import chosen_variables
from ..models.user import is_model
from ..problems import Array, Coin, Dice, Die, Groups, Problem, Rate, Single
from ..problems.labels import label
from ..problems.validation import shown
from ..solving import solve
from .canvas.text import short

NO_POSTERIOR = "The prior gives these data no probability, so there is no posterior."
_POPULATION = {"mu": "the groups' mean", "rho": "how much the groups differ"}


@dataclass(frozen=True)
class AxisWords:
    """What the axes call a problem's parameter, and its amount of data."""

    symbol: str
    meaning: str
    trials: str
    likelihood: Callable[[Any], Distribution] | None = None
    """From a problem to its likelihood, scaled to be a density."""
    trials_ahead: int = 100
    """How much further data is predicted by default."""
    strength_unit: str = "trials"


_TEXTBOOK = {
    Coin: AxisWords(
        "θ",
        "θ, the probability of heads",
        "flips",
        lambda c: BetaDistribution(c.heads + 1, c.tails + 1),
    ),
    Die: AxisWords("θ", "θ, the probability of the face", "rolls"),
    Rate: AxisWords(
        "λ",
        "λ, events in a unit of exposure",
        "exposure",
        lambda rate: GammaDistribution(rate.events + 1, rate.exposure),
        trials_ahead=1,
        strength_unit="events",
    ),
}


def words_for(problem: Problem) -> AxisWords:
    """The words for a problem, or for one of its groups: its table's, or else the textbook's."""
    one = problem.group(0) if isinstance(problem, Groups) else problem
    if not isinstance(one, Single):
        return AxisWords("value", "value", "observations")
    textbook = _TEXTBOOK[type(one)]
    own = one.words
    if not own.from_table:
        return textbook
    name = short(f"share of {own.size}" if one.faces else own.ratio, 60)
    return replace(textbook, symbol=name, meaning=name, trials=short(own.size))


@dataclass(frozen=True)
class ScalarCurves:
    """One scalar's posterior, with its prior and its likelihood where those can be drawn."""

    posterior: Distribution
    title: str
    meaning: str
    prior: Distribution | None = None
    likelihood: Distribution | None = None
    mle: float | None = None


class Subject:
    """A posterior as pictures see it: a row for each name. There is a subclass for each kind."""

    share_an_axis = False
    """Whether the rows are one quantity in several faces or groups."""
    hyperparameters: Sequence[str] = ()
    """The names of the parameters that the rows have in common."""
    guide: tuple[str, float] | None = None
    """The label and the value of a line to draw across the rows."""
    sortable = False
    """Whether a long list of rows reads better in order of size."""
    arms: GroupsPosterior | Arms | None = None
    """The posterior again, if its groups can be ranked and contrasted."""

    def __init__(self, post: Any) -> None:
        self.post, self.names = post, post.names
        self.words = words_for(post.problem)
        self.pooling = getattr(post.problem, "pooling", "none")
        self.unit = unit_of(post.problem)
        self.title: str = post.problem.describe_data()
        if isinstance(post.problem, Groups) and post.problem.words.from_table:
            self.title = f"{self.words.meaning}, by {short(post.problem.words.group)}."
        if self.pooling != "none":
            self.title += f" Pooling: {self.pooling}."
        self.is_one_scalar = len(self.names) == 1
        """Whether `scalar()`, with no name, stands for the whole posterior."""

    def observed(self) -> Array:
        """Each row's own count over its size; NaN where it has none."""
        if isinstance(self.post.problem, Groups):  # For dice, the rows go face by face.
            with np.errstate(invalid="ignore"):
                return np.ravel(self.post.likelihood.counts.T / self.post.likelihood.sizes)
        mle = getattr(self.post, "mle", None) if self.share_an_axis else None
        return np.full(len(self.names), np.nan) if mle is None else np.atleast_1d(mle)

    def means(self) -> Array:
        """Each row's mean."""
        return np.ravel(np.transpose(self.post.mean()))

    def marginal(self, row: int) -> Distribution:
        """The distribution of a row."""
        found: Distribution = self.post.marginal(self.names[row])
        return found

    def scalar(self, name: Any = None) -> ScalarCurves:
        """The curves of a row or a hyperparameter; by default, of the first row."""
        name = self.names[0] if name is None else name
        shortened = short(str(name))
        return ScalarCurves(self.post.marginal(name), f"Posterior of {shortened}", shortened)


class _ModelSubject(Subject):
    """Some of a model's variables: by default the free ones and the short Deterministics."""

    def __init__(self, post: ModelPosterior, var_names: Any) -> None:
        super().__init__(post)
        names = [*post.problem.shapes, *post.reported] if var_names is None else var_names
        self._variables = chosen_variables(post.variables, names)
        if var_names is None:  # A Deterministic that can be NaN or infinite has nothing to draw.
            self._variables = [each for each in self._variables if each.is_finite]
        self.names = [name for each in self._variables for name in each.names]

    def means(self) -> Array:
        return np.concatenate([np.ravel(each.mean()) for each in self._variables])


class _ScalarSubject(Subject):
    """A coin or a rate."""

    share_an_axis = True

    def scalar(self, name: Any = None) -> ScalarCurves:
        post, words = self.post, self.words
        curves = ScalarCurves(post.marginal(name), self.title, words.meaning, mle=post.mle)
        if post.problem.prior.proper:
            curves = replace(curves, prior=post.prior)
        if words.likelihood and post.mle is not None:
            curves = replace(curves, likelihood=words.likelihood(post.problem))
        return curves


class _DieSubject(Subject):
    """A die, with a row for each face."""

    share_an_axis = True

    def __init__(self, post: DiePosterior) -> None:
        super().__init__(post)
        self.guide = "fair", 1 / len(self.names)

    def scalar(self, name: Any = None) -> ScalarCurves:
        post, die = self.post, self.post.problem
        k = die.index(name)
        title = f"{short(die.faces[k])}: {die.counts[k]:,} of {die.trials:,} {die.words.size}"
        return ScalarCurves(post.marginals[k], title, self.words.meaning, post.prior.marginals[k])


class _GroupsSubject(Subject):
    """Coins or rates, with a row for each group."""

    share_an_axis = sortable = True

    def __init__(self, post: GroupsPosterior) -> None:
        super().__init__(post)
        self.is_one_scalar = self.pooling == "complete"
        self.arms = post if self.pooling == "none" and len(self.names) > 1 else None
        if population := post.hyperparameters():
            self.hyperparameters = [name for name in population if name not in self.names]
            self.guide = "mean of mu", population["mu"].mean()

    def scalar(self, name: Any = None) -> ScalarCurves:
        post, groups = self.post, self.post.problem
        if name in self.hyperparameters:
            return ScalarCurves(
                post.marginal(name), f"Posterior of {name}, {_POPULATION[name]}", name
            )
        means_the_shared_rate = self.is_one_scalar and name in (None, groups.parameters[0].name)
        j = 0 if means_the_shared_rate else groups.index(name)
        title = _group_title(groups, j)
        if self.pooling == "partial":
            own = _ScalarSubject(solve(groups.group(j))).scalar()
            return replace(own, posterior=self.marginal(j), prior=None, title=title)
        title = f"{groups.describe_data()} One shared rate." if self.is_one_scalar else title
        return replace(_ScalarSubject(post.group(self.names[j])).scalar(), title=title)


class _MeansSubject(Subject):
    """The groups' mean rates, which allow for how their rows vary."""

    share_an_axis = sortable = True

    def __init__(self, means: Arms) -> None:
        super().__init__(means)
        self.title = "Allowing for how the rows vary"
        self.arms = means if len(self.names) > 1 else None

    def scalar(self, name: Any = None) -> ScalarCurves:
        return ScalarCurves(self.post.marginal(name), self.title, self.words.meaning)


def _group_title(groups: Groups, index: int) -> str:
    data = groups.group(index).describe_data()
    if groups.words.from_table:
        return f"{short(groups.names[index])}, {data}"
    return f"{short(groups.names[index])}: {data.partition(': ')[2]}"


class _DiceSubject(Subject):
    """Dice, with a row for each face in each group."""

    share_an_axis = True

    def __init__(self, post: GroupsPosterior) -> None:
        super().__init__(post)
        # The rows go face by face, so that the groups to be compared lie together.
        self._pairs = [(group, face) for face in post.problem.faces for group in post.names]
        self.names = [f"{face} in {group}" for group, face in self._pairs]
        self.is_one_scalar = False

    def marginal(self, row: int) -> Distribution:
        found: Distribution = self.post.marginal(*self._pairs[row])
        return found

    def scalar(self, name: Any = None) -> ScalarCurves:
        group, face = name if isinstance(name, tuple) else self._pairs[index_of(name, self.names)]
        own = _DieSubject(self.post.group(group)).scalar(face)
        whose = f"{short(label(group))}, " if self.pooling == "none" else ""
        return replace(own, title=whose + own.title)


def subject_of(post: Posterior | Arms, var_names: Any = None) -> Subject:
    """How to draw a posterior that exists, or some of a model's variables."""
    if isinstance(post, ModelPosterior):
        return _ModelSubject(post, var_names)
    if var_names is not None:
        raise ValueError("var_names applies only to a model")
    match post:
        case GroupsPosterior(problem=Dice()):
            return _DiceSubject(post)
        case GroupsPosterior():
            return _GroupsSubject(post)
        case Arms():
            return _MeansSubject(post)
        case DiePosterior():
            return _DieSubject(post)
        case ScalarPosterior():
            return _ScalarSubject(post)
    return Subject(post)


def solve_if_problem(item: Any) -> Any:
    """The posterior of a problem or a PyMC model. Anything else is returned as it is."""
    return solve(item) if isinstance(item, Problem) or is_model(item) else item


def solved(result: Any, picture: str) -> Any:
    """The exact posterior: given, held by a check, found for a problem, or of mean rates."""
    result = solve_if_problem(result)
    found = getattr(result, "posterior", result)
    if isinstance(found, FaceOfDice) or not isinstance(found, Posterior | Arms):
        raise unsuited(picture, "a problem, its exact posterior or a check that has one", result)
    return found


def impossible(post: Posterior | Arms) -> str | None:
    """A sentence to show in place of a picture, if there is no posterior."""
    if isinstance(post, Posterior) and post.log_evidence == -np.inf:
        return f"{post.problem.describe_data()} {NO_POSTERIOR}"
    return None


def index_of(name: Any, names: Sequence[str]) -> int:
    """Where a face, group or parameter lies among `names`."""
    if label(name) not in names:
        raise ValueError(f"{shown(name)} is not among {shown(list(names))}")
    return names.index(label(name))


def entry_of(scalar: str) -> str:
    """The face or group in a scalar's name: "red" for "theta[red]"."""
    return scalar.partition("[")[2].removesuffix("]") or scalar


def scalar_index(name: Any, scalars: Sequence[str]) -> int:
    """Where a scalar lies, given its whole name or only its face or group."""
    return index_of(name, scalars if name in scalars else [*map(entry_of, scalars)])


def unsuited(picture: str, wanted: str, result: Any) -> ValueError:
    """The error for a result that this picture cannot show."""
    return ValueError(f"{picture} needs {wanted}, not this {type(result).__name__}")
