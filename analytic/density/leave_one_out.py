"""Exact leave-one-out scores: p(yᵢ | the others) = 1 / E[1 / p(yᵢ | parameters)].

Given the remaining scalars, a normal observation's log likelihood is c − ½ (a·w − r)² in the
whitened block w. With the leverage h = |a|², E[1 / p] = exp(−c + ½ r² / (1 − h)) / √(1 − h).
"""

from functools import partial

import numpy as np

from ...problems import Array
from ..integration import Nodes, Quadrature
from ..numerics import finite_or_impossible
from .collapsed import Collapsed
from .gaussian import Gaussians

_MAX_LEVERAGE = 1 - 1e-7
"""Past this an observation alone pins down a parameter, and its score is lost in rounding."""


def leave_one_out(collapsed: Collapsed, quadrature: Quadrature) -> Array | None:
    """Each observation's score; None unless each is normal in one linear function of the block."""
    if not collapsed.problem.observed:
        return None
    logs = quadrature.log_expectations(partial(_log_inverse, collapsed))
    return None if logs is None else -logs


def _log_inverse(collapsed: Collapsed, nodes: Nodes) -> Array:
    """log E[1 / p(yᵢ | parameters) | s], with a row for each node."""
    rest = collapsed.with_states(nodes.s)
    if collapsed.block.variables:
        fits = collapsed.conditionals(rest)
        logs = np.vstack([_over_block(collapsed, rest[rows], given) for rows, given, *_ in fits])
    else:
        logs = -collapsed.problem.log_likelihood(collapsed.points(rest))
    shares = finite_or_impossible(nodes.log_joint - nodes.log_density[:, None])[..., None]
    logs = logs.reshape(*nodes.log_joint.shape, -1)
    return np.asarray(np.logaddexp.reduce(np.where(shares > -np.inf, shares + logs, -np.inf), 1))


def _over_block(collapsed: Collapsed, rest: Array, given: Gaussians) -> Array:
    """The same given a state too, from differences of the log likelihood along the block's axes."""

    def differences(step: Array) -> tuple[Array, Array]:
        up, down = at(given.mean + step), at(given.mean - step)
        return (up - down) / 2, 2 * centre - up - down

    def at(x: Array) -> Array:
        return collapsed.problem.log_likelihood(collapsed.points(rest, x))

    centre, slopes, leverage = at(given.mean), np.zeros(()), np.zeros(())
    for step in given.axes().transpose(1, 0, 2):
        slope, curvature = differences(step)
        slopes, leverage = slopes + slope**2, leverage + curvature
    # With one linear function in it, slope² / curvature is r² along every direction.
    white = np.random.default_rng(0).standard_normal((1, given.mean.shape[1]))
    slope, curvature = differences(given.colour(white))
    mismatch = np.abs(slope**2 * leverage - slopes * curvature)
    allowed = 1e-6 * slopes * curvature + 1e-12 * (1 + np.abs(centre)) * (slopes + slope**2 + 1e-9)
    usable = (mismatch <= allowed) & (leverage < _MAX_LEVERAGE)
    logs = slopes / (2 * (1 - leverage)) - np.log1p(-leverage) / 2 - centre
    return np.where(usable, logs, np.nan)
