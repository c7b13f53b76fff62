"""Where a density has its mass: a multi-start search for all of its modes.

The first climbs start from the best of the hints and of a scan over every size of number. More
start from wherever the density rises on a ray from the highest peak, from its mirror images, and
from the integrand's landmarks. A mode that shows at none of those points is not found: no search
can rule one out.
"""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.special import ndtri

from ...problems import Array
from ..numerics import Transform
from .climb import Peaks, climb_to_modes
from .coordinates import constrain, unconstrain
from .rounding import Trusted

SCAN = 1.0937 * np.array([-60, -25, -12, -6, -3, -1, 0.1, 1, 3, 6, 12, 25, 60])
"""Logits, logs or inverse sinhs that reach every size of number. None is round, where functions
misbehave."""
_LEAN_SCAN = SCAN[2:-2:2]
"""For a costly density: five values from about −13 to 13."""

_RADII = 3 * 1.4 ** np.arange(11)
"""The points of a ray, in sd from the highest peak: out to 87."""
_RISE = 0.01
"""The nats by which the density must rise along a ray: well over the noise that is trusted."""
_FIRST_WIDTH = 0.2
"""A first frame, in the units of `SCAN`. A line search spans 300 columns, and so about as much as
`SCAN` does."""


@dataclass(frozen=True)
class SearchResult:
    """What a search found. A rule of quadrature must explain all of it."""

    peaks: Peaks
    """The distinct peaks, the highest first."""
    s: Array
    log_density: Array
    """The peaks again, in the scalars' own units, and then the other points seen."""
    transforms: list[Transform]
    """For each scalar, a map that takes 0 to the highest peak."""


@dataclass(frozen=True)
class _Budget:
    """How hard to search. A costly density gets about a third of what its lattice will take."""

    points: int
    """In the first scan."""
    rays: int
    climbs: int
    """After the scan, and again after the rays."""

    @classmethod
    def on(cls, integrand: Trusted) -> "_Budget":
        table = _LEAN if integrand.costly else _THOROUGH
        return table[len(integrand.names)]


_THOROUGH = {
    1: _Budget(points=400, rays=2, climbs=8),
    2: _Budget(points=400, rays=40, climbs=8),
    3: _Budget(points=400, rays=200, climbs=16),
    4: _Budget(points=400, rays=1000, climbs=24),
}
"""By the number of scalars. The rays must cover a sphere, so they multiply with each further
one."""
_LEAN = {
    1: _Budget(points=19, rays=2, climbs=2),
    2: _Budget(points=36, rays=12, climbs=2),
    3: _Budget(points=100, rays=200, climbs=6),
    4: _Budget(points=400, rays=1000, climbs=16),
}
"""For a costly density. The rays are not cut with three or more scalars: with three, 80 rays lost
four of 25 second modes, and 200 rays lost one."""


def search_for_modes(integrand: Trusted, hints: Array) -> SearchResult | None:
    """Search from rows of s. None if the density is 0 at every point that was tried."""
    budget, bounds = _Budget.on(integrand), integrand.bounds
    unbounded = np.asarray(np.isinf(bounds).all(axis=0))
    scan = _design(_LEAN_SCAN if integrand.costly else SCAN, len(unbounded), budget.points)
    hinted = unconstrain(hints[: budget.points if integrand.costly else None], bounds)
    seen = np.unique(np.vstack([np.where(unbounded, np.sinh(scan), scan), hinted]), axis=0)
    seen = seen[np.isfinite(seen).all(axis=1)]
    logp = integrand.unconstrained_logp(seen)
    if not np.isfinite(logp).any():
        return None

    # Distances are measured on a log scale, on which the scan's points are evenly spread.
    local_maxima, others = _local_maxima(
        np.arcsinh(np.where(unbounded, np.arcsinh(seen), seen)), logp
    )
    # With several scalars the points are sparse, and any of them may lead to another peak.
    chosen = (local_maxima if len(unbounded) == 1 else np.append(local_maxima, others))[
        : budget.climbs
    ]
    widths = _FIRST_WIDTH * np.where(unbounded, np.hypot(1, seen[chosen]), 1)
    starts = Peaks(seen[chosen], logp[chosen], widths[:, None] * np.eye(len(unbounded)))
    peaks = _distinct(climb_to_modes(integrand.unconstrained_logp, starts, costly=integrand.costly))

    starts = Peaks.joined([_nearby(integrand, peaks, budget), _far_off(integrand, peaks, budget)])
    more = climb_to_modes(
        integrand.unconstrained_logp, starts, costly=integrand.costly, best=peaks.logp[0]
    )
    peaks = _distinct(Peaks.joined([peaks, more]))

    s, log_jacobian = constrain(np.vstack([peaks.t, seen]), bounds)
    log_density = np.append(peaks.logp, logp) - log_jacobian
    return SearchResult(peaks, s, log_density, _centred_transforms(integrand, peaks))


def grid(values: Array, dimensions: int) -> Array:
    """Rows that hold every combination of these values."""
    return np.stack(np.meshgrid(*[values] * dimensions), axis=-1).reshape(-1, dimensions)


