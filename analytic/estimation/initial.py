"""The distribution from which tempering starts: independent, wide, and with a known integral."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from ...problems import Array
from .modes import LaplaceFit
from .real_density import RealDensity


@dataclass(frozen=True)
class InitialDistribution:
    """A logistic distribution for each column, cut to its range and rounded if it is discrete.

    It stands in for the prior, which may be flat or unknown. Its log is concave, so a posterior
    far out in its tail is reached by a steady drift and not by a jump.
    """

    centres: Array
    scales: Array
    is_discrete: Array
    levels: Array
    """The CDF at the two ends of each column's range."""

    @classmethod
    def over(cls, density: RealDensity, peaks: Sequence[LaplaceFit]) -> Self:
        """Over the range of the prior, and out to every peak that is known."""
        centres = density.wide.centre
        # A logistic's sd is 1.81 times its scale, so this is a quarter wider than the prior.
        scales = 0.7 * density.wide.factor.diagonal()
        for peak in peaks:
            scales = np.maximum(scales, np.abs(peak.shape.centre - centres) / 3)
        ends = np.full((2, density.dimension), [[-np.inf], [np.inf]])
        ends[:, density.is_discrete] = density.discrete_ranges + np.array([[-0.5], [0.5]])
        return cls(centres, scales, density.is_discrete, expit((ends - centres) / scales))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent rows."""
        levels = rng.uniform(self.levels[0], self.levels[1], (count, len(self.centres)))
        z = self.centres + self.scales * logit(levels)
        return np.asarray(np.where(self.is_discrete, np.rint(z), z))

    def log_density(self, z: Array) -> Array:
        """The log density at each row, in which a whole number has its probability."""
        t = np.abs(z - self.centres) / self.scales
        terms = -t - 2 * np.log1p(np.exp(-t)) - np.log(self.scales)
        terms[:, self.is_discrete] = self.log_masses(z[:, self.is_discrete], self.is_discrete)
        return np.asarray(terms.sum(axis=1) - np.log(self.levels[1] - self.levels[0]).sum())

    def log_masses(self, numbers: Array, columns: Array | int) -> Array:
        """The log probability of whole numbers in these columns, before the cut to their range."""
        t = np.abs(numbers - self.centres[columns]) / self.scales[columns]
        half = 0.5 / self.scales[columns]
        # σ(b) − σ(a) = σ(b) σ(−a) (1 − exp(a − b)), which keeps its digits in a tail.
        return np.asarray(log_expit(t + half) + log_expit(half - t) + np.log(-np.expm1(-2 * half)))

    def gradient(self, z: Array) -> Array:
        """The gradient of the log density in the continuous columns."""
        return np.asarray(-np.tanh((z - self.centres) / (2 * self.scales)) / self.scales)
