"""The PyMC case for each continuous prior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...problems import (
    Array,
    Beta,
    Dirichlet,
    Family,
    Gamma,
    HalfNormal,
    Jeffreys,
    LogDensity,
    LogisticNormal,
    LogitNormal,
    LogNormal,
    Piecewise,
    Prior,
    TruncatedNormal,
    Uniform,
    Updated,
)
from .black_box import BlackBox

PLAIN = (Beta, TruncatedNormal, LogitNormal, Dirichlet, Gamma, LogNormal, HalfNormal)
"""The priors whose numbers go to PyMC just as they are."""


@dataclass(frozen=True)
class Case:
    """A prior in PyMC's terms. Numbers stand apart from code, so that code is compiled once."""

    numbers: Mapping[str, Any]
    dist: Callable[..., Any] | None = None
    """Takes the numbers, and gives a PyMC distribution."""
    logp: Callable[..., Any] | None = None
    """Where PyMC has none: takes θ and the numbers, and gives a log density up to a constant."""
    support: tuple[float, float] = (0.0, 1.0)
    landmarks: Any = ()
    """Values of θ near which a narrow peak may hide."""

    def values(self) -> list[Array]:
        """The numbers as doubles."""
        return [np.asarray(number, dtype=np.float64) for number in self.numbers.values()]


def case(prior: Prior) -> Case:
    """How PyMC expresses `prior`."""
    numbers: dict[str, Any]
    match prior:
        case Uniform(lower, upper):
            return Case(vars(prior), pm.Uniform.dist, support=(lower, upper))
        case Beta(alpha, beta, 0, 1):
            return Case({"alpha": alpha, "beta": beta}, pm.Beta.dist)
        case Beta(alpha, beta, lower, upper):
            return Case({"alpha": alpha, "beta": beta}, logp=_beta, support=(lower, upper))
        case TruncatedNormal(_, _, lower, upper):
            return Case(vars(prior), pm.TruncatedNormal.dist, support=(lower, upper))
        case LogitNormal():
            return Case(vars(prior), pm.LogitNormal.dist)
        case Piecewise(x, density):
            numbers = {"x": x, "density": np.divide(density, max(density))}
            return Case(numbers, logp=_lines, support=(x[0], x[-1]), landmarks=x)
        case Family("beta", (a, b), loc, scale):
            numbers = {"a": a, "b": b, "start": loc, "end": loc + scale}
            return Case(numbers, logp=_stretched_beta, support=prior.support)
        case Family(name, shapes, loc, scale):
            numbers = dict(zip(("loc", "scale", "a"), (loc, scale, *shapes), strict=False))
            # These points are close together near `loc`, and reach 2e8 scales from it.
            near = loc + scale * max(shapes, default=1) * np.sinh(np.linspace(-20, 20, 801))
            return Case(numbers, logp=_Shifted(name), support=prior.support, landmarks=near)
        case LogDensity(_, lower, upper):
            prior(np.empty(0))  # This raises if the function has changed.
            return Case({}, logp=BlackBox(prior), support=(lower, upper), landmarks=prior.scan())
        case Dirichlet(alpha):
            return Case({"alpha": alpha}, _dirichlet)
        case LogisticNormal(mu):
            return Case({"mu": mu, "cov": prior.covariance()}, _logistic_normal)
        case Gamma():
            return Case(vars(prior), pm.Gamma.dist, support=(0, np.inf))
        case LogNormal():
            return Case(vars(prior), pm.LogNormal.dist, support=(0, np.inf))
        case HalfNormal():
            return Case(vars(prior), pm.HalfNormal.dist, support=(0, np.inf))
        case Jeffreys():
            return Case({}, logp=lambda rate: -pt.log(rate) / 2, support=(0, np.inf))
    raise ValueError(f"the prior {prior} has no PyMC case")


def before_update(prior: Prior) -> tuple[Any, Array]:
    """A density as it first was, and the data that have since been folded into it, or 0."""
    if isinstance(prior, Updated):
        return prior.prior, np.array(prior.data, dtype=float)
    return prior, np.zeros(())


