"""Refuse models whose comparison would mean nothing, and find the constants that priors omit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...analytic import solve
from ...analytic.distributions import Improper
from ...models.evidence.estimate import Estimate
from ...models.user import as_problem
from ...problems import Problem
from ...problems import validation as valid
from ...problems.density import DensityProblem
from ...problems.errors import InputError, NoExactAnswer, Option

NORMALISED = Estimate(0.0, 0.0)
_CRITICAL = 4.0
"""Standard errors by which a prior's estimated mass may miss 1."""
_SINGLE_PRECISION = 1e-5
"""What a constant typed into a Potential may be off by."""


def of_the_same_data(models: Mapping[str, Any]) -> dict[str, Problem]:
    """Each model as a problem, with its faces and groups in the order of the first."""
    problems = {name: _as_problem(name, model) for name, model in models.items()}
    ours = [name for name, model in models.items() if problems[name] is model]
    for name in ours[1:]:
        first = problems[ours[0]]
        problem = problems[name] = problems[name].ordered_like(first)
        if problem.data() != first.data():
            raise InputError(
                f"models of different data cannot be compared: {ours[0]!r} has "
                f"{valid.shown(first.data())} and {name!r} has {valid.shown(problem.data())}"
            )
    if len(ours) < len(problems):
        from ...models.evidence.observations import require_same_observations

        require_same_observations({n: p for n, p in problems.items() if n not in ours[1:]})
    return problems


def log_prior_mass(name: str, problem: Any, seed: int) -> Estimate:
    """The log integral of the prior, which is 0 unless an ordering or a bound cuts some off.

    Raises
    ------
    InputError
        If the prior is improper, or has a Potential that is not normalised.
    """
    if not isinstance(problem, DensityProblem):
        if not problem.prior.proper:
            raise _no_evidence(name, f"its prior, {problem.prior.describe()}, is improper")
        return NORMALISED
    from ...models.evidence.priors import prior_mass

    prior = prior_mass(problem)
    if prior.fault:
        raise _no_evidence(name, prior.fault)
    value, se = _integral(prior.rest, np.random.default_rng([seed, 2]))
    if not math.isfinite(value):
        how = "is improper" if value > 0 else "may be improper: it could not be integrated"
        raise _no_evidence(name, f"its prior, given {prior.cause}, {how}")
    value += prior.constant
    if not prior.freehand:
        return Estimate(value + prior.omitted, se)
    # A Potential may be normalised by itself, or may supply the constant that an ordering omits.
    for omitted in (prior.omitted, 0.0):
        if abs(value + prior.omitted - omitted) <= _CRITICAL * se + _SINGLE_PRECISION:
            return Estimate(omitted, se)
    raise _no_evidence(
        name,
        f"its prior is improper, or not normalised: given {prior.cause}, it integrates to "
        f"exp({value:.4g}), and not to 1. A likelihood belongs in an observed variable, and a "
        "bound in pm.Truncated",
    )


def _integral(prior: DensityProblem | None, rng: np.random.Generator) -> Estimate:
    """A prior's log mass, which is the log evidence of a model with no data."""
    if prior is None:
        return NORMALISED
    try:
        posterior = solve(prior)
    except Improper:
        return Estimate(math.inf)
    except NoExactAnswer:
        from ...models.evidence.annealing import ENOUGH_ESS, independent_evidence
        from ...models.evidence.importance import weigh

        estimate, doubt = independent_evidence(prior, weigh(prior, rng, ENOUGH_ESS), rng)
        return Estimate() if doubt else estimate
    return Estimate(posterior.log_normaliser, posterior.evidence_error)


def _as_problem(name: str, model: Any) -> Problem:
    if not (isinstance(model, Problem) or hasattr(model, "free_RVs")):
        raise InputError(
            f"{name!r} must be a Coin, another of our problems or a pm.Model, "
            f"not {valid.shown(model)}"
        )
    try:
        return as_problem(model)
    except ValueError as error:
        raise InputError(f"{name!r}: ", error) from error


def _no_evidence(name: str, cause: str) -> InputError:
    return InputError(
        f"{name!r} has no evidence, and so no Bayes factor, because {cause}. Give it a proper "
        "prior, or rank by leave-one-out scores alone with ",
        Option("loo_only"),
    )
