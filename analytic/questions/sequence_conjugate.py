"""Many sets of counts at once, under any mixture of Dirichlets and points.

A coin is a die of two faces here, and its Beta prior a Dirichlet.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array, Beta, Coin, Die, Dirichlet, Point, Uniform, components
from ..numerics.special import log, log_dirichlet_multinomial, log_multinomial, log_sum, others

_BLOCK = 2**14
"""Numbers worked on at a time, so that temporaries stay in the processor's cache."""


@dataclass(frozen=True)
class Conjugate:
    """Dirichlets and points, as rows. The weights list the Dirichlets first."""

    log_weights: Array
    alphas: Array
    points: Array

    @classmethod
    def of(cls, problem: Coin | Die) -> Self | None:
        """The problem's prior in this form, or None if it has another kind of component."""
        parts = problem.components() if isinstance(problem, Die) else components(problem.prior)
        alphas: list[tuple[float, ...]] = []
        points: list[tuple[float, ...]] = []
        for weight, part in parts:
            match part:
                case Uniform(0, 1):
                    alphas.append((weight, 1.0, 1.0))
                case Beta(alpha, beta, 0, 1):
                    alphas.append((weight, alpha, beta))
                case Dirichlet(alpha):
                    alphas.append((weight, *alpha))
                case Point(float() as theta):
                    points.append((weight, theta, 1 - theta))
                case Point(theta):
                    points.append((weight, *theta))
                case _:
                    return None
        rows = np.array(alphas + points)
        return cls(np.log(rows[:, 0]), rows[: len(alphas), 1:], rows[len(alphas) :, 1:])

    def log_evidence(self, counts: Array) -> Array:
        """log P(counts), for each row of counts."""
        return self._in_blocks(lambda block: log_sum(self._log_joint(block)), counts)

    def moments(self, counts: Array) -> Array:
        """The (rows, outcomes, 2) posterior means and sds; NaN where the evidence is 0."""
        return self._in_blocks(self._moments, counts)

    def _in_blocks(self, compute: Callable[[Array], Array], counts: Array) -> Array:
        rows = max(_BLOCK // (counts.shape[1] * len(self.log_weights)), 1)
        # With each outcome's counts side by side, sums over a few outcomes are far quicker.
        blocks = (counts[i : i + rows].astype(float, "F") for i in range(0, len(counts), rows))
        return np.concatenate([compute(block) for block in blocks])

    def _log_joint(self, counts: Array) -> Array:
        terms = [log_dirichlet_multinomial(counts, alpha) for alpha in self.alphas]
        if len(points := self.points[:, None]):
            terms.extend(log_multinomial(counts, points, log(points)))
        return np.asarray(self.log_weights[:, None] + terms)

    def _moments(self, counts: Array) -> Array:
        updated = self.alphas[:, None] + counts
        total = updated.sum(-1, keepdims=True)
        means, variances = updated / total, updated * others(updated) / total**2 / (total + 1)
        if len(self.log_weights) == len(self.alphas) == 1:
            return np.stack([means[0], np.sqrt(variances[0])], axis=-1)
        joint = self._log_joint(counts)[..., None]
        with np.errstate(invalid="ignore"):
            weights = np.exp(joint - joint.max(0))
        weights /= weights.sum(0)
        means = np.concatenate([means, np.repeat(self.points[:, None], len(counts), axis=1)])
        mean = (weights * means).sum(0)
        within = (weights[: len(variances)] * variances).sum(0)
        return np.stack([mean, np.sqrt(within + (weights * (means - mean) ** 2).sum(0))], axis=-1)
