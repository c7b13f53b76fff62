"""A Student's t whose coordinates are skewed by Yeo and Johnson's power transform.

    y = ((1 + s)^λ − 1) / λ for s ≥ 0,    y = −((1 − s)^(2 − λ) − 1) / (2 − λ) for s < 0,

where s is a coordinate in standard units, and the vector of y follows a t. At λ = 3/2 a normal's
left tail becomes exponential, as is that of the log of any scale whose prior reaches 0.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...problems import Array
from ..weighted.replicates import effective_size
from .student import StudentT

_SKEWNESS_PER_POWER = 1.84
"""Near λ = 1 the skewness of s is (1 − λ) times this, which is 3 E[1 / (1 + |s|)] for a normal."""
_MAX_BEND = 0.55
"""The most that λ differs from 1: a little past the 1/2 at which a normal's tail is exponential."""
_PRIOR_POINTS = 50
"""A skewness from this many points is half noise, and is halved."""


@dataclass(frozen=True)
class PowerTransform:
    """The map from z to y."""

    mean: Array
    std: Array
    powers: Array

    @classmethod
    def fitted(cls, z: Array, weights: Array) -> Self:
        """The one that takes out the skewness of weighted points."""
        shares, count = weights / weights.sum(), effective_size(weights)
        mean = shares @ z
        std = np.sqrt(shares @ (z - mean) ** 2) + np.spacing(np.abs(mean) + 1e-100)
        s = (z - mean) / std
        skewness = shares @ (s * s * s) * count / (count + _PRIOR_POINTS)
        return cls(mean, std, 1 - np.clip(skewness / _SKEWNESS_PER_POWER, -_MAX_BEND, _MAX_BEND))

    def __call__(self, z: Array) -> tuple[Array, Array]:
        """Each row's y, and the log Jacobian."""
        s = (z - self.mean) / self.std
        powers, logs = np.where(s < 0, 2 - self.powers, self.powers), np.log1p(np.abs(s))
        log_jacobian = ((powers - 1) * logs).sum(axis=1) - np.log(self.std).sum()
        return np.copysign(np.expm1(powers * logs) / powers, s), log_jacobian

    def inverse(self, y: Array) -> Array:
        """Each row's z."""
        powers = np.where(y < 0, 2 - self.powers, self.powers)
        s = np.copysign(np.expm1(np.log1p(powers * np.abs(y)) / powers), y)
        return np.asarray(self.mean + self.std * s)


@dataclass(frozen=True)
class SkewedT:
    """The distribution of z for which y follows `inner`. `plain` is the nearest with no skew."""

    transform: PowerTransform
    inner: StudentT
    plain: StudentT

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        y, log_jacobian = self.transform(z)
        return np.asarray(self.inner.log_density(y) + log_jacobian)

    def from_uniform(self, uniform: Array) -> Array:
        """Points from rows of the unit cube."""
        return self.transform.inverse(self.inner.from_uniform(uniform))

    def widened(self, times: float) -> Self:
        """A wider one with very heavy tails."""
        return replace(self, inner=self.inner.widened(times))


AnyStudentT = StudentT | SkewedT


def unskewed(component: AnyStudentT) -> StudentT:
    """The plain t that has about the component's mean and covariance."""
    return component if isinstance(component, StudentT) else component.plain


def refitted(component: AnyStudentT, z: Array, weights: Array) -> AnyStudentT:
    """Refitted to weighted points: with a skew, unless that bends a narrow ridge and fits worse."""
    held = weights > 1e-9 * weights.max()
    z, weights = z[held], weights[held]
    plain = unskewed(component).refitted(z, weights)
    if effective_size(weights) < _PRIOR_POINTS:
        return plain
    transform = PowerTransform.fitted(z, weights)
    start = StudentT.around(np.zeros(z.shape[1]), plain.factor / transform.std[:, None])
    skewed = SkewedT(transform, start.refitted(transform(z)[0], weights), plain)
    gain = weights @ (skewed.log_density(z) - plain.log_density(z))
    return skewed if gain > 0 else plain
