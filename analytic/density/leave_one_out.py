"""Exact leave-one-out scores: p(yᵢ | the others) = 1 / E[1 / p(yᵢ | parameters)].

Given the remaining scalars, a normal observation's log likelihood is c − ½ (a·w − r)² in the
whitened block w. With the leverage h = |a|², E[1 / p] = exp(−c + ½ r² / (1 − h)) / √(1 − h).
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ...problems import Array
from ..numerics import finite_or_impossible
from .collapsed import Collapsed, Nodes
from .gaussian import Gaussians
from .lattice import Lattice, NotSmooth
from .quadrature import NothingRemains, OnLattice, Quadrature
from .rows import runs

_MAX_WORK = 5e9
"""Nodes × the numbers handled at each: under a minute."""
_MAX_LEVERAGE = 1 - 1e-7
"""Past this an observation alone pins down a parameter, and its score is lost in rounding."""
_TOLERANCE = 1e-6
"""The share of any observation's integral that may lie on the lattice's lightest nodes."""
_MAX_ROUNDS = 4


def leave_one_out(collapsed: Collapsed, quadrature: Quadrature) -> Array | None:
    """Each observation's score; None unless each is normal in one linear function of the block."""
    if not isinstance(quadrature, NothingRemains | OnLattice) or not collapsed.problem.observed:
        return None
    if np.isneginf(quadrature.nodes.log_joint).any():  # the data may bound a parameter
        return None
    if 2 * len(quadrature.weights) * collapsed.cost > _MAX_WORK:
        return None
    if isinstance(quadrature, NothingRemains):
        scores = -_log_inverse(collapsed, quadrature.nodes)[0]
        return scores if np.isfinite(scores).all() else None

    # Leaving out an outlier moves the scales off the lattice. The next lattice is then laid
    # under the mixture of all the leave-one-out posteriors, until every one is resolved.
    lattice = quadrature.lattice
    for again in range(_MAX_ROUNDS):
        held = lattice.weights > 0
        nodes = collapsed(lattice.nodes.s[held]) if again else quadrature.nodes
        log_weights = nodes.log_density + lattice.points(lattice.index[held])[1]
        log_weights -= quadrature.log_integral
        light = lattice.weights[held] < 1e-10 * lattice.weights.max()
        odd = (lattice.index[held] % 2 == 1).T
        total, *parts = _sums(collapsed, nodes, log_weights, [light | True, light, *odd])
        if not np.isfinite(total).all():
            return None
        at_edge, *halves = np.exp(np.array(parts) - total)
        if at_edge.max() < _TOLERANCE and np.abs(np.array(halves) - 0.5).max() < 100 * _TOLERANCE:
            return np.asarray(-total)

        def mixture(s: Array, total: Array = total) -> Nodes:
            found = collapsed(s)
            gain = logsumexp(_log_inverse(collapsed, found) - total, axis=1)
            return replace(found, log_joint=found.log_joint + gain[:, None])

        start = replace(lattice.mass, s=lattice.mass.s[:1])
        start = replace(start, log_density=mixture(start.s).log_density)
        try:
            lattice = Lattice(mixture, start, np.zeros(1), 4 * len(quadrature.weights) + 2000)
        except NotSmooth:
            return None
    return None


def _sums(collapsed: Collapsed, nodes: Nodes, log_weights: Array, subsets: list[Array]) -> Array:
    """log Σ weight × E[1 / p] over each subset of the nodes, for each observation."""
    sums = np.array(-np.inf)
    for run in runs(len(nodes.s), collapsed.cost):
        terms = log_weights[run, None] + _log_inverse(collapsed, nodes[run])
        # Far out in a funnel, rounding can spoil a node that has no weight to speak of.
        terms[np.isnan(terms) & (log_weights[run, None] < -20)] = -np.inf
        sums = np.logaddexp(sums, [np.logaddexp.reduce(terms[each[run]]) for each in subsets])
    return sums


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
