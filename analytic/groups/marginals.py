"""One distribution for each group, held so that 100,000 of them are one array."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...problems import Array, Groups
from ...problems.caching import cached_property
from ..distributions import Beta, Distribution
from ..distributions.log_concave import LogConcave
from ..marginals import Marginals
from ..ordering.batch import Batch, blocks, distinct, members, select


class GroupMarginals(Marginals):
    """A scalar's distribution in each group. Groups that are alike are worked out once."""

    problem: Groups
    has_data: Array
    """Whether each group has any data."""

    @property
    @abstractmethod
    def _all(self) -> Batch:
        """Every group's distribution."""

    @cached_property
    def marginals(self) -> Sequence[Distribution]:
        kinds, kind = self._distinct
        each = members(kinds)
        return [each[index] for index in kind.tolist()]

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution for the group with this name."""
        only = name is None and len(self.names) == 1
        return members(self.batch([0 if only else self.problem.index(name)]))[0]

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        """The distributions of the groups at these indices."""
        return select(self._all, np.asarray(indices, int))

    def median(self) -> Any:
        return self._once_each(lambda d: d.median())

    def eti(self, mass: float = 0.95) -> Any:
        return self._once_each(lambda d: d.eti(mass), 2)

    def hdi(self, mass: float = 0.95) -> Any:
        kinds, kind = self._distinct
        if not isinstance(kinds, LogConcave):
            return self._regions(mass)
        # Only a U-shaped Beta, which has no data, has a region in two pieces.
        split = (np.maximum(kinds.alpha, kinds.beta) < 1) & isinstance(kinds, Beta)
        ends = kinds[~split].hdi(mass)
        if not split.any():
            return ends[kind]
        whole = map(tuple, ends.tolist())
        regions = [kinds[j].hdi(mass) if two else next(whole) for j, two in enumerate(split)]
        return [regions[index] for index in kind]

    @property
    def map(self) -> Array:
        """The mode of each group's marginal; NaN unless it has exactly one."""
        if not isinstance(many := self._all, LogConcave):
            modes = self._ask(lambda marginal: marginal.modes())
            return np.array([each[0] if len(each) == 1 else np.nan for each in modes])
        a, b = many.alpha - 1, many.beta - 1
        if not isinstance(many, Beta):
            return np.asarray(np.maximum(a, 0) / many.beta)
        at_zero, at_one = (a < 0) | ((a == 0) & (b > 0)), (b < 0) | ((b == 0) & (a > 0))
        with np.errstate(all="ignore"):
            return np.select([at_zero & at_one, at_zero, at_one], [np.nan, 0, 1], a / (a + b))

    def _mean_complement(self) -> Array:
        """E[1 − θ], which keeps its digits where the mean rounds to 1."""
        return self._once_each(lambda d: d.mean_distance(1))

    def _once_each(self, question: Callable[[Any], Any], *shape: int) -> Array:
        """An answer of this shape for each scalar, asked once of those that are alike."""
        kinds, kind = self._distinct
        answers = np.array([question(block) for block in blocks(kinds)], float)
        return answers.reshape(-1, *shape)[kind].reshape(*self._shape_of_one, *shape)

    @cached_property
    def _distinct(self) -> tuple[Batch, Array]:
        """The distinct distributions, and which of them each group has."""
        kinds, _, kind = distinct(self._all)
        return kinds, kind

    @property
    def _single(self) -> Distribution | None:
        return many if isinstance(many := self._all, LogConcave) else None
