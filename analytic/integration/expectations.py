"""Expectations of many positive functions, each of which may have its mass off the lattice."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ...problems import Array
from .integrand import Integrand, Nodes
from .lattice import Lattice, NotSmooth
from .rows import runs

LogFunctions = Callable[[Nodes], Array]
"""The logs of many positive functions of s, with a row for each node."""

_MAX_WORK = 5e9
"""Nodes × the numbers handled at each: under a minute."""
_TOLERANCE = 1e-6
"""The share of any function's integral that may lie on the lattice's lightest nodes."""
_MAX_ROUNDS = 4


def log_expectations(integrand: Integrand, lattice: Lattice, log_f: LogFunctions) -> Array | None:
    """log E[f(s)] for each function; None if one of them cannot be established."""
    held, log_integral = lattice.weights > 0, lattice.log_integral
    nodes, max_nodes = lattice.nodes[held], 4 * int(held.sum()) + 2000
    if np.isneginf(nodes.log_joint).any():  # the data may bound a parameter
        return None
    if 2 * held.sum() * integrand.cost > _MAX_WORK:
        return None
    for _ in range(_MAX_ROUNDS):
        log_weights = nodes.log_density + lattice.points(lattice.index[held])[1] - log_integral
        light = lattice.weights[held] < 1e-10 * lattice.weights.max()
        odd = (lattice.index[held] % 2 == 1).T
        subsets = [np.ones_like(light), light, *odd]
        total, *parts = _sums(log_f, integrand.cost, nodes, log_weights, subsets)
        if not np.isfinite(total).all():
            return None
        at_edge, *halves = np.exp(np.array(parts) - total)
        if at_edge.max() < _TOLERANCE and np.abs(np.array(halves) - 0.5).max() < 100 * _TOLERANCE:
            return np.asarray(total)

        # The next lattice is laid under the mixture of all the densities f × p / E[f].
        def mixture(s: Array, total: Array = total) -> Nodes:
            found = integrand(s)
            gain = logsumexp(log_f(found) - total, axis=1)
            return replace(found, log_joint=found.log_joint + gain[:, None])

        start = replace(lattice.mass, s=lattice.mass.s[:1])
        start = replace(start, log_density=mixture(start.s).log_density)
        try:
            lattice = Lattice(mixture, start, np.zeros(1), max_nodes)
        except NotSmooth:
            return None
        held = lattice.weights > 0
        nodes = integrand(lattice.nodes.s[held])
    return None


def _sums(
    log_f: LogFunctions, cost: int, nodes: Nodes, log_weights: Array, subsets: list[Array]
) -> Array:
    """log Σ weight × f over each subset of the nodes, for each function."""
    sums = np.array(-np.inf)
    for run in runs(len(nodes.s), cost):
        terms = log_weights[run, None] + log_f(nodes[run])
        # Far out in a funnel, rounding can spoil a node that has no weight to speak of.
        terms[np.isnan(terms) & (log_weights[run, None] < -20)] = -np.inf
        sums = np.logaddexp(sums, [np.logaddexp.reduce(terms[each[run]]) for each in subsets])
    return sums
