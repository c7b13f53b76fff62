"""Choose how to sample a posterior that has no exact answer.

The samplers are tried from the cheapest: importance sampling, the same with latent variables given
hyperparameters, and tempering. The first whose measured error is small enough is taken.
"""

from contextlib import suppress

import numpy as np

from ...problems import NoExactAnswer
from ...problems.density import DensityProblem
from ..density import eliminate
from ..weighted.replicates import Replicates
from .budget import NoReference
from .coverage import require_decay
from .real_density import RealDensity
from .remaining import RemainingDensity
from .samplers import Samplers

MAX_SCALARS = 2000
"""Replicates of any more would hold too few draws, within the memory that they may take."""


@np.errstate(all="ignore")
def sample_posterior(
    problem: DensityProblem, rng: np.random.Generator, effort: float = 1, precision: float = 1
) -> Replicates:
    """Weighted draws that owe nothing to anyone else's.

    `effort` multiplies the work of every sampler. `precision` multiplies only that of plain
    importance sampling, in which further digits are cheap.

    Raises
    ------
    NoReference
        If no sampler can be trusted.
    """
    if problem.dimension > MAX_SCALARS:
        raise NoReference(f"there are over {MAX_SCALARS:,} scalars")
    found = _first_trusted(RealDensity(problem, rng), rng, effort, precision)
    require_decay(problem, found)
    return found


def _first_trusted(
    density: RealDensity, rng: np.random.Generator, effort: float, precision: float
) -> Replicates:
    """Exact eliminations come second, as Laplace's fit does as well with the model's own gradient.

    They matter for discrete variables, which it cannot take, and where it fails.
    """
    samplers = Samplers(density, rng, effort, precision)
    with suppress(NoReference):
        return samplers.importance_sampled()
    if remaining := _remaining(density):
        fewer = Samplers(remaining, rng, effort, precision)
        with suppress(NoReference):
            found = fewer.best()
            remaining.verify(found, rng)
            return found
    return samplers.by_importance_if_finer(samplers.tempered())


def _remaining(density: RealDensity) -> RemainingDensity | None:
    """What the exact eliminations leave, unless that is everything or nothing."""
    try:
        collapsed = eliminate(density.problem)
    except NoExactAnswer:
        return None
    is_partial = 0 < len(collapsed.variables) < len(density.variables)
    return RemainingDensity(density, collapsed) if is_partial else None
