"""Independent probabilities under one continuous prior: a coin, groups, or their pieces."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt

from ...problems import Array, Prior
from ..evaluation import without_checks
from .compiled import Density
from .forms import Form, form
from .survey import fit_warp, log_mass
from .transform import Position, locate

HEADS, TAILS, LOWER, UPPER, CENTRE, LEFT, RIGHT = range(7)


@dataclass(frozen=True)
class _Graph:
    log_prior: Form

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        at = locate(pt.specify_broadcastable(z, 0), *(data[row] for row in range(LOWER, RIGHT + 1)))
        log_likelihood = data[HEADS] * at.log_theta + data[TAILS] * at.log_complement
        return without_checks(self.log_prior(at, prior) + log_likelihood + at.log_jacobian)


@dataclass(frozen=True)
class Rates:
    """prior(θ) θ^heads (1 − θ)^tails between two bounds, as a density of z, in each column."""

    density: Density

    @classmethod
    def unwarped(cls, prior: Prior, heads: Any, tails: Any, lower: Any, upper: Any) -> Self:
        """The columns, with z the logit of θ's position between the bounds."""
        log_prior, numbers = form(prior)
        rows = np.broadcast_arrays(np.atleast_1d(heads), tails, lower, upper, 0, 1, 1)
        return cls(Density(_Graph(log_prior), np.array(rows, dtype=float), numbers, one_row=True))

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
        warp = fit_warp(self.density, np.broadcast_to(start, self.size))
        return self.with_data(np.vstack([self.data[:CENTRE], warp]))

    def tamed(self, ceiling: Any = 15.0) -> Self:
        """The same densities, warped so that moderate z give a θ that a double can hold."""
        data = self.data.copy()
        data[CENTRE] = data[CENTRE].clip(np.where(data[LOWER] > 0, -15, -150), ceiling)
        data[LEFT:] = data[LEFT:].clip(1e-7, 1)
        return self.with_data(data)

    def at(self, z: Array) -> Position:
        """Where each z lands."""
        return locate(z, *self.data[LOWER:])

    @cached_property
    def log_masses(self) -> Array:
        """The log integral of each column, well within the Monte Carlo error of any draws."""
        return log_mass(self.density, self.size, 1e-6)[0]
