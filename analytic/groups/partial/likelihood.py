"""The likelihood of μ and ρ, with every group's θ integrated out: a product of Beta-binomials.

With a = μκ and b = (1 − μ)κ, and R(x, k) = Γ(x + k) / Γ(x), it is

    Π_j C(n_j, h_j) R(a, h_j) R(b, t_j) / R(κ, n_j)
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import expit

from ....problems import Array
from ...numerics.special import log_dirichlet_multinomial, log_orderings, pair, stirling_remainder

LogLikelihood = Callable[[Array, Array], Array]
"""Takes u = logit μ and v = logit ρ = −log κ."""

_MAX_TABULATED = 1e8
"""The three products cancel, to leave an error near 3e-16 for each flip."""
_LOWEST, _HIGHEST = -40, 62
"""The logs of x beyond which each product is a power of x, to rounding."""
_NODES = chebyshev.chebpts1(16) / 2
"""On a unit interval of log x, a polynomial through these offsets is exact to rounding."""
_BATCH = 4000
"""Values worked on at a time, which then stay in the processor's cache."""


def precision(v: Array) -> Array:
    """κ. Beyond the limits set here and in `shapes`, μκ would underflow, and nothing changes."""
    # The two limits add up to 650, and exp(−708) is the least normal double.
    return np.asarray(np.exp(-np.clip(v, -250, 250)))


def shapes(u: Array, v: Array) -> tuple[Array, Array]:
    """μκ and (1 − μ)κ."""
    kappa = precision(v)
    u = np.clip(u, -400, 400)
    return kappa * expit(u), kappa * expit(-u)


def log_likelihood(counts: Array, copies: Array) -> LogLikelihood:
    """`counts` has a row of heads and tails for each kind of group, of which there are `copies`."""
    some = counts.any(axis=1)
    counts, copies = counts[some], copies[some]
    # The tables' rounding grows with the flips. A few groups are quick to sum term by term, so for
    # them the tables are used only up to a lower limit.
    if copies @ counts.sum(axis=1) <= min(_MAX_TABULATED, 1e6 * len(counts) ** 0.5):
        return _tabulated(counts, copies)
    return _term_by_term(pair(*counts.T), copies)


def _tabulated(counts: Array, copies: Array) -> LogLikelihood:
    """Each product is a function of one variable, so a table makes many groups as cheap as few."""
    heads, tails = copies @ counts
    constant = copies @ log_orderings(counts)
    h, t = (copies @ counts + 1) / max(copies.sum(), 1)
    of_a, of_b = _table(counts[:, 0], copies, h), _table(counts[:, 1], copies, t)
    of_kappa = _table(counts.sum(axis=1), copies, h + t)

    def evaluate(u: Array, v: Array) -> Array:
        a, b = shapes(u, v)
        kappa = precision(v)
        size = kappa + h + t
        powers = heads * np.log((a + h) / size) + tails * np.log((b + t) / size)
        return np.asarray(constant + powers + of_a(a) + of_b(b) - of_kappa(kappa))

    return evaluate


def _table(counts: Array, copies: Array, typical: float) -> Callable[[Array], Array]:
    """x ↦ Σ log R(x, k) / (x + `typical`)^k. The divisor takes out most of what would cancel."""
    k, index = np.unique(counts, return_inverse=True)
    times = np.bincount(index, copies)
    rows = []
    for starts in np.array_split(np.arange(_LOWEST, _HIGHEST), 1 + len(k) // 10):
        x = np.exp(starts[:, None, None] + (0.5 + _NODES[:, None]))
        stirling = k * np.log((x + k) / (x + typical)) + (x * np.log1p(k / x) - k)
        rows.append((stirling + stirling_remainder(x + k) - stirling_remainder(x)) @ times)
    polynomials = np.linalg.solve(np.vander(_NODES), np.vstack(rows).T)
    power_at_zero = times @ (k > 0)  # each R(x, k) with k > 0 is proportional to a small x

    def evaluate(x: Array) -> Array:
        log_x = np.log(x)
        inside = log_x.clip(_LOWEST, _HIGHEST - 1e-9)
        start = np.floor(inside)
        panel = start.astype(int) - _LOWEST
        offset = inside - start - 0.5
        values = np.zeros(x.shape)
        # Horner's rule in place, at a third of the cost of `chebval`.
        for coefficients in polynomials:
            values *= offset
            values += coefficients.take(panel)
        return np.asarray(values + power_at_zero * np.minimum(log_x - _LOWEST, 0))

    return evaluate


def _term_by_term(counts: Array, copies: Array) -> LogLikelihood:
    def evaluate(u: Array, v: Array) -> Array:
        a, b = shapes(u, v)
        alpha = pair(a.reshape(-1, 1), b.reshape(-1, 1))
        batches = np.array_split(alpha, 1 + a.size * len(counts) // _BATCH)
        logs = [log_dirichlet_multinomial(counts, each) @ copies for each in batches]
        return np.concatenate(logs).reshape(a.shape)

    return evaluate
