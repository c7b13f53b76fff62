"""A model with some blocks of its variables integrated out.

    p(s, data) = (the factors that touch no block) × Π (each block's integral, given s)

A point is a whole row of the model's scalars, of which the eliminated ones are not read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem
from ...problems.factors import Factor
from ..integration import VANISHED
from ..numerics import finite_or_impossible
from .eliminations.base import Elimination
from .eliminations.gaussian import Gaussian
from .eliminations.leaves import Leaf


@dataclass(frozen=True)
class Evaluation:
    """What is known at each of several points."""

    log_marginal: Array
    """log p(s, data): −inf where it is 0, and NaN where it is not known."""
    error: Array
    """The nats by which that may be off."""
    mean: Array
    std: Array
    """The conditional moments, in a column for each scalar of the model; 0 if none was asked."""


class Collapsed:
    """The density of the variables that remain.

    Parameters
    ----------
    problem
        The model.
    blocks
        Eliminations that share no factor.
    leaves
        Unobserved outcomes, whose factors are dropped.
    typical
        Any point of the support. It stands in for the eliminated scalars.
    """

    def __init__(
        self,
        problem: DensityProblem,
        blocks: Sequence[Elimination],
        leaves: Sequence[Leaf],
        typical: Array,
    ) -> None:
        self.problem, self.leaves, self.typical = problem, list(leaves), typical
        self.blocks = [each for each in blocks if not isinstance(each, Gaussian)]
        taken = {factor.name for block in self.blocks for factor in block.factors}
        taken |= {leaf.name for leaf in leaves}
        # A Gaussian block takes in all the other factors. Without one, they are evaluated here.
        self.gaussian: Gaussian | None = None
        self._rest: DensityProblem | None = None
        normal = next((each for each in blocks if isinstance(each, Gaussian)), None)
        if normal:
            self.gaussian = Gaussian(problem, normal.block, omitted=taken)
            self.blocks.append(self.gaussian)
        elif len(taken) < len(problem.factors):
            self._rest = problem.without(taken)
        names = [name for block in blocks for name in block.variables]
        self.variables = (*names, *(leaf.name for leaf in leaves))
        """The variables that are integrated out."""
        self.scalars = problem.columns(*self.variables)
        self.cost = sum(block.cost for block in blocks) + (self._rest.cost if self._rest else 1)
        """About how many numbers are handled for each point."""
        inside = taken | {factor.name for block in self.blocks for factor in block.factors}
        self._outside = [factor.name for factor in problem.factors if factor.name not in inside]
        # The greatest log marginal that a search has seen, and the most that the blocks have added.
        self._highest_total = -np.inf
        self._highest_inside = 0.0

    def log_marginal(self, points: Array) -> Array:
        """log p(s, data) at each point."""
        return self.evaluate(points).log_marginal

    def rough_log_marginal(self, points: Array) -> Array:
        """The same for a search: right where the mass is, and cheap however far from it.

        A search asks about absurd points, where a block is slowest to integrate. If the factors
        outside the blocks already rule a point out, the blocks count as the most that they have
        been anywhere, and are not integrated.
        """
        points = self.filled(points)
        outside = self._log_outside(points)
        totals = outside + self._highest_inside
        needed = ~(totals < self._highest_total - VANISHED)
        if not needed.any():
            return np.asarray(totals)

        points, outside = points[needed], outside[needed]
        terms = [] if self.gaussian else [outside]
        for block in self.blocks:
            parts = [block.rough_log_marginal(points[rows]) for rows in block.runs(points)]
            terms.append(np.concatenate(parts))
        found = _total(terms, len(points))
        totals[needed] = found
        self._highest_total = finite_or_impossible(found).max(initial=self._highest_total)
        inside = finite_or_impossible(found - outside)
        self._highest_inside = inside.max(initial=self._highest_inside)
        return np.asarray(totals)

    def evaluate(self, points: Array, with_moments: bool = False) -> Evaluation:
        """The density at each point and, if asked, the moments of the blocks given it."""
        points = self.filled(points)
        terms = [self._rest.log_joint(points)] if self._rest else []
        error = np.zeros(len(points))
        mean, std = np.zeros((2, len(points), self.problem.size if with_moments else 0))
        for block in self.blocks:
            terms.append(np.empty(len(points)))
            for rows, conditional in block.in_runs(points):
                terms[-1][rows] = conditional.log_marginal
                error[rows] += conditional.error
                if with_moments:
                    mean[rows, block.scalars], std[rows, block.scalars] = conditional.moments()
        total = _total(terms, len(points))
        unknown = ~np.isfinite(total)
        mean[unknown], std[unknown], error[unknown] = 0, 0, 0
        return Evaluation(total, error, mean, std)

    def complete(self, points: Array, rng: np.random.Generator) -> Array:
        """The points, with their eliminated scalars drawn from the conditional distributions."""
        given, completed = self.filled(points), self.filled(points)
        for block in self.blocks:
            for rows, conditional in block.in_runs(given):
                completed[rows, block.scalars] = conditional.draw(rng)
        for leaf in self.leaves:
            completed[:, leaf.scalars] = leaf.draw(completed, rng)
        return completed

    def rounding_probe(self, points: Array) -> Array:
        """A cheap and smooth function that has the rounding of the log marginal."""
        points = self.filled(points)
        total = self._rest.log_joint(points) if self._rest else np.zeros(len(points))
        return np.asarray(total + sum(block.rounding_probe(points) for block in self.blocks))

    def block_touching(self, factor: Factor) -> Elimination | None:
        """The block that this factor depends on, if there is one."""
        return next((each for each in self.blocks if factor.scalars[each.scalars].any()), None)

    def filled(self, points: Array) -> Array:
        """A copy of the points, with typical values for the eliminated scalars."""
        points = points.copy()
        points[:, self.scalars] = self.typical[self.scalars]
        return points

    def _log_outside(self, points: Array) -> Array:
        """The sum of the factors that touch no block, such as the hyperpriors."""
        if self._rest:
            return self._rest.log_joint(points)
        if self._outside:
            return np.asarray(self.problem.log_entries(points, self._outside).sum(axis=1))
        return np.zeros(len(points))


def _total(terms: list[Array], count: int) -> Array:
    """The sum of some log densities: −inf if any is −inf, or else NaN if any is NaN or inf."""
    stacked = np.reshape(terms, (len(terms), count))
    total = np.where((stacked == np.inf).any(axis=0), np.nan, stacked.sum(axis=0))
    return np.where((stacked == -np.inf).any(axis=0), -np.inf, total)
