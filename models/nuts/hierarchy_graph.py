"""The log density that NUTS samples under partial pooling: a beta-binomial hierarchy.

    log p(μ) + log p(ρ) + Σ_j [log Beta(θ_j | α, β) + h_j log θ_j + t_j log(1 − θ_j)] + log Jacobian

with α = μκ, β = (1 − μ)κ and κ = 1/ρ − 1, in the coordinates of `hierarchy_transform.py`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ..backend.graphs import without_checks
from .hierarchy_transform import PriorMode, group_chances, population, population_shapes
from .kernels import Kernel

HEADS, TAILS, IS_MU, IS_RHO = range(4)
"""The rows of `data`, which has a column for each entry of z. The last two are masks: the gradient
of a slice of z would take twice as long to compile."""
_HYPERPRIOR_ROWS = len(PriorMode._fields)

_STEP = 1e-5
"""About the cube root of the precision of doubles, at which a central difference is best."""
# The stencil of the differences: the point itself, a step each way in μ, and a step each way in ρ.
_AT_THE_POINT = np.array([1, 0, 0, 0, 0])
_MU_STEPS = _STEP * np.array([0, 1, -1, 0, 0])
_RHO_STEPS = _STEP * np.array([0, 0, 0, 1, -1])

_NEAR_THE_PEAK = 1e-3
"""Within this many logits of a peak, a series to the fourth power is good to ten digits."""
_LARGE_SHAPE = 1000
"""From here on, the first term of Stirling's series is good to 3e-12."""


@dataclass(frozen=True)
class HierarchyGraph:
    """z is (μ, ρ, θ_1, θ_2, ...).

    The matrix `prior` holds μ's `PriorMode`, then ρ's, then the numbers of μ's kernel, which take
    up `mu_rows`, and last those of ρ's.
    """

    log_mu_prior: Kernel
    log_rho_prior: Kernel
    mu_rows: int

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        # What depends on μ and ρ alone is differentiated by finite differences, which NUTS
        # tolerates. PyTensor would take most of a minute to compile its exact gradient.
        fixed = disconnected_grad(z)
        z_mu = fixed[:, 0, None] + _MU_STEPS
        z_rho = fixed[:, 1, None] + _RHO_STEPS
        on_stencil = self._population_terms(z_mu, z_rho, data, prior)
        weights = _stencil_weights(z - fixed, data)
        log_population, alpha, beta = ((weights * x).sum(1, keepdims=True) for x in on_stencil)

        # Spread α and β over the groups first, so that their gradient is summed back only once.
        is_group = pt.eq(data[IS_MU] + data[IS_RHO], 0)
        alpha = pt.where(is_group, alpha, 1.0)
        beta = pt.where(is_group, beta, 1.0)
        log_groups = pt.where(is_group, _log_groups(z, alpha, beta, data[HEADS], data[TAILS]), 0.0)
        return without_checks(log_population + log_groups.sum(axis=1, keepdims=True))

    def _population_terms(self, z_mu: Any, z_rho: Any, data: Any, prior: Any) -> tuple[Any, ...]:
        """The part of the log density that has no θ_j in it, and α and β."""
        mu_prior, rho_prior = hyperpriors(prior)
        mu, rho = population(z_mu, z_rho, data[HEADS], data[TAILS], mu_prior, rho_prior)
        mu_numbers = prior[2 * _HYPERPRIOR_ROWS :]
        rho_numbers = mu_numbers[self.mu_rows :]
        log_priors = self.log_mu_prior(mu, mu_numbers) + self.log_rho_prior(rho, rho_numbers)
        for value, own in ((mu, mu_prior), (rho, rho_prior)):
            log_priors += own.earlier_heads * value.log_theta
            log_priors += own.earlier_tails * value.log_complement

        # Each group divides by B(α, β). Its large terms are in `_log_groups`, and this is the rest.
        alpha, beta = population_shapes(mu, rho)
        remainder = _stirling_remainder(alpha) + _stirling_remainder(beta)
        remainder -= _stirling_remainder(alpha + beta)
        group_count = data.shape[1] - 2
        log_jacobian = mu.log_jacobian + rho.log_jacobian
        return log_priors + log_jacobian - group_count * remainder, alpha, beta


def hyperpriors(prior: Any) -> tuple[PriorMode, PriorMode]:
    """Those of μ and of ρ, from the first rows of the matrix `prior`."""
    numbers = [prior[row, 0] for row in range(2 * _HYPERPRIOR_ROWS)]
    return PriorMode(*numbers[:_HYPERPRIOR_ROWS]), PriorMode(*numbers[_HYPERPRIOR_ROWS:])


def _stencil_weights(change: Any, data: Any) -> Any:
    """Weights that give a function's value at the point, with central differences as its gradient.

    `change` is z less a copy of z that has no gradient. So it is 0, but has a slope of 1.
    """
    mu_change = (change * data[IS_MU]).sum(axis=1, keepdims=True)
    rho_change = (change * data[IS_RHO]).sum(axis=1, keepdims=True)
    return _AT_THE_POINT + (_MU_STEPS * mu_change + _RHO_STEPS * rho_change) / (2 * _STEP**2)


def _log_groups(z: Any, alpha: Any, beta: Any, heads: Any, tails: Any) -> Any:
    """log(θ^(α + h) (1 − θ)^(β + t) / B(α, β) × d logit θ / dz), less B's Stirling remainders.

    Written plainly, terms of size κ cancel, and a chain that strays to a huge κ is trapped by
    their rounding. Here it is the value at the peak, less the fall from there, in which none do.
    """
    a, b, kappa = alpha + heads, beta + tails, alpha + beta
    theta = group_chances(z, a, b)

    # In the logit, the peak is at θ = p = a / (a + b), and q is 1 − p.
    log_p, log_q = -pt.log1p(b / a), -pt.log1p(a / b)
    log_peak = (
        (heads * log_p + alpha * pt.log1p(heads / alpha))
        + (tails * log_q + beta * pt.log1p(tails / beta))
        - kappa * pt.log1p((heads + tails) / kappa)
    )

    # The two terms of the fall cancel near the peak, so there it is a Taylor series in the offset.
    p, q, offset = pt.exp(log_p), pt.exp(log_q), theta.offset
    series = 1 / 2 + (q - p) * offset / 6 + (1 - 6 * p * q) * offset**2 / 24
    fall_near = a * q * offset**2 * series
    fall_far = a * (log_p - theta.log_theta) + b * (log_q - theta.log_complement)
    fall = pt.where(abs(offset) < _NEAR_THE_PEAK, fall_near, fall_far)
    return log_peak - fall + theta.log_stretch


def _stirling_remainder(x: Any) -> Any:
    """log Γ(x) − (x log x − x)."""
    series = 1 / (12 * x) - pt.log(x / (2 * np.pi)) / 2
    return pt.where(x < _LARGE_SHAPE, pt.gammaln(x) - x * pt.log(x) + x, series)
