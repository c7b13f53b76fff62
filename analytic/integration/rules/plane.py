"""Iterated adaptive quadrature over two scalars, for a density with kinks, edges or a curved ridge.

    p(x) = ∫ p(x, y) dy,    Z = ∫ p(x) dx

Z is found with each scalar on the outside, which gives both marginals, and the two must agree.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from ....problems import Array, NoExactAnswer
from ....problems.caching import cached_property
from ...distributions import MAX_ERROR, Distribution
from ...numerics import Interpolant, Panels, Points, finite_or_impossible, integrate, integrate_line
from ..integrand import Nodes
from ..iterated.integrand_slices import IntegrandSlices, layout, transformed
from ..iterated.ridge import RidgeSlices, within_support
from ..iterated.slice_table import SliceTable
from ..iterated.slices import worth_splitting
from ..rounding import Trusted
from ..search import SearchResult
from ..tails import FiniteMoments
from .base import Quadrature, mean_and_std

_DEPTH = 3
"""Tails down to e⁻³ of the mass are found to the tolerance of themselves, as intervals need."""
_MAX_TABLE_ERROR = 1e-4
"""In a conditional CDF. A hundred million draws would be needed to show it."""
_FAR = 1e9
"""The transformed value that stands for a bound. It is finite, and beyond any panel."""
_NEGLIGIBLE = 1e-18
"""Lighter nodes are left out. A million of them weigh 1e-12."""


class AdaptivePlane(Quadrature):
    """Two scalars and nothing else. `tolerance` is that of each panel."""

    marginals: Sequence["SlicedMarginal"]

    def __init__(
        self, integrand: Trusted, mass: SearchResult, moments: FiniteMoments, tolerance: float
    ) -> None:
        self._integrand, self.moments = integrand, moments
        first, second = (SlicedMarginal(integrand, mass, k, moments, tolerance) for k in (0, 1))
        self.marginals, self._slices = [first, second], first.slices
        gap = abs(first.fit.log_integral - second.fit.log_integral)
        self.log_integral = (first.fit.log_integral + second.fit.log_integral) / 2
        self.error = max(gap, first.error, second.error)
        # A marginal has some dozens of panels, each of which may take up the tolerance.
        if not self.error < max(MAX_ERROR, 100 * tolerance):
            raise NoExactAnswer(
                f"Quadrature over {' and '.join(integrand.names)} did not converge: the two orders "
                f"of integration differ by {gap:.1g} nats, with an error of {self.error:.1g}."
            )

    @cached_property
    def nodes(self) -> Nodes:
        with np.errstate(all="ignore"):
            return self._integrand(self._rule[0])

    @cached_property
    def weights(self) -> Array:
        return self._rule[1]

    def log_marginal(self, k: int, x: Array) -> Array:
        return self.marginals[k].log_density(Points.of(x))

    def conditional_cdf(self, s: Array) -> Array:
        with np.errstate(all="ignore"):
            x, y = s[:, 0], self._slices.across.inverse(Points.of(s[:, 1]))
            if self._table is None:
                return self._slices.cdf(x, y)
            return self._table.cdf(self._outer(x), y.clip(-_FAR, _FAR))

    def conditional_quantile(self, earlier: Array, levels: Array) -> Array:
        with np.errstate(all="ignore"):
            if self._table is None:
                y = self._slices.quantile(earlier[:, 0], levels)
            else:
                y = self._table.quantile(self._outer(earlier[:, 0]), levels)
            return self._slices.across(y).value

    def _outer(self, x: Array) -> Array:
        return self.marginals[0].transform.inverse(Points.of(x))

    @cached_property
    def _node_slices(self) -> tuple[Array, Panels]:
        """The first scalar at each node of its panels, and the slices there."""
        first = self.marginals[0]
        x = first.transform(first.fit.nodes.ravel()).value
        with np.errstate(all="ignore"):
            return x, self._slices.panels(x)

    @cached_property
    def _table(self) -> SliceTable | None:
        """None if it misses the true slices, as it does along a narrow ridge or a moving edge."""
        first = self.marginals[0]
        table = SliceTable(first.fit.panels, self._node_slices[1])
        # It is tried across the mass of x, in both tails and the middle of each slice.
        x = np.repeat(first.ppf(ndtr(np.linspace(-3.5, 3.5, 30))), 3)
        levels = np.resize([0.02, 0.4, 0.9], len(x))
        miss = table.cdf(self._outer(x), self._slices.quantile(x, levels)) - levels
        return table if np.abs(miss).max() < _MAX_TABLE_ERROR else None

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        """The nodes of every slice, as rows of s, and their weights."""
        x, panels = self._node_slices
        with np.errstate(all="ignore"):
            weights = self.marginals[0].fit.weights.ravel()[panels.row, None] * panels.weights()
        kept = weights > _NEGLIGIBLE
        first = np.broadcast_to(x[panels.row, None], kept.shape)[kept]
        second = self._slices.across(panels.nodes[kept]).value
        return np.column_stack([first, second]), weights[kept] / weights[kept].sum()


class SlicedMarginal(Distribution):
    """One scalar's distribution, whose density at each x is the integral of a slice.

    `Numerical` would study its far tails, where a ridge is narrower than the doubles and the
    slices are rounding. Here `measure_tails` has done that.
    """

    method = "quadrature"

    def __init__(
        self,
        integrand: Trusted,
        mass: SearchResult,
        axis: int,
        moments: FiniteMoments,
        tolerance: float,
    ) -> None:
        if integrand.breaks:
            self.slices = IntegrandSlices(integrand, mass, axis, tolerance)
        else:  # beside a kink that no panel ends at, a slice's error is as large as it is allowed
            self.slices = RidgeSlices(integrand, mass, axis, tolerance / 10)
        self.transform, scan, breaks = layout(integrand, mass, axis)
        self.lower, self.upper = self.transform.lower, self.transform.upper
        self.resolution = 10 * tolerance
        self._tolerance = tolerance
        self._axis, self._finite = axis, moments

        def log_f(t: Array, _: Array) -> Array:
            return self._log_weight(t)

        self._scan = scan if integrand.breaks else within_support(log_f, scan[None])[0]
        panels = integrate_line(
            log_f, self._scan, breaks, tolerance=tolerance, depth=_DEPTH, costly=True
        )
        before = np.inf
        while worth_splitting(panels.errors(), before, tolerance / 10):
            before = panels.errors()[0]
            panels = integrate(log_f, panels.edges(), tolerance=tolerance, depth=_DEPTH)
        self.fit = Interpolant(panels)
        # What lies beyond the trusted range is the density at its ends over the tail's rate of
        # decay, for which as little as a tenth is allowed.
        beyond = finite_or_impossible(self._log_weight(scan[[0, -1]])) - self.fit.log_integral
        self.error = float(panels.errors()[0] + 10 * np.exp(beyond).sum())

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def log_density(self, x: Points) -> Array:
        t = self.transform.inverse(x)
        logs = np.array(self.fit.log_density(t))
        off_the_panels = np.isnan(logs) & np.isfinite(t)
        if off_the_panels.any():
            with np.errstate(all="ignore"):
                logs[off_the_panels] = self._log_weight(t[off_the_panels]) - self.fit.log_integral
        return finite_or_impossible(logs - self.transform.log_jacobian(np.nan_to_num(t)))

    def tails(self, x: Points) -> tuple[Array, Array]:
        return self.fit.tails(self.transform.inverse(x))

    def quantile(self, tail: Array, upper: Array) -> Points:
        return self.transform(self.fit.quantile(tail, upper))

    def grid(self) -> Points:
        return self.transform(np.unique(self.fit.nodes[self.fit.weights.sum(axis=1) > 1e-12]))

    def _log_weight(self, t: Array) -> Array:
        """The log marginal density of the transformed scalar, times the evidence."""
        return transformed(self.slices.log_marginal, self.transform, t)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """From a new integral, weighted by the highest moment, whose mass lies further out."""
        order = self._finite.order[self._axis]
        unit = np.ptp(self.ppf([0.25, 0.75]))

        def log_power(t: Array) -> Array:
            return np.asarray(order * np.log(np.hypot(1, self.transform(t).from_centre / unit)))

        left, right = self.fit.panels.left, self.fit.panels.right
        further = self._scan[(self._scan < left[0]) | (self._scan > right[-1])]
        with np.errstate(all="ignore"):
            panels = integrate(
                lambda t, _: self._log_weight(t) + log_power(t),
                np.concatenate([left, right, further]),
                tolerance=10 * self._tolerance,
                skip=True,
            )
            weights = (panels.weights() * np.exp(-log_power(panels.nodes))).ravel()
            offsets = self.transform(panels.nodes).from_centre.ravel()
            shift, std = mean_and_std(weights / weights.sum(), offsets)
        return self._finite.corrected(self._axis, float(self.transform.origin.value) + shift, std)
