"""The marginal density of one scalar at a few values far from the mass.

    p(x) = ∫ p(x, y) dy ≈ constant × p(x, ŷ) |−Hessian in y|^(−1/2),  at the mode ŷ of that slice

That is Laplace's approximation, which gives a slice's integral roughly, and quadrature closely.

Points here are in the coordinates of `SearchResult.transforms`, where a power is a straight line.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..numerics import EPSILON, Points, Transform, find_peak, integrate_line
from ..numerics.peaks import LogFunctions
from .climb import Peaks, climb_slices
from .coordinates import constrain, unconstrain
from .integrand import PlainIntegrand
from .lattice.flood_fill import Extent, NotSmooth
from .lattice.frame import Frame
from .lattice.refinement import Accuracy, KnownPoints, resolve
from .rounding import Trusted
from .rows import Rows
from .search import SCAN

_ACROSS = np.r_[-200, SCAN[::2], 200]
"""Where the peak of a slice is looked for. It may be much further out than the slice itself is."""
_MAX_PANELS = 40
"""Enough to place two edges of a slice to 1e-4, at three parts to a split."""
_MAX_NODES = {2: 3000, 3: 30_000}
"""For a slice over this many scalars: five times what a normal density takes."""
_MIN_DOUBLES = 1e5
"""A slice whose sd spans fewer doubles than this is taken to be hidden by rounding."""
_LINE_SCAN = np.array([-300, -30, -8, 0, 8, 30, 300])
"""In sd of a slice over one scalar: a normal's mass lies within 8, and a heavy tail's beyond."""
_LINE_TOLERANCE, _LATTICE_TOLERANCE = 1e-4, 1e-3
"""A tail's power comes from slices a decade apart, so it is off by about these over log 10."""


@dataclass(frozen=True)
class SlicePeaks(Rows):
    """The peaks of slices, each of which holds the scalar `axis` fixed."""

    axis: Array
    s: Array
    logp_at_peak: Array
    frame: Array
    """Steps of one sd along the slice, in the unconstrained coordinates."""
    log_mass: Array
    """Laplace's approximation, but for a constant; NaN if rounding hides the peak."""


class Profiler:
    """Slices of one density, which need not be exact where their peak is below `floor`."""

    def __init__(self, integrand: Trusted, transforms: Sequence[Transform], floor: float) -> None:
        self._integrand, self._transforms, self.floor = integrand, transforms, floor
        self._unbounded = np.isinf(integrand.bounds).all(axis=0)
        self._centre = np.array([each.centre for each in transforms])
        self._scale = np.array([each.scale for each in transforms])

    def slices(self, axis: Array, values: Array) -> SlicePeaks:
        """The slices at which each of these scalars has each of these transformed values."""
        size = len(self._transforms)
        rows = np.arange(len(axis))
        others = np.array([np.delete(np.arange(size), k) for k in axis], dtype=int)
        points, widths = np.zeros((len(axis), size)), np.empty(others.shape)
        points[rows, axis] = values
        # With several others, one that was placed early may have to follow one that moved later.
        for _ in range(1 if size <= 2 else 2):
            for column, moved in enumerate(others.T):
                points[rows, moved], widths[:, column] = self._peak_along(points, moved)

        t, jacobian = self._unconstrained(points)
        frame = np.eye(size)[others].mT * jacobian[..., None] * widths[:, None]
        peaks = Peaks(t, self._integrand.unconstrained_logp(t), frame)
        if size > 2:
            logp, costly = self._integrand.unconstrained_logp, self._integrand.costly
            peaks = climb_slices(logp, peaks, costly=costly, floor=self.floor)
        frame = peaks.frame[rows[:, None], others]
        spacing = EPSILON * np.abs(peaks.t[rows[:, None], others])
        resolved = (np.linalg.norm(frame, axis=2) > _MIN_DOUBLES * spacing).all(axis=1)
        logp_at_peak = peaks.logp + np.log(jacobian[rows, axis])
        log_mass = np.where(resolved, logp_at_peak + np.linalg.slogdet(frame)[1], np.nan)
        s = constrain(peaks.t, self._integrand.bounds)[0]
        return SlicePeaks(axis, s, logp_at_peak, frame, log_mass)

    def log_integrals(self, slices: SlicePeaks) -> Array:
        """The log marginal density of slices across one scalar, by quadrature if it converges."""
        size = len(self._transforms)
        axis = int(slices.axis[0])
        if size == 1:
            return slices.log_mass
        pairs = zip(self._transforms, slices.s.T, strict=True)
        points = np.column_stack([each.inverse(Points.of(values)) for each, values in pairs])
        if size == 2:  # adaptive quadrature can take an edge too
            other = np.full(len(points), 1 - axis)
            widths = slices.frame[:, 0] / self._unconstrained(points)[1][:, other[:1]]
            scan = points[:, other[:1]] + widths * _LINE_SCAN
            panels = integrate_line(
                self._along(points, other),
                scan,
                tolerance=_LINE_TOLERANCE,
                peaks=1,
                max_new_panels=_MAX_PANELS,
            )
            return panels.log_integrals()
        try:
            logs = [
                self._on_lattice(*each, axis) for each in zip(slices.s, slices.frame, strict=True)
            ]
        except NotSmooth:
            return slices.log_mass
        return np.asarray(logs + self._transforms[axis].log_jacobian(points[:, axis]))

    def _unconstrained(self, points: Array) -> tuple[Array, Array]:
        """The unconstrained coordinates, and the derivative of each in its transformed one."""
        t = self._centre + np.where(self._unbounded, self._scale * np.sinh(points), points)
        return t, np.where(self._unbounded, self._scale * np.cosh(points), 1)

    def _along(self, points: Array, moved: Array) -> LogFunctions:
        """The log density on a line through each point, along which one scalar moves."""
        is_moved = np.arange(points.shape[1]) == moved[:, None]

        def log_f(values: Array, row: Array) -> Array:
            t, jacobian = self._unconstrained(
                np.where(is_moved[row], values[..., None], points[row])
            )
            return np.asarray(self._integrand.unconstrained_logp(t) + np.log(jacobian).sum(axis=-1))

        return log_f

    def _peak_along(self, points: Array, moved: Array) -> tuple[Array, Array]:
        scan = np.tile(_ACROSS, (len(points), 1))
        peak = find_peak(self._along(points, moved), scan, costly=self._integrand.costly)
        return np.where(peak.height > -np.inf, peak.x, 0), peak.scale

    def _on_lattice(self, s: Array, frame: Array, axis: int) -> float:
        def log_density(rows: Array) -> Array:
            return self._integrand.log_density(np.insert(rows, axis, s[axis], axis=1))

        bounds = np.delete(self._integrand.bounds, axis, axis=1)
        integrand = PlainIntegrand(log_density, ["the others"] * len(frame), bounds)
        peak = np.delete(s, axis)[None]
        seen = KnownPoints(peak, log_density(peak))
        peaks = Peaks(unconstrain(peak, bounds), seen.log_density, frame[None])
        accuracy = Accuracy(_LATTICE_TOLERANCE, len(frame))
        extent = Extent(accuracy.depth, np.zeros(1), _MAX_NODES[len(frame)])
        start = Frame.around(peaks, bounds, accuracy.first_spacing)
        return resolve(integrand, start, seen, accuracy, extent).lattice.log_integral
