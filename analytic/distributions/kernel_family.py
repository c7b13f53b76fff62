"""The kernels of the families that SciPy and PyMC share. SciPy's own underflow in far tails."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import log_expit, log_ndtr

from ...problems import Array, Family
from .kernel import Kernel
from .place import Place

# Log densities of y = (θ − loc) / scale, up to constants.
_ON_THE_LINE: dict[str, Callable[..., Array]] = {
    "cauchy": lambda y: -np.log1p(y**2),
    "gumbel_r": lambda y: -y - np.exp(-y),
    "laplace": lambda y: -np.abs(y),
    "logistic": lambda y: log_expit(y) + log_expit(-y),
    "moyal": lambda y: -(y + np.exp(-y)) / 2,
    "skewnorm": lambda y, a: log_ndtr(a * y) - y**2 / 2,
    "t": lambda y, nu: -(nu + 1) / 2 * np.log1p(y**2 / nu),
}
# These take u = log y, since much of their mass may lie nearer to `loc` than any double.
_POSITIVE: dict[str, Callable[..., Array]] = {
    "expon": lambda u: -np.exp(u),
    "gamma": lambda u, a: (a - 1) * u - np.exp(u),
    "invgamma": lambda u, a: -(a + 1) * u - np.exp(-u),
    "invgauss": lambda u, mu: -1.5 * u - 2 * np.sinh((u - math.log(mu)) / 2) ** 2 / mu,
    "lognorm": lambda u, s: -u - u**2 / (2 * s**2),
    "pareto": lambda u, b: -(b + 1) * u,
    "weibull_min": lambda u, c: (c - 1) * u - np.exp(c * u),
}


def kernel(prior: Family) -> Kernel:
    """The prior's kernel for quadrature."""
    name, shapes, loc, scale = prior.name, prior.shapes, prior.loc, prior.scale
    lower, upper = prior.support

    def rest(place: Place) -> Array:
        if name in _ON_THE_LINE:
            return _ON_THE_LINE[name]((place.anchor_minus(loc) + place.offset) / scale, *shapes)
        u = _log_distance(lower - loc, place.log_below) - math.log(scale)
        if name in _POSITIVE:
            return _POSITIVE[name](u, *shapes)
        v = _log_distance(loc + scale - upper, place.mirrored.log_below) - math.log(scale)
        return np.asarray((shapes[0] - 1) * u + (shapes[1] - 1) * v)  # a shifted, scaled Beta

    # Panels that widen away from `loc`, so that a narrow peak there is seen from afar.
    widths = scale * 8.0 ** np.arange(max(math.ceil(-math.log(scale, 8)), 1))
    breaks = loc + np.concatenate([-widths, [0], widths])
    return Kernel(lower=lower, upper=upper, rest=rest, breaks=breaks)


def _log_distance(margin: float, log_gap: Array) -> Array:
    """log(margin + exp(log_gap))."""
    return np.asarray(np.logaddexp(math.log(margin), log_gap)) if margin > 0 else log_gap
