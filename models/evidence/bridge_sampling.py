"""A problem's log evidence from its NUTS draws, by bridge sampling."""

import math

import numpy as np

from ...problems import Array
from ..nuts.bridge import bridge, optimal_bridge
from ..run import Run, TargetDraws
from .estimate import Estimate
from .importance import log_ratios
from .modes import Batched
from .proposal import Proposal, StudentT, evenly

PROPOSALS_PER_DRAW = 3
"""They cost one density each, where a NUTS draw costs many gradients."""


def log_evidence(run: Run, rng: np.random.Generator) -> Estimate:
    """log P(data): a product over independent groups, of a sum over each one's components."""
    found = [_log_joints(draws, rng) for draws in run.targets]
    joints, variances = (np.concatenate(column) for column in zip(*found, strict=True))
    groups = np.concatenate([draws.groups for draws in run.targets])
    totals = np.full(len(run.counts), -np.inf)
    with np.errstate(invalid="ignore"):
        np.logaddexp.at(totals, groups, joints)
    variance = np.exp(2 * (joints - totals[groups])) @ variances
    return Estimate(float(totals.sum()), math.sqrt(variance))


def correlated_bridge(
    log_density: Batched, gradient: Batched, z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The log integral of a density of any shape, and its variance, from (chain, draw, size)."""
    chains, draws, size = z.shape
    # A proposal fitted to the very draws that it is then compared with biases the estimate.
    fitted, held = z[:, : draws // 3].reshape(-1, size), z[:, draws // 3 :].reshape(-1, size)
    proposal = _fitted_to(fitted, gradient, rng)
    proposed = proposal.draw(PROPOSALS_PER_DRAW * len(held), rng)
    at_draws, at_proposals = (log_ratios(log_density, proposal, x) for x in (held, proposed))
    return optimal_bridge(at_draws.reshape(chains, -1, 1), at_proposals[:, None])


def _log_joints(draws: TargetDraws, rng: np.random.Generator) -> tuple[Array, Array]:
    """log P(component, data) for each component of one target, and its variance."""
    target = draws.target
    if not target.size:  # point masses, with nothing to integrate
        integrals = target.log_density(np.empty((1, 0)))[0]
        variances = np.zeros_like(integrals)
    elif gradient := getattr(target, "gradient", None):
        integrals, variances = correlated_bridge(
            lambda z: target.log_density(z)[:, 0], gradient, draws.z, rng
        )
    else:
        integrals, variances = bridge(target.log_density, draws.z, rng)
    return draws.log_constants + target.by_component(integrals), target.by_component(variances)


def _fitted_to(z: Array, gradient: Batched, rng: np.random.Generator) -> Proposal:
    """Moments follow a skew where draws abound, and gradients fit many dimensions from few."""
    equal = np.ones(len(z))
    rough = evenly([StudentT.around(z.mean(axis=0), np.diag(z.std(axis=0)))])
    with np.errstate(all="ignore"):
        by_gradients = rough.matching_gradients(z, gradient(z), equal)
    by_moments = by_gradients.refitted(z, equal).refined(z, equal, rng)
    return by_gradients.mixed_with(by_moments, 0.8 if len(by_moments.parts) > 1 else 0.5)
