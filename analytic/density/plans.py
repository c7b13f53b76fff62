"""Choose the eliminations that leave the least work."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ...problems import Array
from ...problems.density import DensityProblem
from ..integration import MAX_SCALARS
from .collapsed import Collapsed
from .eliminations.base import Elimination
from .eliminations.by_group import GroupLines, find_groups
from .eliminations.conjugate import find_conjugates
from .eliminations.gaussian import Gaussian
from .eliminations.gaussian_block import GaussianBlock
from .eliminations.labels import find_labels
from .eliminations.leaves import Leaf, find_leaves

_MAX_CANDIDATES = 8
"""Every subset of this many of the largest blocks is considered, which makes 256 plans."""
_NODES = np.array([1, 300, 5_000, 30_000, 200_000, math.inf])
"""About how many nodes an integral over none, one, two, three, four or more scalars takes."""
_UNBOUNDED_VALUES = 100
"""About how many values an unbounded discrete variable is summed over."""
_WORK_OF_A_SEARCH = 5e6
"""Finding the mass of one more integral takes about 50 ms, however cheap its density is."""
_GROUPS_HANDICAP = 20 * _WORK_OF_A_SEARCH
"""Quadrature by group must save a second to be chosen, since it refuses kinks and several modes,
which quadrature over the same scalars together would take."""


@dataclass(frozen=True)
class EliminationPlan:
    """Eliminations that share no factor, and what they leave."""

    blocks: tuple[Elimination, ...]
    leaves: list[Leaf]
    remaining: Array
    """A mask of the scalars that are left to quadrature and to sums."""
    dimension: int
    """The most continuous scalars that must be integrated together."""
    work: float
    """In numbers handled; infinite if too many scalars remain."""

    def collapsed(self, problem: DensityProblem, typical: Array) -> Collapsed:
        """The density that this plan leaves."""
        return Collapsed(problem, self.blocks, self.leaves, typical)


def find_plans(
    problem: DensityProblem, block: GaussianBlock, points: Array
) -> list[EliminationPlan]:
    """Every plan, the cheapest first. `block` is the Gaussian one, and `points` are any few."""
    leaves = find_leaves(problem)
    unobserved = [leaf.name for leaf in leaves]
    candidates: list[Elimination] = [
        *([Gaussian(problem, block)] if block.variables else []),
        *find_conjugates(problem, unobserved, points),
        *find_labels(problem, unobserved),
        *find_groups(problem, unobserved, points[0]),
    ]
    candidates.sort(key=lambda each: (isinstance(each, GroupLines), -len(each.scalars)))
    parts = independent_parts(problem)
    subsets = _compatible_subsets(candidates[:_MAX_CANDIDATES])
    plans = [_plan(problem, parts, blocks, leaves) for blocks in subsets]
    return sorted(plans, key=lambda plan: (plan.work, plan.remaining.sum()))


def independent_parts(problem: DensityProblem) -> Array:
    """A number for each scalar, which is the same for those that any chain of entries joins."""
    sets = [factor.touches.used_sets() for factor in problem.factors]
    for name in problem.tied:
        is_own = np.isin(np.arange(problem.size), problem.columns(name))
        sets.append(scipy.sparse.csr_array(is_own[None]))
    # The graph has a vertex for each scalar and for each set, joined if the one is in the other.
    members = scipy.sparse.vstack(sets)
    graph = scipy.sparse.block_array([[None, members.T], [members, None]])
    labels = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.asarray(labels[: problem.size])


def _compatible_subsets(candidates: Sequence[Elimination]) -> Iterator[tuple[Elimination, ...]]:
    for count in range(len(candidates) + 1):
        for blocks in combinations(candidates, count):
            names = [factor.name for block in blocks for factor in block.factors]
            if len(names) == len(set(names)):
                yield blocks


def _plan(
    problem: DensityProblem, parts: Array, blocks: tuple[Elimination, ...], leaves: list[Leaf]
) -> EliminationPlan:
    remaining = np.ones(problem.size, dtype=bool)
    for block in blocks:
        remaining[block.scalars] = False
    for leaf in leaves:
        remaining[leaf.scalars] = False

    # What each scalar adds to its part: a dimension, or a factor in the number of states.
    dimensions, log_states = np.ones(problem.size), np.zeros(problem.size)
    for name in problem.tied:
        columns = problem.columns(name)
        dimensions[columns] = len(problem.free_columns(name)) / len(columns)
    discrete = problem.columns(*problem.discrete)
    values = 1 + np.ptp(problem.bounds[:, discrete], axis=0)
    dimensions[discrete] = 0
    log_states[discrete] = np.log(np.nan_to_num(values, posinf=_UNBOUNDED_VALUES))

    part = np.unique(parts[remaining], return_inverse=True)[1]
    sizes = np.bincount(part, dimensions[remaining]).round().astype(int)
    states = np.exp(np.bincount(part, log_states[remaining]))
    nodes = _NODES[np.minimum(sizes, MAX_SCALARS + 1)]
    cost = sum(block.cost for block in blocks) + problem.size
    if not blocks:
        cost += problem.cost
    work = cost * (1 + nodes @ states) + _WORK_OF_A_SEARCH * len(nodes)
    if any(isinstance(block, GroupLines) for block in blocks):
        work += _GROUPS_HANDICAP
    return EliminationPlan(blocks, leaves, remaining, int(sizes.max(initial=0)), work)
