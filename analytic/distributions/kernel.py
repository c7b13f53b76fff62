"""A density on an interval of θ, up to a constant, in the form that quadrature needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...problems import Array
from .place import Place, position
from .probability import Probability


@dataclass(frozen=True)
class Kernel:
    """p(θ) ∝ θ^(alpha − 1) (1 − θ)^(beta − 1) exp(rest(θ)), from `lower` to `upper`.

    `rest` may leave out any constant, even one that depends on the place's anchor.
    """

    alpha: float = 1.0
    beta: float = 1.0
    lower: float = 0.0
    upper: float = 1.0
    rest: Callable[[Place], Array] = lambda place: np.zeros(())
    breaks: Array = field(default_factory=lambda: np.empty(0))
    """Values of θ at which quadrature should start a new panel."""

    def times_likelihood(self, heads: int, tails: int) -> Self:
        """This kernel times θ^heads (1 − θ)^tails."""
        return replace(self, alpha=self.alpha + heads, beta=self.beta + tails)

    def log_in_theta(self, place: Place) -> Array:
        """The log density with respect to θ."""
        heads, tails = place.log_theta_ratio, place.mirrored.log_theta_ratio
        return (self.alpha - 1) * heads + (self.beta - 1) * tails + self.rest(place)

    def log_in_logit(self, place: Place) -> Array:
        """The log density with respect to the place's logit."""
        total = self.rest(place)
        for power, side in ((self.alpha, place), (self.beta, place.mirrored)):
            total = total + power * side.log_theta_ratio
            # Kept apart so that a power of 1e-9 is not lost in (power − 1) + 1.
            if side.lower > 0:
                total = total + (side.log_below_ratio - side.log_theta_ratio)
        return total

    def log_at(self, anchor: float, step: Array) -> Array:
        """The same, at steps from an anchor."""
        with np.errstate(all="ignore"):
            return self.log_in_logit(Place(self.lower, self.upper, anchor, step))

    @cached_property
    def logit_breaks(self) -> Array:
        """The breaks inside the interval, in order, as logits of their positions."""
        if not self.breaks.size:
            return self.breaks
        x = position(Probability.of(self.breaks), self.lower, self.upper)
        return np.unique(x[np.isfinite(x)])
