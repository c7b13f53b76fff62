"""Quantiles of very many Betas, most from a single evaluation of the CDF.

The derivatives of a Beta's log density cost next to nothing beside its CDF. So a good first
guess and one step of fourth order do the work of three steps of Newton's method.
"""

import numpy as np
from scipy.special import betaln, ndtri

from ..problems import Array
from . import incomplete_beta
from .rate import Rate

_CLOSE = 0.01
"""From this near, in units of the density's own scale, the step leaves an error under 1e-10."""


def logit_quantiles(a: Array, b: Array, q: float) -> Array:
    """The logit of the θ with mass `q` ≤ 1/2 below it, for each Beta(a, b)."""
    x, done = np.empty(len(a)), np.zeros(len(a), bool)
    usual = np.flatnonzero((np.minimum(a, b) >= 1) & (a + b < 1e6) & (q > 1e-6))
    x[usual] = _guess(a[usual], b[usual], ndtri(q))
    for _ in range(2):
        x[usual], done[usual] = _step(a[usual], b[usual], x[usual], q)
        usual = usual[~done[usual]]
    x[~done] = incomplete_beta.logit_quantile(a[~done], b[~done], q)
    return x


def _guess(a: Array, b: Array, z: float) -> Array:
    """Abramowitz and Stegun, formula 26.5.22."""
    s, t, bend = 1 / (2 * a - 1), 1 / (2 * b - 1), (z * z - 3) / 6
    h = 2 / (s + t)
    w = z * np.sqrt(h + bend) / h + (t - s) * (bend + 5 / 6 - 2 / (3 * h))
    return np.asarray(np.log(a / b) + 2 * w)


def _step(a: Array, b: Array, x: Array, q: float) -> tuple[Array, Array]:
    """The inverse of the CDF's Taylor series about x, and where it was near enough to trust."""
    rate = Rate.from_logit(x)
    density = np.exp(a * rate.log_theta + b * rate.log_complement - betaln(a, b))
    newton = (q - incomplete_beta.tails(a, b, rate)[0]) / np.maximum(density, 1e-30)
    # The first three derivatives of the log density.
    first = a * rate.complement - b * rate.theta
    second = -(a + b) * rate.theta * rate.complement
    third = second * (rate.complement - rate.theta)
    distance = np.abs(newton) * (np.abs(first) + np.sqrt(1 - second))
    r = np.where(distance < 1, newton, 0)
    cubic = (2 * first * first - second) / 6
    quartic = (first * (6 * first * first - 7 * second) + third) / 24
    return x + r * (1 - r * (first / 2 - r * (cubic - r * quartic))), distance < _CLOSE
