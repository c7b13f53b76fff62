"""A distribution from SciPy, PreliZ or PyMC as a claim about one variable."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...analytic.numerics import EPSILON
from ...problems import Array, Parameter
from ...problems.matching import aligned, labelled
from ...problems.validation import shown
from .claim import SINGLE, Claim, strata
from .labels import axis_labels

_LIBRARIES = ("scipy", "preliz", "obverse")


def from_library(claim: Any, parameter: Parameter) -> Claim:
    """`claim` for every entry of `parameter`, or for each along its last axes."""
    if type(claim).__module__.startswith("pytensor"):
        return _from_pymc(claim, parameter.shape)
    if _is_discrete(claim):
        raise ValueError("the distribution is discrete: write point masses with Discrete or Point")
    if not hasattr(claim, "logpdf") or isinstance(claim, type):
        raise ValueError(f"{shown(claim)} is neither a distribution nor a log density")
    if not getattr(claim, "is_frozen", True) or hasattr(claim, "freeze") or callable(claim):
        raise ValueError("the distribution needs its parameters, as in beta(8, 4)")
    claim = _in_our_order(claim, parameter)
    quantile = getattr(claim, "icdf", None) or getattr(claim, "ppf", None)
    if quantile is None or "multivariate" in type(claim).__module__:
        found = _multivariate(claim, parameter.shape)
    else:
        found = _elementwise(claim, quantile, parameter.shape)
    # A subclass may have any density at all, and so may what SciPy makes of one.
    family = getattr(claim, "dist", claim)
    stock = type(family).__module__.startswith(_LIBRARIES) and "Custom" not in type(family).__name__
    numbers = [*getattr(claim, "args", ()), *getattr(claim, "kwds", {}).values()]
    numbers += [getattr(claim, name, None) for name in ("mean", "cov", "loc", "shape", "alpha")]
    epsilon = _precision(*numbers, *getattr(claim, "params", None) or ())
    return replace(found, is_normalised=stock, epsilon=lambda: epsilon)


def _from_pymc(variable: Any, shape: tuple[int, ...]) -> Claim:
    from ...models.user.claim import UserDistribution  # Its maker has imported PyMC.
    from ...models.user.graphs.editing import constants

    pymc = UserDistribution(variable, shape)
    epsilon = _precision(*constants([variable]))
    custom = any("Custom" in kind.__name__ for kind in type(variable.owner.op).__mro__)
    return Claim(
        pymc.log_density,
        lambda count, rng, _: pymc.draw(count, rng).reshape(count, -1),
        is_normalised=not custom,
        epsilon=lambda: epsilon,
    )


def _in_our_order(claim: Any, parameter: Parameter) -> Any:
    """A frozen SciPy distribution keeps a Series that it was given, and so its labels."""
    if not (parameter.shape and hasattr(claim, "kwds")):
        return claim

    def ordered(value: Any) -> Any:
        if labelled("claim", value) is None:
            return value
        return np.array(aligned("claim", value, axis_labels(parameter)[-1]))

    keywords = {name: ordered(value) for name, value in claim.kwds.items()}
    return claim.dist(*map(ordered, claim.args), **keywords)


def _elementwise(claim: Any, quantile: Any, shape: tuple[int, ...]) -> Claim:
    middle = np.asarray(quantile(0.5))
    if middle.size > 1 and middle.shape != shape[len(shape) - middle.ndim :]:
        raise ValueError(f"the distribution has shape {middle.shape}, not {shape}")
    if np.isnan(middle).any():
        raise ValueError("the distribution's parameters are not valid")

    def log_density(rows: Array) -> Array:
        terms = claim.logpdf(rows.reshape(-1, *shape))
        return np.asarray(np.reshape(terms, rows.shape).sum(axis=1))

    def draw(count: int, rng: np.random.Generator, reach: float) -> Array:
        levels = strata(count, math.prod(shape), rng, reach)
        return np.reshape(quantile(levels.reshape(count, *shape)), levels.shape)

    ends = claim.support if hasattr(claim, "support") else (claim.lower, claim.upper)
    ends = ends() if callable(ends) else ends
    lower, upper = (np.broadcast_to(np.squeeze(end), shape).ravel() for end in ends)
    periodic = getattr(getattr(claim, "dist", None), "name", None) == "vonmises"
    return Claim(log_density, draw, lower=lower, upper=upper, periodic=periodic)


def _multivariate(claim: Any, shape: tuple[int, ...]) -> Claim:
    event = np.squeeze(claim.rvs(random_state=np.random.default_rng(0))).shape
    if event != shape[len(shape) - len(event) :]:
        raise ValueError(f"the distribution has shape {event}, not {shape}")
    copies = math.prod(shape) // math.prod(event)

    def at(point: Array) -> float:
        try:
            return float(np.sum(claim.logpdf(point)))
        except ValueError:  # SciPy says thus that a point is outside the support.
            return -np.inf

    def log_density(rows: Array) -> Array:
        each = np.array([at(point) for point in rows.reshape(-1, *event)])
        return np.asarray(each.reshape(-1, copies).sum(axis=1))

    def draw(count: int, rng: np.random.Generator, _: float) -> Array:
        return np.reshape(claim.rvs(size=count * copies, random_state=rng), (count, -1))

    return Claim(log_density, draw)


def _precision(*values: Any) -> float:
    """The relative error in these numbers: that of single precision if any has been through it.

    Such a number fills its 24 bits and has no more. A short one, as 0.5 or 5000 is, lost nothing.
    """
    for value in map(np.asarray, values):
        if value.dtype.kind == "f":
            fractional = value[np.isfinite(value) & (value != np.rint(value))]
            mantissas = np.frexp(fractional)[0].astype(float)
            fit_in_24_bits = not (mantissas * 2**24 % 1).any()
            fit_in_18_bits = not (mantissas * 2**18 % 1).any()
            if fit_in_24_bits and not fit_in_18_bits:
                return SINGLE
    return EPSILON


def _is_discrete(claim: Any) -> bool:
    kinds = {kind.__name__ for kind in type(claim).__mro__}
    has_pmf_too = "ContinuousDistribution" in kinds or "Mixture" in kinds
    return getattr(claim, "kind", None) == "discrete" or (hasattr(claim, "pmf") and not has_pmf_too)
