"""A model with its Gaussian part integrated out and its discrete variables summed out.

p(s, data) = Σₖ ∫ p(s, k, x, data) dx, for at most two continuous scalars s that remain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from ...problems.density import DensityProblem
from ..numerics import finite_or_impossible
from .block import Block
from .gaussian import Gaussians, fit
from .rows import Rows, runs

_COSTLY = 20_000
"""Below this `cost`, a thorough search takes no time to speak of."""


@dataclass(frozen=True)
class Nodes(Rows):
    """What is known at each of several s. The second axis runs over the discrete states."""

    s: Array
    log_joint: Array
    """log p(s, k, data)."""
    mean: Array
    std: Array
    """The conditional moments of each Gaussian scalar, along a third axis."""
    error: Array
    """The nats by which `log_joint` may be off."""

    @property
    def log_density(self) -> Array:
        """log p(s, data); NaN where it is not known."""
        return np.asarray(np.logaddexp.reduce(self.log_joint, axis=1))

    @property
    def state_shares(self) -> Array:
        """p(k | s, data)."""
        return np.asarray(np.exp(self.log_joint - self.log_density[:, None]))

    def probes(self, weights: Array) -> Array:
        """Three rows of values in the bulk of the Gaussian scalars, under weights for the nodes."""
        shares = weights[:, None] * self.state_shares
        heaviest = np.unravel_index(shares.argmax(), shares.shape)
        return np.asarray(self.mean[heaviest] + [[-1.3], [0], [0.6]] * self.std[heaviest])

    def cdf(self, weights: Array, x: Array) -> Array:
        """The weighted sum of each Gaussian scalar's CDFs, at each row of `x`."""
        shares = weights[:, None] * self.state_shares
        scores = (np.nan_to_num((row - self.mean) / self.std) for row in x)
        return np.array([np.tensordot(shares, ndtr(each)) for each in scores])


class Collapsed:
    """The density of what remains of a problem, in those scalars' own units.

    A row of `rest` holds s and then one state k.
    """

    def __init__(self, problem: DensityProblem, block: Block, states: Array) -> None:
        self.problem, self.block, self.states = problem, block, states
        self.discrete = problem.columns(*problem.discrete)
        self.remaining = sorted(set(range(problem.size)) - {*self.discrete, *block.scalars})
        """The columns of s in `points`."""
        self.names = [problem.names[column] for column in self.remaining]
        self.bounds = problem.bounds[:, self.remaining]
        self.trusted = self.bounds.copy()
        """The least and greatest s at which the density is more than rounding."""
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

    @property
    def costly(self) -> bool:
        """Whether a search should ask about as few s as it can."""
        return self.cost >= _COSTLY

    def __call__(self, s: Array) -> Nodes:
        shape = len(s), len(self.states)
        rest = self.with_states(s)
        wanted = np.flatnonzero(np.repeat(self.trusts(s), shape[1]))
        log_joint, error = np.full(len(rest), np.nan), np.zeros(len(rest))
        mean, std = np.zeros((2, len(rest), len(self.block.scalars)))
        if not self.block.variables:
            log_joint[wanted] = self.problem.log_joint(self.points(rest[wanted]))
        else:
            for rows, gaussians, logs, errors in self.conditionals(rest[wanted]):
                index, found = wanted[rows], np.isfinite(logs)
                log_joint[index], error[index] = logs, errors
                mean[index[found]], std[index[found]] = self._moments(gaussians[found])
        log_joint[log_joint == np.inf] = np.nan
        mean, std = (each.reshape(*shape, each.shape[1]) for each in (mean, std))
        return Nodes(s, log_joint.reshape(shape), mean, std, error.reshape(shape).max(1))

    def log_density(self, s: Array) -> Array:
        """log p(s, data), for s along the last axis of any array."""
        rows = s.reshape(-1, s.shape[-1])
        if len(self.remaining) == self.problem.size:  # nothing was collapsed
            values, trusted = np.full(len(rows), np.nan), self.trusts(rows)
            values[trusted] = self.problem.log_joint(rows[trusted])
            return values.reshape(s.shape[:-1])
        width = len(self.states) * self.problem.size
        parts = [self(rows[run]).log_density for run in runs(len(rows), width)]
        return np.concatenate([np.empty(0), *parts]).reshape(s.shape[:-1])

    def trusts(self, s: Array) -> Array:
        """Whether each row lies where the density is more than rounding."""
        inside = np.ones(len(s), dtype=bool)
        for values, low, high in zip(s.T, *self.trusted, strict=True):
            inside &= (low <= values) & (values <= high)
        return inside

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
