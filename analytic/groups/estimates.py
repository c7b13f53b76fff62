"""What the posteriors of groups share, whatever is counted and however they are pooled."""

from typing import Any

import numpy as np

from ...problems import Array, Groups, Prior
from ...problems.labels import label
from ..counts import CountsPosterior
from ..distributions import Distribution
from ..posterior import Posterior
from .compared import Compared
from .likelihoods import LIKELIHOODS


class GroupEstimates(Compared, Posterior):
    """What a summary or a prediction is made from."""

    problem: Any

    def __init__(self, groups: Groups) -> None:
        self.problem, self.likelihood = groups, LIKELIHOODS[type(groups)](groups)
        self.has_data = self.likelihood.sizes > 0

    def group(self, name: Any) -> CountsPosterior:
        """One group's posterior as a coin, a die or a rate; under complete pooling, the shared one.

        Raises
        ------
        ValueError
            If no group has the name, or the pooling is partial.
        """
        raise ValueError("partly pooled groups have no posteriors of their own: use marginal()")

    def as_prior(self) -> Prior:
        """This posterior as the prior for further data: one for each group, unless they share it.

        Raises
        ------
        ValueError
            If the pooling is partial.
        """
        raise ValueError("no prior holds what partly pooled groups have learnt: use update()")

    def hyperparameters(self) -> dict[str, Distribution]:
        """The distributions of the parameters of the population that the groups come from."""
        return {}

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution of the group, or else the hyperparameter, with this name."""
        shared = self.hyperparameters()
        if name is not None and label(name) in shared and label(name) not in self.names:
            return shared[label(name)]
        return super().marginal(name)

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of each group's flips or rolls); NaN for rates."""
        return self.log_evidence - self.likelihood.log_orderings()

    @property
    def mle(self) -> Array:
        """Each group's count over its size, or pooled completely, the totals'; NaN with no data."""
        counts, sizes = self._counts.T, self.likelihood.sizes
        if self.problem.pooling == "complete":
            counts, sizes = counts.sum(axis=-1, keepdims=True).repeat(len(sizes), -1), sizes.sum()
        with np.errstate(invalid="ignore"):
            return np.asarray((counts / sizes).T)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent draws from the joint posterior, shaped `size` and then as `mean()` is."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        values = self.draw(int(np.prod(shape)), np.random.default_rng(random_seed))[self._variable]
        if self.problem.pooling == "complete":
            values = np.repeat(values[:, None], len(self.names), axis=1)
        return values.reshape(*shape, *self._shape_of_one)

    @property
    def _shape_of_one(self) -> tuple[int, ...]:
        return self._counts.shape

    @property
    def _variable(self) -> str:
        return str(self.problem.parameters[-1].name)

    @property
    def _counts(self) -> Array:
        """What each scalar counts, shaped as `mean()` is."""
        return self.likelihood.data[:, 0]
