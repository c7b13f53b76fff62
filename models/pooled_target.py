"""Partially pooled groups, for NUTS.

As ρ shrinks, the groups' rates crowd around μ, and μ around the pooled rate: a funnel that NUTS
cannot enter. So z places ρ first, then μ on the scale that this ρ leaves it, then each θ_j on the
scale that μ, ρ and its own counts leave it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.special import expit

from ..problems import Array, Coins, Prior
from .compiled import Density
from .evaluation import without_checks
from .forms import Form, form, stack
from .pieces import normaliser
from .position import Position, locate, math_for
from .rates import LOWER
from .target import StandIn, Target, Values, log_orderings, log_slope, spread_points

_WARP = 5
"""Rows of the prior's matrix that hold one piece's bounds and warp."""


def _place(z: Any, data: Any, prior: Any) -> tuple[Position, Position, Position]:
    """μ, ρ and θ."""
    xp = math_for(z)
    heads, tails = data[0], data[1]
    rho = locate(z[:, 1, None], *(prior[_WARP + row, 0] for row in range(_WARP)))

    # A flip counts for less the more it shares with the others in its group.
    lower, upper, centre, left, right = (prior[row, 0] for row in range(_WARP))
    worth = 1 / (1 + xp.maximum(heads + tails - 1, 0) * rho.theta)
    a, b = (0.5 + (worth * count).sum(axis=1, keepdims=True) for count in (heads, tails))
    gain = (upper - lower >= 1) * left * right * (a * b / (a + b) - 0.25)
    middle = (centre + gain * xp.log(a / b)) / (1 + gain)
    mu = locate(
        z[:, 0, None], lower, upper, middle, left / xp.sqrt(1 + gain), right / xp.sqrt(1 + gain)
    )

    alpha, beta = _shapes(mu, rho)
    a, b = alpha + heads, beta + tails
    core = 1 / (a + 0.7) + 1 / (b + 0.7)
    sides = xp.sqrt(core + 2 / a**2), xp.sqrt(core + 2 / b**2)
    return mu, rho, locate(z[:, 2:], np.float64(0), np.float64(1), xp.log(a / b), *sides)


def _shapes(mu: Position, rho: Position) -> tuple[Any, Any]:
    """μκ and (1 − μ)κ. Past e^200, κ changes nothing that a double can show."""
    xp = math_for(mu.theta)
    log_kappa = xp.minimum(-rho.logit, 200)
    return xp.exp(mu.log_theta + log_kappa), xp.exp(mu.log_complement + log_kappa)


def _log_groups(theta: Position, alpha: Any, beta: Any, heads: Any, tails: Any) -> Any:
    """log(θ^(α + h) (1 − θ)^(β + t) / B(α, β)) + log(d logit θ / dz).

    Written plainly, terms of size κ cancel, and a chain that strays to a huge κ is trapped by
    their rounding. Here it is the value at the peak, less the fall from there, in which none do.
    """
    a, b, kappa, u = alpha + heads, beta + tails, alpha + beta, theta.offset
    log_p, log_q = -pt.log1p(b / a), -pt.log1p(a / b)
    peak = (
        (heads * log_p + alpha * pt.log1p(heads / alpha))
        + (tails * log_q + beta * pt.log1p(tails / beta))
        - kappa * pt.log1p((heads + tails) / kappa)
        - (_stirling_remainder(alpha) + _stirling_remainder(beta) - _stirling_remainder(kappa))
    )
    p, q = pt.exp(log_p), pt.exp(log_q)
    near = a * q * u**2 * (1 / 2 + (q - p) * u / 6 + (1 - 6 * p * q) * u**2 / 24)
    far = a * (log_p - theta.log_theta) + b * (log_q - theta.log_complement)
    return peak - pt.where(abs(u) < 1e-3, near, far) + theta.log_stretch


def _stirling_remainder(x: Any) -> Any:
    """log Γ(x) − (x log x − x)."""
    small = pt.minimum(x, 2000)
    series = 1 / (12 * x) - pt.log(x / (2 * np.pi)) / 2
    return pt.where(x < 1000, pt.gammaln(small) - small * pt.log(small) + small, series)


@dataclass(frozen=True)
class _Graph:
    log_mu_prior: Form
    log_rho_prior: Form
    mu_rows: int

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        mu, rho, theta = _place(z, data, prior)
        numbers = prior[2 * _WARP :]
        shared = self.log_mu_prior(mu, numbers) + self.log_rho_prior(rho, numbers[self.mu_rows :])
        groups = _log_groups(theta, *_shapes(mu, rho), data[0], data[1])
        total = shared + mu.log_jacobian + rho.log_jacobian + groups.sum(axis=1, keepdims=True)
        return without_checks(total)


class PooledTarget(Target):
    """One piece of μ's prior and one of ρ's, each given as a column of `Rates`."""

    tune = 500

    def __init__(self, coins: Coins, mu: tuple[Prior, Array], rho: tuple[Prior, Array]) -> None:
        self._coins = replace(coins, prior=mu[0], rho_prior=rho[0])
        self.size, self.owners = len(coins.names) + 2, np.zeros(1, dtype=int)
        (mu_form, mu_numbers), (rho_form, rho_numbers) = form(mu[0]), form(rho[0])
        self.density = Density(
            _Graph(mu_form, rho_form, len(mu_numbers)),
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
        return np.hstack([at.logit for at in _place(z, self.density.data, self.density.prior)])
