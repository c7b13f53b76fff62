"""The reparameterised target for coins under one continuous prior."""

from functools import lru_cache
from typing import Self

import numpy as np

from ...problems import Array, Coin, Coins, Prior
from ..priors.cases import before_update, case
from .integrals import FINE, log_integrals
from .kernels import has_shared_kernel
from .modes import split_at_valleys
from .probabilities import HEADS, LEFT, TAILS, Probabilities
from .target import Normaliser, Parameters, Probe, Target, log_slope, probe_points


def modes_of(prior: Prior, counts: Array) -> tuple[Probabilities, Array]:
    """A warped column for each mode of each coin, and the row of `counts` that it is for."""
    prior, earlier = before_update(prior)
    heads, tails = (counts + earlier).T
    whole = Probabilities.unwarped(prior, heads, tails, *case(prior).support)
    if has_shared_kernel(prior):
        return whole.warped(), np.arange(whole.size)
    return split_at_valleys(prior, whole)


class CoinTarget(Target):
    """Each mode of each coin's posterior is one component, and one entry of z."""

    def __init__(self, prior: Prior, columns: Probabilities, rows: Array) -> None:
        self._prior, self._columns, self.rows = prior, columns, rows
        self.density, self.size = columns.density, columns.size

    @classmethod
    def of(cls, prior: Prior, counts: Array) -> Self:
        """The target for coins whose heads and tails are the rows of `counts`."""
        return cls(prior, *modes_of(prior, counts))

    def normaliser(self) -> Normaliser:
        return coin_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=self._columns.at(z).logit)

    def only(self, kept: Array) -> Self:
        columns = self._columns.with_data(self._columns.data[:, kept])
        return type(self)(self._prior, columns, self.rows[kept])

    def probe(self) -> Probe:
        columns, z = self._columns.representable(), probe_points(self.size)
        at, normaliser = columns.at(z), self.normaliser()
        slopes, errors = log_slope(lambda z: columns.at(z).logit, z)
        log_jacobian = slopes + at.log_theta + at.log_complement
        log_joint = (columns.density(z) - log_jacobian - normaliser.log_integral).sum(1)
        error = (errors + normaliser.error).sum(1)
        heads, tails = (columns.data[[HEADS, TAILS]].T - before_update(self._prior)[1]).T
        if self.size == 1:
            coin = Coin(heads[0], tails[0], self._prior)
            return Probe(coin, {"theta": at.theta[:, 0]}, log_joint, error)
        return Probe(Coins(heads, tails, prior=self._prior), {"theta": at.theta}, log_joint, error)


@lru_cache(maxsize=1024)
def coin_normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's kernel."""
    columns = modes_of(prior, np.zeros((1, 2)))[0]
    # A kink can hide beyond a panel's last node, but not from three sets of nodes.
    shifts = (0,) if has_shared_kernel(before_update(prior)[0]) else (0, 0.37, 0.83)
    tries = np.array([log_integrals(columns.density, columns.size, FINE, by) for by in shifts])
    masses, errors = np.median(tries, axis=0)
    errors += np.ptp(np.nan_to_num(tries[:, 0]), axis=0)
    errors += 1e-15 * columns.data[LEFT:].max(axis=0)  # logits this large are rounded
    total = np.logaddexp.reduce(masses)
    centre = columns.representable().at(np.zeros(columns.size)).theta[masses.argmax()]
    return Normaliser(float(total), float(np.exp(masses - total) @ errors), centre)
