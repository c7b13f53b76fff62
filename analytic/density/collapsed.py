"""A model with its Gaussian part integrated out and its discrete variables summed out.

p(s, data) = Σₖ ∫ p(s, k, x, data) dx, for at most two continuous scalars s that remain.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem
from ..integration import Integrand, Nodes, runs
from ..numerics import finite_or_impossible
from .block import Block
from .gaussian import Gaussians, fit


class Collapsed(Integrand):
    """The density of what remains of a problem, in those scalars' own units.

    A row of `rest` holds s and then one state k. `typical` is any whole point of the model.
    """

    def __init__(
        self, problem: DensityProblem, block: Block, states: Array, typical: Array
    ) -> None:
        self.problem, self.block, self.states = problem, block, states
        self.discrete = problem.columns(*problem.discrete)
        self.remaining = sorted(set(range(problem.size)) - {*self.discrete, *block.scalars})
        """The columns of s in `points`."""
        self.names = [problem.names[column] for column in self.remaining]
        self.bounds = problem.bounds[:, self.remaining]
        self.may_be_improper = bool(problem.unnormalised)
        self.state_count, self.eliminated = len(states), len(block.scalars)
        self._typical = typical
        self.guess = Gaussians.standard(len(block.columns), block.independent)
        self._best = -np.inf
        # The gradient comes in the model's order, and the block has its own.
        self._reorder = block.columns.argsort().argsort()

    @property
    def cost(self) -> int:
        """About how many numbers are handled for each s."""
        size, dense = self.guess.root.shape[1:]
        gaussian = (dense + 5) * self.problem.cost + size * dense**2 // 20
        return len(self.states) * int(gaussian if size else self.problem.cost)

    def __call__(self, s: Array) -> Nodes:
        shape = len(s), len(self.states)
        rest = self.with_states(s)
        log_joint, error = np.full(len(rest), np.nan), np.zeros(len(rest))
        mean, std = np.zeros((2, len(rest), len(self.block.scalars)))
        if not self.block.variables:
            log_joint[:] = self.problem.log_joint(self.points(rest))
        else:
            for rows, gaussians, logs, errors in self.conditionals(rest):
                index, found = np.arange(len(rest))[rows], np.isfinite(logs)
                log_joint[index], error[index] = logs, errors
                mean[index[found]], std[index[found]] = self._moments(gaussians[found])
        log_joint[log_joint == np.inf] = np.nan
        mean, std = (each.reshape(*shape, each.shape[1]) for each in (mean, std))
        return Nodes(s, log_joint.reshape(shape), mean, std, error.reshape(shape).max(1))

    def log_density(self, s: Array) -> Array:
        if len(self.remaining) == self.problem.size:  # nothing was collapsed
            return self.problem.log_joint(s)
        return super().log_density(s)

    def rounding_probe(self, s: Array) -> Array:
        """The model's own log density, with the other variables at their typical values."""
        points = np.tile(self._typical, (len(s), 1))
        points[:, self.remaining] = s
        if self.block.variables:
            return self.problem.gradient(self.problem.unconstrain(points), self.block.variables)[0]
        return self.problem.log_joint(points)

    def with_states(self, s: Array) -> Array:
        """The rows of `rest` that pair each s with every state."""
        return np.hstack([np.repeat(s, len(self.states), 0), np.tile(self.states, (len(s), 1))])

    def points(self, rest: Array, x: Array | None = None) -> Array:
        """Whole points, from the rest and the block's entries, which are 0 if not given."""
        points = np.zeros((len(rest), self.problem.size))
        points[:, self.remaining + self.discrete] = rest
        if x is not None:
            points[:, self.block.scalars] = x @ self.block.to_scalars.T
        return points

    def chunks(self, count: int) -> list[slice]:
        """Runs of rows whose conditional distributions fit in memory together."""
        return runs(count, self.problem.dimension * (self.guess.dense + 3))

    def conditionals(self, rest: Array) -> Iterator[tuple[slice, Gaussians, Array, Array]]:
        """For runs of rows: the block's distribution, log p(rest, data), and its error."""
        for rows in self.chunks(len(rest)):
            z = self.problem.unconstrain(self.points(rest[rows]))
            start = self.guess[np.zeros(len(z), dtype=int)]
            gaussians, logs, errors = fit(partial(self._quadratic, z), start)
            logs = np.where(np.isnan(z).any(axis=1), -np.inf, logs - self.problem.log_jacobian(z))
            # The highest node so far is the best guess at the next ones.
            if (heights := finite_or_impossible(logs)).max() > self._best + 1:
                self.guess, self._best = gaussians[[heights.argmax()]], heights.max()
            yield rows, gaussians, logs, errors

    def _quadratic(self, z: Array, x: Array, index: Array) -> tuple[Array, Array]:
        """The log density and its gradient, for rows of `z`, at several values of the block."""
        rows = np.repeat(z[index], x.shape[1], axis=0)
        rows[:, self.block.columns] = x.reshape(len(rows), -1)
        values, gradients = self.problem.gradient(rows, self.block.variables)
        return values.reshape(x.shape[:2]), gradients[:, self._reorder].reshape(x.shape)

    def _moments(self, gaussians: Gaussians) -> tuple[Array, Array]:
        to_scalars, (count, size, dense) = self.block.to_scalars, gaussians.root.shape
        root = to_scalars @ gaussians.root.transpose(1, 0, 2).reshape(size, count * dense)
        shared = (root.reshape(len(root), count, dense) ** 2).sum(axis=2).T
        own = gaussians.own**2 @ to_scalars[:, dense:].power(2).T
        return gaussians.mean @ to_scalars.T, np.sqrt(shared + own)