def _dirichlet(alpha: Any, **shape: Any) -> Any:
    return pm.Dirichlet.dist(alpha, **shape)


def _beta(theta: Any, alpha: Any, beta: Any) -> Any:
    return pm.logp(pm.Beta.dist(alpha, beta), theta)


def _stretched_beta(theta: Any, a: Any, b: Any, start: Any, end: Any) -> Any:
    # Rescaling θ for pm.Beta would round away the distance to the upper end.
    return (a - 1) * pt.log(theta - start) + (b - 1) * pt.log(end - theta)


def _lines(theta: Any, x: Any, density: Any) -> Any:
    """The log of the straight lines between the points (x, density)."""
    x, density = pt.as_tensor(x), pt.as_tensor(density)
    i = pt.clip(pt.searchsorted(x, theta.ravel()) - 1, 0, x.size - 2).reshape(theta.shape)
    height = density[i] * (x[i + 1] - theta) + density[i + 1] * (theta - x[i])
    return pt.log(height / (x[i + 1] - x[i]))


# SciPy's families in their standard form, y = (θ − loc) / scale.
_STANDARD: dict[str, Callable[..., Any]] = {
    "cauchy": lambda one: pm.Cauchy.dist(0, one),
    "expon": lambda one: pm.Exponential.dist(one),
    "gamma": lambda one, a: pm.Gamma.dist(a, one),
    "gumbel_r": lambda one: pm.Gumbel.dist(0, one),
    "invgamma": lambda one, a: pm.InverseGamma.dist(a, one),
    "invgauss": lambda one, a: pm.Wald.dist(mu=a, lam=one),
    "laplace": lambda one: pm.Laplace.dist(0, one),
    "logistic": lambda one: pm.Logistic.dist(0, one),
    "lognorm": lambda one, a: pm.LogNormal.dist(0, a),
    "moyal": lambda one: pm.Moyal.dist(0, one),
    "pareto": lambda one, a: pm.Pareto.dist(a, one),
    "t": lambda one, a: pm.StudentT.dist(a, mu=0, sigma=one),
    "weibull_min": lambda one, a: pm.Weibull.dist(a, one),
}


@dataclass(frozen=True)
class _Shifted:
    name: str

    def __call__(self, theta: Any, loc: Any, scale: Any, **shapes: Any) -> Any:
        y = (theta - loc) / scale
        one = np.float64(1)  # PyMC 5 would hold a plain 1 in 8 bits.
        if self.name == "skewnorm":  # PyMC's own underflows to −inf eight sd out.
            normal = pm.Normal.dist(0, one)
            return pm.logp(normal, y) + pm.logcdf(normal, shapes["a"] * y)
        return pm.logp(_STANDARD[self.name](one, **shapes), y)


def _logistic_normal(mu: Any, cov: Any, **shape: Any) -> Any:
    def logp(theta: Any, mu: Any, cov: Any) -> Any:
        # The log ratios to the last face are normal, and Π θ is their Jacobian.
        shared = cov[..., :-1, -1, None] + cov[..., None, -1, :-1] - cov[..., -1, -1, None, None]
        ratios = pm.MvNormal.dist(mu[..., :-1] - mu[..., -1, None], cov[..., :-1, :-1] - shared)
        logs = pt.log(theta)
        return pm.logp(ratios, logs[..., :-1] - logs[..., -1, None]) - logs.sum(-1)

    def random(mu: Array, cov: Array, rng: np.random.Generator, size: Any) -> Array:
        scores = rng.multivariate_normal(mu.ravel(), cov.reshape(mu.size, -1), size)
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, -1, keepdims=True)))

    return pm.CustomDist.dist(
        mu,
        cov,
        logp=logp,
        random=random,
        support_point=lambda rv, size, mu, cov: pt.special.softmax(mu, axis=-1),
        signature="(k),(k,k)->(k)",
        class_name="LogisticNormal",
        **shape,
    )
