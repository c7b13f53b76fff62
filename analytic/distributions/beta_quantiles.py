"""The Beta distribution's quantiles and shortest interval, for arrays of any shapes.

SciPy's `betaincinv(1000, 1e9, 0.025)` is wrong by a factor of two. Everything here works in
logits, where the density is log-concave, so that Newton's method always converges.
"""

from typing import Any

import numpy as np
from scipy.special import betaln, expit, ndtri

from ...problems import Array
from .incomplete_beta import fall, log_cdf, log_logit_density, log_peak, tails
from .probability import Probability

_CLOSE = 0.01
"""From this near, in units of the density's own scale, the step leaves an error under 1e-10."""


def logit_quantile(a: Any, b: Any, q: Any) -> Array:
    """The logit of the θ with mass `q` below it."""
    upper = np.greater(q, 0.5)
    shaped = np.broadcast_arrays(np.where(upper, b, a), np.where(upper, a, b), np.minimum(q, 1 - q))
    a, b, q = (array.ravel() for array in shaped)
    x, target = _first_guess(a, b, ndtri(q)), np.log(q)
    peak = log_peak(a, b)
    moving, longest = np.arange(len(x)), 50 - np.log(np.minimum(a, b).clip(max=1))
    for _ in range(200):
        p, r, rate = a[moving], b[moving], Probability.from_logit(x[moving])
        reached = log_cdf(p, r, rate)
        miss = target[moving] - reached
        log_run = reached - peak[moving] + fall(p, r, rate)
        step = miss * np.exp(np.minimum(log_run, longest[moving]))
        x[moving] += step
        moving = moving[(np.abs(miss) > 1e-6) | (np.abs(step) > 1e-6 * np.abs(x[moving]) + 1e-6)]
        if not moving.size:
            break
    return np.where(upper, -1, 1) * x.reshape(shaped[0].shape)


def many_logit_quantiles(a: Array, b: Array, q: float) -> Array:
    """The logit of the θ with mass `q` ≤ 1/2 below it, for each of very many Betas.

    The derivatives of the log density cost next to nothing beside the CDF. So a close guess and
    one step of fourth order do the work of three steps of Newton's method.
    """
    x, done = np.empty(len(a)), np.zeros(len(a), bool)
    usual = np.flatnonzero((np.minimum(a, b) >= 1) & (a + b < 1e6) & (q > 1e-6))
    x[usual] = _close_guess(a[usual], b[usual], ndtri(q))
    for _ in range(2):
        x[usual], done[usual] = _quartic_step(a[usual], b[usual], x[usual], q)
        usual = usual[~done[usual]]
    x[~done] = logit_quantile(a[~done], b[~done], q)
    return x


def shortest_interval(a: Array, b: Array, mass: float) -> Array:
    """The (..., 2) highest-density interval, for shapes above 1.

    Its mass is a concave function of how far the density at its ends lies below the mode's.
    """
    a, b = a[..., None], b[..., None]
    p, q = a - 1, b - 1
    mode = np.log(p / q)
    depth = ndtri((1 + mass) / 2) ** 2 / 2 * np.minimum(p + q, 1)
    x = mode + np.array([-1, 1]) * np.sqrt(2 * depth * (1 / p + 1 / q))
    for _ in range(100):
        for _ in range(100):
            rate = Probability.from_logit(x)
            slope = q * rate.theta - p * rate.complement
            step = (depth - fall(p, q, rate)) / slope
            x = x + step
            if (np.abs(step) <= 1e-6 * np.abs(x - mode)).all():
                break
        rate = Probability.from_logit(x)
        below, above = tails(a, b, rate)
        miss = below[..., :1] + above[..., 1:] - (1 - mass)
        if (np.abs(miss) < 1e-11 + 1e-15 * np.sqrt(np.minimum(a, b))).all():
            break
        gain = (np.exp(log_logit_density(a, b, rate)) / np.abs(slope)).sum(-1, keepdims=True)
        depth = np.maximum(depth + miss / gain, depth / 10)
    return np.asarray(expit(x))


def _first_guess(a: Array, b: Array, z: Array) -> Array:
    """The Cornish-Fisher expansion of the logit, or for small shapes its mode."""
    usable = np.minimum(a, b) > 1 + z**2 / 4
    p, q = np.where(usable, a - 0.5, a), np.where(usable, b - 0.5, b)
    variance = 1 / p + 1 / q
    skew = (1 / q - 1 / p) * (z**2 - 1) / 6
    return np.asarray(np.log(p / q) + usable * (z * np.sqrt(variance) + skew))


def _close_guess(a: Array, b: Array, z: float) -> Array:
    """Abramowitz and Stegun, formula 26.5.22."""
    s, t, bend = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    h = 2 / (s + t)
    w = z * np.sqrt(h + bend) / h + (t - s) * (bend + 5 / 6 - 2 / (3 * h))
    return np.asarray(np.log(a / b) + 2 * w)


def _quartic_step(a: Array, b: Array, x: Array, q: float) -> tuple[Array, Array]:
    """The inverse of the CDF's Taylor series about x, and where it was near enough to trust."""
    rate = Probability.from_logit(x)
    density = np.exp(a * rate.log_theta + b * rate.log_complement - betaln(a, b))
    newton = (q - tails(a, b, rate)[0]) / np.maximum(density, 1e-30)
    # The first three derivatives of the log density.
    first = a * rate.complement - b * rate.theta
    second = -(a + b) * rate.theta * rate.complement
    third = second * (rate.complement - rate.theta)
    distance = np.abs(newton) * (np.abs(first) + np.sqrt(1 - second))
    r = np.where(distance < 1, newton, 0)
    cubic = (2 * first * first - second) / 6
    quartic = (first * (6 * first * first - 7 * second) + third) / 24
    return x + r * (1 - r * (first / 2 - r * (cubic - r * quartic))), distance < _CLOSE
