"""Where a plain function's support ends, how far it can be trusted, and how it goes on.

Near an end, a log density is usually a straight line in the log of the distance: a power law. Its
slope is measured by Richardson extrapolation at distances that double, and continues the function
to where no double can ask it. The drift between successive slopes is the error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..numerics import Points, Transform, find_root, finite_or_impossible

Function = Callable[[Array], Array]

SMALLEST, LARGEST = 1e-100, 1e100
"""No function is asked about a number, other than 0, outside this range of sizes."""

NOT_ROUND = 1.0937
"""Arguments are this times a power of ten, since round numbers are where functions misbehave."""

_OVERFLOW = 1e30
"""A support that seems to end beyond this has only overflowed."""
_UNDERFLOW = (-800, -600)
"""A function that turns to −inf from this far below its top is the log of an underflow."""
_NEAR = 1e3
"""Short of this distance, a tail is not expected to have become a power."""
_CLEARANCE = 1e5
"""A power is measured this many times further out than the mass, and nearer than rounding."""
_DOUBLINGS = 2.0 ** np.arange(6)
"""Six distances give four slopes and three curvatures, so the drift of each can be seen."""
_STEADY = 0.05
"""Two estimates of a power that differ by less than this share of it confirm each other."""
_STEEP = 1e4
"""A power above this at a bound is no power at all, but an exponential's slope."""


@dataclass(frozen=True)
class Power:
    """A log density as `slope` × d + `curvature` × d² / 2, where d is a log distance less `at`.

    With no curvature this is a power law. With some it is the tail of a log-normal.
    """

    slope: float
    error: float
    """That of the slope or, if there is curvature, how fast the curvature itself changes."""
    curvature: float = 0.0
    at: float = 0.0

    def rise(self, start: Array, stop: Array) -> Array:
        """The change in the log density from one log distance to another."""
        slope: float | Array = self.slope
        if self.curvature:
            slope = slope + self.curvature * ((start + stop) / 2 - self.at)
        return np.asarray(slope * (stop - start))


@dataclass(frozen=True)
class End:
    """One end of a function. Past `last`, it goes on as a `power` of the distance from `pivot`.

    With no pivot, nothing is known of it there, and a straight line stands in for its logarithm.
    """

    side: int
    bound: float
    """Where the support ends."""
    last: float
    """The last argument at which the function is asked."""
    pivot: float | None
    power: Power

    @property
    def is_bound(self) -> bool:
        """Whether the support ends at a finite place, right after `last`."""
        return self.pivot == self.bound

    @property
    def is_pole(self) -> bool:
        """Whether the function grows without limit toward such a bound."""
        return self.is_bound and self.power.slope < 0

    def continuation(self, wanted: Points, asked: Array) -> Array:
        """What to add to the function's value at `asked`, to get that at `wanted`."""
        if self.power.slope == 0:
            return np.zeros(())
        with np.errstate(all="ignore"):
            change = self.power.rise(self._size(Points.of(asked)), self._size(wanted))
        # Beside a pole, even the rounding of the argument to a double matters.
        return np.where(self._beyond(wanted) | (self.is_pole & (wanted.value == asked)), change, 0)

    def extrapolation_error(self, wanted: Points) -> Array:
        """The relative error of that continuation."""
        with np.errstate(all="ignore"):
            length = np.abs(self._size(wanted) - self._size(Points.of(self.last)))
            error = self.power.error * (length**3 / 6 if self.power.curvature else length)
            return np.where(self._beyond(wanted), np.fmin(error, 1), 0)

    def _beyond(self, x: Points) -> Array:
        return np.asarray(x.side(self.last) == self.side)

    def _size(self, x: Points) -> Array:
        """The variable in which the log density is continued: the log distance, or x itself."""
        return self.side * x.value if self.pivot is None else x.log_distance(self.pivot)


def find_end(function: Function, x: Array, y: Array, domain: Transform, side: int) -> End:
    """The lower (−1) or upper (+1) end of a function that is `y` at the sorted `x`."""
    y = finite_or_impossible(y)
    if side < 0:  # From here on, the arguments run toward the end that is sought.
        x, y = np.flip(x), np.flip(y)
    index = np.flatnonzero(y > -np.inf)[-1]
    last, bound = float(x[index]), domain.upper if side > 0 else domain.lower
    if index == len(x) - 1:
        is_bounded = math.isfinite(bound)
    else:
        last, after = _last_finite(function, last, float(x[index + 1]), side)
        is_bounded = _is_bound(function, last, after, y.max())
        if is_bounded:
            bound = after

    if is_bounded:
        gaps = abs(last - bound) * 8 * _DOUBLINGS
        power = _power(function(bound - side * gaps), np.log(gaps))
        if not (power.error < _STEADY * abs(power.slope) and abs(power.slope) < _STEEP):
            power = Power(0, abs(power.slope) + power.error)  # Level, with any slope as its error.
        return End(side, bound, last, bound, power)
    if math.isfinite(bound):  # The arithmetic broke down short of the bound.
        return End(side, bound, last, None, Power(0, math.inf))
    if side * last > _NEAR:
        last = _horizon(function, last, x, y, broke=index < len(x) - 1)
        power = _power(function(last / _DOUBLINGS), np.log(abs(last) / _DOUBLINGS))
        if power.error < _STEADY * (abs(power.slope) + 0.2) or abs(last) > _OVERFLOW:
            return End(side, bound, last, 0.0, power)
    # No power has set in, so nothing is known of the rest. A steep fall stands in for it.
    fall = 10 / max(abs(last - x[y.argmax()]), 1e-3)
    return End(side, bound, last, None, Power(-fall, math.inf))


