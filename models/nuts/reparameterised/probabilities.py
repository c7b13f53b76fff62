"""Independent probabilities under one continuous prior, side by side in the columns of a matrix.

The log density of each column is log prior(θ) + heads log θ + tails log(1 − θ) + log dθ/dz.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ....problems import Array, Prior
from ...backend.graphs import without_checks
from ..compiled import Density
from .kernels import LogKernel, kernel
from .transform import PROBED_SCALES, Probability, fit_warp, to_probability

_NEAR_A_BOUND, _NEAR_ZERO = 15.0, -150.0
"""A double tells θ from a bound out to a logit of about 36, or −745 beside 0. These leave room."""


class Column(NamedTuple):
    """One probability's counts, bounds and warp. As vectors, the fields hold those of many."""

    heads: Any
    tails: Any
    lower: Any = 0.0
    upper: Any = 1.0
    centre: Any = 0.0
    left: Any = 1.0
    right: Any = 1.0

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From the first rows of an array or a graph."""
        return cls(*(matrix[row] for row in range(len(cls._fields))))

    def matrix(self) -> Array:
        """A row for each field."""
        return np.array(np.broadcast_arrays(*map(np.atleast_1d, self)), dtype=float)

    def at(self, z: Any) -> Probability:
        """The θ for each z."""
        return to_probability(z, self.lower, self.upper, self.centre, self.left, self.right)

    def log_likelihood(self, at: Probability) -> Any:
        """log(θ^heads (1 − θ)^tails)."""
        return self.heads * at.log_theta + self.tails * at.log_complement


@dataclass(frozen=True)
class _Graph:
    log_prior: LogKernel

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        column = Column.of(data)
        at = column.at(z)
        log_joint = self.log_prior(at, prior, 0) + column.log_likelihood(at)
        return without_checks(log_joint + at.log_jacobian)


@dataclass(frozen=True)
class Probabilities:
    """A density whose `data` begin with the rows of a `Column`."""

    density: Density

    @classmethod
    def of(cls, prior: Prior, columns: Column) -> Self:
        """These columns under this prior."""
        log_prior, numbers = kernel(prior)
        graph = _Graph(log_prior)
        return cls(Density(graph, columns.matrix(), numbers, z_shape=(1, None), elementwise=True))

    @property
    def columns(self) -> Column:
        """The counts, bounds and warp of every column."""
        return Column.of(self.density.data)

    @property
    def size(self) -> int:
        """The number of columns."""
        return int(self.density.data.shape[1])

    def at(self, z: Array) -> Probability:
        """The θ for each z."""
        return self.columns.at(z)

    def with_data(self, data: Array) -> Self:
        """Other columns under the same prior."""
        return type(self)(replace(self.density, data=data))

    def warped(self, start: Any = 0.0) -> Self:
        """Fit the warp of unwarped columns, searching outward from the logits `start`."""
        return self._with_warp(*fit_warp(self.density, np.broadcast_to(start, self.size)))

    def representable(self, highest: Any = _NEAR_A_BOUND) -> Self:
        """The same densities, warped so that moderate z give a θ that a double can hold."""
        own = self.columns
        lowest = np.where(own.lower > 0, -_NEAR_A_BOUND, _NEAR_ZERO)
        centre = own.centre.clip(lowest, highest)
        return self._with_warp(
            centre, own.left.clip(*PROBED_SCALES), own.right.clip(*PROBED_SCALES)
        )

    def _with_warp(self, centre: Array, left: Array, right: Array) -> Self:
        columns = self.columns._replace(centre=centre, left=left, right=right)
        return self.with_data(np.vstack([columns.matrix(), self.density.data[len(columns) :]]))
