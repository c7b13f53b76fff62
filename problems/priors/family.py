"""Priors by SciPy's names and parameters, for the families that PyMC has too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import validation as valid
from .coin import Beta, Piecewise, TruncatedNormal, Uniform
from .rate import Gamma, HalfNormal, LogNormal
from .record import CoinDensity, Prior, settle, spell


class _Standard(NamedTuple):
    """A family before it is shifted and scaled."""

    shape_count: int
    lower: float = -math.inf
    upper: float = math.inf


FAMILIES = {
    "beta": _Standard(2, lower=0, upper=1),
    "cauchy": _Standard(0),
    "expon": _Standard(0, lower=0),
    "gamma": _Standard(1, lower=0),
    "gumbel_r": _Standard(0),
    "invgamma": _Standard(1, lower=0),
    "invgauss": _Standard(1, lower=0),
    "laplace": _Standard(0),
    "logistic": _Standard(0),
    "lognorm": _Standard(1, lower=0),
    "moyal": _Standard(0),
    "pareto": _Standard(1, lower=1),
    "skewnorm": _Standard(1),
    "t": _Standard(1),
    "weibull_min": _Standard(1, lower=0),
}


@dataclass(frozen=True, repr=False)
class Family(CoinDensity):
    """A distribution by its SciPy name and parameters, cut to [`lower`, `upper`].

    A frozen SciPy, PreliZ or PyMC distribution given as a prior becomes one of these.

    Examples
    --------
    >>> print(Family("gamma", [2], scale=0.1))
    gamma(2, scale=0.1)
    """

    name: str
    shapes: Sequence[float] = ()
    loc: float = 0.0
    scale: float = 1.0
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in FAMILIES:
            raise ValueError(f"the {self.name} distribution is not supported as a prior")
        check = valid.real if self.name == "skewnorm" else valid.positive
        shapes = tuple(check(f"{self.name}'s shape", shape) for shape in self.shapes)
        expected = FAMILIES[self.name].shape_count
        if len(shapes) != expected:
            raise ValueError(f"{self.name} takes {expected} shapes, not {shapes}")
        lower, upper = valid.bounds(self.lower, self.upper)
        loc, scale = valid.real("loc", self.loc), valid.positive("scale", self.scale)
        settle(self, shapes=shapes, loc=loc, scale=scale, lower=lower, upper=upper)
        if self.support[0] >= self.support[1]:
            raise ValueError(f"{self} has no mass between {lower:g} and {upper:g}")

    @property
    def support(self) -> tuple[float, float]:
        """Where the density is positive."""
        standard = FAMILIES[self.name]
        start, end = (self.loc + self.scale * edge for edge in (standard.lower, standard.upper))
        return max(self.lower, start), min(self.upper, end)

    def __str__(self) -> str:
        defaults = {"loc": 0, "scale": 1, "lower": 0, "upper": 1}
        named = [
            f"{name}={spell(getattr(self, name))}"
            for name, default in defaults.items()
            if getattr(self, name) != default
        ]
        return f"{self.name}({', '.join([*map(spell, self.shapes), *named])})"


def family(name: str, *shapes: float, loc: float = 0, scale: float = 1) -> Prior:
    """The prior with this SciPy name and parameters, in the record that solves it best."""
    loc, scale = valid.real("loc", loc), valid.positive("scale", scale)
    match name, shapes:
        case "uniform", ():
            return cut(Uniform(), loc, loc + scale)
        case "norm", ():
            return TruncatedNormal(loc, scale)
        case "truncnorm", (a, b):
            return cut(TruncatedNormal(loc, scale), _tidy(loc + a * scale), _tidy(loc + b * scale))
        case "triang", (c,):
            return triangle(loc, loc + valid.real("c", c, 0, 1) * scale, loc + scale)
        case "beta", (a, b) if (loc, scale) == (0, 1):
            return Beta(a, b)
        case "arcsine", ():
            return family("beta", 0.5, 0.5, loc=loc, scale=scale)
        case "powerlaw", (a,):
            return family("beta", a, 1, loc=loc, scale=scale)
        case "chi2", (df,):
            return Family("gamma", [df / 2], loc, 2 * scale)
        case (("halfnorm" | "halfcauchy"), ()):
            return cut(family(name.removeprefix("half"), loc=loc, scale=scale), loc, math.inf)
    return Family(name, shapes, loc, scale)


def rate_family(name: str, *shapes: float, loc: float = 0, scale: float = 1) -> Prior:
    """The prior for a rate with this SciPy name and parameters."""
    scale = valid.positive("scale", scale)
    match name, shapes, loc:
        case "gamma", (shape,), 0:
            return Gamma(shape, 1 / scale)
        case "expon", (), 0:
            return Gamma(1, 1 / scale)
        case "chi2", (df,), 0:
            return Gamma(df / 2, 0.5 / scale)
        case "lognorm", (sigma,), 0:
            return LogNormal(math.log(scale), sigma)
        case "halfnorm", (), 0:
            return HalfNormal(scale)
    shifted = f" shifted by loc={loc:g}" if loc else ""
    raise ValueError(
        f"{name}{shifted} is not supported as a prior for a rate: "
        "use a Gamma, a log-normal or a half-normal"
    )


def cut(prior: Any, lower: float, upper: float) -> Prior:
    """`prior`, kept to the part of it that lies from `lower` to `upper`."""
    if isinstance(prior, Piecewise):
        return _lines(dict(zip(prior.x, prior.density, strict=True)), lower, upper)
    if not hasattr(prior, "lower"):
        raise ValueError(f"{prior} cannot be truncated")
    if not max(lower, prior.lower) < min(upper, prior.upper):
        raise ValueError(f"a prior from {lower:g} to {upper:g} has no mass between 0 and 1")
    narrowed: Prior = replace(prior, lower=max(lower, prior.lower), upper=min(upper, prior.upper))
    return narrowed


def _tidy(bound: float) -> float:
    """Undo the rounding of SciPy's standardised bounds, so that 0 is 0 again."""
    return round(bound, 15) if math.isfinite(bound) else bound


def triangle(start: float, peak: float, end: float) -> Prior:
    """A triangular density, cut to [0, 1]."""
    if not start <= peak <= end:
        raise ValueError(f"a triangle from {start:g} to {end:g} cannot peak at {peak:g}")
    return _lines({start: 0.0, end: 0.0, peak: 1.0}, 0.0, 1.0)


def _lines(knots: dict[float, float], lower: float, upper: float) -> Prior:
    """Straight lines through `knots`, which are {x: height}, from `lower` to `upper`."""
    corners = sorted(knots)
    x = sorted({min(max(corner, lower), upper) for corner in corners})
    if len(x) < 2:
        raise ValueError(
            f"a prior from {corners[0]:g} to {corners[-1]:g} has no mass "
            f"between {lower:g} and {upper:g}"
        )
    return Piecewise(x, np.interp(x, corners, [knots[corner] for corner in corners]).tolist())
