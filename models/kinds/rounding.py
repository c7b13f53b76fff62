"""How far rounding may move a textbook model's log joint: a first-order error analysis.

error ≈ the change when θ moves by its last bits + ε × the size of the terms that cancel
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...problems import Array, Gamma, HalfNormal, LogNormal, Parameter, Prior, TruncatedNormal
from ..building.likelihoods import Likelihood
from ..nuts.target import Values
from ..priors.cases import before_update, case

EPSILON = float(np.finfo(float).eps)
_MARGIN = 4
"""A sum of a few terms, each rounded a few times, is off by up to this many of its last bits."""


def with_rounding(
    log_joint: Callable[[Values], Array], values: Values, parameters: Sequence[Parameter]
) -> tuple[Array, Array]:
    """The log joint at each point, and the error that comes of rounding the point and the sum."""
    # Stepping twice, and comparing the two steps, avoids the leap off a point mass.
    nudged = {
        p.name: np.concatenate([_nudge(values[p.name], k, p.support.upper) for k in range(3)])
        for p in parameters
    }
    joint, once, twice = log_joint(nudged).reshape(3, -1)
    with np.errstate(invalid="ignore"):
        sensitivity = np.nan_to_num(np.abs(twice - once), posinf=0)
    size = np.abs(np.nan_to_num(joint, neginf=0, posinf=0))
    for parameter in parameters:
        if parameter.support.upper == 1 and not parameter.support.simplex:
            # PyMC forms 1 − θ from a θ that it may have rounded.
            complement = 1 - values[parameter.name].reshape(len(joint), -1)
            size += (1 / np.where(complement > 0, complement, 1)).sum(axis=1)
    return joint, sensitivity + 2 * _MARGIN * EPSILON * size


def constants_error(
    likelihood: Likelihood, rows: Array, densities: Sequence[Prior], copies: int = 1
) -> float:
    """The error from the data's log factorials, and from `copies` of each density's constant."""
    error = _MARGIN * EPSILON * likelihood.magnitude(rows)
    for density in densities:
        original, earlier = before_update(density)
        own = EPSILON * _magnitude(original)
        if density is not original:
            own += EPSILON * likelihood.magnitude(earlier[None])
            own += likelihood.normaliser(density).error
        if density is not original or case(original).logp:
            own += likelihood.normaliser(original).error
        error += copies * _MARGIN * own
    return float(error)


def log_gamma_error(x: Any) -> Any:
    """The error in log Γ(x), and in the terms that cancel it."""
    return _MARGIN * EPSILON * _log_gamma_size(x)


def _log_gamma_size(x: Any) -> Any:
    return x * np.log(2 + x)


def _magnitude(prior: Prior) -> float:
    """The size of the large terms that cancel within a log density."""
    match prior:
        case Gamma(alpha, beta):
            return float(_log_gamma_size(alpha) + 2 * alpha * abs(np.log(beta)))
        case LogNormal() | HalfNormal():
            return 0.0
    size = sum(_log_gamma_size(np.abs(number).sum()) for number in case(prior).values())
    if isinstance(prior, TruncatedNormal):
        mu, sigma, lower, upper = prior.mu, prior.sigma, prior.lower, prior.upper
        size += (max(lower - mu, mu - upper, 0) / sigma) ** 2 + (sigma + abs(mu)) / (upper - lower)
    return float(size)


def _nudge(value: Array, steps: int, upper: float) -> Array:
    """Move by as much as rounding may move a value or its log, neighbours in opposite ways."""
    signs = (-1.0) ** np.arange(value.shape[-1]) if value.ndim > 1 else 1
    with np.errstate(divide="ignore"):
        size = np.minimum(2 + np.abs(np.log(value)), 750)  # The least double has a log of −745.
    return np.asarray(np.minimum(value * (1 - steps * 2 * EPSILON * size * signs), upper))
