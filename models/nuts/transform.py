"""The changes of variables under every target, for arrays and graphs alike.

NUTS moves z. A warp centres it and gives each side its own scale, so that a tail a thousand
units long and a peak a millionth wide both look about one unit across:

    x = centre + right · softplus(z) − left · softplus(−z)

A rate is then exp(x), and a probability is lower + (upper − lower) · expit(x).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt


@dataclass(frozen=True)
class Probability:
    """A θ between two bounds, with the logarithms that stay distinct where it rounds to one."""

    theta: Any
    log_theta: Any
    log_complement: Any
    lower: Any
    upper: Any
    log_below: Any
    """log(θ − lower)"""
    log_above: Any
    """log(upper − θ)"""
    offset: Any
    """x − centre"""
    log_stretch: Any
    """log(dx / dz)"""

    @property
    def log_jacobian(self) -> Any:
        """log(dθ / dz)."""
        log_width = math_for(self.theta).log(self.upper - self.lower)
        return self.log_below + self.log_above - log_width + self.log_stretch

    @property
    def logit(self) -> Any:
        """log(θ / (1 − θ))."""
        return self.log_theta - self.log_complement


def math_for(x: Any) -> Any:
    """PyTensor for a graph, and NumPy for numbers."""
    return pt if isinstance(x, pt.TensorVariable) else np


def warp(z: Any, left: Any, right: Any) -> tuple[Any, Any]:
    """x − centre, and log(dx / dz)."""
    xp, rise, fall = math_for(z), softplus(z), softplus(-z)
    return right * rise - left * fall, xp.log(right * xp.exp(-fall) + left * xp.exp(-rise))


def to_probability(
    z: Any, lower: Any, upper: Any, centre: Any, left: Any, right: Any
) -> Probability:
    """Map z into (`lower`, `upper`)."""
    xp, (offset, log_stretch) = math_for(z), warp(z, left, right)
    x = centre + offset
    log_width = xp.log(upper - lower)
    log_below, log_above = log_width - softplus(-x), log_width - softplus(x)
    below, above = xp.exp(log_below), xp.exp(log_above)

    def log_gap(bound: Any, gap: Any, log_of_gap: Any) -> Any:
        # The unused branch must stay finite, or its gradient spoils the other's.
        return xp.where(bound > 0, xp.log(bound + gap + (bound <= 0)), log_of_gap)

    return Probability(
        theta=xp.where(x < 0, lower + below, upper - above),
        log_theta=log_gap(lower, below, log_below),
        log_complement=log_gap(1 - upper, above, log_above),
        lower=lower,
        upper=upper,
        log_below=log_below,
        log_above=log_above,
        offset=offset,
        log_stretch=log_stretch,
    )


def softplus(x: Any) -> Any:
    """log(1 + exp(x))."""
    if math_for(x) is pt:
        return pt.softplus(x)
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # far faster than np.logaddexp
