"""Each scalar's draws as normal scores z = Φ⁻¹(F(draw)), where F is the reference's CDF.

If the draws are right, z is standard normal, whatever the posterior's shape.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ...analytic import Posterior
from ...analytic.distributions import Distribution, RoundedDraws, normal_scores
from ...analytic.posterior import Coordinate
from ...models.health import normal_ranks
from ...problems import Array
from ..reference import Reference
from ..samples import Samples

_KNOTS = np.linspace(-4, 4, 401)
"""The scores at which weighted draws are tabulated. Further out, too few of them lie."""


@dataclass(frozen=True)
class Tabulated:
    """One scalar's distribution, as importance sampling estimates it."""

    quantiles: Array
    moments: tuple[float, float]
    worth: float
    """The number of independent draws that would estimate it as well."""

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        """From draws, and weights that sum to 1."""
        order = np.argsort(values)
        below = weights[order].cumsum() - weights[order] / 2
        mean, z = float(weights @ values), ndtri(below.clip(1e-9, 1 - 1e-9))
        # The variance of a weighted mean of f is Σ w² f², here for the f that are tested.
        variance = max(weights[order] ** 2 @ f for f in (z**0, z**2, (z**2 - 1) ** 2 / 2))
        quantiles = np.interp(ndtr(_KNOTS), below, values[order])
        return cls(quantiles, (mean, math.sqrt(weights @ (values - mean) ** 2)), 1 / variance)

    def mean(self) -> float:
        """The mean."""
        return self.moments[0]

    def std(self) -> float:
        """The standard deviation."""
        return self.moments[1]

    def ppf(self, q: Array | float) -> Array:
        """The quantile function."""
        return np.asarray(np.interp(ndtri(q), _KNOTS, self.quantiles))

    def scores(self, values: Array) -> Array:
        """Φ⁻¹(F(value)). Past the table they grow slowly, so that chains are still seen to move."""
        beyond = values - values.clip(self.quantiles[0], self.quantiles[-1])
        further = np.sign(beyond) * np.log1p(np.abs(beyond) / (self.std() or 1))
        return np.asarray(np.interp(values, self.quantiles, _KNOTS) + further)


@dataclass(frozen=True)
class ScoredDraws:
    """One scalar's draws, beside its marginal in the reference. Arrays are (chain, draw)."""

    name: str
    draws: RoundedDraws
    marginal: Distribution | Tabulated | None
    scores: Array
    """With no marginal, they come from the draws' own ranks."""
    tie: Array
    """The probability of everything that rounds to each draw."""
    impossible: Array
    """Whether each draw is outside the support."""
    predicts: bool = False
    """Whether its mean is the probability of an outcome on the next trial."""

    @property
    def values(self) -> Array:
        """The draws."""
        return self.draws.values

    @property
    def reference_ess(self) -> float:
        """The number of independent draws that would give the marginal as well as it is known."""
        return self.marginal.worth if isinstance(self.marginal, Tabulated) else math.inf

    @property
    def has_atoms(self) -> bool:
        """Whether the marginal has point masses."""
        return isinstance(self.marginal, Distribution) and self.marginal.atoms()[0].size > 0

    @property
    def is_certain(self) -> bool:
        """Whether the posterior allows one value, and every draw has it."""
        return bool(self.tie.min() > 1 - 1e-12)


def scalars_of(
    reference: Reference, samples: Samples, rng: np.random.Generator
) -> list[ScoredDraws]:
    """Every scalar's draws, scored against the reference."""
    if reference.posterior:
        return exact_scalars(reference.posterior, samples, rng)
    marginals: list[Tabulated | None] = [None] * len(reference.names)
    if reference.replicates:
        points, weights = reference.replicates.points, reference.replicates.weights
        marginals = [Tabulated.of(column, weights) for column in np.ascontiguousarray(points.T)]
    each = [
        samples.variables[name][:, :, *index]
        for name, shape in reference.shapes.items()
        for index in np.ndindex(shape)
    ]
    return [_scalar(*one, rng) for one in zip(reference.names, each, marginals, strict=True)]


def exact_scalars(
    posterior: Posterior, samples: Samples, rng: np.random.Generator
) -> list[ScoredDraws]:
    """Every scalar's draws, scored against its exact marginal."""
    scalars = []
    for each in posterior.coordinates():
        draws = samples.of(each)
        found = normal_scores(each.marginal, draws, rng)
        scored = found.z, found.tie, found.impossible
        scalars.append(ScoredDraws(name_of(each), draws, each.marginal, *scored, each.predicts))
    return scalars


def name_of(coordinate: Coordinate) -> str:
    """A coordinate as ArviZ would name it, such as theta[heads]."""
    indexed = coordinate.index and not coordinate.label.startswith(f"{coordinate.variable}[")
    return f"{coordinate.variable}[{coordinate.label}]" if indexed else coordinate.label


def _scalar(
    name: str, draws: RoundedDraws, marginal: Tabulated | None, rng: np.random.Generator
) -> ScoredDraws:
    low, high = draws.values - draws.slack, draws.values + draws.slack
    impossible = (high < draws.support[0]) | (low > draws.support[1])
    if marginal is None:
        # Roughly, a rounded value holds its step's share of the draws' range.
        tie = (high - low) / (np.ptp(draws.values) or np.inf)
        return ScoredDraws(
            name, draws, None, normal_ranks(draws.values), tie.clip(0, 0.5), impossible
        )
    # A rounded draw takes a random score from the share of probability that it stands for.
    least, most = marginal.scores(low), marginal.scores(high)
    tie = ndtr(most) - ndtr(least)
    spread = ndtri(ndtr(least) + rng.random(tie.shape) * tie)
    return ScoredDraws(name, draws, marginal, np.where(tie > 1e-6, spread, least), tie, impossible)
