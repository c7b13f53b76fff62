"""The log density that NUTS samples under partial pooling: a beta-binomial hierarchy.

    hyperpriors   log p(μ) + log p(ρ)
    prior         Σ_j log Beta(θ_j | α, β),  with α = μκ, β = (1 − μ)κ and κ = 1/ρ − 1
    likelihood    Σ_j heads_j log θ_j + tails_j log(1 − θ_j)

Their sum is taken with the Jacobian of `hierarchy_transform.py`. Nothing is integrated out.

Written plainly, the Beta density has terms of size κ that cancel, and a chain that strays to a huge
κ is trapped by their rounding. So, as a density of logit θ, it is written

    log Beta(θ | α, β) = −κ KL(μ ‖ θ) − [R(α) + R(β) − R(κ)],

where KL is the Kullback-Leibler divergence between two coins, and R(x) = log Γ(x) − (x log x − x).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ...backend.graphs import without_checks
from .hierarchy_transform import group_chances, population, population_shapes
from .kernels import LogKernel
from .probabilities import Column
from .transform import Probability

HEADS, TAILS, IS_MU, IS_RHO = range(4)
"""The rows of `data`, which has a column for each entry of z. The last two are masks: the gradient
of a slice of z would take twice as long to compile."""
_HYPERPRIOR_ROWS = len(Column._fields)

_STEP = 1e-5
"""About the cube root of the precision of doubles, at which a central difference is best."""
# The stencil of the differences: the point itself, a step each way in μ, and a step each way in ρ.
_AT_THE_POINT = np.array([1, 0, 0, 0, 0])
_MU_STEPS = _STEP * np.array([0, 1, -1, 0, 0])
_RHO_STEPS = _STEP * np.array([0, 0, 0, 1, -1])

_NEAR_THE_MEAN = 1e-3
"""Within this many logits of μ, a series to the fourth power is good to ten digits."""
_LARGE_SHAPE = 1000
"""From here on, the first term of Stirling's series is good to 3e-12."""


@dataclass(frozen=True)
class HierarchyGraph:
    """z is (μ, ρ, θ_1, θ_2, ...).

    The matrix `prior` holds μ's `Column`, then ρ's, then the numbers of μ's kernel, which take
    up `mu_rows`, and last those of ρ's.
    """

    log_mu_prior: LogKernel
    log_rho_prior: LogKernel
    mu_rows: int

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        # What depends on μ and ρ alone is differentiated by finite differences, which NUTS
        # tolerates. PyTensor would take most of a minute to compile its exact gradient.
        fixed = disconnected_grad(z)
        z_mu = fixed[:, 0, None] + _MU_STEPS
        z_rho = fixed[:, 1, None] + _RHO_STEPS
        on_stencil = self._population_terms(z_mu, z_rho, data, prior)
        weights = _stencil_weights(z - fixed, data)
        log_population, alpha, beta = (
            (weights * term).sum(axis=1, keepdims=True) for term in on_stencil
        )

        # Spread α and β over the groups first, so that their gradient is summed back only once.
        is_group = pt.eq(data[IS_MU] + data[IS_RHO], 0)
        alpha = pt.where(is_group, alpha, 1.0)
        beta = pt.where(is_group, beta, 1.0)
        theta, from_mu = group_chances(z, alpha, beta, data[HEADS], data[TAILS])
        log_prior = -_scaled_divergence(alpha, beta, theta, from_mu)
        log_likelihood = data[HEADS] * theta.log_theta + data[TAILS] * theta.log_complement
        log_groups = pt.where(is_group, log_prior + log_likelihood + theta.log_stretch, 0.0)
        return without_checks(log_population + log_groups.sum(axis=1, keepdims=True))

    def _population_terms(self, z_mu: Any, z_rho: Any, data: Any, prior: Any) -> tuple[Any, ...]:
        """The part of the log density that has no θ_j in it, and α and β."""
        numbers = [prior[row, 0] for row in range(2 * _HYPERPRIOR_ROWS)]
        mu_mode, rho_mode = Column.of(numbers), Column.of(numbers[_HYPERPRIOR_ROWS:])

        mu, rho = population(z_mu, z_rho, data[HEADS], data[TAILS], mu_mode, rho_mode)
        log_priors = self.log_mu_prior(mu, prior, len(numbers))
        log_priors += self.log_rho_prior(rho, prior, len(numbers) + self.mu_rows)
        # An updated prior has taken in some earlier flips.
        log_priors += mu_mode.log_likelihood(mu) + rho_mode.log_likelihood(rho)
        log_jacobian = mu.log_jacobian + rho.log_jacobian

        alpha, beta = population_shapes(mu, rho)
        remainder = _stirling_remainder(alpha) + _stirling_remainder(beta)
        remainder -= _stirling_remainder(alpha + beta)
        group_count = data.shape[1] - 2
        return log_priors + log_jacobian - group_count * remainder, alpha, beta


def _stencil_weights(change: Any, data: Any) -> Any:
    """Weights that give a function's value at the point, with central differences as its gradient.

    `change` is z less a copy of z that has no gradient. So it is 0, but has a slope of 1.
    """
    mu_change = (change * data[IS_MU]).sum(axis=1, keepdims=True)
    rho_change = (change * data[IS_RHO]).sum(axis=1, keepdims=True)
    return _AT_THE_POINT + (_MU_STEPS * mu_change + _RHO_STEPS * rho_change) / (2 * _STEP**2)


def _scaled_divergence(alpha: Any, beta: Any, theta: Probability, from_mu: Any) -> Any:
    """κ KL(μ ‖ θ) = α log(μ / θ) + β log((1 − μ) / (1 − θ)). `from_mu` is logit θ − logit μ."""
    log_mu, log_complement = -pt.log1p(beta / alpha), -pt.log1p(alpha / beta)
    far = alpha * (log_mu - theta.log_theta) + beta * (log_complement - theta.log_complement)

    # The two terms cancel near μ, so there it is a Taylor series, in the cumulants of one flip.
    p, q = pt.exp(log_mu), pt.exp(log_complement)
    series = 1 / 2 + (q - p) * from_mu / 6 + (1 - 6 * p * q) * from_mu**2 / 24
    near = alpha * q * from_mu**2 * series
    return pt.where(abs(from_mu) < _NEAR_THE_MEAN, near, far)


def _stirling_remainder(x: Any) -> Any:
    """R(x) = log Γ(x) − (x log x − x)."""
    series = 1 / (12 * x) - pt.log(x / (2 * np.pi)) / 2
    return pt.where(x < _LARGE_SHAPE, pt.gammaln(x) - x * pt.log(x) + x, series)
