"""What a picture needs to know about each kind of problem. Only this module asks the kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np

from ..analytic import Posterior
from ..analytic.counts import ScalarPosterior
from ..analytic.die import DiePosterior
from ..analytic.distributions import Beta, Distribution, Gamma
from ..analytic.groups import DicePosterior, GroupsPosterior
from ..problems import Array, Coin, Die, Groups, Problem, Rate
from ..problems.labels import label
from ..problems.validation import shown
from ..solving import solve
from .canvas.text import short

NO_POSTERIOR = "The prior gives these data no probability, so there is no posterior."


@dataclass(frozen=True)
class Words:
    """What the axes call a problem's parameter, and its amount of data."""

    symbol: str
    meaning: str
    trials: str
    likelihood: Callable[[Any], Distribution] | None = None
    """The likelihood, scaled to be a density."""
    ahead: int = 100
    """How much further data is predicted by default."""
    strength: str = "trials"
    """The unit of a prior's strength."""


_WORDS = {
    Coin: Words(
        "θ", "θ, the probability of heads", "flips", lambda c: Beta(c.heads + 1, c.tails + 1)
    ),
    Die: Words("θ", "θ, the probability of the face", "rolls"),
    Rate: Words(
        "λ",
        "λ, events in a unit of exposure",
        "exposure",
        lambda rate: Gamma(rate.events + 1, rate.exposure),
        ahead=1,
        strength="events",
    ),
}


def words_for(problem: Problem) -> Words:
    """The words for a problem, or for one of its groups."""
    one = problem.group(0) if isinstance(problem, Groups) else problem
    return _WORDS.get(type(one), Words("value", "value", "observations"))


@dataclass(frozen=True)
class Scalar:
    """One marginal posterior, with what is known of its origins."""

    posterior: Distribution
    title: str
    meaning: str
    prior: Distribution | None = None
    likelihood: Distribution | None = None
    mle: float | None = None


@dataclass(frozen=True)
class Subject:
    """A posterior as pictures see it: a row for each name.

    Attributes
    ----------
    marginal, scalar
        A row's distribution by its index, and all that is known of a row or parameter by name.
    observed
        Each row's own count over its size.
    alike
        Whether the rows are one quantity in several faces or groups, and so can share an axis.
    whole
        Whether one scalar, that of the name None, stands for the whole posterior.
    shared
        The names of the parameters that the rows have in common.
    reference
        A value to mark beside the rows, with its name.
    sortable
        Whether a long list of rows reads better in order of size.
    arms
        The posterior again, if its groups can be ranked and contrasted.
    """

    posterior: Posterior
    names: Sequence[str]
    marginal: Callable[[int], Distribution]
    scalar: Callable[[Any], Scalar]
    observed: Array | None = None
    alike: bool = False
    whole: bool = False
    shared: Sequence[str] = ()
    reference: tuple[str, float] | None = None
    sortable: bool = False
    arms: GroupsPosterior | None = None

    @property
    def pooled(self) -> bool:
        """Whether the rows are groups that learn from each other."""
        return getattr(self.posterior.problem, "pooling", "none") != "none"

    @property
    def title(self) -> str:
        """The data and any pooling."""
        problem: Any = self.posterior.problem
        pooling = f" Pooling: {problem.pooling}." if self.pooled else ""
        return f"{problem.describe_data()}{pooling}"

    @property
    def words(self) -> Words:
        """The words for the axes."""
        return words_for(self.posterior.problem)


@singledispatch
def subject_of(post: Posterior) -> Subject:
    """How to draw a posterior that exists. By default, its scalars are unlike each other."""

    def scalar(name: Any) -> Scalar:
        name = post.names[0] if name is None else name
        return Scalar(post.marginal(name), f"Posterior of {short(str(name))}", short(str(name)))

    alone = len(post.names) == 1
    return Subject(post, post.names, lambda j: post.marginals[j], scalar, whole=alone)


