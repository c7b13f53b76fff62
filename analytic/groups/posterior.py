"""What the posteriors of several coins share, however they are pooled."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...display import Block
from ...problems import Array, Coins
from ...problems import validation as valid
from ..distributions.marginal import Marginal
from ..numerics.special import log_orderings, pair
from ..posterior import Coordinate, NoExactAnswer, Posterior
from . import summary as group_summary
from .contrast import Contrast
from .predictive import GroupsPredictive


@dataclass(frozen=True)
class Kinds:
    """The distinct pairs of counts. Groups of one kind have one posterior, worked out once."""

    heads: Array
    tails: Array
    of_group: Array
    copies: Array

    @classmethod
    def of(cls, heads: Array, tails: Array) -> Self:
        """Sort groups into kinds."""
        pairs, kind, copies = np.unique(heads + 1j * tails, return_inverse=True, return_counts=True)
        return cls(pairs.real.copy(), pairs.imag.copy(), kind, copies.astype(float))

    def counts(self) -> list[tuple[int, int]]:
        """(heads, tails) of each kind."""
        return [(int(h), int(t)) for h, t in zip(self.heads, self.tails, strict=True)]


class CoinsPosterior(Posterior):
    """The exact posterior of several coins. Results are arrays, in the order of the groups.

    `log_evidence` is that of the per-group counts, with their binomial coefficients, so the
    three kinds of pooling can be compared.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins(heads=[80, 50], tails=[1420, 950], names=["a", "b"]))
    >>> print(post.mean().round(4), post.p_best().round(3))
    [0.0539 0.0509] [0.635 0.365]
    """

    problem: Coins

    def __init__(self, coins: Coins) -> None:
        self.problem = coins
        self._heads, self._tails = np.array(coins.heads, float), np.array(coins.tails, float)

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds.of(self._heads, self._tails)

    @abstractmethod
    def _rate(self, kind: int) -> Marginal:
        """The distribution of θ for the groups of one kind."""

    @abstractmethod
    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Independent draws from the joint posterior, with the groups along the last axis."""

    @abstractmethod
    def elpd_loo(self) -> float:
        """The sum, over flips, of the log probability of each given all the others."""

    @property
    def marginals(self) -> Sequence[Marginal]:
        self.require()
        return [self._rate(kind) for kind in self._kinds.of_group.tolist()]

    def marginal(self, name: Any) -> Marginal:
        """The distribution of one group's θ, given by name."""
        return self.marginal_at(self.problem.position(name))

    def marginal_at(self, position: int) -> Marginal:
        """The same, given by position."""
        self.require()
        return self._rate(int(self._kinds.of_group[position]))

    def hyperparameters(self) -> dict[str, Marginal]:
        """The distributions of the parameters that the groups' rates are drawn with."""
        return {}

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of each group's flips)."""
        return self.log_evidence - float(log_orderings(pair(self._heads, self._tails)).sum())

    @property
    def mle(self) -> Array:
        """heads / flips, whatever the prior; NaN for a group with no data."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self._heads / (self._heads + self._tails))

    @property
    def map(self) -> Array:
        """The mode of each group's marginal; NaN unless it has exactly one."""
        return np.array(self._ask(lambda r: m[0] if len(m := r.modes()) == 1 else np.nan))

    def p_best(self, lowest: bool = False) -> Array:
        """The probability that each group's rate is the highest, or the lowest."""
        raise self._unpooled_only("the probability of being best")

    def expected_loss(self, lowest: bool = False) -> Array:
        """How far each group's rate is expected to fall short of the best."""
        raise self._unpooled_only("the expected loss")

    def difference(self, a: Any, b: Any) -> Contrast:
        """The distribution of θ_b − θ_a. Group `a` is the baseline."""
        raise self._unpooled_only("the difference between two groups")

    def lift(self, a: Any, b: Any) -> Contrast:
        """The distribution of θ_b / θ_a − 1. Group `a` is the baseline."""
        raise self._unpooled_only("the lift of one group over another")

    def predictive(self, trials: Any = 1) -> GroupsPredictive:
        """The heads in each group's next `trials` flips: one number, or one for each group."""
        self.require()
        names = self.problem.names
        each = valid.listed("trials", trials) if np.ndim(trials) else [trials] * len(names)
        valid.same_length(groups=names, trials=each)
        return GroupsPredictive(self, np.array([valid.count("trials", n) for n in each]))

    def update(self, heads: Any = None, tails: Any = None) -> Self:
        """The posterior after one more batch, with a count for each group.

        Its evidence is that of all the counts so far.
        """
        names = self.problem.names
        counts = [[0] * len(names) if given is None else given for given in (heads, tails)]
        batch = Coins(counts[0], counts[1], names)
        totals = np.add(self.problem.counts, batch.counts).tolist()
        return type(self)(self.problem.with_counts(totals))

    def coordinates(self) -> list[Coordinate]:
        groups = enumerate(zip(self.problem.names, self.marginals, strict=True))
        return [
            *(Coordinate(name, "theta", (j,), rate) for j, (name, rate) in groups),
            *(Coordinate(name, name, (), d, False) for name, d in self.hyperparameters().items()),
        ]

    def columns(
        self, mass: float = 0.95, lowest: bool = False, rank: bool | None = None
    ) -> dict[str, Any]:
        """The summary as the columns of a table, unrounded. See `to_dict`."""
        return group_summary.columns(self, mass, lowest, rank)

    def to_dict(
        self, mass: float = 0.95, lowest: bool = False, rank: bool | None = None
    ) -> dict[str, Any]:
        """The summary as plain values, with intervals of this mass.

        `rank` says whether to include `p_best` and `expected_loss`; by default, for 2 to 1,000
        unpooled groups. With `lowest`, the best rate is the lowest.
        """
        return group_summary.to_dict(self, mass, lowest, rank)

    def blocks(
        self, mass: float = 0.95, lowest: bool = False, rank: bool | None = None
    ) -> list[Block]:
        """The summary for reading. See `to_dict`."""
        return group_summary.blocks(self, mass, lowest, rank)

    def _ask(self, question: Callable[[Marginal], Any]) -> list[Any]:
        self.require()
        answers = [question(self._rate(kind)) for kind in range(len(self._kinds.copies))]
        return [answers[kind] for kind in self._kinds.of_group.tolist()]

    def _each_at(self, name: str, x: Any) -> Array:
        self.require()
        kinds = self._kinds
        x = np.broadcast_arrays(np.asarray(x, float), kinds.of_group)[0]
        result = np.empty(x.shape)
        members = np.split(np.argsort(kinds.of_group), kinds.copies.cumsum().astype(int)[:-1])
        for kind, groups in enumerate(members):
            where = (..., groups) if len(kinds.of_group) > 1 else ...
            result[where] = getattr(self._rate(kind), name)(x[where])
        return result

    def _shape(self, size: Any) -> tuple[int, ...]:
        """The shape of `size` joint draws."""
        self.require()
        return (*(() if size is None else np.atleast_1d(size).tolist()), len(self._heads))

    def _unpooled_only(self, what: str) -> NoExactAnswer:
        advice = {
            "complete": "all groups have the same rate",
            "partial": "the rates depend on each other; estimate it from the joint draws of rvs()",
        }[self.problem.pooling]
        return NoExactAnswer(
            f"{what} is computed only with pooling 'none'. "
            f"Under {self.problem.pooling} pooling {advice}."
        )
