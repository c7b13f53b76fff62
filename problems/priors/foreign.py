"""Read the distributions of SciPy, PreliZ and PyMC as priors, without importing them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import validation as valid
from .coin import Beta, LogitNormal, Piecewise, TruncatedNormal, Uniform
from .compound import Mixture
from .die import Dirichlet
from .family import Family
from .function import LogDensity
from .libraries import constant, pymc_name, pymc_parameters, scipy_parameters
from .rate import Gamma, HalfNormal, LogNormal
from .record import Prior, as_prior

_INF = math.inf


@as_prior.register(object)
def _foreign(prior: Any) -> Prior:
    """A distribution of another library, cut to [0, 1], or a function."""
    library = _library(prior)
    if library == "SciPy":
        return _from_scipy(prior)
    if library == "PreliZ":
        return _from_preliz(prior)
    if library == "PyMC":
        return _from_pymc(prior)
    if callable(prior) and not isinstance(prior, type):
        return LogDensity.from_bare(prior)
    raise ValueError(f"{valid.shown(prior)} is not a prior")


def foreign_rate_prior(prior: Any) -> Prior:
    """A distribution of another library, whole, as a prior for a rate."""
    library = _library(prior)
    if library is None:
        raise ValueError(f"{valid.shown(prior)} is not a prior for a rate")
    if library == "SciPy":
        name, shapes, placement = scipy_parameters(prior)
        return rate_family(name, *shapes, **placement)
    read = _preliz_parameters if library == "PreliZ" else pymc_parameters
    return _shared(library, *read(prior), makers=_FOR_RATES)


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


def _library(prior: Any) -> str | None:
    package = type(prior).__module__.partition(".")[0]
    if package == "pytensor":
        return "PyMC" if prior.owner else None
    return {"scipy": "SciPy", "preliz": "PreliZ"}.get(package)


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
            return _triangle(loc, loc + valid.real("c", c, 0, 1) * scale, loc + scale)
        case "beta", (a, b) if (loc, scale) == (0, 1):
            return Beta(a, b)
        case "arcsine", ():
            return family("beta", 0.5, 0.5, loc=loc, scale=scale)
        case "powerlaw", (a,):
            return family("beta", a, 1, loc=loc, scale=scale)
        case "chi2", (df,):
            return Family("gamma", [df / 2], loc, 2 * scale)
        case (("halfnorm" | "halfcauchy"), ()):
            return cut(family(name.removeprefix("half"), loc=loc, scale=scale), loc, _INF)
    return Family(name, shapes, loc, scale)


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


def _triangle(start: float, peak: float, end: float) -> Prior:
    if not start <= peak <= end:
        raise ValueError(f"a triangle from {start:g} to {end:g} cannot peak at {peak:g}")
    return _lines({start: 0.0, end: 0.0, peak: 1.0}, 0.0, 1.0)


def _lines(knots: dict[float, float], lower: float, upper: float) -> Prior:
    corners = sorted(knots)
    x = sorted({min(max(corner, lower), upper) for corner in corners})
    if len(x) < 2:
        raise ValueError(
            f"a prior from {corners[0]:g} to {corners[-1]:g} has no mass "
            f"between {lower:g} and {upper:g}"
        )
    return Piecewise(x, np.interp(x, corners, [knots[corner] for corner in corners]).tolist())


def _from_scipy(frozen: Any) -> Prior:
    if type(frozen).__name__ == "dirichlet_frozen":
        return Dirichlet(frozen.alpha)
    name, shapes, placement = scipy_parameters(frozen)
    return family(name, *shapes, **placement)


# PyMC and PreliZ share their names and parameters, which PreliZ's attributes spell out.
_SHARED: dict[str, tuple[str, Callable[..., Prior]]] = {
    "Beta": ("alpha beta", Beta),
    "Cauchy": ("alpha beta", lambda a, b: family("cauchy", loc=a, scale=b)),
    "ChiSquared": ("nu", lambda nu: family("chi2", nu)),
    "Dirichlet": ("alpha", Dirichlet),
    "Exponential": ("lam", lambda rate: family("expon", scale=1 / rate)),
    "Gamma": ("alpha beta", lambda a, rate: family("gamma", a, scale=1 / rate)),
    "Gumbel": ("mu beta", lambda mu, b: family("gumbel_r", loc=mu, scale=b)),
    "HalfCauchy": ("beta", lambda b: family("halfcauchy", scale=b)),
    "HalfNormal": ("sigma", lambda s: family("halfnorm", scale=s)),
    "HalfStudentT": ("nu sigma", lambda nu, s: family("t", nu, scale=s)),
    "InverseGamma": ("alpha beta", lambda a, b: family("invgamma", a, scale=b)),
    "Laplace": ("mu b", lambda mu, b: family("laplace", loc=mu, scale=b)),
    "LogNormal": ("mu sigma", lambda mu, s: family("lognorm", s, scale=math.exp(mu))),
    "Logistic": ("mu s", lambda mu, s: family("logistic", loc=mu, scale=s)),
    "LogitNormal": ("mu sigma", LogitNormal),
    "Moyal": ("mu sigma", lambda mu, s: family("moyal", loc=mu, scale=s)),
    "Normal": ("mu sigma", TruncatedNormal),
    "Pareto": ("alpha m", lambda a, m: family("pareto", a, scale=m)),
    "SkewNormal": ("mu sigma alpha", lambda mu, s, a: family("skewnorm", a, loc=mu, scale=s)),
    "StudentT": ("nu mu sigma", lambda nu, mu, s: family("t", nu, loc=mu, scale=s)),
    "Triangular": ("lower c upper", _triangle),
    "TruncatedNormal": (
        "mu sigma lower upper",
        lambda m, s, *ends: cut(TruncatedNormal(m, s), *ends),
    ),
    "Uniform": ("lower upper", lambda *ends: cut(Uniform(), *ends)),
    "Wald": ("mu lam", lambda mu, lam, shift=0: family("invgauss", mu / lam, loc=shift, scale=lam)),
    "Weibull": ("alpha beta", lambda a, b: family("weibull_min", a, scale=b)),
}
_FOR_COINS = {name: make for name, (_, make) in _SHARED.items()}
_FOR_RATES: dict[str, Callable[..., Prior]] = {
    "ChiSquared": lambda nu: Gamma(nu / 2, 0.5),
    "Exponential": lambda rate: Gamma(1, rate),
    "Gamma": Gamma,
    "HalfNormal": HalfNormal,
    "LogNormal": LogNormal,
}


def _shared(
    library: str, name: str, parameters: list[Any], makers: dict[str, Callable[..., Prior]]
) -> Prior:
    if name not in makers:
        use = " for a rate" if makers is _FOR_RATES else ""
        raise ValueError(f"{library}'s {name} distribution is not supported as a prior{use}")
    if any(value is None for value in parameters):
        raise ValueError(f"{library}'s {name} needs all its parameters to serve as a prior")
    if name != "Dirichlet" and any(np.size(value) != 1 for value in parameters):
        raise ValueError(f"{library}'s {name} has several values of a parameter: give it one")
    return makers[name](*(np.squeeze(value).astype(float).tolist() for value in parameters))


def _mixture(library: str, weights: Any, distributions: Any) -> Prior:
    """Cutting a component to [0, 1] would change its weight, so none may need it."""
    parts = [as_prior(distribution) for distribution in distributions]
    if len(parts) < 2 or not all(
        isinstance(part, Beta | LogitNormal | Dirichlet) for part in parts
    ):
        raise ValueError(
            f"{library}'s Mixture serves as a prior only with a list of Beta, LogitNormal or "
            "Dirichlet components, which cannot reach beyond [0, 1]: use obverse.Mixture"
        )
    return Mixture(valid.normalised("weights", weights), parts)


def _from_preliz(distribution: Any) -> Prior:
    name = type(distribution).__name__
    if name == "Mixture":
        return _mixture("PreliZ", distribution.weights, distribution.dist)
    if name == "Truncated":
        return cut(
            as_prior(distribution.dist), float(distribution.lower), float(distribution.upper)
        )
    return _shared("PreliZ", *_preliz_parameters(distribution), makers=_FOR_COINS)


def _preliz_parameters(distribution: Any) -> tuple[str, list[Any]]:
    name = type(distribution).__name__
    attributes = _SHARED[name][0].split() if name in _SHARED else []
    return name, [getattr(distribution, each, None) for each in attributes]


def _from_pymc(variable: Any) -> Prior:
    name = pymc_name(variable)
    if name == "Mixture":
        _, weights, *parts = variable.owner.inputs
        return _mixture("PyMC", constant(weights), parts)
    if name == "Truncated":
        *inputs, lower, upper = variable.owner.inputs
        whole = variable.owner.op.base_rv_op.make_node(*inputs).default_output()
        return cut(_from_pymc(whole), float(constant(lower)), float(constant(upper)))
    return _shared("PyMC", *pymc_parameters(variable), makers=_FOR_COINS)
