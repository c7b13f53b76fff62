"""The coin: h heads and t tails, each flip a head with probability θ.

    likelihood   C(h + t, h) θ^h (1 − θ)^t
    evidence     Z = ∫ likelihood × p(θ) dθ
    posterior    likelihood × p(θ) / Z

A Beta prior is conjugate, and the uniform prior is Beta(1, 1):

    posterior    Beta(α + h, β + t)
    evidence     C(h + t, h) B(α + h, β + t) / B(α, β)
"""

from functools import partial
from typing import Any, Self, get_args

import numpy as np

from .. import problems as priors
from ..problems import Array, Coin, Prior, Words
from ..problems import validation as valid
from ..problems.origin import COIN_WORDS
from . import mixture, truncated_normal
from .counts import ScalarPosterior
from .distributions import BetaDistribution, Distribution, Kernel, MixtureDistribution, Numerical
from .numerics import Points
from .numerics.special import log_binomial, log_dirichlet_multinomial, log_orderings, pair
from .posterior import Method, posterior_of
from .predictive import Heads
from .prior_densities import normalised
from .truncated_normal import DEFAULT_FLIPS, MAX_FLIPS, ClosedForm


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
    return log_binomial(heads, tails, Points.of(prior)), prior  # certainty learns nothing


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


def predictive(theta: Distribution, trials: int, words: Words = COIN_WORDS) -> Heads:
    """The number of heads in the next `trials` flips, given the distribution of θ."""
    return Heads(theta, observe, words, valid.count("trials", trials))


@posterior_of.register(Coin)
class CoinPosterior(ScalarPosterior):
    """The distribution of a coin's θ. Its mean is the probability that the next flip is heads.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coin(heads=7, tails=3))
    >>> print(f"{post.mean():.4f} {post.map} {post.sf(0.5):.4f} {post.as_prior()}")
    0.6667 0.7 0.8867 beta(8, 4)
    """

    problem: Coin
    names = ("theta",)

    def __init__(self, coin: Coin, method: Method = "auto") -> None:
        if method not in get_args(Method):
            raise valid.refusal("method", f"must be one of {get_args(Method)}, not {method!r}")
        flips = {"auto": DEFAULT_FLIPS, "closed form": MAX_FLIPS, "quadrature": -1}[method]
        self._choice = method
        super().__init__(coin, prior_distribution(coin.prior, flips))

    def _solve(self, coin: Coin) -> None:
        super()._solve(coin)
        if self._choice == "closed form" and self.method != self._choice:
            raise priors.NoExactAnswer(
                f"{coin} This has no closed form. A truncated normal has one up to "
                f"{MAX_FLIPS:,} flips; quadrature serves any prior and count."
            )

    @staticmethod
    def bayes_rule(prior: Any, data: Array) -> tuple[Any, Any]:
        return observe(prior, *data.T)

    @property
    def mle(self) -> float | None:
        """heads / flips, whatever the prior; None with no data."""
        return self.problem.heads / self.problem.trials if self.problem.trials else None

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of these flips)."""
        return self.log_evidence - float(log_orderings(pair(*self.problem.counts)))

    @property
    def log_bayes_factor_against_fair(self) -> float:
        """The log of this prior's evidence over a fair coin's."""
        return self.log_evidence - float(observe(0.5, *self.problem.counts)[0])

    def predictive(self, trials: int = 1) -> Heads:
        """The distribution of the number of heads in the next `trials` flips."""
        return predictive(self.marginal(), trials, self.problem.words)

    def update(self, heads: int = 0, tails: int = 0) -> Self:
        """The posterior after one more batch. Its evidence is that of all the counts so far."""
        return self.given(self.data + Coin(heads, tails).counts)

    def pointwise_loo(self) -> tuple[Array, Array]:
        """log P(a head | the other flips) and the same for a tail, with the two counts."""
        return loo_scores(self.prior, *self.problem.counts), self.data

    def closed_form_gap(self) -> float | None:
        """The largest gap between a truncated normal's closed form and its quadrature."""
        coin = self.problem
        closed = prior_distribution(coin.prior, MAX_FLIPS)
        applies = any(isinstance(part, ClosedForm) for _, part in closed.densities())
        if coin.trials > MAX_FLIPS or not applies:
            return None
        numerical = prior_distribution(coin.prior, -1)
        return truncated_normal.gap(observe(closed, *coin.counts), observe(numerical, *coin.counts))

    def _conjugate(self, part: Prior) -> Prior | None:
        heads, tails = self.problem.counts
        match part:
            case priors.Uniform(lower, upper):
                return priors.Beta(1 + heads, 1 + tails, lower, upper)
            case priors.Beta(alpha, beta, lower, upper):
                return priors.Beta(alpha + heads, beta + tails, lower, upper)
        return None

    def _arguments(self) -> tuple[Any, ...]:
        return self.problem, self._choice


def loo_scores(prior: Distribution, heads: Any, tails: Any) -> Array:
    """log P(head | h − 1, t) and log P(tail | h, t − 1) along a last axis; 0 if never seen."""
    without_a_head = observe(prior, np.maximum(heads - 1, 0), tails)[1]
    without_a_tail = observe(prior, heads, np.maximum(tails - 1, 0))[1]
    # From the odds, so that a probability within rounding of 1 keeps its logarithm.
    with np.errstate(divide="ignore", invalid="ignore"):
        against_head = np.divide(without_a_head.mean_distance(1), without_a_head.mean_distance(0))
        against_tail = np.divide(without_a_tail.mean_distance(0), without_a_tail.mean_distance(1))
    return np.where(pair(heads, tails) > 0, -np.log1p(pair(against_head, against_tail)), 0.0)
