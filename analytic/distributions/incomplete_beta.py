"""The Beta distribution's density and tails, for arrays of any shapes.

SciPy's `betainc` underflows in the tails, and slows as the shapes grow.
"""

from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebtrim, chebval
from numpy.polynomial.laguerre import laggauss
from scipy.special import betainc, betaincc, ndtr, ndtri

from ...problems import Array
from ..numerics.quadrature import NODES, TO_SERIES
from ..numerics.special import deviance, log_probability, remainder
from .probability import Probability

_LARGE = 1e6
"""With both shapes above this, the saddlepoint formula is within 1e-11, and a tail
out to 8 sd within 1e-10 of its size."""
_TINY = 1e-300
"""Below this θ, the CDF is proportional to θ^a."""


def log_logit_density(a: Any, b: Any, rate: Probability) -> Array:
    """log(θ^a (1 − θ)^b / B(a, b)): the density of logit θ."""
    return log_peak(a, b) - fall(a, b, rate)


def log_peak(a: Any, b: Any) -> Array:
    """The maximum of the log density of logit θ."""
    return np.asarray(remainder(a + b) - remainder(a) - remainder(b))


def fall(a: Any, b: Any, rate: Probability) -> Array:
    """How far log(θ^a (1 − θ)^b) lies below its maximum."""
    n, log_n = a + b, np.log(a + b)
    heads = deviance(a, n * rate.theta, log_n + rate.log_theta)
    return heads + deviance(b, n * rate.complement, log_n + rate.log_complement)


def around_peak(a: float, b: float, z: Array) -> Array:
    """The logits that lie `z` standard deviations from that maximum, were the peak normal."""
    return np.asarray(np.log(a / b) + np.sqrt(1 / a + 1 / b) * z)


def tails(a: Any, b: Any, rate: Probability) -> tuple[Array, Array]:
    """P(θ ≤ rate) and P(θ > rate)."""
    # Work from the nearer end, whose distance is known to full precision.
    flip = rate.theta > 0.5
    p, q, x, log_x = np.broadcast_arrays(
        np.where(flip, b, a),
        np.where(flip, a, b),
        np.minimum(rate.theta, rate.complement),
        np.minimum(rate.log_theta, rate.log_complement),
    )
    # For whole shapes SciPy sums a binomial in powers of 1 − x, which is off by 1e-8 at 1e9.
    q = np.where(q > 1e4, np.nextafter(q, np.inf), q)
    large, tiny = np.minimum(p, q) > _LARGE, x < _TINY
    x = np.maximum(x, _TINY)
    near = np.asarray(betainc(p, q, np.where(large, 0, x)))
    far = np.asarray(1 - near)
    if (small := far < 1e-3).any():
        far[small] = betaincc(p[small], q[small], x[small])
    if tiny.any():
        shrinkage = p[tiny] * (log_x[tiny] - np.log(_TINY))
        far[tiny] = np.minimum(far[tiny] - near[tiny] * np.expm1(shrinkage), 1)
        near[tiny] *= np.exp(shrinkage)
        far[tiny & (near == 0)] = 1
    if large.any():
        z = _saddlepoint(p[large], q[large], Probability.of(x[large]))
        near[large], far[large] = ndtr(z), ndtr(-z)
    return np.where(flip, far, near), np.where(flip, near, far)


def many_tails(a: float, b: float, rate: Probability) -> tuple[Array, Array]:
    """`tails` for thousands of rates, from a few dozen.

    The normal score is nearly a straight line in the logit, so a short Chebyshev series
    usually fits it to 1e-10. Where it does not, every rate is evaluated.
    """
    x = rate.logit
    low, high = x.min(), x.max()
    if -np.inf < low < high < np.inf:
        middle, half = (high + low) / 2, (high - low) / 2
        below, above = tails(a, b, Probability.from_logit(middle + half * NODES))
        if (smaller := np.minimum(below, above)).min() > 1e-100:
            series = np.copysign(ndtri(smaller), below - above) @ TO_SERIES
            if np.abs(series[-3:]).sum() < 1e-10:
                z = chebval((x - middle) / half, chebtrim(series, 1e-13))
                tail = ndtr(-np.abs(z))
                return np.where(z < 0, tail, 1 - tail), np.where(z < 0, 1 - tail, tail)
    return tails(a, b, rate)


def log_cdf(a: Any, b: Any, rate: Probability) -> Array:
    """log P(θ ≤ rate), however small."""
    below, above = tails(a, b, rate)
    result = log_probability(below, above)
    if (far := (below < 1e-250) & (rate.log_theta > -np.inf)).any():
        a, b = np.broadcast_to(a, far.shape)[far], np.broadcast_to(b, far.shape)[far]
        result[far] = _log_far_tail(a, b, rate.broadcast(far.shape)[far])
    return result


def _saddlepoint(a: Array, b: Array, rate: Probability) -> Array:
    """Barndorff-Nielsen's r*: the normal score of θ."""
    spread = np.sqrt(a * b / (a + b))
    linear = ((a + b) * rate.theta - a) / spread
    root = np.copysign(np.sqrt(2 * fall(a, b, rate)), linear)
    # log(linear / root) / root is 0 / 0 at the mean; this is its Taylor series there.
    series = (b - a) / (3 * (a + b) * spread) - root * (1 / spread**2 + 5 / (a + b)) / 36
    with np.errstate(all="ignore"):
        correction = np.where(np.abs(root) < spread / 1e4, series, np.log(linear / root) / root)
        return np.asarray(np.where(np.isinf(root), root, root + correction))


def _log_far_tail(a: Array, b: Array, rate: Probability) -> Array:
    """So far out, the tail is all but exponential, and Gauss-Laguerre quadrature is exact."""
    nodes, weights = laggauss(16)
    slope = a * rate.complement - b * rate.theta
    t = nodes[:, None] / slope
    with np.errstate(all="ignore"):
        low = -a * t - (a + b) * np.log1p(rate.theta * np.expm1(-t))
        high = b * t - (a + b) * np.log1p(rate.complement * np.expm1(t))
    change = np.where(rate.theta < 0.5, low, high)
    integral = weights @ np.exp(change + nodes[:, None]) / slope
    return np.asarray(log_logit_density(a, b, rate) + np.log(integral))
