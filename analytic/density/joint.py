"""Draws from the joint posterior, by the chain rule, and their Rosenblatt transform.

    p(s | data) p(discrete states | s, data) p(blocks | s, states, data) p(leaves | all the rest)

`draw` goes from independent noise to points, and `normal_scores` goes back.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import ndtri

from ...problems import Array
from ..integration import runs
from ..numerics import finite_or_impossible
from .eliminations.base import Conditional, Elimination
from .eliminations.gaussian import MAX_BLUR, Gaussian, GaussianConditional
from .integrated import IntegratedPart

_DIRECT_WORK = 2e7
"""Draws × the cost of a point: a fifth of a second, past which interpolating is worth a try."""
_MAX_KEPT = 5e7
"""The numbers (400 MB) that the conditionals from which others are interpolated may hold."""
_MAX_BLURRED = 0.01
"""Leaving out only the blurred draws would choose them by their value, and bias the rest. So all
are scored unless this share of them is blurred, and then none is."""
_LEAST_LEVEL = 1e-9
"""The quadrature's CDFs say nothing of a smaller tail."""


def draw(parts: Sequence[IntegratedPart], size: int, rng: np.random.Generator) -> Array:
    """Independent points."""
    collapsed = parts[0].part.collapsed
    points = np.tile(collapsed.typical, (size, 1))
    measurable = points.copy()
    for each in parts:
        columns = np.setdiff1d(each.part.columns, collapsed.scalars).astype(int)
        drawn, near = draw_remaining(each, size, rng)
        points[:, columns], measurable[:, columns] = drawn[:, columns], near[:, columns]
    for block in collapsed.blocks:
        for rows, conditional in _conditionals(parts, block, measurable):
            points[rows, block.scalars] = conditional.draw(rng)
    for leaf in collapsed.leaves:
        points[:, leaf.scalars] = leaf.draw(points, rng)
    return points


def draw_remaining(
    integrated: IntegratedPart, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Points with a part's s and state drawn, and the nearest at which its blocks are known."""
    part, quadrature = integrated.part, integrated.quadrature
    s = quadrature.draw(size, rng)
    near = quadrature.measurable(s) if part.node_size > 1 else s
    picks = np.zeros(size, dtype=int)
    if len(part.states) > 1 and not part.names:
        picks = rng.choice(len(part.states), size, p=quadrature.nodes.state_shares[0])
    elif len(part.states) > 1:
        for rows in runs(size, len(part.states) * part.problem.size):
            log_joint = finite_or_impossible(part.log_joint(near[rows]))
            # The Gumbel-max trick draws a state from its unnormalised log probability.
            picks[rows] = (log_joint + rng.gumbel(size=log_joint.shape)).argmax(axis=1)
    return part.points(s, part.states[picks])[0], part.points(near, part.states[picks])[0]


def normal_scores(
    parts: Sequence[IntegratedPart], points: Array, slack: Array, rng: np.random.Generator
) -> Array:
    """The normal score of each scalar, given those before it; NaN where it has none.

    `slack` is how far rounding may have moved each value. A draw that is impossible, or too
    coarsely rounded, has no score. Nor has a discrete state, or a part's only continuous scalar,
    which needs no more than its marginal.
    """
    collapsed = parts[0].part.collapsed
    scores = np.full(points.shape, np.nan)
    usable = np.isfinite(points).all(axis=1)
    for each in parts:
        part, s = each.part, each.part.coordinates(points)
        if part.node_size > 1:
            usable &= (each.quadrature.measurable(s) == s).all(axis=1)
        if len(part.names) > 1 and not _is_blurred(each, s, part.coordinates(points + slack)):
            levels = each.quadrature.levels(np.nan_to_num(s)).clip(_LEAST_LEVEL, 1 - _LEAST_LEVEL)
            scores[:, part.named_columns] = ndtri(levels)
    if not usable.any():
        return scores

    points, slack, given_all = points[usable], slack[usable], scores[usable]
    for block in collapsed.blocks:
        values, blur = points[:, block.scalars], slack[:, block.scalars]
        for rows, conditional in _conditionals(parts, block, collapsed.filled(points)):
            given_all[rows, block.scalars] = conditional.scores(values[rows], blur[rows], rng)
    for leaf in collapsed.leaves:
        given_all[:, leaf.scalars] = leaf.scores(points, rng)
    scores[usable] = given_all
    return scores


def _is_blurred(integrated: IntegratedPart, s: Array, moved: Array) -> bool:
    """Whether rounding moves the draws by much, beside their spread or their room at a bound."""
    spreads = [np.ptp(each.ppf([0.25, 0.75])) for each in integrated.quadrature.marginals]
    room = np.minimum(spreads, np.abs(s[:, None] - integrated.part.bounds).min(axis=1))
    # The limit is a tenth of a block's, since a conditional can be narrower than its marginal.
    is_sharp = np.abs(moved - s) <= MAX_BLUR / 10 * room
    return bool((~is_sharp).mean() >= _MAX_BLURRED)


def _conditionals(
    parts: Sequence[IntegratedPart], block: Elimination, points: Array
) -> Iterator[tuple[slice, Conditional]]:
    """The block's distribution given each point, in runs.

    A normal distribution moves smoothly with s, so many can be interpolated from a few.
    """
    if isinstance(block, Gaussian) and len(points) * block.cost > _DIRECT_WORK:
        few, weights = _stencil(parts, points)
        if weights is not None and len(few) < min(len(points), _MAX_KEPT / block.memory):
            known = GaussianConditional.joined([block.given(few[rows]) for rows in block.runs(few)])
            if np.isfinite(known.log_marginal).all():
                return (
                    (rows, known.interpolated(weights[rows], points[rows]))
                    for rows in block.runs(points)
                )
    return block.in_runs(points)


def _stencil(parts: Sequence[IntegratedPart], points: Array) -> tuple[Array, Any]:
    """A few points, and a sparse matrix that carries a smooth function from them to these."""
    continuous = [each for each in parts if each.part.names]
    if not continuous:
        few, index = np.unique(points, axis=0, return_inverse=True)
        return few, scipy.sparse.eye_array(len(few), format="csr")[index.ravel()]
    part, quadrature = continuous[0].part, continuous[0].quadrature
    is_smooth = len(continuous) == 1 and not any(each.part.discrete.size for each in parts)
    stencil = quadrature.stencil(part.coordinates(points)) if is_smooth else None
    if stencil is None:
        return points, None
    nodes, weights = stencil
    return part.points(nodes, part.states[0])[0], weights
