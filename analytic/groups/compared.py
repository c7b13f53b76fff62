"""The questions that set independent groups against each other."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ...display.progress import progress
from ...problems import Array, NoExactAnswer
from ...problems import validation as valid
from ...problems.caching import cached_property
from .. import ordering
from ..distributions import Distribution
from ..ordering import Batch, Contrast, GapMeasure
from ..ordering.batch import blocks, distinct, members
from ..posterior import posterior_of
from ..summary import unit_of
from .likelihoods import GroupLikelihood

MAX_RANKED = 100_000
"""The most groups with distinct posteriors that `p_best` takes."""


class _Standings(NamedTuple):
    """Each group's chance of being best, and its expected loss."""

    chances: Array
    losses: Array


class Compared(ABC):
    """The questions that set groups against each other. They need pooling "none".

    Each raises `NoExactAnswer` under any other pooling, and `ValueError` for an unknown name.
    """

    problem: Any
    likelihood: GroupLikelihood
    has_data: Array
    """Whether each group has any data."""
    progressbar: bool
    """Whether a question that takes long shows its progress."""

    @abstractmethod
    def batch(self, indices: Sequence[int] | Array) -> Batch:
        """The distributions of the groups at these indices."""

    def members(self, indices: Sequence[int] | Array) -> list[Distribution]:
        """The same, each on its own."""
        return members(self.batch(indices))

    def p_best(self, lowest: bool = False) -> Array:
        """P(θ_j is the highest, or the lowest) = ∫ f_j Π_(k≠j) F_k, to 1e-8.

        Ties are shared equally. A group with no data is not ranked, and has 0, unless none has any.

        Examples
        --------
        >>> import obverse as ob
        >>> post = ob.solve(ob.Coins(heads=[0, 1, 0], tails=[1, 0, 0]))
        >>> print(post.p_best().round(4), post.expected_loss().round(4))
        [0.1667 0.8333 0.    ] [0.3667 0.0333    inf]
        """
        return np.array(self._ranking(bool(lowest)).chances)

    def expected_loss(self, lowest: bool = False) -> Array:
        """E[max θ − θ_j], or E[θ_j − min θ] with `lowest`: the cost of choosing j, to 1e-10.

        It is infinite for a group that is not ranked, so that the least loss is never that one's.
        """
        return np.array(self._ranking(bool(lowest)).losses)

    def difference(self, a: Any, b: Any) -> Contrast:
        """The distribution of θ_b − θ_a. Group `a` is the baseline."""
        return self.contrast(ordering.DIFFERENCE, a, b)

    def lift(self, a: Any, b: Any) -> Contrast:
        """The distribution of θ_b / θ_a − 1. Group `a` is the baseline."""
        return self.contrast(ordering.LIFT, a, b)

    def ratio(self, a: Any, b: Any) -> Contrast:
        """The distribution of θ_b / θ_a: the relative risk, or the rate ratio."""
        return self.contrast(ordering.RATIO, a, b)

    def odds_ratio(self, a: Any, b: Any) -> Contrast:
        """The distribution of b's odds, θ_b / (1 − θ_b), over those of the baseline `a`."""
        if self.problem.parameters[-1].support.upper != 1:
            raise ValueError("a rate of events has no odds: use ratio()")
        return self.contrast(ordering.ODDS_RATIO, a, b)

    def contrast(self, measure: GapMeasure, a: Any, b: Any) -> Contrast:
        """The distribution of any of those four."""
        i, j = self._indices([a, b])
        baseline, other = members(self._independent([i, j], f"the {measure.name}"))
        names = self.problem.names
        return Contrast(measure, names[i], names[j], baseline, other, unit_of(self.problem))

    def p_order(self, names: Sequence[Any]) -> float:
        """The probability that these groups' parameters rise strictly, lowest first.

        Examples
        --------
        >>> import obverse as ob
        >>> doses = ob.solve(ob.Coins([2, 5, 9, 12], [18, 15, 11, 8]))
        >>> print(f"{doses.p_order([1, 2, 3, 4]):.6f}")
        0.629662
        """
        return math.exp(self.log_p_order(names))

    def log_p_order(self, names: Sequence[Any]) -> float:
        """The logarithm of `p_order`, accurate far beyond where that underflows."""
        with progress("Ordering", show=self.progressbar):
            batch = self._independent(self._indices(names), "the probability of an order")
            return ordering.log_p_order(batch)

    def log_bayes_factor_order(
        self, names: Sequence[Any], against: Literal["any", "equal"] = "any"
    ) -> float:
        """The log evidence of the prior restricted to this order, over that of a rival.

        Parameters
        ----------
        names
            The groups, lowest first.
        against
            "any": the whole prior, which gives log P(order | data) − log P(order).
            "equal": these groups share one parameter, which has their common prior.

        Raises
        ------
        ValueError
            If the prior gives the order no probability, or is improper where that matters.
        """
        if against not in ("any", "equal"):
            raise valid.refusal("against", f"must be 'any' or 'equal', not {against!r}")
        indices = self._indices(names)
        log_p_after = self.log_p_order(names)
        groups = self.problem.select(indices)
        priors = [self._prior(posterior_of(groups.group(j))) for j in range(len(indices))]
        share_a_prior = len(groups.by_prior()) == 1
        if not groups.prior.proper and (against == "equal" or not share_a_prior):
            raise ValueError(
                f"this Bayes factor needs proper priors, not {groups.prior.describe()}"
            )
        if share_a_prior and not priors[0].atoms()[0].size:
            log_p_before = -math.lgamma(len(indices) + 1)  # Every order is as likely as any other.
        else:
            with progress("Ordering under the prior", show=self.progressbar):
                log_p_before = ordering.log_p_order(priors)
        if log_p_before == -np.inf:
            raise ValueError(f"the prior gives the order {valid.shown(names)} no probability")
        if against == "any":
            return log_p_after - log_p_before
        if not share_a_prior:
            raise ValueError("groups that have different priors cannot be taken as equal")
        return log_p_after - log_p_before + self._log_apart_over_equal(groups)

    def _prior(self, alone: Any) -> Distribution:
        """The prior of this scalar, from the posterior of one group on its own."""
        return alone.prior  # type: ignore[no-any-return]

    def _log_apart_over_equal(self, groups: Any) -> float:
        """The log Bayes factor for a parameter in each of these groups, over one for all."""
        pooled = replace(groups, prior=groups.prior_of(0), pooling="complete")
        return posterior_of(groups).log_evidence - posterior_of(pooled).log_evidence

    def _independent(self, indices: Sequence[int] | Array, question: str) -> Batch:
        """The distributions of these groups, for a question that needs them to be independent."""
        pooling = self.problem.pooling
        if pooling == "none":
            return self.batch(indices)
        why = {
            "complete": "all groups have the same rate",
            "partial": "the rates depend on each other; estimate it from the joint draws of rvs()",
        }
        raise NoExactAnswer(
            f"{question.replace('_', ' ')} is computed only with pooling 'none'. "
            f"Under {pooling} pooling {why[pooling]}."
        )

    def _index(self, name: Any) -> int:
        """Where a group stands. If there is only one, it needs no name."""
        return 0 if name is None and len(self.has_data) == 1 else int(self.problem.index(name))

    def _indices(self, names: Sequence[Any]) -> list[int]:
        indices = [self.problem.index(name) for name in valid.listed("names", names)]
        if len(set(indices)) < max(len(indices), 2):
            raise ValueError(f"give at least two different groups, not {valid.shown(names)}")
        return indices

    def _ranking(self, lowest: bool) -> _Standings:
        if lowest not in self._rankings:
            with progress("Ranking", show=self.progressbar):
                self._rankings[lowest] = self._rank(lowest)
        return self._rankings[lowest]

    @cached_property
    def _rankings(self) -> dict[bool, _Standings]:
        return {}

    def _rank(self, lowest: bool) -> _Standings:
        count = len(self.has_data)
        ranked = np.flatnonzero(self.has_data) if self.has_data.any() else np.arange(count)
        batch = self._independent(ranked, "the best group")
        if len(ranked) > MAX_RANKED and (unique := len(distinct(batch).indices)) > MAX_RANKED:
            raise NoExactAnswer(
                f"{unique:,} groups with distinct counts are past the limit of "
                f"{MAX_RANKED:,} for ranking"
            )
        chances, losses = np.zeros(count), np.full(count, np.inf)
        chances[ranked], expected_best = ordering.best_of(batch, lowest)
        means = np.hstack([block.mean() for block in blocks(batch)])
        shortfalls = means - expected_best if lowest else expected_best - means
        losses[ranked] = np.maximum(shortfalls, 0)
        return _Standings(chances, losses)
