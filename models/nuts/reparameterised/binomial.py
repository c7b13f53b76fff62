"""The reparameterised target for coins under one continuous prior: the warped logit of each."""

from functools import lru_cache
from typing import Self

import numpy as np

from ....problems import Array, Coin, Coins, Prior
from ...priors.cases import before_update, case
from ..integrals import FINE, ROUNDING, log_integrals
from ..target import Normaliser, Parameters, Probe, Target
from .base import log_slope, probe_points
from .kernels import has_shared_kernel
from .modes import split_at_valleys
from .probabilities import Column, Probabilities

NO_FLIPS = np.zeros((1, 2))


def modes_of(prior: Prior, counts: Array) -> tuple[Probabilities, Array]:
    """A warped column for each mode of each coin, and the row of `counts` that it is for."""
    prior, earlier = before_update(prior)
    heads, tails = (counts + earlier).T
    lower, upper = case(prior).support
    whole = Probabilities.of(prior, Column(heads, tails, lower, upper))
    if has_shared_kernel(prior):
        return whole.warped(), np.arange(whole.size)
    return split_at_valleys(prior, whole)


class CoinTarget(Target):
    """Each mode of each coin's posterior is one component, and one entry of z."""

    def __init__(self, prior: Prior, modes: Probabilities, rows: Array) -> None:
        self._prior, self._modes, self.rows = prior, modes, rows
        self.density, self.size = modes.density, modes.size

    @classmethod
    def of(cls, prior: Prior, counts: Array) -> Self:
        """The target for coins whose heads and tails are the rows of `counts`."""
        return cls(prior, *modes_of(prior, counts))

    def normaliser(self) -> Normaliser:
        return coin_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=self._modes.at(z).logit)

    def only(self, kept: Array) -> Self:
        modes = self._modes.with_data(self.density.data[:, kept])
        return type(self)(self._prior, modes, self.rows[kept])

    def probe(self) -> Probe:
        modes, z = self._modes.representable(), probe_points(self.size)
        at, normaliser = modes.at(z), self.normaliser()
        slopes, errors = log_slope(lambda z: modes.at(z).logit, z)
        log_jacobian = slopes + at.log_theta + at.log_complement
        log_joint = (modes.density(z) - log_jacobian - normaliser.log_integral).sum(axis=1)
        error = (errors + normaliser.error).sum(axis=1)

        _, earlier = before_update(self._prior)
        heads, tails = (np.column_stack([modes.columns.heads, modes.columns.tails]) - earlier).T
        if self.size == 1:
            coin = Coin(heads[0], tails[0], self._prior)
            return Probe(coin, {"theta": at.theta[:, 0]}, log_joint, error)
        return Probe(Coins(heads, tails, prior=self._prior), {"theta": at.theta}, log_joint, error)


@lru_cache(maxsize=1024)
def coin_normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's kernel."""
    modes, _ = modes_of(prior, NO_FLIPS)
    # A kink can hide beyond a panel's last node, but not from three unrelated sets of nodes.
    shifts = (0,) if has_shared_kernel(before_update(prior)[0]) else (0, 0.37, 0.83)
    tries = [log_integrals(modes.density, modes.size, FINE, shift) for shift in shifts]
    log_masses, errors = np.median(tries, axis=0)
    errors += np.ptp(np.nan_to_num([integrals for integrals, _ in tries]), axis=0)
    # The logits are as large as the warp's scales, and are rounded in proportion.
    errors += ROUNDING * np.maximum(modes.columns.left, modes.columns.right)

    total = np.logaddexp.reduce(log_masses)
    centres = modes.representable().at(np.zeros(modes.size)).theta
    error = np.exp(log_masses - total) @ errors
    return Normaliser(float(total), float(error), centres[log_masses.argmax()])
