"""The density of what remains once the exact eliminations have been made, for the samplers."""

import numpy as np

from ...problems import Array
from ...problems.density import columns
from ..density import Collapsed
from ..numerics import finite_or_impossible
from ..weighted.replicates import Replicates
from .budget import NoReference
from .real_density import OVERHEAD, RealDensity

_STEP = 1e-6
"""For forward differences of a density that a closed form gives to about 12 digits."""
_VERIFYING_DRAWS = 8
"""As for an exact answer: a structure that is false fails at nearly every point."""


class RemainingDensity(RealDensity):
    """A density of fewer columns. The eliminated variables are drawn afterwards, given those."""

    def __init__(self, whole: RealDensity, collapsed: Collapsed) -> None:
        self.problem, self._collapsed = whole.problem, collapsed
        shapes = self.problem.free_shapes
        self.variables = columns({n: s for n, s in shapes.items() if n not in collapsed.variables})
        self._kept = self.problem.free_columns(*self.variables)
        self._typical = np.nan_to_num(self.problem.unconstrain(collapsed.typical[None]))
        self.starts = whole.starts[:, self._kept]
        # An elimination counts cheaper numbers, and makes several calls of the model for a point.
        self.cost = collapsed.cost // 2 + 4 * OVERHEAD

    @property
    def gradient_cost(self) -> int:
        return self.cost * (1 + self.dimension) // 2

    def log_density(self, z: Array) -> Array:
        rounded, possible = self._rounded(z)
        rows = self._embedded(rounded)
        logps = self._collapsed.log_marginal(self.problem.constrain(rows))
        logps = logps + self.problem.log_jacobian(rows, tuple(self.variables))
        return np.where(possible, finite_or_impossible(logps), -np.inf)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        free = np.flatnonzero(~self.is_discrete)
        steps = _STEP * (1 + np.abs(z[:, free]))
        rows = np.repeat(z[None], 1 + len(free), axis=0)
        rows[1 + np.arange(len(free)), :, free] += steps.T
        logps = self.log_density(rows.reshape(-1, z.shape[1])).reshape(len(rows), -1)
        grads = np.zeros(z.shape)
        grads[:, free] = (logps[1:] - logps[0]).T / steps
        return logps[0], np.where(np.isfinite(grads), grads, 0)

    def points(self, z: Array, rng: np.random.Generator) -> Array:
        given = self.problem.constrain(self._embedded(self._rounded(z)[0]))
        return self._collapsed.complete(given, rng)

    def rows(self, points: Array, rng: np.random.Generator) -> Array:
        return self._spread(self.problem.unconstrain(points)[:, self._kept], rng)

    def verify(self, found: Replicates, rng: np.random.Generator) -> None:
        """Require the model's own density to bear out each elimination, where the mass lies."""
        draws, collapsed = found.draw(_VERIFYING_DRAWS, rng), self._collapsed
        for block in collapsed.blocks:
            if block is not collapsed.gaussian and not block.holds(draws):
                raise NoReference(f"{block.method} does not hold for {', '.join(block.variables)}")

    def _embedded(self, z: Array) -> Array:
        rows = np.repeat(self._typical, len(z), axis=0)
        rows[:, self._kept] = z
        return rows
