"""The rate: n events in an exposure T, at λ events in each unit of it.

    likelihood   (λT)^n exp(−λT) / n!
    evidence     Z = ∫ likelihood × p(λ) dλ
    posterior    likelihood × p(λ) / Z

A Gamma prior, with shape α and rate β, is conjugate:

    posterior    Gamma(α + n, β + T)
    evidence     Γ(α + n) / (Γ(α) n!) × β^α T^n / (β + T)^(α + n)

Jeffreys' prior, p(λ) ∝ 1 / √λ, is the limit Gamma(1/2, 0). It has a posterior, but no evidence.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.special import poch

from .. import problems as priors
from ..problems import Array, Prior
from . import mixture
from .distributions import Distribution, GammaDistribution, Kernel, MixtureDistribution, Numerical
from .numerics import Points
from .numerics.special import log, log_poisson
from .prior_densities import normalised


def observe(prior: Any, events: Any, exposure: Any) -> tuple[Any, Any]:
    """Bayes' rule for a rate: the log evidence of the count, and the distribution after it."""
    match prior:
        case GammaDistribution():
            posterior = GammaDistribution(prior.alpha + events, prior.beta + exposure)
            return _log_negative_binomial(prior, posterior, events, exposure), posterior
        case Numerical() if exposure == 0:
            return 0.0, prior
        case Numerical():
            likelihood = Kernel.gamma(events + 1, exposure)
            return prior.reweighted(likelihood, partial(log_poisson, events, exposure))
        case MixtureDistribution():
            return mixture.observe(prior, observe, events, exposure)
    return log_poisson(events, exposure, Points.of(prior)), prior  # A point mass learns nothing.


def prior_distribution(prior: Prior) -> Distribution:
    """A rate's prior as a distribution."""
    match prior:
        case priors.Gamma(alpha, beta):
            return GammaDistribution(alpha, beta)
        case priors.Jeffreys():
            return GammaDistribution(0.5, 0)
        case priors.Updated(earlier, (events, exposure)):
            return observe(prior_distribution(earlier), events, exposure)[1]  # type: ignore[no-any-return]
        case priors.Point() | priors.Discrete() | priors.Mixture():
            return mixture.prior_distribution(prior, prior_distribution)
    return normalised(prior, "rate")


def conjugate_update(prior: Prior, events: float, exposure: float) -> Prior | None:
    """The posterior as a prior of the same family, if there is one."""
    match prior:
        case priors.Gamma(alpha, beta):
            return priors.Gamma(alpha + events, beta + exposure)
        case priors.Jeffreys():
            return priors.Gamma(0.5 + events, exposure)
    return None


def log_jeffreys_integral(events: int, exposure: float) -> float:
    """log ∫ likelihood / √λ dλ = log(Γ(n + 1/2) / (n! √T)), which stands in for an evidence."""
    return math.log(poch(events + 1, -0.5) / math.sqrt(exposure))


def log_tail(events: Any, exposure: Any, rate: Any, upper: Array | bool) -> Array:
    """log P(more than `events` | λ) where `upper`, and elsewhere log P(at most `events` | λ).

    There are more than k events if the (k + 1)th comes within the exposure. At unit rate its time
    is Gamma(k + 1, 1), so that is the chance that a Gamma(k + 1, T) lies below λ.
    """
    arrival = GammaDistribution(np.maximum(events, 0) + 1, exposure)
    log_tails = arrival.log_tail(Points.of(rate), np.logical_not(upper))
    return np.where(events < 0, log(np.asarray(upper, float)), log_tails)


def _log_negative_binomial(
    prior: GammaDistribution, posterior: GammaDistribution, events: Any, exposure: Any
) -> Array:
    """The evidence, as likelihood × prior / posterior at one λ, where no large terms cancel."""
    with np.errstate(all="ignore"):
        rate = Points.of(posterior.mean())
        ratio = prior.log_density(rate) - posterior.log_density(rate)
        return np.where(prior.beta > 0, log_poisson(events, exposure, rate) + ratio, np.nan)
