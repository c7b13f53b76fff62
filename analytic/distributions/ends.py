"""Where a plain function's support ends, how far it can be trusted, and how it goes on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..numerics import Points, Transform, find_root, finite_or_impossible

Function = Callable[[Array], Array]

TINY, HUGE = 1e-100, 1e100
"""No function is asked about a number, other than 0, outside this range of sizes."""

_OVERFLOW = 1e30
"""A support that seems to end beyond this has only overflowed."""
_LOG_OVERFLOW = 36
"""The same for a logit, since from here on its probability rounds to 1."""
_FADED = 600
"""A function this far below its top when it turns to −inf has only underflowed."""
_STEEP = 1e4
"""A power above this at a bound is no power at all, but an exponential's slope."""


@dataclass(frozen=True)
class End:
    """One end of a function. Past `last`, it goes on as a `power` of the distance from `pivot`.

    With no pivot, the argument is already a logarithm, and the function goes on as a line.
    """

    side: int
    bound: float
    """Where the support ends."""
    last: float
    """The last argument at which the function is asked."""
    pivot: float | None
    power: float
    power_error: float

    @property
    def is_bound(self) -> bool:
        """Whether the support ends at a finite place, right after `last`."""
        return self.pivot == self.bound

    def continuation(self, wanted: Points, asked: Array) -> Array:
        """What to add to the function's value at `asked`, to get that at `wanted`."""
        if self.power == 0:
            return np.zeros(())
        with np.errstate(all="ignore"):
            change = self.power * (self._size(wanted) - self._size(Points.of(asked)))
        # Beside a pole, even the rounding of the argument to a double matters.
        return np.where(self._beyond(wanted) | (self.is_bound and self.power < 0), change, 0)

    def doubt(self, wanted: Points) -> Array:
        """The relative error of that continuation."""
        with np.errstate(all="ignore"):
            reach = np.abs(self._size(wanted) - self._size(Points.of(self.last)))
            return np.where(self._beyond(wanted), np.fmin(self.power_error * reach, 1), 0)

    def _beyond(self, x: Points) -> Array:
        return np.asarray(x.side(self.last) == self.side)

    def _size(self, x: Points) -> Array:
        return self.side * x.value if self.pivot is None else x.log_distance(self.pivot)


def find_end(
    function: Function, x: Array, y: Array, domain: Transform, side: int, to_x: Transform | None
) -> End:
    """The lower (−1) or upper (+1) end of a function that is `y` at the sorted `x`."""
    x, y = x[::side], y[::side]
    declared = domain.upper if side > 0 else domain.lower
    index = np.flatnonzero(np.isfinite(y))[-1]
    last, bound = float(x[index]), declared
    if index < len(x) - 1:
        last, after = _last_finite(function, last, float(x[index + 1]), side)
        here, there = function(np.array([last, after]))
        overflowed = abs(last) > (_LOG_OVERFLOW if to_x else _OVERFLOW)
        faded = -_FADED - 200 < here - finite_or_impossible(y).max() < -_FADED
        # log(x) and log(1 − x) are NaN beyond bounds that are real enough.
        natural = not to_x and after in (0, 1)
        if natural or not (overflowed or faded or np.isnan(there)):
            bound = after
    if math.isfinite(bound) and (bound != declared or abs(last - bound) < 1e-15 * abs(bound) + 2 * TINY):
        gap = -side * abs(last - bound) * np.array([[8, 16, 32], [512, 1024, 2048]])
        power, error = _power(function, bound + gap, -1)
        if not (error < 0.05 * abs(power) and abs(power) < _STEEP):
            power, error = 0.0, 0.0
        return End(side, bound, last, bound, power, error)
    if to_x:
        inward = min(1, abs(last - x[finite_or_impossible(y).argmax()]) / 8 + 1e-3) * np.array([[0, 1, 2], [2, 3, 4]])
        steps = (y := function((last - side * inward).ravel())).reshape(2, 3) @ [1, 0, -1]
        slopes = steps / (2 * inward[0, 1])
        return End(side, bound, last, None, *_settled(slopes, np.abs(y).max()))
    if math.isfinite(bound):  # knowledge ends before the support does
        return End(side, bound, last, None, 0.0, math.inf)
    last = _horizon(function, last, side, x, y)
    peak = float(x[finite_or_impossible(np.where(side * x <= side * last, y, np.nan)).argmax()])
    if not (side * last > 100 * abs(peak) or abs(last) > _OVERFLOW or peak * side > abs(last) / 1e3 > 1e3):
        # Too near the mass for any power to have set in. A steep fall stands for the unknown.
        return End(side, bound, last, None, -10 / max(abs(last - peak), abs(last) / 1e3), math.inf)
    power, error = _power(function, last / np.array([[1, 2, 4], [8, 16, 32]]), 1)
    return End(side, bound, last, 0.0, power, error)


