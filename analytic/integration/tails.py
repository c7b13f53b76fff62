"""Whether a density's mass and moments are finite, from the tail index of each marginal.

No sum can tell: under a prior of 1/τ, a plateau e⁻¹⁰⁰ below the peak still has infinite mass. So
each marginal is followed far out, where a power of the scalar is a straight line in its transform.
If the mass beyond x falls as x^(−decay), the moments of order below `decay` exist.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array
from ..distributions import Improper
from ..numerics import Points, Transform
from .profile import Profiler, SlicePeaks
from .rounding import Trusted

_DECADE = math.log(10)
_THREE_DECADES = _DECADE * np.array([2, 1, 0])
"""Three slices give two estimates of a tail's power, which must agree."""
_REACHES = (70.0, 20.0, 12.0)
"""Transformed distances at which to measure a tail. The farthest that rounding allows is used."""
VANISHED = 1e8
"""Beyond a fall of this many nats at the middle reach, no power could be told from rounding."""
_MAX_POWER_GAP = 0.1
"""Two estimates of a power, as over successive decades, agree if they are this close. The powers
that matter are half a unit apart or more."""
_MARGIN = 1e-4
"""A power this close to the limit for a moment is taken to be on it. Slices are integrated no more
closely."""
_ROUGH_ERROR = 0.7
"""How far off a power may be that was measured by Laplace's approximation alone."""
_MEAN_DOMINATES = 1e3
"""An eliminated scalar goes off to one side only if its mean is this many times its sd."""
_AROUND_OVERFLOW = np.array([150, 800])
"""exp(150) can be raised to the fourth power, and exp(800) overflows."""


@dataclass(frozen=True)
class FiniteMoments:
    """Which moments each scalar has: the remaining ones first, and then the eliminated ones."""

    order: Array
    """2 if it has a variance, 1 if only a mean, and 0 if neither."""
    missing_mean: Array
    """What stands for a mean that does not exist: ±inf if one tail is to blame, else NaN."""

    @classmethod
    def all(cls, count: int) -> Self:
        """Scalars that all have a mean and a variance."""
        return cls(np.full(count, 2), np.zeros(count))

    def corrected(self, index: int, mean: float, std: float) -> tuple[float, float]:
        """A scalar's mean and sd as summed, or what stands for them if they do not exist."""
        if self.order[index] == 0:
            return float(self.missing_mean[index]), abs(float(self.missing_mean[index]))
        return mean, std if self.order[index] == 2 else math.inf


@dataclass(frozen=True)
class _Tail:
    """Far out, the mass beyond a point falls as its distance to the power −`decay`."""

    decay: float
    error: float
    growth: Array
    """The power of that distance with which each scalar's size grows."""
    signs: Array
    """Which way each scalar goes, or 0 for both."""


@dataclass(frozen=True)
class _Ray:
    """Three transformed values of one scalar, a decade apart, on the way to one of its ends."""

    axis: int
    side: int
    """0 for the lower end and 1 for the upper."""
    steps: Array
    is_farthest: bool
    is_log: bool
    """Whether the scalar is taken for a logarithm, so that the decades are those of its exp."""

    @property
    def sign(self) -> int:
        return 1 if self.side else -1


def measure_tails(
    integrand: Trusted, transforms: Sequence[Transform], max_logp: float
) -> FiniteMoments:
    """The moments that exist, for a mode of log density `max_logp` at the `transforms`' origin.

    Raises
    ------
    Improper
        If the mass itself is infinite.
    """
    profiler = Profiler(integrand, transforms, max_logp - VANISHED)
    count = len(transforms) + integrand.eliminated
    order = np.full(count, 2)
    missing = np.zeros(count)
    for ray, slices in _measurable_rays(integrand, transforms, profiler):
        tail = _power_law(integrand, transforms[ray.axis], profiler, ray, slices)
        if tail is None:
            continue
        # A proper prior leaves infinite mass only if the likelihood grows without limit.
        if tail.decay < (tail.error if integrand.may_be_improper else -_MAX_POWER_GAP):
            raise Improper(integrand.names[ray.axis], float(integrand.bounds[ray.side, ray.axis]))
        has_mean = (tail.growth < tail.decay - tail.error) | (tail.growth <= 0)
        has_variance = (2 * tail.growth < tail.decay - tail.error) | (tail.growth <= 0)
        order = np.minimum(order, np.select([has_variance, has_mean], [2, 1], 0))
        missing += np.where(has_mean, 0, tail.signs * np.inf)
    return FiniteMoments(order, missing)


