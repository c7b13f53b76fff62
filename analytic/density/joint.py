"""The joint posterior in its order: s, then the discrete state, then the Gaussian part.

`draw` goes from independent noise to points, and `standard_scores` goes back (Rosenblatt, 1952).
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ...problems import Array
from ..integration import Quadrature, runs
from ..numerics import finite_or_impossible
from .collapsed import Collapsed
from .gaussian import Gaussians

_DIRECT_WORK = 2e7
"""Draws × the cost of a node, past which the block's conditionals are interpolated from a few."""
_MAX_KEPT = 5e7
"""The numbers that those few may hold."""
_MAX_BLUR = 0.1
"""A draw that was rounded by more of its conditional sd than this says nothing of dependence."""


def draw(
    collapsed: Collapsed, quadrature: Quadrature, size: int, rng: np.random.Generator
) -> Array:
    """Independent rows of `points`."""
    s = quadrature.draw(size, rng)
    if len(collapsed.remaining) == collapsed.problem.size:
        return s
    near = quadrature.measurable(s)
    states = collapsed.states[_draw_states(collapsed, quadrature, near, rng)]
    x = np.empty((size, len(collapsed.block.columns)))
    if collapsed.block.variables:
        for rows, given in _conditionals(collapsed, quadrature, np.hstack([near, states])):
            x[rows] = given.mean + given.colour(rng.standard_normal(x[rows].shape))
    return collapsed.points(np.hstack([s, states]), x)


def standard_scores(
    collapsed: Collapsed, quadrature: Quadrature, points: Array, slack: Array
) -> dict[int, Array]:
    """The normal score of each continuous column after the first s, given those before it.

    `slack` is how far rounding may have moved each value. A score is NaN where the draw is
    impossible or too coarsely rounded.
    """
    found, remaining = {}, collapsed.remaining
    if len(remaining) >= 2:
        s, blur = points[:, remaining], slack[:, remaining]
        spreads = [np.ptp(each.ppf([0.25, 0.75])) for each in quadrature.marginals]
        room = np.minimum(spreads, np.abs(s[:, None] - collapsed.bounds).min(axis=1))
        # Leaving out only the blurred draws would choose them by their value, and bias the rest.
        # So all are scored, unless one in a hundred is blurred, and then none is.
        if (blur > _MAX_BLUR / 10 * room).mean() < 0.01:
            scores = ndtri(quadrature.levels(s).clip(1e-9, 1 - 1e-9))
            found |= dict(zip(remaining[1:], scores.T[1:], strict=True))
    if collapsed.block.variables:
        block = collapsed.block
        # Each entry is named after the scalar that it moves the most.
        named = block.scalars[np.asarray(abs(block.to_scalars).argmax(axis=0)).ravel()]
        white = _whitened(collapsed, quadrature, points, slack)
        found |= dict(zip(named.tolist(), white.T, strict=True))
    return found


def _whitened(collapsed: Collapsed, quadrature: Quadrature, points: Array, slack: Array) -> Array:
    block, s = collapsed.block, points[:, collapsed.remaining]
    white = np.full((len(points), len(block.columns)), np.nan)
    usable = np.flatnonzero((quadrature.measurable(s) == s).all(axis=1))
    rest = points[usable][:, collapsed.remaining + collapsed.discrete]
    x = collapsed.problem.unconstrain(points[usable])[:, block.columns]
    signs = np.random.default_rng(0).choice([-1, 1], len(block.columns))
    blur = slack[usable][:, block.scalars] @ abs(block.to_scalars) * signs
    for rows, given in _conditionals(collapsed, quadrature, rest) if usable.size else ():
        scores = given.whiten(x[rows])
        moved = np.abs(given.whiten(x[rows] + blur[rows]) - scores)
        white[usable[rows]] = np.where(moved < _MAX_BLUR, scores, np.nan)
    return white


def _draw_states(
    collapsed: Collapsed, quadrature: Quadrature, s: Array, rng: np.random.Generator
) -> Array:
    """The index of a state for each s."""
    count, picks = len(collapsed.states), np.zeros(len(s), dtype=int)
    if count == 1:
        return picks
    if not collapsed.remaining:
        return rng.choice(count, len(s), p=quadrature.nodes.state_shares[0])
    for run in runs(len(s), count * collapsed.problem.size):
        log_joint = finite_or_impossible(collapsed(s[run]).log_joint)
        picks[run] = (log_joint + rng.gumbel(size=log_joint.shape)).argmax(axis=1)
    return picks


def _conditionals(
    collapsed: Collapsed, quadrature: Quadrature, rest: Array
) -> Iterator[tuple[slice, Gaussians]]:
    """The block's distribution given each row, in runs."""
    if not rest.shape[1]:
        only = next(collapsed.conditionals(rest[:1]))[1]
        return ((rows, only) for rows in collapsed.chunks(len(rest)))
    costly = len(rest) * collapsed.cost > _DIRECT_WORK and not collapsed.discrete
    stencil = quadrature.stencil(rest) if costly else None
    if stencil and len(stencil[0]) < min(len(rest), _MAX_KEPT / collapsed.guess.root.size):
        _, parts, logs, _ = zip(*collapsed.conditionals(stencil[0]), strict=True)
        if np.isfinite(np.concatenate(logs)).all():
            few = Gaussians.joined(parts)
            return ((rows, few.blended(stencil[1][rows])) for rows in collapsed.chunks(len(rest)))
    return (found[:2] for found in collapsed.conditionals(rest))
