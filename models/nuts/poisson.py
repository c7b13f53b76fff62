"""The reparameterised target for rates under one continuous prior: the warped log of each."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from ...problems import (
    Array,
    Gamma,
    HalfNormal,
    Jeffreys,
    LogNormal,
    NoPosterior,
    Prior,
    Rate,
    Rates,
)
from ..priors.cases import before_update
from .compiled import Density, number
from .integrals import FINE, log_integrals
from .target import Normaliser, Parameters, Probe, RowTarget, log_slope, probe_points
from .transform import fit_warp, warp

EVENTS, EXPOSURE, CENTRE, LEFT, RIGHT = range(5)
_LARGEST_LOG = 150.0
"""A rate whose log is no larger in size can be squared without overflow."""


class _Coefficients(NamedTuple):
    """The numbers in λ^(shape − 1) exp(−decay λ − (λ/σ)²/2 − ((log λ − mu)/s)²/2).

    In log λ this is log-concave, and so has one peak. Unused factors are flat.
    """

    shape: Any = 0.0
    decay: Any = 0.0
    inverse_sigma: Any = 0.0
    mu: Any = 0.0
    inverse_s: Any = 0.0


def _kernel(prior: Prior) -> _Coefficients:
    match prior:
        case Gamma(alpha, beta):
            return _Coefficients(shape=alpha, decay=beta)
        case LogNormal(mu, sigma):
            return _Coefficients(mu=mu, inverse_s=1 / sigma)
        case HalfNormal(sigma):
            return _Coefficients(shape=1, inverse_sigma=1 / sigma)
        case Jeffreys():
            return _Coefficients(shape=0.5)
    raise ValueError(f"{prior} is not a prior for a rate")


def _graph(z: Any, data: Any, prior: Any) -> Any:
    kernel = _Coefficients(*(number(prior, row) for row in range(len(_Coefficients._fields))))
    offset, log_stretch = warp(z, data[LEFT], data[RIGHT])
    x = data[CENTRE] + offset
    # Capped, so that an unused term is 0 and never 0 × ∞.
    rate = pt.exp(pt.minimum(x, 700))
    log_prior = kernel.shape * x - kernel.decay * rate
    log_prior -= (
        (rate * kernel.inverse_sigma) ** 2 + ((x - kernel.mu) * kernel.inverse_s) ** 2
    ) / 2
    log_likelihood = data[EVENTS] * x - data[EXPOSURE] * rate
    return log_prior + log_likelihood + log_stretch


class RateTarget(RowTarget):
    """Each group's rate is one component, and one entry of z."""

    def __init__(self, prior: Prior, counts: Array) -> None:
        super().__init__(prior, counts)
        self.size = len(counts)
        original, earlier = before_update(prior)
        if not (original.proper or (counts + earlier)[:, 1].all()):
            raise NoPosterior(
                f"there is no posterior: {prior} is improper, and there is no exposure"
            )
        data = np.vstack([(counts + earlier).T, np.outer([0, 1, 1], np.ones(self.size))])
        numbers = np.array(_kernel(original), float)[:, None]
        unwarped = Density(_graph, data, numbers, (1, None), elementwise=True)
        fitted = fit_warp(unwarped, np.zeros(self.size))
        self.density = replace(unwarped, data=np.vstack([data[:CENTRE], fitted]))

    def normaliser(self) -> Normaliser:
        return rate_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        log_rate = _log_rate(z, self.density.data)
        return Parameters({"rate": np.exp(log_rate)}, {"rate": log_rate})

    def probe(self) -> Probe:
        data, z, normaliser = self.density.data.copy(), probe_points(self.size), self.normaliser()
        data[CENTRE] = data[CENTRE].clip(-_LARGEST_LOG, _LARGEST_LOG)
        data[LEFT:] = data[LEFT:].clip(1e-7, 1)
        log_rate = _log_rate(z, data)
        slopes, errors = log_slope(lambda z: _log_rate(z, data), z)
        log_density = replace(self.density, data=data)(z) - normaliser.log_integral
        log_joint, rate = (log_density - slopes - log_rate).sum(1), np.exp(log_rate)
        rounding = 1e-15 * np.abs(log_rate) * (data[EVENTS] + self.density.prior[0])
        error = (errors + normaliser.error + rounding).sum(1)
        events, exposure = self._counts.T
        if self.size == 1:
            one = Rate(events[0], exposure[0], self._prior)
            return Probe(one, {"rate": rate[:, 0]}, log_joint, error)
        return Probe(Rates(events, exposure, prior=self._prior), {"rate": rate}, log_joint, error)


def _log_rate(z: Array, data: Array) -> Array:
    return np.asarray(data[CENTRE] + warp(z, data[LEFT], data[RIGHT])[0])


@lru_cache(maxsize=1024)
def rate_normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's kernel. Jeffreys' has no integral, and is taken as it stands."""
    if isinstance(prior, Jeffreys):
        return Normaliser(0.0, 0.0, 1.0)
    density = RateTarget(prior, np.zeros((1, 2))).density
    (log_integral,), (error,) = log_integrals(density, 1, FINE)
    centre = np.exp(density.data[CENTRE, 0].clip(-_LARGEST_LOG, _LARGEST_LOG))
    return Normaliser(float(log_integral), float(error), centre)
