"""The changes of variables under every target, for arrays and graphs alike.

NUTS moves z. A warp centres it and gives each side its own scale, so that a tail a thousand
units long and a peak a millionth wide both look about one unit across:

    x = centre + right · softplus(z) − left · softplus(−z)

A rate is then exp(x), and a probability is lower + (upper − lower) · expit(x).

The warp is fitted from a density's values alone. The exact side has a peak search too, but sharing
it would let one fault mislead both sides alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from ...problems import Array

LogDensities = Callable[[Array], Array]
"""Many densities at once, one to a column."""

_OFFSETS = 2.0 ** np.arange(-52, 45)
"""From the spacing of doubles to the tail of a Beta with the smallest shapes."""
_ZOOM = np.linspace(0, 1, 17)[:, None]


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


def fit_warp(log_density: LogDensities, start: Array) -> Array:
    """The rows centre, left and right of the warp that makes each density about one unit wide."""
    mode, top = _climb(log_density, start)
    ends, scales = [], []
    for side in (-1, 1):
        # For a normal these two drops come at one and two standard deviations.
        near, far = _reach(lambda d: top - log_density(mode + side * d), len(mode))  # noqa: B023
        ends.append(mode + side * near)
        scales.append(np.maximum(far - near, near / 20))
    left, right = scales
    middle = ends[0] + (ends[1] - ends[0]) * left / (left + right)
    # A lopsided warp changes scale away from z = 0. This puts the change at the steep side's edge.
    return np.array([middle + np.minimum(left, right) * np.log(right / left), left, right])


def _climb(log_density: LogDensities, start: Array) -> tuple[Array, Array]:
    """The highest point of each density, and its height."""
    columns = np.arange(len(start))
    x = start + np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])[:, None]
    for _ in range(40):
        heights = log_density(x)
        top = heights.max(axis=0)
        # Of equal heights take the middle one: rounding makes a plateau of the nearest offsets.
        ties = heights == top
        first, last = ties.argmax(axis=0), len(x) - 1 - ties[::-1].argmax(axis=0)
        best = np.where(ties[(first + last) // 2, columns], (first + last) // 2, first)
        close = heights >= top - 0.01 - 1e-15 * np.abs(top)
        low = np.maximum(close.argmax(axis=0) - 1, 0)
        high = np.minimum(len(x) - close[::-1].argmax(axis=0), len(x) - 1)
        mode = x[best, columns]
        sides = x[low, columns], x[high, columns]
        if (np.minimum(heights[low, columns], heights[high, columns]) >= top - 0.5).all():
            break
        x = np.vstack([mode + (sides[0] - mode) * _ZOOM[:0:-1], mode + (sides[1] - mode) * _ZOOM])
    return mode, top


def _reach(drop: LogDensities, size: int) -> list[Array]:
    """How far from its mode each density has first fallen by half a nat, and by two."""
    with np.errstate(invalid="ignore"):
        drops = drop(np.repeat(_OFFSETS[:, None], size, axis=1))
        distances = []
        for level in (0.5, 2):
            step = _OFFSETS[(drops >= level).argmax(axis=0)] / 2
            distance = step
            for _ in range(2):
                passed = drop(distance + step * _ZOOM[1:]) >= level
                distance, step = distance + step * passed.argmax(axis=0) / 16, step / 16
            distances.append(distance + step / 2)
    return distances
