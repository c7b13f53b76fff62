"""The log density that NUTS samples under partial pooling.

As ρ shrinks, the θ_j crowd around μ, and μ around the share of heads: a funnel that NUTS
cannot enter. So z sets ρ first, then μ on the scale that this ρ leaves it, then each θ_j on the
scale that μ, ρ and its own counts leave it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from ..backend.graphs import without_checks
from .kernels import Kernel
from .probabilities import HEADS, LOWER, RIGHT, TAILS
from .transform import Probability, math_for, to_probability

ROWS = RIGHT + 1
"""The prior's matrix holds μ's column of `Probabilities`, then ρ's, then the kernels' numbers."""
_STEP = 1e-5


def population(z_mu: Any, z_rho: Any, data: Any, prior: Any) -> tuple[Probability, Probability]:
    """μ and ρ."""
    xp = math_for(z_mu)
    heads, tails = data[0], data[1]
    rho = to_probability(z_rho, *(prior[ROWS + row, 0] for row in range(LOWER, ROWS)))

    # A flip counts for less the more it shares with the others in its group.
    worth = 1 / (1 + xp.maximum(heads + tails - 1, 0) * rho.theta[..., None])
    a, b = (0.5 + (worth * count).sum(axis=-1) for count in (heads, tails))
    lower, upper, centre, left, right = (prior[row, 0] for row in range(LOWER, ROWS))
    gain = (upper - lower >= 1) * left * right * (a * b / (a + b) - 0.25)
    middle, shrink = (centre + gain * xp.log(a / b)) / (1 + gain), xp.sqrt(1 + gain)
    return to_probability(z_mu, lower, upper, middle, left / shrink, right / shrink), rho


def shapes(mu: Probability, rho: Probability) -> tuple[Any, Any]:
    """μκ and (1 − μ)κ. Past e^200, κ changes nothing that a double can show."""
    xp = math_for(mu.theta)
    log_kappa = xp.minimum(-rho.logit, 200)
    return xp.exp(mu.log_theta + log_kappa), xp.exp(mu.log_complement + log_kappa)


def groups(z: Any, a: Any, b: Any) -> Probability:
    """Each θ_j, where the density of its logit is in proportion to θ^a (1 − θ)^b."""
    # These scales follow the logit's spread from a normal core (large a, b) to exponential tails.
    xp, core = math_for(z), 1 / (a + 0.7) + 1 / (b + 0.7)
    sides = xp.sqrt(core + 2 / a**2), xp.sqrt(core + 2 / b**2)
    return to_probability(z, np.float64(0), np.float64(1), xp.log(a / b), *sides)


@dataclass(frozen=True)
class HierarchyGraph:
    """z is (μ, ρ, θ_1, ...), and `data` has a column for each entry.

    Its rows are heads, tails, and masks for μ and for ρ. The gradient of a slice of z would take
    twice as long to compile as that of a mask.
    """

    log_mu_prior: Kernel
    log_rho_prior: Kernel
    mu_rows: int

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        # The slopes of the three shared figures come from finite differences, which NUTS
        # tolerates. Differentiating them would take PyTensor most of a minute to compile.
        fixed, nudges = disconnected_grad(z), _STEP * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])
        z_mu, z_rho = (fixed[:, i, None] + nudges[i] for i in (0, 1))
        mu, rho = population(z_mu, z_rho, data, prior)
        numbers = prior[2 * ROWS :]
        priors = self.log_mu_prior(mu, numbers) + self.log_rho_prior(rho, numbers[self.mu_rows :])
        for at, rows in ((mu, prior), (rho, prior[ROWS:])):  # an updated prior's earlier flips
            priors += rows[HEADS, 0] * at.log_theta + rows[TAILS, 0] * at.log_complement
        alpha, beta = shapes(mu, rho)
        constant = _stirling_remainder(alpha) + _stirling_remainder(beta)
        constant -= _stirling_remainder(alpha + beta)
        shared = priors + mu.log_jacobian + rho.log_jacobian - (data.shape[1] - 2) * constant

        moved = z - fixed  # zero, but with a gradient
        moved_mu, moved_rho = ((moved * data[row]).sum(1, keepdims=True) for row in (2, 3))
        weights = (nudges[0] * moved_mu + nudges[1] * moved_rho) / (2 * _STEP**2) + np.eye(5)[0]
        shared, alpha, beta = ((weights * x).sum(1, keepdims=True) for x in (shared, alpha, beta))
        # Spread over the groups first, so that the gradient is summed back once and not per use.
        is_group = pt.eq(data[2] + data[3], 0)
        alpha, beta = (pt.where(is_group, x, 1.0) for x in (alpha, beta))
        terms = is_group * _log_groups(z, alpha, beta, data[0], data[1])
        return without_checks(shared + terms.sum(axis=1, keepdims=True))


def _log_groups(z: Any, alpha: Any, beta: Any, heads: Any, tails: Any) -> Any:
    """log(θ^(α + h) (1 − θ)^(β + t) / B(α, β) × d logit θ / dz), less B's Stirling remainders.

    Written plainly, terms of size κ cancel, and a chain that strays to a huge κ is trapped by
    their rounding. Here it is the value at the peak, less the fall from there, in which none do.
    """
    a, b, kappa = alpha + heads, beta + tails, alpha + beta
    theta = groups(z, a, b)
    log_p, log_q = -pt.log1p(b / a), -pt.log1p(a / b)
    peak = (
        (heads * log_p + alpha * pt.log1p(heads / alpha))
        + (tails * log_q + beta * pt.log1p(tails / beta))
        - kappa * pt.log1p((heads + tails) / kappa)
    )
    p, q, u = pt.exp(log_p), pt.exp(log_q), theta.offset
    near = a * q * u**2 * (1 / 2 + (q - p) * u / 6 + (1 - 6 * p * q) * u**2 / 24)
    far = a * (log_p - theta.log_theta) + b * (log_q - theta.log_complement)
    return peak - pt.where(abs(u) < 1e-3, near, far) + theta.log_stretch


def _stirling_remainder(x: Any) -> Any:
    """log Γ(x) − (x log x − x)."""
    series = 1 / (12 * x) - pt.log(x / (2 * np.pi)) / 2
    return pt.where(x < 1000, pt.gammaln(x) - x * pt.log(x) + x, series)