def _is_bound(function: Function, last: float, after: float, top: float) -> bool:
    """Whether the support ends between these arguments, or only the function's arithmetic."""
    here, there = function(np.array([last, after]))
    if after in (0, 1):  # Past these bounds, log(x) and log(1 − x) are rightly NaN.
        return True
    overflowed = abs(last) > _OVERFLOW or abs(here) > LARGEST
    underflowed = _UNDERFLOW[0] < here - top < _UNDERFLOW[1]
    return not (overflowed or underflowed or np.isnan(there))


def _last_finite(function: Function, good: float, bad: float, side: int) -> tuple[float, float]:
    """Neighbouring arguments, the first with a finite value and the second without."""
    if max(abs(good), abs(bad)) <= SMALLEST:
        return good, 0.0

    def ended(z: Array, _: Array) -> Array:
        return np.where(np.isfinite(function(side * z)), -1.0, 1.0)

    after = side * float(find_root(ended, side * good, side * bad))
    # The search stops within a few doubles of the change, so step back through them one by one.
    half_spacing = abs(float(np.spacing(after))) / 2
    near = np.array([*dict.fromkeys(after - side * half_spacing * np.arange(40)), good])
    first = max(int(np.isfinite(function(near)).argmax()), 1)
    return float(near[first]), float(near[first - 1])


def _power(y: Array, log_distances: Array) -> Power:
    """The power that fits log densities `y`, at distances that double or halve from an end."""
    step = math.copysign(math.log(2), log_distances[1] - log_distances[0])
    # These weights give the slope from three points, and cancel the first correction to a power.
    slopes = (3 * y[1:-1] - 2 * y[:-2] - y[2:]) / step
    slope, error = float(slopes[0]), float(abs(slopes[-1] - slopes[0]))
    if not math.isfinite(error):
        return Power(-LARGEST, math.inf)
    noise = 1e-9 + 1e-14 * np.abs(y).max()
    curvatures = np.diff(slopes) / step
    if curvatures.max() < -noise and np.ptp(curvatures) < _STEADY * -curvatures.max():
        drift = float(abs(curvatures[-1] - curvatures[0]) / (2 * abs(step)))
        return Power(slope, drift, float(curvatures.mean()), float(log_distances[0] - step / 2))
    # Whole powers are the commonest, and decide whether an integral exists. So an estimate that
    # cannot be told from one is taken to be it.
    whole = abs(slope - round(slope)) < min(3 * error + noise, 0.01)
    return Power(float(round(slope)) if whole else slope, error)


def _horizon(function: Function, last: float, x: Array, y: Array, broke: bool) -> float:
    """How far toward `last` a function that is `y` at `x` can be trusted.

    Rounding shows in a third difference over steps too small for the function itself to bend.
    It is also to be expected just short of a place where the arithmetic `broke` down.
    """
    side = math.copysign(1, last)
    tried = NOT_ROUND * 10.0 ** np.arange(2, 31, 2)
    tried = tried[tried < abs(last) / 1.01]
    # Steps of a prime number of doubles do not fall in with any pattern in the rounding.
    steps = side * (tried[:, None] + np.spacing(tried)[:, None] * 100_003 * np.arange(4))
    heights = function(steps.ravel()).reshape(steps.shape)
    noise = np.abs(np.diff(heights, 3)[:, 0])
    noisy = np.isfinite(noise) & (noise > 1e-4 + 1e-10 * np.abs(heights[:, 0]))
    noisy &= noise > 100 * np.nan_to_num(noise[0], posinf=0)
    if not (broke or noisy.any()):
        return last
    # Stop well short of the noise, if that is still far beyond the mass.
    edge = float(tried[noisy].min(initial=abs(last)))
    log_masses = np.where(side * x < edge, y + np.log(np.abs(x)), -np.inf)
    peak = abs(float(x[log_masses.argmax()]))
    return side * min(edge, max(edge / _CLEARANCE, peak * _CLEARANCE))
