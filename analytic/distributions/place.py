"""Points of an interval, measured from an anchor near the posterior's mode.

After 1e12 flips the log density is a sum of terms near 1e12 that cancel to order one. Taking
each term relative to the anchor removes the large parts before they are ever formed.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from ...problems import Array
from .probability import Probability


@dataclass(frozen=True)
class Place:
    """θ = lower + (upper − lower) expit(anchor + step). The anchor's own θ is written θ₀."""

    lower: float
    upper: float
    anchor: float
    step: Array

    @property
    def width(self) -> float:
        """upper − lower."""
        return self.upper - self.lower

    @cached_property
    def x(self) -> Array:
        """The logit of the position within the interval."""
        return self.anchor + self.step

    @cached_property
    def offset(self) -> Array:
        """θ − θ₀."""
        high, low = np.maximum(self.x, self.anchor), np.minimum(self.x, self.anchor)
        size = self.width * expit(high) * expit(-low) * np.expm1(-np.abs(self.step))
        return np.asarray(np.copysign(size, self.step))

    @cached_property
    def log_below(self) -> Array:
        """log(θ − lower)."""
        return np.asarray(math.log(self.width) + log_expit(self.x))

    @cached_property
    def log_below_ratio(self) -> Array:
        """log((θ − lower) / (θ₀ − lower))."""
        near = -np.log1p(expit(-self.anchor) * np.expm1(-np.clip(self.step, -1, 1)))
        far = log_expit(self.x) - log_expit(self.anchor)
        return np.asarray(np.where(np.abs(self.step) < 1, near, far))

    @cached_property
    def log_theta_ratio(self) -> Array:
        """log(θ / θ₀)."""
        if self.lower == 0:
            return self.log_below_ratio
        start = self.anchor_minus(0)
        near = np.log1p(np.maximum(self.offset / start, -0.5))
        return np.where(self.offset > -start / 2, near, np.log(self.theta / start))

    @cached_property
    def theta(self) -> Array:
        """θ."""
        from_below = self.lower + self.width * expit(self.x)
        from_above = self.upper - self.width * expit(-self.x)
        return np.asarray(np.where(self.x < 0, from_below, from_above))

    @cached_property
    def mirrored(self) -> "Place":
        """The place of 1 − θ."""
        return _Mirrored(1 - self.upper, 1 - self.lower, -self.anchor, -self.step, self.width)

    @property
    def rate(self) -> Probability:
        """θ and 1 − θ with their logarithms."""
        sides = (self, self.mirrored)
        logs = (np.log(side.theta) if side.lower else side.log_below for side in sides)
        return Probability(self.theta, self.mirrored.theta, *logs)

    def anchor_minus(self, value: float | Array) -> Array:
        """θ₀ − value, keeping its digits where θ₀ is within rounding of a bound."""
        if self.anchor < 0:
            return np.asarray((self.lower - value) + self.width * expit(self.anchor))
        return np.asarray((self.upper - value) - self.width * expit(-self.anchor))


@dataclass(frozen=True)
class _Mirrored(Place):
    """Carries its width, which (1 − lower) − (1 − upper) would round."""

    exact_width: float

    @property
    def width(self) -> float:
        return self.exact_width


def position(rate: Probability, lower: float, upper: float) -> Array:
    """The logit of a rate's position in an interval; infinite at the bounds and beyond."""
    near_one = rate.theta > 0.5
    below = np.where(near_one, (1 - lower) - rate.complement, rate.theta - lower)
    above = np.where(near_one, rate.complement - (1 - upper), upper - rate.theta)
    with np.errstate(divide="ignore"):
        log_below = np.log(np.maximum(below, 0)) if lower > 0 else rate.log_theta
        log_above = np.log(np.maximum(above, 0)) if upper < 1 else rate.log_complement
    return np.asarray(log_below - log_above)
