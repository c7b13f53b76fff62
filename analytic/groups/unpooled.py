"""No pooling: each group is a problem of its own, as in an A/B test.

The posterior is Π_j p(θ_j | data_j), and the evidence is Π_j Z_j.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from ...display.progress import is_wanted, progress
from ...problems import Array, ByGroup, Groups, NoPosterior
from ...problems.caching import cached_property
from .. import coin
from ..counts import probes_of
from ..distributions import BetaDistribution, Distribution, RoundedDraws
from ..distributions.log_concave import LogConcave
from ..ordering import Batch
from ..ordering.batch import Distinct, blocks, distinct, members, select
from ..posterior import Posterior, Values, posterior_of
from .likelihoods import likelihood_of

STRIDE = 7
"""How many probes each group runs ahead of the one before. It is prime to their number."""
_LEVELS = ndtr(np.linspace(-5.5, 5.5, 23))
"""The quantiles at which each group is probed: every half sd, out to 5.5."""
_ANYWHERE = 12
"""How many of a group's own probes are tried while the others stay put."""


class _Priors(NamedTuple):
    """The distinct priors of some groups."""

    firsts: list[int]
    """For each, the first group that has it."""
    of_group: Array
    """Which of them each group has."""


class UnpooledPosterior(Posterior):
    """The joint posterior of independent groups, each from its own prior and data.

    Under a conjugate prior they are held as one array, so that 100,000 groups are quick.
    """

    def __init__(self, groups: Groups) -> None:
        self.problem, self.likelihood = groups, likelihood_of(groups)
        self._variable = groups.parameters[0].name
        self._solved: dict[Any, Any] = {}
        self._progressbar = is_wanted()

    @cached_property
    def log_evidence(self) -> float:
        """log P(counts): the sum of the groups' own."""
        if self._conjugate_prior is None:
            return float(np.sum([each.log_evidence for each in self._members]))
        rule = self._templates[0].bayes_rule
        return float(rule(self._conjugate_prior, self.likelihood.data)[0].sum())

    @property
    def log_normaliser(self) -> float:
        if self.problem.prior.proper:
            return self.log_evidence
        self.require()
        return float(np.sum([each.log_normaliser for each in self._members]))

    @property
    def method(self) -> str:
        each = self._members if self._conjugate_prior is None else []
        return "quadrature" if any(m.method == "quadrature" for m in each) else "closed form"

    @cached_property
    def has_posterior(self) -> Array:
        """Whether each group has a posterior, as it does unless no data meet an improper prior."""
        is_proper = np.array([self.problem.prior_of(j).proper for j in self._priors.firsts])
        return np.asarray(is_proper[self._priors.of_group] | (self.likelihood.sizes > 0))

    @cached_property
    def marginals(self) -> Sequence[Distribution]:
        each = members(self._distinct.batch)
        return [each[index] for index in self._distinct.inverse.tolist()]

    def median(self) -> Array:
        return self._once_each(lambda d: d.median())

    def eti(self, mass: float = 0.95) -> Array:
        return self._once_each(lambda d: d.eti(mass), 2)

    def hdi(self, mass: float = 0.95) -> Any:
        batch, _, inverse = self._distinct
        if not isinstance(batch, LogConcave):
            return self._regions(mass)
        # Only a U-shaped Beta, which has no data, has a region in two pieces.
        in_pieces = (np.maximum(batch.alpha, batch.beta) < 1) & isinstance(batch, BetaDistribution)
        intervals = batch[~in_pieces].hdi(mass)
        if not in_pieces.any():
            return intervals[inverse]
        whole = map(tuple, intervals.tolist())
        regions = [batch[j].hdi(mass) if two else next(whole) for j, two in enumerate(in_pieces)]
        return [regions[index] for index in inverse]

    def as_prior(self) -> ByGroup:
        """Each group's posterior, as its prior for further data."""
        self.require()
        priors = {each: each.as_prior() for each in set(self._members)}
        return ByGroup({n: priors[m] for n, m in zip(self.names, self._members, strict=True)})

    def require(self) -> None:
        self._require_proper(np.arange(len(self.names)))
        if self._conjugate_prior is None:  # A conjugate prior allows any data.
            super().require()

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        """The distributions of the groups at these indices."""
        self._require_proper(np.asarray(indices, int))
        return select(self._solutions, np.asarray(indices, int))

    def tempered(self, powers: Array) -> Batch:
        """Each coin's or rate's distribution, were its likelihood raised to its power."""
        data, prior = self.likelihood.data * powers[:, None], self._conjugate_prior
        if prior is not None:
            return self._templates[0].bayes_rule(prior, data)[1]  # type: ignore[no-any-return]
        templates = [self._templates[which] for which in self._priors.of_group]
        pairs = zip(templates, data, strict=True)
        return [template.bayes_rule(template.prior, row)[1] for template, row in pairs]

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        if isinstance(self._conjugate_prior, BetaDistribution):
            scores = coin.loo_scores(self._conjugate_prior, *self.likelihood.data.T)
        elif self.member(0).pointwise_loo() is None:
            return None
        else:
            own = {each: each.pointwise_loo()[0] for each in set(self._members)}
            scores = np.array([own[each] for each in self._members])
        return scores.ravel(), self.likelihood.data.ravel()

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        self.require()
        if single := self._as_array:
            return {self._variable: single.rvs((size, len(self.names)), rng)}
        draws = [each.draw(size, rng)[self._variable] for each in self._members]
        return {self._variable: np.stack(draws, axis=1)}

    def probes(self) -> Values:
        """Points for a check of the joint density, in two kinds of row.

        In the first, every group is at one of its quantiles, and each at another level. In the
        second, the first or the last group ranges over the whole support while the rest stay put.
        """
        groups = np.arange(len(self.names))
        upper = self.problem.parameters[0].support.upper
        levels = (np.arange(len(_LEVELS))[:, None] + STRIDE * groups) % len(_LEVELS)
        quantiles = np.hstack([_inner_quantiles(block) for block in blocks(self._distinct.batch)])
        at_quantiles = quantiles[levels, self._distinct.inverse]
        rows, typical = [at_quantiles], at_quantiles[len(_LEVELS) // 2]
        for j in {0, len(groups) - 1}:
            (d,) = members(self.batch([j]))
            own = probes_of(d, upper)
            beyond = [*own[own < d.lower][-1:], *own[own > d.upper][:1]]
            spread = own[np.linspace(0, len(own) - 1, _ANYWHERE).astype(int)]
            chosen = np.unique([*spread, *beyond, *d.atoms()[0][:_ANYWHERE]])
            rows.append(np.where(groups == j, chosen[:, None], typical))
        return {self._variable: np.vstack(rows)}

    def log_density(self, values: Values) -> Array:
        x = values[self._variable]
        if single := self._as_array:
            return np.asarray(single.logpdf(x).sum(axis=-1))
        groups = zip(self._members, np.moveaxis(x, 1, 0), strict=True)
        return np.asarray(sum(each.log_density({self._variable: own}) for each, own in groups))

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        return dict(zip(self.problem.parameters[0].scalars, scores, strict=True))

    @property
    def distributions(self) -> Batch:
        """Every scalar's distribution; for dice, group after group."""
        self.require()
        return self._solutions

    @property
    def _single(self) -> LogConcave | None:
        batch = self.distributions
        return batch if isinstance(batch, LogConcave) else None

    @property
    def _as_array(self) -> LogConcave | None:
        """The joint distribution as one array of independent scalars, if it is that."""
        return self._single

    @cached_property
    def _distinct(self) -> Distinct:
        return distinct(self.distributions)

    def _once_each(self, question: Callable[[Any], Any], *shape: int) -> Array:
        """An answer of this shape for each scalar, asked once of those that are alike.

        Many small groups have few distinct counts: 30,000 of them take a fifth of the time.
        """
        answers = np.array([question(block) for block in blocks(self._distinct.batch)], float)
        return np.asarray(answers.reshape(-1, *shape)[self._distinct.inverse])

    @cached_property
    def _solutions(self) -> Batch:
        """Every group's distribution, even one that has only an improper prior."""
        prior = self._conjugate_prior
        if prior is not None:
            # Heads and tails add to a Beta's parameters, as events and exposure do to a Gamma's.
            first, second = self.likelihood.data.T
            return type(prior)(prior.alpha + first, prior.beta + second)  # type: ignore[no-any-return]
        super().require()
        return [each.marginal() if each.data.any() else each.prior for each in self._members]

    @cached_property
    def _priors(self) -> _Priors:
        of_group = np.zeros(len(self.names), int)
        if not isinstance(self.problem.prior, ByGroup):
            return _Priors([0], of_group)
        sharing = list(self.problem.by_prior().values())
        for number, indices in enumerate(sharing):
            of_group[indices] = number
        return _Priors([indices[0] for indices in sharing], of_group)

    @cached_property
    def _templates(self) -> list[Any]:
        """For each distinct prior, a posterior that holds it normalised."""
        return [posterior_of(self.problem.group(j)) for j in self._priors.firsts]

    @cached_property
    def _conjugate_prior(self) -> Any:
        """Every group's prior as one Beta or Gamma, if that is what they all are."""
        firsts, of_group = self._priors
        priors = [self.likelihood.conjugate(self.problem.prior_of(j)) for j in firsts]
        if not all(isinstance(prior, LogConcave) for prior in priors):
            return None
        parameters = np.array([(prior.alpha, prior.beta) for prior in priors])
        alpha, beta = parameters[of_group].T if len(priors) > 1 else parameters[0]
        return type(priors[0])(alpha, beta)

    @cached_property
    def _members(self) -> list[Any]:
        found = []
        with progress("Solving each group", len(self.names), show=self._progressbar) as advance:
            for index in range(len(self.names)):
                found.append(self.member(index))
                advance(1)
        return found

    def member(self, index: int) -> Any:
        """One group's own posterior. Groups with the same prior and data share it."""
        prior, data = self._priors.of_group[index], self.likelihood.data[index]
        key = (prior, data.tobytes())
        if key not in self._solved:
            self._solved[key] = self._templates[prior].given(data)
        return self._solved[key]

    def _require_proper(self, indices: Array) -> None:
        lacking = indices[~self.has_posterior[indices]]
        if lacking.size:
            raise NoPosterior(
                f"group {self.names[lacking[0]]!r} has no posterior, because it has no data and "
                "its prior is improper: leave it out, or give a proper prior, such as gamma(1, 1)"
            )


def _inner_quantiles(d: Any) -> Array:
    """A column of quantiles, moved off the bounds, where a density may be infinite or disputed."""
    x, width = d.ppf(_LEVELS[:, None]), min(d.upper - d.lower, max(d.lower, 1))
    inset = max(1e-12 * width, 4e-16)  # Below a bound of 1, that is at least a few doubles.
    inner = x.clip(d.lower + inset if d.lower else 1e-99, d.upper - inset)
    return np.asarray(np.where(np.isin(x, d.atoms()[0]), x, inner))
