"""What the posteriors of groups share, whatever is counted and however they are pooled."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...display import Block
from ...problems import Array, Groups, Prior
from ...problems.labels import label
from ...problems.matching import aligned
from ..counts import CountsPosterior
from ..distributions import Distribution
from ..ordering import Batch
from ..posterior import Posterior, posterior_of
from .compared import Compared
from .experiment import Experiment
from .likelihoods import LIKELIHOODS
from .predictive import GroupsPredictive


class GroupsPosterior(Compared, Posterior):
    """The exact posterior of groups of coins, dice or rates. Estimates run over the groups.

    `log_evidence` is that of each group's own counts, so the kinds of pooling can be compared.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins(heads=[80, 50], tails=[1420, 950], names=["a", "b"]))
    >>> print(post.mean().round(4), post.p_best().round(3))
    [0.0539 0.0509] [0.635 0.365]
    """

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
            counts, sizes = counts.sum(axis=-1, keepdims=True) + 0 * sizes, sizes.sum()
        with np.errstate(invalid="ignore"):
            return np.asarray((counts / sizes).T)

    @property
    def map(self) -> Array:
        """The mode of each group's marginal; NaN unless it has exactly one."""
        return self._modes()

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent draws from the joint posterior, shaped `size` and then as `mean()` is."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        values = self.draw(int(np.prod(shape)), np.random.default_rng(random_seed))[self._variable]
        if self.problem.pooling == "complete":
            values = np.repeat(values[:, None], len(self.names), axis=1)
        return values.reshape(*shape, *self._counts.shape)

    def predictive(self, trials: Any = None, *, exposure: Any = None) -> GroupsPredictive:
        """Each group's count in its next `trials`, or for rates its next `exposure`.

        Either is one number, or one for each group, and is 1 by default.
        """
        self.require()
        argument = self.likelihood.design
        if exposure is not None and (trials is not None or argument != "exposure"):
            raise ValueError(f"say how much further data is meant with {argument} alone")
        size = next(given for given in (trials, exposure, 1) if given is not None)
        each = [size] * len(self.names) if np.isscalar(size) else size
        return GroupsPredictive(self, aligned(argument, each, self.names))

    def update(self, *batch: Any, **named: Any) -> Self:
        """The posterior after one more batch. Its evidence is that of all the counts so far.

        Give `heads` and `tails`, `counts`, or `events` and `exposure`, as the problem takes them.
        Labelled values are matched to the groups by name, and may leave some groups out.
        """
        return type(self)(self.likelihood.with_batch(*batch, **named))

    def experiment(
        self,
        mass: float = 0.95,
        lowest: bool = False,
        rank: bool | None = None,
        baseline: Any = None,
        split: Any = None,
        title: str | None = None,
    ) -> Experiment:
        """The groups as the arms of an experiment. `Experiment` explains the arguments."""
        return Experiment(self, mass, lowest, rank, baseline, split, title)

    def columns(self, *options: Any, **named: Any) -> dict[str, Any]:
        """The summary as the columns of a table, unrounded. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).columns()

    def to_dict(self, *options: Any, **named: Any) -> dict[str, Any]:
        """The summary as plain values. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).to_dict()

    def blocks(self, *options: Any, **named: Any) -> list[Block]:
        """The summary for reading. It takes `experiment`'s arguments."""
        return self.experiment(*options, **named).blocks()

    @property
    def _variable(self) -> str:
        return str(self.problem.parameters[-1].name)

    @property
    def _counts(self) -> Array:
        """What each scalar counts, shaped as `mean()` is."""
        return self.likelihood.data[:, 0]

    def _priors(self, groups: Groups) -> Batch:
        return [self._alone(groups, j).prior for j in range(len(groups.names))]

    def _log_apart_over_equal(self, groups: Groups) -> float:
        pooled = replace(groups, prior=groups.prior_of(0), pooling="complete")  # type: ignore[type-var]
        return posterior_of(groups).log_evidence - posterior_of(pooled).log_evidence

    @staticmethod
    def _alone(groups: Groups, index: int) -> Any:
        return posterior_of(groups.group(index))


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The index of the first of each distinct row, and which of those each row is."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
