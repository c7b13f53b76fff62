"""Between evenly spaced nodes j: Whittaker's cardinal series, f(g) = Σⱼ f(j) sinc(g − j).

Each function takes one index or level, and one row of weights, for each of many series.
"""

import math

import numpy as np
from scipy.special import sici

from ....problems import Array
from ...numerics import find_root


def sinc(index: Array, nodes: Array) -> Array:
    """Each node's share in the series at each index."""
    return np.asarray(np.sinc(index[..., None] - nodes))


def mass_below(index: Array, nodes: Array, weights: Array) -> Array:
    """The integral of the series up to each index."""
    shares = 0.5 + sici(math.pi * (index[..., None] - nodes))[0] / math.pi
    return np.asarray((shares * weights).sum(axis=-1))


def quantiles(levels: Array, nodes: Array, weights: Array) -> Array:
    """The index with this mass below it, for rows of weights that sum to 1."""

    def excess(index: Array, row: Array) -> tuple[Array, Array]:
        density = (sinc(index, nodes) * weights[row]).sum(axis=1)
        return mass_below(index, nodes, weights[row]) - levels[row], density

    # Each node stands for the cell around it, which gives a first guess and a bracket.
    running = weights.cumsum(axis=1)
    rows = np.arange(len(levels))
    cell = (running >= levels[:, None] * running[:, -1:]).argmax(axis=1)
    node = nodes[cell]
    start = node + 0.5 - (running[rows, cell] - levels) / weights[rows, cell]
    # After a Newton step of 1e-3 spacings, the error is about its square.
    return find_root(excess, node - 1.5, node + 1.5, start, xtol=1e-3)
