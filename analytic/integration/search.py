"""Where the remaining scalars have their mass, and how far out the density can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...problems import Array
from ..numerics import Points, Transform, find_peak, finite_or_impossible
from .integrand import Integrand, Trusted
from .rows import Rows
from .series import Axis

Height = Callable[[Array], Array]
"""The log density of transformed points, which lie along the last axis."""

HUGE = 1e100
"""The density is not asked about a greater number, nor one nearer to a bound than its inverse."""
SCAN = 1.0937 * np.array([-60, -25, -12, -6, -3, -1, 0.1, 1, 3, 6, 12, 25, 60])
"""Transformed values that reach every size of number. None is round, where functions misbehave."""

_MAX_NOISE = 1e-4
"""The nats of rounding past which the density is not trusted."""
_CLIMBS = 8
_FEW_HINTS = 16
"""A costly density is asked about only this many hints, and is climbed from two points."""
_MAX_ROUNDS = 15
_SETTLED = 0.1
"""A climb ends with a round that gains fewer nats than this."""
_HOPELESS = 1e-3
"""It also ends if it gains less than this share of what it lacks of the highest climb."""
_FIRST_WIDTH = 0.2
_WIDTHS = 1e-14, 3
"""The least and the greatest width, in transformed units, that a peak is taken to have."""
_WEIGHTY = 15
"""A peak this many nats below the highest does not decide the lattice's first spacing."""
_AROUND = np.r_[-3 * 1.5 ** np.arange(9)[::-1], 0, 3 * 1.5 ** np.arange(9)]
"""Where other peaks are looked for, in standard deviations from the highest."""
_LADDER = np.array([-300, -30, -6, -2, 0, 2, 6, 30, 300])
"""Where a climb looks first, in standard deviations from where it is."""


@dataclass(frozen=True)
class Mass:
    """What a search found."""

    transforms: list[Transform]
    """For each scalar, a map that takes 0 to the highest peak."""
    std: Array
    conditional_std: Array
    """The peak's width along each transformed scalar: in all, and with the other held fixed."""
    s: Array
    log_density: Array
    """The peaks, the highest first, and the other points seen. Quadrature must explain them all."""


@dataclass(frozen=True)
class _Peaks(Rows):
    """Where climbs ended, with the widths that `Mass` has."""

    t: Array
    height: Array
    std: Array
    conditional_std: Array


def plain_transforms(integrand: Trusted) -> list[Transform]:
    """The logit, log or asinh of each remaining scalar."""
    return [Transform(*ends) for ends in integrand.bounds.T.tolist()]


def to_own_units(transforms: Sequence[Transform | Axis], t: Array) -> tuple[Array, Array]:
    """The s at each t along the last axis, and the log Jacobian."""
    pairs = list(zip(transforms, np.moveaxis(t, -1, 0), strict=True))
    s = np.stack([transform(each).value for transform, each in pairs], axis=-1)
    return s, np.asarray(sum(transform.log_jacobian(each) for transform, each in pairs))


def to_real_line(transforms: Sequence[Transform | Axis], s: Array) -> Array:
    """The inverse of `to_own_units`."""
    pairs = zip(transforms, s.T, strict=True)
    return np.column_stack([transform.inverse(Points.of(each)) for transform, each in pairs])


