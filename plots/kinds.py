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
        lambda r: Gamma(r.events + 1, r.exposure),
        1,
        "events",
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
        The scalar that stands for the whole posterior, if one does.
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
    whole: Callable[[], Scalar] | None = None
    shared: Sequence[str] = ()
    reference: tuple[str, float] | None = None
    pooling: str = "none"
    sortable: bool = False
    arms: GroupsPosterior | None = None

    @property
    def title(self) -> str:
        """The data and any pooling."""
        pooled = f" Pooling: {self.pooling}." * (self.pooling != "none")
        return str(self.posterior.problem.describe_data() + pooled)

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

    whole = (lambda: scalar(None)) if len(post.names) == 1 else None
    return Subject(post, post.names, lambda j: post.marginals[j], scalar, whole=whole)


@subject_of.register
def _(post: ScalarPosterior) -> Subject:
    def scalar(name: Any = None) -> Scalar:
        problem, words = post.problem, words_for(post.problem)
        prior = post.prior if problem.prior.proper else None
        likelihood = (
            words.likelihood(problem) if words.likelihood and post.mle is not None else None
        )
        title = problem.describe_data()
        return Scalar(post.marginal(name), title, words.meaning, prior, likelihood, post.mle)

    observed = np.array([post.mle], dtype=float)
    return Subject(post, post.names, lambda _: post.marginal(), scalar, observed, True, scalar)


@subject_of.register
def _(post: DiePosterior) -> Subject:
    die = post.problem

    def scalar(name: Any) -> Scalar:
        k = die.index(name)
        title = f"{short(die.faces[k])}: {die.counts[k]:,} of {die.trials:,} rolls"
        mle = None if post.mle is None else float(post.mle[k])
        meaning = words_for(die).meaning
        return Scalar(post.marginals[k], title, meaning, post.prior.marginals[k], mle=mle)

    fair = "fair", 1 / len(die.faces)
    return Subject(
        post, die.faces, post.marginals.__getitem__, scalar, post.mle, True, reference=fair
    )


@subject_of.register
def _(post: GroupsPosterior) -> Subject:
    groups, shared, kind = post.problem, post.hyperparameters(), post.likelihood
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

    whole = (lambda: scalar(None)) if groups.pooling == "complete" else None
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
        pooling=groups.pooling,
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
        return (
            own
            if dice.pooling == "complete"
            else replace(own, title=f"{short(group)}, {own.title}")
        )

    with np.errstate(invalid="ignore"):
        observed = (np.transpose(dice.counts) / post.likelihood.sizes).ravel()
    return Subject(
        post,
        names,
        lambda j: post.marginal(*pairs[j]),
        scalar,
        observed,
        True,
        pooling=dice.pooling,
    )


def solved(result: Any, picture: str) -> Posterior:
    """The exact posterior: given, held by a check, or found for a problem."""
    if isinstance(result, Problem) or hasattr(result, "free_RVs"):
        result = solve(result)
    found = getattr(result, "posterior", result)
    if not isinstance(found, Posterior):
        raise unsuited(picture, "a problem, its exact posterior or a check that has one", result)
    return found


def impossible(post: Posterior) -> str | None:
    """A sentence to show in place of a picture, if there is no posterior."""
    return (
        f"{post.problem.describe_data()} {NO_POSTERIOR}" if post.log_evidence == -np.inf else None
    )


def index_of(name: Any, names: Sequence[str]) -> int:
    """Where a face, group or parameter lies among `names`."""
    if label(name) not in names:
        raise ValueError(f"{shown(name)} is not among {shown(list(names))}")
    return names.index(label(name))


def unsuited(picture: str, wanted: str, result: Any) -> ValueError:
    """The error for a result that this picture cannot show."""
    return ValueError(f"{picture} needs {wanted}, not this {type(result).__name__}")
