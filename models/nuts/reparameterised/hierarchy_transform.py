"""The change of variables that takes the funnel out of partial pooling, for arrays and graphs.

As ρ shrinks, the θ_j crowd around μ, and μ around the share of heads: a funnel that NUTS cannot
enter. This is a partially non-centred parameterisation of it. z sets ρ first, then μ on the scale
that this ρ leaves it, then each θ_j on the scale that μ, ρ and its own counts leave it.

The centres and scales are rough guesses, and those of θ_j use the conjugate shapes α + heads and
β + tails. They only choose the coordinates: any other choice would give the same posterior, more
slowly. The density, in `hierarchy_graph.py`, is the prior times the likelihood and the Jacobian.
"""

from typing import Any

import numpy as np

from .probabilities import Column
from .transform import Probability, math_for, to_probability

_MAX_LOG_CONCENTRATION = 200
"""Past e^200, κ changes nothing that a double can show."""


def population(
    z_mu: Any, z_rho: Any, heads: Any, tails: Any, mu_prior: Column, rho_prior: Column
) -> tuple[Probability, Probability]:
    """μ and ρ. The warp of ρ is its prior's, and that of μ is narrowed by the data."""
    xp = math_for(z_mu)
    rho = rho_prior.at(z_rho)

    # By the design effect, n flips with the correlation ρ count as n / (1 + (n − 1) ρ).
    design_effect = 1 + xp.maximum(heads + tails - 1, 0) * rho.theta[..., None]
    # With half a flip added to each side, the logit is finite. Its precision of 1/4 is taken off.
    effective_heads = 0.5 + (heads / design_effect).sum(axis=-1)
    effective_tails = 0.5 + (tails / design_effect).sum(axis=-1)
    data_logit = xp.log(effective_heads / effective_tails)
    data_precision = effective_heads * effective_tails / (effective_heads + effective_tails) - 0.25

    # Weigh the prior and the data by their precisions, as if both were normal in the logit. A prior
    # that is cut to an interval has another logit than the data, and keeps its own warp.
    prior_variance = mu_prior.left * mu_prior.right
    is_uncut = mu_prior.upper - mu_prior.lower >= 1
    data_weight = xp.where(is_uncut, data_precision * prior_variance, 0.0)
    centre = (mu_prior.centre + data_weight * data_logit) / (1 + data_weight)
    narrowing = xp.sqrt(1 + data_weight)
    left, right = mu_prior.left / narrowing, mu_prior.right / narrowing
    return to_probability(z_mu, mu_prior.lower, mu_prior.upper, centre, left, right), rho


def population_shapes(mu: Probability, rho: Probability) -> tuple[Any, Any]:
    """α = μκ and β = (1 − μ)κ, where the concentration κ is 1/ρ − 1."""
    xp = math_for(mu.theta)
    log_kappa = xp.minimum(-rho.logit, _MAX_LOG_CONCENTRATION)
    return xp.exp(mu.log_theta + log_kappa), xp.exp(mu.log_complement + log_kappa)


def group_chances(z: Any, alpha: Any, beta: Any, heads: Any, tails: Any) -> tuple[Probability, Any]:
    """Each θ_j, and logit θ_j − logit μ, which keeps its digits however close the two are."""
    xp = math_for(z)
    a, b = alpha + heads, beta + tails
    # For large a and b the logit is normal with the variance 1/a + 1/b. For small ones its tails
    # are exponential, 1/a and 1/b long. Adding 0.7 hands over from the one form to the other.
    core_variance = 1 / (a + 0.7) + 1 / (b + 0.7)
    left = xp.sqrt(core_variance + 2 / a**2)
    right = xp.sqrt(core_variance + 2 / b**2)
    theta = to_probability(z, np.float64(0), np.float64(1), xp.log(a / b), left, right)
    centre_from_mu = xp.log1p(heads / alpha) - xp.log1p(tails / beta)
    return theta, centre_from_mu + theta.offset
