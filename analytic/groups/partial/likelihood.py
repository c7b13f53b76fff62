"""The likelihood of μ and ρ, with every group's θ integrated out: a product of Beta-binomials."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ....problems import Array
from ...numerics import Points
from ...numerics.special import log_binomial, remainder

LogLikelihood = Callable[[Array, Array], Array]
"""Takes u = logit μ and v = logit ρ = −log κ."""

_BATCH = 10_000
"""Values worked on at a time, which then stay in the processor's cache."""
_MODEST = 1e6
"""Counts up to this size, in root sum of squares, lose under 1e-8 to cancellation."""


def shapes(u: Array, v: Array) -> tuple[Array, Array]:
    """μκ and (1 − μ)κ. Beyond the limits set here they would underflow, and nothing changes."""
    kappa, u = np.exp(-np.clip(v, -250, 250)), np.clip(u, -400, 400)
    return kappa * expit(u), kappa * expit(-u)


def log_likelihood(counts: Array, copies: Array) -> LogLikelihood:
    """log Π_j C(n_j, h_j) B(μκ + h_j, (1 − μ)κ + t_j) / B(μκ, (1 − μ)κ).

    `counts` has a row of heads and tails for each kind of group, of which there are `copies`.
    """
    some = counts.any(axis=1)
    (h, t), copies = counts[some].T, copies[some]
    n = h + t
    tallies = [_tally(each, copies) for each in (h, t, n)]
    few = np.minimum(h, t)
    best_fit = copies @ log_binomial(few, n - few, Points.of(few / n))
    entropy = copies @ sum(k * np.log(np.maximum(k, 1) / n) for k in (h, t))
    modest = np.linalg.norm(copies * n) < _MODEST

    def batch(a: Array, b: Array) -> Array:
        # Each log Γ is x log x − x and a small remainder. Most sums need only the distinct counts.
        total, kappa = np.full(len(a), best_fit), a + b
        for sign, x, (k, times) in zip((1, 1, -1), (a, b, kappa), tallies, strict=True):
            terms = remainder(x + k) - remainder(x)
            if modest:
                terms += k * np.log((x + k) / (kappa + 1)) + x * np.log1p(k / x)
            total += sign * (terms @ times)
        return np.asarray(total - (entropy if modest else _misfit(a, b, h, t) @ copies))

    def evaluate(u: Array, v: Array) -> Array:
        a, b = shapes(u, v)
        if not a.size:
            return a
        pieces = 1 + a.size * (sum(len(c) for c, _ in tallies) // 3 if modest else len(h)) // _BATCH
        parts = (np.array_split(x.reshape(-1, 1), min(pieces, a.size)) for x in (a, b))
        return np.concatenate([batch(*pair) for pair in zip(*parts, strict=True)]).reshape(a.shape)

    return evaluate


def _tally(counts: Array, copies: Array) -> tuple[Array, Array]:
    distinct, index = np.unique(counts, return_inverse=True)
    return distinct, np.bincount(index, copies)


def _misfit(a: Array, b: Array, h: Array, t: Array) -> Array:
    """The deviance of the table [[h, t], [a, b]] from independence, which does not cancel."""
    n, kappa = h + t, a + b
    mean, rest = (a + h) / (kappa + n), (b + t) / (kappa + n)
    excess = (h * b - t * a) / (kappa + n)
    cells = ((h, n * mean, -excess), (t, n * rest, excess))
    total = np.zeros(excess.shape)
    for seen, expected, gap in (*cells, (a, kappa * mean, excess), (b, kappa * rest, -excess)):
        divisor = np.where(seen > 0, seen, 1)
        change = gap / divisor
        with np.errstate(all="ignore"):
            logs = np.log1p(change)
            np.log(expected / divisor, out=logs, where=change < -0.5)
        total -= seen * np.where(seen > 0, logs, 0)
    return total
