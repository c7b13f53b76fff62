"""The exact covariance of a model's scalars, by the law of total covariance.

    Cov(x) = Cov(E[x | s]) + E[Cov(x | s)]

Both are sums over the cubature of s. Given s, two blocks are independent, and so are the scalars
of one block unless it is Gaussian or a Dirichlet vector. Two parts are independent outright.
"""

from collections.abc import Sequence

import numpy as np

from ...problems import Array
from .eliminations.base import Conditional, Elimination
from .eliminations.gaussian import Gaussian, GaussianConditional
from .integrated import IntegratedPart


def covariance(parts: Sequence[IntegratedPart]) -> Array | None:
    """The matrix, but for its diagonal; None if a scalar is an unobserved outcome."""
    collapsed = parts[0].part.collapsed
    if collapsed.leaves:
        return None
    matrix = np.zeros((collapsed.problem.size, collapsed.problem.size))
    for each in parts:
        if len(each.part.columns) > 1:
            own = np.ix_(each.part.columns, each.part.columns)
            matrix[own] = _of_part(each)[own]
    return matrix


def _of_part(integrated: IntegratedPart) -> Array:
    """A matrix over all the scalars, of which only the part's own entries are right."""
    cubature, collapsed = integrated.cubature, integrated.part.collapsed
    weights = cubature.weights
    means = cubature.points.copy()
    within = np.zeros((means.shape[1], means.shape[1]))
    for block in collapsed.blocks:
        if not np.isin(block.scalars, integrated.part.columns).any():
            continue
        for rows, conditional in block.in_runs(cubature.points):
            means[rows, block.scalars] = conditional.moments()[0]
            within[np.ix_(block.scalars, block.scalars)] += _within(
                block, conditional, weights[rows]
            )
    centred = means - weights @ means
    return np.asarray(within + (centred.T * weights) @ centred)


def _within(block: Elimination, conditional: Conditional, weights: Array) -> Array:
    """The weighted sum of a block's conditional covariances."""
    if isinstance(block, Gaussian) and isinstance(conditional, GaussianConditional):
        normals, to_scalars = conditional.normals, block.block.to_scalars
        # Σ weight × L Lᵀ, first over the dense columns of L and then over the diagonal ones.
        weighted = normals.cholesky * weights[:, None, None]
        free = np.tensordot(weighted, normals.cholesky, ([0, 2], [0, 2]))
        free += np.diag(np.append(np.zeros(normals.dense), weights @ normals.own_sd**2))
        return np.asarray(to_scalars @ free @ to_scalars.T)

    matrix = np.zeros((len(block.scalars), len(block.scalars)))
    (variable,) = (each for each in block.problem.parameters if each.name in block.variables)
    if variable.support.simplex:
        # A Dirichlet's covariance is (diag(m) − m mᵀ) / (Σ α + 1). Its trace gives that divisor.
        means, stds = conditional.moments()
        for vector in np.arange(variable.size).reshape(-1, variable.shape[-1]):
            m = means[:, vector]
            scale = (stds[:, vector] ** 2).sum(axis=1) / (m * (1 - m)).sum(axis=1)
            matrix[np.ix_(vector, vector)] = -(m.T * weights * scale) @ m
    return matrix
