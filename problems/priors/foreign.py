"""Read the distributions of SciPy, PreliZ and PyMC as priors, without importing them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import validation as valid
from .custom import Family, LogDensity
from .die import Dirichlet
from .probability import Beta, LogitNormal, Mixture, Piecewise, TruncatedNormal, Uniform
from .record import Prior

_INF = math.inf


def as_prior(prior: Any) -> Prior:
    """Our own record of a prior given in any supported form, cut to [0, 1].

    Examples
    --------
    >>> import scipy.stats
    >>> print(as_prior(scipy.stats.norm(0.5, 0.1)))
    truncnormal(0.5, 0.1)
    """
    from .spelling import parse_prior

    library = type(prior).__module__.partition(".")[0]
    if isinstance(prior, Prior):
        return prior
    if isinstance(prior, str):
        return parse_prior(prior)
    if library == "scipy":
        return _from_scipy(prior)
    if library == "preliz":
        return _from_preliz(prior)
    if library == "pytensor" and prior.owner:
        return _from_pymc(prior)
    if callable(prior) and not isinstance(prior, type):
        return LogDensity(prior)
    raise ValueError(f"{valid.shown(prior)} is not a prior")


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
    if not hasattr(frozen, "dist"):
        name = getattr(frozen, "name", type(frozen).__name__)
        raise ValueError(f"SciPy's {name} is not a frozen distribution such as beta(2, 3)")
    names = (frozen.dist.shapes or "").replace(",", " ").split()
    given = dict(zip([*names, "loc", "scale"], frozen.args, strict=False)) | frozen.kwds
    return family(frozen.dist.name, *[given.pop(name) for name in names], **given)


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


def _shared(library: str, name: str, parameters: list[Any]) -> Prior:
    if name not in _SHARED:
        raise ValueError(f"{library}'s {name} distribution is not supported as a prior")
    if any(value is None for value in parameters):
        raise ValueError(f"{library}'s {name} needs all its parameters to serve as a prior")
    if name != "Dirichlet" and any(np.size(value) != 1 for value in parameters):
        raise ValueError(f"{library}'s {name} has several values of a parameter: give it one")
    return _SHARED[name][1](*(np.squeeze(value).astype(float).tolist() for value in parameters))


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
    attributes = _SHARED[name][0].split() if name in _SHARED else []
    return _shared("PreliZ", name, [getattr(distribution, each, None) for each in attributes])


def _from_pymc(variable: Any) -> Prior:
    op = variable.owner.op
    name = type(op).__name__.removeprefix("PyMC").removesuffix("RV")
    if name in ("Mixture", "MarginalMixture"):
        _, weights, *parts = variable.owner.inputs
        return _mixture("PyMC", _constant(weights), parts)
    if name == "Truncated":
        *inputs, lower, upper = variable.owner.inputs
        whole = op.base_rv_op.make_node(*inputs).default_output()
        return cut(_from_pymc(whole), _constant(lower), _constant(upper))
    if not hasattr(op, "dist_params"):
        raise ValueError(f"PyMC's {variable} is not a distribution made with .dist()")
    name = {"BetaClipped": "Beta", "InvGamma": "InverseGamma", "WeibullBeta": "Weibull"}.get(
        name, name
    )
    parameters = [_constant(parameter) for parameter in op.dist_params(variable.owner)]
    # Where PyTensor's parameters differ from those that PyMC's user writes:
    if name in ("Exponential", "Gamma"):
        parameters[-1] = 1 / parameters[-1]
    if name in ("HalfNormal", "HalfCauchy"):
        parameters = parameters[-1:]
    return _shared("PyMC", name, parameters)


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
