"""What every elimination offers: the integral over a block x, given all the other variables s.

    ∫ Π f(x, s) dx,  over the factors f that touch the block

Two eliminations that share no factor are independent given s, so their integrals multiply.
Every method takes whole points, one in each row, and reads only the columns of s.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from ...distributions import Distribution
from ...integration import runs


class Conditional(ABC):
    """A block's distribution given each of several points. Arrays have a row for each point."""

    log_marginal: Array
    """The log of the integral: −inf where it is 0, and NaN where it is not known."""
    error: Array
    """The nats by which that may be off."""

    @abstractmethod
    def moments(self) -> tuple[Array, Array]:
        """The mean and the sd of each of the block's scalars."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Array:
        """One value of the block for each point."""

    @abstractmethod
    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        """Normal scores, which are independent if the values follow this distribution.

        `slack` is how far rounding may have moved each value. A score is NaN where it is lost.
        """

    @abstractmethod
    def log_predictive(self, factor: Factor, points: Array) -> Array:
        """log p(entry | s and all the other data), for each entry of an outcome in the block.

        For an observed outcome, that is a leave-one-out score. An unobserved one takes its values
        from `points`.
        """


@dataclass(frozen=True)
class Cubature:
    """Weighted points that stand for the posterior of s."""

    points: Array
    weights: Array
    is_discrete: bool
    """Whether they are all the values that s can take, and not nodes of a quadrature."""
    _found: dict["Elimination", list[Any]] = field(default_factory=dict)

    def conditionals(self, elimination: "Elimination") -> list[Any]:
        """A block's conditionals, in runs of points. They are kept for its other scalars."""
        if elimination not in self._found:
            self._found[elimination] = [each for _, each in elimination.in_runs(self.points)]
        return self._found[elimination]


@dataclass(frozen=True)
class ScalarMoments:
    """One eliminated scalar's mean and sd: given each point of a cubature, and in all."""

    means: Array
    stds: Array
    mean: float
    std: float


class Elimination(ABC):
    """A block of variables, and a way to integrate it out."""

    method: str
    """The step's name in a posterior's `method`."""
    cost: int
    """About how many numbers are handled for each point."""

    def __init__(self, problem: DensityProblem, variables: Sequence[str]) -> None:
        self.problem, self.variables = problem, tuple(variables)
        self.scalars = np.array(problem.columns(*variables), dtype=int)
        """The block's columns in a point."""
        self.factors = factors_touching(problem, self.scalars)
        """No other elimination may touch these."""

    @abstractmethod
    def given(self, points: Array) -> Conditional:
        """The integral and the block's distribution, for points that fit in memory together."""

    @abstractmethod
    def marginal(self, position: int, cubature: Cubature, moments: ScalarMoments) -> Distribution:
        """The posterior of the scalar at this position in the block."""

    @abstractmethod
    def holds(self, points: Array) -> bool:
        """Whether the model's own log density bears out the structure at these points."""

    @abstractmethod
    def rounding_probe(self, points: Array) -> Array:
        """A cheap and smooth function that has the rounding of the log marginal."""

    def rough_log_marginal(self, points: Array) -> Array:
        """The log marginal for a search: right where the mass is, and cheap however far from it."""
        return self.given(points).log_marginal

    @property
    def memory(self) -> int:
        """About how many numbers `given` holds for each point."""
        return self.cost

    def runs(self, points: Array) -> list[slice]:
        """Runs of the points whose conditionals fit in memory together."""
        return runs(len(points), self.memory)

    def in_runs(self, points: Array) -> Iterator[tuple[slice, Conditional]]:
        """`given`, for any number of points."""
        for rows in self.runs(points):
            yield rows, self.given(points[rows])


def factors_touching(problem: DensityProblem, scalars: Array) -> list[Factor]:
    """The factors that depend on any of these scalars."""
    return [factor for factor in problem.factors if factor.scalars[scalars].any()]
