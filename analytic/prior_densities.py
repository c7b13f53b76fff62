"""The priors that are not conjugate, as densities that quadrature has normalised."""

from functools import lru_cache

import numpy as np

from .. import problems as priors
from ..problems import NoExactAnswer, Prior
from .distributions import Improper, Kernel, Numerical
from .truncated_normal import ClosedForm


def normalised(prior: Prior, name: str, closed_form_flips: int = -1) -> Numerical:
    """The prior of the variable `name`. A truncated normal has a closed form up to some flips."""
    if isinstance(prior, priors.LogDensity):  # Never cached: what a function returns may change.
        return _from_function(prior, name)
    return _from_formula(prior, name, closed_form_flips)


@lru_cache(maxsize=32)
def _from_formula(prior: Prior, name: str, closed_form_flips: int) -> Numerical:
    """Cached, so that many problems with one prior integrate it only once."""
    if isinstance(prior, priors.TruncatedNormal) and closed_form_flips >= 0:
        return ClosedForm(prior, closed_form_flips)
    return Numerical(_kernel(prior), name)


def _from_function(prior: priors.LogDensity, name: str) -> Numerical:
    """A prior written as a function, which must have finite mass even before the data."""
    try:
        density = Numerical.from_function(
            prior, prior.lower, prior.upper, scan=prior.scan(), name=name
        )
        density.log_integral  # noqa: B018  (integrates now, so that the prior gets the blame)
    except Improper as error:
        fault = f"is improper: it has infinite mass near {error.end:g}"
        raise NoExactAnswer(f"the prior {prior} {fault}") from None
    return density


def _kernel(prior: Prior) -> Kernel:
    """A prior's density, up to a constant."""
    match prior:
        case priors.Uniform(lower, upper):
            return Kernel.beta(1, 1, lower, upper)
        case priors.Beta(alpha, beta, lower, upper):
            return Kernel.beta(alpha, beta, lower, upper)
        case priors.TruncatedNormal(mu, sigma, lower, upper):
            return Kernel.normal(mu, sigma, lower, upper)
        case priors.LogitNormal(mu, sigma):
            return Kernel.transformed_normal(mu, sigma, 0, 1)
        case priors.Piecewise(x, density):
            return Kernel.piecewise(np.array(x), np.array(density))
        case priors.Family(name, shapes, loc, scale):
            return Kernel.family(name, shapes, loc, scale, *prior.support)
        case priors.LogNormal(mu, sigma):
            return Kernel.transformed_normal(mu, sigma, 0, np.inf)
        case priors.HalfNormal(sigma):
            return Kernel.normal(0, sigma, 0, np.inf)
    raise NoExactAnswer(f"the prior {prior} has no exact rule")
