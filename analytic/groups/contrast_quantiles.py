"""Quantiles and the shortest interval of a distribution whose CDF is an integral.

Every value of the CDF is kept, as a normal score, in which it is nearly a straight line. So each
quantile starts from all that the earlier ones learnt, and soon costs one or two integrals.
"""

from collections.abc import Callable
from itertools import count

import numpy as np
from scipy.special import expit, ndtri

from ...problems import Array

_TOLERANCE = 1e-10
"""In normal scores."""
_SHARES = np.array([-np.inf, -18, -9, -4, -2, -0.7, 0, 0.7, 2, 4, 9, 18, np.inf])
"""Logits of the share, of the mass that an interval leaves out, that lies on its left."""
_MAX_ZOOMS = 20


class Inverse:
    """The quantile function that inverts `score`(x) = Φ⁻¹(P(X ≤ x)).

    It starts from the scores `z` at increasing knots `x`, which include 0 and the lower bound.
    """

    def __init__(self, score: Callable[[Array], Array], x: Array, z: Array) -> None:
        self._score, self._x, self._z = score, x, z

    def __call__(self, q: Array) -> Array:
        """The smallest x with P(X ≤ x) ≥ q, for 0 < q < 1; infinite beyond the last knot."""
        target = ndtri(q)
        for attempt in count():
            x, z = self._x, np.maximum.accumulate(self._z)
            first = np.searchsorted(z, target - _TOLERANCE)
            above = first.clip(1, len(x) - 1)
            low, high = x[above - 1], x[above]
            wanted = (z[above] > target + _TOLERANCE) & (np.nextafter(low, high) + 1e-299 < high)
            if not wanted.any():
                break
            guesses = _interpolate(x, z, above[wanted], target[wanted])
            if attempt > 4:  # a kink or a jump is in the way
                guesses = np.append(guesses, _middle(low[wanted], high[wanted]))
            guesses = np.unique(guesses)
            places = np.searchsorted(x, guesses)
            self._x = np.insert(x, places, guesses)
            self._z = np.insert(self._z, places, self._score(guesses))
        return np.where(first == len(x), np.inf, high)


def shortest_interval(
    ppf: Callable[[Array], Array], mass: float, atoms: Array, below_atoms: Array
) -> tuple[float, float]:
    """The shortest interval that holds `mass`. It may start on one of `atoms`."""

    def ends_at(shares: Array) -> Array:
        return ppf(np.stack([(1 - mass) * expit(shares), 1 - (1 - mass) * expit(-shares)]))

    shares, ends = _SHARES, ends_at(_SHARES)
    for _ in range(_MAX_ZOOMS):
        widths = _widths(ends)
        best = int(widths.argmin())
        if not 1 < best < len(shares) - 2:
            break
        around = slice(best - 1, best + 2)
        if np.ptp(shares[around]) < 1e-5 or np.ptp(widths[around]) <= 1e-10 * widths[best]:
            break
        new = _zoom(shares[around], widths[around])
        shares, order = np.unique(np.append(shares, new), return_index=True)
        ends = np.hstack([ends, ends_at(new)])[:, order]
    if (room := below_atoms + mass <= 1 + 1e-12).any():
        ends = np.hstack([ends, [atoms[room], ppf((below_atoms[room] + mass).clip(0, 1))]])
    low, high = ends[:, _widths(ends).argmin()].tolist()
    return low, high


def _interpolate(x: Array, z: Array, above: Array, target: Array) -> Array:
    """A guess at each quantile, strictly between the knot `above` it and the one before."""
    low, high = x[above - 1], x[above]
    near = (above[:, None] + np.arange(-2, 2)).clip(0, len(x) - 1)
    with np.errstate(all="ignore"):
        # Under tiny shapes a quantile may be 1e-200, or 1e200: step in ratios.
        in_logs = _spans_sizes(low, high)
        y = np.where(in_logs[:, None], np.log(np.abs(x[near])), x[near] - low[:, None])
        miss, guess = z[near] - target[:, None], _middle(low, high)
        for points in (slice(1, 3), slice(4)):  # a line, and then a cubic if that is sound
            root = _at_zero(miss[:, points], y[:, points])
            root = np.where(in_logs, np.sign(high) * np.exp(root), low + root)
            guess = np.where((low < root) & (root < high), root, guess)
    return guess


def _at_zero(x: Array, y: Array) -> Array:
    """The value at 0 of the polynomial through each row of points, by Neville's scheme."""
    for gap in range(1, x.shape[1]):
        y = (x[:, gap:] * y[:, :-1] - x[:, :-gap] * y[:, 1:]) / (x[:, gap:] - x[:, :-gap])
    return np.asarray(y[:, 0])


def _spans_sizes(low: Array, high: Array) -> Array:
    return np.asarray(np.abs(high - low) > 2 * np.minimum(np.abs(low), np.abs(high)))


def _middle(low: Array, high: Array) -> Array:
    geometric = np.sign(high) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))
    return np.asarray(np.where(_spans_sizes(low, high), geometric, (low + high) / 2))


def _widths(ends: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(ends[1] - ends[0], nan=1e301, posinf=1e301))


def _zoom(x: Array, y: Array) -> Array:
    """Where to look next, given three points of which the middle one is lowest.

    The lowest point of their parabola serves a smooth curve, and the midpoints any other.
    """
    middles, slopes = (x[:-1] + x[1:]) / 2, np.diff(y / y.max()) / np.diff(x)
    near = np.interp(0, slopes, middles) + np.ptp(x) / 50 * np.array([-1, 0, 1])
    # A point all but on the middle one would let rounding decide which side the lowest is on.
    new = np.append(middles, near[(x[0] < near) & (near < x[2])])
    return np.asarray(new[np.abs(new - x[1]) > np.ptp(x) / 1000])
