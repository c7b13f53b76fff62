"""Read the distributions of SciPy, PreliZ and PyMC as priors, without importing them."""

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
from .rate import Gamma, HalfNormal, LogNormal
from .record import Prior, as_prior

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
_PYMC_NAMES = {
    "BetaClipped": "Beta",
    "InvGamma": "InverseGamma",
    "MarginalMixture": "Mixture",
    "WeibullBeta": "Weibull",
}
"""Where the name of PyTensor's operator differs from the one that PyMC's user writes."""


@as_prior.register(object)
def _foreign(prior: Any) -> Prior:
    """A distribution of another library, cut to [0, 1], or a function."""
    library = _library(prior)
    if library is None:
        if callable(prior) and not isinstance(prior, type):
            return LogDensity.from_bare(prior)
        raise ValueError(f"{valid.shown(prior)} is not a prior")
    if type(prior).__name__ == "dirichlet_frozen":
        return Dirichlet(prior.alpha)
    if library == "SciPy":
        return _from_scipy(prior, family)
    match _read_pymc(prior) if library == "PyMC" else _read_preliz(prior):
        case "Mixture", [weights, parts]:
            return _mixture(library, weights, parts)
        case "Truncated", [whole, lower, upper]:
            return cut(as_prior(whole), float(lower), float(upper))
        case name, parameters:
            return _make(library, name, parameters, _FOR_COINS)


def foreign_rate_prior(prior: Any) -> Prior:
    """A distribution of another library, whole, as a prior for a rate."""
    library = _library(prior)
    if library is None:
        raise ValueError(f"{valid.shown(prior)} is not a prior for a rate")
    if library == "SciPy":
        return _from_scipy(prior, rate_family)
    name, parameters = _read_pymc(prior) if library == "PyMC" else _read_preliz(prior)
    return _make(library, name, parameters, _FOR_RATES)


def _library(prior: Any) -> str | None:
    package = type(prior).__module__.partition(".")[0]
    if package == "pytensor":
        return "PyMC" if prior.owner else None
    return {"scipy": "SciPy", "preliz": "PreliZ"}.get(package)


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


def _from_scipy(frozen: Any, make: Callable[..., Prior]) -> Prior:
    match type(frozen).__name__:
        # The distributions that SciPy 1.15 began are classes, and are not frozen.
        case "Normal" | "StandardNormal":
            return make("norm", loc=frozen.mu, scale=frozen.sigma)
        case "Uniform":
            return make("uniform", loc=frozen.a, scale=frozen.b - frozen.a)
        case "Logistic":
            return make("logistic")
    if not hasattr(frozen, "dist"):
        name = getattr(frozen, "name", type(frozen).__name__)
        raise ValueError(f"SciPy's {name} is not a frozen distribution such as beta(2, 3)")
    names = (frozen.dist.shapes or "").replace(",", " ").split()
    given = dict(zip([*names, "loc", "scale"], frozen.args, strict=False)) | frozen.kwds
    shapes = [given.pop(name) for name in names]
    return make(frozen.dist.name, *shapes, **given)


def _read_preliz(distribution: Any) -> tuple[str, list[Any]]:
    """The name and the parameters of a distribution of PreliZ's."""
    name = type(distribution).__name__
    attributes = {"Mixture": "weights dist", "Truncated": "dist lower upper"}.get(name, "")
    attributes = _SHARED[name][0] if name in _SHARED else attributes
    return name, [getattr(distribution, each, None) for each in attributes.split()]


def _read_pymc(variable: Any) -> tuple[str, list[Any]]:
    """The name and the parameters of a PyMC `.dist()`, as its user wrote them."""
    node = variable.owner
    name = type(node.op).__name__.removeprefix("PyMC").removesuffix("RV")
    name = _PYMC_NAMES.get(name, name)
    if name == "Mixture":
        _, weights, *parts = node.inputs
        return name, [_constant(weights), parts]
    if name == "Truncated":
        *inputs, lower, upper = node.inputs
        whole = node.op.base_rv_op.make_node(*inputs).default_output()
        return name, [whole, _constant(lower), _constant(upper)]
    if not hasattr(node.op, "dist_params"):
        raise ValueError(f"PyMC's {variable} is not a distribution made with .dist()")
    parameters = [_constant(parameter) for parameter in node.op.dist_params(node)]
    if name in ("Exponential", "Gamma"):  # PyTensor keeps a scale, where PyMC takes a rate
        parameters[-1] = 1 / parameters[-1]
    if name in ("HalfNormal", "HalfCauchy"):  # PyTensor keeps a location of 0 too
        parameters = parameters[-1:]
    return name, parameters


def _constant(parameter: Any) -> Any:
    """The value of a PyTensor graph that has no random input."""
    pending = [parameter]
    while pending:
        if node := pending.pop().owner:
            if hasattr(node.op, "dist_params"):
                raise ValueError(f"a prior's parameters must be numbers, not random: {parameter}")
            pending.extend(node.inputs)
    if parameter.owner and str(parameter.owner.op) == "Reciprocal":
        return 1 / _constant(parameter.owner.inputs[0])  # PyMC 5 would divide in float32
    value = parameter.data if hasattr(parameter, "data") else parameter.eval(mode="FAST_COMPILE")
    return np.asarray(value, dtype=float)
