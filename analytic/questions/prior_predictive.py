"""What a prior expects of data that have not been seen."""

from typing import Any

from ... import problems as priors
from ...problems import Coin, Die, Groups, InputError, Rate, Remedy, as_prior, components
from ...problems import validation as valid
from ...problems.die import face_names
from ...problems.faces import ByName
from ..die_predictive import DiePredictive
from ..posterior import posterior_of
from ..predictive import Predictive


def prior_predictive(
    problem_or_prior: Any,
    trials: int | None = None,
    *,
    faces: Any = None,
    exposure: float | None = None,
) -> Predictive | DiePredictive:
    """P(counts) = ∫ P(counts | θ) p(θ) dθ, as `ob.prior_predictive` describes it."""
    problem = problem_or_prior
    if isinstance(problem, Groups):
        raise ValueError("prior_predictive takes a coin, a die, a rate or a prior, not groups")
    if not isinstance(problem, Coin | Die | Rate):
        problem = _problem_for(problem, faces, trials) if exposure is None else Rate(0, 0, problem)
    if faces is not None and (problem is problem_or_prior or isinstance(problem, Rate)):
        raise InputError("the outcomes are already known, so leave out ", Remedy("faces"))
    if isinstance(problem, Rate):
        if not problem.prior.proper:
            raise ValueError(f"{problem.prior} is improper, so it predicts nothing before any data")
        if trials is not None and exposure is not None:
            raise InputError("a rate has an exposure and no trials: leave out ", Remedy("trials"))
        ahead = next(x for x in (exposure, trials, problem.exposure or 1.0) if x is not None)
    elif exposure is not None:
        raise valid.refusal("exposure", "applies only to a rate")
    else:
        ahead = (problem.trials or 1) if trials is None else trials
    return posterior_of(problem.without_data()).predictive(ahead)  # type: ignore[attr-defined, no-any-return]


def _problem_for(given: Any, faces: Any, trials: int | None) -> Coin | Die | Rate:
    """The problem, with no data, that a prior suits."""
    prior = as_prior(given)
    parts = [getattr(part, "prior", part) for _, part in components(prior)]
    # A coin may have a log-normal or a half-normal prior too, and `trials` says that it has.
    for_rates = priors.Gamma if trials else priors.Gamma | priors.LogNormal | priors.HalfNormal
    if any(isinstance(part, for_rates) for part in parts):
        return Rate(0, 0, given)
    shaped = priors.Dirichlet | priors.LogisticNormal | priors.Point
    for_dice = [part for part in parts if isinstance(part, shaped)]
    parameters = [value for part in for_dice for value in vars(part).values()]
    named = [list(value) for value in parameters if isinstance(value, ByName)]
    lengths = [len(value) for value in parameters if isinstance(value, tuple)]
    if faces is None:
        faces = next(iter([*named, *lengths]), None)
    if faces is not None:
        names = face_names(faces)
        return Die([0] * len(names), prior, names)
    if any(not isinstance(part, priors.Point) for part in for_dice):
        raise InputError(f"{prior} suits a die of any size: give it with ", Remedy("faces"))
    return Coin(prior=prior)
