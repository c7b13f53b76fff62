"""The mean and the standard deviation of a fitted density, where they exist.

If the density of t falls as exp(−k |t|) at an unbounded end, then x has only the moments below k.
Those that exist are sums over the density's own nodes, or for heavy tails integrals of their own.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...problems import Array
from ..numerics import Interpolant, Panels, Points, Transform
from ..numerics.special import log

_MARGIN = 1e-6
"""A tail that falls as x^−k has the moments below k. This allows for rounding in k."""
_MAX_GUESSED = 1e-5
"""A moment is unknown if more than this share of it rests on extrapolation."""

LogExpect = Callable[[Callable[[Points], Array]], float]


class CentredMoments(NamedTuple):
    """The mean, as its offset from the transform's origin, and the standard deviation."""

    shift: float
    std: float


def about_centre(
    transform: Transform, fit: Interpolant, decay: Array, log_expect: LogExpect
) -> CentredMoments:
    """The moments of the density `fit`, whose tails fall at the rates `decay`."""
    heavy_left, heavy_right = _too_heavy(transform, decay, 1)
    if heavy_left and heavy_right:
        return CentredMoments(math.nan, math.nan)
    if heavy_left or heavy_right:
        return CentredMoments(-math.inf if heavy_left else math.inf, math.inf)
    has_variance = not _too_heavy(transform, decay, 2).any()

    offsets = transform(fit.nodes).from_centre
    if has_variance and np.isfinite(offsets).all() and _panels_serve(fit.panels, offsets):
        shift = float(np.vdot(fit.weights, offsets))
        # In units of a typical offset, the squares neither overflow nor underflow.
        unit = np.abs(offsets.flat[(fit.weights * np.abs(offsets)).argmax()])
        deviations = np.sqrt(fit.weights) * (offsets - shift) / unit
        return CentredMoments(shift, float(unit * np.linalg.norm(deviations)))

    # Heavy tails hold much of the moments, far beyond the mass.
    origin = float(transform.origin.value)

    def log_moment(order: int, side: int) -> float:
        return log_expect(
            lambda x: np.where(x.side(origin) == side, order * x.log_distance(origin), -np.inf)
        )

    with np.errstate(over="ignore"):
        shift = float(np.exp(log_moment(1, 1)) - np.exp(log_moment(1, -1)))
        rms = math.inf
        if has_variance:
            rms = np.exp(np.logaddexp(log_moment(2, 1), log_moment(2, -1)) / 2)
    std = rms * math.sqrt(1 - (shift / rms) ** 2) if 0 < rms < math.inf else math.inf
    return CentredMoments(shift - float(transform.origin.minus(origin)), float(std))


def unless_extrapolated(
    found: CentredMoments,
    transform: Transform,
    decay: Array,
    extrapolation_error: Callable[[Points], Array],
    log_expect: LogExpect,
) -> CentredMoments:
    """The moments `found`, with NaN for any that rests on a tail which could not be measured."""
    shift, std = found
    origin = float(transform.origin.value)

    def is_unmeasured(order: int, size: float) -> bool:
        if _too_heavy(transform, decay, order).any():
            return False
        guessed = log_expect(lambda x: order * x.log_distance(origin) + log(extrapolation_error(x)))
        return bool(guessed > math.log(_MAX_GUESSED) + order * log(np.fmin(size, 1e308)))

    if is_unmeasured(1, abs(shift) + math.exp(transform.log_jacobian(0))):
        return CentredMoments(math.nan, math.nan)
    return CentredMoments(shift, math.nan if is_unmeasured(2, std) else std)


def _too_heavy(transform: Transform, decay: Array, order: int) -> Array:
    """Whether each tail falls too slowly for a moment of this order."""
    return np.asarray(np.isinf([transform.lower, transform.upper]) & (decay < order + _MARGIN))


def _panels_serve(panels: Panels, offsets: Array) -> bool:
    """Whether the panels that fit the density also fit the variance, out to where it fades."""
    log_values = panels.log_values + 2 * log(np.abs(offsets))
    squares = Panels.fit(panels.row, panels.left, panels.right, log_values)
    fits = squares.errors()[0] < 1e-10 + 30 * panels.errors()[0]
    # What lies beyond an end is put at its height there, over as long a stretch of t again.
    log_at_ends = np.array([log_values[0, 0], log_values[-1, -1]]) - squares.log_integrals()[0]
    beyond = np.exp(log_at_ends) @ np.abs([panels.left[0], panels.right[-1]])
    return bool(fits and beyond < 1e-10)
