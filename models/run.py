"""One seeded run of NUTS on any problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit

from ..problems import Array, Coins, Die, Problem
from .joint import log_joint
from .nuts import run as old
from .nuts.target import Values, log_orderings
from .settings import Settings


@dataclass(frozen=True)
class DensityCheck:
    """The log joint at some points, by the PyMC model and by a target that stood in for it."""

    values: Values
    model: Array
    target: Array
    rounding: Array


@dataclass(frozen=True)
class _Target:
    size: int
    log_density: Any
    by_component: Any


@dataclass(frozen=True)
class TargetDraws:
    """A target with its draws."""

    target: Any
    z: Array
    groups: Array
    log_weights: Array
    log_constants: Array
    log_likelihood: Array


class Run(old.Run):
    """The draws, and what they were drawn from."""

    @property
    def unconstrained(self) -> Values:
        return self.logits

    @property
    def z(self) -> Array:
        none = np.empty((self.settings.chains, self.settings.draws, 0))
        return np.concatenate([none, *(part.chains.z for part in self.parts)], axis=-1)

    def density_checks(self) -> Iterator[DensityCheck]:
        for index in np.argsort([-weights.max() for weights in self.log_weights[:-1]])[:20]:
            found = self.parts[index].target.stand_in()
            joint, rounding = log_joint(found.problem, found.values)
            rounding = np.where(np.isfinite(joint), rounding + found.error, np.inf)
            if np.isneginf(joint).all():
                rounding = np.zeros_like(joint)
            yield DensityCheck(found.values, joint, found.log_joint, rounding)

    @property
    def log_evidence_by_group(self) -> Array:
        return self.log_totals + self._pooling()

    def _pooling(self) -> Any:
        problem = self.problem
        if isinstance(problem, Coins) and problem.pooling == "complete":
            apart = log_orderings(np.array([problem.heads, problem.tails], float)).sum()
            return apart - log_orderings(self.counts[0])
        return 0.0

    @property
    def targets(self) -> list[TargetDraws]:
        found = []
        for part, weights in zip(self.parts, self.log_weights, strict=False):
            logits, t = part.logits["theta"], part.target
            if not isinstance(self.problem, Die):
                logits = logits.reshape(*logits.shape[:2], -1)
                logits = np.concatenate([logits, -logits], axis=-1)
            constants = part.log_prior + t.log_constants()[0] + self._pooling()
            target = _Target(t.size, t.density, t.by_alternative)
            found.append(
                TargetDraws(target, part.chains.z, t.owners, weights, constants, log_expit(logits))
            )
        if len(self.atoms.values):
            atoms, n = self.atoms, len(self.counts)
            constants = (atoms.log_prior[:, None] + log_orderings(self.counts.T)).ravel()
            density = atoms.log_sequence_joint(self.counts) - atoms.log_prior[:, None]
            target = _Target(0, lambda z: np.tile(density.ravel(), (len(z), 1)), lambda x: x)
            with np.errstate(divide="ignore"):
                pointwise = np.log(np.repeat(atoms.chances, n, axis=0))[None]
            z, constants = self.z[..., :0], constants + self._pooling()
            found.append(
                TargetDraws(target, z, self.owners[-1], self.log_weights[-1], constants, pointwise)
            )
        return found


def run_nuts(problem: Problem, settings: Settings, seed: int) -> Run:
    """Sample `problem`."""
    return Run(problem, settings, seed)
