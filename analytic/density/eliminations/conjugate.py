"""Integrate out probabilities and rates whose priors are conjugate to all that reads them.

Each unit θ (a coin, a die or a rate) meets its observations only through their totals T. So at any
one value θ̂ of the unit,

    ∫ p(θ) Π p(yᵢ | θ) dθ = P(T) × Π p(yᵢ | θ̂) / P(T | θ̂)

where P(T) is the evidence from the textbook formula. The prior's shapes, the exposures and which
unit an observation belongs to may all depend on the other variables.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ....problems import Array
from ....problems.caching import cached_property
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from ...distributions import Distribution, MixtureDistribution
from ...integration import marginal_of
from .base import Conditional, Cubature, Elimination, ScalarMoments
from .pairs import PAIRS, Pair
from .units import Units, weighted_points

_COST = 10
"""A special function's time, in that of plain arithmetic on one number."""
_MAX_COMPONENTS = 200
"""A marginal is kept as a mixture of this many Betas or Gammas, which are summed one by one."""
_SAME_RATIO = 1e-13
"""A few hundred roundings. The ratios that tell a million units apart differ by 1e-6."""
_MAX_MISMATCH = 1e-7
"""As a share of the log densities compared. PyMC's log-gammas cancel to about 1e-15 of the counts,
and a wrong match is off by a share near 1."""


@dataclass(frozen=True)
class _EntryStatistics:
    """What each entry of one likelihood says, shaped (point, entry, ...)."""

    unit: Array
    """The unit that it reads, or −1 for none."""
    statistics: Array
    log_constant: Array
    """Its log density, less the log probability of its statistics if it reads a unit."""


