"""The distribution of the scalars, read from a lattice that resolves their density."""

from __future__ import annotations

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ....problems import Array
from ....problems.caching import cached_property
from ...distributions import Distribution
from ..iterated.integrand_slices import IntegrandSlices
from ..lattice.conditionals import Conditionals
from ..lattice.expectations import NodeFunctions, log_expectations
from ..lattice.refinement import Accuracy, Resolved
from ..lattice.staircase import odd_even_gaps
from ..rounding import Trusted
from ..search import SearchResult, grid
from ..spectral.fourier import cardinal_marginal, marginal_of
from ..tails import FiniteMoments
from .base import Quadrature, mean_and_std

_STENCIL = np.arange(-2, 4)
"""The nodes through which a quintic is laid: three on each side of an index."""
_FAR = 1e9
"""The index that stands for a value on a bound. It is finite, and beyond any lattice."""


class OnLattice(Quadrature):
    """A lattice, and the cardinal series between its nodes."""

    def __init__(
        self,
        integrand: Trusted,
        mass: SearchResult,
        resolved: Resolved,
        accuracy: Accuracy,
        moments: FiniteMoments,
    ) -> None:
        self._integrand, self._accuracy, self.moments = integrand, accuracy, moments
        self._lattice = lattice = resolved.lattice
        self._frame, self._mass = lattice.frame, mass
        self.log_integral, self.error = lattice.log_integral, resolved.error
        held = lattice.weights > 0
        self.nodes, self.weights = lattice.nodes[held], lattice.weights[held]
        self._index = lattice.index[held]

    @cached_property
    def marginals(self) -> list[Distribution]:  # type: ignore[override]
        return [self._marginal(k) for k in range(self._index.shape[1])]

    @cached_property
    def staircase(self) -> Array:
        gaps = np.zeros(self._integrand.eliminated)
        normal = list(self._integrand.normal)
        with np.errstate(all="ignore"):
            gaps[normal] = odd_even_gaps(self.nodes, self.weights, self._index, normal).max(axis=0)
        return gaps

    @cached_property
    def sparse(self) -> Array:
        """The nodes whose indices are all even or all odd: a body-centred lattice.

        The whole lattice resolves the Nyquist frequency along each axis, as a CDF needs. This one
        aliases only a frequency that is as high along two axes at once.
        """
        same_parity = np.asarray(((self._index - self._index[:, :1]) % 2 == 0).all(axis=1))
        total = 2 ** (self._index.shape[1] - 1) * self.weights[same_parity].sum()
        return same_parity if abs(total - 1) < self._accuracy.tolerance else super().sparse

    def log_marginal(self, k: int, x: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._slices[k].log_marginal(x) - self.log_integral

    def conditional_cdf(self, s: Array) -> Array:
        return self._conditionals.cdf(self._indices(s))

    def conditional_quantile(self, earlier: Array, levels: Array) -> Array:
        k = earlier.shape[1]
        index = np.zeros((len(earlier), self._index.shape[1]))
        index[:, :k] = self._indices(earlier).clip(*self._index_range[:, :k])
        index[:, k] = self._conditionals.quantile(index[:, :k], levels)
        return self._frame.points(index)[0][:, k]

    def log_expectations(self, log_f: NodeFunctions) -> Array | None:
        with np.errstate(all="ignore"):
            return log_expectations(self._integrand, self._lattice, self._accuracy, log_f)

    def stencil(self, s: Array) -> tuple[Array, scipy.sparse.csr_array] | None:
        """Lagrange's polynomial through the nearest nodes, along each axis."""
        size = s.shape[1]
        if size > 2:  # a stencil of 6³ nodes would cost more than it saves
            return None
        indices = self._indices(s)
        offsets = grid(_STENCIL, size)
        corner = np.floor(indices)
        powers = np.vander((indices - corner).ravel(), len(_STENCIL))
        shares = (powers @ np.linalg.inv(np.vander(_STENCIL))).reshape(*s.shape, -1)
        weights = shares[:, np.arange(size), offsets - _STENCIL[0]].prod(axis=2)
        near = (corner[:, None] + offsets).reshape(-1, size)
        distinct, which = np.unique(near, axis=0, return_inverse=True)
        starts = len(offsets) * np.arange(len(s) + 1)
        matrix = scipy.sparse.csr_array((weights.ravel(), which.ravel(), starts))
        return self._frame.points(distinct)[0], matrix

    @cached_property
    def _slices(self) -> list[IntegrandSlices]:
        tolerance = self._accuracy.panels
        return [IntegrandSlices(self._integrand, self._mass, k, tolerance) for k in (0, 1)]

    @cached_property
    def _conditionals(self) -> Conditionals:
        return Conditionals(self._index, self.weights)

    @cached_property
    def _index_range(self) -> Array:
        return np.array([self._index.min(axis=0), self._index.max(axis=0)])

    def _indices(self, s: Array) -> Array:
        """The indices of rows of the first few scalars, on which the later ones have no bearing."""
        whole = np.tile(self.nodes.s[0], (len(s), 1))
        whole[:, : s.shape[1]] = s
        with np.errstate(all="ignore"):
            index = self._frame.indices(whole)[:, : s.shape[1]]
        return np.asarray(np.nan_to_num(index).clip(-_FAR, _FAR))

    def _marginal(self, k: int) -> Distribution:
        values = self.nodes.s[:, k]
        moments = self.moments.corrected(k, *mean_and_std(self.weights, values))
        axis = self._frame.own_axis(k)
        if axis is None:
            lower, upper = self._frame.bounds[:, k].tolist()
            return marginal_of(values, self.weights, lower, upper, *moments)
        first, last = self._index_range[:, k]
        weights = np.bincount(self._index[:, k] - first, self.weights)
        u = self._frame.step[k] * np.arange(first, last + 1)
        return cardinal_marginal(axis, u, weights, moments)