def _rays(integrand: Trusted, transform: Transform, axis: int, side: int) -> list[_Ray]:
    """The rays towards one end of one scalar, in the order in which to try them."""
    sign = 1 if side else -1
    # A ray stays two decades inside the trusted box, and needs room for three more.
    edge = sign * float(transform.inverse(Points.of(integrand.box[side, axis]))) - 2 * _DECADE
    # On a plateau the peak is anywhere. From one that is far out, a ray first goes back to 0.
    back = -sign * transform.centre if transform.bounds else 0
    reaches = np.add(_REACHES, back if back > min(_REACHES) else 0)
    farthest_first = np.flip(np.unique(reaches.clip(None, edge)))
    rays = [
        _Ray(axis, side, sign * (reach - _THREE_DECADES), reach >= _REACHES[0], is_log=False)
        for reach in farthest_first
        if edge > 3 * _DECADE
    ]
    # The scalar may be a logarithm, whose exp overflows on all those rays.
    for reach in _REACHES:
        x = sign * (reach - _THREE_DECADES)
        if not transform.bounds and (sign * (x - transform.centre) > 0).all():
            steps = transform.inverse(Points.of(x))
            rays.append(_Ray(axis, side, steps, reach >= _REACHES[0], is_log=True))
    return rays


def _measurable_rays(
    integrand: Trusted, transforms: Sequence[Transform], profiler: Profiler
) -> list[tuple[_Ray, SlicePeaks]]:
    """For each tail, the first ray whose last slice is more than rounding, with its last two."""
    ends = np.ndindex(len(transforms), 2)
    queues = [_rays(integrand, transforms[axis], axis, side) for axis, side in ends]
    found = []
    while any(queues):
        queues = [queue for queue in queues if queue]
        rays = [queue.pop(0) for queue in queues]
        slices = _slices_at(profiler, rays, 2)
        for number, (ray, queue) in enumerate(zip(rays, queues, strict=True)):
            vanished = -np.inf < slices.logp_at_peak[number] < profiler.floor
            if vanished and not ray.is_farthest:
                queue.clear()
            elif not vanished and np.isfinite(slices.log_mass[number]):
                found.append((ray, slices[[number]]))
                queue.clear()
    if not found:
        return []
    found.sort(key=lambda pair: (pair[0].axis, pair[0].side))
    middles = _slices_at(profiler, [ray for ray, _ in found], 1)
    return [(ray, SlicePeaks.joined([middles[[n]], last])) for n, (ray, last) in enumerate(found)]


def _slices_at(profiler: Profiler, rays: Sequence[_Ray], step: int) -> SlicePeaks:
    axes = np.array([ray.axis for ray in rays])
    return profiler.slices(axes, np.array([ray.steps[step] for ray in rays]))


def _power_law(
    integrand: Trusted, transform: Transform, profiler: Profiler, ray: _Ray, outer: SlicePeaks
) -> _Tail | None:
    """One tail, if it falls as a power that may be too low for some moment."""
    growth, signs = _growth(integrand, ray, outer.s)
    log_jacobian = transform.log_jacobian(ray.steps) if ray.is_log else np.zeros(3)
    rough = -np.diff(outer.log_mass - log_jacobian[1:])[0] / _DECADE
    if rough > 2 * growth.max() + _ROUGH_ERROR:
        return None
    slices = SlicePeaks.joined([_slices_at(profiler, [ray], 0), outer])
    if not np.isfinite(slices.log_mass).all():
        return None
    nearer, decay = -np.diff(profiler.log_integrals(slices) - log_jacobian) / _DECADE
    if not abs(decay - nearer) < _MAX_POWER_GAP:
        return None
    if ray.is_log and not _overflows(integrand, ray, outer.s[-1]):
        return None
    return _Tail(decay, abs(decay - nearer) + _MARGIN, growth, signs)


def _growth(integrand: Trusted, ray: _Ray, s: Array) -> tuple[Array, Array]:
    """The power by which each scalar grows between two points of a ray, and its direction."""
    own = np.zeros(s.shape[1])
    if np.isinf(integrand.bounds[ray.side, ray.axis]) and not ray.is_log:
        own[ray.axis] = 1
    nodes = integrand(s)
    likeliest = np.arange(2), nodes.log_joint.argmax(axis=1)
    mean, std = nodes.mean[likeliest], nodes.std[likeliest]
    growth = np.nan_to_num(np.diff(np.log(np.hypot(mean, std)), axis=0)[0] / _DECADE)
    # The peak of a slice is found only roughly, and the true power is usually a multiple of ½.
    halves = np.round(2 * growth) / 2
    growth = np.where(np.abs(growth - halves) < _MAX_POWER_GAP, halves, growth)
    signs = np.where(np.abs(mean[1]) > _MEAN_DOMINATES * std[1], np.sign(mean[1]), 0)
    return np.append(own, growth), np.append(ray.sign * own, signs)


def _overflows(integrand: Trusted, ray: _Ray, s: Array) -> bool:
    """Whether the density is lost where exp(scalar) overflows, and has not ended before that."""
    points = np.tile(s, (2, 1))
    points[:, ray.axis] = ray.sign * _AROUND_OVERFLOW
    near, far = integrand.log_density(points)
    return bool(near != -np.inf and not np.isfinite(far))
