"""Complete pooling: every group has the same rate."""

from functools import cached_property
from typing import Any

import numpy as np

from ...problems import Array, Coins
from ..coin import CoinPosterior
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..posterior import Coordinate, Values
from .posterior import CoinsPosterior, Kinds


class PooledPosterior(CoinsPosterior):
    """p(θ | data) ∝ p(θ) Π_j Binomial(h_j | n_j, θ): the posterior of one coin with the totals.

    The evidence is that coin's, times the chance Π C(n_j, h_j) / C(Σn, Σh) of this split.

    Examples
    --------
    >>> import obverse as ob
    >>> print(ob.solve(ob.Coins([1, 4], [2, 1], pooling="complete")).mean())
    [0.6 0.6]
    """

    def __init__(self, coins: Coins) -> None:
        super().__init__(coins)
        self.shared = CoinPosterior(coins.pooled())
        """The posterior of the one rate."""
        # The split is the same at any θ, and at the best fit no large terms cancel.
        totals = self.shared.problem.counts
        fit = Probability.of(min(totals) / max(sum(totals), 1))
        fit = fit if totals[0] <= totals[1] else fit.mirrored()
        split = fit.log_binomial(self._heads, self._tails).sum() - fit.log_binomial(*totals)
        self.log_evidence = self.shared.log_evidence + float(split)

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds.of(*(np.full(len(self._heads), n) for n in self.shared.problem.counts))

    def _rate(self, kind: int) -> Marginal:
        return self.shared.rate

    @property
    def method(self) -> str:
        return self.shared.method

    @property
    def mle(self) -> Array:
        """All heads / all flips, for every group; NaN with no data."""
        return np.full(len(self._heads), self.shared.mle, dtype=float)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        draws = np.asarray(self.shared.rvs(size, random_seed))
        return np.repeat(draws[..., None], len(self._heads), axis=-1)

    def elpd_loo(self) -> float:
        return self.shared.elpd_loo()

    def closed_form_gap(self) -> float | None:
        return self.shared.closed_form_gap()

    def coordinates(self) -> list[Coordinate]:
        return self.shared.coordinates()

    def probes(self) -> Values:
        return self.shared.probes()

    def log_density(self, values: Values) -> Array:
        return self.shared.log_density(values)