def _design(values: Array, dimensions: int, most: int) -> Array:
    """Every combination of the values, or a sample of them that favours the middle ones."""
    if len(values) ** dimensions <= most:
        return grid(values, dimensions)
    rng = np.random.default_rng(0)
    middle = len(values) // 2
    radii = rng.integers(1, middle, (most, 1), endpoint=True)
    picks = middle + rng.integers(-radii, radii, (most, dimensions), endpoint=True)
    return np.asarray(values[np.unique(np.vstack([picks, [middle] * dimensions]), axis=0)])


def _local_maxima(points: Array, logp: Array) -> tuple[Array, Array]:
    """The points that are higher than their nearest neighbours, and the others; highest first."""
    distances = sum(np.abs(each[:, None] - each) for each in points.T)
    neighbours = min(2 * points.shape[1], len(points) - 1)
    radius = np.partition(distances, neighbours, axis=1)[:, neighbours]
    is_top = np.where(logp > logp[:, None], distances, np.inf).min(axis=1) > radius
    order = np.argsort(-logp)[: np.isfinite(logp).sum()]
    return order[is_top[order]], order[~is_top[order]]


def _distinct(peaks: Peaks) -> Peaks:
    peaks = peaks[np.argsort(-peaks.logp)]
    return peaks[~peaks.repeats()]


def _nearby(integrand: Trusted, peaks: Peaks, budget: _Budget) -> Peaks:
    """Starts on the scale of the highest peak, since from afar a wide peak hides a narrow one."""
    steps = _directions(budget.rays, peaks.t.shape[1]) @ peaks.frame[0].T
    t = peaks.t[0] + _RADII[:, None] * steps[:, None]
    logp = integrand.unconstrained_logp(t)
    ray, place = np.nonzero(logp[:, 1:] > logp[:, :-1] + _RISE)
    highest = np.argsort(-logp[ray, place + 1])[: budget.climbs]
    ray, place = ray[highest], place[highest] + 1
    # A line search spans 300 columns, and so goes a third of the way back to the highest peak. If
    # it reached that peak it would end there.
    frames = (_RADII[place] / 900)[:, None, None] * peaks.frame[0]
    return Peaks(t[ray, place], logp[ray, place], frames)


def _directions(count: int, size: int) -> Array:
    """Unit vectors that are spread more evenly than random ones, from a Kronecker sequence."""
    if size == 1:
        return np.array([[-1.0], [1.0]])
    if size == 2:
        # The offset keeps the rays off the axes, along which the scan has already looked.
        angles = 2 * np.pi * (np.arange(count) + 0.3) / count
        return np.column_stack([np.cos(angles), np.sin(angles)])
    normals = ndtri(np.outer(1 + np.arange(count), np.sqrt([2, 3, 5, 7][:size])) % 1)
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))


def _far_off(integrand: Trusted, peaks: Peaks, budget: _Budget) -> Peaks:
    """The highest mirror images and landmarks that a valley parts from the highest peak."""
    highest = constrain(peaks.t[0], integrand.bounds)[0]
    t = unconstrain(integrand.landmarks(highest), integrand.bounds)
    t = t[np.isfinite(t).all(axis=1)]
    landmarks = Peaks(t, integrand.unconstrained_logp(t), np.tile(peaks.frame[0], (len(t), 1, 1)))
    starts = Peaks.joined([_mirrored(integrand, peaks), landmarks])
    # A start that belongs to the known peak has a higher density halfway back to it.
    halfway = integrand.unconstrained_logp((starts.t + peaks.t[0]) / 2)
    starts = starts[(starts.logp > halfway) & (starts.logp > -np.inf)]
    starts = _distinct(starts)[: budget.climbs]
    # A line search spans 300 columns, which is then 3 sd. It must not reach the highest peak.
    return Peaks(starts.t, starts.logp, starts.frame / 100)


def _mirrored(integrand: Trusted, peaks: Peaks) -> Peaks:
    """Images of the highest peak, with like scalars swapped and signs changed.

    A mixture has the same density with its labels swapped, and a product with two signs changed.
    """
    bounds, size = integrand.bounds, peaks.t.shape[1]
    orders = [list(p) for p in permutations(range(size)) if (bounds[:, p] == bounds).all()]
    one_sided = np.isinf(bounds).sum(axis=0) == 1
    signs = product(*[(1,) if fixed else (1, -1) for fixed in one_sided])
    maps = np.array([np.diag(sign)[order] for sign, order in product(signs, orders)])
    t = maps @ peaks.t[0]
    return Peaks(t, integrand.unconstrained_logp(t), maps @ peaks.frame[0])


def _centred_transforms(integrand: Trusted, peaks: Peaks) -> list[Transform]:
    # A density that rises until it can no longer be trusted has no peak to centre on. It is known
    # by a peak within a factor of e of the edge, or e³ for a bounded scalar.
    edges = unconstrain(integrand.box, integrand.bounds)
    transforms = []
    for axis, (lower, upper) in enumerate(integrand.bounds.T.tolist()):
        centre = float(peaks.t[0, axis])
        width = float(np.linalg.norm(peaks.frame[0, axis]))
        if np.isinf([lower, upper]).all():
            at_edge = np.abs(np.arcsinh(edges[:, axis]) - np.arcsinh(centre)).min() < 1
            width = min(width, 3 * max(1, abs(centre)))  # on a plateau, a width is arbitrary
        else:
            at_edge = np.abs(edges[:, axis] - centre).min() < 3
        transforms.append(
            Transform(lower, upper) if at_edge else Transform(lower, upper, centre, width)
        )
    return transforms
