"""A problem as the samplers see it: a log density on the whole of a real space."""

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem, columns
from ..numerics import finite_or_impossible
from .replicates import Method, Replicates, from_real_line
from .student import StudentT

_PRIOR_DRAWS = 256
_OVERHEAD = 50
"""What a point costs beside the model's own arithmetic, in the units of `cost`: a few µs."""
_STEP = 1e-6
"""For central differences: about the cube root of the precision of a double."""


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
        self.cost = problem.cost + _OVERHEAD
        """About how many numbers one evaluation handles."""

    @property
    def dimension(self) -> int:
        """The number of columns in z."""
        return int(self.starts.shape[1])

    @cached_property
    def whole(self) -> Array:
        """Which columns stand for whole numbers."""
        mask = np.zeros(self.dimension, dtype=bool)
        for name in set(self.problem.discrete) & set(self.variables):
            mask[self.variables[name]] = True
        return mask

    @cached_property
    def wide(self) -> StudentT:
        """A heavy-tailed distribution over the range of the prior, or of the starts."""
        low, middle, high = np.quantile(self.starts, [0.16, 0.5, 0.84], axis=0)
        scales = np.where(high > low, (high - low) / 2, 1)
        return StudentT(middle, np.diag(scales), degrees_of_freedom=3)

    def log_density(self, z: Array) -> Array:
        """The log density at each row."""
        rounded, possible = self._rounded(z)
        heights = finite_or_impossible(self.problem.log_density(rounded))
        return np.where(possible, heights, -np.inf)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        """The log density and its gradient, which is 0 where it is no number."""
        if self._has_gradient:
            rounded, possible = self._rounded(z)
            heights, continuous = self.problem.gradient(rounded)
            heights = np.where(possible, finite_or_impossible(heights), -np.inf)
        else:
            heights, continuous = self.log_density(z), self._differences(z)
        slopes = np.zeros(z.shape)
        slopes[:, ~self.whole] = np.where(np.isfinite(continuous), continuous, 0)
        return heights, slopes

    def replicates(
        self, method: Method, z: Array, log_weights: Array, rng: np.random.Generator
    ) -> Replicates:
        """Weighted rows of z as draws of the problem's own variables."""
        return from_real_line(method, self.problem, self._rounded(z)[0], log_weights)

    @cached_property
    def _has_gradient(self) -> bool:
        try:
            self.problem.gradient(self._rounded(self.starts[:1])[0])
        except (NotImplementedError, TypeError):  # PyTensor's two ways to say that an Op has none
            return False
        return True

    def _differences(self, z: Array) -> Array:
        slopes = []
        for column in np.flatnonzero(~self.whole):
            step = np.zeros(z.shape)
            step[:, column] = _STEP * (1 + np.abs(z[:, column]))
            rise = self.log_density(z + step) - self.log_density(z - step)
            slopes.append(rise / (2 * step[:, column]))
        return np.reshape(slopes, (-1, len(z))).T

    def _rounded(self, z: Array) -> tuple[Array, Array]:
        """Rows that the model can take, and whether their whole numbers were in range."""
        if not self.whole.any():
            return z, np.ones(len(z), dtype=bool)
        discrete = [name for name in self.variables if name in self.problem.discrete]
        lower, upper = self.problem.bounds[:, self.problem.columns(*discrete)]
        numbers, rounded = np.rint(z[:, self.whole]), z.copy()
        rounded[:, self.whole] = np.nan_to_num(numbers).clip(lower, upper)
        return rounded, (rounded[:, self.whole] == numbers).all(axis=1)
