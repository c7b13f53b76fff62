"""The multivariate Student's t, which stands in for a posterior on the real line."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaincinv, gammaln, ndtri

from ...problems import Array
from ...problems.caching import cached_property
from ..weighted.replicates import effective_size


@dataclass(frozen=True)
class StudentT:
    """The distribution of `centre + factor @ t`, for a standard multivariate t.

    SciPy's `multivariate_t` takes a covariance, and calls it singular when a regression's
    coefficients differ in scale by 1e5. A factor has no such trouble.
    """

    centre: Array
    factor: Array
    degrees_of_freedom: float

    @classmethod
    def around(cls, centre: Array, factor: Array) -> Self:
        """With tails that outlast a posterior's. In many dimensions heavy ones cost too much."""
        return cls(centre, factor, 7 + len(centre))

    @classmethod
    def fitted(cls, z: Array, weights: Array) -> Self:
        """With the mean of weighted points, and as much of their covariance as they can show."""
        mean = weights @ z / weights.sum()
        std = np.sqrt(weights @ (z - mean) ** 2 / weights.sum())
        rough = cls.around(mean, np.diag(np.maximum(std, np.spacing(np.abs(mean) + 1e-100))))
        return rough.refitted(z, weights)

    @cached_property
    def inverse(self) -> Array:
        """The inverse of the factor."""
        return np.linalg.inv(self.factor)

    @cached_property
    def log_volume(self) -> float:
        """The log determinant of the factor."""
        return float(np.linalg.slogdet(self.factor)[1])

    def whitened(self, z: Array) -> Array:
        """Points in the units of this distribution."""
        return np.asarray((z - self.centre) @ self.inverse.T)

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        return standard_log_density(self.whitened(z), self.degrees_of_freedom) - self.log_volume

    def from_uniform(self, uniform: Array) -> Array:
        """Points from rows of the unit cube, whose one extra column sets the radius."""
        half = self.degrees_of_freedom / 2
        radii = np.sqrt(half / gammaincinv(half, uniform[:, -1:]))
        return np.asarray(self.centre + (radii * ndtri(uniform[:, :-1])) @ self.factor.T)

    def widened(self, times: float) -> Self:
        """A wider one with very heavy tails, to bound the weights where this one is too thin."""
        return replace(self, factor=times * self.factor, degrees_of_freedom=3)

    def refitted(self, z: Array, weights: Array) -> Self:
        """Moved to the mean of weighted points, and toward their covariance.

        The old covariance counts for as many points as there are dimensions, which keeps the new
        one positive definite.
        """
        size, count = len(self.centre), effective_size(weights)
        shares, white = weights / weights.sum(), self.whitened(z)
        mean = shares @ white
        centred = (white - mean) * np.sqrt(shares)[:, None]
        covariance = (count * centred.T @ centred + size * np.eye(size)) / (count + size)
        root = np.linalg.cholesky(covariance)
        return self.around(self.centre + self.factor @ mean, self.factor @ root)


def standard_log_density(t: Array, degrees_of_freedom: float) -> Array:
    """The log density of a standard multivariate t, whose dimensions are the last axis."""
    size, nu = t.shape[-1], degrees_of_freedom
    constant = gammaln((nu + size) / 2) - gammaln(nu / 2) - size / 2 * np.log(nu * np.pi)
    squares = np.einsum("...i,...i", t, t)
    return np.asarray(constant - (nu + size) / 2 * np.log1p(squares / nu))
