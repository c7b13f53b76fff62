"""Which face of a Dirichlet die is the likeliest.

A Dirichlet is a set of independent Gammas divided by their sum, so the largest θ belongs to the
largest Gamma: P(k) = ∫ f_k(g) Π_(j≠k) F_j(g) dg. The integral is taken over log g.
"""

import numpy as np
from scipy.special import gammainc, gammaln, log_ndtr

from ...problems import Array
from ..numerics.quadrature import ladder
from ..numerics.special import deviance, log, remainder
from .race import race

_LARGE = 1e5
"""SciPy's series is cut short above this shape, where the saddlepoint is within 1e-10."""


def p_largest_gamma(shapes: Array) -> Array:
    """The probability that each of independent Gammas is the largest, to 1e-9."""
    distinct, which, copies = np.unique(shapes, return_inverse=True, return_counts=True)
    top = distinct[-1]
    # The rest have less than a chance in 1e30 of beating the favourite.
    contends = (np.sqrt(top) - np.sqrt(distinct)) ** 2 < 100
    a, copies = distinct[contends], copies[contends]

    def entrants(step: Array) -> tuple[Array, Array]:
        """At g = top × exp(step)."""
        g, log_g = top * np.exp(step.clip(max=50)), np.log(top) + step.clip(max=50)
        fall = deviance(a, g, log_g)
        return _log_cdf(a, g, log_g, fall), np.exp(-remainder(a) - fall)

    edges = ladder(min(top**-0.5, 1), 50 * max(top**-0.5, 1 / top), 3)
    wins = np.zeros(len(distinct))
    wins[contends] = race(entrants, edges, copies.astype(float)).wins
    return wins[which]


def _log_cdf(a: Array, g: Array, log_g: Array, fall: Array) -> Array:
    """log P(Gamma(a) ≤ g), for shapes in increasing order."""
    count = np.count_nonzero(a <= _LARGE)
    small, large = a[:count], a[count:]
    direct = np.where(g < 1e-17, small * log_g - gammaln(small + 1), log(gammainc(small, g)))
    # Barndorff-Nielsen's r*, with its correction as a series that is sound at the mean.
    root = np.copysign(np.sqrt(2 * fall[..., count:]), g - large)
    eta = (root / np.sqrt(large)).clip(-1, 1)
    score = root + (1 / 3 - eta / 36 - eta**2 / 1620) / np.sqrt(large)
    return np.concatenate([direct, log_ndtr(score)], axis=-1)
