"""The trapezoid rule in up to four dimensions, on only the nodes that matter.

    ∫ p(s) ds ≈ Σ p(s(g)) × the volume of the cell at g,  over whole-number indices g

On a smooth density its error falls geometrically with the spacing. The nodes are found by a flood
fill, outwards from some seeds, so that the lattice takes the density's own shape.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ....problems import Array
from ....problems.caching import cached_property
from ...numerics import finite_or_impossible
from ..integrand import Integrand, Nodes
from ..rows import runs
from .frame import Frame

_SMALL_BATCH = 64
"""The fill takes several steps at once while they add fewer nodes, which cost less than a call."""
_MAX_STEPS_AT_ONCE = 4
"""Each further step may evaluate a layer of nodes that proves not to matter."""


class NotSmooth(Exception):
    """No lattice that can be afforded resolves the density."""


@dataclass(frozen=True)
class Extent:
    """How far a lattice spreads."""

    depth: float
    """It stops at nodes this many nats less important than the heaviest."""
    orders: Array
    """The highest moment of each scalar, and then of each eliminated one, that it must hold."""
    max_nodes: int


@dataclass(frozen=True)
class _Layer:
    """The nodes of one step of the fill, with the fields of `Lattice`."""

    index: Array
    nodes: Nodes
    log_terms: Array
    log_importance: Array


@dataclass(frozen=True)
class Lattice:
    """Nodes at whole-number indices, with the probability that each stands for."""

    frame: Frame
    index: Array
    nodes: Nodes
    log_terms: Array
    """The log of each node's term in the integral."""
    log_importance: Array
    """The same in the scalars' highest moments, taken together."""
    outer: Array
    """Which nodes were too light for the fill to go on from."""

    @cached_property
    def log_integral(self) -> float:
        return float(logsumexp(self.log_terms))

    @cached_property
    def weights(self) -> Array:
        return np.asarray(np.exp(self.log_terms - self.log_integral))

    def lines(self, axis: int) -> Array:
        """For each node, the number of the line along `axis` on which it lies."""
        others = _keys(self.index) - self.index[:, axis] * _strides(self.index.shape[1])[axis]
        return np.asarray(np.unique(others, return_inverse=True)[1])

    def beside_unknown(self) -> Array:
        """Which nodes have a neighbour where the density is not known, as in a funnel's neck."""
        keys = _keys(self.index)
        unknown = keys[np.isnan(self.nodes.log_density)]
        return np.isin(keys, _neighbours(unknown, self.index.shape[1]))


def fill(integrand: Integrand, frame: Frame, seeds: Array, extent: Extent) -> Lattice:
    """Evaluate the nodes nearest to rows of s, and then the neighbours of every node that matters.

    The first seed is the highest peak.

    Raises
    ------
    NotSmooth
        If that takes too many nodes.
    """
    size = seeds.shape[1]
    start = np.rint(frame.indices(seeds))
    if not (np.abs(start) < _max_index(size)).all():
        raise NotSmooth
    known = new = np.unique(_keys(start.astype(np.int64)))
    peak = integrand(seeds[:1])
    layers: list[_Layer] = []
    top = -np.inf
    while new.size:
        index = _indices(new, size)
        if len(known) > extent.max_nodes or np.abs(index).max() > _max_index(size):
            raise NotSmooth
        s, log_volume = frame.points(index)
        nodes = Nodes.joined([integrand(s[run]) for run in runs(len(s), integrand.node_size)])
        log_terms = finite_or_impossible(nodes.log_density + log_volume)
        log_importance = log_terms + _log_moments(nodes, peak, frame.widths, extent.orders)
        layers.append(_Layer(index, nodes, log_terms, log_importance))
        top = max(top, log_terms.max())
        new = _next_layers(new[log_importance > top - extent.depth], known, size)
        known = np.sort(np.append(known, new), kind="stable")  # which merges two sorted runs
    if top == -np.inf:
        raise NotSmooth
    log_importance = np.concatenate([layer.log_importance for layer in layers])
    return Lattice(
        frame,
        np.concatenate([layer.index for layer in layers]),
        Nodes.joined([layer.nodes for layer in layers]),
        np.concatenate([layer.log_terms for layer in layers]),
        log_importance,
        outer=log_importance <= top - extent.depth,
    )


def _log_moments(nodes: Nodes, peak: Nodes, widths: Array, orders: Array) -> Array:
    """log of the mean over the scalars of (1 + z²)^(order / 2), for z in sd from the peak."""
    state = peak.log_joint[0].argmax()
    own = ((nodes.s - peak.s) / widths) ** 2
    given = ((nodes.mean - peak.mean[0, state]) ** 2 + nodes.std**2) / peak.std[0, state] ** 2
    eliminated = np.einsum("nk,nke->ne", nodes.state_shares, given)
    squares = np.nan_to_num(np.hstack([own, eliminated]), posinf=0)
    return np.asarray(np.log(((1 + squares) ** (orders / 2)).mean(axis=1)))


def _next_layers(frontier: Array, known: Array, size: int) -> Array:
    """The keys next to the frontier that are not among the sorted `known` ones."""
    found = frontier[:0]
    for _ in range(_MAX_STEPS_AT_ONCE):
        near = np.unique(_neighbours(frontier, size))
        place = known.searchsorted(near).clip(None, len(known) - 1)
        frontier = near[known[place] != near]
        found = np.union1d(found, frontier) if found.size else frontier
        if len(found) >= _SMALL_BATCH:
            break
    return found


def _neighbours(keys: Array, size: int) -> Array:
    strides = _strides(size)
    return np.asarray((keys + np.append(strides, -strides)[:, None]).ravel())


def _strides(size: int) -> Array:
    """A node's key is one whole number, whose digits in a large base are its indices."""
    return np.asarray(_base(size) ** np.arange(size, dtype=np.int64))


def _base(size: int) -> int:
    """All the digits fit in an int64, and 2²⁰ indices are more than one axis can afford."""
    return int(2 ** min(60 // size, 20))


def _max_index(size: int) -> int:
    """It leaves room for the next steps of the fill, so that no digit carries into another."""
    return _base(size) // 2 - 2 * _MAX_STEPS_AT_ONCE


def _keys(index: Array) -> Array:
    size = index.shape[1]
    return np.asarray((index + _base(size) // 2) @ _strides(size))


def _indices(keys: Array, size: int) -> Array:
    return np.asarray(keys[:, None] // _strides(size) % _base(size) - _base(size) // 2)
