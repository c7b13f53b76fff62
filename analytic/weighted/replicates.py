"""Weighted draws in independent replicates, whose spread is the error of every estimate.

Replicate r has weights w that average to an unbiased estimate Zᵣ of the evidence. With Sᵣ the
average of w f in it, the posterior mean of f is the ratio μ = Σ Sᵣ / Σ Zᵣ. By the delta method,

    se(μ)² = R / (R − 1) × Σ (Sᵣ − μ Zᵣ)² / (Σ Zᵣ)².

That holds whatever ties the draws within a replicate: quasi-random points, a shared
hyperparameter or a common ancestor.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtri, logsumexp, softmax

from ...problems import Array
from ...problems.caching import cached_property

Method = Literal["importance sampling", "tempering", "exact"]

REPLICATES = 16
"""With 15 degrees of freedom, ±1.96 standard errors cover 93% of the time."""
_RAREST = 0.02
"""The ESS of a rarer event is too noisy to use."""


class MeasuredMean(NamedTuple):
    """An estimate whose error over `se` follows Student's t with `degrees_of_freedom`."""

    value: Array
    se: Array
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class Replicates:
    """Weighted draws from a posterior: `REPLICATES` blocks of equally many rows."""

    method: Method
    points: Array
    """A row for each draw, in the variables' own units."""
    log_weights: Array
    """Their exponentials average to the integral of prior × likelihood."""

    @cached_property
    def weights(self) -> Array:
        """The weights, scaled to sum to 1."""
        return np.asarray(softmax(self.log_weights))

    @property
    def log_integral(self) -> float:
        """log ∫ prior × likelihood."""
        return float(logsumexp(self.log_weights)) - math.log(len(self.log_weights))

    @property
    def log_integral_se(self) -> float:
        """Its standard error."""
        return float(self._shares.std(ddof=1) * math.sqrt(REPLICATES))

    @property
    def least_log_integral(self) -> float:
        """The second lowest replicate's estimate, which heavy-tailed weights can only lower."""
        return self.log_integral + float(np.log(REPLICATES * np.sort(self._shares)[1]))

    @property
    def degrees_of_freedom(self) -> float:
        """One fewer than the replicates, of which one with little weight counts for less."""
        return effective_size(self._shares) - 1

    def mean(self, values: Array) -> MeasuredMean:
        """The posterior mean of `values`, which has a row for each draw and any further axes."""
        weights = self.weights.reshape(REPLICATES, 1, -1)
        blocks = np.reshape(values, (REPLICATES, weights.shape[2], -1))
        sums = (weights @ blocks)[:, 0]
        return self._ratio(sums.reshape(REPLICATES, *np.shape(values)[1:]))

    def mean_products(self, first: Array, second: Array) -> MeasuredMean:
        """The mean of each column of `first` times each of `second`, without storing them all."""
        weighted = (first * self.weights[:, None]).reshape(REPLICATES, -1, first.shape[1])
        blocks = second.reshape(REPLICATES, -1, second.shape[1])
        return self._ratio(weighted.transpose(0, 2, 1) @ blocks)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Equally likely points, in random order. Systematic resampling repeats the fewest."""
        return np.asarray(self.points[rng.permutation(resample(self.weights, count, rng))])

    def thinned(self, count: int, rng: np.random.Generator) -> "Replicates":
        """`count` equally likely points from each replicate, which share out its weight."""
        blocks = self.log_weights.reshape(REPLICATES, -1)
        rows = [
            index * len(block) + resample(softmax(block.clip(-1e300)), count, rng)
            for index, block in enumerate(blocks)
        ]
        log_means = logsumexp(blocks, axis=1) - math.log(blocks.shape[1])
        return Replicates(self.method, self.points[np.concatenate(rows)], log_means.repeat(count))

    @cached_property
    def ess(self) -> float:
        """How many independent draws would place the worst scalar as well as these do."""
        centre = self.weights @ self.points
        std = np.sqrt(self.weights @ (self.points - centre) ** 2)
        sizes = [effective_size(self.weights)]
        # The side of a value on which a scalar lies has a variance, however heavy its tails are.
        for score in (-1.5, 0, 1.5):
            above = self.mean(self.points > centre + score * std)
            variance = above.value * (1 - above.value)
            seen = (variance > _RAREST) & (above.se > 0)
            sizes += (variance[seen] / above.se[seen] ** 2).tolist()
        # Of many measured variances the largest is too large, by about this quantile of χ².
        degrees = max(self.degrees_of_freedom, 1)
        chance = float(chdtri(degrees, 1 / (len(sizes) + 1))) / degrees
        return min(sizes[0], min(sizes) * max(chance, 1))

    @cached_property
    def pareto_k(self) -> float:
        """Hill's estimate of k in P(weight > w) ∝ w^(−1/k), from the largest √n of n weights.

        Above 1/2 the weights have no variance, and above 0.7 their mean converges too slowly to
        use. Unlike a fitted shape, it is near 0 for nearly equal weights.
        """
        count = math.isqrt(len(self.log_weights))
        largest = np.sort(np.partition(self.log_weights, -count)[-count:])
        return float(np.mean(largest[1:] - largest[0])) if largest[0] > -np.inf else math.inf

    @cached_property
    def _shares(self) -> Array:
        """Each replicate's share of the weight."""
        return np.asarray(self.weights.reshape(REPLICATES, -1).sum(axis=1))

    def _ratio(self, sums: Array) -> MeasuredMean:
        mean = sums.sum(axis=0)
        residuals = sums - np.multiply.outer(self._shares, mean)
        degrees = max(self.degrees_of_freedom, 1e-9)
        variance = (residuals**2).sum(axis=0) * (degrees + 1) / degrees
        return MeasuredMean(mean, np.sqrt(variance), degrees)


def effective_size(weights: Array) -> float:
    """Kish's effective sample size of independent weighted points, (Σ w)² / Σ w²."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices in proportion to weights that sum to 1, by systematic resampling."""
    levels = (np.arange(count) + rng.random()) / count
    cumulative = weights.cumsum()
    return np.asarray(np.searchsorted(cumulative, levels * cumulative[-1]))
