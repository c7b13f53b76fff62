"""Whether the posterior's mass and moments are finite.

No sum can tell: under a prior of 1/τ, a plateau e⁻¹⁰⁰ below the peak still has infinite mass. So
each marginal is followed far out, where a power of the scalar is a straight line in its transform.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array
from ..distributions import Improper
from ..numerics import EPSILON, Points, find_peak, integrate_line
from .integrand import Trusted
from .search import SCAN, Mass, to_own_units, to_real_line

_DECADE = math.log(10)
_THREE_DECADES = _DECADE * np.array([2, 1, 0])
_REACHES = (70.0, 20.0, 12.0)
"""Transformed distances at which to measure a tail. The farthest that rounding allows is used."""
_MAX_BEND = 0.1
"""Slopes over successive decades that differ by more than this are not those of a power."""
_MARGIN = 1e-4
"""A power this close to the limit for a moment is taken to be on it."""
_ROUGH_ERROR = 0.7
"""How far off a power may be that was measured from the height and width of peaks alone."""
_ACROSS = np.r_[-200, SCAN[::2], 200]
"""Where the peak of a far slice is looked for."""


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


def measure_tails(integrand: Trusted, mass: Mass) -> FiniteMoments:
    """The moments that exist.

    Raises
    ------
    Improper
        If the mass itself is infinite.
    """
    remaining, count = len(integrand.names), len(integrand.names) + integrand.eliminated
    order, missing = np.full(count, 2), np.zeros(count)
    for axis, side in np.ndindex(remaining, 2):
        if (tail := _follow(integrand, mass, axis, side)) is None:
            continue
        # A proper prior leaves infinite mass only if the likelihood grows without limit.
        if tail.decay < (tail.error if integrand.may_be_improper else -_MAX_BEND):
            raise Improper(integrand.names[axis], float(integrand.bounds[side, axis]))
        finite = np.array([[1], [2]]) * tail.growth < tail.decay - tail.error
        finite |= tail.growth <= 0
        order = np.minimum(order, finite.sum(axis=0))
        missing += np.where(finite[0], 0, tail.signs * np.inf)
    return FiniteMoments(order, missing)


def _follow(integrand: Trusted, mass: Mass, axis: int, side: int) -> _Tail | None:
    """One tail of one marginal, if it falls as a power."""
    sign, transform = 2 * side - 1, mass.transforms[axis]
    edge = sign * to_real_line(mass.transforms, integrand.trusted)[side, axis] - 2 * _DECADE
    # On a plateau the peak is anywhere. From one that is far out, a ray first goes back to 0.
    back = -sign * transform.centre if transform.bounds else 0
    starts = np.add(_REACHES, back if back > min(_REACHES) else 0).tolist()
    reaches = sorted({min(reach, edge) for reach in starts if edge > 3 * _DECADE}, reverse=True)
    rays = [(sign * (reach - _THREE_DECADES), False) for reach in reaches]
    if not transform.bounds:
        # The scalar may be a logarithm itself, and overflow on the way. It is then its own ray.
        for x in (sign * (reach - _THREE_DECADES) for reach in _REACHES):
            if (sign * (x - transform.centre) > 0).all():
                rays.append((transform.inverse(Points.of(x)), True))
    for steps, is_log in rays:
        stretch = is_log * transform.log_jacobian(steps)
        heights, t, integrated = _slices(integrand, mass, axis, steps)
        if not np.isfinite(heights).all():
            continue
        growth, signs = _growth(integrand, mass, t[1:])
        grows = np.isinf(integrand.bounds[side, axis]) and not is_log
        own = grows * np.eye(t.shape[1])[axis]
        growth, signs = np.append(own, growth), np.append(sign * own, signs)
        # The peaks alone show that most tails are too light for their exact power to matter.
        if -np.diff(heights - stretch).mean() / _DECADE > 2 * growth.max() + _ROUGH_ERROR:
            return None
        nearer, decay = -np.diff(integrated() - stretch) / _DECADE
        if not abs(decay - nearer) < _MAX_BEND:
            return None
        if is_log and not _overflows(integrand, mass, t[-1], axis, sign):
            return None
        return _Tail(decay, abs(decay - nearer) + _MARGIN, growth, signs)
    return None


def _growth(integrand: Trusted, mass: Mass, t: Array) -> tuple[Array, Array]:
    """The power by which each Gaussian scalar grows over a decade of a tail, and its direction."""
    nodes = integrand(to_own_units(mass.transforms, t)[0])
    likeliest = np.arange(2), nodes.log_joint.argmax(axis=1)
    mean, std = nodes.mean[likeliest], nodes.std[likeliest]
    growth = np.diff(np.log(np.hypot(mean, std)), axis=0)[0] / _DECADE
    # The peak of a slice is found only roughly, but a size grows by halves of a power.
    halves = np.round(2 * growth) / 2
    growth = np.where(np.abs(growth - halves) < _MAX_BEND, halves, growth)
    return growth, np.sign(mean[1]) * (np.abs(mean[1]) > 1e3 * std[1])


def _overflows(integrand: Trusted, mass: Mass, t: Array, axis: int, sign: int) -> bool:
    """Whether the density ends where exp(scalar) does, if not in rounding, and not at an edge."""
    s = np.repeat(to_own_units(mass.transforms, t[None])[0], 2, axis=0)
    s[:, axis] = sign * np.array([150, 800])
    near, far = integrand.log_density(s)
    return bool(near != -np.inf and not np.isfinite(far))


def _slices(
    integrand: Trusted, mass: Mass, axis: int, steps: Array
) -> tuple[Array, Array, Callable[[], Array]]:
    """One transformed scalar's rough log marginal, each slice's peak, and how to integrate them."""
    along = np.arange(len(mass.transforms)) == axis

    def log_f(other: Array, row: Array) -> Array:
        t = np.where(along, steps[row][..., None], other[..., None])
        s, log_jacobian = to_own_units(mass.transforms, t)
        return np.asarray(integrand.log_density(s) + log_jacobian)

    if len(along) == 1:
        heights = log_f(np.zeros(len(steps)), np.arange(len(steps)))
        return heights, steps[:, None], lambda: heights
    scan = np.tile(_ACROSS, (len(steps), 1))
    values = log_f(scan, np.arange(len(steps))[:, None])
    # Where the linear algebra fails in the middle of a slice, the rest of it is rounding.
    if integrand.eliminated and np.isnan(values[:, len(_ACROSS) // 2]).any():
        values[:] = np.nan
    peak = find_peak(log_f, scan, values, costly=integrand.costly)
    resolved = peak.scale > 1e5 * EPSILON * np.abs(peak.x)
    scan = peak.x[:, None] + peak.scale[:, None] * [-300, -30, -8, 0, 8, 30, 300]
    return (
        np.where(resolved, peak.height + np.log(peak.scale), np.nan),
        np.where(along, steps[:, None], peak.x[:, None]),
        lambda: integrate_line(log_f, scan, tolerance=1e-4, peaks=1).log_integrals(),
    )
