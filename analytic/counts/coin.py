"""What `solve` returns for a coin. Its formulas are in `analytic.coin`."""

from typing import Any, Self, get_args

from ...problems import Array, Coin, NoExactAnswer, Prior
from ...problems import validation as valid
from .. import truncated_normal
from ..coin import conjugate_update, loo_scores, observe, prior_distribution
from ..numerics.special import log_orderings, pair
from ..posterior import Method, posterior_of
from ..predictive import Heads
from ..truncated_normal import DEFAULT_FLIPS, MAX_FLIPS, ClosedForm
from .base import ScalarPosterior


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
            raise NoExactAnswer(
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
        return Heads.of(self.marginal(), trials, self.problem.words, self._progressbar)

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
        by_each_method = observe(closed, *coin.counts), observe(numerical, *coin.counts)
        return truncated_normal.discrepancy(*by_each_method)

    def _conjugate(self, part: Prior) -> Prior | None:
        return conjugate_update(part, *self.problem.counts)

    def _arguments(self) -> tuple[Any, ...]:
        return self.problem, self._choice
