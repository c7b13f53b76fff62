"""A problem's log evidence from its NUTS draws, by bridge sampling."""

import math

import numpy as np

from ...problems import Array, Problem
from ...problems.density import DensityProblem
from ..nuts.bridge import bridge
from ..run import Run, TargetDraws
from .estimate import Estimate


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


def _log_joints(
    problem: Problem, draws: TargetDraws, rng: np.random.Generator
) -> tuple[Array, Array]:
    """log P(component, data) for each component of one target, and its variance."""
    target = draws.target
    if not target.size:  # point masses, with nothing to integrate
        integrals = target.log_density(np.empty((1, 0)))[0]
        variances = np.zeros_like(integrals)
    elif isinstance(problem, DensityProblem):  # which no warp has made round
        integrals, variances = _of_model(problem, draws.z, rng)
    else:
        integrals, variances = bridge(target.log_density, draws.z, rng)
    return draws.log_constants + target.by_component(integrals), target.by_component(variances)


def _of_model(problem: DensityProblem, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A whole number k stands for the interval k ± 1/2, which turns a sum into an integral."""
    whole = np.zeros(problem.dimension, dtype=bool)
    whole[problem.free_columns(*problem.discrete)] = True

    def log_density(rows: Array) -> Array:
        return problem.log_density(np.where(whole, np.rint(rows), rows))[:, None]

    def gradient(rows: Array) -> Array:
        """A whole number has none, and is given that of a normal."""
        slopes = (rows.mean(axis=0) - rows) / rows.var(axis=0)
        if not whole.all():
            slopes[:, ~whole] = problem.gradient(np.where(whole, np.rint(rows), rows))[1]
        return np.asarray(slopes)

    with np.errstate(all="ignore"):
        return bridge(log_density, z + whole * rng.uniform(-0.5, 0.5, z.shape), rng, gradient)