def trusted_range(integrand: Integrand, point: Array) -> Array:
    """How far each remaining scalar can go from `point` before rounding takes over.

    A difference of log-gammas at 1e20 is all rounding, and would pass for a peak. Rounding shows
    in a third difference, over steps too small for the density itself to bend.
    """
    bounds = integrand.bounds
    nearest = bounds + [[1], [-1]] * np.maximum(1 / HUGE, 4 * np.abs(np.spacing(bounds)))
    trusted = np.where(np.isinf(bounds), np.sign(bounds) * HUGE, nearest)
    for side, axis in np.argwhere(np.isinf(bounds)):
        far = np.sign(bounds[side, axis]) * 1.0937 * 10.0 ** np.arange(3, 21)
        points = np.tile(point, (len(far), 4, 1))
        points[..., axis] = far[:, None] * (1 + 1.7e-11 * np.arange(4))
        values = integrand.rounding_probe(points.reshape(-1, len(point)))
        noise = np.abs(np.diff(values.reshape(-1, 4), 3)[:, 0])
        allowed = _MAX_NOISE + 1e-10 * np.abs(values[::4]) + 100 * np.nan_to_num(noise[0])
        if (noisy := np.isfinite(noise) & (noise > allowed)).any():
            trusted[side, axis] = far[noisy.argmax()]
    return np.asarray(trusted)


