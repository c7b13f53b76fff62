"""Adaptive quadrature over two scalars, for a density with kinks, edges or a curved ridge.

The integrals are those of `numerics.integrate_slices`. This module tells it where to look.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR, Distribution
from ..numerics import (
    GRAINY,
    Interpolant,
    Panels,
    Points,
    Transform,
    between_doubles,
    finite_or_impossible,
    integrate,
    integrate_line,
    integrate_slices,
)
from .quadrature import SLICE_WIDTH, Quadrature, mean_and_std
from .rounding import Trusted
from .rows import runs
from .search import SCAN, Mass
from .tails import FiniteMoments

LogPlane = Callable[[Array, Array], Array]

_TOLERANCE = 1e-9
_MAX_SLICE_ERROR = 1e-4
"""A slice with a greater relative error counts as unknown."""
_EDGE_ROUNDS = 17
"""Each places the edge of a support eight times more closely."""
_FADED = 60
"""An edge this many nats below the top need not be placed, nor a slice refined."""


class AdaptivePlane(Quadrature):
    """Two scalars and nothing else, integrated in both orders, which must agree."""

    def __init__(self, integrand: Trusted, mass: Mass, moments: FiniteMoments) -> None:
        first, second = (_Marginal(integrand, mass, axis, moments) for axis in (0, 1))
        self.marginals, self._first, self.moments = [first, second], first, moments
        gap = abs(first.fit.log_integral - second.fit.log_integral)
        self.log_integral = (first.fit.log_integral + second.fit.log_integral) / 2
        self.error = max(gap, first.error, second.error)
        if not self.error < MAX_ERROR:
            raise NoExactAnswer(
                f"Quadrature over {' and '.join(integrand.names)} did not converge: the two orders "
                f"of integration differ by {gap:.1g} nats, with an error of {self.error:.1g}."
            )

    def conditional_cdf(self, s: Array) -> Array:
        t = self._first.other.inverse(Points.of(s[:, 1:]))
        return self._first.slices(s[:, 0], 1e-5, t).mass_below(t)[:, 0]

    def conditional_quantile(self, earlier: Array, levels: Array) -> Array:
        """Laid end to end on unit panels, the slices are one function with one inverse."""
        first = earlier[:, 0]
        panels = self._first.slices(first, 1e-6)
        width, count = panels.right - panels.left, len(panels.row)
        logs = panels.log_values + (np.log(width) - panels.log_integrals()[panels.row])[:, None]
        ends, logs = np.arange(count + 1.0), finite_or_impossible(logs)
        joined = Interpolant(Panels.fit(np.zeros(count, int), ends[:-1], ends[1:], logs))
        mass = (np.arange(len(first)) + levels) / len(first)
        at = joined.quantile(np.minimum(mass, 1 - mass), mass > 0.5)
        panel = at.astype(int).clip(None, count - 1)
        return self._first.other(panels.left[panel] + (at - panel) * width[panel]).value


class _Marginal(Distribution):
    """One scalar's distribution, whose density at each x is the integral of a slice.

    `Numerical` would study its far tails, where a ridge is narrower than the doubles and the
    slices are rounding. Here `measure_tails` has done that.
    """

    method = "quadrature"
    resolution = 10 * _TOLERANCE

    def __init__(self, integrand: Trusted, mass: Mass, axis: int, moments: FiniteMoments) -> None:
        self._integrand, self._axis, self._top = integrand, axis, mass.log_density[0]
        self.transform, self.other = mass.transforms[axis], mass.transforms[1 - axis]
        self.lower, self.upper = self.transform.lower, self.transform.upper
        # Few hints can be afforded: the highest, and a spread of the others.
        order = np.argsort(-mass.log_density)[: np.isfinite(mass.log_density).sum()]
        hints = mass.s[np.union1d(order[:6], order[:: 1 + len(order) // 12])]
        own, self._hints = np.vstack([hints, integrand.box]).T[:: 1 - 2 * axis]
        self._ridge = mass.s[:1, [axis, 1 - axis, 1 - axis, 1 - axis]]
        """Each x so far, and the ends and the middle of its slice."""
        self._known: dict[float, float] = {}

        def on_line(t: Array, _: Array) -> Array:
            return self._log_weight(t)

        marks = self.transform.inverse(Points.of(own))
        scan = np.sort(np.append(SCAN, marks).clip(*marks[-2:]))[None]
        scan = _within_support(lambda _, t: self._log_weight(t), np.zeros(1), scan)
        panels = integrate_line(on_line, scan, tolerance=_TOLERANCE, depth=3)
        before = np.inf
        while _is_yielding(error := panels.errors(), before):
            panels = integrate(on_line, panels.edges(), tolerance=_TOLERANCE, depth=3)
            before = error[0]
        self.fit = Interpolant(panels)
        # What lies beyond the trusted range is about as much as the density at its ends.
        beyond = finite_or_impossible(self._log_weight(marks[-2:])) - self.fit.log_integral
        self.error = float(panels.errors()[0] + 10 * np.exp(beyond).sum())
        found = self._mean_and_std(scan[0], moments.order[axis])
        self._moments = moments.corrected(axis, *found)

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def log_density(self, x: Points) -> Array:
        t = self.transform.inverse(x)
        logs = np.array(self.fit.log_density(t))
        if (rest := np.isnan(logs) & np.isfinite(t)).any():
            with np.errstate(all="ignore"):
                logs[rest] = self._log_weight(t[rest]) - self.fit.log_integral
        return finite_or_impossible(logs - self.transform.log_jacobian(np.nan_to_num(t)))

    def tails(self, x: Points) -> tuple[Array, Array]:
        return self.fit.tails(self.transform.inverse(x))

    def quantile(self, tail: Array, upper: Array) -> Points:
        return self.transform(self.fit.quantile(tail, upper))

    def grid(self) -> Points:
        return self.transform(np.unique(self.fit.nodes[self.fit.weights.sum(axis=1) > 1e-12]))

    def slices(self, x: Array, tolerance: float, cuts: ArrayLike = ()) -> Panels:
        """The density over the other scalar's transform, with a row of panels for each x."""
        # A narrow support is found again where it was in the nearest slices, or in line with them.
        last = len(self._ridge) - 1
        after = np.searchsorted(self._ridge[:, 0], x).clip(min(1, last), last)
        (x0, *near), (x1, *far) = self._ridge[after - 1].T, self._ridge[after].T
        in_line = near[2] + (far[2] - near[2]) * (x - x0) / (x1 - x0)
        marks = np.column_stack([np.tile(self._hints, (len(x), 1)), *near, *far, in_line])
        marks = np.nan_to_num(self.other.inverse(Points.of(marks)), posinf=0, neginf=0)
        scan = np.sort(np.hstack([np.tile(SCAN, (len(x), 1)), marks]))
        scan = _within_support(self._log_slice, x, scan)
        return integrate_slices(self._log_slice, x, scan, cuts, tolerance=tolerance)

    def _log_slice(self, x: Array, t: Array) -> Array:
        def at(y: Array) -> Array:
            pair = np.broadcast_arrays(x, y)[:: 1 - 2 * self._axis]
            return self._integrand.log_density(np.stack(pair, axis=-1))

        return _transformed(at, self.other, t)

    def _refined(self, x: Array, panels: Panels) -> tuple[Array, Array]:
        """Each slice's log integral and error, after splitting the panels of rough ones further."""
        logs, errors, rows = panels.log_integrals(), panels.errors(), np.arange(len(x))
        rough = _is_yielding(errors, np.inf) & (logs > self._top - _FADED)
        while (rows := rows[rough]).size:
            panels = integrate(
                lambda t, row: self._log_slice(x[rows[row]], t),
                panels.edges()[rough],
                tolerance=_TOLERANCE / 10,
            )
            now = panels.errors()
            rough = _is_yielding(now, errors[rows])
            logs[rows], errors[rows] = panels.log_integrals(), now
        return logs, errors

    def _log_weight(self, t: Array) -> Array:
        """The log marginal density of the transformed scalar, times the evidence."""

        def at(x: Array) -> Array:
            self._integrate(np.setdiff1d(x, list(self._known)))
            return np.reshape([self._known.get(each, np.nan) for each in x.flat], x.shape)

        return _transformed(at, self.transform, t)

    def _integrate(self, x: Array) -> None:
        """Remember the integral of each slice; NaN where it cannot be vouched for."""
        low, high = self._integrand.box[:, self._axis]
        x = x[(low <= x) & (x <= high)]
        for some in (x[run] for run in runs(len(x), SLICE_WIDTH)):
            panels = self.slices(some, _TOLERANCE / 10)
            logs, errors = self._refined(some, panels)
            rough = errors > _MAX_SLICE_ERROR + 1e-12 * np.abs(logs)
            self._known |= zip(some.tolist(), np.where(rough, np.nan, logs).tolist(), strict=True)
            first = np.flatnonzero(np.diff(panels.row, prepend=-1))
            t = np.column_stack([panels.left[first], panels.right[np.roll(first, -1) - 1]])
            ends, found = self.other(t).value, np.isfinite(logs)
            ridge = np.vstack([self._ridge, np.column_stack([some, ends, ends.mean(1)])[found]])
            self._ridge = ridge[np.unique(ridge[:, 0], return_index=True)[1]]
            if found.any():  # the slices just found may lead to those that seemed empty
                self._integrate(some[~found])

    def _mean_and_std(self, scan: Array, order: int) -> tuple[float, float]:
        """Integrate afresh with the highest moment's weight, which lies further out."""
        unit = np.ptp(self.ppf([0.25, 0.75]))

        def gain(t: Array) -> Array:
            return np.asarray(order * np.log(np.hypot(1, self.transform(t).from_centre / unit)))

        low, high = self.fit.panels.left, self.fit.panels.right
        edges = np.concatenate([low, high, scan[(scan < low[0]) | (scan > high[-1])]])
        panels = integrate(
            lambda t, _: self._log_weight(t) + gain(t), edges, tolerance=10 * _TOLERANCE, skip=True
        )
        weights = (panels.weights() * np.exp(-gain(panels.nodes))).ravel()
        offsets = self.transform(panels.nodes).from_centre.ravel()
        shift, std = mean_and_std(weights / weights.sum(), offsets)
        return float(self.transform.origin.value) + shift, std


