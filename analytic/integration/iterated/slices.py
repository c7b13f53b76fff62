"""The inner integral of an iterated one: x ↦ ∫ f(x, y) dy, by adaptive quadrature of each slice.

Each slice follows its own peak and ends its panels at the breaks. So a kink, an edge, a funnel or a
narrow ridge is no obstacle, and the result has the same relative accuracy however far out x lies.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ....problems import Array
from ...numerics import Panels, integrate, integrate_line
from ..rows import runs
from .slice_table import JoinedSlices

LogPlane = Callable[[Array, Array], Array]
"""log f(x, y), for arrays that broadcast."""

SLICE_WIDTH = 1000
"""About how many numbers one slice holds."""
_MAX_ERROR = 1e-4
"""A slice with a greater relative error counts as unknown. It is the noise that `rounding` still
trusts."""
_CONDITIONAL_TOLERANCE = 1e-4
"""A panel's last terms are far larger than the error of its integral: this gives about 1e-6."""


class Slices:
    """The slices of a function of the plane, one at each x.

    Parameters
    ----------
    log_f
        The function. NaN counts as −inf.
    scan
        Gives a row of y for each x. It spans the slice, and has a point on each of its hills.
    breaks
        Values of y at which any slice may have a kink or a jump.
    tolerance
        The relative error of each integral.
    log_floor
        No further work is spent on a rough slice whose log integral is below this.

    Examples
    --------
    >>> scan = lambda x: np.tile([-50.0, 0, 50], (len(x), 1))
    >>> slices = Slices(lambda x, y: -1e6 * np.abs(y - x), scan)
    >>> np.exp(slices.log_integrals(np.array([0.3, 7]))).round(12)
    array([2.e-06, 2.e-06])
    """

    def __init__(
        self,
        log_f: LogPlane,
        scan: Callable[[Array], Array],
        breaks: ArrayLike = (),
        tolerance: float = 1e-10,
        log_floor: float = -np.inf,
    ) -> None:
        self._log_f, self._scan, self._breaks = log_f, scan, np.asarray(breaks, float)
        self._tolerance, self._log_floor = tolerance, log_floor
        self._known: dict[float, float] = {}

    def log_integrals(self, x: Array) -> Array:
        """The log of the integral at each x; NaN where rounding or roughness hides it."""
        asked = x.ravel().tolist()
        new = np.array(sorted(set(asked) - self._known.keys()))
        for run in runs(len(new), SLICE_WIDTH):
            self._integrate(new[run])
        return np.reshape([self._known[each] for each in asked], x.shape)

    def log_integrals_between(self, x: Array, low: Array, high: Array) -> Array:
        """The same for a vector of x, each over only a part of its slice."""
        logs = np.full(len(x), -np.inf)
        scan = self._scan(x).clip(low[:, None], high[:, None])
        wide = np.flatnonzero(np.ptp(scan, axis=1) > 0)
        for rows in (wide[run] for run in runs(len(wide), SLICE_WIDTH)):
            panels = self._panels(x[rows], scan[rows], self._breaks, self._tolerance)
            logs[rows] = panels.log_integrals()
        return logs

    def panels(self, x: Array) -> Panels:
        """The slices themselves, with a row of panels for each of a vector of x."""
        return self._panels(x, self._scan(x), self._breaks, self._tolerance)

    def cdf(self, x: Array, y: Array) -> Array:
        """The share of each slice that lies below its y."""
        cuts = np.column_stack([y, np.tile(self._breaks, (len(x), 1))])
        panels = self._panels(x, self._scan(x), cuts, _CONDITIONAL_TOLERANCE)
        return panels.mass_below(y[:, None])[:, 0]

    def quantile(self, x: Array, levels: Array) -> Array:
        """The inverse of `cdf`."""
        panels = self._panels(x, self._scan(x), self._breaks, _CONDITIONAL_TOLERANCE)
        return JoinedSlices(panels).quantile(np.arange(len(x)), levels)

    def _panels(self, x: Array, scan: Array, breaks: Array, tolerance: float) -> Panels:
        return integrate_line(
            lambda y, row: self._log_f(x[row], y), scan, breaks, tolerance=tolerance
        )

    def _integrate(self, x: Array) -> Panels:
        """Remember the integrals at these x. Returns the panels of the first attempt."""
        first = panels = self.panels(x)
        logs, errors = panels.log_integrals(), panels.errors()
        rows = np.arange(len(x))
        rough = worth_splitting(errors, np.inf, self._tolerance) & (logs > self._log_floor)
        while rough.any():
            rows = rows[rough]
            panels = integrate(
                lambda y, row, x=x[rows]: self._log_f(x[row], y),  # type: ignore[misc]
                panels.edges()[rough],
                tolerance=self._tolerance,
            )
            rough = worth_splitting(panels.errors(), errors[rows], self._tolerance)
            logs[rows], errors[rows] = panels.log_integrals(), panels.errors()
        # A huge log integral is excused the rounding of its twelfth digit.
        logs[errors > _MAX_ERROR + 1e-12 * np.abs(logs)] = np.nan
        self._known.update(zip(x.tolist(), logs.tolist(), strict=True))
        return first


def worth_splitting(errors: Array, before: ArrayLike, tolerance: float) -> Array:
    """Whether each integral is still rough, and its error halved when its panels were last split.

    Quadrature mistakes several kinks in one panel for rounding noise, and stops. Splitting lowers
    the error of kinks and not that of noise. An error within 100 tolerances is not worth the work,
    since the estimate is about that much too large.
    """
    return np.asarray((errors > 100 * tolerance) & (2 * errors < before))
