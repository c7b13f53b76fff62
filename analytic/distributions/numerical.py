"""The distribution that has any given density, by adaptive Clenshaw-Curtis quadrature.

    p(x) = kernel(x) / ∫ kernel(x) dx

The integral runs over t, which `find_layout` centres on the highest peak. The Chebyshev series that
quadrature leaves on each panel then give the CDF and the quantiles.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..numerics import (
    EPSILON,
    CentredPoints,
    Interpolant,
    Points,
    Transform,
    geometric_grid,
    integrate,
)
from ..numerics.integrals import PEAK_EDGES
from ..numerics.special import finite_or_impossible
from . import moments
from .base import FAR_TAIL, Distribution, Values
from .functions import UNMEASURED, function_kernel
from .kernel import Kernel
from .layout import END, Layout, find_layout

MAX_ERROR = 1e-5
"""The largest relative error of an integral that is still reported."""

_FINE_EDGES = np.r_[3, 5, 6.5, 8, 9.2, 10.4, 11.6, 13 * 1.25 ** np.arange(14), PEAK_EDGES[3:]]
"""Edges, in sd from a peak, between which a normal or an exponential tail needs no splitting."""

LogFactor = Callable[[Points], Array]


class _Fit(NamedTuple):
    density: Interpolant
    error: float


class Numerical(Distribution):
    """A kernel, normalised. Nothing is integrated until it is needed.

    Parameters
    ----------
    kernel
        The density, up to a constant.
    name
        What errors call the variable.
    tolerance
        The relative error aimed at.
    costly
        Evaluate the kernel as seldom as possible, and interpolate it afterwards. Small tails are
        then found to the `tolerance` of the whole, and not of themselves.

    Raises
    ------
    NoExactAnswer
        On first use, if the integral is infinite (`Improper`) or its error is over `MAX_ERROR`.

    Examples
    --------
    >>> half = Numerical(Kernel.normal(0, 1, lower=0))
    >>> print(f"{half.mean():.8f} {half.median():.8f} {half.modes()}")
    0.79788456 0.67448975 (0.0,)
    """

    method = "quadrature"

    def __init__(
        self, kernel: Kernel, name: str = "x", tolerance: float = 1e-11, costly: bool = False
    ) -> None:
        self.kernel, self.name, self.tolerance, self.costly = kernel, name, tolerance, costly
        self.lower, self.upper = float(kernel.lower), float(kernel.upper)
        self.resolution = 10 * tolerance if costly else 1e-12
        # One panel of a steep tail may span many nats, and is good only to a share of its top.
        self.far_tail = 1e-4 * tolerance if costly else 1e-10

    @staticmethod
    def from_function(
        log_density: Callable[[Array], Array],
        lower: float = -math.inf,
        upper: float = math.inf,
        hints: ArrayLike = (),
        scan: Array | None = None,
        *,
        name: str = "x",
        tolerance: float = 1e-11,
        costly: bool = False,
    ) -> "Numerical":
        """The distribution with this log density of plain doubles; see `function_kernel`."""
        kernel = function_kernel(log_density, lower, upper, hints, scan, costly=costly, name=name)
        return Numerical(kernel, name, tolerance, costly)

    @property
    def log_integral(self) -> float:
        """log ∫ exp(Σ terms) dx, which means something if the terms leave out no constant."""
        return self.fit.log_integral + float(self.transform.log_jacobian(0))

    @property
    def error(self) -> float:
        """An estimate of the integral's relative error."""
        return self._fitted.error

    @property
    def fit(self) -> Interpolant:
        """The density of t, where x = `transform`(t)."""
        return self._fitted.density

    @cached_property
    def transform(self) -> Transform:
        return self._layout.transform

    @cached_property
    def edges(self) -> Array:
        """Values of t between which the density is smooth, from one end of it to the other."""
        panels = self.fit.panels
        return np.union1d(self._layout.edges, np.append(panels.left, panels.right))

    def log_weight(self, t: Array) -> Array:
        """The normalised log density of t."""
        if not self.costly:
            return finite_or_impossible(self._log_kernel(t) - self.fit.log_integral)
        values = self.fit.log_density(t)
        rest = np.isnan(values)
        if rest.any():
            values[rest] = finite_or_impossible(self._log_kernel(t[rest]) - self.fit.log_integral)
        return values

    def log_expect(self, log_g: LogFactor, breaks: ArrayLike | Points = ()) -> float:
        """log E[exp(`log_g`(X))]. Give `breaks` around any narrow peak or steep rise of it."""
        cuts = self.transform.inverse(breaks if isinstance(breaks, Points) else Points.of(breaks))
        panels = integrate(
            lambda t, _: self.log_weight(t) + log_g(self.transform(t)),
            np.union1d(self.edges, cuts.clip(-END, END)),
            tolerance=self.tolerance,
            skip=True,
        )
        return float(panels.log_integrals()[0])

    def reweighted(self, factor: Kernel, log_factor: LogFactor) -> tuple[float, "Numerical"]:
        """log E[g], and the distribution whose density is proportional to this one's times g.

        `factor` is g up to a constant, and `log_factor` is log g itself.
        """
        after = Numerical(self.kernel * factor, self.name, self.tolerance, self.costly)
        # E[g] = g × density before / density after, at any one point. The heaviest node serves:
        # the peak may sit on a jump, where rounding would pick a side at random.
        fit, heaviest = after.fit, after.fit.weights.argmax()
        x = after.transform(fit.nodes.flat[heaviest])
        log_after = fit.panels.log_values.flat[heaviest] - fit.log_integral
        return float(log_factor(x) + self._log_height(x) - log_after), after

    def mean(self) -> Values:
        return float(self.transform.origin.value) + self._moments.shift

    def mean_distance(self, c: float) -> Values:
        return abs(float(self.transform.origin.minus(c)) + self._moments.shift)

    def std(self) -> Values:
        return self._moments.std

    def log_density(self, x: Points) -> Array:
        def at(t: Array) -> Array:
            if self.costly:
                return np.asarray(self.log_weight(t) - self.transform.log_jacobian(t))
            values = self.kernel.log_density(self.transform(t))
            return finite_or_impossible(values - self.log_integral)

        t = self.transform.inverse(x)
        ends = np.isinf(t)
        if not ends.any():
            return at(t)
        # At a bound the density is its limit, which two points far out in t reveal.
        values = np.array(at(np.where(ends, np.sign(t) * 1e3, t)))
        near, nearer = at(np.sign(t[ends]) * np.array([[END / 2], [END]]))
        rising, falling = nearer > near + 1, ~(nearer >= near - 1) | (nearer == -np.inf)
        limits = np.select([rising, falling], [np.inf, -np.inf], values[ends])
        on_bound = (x.side(self.lower) == 0) | (x.side(self.upper) == 0)
        values[ends] = np.where((on_bound & np.isfinite(x.base))[ends], limits, -np.inf)
        return values

    def log_unconstrained_density(self, x: Points, transform: Transform) -> Array:
        if not transform.bounds or transform.bounds != self.transform.bounds:
            return super().log_unconstrained_density(x, transform)
        return self.log_weight(self.transform.inverse(x))

    def supports(self, x: Points) -> Array:
        t, panels = self.transform.inverse(x), self.fit.panels
        # The kernel is asked only where no panel shows it to be positive throughout.
        whole = np.asarray(np.isfinite(panels.log_values).all(axis=1))
        panel = np.searchsorted(panels.left[1:], t)
        result = np.array(self.fit.covers(t) & whole[panel])
        if not result.all():
            result[~result] = super().supports(x[~result])
        return result

    def tails(self, x: Points) -> tuple[Array, Array]:
        return self.fit.tails(self.transform.inverse(x))

    def log_tail(self, x: Points, upper: bool) -> Array:
        result, t = super().log_tail(x, upper), self.transform.inverse(x)
        far = (result < math.log(self.far_tail)) & np.isfinite(t)
        if far.any():
            # Each tail has panels of its own, so a few at a time bound the memory.
            chunks = np.array_split(t[far], 1 + far.sum() * len(self.edges) // 20_000)
            result[far] = np.concatenate([self._log_far_tails(c, upper) for c in chunks if c.size])
        return result

    def quantile(self, tail: Array, upper: Array) -> Points:
        t = self.fit.quantile(tail, upper)
        far = tail < min(self.far_tail, 1e-9)
        if far.any():
            t[far] = self.transform.inverse(self._search_quantile(tail[far], upper[far], t[far]))
        return self.transform(t)

    def grid(self) -> Points:
        least = self.tolerance / 10 if self.costly else FAR_TAIL / 1000
        heavy = np.flatnonzero(self.fit.weights.sum(axis=1) > least)
        return self.transform(np.unique(self.fit.nodes[heavy[0] : heavy[-1] + 1]))

    def breaks(self) -> Array:
        inner = np.clip(self.kernel.breaks, self.lower, self.upper)
        return np.union1d(super().breaks(), inner)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_fitted", "edges")}

    @cached_property
    def _layout(self) -> Layout:
        return find_layout(self.kernel, self.name, PEAK_EDGES if self.costly else _FINE_EDGES)

    @cached_property
    def _moments(self) -> moments.CentredMoments:
        transform, decay = self.transform, self._layout.decay
        found = moments.about_centre(transform, self.fit, decay, self.log_expect)
        if self.kernel.extrapolation_errors and math.isinf(self.upper - self.lower):
            return moments.unless_extrapolated(
                found, transform, decay, self.kernel.extrapolation_error, self.log_expect
            )
        return found

    @cached_property
    def _fitted(self) -> _Fit:
        """The density of t on its panels, and the relative error of its integral."""
        unknown = [np.empty(0)]

        def log_f(t: Array, _: Array) -> Array:
            values = self._log_kernel(t)
            unknown.append(t[np.isnan(values)])
            return values

        # Even from the centre, terms of size √n cancel.
        noise = 30 * EPSILON * math.sqrt(sum(map(abs, self.kernel.shapes.values())))
        depth = 6 if self.costly else 38  # exp(−38) is below `FAR_TAIL`.
        panels = integrate(
            log_f, self._layout.edges, tolerance=self.tolerance + noise, depth=depth, skip=True
        )
        fit = Interpolant(panels)
        errors = {"it is too rough": panels.errors()[0] + 8 * EPSILON * (1 + abs(fit.log_integral))}
        holes = np.concatenate(unknown)
        if holes.size:
            beside = np.searchsorted(panels.left[1:], holes[fit.covers(holes)])
            highest = panels.log_values[beside].max(initial=-np.inf)
            errors["it is not a number in places"] = np.exp(highest - fit.log_integral)
        if self.kernel.extrapolation_errors:
            errors[UNMEASURED] = np.vdot(
                fit.weights, self.kernel.extrapolation_error(self.transform(fit.nodes))
            )
        error = float(sum(errors.values()))
        if not error < MAX_ERROR:
            why = max(errors, key=errors.__getitem__)
            raise NoExactAnswer(
                f"The density of {self.name} cannot be integrated: {why} (error {error:.1g})."
            )
        return _Fit(fit, error)

    def _log_height(self, x: CentredPoints) -> float:
        """The log density of t at one point, for which a subclass may have a closed form."""
        return float(self.log_unconstrained_density(x, x.transform))

    def _log_kernel(self, t: Array) -> Array:
        return self.kernel.log_weight(self.transform(t))

    def _log_far_tails(self, starts: Array, upper: bool) -> Array:
        """Integrate tails that lie beyond the fit on panels of their own."""
        start = starts[:, None]
        own = np.broadcast_to(self.edges, (len(starts), len(self.edges)))
        edges = np.hstack([start + geometric_grid(2.0**-48, 2.0**44, 16), own])
        edges = np.maximum(edges, start) if upper else np.minimum(edges, start)
        panels = integrate(lambda t, _: self.log_weight(t), edges, tolerance=1e-9, skip=True)
        return panels.log_integrals()
