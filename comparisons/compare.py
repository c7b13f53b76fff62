"""Which of several models do the data favour? Answered exactly, and again from NUTS."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..analytic import solve
from ..analytic.distributions import Improper
from ..display.progress import progress
from ..models.evidence.estimate import UNKNOWN, Estimate
from ..models.settings import Sampler, Settings
from ..problems import Problem
from ..problems import validation as valid
from ..problems.errors import Argument, InputError, NoExactAnswer, NoPosterior, Remedy
from ..problems.labels import distinct_labels, label
from ..problems.matching import aligned
from .evidence.comparable import log_prior_mass, of_the_same_data, require_evidence
from .evidence.entry import Entry
from .ranking import Ranking

MAX_MODELS = 1000
"""Far more than anyone compares by hand, and each is a run of NUTS."""


def compare(
    models: Mapping[str, Any],
    *,
    prior_odds: Any = None,
    samples: Mapping[str, Any] | None = None,
    sampled: bool = True,
    loo_only: bool = False,
    alpha: float = 0.001,
    draws: int = 2500,
    chains: int = 4,
    tune: int | None = None,
    random_seed: Any = None,
    nuts_sampler: Sampler = "nutpie",
    progressbar: bool = True,
) -> Ranking:
    """Rank named models of the same data: P(model | data) ∝ P(data | model) P(model).

    Parameters
    ----------
    models
        {name: model}, each one of our problems or a `pm.Model`.
    prior_odds
        {name: odds} or a Series, or a list in the same order. Equal by default.
    samples
        {name: draws} for the PyMC models that you have sampled already, in any form that `check`
        takes. NUTS runs on the others.
    sampled
        Also estimate each evidence by bridge sampling and each leave-one-out score by PSIS, and
        give a verdict on whether they agree with the exact figures. Where no evidence is exact,
        the verdict is on whether importance sampling confirms the bridge.
    loo_only
        Rank by leave-one-out scores and leave out the evidence, so that priors may be improper.
    alpha
        The most often that right estimates may be said to disagree.
    draws, chains, tune, random_seed, nuts_sampler
        As in `sample`.
    progressbar
        Show progress in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Ranking

    Raises
    ------
    InputError
        If the models are of different data, or a prior is improper.
    NoPosterior
        If every model rules the data out.
    NoExactAnswer
        If a model has no exact answer and `sampled` is False.

    Examples
    --------
    >>> import obverse as ob
    >>> models = {"fair": ob.Coin(20, 40, ob.Point(0.5)), "biased": ob.Coin(20, 40)}
    >>> print(ob.compare(models, sampled=False).summary)
    The data favour 'biased' over 'fair' by a Bayes factor of 4.509: moderate evidence.
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError(
            f"compare needs {{name: model}} for two or more, not {valid.shown(models)}"
        )
    names = distinct_labels("the models' names", list(models), MAX_MODELS)
    if loo_only and prior_odds is not None:
        raise InputError(Argument("prior_odds"), " cannot weigh the scores of ", Remedy("loo_only"))
    odds = [1] * len(names) if prior_odds is None else aligned("prior_odds", prior_odds, names)
    priors = valid.normalised("prior_odds", odds)
    drawn = _by_name(samples, names, sampled)
    alpha, seed = valid.positive("alpha", alpha, 1e-9, 0.5), valid.seed(random_seed)
    settings = Settings(valid.count("draws", draws, 100), chains, tune, nuts_sampler)

    problems = of_the_same_data(dict(zip(names, models.values(), strict=True)))
    verdict, reason = None, "Nothing was sampled, so there is no verdict."
    with progress("Comparing", show=progressbar):
        if not loo_only:
            for name, problem in problems.items():
                require_evidence(name, problem, seed)
        entries = [_solved(name, problems[name], sampled, loo_only, seed) for name in names]
        if sampled:
            from .evidence.agreement import cross_check

            entries, finding = cross_check(entries, drawn, settings, alpha, seed)
            verdict, reason = finding.verdict, finding.reason
    entries = _with_scores(entries) if loo_only else _with_probabilities(entries, priors)
    return Ranking(entries, verdict, reason, alpha, seed if sampled else None, loo_only)


def _by_name(samples: Any, names: tuple[str, ...], sampled: bool) -> dict[str, Any]:
    if samples is None:
        return {}
    if not sampled:
        raise valid.refusal("samples", "would go unused with sampled=False")
    wanted = f"must be {{name: draws}} for {[*names]}"
    if not isinstance(samples, dict):  # ArviZ data are a Mapping too.
        raise valid.refusal("samples", f"{wanted}, not a {type(samples).__name__}")
    by_name = {label(name): draws for name, draws in samples.items()}
    if not {*by_name} <= {*names}:
        raise valid.refusal("samples", f"{wanted}, not {valid.shown([*by_name])}")
    return by_name


def _solved(name: str, problem: Problem, sampled: bool, loo_only: bool, seed: int) -> Entry:
    """A model with whatever exact figures it has."""
    try:
        posterior = solve(problem)
    except (NoPosterior, Improper) as error:
        raise NoPosterior(f"{name!r}: ", error) from error
    except NoExactAnswer as error:
        if not sampled:
            raise NoExactAnswer(f"{name!r} must be sampled: ", error) from error
        log_mass = UNKNOWN if loo_only else log_prior_mass(name, problem, seed)
        return Entry(name, problem, None, None, log_mass, UNKNOWN)
    log_mass = UNKNOWN if loo_only else Estimate(getattr(posterior, "log_omitted_mass", 0.0), 0.0)
    if posterior.log_evidence == -math.inf:
        return Entry(name, problem, posterior, None, log_mass, Estimate(-math.inf, 0.0))
    exact = UNKNOWN if loo_only else Estimate(posterior.log_evidence, posterior.evidence_error)
    return Entry(name, problem, posterior, posterior.pointwise_loo(), log_mass, exact)


def _with_probabilities(entries: list[Entry], priors: tuple[float, ...]) -> list[Entry]:
    """Bayes' rule over the models."""
    evidences = np.array([entry.log_evidence.value for entry in entries])
    with np.errstate(divide="ignore", invalid="ignore"):
        joint = np.log(priors) + (evidences - evidences.max())
    if not joint.max() > -np.inf:
        raise NoPosterior.impossible(entries[int(np.argmax(priors))].problem)
    posteriors = (joint - np.logaddexp.reduce(joint)).tolist()
    return [
        replace(entry, prior_probability=before, log_probability=after)
        for entry, before, after in zip(entries, priors, posteriors, strict=True)
    ]


def _with_scores(entries: list[Entry]) -> list[Entry]:
    """Refuse to rank by leave-one-out scores that do not exist, or are not alike."""
    for entry in entries:
        if why := entry.why_no_loo:
            raise InputError(f"{entry.name!r} has no leave-one-out score to rank by: {why}")
    best = max(entries, key=lambda entry: entry.elpd_loo)
    if best.elpd_loo == -math.inf:
        raise NoPosterior.impossible(best.problem)
    for entry in entries:
        if math.isnan(entry.loo_difference(best).value):
            raise InputError(f"{entry.name!r} and {best.name!r} leave out different observations")
    return entries
