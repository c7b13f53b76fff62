"""A coin or unpooled groups under one continuous prior, for NUTS."""

from typing import Self

import numpy as np

from ...problems import Array, Coin, Coins, Prior
from .pieces import normaliser, pieces
from .rates import HEADS, TAILS, Rates
from .target import StandIn, Target, Values, log_orderings, log_slope, spread_points


class CoinTarget(Target):
    """Each piece of each group's posterior is one alternative, and one entry of z."""

    def __init__(self, prior: Prior, rates: Rates, owners: Array) -> None:
        self._prior, self._rates, self.owners = prior, rates, owners
        self.density, self.size = rates.density, rates.size

    @classmethod
    def of(cls, prior: Prior, heads: Array, tails: Array) -> Self:
        """The target for groups with these counts."""
        return cls(prior, *pieces(prior, heads, tails))

    def only(self, kept: Array) -> Self:
        rates = self._rates.with_data(self._rates.data[:, kept])
        return type(self)(self._prior, rates, self.owners[kept])

    def logits(self, z: Array) -> Values:
        return {"theta": self._rates.at(z).logit}

    def log_constants(self) -> tuple[Array, float]:
        log_integral, error, _ = normaliser(self._prior)
        return log_orderings(self._rates.data[[HEADS, TAILS]]) - log_integral, error

    def log_masses(self) -> Array:
        return self._rates.log_masses

    def stand_in(self) -> StandIn:
        rates, z = self._rates.tamed(), spread_points(self.size)
        at, (constants, error) = rates.at(z), self.log_constants()
        slopes, errors = log_slope(lambda z: rates.at(z).logit, z, np.ones(self.size))
        log_joint = rates.density(z) + constants - (slopes + at.log_theta + at.log_complement)
        heads, tails = rates.data[[HEADS, TAILS]]
        problem: Coin | Coins = Coins(heads, tails, prior=self._prior)
        theta = at.theta
        if self.size == 1:
            problem, theta = Coin(heads[0], tails[0], self._prior), theta[:, 0]
        return StandIn(problem, {"theta": theta}, log_joint.sum(1), (errors + error).sum(1))
