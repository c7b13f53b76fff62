"""Partially pooled groups, for NUTS."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from ...problems import Array, Coins, Prior
from .compiled import Density
from .forms import form, stack
from .pieces import normaliser
from .pooled_graph import PooledGraph, groups, population, shapes
from .rates import LOWER
from .target import StandIn, Target, Values, log_orderings, log_slope, spread_points


class PooledTarget(Target):
    """One piece of μ's prior and one of ρ's, each given as a column of `Rates`."""

    tune = 500

    def __init__(self, coins: Coins, mu: tuple[Prior, Array], rho: tuple[Prior, Array]) -> None:
        self._coins = replace(coins, prior=mu[0], rho_prior=rho[0])
        self.size, self.owners = len(coins.names) + 2, np.zeros(1, dtype=int)
        (mu_form, mu_numbers), (rho_form, rho_numbers) = form(mu[0]), form(rho[0])
        self.density = Density(
            PooledGraph(mu_form, rho_form, len(mu_numbers)),
            np.array([coins.heads, coins.tails], dtype=float),
            stack([*mu[1][LOWER:], *rho[1][LOWER:], *mu_numbers, *rho_numbers]),
        )

    def logits(self, z: Array) -> Values:
        logits = self._logits(z)
        return {"mu": logits[:, :1], "rho": logits[:, 1:2], "theta": logits[:, None, 2:]}

    def log_constants(self) -> tuple[Array, float]:
        found = [normaliser(prior) for prior in (self._coins.prior, self._coins.rho_prior)]
        log_integral, error, _ = np.sum(found, axis=0)
        return np.atleast_1d(log_orderings(self.density.data).sum() - log_integral), error

    def stand_in(self) -> StandIn:
        z, (constant, error) = spread_points(self.size) / 3, self.log_constants()
        logits = self._logits(z)
        jacobian = -(np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum(1)
        errors = np.full(len(z), error)
        for stage in range(3):  # the map is triangular, so its diagonal is enough
            moved = np.minimum(np.arange(self.size), 2) == stage
            slopes, rough = log_slope(self._logits, z, moved)
            jacobian, errors = jacobian + slopes[:, moved].sum(1), errors + rough[:, moved].sum(1)
        rates = expit(logits)
        values = {"mu": rates[:, 0], "rho": rates[:, 1], "theta": rates[:, 2:]}
        return StandIn(self._coins, values, self.density(z)[:, 0] + constant - jacobian, errors)

    def _logits(self, z: Array) -> Array:
        data = self.density.data
        mu, rho = population(z[:, :1], z[:, 1:2], data, self.density.prior)
        alpha, beta = shapes(mu, rho)
        theta = groups(z[:, 2:], alpha + data[0], beta + data[1])
        return np.hstack([mu.logit, rho.logit, theta.logit])
