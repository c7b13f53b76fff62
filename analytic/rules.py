"""The exact rule for each prior of a coin."""

from functools import lru_cache

import numpy as np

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
from .distributions import kernel_family, kernel_function
from .distributions.beta import BetaMarginal
from .distributions.continuous import Continuous
from .distributions.kernel import Kernel
from .distributions.marginal import Marginal
from .distributions.mixture import MixedMarginal
from .distributions.place import Place
from .numerics.special import log


def distribution(prior: Prior, closed_form_flips: int = 0) -> Marginal:
    """A prior as a distribution, ready to `observe` data."""
    match prior:
        case Uniform(0, 1):
            return BetaMarginal(1, 1)
        case Beta(alpha, beta, 0, 1):
            return BetaMarginal(alpha, beta)
        case Point() | Discrete() | Mixture():
            weights, parts = zip(*components(prior), strict=True)
            return MixedMarginal(
                np.log(weights),
                [
                    p.value if isinstance(p, Point) else distribution(p, closed_form_flips)
                    for p in parts
                ],
            )
        case LogDensity():  # never remembered: what a function returns may change
            return Continuous(kernel(prior))
    return _remembered(prior, closed_form_flips)


@lru_cache(maxsize=32)
def _remembered(prior: Prior, closed_form_flips: int) -> Marginal:
    """A prior is normalised once, however many sets of data it meets."""
    return Continuous(kernel(prior))


def kernel(prior: Prior) -> Kernel:
    """A continuous prior's density, up to a constant."""
    match prior:
        case Uniform(lower, upper):
            return Kernel(1, 1, lower, upper)
        case Beta(alpha, beta, lower, upper):
            return Kernel(alpha, beta, lower, upper)
        case TruncatedNormal():
            return Kernel(
                lower=prior.lower,
                upper=prior.upper,
                rest=lambda p: (
                    -p.offset * (p.offset + 2 * p.anchor_minus(prior.mu)) / (2 * prior.sigma**2)
                ),
            )
        case LogitNormal(mu, sigma):
            # (x − μ)² − (x₀ − μ)², factorised
            return Kernel(
                0, 0, rest=lambda p: -p.step * (p.step + 2 * (p.anchor - mu)) / (2 * sigma**2)
            )
        case Piecewise(x, density):
            return _lines(np.array(x), np.array(density))
        case Family():
            return kernel_family.kernel(prior)
        case LogDensity():
            return kernel_function.kernel(prior)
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
