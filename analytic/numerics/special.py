"""Log probabilities that keep their digits at any count.

A difference of log-gammas near 1e12 is off by 1e-2. Following Loader (2000), "Fast and accurate
computation of binomial probabilities", each formula is rearranged into small Stirling remainders
and deviances, which do not cancel. The outcomes lie along the last axis.
"""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtri

from ...problems import Array
from .points import Points

EPSILON = float(np.finfo(float).eps)
TINY = 1e-300
"""Nearer than this to a bound, the tail is proportional to a power of the distance."""


def finite_or_impossible(log_values: Any) -> Array:
    """Log values, with −inf wherever they are not finite."""
    return np.where(np.isfinite(log_values), log_values, -np.inf)


def log_sum(terms: Any, axis: int = 0) -> Array:
    """log Σ exp(terms)."""
    return np.asarray(np.logaddexp.reduce(terms, axis=axis))


def log(x: Any) -> Array:
    """The logarithm, for arguments that may rightly be zero."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(x))


def log_probability(p: Array, complement: Array) -> Array:
    """log p. Near 1, a probability keeps its digits only as its complement."""
    return np.where(complement < 0.5, np.log1p(-np.minimum(complement, 0.5)), log(p))


def normalise(joint: Array) -> tuple[float, Array]:
    """The log of the total, and log weights that sum to 1 even where the total is near −1e12."""
    top = float(joint.max())
    if top == -np.inf:
        return top, joint
    rest = float(log(np.exp(joint - top).sum()))
    return top + rest, joint - top - rest


def normal_score(tail: Array, upper: Array) -> Array:
    """The z of a standard normal with the mass `tail` below it, or above it where `upper`."""
    z = np.asarray(ndtri(tail))
    return np.where(upper, -z, z)


def sums_from_right(values: Array) -> Array:
    """Each entry plus all that follow it, which keeps the digits of a small upper tail."""
    return np.flip(np.flip(values, -1).cumsum(-1), -1)


def sum_of_others(values: Array) -> Array:
    """For each entry, the sum of all the others, without the cancellation of total − entry."""
    zero = np.zeros_like(values[..., :1])
    before = np.concatenate([zero, values[..., :-1].cumsum(-1)], -1)
    after = np.concatenate([sums_from_right(values[..., 1:]), zero], -1)
    return np.asarray(before + after)


def stirling_remainder(x: Any) -> Array:
    """log Γ(x) − (x log x − x)."""
    x = np.asarray(x, dtype=float)
    # From 20 on, the first term that Stirling's series leaves out here is under 1e-17.
    large = np.maximum(x, 20)
    r = (1 / large) ** 2
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / large
    result = np.asarray(series - np.log(large / (2 * math.pi)) / 2)
    if (small := x[x < 20]).size:
        result[x < 20] = gammaln(small) - small * np.log(small) + small
    return result


def deviance(x: Any, mean: Any, log_mean: Any = None, excess: Any = None) -> Array:
    """x log(x / mean) + mean − x.

    Give `log_mean` where `mean` may have underflowed, and `excess` = x − mean where that cancels.
    """
    with np.errstate(all="ignore"):
        excess = x - mean if excess is None else excess
        # With v = (x − mean) / (x + mean), the logarithm is 2 (v + v³/3 + v⁵/5 + ...).
        v = excess / np.add(x, mean)
        w = v * v
        odd = 1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w / 13))))
        near = v * (excess + 2 * x * w * odd)
        far = x * (np.log(x) - (np.log(mean) if log_mean is None else log_mean)) + mean - x
        # Below w = 0.004 the terms left out of the series are under w⁶ / 15 = 3e-16.
        return np.asarray(np.where(np.equal(x, 0), mean, np.where(w < 0.004, near, far)))


def log_multinomial(counts: Array, theta: Array, log_theta: Array | None = None) -> Array:
    """log P(counts | θ), with the multinomial coefficient."""
    n = counts.sum(-1, keepdims=True)
    log_mean = None if log_theta is None else log(n) + log_theta
    return np.asarray(_log_best_fit(counts) - deviance(counts, n * theta, log_mean).sum(-1))


def log_binomial(heads: Any, tails: Any, theta: Points) -> Array:
    """log P(heads and tails, in any order | θ)."""
    logs = pair(theta.log_distance(0), theta.log_distance(1))
    with np.errstate(invalid="ignore"):
        return log_multinomial(pair(heads, tails), pair(theta.value, -theta.minus(1)), logs)


def log_poisson(events: Any, exposure: Any, rate: Points) -> Array:
    """log P(events | a mean of rate × exposure)."""
    events = np.asarray(events, dtype=float)
    with np.errstate(all="ignore"):
        mean, log_mean = exposure * rate.value, np.log(exposure) + rate.log_distance(0)
    return np.asarray(-_factorial_remainder(events) - deviance(events, mean, log_mean))


def log_dirichlet(alpha: Array, theta: Array, log_theta: Array | None = None) -> Array:
    """log(Π θ_k^alpha_k / B(alpha)): the Dirichlet's density in log ratios."""
    total = alpha.sum(-1, keepdims=True)
    log_mean = None if log_theta is None else np.log(total) + log_theta
    return np.asarray(_log_peak(alpha) - deviance(alpha, total * theta, log_mean).sum(-1))


