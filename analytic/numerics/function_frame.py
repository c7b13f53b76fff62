"""A coordinate t in which any density on the line is about one unit wide, with tails that fall.

On each side of a centre, w = scale × sinh|t|, and the distance from the centre is w / (1 + w/R),
where R is the room up to the bound. A heavy tail and a pole at the bound both decay as exp(−k|t|).
Everything here serves many functions at once; `owner` says which one a point belongs to.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from .quadrature import Panels, integrate

LogFunctions = Callable[[Array, Array], Array]
"""Takes points and their owners, which broadcast. NaN means that the value is not known."""

TINY, HUGE = 1e-100, 1e100
"""No function is asked about a number, other than 0, outside this range of sizes."""

MAX_PANELS = 600
"""For each of many functions."""

_STEPS = np.array([1.3, 2.2, 3, 4.5, 9, 20, 60, np.inf])


@dataclass(frozen=True)
class Frame:
    """Where each function's mass lies. Arrays with two columns hold the lower side first."""

    centre: Array
    scale: Array
    height: Array
    """The log density at the centre."""
    bounds: Array
    open: Array
    """Whether a bound is only where knowledge of the function ends, and not its support."""
    power: Array
    """The density meets a bound as gap^power. It is 0 unless there is a pole."""
    log_doubt: Array
    """The log of the mass, at or beyond each bound, that cannot be vouched for."""

    def place(self, t: Array, owner: Array) -> tuple[Array, Array, Array]:
        """The offset from the centre, the log of the gap to the bound, and log dx/dt."""
        room, scale = self._side(t > 0, owner)
        reach = np.minimum(np.abs(t), 700)
        excess, ratio = np.abs(t) - reach, scale / room * np.sinh(reach)
        squeeze = np.log1p(ratio)
        offset = np.copysign(room * (ratio / (1 + ratio)), t)
        log_slope = np.log(scale) + np.log(np.cosh(reach)) - 2 * squeeze - excess
        return offset, np.log(room) - squeeze - excess, log_slope

    def point(self, t: Array, owner: Array) -> Array:
        """The double nearest to each place."""
        offset, log_gap, _ = self.place(t, owner)
        return self._point(t, owner, offset, np.exp(log_gap))

    def position(self, x: Array, owner: Array, shift: Array | float = 0.0) -> Array:
        """The t of x + `shift`; infinite at the bounds and beyond."""
        offset = (x - self.centre[owner]) + shift
        upper = offset > 0
        room, scale = self._side(upper, owner)
        gap = ((self.bounds[owner, upper * 1] - x) - shift) * np.where(upper, 1, -1)
        with np.errstate(all="ignore"):
            t = np.arcsinh(offset / scale * (room / gap))
            return np.asarray(np.where(gap > 0, t, offset * np.inf))

    def log_integrand(self, log_f: LogFunctions, t: Array, owner: Array) -> Array:
        """The log density with respect to t, even between doubles and past the last of them."""
        side = (t > 0) * 1
        offset, log_gap, log_slope = self.place(t, owner)
        bound, power = self.bounds[owner, side], self.power[owner, side]
        x = self._point(t, owner, offset, np.maximum(np.exp(log_gap), last_gap(bound)))
        values = log_f(x, owner)
        grainy = np.abs(np.spacing(self.centre)) > 1e-11 * self.scale
        if (chosen := grainy[owner] & (power == 0) & np.isfinite(values)).any():
            owners = np.broadcast_to(owner, x.shape)[chosen]
            missed = offset[chosen] - (x[chosen] - self.centre[owners])
            values[chosen] += _between_doubles(log_f, x[chosen], owners, values[chosen], missed)
        if power.any():
            values = values + np.where(power < 0, power * (log_gap - np.log(np.abs(bound - x))), 0)
        return np.asarray(values + log_slope)

    def edges(self, marks: Array) -> Array:
        """Each function's first panels, with extra edges at the t in its row of `marks`."""
        room = np.abs(self.bounds - self.centre[:, None])
        ends = np.arcsinh(room / self.scale[:, None]) + 45 / np.maximum(1 + self.power, 1e-6)
        steps = np.tile(np.concatenate([-_STEPS, [0], _STEPS]), (len(ends), 1))
        return np.sort(np.hstack([steps, marks]).clip(-ends[:, :1], ends[:, 1:]))

    def integrate(
        self, log_f: LogFunctions, marks: Array, tolerance: float
    ) -> tuple[Panels, Array]:
        """Integrate each function, and say which of them were finished within the budget."""
        spent = np.zeros(len(self.centre), dtype=int)

        def log_weight(t: Array, owner: Array) -> Array:
            spent[:] += np.bincount(owner[:, 0], minlength=len(spent))
            values = np.full(t.shape, -np.inf)
            live = spent[owner[:, 0]] <= MAX_PANELS
            values[live] = known(self.log_integrand(log_f, t[live], owner[live]))
            return values

        depth = 2 - np.log(tolerance)
        panels = integrate(log_weight, self.edges(marks), tolerance=tolerance, depth=depth)
        return panels, spent <= MAX_PANELS

    def doubt(self, log_integrals: Array) -> Array:
        """The share of each integral, on each side, that cannot be vouched for."""
        return np.asarray(np.exp(self.log_doubt - log_integrals[:, None]))

    def _side(self, upper: Array, owner: Array) -> tuple[Array, Array]:
        room = np.maximum(np.abs(self.bounds[owner, upper * 1] - self.centre[owner]), TINY)
        return room, self.scale[owner]

    def _point(self, t: Array, owner: Array, offset: Array, gap: Array) -> Array:
        from_bound = self.bounds[owner, (t > 0) * 1] - np.copysign(gap, t)
        return np.where(np.abs(offset) <= gap, self.centre[owner] + offset, from_bound)


def last_gap(bound: Array) -> Array:
    """How near to a bound a function can be evaluated."""
    return np.asarray(np.maximum(np.abs(np.spacing(bound)), TINY))


def known(log_values: Array) -> Array:
    """Log values with −inf wherever they are not finite."""
    return np.where(np.isfinite(log_values), log_values, -np.inf)


def _between_doubles(log_f: LogFunctions, x: Array, owner: Array, at: Array, by: Array) -> Array:
    """The change from x to x + `by`, on the parabola through the doubles on either side."""
    step = np.abs(np.spacing(x))
    below, above = log_f(np.stack([x - step, x + step]), owner) - at
    share = (by / step).clip(-1, 1)
    change = share * (above - below) / 2 + share**2 * (above + below) / 2
    return np.where(np.isfinite(change), change, 0)
