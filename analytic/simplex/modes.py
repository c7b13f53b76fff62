"""The highest points of a die's joint distribution."""

import numpy as np
from scipy.special import softmax

from ...problems import Array
from ..numerics.special import log
from .component import Density
from .dirichlet import DirichletDensity
from .joint import Joint
from .peak import climb, highest

_MAX_STARTS = 20
_MAX_STEPS = 2000


def joint_modes(joint: Joint, faces: int) -> Array:
    """The modes, one a row. A point mass outranks any density; a flat top has no mode."""
    if joint.atoms:
        top = max(joint.atoms.values())
        return np.array([point for point, mass in joint.atoms.items() if mass >= top - 1e-12])
    if density := joint.only_density:
        return density.modes()
    parts = [part for _, part in joint.densities]
    if unbounded := [part for part in parts if _is_unbounded(part)]:
        return _infinite_modes(unbounded)

    heaviest = sorted(joint.densities, key=lambda pair: -pair[0])[:_MAX_STARTS]
    starts = [log(mode) for _, part in heaviest for mode in part.modes()]
    if not starts:
        return np.empty((0, faces))
    peaks = np.array([_ascend(joint, start) for start in starts])
    modes = highest(peaks, joint.log_density(peaks))
    if len(modes) > 1:
        at_mode, between = joint.log_density(log(np.array([modes[0], modes[:2].mean(axis=0)])))
        if abs(at_mode - between) < 1e-12:
            return modes[:0]
    return modes


def _is_unbounded(part: Density) -> bool:
    return isinstance(part, DirichletDensity) and bool(part.shapes.min() < 1)


def _infinite_modes(parts: list[Density]) -> Array:
    """The distinct modes of densities that are all infinitely high."""
    sparse = [part for part in parts if part.shapes.max() < 1]
    modes = [part.modes() for part in parts if part.shapes.max() >= 1]
    if not sparse:
        return np.unique(np.vstack(modes), axis=0)
    # Every corner is a mode, and 10,000 corners are too many to sort.
    corners = sparse[0].modes()
    others = [mode for some in modes for mode in some if mode.max() < 1]
    return np.vstack([corners, np.unique(others, axis=0)]) if others else corners


def _ascend(joint: Joint, log_theta: Array) -> Array:
    """EM: climb the average of the log densities, each weighted by its share of the height."""
    parts = [part for _, part in joint.densities]
    powers = np.array([part.shapes - 1 for part in parts])
    for _ in range(_MAX_STEPS):
        heights = [weight + part.log_density(log_theta) for weight, part in joint.densities]
        if max(heights) == -np.inf:
            break
        shares, previous = softmax(heights), log_theta
        shares[shares < 1e-18] = 0
        factors = [
            [np.sqrt(share) * array for array in part.normal_factor()]
            for share, part in zip(shares, parts, strict=True)
        ]
        whitening, target = (np.concatenate(arrays) for arrays in zip(*factors, strict=True))
        if whitening.any():
            log_theta = climb(shares @ powers, whitening, target, log_theta)
        elif (pulls := shares @ powers).any():
            log_theta = log(pulls / pulls.sum())
        if np.allclose(log_theta, previous, rtol=0, atol=1e-13):
            break
    return log_theta
