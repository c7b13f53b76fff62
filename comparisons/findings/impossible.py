"""Draws to which the posterior gives no density. One is a fault, whatever the chains' state."""

import math

import numpy as np

from ...display import number
from ...problems.density import DensityProblem
from ..reference import Reference
from ..samples import SINGLE_PRECISION, Samples
from .scores import ScoredDraws
from .weighted import on_real_line

_ROUNDINGS = 8
"""How many other values that round to a draw are tried, in case it was rounded over an edge."""


def impossible_draws(
    reference: Reference, samples: Samples, scalars: list[ScoredDraws]
) -> str | None:
    """A sentence on such draws, if there are any."""
    for scalar in scalars:
        outside = scalar.values[scalar.impossible]
        if outside.size:
            return (
                f"{outside.size:,} of the {scalar.values.size:,} draws of {scalar.name} lie "
                f"outside the support, such as {number(outside[0], 1e-6)}."
            )
    if reference.posterior:
        return reference.posterior.broken_constraint(samples.variables)
    assert reference.density
    return _off_simplex(reference.density, samples) or _without_density(reference.density, samples)


def _off_simplex(density: DensityProblem, samples: Samples) -> str | None:
    for parameter in density.parameters:
        if parameter.support.simplex:
            draws = samples.variables[parameter.name]
            gaps = np.abs(draws.values.sum(axis=-1) - 1)
            if (gaps > draws.slack.sum(axis=-1) + SINGLE_PRECISION).any():
                return f"The draws of {parameter.name} do not sum to 1."
    return None


def _without_density(density: DensityProblem, samples: Samples) -> str | None:
    rng = np.random.default_rng(0)
    outside = np.ones(math.prod(samples.shape), dtype=bool)
    for attempt in range(1 + _ROUNDINGS):
        rows = on_real_line(density, samples, rng if attempt else None)[outside]
        outside[outside] = ~(density.log_density(rows) > -np.inf)
        if not outside.any():
            return None
    return f"{outside.sum():,} of the {outside.size:,} draws lie outside the model's support."