def _last_finite(function: Function, good: float, bad: float, side: int) -> tuple[float, float]:
    """Neighbouring arguments, the first with a finite value and the second without."""
    if max(abs(good), abs(bad)) <= TINY:
        return good, 0.0

    def ended(z: Array, _: Array) -> Array:
        return np.where(np.isfinite(function(side * z)), -1.0, 1.0)

    after = side * float(find_root(ended, side * good, side * bad))
    near = after - side * abs(float(np.spacing(after))) / 2 * np.arange(40)
    near = np.append(np.unique(side * near)[::-1] * side, good)
    first = max(int(np.isfinite(function(near)).argmax()), 1)
    return float(near[first]), float(near[first - 1])


def _power(function: Function, x: Array, direction: int) -> tuple[float, float]:
    """The p in log density ≈ c + p log(distance) + a first correction, and its error.

    Each row of `x` holds three points whose distances double, or for `direction` 1, halve.
    """
    y = function(x.ravel()).reshape(x.shape)
    if not np.isfinite(y).all():
        return (0.0, 0.0) if direction < 0 else (-HUGE, 0.0)
    return _settled(direction * (y @ [2, -3, 1]) / math.log(2), np.abs(y).max())


def _settled(estimates: Array, size: float) -> tuple[float, float]:
    """The first of two estimates of a power, and its error.

    Whole powers are the commonest, and decide whether an integral exists, so an estimate that
    cannot be told from one is taken to be it.
    """
    power, error = float(estimates[0]), float(abs(estimates[0] - estimates[1]))
    if not math.isfinite(error):
        return -HUGE, 0.0
    if abs(power - round(power)) < min(3 * error + 1e-9 + 1e-14 * size, 0.01):
        power = float(round(power))
    return power, error


def _horizon(function: Function, last: float, side: int, x: Array, y: Array) -> float:
    """How far out a function can be trusted.

    Rounding shows in a third difference over steps too small for the function itself to bend.
    """
    tried = side * 1.0937 * 10.0 ** np.arange(3, 31, 2)
    tried = tried[side * tried < side * last]
    if not tried.size:
        return last
    steps = np.spacing(tried)[:, None] * 100_003 * np.arange(4)
    heights = function((tried[:, None] + steps).ravel()).reshape(steps.shape)
    noise = np.abs(np.diff(heights, 3)[:, 0])
    noisy = np.isfinite(noise) & (noise > 1e-4 + 1e-10 * np.abs(heights[:, 0]))
    noisy &= noise > 100 * np.nan_to_num(noise[0], posinf=0)
    if not noisy.any():
        return last
    # Stop well short of the noise, if that is still far beyond the mass.
    edge = float(tried[noisy.argmax()])
    mass = finite_or_impossible(np.where(side * x < side * edge, y + np.log(np.abs(x)), np.nan))
    return side * min(abs(edge), max(abs(edge) / 1e4, 1e4 * abs(x[mass.argmax()])))
