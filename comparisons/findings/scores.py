"""Each scalar's draws as normal scores z = Φ⁻¹(F(draw)), where F is the reference's CDF.

If the draws are right, z is standard normal, whatever the posterior's shape. A sampled reference's
own points are scored in the same way, to measure what each test should expect and how surely.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...analytic import Posterior
from ...analytic.distributions import Distribution, RoundedDraws, normal_scores
from ...analytic.estimation import Replicates, SampledMarginal
from ...analytic.numerics import EPSILON, Points
from ...analytic.posterior import Coordinate
from ...analytic.weighted.marginal import marginal_of
from ...models.health import normal_ranks
from ...problems import Array, Support
from ...problems.density import DensityProblem
from ..reference import Reference
from ..samples import SINGLE_PRECISION, Samples
from .marginal import EXACT, Expected


@dataclass(frozen=True)
class ScoredDraws:
    """One scalar's draws, beside its marginal in the reference. Arrays are (chain, draw)."""

    name: str
    draws: RoundedDraws
    marginal: Distribution | None
    scores: Array
    """With no marginal, they come from the draws' own ranks."""
    tie: Array
    """The probability of everything that rounds to each draw."""
    impossible: Array
    """Whether each draw is outside the support."""
    has_atoms: bool = False
    """Whether the posterior gives single values a probability of their own."""
    predicts: bool = False
    """Whether its mean is the probability of an outcome on the next trial."""
    expected: Expected = EXACT

    @property
    def values(self) -> Array:
        """The draws."""
        return self.draws.values

    @property
    def reference_ess(self) -> float:
        """The number of independent draws that would give the marginal as well as it is known."""
        return self.expected.ess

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
    assert reference.density
    replicates, constants = reference.replicates, _constant_entries(reference.density)
    scalars: list[ScoredDraws] = []
    for parameter in reference.problem.parameters:
        support = parameter.support
        for name, index in zip(parameter.scalars, np.ndindex(parameter.shape), strict=True):
            column = len(scalars)
            draws = samples.variables[parameter.name][:, :, *index]
            if column in constants:
                scalars.append(_by_constant(name, draws, constants[column]))
            elif replicates:
                scalars.append(_by_replicates(name, draws, support, replicates, column, rng))
            else:
                scalars.append(_by_ranks(name, draws, support.discrete))
    return scalars


def exact_scalars(
    posterior: Posterior, samples: Samples, rng: np.random.Generator
) -> list[ScoredDraws]:
    """Every scalar's draws, scored against its exact marginal."""
    return [
        replace(
            _by_marginal(name_of(each), samples.of(each), each.marginal, rng),
            predicts=each.predicts,
        )
        for each in posterior.coordinates()
    ]


def name_of(coordinate: Coordinate) -> str:
    """A coordinate as ArviZ would name it, such as theta[heads]."""
    indexed = coordinate.index and not coordinate.label.startswith(f"{coordinate.variable}[")
    return f"{coordinate.variable}[{coordinate.label}]" if indexed else coordinate.label


def _by_marginal(
    name: str, draws: RoundedDraws, marginal: Distribution, rng: np.random.Generator
) -> ScoredDraws:
    found = normal_scores(marginal, draws, rng)
    has_atoms = marginal.atoms()[0].size > 0
    return ScoredDraws(name, draws, marginal, found.z, found.tie, found.impossible, has_atoms)


def _by_replicates(
    name: str,
    draws: RoundedDraws,
    support: Support,
    replicates: Replicates,
    column: int,
    rng: np.random.Generator,
) -> ScoredDraws:
    points = np.ascontiguousarray(replicates.points[:, column])
    marginal = marginal_of(replicates, points, support.lower, support.upper, support.discrete)
    if isinstance(marginal, SampledMarginal):
        scores = marginal.scores(Points.of(points))
    else:  # Each point on a point mass takes a random score from its share.
        scores = normal_scores(marginal, RoundedDraws(points, np.zeros_like(points)), rng).z
    return replace(
        _by_marginal(name, draws, marginal, rng),
        # A value that the reference never met may still be possible.
        impossible=_outside_support(draws, support.discrete),
        expected=Expected.of(replicates, scores),
    )


def _by_ranks(name: str, draws: RoundedDraws, discrete: bool) -> ScoredDraws:
    if discrete:  # The draws' own shares are the only guide to each value's probability.
        _, which, counts = np.unique(draws.values, return_inverse=True, return_counts=True)
        tie = counts[which].reshape(draws.values.shape) / (draws.values.size + 1)
    else:  # Roughly, a rounded value holds its step's share of the draws' range.
        tie = (2 * draws.slack / (np.ptp(draws.values) or np.inf)).clip(0, 0.5)
    impossible = _outside_support(draws, discrete)
    return ScoredDraws(name, draws, None, normal_ranks(draws.values), tie, impossible, discrete)


def _constant_entries(density: DensityProblem) -> dict[int, float]:
    """The columns that a transform fixes, such as the zeros of a Cholesky factor, with values."""
    points = density.constrain(np.random.default_rng(0).normal(size=(4, density.dimension)))
    is_constant = np.ptp(points, axis=0) <= 4 * EPSILON * np.abs(points[0])
    return {column: points[0, column] for column in np.flatnonzero(is_constant).tolist()}


def _by_constant(name: str, draws: RoundedDraws, value: float) -> ScoredDraws:
    impossible = np.abs(draws.values - value) > draws.slack + SINGLE_PRECISION
    scores, tie = np.zeros(draws.values.shape), np.ones(draws.values.shape)
    return ScoredDraws(name, draws, None, scores, tie, impossible, has_atoms=True)


def _outside_support(draws: RoundedDraws, discrete: bool) -> Array:
    lower, upper = draws.support
    outside = (draws.values + draws.slack < lower) | (draws.values - draws.slack > upper)
    return np.asarray(outside | (draws.values % 1 != 0) if discrete else outside)
