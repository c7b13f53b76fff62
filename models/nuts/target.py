"""What NUTS samples in place of the readable model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from ...problems import Array, Problem
from .compiled import Density

Values = dict[str, Array]


@dataclass(frozen=True)
class StandIn:
    """A target's log joint at some points, to hold against the readable model of `problem`."""

    problem: Problem
    values: Values
    log_joint: Array
    error: Array
    """In nats, from the Jacobian and the normalising constant."""


class Target(ABC):
    """One smooth, single-peaked part of a posterior, as a density of an unconstrained vector z.

    It offers one alternative or more, each for one coin, die or set of pooled groups.
    """

    density: Density
    size: int
    """The length of z."""
    owners: Array
    """The independent group to which each alternative belongs."""
    tune = 200
    """The warp leaves NUTS little to learn."""

    @abstractmethod
    def logits(self, z: Array) -> Values:
        """The model's variables as logits, shaped (point, alternative, ...)."""

    @abstractmethod
    def log_constants(self) -> tuple[Array, float]:
        """What `density` leaves out of each alternative's log joint, and the error in that."""

    @abstractmethod
    def stand_in(self) -> StandIn:
        """The log joint that this target implies, with the Jacobian found by another route."""

    def log_masses(self) -> Array | None:
        """The log integral of each factor of `density`, if that needs no draws."""
        return None

    def only(self, kept: Array) -> Self:
        """The target for some of the alternatives."""
        return self

    def by_alternative(self, factors: Array) -> Array:
        """Add up the factors of `density` that belong to the same alternative."""
        return np.asarray(factors.reshape(len(self.owners), -1).sum(axis=1))


def spread_points(size: int) -> Array:
    """A fixed set of z, from the centre out to the tails."""
    return np.random.default_rng(0).uniform(-1, 1, (12, size)) * np.linspace(0.5, 6, 12)[:, None]


def log_slope(f: Callable[[Array], Array], z: Array, direction: Array) -> tuple[Array, Array]:
    """log |df / dz| along `direction` by finite differences, and its error."""
    step = 1e-3
    far_left, left, right, far_right = (f(z + k * step * direction) for k in (-2, -1, 1, 2))
    slope = np.abs(8 * (right - left) - (far_right - far_left)) / (12 * step)
    with np.errstate(divide="ignore"):
        return np.log(slope), 1e-10 + 4e-15 * (1 + np.abs(left)) / (step * slope)


def log_orderings(counts: Array) -> Array:
    """The log of the binomial or multinomial coefficient, for counts along the first axis."""
    return np.asarray(gammaln(counts.sum(axis=0) + 1) - gammaln(counts + 1).sum(axis=0))