class Conjugate(Elimination):
    """Variables with priors of one conjugate pair. `unobserved` outcomes of theirs add no data."""

    method = "conjugacy"

    def __init__(
        self,
        problem: DensityProblem,
        variables: Sequence[str],
        pair: Pair,
        unobserved: Collection[str],
    ) -> None:
        super().__init__(problem, variables)
        self.pair, self.unobserved = pair, unobserved
        self.width = _width(problem, variables[0])
        self.units = len(self.scalars) // self.width
        by_name = {factor.name: factor for factor in self.factors}
        self._priors = [by_name.pop(name) for name in variables]
        self._likelihoods = [each for each in by_name.values() if each.name not in unobserved]
        # Where the likelihoods read nothing but the block, the data are reduced only once.
        self._has_fixed_data = not any(
            np.delete(each.scalars, self.scalars).any() for each in self._likelihoods
        )
        entries = 0 if self._has_fixed_data else sum(each.size for each in self._likelihoods)
        self.cost = _COST * self.width * (self.units * self._priors[0].components + entries)

    def given(self, points: Array) -> "ConjugateConditional":
        priors = [self._prior(factor, points) for factor in self._priors]
        prior = Units(
            self.pair,
            np.concatenate([each.log_weights for each in priors], axis=1),
            np.concatenate([each.shapes for each in priors], axis=1),
        )
        totals, log_constant = self._fixed_data if self._has_fixed_data else self._reduce(points)
        return ConjugateConditional(self, prior, totals, log_constant)

    def marginal(self, position: int, cubature: Cubature, moments: ScalarMoments) -> Distribution:
        unit, face = divmod(position, self.width)
        posteriors = [each.posterior for each in cubature.conditionals(self)]
        shapes = np.concatenate([each.shapes[:, unit] for each in posteriors])
        shares = np.exp(np.concatenate([each.log_weights[:, unit] for each in posteriors]))
        weights = (cubature.weights[:, None] * shares).ravel()
        family = self.pair.marginals(shapes.reshape(len(weights), -1))
        alpha, beta = family.alpha[:, face], family.beta[:, face]
        if len(alpha) <= _MAX_COMPONENTS and cubature.is_discrete:
            parts = list(map(type(family), alpha, beta))
            return parts[0] if len(parts) == 1 else MixtureDistribution(np.log(weights), parts)
        values, weights = weighted_points(type(family), alpha, beta, weights)
        return marginal_of(values, weights, *family.support(), moments.mean, moments.std)

    def holds(self, points: Array) -> bool:
        """Whether prior × likelihood = integral × posterior, by the model's own densities."""
        conditional = self.given(points)
        names = [each.name for each in self._priors + self._likelihoods]
        entries = self.problem.log_entries(points, names)
        posterior = conditional.posterior
        log_posterior = posterior.log_density(points[:, self.scalars])
        mismatch = np.abs(entries.sum(axis=1) - conditional.log_marginal - log_posterior)
        magnitude = 1 + np.abs(entries).sum(axis=1) + posterior.shapes.sum(axis=(1, 2, 3))
        usable = np.isfinite(entries).all(axis=1)
        return bool(usable.any() and (mismatch <= _MAX_MISMATCH * magnitude)[usable].all())

    def rounding_probe(self, points: Array) -> Array:
        return self.given(points).log_marginal

    def read(self, factor: Factor, points: Array) -> _EntryStatistics:
        """Find each entry's unit by how its parameter changes between two values of the block.

        The graph has shown that the parameter is a product of powers of the units. Each unit is
        scaled by a ratio of its own. If the parameter changes by exactly one of those ratios, it is
        that unit times an exposure. If it does not change, it reads no unit.
        """
        assert factor.family
        first, ratios = self._probes
        trial = self._with_block(points, first)
        arguments = self.problem.arguments(trial, factor)
        scaled = self.problem.arguments(self._with_block(points, first * ratios[:, None]), factor)
        parameter = self.pair.parameter(factor.family, arguments)
        ratio = self.pair.parameter(factor.family, scaled) / parameter
        ratio[parameter == 0] = 1

        # The ratios are evenly spaced, so this inverts `_probes`. A ratio of 1 gives unit −1.
        unit = np.rint((ratios[0] - ratio[..., 0]) * 2 * (self.units + 1)).astype(int)
        unit = unit.clip(-1, self.units - 1)
        expected = np.append(ratios, 1)[unit]
        exposure = parameter / first[unit]
        is_understood = (np.abs(ratio - expected[..., None]) < _SAME_RATIO).all(axis=-1)
        if not self.pair.takes_exposure:
            is_understood &= (unit < 0) | (exposure == 1).all(axis=-1)

        # The model's own density says what is impossible, and scores entries that read no unit.
        own = self.problem.log_entries(trial, [factor.name])
        reads_unit = (unit >= 0) & np.isfinite(own)
        statistics = self.pair.statistics(factor.family, arguments, exposure)
        log_constant = np.where(reads_unit, self.pair.log_jacobian(factor.family, arguments), own)
        return _EntryStatistics(
            np.where(reads_unit, unit, -1),
            np.where(reads_unit[..., None], statistics, 0),
            np.where(is_understood, log_constant, np.nan),
        )

    def _prior(self, factor: Factor, points: Array) -> Units:
        assert factor.family
        arguments = self.problem.arguments(points, factor)
        layout = len(points), factor.size, factor.components
        weights = arguments["weights"].reshape(layout) if factor.components > 1 else np.ones(layout)
        shapes = self.pair.shapes(factor.family, arguments).reshape(*layout, -1)
        return Units(self.pair, np.log(weights), shapes)

    @cached_property
    def _probes(self) -> tuple[Array, Array]:
        """A value for each unit, and a ratio between 1/2 and 1 that is different for each."""
        values = np.random.default_rng(0).uniform(1, 2, (self.units, max(self.width, 2)))
        shares = values / values.sum(axis=1, keepdims=True)
        ratios = 1 - np.arange(1, self.units + 1) / (2 * (self.units + 1))
        return shares[:, : self.width], ratios

    @cached_property
    def _fixed_data(self) -> tuple[Array, Array]:
        return self._reduce(np.zeros((1, self.problem.size)))

    def _reduce(self, points: Array) -> tuple[Array, Array]:
        """Each unit's totals, and log(Π p(yᵢ | θ̂) / P(T | θ̂)) over all the units."""
        rows = np.arange(len(points))[:, None]
        readings = [self.read(factor, points) for factor in self._likelihoods]
        totals = np.zeros((len(points), self.units, max(self.width, 2)))
        for each in readings:
            np.add.at(totals, (rows, each.unit), each.statistics)
        # Any θ̂ will do, but near the best fit the two logs are smallest and cancel least. Adding ½
        # keeps it inside the support.
        value = self.pair.marginals(totals + 1 / 2).mean()
        log_constant = -self.pair.log_likelihood(value, totals).sum(axis=1)
        for each in readings:
            entries = self.pair.log_likelihood(value[rows, each.unit], each.statistics)
            log_constant += (entries + each.log_constant).sum(axis=1)
        return totals, log_constant

    def _with_block(self, points: Array, values: Array) -> Array:
        points = points.copy()
        points[:, self.scalars] = values.ravel()
        return points


