"""The coin: h heads and t tails, each flip a head with probability θ.

    likelihood   C(h + t, h) θ^h (1 − θ)^t
    evidence     Z = ∫ likelihood × p(θ) dθ
    posterior    likelihood × p(θ) / Z

A Beta prior is conjugate, and the uniform prior is Beta(1, 1):

    posterior    Beta(α + h, β + t)
    evidence     C(h + t, h) B(α + h, β + t) / B(α, β)
"""

from functools import partial
from typing import Any

import numpy as np

from .. import problems as priors
from ..problems import Array, Prior
from . import mixture
from .distributions import BetaDistribution, Distribution, Kernel, MixtureDistribution, Numerical
from .numerics import Points
from .numerics.special import log, log_binomial, log_dirichlet_multinomial, pair
from .prior_densities import normalised
from .truncated_normal import DEFAULT_FLIPS, ClosedForm


def observe(prior: Any, heads: Any, tails: Any) -> tuple[Any, Any]:
    """Bayes' rule for a coin: the log evidence of the counts, and the distribution after them."""
    match prior:
        case BetaDistribution():
            evidence = log_dirichlet_multinomial(pair(heads, tails), pair(prior.alpha, prior.beta))
            return evidence, BetaDistribution(prior.alpha + heads, prior.beta + tails)
        case Numerical() if heads == tails == 0:
            return 0.0, prior
        case ClosedForm() if prior.reaches(heads + tails) and heads % 1 == tails % 1 == 0:
            return prior.observe(int(heads), int(tails))
        case Numerical():
            likelihood = Kernel.beta(heads + 1, tails + 1)
            return prior.reweighted(likelihood, partial(log_binomial, heads, tails))
        case MixtureDistribution():
            return mixture.observe(prior, observe, heads, tails)
    return log_binomial(heads, tails, Points.of(prior)), prior  # A point mass learns nothing.


def prior_distribution(prior: Prior, closed_form_flips: int = DEFAULT_FLIPS) -> Distribution:
    """A coin's prior as a distribution. A truncated normal has a closed form up to some flips."""
    convert = partial(prior_distribution, closed_form_flips=closed_form_flips)
    match prior:
        case priors.Uniform(0, 1):
            return BetaDistribution(1, 1)
        case priors.Beta(alpha, beta, 0, 1):
            return BetaDistribution(alpha, beta)
        case priors.Point() | priors.Discrete() | priors.Mixture():
            return mixture.prior_distribution(prior, convert)
        case priors.Updated(earlier, (heads, tails)):
            return observe(convert(earlier), heads, tails)[1]  # type: ignore[no-any-return]
    return normalised(prior, "theta", closed_form_flips)


def conjugate_update(prior: Prior, heads: int, tails: int) -> Prior | None:
    """The posterior as a prior of the same family, if there is one. Any bounds stay as they are."""
    match prior:
        case priors.Uniform(lower, upper):
            return priors.Beta(1 + heads, 1 + tails, lower, upper)
        case priors.Beta(alpha, beta, lower, upper):
            return priors.Beta(alpha + heads, beta + tails, lower, upper)
    return None


def log_tail(heads: Any, flips: Any, theta: Any, upper: Array | bool) -> Array:
    """log P(more than `heads` | θ) where `upper`, and elsewhere log P(at most `heads` | θ).

    Let n uniform numbers decide the flips. There are more than k heads if the (k + 1)th smallest
    of them, which is Beta(k + 1, n − k), lies below θ.
    """
    k = np.clip(heads, 0, np.maximum(flips - 1, 0))
    order_statistic = BetaDistribution(k + 1, np.maximum(flips - k, 1))
    log_tails = order_statistic.log_tail(Points.of(theta), np.logical_not(upper))
    is_certain = np.asarray((heads < 0) == upper, float)
    return np.where((heads < 0) | (heads >= flips), log(is_certain), log_tails)


def loo_scores(prior: Distribution, heads: Any, tails: Any) -> Array:
    """log P(head | h − 1, t) and log P(tail | h, t − 1) along a last axis; 0 if never seen."""
    without_a_head = observe(prior, np.maximum(heads - 1, 0), tails)[1]
    without_a_tail = observe(prior, heads, np.maximum(tails - 1, 0))[1]
    # From the odds, so that a probability within rounding of 1 keeps its logarithm.
    with np.errstate(divide="ignore", invalid="ignore"):
        against_head = np.divide(without_a_head.mean_distance(1), without_a_head.mean_distance(0))
        against_tail = np.divide(without_a_tail.mean_distance(0), without_a_tail.mean_distance(1))
    return np.where(pair(heads, tails) > 0, -np.log1p(pair(against_head, against_tail)), 0.0)
