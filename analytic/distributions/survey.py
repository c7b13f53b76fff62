"""Where a kernel's mass lies, and how its tails fall."""

import math
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ...problems.errors import NoExactAnswer
from ..numerics import EPSILON, Points, Transform, find_peak, finite_or_impossible, ladder
from .kernels import Kernel

END = 4.0**22
"""Integrals run from −END to END in t, which holds all the mass of a shape of 1e-11."""

_SCAN = np.union1d(ladder(1, 256, 2), ladder(4.0**4, END, 4**2))
_BENDS = ladder(3, 48, 2)
"""The t over which x itself moves. Moments need panels there, however flat the density."""
_MAX_CENTRINGS = 8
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
class Survey:
    """What quadrature needs to know before it starts."""

    transform: Transform
    """Its origin is at the highest peak."""
    scan: Array
    """Values of t, with one on every known hill."""
    breaks: Array
    decay: Array
    """The k for which the density of t falls as exp(−k |t|), at each end; often infinite."""


def survey(kernel: Kernel, name: str) -> Survey:
    """Find the highest peak, and centre a transform on it.

    Raises
    ------
    NoExactAnswer
        If there is no mass to be found, or the mass is infinite (`Improper`).
    """
    transform, width = Transform(kernel.lower, kernel.upper), 1.0

    def log_f(t: Array, _: Array | None = None) -> Array:
        return finite_or_impossible(kernel.log_weight(transform(t)))

    for _ in range(_MAX_CENTRINGS):
        scan = _scan(kernel, transform, width)[0]
        heights = log_f(scan)
        if heights.max() == -np.inf:
            raise NoExactAnswer(f"No value of {name} was found at which the density is positive.")
        decay = _decay(scan, heights, name, (kernel.lower, kernel.upper))
        peak = find_peak(log_f, scan, heights)
        t, width = float(peak.x[0]), float(peak.scale[0])
        # Far from the centre, rounding blurs the search, and it is made again from closer by.
        sharp = width > 1e4 * EPSILON * abs(t) and abs(peak.height[0]) < 0.1 / EPSILON
        if not transform.bounds and abs(t) > 700:
            break
        # A flat density has no peak to speak of, and the middle of its support serves best.
        if peak.height[0] > heights[scan == 0].max() + 0.5 or not transform.bounds:
            transform = transform.centred(t, 3 * width)
        width = width if transform.bounds else min(width, 1 / 3)
        if sharp:
            break
    return Survey(transform, *_scan(kernel, transform, width), decay)


def _scan(kernel: Kernel, transform: Transform, width: float) -> tuple[Array, Array]:
    """The points to look at, and the breaks, as values of t."""
    marks = transform.inverse(Points.of(np.append(kernel.breaks, kernel.hints)))
    breaks = np.unique(marks[: len(kernel.breaks)])
    breaks = breaks[np.abs(breaks) < END]
    steps = min(max(_BETWEEN_BREAKS // max(len(breaks), 1), 1), 8)
    between = np.linspace(breaks[:-1], breaks[1:], steps, endpoint=False).ravel()
    near = 2 * min(width, 1) * np.array([-1, 1])
    scan = np.concatenate([_SCAN, near, between, marks[np.abs(marks) < END]])
    bends = _BENDS - transform.centre if len(transform.bounds) == 2 else _BENDS
    return np.unique(scan), np.union1d(breaks, np.append(bends if width > 0.1 else [], 0))


def _decay(scan: Array, heights: Array, name: str, ends: tuple[float, float]) -> Array:
    """How fast the density falls at each end. Refuse one that does not fall."""
    rates = []
    for end, (inner, outer) in zip(ends, ([1, 0], [-2, -1]), strict=True):
        if heights[outer] == -np.inf:
            rates.append(math.inf)
            continue
        fall = heights[inner] - heights[outer]
        if fall + 8 * EPSILON * abs(heights[outer]) < 20:
            raise Improper(name, end)
        rates.append(fall / abs(scan[outer] - scan[inner]))
    return np.array(rates)
