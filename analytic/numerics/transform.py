"""The map from the real line onto a support.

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
        if isinstance(x, CentredPoints):
            other = x.transform
            # From or to a centre of 0, no digits are lost that the t could have held.
            if other == self or (
                other.bounds == self.bounds != {} and not other.centre * self.centre
            ):
                return np.asarray(x.step + (other.centre - self.centre))
        with np.errstate(all="ignore"):
            if not self.bounds:
                z = x.minus(self.centre) / self.scale
                far = x.log_gap(self.centre) + math.log(2 / self.scale)
                return np.where(np.isinf(z), np.copysign(far, z), np.arcsinh(z))
            # exp|t| − 1 = |x − x₀| × width / Π (the distance from a bound to the nearer of the two)
            moved = (x.base - self.origin.base) + (x.offset - self.origin.offset)
            room = np.array(1 / (self.upper - self.lower) if len(self.bounds) == 2 else 1)
            for end, sign in self.bounds.items():
                room = room * np.minimum(sign * x.minus(end), sign * self.origin.minus(end))
            t = np.asarray(np.copysign(np.log1p(np.abs(moved) / np.maximum(room, 0)), moved))
            if (found := (room < 0) | ((room > _LEAST_ROOM) & np.isfinite(t))).all():
                return t
            by_logs = sum(sign * x.log_gap(end) for end, sign in self.bounds.items()) - self.centre
        above = x.side(self.lower) > 0
        inside = above & (x.side(self.upper) < 0)
        return np.where(found, t, np.where(inside, by_logs, np.where(above, np.inf, -np.inf)))

    def log_jacobian(self, t: ArrayLike) -> Array:
        """log dx/dt."""
        if not self.bounds:
            return np.asarray(math.log(self.scale / 2) + np.logaddexp(t, np.negative(t)))
        u = np.add(self.centre, t)
        if len(self.bounds) == 1:
            return np.asarray(u * sum(self.bounds.values()))
        return np.asarray(math.log(self.upper - self.lower) + 2 * _log_expit(-abs(u)) + abs(u))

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
                return Points(base, offset, np.asarray(math.log(width) + _log_expit(nearer)))
            if self.bounds:
                ((end, sign),) = self.bounds.items()
                base, offset, log_offset = np.full(t.shape, end), sign * np.exp(sign * u), sign * u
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
        return np.asarray(math.log(transform.upper - transform.lower) + _log_expit(u))

    def log_ratio(self, c: float) -> Array:
        """log(|x − c| / |x₀ − c|)."""
        if c in self._ratios:
            return self._ratios[c]
        transform = self.transform
        if c not in transform.bounds:
            with np.errstate(all="ignore"):
                share = self.from_centre / self.centre.minus(c)
                far = self.log_gap(c) - self.centre.log_gap(c)
                ratio = np.where(np.abs(share) < 0.8, np.log1p(share), far)
        else:
            start, ratio = transform.bounds[c] * transform.centre, transform.bounds[c] * self.step
            if len(transform.bounds) == 2:  # log expit(start + ratio) − log expit(start)
                near = -np.log1p(expit(-start) * np.expm1(-np.minimum(np.maximum(ratio, -1), 1)))
                far = _log_expit(start + ratio) - log_expit(start)
                ratio = np.where(np.abs(ratio) < 1, near, far)
        return self._ratios.setdefault(c, np.asarray(ratio))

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


def _log_expit(u: Array) -> Array:
    """SciPy's `log_expit`, in a third of the time on long arrays."""
    return np.asarray(np.minimum(u, 0) - np.log1p(np.exp(-np.abs(u))))
