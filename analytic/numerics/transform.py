"""The unconstraining transform: a map from the real line onto a support.

It is chosen so that a power of the distance to either end, whether a pole at a bound or a heavy
tail, becomes a straight line in the log density:

    two bounds    x = lower + (upper − lower) expit(centre + t)
    one bound     x = lower + exp(centre + t), or upper − exp(−(centre + t))
    none          x = centre + scale sinh(t)
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from ...problems import Array
from ...problems.caching import cached_property
from .points import Points

_LEAST_ROOM = 1e-290
"""A distance from a bound that is smaller than this has all its digits only as a logarithm."""


@dataclass(frozen=True)
class Transform:
    """An increasing map t ↦ x from the real line onto (`lower`, `upper`).

    Examples
    --------
    >>> logit = Transform(0, 1)
    >>> x = logit([0, 1000])
    >>> print(x.value, logit.inverse(x))
    [0.5 1. ] [   0. 1000.]
    """

    lower: float = -math.inf
    upper: float = math.inf
    centre: float = 0.0
    scale: float = 1.0
    """Used only on a support with no bounds."""

    @cached_property
    def bounds(self) -> dict[float, int]:
        """The finite bounds, each with the sign of the direction into the support."""
        ends = ((self.lower, 1), (self.upper, -1))
        return {end: inward for end, inward in ends if math.isfinite(end)}

    @cached_property
    def origin(self) -> Points:
        """The point at t = 0."""
        return self.from_nearest_end(np.zeros(()))

    def __call__(self, t: ArrayLike) -> "CentredPoints":
        """The point at each t."""
        return CentredPoints(self, np.asarray(t, float))

    def inverse(self, x: Points) -> Array:
        """The t of each point; infinite at the bounds and beyond."""
        if isinstance(x, CentredPoints) and self._differs_by_a_shift(x.transform):
            return np.asarray(x.step + (x.transform.centre - self.centre))
        with np.errstate(all="ignore"):
            return self._bounded_inverse(x) if self.bounds else self._unbounded_inverse(x)

    def _differs_by_a_shift(self, other: "Transform") -> bool:
        """Whether `other`'s t gives ours by an addition that loses no digits which t could hold."""
        has_same_bounds = bool(self.bounds) and other.bounds == self.bounds
        return other == self or (has_same_bounds and 0 in (other.centre, self.centre))

    def _unbounded_inverse(self, x: Points) -> Array:
        z = x.minus(self.centre) / self.scale
        # Where z overflows, arcsinh z = log 2z.
        far = x.log_gap(self.centre) + math.log(2 / self.scale)
        return np.where(np.isinf(z), np.copysign(far, z), np.arcsinh(z))

    def _bounded_inverse(self, x: Points) -> Array:
        """From x − x₀, where x₀ is the origin, so that a small t keeps its digits.

        exp|t| − 1 = |x − x₀| / room, where the room is the product of each bound's distance from
        the nearer of x and x₀, and with two bounds is divided by the width of the support.
        """
        moved = (x.base - self.origin.base) + (x.offset - self.origin.offset)
        room = np.array(1 / (self.upper - self.lower) if len(self.bounds) == 2 else 1)
        for end, inward in self.bounds.items():
            room = room * np.minimum(inward * x.minus(end), inward * self.origin.minus(end))
        t = np.asarray(np.copysign(np.log1p(np.abs(moved) / np.maximum(room, 0)), moved))
        is_found = (room < 0) | ((room > _LEAST_ROOM) & np.isfinite(t))
        if is_found.all():
            return t
        # The other points are so near a bound, or so far out, that only logarithms hold them.
        by_logs = sum(inward * x.log_gap(end) for end, inward in self.bounds.items()) - self.centre
        cases = [is_found, ~(x.side(self.lower) > 0), ~(x.side(self.upper) < 0)]
        return np.select(cases, [t, -np.inf, np.inf], by_logs)

    def log_jacobian(self, t: ArrayLike) -> Array:
        """log dx/dt."""
        if not self.bounds:
            return np.asarray(math.log(self.scale / 2) + np.logaddexp(t, np.negative(t)))
        u = np.add(self.centre, t)
        if len(self.bounds) == 1:
            (inward,) = self.bounds.values()
            return np.asarray(inward * u)
        return np.asarray(math.log(self.upper - self.lower) + 2 * log_expit(-abs(u)) + abs(u))

    def centred(self, t: float, width: float) -> "Transform":
        """The same map with its origin moved to a peak at `t`, which is `width` wide in t."""
        if self.bounds:
            return replace(self, centre=self.centre + t)
        scale = math.exp(self.log_jacobian(t)) * min(width, 1)
        return replace(self, centre=float(self(t).value), scale=scale)

    def from_nearest_end(self, t: Array) -> Points:
        """The points at t, based on the nearest bound, or with none, on the centre."""
        u = self.centre + t
        with np.errstate(all="ignore"):
            if len(self.bounds) == 2:
                width, nearer = self.upper - self.lower, -np.abs(u)
                base = np.where(u > 0, float(self.upper), float(self.lower))
                offset = np.where(u > 0, -width, width) * expit(nearer)
                return Points(base, offset, np.asarray(math.log(width) + log_expit(nearer)))
            if self.bounds:
                ((end, inward),) = self.bounds.items()
                base, log_offset = np.full(t.shape, end), inward * u
                offset = inward * np.exp(log_offset)
            else:
                base, offset = np.full(t.shape, self.centre), self.scale * np.sinh(t)
                log_offset = math.log(self.scale / 2) + abs(t) + np.log(-np.expm1(-2 * abs(t)))
        return Points(base.astype(float), np.asarray(offset), np.asarray(log_offset))


