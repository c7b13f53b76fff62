"""The integral over the remaining scalars, and what the posterior needs of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import logsumexp

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..numerics import Points
from .expectations import LogFunctions, log_expectations
from .integrand import Integrand, Nodes
from .lattice import Lattice
from .rows import runs
from .search import grid, to_real_line
from .series import SeriesMarginal, mass_below, quantiles, sinc
from .tails import FiniteMoments

SLICE_WIDTH = 1000
"""About how many numbers the slice at one value of the first scalar holds."""
_STENCIL = np.arange(-2, 4)
"""The nodes, around an index, through which a polynomial is laid."""


class NothingFound(Exception):
    """The density was nowhere positive and finite."""


class Quadrature:
    """The distribution of the remaining scalars s."""

    log_integral: float
    error: float
    """An estimate of the integral's relative error."""
    marginals: Sequence[Distribution]
    moments: FiniteMoments
    nodes: Nodes
    weights: Array
    """E[g(s)] is the sum of weights × g(nodes). Adaptive quadrature of a whole model has none."""

    def levels(self, s: Array) -> Array:
        """P(each scalar ≤ its value | those before it), which is Rosenblatt's transform."""
        levels = np.empty(s.shape)
        if self.marginals:
            levels[:, 0] = self.marginals[0].cdf(s[:, 0])
        if len(self.marginals) == 2:
            for run in runs(len(s), SLICE_WIDTH):
                levels[run, 1] = self.second_cdf(s[run])
        return levels

    def log_expectations(self, log_f: LogFunctions) -> Array | None:
        """log E[f(s)] for many positive functions; None if one of them cannot be established."""
        return None

    def second_cdf(self, s: Array) -> Array:
        """P(second scalar ≤ its value | the first), for rows of two."""
        raise TypeError("there is no second scalar")

    def second_quantile(self, first: Array, levels: Array) -> Array:
        """The inverse of `second_cdf`."""
        raise TypeError("there is no second scalar")

    def stencil(self, s: Array) -> tuple[Array, scipy.sparse.csr_array] | None:
        """A few points, and the weights that carry a smooth function from them to each s."""
        return None

    def measurable(self, s: Array) -> Array:
        """The nearest s at which the other variables' distribution is known."""
        return np.asarray(s.clip(self.nodes.s.min(axis=0), self.nodes.s.max(axis=0)))

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent rows of s."""
        s = np.empty((size, len(self.marginals)))
        if self.marginals:
            s[:, 0] = self.marginals[0].rvs(size, rng)
        if len(self.marginals) == 2:
            for run in runs(size, SLICE_WIDTH):
                s[run, 1] = self.second_quantile(s[run, 0], rng.random(len(s[run])))
        return s


class NothingRemains(Quadrature):
    """Linear algebra and sums have done it all, and there is one node."""

    def __init__(self, integrand: Integrand) -> None:
        self.moments = FiniteMoments.all(integrand.eliminated)
        self.marginals, self.nodes, self.weights = [], integrand(np.empty((1, 0))), np.ones(1)
        self.log_integral = float(logsumexp(self.nodes.log_joint))
        if not np.isfinite(self.log_integral):
            raise NothingFound
        self.error = float(self.nodes.error[0] + 4 * np.spacing(abs(self.log_integral)))

    def log_expectations(self, log_f: LogFunctions) -> Array | None:
        if np.isneginf(self.nodes.log_joint).any():  # the data may bound a discrete variable
            return None
        logs = log_f(self.nodes)[0]
        return logs if np.isfinite(logs).all() else None


class OnLattice(Quadrature):
    """A lattice, and the cardinal series between its nodes."""

    def __init__(self, integrand: Integrand, lattice: Lattice, moments: FiniteMoments) -> None:
        self._integrand, self.lattice, self.moments = integrand, lattice, moments
        self.log_integral, self.error = lattice.log_integral, lattice.error
        held = lattice.weights > 0
        self.nodes, self.weights = lattice.nodes[held], lattice.weights[held]
        self._indices, self._table = lattice.table()

    @cached_property
    def marginals(self) -> list[Distribution]:  # type: ignore[override]
        found: list[Distribution] = []
        for k, (axis, s) in enumerate(zip(self.lattice.axes, self.nodes.s.T, strict=True)):
            weights = np.moveaxis(self._table, k, 0).reshape(self._table.shape[k], -1).sum(axis=1)
            moments = self.moments.corrected(k, *mean_and_std(self.weights, s))
            found.append(SeriesMarginal(axis, self._indices[k], weights, *moments))
        return found

    def second_cdf(self, s: Array) -> Array:
        index = self.lattice.axes[1].inverse(Points.of(s[:, 1])).clip(-1e9, 1e9)
        return mass_below(index, self._indices[1], self._slices(s[:, 0]))

    def second_quantile(self, first: Array, levels: Array) -> Array:
        index = quantiles(levels, self._indices[1], self._slices(first))
        return self.lattice.axes[1](index).value

    def stencil(self, s: Array) -> tuple[Array, scipy.sparse.csr_array]:
        """Lagrange's polynomial through the nearest nodes, along each axis."""
        indices = to_real_line(self.lattice.axes, s)
        offsets = grid(_STENCIL, s.shape[1])
        corner = np.floor(indices)
        powers = np.vander((indices - corner).ravel(), len(_STENCIL))
        shares = (powers @ np.linalg.inv(np.vander(_STENCIL))).reshape(*s.shape, -1)
        weights = shares[:, np.arange(s.shape[1]), offsets - _STENCIL[0]].prod(axis=2)
        near = (corner[:, None] + offsets).reshape(-1, s.shape[1])
        distinct, which = np.unique(near, axis=0, return_inverse=True)
        starts = len(offsets) * np.arange(len(s) + 1)
        matrix = scipy.sparse.csr_array((weights.ravel(), which.ravel(), starts))
        return self.lattice.points(distinct)[0], matrix

    def log_expectations(self, log_f: LogFunctions) -> Array | None:
        return log_expectations(self._integrand, self.lattice, log_f)

    def _slices(self, first: Array) -> Array:
        """The second scalar's weights, given each value of the first."""
        along = self._indices[0]
        rows = sinc(self.lattice.axes[0].inverse(Points.of(first)).clip(*along[[0, -1]]), along)
        weights = rows @ self._table
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def mean_and_std(weights: Array, means: Array, stds: Array | float = 0.0) -> tuple[float, float]:
    """The moments of a mixture, from those of its parts."""
    origin = means[weights.argmax()]
    shift = weights @ (means - origin)
    variance = weights @ ((means - origin - shift) ** 2 + np.square(stds))
    return float(origin + shift), float(np.sqrt(variance))
