"""A problem as the samplers see it: a log density on the whole of a real space."""

from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem, columns
from ..density import find_landmarks
from ..numerics import finite_or_impossible
from ..weighted.replicates import Method, Replicates
from .student import StudentT

_PRIOR_DRAWS = 256
"""A component with 2% of the prior's mass is missed by them once in 175 times."""
OVERHEAD = 150
"""What a point costs beside the model's own arithmetic, in the units of `cost`: about 8 µs."""


class RealDensity:
    """The posterior's unnormalised density in unconstrained coordinates z.

    A whole number k stands for the interval k ± 1/2, which turns a sum into an integral. Where the
    model gives no number, the density is 0.
    """

    def __init__(self, problem: DensityProblem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.variables = columns(problem.free_shapes)
        """The columns of each variable."""
        self.starts = problem.starting_points(_PRIOR_DRAWS, rng)
        """Rows of z: 0, the model's own start, and then draws from the prior if it has any."""
        self.cost = problem.cost + OVERHEAD
        """About how many numbers one evaluation handles."""

    @property
    def dimension(self) -> int:
        """The number of columns in z."""
        return int(self.starts.shape[1])

    @property
    def gradient_cost(self) -> int:
        """The same for a gradient."""
        return self.cost if self.problem.differentiable else self.cost * self.dimension

    @cached_property
    def is_discrete(self) -> Array:
        """Which columns stand for whole numbers."""
        mask = np.zeros(self.dimension, dtype=bool)
        for name in set(self.problem.discrete) & set(self.variables):
            mask[self.variables[name]] = True
        return mask

    @cached_property
    def discrete_ranges(self) -> Array:
        """The least and the greatest value of each of those, as two rows."""
        discrete = [name for name in self.variables if name in self.problem.discrete]
        if not discrete:
            return np.empty((2, 0))
        return self.problem.bounds[:, self.problem.columns(*discrete)]

    @cached_property
    def wide(self) -> StudentT:
        """A heavy-tailed distribution over the range of the prior, or of the starts."""
        low, middle, high = np.quantile(self.starts, [0.16, 0.5, 0.84], axis=0)
        scales = np.where(high > low, (high - low) / 2, 1)
        return StudentT(middle, np.diag(scales), degrees_of_freedom=3)

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        rounded, possible = self._rounded(z)
        logps = finite_or_impossible(self.problem.log_density(rounded))
        return np.where(possible, logps, -np.inf)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        """The log density and its gradient, which is 0 where it is no number."""
        rounded, possible = self._rounded(z)
        logps, continuous = self.problem.gradient(rounded)
        grads = np.zeros(z.shape)
        grads[:, ~self.is_discrete] = np.where(np.isfinite(continuous), continuous, 0)
        return np.where(possible, finite_or_impossible(logps), -np.inf), grads

    def replicates(
        self, method: Method, z: Array, log_weights: Array, rng: np.random.Generator
    ) -> Replicates:
        """Weighted rows of z as draws. One with no weight may be no number, so it is replaced."""
        weightless = softmax(log_weights) == 0
        z[weightless] = z[log_weights.argmax()]
        return Replicates(method, self.points(z, rng), np.where(weightless, -np.inf, log_weights))

    def points(self, z: Array, rng: np.random.Generator) -> Array:
        """The problem's own variables, in their own units, at each row of z."""
        return self.problem.constrain(self._rounded(z)[0])

    def rows(self, points: Array, rng: np.random.Generator) -> Array:
        """The inverse of `points`, without any that rounding has put on a bound."""
        return self._spread(self.problem.unconstrain(points), rng)

    def landmarks(self, z: Array, variables: Iterable[str], rng: np.random.Generator) -> Array:
        """Rows at which a narrow mode may hide, found by moving these variables from one row."""
        mode = self.points(z[None], rng)[0]
        found = find_landmarks(self.problem, mode, self.problem.columns(*variables))
        return self._rounded(self.rows(found, rng))[0]

    def _spread(self, z: Array, rng: np.random.Generator) -> Array:
        z = z + self.is_discrete * rng.uniform(-0.5, 0.5, z.shape)
        return np.asarray(z[np.isfinite(z).all(axis=1)])

    def _rounded(self, z: Array) -> tuple[Array, Array]:
        """Rows that the model can take, and whether their whole numbers were in range."""
        if not self.is_discrete.any():
            return z, np.ones(len(z), dtype=bool)
        numbers, rounded = np.rint(z[:, self.is_discrete]), z.copy()
        rounded[:, self.is_discrete] = np.nan_to_num(numbers).clip(*self.discrete_ranges)
        return rounded, (rounded[:, self.is_discrete] == numbers).all(axis=1)
