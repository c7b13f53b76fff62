"""Drop an unobserved discrete outcome that nothing else reads, such as a missing count.

Its probabilities sum to 1 whatever its parents are, so it adds nothing to the evidence. Its own
posterior is the posterior predictive distribution.
"""

from collections.abc import Callable

import numpy as np

from ....problems import Array, NoExactAnswer
from ....problems.density import DensityProblem
from ...integration import runs
from .base import Cubature, Elimination, factors_touching
from .labels import draw_values, score_values

_FIRST_VALUES = 32
"""Only the time depends on this: the values double until they hold all the probability."""
_MAX_LOST = 1e-10
"""The probability that the values may leave out, which is above the rounding of their sum."""
_MAX_MISSING = 100 * _MAX_LOST
"""The final sum may miss 1 by this much, which leaves room for the rounding of log-gammas."""
_MAX_WORK = 2e8
"""Values × points × the numbers handled at each: about ten seconds."""


class Leaf:
    """One such variable. Its scalars are independent given all the others."""

    def __init__(self, problem: DensityProblem, name: str) -> None:
        self.problem, self.name = problem, name
        self.scalars = np.array(problem.columns(name))
        (self.factor,) = factors_touching(problem, self.scalars)

    def draw(self, points: Array, rng: np.random.Generator) -> Array:
        """A value of the variable, given all the others at each point."""
        drawn = [draw_values(*self._given(points[rows]), rng) for rows in self._runs(points)]
        return np.concatenate(drawn)

    def scores(self, points: Array, rng: np.random.Generator) -> Array:
        """The normal scores of its values at these points, given all the other variables."""
        parts = (points[rows] for rows in self._runs(points))
        scores = [score_values(*self._given(part), part[:, self.scalars], rng) for part in parts]
        return np.concatenate(scores)

    def posterior(self, cubature: Cubature, parent: Elimination | None) -> tuple[Array, Array]:
        """Its values, and their probabilities shaped (value, scalar).

        `parent` is the elimination of the variables that it depends on, if there is one.

        Raises
        ------
        NoExactAnswer
            If the probabilities do not sum to 1, as where a parameter can be invalid.
        """

        def log_predictive(points: Array) -> Array:
            if parent is None:
                return self.problem.log_entries(points, [self.name])
            conditionals = parent.in_runs(points)
            parts = [each.log_predictive(self.factor, points[rows]) for rows, each in conditionals]
            return np.concatenate(parts)

        def averaged(values: Array) -> Array:
            total = np.zeros((1, len(values), len(self.scalars)))
            for rows in runs(len(cubature.points), len(values) * self.problem.size):
                given = self._probabilities(log_predictive, cubature.points[rows], values)
                total += np.tensordot(cubature.weights[rows], given, axes=1)
            return total

        cost = self.problem.size + (parent.cost if parent else 0)
        values, probabilities = self._enough_values(averaged, len(cubature.points) * cost)
        if not (np.abs(probabilities.sum(axis=1) - 1) < _MAX_MISSING).all():
            raise NoExactAnswer(
                f"The probabilities of {self.name} do not sum to 1 over {len(values):,} values: "
                "it has too many to sum over, or its parameters can be invalid."
            )
        return values, probabilities[0]

    def _given(self, points: Array) -> tuple[Array, Array]:
        """Its values, and their probabilities at each point."""

        def log_entries(trials: Array) -> Array:
            return self.problem.log_entries(trials, [self.name])

        def at(values: Array) -> Array:
            return self._probabilities(log_entries, points, values)

        return self._enough_values(at, len(points) * self.problem.size)

    def _runs(self, points: Array) -> list[slice]:
        """Runs of so few points that a thousand values for each fit in memory many times over."""
        return runs(len(points), 1000 * self.problem.size)

    def _probabilities(
        self, log_p: Callable[[Array], Array], points: Array, values: Array
    ) -> Array:
        """Shaped (point, value, scalar)."""
        trials = np.repeat(points[:, None], len(values), axis=1)
        trials[..., self.scalars] = values[:, None]
        logs = log_p(trials.reshape(-1, self.problem.size))
        return np.nan_to_num(np.exp(logs)).reshape(len(points), len(values), -1)

    def _enough_values(self, at: Callable[[Array], Array], cost: int) -> tuple[Array, Array]:
        """Take twice as many values, from the least on, until no probability is left."""
        lower, upper = self.problem.bounds[:, self.scalars]
        start, end = lower.min(), upper.max() + 1
        values = np.arange(start, min(start + _FIRST_VALUES, end))
        probabilities = at(values)
        while len(values) < end - start and 2 * len(values) * cost < _MAX_WORK:
            # If the outer half holds next to nothing, more values cannot make up what is missing.
            total = probabilities.sum(axis=1)
            outer_half = probabilities[:, len(values) // 2 :]
            has_run_out = outer_half.sum(axis=1) < _MAX_LOST**2 * total
            if ((total >= 1 - _MAX_LOST) | has_run_out).all():
                break
            more = np.arange(values[-1] + 1, min(start + 2 * len(values), end))
            values = np.append(values, more)
            probabilities = np.concatenate([probabilities, at(more)], axis=1)
        return values, probabilities


def find_leaves(problem: DensityProblem) -> list[Leaf]:
    """The normalised discrete variables that no other factor touches."""
    found = []
    for name in problem.discrete:
        columns = np.array(problem.columns(name))
        factors = factors_touching(problem, columns)
        if [each.name for each in factors] != [name] or name in problem.unnormalised:
            continue
        has_least_value = np.isfinite(problem.bounds[0, columns]).all()
        owners = factors[0].owners(columns)
        if has_least_value and owners is not None and np.array_equal(owners, columns - columns[0]):
            found.append(Leaf(problem, name))
    return found
