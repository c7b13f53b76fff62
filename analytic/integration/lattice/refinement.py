"""Adaptive refinement of the trapezoid rule: the spacing and the depth for a given accuracy.

A first lattice measures its own aliasing a. If the log of the Fourier transform falls by `decay`
for each unit of frequency, it reaches the limit at

    frequency = Nyquist + log(a / limit) / decay

Each axis is refined by that frequency over Nyquist's, so the second lattice is usually the last.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ....problems import Array
from ..integrand import Integrand
from .aliasing import NEAR_NYQUIST, Aliasing, measure_aliasing
from .conditionals import Conditionals
from .flood_fill import Extent, Lattice, NotSmooth, fill
from .frame import Frame
from .staircase import odd_even_gaps

_MAX_ROUNDS = 10
"""A backstop. The limit on nodes usually ends a refinement that does not converge."""
_LEAST_FACTOR, _GREATEST_FACTOR = 1.1, 3.0
"""The refinement of an axis in one round. Less is not worth a new lattice, and more would trust the
extrapolation too far."""
_MARGIN = 3
"""The next lattice aims this many times below the limit, since a near miss costs a whole round."""
_SEED_MARGIN = 10
"""A point this many nats below the depth is still a seed: it may lie far out, where the moments
weigh more, or on the side of a mode that the search did not climb."""
_UNRESOLVED = 0.05
"""Aliasing above this says nothing of how the transform decays, so the spacing is halved."""
_KINK_POWER = 2.6
"""Aliasing falls as the square of the spacing at a kink, and as its cube or faster without one."""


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
    def panels(self) -> float:
        """The error of each panel of adaptive quadrature, of which a marginal has some dozens."""
        return min(self.tolerance / 40, 1e-6)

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
        # A normal density's transform is exp(−ω²/2), which gives the spacing that it would need.
        # Other shapes may need more nodes, so the first lattice is 20 or 30% finer.
        for_normal = NEAR_NYQUIST / math.sqrt(-2 * math.log(self.aliasing))
        return float(0.7 * for_normal if self.size <= 2 else max(0.8, 0.8 * for_normal))


@dataclass(frozen=True)
class Resolved:
    """A lattice that meets its limits."""

    lattice: Lattice
    error: float
    """An estimate of the integral's relative error."""


@dataclass(frozen=True)
class KnownPoints:
    """Points at which the density is known, the highest peak first."""

    s: Array
    log_density: Array


def resolve(
    integrand: Integrand, frame: Frame, seen: KnownPoints, accuracy: Accuracy, extent: Extent
) -> Resolved:
    """Lay ever finer lattices, until one resolves the density and explains the points `seen`.

    Raises
    ------
    NotSmooth
        As soon as it is clear that this would take more nodes than the `extent` allows.
    """
    seeds = seen.s[:1]
    before = np.full(accuracy.size, np.inf)
    factors = np.ones(accuracy.size)
    for _ in range(_MAX_ROUNDS):
        log_terms = seen.log_density + frame.points(frame.indices(seen.s))[1]
        matter = log_terms > log_terms[0] - extent.depth - _SEED_MARGIN
        lattice = fill(integrand, frame, np.vstack([seen.s[matter], seeds]), extent)
        noise = float(lattice.weights @ lattice.nodes.error)
        spectrum = measure_aliasing(lattice)
        aliasing = spectrum.near_nyquist
        for_integral = accuracy.tolerance / (accuracy.size * spectrum.share_in_integral)
        limit = np.minimum(accuracy.aliasing, for_integral) + noise
        if _is_hopeless(aliasing, before, factors, limit, extent.max_nodes / len(lattice.index)):
            break

        factors = _predicted_factors(spectrum, limit)
        factors = np.maximum(factors, _odd_even_factors(integrand, lattice, accuracy))
        deeper = _further_depth(lattice, accuracy)
        if (factors == 1).all() and not deeper:
            if _explains(lattice, seen.s[matter], log_terms[matter], limit.max()):
                of_rule = spectrum.share_in_integral @ aliasing + 2 * noise
                return Resolved(lattice, _error(lattice, of_rule))
            factors *= 2  # the search saw something that lies between the nodes
        if np.count_nonzero(~lattice.outer) * factors.prod() > extent.max_nodes:
            break
        frame, before = frame.finer(factors), aliasing
        extent = replace(extent, depth=extent.depth + deeper)
        seeds = lattice.nodes.s[~lattice.outer]
    raise NotSmooth


