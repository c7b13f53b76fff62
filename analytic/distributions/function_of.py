"""The distribution of Y = f(X), by the change of variables.

Where f rises, P(Y ≤ y) = P(X ≤ f⁻¹(y)) and p(y) = p(x) / f′(x). Any other f is cut into stretches
on which it rises, falls or is flat, and Y is the mixture of their distributions.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points, integrate
from .base import Distribution
from .mixture import MixtureDistribution
from .point_masses import PointMasses

Function = Callable[[Array], Array]

_CELLS = 4000
"""A turn or a step of f is seen unless f is back on course within one cell, 0.15% of the mass."""
_ZOOMS, _PARTS = 4, 16
"""The cells beside a turn are divided so often, into so many. Each then holds under 3e-8."""
_NEGLIGIBLE = 1e-7
"""A lighter stretch is the rounding of f, beside a turn or where it levels off."""
_MAX_LOST = 1e-6
"""The most mass that the stretches may leave out, which is the accuracy of the result."""
_MAX_STRETCHES = 100
"""A limit on work: each is a distribution of its own."""
_MAX_END_SHARE = 1e-4
"""A moment is not established if the outermost cell of a stretch holds more of it than this."""
_BISECTIONS = 40
"""These narrow a cell to 1e-12 of its width."""


def function_of(source: Distribution, f: Function) -> Distribution | None:
    """The distribution of f(X); None if f is not a number where X has mass, or turns too often.

    Examples
    --------
    >>> from obverse.analytic.distributions import BetaDistribution
    >>> odds = function_of(BetaDistribution(3, 4), lambda p: p / (1 - p))
    >>> print(f"{odds.mean():.4f} {odds.std():.4f}")
    1.0000 1.0000
    """
    if not source.densities():
        atoms, log_masses = source.log_atoms()
        values = f(atoms)
        return PointMasses(values, log_masses) if np.isfinite(values).all() else None

    t, values, masses = _scan(source, f)
    directions = np.where(np.isfinite(values[:-1] + values[1:]), np.sign(np.diff(values)), np.nan)
    ends = [0, *(1 + np.flatnonzero(directions[1:] != directions[:-1])), len(masses)]
    stretches = [
        (first, last)
        for first, last in pairwise(ends)
        if np.isfinite(directions[first]) and masses[first:last].sum() > _NEGLIGIBLE
    ]
    weights = np.array([masses[first:last].sum() for first, last in stretches])
    if len(stretches) > _MAX_STRETCHES or weights.sum() < 1 - _MAX_LOST:
        return None
    if not any(directions[first] for first, _ in stretches):
        return PointMasses([values[first] for first, _ in stretches], np.log(weights))

    order = _established_moments(values, masses, stretches)
    components: list[Distribution | float] = []
    for first, last in stretches:
        if directions[first]:
            held = slice(first, last + 1)
            is_outer = first == stretches[0][0], last == stretches[-1][1]
            components.append(Monotone(source, f, t[held], values[held], is_outer, order))
        else:
            components.append(float(values[first]))
    if len(components) == 1 and isinstance(components[0], Distribution):
        return components[0]
    return MixtureDistribution(np.log(weights), components)


def _scan(source: Distribution, f: Function) -> tuple[Array, Array, Array]:
    """Transformed values of X that are close beside each turn of f; f there; each cell's mass."""
    coarse = source.transform.inverse(source.grid())
    coarse = np.unique(coarse[np.isfinite(coarse)])
    t = np.interp(np.linspace(0, len(coarse) - 1, _CELLS + 1), np.arange(len(coarse)), coarse)
    for zoom in range(_ZOOMS + 1):
        x = source.transform(t)
        below, above = source.tails(x)
        # The first and the last cell take in the tails beyond them.
        below, above = np.r_[0, below[1:-1], 1], np.r_[1, above[1:-1], 0]
        masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above)).clip(0)
        values = f(x.value)
        directions = np.sign(np.diff(values))
        turns = np.flatnonzero(directions[1:] != directions[:-1])
        cells = np.union1d(turns, turns + 1)
        cells = cells[masses[cells] > _NEGLIGIBLE / 100]
        if zoom == _ZOOMS or not 0 < len(cells) <= _CELLS / 4:
            break
        t = np.union1d(t, np.linspace(t[cells], t[cells + 1], _PARTS + 1))
    return t, values, masses


def _established_moments(values: Array, masses: Array, stretches: list[tuple[int, int]]) -> int:
    """2 if there is a variance, 1 if only a mean, and 0 if a pole or a tail may forbid both."""
    cells = np.concatenate([np.arange(first, last) for first, last in stretches])
    centre = values[cells[masses[cells].argmax()]]
    distances = np.maximum(np.abs(values[:-1] - centre), np.abs(values[1:] - centre))
    outermost = [cell for first, last in stretches for cell in (first, last - 1)]
    for order in (1, 2):
        shares = masses * distances**order
        if not shares[outermost].max() < _MAX_END_SHARE * shares[cells].sum():
            return order - 1
    return 2


