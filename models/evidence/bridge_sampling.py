"""A problem's log evidence from its NUTS draws, by bridge sampling."""

import math

import numpy as np

from ...problems import Array, Problem
from ...problems.density import DensityProblem
from ..nuts.integrals import bridge, optimal_bridge
from ..run import Run, TargetDraws
from .estimate import Estimate
from .importance import on_the_real_line
from .proposal import Batched, fitted_to
from .weighted import log_ratios

GOOD_ENOUGH = 0.004
"""A standard error, in nats, at which no more proposals are drawn."""
MAX_PROPOSALS_PER_DRAW = 8
"""They cost one density each, where a NUTS draw costs many gradients."""


def log_evidence(run: Run, rng: np.random.Generator) -> Estimate:
    """log P(data): a product over independent groups, of a sum over each one's components."""
    found = [_log_joints(run.problem, draws, rng) for draws in run.targets]
    joints, variances = (np.concatenate(column) for column in zip(*found, strict=True))
    groups = np.concatenate([draws.groups for draws in run.targets])
    totals = np.full(len(run.counts), -np.inf)
    with np.errstate(invalid="ignore"):
        np.logaddexp.at(totals, groups, joints)
    variance = np.exp(2 * (joints - totals[groups])) @ variances
    return Estimate(float(totals.sum()), math.sqrt(variance))


def correlated_bridge(
    log_density: Batched, gradient: Batched | None, z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The log integral of a density of any shape, and its variance, from (chain, draw, size)."""
    chains, draws, size = z.shape
    # A proposal fitted to the very draws that it is then compared with biases the estimate.
    fitted, held = z[:, : draws // 3].reshape(-1, size), z[:, draws // 3 :].reshape(-1, size)
    proposal = fitted_to(fitted, gradient, rng)
    at_draws = log_ratios(log_density, proposal, held).reshape(chains, -1, 1)
    at_proposals = np.empty(0)
    for _ in range(MAX_PROPOSALS_PER_DRAW):
        more = log_ratios(log_density, proposal, proposal.draw(len(held), rng))
        at_proposals = np.append(at_proposals, more)
        estimate, variance = optimal_bridge(at_draws, at_proposals[:, None])
        if variance[0] < GOOD_ENOUGH**2:
            break
    return estimate, variance


def _log_joints(
    problem: Problem, draws: TargetDraws, rng: np.random.Generator
) -> tuple[Array, Array]:
    """log P(component, data) for each component of one target, and its variance."""
    target = draws.target
    if not target.size:  # point masses, with nothing to integrate
        integrals = target.log_density(np.empty((1, 0)))[0]
        variances = np.zeros_like(integrals)
    elif isinstance(problem, DensityProblem):  # which no warp has made round
        log_density, gradient, spread = on_the_real_line(problem, rng)
        integrals, variances = correlated_bridge(log_density, gradient, spread(draws.z), rng)
    else:
        integrals, variances = bridge(target.log_density, draws.z, rng)
    return draws.log_constants + target.by_component(integrals), target.by_component(variances)
