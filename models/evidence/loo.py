"""Leave-one-out scores from NUTS draws, by Pareto-smoothed importance sampling.

1 / P(observation | the others) is the posterior mean of 1 / P(observation | θ). Observations that
are alike share that figure, so a coin has two columns however often it was flipped.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..backend.arviz import psis_loo
from ..health import ess, standard_error
from ..run import Run, TargetDraws
from .estimate import Estimate

MAX_PARETO_K = 0.7
"""Vehtari et al. (2024). Past it, no practical number of draws gives a reliable figure."""
MAX_PARETO_K_IF_DOMINATED = 0.2
"""A true k of 1 is often estimated at 0.6. It shows in one draw with over `_DOMINANT` of a sum."""
_DOMINANT = 1 / 300
_HEAVY_RATIO = 2.0
"""Smoothing tames ratios over this times their mean. Below it, smoothing would only disturb the
cancellation between outcomes, by tens of nats at a billion flips."""
_ALWAYS_EXAMINED = 10
"""This many of the widest columns get a Pareto k even if no ratio in them is heavy."""
_MAX_VALUES = 20_000_000
"""Draws × observations held at once. Past it the draws are thinned, but not below `_MIN_DRAWS`."""
_MIN_DRAWS = 400
_NEGLIGIBLE_SHARE = 1e-9


@dataclass(frozen=True)
class Loo:
    """The estimated log P(observation | the others), for each distinct observation.

    Attributes
    ----------
    scores, counts
        Each one's score, and how many observations are like it.
    reliable
        Whether its Pareto k allows it to be used.
    pareto_k
        The largest.
    total, reliable_total
        The sum of the scores with its Monte Carlo error, and the same without the unreliable.
    """

    scores: Array
    counts: Array
    reliable: Array
    pareto_k: float
    total: Estimate
    reliable_total: Estimate

    @property
    def is_usable(self) -> bool:
        """Whether `total` may be given: no term in it has too high a Pareto k."""
        return not self.pareto_k > MAX_PARETO_K


@np.errstate(invalid="ignore")
def leave_one_out(run: Run) -> Loo | None:
    """The scores of a run. There are none if each group is a single observation.

    A score is NaN if one of the draws rules its observation out, as no right draw can.
    """
    counts = run.counts
    if counts.shape[1] == 1:
        return None
    sampled = [draws for draws in run.targets if draws.target.size]
    found = [_Inverse.of(draws, counts[draws.groups] > 0) for draws in sampled]
    terms = [d.log_weights[:, None] + i.log_mean for d, i in zip(sampled, found, strict=True)]
    totals = np.full(counts.shape, -np.inf)
    for draws, term in zip(sampled, terms, strict=True):
        np.logaddexp.at(totals, draws.groups, term)
    for draws in run.targets:
        if not draws.target.size:
            np.logaddexp.at(totals, draws.groups, _at_point_masses(run, draws))
    scores = np.where(counts > 0, -totals, 0)

    reliable, pareto_k, parts = np.ones(counts.shape, bool), -math.inf, []
    for draws, term, inverse in zip(sampled, terms, found, strict=True):
        shares = np.where(counts[draws.groups] > 0, np.exp(term - totals[draws.groups]), 0)
        matters = shares > _NEGLIGIBLE_SHARE
        np.logical_and.at(reliable, draws.groups, inverse.reliable | ~matters)
        pareto_k = max(pareto_k, inverse.pareto_k[matters].max(initial=-math.inf))
        parts.append((inverse, shares, draws.groups))

    def total(weights: Array) -> Estimate:
        variance = sum(each.variance(shares * weights[groups]) for each, shares, groups in parts)
        return Estimate(float(weights[weights > 0] @ scores[weights > 0]), math.sqrt(variance))

    largest = float(pareto_k) if pareto_k > -math.inf else math.nan
    everything = total(counts)
    trusted = everything if reliable.all() else total(counts * reliable)
    return Loo(scores.ravel(), counts.ravel(), reliable.ravel(), largest, everything, trusted)


@dataclass(frozen=True)
class _Inverse:
    """The posterior mean of 1 / P(outcome | θ), shaped (component, outcome)."""

    log_mean: Array
    excess: Array
    """Each draw's value over the mean, less 1, with chain and draw as two more axes in front."""
    pareto_k: Array
    reliable: Array
    unseen: Array
    """The share of the mean that may lie beyond the largest draw."""

    @classmethod
    def of(cls, draws: TargetDraws, seen: Array) -> "_Inverse":
        chains, length, size = draws.z.shape
        count = chains * length
        step = max(min(count * seen.size // _MAX_VALUES, count // _MIN_DRAWS), 1)
        z = draws.z[:, ::step].reshape(-1, size)
        log_inverse = np.where(seen, -draws.log_likelihood(z), 0)
        # A billion flips multiply the rounding of a ratio near 1, so only its excess is formed.
        top = log_inverse.max(axis=0)
        log_mean = top + np.log1p(np.expm1(log_inverse - top).mean(axis=0))
        excess = np.expm1(log_inverse - log_mean).reshape(chains, -1, *seen.shape)
        largest = np.exp(top - log_mean)

        heavy, pareto_k = largest > _HEAVY_RATIO, np.full(seen.shape, -np.inf)
        widest = largest >= np.sort(largest, axis=None)[-min(_ALWAYS_EXAMINED, largest.size)]
        examined, unseen = heavy | widest, np.zeros(seen.shape)
        # Where the largest ratios are all equal there is no tail to fit.
        examined[examined] = top[examined] - np.quantile(log_inverse[:, examined], 0.99, 0) > 1e-9
        if examined.any():
            columns = -log_inverse[:, examined].reshape(chains, -1, examined.sum())
            smoothed, k = psis_loo(columns)
            # The fit fails on a tail of ties, or of hundreds of nats, whatever k it then reports.
            fitted = ~np.isnan(smoothed + k)
            pareto_k[examined] = np.where(fitted, k, np.inf)
            log_mean[examined] = np.where(fitted & heavy[examined], -smoothed, log_mean[examined])
        if heavy.any():
            # The heavier the tail, the more lies past the largest draw: up to ten times its share.
            worst = log_inverse.reshape(chains, -1, seen.size)[..., largest.argmax()]
            unseen = heavy * largest / ess(worst) / np.clip(0.8 - pareto_k, 0.1, 1)
        dominated = largest > max(_DOMINANT * len(z), 10)
        limits = np.where(dominated, MAX_PARETO_K_IF_DOMINATED, MAX_PARETO_K)
        return cls(log_mean, excess, pareto_k, pareto_k <= limits, unseen)

    def variance(self, weights: Array) -> float:
        """The Monte Carlo variance of the sum of `log_mean` with these weights."""
        # The outcomes' errors nearly cancel, so they are added draw by draw.
        error = np.nan_to_num(standard_error(np.tensordot(self.excess, weights, axes=2)))
        # A region too improbable to have been visited may still move a score by a nat or so there.
        unvisited = np.minimum(weights.sum(axis=1), 1) * 4 / math.prod(self.excess.shape[:2])
        return float(error**2 + ((weights * self.unseen) ** 2).sum() + (unvisited**2).sum())


def _at_point_masses(run: Run, draws: TargetDraws) -> Array:
    """log of P(point mass | data) / P(outcome | point mass), shaped (component, outcome)."""
    counts, log_likelihood = run.counts[draws.groups], draws.log_likelihood(np.empty((1, 0)))[0]
    ruled_out = np.isneginf(log_likelihood) & (counts > 0)
    finite = np.where(np.isneginf(log_likelihood), 0, log_likelihood)
    # A point mass that one observation alone rules out comes back when that one is left out.
    alone = (counts * ruled_out).sum(axis=1) == 1
    others = draws.log_constants + (counts * finite).sum(axis=1)
    revived = others - run.log_evidence_by_group[draws.groups]
    return np.where(
        ruled_out & alone[:, None], revived[:, None], draws.log_weights[:, None] - finite
    )
