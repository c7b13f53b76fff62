"""Refuse models whose comparison would mean nothing, and find the constants that priors omit."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...analytic import solve
from ...analytic.distributions import Improper
from ...models.evidence.estimate import UNKNOWN, Estimate
from ...models.user import as_problem
from ...problems import Problem
from ...problems import validation as valid
from ...problems.errors import InputError, NoExactAnswer, Option


def of_the_same_data(models: Mapping[str, Any]) -> dict[str, Problem]:
    """Each model as a problem, with its faces and groups in the order of the first."""
    problems = {name: _as_problem(name, model) for name, model in models.items()}
    plain = [name for name, problem in problems.items() if problem.data_hold_design]
    for name in plain[1:]:
        first = problems[plain[0]]
        problem = problems[name] = problems[name].ordered_like(first)
        if problem.data() != first.data():
            raise InputError(
                f"models of different data cannot be compared: {plain[0]!r} has "
                f"{valid.shown(first.data())} and {name!r} has {valid.shown(problem.data())}"
            )
    if len(plain) < len(problems):  # only their PyMC models can tell
        from ...models.evidence.observations import require_same_observations

        require_same_observations({n: p for n, p in problems.items() if n not in plain[1:]})
    return problems


def log_prior_mass(name: str, problem: Problem, seed: int) -> Estimate:
    """The log integral of the prior, which is 0 unless an ordering or a bound cuts some off.

    Raises
    ------
    InputError
        If the prior is improper, or has a Potential that is not normalised.
    """
    try:
        return Estimate(*problem.log_prior_mass(partial(_log_integral, seed)))
    except InputError as cause:
        raise InputError(
            f"{name!r} has no evidence, and so no Bayes factor, because {cause}. Give it a proper "
            "prior or, if there are several observations, rank by leave-one-out scores alone with ",
            Option("loo_only"),
        ) from None


def _log_integral(seed: int, prior: Problem) -> Estimate:
    """A prior's log mass, which is the log evidence of a model with no data."""
    try:
        posterior = solve(prior)
    except Improper:
        return Estimate(math.inf)
    except NoExactAnswer:
        from ...models.evidence.annealing import ENOUGH_ESS, independent_evidence
        from ...models.evidence.importance import weigh
        from ...models.kinds import as_density

        density, rng = as_density(prior), np.random.default_rng([seed, 2])
        estimate, doubt = independent_evidence(density, weigh(density, rng, ENOUGH_ESS), rng)
        return UNKNOWN if doubt else estimate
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
