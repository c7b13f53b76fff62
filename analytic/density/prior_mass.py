"""The constant between a model's integral and its evidence, which is that of a normalised prior."""

import math

from ...problems import NoExactAnswer, Problem
from ...problems.problem import LogMass
from ..distributions import Improper
from ..posterior import posterior_of


def log_omitted_mass(problem: Problem) -> LogMass:
    """The log of the mass that PyMC leaves the prior with, as under `ordered`, and its error.

    Raises
    ------
    NoExactAnswer
        If it has no formula, and cannot be integrated exactly.
    """
    try:
        return problem.log_omitted_mass(log_prior_integral)
    except NoExactAnswer as error:
        raise NoExactAnswer(
            "The constant that normalises the prior was not found. ", error
        ) from error


def log_prior_integral(prior: Problem) -> LogMass:
    """The log integral of a model with no data, which is infinite if it is improper."""
    try:
        posterior = posterior_of(prior)
    except Improper:
        return math.inf, 0.0
    return posterior.log_normaliser, posterior.evidence_error
