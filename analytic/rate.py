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
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import poch

from .. import problems as priors
from ..problems import Array, NoPosterior, Prior, Rate, Words
from ..problems import validation as valid
from ..problems.origin import RATE_WORDS
from . import mixture
from .counts import ScalarPosterior
from .distributions import Distribution, GammaDistribution, Kernel, MixtureDistribution, Numerical
from .numerics import Points
from .numerics.special import log_poisson
from .posterior import posterior_of
from .predictive import Events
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
    return log_poisson(events, exposure, Points.of(prior)), prior  # certainty learns nothing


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


def _log_negative_binomial(
    prior: GammaDistribution, posterior: GammaDistribution, events: Any, exposure: Any
) -> Array:
    """The evidence, as likelihood × prior / posterior at one λ, where no large terms cancel."""
    with np.errstate(all="ignore"):
        rate = Points.of(posterior.mean())
        ratio = prior.log_density(rate) - posterior.log_density(rate)
        return np.where(prior.beta > 0, log_poisson(events, exposure, rate) + ratio, np.nan)


def predictive(rate: Distribution, exposure: float, words: Words = RATE_WORDS) -> Events:
    """The number of events in the next `exposure`, given the distribution of λ."""
    return Events(rate, observe, words, valid.positive("exposure", exposure, *valid.EXPOSURES))


@posterior_of.register(Rate)
class RatePosterior(ScalarPosterior):
    """The distribution of a rate λ. Under Jeffreys' prior, `log_evidence` is NaN.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Rate(events=9, exposure=3, prior=ob.Gamma(2, 1)))
    >>> print(f"{post.mean()} {post.predictive(1.5).pmf(0):.4f} {post.as_prior()}")
    2.75 0.0301 gamma(11, 4)
    """

    problem: Rate
    names = ("rate",)

    def __init__(self, rate: Rate) -> None:
        super().__init__(rate, prior_distribution(rate.prior))

    @staticmethod
    def bayes_rule(prior: Any, data: Array) -> tuple[Any, Any]:
        return observe(prior, *data.T)

    @property
    def data(self) -> Array:
        return np.array([self.problem.events, self.problem.exposure])

    @property
    def mle(self) -> float | None:
        """events / exposure, whatever the prior; None with no data."""
        return self.problem.events / self.problem.exposure if self.problem.exposure else None

    @property
    def log_normaliser(self) -> float:
        if self.problem.prior.proper:
            return self.log_evidence
        self.require()  # ∫ likelihood / √λ dλ = Γ(n + 1/2) / (n! √T)
        return math.log(poch(self.problem.events + 1, -0.5) / math.sqrt(self.problem.exposure))

    def require(self) -> None:
        if not (self.problem.prior.proper or self.problem.exposure):
            raise NoPosterior(
                "there is no posterior, because Jeffreys' prior is improper and there is no "
                "exposure yet: give a proper prior, such as gamma(1, 1)"
            )
        super().require()

    def predictive(self, exposure: float = 1.0) -> Events:
        """The distribution of the number of events in the next `exposure`."""
        return predictive(self.marginal(), exposure, self.problem.words)

    def update(self, events: int, exposure: float = 1.0) -> Self:
        """The posterior after more exposure. Its evidence is that of the total count so far."""
        batch = Rate(events, exposure)
        return self.given(self.data + np.array([batch.events, batch.exposure]))

    def _problem_with(self, data: Array) -> Rate:
        return replace(self.problem, events=int(data[0]), exposure=float(data[1]))

    def _conjugate(self, part: Prior) -> Prior | None:
        if not isinstance(part, priors.Gamma | priors.Jeffreys):
            return None
        gamma = observe(prior_distribution(part), *self.data)[1]
        return priors.Gamma(gamma.alpha, gamma.beta)
