"""A problem's log evidence from its NUTS draws, by bridge sampling."""

import math

import numpy as np

from ...problems import Array
from ..run import Run, TargetDraws
from .estimate import Estimate


def log_evidence(run: Run, rng: np.random.Generator) -> Estimate:
    """log P(data): a product over independent groups, of a sum over each one's components."""
    found = [_log_joints(draws, rng) for draws in run.targets]
    joints, variances = (np.concatenate(column) for column in zip(*found, strict=True))
    groups = np.concatenate([draws.groups for draws in run.targets])
    totals = np.full(len(run.counts), -np.inf)
    with np.errstate(invalid="ignore"):
        np.logaddexp.at(totals, groups, joints)
    # By the delta method, each component's variance counts with the square of its weight.
    variance = np.exp(2 * (joints - totals[groups])) @ variances
    return Estimate(float(totals.sum()), math.sqrt(variance))


def _log_joints(draws: TargetDraws, rng: np.random.Generator) -> tuple[Array, Array]:
    """log P(component, data) for each component of one target, and its variance."""
    target = draws.target
    if not target.size:  # Point masses have nothing to integrate.
        integrals = target.log_density(np.empty((1, 0)))[0]
        variances = np.zeros_like(integrals)
    else:
        integrals, variances = target.bridge(draws.z, rng)
    return draws.log_constants + target.by_component(integrals), target.by_component(variances)
