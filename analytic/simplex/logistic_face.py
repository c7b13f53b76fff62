"""One face of a logistic-normal die, with the other faces integrated out.

Let x be the face's logit, and y the log ratio of the other two faces, the rarer on top. The
likelihood is then one coin's in x times another's in y, and the change from log ratios has
Jacobian 1. So the face is a coin whose prior is an integral over y. Both x and y are held as
steps from the peak, so that terms as large as the counts never cancel.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Kernel, Numerical
from ..numerics import CentredPoints, Panels, Transform, integrate, integrate_line
from ..numerics.special import log_sum

_ROWS = 2000
"""Integrals over y are done this many at a time, to bound their memory."""
_RUNGS = np.array([3, 9, 60])
"""The first panels in y end this many sd from the peak."""


class Face:
    """The posterior, seen from one face. The arguments are those of `LogisticNormal`."""

    def __init__(
        self, index: int, counts: Array, centre: Array, whitening: Array, z: Array, axes: Array
    ) -> None:
        rest = [int(face) for face in np.argsort(centre, kind="stable") if face != index]
        self._index, self._rest = index, rest
        self._counts, self._whitening, self._z = counts, whitening, z
        self._x = float(centre[index] - log_sum(centre[rest]))
        self._y = Transform(0, 1, float(centre[rest[0]] - centre[rest[-1]]))
        self._y_scale = float(np.linalg.norm(axes[:, rest[0]] - axes[:, rest[-1]]))

    @cached_property
    def marginal(self) -> Numerical:
        """The distribution of this face's probability."""
        shapes = {0.0: self._counts[self._index], 1.0: self._counts[self._rest].sum()}
        return Numerical(Kernel(0, 1, shapes, (self._log_prior,), hints=[expit(self._x)]), "theta")

    def log_volume(self) -> float:
        """The log of the integral of the joint density, scaled to be 1 at the peak."""
        share = self.marginal.log_weight(np.asarray(self._x - self.marginal.transform.centre))
        return float(self._log_slices(np.zeros(())) - share)

    def log_p_others_led_by(self, leader: int, *, behind_this: bool) -> float:
        """log P(`leader` is the likelier of the other two faces, and perhaps behind this one)."""

        def ends(x: Array) -> Array:
            # This face beats both others where expit |y| < exp x.
            limit = (
                logit(np.exp(x.clip(max=0)).clip(0.5)) if behind_this else np.full(x.shape, np.inf)
            )
            zero = np.zeros(x.shape)
            return np.stack([zero, limit] if leader == self._rest[0] else [-limit, zero], axis=-1)

        return self._log_mass(ends)

    def conditional_cdf(self, x: Array, log_ratios: Array) -> Array:
        """Given each x, the CDF at a row of log ratios of the earlier other face to the later."""
        flipped = self._rest[0] > self._rest[1]
        cuts = (-log_ratios if flipped else log_ratios) - self._y.centre
        below = np.empty(cuts.shape)
        for rows in _chunks(len(x)):
            edges = self._edges(x[rows] - self._x)
            inner = cuts[rows].clip(edges[:, :1], edges[:, -1:])
            panels = self._panels(x[rows] - self._x, np.hstack([edges, inner]), tolerance=1e-3)
            below[rows] = panels.mass_below(inner)
        return (1 - below if flipped else below).clip(0, 1)

    def _log_mass(self, ends: Callable[[Array], Array]) -> float:
        """The log probability that y lies between two ends, which are a function of x."""
        whole = self.marginal
        likelihood, centre = replace(whole.kernel, terms=()), whole.transform.centre

        def log_f(t: Array, _: Array) -> Array:
            slices = self._log_slices(centre - self._x + t, ends(centre + t) - self._y.centre)
            return likelihood.log_weight(whole.transform(t)) + slices

        kinks = np.log([0.5, 1]) - centre
        # An unlikely order has its mass where faces tie, however far that is from the peak.
        scan = np.union1d(whole.edges, np.linspace(-2, 1, 31) - centre)
        part = integrate_line(log_f, scan, kinks, tolerance=1e-9, peaks=1).log_integrals()[0]
        return min(float(part - whole.fit.log_integral), 0.0)

    def _log_prior(self, x: CentredPoints) -> Array:
        return self._log_slices(x.transform.centre - self._x + x.step)

    def _log_slices(self, x_steps: Array, ends: Array | None = None) -> Array:
        """The log of the integral over y, of all but x's own likelihood, for each step in x."""
        if len(self._rest) == 1:
            return self._log_normal({self._index: x_steps})
        flat, totals = x_steps.ravel(), np.full(x_steps.size, -np.inf)
        edges = self._edges(flat)
        if ends is not None:
            edges = edges.clip(*np.split(ends.reshape(-1, 2), 2, axis=1))
        wide = np.flatnonzero(edges[:, 0] < edges[:, -1])
        for chunk in _chunks(len(wide)):
            rows = wide[chunk]
            totals[rows] = self._panels(flat[rows], edges[rows], 1e-10).log_integrals()
        return totals.reshape(x_steps.shape)

    def _edges(self, x_steps: Array) -> Array:
        """The first panels in y. The prior bounds how far y can stray, and how far x drags it."""
        reach = 1e4 * self._y_scale + 100 * np.abs(x_steps) + 5000
        rungs = np.column_stack([np.tile(self._y_scale * _RUNGS, (len(reach), 1)), reach])
        return np.hstack([-rungs[:, ::-1], np.zeros((len(reach), 1)), rungs])

    def _panels(self, x_steps: Array, edges: Array, tolerance: float) -> Panels:
        """The integrand over y, for each step in x."""
        rarer, commoner = self._rest

        def log_f(y_steps: Array, row: Array) -> Array:
            fall = self._y(y_steps).log_ratio(1)
            steps = {self._index: x_steps[row], rarer: fall + y_steps, commoner: fall}
            likelihood = self._counts[rarer] * steps[rarer] + self._counts[commoner] * fall
            return np.asarray(likelihood + self._log_normal(steps))

        return integrate(log_f, edges, tolerance=tolerance)

    def _log_normal(self, steps: dict[int, Array]) -> Array:
        """−|z|² / 2, less its value at the peak, after a step in some faces' scores."""
        total = np.zeros(())
        for row, start in zip(self._whitening, self._z, strict=True):
            move = sum(row[face] * step for face, step in steps.items())
            total = total - move * (start + move / 2)
        return total


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS) for start in range(0, count, _ROWS)]
