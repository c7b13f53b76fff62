"""A model with its Gaussian part integrated out and its discrete variables summed out.

p(s, data) = Σₖ ∫ p(s, k, x, data) dx, for at most two continuous scalars s that remain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem, columns
from .block import Block
from .gaussian import Gaussians, fit

_NUMBERS_AT_A_TIME = 1_000_000
"""This bounds the memory of the linear algebra."""
_COSTLY = 20_000
"""Below this `cost`, a thorough search takes no time to speak of."""


@dataclass(frozen=True)
class Nodes:
    """What is known at each of several s. The second axis runs over the discrete states."""

    s: Array
    log_joint: Array
    """log p(s, k, data)."""
    mean: Array
    std: Array
    """The conditional moments of each Gaussian scalar, along a third axis."""
    error: Array
    """The nats by which `log_joint` may be off."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """All the nodes of these, in order."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    @property
    def log_density(self) -> Array:
        """log p(s, data); NaN where it is not known."""
        return np.asarray(np.logaddexp.reduce(self.log_joint, axis=1))

    @property
    def state_shares(self) -> Array:
        """p(k | s, data)."""
        return np.asarray(np.exp(self.log_joint - self.log_density[:, None]))


class Collapsed:
    """The density of what remains of a problem, in those scalars' own units.

    A row of `rest` holds s and then one state k.
    """

    def __init__(self, problem: DensityProblem, block: Block, states: Array) -> None:
        self.problem, self.block, self.states = problem, block, states
        self.discrete = [c for name in problem.discrete for c in columns(problem.shapes)[name]]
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
                log_joint[wanted[rows]], error[wanted[rows]] = logs, errors
                found = np.isfinite(logs)
                mean[wanted[rows][found]], std[wanted[rows][found]] = self._moments(
                    gaussians[found]
                )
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
        step = 1 + _NUMBERS_AT_A_TIME // (len(self.states) * self.problem.size)
        parts = [self(rows[i : i + step]).log_density for i in range(0, len(rows), step)]
        return np.concatenate([np.empty(0), *parts]).reshape(s.shape[:-1])

    def trusts(self, s: Array) -> Array:
        """Whether each row lies where the density is more than rounding."""
        return np.asarray(((self.trusted[0] <= s) & (s <= self.trusted[1])).all(axis=1))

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
        step = 1 + _NUMBERS_AT_A_TIME // (self.problem.dimension * (self.guess.dense + 3))
        return [slice(start, start + step) for start in range(0, count, step)]

    def conditionals(self, rest: Array) -> Iterator[tuple[slice, Gaussians, Array, Array]]:
        """For runs of rows: the block's distribution, log p(rest, data), and its error."""
        for rows in self.chunks(len(rest)):
            z = self.problem.unconstrain(self.points(rest[rows]))
            start = self.guess[np.zeros(len(z), dtype=int)]
            gaussians, logs, errors = fit(lambda x, row, z=z: self.quadratic(z[row], x), start)  # type: ignore[misc]
            logs = np.where(np.isnan(z).any(axis=1), -np.inf, logs - self.problem.log_jacobian(z))
            if (heights := np.where(np.isfinite(logs), logs, -np.inf)).max() > self._best + 1:
                self.guess, self._best = gaussians[[heights.argmax()]], heights.max()
            yield rows, gaussians, logs, errors

    def quadratic(self, z: Array, x: Array) -> tuple[Array, Array]:
        """The log density and its gradient, with each row of `z` at several values of the block."""
        rows = np.repeat(z, x.shape[1], axis=0)
        rows[:, self.block.columns] = x.reshape(len(rows), -1)
        values, gradients = self.problem.gradient(rows, self.block.variables)
        return values.reshape(x.shape[:2]), gradients[:, self._reorder].reshape(x.shape)

    def _moments(self, gaussians: Gaussians) -> tuple[Array, Array]:
        to_scalars, (count, size, dense) = self.block.to_scalars, gaussians.root.shape
        root = to_scalars @ gaussians.root.transpose(1, 0, 2).reshape(size, count * dense)
        shared = (root.reshape(len(root), count, dense) ** 2).sum(axis=2).T
        own = gaussians.own**2 @ to_scalars[:, dense:].power(2).T
        return gaussians.mean @ to_scalars.T, np.sqrt(shared + own)
