"""A density on an interval of θ, up to a constant, in the form that quadrature needs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..problems import Array
from .place import Place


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
            # Grouped so that a power of 1e-9 is not lost in (power − 1) + 1.
            jacobian = side.log_below_ratio - side.log_theta_ratio
            total = total + (power * side.log_theta_ratio + jacobian)
        return total


def from_function(
    name: str, log_density: Callable[[Array], Array], lower: float, upper: float, breaks: Array
) -> Kernel:
    """The kernel of a log density that can only be evaluated at doubles.

    Much of the mass of a density such as (1 − θ)^−0.99 lies closer to the bound than any double.
    So the power with which the density meets each bound is measured, and carried on from the
    nearest double.
    """
    near = [max(np.spacing(bound), 1e-100) for bound in (lower, upper)]
    powers = []
    for bound, gaps in (
        (lower, near[0] * np.array([8, 256])),
        (upper, near[1] * np.array([-8, -256])),
    ):
        with np.errstate(all="ignore"):
            power = np.diff(log_density(bound + gaps))[0] / np.log(32)
        if power <= -1 + 1e-9:
            raise ValueError(f"the prior {name} is improper: it has infinite mass near {bound:g}")
        powers.append(power if 1e-9 < abs(power) < 50 else 0.0)

    def rest(place: Place) -> Array:
        theta = place.theta.clip(lower + near[0], upper - near[1])
        below = place.log_below - np.log(theta - lower)
        above = place.mirrored.log_below - np.log(upper - theta)
        return np.asarray(log_density(theta) + powers[0] * below + powers[1] * above)

    return Kernel(lower=lower, upper=upper, rest=rest, breaks=breaks)