def _is_yielding(errors: Array, before: ArrayLike) -> Array:
    """Whether each integral is still rough, and gained from the last splitting of its panels.

    Quadrature takes several kinks in one panel for rounding noise. Unlike noise, they give way.
    """
    return np.asarray((errors > 10 * _TOLERANCE) & (2 * errors < before))


def _transformed(log_f: Callable[[Array], Array], transform: Transform, t: Array) -> Array:
    """The log density of t, even where a peak is so narrow that the steps between doubles show."""
    values = log_f((x := transform(t)).value)
    if abs(np.spacing(transform.origin.value)) > GRAINY * np.exp(transform.log_jacobian(0)):
        values = between_doubles(log_f, x, x.value, values)
    return np.asarray(values + transform.log_jacobian(t))


def _within_support(log_f: LogPlane, x: Array, scan: Array) -> Array:
    """Each row of the scan, cut off where its slice ends. Panels would take long to find that."""
    heights, rows = log_f(x[:, None], scan), np.arange(len(x))
    floor = finite_or_impossible(heights).max(axis=1) - _FADED
    ends = []
    for sign in (-1, 1):
        t, y = sign * scan[:, ::sign], heights[:, ::sign]
        last = t.shape[1] - 1 - (y > -np.inf)[:, ::-1].argmax(axis=1)
        after = np.minimum(last + 1, t.shape[1] - 1)
        inside, outside = t[rows, last], t[rows, after]
        cut = np.flatnonzero(np.isneginf(y[rows, after]) & (y[rows, last] > floor))
        for _ in range(_EDGE_ROUNDS if cut.size else 0):
            tried = np.linspace(inside[cut], outside[cut], 9).T
            alive = log_f(x[cut, None], sign * tried[:, 1:-1]) > -np.inf
            last = alive.cumprod(axis=1).sum(axis=1)
            inside[cut], outside[cut] = (tried[np.arange(cut.size), last + k] for k in (0, 1))
        outside[cut] = inside[cut]
        ends.append(sign * outside[:, None])
    return np.asarray(scan.clip(*ends))