def log_dirichlet_multinomial(counts: Array, alpha: Array) -> Array:
    """log P(counts) under a Dirichlet prior: likelihood × prior / posterior, at any one θ."""
    updated = alpha + counts
    total, n = alpha.sum(-1, keepdims=True), counts.sum(-1, keepdims=True)
    theta = updated / (total + n)
    # alpha − total × θ, without the rounding of θ, which a concentration of 1e30 would magnify.
    excess = alpha / (total + n) * n - total / (total + n) * counts
    prior = _log_peak(alpha) - deviance(alpha, total * theta, excess=excess).sum(-1)
    evidence = log_multinomial(counts, theta) + prior - _log_peak(updated)
    return np.where(counts.any(-1), evidence, 0.0)


def log_orderings(counts: Array) -> Array:
    """The log of the multinomial coefficient: how many sequences have these counts."""
    rest = sum_of_others(counts)
    entropy = counts * np.log1p(rest / np.maximum(counts, 1))
    return np.asarray(_log_best_fit(counts) + entropy.sum(-1))


def continue_power(near: Array, far: Array, shape: Array, log_gap: Array) -> None:
    """Correct, in place, tails that were taken at `TINY` for points even nearer to the bound."""
    if (tiny := log_gap < np.log(TINY)).any():
        shrinkage = np.asarray(shape * (log_gap - np.log(TINY)))[tiny]
        far[tiny] = np.minimum(far[tiny] - near[tiny] * np.expm1(shrinkage), 1)
        near[tiny] *= np.exp(shrinkage)
        far[tiny & (near == 0)] = 1


def pair(first: Any, second: Any) -> Array:
    """A coin's two outcomes along a last axis."""
    # Each outcome stays contiguous in memory, which makes a sum over the two several times faster.
    both = np.empty((2, *np.broadcast(first, second).shape))
    both[0], both[1] = first, second
    return both.transpose(*range(1, both.ndim), 0)


def _log_peak(alpha: Array) -> Array:
    """`log_dirichlet` at its greatest, where θ = alpha / Σ alpha."""
    return np.asarray(stirling_remainder(alpha.sum(-1)) - stirling_remainder(alpha).sum(-1))


def _log_best_fit(counts: Array) -> Array:
    """log P(counts | θ = counts / n)."""
    return np.asarray(_factorial_remainder(counts.sum(-1)) - _factorial_remainder(counts).sum(-1))


def _factorial_remainder(n: Array) -> Array:
    """log n! − (n log n − n)."""
    some = np.maximum(n, 1)
    return np.where(n > 0, stirling_remainder(some) + np.log(some), 0.0)
