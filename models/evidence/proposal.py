"""A mixture of multivariate Student's t, to stand in for a posterior on the real line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from ...problems import Array
from ...problems.caching import cached_property

Batched = Callable[[Array], Array]
"""A function of many points, one a row."""

MAX_PARTS = 6
_EM_STEPS = 12
_NARROWEST = 1e-100
"""A scale for draws that never move, so that they fail on their diagnostics and not here."""


@dataclass(frozen=True)
class StudentT:
    """The distribution of `centre + factor @ t`, for a standard multivariate t.

    SciPy's `multivariate_t` takes a covariance, and calls it singular when a regression's
    coefficients differ in scale by 1e5. A factor has no such trouble.
    """

    centre: Array
    factor: Array
    freedom: float

    @classmethod
    def around(cls, centre: Array, factor: Array) -> Self:
        """With tails heavy enough for safety. Its random radius costs more in many dimensions."""
        return cls(centre, factor, 7 + len(centre) / 2)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.factor)

    @cached_property
    def log_volume(self) -> float:
        """The log determinant of the factor."""
        return float(np.linalg.slogdet(self.factor)[1])

    def whitened(self, z: Array) -> Array:
        """Points in the units of this distribution."""
        return np.asarray((z - self.centre) @ self._inverse.T)

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        size, nu = len(self.centre), self.freedom
        constant = gammaln((nu + size) / 2) - gammaln(nu / 2) - size / 2 * np.log(nu * np.pi)
        squares = (self.whitened(z) ** 2).sum(axis=1)
        return np.asarray(constant - self.log_volume - (nu + size) / 2 * np.log1p(squares / nu))

    def gradient(self, z: Array) -> Array:
        """The gradient of the log density at each row."""
        white, nu = self.whitened(z), self.freedom
        pull = (nu + len(self.centre)) / (nu + (white**2).sum(axis=1, keepdims=True))
        return np.asarray(-pull * white @ self._inverse)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws, one a row."""
        radii = np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        white = radii * rng.standard_normal((count, len(self.centre)))
        return np.asarray(self.centre + white @ self.factor.T)

    def matching_moments(self, z: Array, weights: Array) -> Self:
        """Moved toward the mean and covariance of weighted points, as far as their number bears."""
        size, effective = len(self.centre), effective_size(weights)
        mean, covariance = _moments(self.whitened(z), weights)
        # The old covariance counts for about as many points as it takes to estimate a new one.
        trust = effective / (effective + size + size**2 / 20)
        root = np.linalg.cholesky(trust * covariance + (1 - trust) * np.eye(size))
        return self.around(self.centre + self.factor @ mean, self.factor @ root)

    def matching_gradients(self, z: Array, gradients: Array, weights: Array) -> Self:
        """The normal nearest in Fisher divergence (Seyboldt, Carlson and Carpenter's fit).

        Its covariance is the geometric mean of Cov(z) and Cov(gradient)⁻¹. That is exact for a
        normal posterior from size + 1 points, where moments alone need about size² of them.
        """
        ridge = 1e-6 * np.eye(len(self.centre))
        mean, spread = _moments(self.whitened(z), weights)
        slope, steepness = _moments(gradients @ self.factor, weights)
        root = _power(spread + ridge, 1 / 2)
        factor = root @ _power(root @ (steepness + ridge) @ root, -1 / 4)
        centre = mean + factor @ (factor.T @ slope)
        return self.around(self.centre + self.factor @ centre, self.factor @ factor)


