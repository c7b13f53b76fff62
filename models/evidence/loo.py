"""Leave-one-out scores from NUTS draws, by Pareto-smoothed importance sampling.

1 / P(observation | the others) is the posterior mean of 1 / P(observation | θ). Observations that
are alike share that figure, so a coin has two columns however often it was flipped.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..run import Run, TargetDraws
from .estimate import Estimate
from .psis import MAX_PARETO_K, MeanRatio

_NEGLIGIBLE_SHARE = 1e-9
"""A component with less of an outcome's mean ratio cannot spoil it, whatever its Pareto k."""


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
    ratios = [MeanRatio.of(draws, counts[draws.groups] > 0) for draws in sampled]

    # Under a mixture, the mean ratio is the sum of each component's, times its posterior weight.
    terms = [
        draws.log_weights[:, None] + ratio.log_mean
        for draws, ratio in zip(sampled, ratios, strict=True)
    ]
    log_means = np.full(counts.shape, -np.inf)
    for draws, term in zip(sampled, terms, strict=True):
        np.logaddexp.at(log_means, draws.groups, term)
    for draws in run.targets:
        if not draws.target.size:
            np.logaddexp.at(log_means, draws.groups, _at_point_masses(run, draws))
    scores = np.where(counts > 0, -log_means, 0)

    # A component's share of that mean is how much its error and its Pareto k matter.
    shares = [
        np.where(counts[draws.groups] > 0, np.exp(term - log_means[draws.groups]), 0)
        for draws, term in zip(sampled, terms, strict=True)
    ]
    reliable, largest_k = np.ones(counts.shape, bool), -math.inf
    for draws, ratio, share in zip(sampled, ratios, shares, strict=True):
        matters = share > _NEGLIGIBLE_SHARE
        np.logical_and.at(reliable, draws.groups, ratio.reliable | ~matters)
        largest_k = max(largest_k, ratio.pareto_k[matters].max(initial=-math.inf))

    def total(weights: Array) -> Estimate:
        variance = sum(
            ratio.variance(share * weights[draws.groups])
            for draws, ratio, share in zip(sampled, ratios, shares, strict=True)
        )
        return Estimate(float(weights[weights > 0] @ scores[weights > 0]), math.sqrt(variance))

    everything = total(counts)
    return Loo(
        scores=scores.ravel(),
        counts=counts.ravel(),
        reliable=reliable.ravel(),
        pareto_k=float(largest_k) if largest_k > -math.inf else math.nan,
        total=everything,
        reliable_total=everything if reliable.all() else total(np.where(reliable, counts, 0)),
    )


def _at_point_masses(run: Run, draws: TargetDraws) -> Array:
    """log of P(point mass | data) / P(outcome | point mass), shaped (component, outcome)."""
    counts = run.counts[draws.groups]
    (log_likelihood,) = draws.log_likelihood(np.empty((1, 0)))
    ruled_out = np.isneginf(log_likelihood) & (counts > 0)
    finite = np.where(np.isneginf(log_likelihood), 0, log_likelihood)
    # A point mass that one observation alone rules out comes back when that one is left out.
    alone = (counts * ruled_out).sum(axis=1) == 1
    others = draws.log_constants + (counts * finite).sum(axis=1)
    revived = others - run.log_evidence_by_group[draws.groups]
    return np.where(
        ruled_out & alone[:, None], revived[:, None], draws.log_weights[:, None] - finite
    )
