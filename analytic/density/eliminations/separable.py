"""A variable whose scalars are independent given the rest, since no entry touches two of them.

Its log density is then Σⱼ fⱼ(xⱼ), and one evaluation of the model gives every fⱼ at once.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from .base import Elimination, factors_touching

_ENTRY_COST, _SCALAR_COST = 4, 8
"""In units of 10 ns, as measured on logistic groups: an entry's log density, and the bookkeeping
for one value of one scalar."""
_MAX_MISMATCH = 1e-10
"""The same entries are computed by the same arithmetic, but for the order of a matrix product."""


def is_separable(problem: DensityProblem, name: str) -> bool:
    """Whether the graph shows that no entry of any factor touches two of the variable's scalars."""
    columns = np.array(problem.columns(name))
    if name in problem.tied:
        return False
    return all(factor.owners(columns) is not None for factor in factors_touching(problem, columns))


class Separable(Elimination):
    """What integrating group by group and summing entry by entry have in common."""

    def __init__(self, problem: DensityProblem, name: str, unobserved: Collection[str]) -> None:
        super().__init__(problem, [name])
        self.unobserved = unobserved
        """Outcomes that add no data, and so are left out of the integral."""
        counted = [factor for factor in self.factors if factor.name not in unobserved]
        self._names = [factor.name for factor in counted]
        self._owners = np.concatenate([np.empty(0, int), *map(self.owners, counted)])
        owned = np.flatnonzero(self._owners >= 0)
        self._sum_by_owner = scipy.sparse.csr_array(
            (np.ones(len(owned)), (owned, self._owners[owned])),
            shape=(len(self._owners), len(self.scalars)),
        )
        self.entries = max(len(self._owners), problem.cost)
        self.evaluation_cost = _ENTRY_COST * self.entries + _SCALAR_COST * len(self.scalars)

    def owners(self, factor: Factor) -> Array:
        """The position of the scalar that each of a factor's entries touches, or −1 for none."""
        owners = factor.owners(self.scalars)
        assert owners is not None
        return owners

    def log_terms(self, points: Array, values: Array) -> Array:
        """Each fⱼ, at values of the block that are shaped (point, value, scalar)."""
        entries = self.log_entries(points, values, self._names)
        sums = entries.reshape(-1, entries.shape[-1]) @ self._sum_by_owner
        return np.asarray(sums.reshape(*entries.shape[:2], -1))

    def log_entries(self, points: Array, values: Array, factors: list[str]) -> Array:
        """These factors' entries, shaped (point, value, entry)."""
        trials = np.repeat(points[:, None], values.shape[1], axis=1)
        trials[..., self.scalars] = values
        entries = self.problem.log_entries(trials.reshape(-1, self.problem.size), factors)
        return entries.reshape(*trials.shape[:2], -1)

    def log_constant(self, points: Array) -> Array:
        """The sum of the entries that touch none of the scalars, and so are in no fⱼ."""
        if (self._owners >= 0).all():
            return np.zeros(len(points))
        entries = self.problem.log_entries(points, self._names)
        return np.asarray(entries[:, self._owners < 0].sum(axis=1))

    def log_toggled(self, factor: Factor, points: Array, values: Array) -> Array:
        """For each entry of an outcome: its owner's fⱼ without it, or with it if unobserved."""
        entries = self.log_entries(points, values, [factor.name])
        terms = self.log_terms(points, values)[..., self.owners(factor)]
        return np.asarray(terms + entries if factor.name in self.unobserved else terms - entries)

    def log_ratio(self, factor: Factor, log_integrals: Array, log_toggled: Array) -> Array:
        """Each entry's predictive probability: the integral with it, over that without it."""
        change = log_toggled - log_integrals[:, self.owners(factor)]
        return np.asarray(change if factor.name in self.unobserved else -change)

    def holds(self, points: Array) -> bool:
        """Whether each fⱼ stays the same when a random half of the other scalars change."""
        own = points[:, self.scalars]
        other = np.roll(own, 1, axis=0)
        is_swapped = np.random.default_rng(0).random(own.shape) < 1 / 2
        values = np.stack([own, other, np.where(is_swapped, other, own)], axis=1)
        at_own, at_other, at_mixed = self.log_terms(points, values).swapaxes(0, 1)
        expected = np.where(is_swapped, at_other, at_own)
        return bool(np.allclose(at_mixed, expected, _MAX_MISMATCH, _MAX_MISMATCH, equal_nan=True))

    def rounding_probe(self, points: Array) -> Array:
        return np.asarray(self.problem.log_entries(points, self._names).sum(axis=1))
