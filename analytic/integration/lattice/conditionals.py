"""Between the nodes of a lattice: each index's distribution given the earlier ones.

The weights are carried from the nodes j to any index g by Whittaker's cardinal series,

    f(g) = Σⱼ f(j) sinc(g − j),

applied along each earlier axis to their square root. That is smoother than the weights themselves
(for a normal density its aliasing is the square of theirs), and squared again it is never negative.
"""

from dataclasses import dataclass

import numpy as np

from ....problems import Array
from ..rows import runs
from ..spectral.cardinal import mass_below, quantiles, sinc


@dataclass(frozen=True)
class _Level:
    """The marginal weights of the first few indices, as a row for each distinct earlier part."""

    along: Array
    """The distinct values of the last of those indices."""
    roots: Array
    """The square roots of the weights."""
    row: Array
    column: Array
    """The cells that hold any weight. They are the rows of the next level."""


class Conditionals:
    """The chain of conditional distributions of the indices, for nodes with these weights."""

    def __init__(self, index: Array, weights: Array) -> None:
        self._levels = []
        row = np.zeros(len(index), dtype=int)
        for values in index.T:
            along, column = np.unique(values, return_inverse=True)
            cells, row = np.unique(row * len(along) + column, return_inverse=True)
            rows, columns = np.divmod(cells, len(along))
            roots = np.zeros((rows[-1] + 1, len(along)))
            roots[rows, columns] = np.sqrt(np.bincount(row, weights))
            self._levels.append(_Level(along, roots, rows, columns))

    def weights(self, index: Array) -> Array:
        """The weight that a node would have at each row of indices."""
        along = self._levels[-1].along
        roots = self._roots(index[:, :-1]) * sinc(index[:, -1], along)
        return np.asarray(roots.sum(axis=1) ** 2)

    def cdf(self, index: Array) -> Array:
        """P(the last of these indices ≤ its value | the earlier ones), for each row."""
        along, weights = self._given(index[:, :-1])
        return mass_below(index[:, -1], along, weights).clip(0, 1)

    def quantile(self, earlier: Array, levels: Array) -> Array:
        """The inverse of `cdf`."""
        return quantiles(levels, *self._given(earlier))

    def _given(self, earlier: Array) -> tuple[Array, Array]:
        """The next index's values, and a row of their probabilities for each row of `earlier`."""
        weights = self._roots(earlier) ** 2
        return self._levels[earlier.shape[1]].along, weights / weights.sum(axis=1, keepdims=True)

    def _roots(self, earlier: Array) -> Array:
        roots = self._levels[earlier.shape[1]].roots
        parts = [np.empty((0, roots.shape[1]))]
        for run in runs(len(earlier), len(roots)):
            shares = np.ones((1, len(earlier[run])))
            for level, index in zip(self._levels, earlier[run].T, strict=False):
                own = np.ascontiguousarray(sinc(index.clip(*level.along[[0, -1]]), level.along).T)
                shares = shares[level.row] * own[level.column]
            parts.append(shares.T @ roots)
        return np.concatenate(parts)
