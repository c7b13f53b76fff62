"""The spacing that a lattice needs, found by measuring its aliasing.

By Poisson's summation formula, the trapezoid rule's error is the density's Fourier transform at
one cycle for each node. The error of a CDF between the nodes is set by that at half a cycle, the
Nyquist frequency, which is far greater and can be measured from the nodes themselves. Each axis is
refined until that is small, by the factor that the decay of the transform predicts.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ...problems import Array
from .conditionals import Conditionals
from .frame import Frame
from .integrand import Integrand
from .lattice import Extent, Lattice, NotSmooth, fill
from .staircase import odd_even_gaps

_FREQUENCIES = math.pi * np.array([0.65, 0.95])
"""At the Nyquist frequency itself the sine part vanishes on the nodes, hence 0.95 of it."""
_MAX_ROUNDS = 10
_FACTORS = 1.1, 3.0
"""The least and the greatest refinement of an axis in one round."""
_MARGIN = 3
"""The next lattice aims this many times below the limit, since a near miss costs a whole round."""
_SEED_MARGIN = 10
"""A point this many nats below the depth is still a seed: it may lie far out, where the moments
weigh more, or on the side of a mode that the search did not climb."""
_UNRESOLVED = 0.05
"""Aliasing above this says nothing of how the transform decays."""


@dataclass(frozen=True)
class Accuracy:
    """The limits on a lattice, for an error of `tolerance` in nats and in sd."""

    tolerance: float
    size: int
    """The number of scalars."""

    @property
    def aliasing(self) -> float:
        """Measured on ten models, a CDF is off by a tenth of this, and a quantile by half."""
        return 5 * self.tolerance

    @property
    def odd_even(self) -> float:
        """How far every other node may be off in a sum. All of them give about the square."""
        return math.sqrt(self.tolerance / 10)

    @property
    def depth(self) -> float:
        """In nats. Measured likewise, the sd then miss by a tenth of the tolerance."""
        # In one or two dimensions the far tails take few nodes, and are followed much further.
        return 1.4 * self.size - math.log(self.tolerance) + (5 if self.size <= 2 else -2.5)

    @property
    def volume(self) -> float:
        """That of the ball in which a standard normal density is above the `depth`."""
        return float((2 * math.pi * self.depth) ** (self.size / 2) / math.gamma(self.size / 2 + 1))

    @property
    def first_spacing(self) -> float:
        """In sd. Where nodes are many, the first lattice is a coarse one that measures the need."""
        for_normal = _FREQUENCIES[1] / math.sqrt(-2 * math.log(self.aliasing))
        return float(0.7 * for_normal if self.size <= 2 else max(0.8, 0.8 * for_normal))


@dataclass(frozen=True)
class Resolved:
    """A lattice that meets its limits."""

    lattice: Lattice
    error: float
    """An estimate of the integral's relative error."""


@dataclass(frozen=True)
class Seen:
    """Points at which the density is known, the highest peak first."""

    s: Array
    log_density: Array


def resolve(
    integrand: Integrand, frame: Frame, seen: Seen, accuracy: Accuracy, extent: Extent
) -> Resolved:
    """Lay ever finer lattices, until one resolves the density and explains the points `seen`.

    Raises
    ------
    NotSmooth
        As soon as it is clear that this would take more nodes than the `extent` allows.
    """
    seeds = seen.s[:1]
    before, factors = np.full(accuracy.size, np.inf), np.ones(accuracy.size)
    for _ in range(_MAX_ROUNDS):
        log_terms = seen.log_density + frame.points(frame.indices(seen.s))[1]
        matter = log_terms > log_terms[0] - extent.depth - _SEED_MARGIN
        lattice = fill(integrand, frame, np.vstack([seen.s[matter], seeds]), extent)
        noise = float(lattice.weights @ lattice.nodes.error)
        limit = accuracy.aliasing + noise
        slower, aliasing = _spectrum(lattice)
        if _is_hopeless(aliasing, before, factors, limit, extent.max_nodes / len(lattice.index)):
            break

        factors = _predicted_factors(slower, aliasing, limit)
        factors = np.maximum(factors, _odd_even_factors(integrand, lattice, accuracy))
        deeper = _further_depth(lattice, accuracy)
        if (factors == 1).all() and not deeper:
            if _explains(lattice, seen.s[matter], log_terms[matter], limit):
                return Resolved(lattice, _error(lattice, aliasing, noise))
            factors *= 2
        if np.count_nonzero(~lattice.outer) * factors.prod() > extent.max_nodes:
            break
        frame, before = frame.finer(factors), aliasing
        extent = replace(extent, depth=extent.depth + deeper)
        seeds = lattice.nodes.s[~lattice.outer]
    raise NotSmooth


