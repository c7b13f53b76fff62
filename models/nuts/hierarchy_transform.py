"""The change of variables that takes the funnel out of partial pooling, for arrays and graphs.

As ρ shrinks, the θ_j crowd around μ, and μ around the share of heads: a funnel that NUTS cannot
enter. This is a partially non-centred parameterisation of it. z sets ρ first, then μ on the scale
that this ρ leaves it, then each θ_j on the scale that μ, ρ and its own counts leave it.

The centres and scales are rough. Any choice gives the right density, since its Jacobian is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from .transform import Probability, math_for, to_probability

_MAX_LOG_CONCENTRATION = 200
"""Past e^200, κ changes nothing that a double can show."""


class PriorMode(NamedTuple):
    """One mode of the prior of μ or of ρ. These are the rows of its column of `Probabilities`."""

    earlier_heads: Any
    earlier_tails: Any
    """The flips that an updated prior has taken in."""
    lower: Any
    upper: Any
    centre: Any
    left: Any
    right: Any
    """The warp that suits the prior alone."""


def population(
    z_mu: Any,
    z_rho: Any,
    heads: Any,
    tails: Any,
    mu_prior: PriorMode,
    rho_prior: PriorMode,
) -> tuple[Probability, Probability]:
    """μ and ρ. The warp of ρ is its prior's, and that of μ is narrowed by the data."""
    xp = math_for(z_mu)
    rho = to_probability(
        z_rho, rho_prior.lower, rho_prior.upper, rho_prior.centre, rho_prior.left, rho_prior.right
    )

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


def group_chances(z: Any, a: Any, b: Any) -> Probability:
    """Each θ_j, where the density of its logit is in proportion to θ^a (1 − θ)^b."""
    xp = math_for(z)
    # For large a and b the logit is normal with the variance 1/a + 1/b. For small ones its tails
    # are exponential, 1/a and 1/b long. Adding 0.7 hands over from the one form to the other.
    core_variance = 1 / (a + 0.7) + 1 / (b + 0.7)
    left = xp.sqrt(core_variance + 2 / a**2)
    right = xp.sqrt(core_variance + 2 / b**2)
    return to_probability(z, np.float64(0), np.float64(1), xp.log(a / b), left, right)
