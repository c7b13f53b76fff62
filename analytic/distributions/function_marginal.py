"""The distribution on the real line that has a given log density, up to a constant."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...problems import Array
from ..numerics.curve import Curve
from ..numerics.function_frame import HUGE, LogFunctions, known
from ..numerics.function_survey import FAR, SCAN, peaks, survey
from ..numerics.quadrature import EPSILON, integrate, ladder
from ..numerics.regions import highest_density, highest_points
from ..numerics.special import log
from ..posterior import NoExactAnswer
from .distribution import Distribution, Interval, numbers
from .scores import Observed, Score, keep_order, normal_scores

MAX_ERROR = 1e-5
"""The largest relative error of an integral that is still reported."""

_ONLY = np.zeros((), dtype=int)


class FunctionMarginal(Distribution):
    """exp(`log_f`), normalised by quadrature. `hints` are places where its mass may lie."""

    def __init__(
        self, name: str, log_f: Callable[[Array], Array], hints: Array, tolerance: float
    ) -> None:
        self.name, self._tolerance = name, tolerance
        self._log_f: LogFunctions = lambda x, _: log_f(x.ravel()).reshape(x.shape)
        with np.errstate(all="ignore"):
            x = np.union1d(SCAN, hints[np.abs(hints) < HUGE])[None]
            y = self._log_f(x, _ONLY)
            if not np.isfinite(y).any():
                raise NoExactAnswer(
                    f"No value of {name} was found at which the density is positive and can be "
                    "integrated: the posterior is improper, or the data are impossible."
                )
            self._frame = survey(self._log_f, x, y)
            self._tail_powers = [self._tail_power(side) for side in (0, 1)]
            self._fit(x, y)
        frame = self._frame
        endless = frame.open[0] & (np.abs(frame.bounds[0]) > 1)
        self.lower, self.upper = np.where(endless, [-np.inf, np.inf], frame.bounds[0]).tolist()

    def mean(self) -> Any:
        """The mean: infinite or NaN where the tails are too heavy for one."""
        return float(self._frame.centre[0]) + self._moments[0]

    def std(self) -> Any:
        """The standard deviation: infinite or NaN where the tails are too heavy for one."""
        return self._moments[1]

    def logpdf(self, x: Any) -> Any:
        x = numbers("x", x)
        with np.errstate(all="ignore"):
            values = self._log_f(x, _ONLY) - self.log_integral
        return np.where(np.isnan(values), -np.inf, values)[()]

    def log_tail(self, x: Array, upper: bool) -> Array:
        def afresh(starts: Array) -> list[float]:
            return [self._far_tail(start, upper) for start in starts]

        return self.curve.log_tail(self._frame.position(x, _ONLY), upper, self._tolerance, afresh)

    def quantile(self, q: Array) -> Array:
        return self._frame.point(self.curve.quantile(q), _ONLY)

    def region(self, mass: float = 0.95) -> list[Interval]:
        def log_density(t: Array) -> Array:
            return np.asarray(log(self.curve.density(t)) - self._frame.place(t, _ONLY)[2])

        t = highest_density(self._grid(), lambda t: self.curve.tails(t)[0], log_density, mass)
        x = self._frame.point(np.where(np.isinf(t), 0, t), _ONLY)
        ends = np.where(np.isinf(t), [self.lower, self.upper], x)
        return [(low, high) for low, high in ends.tolist()]

    def modes(self) -> tuple[float, ...]:
        if (poles := self._frame.bounds[self._frame.power < 0]).size:
            return tuple(poles.tolist())
        grid = np.unique(self._frame.point(self._grid(), _ONLY))
        found = highest_points(grid, self.cdf, self.logpdf)
        ends = {grid[0]: self.lower, grid[-1]: self.upper}
        return tuple(ends.get(mode, mode) for mode in found)

    def score(self, observed: Observed, rng: np.random.Generator) -> Score:
        values, slack = observed.values, observed.slack
        low, high = (self._frame.position(values, _ONLY, side * slack) for side in (-1, 1))
        (below, _), (up_to, above) = self.curve.tails(low), self.curve.tails(high)
        tie = np.maximum(up_to - below, 0)
        impossible = (values + slack < self.lower) | (values - slack > self.upper)
        if (empty := (tie == 0) & (below > 1e-12) & (above > 1e-12)).any():  # a gap in the support
            impossible |= empty & (self.curve.density(low) + self.curve.density(high) == 0)
        z = normal_scores(below, above, tie, rng)
        centre, scale = self._frame.centre[0], self._frame.scale[0]
        return Score(keep_order(z, values, centre, scale), tie, impossible)

    def nodes(self) -> Array:
        """The points at which `curve.weights` stand."""
        return self._frame.point(self.curve.nodes, _ONLY)

    def _log_weight(self, t: Array) -> Array:
        return self._frame.log_integrand(self._log_f, t, _ONLY)

    def _fit(self, x: Array, y: Array) -> None:
        """Integrate, again and again until the fit explains every value that the scan saw."""
        frame, unknown = self._frame, [np.empty(0)]

        def log_weight(t: Array, _: Array) -> Array:
            values = self._log_weight(t)
            unknown.append(t[np.isnan(values)])
            return known(values)

        marks = frame.position(peaks(x, y, 16), _ONLY)
        t = frame.position(x[np.isfinite(y)], _ONLY)
        seen = y[np.isfinite(y)] + frame.place(t, _ONLY)[2]
        depth = -1.3 * math.log(self._tolerance)
        for _ in range(6):
            panels = integrate(
                log_weight, frame.edges(marks), tolerance=self._tolerance, depth=depth
            )
            self.curve = curve = Curve(panels)
            expected = np.exp(seen - curve.log_integral)
            excess = np.where(np.abs(t) < np.inf, expected - 1.01 * curve.density(t), 0)
            # A lone point beside a bound stands for no width.
            excess[np.abs(frame.point(t, _ONLY)[:, None] - frame.bounds).min(axis=1) < 1e-13] = 0
            if not (missed := t[excess > 1e-7]).size:
                break
            marks = np.hstack([marks, missed[None, :: 1 + missed.size // 32]])

        self.log_integral = curve.log_integral
        doubt = frame.doubt(np.array([curve.log_integral]))[0]
        holes = np.searchsorted(curve.edges, np.concatenate(unknown)).clip(1, len(panels.left)) - 1
        beside_holes = np.exp(panels.log_values[holes].max(initial=-np.inf) - curve.log_integral)
        rounding = 8 * EPSILON * (1 + abs(curve.log_integral))
        self.error = float(curve.error + doubt.sum() + beside_holes + rounding)
        """An estimate of the integral's relative error."""
        if missed.size or not self.error < MAX_ERROR:
            raise NoExactAnswer(
                f"Quadrature over {self.name} did not converge: {self._why(doubt)}."
            )

    def _why(self, doubt: Array) -> str:
        if np.isinf(doubt).all():
            return "the posterior is narrower than the spacing of doubles"
        if doubt.max() > MAX_ERROR / 2:
            bound = self._frame.bounds[0, doubt.argmax()]
            return (
                f"the mass near {bound:.3g} cannot be measured, and the posterior may be improper"
            )
        return f"the density is too rough, or not a number in places (error {self.error:.1g})"

    def _tail_power(self, side: int) -> float:
        """The k for which the mass beyond x falls as |x|^−k. Refuse a mass that is infinite."""
        frame = self._frame
        bound, power = frame.bounds[0, side], math.inf
        if frame.open[0, side] and bound * (2 * side - 1) > 1e5:
            near, far = self._log_f(bound / np.array([1e3, 1e1]), _ONLY)
            # A peak that lies out there is a matter for the doubt about that bound.
            is_tail = abs(bound) > min(1e4 * abs(frame.centre[0]), FAR)
            if is_tail and max(abs(near), abs(far)) < 1e10:
                power = (near - far) / math.log(100) - 1
        if power < 1e-4 or frame.power[0, side] < -1 + 1e-6:
            where = f"{bound:g}" if power > 1e-4 else ("-inf", "inf")[side]
            raise NoExactAnswer(
                f"The posterior is improper: it has infinite mass as {self.name} goes to {where}."
            )
        return float(power)

    def _grid(self) -> Array:
        t = np.unique(self.curve.nodes[self.curve.held(1e-14)])
        return t[np.minimum(*self.curve.tails(t)) > 1e-13]

    def _far_tail(self, start: float, upper: bool) -> float:
        edges = np.union1d(start + ladder(1e-9, 1e3, 16), self.curve.edges)
        edges = edges[edges >= start] if upper else edges[edges <= start]
        panels = integrate(lambda t, _: known(self._log_weight(t)), edges, tolerance=1e-7, depth=20)
        return float(panels.log_integrals()[0] - self.log_integral)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The mean's offset from the centre, and the standard deviation."""
        powers = np.array(self._tail_powers)
        if (heavy := powers < 1.001).any():
            return (math.nan, math.nan) if heavy.all() else (math.inf * (heavy @ [-1, 1]), math.inf)
        offsets, weights = self._frame.place(self.curve.nodes, _ONLY)[0], self.curve.weights
        shift = float(np.vdot(weights, offsets))
        spread = (weights * (offsets - shift) ** 2).sum(axis=1)
        unfitted = weights.sum(axis=1) < self._tolerance**1.3
        if powers.min() > 8 and spread[unfitted].sum() < 1e-8 * spread.sum():
            return shift, math.sqrt(spread.sum())
        shift = float(self._half_moments(1) @ [-1, 1])
        if powers.min() < 2.001:
            return shift, math.inf
        return shift, math.sqrt(self._half_moments(2).sum() - shift**2)

    def _half_moments(self, order: int) -> Array:
        """E|x − centre|^order on each side, where heavy tails hold much of it."""

        def log_f(t: Array, _: Array) -> Array:
            return known(self._log_weight(t) + order * log(abs(self._frame.place(t, _ONLY)[0])))

        edges = np.stack([self.curve.edges.clip(None, 0), self.curve.edges.clip(0)])
        seen = integrate(log_f, edges, tolerance=1e-8, depth=25).log_integrals()
        # Past an open bound, the tail carries on as the power that was measured.
        frame = self._frame
        with np.errstate(all="ignore"):
            rest = frame.log_doubt[0] + order * log(np.abs(frame.bounds[0]))
            rest -= np.log(10 * (np.array(self._tail_powers) - order))
        return np.asarray(np.exp(np.logaddexp(seen, known(rest)) - self.log_integral))
