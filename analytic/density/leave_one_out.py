"""Exact leave-one-out scores: p(yᵢ | the others) = 1 / E[1 / p(yᵢ | s, the others)].

The expectation is over the posterior of the scalars s that remain. Given those, each elimination
knows how to leave one of its own observations out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...problems import Array
from ...problems.factors import Factor
from ..integration import Nodes, runs
from ..numerics import finite_or_impossible
from .integrated import IntegratedPart
from .part import Part

_MAX_WORK = 5e9
"""Nodes × observations × the evaluations of each: under a minute."""
_UNKNOWN = -1
"""In place of a part's index, for an observation whose part cannot be told."""


def leave_one_out(parts: Sequence[IntegratedPart]) -> Array | None:
    """Each observation's score; None if one of them cannot be established."""
    problem = parts[0].part.problem
    named = {factor.name: factor for factor in problem.factors}
    unknown = Factor.of_everything(problem.size)
    factors = [named.get(name, replace(unknown, name=name)) for name in problem.observed]
    owner = np.concatenate([_part_of_each_observation(parts, factor) for factor in factors])
    if (owner == _UNKNOWN).any():
        return None
    scores = np.empty(len(owner))
    for index in np.unique(owner):
        part, quadrature = parts[index].part, parts[index].quadrature
        # The density may read its rows only once, as a triangular matrix, but a score reads each.
        # So the work is counted in evaluations of the density, and not by their cost.
        evaluations = part.cost / problem.cost
        if len(getattr(quadrature, "weights", ())) * len(owner) * evaluations > _MAX_WORK:
            return None
        logs = quadrature.log_expectations(partial(_log_inverse, part, factors, owner == index))
        if logs is None:
            return None
        scores[owner == index] = -logs
    return scores


def _part_of_each_observation(parts: Sequence[IntegratedPart], factor: Factor) -> Array:
    """The index of the part that each observation depends on. One that has none takes the first."""
    problem = parts[0].part.problem
    part_of_scalar = np.zeros(problem.size, dtype=int)
    for index, each in enumerate(parts):
        part_of_scalar[each.part.columns] = index
    part_of_set = factor.touches.sets.multiply(part_of_scalar).max(axis=1).toarray()
    owners = part_of_set[factor.touches.index.ravel()]
    count = problem.observations[factor.name]
    # An entry that is a normal vector is one observation for each of its values.
    if count == factor.size or problem.observed[factor.name].ndim > 1:
        return np.repeat(owners, count // max(factor.size, 1))
    # Where some values are missing, nothing says how many of the others each vector has.
    return np.full(count, owners[0] if (owners == owners[0]).all() else _UNKNOWN)


def _log_inverse(part: Part, factors: Sequence[Factor], wanted: Array, nodes: Nodes) -> Array:
    """log E[1 / p(yᵢ | s, k, the others) | s] over the states k, with a row for each node."""
    log_shares = finite_or_impossible(nodes.log_joint - nodes.log_density[:, None])[..., None]
    results = []
    for rows in runs(len(nodes.s), len(part.states) * len(wanted)):
        points = part.with_states(nodes.s[rows])[0]
        shares = log_shares[rows]
        logs = np.hstack([_log_predictive(part, factor, points) for factor in factors])
        logs = logs[:, wanted].reshape(*shares.shape[:2], -1)
        terms = np.where(shares > -np.inf, shares - logs, -np.inf)
        results.append(np.logaddexp.reduce(terms, axis=1))
    return np.concatenate(results)


def _log_predictive(part: Part, factor: Factor, points: Array) -> Array:
    """log p(yᵢ | s, k, the others) for each observation of one outcome."""
    problem = part.problem
    block = part.collapsed.block_touching(factor)
    if block is None:
        return problem.log_likelihood_of(points, factor.name)
    conditionals = block.in_runs(points)
    logs = np.vstack([each.log_predictive(factor, points[rows]) for rows, each in conditionals])
    shape = len(points), problem.observations[factor.name]
    return logs if logs.shape == shape else np.full(shape, np.nan)