class CentredPoints(Points):
    """Points that also know exactly how far they lie from a centre x₀.

    After 1e13 flips a log density is a sum of terms near 1e13 that cancel to order one. Taking
    each term relative to a centre near the peak removes the large parts before they are formed.
    """

    def __init__(self, transform: Transform, step: Array) -> None:
        self.transform = transform
        self.step = step
        """The t of each point."""
        self._ratios: dict[float, Array] = {}

    def __getattr__(self, name: str) -> Array:
        # Most kernels never ask for the points themselves, so they are worked out on demand.
        if name not in ("base", "offset"):
            raise AttributeError(name)
        self.base, self.offset = self._plain.base, self._plain.offset
        return self.base if name == "base" else self.offset

    @cached_property
    def log_offset(self) -> Array:
        return self._plain.log_offset

    @property
    def shape(self) -> tuple[int, ...]:
        return self.step.shape

    @property
    def centre(self) -> Points:
        """x₀."""
        return self.transform.origin

    @cached_property
    def from_centre(self) -> Array:
        """x − x₀."""
        transform, step = self.transform, self.step
        if not transform.bounds:
            return self.offset
        # expit(high) − expit(low) = expit(high) expit(−low) (1 − exp(low − high)), and with one
        # bound exp(high) − exp(low) = exp(high) (1 − exp(low − high)). Neither product cancels.
        u = transform.centre + step
        high, low = np.maximum(u, transform.centre), np.minimum(u, transform.centre)
        if len(transform.bounds) == 2:
            size = (transform.upper - transform.lower) * expit(high) * expit(-low)
        else:
            with np.errstate(over="ignore"):
                size = np.exp(high if math.isfinite(transform.lower) else -low)
        return np.asarray(np.copysign(size * np.expm1(-np.abs(step)), step))

    def log_distance(self, c: float) -> Array:
        return self.log_gap(c) if c in self.transform.bounds else super().log_distance(c)

    def log_gap(self, c: float) -> Array:
        transform = self.transform
        if c not in transform.bounds:
            return super().log_gap(c)
        u = transform.bounds[c] * (transform.centre + self.step)
        if len(transform.bounds) == 1:
            return np.asarray(u)
        return np.asarray(math.log(transform.upper - transform.lower) + log_expit(u))

    def log_ratio(self, c: float) -> Array:
        """log(|x − c| / |x₀ − c|)."""
        if c not in self._ratios:
            is_bound = c in self.transform.bounds
            self._ratios[c] = self._log_ratio_to_bound(c) if is_bound else self._log_ratio(c)
        return self._ratios[c]

    def _log_ratio(self, c: float) -> Array:
        with np.errstate(all="ignore"):
            change = self.from_centre / self.centre.minus(c)
            far = self.log_gap(c) - self.centre.log_gap(c)
            return np.where(np.abs(change) < 0.8, np.log1p(change), far)

    def _log_ratio_to_bound(self, end: float) -> Array:
        inward = self.transform.bounds[end]
        start, step = inward * self.transform.centre, inward * self.step
        if len(self.transform.bounds) == 1:
            return np.asarray(step)
        # Both are log expit(start + step) − log expit(start). The first does not cancel.
        near = -np.log1p(expit(-start) * np.expm1(-np.minimum(np.maximum(step, -1), 1)))
        far = log_expit(start + step) - log_expit(start)
        return np.asarray(np.where(np.abs(step) < 1, near, far))

    @cached_property
    def _plain(self) -> Points:
        transform = self.transform
        far, base = transform.from_nearest_end(self.step), float(transform.origin.value)
        room = min((abs(base - end) for end in transform.bounds), default=0)
        if transform.centre == 0 or not _LEAST_ROOM < room < math.inf:
            return far
        # centre + t rounds away the digits of a small t, so measure those points from the origin.
        near, offset = np.abs(self.step) < 0.5, transform.origin.minus(base) + self.from_centre
        with np.errstate(divide="ignore"):
            log_offset = np.where(near, np.log(np.abs(offset)), far.log_offset)
        return Points(
            np.where(near, base, far.base), np.where(near, offset, far.offset), log_offset
        )
