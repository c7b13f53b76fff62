"""The distributions of many coins, dice or rates, each a mixture of conjugate components.

A mixture's posterior is the mixture of its components' posteriors, reweighted by their evidence.
A plain Beta, Dirichlet or Gamma is a mixture of one.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ....problems import Array
from ...distributions import BetaDistribution, GammaDistribution, randomised_scores
from ...numerics import Points
from ...numerics.special import log_sum
from .pairs import Pair
from .trapezoid import tabulate

_SUM_OF_WEIGHTS = 1e-5
"""PyMC takes weights to sum to 1 if they come this close."""


@dataclass(frozen=True)
class Units:
    """Independent units, at each of several points. Values come with a row for each point."""

    pair: Pair
    log_weights: Array
    """Shaped (point, unit, component)."""
    shapes: Array
    """With the pair's parameters along a further axis."""

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.pair, self.log_weights[index], self.shapes[index])

    def is_valid(self) -> Array:
        """Whether the parameters at each point are those of a distribution."""
        has_unit_mass = np.abs(log_sum(self.log_weights, axis=2)) < _SUM_OF_WEIGHTS
        return np.asarray(has_unit_mass.all(axis=1) & ~(self.shapes <= 0).any(axis=(1, 2, 3)))

    def observe(self, statistics: Array) -> tuple[Array, Self]:
        """Bayes' rule: each unit's log evidence, and the distributions after these statistics."""
        statistics = np.broadcast_to(statistics[:, :, None], self.shapes.shape)
        joint = self.log_weights + self.pair.log_evidence(self.shapes, statistics)
        log_evidences = log_sum(joint, axis=2)
        log_weights = joint - log_evidences[..., None]
        return log_evidences, type(self)(self.pair, log_weights, self.shapes + statistics)

    def moments(self) -> tuple[Array, Array]:
        """The mean and the sd of each value."""
        components = self.pair.marginals(self.shapes)
        mean = self._averaged(components.mean())
        variance = self._averaged(components.var() + (components.mean() - mean[:, :, None]) ** 2)
        return mean.reshape(len(mean), -1), np.sqrt(variance).reshape(len(mean), -1)

    def draw(self, rng: np.random.Generator) -> Array:
        """One value of every unit."""
        # The Gumbel-max trick draws a component from its log weight.
        chosen = (self.log_weights + rng.gumbel(size=self.log_weights.shape)).argmax(axis=2)
        shapes = np.take_along_axis(self.shapes, chosen[..., None, None], axis=2)[:, :, 0]
        return self.pair.draw(shapes, rng).reshape(len(shapes), -1)

    def log_density(self, values: Array) -> Array:
        """The joint log density of all the units."""
        logs = self.log_weights + self.pair.log_density(self.shapes, self._by_component(values))
        return np.asarray(log_sum(logs, axis=2).sum(axis=1))

    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        """Independent normal scores. A rounded value's is drawn among those that it stands for."""
        values, slack = self._by_component(values), self._by_component(slack)
        scores = np.full(values[:, :, 0].shape, np.nan)
        family, low, high = self.pair.independent_factors(self.shapes, values, slack)
        below = self._averaged(family.tails(low)[0])
        above = self._averaged(family.tails(high)[1])
        # Under a mixture, a die's earlier faces tell of the component, so only the first is scored.
        scored = below.shape[-1] if self.log_weights.shape[2] == 1 else 1
        found = randomised_scores(below, above, (1 - below - above).clip(0), rng)
        scores[..., :scored] = found[..., :scored]
        return scores.reshape(len(scores), -1)

    def _averaged(self, by_component: Array) -> Array:
        return np.asarray((np.exp(self.log_weights)[..., None] * by_component).sum(axis=2))

    def _by_component(self, values: Array) -> Array:
        """Shaped (point, unit, component, face)."""
        points, units, components = self.log_weights.shape
        return np.repeat(values.reshape(points, units, 1, -1), components, axis=2)


def weighted_points(
    family: type[BetaDistribution | GammaDistribution], alpha: Array, beta: Array, weights: Array
) -> tuple[Points, Array]:
    """A cubature rule for a mixture, from the trapezoid rule in each component's logit or log."""
    transform = family.transform
    components = family(alpha[:, None], beta[:, None])
    centre = transform.inverse(Points.of(components.mean()))
    # However small a shape is, the density bends over about one unit of the logit or log.
    scale = np.minimum(components.std() / np.exp(transform.log_jacobian(centre)), 1)

    def log_density(rows: Array, t: Array) -> Array:
        some = family(alpha[rows, None, None], beta[rows, None, None])
        return some.log_unconstrained_density(transform(t), transform)

    tables = list(tabulate(log_density, centre, scale))
    values = np.concatenate([table.nodes.ravel() for table in tables])
    shares = [weights[table.rows, None, None] * table.probabilities for table in tables]
    return transform(values), np.concatenate([each.ravel() for each in shares])
