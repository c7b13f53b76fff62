"""Refuse models whose comparison would mean nothing, and find the constants that priors omit."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...models.evidence.estimate import Estimate
from ...models.user import as_problem, is_model
from ...models.user.joint import Joint
from ...problems import Problem
from ...problems import validation as valid
from ...problems.errors import InputError, Remedy
from ...problems.problem import LogMass
from ..reference import log_prior_integral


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
    # A Joint does not show its data, so the user's word is taken for them.
    shown = {name: each for name, each in problems.items() if not isinstance(each, Joint)}
    if len(plain) < len(shown):  # Only their PyMC models can tell.
        from ...models.evidence.observations import require_same_observations

        require_same_observations({n: p for n, p in shown.items() if n not in plain[1:]})
    return problems


def require_evidence(name: str, problem: Problem, seed: int) -> None:
    """Refuse a prior that is improper, or that has a Potential and is not normalised."""
    try:
        problem.require_proper_prior(_integrator(seed))
    except InputError as cause:
        raise InputError(
            f"{name!r} has no evidence, and so no Bayes factor, because {cause}. Give it a proper "
            "prior or, if there are several observations, rank by leave-one-out scores alone with ",
            Remedy("loo_only"),
        ) from None


def log_prior_mass(name: str, problem: Problem, seed: int) -> Estimate:
    """The log integral of a proper prior, which is 0 unless PyMC leaves a constant out of it."""
    mass = Estimate(*problem.log_omitted_mass(_integrator(seed)))
    if math.isnan(mass.value):
        raise InputError(
            f"{name!r} has no evidence, because the constant that normalises its prior could not "
            "be found. Bound a variable with pm.Truncated, or rank the models with ",
            Remedy("loo_only"),
        )
    return mass


def _integrator(seed: int) -> Callable[[Problem], LogMass]:
    return partial(log_prior_integral, rng=np.random.default_rng([seed, 2]))


def _as_problem(name: str, model: Any) -> Problem:
    if not (isinstance(model, Problem) or is_model(model)):
        raise InputError(
            f"{name!r} must be a Coin, another of our problems or a pm.Model, "
            f"not {valid.shown(model)}"
        )
    try:
        return as_problem(model)
    except ValueError as error:
        raise InputError(f"{name!r}: ", error) from error