@subject_of.register
def _(post: ScalarPosterior) -> Subject:
    problem, words = post.problem, words_for(post.problem)

    def scalar(name: Any) -> Scalar:
        prior = post.prior if problem.prior.proper else None
        likelihood = None if post.mle is None or not words.likelihood else words.likelihood(problem)
        title = problem.describe_data()
        return Scalar(post.marginal(name), title, words.meaning, prior, likelihood, post.mle)

    observed = np.array([post.mle], dtype=float)
    return Subject(
        post, post.names, lambda _: post.marginal(), scalar, observed, alike=True, whole=True
    )


@subject_of.register
def _(post: DiePosterior) -> Subject:
    die = post.problem

    def scalar(name: Any) -> Scalar:
        k = die.index(name)
        title = f"{short(die.faces[k])}: {die.counts[k]:,} of {die.trials:,} rolls"
        return Scalar(post.marginals[k], title, words_for(die).meaning, post.prior.marginals[k])

    fair = "fair", 1 / len(die.faces)
    return Subject(
        post, die.faces, lambda k: post.marginals[k], scalar, post.mle, alike=True, reference=fair
    )


@subject_of.register
def _(post: GroupsPosterior) -> Subject:
    groups, shared, kind = post.problem, post.hyperparameters(), post.likelihood
    whole = groups.pooling == "complete"
    meanings = {"mu": "the groups' mean", "rho": "how much the groups differ"}

    def scalar(name: Any) -> Scalar:
        if name in shared and name not in groups.names:
            return Scalar(shared[name], f"Posterior of {name}, {meanings[name]}", name)
        j = groups.index(groups.names[0] if name in (None, "theta") and whole else name)
        title = f"{short(groups.names[j])}: {groups.group(j).describe_data().partition(': ')[2]}"
        if groups.pooling == "partial":
            own = subject_of(solve(groups.group(j))).scalar(None)
            return replace(own, posterior=post.marginal(name), prior=None, title=title)
        title = f"{groups.describe_data()} One shared rate." if whole else title
        return replace(subject_of(post.group(groups.names[j])).scalar(None), title=title)

    with np.errstate(invalid="ignore"):
        observed = kind.data[:, 0] / kind.sizes
    return Subject(
        post,
        groups.names,
        lambda j: post.marginal(groups.names[j]),
        scalar,
        observed,
        alike=True,
        whole=whole,
        shared=[name for name in shared if name not in groups.names],
        reference=("mean of mu", shared["mu"].mean()) if shared else None,
        sortable=True,
        arms=post if groups.pooling == "none" and len(groups.names) > 1 else None,
    )


@subject_of.register
def _(post: DicePosterior) -> Subject:
    dice = post.problem
    # Face by face, so that the groups to be compared lie together.
    pairs = [(group, face) for face in dice.faces for group in dice.names]
    names = [f"{face} in {group}" for group, face in pairs]

    def scalar(name: Any) -> Scalar:
        group, face = name if isinstance(name, tuple) else pairs[index_of(name, names)]
        own = subject_of(post.group(group)).scalar(face)
        if dice.pooling == "complete":
            return own
        return replace(own, title=f"{short(group)}, {own.title}")

    with np.errstate(invalid="ignore"):
        observed = (np.transpose(dice.counts) / post.likelihood.sizes).ravel()
    return Subject(post, names, lambda j: post.marginal(*pairs[j]), scalar, observed, alike=True)


def solve_if_problem(item: Any) -> Any:
    """The posterior of a problem or a PyMC model. Anything else is returned as it is."""
    return solve(item) if isinstance(item, Problem) or hasattr(item, "free_RVs") else item


def solved(result: Any, picture: str) -> Posterior:
    """The exact posterior: given, held by a check, or found for a problem."""
    result = solve_if_problem(result)
    found = getattr(result, "posterior", result)
    if not isinstance(found, Posterior):
        raise unsuited(picture, "a problem, its exact posterior or a check that has one", result)
    return found


def impossible(post: Posterior) -> str | None:
    """A sentence to show in place of a picture, if there is no posterior."""
    if post.log_evidence == -np.inf:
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
