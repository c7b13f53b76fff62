"""A mixture's posterior is the mixture of its components' posteriors, reweighted by evidence.

    prior       Σ w_j p_j
    evidence    Z = Σ w_j Z_j
    posterior   Σ (w_j Z_j / Z) p_j(· | data)

This holds for any likelihood, so the coin, the die and the rate all use it.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .. import problems as priors
from ..problems import Array, Prior, components
from . import distributions as dist
from .numerics.special import log_sum
from .simplex.joint import SimplexMixture

Rule = Callable[..., tuple[Any, Any]]
"""Bayes' rule for one likelihood: (prior, *data) ↦ (log evidence, posterior)."""

Mixed = TypeVar("Mixed", dist.MixtureDistribution, SimplexMixture)


def prior_distribution(prior: Prior, convert: Callable[[Prior], Any]) -> dist.MixtureDistribution:
    """A mixture, a discrete prior or a point as a distribution. A point stays a number."""
    weights, parts = zip(*components(prior), strict=True)
    converted = [part.value if isinstance(part, priors.Point) else convert(part) for part in parts]
    return dist.MixtureDistribution(np.log(weights), converted)


def as_written(prior: Prior) -> list[tuple[float, Prior]]:
    """The weighted components of a mixture or a discrete prior; none for any other."""
    match prior:
        case priors.Mixture(weights, parts):
            return list(zip(weights, parts, strict=True))
        case priors.Discrete(values, weights):
            return [
                (weight, priors.Point(value)) for weight, value in zip(weights, values, strict=True)
            ]
    return []


def observe(prior: Mixed, rule: Rule, *data: Any) -> tuple[float, Mixed]:
    """The log evidence and the posterior of a mixture, from those of its components."""
    parts: list[Any] = list(prior.components)
    log_evidences = np.empty(len(parts))
    # A discrete prior may have thousands of points, so they meet the data as one array.
    is_point = np.array([isinstance(part, float) for part in parts])
    points = [part for part in parts if isinstance(part, float)]
    if points:
        log_evidences[is_point] = rule(np.array(points), *data)[0]
    for index in np.flatnonzero(~is_point):
        log_evidences[index], parts[index] = rule(parts[index], *data)
    posterior = type(prior)(prior.log_weights + log_evidences, parts)
    return posterior.log_total, posterior


def log_evidences(prior: Any, rule: Rule, *data: Any) -> Array:
    """The log evidence of each entry of arrays of data, under one prior for a scalar."""
    match prior:
        case dist.MixtureDistribution():
            total = np.full(np.broadcast(*data).shape, -np.inf)
            for weight, part in zip(prior.log_weights, prior.components, strict=True):
                if weight > -np.inf:
                    total = log_sum([total, weight + log_evidences(part, rule, *data)])
            return total
        case dist.Numerical():
            rows = np.broadcast(*data)
            return np.reshape([rule(prior, *row)[0] for row in rows], rows.shape)
    return np.asarray(rule(prior, *data)[0])
