"""A posterior as alternatives: point masses, which need no sampling, and smooth targets."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import xlogy

from ...problems import (
    Array,
    Coin,
    Coins,
    Die,
    Dirichlet,
    LogisticNormal,
    Prior,
    Problem,
    components,
)
from ..readable import belief
from .coin_target import CoinTarget
from .die_targets import RatioTarget, StickTarget
from .pieces import pieces
from .pooled_target import PooledTarget
from .target import Target, log_orderings


@dataclass(frozen=True)
class Atoms:
    """The prior's point masses."""

    values: Array
    log_prior: Array
    chances: Array
    """Each outcome's probability under each of them."""

    def log_sequence_joint(self, counts: Array) -> Array:
        """log P(atom, one sequence with these counts), shaped (atom, group)."""
        return np.asarray(self.log_prior[:, None] + xlogy(counts, self.chances[:, None]).sum(-1))

    def log_joint(self, counts: Array) -> Array:
        """log P(atom, counts), shaped (atom, group)."""
        return np.asarray(self.log_sequence_joint(counts) + log_orderings(counts.T))


def outcome_counts(problem: Problem) -> Array:
    """The count of each outcome, with a row for each independent group."""
    if isinstance(problem, Coins) and problem.pooling != "partial":
        counts = np.column_stack([problem.heads, problem.tails]).astype(float)
        return counts if problem.pooling == "none" else counts.sum(axis=0, keepdims=True)
    return np.array([problem.counts], dtype=float)


def atoms(problem: Problem) -> Atoms:
    """The point masses of the problem's prior."""
    masses = belief(problem).atoms
    values = np.array([*masses], dtype=float)
    chances = values if isinstance(problem, Die) else np.column_stack([values, 1 - values])
    outcomes = outcome_counts(problem).shape[1]
    return Atoms(values, np.log([*masses.values()]), chances.reshape(len(values), outcomes))


def targets(problem: Problem) -> list[tuple[float, Target]]:
    """The smooth parts of the posterior, each with the prior probability of its component."""
    slab = belief(problem).slab
    match problem:
        case Die():
            return [(weight, _die_target(problem, part)) for weight, part in slab]
        case Coins(pooling="partial"):
            pairs = product(_columns(slab), _columns(components(problem.rho_prior)))
            return [(v * w, PooledTarget(problem, mu, rho)) for (v, mu), (w, rho) in pairs]
        case Coin() | Coins():
            heads, tails = outcome_counts(problem).T
            return [(weight, CoinTarget.of(part, heads, tails)) for weight, part in slab]


def _die_target(die: Die, prior: Prior) -> Target:
    if isinstance(prior, LogisticNormal):
        return RatioTarget(die, prior)
    assert isinstance(prior, Dirichlet)
    return StickTarget(die, prior)


def _columns(parts: list[tuple[float, Prior]]) -> list[tuple[float, tuple[Prior, Array]]]:
    none = np.zeros(1)
    return [(w, (part, piece)) for w, part in parts for piece in pieces(part, none, none)[0].data.T]
