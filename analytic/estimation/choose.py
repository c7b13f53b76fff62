"""Choose a sampler for a posterior that has no exact answer, and decide whether to trust it."""

import math

import numpy as np

from ...problems import NoExactAnswer
from ...problems.density import DensityProblem
from .importance import adapt, at_peaks, guarded, importance_sample
from .modes import MAX_MODES, find_peaks
from .real_density import RealDensity
from .replicates import REPLICATES, Replicates, effective_size, pareto_k

EFFORTS = 0.1, 1000
"""The least and the greatest `effort`."""
MAX_SCALARS = 300
WANTED_ESS = 20_000
MIN_ESS = 1000
MAX_PARETO_K = 0.7


class NoReference(NoExactAnswer):
    """No sampler could be trusted on this posterior. The message says why, as a clause."""


@np.errstate(all="ignore")
def sample_posterior(
    problem: DensityProblem, rng: np.random.Generator, effort: float = 1
) -> Replicates:
    """Weighted draws that owe nothing to anyone else's.

    Raises
    ------
    NoReference
        If they cannot be trusted.
    """
    if problem.discrete:
        raise NoReference("importance sampling does not take discrete variables")
    if problem.dimension > MAX_SCALARS:
        raise NoReference(f"there are over {MAX_SCALARS} parameters")
    density = RealDensity(problem, rng)
    fits, has_funnel = find_peaks(density, rng)
    if has_funnel or not fits:
        raise NoReference("the density has no smooth peak to start from, as in a funnel")
    if len(fits) > MAX_MODES:
        raise NoReference(f"the density has over {MAX_MODES} modes")
    proposal, share = adapt(at_peaks(fits), density.log_density, 4096, rng)
    proposal = guarded(proposal, [density.wide, *(fit.shape.widened(1.5) for fit in fits)])
    count = np.clip(effort * WANTED_ESS / max(share, 0.1), 2**15, 2e7 / density.dimension)
    found = importance_sample(density, proposal, 2 ** math.ceil(math.log2(count / REPLICATES)), rng)
    ess, k = effective_size(found.weights), pareto_k(found.log_weights)
    if not ess >= MIN_ESS:
        raise NoReference(f"its weighted draws are worth only {ess:.0f} independent ones")
    if k > MAX_PARETO_K:
        raise NoReference(f"its weights have a Pareto k of {k:.2f}, over {MAX_PARETO_K}")
    _require_decay(density, found)
    return found


def _require_decay(density: RealDensity, found: Replicates) -> None:
    """Under a flat prior, a plateau or a ridge far out has infinite mass, however tidy the peak."""
    problem = density.problem
    if not problem.unnormalised:
        return
    z = problem.unconstrain(found.draw(1000, np.random.default_rng(0)))
    z = z[np.isfinite(z).all(axis=1)]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z.T)))
    steps = 1e4 * (axes * np.sqrt(variances.clip(0))).T
    far = problem.log_density(z.mean(axis=0) + np.vstack([steps, -steps]))
    # Even a Cauchy density has fallen by 18 nats at this distance.
    if (far > problem.log_density(z[:100]).max() - 15).any():
        raise NoReference("the density does not fall off, and may have infinite mass")
