"""The shortest single interval that holds a given mass, from a quantile function Q.

    minimise  Q(p + mass) − Q(p)  over  0 ≤ p ≤ 1 − mass

At a smooth minimum the two ends have equal density. The minimum may also be at either end of the
range of p, or start on a point mass.
"""

import numpy as np
from scipy.special import expit, ndtri

from ...problems import Array
from ..distributions import Distribution, Interval
from ..distributions.base import ROUNDING
from ..numerics import find_root
from ..numerics.special import log

_SCANNED = np.array([-20.0, -9, -4, -2, -0.7, 0, 0.7, 2, 4, 9, 20])
"""The values of logit(p / (1 − mass)) that are tried first. The last is 2e-9 from its end."""


def shortest_interval(d: Distribution, mass: float, atoms: Array, below_atoms: Array) -> Interval:
    """`atoms` are point masses that it might start on, with the mass `below_atoms` under each."""

    def intervals(logits: Array) -> Array:
        """The lower and the upper ends, as two rows."""
        left_out = (1 - mass) * expit(logits)
        up_to = np.where(logits < np.inf, left_out + mass, 1).clip(0, 1)
        return np.asarray(d.ppf(np.stack([left_out, up_to])))

    def log_density_ratio(logits: Array, _: Array) -> Array:
        low, high = d.logpdf(intervals(logits))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nan_to_num(low - high))

    # One call finds the two intervals that start or end with the support, and those of the scan.
    tried = intervals(np.append([-np.inf, np.inf], _SCANNED))
    extremes, scanned = tried[:, :2], tried[:, 2:]
    candidates = [extremes]
    if not d.densities():
        candidates.append(scanned)
    elif _log_lengths(scanned).min() < _log_lengths(extremes).min() - d.resolution:
        best = int(_log_lengths(scanned).argmin())
        low, high = _SCANNED[max(best - 1, 0)], _SCANNED[min(best + 1, len(_SCANNED) - 1)]
        z = -ndtri((1 - mass) / 2)
        slope = z * (1 - mass) * np.exp(z * z / 2) * np.sqrt(np.pi / 2)  # That of a normal.
        # The length is level at its minimum, so an error of 1e-4 in the ratio costs only 1e-8.
        root = find_root(
            log_density_ratio, low, high, [_SCANNED[best]], ftol=1e-4, xtol=1e-7, slope=slope
        )
        candidates = [intervals(root), extremes, scanned]
    has_room = below_atoms + mass <= 1 + 10 * ROUNDING
    if has_room.any():
        upper_ends = d.ppf((below_atoms[has_room] + mass).clip(0, 1))
        candidates.append(np.stack([atoms[has_room], upper_ends]))
    ends = np.hstack(candidates)
    # Of lengths that are equal but for rounding, the earliest candidate is taken.
    low, high = ends[:, _log_lengths(ends).round(12).argmin()].tolist()
    return low, high


def _log_lengths(ends: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return log(np.nan_to_num(ends[1] - ends[0], nan=1e308).clip(1e-300))
