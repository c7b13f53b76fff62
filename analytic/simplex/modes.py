"""The modes of a die's joint distribution. A mixture's are found by the EM algorithm.

Each step maximises Σ rₖ log pₖ(θ), where rₖ is component k's share of the present density.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from ...problems import Array
from ..distributions import MIN_MODAL_MASS
from ..numerics.special import log, log_sum
from .component import FaceDensity
from .dirichlet import DirichletDistribution
from .peak import climb, highest

Weighted = Sequence[tuple[float, FaceDensity]]
"""Densities, each with its log weight."""

_MAX_STARTS = 20
"""Climbs start from the modes of this many of the heaviest components. Each evaluates them all."""
_MAX_STEPS = 2000
"""EM converges linearly. So many steps gain 13 digits at a rate of 0.985."""
_TIE = 1e-12
"""Log densities that differ by less than this count as equal: it is some thousands of roundings."""


def joint_modes(atoms: Mapping[tuple[float, ...], float], densities: Weighted, faces: int) -> Array:
    """The modes, one a row; none if the top is flat. Point masses lead, unless negligible."""
    if np.exp(list(atoms.values())).sum() >= MIN_MODAL_MASS:
        top = max(atoms.values())
        return np.array([point for point, log_mass in atoms.items() if log_mass >= top - _TIE])
    parts = [part for _, part in densities]
    if len(parts) == 1:
        return parts[0].modes()
    unbounded = [part for part in parts if _is_unbounded(part)]
    if unbounded:
        return _infinite_modes(unbounded)

    heaviest = sorted(densities, key=lambda pair: -pair[0])[:_MAX_STARTS]
    starts = [log(mode) for _, part in heaviest for mode in part.modes()]
    if not starts:
        return np.empty((0, faces))
    peaks = np.array([_ascend(densities, start) for start in starts])
    modes = highest(peaks, log_density(densities, peaks))
    if len(modes) > 1:
        at_mode, between = log_density(densities, log(np.array([modes[0], modes[:2].mean(axis=0)])))
        if abs(at_mode - between) < _TIE:  # the top is flat
            return modes[:0]
    return modes


def log_density(densities: Weighted, log_theta: Array) -> Array:
    """The log of the weighted sum of the densities."""
    terms = [weight + part.log_density(log_theta) for weight, part in densities]
    return log_sum([np.full(log_theta.shape[:-1], -np.inf), *terms])


def _is_unbounded(part: FaceDensity) -> bool:
    return isinstance(part, DirichletDistribution) and bool(part.shapes.min() < 1)


def _infinite_modes(parts: list[FaceDensity]) -> Array:
    """The distinct modes of densities that are all infinitely high."""
    sparse = [part for part in parts if part.shapes.max() < 1]
    modes = [part.modes() for part in parts if part.shapes.max() >= 1]
    if not sparse:
        return np.unique(np.vstack(modes), axis=0)
    # Every corner is a mode, and 10,000 corners are too many to sort.
    corners = sparse[0].modes()
    others = [mode for some in modes for mode in some if mode.max() < 1]
    return np.vstack([corners, np.unique(others, axis=0)]) if others else corners


def _ascend(densities: Weighted, log_theta: Array) -> Array:
    """EM: climb the average of the log densities, each weighted by its responsibility."""
    parts = [part for _, part in densities]
    powers = np.array([part.shapes - 1 for part in parts])
    for _ in range(_MAX_STEPS):
        log_terms = [weight + part.log_density(log_theta) for weight, part in densities]
        if max(log_terms) == -np.inf:
            break
        previous = log_theta
        responsibilities = softmax(log_terms)
        responsibilities[responsibilities < 1e-18] = 0  # these are below the others' rounding
        factors = [
            [np.sqrt(share) * array for array in part.normal_factor()]
            for share, part in zip(responsibilities, parts, strict=True)
        ]
        whitening, target = (np.concatenate(arrays) for arrays in zip(*factors, strict=True))
        mean_powers = responsibilities @ powers
        if whitening.any():
            log_theta = climb(mean_powers, whitening, target, log_theta)
        elif mean_powers.any():  # a Dirichlet's mode has a closed form
            log_theta = log(mean_powers / mean_powers.sum())
        if np.allclose(log_theta, previous, rtol=0, atol=1e-13):
            break
    return log_theta
