"""Points at which to set a die's exact density against its model's."""

import numpy as np

from ...problems import Array
from .component import Density, on_simplex
from .dirichlet import DirichletDensity
from .joint import Joint

_MAX_COMPONENTS = 12
_GRAIN = 2.0**-53


def die_probes(joint: Joint, faces: int) -> Array:
    """Points from each density's centre to far in its tails, others anywhere, and every atom."""
    rng = np.random.default_rng(0)
    heaviest = sorted(joint.densities, key=lambda pair: -pair[0])[:_MAX_COMPONENTS]
    log_points = [_rays(part, max(30 // len(heaviest), 6), rng) for _, part in heaviest]
    log_points.append(_rays(DirichletDensity(np.ones(faces)), 12, rng))
    return np.vstack([_summing_to_one(np.vstack(log_points)), *joint.atoms])


def _rays(part: Density, count: int, rng: np.random.Generator) -> Array:
    centre, stretch = part.log_centre(), np.geomspace(0.1, 5, count)[:, None]
    return on_simplex(centre + stretch * (part.log_draws(count, rng) - centre))


def _summing_to_one(log_theta: Array) -> Array:
    """Nearby interior points whose sums miss 1 by less than 1e-25.

    A miss of one ulp would move the log likelihood of 1e12 rolls by 1e-4.
    """
    rows, order = np.arange(len(log_theta)), np.argsort(log_theta, axis=1)
    theta = np.exp(log_theta)
    theta[rows, order[:, -2]] = np.maximum(theta[rows, order[:, -2]], 16 * _GRAIN)
    grains = np.round(theta / _GRAIN)
    grains[rows, order[:, -1]] = 0
    grains[rows, order[:, -1]] = 1 / _GRAIN - grains.sum(axis=1)
    return np.where(grains > 0, grains * _GRAIN, theta.clip(1e-90, 1e-30))
