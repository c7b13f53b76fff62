"""The exact distribution of a function that is linear in the Gaussian block.

Given the remaining scalars s, the block is x = m + L w for standard normal w. So

    d = a(s) + b(s)·x   is   Normal(d(m), Σₖ (d(m + Lₖ) − d(m))²),

and its marginal is the mixture of those normals over the cubature of s. A normal outcome with the
mean d and the sd σ(s) only adds σ² to that variance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ...problems import Array
from ...problems.expression import Expression
from ..distributions import Distribution, MixtureDistribution
from ..integration import mean_and_std, runs
from .eliminations.base import Cubature, ScalarMoments
from .eliminations.gaussian import Gaussian
from .eliminations.normal_mixture import NormalMixture
from .integrated import MAX_RESOLUTION, NEGLIGIBLE_WEIGHT, IntegratedPart

_MAX_KEPT = 1e7
"""Nodes × entries: 160 MB of means and sds."""
_MAX_WORK = 2e9
"""Numbers handled, at about 1e8 a second."""
_MAX_PAIRS = 1_000_000
"""The most nodes in a product of the cubatures of independent parts."""
_MAX_SECOND_DIFFERENCE = 1e-7
"""A second difference, as a share of the sd, that is only rounding."""
_WIDE = 0.7
"""Nodes lie at most 0.8 sd apart. So normals this wide, in sd of their means, leave steps of
exp(−2π² (0.7 / 0.8)²) = 3e-7 in their sum."""
_FAR_MASS, _MAX_FAR_SHARE = 1e-7, 1e-3
"""A moment is not established if the lightest nodes, with that mass, hold this share of it. Under a
normal tail they hold about 3e-6 of the variance."""
_MIN_ATOM = 1e-9
"""Less mass than this on normals of no width is the rounding of a scale that is nearly 0."""


def linear_marginals(
    parts: Sequence[IntegratedPart], mean: Expression, sd: Expression | None, entries: Array
) -> dict[int, Distribution]:
    """The distribution of those entries of `mean` that are linear, plus any normal noise."""
    collapsed = parts[0].part.collapsed
    problem, gaussian = collapsed.problem, collapsed.gaussian
    if gaussian is None:
        return {}
    columns = np.arange(problem.size)
    is_normal = np.isin(columns, gaussian.scalars)
    is_remaining = ~np.isin(columns, collapsed.scalars)
    is_discrete = np.isin(columns, problem.columns(*problem.discrete))

    # The cubature is right only for a smooth function of the continuous scalars.
    touched = mean.touches.of_entries(entries)
    allowed = (is_normal & mean.polynomial) | (is_remaining & (mean.smooth | is_discrete))
    # A product of booleans, `touched @ mask`, says which entries touch any scalar in the mask.
    is_candidate = (touched @ is_normal) & ~(touched @ ~allowed)
    if sd:
        in_sd = sd.touches.of_entries(entries)
        is_candidate &= ~(in_sd @ ~(is_remaining & (sd.smooth | is_discrete)))
        touched = touched + in_sd

    varying = [each for each in parts if each.part.names or each.part.discrete.size]
    involved = np.zeros((len(entries), len(varying)), dtype=bool)
    for index, each in enumerate(varying):
        involved[:, index] = touched @ np.isin(columns, each.part.columns)

    found: dict[int, Distribution] = {}
    for chosen in np.unique(involved[is_candidate], axis=0):
        own = entries[is_candidate & (involved == chosen).all(axis=1)]
        cubature = _product([varying[index] for index in np.flatnonzero(chosen)], collapsed.typical)
        if cubature is None:
            continue
        moments = _conditional_moments(gaussian, cubature, mean, sd, own)
        if moments is None:
            continue
        for entry, means, stds, is_linear in zip(own.tolist(), *moments, strict=True):
            marginal = _mixture(gaussian, cubature, means, stds) if is_linear else None
            if marginal:
                found[entry] = marginal
    return found


def _product(parts: Sequence[IntegratedPart], typical: Array) -> Cubature | None:
    """The cubature of several independent parts together; None if it would be too large."""
    points, weights = typical[None], np.ones(1)
    for each in parts:
        if not each.has_cubature:
            return None
        other = each.cubature
        if len(weights) > 1 and len(weights) * len(other.weights) > _MAX_PAIRS:
            return None
        old, new = np.nonzero(np.outer(weights, other.weights) > NEGLIGIBLE_WEIGHT)
        if len(weights) > 1 and len(old) * len(typical) > _MAX_KEPT:
            return None
        points, weights = points[old], weights[old] * other.weights[new]
        points[:, each.part.columns] = other.points[new][:, each.part.columns]
    return Cubature(points, weights / weights.sum(), not any(each.part.names for each in parts))


def _conditional_moments(
    gaussian: Gaussian, cubature: Cubature, mean: Expression, sd: Expression | None, entries: Array
) -> tuple[Array, Array, Array] | None:
    """For each entry: its mean and sd at each node, and whether it proved to be linear."""
    count = len(cubature.weights)
    width = mean.touches.index.size
    steps = _separate_steps(gaussian, mean.touches.of_entries(entries))
    work = count * (gaussian.cost + len(steps) * max(width, gaussian.problem.size))
    if count * len(entries) > _MAX_KEPT or work > _MAX_WORK:
        return None
    direction = np.random.default_rng(0).standard_normal(steps.shape[1])
    means, variances = np.zeros((2, count, len(entries)))
    second_difference = np.zeros(len(entries))
    for rows in runs(count, max(gaussian.memory, width)):
        points = cubature.points[rows].copy()
        normals = gaussian.given(points).normals
        values = []
        for white in np.vstack([0 * direction, direction, -2 * direction, steps]):
            block = normals.mean + normals.colour(white[None])
            points[:, gaussian.scalars] = block @ gaussian.block.to_scalars.T
            values.append(mean.values(points)[:, entries])
        centre, ahead, behind, *stepped = values
        means[rows] = centre
        variances[rows] = sum((each - centre) ** 2 for each in stepped)
        if sd:
            variances[rows] += sd.values(points)[:, entries] ** 2
        # The steps are unequal, so that an odd power does not cancel.
        second_difference += cubature.weights[rows] @ np.abs(2 * ahead + behind - 3 * centre)
    stds = np.sqrt(variances)
    is_linear = (
        second_difference <= _MAX_SECOND_DIFFERENCE * (cubature.weights @ stds)
    ) & np.isfinite(stds).all(axis=0)
    return means.T, stds.T, is_linear


def _separate_steps(gaussian: Gaussian, touched: scipy.sparse.csr_array) -> Array:
    """Rows of w whose effects on an entry have squares that add up to its variance.

    Each dense axis takes a step. Independent axes share one if no entry touches two of them, as in
    the sparse Jacobians of Curtis, Powell and Reid. So a thousand groups' effects need only one.
    """
    block = gaussian.block
    size, dense = len(block.columns), block.dense
    reach = (touched[:, gaussian.scalars] @ abs(block.to_scalars)).tocsc()
    steps = list(np.eye(dense, size))
    shared_steps: list[Array] = []
    moved_by: list[Array] = []  # for each of those, a mask of the entries that it moves
    for axis in range(dense, size):
        moved = reach.indices[reach.indptr[axis] : reach.indptr[axis + 1]]
        if not moved.size:
            continue
        free = (index for index, is_moved in enumerate(moved_by) if not is_moved[moved].any())
        index = next(free, len(shared_steps))
        if index == len(shared_steps):
            shared_steps.append(np.zeros(size))
            moved_by.append(np.zeros(touched.shape[0], dtype=bool))
        shared_steps[index][axis] = 1
        moved_by[index][moved] = True
    return np.array([*steps, *shared_steps])


def _mixture(
    gaussian: Gaussian, cubature: Cubature, means: Array, stds: Array
) -> Distribution | None:
    """Σⱼ weightⱼ Normal(meanⱼ, stdⱼ); None if the nodes are too far apart to resolve it."""
    weights = cubature.weights
    is_atom = stds == 0
    if weights[is_atom].sum() > _MIN_ATOM:  # as for an effect that an indicator switches off
        if is_atom.all() or np.ptp(means[is_atom]) > 0:
            return None
        kept = ~is_atom
        mass = weights[kept].sum()
        rest = Cubature(cubature.points[kept], weights[kept] / mass, cubature.is_discrete)
        slab = _mixture(gaussian, rest, means[kept], stds[kept])
        return slab and MixtureDistribution(
            [math.log1p(-mass), math.log(mass)], [means[is_atom][0], slab]
        )

    stds = np.where(is_atom, stds[~is_atom].min(), stds)
    mean, std = mean_and_std(weights, means, stds)
    if cubature.is_discrete:
        return NormalMixture(weights, means, stds, mean, std)
    moments = ScalarMoments(means, stds, *_established(weights, means, stds, mean, std))
    typical_std = np.exp(weights @ np.log(stds))
    if typical_std >= _WIDE * mean_and_std(weights, means)[1]:
        return NormalMixture(weights, means, stds, moments.mean, moments.std)
    smoothed = gaussian.smoothed_marginal(cubature, moments)
    return smoothed if smoothed.resolution < MAX_RESOLUTION else None


def _established(
    weights: Array, means: Array, stds: Array, mean: float, std: float
) -> tuple[float, float]:
    """The summed mean and sd, with NaN for one that rests on the far tails: it may be infinite."""
    order = np.argsort(weights)
    far = order[weights[order].cumsum() < _FAR_MASS]
    distances = np.hypot(means - mean, stds)
    has_mean, has_variance = (
        weights[far] @ distances[far] ** power <= _MAX_FAR_SHARE * (weights @ distances**power)
        for power in (1, 2)
    )
    return mean if has_mean else math.nan, std if has_mean and has_variance else math.nan
