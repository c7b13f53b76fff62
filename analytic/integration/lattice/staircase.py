"""Whether a sum of normal CDFs, one for each node, is smooth.

Normals that are narrow beside the gaps between their means add up to a staircase. Two rules with
different nodes then disagree about the sum, which is how it is detected.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from ....problems import Array
from ..integrand import Nodes
from ..rows import runs

_PROBES = np.array([[-1.3], [0], [0.6]])
"""In sd of the heaviest normal. They are uneven, since a step is invisible at its own middle."""
_NEGLIGIBLE = 1e-10
"""Lighter nodes are skipped. A million of them move a gap by 1e-4 at the very most."""


def probe_values(nodes: Nodes, weights: Array, scalars: Sequence[int]) -> Array:
    """Three rows of values in the bulk of these eliminated scalars."""
    shares = weights[:, None] * nodes.state_shares
    heaviest = np.unravel_index(np.nanargmax(shares), shares.shape)
    values = nodes.mean[heaviest] + _PROBES * nodes.std[heaviest]
    return np.asarray(values[:, list(scalars)])


def summed_cdfs(nodes: Nodes, weights: Array, scalars: Sequence[int], values: Array) -> Array:
    """Σ weight × CDF at the `values`, with a first axis for the columns of `weights`."""
    total = np.zeros((weights.shape[1], *values.shape))
    for run in runs(len(weights), 1 + nodes.log_joint.shape[1] * values.size):
        some = nodes[run]
        mean, std = some.mean[:, :, None, list(scalars)], some.std[:, :, None, list(scalars)]
        cdfs = ndtr(np.nan_to_num((values - mean) / std))
        total += np.tensordot(weights[run].T[..., None] * some.state_shares, cdfs)
    return total


def odd_even_gaps(nodes: Nodes, weights: Array, index: Array, scalars: Sequence[int]) -> Array:
    """How far the odd and even nodes along each axis (a row) differ on each scalar's CDF."""
    heavy = weights > _NEGLIGIBLE
    nodes, weights = nodes[heavy], weights[heavy]
    signed = weights[:, None] * (-1.0) ** index[heavy]
    gaps = summed_cdfs(nodes, signed, scalars, probe_values(nodes, weights, scalars))
    return np.asarray(np.abs(gaps).max(axis=1))
