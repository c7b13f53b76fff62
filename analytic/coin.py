"""The coin: h heads and t tails, each flip a head with probability θ.

    likelihood   C(h + t, h) θ^h (1 − θ)^t
    evidence     Z = ∫ likelihood × p(θ) dθ
    posterior    likelihood × p(θ) / Z

A Beta prior is conjugate, and the uniform prior is Beta(1, 1):

    posterior    Beta(α + h, β + t)
    evidence     C(h + t, h) B(α + h, β + t) / B(α, β)
"""

from functools import lru_cache, partial
from typing import Any, Self, get_args

import numpy as np

from .. import problems as priors
from ..problems import Array, Coin, Prior
from ..problems import validation as valid
from . import mixture, truncated_normal
from .counts import ScalarPosterior
from .distributions import Beta, Distribution, Improper, Kernel, Mixture, Numerical
from .numerics import Points
from .numerics.special import log_binomial, log_dirichlet_multinomial, log_orderings, pair
from .posterior import Method, posterior_of
from .predictive import Heads
from .summary import evidence_rows, with_log
from .truncated_normal import DEFAULT_FLIPS, MAX_FLIPS, ClosedForm


def observe(prior: Any, heads: Any, tails: Any) -> tuple[Any, Any]:
    """Bayes' rule for a coin: the log evidence of the counts, and the distribution after them."""
    match prior:
        case Beta():
            evidence = log_dirichlet_multinomial(pair(heads, tails), pair(prior.alpha, prior.beta))
            return evidence, Beta(prior.alpha + heads, prior.beta + tails)
        case Numerical() if heads == tails == 0:
            return 0.0, prior
        case ClosedForm() if prior.reaches(heads + tails):
            return prior.observe(int(heads), int(tails))
        case Numerical():
            likelihood = Kernel.beta(heads + 1, tails + 1)
            return prior.reweighted(likelihood, partial(log_binomial, heads, tails))
        case Mixture():
            return mixture.observe(prior, observe, heads, tails)
    return log_binomial(heads, tails, Points.of(prior)), prior  # certainty learns nothing


def prior_distribution(prior: Prior, closed_form_flips: int = DEFAULT_FLIPS) -> Distribution:
    """A coin's prior as a distribution. A truncated normal has a closed form up to some flips."""
    convert = partial(prior_distribution, closed_form_flips=closed_form_flips)
    match prior:
        case priors.Uniform(0, 1):
            return Beta(1, 1)
        case priors.Beta(alpha, beta, 0, 1):
            return Beta(alpha, beta)
        case priors.Point() | priors.Discrete() | priors.Mixture():
            return mixture.prior_distribution(prior, convert)
        case priors.Updated(earlier, (heads, tails)):
            return observe(convert(earlier), heads, tails)[1]  # type: ignore[no-any-return]
        case priors.LogDensity():  # never cached, since what a function returns may change
            return _from_function(prior)
    return _normalised(prior, closed_form_flips)


@lru_cache(maxsize=32)
def _normalised(prior: Prior, closed_form_flips: int) -> Numerical:
    """A prior that needs quadrature, cached so that it is integrated only once."""
    if isinstance(prior, priors.TruncatedNormal) and closed_form_flips >= 0:
        return ClosedForm(prior, closed_form_flips)
    return Numerical(kernel(prior), "theta")


def _from_function(prior: priors.LogDensity) -> Numerical:
    """A prior written as a function, which must have finite mass even before the data."""
    try:
        density = Numerical.from_function(
            prior, prior.lower, prior.upper, scan=prior.scan(), name="theta"
        )
        density.log_integral  # noqa: B018  (integrates now, so that the prior gets the blame)
    except Improper as error:
        fault = f"is improper: it has infinite mass near {error.end:g}"
        raise priors.NoExactAnswer(f"the prior {prior} {fault}") from None
    return density


def kernel(prior: Prior) -> Kernel:
    """A prior's density, up to a constant."""
    match prior:
        case priors.Uniform(lower, upper):
            return Kernel.beta(1, 1, lower, upper)
        case priors.Beta(alpha, beta, lower, upper):
            return Kernel.beta(alpha, beta, lower, upper)
        case priors.TruncatedNormal(mu, sigma, lower, upper):
            return Kernel.normal(mu, sigma, lower, upper)
        case priors.LogitNormal(mu, sigma):
            return Kernel.transformed_normal(mu, sigma, 0, 1)
        case priors.Piecewise(x, density):
            return Kernel.piecewise(np.array(x), np.array(density))
        case priors.Family(name, shapes, loc, scale):
            return Kernel.family(name, shapes, loc, scale, *prior.support)
    raise priors.NoExactAnswer(f"the prior {prior} has no exact rule")


def predictive(theta: Distribution, trials: int) -> Heads:
    """The number of heads in the next `trials` flips, given the distribution of θ."""
    return Heads(theta, observe, valid.count("trials", trials))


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
    _mean_label = "mean, and P(next flip is heads)"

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
        return predictive(self.marginal(), trials)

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

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = super().to_dict(mass) | {
            "log_sequence_evidence": self.log_sequence_evidence,
            "log_bayes_factor_against_fair": self.log_bayes_factor_against_fair,
        }
        if self.log_evidence > -np.inf:
            summary["log_p_at_most_half"] = float(self.logcdf(0.5))
            summary["log_p_above_half"] = float(self.logsf(0.5))
        return summary

    def _facts(self) -> list[tuple[str, str]]:
        return [
            ("P(theta <= 0.5)", with_log(self.marginal().logcdf(0.5))),
            ("P(theta > 0.5)", with_log(self.marginal().logsf(0.5))),
            *evidence_rows(self),
        ]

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
    scores = []
    for side, seen in enumerate((np.sign(heads), np.sign(tails))):
        rest = observe(prior, *((heads, tails - seen) if side else (heads - seen, tails)))[1]
        # From the odds, so that a probability within rounding of 1 keeps its logarithm.
        with np.errstate(divide="ignore", invalid="ignore"):
            odds_against = np.divide(rest.mean_distance(1 - side), rest.mean_distance(side))
        scores.append(np.where(seen, -np.log1p(odds_against), 0.0))
    return pair(*scores)