class ConjugateConditional(Conditional):
    """Each unit's posterior, whose shapes are the prior's plus the totals."""

    def __init__(self, source: Conjugate, prior: Units, totals: Array, log_constant: Array) -> None:
        self._source, self._prior = source, prior
        self._totals = np.broadcast_to(totals, prior.shapes[:, :, 0].shape)
        log_evidences, self.posterior = prior.observe(self._totals)
        is_impossible = ~prior.is_valid() | (log_constant == -np.inf)
        log_marginal = log_constant + log_evidences.sum(axis=1)
        self.log_marginal = np.where(is_impossible, -np.inf, log_marginal)
        self.error = np.zeros(len(log_marginal))

    def moments(self) -> tuple[Array, Array]:
        return self.posterior.moments()

    def draw(self, rng: np.random.Generator) -> Array:
        return self.posterior.draw(rng)

    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        return self.posterior.scores(values, slack, rng)

    def log_predictive(self, factor: Factor, points: Array) -> Array:
        reading = self._source.read(factor, points)
        own_unit = np.arange(len(points))[:, None], reading.unit
        other_data = self._totals[own_unit]
        if factor.name not in self._source.unobserved:
            other_data = (other_data - reading.statistics).clip(0)
        given_the_others = self._prior[own_unit].observe(other_data)[1]
        return np.asarray(given_the_others.observe(reading.statistics)[0] + reading.log_constant)


def find_conjugates(
    problem: DensityProblem, unobserved: Collection[str], points: Array
) -> list[Conjugate]:
    """The largest conjugate block for each pair, and for each number of faces and components."""
    components = {factor.name: factor.components for factor in problem.factors}
    found = []
    for pair in PAIRS:
        names = [name for name in problem.shapes if _may_be_conjugate(problem, name, pair)]
        names.sort(key=lambda name: -len(problem.columns(name)))
        layouts = {name: (_width(problem, name), components[name]) for name in names}
        for layout in dict.fromkeys(layouts.values()):
            alike = [name for name in names if layouts[name] == layout]
            # A variable that another one's prior reads is left as a hyperparameter.
            alike = [name for name in alike if not _is_read_by(problem, name, alike)]
            if not alike:
                continue
            # Try them all together, and failing that the largest alone.
            for variables in dict.fromkeys([tuple(alike), tuple(alike[:1])]):
                block = Conjugate(problem, variables, pair, unobserved)
                if block.holds(points):
                    found.append(block)
                    break
    return found


def _may_be_conjugate(problem: DensityProblem, name: str, pair: Pair) -> bool:
    """Whether the variable has the pair's prior, and nothing but its likelihoods reads it."""
    columns = problem.columns(name)
    readers = {f.name: f for f in problem.factors if f.scalars[columns].any()}
    prior = readers.pop(name, None)
    if prior is None or prior.family not in pair.priors:
        return False
    if name in problem.constraints:  # a transform may only restate the family's own support
        is_ordered = name in problem.tied and _width(problem, name) == 1
        if is_ordered or np.not_equal(problem.bounds[:, columns].T, pair.support).any():
            return False
    return all(f.family in pair.likelihoods and name in f.multipliers for f in readers.values())


def _is_read_by(problem: DensityProblem, name: str, variables: Collection[str]) -> bool:
    priors = [f for f in problem.factors if f.name in variables and f.name != name]
    return any(prior.scalars[problem.columns(name)].any() for prior in priors)


def _width(problem: DensityProblem, name: str) -> int:
    """The number of values in one unit of the variable."""
    is_simplex = problem.shapes[name] != problem.free_shapes[name]
    return problem.shapes[name][-1] if is_simplex else 1
