"""The error of the trapezoid rule, measured from its own nodes.

By Poisson's summation formula, the error of the integral is twice the density's Fourier transform
at one cycle for each node, the frequency 2π. The error of a CDF between the nodes is set by the
transform at π, the Nyquist frequency. That is far greater, and the nodes can measure it.
"""

import math
from dataclasses import dataclass

import numpy as np

from ....problems import Array
from .flood_fill import Lattice

NEAR_NYQUIST = 0.95 * math.pi
"""At the Nyquist frequency itself the sine part vanishes on the nodes, hence 0.95 of it."""
_LOWER = 0.65 * math.pi
"""A second frequency, for the rate of decay. Since (0.95 / 0.65)² ≈ 2 / 0.95, a power law falls
from 0.95π to 2π by the square of its fall from here to 0.95π."""
_LEAST_SHARE = 0.02
"""Measured on ten smooth models, the integral's error is under 0.01 of the aliasing."""
_GREATEST_SHARE = 4
"""That of a line which is not resolved at all, as counted below."""
_LEAST_FALL = 0.1
"""In nats, between the two frequencies. It keeps a predicted refinement finite and positive."""


@dataclass(frozen=True)
class Aliasing:
    """Each field has an entry for each axis."""

    near_nyquist: Array
    """The size of the transform along the axis, summed over the lines that run along it."""
    decay: Array
    """By how much its log falls for a unit of frequency."""
    share_in_integral: Array
    """The integral's error, as a share of `near_nyquist`."""


def measure_aliasing(lattice: Lattice) -> Aliasing:
    """The aliasing along each axis of a lattice."""
    lower, near_nyquist, by_lines = np.empty((3, lattice.index.shape[1]))
    for axis, index in enumerate(lattice.index.T):
        lines = lattice.lines(axis)
        lower[axis] = _transforms(lattice.weights, index, lines, _LOWER).sum()
        sizes = _transforms(lattice.weights, index, lines, NEAR_NYQUIST)
        near_nyquist[axis] = sizes.sum()
        # If a line's transform falls exponentially, then at 2π it is the square of that at π.
        # So lines in the neck of a funnel, which are not resolved at all, count in full. That is
        # doubled again for the part of the neck that lies between the nodes.
        by_lines[axis] = 4 * np.nansum(sizes**2 / np.bincount(lines, lattice.weights))
    # If the whole transform falls as a power of the frequency, as at a kink, it falls less.
    by_power = 2 * near_nyquist * (near_nyquist / lower) ** 2
    share = np.nan_to_num(np.maximum(by_lines, by_power) / near_nyquist)
    share = share.clip(_LEAST_SHARE, _GREATEST_SHARE)
    decay = np.log(lower / near_nyquist).clip(_LEAST_FALL) / (NEAR_NYQUIST - _LOWER)
    return Aliasing(near_nyquist, decay, share)


def _transforms(weights: Array, index: Array, lines: Array, frequency: float) -> Array:
    """|Σ weight × exp(i × frequency × index)| over each line."""
    first, last = index.min(), index.max()
    phasors = np.exp(1j * frequency * np.arange(first, last + 1))
    terms = weights * phasors[index - first]
    return np.asarray(np.hypot(np.bincount(lines, terms.real), np.bincount(lines, terms.imag)))