def _spectrum(lattice: Lattice) -> Array:
    """The size of the transform along each axis, summed over the lines, at each frequency."""
    sizes = np.empty((len(_FREQUENCIES), lattice.index.shape[1]))
    for axis, index in enumerate(lattice.index.T):
        lines = lattice.lines(axis)
        first, last = index.min(), index.max()
        for row, frequency in enumerate(_FREQUENCIES):
            wave = np.exp(1j * frequency * np.arange(first, last + 1))
            terms = lattice.weights * wave[index - first]
            real, imaginary = np.bincount(lines, terms.real), np.bincount(lines, terms.imag)
            sizes[row, axis] = np.hypot(real, imaginary).sum()
    return sizes


def _predicted_factors(slower: Array, aliasing: Array, limit: float) -> Array:
    """The refinement of each axis, if the log of the transform goes on falling as steeply."""
    slope = np.log(slower / aliasing).clip(0.1) / np.diff(_FREQUENCIES)
    frequency = _FREQUENCIES[1] + np.log(_MARGIN * aliasing / limit) / slope
    factors = np.where(aliasing > _UNRESOLVED, 2, frequency / _FREQUENCIES[1])
    return np.where(aliasing > limit, factors.clip(*_FACTORS), 1)


def _odd_even_factors(integrand: Integrand, lattice: Lattice, accuracy: Accuracy) -> Array:
    """The refinement that the moments need, and with few scalars the sums of normal CDFs."""
    gaps = np.abs(softmax(lattice.log_importance) @ (-1.0) ** lattice.index)
    if len(integrand.normal) and accuracy.size <= 2:
        in_cdfs = odd_even_gaps(lattice.nodes, lattice.weights, lattice.index, integrand.normal)
        gaps = np.maximum(gaps, in_cdfs.max(axis=1))
    # The log of a gap grows at least in proportion to the number of nodes.
    factors = math.log(accuracy.odd_even / _MARGIN) / np.log(gaps.clip(1e-300, 0.5))
    return np.where(gaps > accuracy.odd_even, factors.clip(_FACTORS[0], 2), 1)


def _further_depth(lattice: Lattice, accuracy: Accuracy) -> float:
    """The nats by which to go on, if the outer nodes are so many that they matter together."""
    excess = softmax(lattice.log_importance) @ lattice.outer / accuracy.tolerance
    return math.log(_MARGIN * excess) if excess > 1 else 0


def _is_hopeless(aliasing: Array, before: Array, factors: Array, limit: float, room: float) -> bool:
    """Whether the aliasing falls as slowly as at a kink, and would need `room` times the nodes."""
    # At a kink it falls with the square of the spacing, and at an edge more slowly still.
    slow = (factors > 1.5) & (aliasing > before / factors**2.6)
    # So does a funnel's at first. Where nodes are few, it is given longer to show otherwise.
    slow &= aliasing < (1e-2 if len(aliasing) <= 2 else _UNRESOLVED)
    return bool(np.sqrt(aliasing[slow] / limit).clip(1).prod() > 2 * room)


def _explains(lattice: Lattice, s: Array, log_terms: Array, limit: float) -> bool:
    """Whether the nodes show all the density that the search saw, such as a narrow spike."""
    held = lattice.weights > 0
    between = Conditionals(lattice.index[held], lattice.weights[held])
    gaps = np.exp(log_terms - lattice.log_integral) - between.weights(lattice.frame.indices(s))
    return bool(np.abs(gaps).max() < max(1e-3, 30 * limit) * lattice.weights.max())


def _error(lattice: Lattice, aliasing: Array, noise: float) -> float:
    """The rule's error is far below the aliasing, and the mass beyond below the outer nodes'."""
    beyond = lattice.weights @ (lattice.outer | lattice.beside_unknown())
    rounding = 4 * np.spacing(abs(lattice.log_integral))
    return float(2 * noise + aliasing.max() / 20 + beyond + rounding)
