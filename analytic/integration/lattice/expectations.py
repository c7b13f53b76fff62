"""Expectations of many positive functions, each of which may have its mass off the lattice.

Leaving out an outlier, for one, moves a scale to where the posterior has no nodes. The lattice is
then laid again under the mixture of all the densities f × p / E[f], until it resolves each.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from ....problems import Array
from ..integrand import Integrand, Nodes, PlainIntegrand
from ..rows import runs
from .flood_fill import Extent, Lattice, NotSmooth
from .refinement import Accuracy, KnownPoints, resolve

NodeFunctions = Callable[[Nodes], Array]
"""The logs of many positive functions of s, with a row for each node."""

_MAX_WORK = 5e9
"""Nodes × their cost: under a minute."""
_MAX_ROUNDS = 4
"""Each round costs a whole lattice, and the first new one should already cover every function."""
_REFINEMENT = 1.3
"""Of an axis whose odd and even nodes disagree. For a normal density it raises their gap to the
power 1.3² = 1.7."""
_LOG_NEGLIGIBLE = -20
"""A node with a lower log weight holds under 2e-9 of the mass."""


def log_expectations(
    integrand: Integrand, lattice: Lattice, accuracy: Accuracy, log_f: NodeFunctions
) -> Array | None:
    """log E[f(s)] for each function; None if one of them cannot be established."""
    log_integral = lattice.log_integral
    held = lattice.weights > 0
    nodes = lattice.nodes[held]
    count = len(nodes.s)
    if np.isneginf(nodes.log_joint).any():  # the data may bound a parameter
        return None
    if 2 * count * integrand.cost > _MAX_WORK:
        return None
    # A function that needs many times the posterior's own nodes is given up: it may have no mean.
    max_nodes = min(8 * count + 2000, int(_MAX_WORK / integrand.cost))
    extent = Extent(accuracy.depth, np.zeros(1), max_nodes)
    for _ in range(_MAX_ROUNDS):
        index = lattice.index[held]
        log_weights = nodes.log_density + lattice.frame.points(index)[1] - log_integral
        subsets = [np.ones(len(index), dtype=bool), lattice.outer[held], *(index % 2 == 1).T]
        total, *parts = _sums(log_f, integrand.cost, nodes, log_weights, subsets)
        if not np.isfinite(total).all():
            return None
        # Each sum has converged if little of it is on the outer nodes, and half on the odd ones.
        on_outer, *on_odd = np.exp(np.array(parts) - total)
        unbalanced = np.abs(np.array(on_odd) - 0.5).max(axis=1) > accuracy.odd_even
        if on_outer.max() < 10 * accuracy.tolerance and not unbalanced.any():
            return np.asarray(total)

        mixture = _mixture(integrand, log_f, total)
        peak = nodes.s[log_weights.argmax(), None]
        frame = lattice.frame.finer(np.where(unbalanced, _REFINEMENT, 1))
        try:
            seen = KnownPoints(peak, mixture.log_density(peak))
            lattice = resolve(mixture, frame, seen, accuracy, extent).lattice
        except NotSmooth:
            return None
        held = lattice.weights > 0
        nodes = integrand(lattice.nodes.s[held])
    return None


def _mixture(integrand: Integrand, log_f: NodeFunctions, log_means: Array) -> Integrand:
    def log_density(s: Array) -> Array:
        parts = []
        for run in runs(len(s), integrand.cost):
            nodes = integrand(s[run])
            parts.append(nodes.log_density + logsumexp(log_f(nodes) - log_means, axis=1))
        return np.concatenate(parts)

    return PlainIntegrand(log_density, integrand.names, integrand.bounds, integrand.cost)


def _sums(
    log_f: NodeFunctions, cost: int, nodes: Nodes, log_weights: Array, subsets: list[Array]
) -> Array:
    """log Σ weight × f over each subset of the nodes, for each function."""
    sums = np.array(-np.inf)
    for run in runs(len(nodes.s), cost):
        terms = log_weights[run, None] + log_f(nodes[run])
        # Far out in a funnel, rounding can spoil a node that has no weight to speak of.
        terms[np.isnan(terms) & (log_weights[run, None] < _LOG_NEGLIGIBLE)] = -np.inf
        top = np.nan_to_num(terms.max(axis=0), neginf=0)
        shares = np.array([each[run] for each in subsets]) @ np.exp(terms - top)
        sums = np.logaddexp(sums, top + np.log(shares))
    return sums
