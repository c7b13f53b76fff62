"""A density up to a constant, in a form that keeps its digits at any count."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_ndtr

from ...problems import Array
from ..numerics import CentredPoints, Points
from ..numerics.special import log

Term = Callable[[CentredPoints], Array]
"""Part of a log density. It may leave out any constant, even one that depends on the centre."""

_ACROSS = 0.6 * np.arange(-8, 9)
"""Hints, in sd from the mean, close enough together that a peak among them needs no search."""

# The families that SciPy and PyMC share, as log densities of y = (x − loc) / scale up to constants.
# SciPy's own underflow in far tails.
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


@dataclass(frozen=True)
class Kernel:
    """p(x) ∝ Π |x − c|^(shapes[c] − 1) × exp(Σ terms(x)), from `lower` to `upper`.

    Kernels multiply, so a posterior's is its prior's times its likelihood's.

    Examples
    --------
    >>> (Kernel.beta(2, 3, upper=0.8) * Kernel.beta(7 + 1, 3 + 1)).shapes
    {0: 9, 1: 6}
    """

    lower: float = -math.inf
    upper: float = math.inf
    shapes: Mapping[float, float] = field(default_factory=dict)
    """Shapes, not powers, so that a shape of 1e-9 is not lost in (shape − 1) + 1."""
    terms: tuple[Term, ...] = ()
    breaks: Sequence[float] | Array = ()
    """Values at which the density may jump, or have a kink or a narrow peak."""
    hints: Sequence[float] | Array = ()
    """Values near which the mass may lie."""
    extrapolation_errors: tuple[Callable[[Points], Array], ...] = ()
    """The parts of `extrapolation_error`, one for each factor that is a plain function."""

    @staticmethod
    def beta(alpha: float, beta: float, lower: float = 0.0, upper: float = 1.0) -> "Kernel":
        """x^(alpha − 1) (1 − x)^(beta − 1)."""
        n = alpha + beta
        hints = (alpha + math.sqrt(alpha / n * beta) * _ACROSS) / n if min(alpha, beta) > 0 else ()
        return Kernel(lower, upper, {0: alpha, 1: beta}, hints=hints)

    @staticmethod
    def gamma(alpha: float, rate: float, lower: float = 0.0, upper: float = math.inf) -> "Kernel":
        """x^(alpha − 1) exp(−rate x)."""
        if rate == 0:
            return Kernel(lower, upper, {0: alpha})
        hints = (alpha + math.sqrt(alpha) * _ACROSS) / rate
        return Kernel(lower, upper, {0: alpha}, (partial(_decay, rate),), hints=hints)

    @staticmethod
    def normal(
        mu: float, sigma: float, lower: float = -math.inf, upper: float = math.inf
    ) -> "Kernel":
        """exp(−(x − mu)² / 2 sigma²)."""
        return Kernel(
            lower, upper, terms=(partial(_normal, mu, sigma),), hints=mu + sigma * _ACROSS
        )

    @staticmethod
    def transformed_normal(mu: float, sigma: float, lower: float, upper: float) -> "Kernel":
        """The logit-normal between two bounds, or the log-normal above one."""
        signs = {end: sign for end, sign in ((lower, 1), (upper, -1)) if math.isfinite(end)}
        term = partial(_transformed_normal, mu, sigma, signs)
        return Kernel(lower, upper, dict.fromkeys(signs, 0), (term,))

    @staticmethod
    def piecewise(x: ArrayLike, density: ArrayLike) -> "Kernel":
        """Straight lines through the points (x, density)."""
        knots, heights = np.asarray(x, float), np.asarray(density, float)
        positive = np.flatnonzero(heights)
        kept = slice(max(positive[0] - 1, 0), positive[-1] + 2)
        knots = knots[kept]
        term = partial(_lines, knots, log(heights[kept] / heights.max()))
        breaks = np.union1d(knots, (knots[1:] + knots[:-1]) / 2)
        return Kernel(float(knots[0]), float(knots[-1]), terms=(term,), breaks=breaks)

    @staticmethod
    def family(
        name: str, shapes: Sequence[float], loc: float, scale: float, lower: float, upper: float
    ) -> "Kernel":
        """The distribution with this SciPy name, cut to a part of its support."""
        # Panels that widen away from `loc`, so that a narrow peak there is seen from afar.
        reach = upper - lower if math.isfinite(upper - lower) else 64 * scale
        widths = scale * 8.0 ** np.arange(max(math.ceil(math.log(reach / scale, 8)), 1))
        term = partial(_family, name, tuple(shapes), loc, scale)
        return Kernel(
            lower, upper, terms=(term,), breaks=loc + np.concatenate([-widths, [0], widths])
        )

    def __mul__(self, other: "Kernel") -> "Kernel":
        shapes = dict(self.shapes)
        for c, shape in other.shapes.items():
            shapes[c] = shapes.get(c, 1) + (shape - 1)
        return Kernel(
            max(self.lower, other.lower),
            min(self.upper, other.upper),
            shapes,
            self.terms + other.terms,
            np.concatenate([self.breaks, other.breaks]),
            np.concatenate([self.hints, other.hints]),
            self.extrapolation_errors + other.extrapolation_errors,
        )

    def log_density(self, x: CentredPoints) -> Array:
        """The log density with respect to x, up to a constant."""
        return self._sum(x, {c: shape - 1 for c, shape in self.shapes.items()})

    def log_weight(self, x: CentredPoints) -> Array:
        """The log density with respect to t: the same, times dx/dt as a share of that at t = 0."""
        powers = {c: shape - 1 for c, shape in self.shapes.items()}
        powers |= {end: self.shapes.get(end, 1) for end in x.transform.bounds}
        if x.transform.bounds:
            return self._sum(x, powers)
        log_cosh = np.logaddexp(x.step, -x.step) - math.log(2)  # Here x is sinh(t).
        return np.asarray(self._sum(x, powers) + log_cosh)

    def extrapolation_error(self, x: Points) -> Array:
        """The relative error of the density, where it is in part a guess."""
        return np.asarray(sum((each(x) for each in self.extrapolation_errors), np.zeros(x.shape)))

    def _sum(self, x: CentredPoints, powers: Mapping[float, float]) -> Array:
        with np.errstate(all="ignore"):
            parts = [power * x.log_ratio(c) for c, power in powers.items() if power]
            return np.asarray(sum(parts + [term(x) for term in self.terms], np.zeros(x.shape)))


# Each of these terms is its value at x less that at the centre x₀, with the large parts cancelled.


def _decay(rate: float, x: CentredPoints) -> Array:
    return -rate * x.from_centre


def _normal(mu: float, sigma: float, x: CentredPoints) -> Array:
    # (x − μ)² − (x₀ − μ)² = (x − x₀) ((x − x₀) + 2 (x₀ − μ)).
    moved = x.from_centre / sigma
    return np.asarray(-moved * (moved / 2 + x.centre.minus(mu) / sigma))


def _transformed_normal(
    mu: float, sigma: float, signs: Mapping[float, int], x: CentredPoints
) -> Array:
    moved = sum(sign * x.log_ratio(end) for end, sign in signs.items()) / sigma
    start = sum(sign * x.centre.log_distance(end) for end, sign in signs.items())
    return np.asarray(-moved * (moved / 2 + (start - mu) / sigma))


# These terms are plain log densities.


def _lines(knots: Array, log_heights: Array, x: CentredPoints) -> Array:
    """The log of linear interpolation. Beside the outer knots, distances may underflow."""
    i = np.clip(np.searchsorted(knots, x.value, side="right") - 1, 0, len(knots) - 2)
    left = np.where(i == 0, x.log_distance(knots[0]), log(x.minus(knots[i]).clip(0)))
    right = log((-x.minus(knots[i + 1])).clip(0))
    right = np.where(i == len(knots) - 2, x.log_distance(knots[-1]), right)
    line = np.logaddexp(log_heights[i] + right, log_heights[i + 1] + left)
    return np.asarray(line - np.log(knots[i + 1] - knots[i]))


def _family(
    name: str, shapes: tuple[float, ...], loc: float, scale: float, x: CentredPoints
) -> Array:
    if name in _ON_THE_LINE:
        return _ON_THE_LINE[name](x.minus(loc) / scale, *shapes)
    u = x.log_distance(loc) - math.log(scale)
    if name in _POSITIVE:
        return _POSITIVE[name](u, *shapes)
    # The only other family is a shifted and scaled Beta.
    alpha, beta = shapes
    v = x.log_distance(loc + scale) - math.log(scale)
    return np.asarray((alpha - 1) * u + (beta - 1) * v)
