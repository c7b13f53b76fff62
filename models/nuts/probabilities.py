"""Independent probabilities under one continuous prior, side by side in the columns of a matrix."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...problems import Array, Prior
from ..backend.graphs import without_checks
from .compiled import Density
from .kernels import Kernel, kernel
from .transform import Probability, fit_warp, to_probability

HEADS, TAILS, LOWER, UPPER, CENTRE, LEFT, RIGHT = range(7)

# A double tells θ from a bound out to a logit of about 36, or of 745 beside 0. These leave room.
_NEAR_A_BOUND, _NEAR_ZERO = 15.0, -150.0


@dataclass(frozen=True)
class _Graph:
    log_prior: Kernel

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        rows = (data[row] for row in range(LOWER, RIGHT + 1))
        at = to_probability(z, *rows)
        log_likelihood = data[HEADS] * at.log_theta + data[TAILS] * at.log_complement
        return without_checks(self.log_prior(at, prior) + log_likelihood + at.log_jacobian)


@dataclass(frozen=True)
class Probabilities:
    """prior(θ) θ^heads (1 − θ)^tails between two bounds, as a density of z, in each column."""

    density: Density

    @classmethod
    def unwarped(cls, prior: Prior, heads: Any, tails: Any, lower: Any, upper: Any) -> Self:
        """The columns, with z the logit of θ's share of the way between the bounds."""
        log_prior, numbers = kernel(prior)
        data = cls.rows(heads, tails, lower, upper)
        return cls(Density(_Graph(log_prior), data, numbers, (1, None), elementwise=True))

    @staticmethod
    def rows(heads: Any, tails: Any, lower: Any, upper: Any) -> Array:
        """The data of columns whose warp is the identity."""
        rows = np.broadcast_arrays(np.atleast_1d(heads), tails, lower, upper, 0, 1, 1)
        return np.array(rows, dtype=float)

    @property
    def data(self) -> Array:
        """A row for each of heads, tails, the two bounds and the warp's three numbers."""
        return self.density.data

    @property
    def size(self) -> int:
        """The number of columns."""
        return int(self.data.shape[1])

    def with_data(self, data: Array) -> Self:
        """Other columns under the same prior."""
        return type(self)(replace(self.density, data=data))

    def warped(self, start: Any = 0.0) -> Self:
        """Fit the warp of unwarped columns, searching outward from the logits `start`."""
        data = self.data.copy()
        data[[CENTRE, LEFT, RIGHT]] = fit_warp(self.density, np.broadcast_to(start, self.size))
        return self.with_data(data)

    def representable(self, highest: Any = _NEAR_A_BOUND) -> Self:
        """The same densities, warped so that moderate z give a θ that a double can hold."""
        data = self.data.copy()
        lowest = np.where(data[LOWER] > 0, -_NEAR_A_BOUND, _NEAR_ZERO)
        data[CENTRE] = data[CENTRE].clip(lowest, highest)
        data[[LEFT, RIGHT]] = data[[LEFT, RIGHT]].clip(1e-7, 1)
        return self.with_data(data)

    def at(self, z: Array) -> Probability:
        """The θ for each z."""
        return to_probability(z, *self.data[LOWER : RIGHT + 1])
