"""The slices of an `Integrand` of two scalars, scanned around what the search found."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....problems import Array
from ...numerics import COARSE_SPACING, Points, Transform, between_doubles
from ..rounding import Trusted
from ..search import SCAN, SearchResult
from .slices import Slices

FADED = 60
"""A slice this many nats below the top has 1e-26 of its density. It need not be refined, nor its
edges found."""

_STRAIGHT = 10
"""In sd. A normal peak then lies where a sinh is straight, and fits on fewer panels."""
_SLIVER = 1e-13
"""Relative: some 500 doubles, which is more than a transform's rounding moves a jump."""
_HIGHEST_HINTS, _OTHER_HINTS = 6, 12
"""Each hint is a point of every slice, so only a few can be afforded."""


class IntegrandSlices(Slices):
    """Slices at values x of one scalar, over the transformed value y of the other."""

    def __init__(self, integrand: Trusted, mass: SearchResult, axis: int, tolerance: float) -> None:
        self._integrand, self._axis = integrand, axis
        self.across, self._fixed_scan, breaks = layout(integrand, mass, 1 - axis)
        """`across` is the map from y to the other scalar."""
        floor = mass.log_density[0] - integrand.log_factor(axis, mass.s[0, axis]) - FADED
        super().__init__(self._log_slice, self._scan_rows, breaks, tolerance, float(floor))

    def log_marginal(self, x: Array) -> Array:
        """log p(x, data); NaN where it is not known."""
        low, high = self._integrand.box[:, self._axis]
        logs = np.full(x.shape, np.nan)
        trusted = (low <= x) & (x <= high)
        x = x[trusted]
        logs[trusted] = self._integrand.log_factor(self._axis, x) + self.log_integrals(x)
        return logs

    def _scan_rows(self, x: Array) -> Array:
        return np.tile(self._fixed_scan, (len(x), 1))

    def _log_slice(self, x: Array, y: Array) -> Array:
        def log_density(other: Array) -> Array:
            pair = (x, other) if self._axis == 0 else (other, x)
            factor = self._integrand.log_factor(1 - self._axis, other)
            return np.asarray(factor + self._integrand.log_coupling(*pair))

        return transformed(log_density, self.across, y)


def layout(integrand: Trusted, mass: SearchResult, axis: int) -> tuple[Transform, Array, Array]:
    """One scalar's map from the real line, the points on that at which to look, and its breaks."""
    transform = replace(mass.transforms[axis], scale=_STRAIGHT * mass.transforms[axis].scale)
    order = np.argsort(-mass.log_density)[: np.isfinite(mass.log_density).sum()]
    chosen = np.union1d(order[:_HIGHEST_HINTS], order[:: 1 + len(order) // _OTHER_HINTS])
    hints = transform.inverse(Points.of(mass.s[chosen, axis]))
    given = integrand.breaks_of(axis)
    # Rounding moves a jump a little, so each is given a sliver of a panel to itself.
    margin = _SLIVER * (1 + np.abs(given))
    breaks = transform.inverse(Points.of(np.column_stack([given - margin, given + margin]).ravel()))
    trusted = transform.inverse(Points.of(integrand.box[:, axis]))
    # A piece of the support may lie between any two breaks.
    starts, ends = breaks.reshape(-1, 2).T
    scan = np.concatenate([SCAN, hints, trusted, (ends[:-1] + starts[1:]) / 2])
    return transform, np.unique(scan.clip(*trusted)), breaks


def transformed(log_f: Callable[[Array], Array], transform: Transform, t: Array) -> Array:
    """The log density of t, even where a peak is so narrow that the steps between doubles show."""
    if transform.bounds:
        values = transform(t).value
    else:  # the same, without the cost of `Points`
        values = transform.centre + transform.scale * np.sinh(t)
    logs = log_f(values)
    width = np.exp(transform.log_jacobian(0)) / (1 if transform.bounds else _STRAIGHT)
    if abs(np.spacing(transform.origin.value)) > COARSE_SPACING * width:
        logs = between_doubles(log_f, transform(t), values, logs)
    return np.asarray(logs + transform.log_jacobian(t))
