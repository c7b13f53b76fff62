"""The posterior mean of 1 / P(outcome | θ), by Pareto-smoothed importance sampling (PSIS).

Each draw's 1 / P(outcome | θ) is its importance ratio for the posterior without that outcome. ArviZ
fits a generalised Pareto distribution to the largest ratios and smooths them. The fit's shape k
says how heavy their tail is, and so whether their mean can be trusted.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array
from ..backend.arviz import psis_loo
from ..health import ess, standard_error
from ..run import TargetDraws

MAX_PARETO_K = 0.7
"""Vehtari et al. (2024). Past it, no practical number of draws gives a reliable figure."""
MAX_PARETO_K_IF_DOMINATED = 0.2
"""A true k of 1 is often estimated at 0.6. It shows in one draw with over `_DOMINANT` of a sum."""
_DOMINANT = 1 / 300
_LEAST_DOMINANT_RATIO = 10
"""In a short run that share is only a few times the mean, which any tail reaches."""
_HEAVY_RATIO = 2.0
"""Smoothing tames ratios over this times their mean. Below it, smoothing would only disturb the
cancellation between outcomes, by tens of nats at a billion flips."""
_ALWAYS_EXAMINED = 10
"""This many of the widest columns get a Pareto k even if no ratio in them is heavy."""
_TIE = 1e-9
"""Log ratios that are this close differ only by rounding."""
_MAX_VALUES = 20_000_000
"""Draws × observations held at once. Past it the draws are thinned, but not below `_MIN_DRAWS`."""
_MIN_DRAWS = 400


@dataclass(frozen=True)
class MeanRatio:
    """The mean importance ratio of each outcome, shaped (component, outcome)."""

    log_mean: Array
    excess: Array
    """Each draw's ratio over the mean, less 1, with chain and draw as two more axes in front."""
    pareto_k: Array
    reliable: Array
    beyond_draws: Array
    """The share of the mean that may lie beyond the largest draw."""

    @classmethod
    def of(cls, draws: TargetDraws, occurs: Array) -> Self:
        """From one target's draws, for the outcomes that occur in the data."""
        log_ratios = _log_ratios(draws, occurs)
        count = math.prod(log_ratios.shape[:2])
        # A billion flips multiply the rounding of a ratio near 1, so only its excess is formed.
        top = log_ratios.max(axis=(0, 1))
        log_mean = top + np.log1p(np.expm1(log_ratios - top).mean(axis=(0, 1)))
        excess = np.expm1(log_ratios - log_mean)
        largest = np.exp(top - log_mean)
        is_heavy = largest > _HEAVY_RATIO

        pareto_k = np.full(occurs.shape, -np.inf)
        if (examined := _to_examine(log_ratios, largest)).any():
            scores, k = psis_loo(-log_ratios[:, :, examined])
            # The fit fails on a tail of ties, or of hundreds of nats, whatever k it then reports.
            fitted = ~np.isnan(scores + k)
            pareto_k[examined] = np.where(fitted, k, np.inf)
            log_mean[examined] = np.where(fitted & is_heavy[examined], -scores, log_mean[examined])

        beyond_draws = np.zeros(occurs.shape)
        if is_heavy.any():
            widest = log_ratios.reshape(*log_ratios.shape[:2], -1)[..., largest.argmax()]
            share_of_largest = np.where(is_heavy, largest / ess(widest), 0)
            # The heavier the tail, the more lies past the largest draw: up to ten times its share.
            beyond_draws = share_of_largest / np.clip(0.8 - pareto_k, 0.1, 1)

        is_dominated = largest > max(_DOMINANT * count, _LEAST_DOMINANT_RATIO)
        limits = np.where(is_dominated, MAX_PARETO_K_IF_DOMINATED, MAX_PARETO_K)
        return cls(log_mean, excess, pareto_k, pareto_k <= limits, beyond_draws)

    def variance(self, weights: Array) -> float:
        """The Monte Carlo variance of the sum of `log_mean` with these weights."""
        # The outcomes' errors nearly cancel, so they are added draw by draw.
        error = np.nan_to_num(standard_error(np.tensordot(self.excess, weights, axes=2)))
        # A region too improbable to have been visited may still move a score by a nat or so there.
        # No draw in n falls in a region of probability 4 / n one time in 50.
        unvisited = np.minimum(weights.sum(axis=1), 1) * 4 / math.prod(self.excess.shape[:2])
        return float(error**2 + ((weights * self.beyond_draws) ** 2).sum() + (unvisited**2).sum())


def _log_ratios(draws: TargetDraws, occurs: Array) -> Array:
    """−log P(outcome | θ), shaped (chain, draw, component, outcome); 0 where it does not occur."""
    chains, length, size = draws.z.shape
    count = chains * length
    thinning = max(min(count * occurs.size // _MAX_VALUES, count // _MIN_DRAWS), 1)
    log_likelihood = draws.log_likelihood(draws.z[:, ::thinning].reshape(-1, size))
    return np.where(occurs, -log_likelihood, 0).reshape(chains, -1, *occurs.shape)


def _to_examine(log_ratios: Array, largest: Array) -> Array:
    """The outcomes whose tails are fitted: the heavy ones and the widest, if they have a tail."""
    least_of_widest = np.sort(largest, axis=None)[-min(_ALWAYS_EXAMINED, largest.size)]
    examined = (largest > _HEAVY_RATIO) | (largest >= least_of_widest)
    candidates = log_ratios[:, :, examined]
    tail = candidates.max(axis=(0, 1)) - np.quantile(candidates, 0.99, axis=(0, 1))
    examined[examined] = tail > _TIE
    return np.asarray(examined)
