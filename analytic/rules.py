"""The exact rule for each prior of a coin."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit, log_ndtr, xlogy

from ..problems import (
    Array,
    Beta,
    Discrete,
    Family,
    LogDensity,
    LogitNormal,
    Mixture,
    Piecewise,
    Point,
    Prior,
    TruncatedNormal,
    Uniform,
    components,
)
from . import truncated_normal
from .beta import BetaMarginal
from .continuous import Continuous
from .kernel import Kernel, from_function
from .marginal import Marginal
from .mixture import MixedMarginal
from .place import Place
from .special import log


def distribution(prior: Prior, closed_form_flips: int = truncated_normal.DEFAULT_FLIPS) -> Marginal:
    """A prior as a distribution, ready to `observe` data."""
    match prior:
        case Uniform(0, 1):
            return BetaMarginal(1, 1)
        case Beta(alpha, beta, 0, 1):
            return BetaMarginal(alpha, beta)
        case TruncatedNormal() if closed_form_flips >= 0:
            return truncated_normal.ClosedForm(prior, closed_form_flips)
        case Point() | Discrete() | Mixture():
            weights, parts = zip(*components(prior), strict=True)
            return MixedMarginal(
                np.log(weights),
                [
                    p.value if isinstance(p, Point) else distribution(p, closed_form_flips)
                    for p in parts
                ],
            )
    return Continuous(kernel(prior))


def kernel(prior: Prior) -> Kernel:
    """A continuous prior's density, up to a constant."""
    match prior:
        case Uniform(lower, upper):
            return Kernel(1, 1, lower, upper)
        case Beta(alpha, beta, lower, upper):
            return Kernel(alpha, beta, lower, upper)
        case TruncatedNormal():
            return truncated_normal.kernel(prior)
        case LogitNormal(mu, sigma):
            # (x − μ)² − (x₀ − μ)², factorised
            return Kernel(
                0, 0, rest=lambda p: -p.step * (p.step + 2 * (p.anchor - mu)) / (2 * sigma**2)
            )
        case Piecewise(x, density):
            return _lines(np.array(x), np.array(density))
        case Family(loc=loc, scale=scale):
            breaks = loc + scale * np.array([-1.0, 0, 1])
            return from_function(str(prior), _family(prior), *prior.support, breaks)
        case LogDensity(_, lower, upper):
            return from_function(str(prior), prior, lower, upper, np.linspace(lower, upper, 401))
    raise ValueError(f"the prior {prior} has no exact rule")


def _lines(x: Array, density: Array) -> Kernel:
    positive = np.flatnonzero(density)
    kept = slice(max(positive[0] - 1, 0), positive[-1] + 2)
    x, density = x[kept], density[kept] / density.max()

    def rest(place: Place) -> Array:
        i = np.clip(np.searchsorted(x, place.theta, side="right") - 1, 0, len(x) - 2)
        left = log(np.maximum(place.anchor_minus(x[i]) + place.offset, 0))
        right = log(np.maximum(-place.anchor_minus(x[i + 1]) - place.offset, 0))
        left = np.where(i == 0, place.log_below, left)
        right = np.where(i == len(x) - 2, place.mirrored.log_below, right)
        line = np.logaddexp(log(density[i]) + right, log(density[i + 1]) + left)
        return np.asarray(line - np.log(x[i + 1] - x[i]))

    return Kernel(lower=x[0], upper=x[-1], rest=rest, breaks=np.union1d(x, (x[1:] + x[:-1]) / 2))


# Log densities of y = (θ − loc) / scale, up to constants. SciPy's own underflow in far tails.
_STANDARD: dict[str, Callable[..., Array]] = {
    "cauchy": lambda y: -np.log1p(y**2),
    "expon": lambda y: -y,
    "gamma": lambda y, a: xlogy(a - 1, y) - y,
    "gumbel_r": lambda y: -y - np.exp(-y),
    "invgamma": lambda y, a: -(a + 1) * np.log(y) - 1 / y,
    "invgauss": lambda y, mu: -1.5 * np.log(y) - (y - mu) ** 2 / (2 * y * mu**2),
    "laplace": lambda y: -np.abs(y),
    "logistic": lambda y: log_expit(y) + log_expit(-y),
    "lognorm": lambda y, s: -np.log(y) - np.log(y) ** 2 / (2 * s**2),
    "moyal": lambda y: -(y + np.exp(-y)) / 2,
    "pareto": lambda y, b: -(b + 1) * np.log(y),
    "skewnorm": lambda y, a: log_ndtr(a * y) - y**2 / 2,
    "t": lambda y, nu: -(nu + 1) / 2 * np.log1p(y**2 / nu),
    "weibull_min": lambda y, c: xlogy(c - 1, y) - y**c,
}


def _family(prior: Family) -> Callable[[Array], Array]:
    loc, scale = prior.loc, prior.scale
    if prior.name == "beta":
        a, b = prior.shapes
        return lambda theta: xlogy(a - 1, theta - loc) + xlogy(b - 1, (loc + scale) - theta)
    return lambda theta: _STANDARD[prior.name]((theta - loc) / scale, *prior.shapes)
