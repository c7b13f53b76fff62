"""Sparse Hessians of many points at once, by differences of the gradient, and their factors.

In a hierarchy most latent variables meet only their neighbours and a few global ones. Put in the
right order, the Hessian is a band A with a dense border, and so is its Cholesky factor G:

    H = ⎡A   B⎤ = G Gᵀ,    G = ⎡L   0⎤,    A = L Lᵀ,   W = L⁻¹ B,   C − Wᵀ W = M Mᵀ.
        ⎣Bᵀ  C⎦                ⎣Wᵀ  M⎦

Columns further apart than the band is wide are moved together, and still told apart. A dense
Hessian is the case in which everything is border.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ...problems import Array

_STEP = 1e-7
"""For forward differences: about the square root of the precision of a double."""
_BORDERS_TRIED = 8
"""The border is the variables with most links, and a model has only a few kinds of those."""


@dataclass(frozen=True)
class Sparsity:
    """An order of the variables that puts a band first, and a dense border after it."""

    order: Array
    band_size: int
    bandwidth: int
    """The number of diagonals below the main one."""

    @classmethod
    def of(cls, linked: Array) -> Self:
        """The layout that needs the fewest gradients, given which entries are not zero."""
        from scipy.sparse import csgraph, csr_array

        degrees = linked.sum(axis=1)
        layouts = [cls(np.arange(len(linked)), 0, 0)]
        for most in np.unique(degrees)[-_BORDERS_TRIED:]:
            band, border = np.flatnonzero(degrees <= most), np.flatnonzero(degrees > most)
            graph = csr_array(linked[np.ix_(band, band)])
            band = band[csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)]
            rows, columns = np.nonzero(linked[np.ix_(band, band)])
            layouts.append(cls(np.append(band, border), len(band), int((rows - columns).max())))
        return min(layouts, key=lambda layout: layout.gradients)

    @property
    def border_size(self) -> int:
        """The number of variables that may meet any other."""
        return len(self.order) - self.band_size

    @property
    def colours(self) -> int:
        """The number of groups in which the band's columns are moved."""
        return min(2 * self.bandwidth + 1, self.band_size)

    @property
    def gradients(self) -> int:
        """How many gradients a Hessian takes."""
        return self.colours + self.border_size


@dataclass(frozen=True)
class Cholesky:
    """The factor G of minus the Hessian at each of many points, which run along the first axis.

    Its methods take vectors shaped (point, vector, variable).
    """

    band: Array
    """L, with the entry (j + i, j) at [point, j, i]."""
    coupling: Array
    """W."""
    border_inverse: Array
    """M⁻¹."""
    log_determinant: Array

    @classmethod
    def measure(
        cls, layout: Sparsity, gradient: Callable[[Array], Array], x: Array, grads: Array
    ) -> Self:
        """At rows `x`, in the layout's order, where the gradient is `grads`.

        Where the density curves upward, the factor is that of a positive definite matrix nearby.
        """
        size, steps = layout.band_size, (x + _STEP * (10 + np.abs(x))) - x

        def fall(columns: Array) -> Array:
            moved = x.copy()
            moved[:, columns] += steps[:, columns]
            return grads - gradient(moved)

        band = np.zeros((len(x), size, layout.bandwidth + 1))
        for colour in range(layout.colours):
            columns = np.arange(colour, size, layout.colours)
            fallen = fall(columns)
            for below in range(layout.bandwidth + 1):
                inside = columns[columns + below < size]
                band[:, inside, below] = fallen[:, inside + below] / steps[:, inside]
        border = np.zeros((*x.shape, layout.border_size))
        for index, column in enumerate(range(size, x.shape[1])):
            border[:, :, index] = fall(np.array([column])) / steps[:, [column]]

        band = np.array([_band_cholesky(each) for each in band]).reshape(band.shape)
        coupling = _band_solve(band, border[:, :size].swapaxes(1, 2), "N").swapaxes(1, 2)
        schur = border[:, size:] - coupling.swapaxes(1, 2) @ coupling
        inverse = _inverse_root((schur + schur.swapaxes(1, 2)) / 2)
        log_determinant = np.log(band[:, :, 0]).sum(axis=1) - np.linalg.slogdet(inverse)[1]
        return cls(band, coupling, inverse, log_determinant)

    def whitened(self, grads: Array) -> Array:
        """G⁻¹ g: gradients in the units in which the curvature is 1."""
        size = self.band.shape[1]
        first = _band_solve(self.band, grads[..., :size], "N")
        rest = (grads[..., size:] - first @ self.coupling) @ self.border_inverse.swapaxes(1, 2)
        return np.concatenate([first, rest], axis=-1)

    def offsets(self, white: Array) -> Array:
        """G⁻ᵀ u: steps from those units into the variables' own."""
        size = self.band.shape[1]
        rest = white[..., size:] @ self.border_inverse
        first = _band_solve(self.band, white[..., :size] - rest @ self.coupling.swapaxes(1, 2), "T")
        return np.concatenate([first, rest], axis=-1)

    def update(self, rows: Array, new: "Cholesky") -> None:
        """Replace the factors of these points."""
        for name, values in vars(new).items():
            getattr(self, name)[rows] = values


def _band_cholesky(band: Array) -> Array:
    if not band.size:
        return band
    root, failed = lapack.dpbtrf(band.T, lower=1)
    if failed:  # a matrix whose diagonal outweighs the rest of each row is positive definite
        dominant = band.copy()
        dominant[:, 0] = np.abs(band).sum(axis=1) + 1e-8
        for below in range(1, band.shape[1]):
            dominant[below:, 0] += np.abs(band[:-below, below])
        root, _ = lapack.dpbtrf(dominant.T, lower=1)
    return np.asarray(root.T)


def _band_solve(bands: Array, vectors: Array, transpose: str) -> Array:
    if bands.shape[2] == 1 or not vectors.size:
        return np.asarray(vectors / bands[:, None, :, 0])
    solved = np.empty(vectors.shape)
    for point, band in enumerate(bands):
        solved[point] = lapack.dtbtrs(band.T, vectors[point].T, uplo="L", trans=transpose)[0].T
    return solved


def _inverse_root(matrices: Array) -> Array:
    """For each matrix, R with Rᵀ R its inverse. A negative eigenvalue counts by its size."""
    matrices = np.where(np.isfinite(matrices), matrices, 0)
    try:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrices)))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrices)
        floor = 1e-14 * np.abs(values).max(axis=1, keepdims=True) + 1e-100
        return np.asarray(vectors.swapaxes(1, 2) / np.sqrt(np.abs(values) + floor)[:, :, None])
