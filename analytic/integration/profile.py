"""The marginal density of one scalar at a few values far from the mass.

Each value has a slice, over the other scalars. Its peak is searched for at every scale. Laplace's
approximation then gives its integral roughly, and quadrature gives it closely.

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
"""Where the peak of a slice is looked for."""
_MAX_PANELS = 40
"""Enough to place two edges of a slice to 1e-4, at three parts to a split."""
_MAX_NODES = {2: 3000, 3: 30_000}
"""For a slice over this many scalars: five times what a normal density takes."""


@dataclass(frozen=True)
class SlicePeaks(Rows):
    """The peaks of slices, each of which holds the scalar `axis` fixed."""

    axis: Array
    s: Array
    log_height: Array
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
        size, rows = len(self._transforms), np.arange(len(axis))
        others = np.array([np.delete(np.arange(size), k) for k in axis], dtype=int)
        points, widths = np.zeros((len(axis), size)), np.empty(others.shape)
        points[rows, axis] = values
        # With several others, one that was placed early may have to follow one that moved later.
        for _ in range(1 if size <= 2 else 2):
            for column, moved in enumerate(others.T):
                points[rows, moved], widths[:, column] = self._peak_along(points, moved)

        t, slopes = self._unconstrained(points)
        frame = np.eye(size)[others].mT * slopes[..., None] * widths[:, None]
        peaks = Peaks(t, self._integrand.height(t), frame)
        if size > 2:
            height, costly = self._integrand.height, self._integrand.costly
            peaks = climb_slices(height, peaks, costly=costly, floor=self.floor)
        frame = peaks.frame[rows[:, None], others]
        spacing = EPSILON * np.abs(peaks.t[rows[:, None], others])
        resolved = (np.linalg.norm(frame, axis=2) > 1e5 * spacing).all(axis=1)
        log_height = peaks.height + np.log(slopes[rows, axis])
        log_mass = np.where(resolved, log_height + np.linalg.slogdet(frame)[1], np.nan)
        s = constrain(peaks.t, self._integrand.bounds)[0]
        return SlicePeaks(axis, s, log_height, frame, log_mass)

    def log_integrals(self, slices: SlicePeaks) -> Array:
        """The log marginal density of slices across one scalar, by quadrature if it converges."""
        size, axis = len(self._transforms), int(slices.axis[0])
        if size == 1:
            return slices.log_mass
        pairs = zip(self._transforms, slices.s.T, strict=True)
        points = np.column_stack([each.inverse(Points.of(values)) for each, values in pairs])
        if size == 2:  # adaptive quadrature can take an edge too
            other = np.full(len(points), 1 - axis)
            widths = slices.frame[:, 0] / self._unconstrained(points)[1][:, other[:1]]
            scan = points[:, other[:1]] + widths * [-300, -30, -8, 0, 8, 30, 300]
            panels = integrate_line(
                self._along(points, other),
                scan,
                tolerance=1e-4,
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
        """The unconstrained coordinates, and their slopes in these."""
        t = self._centre + np.where(self._unbounded, self._scale * np.sinh(points), points)
        return t, np.where(self._unbounded, self._scale * np.cosh(points), 1)

    def _along(self, points: Array, moved: Array) -> LogFunctions:
        """The log density on a line through each point, along which one scalar moves."""
        is_moved = np.arange(points.shape[1]) == moved[:, None]

        def log_f(values: Array, row: Array) -> Array:
            t, slopes = self._unconstrained(np.where(is_moved[row], values[..., None], points[row]))
            return np.asarray(self._integrand.height(t) + np.log(slopes).sum(axis=-1))

        return log_f

    def _peak_along(self, points: Array, moved: Array) -> tuple[Array, Array]:
        log_f, scan = self._along(points, moved), np.tile(_ACROSS, (len(points), 1))
        peak = find_peak(log_f, scan, costly=self._integrand.costly)
        return np.where(peak.height > -np.inf, peak.x, 0), peak.scale

    def _on_lattice(self, s: Array, frame: Array, axis: int) -> float:
        def log_density(rows: Array) -> Array:
            return self._integrand.log_density(np.insert(rows, axis, s[axis], axis=1))

        bounds = np.delete(self._integrand.bounds, axis, axis=1)
        integrand = PlainIntegrand(log_density, ["the others"] * len(frame), bounds)
        peak = np.delete(s, axis)[None]
        seen = KnownPoints(peak, log_density(peak))
        peaks = Peaks(unconstrain(peak, bounds), seen.log_density, frame[None])
        accuracy = Accuracy(1e-3, len(frame))
        extent = Extent(accuracy.depth, np.zeros(1), _MAX_NODES[len(frame)])
        start = Frame.around(peaks, bounds, accuracy.first_spacing)
        return resolve(integrand, start, seen, accuracy, extent).lattice.log_integral
