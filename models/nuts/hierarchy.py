"""The reparameterised target for partially pooled coins."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ...problems import Array, Coins, Prior
from ..priors.cases import before_update
from .binomial import coin_normaliser, modes_of
from .compiled import Density
from .hierarchy_graph import HierarchyGraph, hyperpriors
from .hierarchy_transform import group_chances, population, population_shapes
from .kernels import kernel, stack
from .target import Normaliser, Parameters, Probe, Target, log_slope, probe_points


class PriorMode(NamedTuple):
    """One mode of a continuous prior."""

    prior: Prior
    column: Array
    """Its bounds and its warp, as a column of `Probabilities`."""


def hierarchy_targets(mu: Prior, rho: Prior, counts: Array) -> list[Target]:
    """A target for each mode of μ's prior with each of ρ's. `counts` has a row for each coin."""

    def modes(prior: Prior) -> list[PriorMode]:
        columns = modes_of(prior, np.zeros((1, 2)))[0]
        return [PriorMode(prior, column) for column in columns.data.T]

    return [HierarchyTarget(*pair, counts) for pair in product(modes(mu), modes(rho))]


class HierarchyTarget(Target):
    """z is (μ, ρ, θ_1, θ_2, ...), all one component."""

    tune = 500

    def __init__(self, mu: PriorMode, rho: PriorMode, counts: Array) -> None:
        self._priors, self._counts = (mu.prior, rho.prior), counts.T
        self.size, self.rows = len(counts) + 2, np.zeros(1, dtype=int)
        mu_kernel, mu_numbers = kernel(before_update(mu.prior)[0])
        rho_kernel, rho_numbers = kernel(before_update(rho.prior)[0])
        heads, tails = np.pad(counts.T, ((0, 0), (2, 0)))  # μ and ρ have no flips of their own
        is_mu, is_rho = np.eye(2, self.size)
        self.density = Density(
            HierarchyGraph(mu_kernel, rho_kernel, len(mu_numbers)),
            np.vstack([heads, tails, is_mu, is_rho]),
            stack([*mu.column, *rho.column, *mu_numbers, *rho_numbers]),
        )

    def normaliser(self) -> Normaliser:
        mu, rho = map(coin_normaliser, self._priors)
        return Normaliser(mu.log_integral + rho.log_integral, mu.error + rho.error)

    def constrain(self, z: Array) -> Parameters:
        x = self._logits(z)
        return Parameters.from_logits(mu=x[:, :1], rho=x[:, 1:2], theta=x[:, None, 2:])

    def probe(self) -> Probe:
        z, normaliser = probe_points(self.size) / 3, self.normaliser()
        logits = self._logits(z)
        log_jacobian = -(np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum(1)
        errors = np.full(len(z), normaliser.error)
        # The map is triangular, so its diagonal is enough. No θ_j moves another.
        entries = np.arange(self.size)
        for moved in (entries == 0, entries == 1, entries >= 2):
            slopes, rough = log_slope(self._logits, z, moved)
            log_jacobian += slopes[:, moved].sum(1)
            errors += rough[:, moved].sum(1)
        (heads, tails), (mu, rho) = self._counts, self._priors
        return Probe(
            Coins(heads, tails, prior=mu, pooling="partial", rho_prior=rho),
            {name: value[:, 0] for name, value in self.constrain(z).values.items()},
            self.density(z)[:, 0] - normaliser.log_integral - log_jacobian,
            errors,
        )

    def _logits(self, z: Array) -> Array:
        heads, tails = self._counts
        mu, rho = population(z[:, :1], z[:, 1:2], heads, tails, *hyperpriors(self.density.prior))
        alpha, beta = population_shapes(mu, rho)
        theta = group_chances(z[:, 2:], alpha + heads, beta + tails)
        return np.hstack([mu.logit, rho.logit, theta.logit])