def find_mass(integrand: Trusted, hints: Array) -> Mass | None:
    """Scan every scale, and climb from the best points. None if the density is 0 at all of them."""
    plain, costly = plain_transforms(integrand), integrand.costly

    def height(t: Array) -> Array:
        s, log_jacobian = to_own_units(plain, t)
        return finite_or_impossible(integrand.log_density(s) + log_jacobian)

    scan = grid(SCAN[2:-2:2] if len(plain) == 2 and costly else SCAN, len(plain))
    hinted = to_real_line(plain, hints[: _FEW_HINTS if costly else None])
    seen = np.unique(np.vstack([scan, hinted]), axis=0)
    seen = seen[np.isfinite(seen).all(axis=1)]
    heights = height(seen)
    if not np.isfinite(heights).any():
        return None
    hilltops, others = _hilltops(np.arcsinh(seen), heights)
    # On the plane the points are sparse, and one that is no hilltop may still lead to another peak.
    starts = np.append(hilltops, others) if len(plain) == 2 else hilltops
    starts = hilltops[:2] if costly else starts[:_CLIMBS]
    # Amid rounding, the linear algebra may succeed once by chance. A climb from there is costly.
    starts = np.append(starts[0], starts[1:][height(seen[starts[1:]]) > -np.inf])
    peaks = _climb(height, seen[starts], np.full(seen[starts].shape, _FIRST_WIDTH), costly)
    mass = _described(integrand, peaks, seen, heights)
    if costly:
        return mass

    # From afar a wide peak hides a narrow one, so look again on the scale of the highest.
    nearby = to_real_line(plain, _around(mass))
    hilltops = _hilltops(grid(np.arange(len(_AROUND)), len(plain)), height(nearby))[0]
    if (starts := hilltops[hilltops != len(nearby) // 2][:_CLIMBS]).size:
        # A line search that reached back to the highest peak would end there.
        distances = np.abs(grid(_AROUND, len(plain))[starts]).max(axis=1)
        widths = np.outer(distances / (3 * _LADDER[-1]), peaks.std[peaks.height.argmax()])
        more = _climb(height, nearby[starts], widths, costly)
        return _described(integrand, _Peaks.joined([peaks, more]), seen, heights)
    return mass


def grid(values: Array, dimensions: int) -> Array:
    """Rows that hold every combination of these values."""
    return np.stack(np.meshgrid(*[values] * dimensions), axis=-1).reshape(-1, dimensions)


def _around(mass: Mass) -> Array:
    """A grid of s, whose middle row is the highest peak."""
    offsets = grid(_AROUND, len(mass.std)) * mass.std
    bounded = [bool(each.bounds) for each in mass.transforms]
    return to_own_units(mass.transforms, np.where(bounded, offsets, np.arcsinh(offsets)))[0]


def _described(integrand: Trusted, peaks: _Peaks, seen: Array, heights: Array) -> Mass:
    """The mass, from its peaks and the heights of the other points seen."""
    plain, peaks = plain_transforms(integrand), peaks[np.argsort(-peaks.height)]
    s, log_jacobian = to_own_units(plain, np.vstack([peaks.t, seen]))
    log_density = np.append(peaks.height, heights) - log_jacobian

    # The nodes must be as close as the narrowest peak needs, and stay so out to the farthest.
    weighty = peaks[peaks.height >= peaks.height[0] - _WEIGHTY]
    centre, narrowest = peaks.t[0], weighty.conditional_std.min(axis=0)
    std = np.maximum(peaks.std[0], np.abs(weighty.t - centre).max(axis=0) / 3)
    # A density that rises until it can no longer be trusted has no peak to centre on.
    edges = to_real_line(plain, integrand.trusted)
    centre = np.where(np.abs(centre - edges).min(axis=0) < 3, 0, centre)
    transforms = []
    for axis, transform in enumerate(plain):
        if transform.bounds:
            transforms.append(replace(transform, centre=float(centre[axis])))
        else:
            width = float(std[axis] * np.cosh(centre[axis]))
            transforms.append(Transform(centre=float(np.sinh(centre[axis])), scale=width))
            std[axis], narrowest[axis] = 1, narrowest[axis] / std[axis]
    return Mass(transforms, std, narrowest, s, log_density)


def _hilltops(t: Array, heights: Array) -> tuple[Array, Array]:
    """The points that are higher than their nearest neighbours, and the others; highest first."""
    distances = sum(np.abs(each[:, None] - each) for each in t.T)
    nearest = np.sort(distances, axis=1)[:, min(2 * t.shape[1], len(t) - 1)]
    is_top = np.where(heights > heights[:, None], distances, np.inf).min(axis=1) > nearest
    order = np.argsort(-heights)[: np.isfinite(heights).sum()]
    return order[is_top[order]], order[~is_top[order]]


def _climb(height: Height, t: Array, widths: Array, costly: bool) -> _Peaks:
    """The peak above each row of `t`, given a guess at its widths.

    On the plane, the peaks of two parallel slices show which way the ridge runs. For a normal
    density, the line through them also passes through the top (Powell, 1964).
    """

    def line_peak(t: Array, heading: Array, width: Array) -> tuple[Array, Array, Array]:
        """The peak on a line through each row of `t`, its height, and its width in headings."""

        def on_line(step: Array, row: Array) -> Array:
            return height(t[row] + step[..., None] * np.broadcast_to(heading, t.shape)[row])

        peak = find_peak(on_line, np.outer(width, _LADDER), costly=costly)
        return t + peak.x[:, None] * heading, peak.height, peak.scale.clip(*_WIDTHS)

    along, across = widths[:, 0], widths[:, -1]
    if t.shape[1] == 1:
        t, tops, along = line_peak(t, np.ones(1), along)
        return _Peaks(t, tops, along[:, None], along[:, None])
    ridge, tops = np.tile([1.0, 0.0], (len(t), 1)), np.full(len(t), -np.inf)
    for _ in range(_MAX_ROUNDS):
        before, gap = tops, 2 * along
        slices = np.vstack([t, t + gap[:, None] * ridge])
        found = line_peak(slices, np.array([0, 1]), np.tile(across, 2))
        (t, beside), (_, heights), (across, _) = (np.split(each, 2) for each in found)
        ridge[:, 1] = np.where(np.isfinite(heights), (beside - t)[:, 1] / gap, 0)
        t, tops, along = line_peak(t, ridge, along)
        std = np.column_stack([along, np.hypot(ridge[:, 1] * along, across)])
        conditional_std = np.column_stack([along * across / std[:, 1], across])
        peaks = _Peaks(t, tops, std.clip(*_WIDTHS), conditional_std)
        if (tops - before < _SETTLED + _HOPELESS * (tops.max() - tops)).all():
            break
        # Climbs that have met need go on only as one.
        met = np.tril((np.abs(t[:, None] - t) < peaks.std).all(axis=2), -1).any(axis=1)
        t, tops, ridge, across, along = (each[~met] for each in (t, tops, ridge, across, along))
    return peaks
