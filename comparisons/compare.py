"""Which of several models do the data favour? Answered exactly, and again from NUTS."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..analytic import NoPosterior, solve
from ..models.settings import Sampler, Settings
from ..problems import Die, Problem
from ..problems import validation as valid
from ..problems.faces import is_named
from ..problems.labels import distinct_labels, label
from .ranking import Entry, Ranking

MAX_MODELS = 1000


def compare(
    models: Mapping[str, Problem],
    *,
    prior_odds: Any = None,
    sampled: bool = True,
    alpha: float = 0.001,
    draws: int = 2500,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
) -> Ranking:
    """Rank named models of the same data: P(model | data) ∝ P(data | model) P(model).

    Parameters
    ----------
    models
        {name: problem}. The problems differ in their priors, or in their pooling.
    prior_odds
        {name: odds}, or a list in the same order. Equal by default.
    sampled
        Also estimate each evidence by bridge sampling and each leave-one-out score by PSIS, and
        give a verdict on whether they agree with the exact figures.
    alpha
        The most often that right estimates may be said to disagree.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`.

    Examples
    --------
    >>> import obverse as ob
    >>> models = {"fair": ob.Coin(20, 40, ob.Point(0.5)), "biased": ob.Coin(20, 40)}
    >>> print(ob.compare(models, sampled=False).summary)
    The data favour 'biased' over 'fair' by a Bayes factor of 4.509: moderate evidence.
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise ValueError(
            f"compare needs {{name: problem}} for two or more, not {valid.shown(models)}"
        )
    names = distinct_labels("the models' names", list(models), MAX_MODELS)
    problems = _same_data(names, list(models.values()))
    odds = _prior_probabilities(names, prior_odds)
    alpha, seed = valid.positive("alpha", alpha, 1e-9, 0.5), valid.seed(random_seed)
    settings = Settings(valid.count("draws", draws, 100), chains, tune, nuts_sampler)

    posteriors = [solve(problem) for problem in problems]
    evidences = np.array([posterior.log_evidence for posterior in posteriors])
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = np.log(odds) + (evidences - evidences.max())
    if not joint.max() > -np.inf:
        raise NoPosterior(problems[int(np.argmax(odds))])
    log_probabilities = joint - np.logaddexp.reduce(joint)
    entries = [
        Entry(name, posterior, chance, float(log_probability), posterior.elpd_loo())
        for name, posterior, chance, log_probability in zip(
            names, posteriors, odds, log_probabilities, strict=True
        )
    ]
    if not sampled:
        return Ranking(entries, None, "Nothing was sampled, so there is no verdict.", alpha, None)
    from .evidence import cross_check

    return Ranking(*cross_check(entries, settings, alpha, seed), alpha, seed)


def _same_data(names: tuple[str, ...], problems: list[Any]) -> list[Problem]:
    first, aligned = problems[0], []
    for name, problem in zip(names, problems, strict=True):
        if not isinstance(problem, Problem):
            raise ValueError(f"{name!r} must be a Coin, a Die or Coins, not {valid.shown(problem)}")
        if isinstance(problem, Die) and {*problem.faces} == {*getattr(first, "faces", ())}:
            problem = problem.reordered(first.faces)
        if problem.data() != first.data():
            raise ValueError(
                f"models of different data cannot be compared: {names[0]!r} has "
                f"{valid.shown(first.data())} and {name!r} has {valid.shown(problem.data())}"
            )
        aligned.append(problem)
    return aligned


def _prior_probabilities(names: tuple[str, ...], odds: Any) -> tuple[float, ...]:
    if odds is None:
        odds = [1] * len(names)
    elif is_named(odds):
        by_name = {label(name): value for name, value in odds.items()}
        if set(by_name) != set(names):
            raise ValueError(f"prior_odds names {list(by_name)}, but the models are {list(names)}")
        odds = [by_name[name] for name in names]
    probabilities = valid.normalised("prior_odds", odds)
    valid.same_length(prior_odds=probabilities, models=names)
    return probabilities
