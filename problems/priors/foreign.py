"""The distributions of SciPy, PreliZ and PyMC as priors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import validation as valid
from .coin import Beta, LogitNormal, TruncatedNormal, Uniform
from .compound import Mixture
from .die import Dirichlet
from .family import cut, family, rate_family, triangle
from .function import LogDensity
from .libraries import is_scipy_dirichlet, library_of, read_preliz, read_pymc, read_scipy
from .rate import Gamma, HalfNormal, LogNormal
from .record import Prior, as_prior

# PyMC and PreliZ share their names and parameters. Each name here has the attributes that hold the
# parameters in PreliZ, in PyMC's order, and a function that makes a coin's prior of them.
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
    "Triangular": ("lower c upper", triangle),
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


@as_prior.register(object)
def _foreign(prior: Any) -> Prior:
    """A distribution of another library, cut to [0, 1], or a function."""
    library = library_of(prior)
    if library is None:
        if callable(prior) and not isinstance(prior, type):
            return LogDensity.from_bare(prior)
        raise ValueError(f"{valid.shown(prior)} is not a prior")
    if library == "SciPy":
        return Dirichlet(prior.alpha) if is_scipy_dirichlet(prior) else _from_scipy(prior, family)
    match _read(library, prior):
        case "Mixture", [weights, parts]:
            return _mixture(library, weights, parts)
        case "Truncated", [whole, lower, upper]:
            return cut(as_prior(whole), float(lower), float(upper))
        case name, parameters:
            return _make(library, name, parameters, _FOR_COINS)


def foreign_rate_prior(prior: Any) -> Prior:
    """A distribution of another library, whole, as a prior for a rate."""
    library = library_of(prior)
    if library is None:
        raise ValueError(f"{valid.shown(prior)} is not a prior for a rate")
    if library == "SciPy":
        return _from_scipy(prior, rate_family)
    name, parameters = _read(library, prior)
    return _make(library, name, parameters, _FOR_RATES)


def _make(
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


def _from_scipy(distribution: Any, make: Callable[..., Prior]) -> Prior:
    name, shapes, keywords = read_scipy(distribution)
    return make(name, *shapes, **keywords)


def _read(library: str, distribution: Any) -> tuple[str, list[Any]]:
    """The name and the parameters of a distribution of PyMC's or of PreliZ's."""
    attributes = {name: spelled for name, (spelled, _) in _SHARED.items()}
    attributes |= {"Mixture": "weights dist", "Truncated": "dist lower upper"}
    if library == "PyMC":
        return read_pymc(distribution, attributes)
    return read_preliz(distribution, attributes)
