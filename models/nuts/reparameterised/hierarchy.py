"""The reparameterised target for partially pooled coins.

`hierarchy_graph.py` has its density, and `hierarchy_transform.py` its coordinates.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ....problems import Array, Coins, Prior
from ...priors.cases import before_update
from ..compiled import Density
from ..target import Normaliser, Parameters, Probe, Target
from .base import log_slope, probe_points
from .binomial import NO_FLIPS, coin_normaliser, modes_of
from .hierarchy_graph import HierarchyGraph
from .hierarchy_transform import group_chances, population, population_shapes
from .kernels import kernel, stack
from .probabilities import Column


def hierarchy_targets(mu: Prior, rho: Prior, counts: Array) -> Iterator[Target]:
    """A target for each mode of μ's prior with each of ρ's. `counts` has a row for each coin."""

    def modes(prior: Prior) -> list[Column]:
        found, _ = modes_of(prior, NO_FLIPS)
        return [Column.of(column) for column in found.density.data.T]

    for mu_mode, rho_mode in product(modes(mu), modes(rho)):
        yield HierarchyTarget(mu, rho, mu_mode, rho_mode, counts)


class HierarchyTarget(Target):
    """z is (μ, ρ, θ_1, θ_2, ...), all one component, within one mode of each of the two priors."""

    tune = 500

    def __init__(
        self, mu: Prior, rho: Prior, mu_mode: Column, rho_mode: Column, counts: Array
    ) -> None:
        self._mu, self._rho, self._modes = mu, rho, (mu_mode, rho_mode)
        self._heads, self._tails = counts.T
        self.size, self.rows = len(counts) + 2, np.zeros(1, dtype=int)
        mu_kernel, mu_numbers = kernel(before_update(mu)[0])
        rho_kernel, rho_numbers = kernel(before_update(rho)[0])
        heads, tails = np.pad(counts.T, ((0, 0), (2, 0)))  # μ and ρ have no flips of their own.
        is_mu, is_rho = np.eye(2, self.size)
        self.density = Density(
            HierarchyGraph(mu_kernel, rho_kernel, len(mu_numbers)),
            data=np.vstack([heads, tails, is_mu, is_rho]),
            prior=stack([*mu_mode, *rho_mode, *mu_numbers, *rho_numbers]),
        )

    def normaliser(self) -> Normaliser:
        mu, rho = coin_normaliser(self._mu), coin_normaliser(self._rho)
        return Normaliser(mu.log_integral + rho.log_integral, mu.error + rho.error)

    def constrain(self, z: Array) -> Parameters:
        x = self._logits(z)
        return Parameters.from_logits(mu=x[:, :1], rho=x[:, 1:2], theta=x[:, None, 2:])

    def probe(self) -> Probe:
        z, normaliser = probe_points(self.size) / 3, self.normaliser()
        logits = self._logits(z)
        log_jacobian = -(np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum(axis=1)
        error = np.full(len(z), normaliser.error)
        # The map is triangular, so its diagonal is enough. No θ_j moves another.
        entries = np.arange(self.size)
        for moved in (entries == 0, entries == 1, entries >= 2):
            slopes, errors = log_slope(self._logits, z, moved)
            log_jacobian += slopes[:, moved].sum(axis=1)
            error += errors[:, moved].sum(axis=1)
        return Probe(
            Coins(self._heads, self._tails, prior=self._mu, pooling="partial", rho_prior=self._rho),
            {name: value[:, 0] for name, value in self.constrain(z).values.items()},
            self.density(z)[:, 0] - normaliser.log_integral - log_jacobian,
            error,
        )

    def _logits(self, z: Array) -> Array:
        mu, rho = population(z[:, :1], z[:, 1:2], self._heads, self._tails, *self._modes)
        alpha, beta = population_shapes(mu, rho)
        theta, _ = group_chances(z[:, 2:], alpha, beta, self._heads, self._tails)
        return np.hstack([mu.logit, rho.logit, theta.logit])