class Monotone(Distribution):
    """f(X), given that X lies in a stretch on which f rises or falls throughout.

    Parameters
    ----------
    source, f
        The distribution of X, and the function.
    t, values
        Transformed values of X from one end of the stretch to the other, and f at them.
    is_outer
        For each end, whether the stretch takes in all of X beyond it.
    order
        How many moments to give. The others are NaN.
    """

    method = "quadrature"
    resolution = 1e-6
    far_tail = 0.0

    def __init__(
        self,
        source: Distribution,
        f: Function,
        t: Array,
        values: Array,
        is_outer: tuple[bool, bool],
        order: int,
    ) -> None:
        self._source, self._f, self._t, self._values, self._order = source, f, t, values, order
        self._sign = 1 if values[-1] > values[0] else -1
        below, above = source.tails(source.transform(t[[0, -1]]))
        self._below = np.where(is_outer, [0, 1], below)
        self._above = np.where(is_outer, [1, 0], above)
        self._mass = float(self._masses_beside(self._below[1], self._above[1])[0])
        # Beyond the scan, f is followed only if its limit carries on in the same direction.
        ends, outwards = values[[0, -1]], self._sign * np.array([-1, 1])
        with np.errstate(all="ignore"):
            limits = f(np.array(source.support()))
        limits = np.where(outwards * (limits - ends) >= 0, limits, outwards * np.inf)
        self.lower, self.upper = sorted(np.where(is_outer, limits, ends).tolist())

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def tails(self, x: Points) -> tuple[Array, Array]:
        t = self._inverse_of(x.value)
        left, right = self._masses_beside(*self._source.tails(self._source.transform(t)))
        below, above = (left, right) if self._sign > 0 else (right, left)
        outside = [x.value <= self._values.min(), x.value >= self._values.max()]
        below = np.select(outside, [0, 1], below / self._mass)
        above = np.select(outside, [1, 0], above / self._mass)
        return below.clip(0, 1), above.clip(0, 1)

    def log_density(self, x: Points) -> Array:
        t = self._inverse_of(x.value)
        # A central difference over this step is off by about its square, in sd: 1e-8.
        step = np.median(np.diff(self._t)) / 30
        before, after = np.maximum(t - step, self._t[0]), np.minimum(t + step, self._t[-1])
        slope = np.abs(self._at(after) - self._at(before)) / (after - before)
        is_inside = (self._values.min() <= x.value) & (x.value <= self._values.max()) & (slope > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(is_inside, self._log_weight(t) - np.log(slope), -np.inf)

    def quantile(self, tail: Array, upper: Array) -> Points:
        from_right, mass = upper == (self._sign > 0), tail * self._mass
        below = np.where(from_right, self._below[1] - mass, self._below[0] + mass)
        above = np.where(from_right, self._above[1] + mass, self._above[0] - mass)
        x = self._source.quantile(np.minimum(below, above), above < below).value
        return Points.of(self._f(x.ravel()).reshape(x.shape))

    def _at(self, t: Array) -> Array:
        return self._f(self._source.transform(t).value.ravel()).reshape(t.shape)

    def _log_weight(self, t: Array) -> Array:
        """The log density of t within the stretch."""
        transform = self._source.transform
        log_density = self._source.log_unconstrained_density(transform(t), transform)
        return np.asarray(log_density - math.log(self._mass))

    def _masses_beside(self, below: Array, above: Array) -> tuple[Array, Array]:
        """The stretch's mass to the left and to the right of the points that have these tails."""
        left = np.where(below < 0.5, below - self._below[0], self._above[0] - above)
        right = np.where(above < 0.5, above - self._above[1], self._below[1] - below)
        return left, right

    def _inverse_of(self, y: Array) -> Array:
        """The t at which f passes each y, by bisection of its cell."""
        rising = self._sign * self._values
        cell = np.searchsorted(rising, self._sign * y).clip(1, len(rising) - 1)
        low, high = np.asarray(self._t[cell - 1]), np.asarray(self._t[cell])
        for _ in range(_BISECTIONS):
            middle = np.asarray((low + high) / 2)
            is_past = self._sign * (self._at(middle) - y) > 0
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        return np.asarray(low)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """From E|Y − median|ᵏ on each side of the median, whose integrands are positive."""
        if self._order == 0:
            return math.nan, math.nan
        median = float(self.median())
        middle = float(self._inverse_of(np.array(median)))

        def moment(order: int, edges: Array) -> float:
            def log_f(t: Array, _: Array) -> Array:
                with np.errstate(divide="ignore"):
                    log_distance = np.log(np.abs(self._at(t) - median))
                return np.asarray(self._log_weight(t) + order * log_distance)

            return float(np.exp(integrate(log_f, edges, tolerance=1e-9).log_integrals()[0]))

        edges = self._t[np.linspace(0, len(self._t) - 1, 13).astype(int)]
        left = np.append(edges[edges < middle], middle)
        right = np.append(middle, edges[edges > middle])
        shift = self._sign * (moment(1, right) - moment(1, left))
        if self._order == 1:
            return median + shift, math.nan
        return median + shift, math.sqrt(moment(2, left) + moment(2, right) - shift**2)
