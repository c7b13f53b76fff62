"""Sum out independent discrete labels entry by entry, as in a mixture: Πⱼ Σᵥ exp fⱼ(v)."""

from collections.abc import Collection

import numpy as np
from scipy.special import softmax

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from ...distributions import PointMasses, randomised_scores
from ...numerics.special import log_sum
from .base import Conditional, Cubature, ScalarMoments
from .separable import Separable, is_separable

_MAX_VALUES = 10_000
"""A point is evaluated at every value at once, which must fit in memory."""


class Labels(Separable):
    """A discrete variable with finitely many values."""

    method = "summation"

    def __init__(self, problem: DensityProblem, name: str, unobserved: Collection[str]) -> None:
        super().__init__(problem, name, unobserved)
        lower, upper = problem.bounds[:, self.scalars]
        self.values = np.arange(lower.min(), upper.max() + 1)
        self.cost = len(self.values) * self.evaluation_cost

    def given(self, points: Array) -> "LabelsConditional":
        log_terms = self.log_terms(points, self.values[None, :, None])
        return LabelsConditional(self, log_terms, self.log_constant(points))

    def marginal(
        self, position: int, cubature: Cubature, moments: ScalarMoments | None = None
    ) -> PointMasses:
        given = [each.probabilities[..., position] for each in cubature.conditionals(self)]
        return PointMasses(self.values, np.log(cubature.weights @ np.concatenate(given)))


class LabelsConditional(Conditional):
    """Each label's probabilities, shaped (point, value, label)."""

    def __init__(self, source: Labels, log_terms: Array, log_constant: Array) -> None:
        self._source = source
        self._log_sums = log_sum(log_terms, axis=1)
        self.probabilities = softmax(log_terms, axis=1)
        self.log_marginal = log_constant + self._log_sums.sum(axis=1)
        self.error = np.zeros(len(log_terms))

    def moments(self) -> tuple[Array, Array]:
        values = self._source.values[:, None]
        mean = (self.probabilities * values).sum(axis=1)
        variance = (self.probabilities * (values - mean[:, None]) ** 2).sum(axis=1)
        return mean, np.sqrt(variance)

    def draw(self, rng: np.random.Generator) -> Array:
        return draw_values(self._source.values, self.probabilities, rng)

    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        return score_values(self._source.values, self.probabilities, values, rng)

    def log_predictive(self, factor: Factor, points: Array) -> Array:
        toggled = self._source.log_toggled(factor, points, self._source.values[None, :, None])
        return self._source.log_ratio(factor, self._log_sums, log_sum(toggled, axis=1))


def find_labels(problem: DensityProblem, unobserved: Collection[str]) -> list[Labels]:
    """An elimination for each vector of labels that are independent given the other variables."""
    found = []
    for name in problem.discrete:
        bounds = problem.bounds[:, problem.columns(name)]
        is_vector = bounds.shape[1] > 1 and name not in unobserved
        if is_vector and np.ptp(bounds) < _MAX_VALUES and is_separable(problem, name):
            found.append(Labels(problem, name, unobserved))
    return found


def draw_values(values: Array, probabilities: Array, rng: np.random.Generator) -> Array:
    """A draw for each point and scalar, from probabilities shaped (point, value, scalar)."""
    cumulative = probabilities.cumsum(axis=1)
    levels = rng.random(cumulative[:, -1].shape) * cumulative[:, -1]
    return np.asarray(values[(cumulative < levels[:, None]).sum(axis=1)])


def score_values(
    values: Array, probabilities: Array, drawn: Array, rng: np.random.Generator
) -> Array:
    """The normal score of each draw, taken at random from its value's share of the probability."""
    side = np.sign(values[:, None] - drawn[:, None])
    below, tied, above = ((probabilities * (side == each)).sum(axis=1) for each in (-1, 0, 1))
    return randomised_scores(below, above, tied, rng)
