"""The reparameterised target for rates under one continuous prior: the warped log of each.

With x = log λ, the log density of each is log(prior(λ) λ) + events × x − exposure × λ + log dx/dz.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from ....problems import (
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
from ...priors.cases import before_update
from ..compiled import Density, number
from ..integrals import FINE, ROUNDING, log_integrals
from ..target import Normaliser, Parameters, Probe
from .base import RowTarget, log_slope, probe_points
from .transform import PROBED_SCALES, fit_warp, warp

_LARGEST_LOG = 150.0
"""A rate whose log is no larger in size can be squared without overflow."""


class _PriorNumbers(NamedTuple):
    """The numbers in λ^(shape − 1) exp(−decay λ − (λ/σ)²/2 − ((log λ − mu)/s)²/2).

    In log λ this is log-concave, and so has one peak. Unused factors are flat.
    """

    shape: Any = 0.0
    decay: Any = 0.0
    inverse_sigma: Any = 0.0
    mu: Any = 0.0
    inverse_s: Any = 0.0


def _numbers_of(prior: Prior) -> _PriorNumbers:
    match prior:
        case Gamma(alpha, beta):
            return _PriorNumbers(shape=alpha, decay=beta)
        case LogNormal(mu, sigma):
            return _PriorNumbers(mu=mu, inverse_s=1 / sigma)
        case HalfNormal(sigma):
            return _PriorNumbers(shape=1, inverse_sigma=1 / sigma)
        case Jeffreys():
            return _PriorNumbers(shape=0.5)
    raise ValueError(f"{prior} is not a prior for a rate")


class _RateColumn(NamedTuple):
    """The rows of `data`, which has a column for each rate: its counts and its warp."""

    events: Any
    exposure: Any
    centre: Any = 0.0
    left: Any = 1.0
    right: Any = 1.0

    def matrix(self) -> Array:
        return np.array(np.broadcast_arrays(*self), dtype=float)

    def log_rate(self, z: Any) -> tuple[Any, Any]:
        """log λ, and the log of its slope in z."""
        offset, log_stretch = warp(z, self.left, self.right)
        return self.centre + offset, log_stretch


def _graph(z: Any, data: Any, prior: Any) -> Any:
    numbers = _PriorNumbers(*(number(prior, row) for row in range(len(_PriorNumbers._fields))))
    column = _RateColumn(*(data[row] for row in range(len(_RateColumn._fields))))
    x, log_stretch = column.log_rate(z)
    # The rate is kept finite, so that an unused term is 0 and never 0 × ∞.
    rate = pt.exp(pt.minimum(x, 700))
    squares = (rate * numbers.inverse_sigma) ** 2 + ((x - numbers.mu) * numbers.inverse_s) ** 2
    log_prior = numbers.shape * x - numbers.decay * rate - squares / 2
    log_likelihood = column.events * x - column.exposure * rate
    return log_prior + log_likelihood + log_stretch


class RateTarget(RowTarget):
    """Each group's rate is one component, and one entry of z."""

    def __init__(self, prior: Prior, counts: Array) -> None:
        super().__init__(prior, counts)
        self.size = len(counts)
        original, earlier = before_update(prior)
        events, exposure = (counts + earlier).T
        if not (original.proper or exposure.all()):
            raise NoPosterior(
                f"there is no posterior: {prior} is improper, and there is no exposure"
            )
        self._numbers = _numbers_of(original)
        unwarped = self._density_of(_RateColumn(events, exposure))
        self._columns = _RateColumn(events, exposure, *fit_warp(unwarped, np.zeros(self.size)))
        self.density = self._density_of(self._columns)

    def normaliser(self) -> Normaliser:
        return rate_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        log_rate, _ = self._columns.log_rate(z)
        return Parameters({"rate": np.exp(log_rate)}, {"rate": log_rate})

    def representable(self) -> _RateColumn:
        """The columns, warped so that moderate z give a rate that a double can hold."""
        own = self._columns
        return own._replace(
            centre=own.centre.clip(-_LARGEST_LOG, _LARGEST_LOG),
            left=own.left.clip(*PROBED_SCALES),
            right=own.right.clip(*PROBED_SCALES),
        )

    def probe(self) -> Probe:
        columns, z, normaliser = self.representable(), probe_points(self.size), self.normaliser()
        log_rate, _ = columns.log_rate(z)
        slopes, errors = log_slope(lambda z: columns.log_rate(z)[0], z)
        log_density = self._density_of(columns)(z) - normaliser.log_integral
        log_joint = (log_density - slopes - log_rate).sum(axis=1)
        rounding = ROUNDING * np.abs(log_rate) * (columns.events + self._numbers.shape)
        error = (errors + normaliser.error + rounding).sum(axis=1)

        rate = np.exp(log_rate)
        events, exposure = self._counts.T
        if self.size == 1:
            one = Rate(events[0], exposure[0], self._prior)
            return Probe(one, {"rate": rate[:, 0]}, log_joint, error)
        return Probe(Rates(events, exposure, prior=self._prior), {"rate": rate}, log_joint, error)

    def _density_of(self, columns: _RateColumn) -> Density:
        numbers = np.array(self._numbers, float)[:, None]
        return Density(_graph, columns.matrix(), numbers, z_shape=(1, None), elementwise=True)


@lru_cache(maxsize=1024)
def rate_normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's kernel. Jeffreys' has no integral, and is taken as it stands."""
    if isinstance(prior, Jeffreys):
        return Normaliser(0.0, 0.0, 1.0)
    target = RateTarget(prior, np.zeros((1, 2)))
    (log_integral,), (error,) = log_integrals(target.density, 1, FINE)
    (centre,) = np.exp(target.representable().centre)
    return Normaliser(float(log_integral), float(error), centre)
