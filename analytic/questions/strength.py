"""A prior's strength: its effective sample size, in trials or events. Its centre stays fixed."""

import math
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ... import problems as priors
from ...problems import Coin, Die, Prior, Rate
from ...problems.faces import per_face
from ...problems.priors.compound import map_components

One = TypeVar("One", bound=Coin | Die | Rate)

_NORMAL = priors.TruncatedNormal | priors.LogitNormal | priors.LogisticNormal | priors.LogNormal
_SYMMETRIC = ("cauchy", "laplace", "logistic", "t")


def strength(problem: Coin | Die | Rate) -> float:
    """The strength of a problem's prior; for a mixture, the average over its densities."""
    parts = problem.components()
    densities = [(weight, part) for weight, part in parts if not isinstance(part, priors.Point)]
    if not densities:
        raise ValueError(f"the prior {problem.prior} has only point masses, and so no strength")
    total = sum(weight for weight, _ in densities)
    return sum(weight / total * _strength(part) for weight, part in densities)


def with_strength(problem: One, target: float) -> One:
    """The problem with its prior's densities all made stronger, or weaker, by one factor."""
    own = strength(problem)
    if target == own:
        return problem
    scaled = partial(_scaled, factor=target / own)
    try:
        return replace(problem, prior=map_components(problem.prior, scaled))
    except ValueError as error:
        raise ValueError(f"{problem.prior} cannot have strength {target:g}: {error}") from None


def _strength(prior: Prior) -> float:
    """Outside the conjugate families, the number of trials or events with the same precision."""
    match prior:
        case priors.Uniform():
            return 2.0
        case priors.Beta(alpha, beta):
            return alpha + beta
        case priors.Dirichlet(alpha):
            return math.fsum(alpha)
        case priors.Gamma(alpha):
            return alpha
        case priors.LogNormal(_, sigma):
            return sigma**-2
        case priors.TruncatedNormal(mu, sigma):
            return _flip_variance(mu) / sigma**2
        case priors.Family(name, loc=loc, scale=scale) if name in _SYMMETRIC:
            return _flip_variance(loc) / scale**2
        case priors.LogitNormal(mu, sigma):
            # By the delta method, with 1 / (θ (1 − θ)) = 2 + 2 cosh(logit θ).
            return (2 + 2 * math.cosh(mu)) / sigma**2
        case priors.LogisticNormal(_, sigma):
            return math.fsum(each**-2 for each in sigma)
    raise ValueError(
        f"the prior {prior} has no strength to vary: that needs a centre and a width, as a "
        "uniform, Beta, Dirichlet, Gamma, normal, log-normal, Cauchy, Laplace, logistic or t "
        "prior has"
    )


def _flip_variance(theta: float) -> float:
    return theta * (1 - theta) if 0 < theta < 1 else 0.25


def _scaled(prior: Prior, factor: float) -> Prior:
    def times(value: float, power: float = 1) -> float:
        # Twelve digits, so that beta(5, 5) is not spelled beta(5.000000000000001, ...).
        return float(f"{value * factor**power:.12g}")

    match prior:
        case priors.Uniform(lower, upper):
            return priors.Beta(times(1), times(1), lower, upper)
        case priors.Beta(alpha, beta) | priors.Gamma(alpha, beta):
            return replace(prior, alpha=times(alpha), beta=times(beta))
        case priors.Dirichlet(alpha):
            return priors.Dirichlet(per_face("alpha", alpha, lambda _, each: times(each)))
        case _ if isinstance(prior, _NORMAL):
            sigma = per_face("sigma", prior.sigma, lambda _, each: times(each, -0.5))
            return replace(prior, sigma=sigma)  # type: ignore[arg-type]
        case priors.Family():
            return replace(prior, scale=times(prior.scale, -0.5))
    return prior  # This is a point mass, or a component with no weight.
