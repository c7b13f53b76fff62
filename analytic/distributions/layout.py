"""The first panels for a kernel's quadrature: where its mass lies, and how its tails fall.

A geometric scan of t finds every peak, the transform is centred on the highest, and edges
are laid at growing distances from each. The last two points of the scan give each tail's slope.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...problems import Array, NoExactAnswer
from ..numerics import EPSILON, Points, Transform, finite_or_impossible, geometric_grid
from ..numerics.peaks import Peak, find_peaks
from .kernel import Kernel

END = 4.0**22
"""Integrals run from −END to END in t, which holds all the mass of a shape of 1e-11."""

_SCAN = np.union1d(geometric_grid(1, 256, 2), geometric_grid(4.0**4, END, 4**2))
"""Values of t: close where x is of a size that doubles hold, and far apart beyond."""
_CENTRAL_EDGES = geometric_grid(3, 48, 2)
"""The t over which x itself moves. Moments need panels there, however flat the density."""
_BROAD = 0.1
"""A peak narrower than this in t has fallen by 450 nats at the nearest of those edges."""
_MAX_CENTRINGS = 8
_MAX_PEAKS = 16
"""Limits on work. Lower peaks than these are left for adaptive quadrature to find."""
_NOTHING = -1e20
"""A log density below this at an end falls faster than any power that matters."""
_LEAST_FALL = 20
"""A density that falls by less than this over the last stretch to an end has infinite mass."""
_BETWEEN_BREAKS = 400
"""About this many points are scanned between the breaks, in all."""


class Improper(NoExactAnswer):
    """A density has infinite mass as the variable `name` goes to `end`."""

    def __init__(self, name: str, end: float) -> None:
        super().__init__(
            f"The posterior is improper: it has infinite mass as {name} goes to {end:g}."
        )
        self.name, self.end = name, end

    def __reduce__(self) -> tuple[type["Improper"], tuple[str, float]]:
        return Improper, (self.name, self.end)


@dataclass(frozen=True)
class Layout:
    """What quadrature needs to know before it starts."""

    transform: Transform
    """Its origin is at the highest peak."""
    edges: Array
    """Values of t from −END to END, with one on every peak and every break."""
    decay: Array
    """The k for which the density of t falls as exp(−k |t|), at each end; often infinite."""


def find_layout(kernel: Kernel, name: str, distances: Array) -> Layout:
    """Centre a transform on the highest peak, and lay edges at `distances` sd from every peak.

    Raises
    ------
    NoExactAnswer
        If there is no mass to be found, or the mass is infinite (`Improper`).
    """
    transform, width = Transform(kernel.lower, kernel.upper), 1.0

    def log_f(t: Array, _: Array | None = None) -> Array:
        return finite_or_impossible(kernel.log_weight(transform(t)))

    for attempt in range(_MAX_CENTRINGS):
        scan = _scan(kernel, transform, width)
        heights = log_f(scan)
        if heights.max() == -np.inf:
            raise NoExactAnswer(f"No value of {name} was found at which the density is positive.")
        decay = _decay(scan, heights, name, transform)
        _, peaks = find_peaks(log_f, scan[None], heights[None], _MAX_PEAKS)
        best, shift = peaks.height.argmax(), 0.0
        t, height = float(peaks.x[best]), peaks.height[best]
        width = float(peaks.scale[best])
        if not transform.bounds:
            # Here a new centre brings a new scale, so the search is always made again.
            settled = attempt > 0 and abs(t) < 3 and width > _BROAD
            would_overflow = abs(t) > 700  # x is sinh(t).
            if settled or would_overflow or attempt + 1 == _MAX_CENTRINGS:
                break
            transform, width = transform.centred(t, 3 * width), 1 / 3
            continue
        # A flat density has no peak to speak of, and the middle of its support serves best.
        if height > heights[scan == 0][0] + 0.5:
            transform, shift = transform.centred(t, width), t
        # Far from the old centre, rounding blurs the search, and it is made again from closer by.
        blur_in_t, blur_in_height = EPSILON * abs(t), EPSILON * abs(height)
        if blur_in_t < 1e-4 * width and blur_in_height < 0.01:
            break

    ends = np.array([-END, END])
    edges = [_around(peaks, distances) - shift, _in_t(kernel.breaks, transform), ends]
    if width > _BROAD:
        middle = -transform.centre if len(transform.bounds) == 2 else 0
        edges.append(middle + _CENTRAL_EDGES)
    return Layout(transform, np.unique(np.concatenate(edges).clip(-END, END)), decay)


def _scan(kernel: Kernel, transform: Transform, width: float) -> Array:
    """The values of t to look at."""
    breaks = _in_t(kernel.breaks, transform)
    if len(breaks) > 1:
        breaks = np.unique(breaks)
        steps = min(1 + _BETWEEN_BREAKS // len(breaks), 8)
        breaks = np.append(np.linspace(breaks[:-1], breaks[1:], steps, endpoint=False), breaks[-1])
    near = [-2 * min(width, 1), 2 * min(width, 1)]
    return np.unique(np.concatenate([_SCAN, near, breaks, _in_t(kernel.hints, transform)]))


def _in_t(values: Sequence[float] | Array, transform: Transform) -> Array:
    x = np.asarray(values, float)
    x = x[(transform.lower < x) & (x < transform.upper)]
    if not x.size:
        return x
    t = transform.inverse(Points.of(x))
    return np.asarray(t[np.abs(t) < END])


def _around(peaks: Peak, distances: Array) -> Array:
    """Edges out from each peak, as far as the next one."""
    order = peaks.x.argsort()
    edges = peaks.edges(distances)[order]
    previous = np.append(-END, peaks.x[order][:-1])[:, None]
    following = np.append(peaks.x[order][1:], END)[:, None]
    return np.append(peaks.x, edges[(previous < edges) & (edges < following)])


def _decay(scan: Array, heights: Array, name: str, transform: Transform) -> Array:
    """How fast the density falls at each end. Refuse one that does not fall."""
    rates = []
    for end, inner, outer in ((transform.lower, 1, 0), (transform.upper, -2, -1)):
        if heights[outer] < _NOTHING:
            rates.append(math.inf)
            continue
        fall = heights[inner] - heights[outer]
        if fall + 8 * EPSILON * abs(heights[outer]) < _LEAST_FALL:
            raise Improper(name, end)
        rates.append(fall / abs(scan[outer] - scan[inner]))
    return np.array(rates)
