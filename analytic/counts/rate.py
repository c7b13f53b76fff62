"""What `solve` returns for a rate. Its formulas are in `analytic.rate`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...problems import Array, NoPosterior, Prior, Rate
from ..posterior import posterior_of
from ..predictive import Events
from ..rate import conjugate_update, log_jeffreys_integral, observe, prior_distribution
from .base import ScalarPosterior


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
        self.require()
        return log_jeffreys_integral(self.problem.events, self.problem.exposure)

    def require(self) -> None:
        if not (self.problem.prior.proper or self.problem.exposure):
            raise NoPosterior(
                "there is no posterior, because Jeffreys' prior is improper and there is no "
                "exposure yet: give a proper prior, such as gamma(1, 1)"
            )
        super().require()

    def predictive(self, exposure: float = 1.0) -> Events:
        """The distribution of the number of events in the next `exposure`."""
        return Events.of(self.marginal(), exposure, self.problem.words, self._progressbar)

    def update(self, events: int, exposure: float = 1.0) -> Self:
        """The posterior after more exposure. Its evidence is that of the total count so far."""
        batch = Rate(events, exposure)
        return self.given(self.data + np.array([batch.events, batch.exposure]))

    def _problem_with(self, data: Array) -> Rate:
        return replace(self.problem, events=int(data[0]), exposure=float(data[1]))

    def _conjugate(self, part: Prior) -> Prior | None:
        return conjugate_update(part, self.problem.events, self.problem.exposure)
