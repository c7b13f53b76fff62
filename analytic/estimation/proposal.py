"""A proposal: a mixture of skewed Student's t, drawn from by randomised quasi-Monte Carlo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from ...problems import Array
from .skewed import AnyStudentT, refitted, unskewed

_SOBOL_BITS = 30
"""SciPy's default. Half of the last bit is added, so that no point is 0."""


@dataclass(frozen=True)
class Proposal:
    """A mixture of `components`, with `shares` that sum to 1."""

    components: Sequence[AnyStudentT]
    shares: Array

    @classmethod
    def evenly(cls, components: Sequence[AnyStudentT]) -> Self:
        """A mixture with equal shares."""
        return cls(components, np.full(len(components), 1 / len(components)))

    def mixed_with(self, other: "Proposal", share: float) -> Self:
        """A mixture that gives `other` this share."""
        shares = np.append((1 - share) * self.shares, share * other.shares)
        return type(self)([*self.components, *other.components], shares)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Randomised quasi-Monte Carlo points, and the log density that they were drawn from.

        Each component takes a run of one scrambled Sobol sequence. Runs that are multiples of a
        power of two are evenly spread themselves, so the shares are rounded to such lengths.
        """
        runs = min(count, 128)
        ends = np.floor(runs * self.shares.cumsum() + rng.uniform(1e-9, 1 - 1e-9)).astype(int)
        counts = np.diff(ends, prepend=0) * (count // runs)
        size = len(unskewed(self.components[0]).centre)
        blocks = np.split(sobol(count, size + 1, rng), counts.cumsum()[:-1])
        pairs = zip(self.components, blocks, strict=True)
        z = np.vstack([component.from_uniform(block) for component, block in pairs])
        with np.errstate(divide="ignore"):
            return z, replace(self, shares=counts / count).log_density(z)

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        return np.asarray(logsumexp(self._log_terms(z), axis=0))

    def memberships(self, z: Array) -> Array:
        """The probability that each point came from each component, shaped (component, point)."""
        return np.asarray(softmax(self._log_terms(z), axis=0))

    def refitted(self, z: Array, weights: Array) -> Self:
        """One step of expectation-maximisation on weighted points. It drops empty components."""
        own = self.memberships(z) * weights
        own_totals = own.sum(axis=1)
        kept = np.flatnonzero(own_totals > 1e-6 * own_totals.sum()).tolist()
        components = [refitted(self.components[k], z, own[k]) for k in kept]
        return type(self)(components, own_totals[kept] / own_totals[kept].sum())

    def _log_terms(self, z: Array) -> Array:
        return np.log(self.shares)[:, None] + [
            component.log_density(z) for component in self.components
        ]


def sobol(count: int, size: int, rng: np.random.Generator) -> Array:
    """`count` scrambled Sobol points, a power of two, strictly inside the unit cube."""
    from scipy.stats import qmc  # slow to import, and `solve` has no use for it

    points = qmc.Sobol(size, bits=_SOBOL_BITS, seed=rng).random(count)
    return np.asarray(points + 2.0 ** -(_SOBOL_BITS + 1))
