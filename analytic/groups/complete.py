"""Complete pooling: the groups share one parameter, so only their totals say anything about it.

posterior   p(θ | Σ_j data_j)
evidence    Z(Σ_j data_j) × P(this split | the totals)
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from ...problems import Array, Groups, Prior
from ..counts import CountsPosterior
from ..distributions import RoundedDraws
from ..ordering import Batch
from ..posterior import Coordinate, Values, posterior_of
from .posterior import GroupsPosterior


class PooledPosterior(GroupsPosterior):
    """Every group has the posterior of one coin, die or rate with the totals.

    Examples
    --------
    >>> import obverse as ob
    >>> print(ob.solve(ob.Coins([1, 4], [2, 1], pooling="complete")).mean())
    [0.6 0.6]
    """

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups)
        self.shared = cast(CountsPosterior, posterior_of(groups.pooled()))
        """The posterior of the one parameter."""
        self._log_split = float(self.likelihood.log_split(self.likelihood.data))
        self.log_evidence = self.shared.log_evidence + self._log_split

    @property
    def log_normaliser(self) -> float:
        return self.shared.log_normaliser + self._log_split

    @property
    def method(self) -> str:
        return self.shared.method

    def group(self, name: Any) -> CountsPosterior:
        self.problem.index(name)
        return self.shared

    def as_prior(self) -> Prior:
        self.require()
        return self.shared.as_prior()

    def require(self) -> None:
        super().require()
        self.shared.require()

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        if (pointwise := self.shared.pointwise_loo()) is None:
            return None
        return np.tile(pointwise[0], len(self.names)), self.likelihood.data.ravel()

    # A sampler draws the one parameter, so the checks are those of the shared posterior.

    def coordinates(self) -> list[Coordinate]:
        return self.shared.coordinates()

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return self.shared.draw(size, rng)

    def probes(self) -> Values:
        return self.shared.probes()

    def log_density(self, values: Values) -> Array:
        return self.shared.log_density(values)

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        return self.shared.independent_scores(draws, scores, rng)

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        return self.shared.broken_constraint(draws)

    def closed_form_gap(self) -> float | None:
        return self.shared.closed_form_gap()

    @property
    def _all(self) -> Batch:
        self.require()
        return [*self.shared.marginals] * len(self.names)
