"""The kernels of the families that SciPy and PyMC share. SciPy's own underflow in far tails."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import log_expit, log_ndtr

from ...problems import Array
from ..numerics import CentredPoints
from .kernel import Kernel

# Log densities of y = (x − loc) / scale, up to constants.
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


def family_kernel(
    name: str, shapes: Sequence[float], loc: float, scale: float, lower: float, upper: float
) -> Kernel:
    """The kernel of the distribution with this SciPy name, cut to a part of its support."""
    # Panels that widen away from `loc`, so that a narrow peak there is seen from afar.
    reach = upper - lower if math.isfinite(upper - lower) else 64 * scale
    widths = scale * 8.0 ** np.arange(max(math.ceil(math.log(reach / scale, 8)), 1))
    term = partial(_log_density, name, tuple(shapes), loc, scale)
    return Kernel(lower, upper, terms=(term,), breaks=loc + np.concatenate([-widths, [0], widths]))


def _log_density(
    name: str, shapes: tuple[float, ...], loc: float, scale: float, x: CentredPoints
) -> Array:
    if name in _ON_THE_LINE:
        return _ON_THE_LINE[name](x.minus(loc) / scale, *shapes)
    u = x.log_distance(loc) - math.log(scale)
    if name in _POSITIVE:
        return _POSITIVE[name](u, *shapes)
    v = x.log_distance(loc + scale) - math.log(scale)
    return np.asarray((shapes[0] - 1) * u + (shapes[1] - 1) * v)  # a shifted, scaled Beta
