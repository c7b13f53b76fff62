"""Quantiles and shortest intervals of a distribution whose CDF is costly to evaluate."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, ndtri

from ..problems import Array

_FAR = 40.0


def invert(tail: Callable[[Array, bool], Array], knots: Array, cdf: Array, q: Array) -> Array:
    """The quantiles, from `tail`(x, upper) and the CDF at knots that include 0."""
    from scipy.optimize.elementwise import find_root

    index = np.searchsorted(cdf, q * (1 - 1e-13)).clip(1, len(knots) - 1)
    low, high = knots[index - 1], knots[index]

    def point(t: Array, low: Array, high: Array) -> Array:
        # Under tiny shapes a quantile may be 1e-200, or 1e200: step in ratios.
        with np.errstate(all="ignore"):
            ratio = np.log(np.abs(high)) - np.log(np.abs(low))
            scaled = np.sign(high) * np.exp(np.log(np.abs(low)) + t * ratio)
        between = np.where(np.isfinite(ratio) & (np.abs(ratio) > 1), scaled, low + t * (high - low))
        return np.where(t == 0, low, np.where(t == 1, high, between))

    def miss(t: Array, low: Array, high: Array, q: Array) -> Array:
        # Normal scores make the CDF nearly a straight line.
        x, z = point(t, low, high), np.empty(t.shape)
        for upper in (False, True):
            if (side := (q > 0.5) == upper).any():
                z[side] = (-1 if upper else 1) * ndtri(tail(x[side], upper))
        return np.asarray(z.clip(-_FAR, _FAR) - ndtri(q))

    result = np.where(q > cdf[-1] + 1e-8, np.inf, high)
    if (apart := (np.nextafter(low, np.inf) + 1e-299 < high) & np.isfinite(result)).any():
        ends = low[apart], high[apart]
        limits = {"xatol": 1e-14, "fatol": 1e-10}
        root = find_root(miss, (0.0, 1.0), args=(*ends, q[apart]), tolerances=limits)
        # A quantile that is a knot but for rounding has no change of sign around it.
        t = np.where(root.success, root.x, np.abs(root.f_bracket[1]) < np.abs(root.f_bracket[0]))
        result[apart] = point(t, *ends)
    return result


def shortest_interval(
    ppf: Callable[[Array], Array], mass: float, atoms: Array, below_atoms: Array
) -> tuple[float, float]:
    """The shortest interval that holds `mass`. It may start on one of `atoms`."""
    from scipy.optimize.elementwise import find_minimum

    def ends(share: Array) -> Array:
        """The interval that leaves expit(share) of the remaining mass on its left."""
        return ppf(np.stack([(1 - mass) * expit(share), 1 - (1 - mass) * expit(-share)]))

    def width(low: Array, high: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nan_to_num(high - low, nan=1e301, posinf=1e301))

    shares = np.array([-np.inf, -18, -9, -4, -2, -0.7, 0, 0.7, 2, 4, 9, 18, np.inf])
    found = [ends(shares)]
    if 1 < (best := int(width(*found[0]).argmin())) < len(shares) - 2:
        around = tuple(shares[best - 1 : best + 2])
        limits = {"xatol": 1e-5, "xrtol": 0}
        least = find_minimum(lambda s: width(*ends(s)), around, tolerances=limits, maxiter=40)
        found.append(ends(np.atleast_1d(least.x if np.isfinite(least.x) else around[1])))
    if (room := below_atoms + mass <= 1 + 1e-12).any():
        found.append(np.stack([atoms[room], ppf((below_atoms[room] + mass).clip(0, 1))]))
    lows, highs = np.hstack(found)
    best = int(width(lows, highs).argmin())
    return float(lows[best]), float(highs[best])
