"""What the sampled side needs to know of each likelihood, beside its PyMC model.

`data` is shaped (group, row, number). A row is one coin's heads and tails, one die's counts, or
one count of events with its exposure. Rows that share a parameter are in the same group.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.special import gammaln, log_expit, logit, xlogy

from ...problems import Array, Dirichlet, Prior
from ..nuts.reparameterised.binomial import CoinTarget, coin_normaliser
from ..nuts.reparameterised.log_ratios import LogRatioTarget, logistic_normaliser
from ..nuts.reparameterised.poisson import RateTarget, rate_normaliser
from ..nuts.reparameterised.sticks import StickTarget, dirichlet_normaliser
from ..nuts.target import Normaliser, Target
from ..priors.cases import before_update


class Likelihood(ABC):
    """The defaults suit trials that each have one of several outcomes."""

    parameter = "theta"
    observed: str
    link = "logit"
    """The name of the map from the parameter to the real line."""

    @abstractmethod
    def targets(self, prior: Prior, totals: Array) -> list[Target]:
        """The posteriors under one density, for groups whose rows add up to these `totals`."""

    @abstractmethod
    def normaliser(self, prior: Prior) -> Normaliser:
        """The integral of that density's kernel."""

    @abstractmethod
    def log_kernel(self, value: Any, row: Array) -> Any:
        """The graph of one row's log likelihood, up to a constant."""

    @abstractmethod
    def log_observations(self, unconstrained: Array, data: Array) -> Array:
        """The log probability of each distinct observation, shaped (point, group, observation)."""

    @abstractmethod
    def simulate(self, value: Array, rows: Array, rng: np.random.Generator) -> Array:
        """New counts for each row, given values shaped (..., row[, face])."""

    def seen(self, rows: Array) -> Array:
        """The counts in each row."""
        return rows[:, 0]

    def unconstrain(self, value: Array) -> Array:
        """Apply the link."""
        return np.asarray(logit(value))

    def counts(self, data: Array) -> Array:
        """How often each distinct observation occurs, shaped (group, observation)."""
        return np.asarray(data.sum(axis=1))

    def log_orderings(self, data: Array) -> Array:
        """The log of the number of orders in which each group's observations could have come."""
        return np.asarray((gammaln(data.sum(-1) + 1) - gammaln(data + 1).sum(-1)).sum(-1))

    def log_constant(self, data: Array) -> Array:
        """What the kernel leaves out of each group's log likelihood."""
        return self.log_orderings(data)

    def magnitude(self, rows: Array) -> float:
        """The size of the large terms that cancel within the log likelihood."""
        return float(xlogy(rows.sum(), 2 + rows.sum()))


class Binomial(Likelihood):
    """θ^heads (1 − θ)^tails"""

    observed = "heads"

    def targets(self, prior: Prior, totals: Array) -> list[Target]:
        return [CoinTarget.of(prior, totals)]

    def normaliser(self, prior: Prior) -> Normaliser:
        return coin_normaliser(prior)

    def log_kernel(self, value: Any, row: Array) -> Any:
        return _log_power(value, row[0]) + _log_power(1 - value, row[1])

    def log_observations(self, unconstrained: Array, data: Array) -> Array:
        both = np.stack([unconstrained, -unconstrained], axis=-1)
        return np.asarray(log_expit(both).reshape(*both.shape[:2], -1))

    def simulate(self, value: Array, rows: Array, rng: np.random.Generator) -> Array:
        return np.asarray(rng.binomial(rows.sum(axis=1).astype(int), value))


class Multinomial(Likelihood):
    """Π θ_k^counts_k"""

    observed = "counts"

    def targets(self, prior: Prior, totals: Array) -> list[Target]:
        if isinstance(before_update(prior)[0], Dirichlet):
            return [StickTarget(prior, totals)]
        return [LogRatioTarget(prior, counts, row) for row, counts in enumerate(totals)]

    def normaliser(self, prior: Prior) -> Normaliser:
        if isinstance(before_update(prior)[0], Dirichlet):
            return dirichlet_normaliser(prior)
        return logistic_normaliser(prior)

    def log_kernel(self, value: Any, row: Array) -> Any:
        return _log_power(value, row).sum(axis=-1)

    def log_observations(self, unconstrained: Array, data: Array) -> Array:
        return np.asarray(log_expit(unconstrained))

    def simulate(self, value: Array, rows: Array, rng: np.random.Generator) -> Array:
        return rng.multinomial(rows.sum(axis=1).astype(int), value / value.sum(-1, keepdims=True))

    def seen(self, rows: Array) -> Array:
        return rows


class Poisson(Likelihood):
    """λ^events exp(−λ × exposure). Each row is one observation."""

    parameter, observed, link = "rate", "events", "log"

    def targets(self, prior: Prior, totals: Array) -> list[Target]:
        return [RateTarget(prior, totals)]

    def normaliser(self, prior: Prior) -> Normaliser:
        return rate_normaliser(prior)

    def log_kernel(self, value: Any, row: Array) -> Any:
        return _log_power(value, row[0]) - value * row[1]

    def log_observations(self, unconstrained: Array, data: Array) -> Array:
        log_rate, events, exposure = unconstrained[..., None], data[..., 0], data[..., 1]
        kernel = events * np.where(events > 0, log_rate, 0) - np.exp(log_rate) * exposure
        return np.asarray(kernel + xlogy(events, exposure) - gammaln(events + 1))

    def simulate(self, value: Array, rows: Array, rng: np.random.Generator) -> Array:
        return np.asarray(rng.poisson(value * rows[:, 1]))

    def unconstrain(self, value: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(value)

    def counts(self, data: Array) -> Array:
        return np.ones(data.shape[:2])

    def log_orderings(self, data: Array) -> Array:
        return np.zeros(len(data))

    def magnitude(self, rows: Array) -> float:
        events, exposure = rows.T
        return float((xlogy(events, 2 + events) + 2 * np.abs(xlogy(events, exposure))).sum())

    def log_constant(self, data: Array) -> Array:
        return np.asarray((xlogy(data[..., 0], data[..., 1]) - gammaln(data[..., 0] + 1)).sum(-1))


def _log_power(x: Any, power: Any) -> Any:
    return power * pt.log(pt.where(power > 0, x, 1))


BINOMIAL, MULTINOMIAL, POISSON = Binomial(), Multinomial(), Poisson()
