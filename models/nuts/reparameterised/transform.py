"""The change of variables beneath every reparameterisation, for arrays and graphs alike.

NUTS moves z. A warp centres it and gives each side its own scale, so that a tail a thousand
units long and a peak a millionth wide both look about one unit across:

    x = centre + right · softplus(z) − left · softplus(−z)

A rate is then exp(x), and a probability is lower + (upper − lower) · expit(x).

The warp is fitted from a density's values alone. The exact side has a peak search too, but sharing
it would let one fault mislead both sides alike.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from ....problems import Array
from ..integrals import ROUNDING, LogDensities

PROBED_SCALES = 1e-7, 1.0
"""The least and greatest scale of a warp at the points where its Jacobian is checked. A narrower
one would leave finite differences no digits, and a wider one would round θ onto a bound."""
_OFFSETS = 2.0 ** np.arange(-52, 45)
"""From the spacing of doubles to the tail of a Beta with the smallest shapes."""
_STEPS = 16
_ZOOM = np.linspace(0, 1, _STEPS + 1)[:, None]
"""Each round of a search cuts its bracket into this many steps."""
_MAX_ROUNDS = 40
"""The offsets span 97 binary digits, and each round gains about 3 of them."""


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
    xp = math_for(z)
    rise, fall = softplus(z), softplus(-z)
    slope = right * xp.exp(-fall) + left * xp.exp(-rise)
    return right * rise - left * fall, xp.log(slope)


def to_probability(
    z: Any, lower: Any, upper: Any, centre: Any, left: Any, right: Any
) -> Probability:
    """Map z into (`lower`, `upper`)."""
    xp = math_for(z)
    offset, log_stretch = warp(z, left, right)
    x = centre + offset
    log_width = xp.log(upper - lower)
    log_below, log_above = log_width - softplus(-x), log_width - softplus(x)
    below, above = xp.exp(log_below), xp.exp(log_above)

    def log_sum(margin: Any, gap: Any, log_gap: Any) -> Any:
        """log(margin + gap). With no margin the gap may underflow, and its log is used."""
        # Adding 1 keeps the unused branch finite, or its gradient would spoil the other's.
        return xp.where(margin > 0, xp.log(margin + gap + (margin <= 0)), log_gap)

    return Probability(
        theta=xp.where(x < 0, lower + below, upper - above),
        log_theta=log_sum(lower, below, log_below),
        log_complement=log_sum(1 - upper, above, log_above),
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
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # np.logaddexp is far slower.


def fit_warp(log_density: LogDensities, start: Array) -> tuple[Array, Array, Array]:
    """The centre, left and right of the warp that makes each density about one unit wide."""
    mode, top = _find_mode(log_density, start)

    def edge_and_scale(side: int) -> tuple[Array, Array]:
        def drop(distance: Array) -> Array:
            return np.asarray(top - log_density(mode + side * distance))

        # A normal falls by half a nat at one standard deviation, and by two nats at two.
        near, far = _distances_to(drop, len(mode), levels=(0.5, 2))
        # At a cliff the two coincide, and the scale must not be 0.
        return mode + side * near, np.maximum(far - near, near / 20)

    low, left = edge_and_scale(-1)
    high, right = edge_and_scale(+1)
    middle = low + (high - low) * left / (left + right)
    # A lopsided warp changes scale away from z = 0. This puts the change at the steep side's edge.
    return middle + np.minimum(left, right) * np.log(right / left), left, right


def _find_mode(log_density: LogDensities, start: Array) -> tuple[Array, Array]:
    """The highest point of each density and its height, by grids that close in on it."""
    columns = np.arange(len(start))
    x = start + np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])[:, None]
    for _ in range(_MAX_ROUNDS):
        heights = log_density(x)
        top = heights.max(axis=0)

        # Of equal heights take the middle one: rounding makes a plateau of the nearest offsets.
        is_top = heights == top
        first, last = _first_and_last(is_top)
        middle = (first + last) // 2
        mode = x[np.where(is_top[middle, columns], middle, first), columns]

        # The next bracket ends at the nearest points that are clearly lower than the top.
        first, last = _first_and_last(heights >= top - 0.01 - ROUNDING * np.abs(top))
        low, high = np.maximum(first - 1, 0), np.minimum(last + 1, len(x) - 1)
        # If both are within half a nat of it, the mode is known to about a standard deviation.
        if (np.minimum(heights[low, columns], heights[high, columns]) >= top - 0.5).all():
            break
        below = mode + (x[low, columns] - mode) * np.flip(_ZOOM[1:])
        above = mode + (x[high, columns] - mode) * _ZOOM
        x = np.vstack([below, above])
    return mode, top


def _first_and_last(mask: Array) -> tuple[Array, Array]:
    """The first and the last true row of each column."""
    return mask.argmax(axis=0), len(mask) - 1 - np.flip(mask, axis=0).argmax(axis=0)


def _distances_to(drop: LogDensities, size: int, levels: tuple[float, ...]) -> list[Array]:
    """How far from its mode each density has first fallen by each of these many nats."""
    distances = []
    with np.errstate(invalid="ignore"):
        drops = drop(np.repeat(_OFFSETS[:, None], size, axis=1))
        for level in levels:
            # The distance lies between two powers of 2. Two rounds find it to 1 part in 256.
            distance = width = _OFFSETS[(drops >= level).argmax(axis=0)] / 2
            for _ in range(2):
                has_fallen = drop(distance + width * _ZOOM[1:]) >= level
                width = width / _STEPS
                distance = distance + width * has_fallen.argmax(axis=0)
            distances.append(distance + width / 2)
    return distances
