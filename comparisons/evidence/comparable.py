"""Refuse models whose comparison would mean nothing, and find the constants that priors omit."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...analytic import solve
from ...models.evidence.estimate import Estimate
from ...models.user import as_problem
from ...problems import Problem
from ...problems import validation as valid
from ...problems.density import DensityProblem
from ...problems.errors import InputError, NoExactAnswer, NoPosterior, Option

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
    from ...models.evidence.priors import doubtful_part

    if (part := doubtful_part(problem)) is None:
        return NORMALISED
    if part.fault:
        raise _no_evidence(name, part.fault)
    try:
        mass, doubt = _integral(part.problem, np.random.default_rng([seed, 2]))
    except NoPosterior as error:
        raise _no_evidence(name, f"its prior is improper, given {part.described}") from error
    if doubt:
        cause = f"its prior may be improper, given {part.described}: it could not be integrated"
        raise _no_evidence(name, cause)
    if not part.freehand:
        return mass
    if abs(mass.value) > _CRITICAL * mass.se + _SINGLE_PRECISION:
        raise _no_evidence(
            name,
            f"its prior is not normalised, and so improper: given {part.described}, it integrates "
            f"to exp({mass.value:.4g}), not 1. Write a likelihood as an observed variable, and a "
            "bound with pm.Truncated",
        )
    return Estimate(0.0, mass.se)


def _integral(prior: DensityProblem, rng: np.random.Generator) -> tuple[Estimate, str | None]:
    """A prior's mass is the evidence of a model with no data."""
    from ...models.evidence.annealing import independent_evidence

    try:
        posterior = solve(prior)
    except NoExactAnswer:
        return independent_evidence(prior, rng)
    if not math.isfinite(posterior.log_evidence):
        raise NoPosterior(str(prior))
    return Estimate(posterior.log_evidence, posterior.evidence_error), None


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