@dataclass(frozen=True)
class Proposal:
    """A mixture of `parts`, with `shares` that sum to 1."""

    parts: Sequence[StudentT]
    shares: Array

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        return np.asarray(logsumexp(self._log_terms(z), axis=0))

    def gradient(self, z: Array) -> Array:
        """The gradient of the log density at each row."""
        pairs = zip(self.parts, self.memberships(z), strict=True)
        return np.asarray(sum(share[:, None] * part.gradient(z) for part, share in pairs))

    def memberships(self, z: Array) -> Array:
        """The probability that each point came from each part, shaped (part, point)."""
        return np.asarray(softmax(self._log_terms(z), axis=0))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws, one a row."""
        pairs = zip(self.parts, rng.multinomial(count, self.shares), strict=True)
        return rng.permutation(np.vstack([part.draw(own, rng) for part, own in pairs]))

    def mixed_with(self, other: "Proposal", share: float) -> Self:
        """A mixture that gives `other` this share."""
        shares = np.append((1 - share) * self.shares, share * other.shares)
        return type(self)([*self.parts, *other.parts], shares)

    def refitted(self, z: Array, weights: Array) -> Self:
        """One step of expectation-maximisation on weighted points. An empty part is dropped."""
        own = self.memberships(z) * weights
        kept = np.flatnonzero(own.sum(axis=1) > 1e-6 * own.sum()).tolist()
        parts = [self.parts[k].matching_moments(z, own[k]) for k in kept]
        return type(self)(parts, own[kept].sum(axis=1) / own[kept].sum())

    @np.errstate(all="ignore")
    def matching_gradients(self, z: Array, gradients: Array, weights: Array) -> Self:
        """Each part that has points enough, fitted to the gradients at them."""
        weights = np.where(np.isfinite(gradients).all(axis=1), weights, 0)
        own, gradients = self.memberships(z) * weights, np.nan_to_num(gradients, posinf=0, neginf=0)
        parts = [
            part.matching_gradients(z, gradients, mine)
            if (mine > 1e-6 * weights.max()).sum() > 3 * z.shape[1]
            else part
            for part, mine in zip(self.parts, own, strict=True)
        ]
        shares = own.sum(axis=1) + 1e-6 * own.sum()
        return type(self)(parts, shares / shares.sum())

    def refined(self, z: Array, weights: Array, rng: np.random.Generator) -> Self:
        """With more parts, to follow a skew or a funnel, if there are points enough to fit them.

        On a few skewed parameters they double the ESS, and halve the variance of a bridge.
        """
        size = z.shape[1]
        count = min(int(effective_size(weights) / (100 + 4 * size**2)), MAX_PARTS)
        if count <= len(self.parts):
            return self.refitted(z, weights)
        seeds = z[rng.choice(len(z), count - len(self.parts), p=weights / weights.sum())]
        owners = [self.parts[k] for k in self.memberships(seeds).argmax(axis=0)]
        new = [
            StudentT.around((seed + owner.centre) / 2, owner.factor)
            for seed, owner in zip(seeds, owners, strict=True)
        ]
        found = self.mixed_with(evenly(new), len(new) / count)
        for _ in range(_EM_STEPS):
            found = found.refitted(z, weights)
        return found

    def _log_terms(self, z: Array) -> Array:
        return np.log(self.shares)[:, None] + [part.log_density(z) for part in self.parts]


def evenly(parts: Sequence[StudentT]) -> Proposal:
    """A mixture with equal shares."""
    return Proposal(parts, np.full(len(parts), 1 / len(parts)))


def fitted_to(z: Array, gradient: Batched | None, rng: np.random.Generator) -> Proposal:
    """Fit draws. Moments follow a skew where draws abound, and gradients need only a few."""
    equal = np.ones(len(z))
    rough = evenly([StudentT.around(z.mean(axis=0), np.diag(z.std(axis=0) + _NARROWEST))])
    if gradient:
        rough = rough.matching_gradients(z, gradient(z), equal)
    by_moments = rough.refitted(z, equal).refined(z, equal, rng)
    return rough.mixed_with(by_moments, 0.8 if len(by_moments.parts) > 1 else 0.5)


def effective_size(weights: Array) -> float:
    """Kish's effective sample size of weighted independent points."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    shares = weights / weights.sum()
    mean = shares @ points
    centred = (points - mean) * np.sqrt(shares)[:, None]
    return mean, centred.T @ centred


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.maximum(values, 1e-15 * values.max()) ** exponent @ vectors.T)
