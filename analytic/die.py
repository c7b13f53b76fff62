"""The die: counts n of K faces, N in all, each roll showing face k with probability θ_k.

    likelihood   N! Π θ_k^n_k / n_k!
    evidence     Z = ∫ likelihood × p(θ) dθ
    posterior    likelihood × p(θ) / Z

A Dirichlet prior is conjugate. With B(α) = Π Γ(α_k) / Γ(Σ α_k):

    posterior    Dirichlet(α + n)
    evidence     (N! / Π n_k!) B(α + n) / B(α)
"""

from typing import Any

import numpy as np

from .. import problems as priors
from ..problems import Array, Die, Prior
from . import mixture
from .numerics.special import log_dirichlet_multinomial
from .simplex import DirichletDistribution, LogisticNormalDistribution, PointMass, SimplexMixture


def observe(prior: Any, counts: Array) -> tuple[Any, Any]:
    """Bayes' rule for a die: the log evidence of the counts, and the distribution after them."""
    match prior:
        case DirichletDistribution():
            return log_dirichlet_multinomial(counts, prior.shapes), DirichletDistribution(
                prior.shapes + counts
            )
        case LogisticNormalDistribution():
            return prior.reweighted(counts)
        case SimplexMixture():
            return mixture.observe(prior, observe, counts) if counts.any() else (0.0, prior)
    return prior.log_likelihood(counts), prior  # A point mass learns nothing.


def prior_distribution(die: Die) -> SimplexMixture:
    """A die's prior as a distribution."""

    def component(prior: Prior) -> Any:
        match prior:
            case priors.Dirichlet(alpha):
                return DirichletDistribution(np.array(alpha))
            case priors.LogisticNormal(mu):
                return LogisticNormalDistribution.prior(np.array(mu), prior.covariance())
            case priors.Point(value):
                return PointMass(np.array(value))
            case priors.Updated(earlier, counts):
                return observe(component(earlier), np.array(counts, dtype=float))[1]
        raise priors.NoExactAnswer(f"the prior {prior} has no exact rule")

    weights, parts = zip(*die.components(), strict=True)
    return SimplexMixture(np.log(weights), [component(part) for part in parts])