def _predicted_factors(spectrum: Aliasing, limit: Array) -> Array:
    """The refinement of each axis, if the log of the transform goes on falling as steeply."""
    aliasing = spectrum.near_nyquist
    frequency = NEAR_NYQUIST + np.log(_MARGIN * aliasing / limit) / spectrum.decay
    factors = np.where(aliasing > _UNRESOLVED, 2, frequency / NEAR_NYQUIST)
    return np.where(aliasing > limit, factors.clip(_LEAST_FACTOR, _GREATEST_FACTOR), 1)


def _odd_even_factors(integrand: Integrand, lattice: Lattice, accuracy: Accuracy) -> Array:
    """The refinement that the moments need, and with few scalars the sums of normal CDFs."""
    gaps = np.abs(softmax(lattice.log_importance) @ (-1.0) ** lattice.index)
    if len(integrand.normal) and accuracy.size <= 2:
        in_cdfs = odd_even_gaps(lattice.nodes, lattice.weights, lattice.index, integrand.normal)
        gaps = np.maximum(gaps, in_cdfs.max(axis=1))
    # The log of a gap grows at least in proportion to the number of nodes. The clip keeps that log
    # finite and below 0.
    factors = math.log(accuracy.odd_even / _MARGIN) / np.log(gaps.clip(1e-300, 0.5))
    return np.where(gaps > accuracy.odd_even, factors.clip(_LEAST_FACTOR, 2), 1)


def _further_depth(lattice: Lattice, accuracy: Accuracy) -> float:
    """The nats by which to go on, if the outer nodes are so many that they matter together."""
    excess = softmax(lattice.log_importance) @ lattice.outer / accuracy.tolerance
    return math.log(_MARGIN * excess) if excess > 1 else 0


def _is_hopeless(aliasing: Array, before: Array, factors: Array, limit: Array, room: float) -> bool:
    """Whether the aliasing falls as slowly as at a kink, and would need `room` times the nodes."""
    # The power is judged only after a refinement large enough to measure it.
    slow = (factors > 1.5) & (aliasing > before / factors**_KINK_POWER)
    # A funnel's aliasing also falls slowly while it is large. With one or two scalars nodes are
    # cheap, so it is given longer to speed up.
    slow &= aliasing < (1e-2 if len(aliasing) <= 2 else _UNRESOLVED)
    return bool(np.sqrt(aliasing[slow] / limit[slow]).clip(1).prod() > 2 * room)


def _explains(lattice: Lattice, s: Array, log_terms: Array, limit: float) -> bool:
    """Whether the nodes show all the density that the search saw, such as a narrow spike."""
    held = lattice.weights > 0
    between = Conditionals(lattice.index[held], lattice.weights[held])
    gaps = np.exp(log_terms - lattice.log_integral) - between.weights(lattice.frame.indices(s))
    # Interpolation between the nodes is itself off by some multiples of the aliasing.
    return bool(np.abs(gaps).max() < max(1e-3, 30 * limit) * lattice.weights.max())


def _error(lattice: Lattice, of_rule: float) -> float:
    """The rule's own error, the mass beyond the nodes, and rounding."""
    beyond = lattice.weights @ (lattice.outer | lattice.beside_unknown())
    rounding = 4 * np.spacing(abs(lattice.log_integral)) + lattice.frame.graininess() / 10
    return float(of_rule + beyond + rounding)
