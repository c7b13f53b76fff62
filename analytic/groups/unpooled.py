"""No pooling: each group is a problem of its own, as in an A/B test.

posterior   Π_j p(θ_j | data_j)
evidence    Π_j Z_j
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...problems import Array, ByGroup, Groups, NoPosterior
from .. import coin
from ..counts import log_density_of, probes_of
from ..distributions import Beta, RoundedDraws
from ..distributions.log_concave import LogConcave
from ..ordering import Batch
from ..ordering.batch import blocks, members, select
from ..posterior import Values
from .estimates import distinct_rows
from .posterior import GroupsPosterior

_LEVELS = ndtr(np.linspace(-5.5, 5.5, 23))
_STRIDE = 7
"""How many levels each group's probes run ahead of the one before."""
_ANYWHERE = 12
"""How many of a group's own probes are tried while the others stay put."""


class UnpooledPosterior(GroupsPosterior):
    """Each group has the posterior that its own prior and data give it."""

    def __init__(self, groups: Groups) -> None:
        super().__init__(groups)
        sharing = list(groups.by_prior().values())
        self._templates = [self._alone(groups, indices[0]) for indices in sharing]
        prior = np.zeros(len(groups.names))
        for number, indices in enumerate(sharing):
            prior[indices] = number
        # Groups with the same prior and data are of one kind, and are solved once.
        first, self._kind = distinct_rows(np.column_stack([prior, self.likelihood.data]))
        self._prior_of_kind, self._data = prior[first].astype(int), self.likelihood.data[first]
        self._solved: dict[int, Any] = {}

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        """log P(counts): the sum of the groups' own."""
        if self._conjugate_prior is None:
            return self._total([each.log_evidence for each in self._members])
        return self._total(self._conjugate[0])

    @property
    def log_normaliser(self) -> float:
        if self.problem.prior.proper:
            return self.log_evidence
        self.require()
        return self._total([each.log_normaliser for each in self._members])

    @property
    def method(self) -> str:
        each = self._members if self._conjugate_prior is None else []
        return max((member.method for member in each), default="closed form")

    def group(self, name: Any) -> Any:
        return self._member(self._kind[self.problem.index(name)])

    def as_prior(self) -> ByGroup:
        self.require()
        priors = [each.as_prior() for each in self._members]
        return ByGroup({name: priors[k] for name, k in zip(self.names, self._kind, strict=True)})

    def require(self) -> None:
        self._require_proper(np.arange(len(self.names)))
        if self._conjugate_prior is None:  # a conjugate prior allows any data
            super().require()

    def batch(self, indices: Sequence[int] | Array) -> Batch:
        self._require_proper(np.asarray(indices, int))
        return select(self._solutions, self._kind[np.asarray(indices, int)])

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        if isinstance(prior := self._conjugate_prior, Beta):
            scores = coin.loo_scores(prior, *self._data.T)
        elif self._member(0).pointwise_loo() is None:
            return None
        else:
            scores = np.array([each.pointwise_loo()[0] for each in self._members])
        return scores[self._kind].ravel(), self.likelihood.data.ravel()

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        if single := self._single:
            return {self._variable: single.rvs((size, len(self.names)), rng)}
        return {self._variable: np.stack([d.rvs(size, rng) for d in self.marginals], axis=1)}

    def probes(self) -> Values:
        """The groups move across their posteriors out of step; then one at a time goes anywhere."""
        groups, upper = np.arange(len(self.names)), self.problem.parameters[0].support.upper
        turns = (np.arange(len(_LEVELS))[:, None] + _STRIDE * groups) % len(_LEVELS)
        x = np.hstack([_inner_quantiles(block) for block in blocks(self._distinct[0])])
        rows = [x[turns, self._kind]]
        for j in {0, len(groups) - 1}:
            (d,) = members(self.batch([j]))
            own = probes_of(d, upper)
            beyond = [*own[own < d.lower][-1:], *own[own > d.upper][:1]]
            spread = own[np.linspace(0, len(own) - 1, _ANYWHERE).astype(int)]
            chosen = np.unique([*spread, *beyond, *d.atoms()[0][:_ANYWHERE]])
            rows.append(np.where(groups == j, chosen[:, None], rows[0][len(_LEVELS) // 2]))
        return {self._variable: np.vstack(rows)}

    def log_density(self, values: Values) -> Array:
        x = values[self._variable]
        if single := self._single:
            return np.asarray(single.logpdf(x).sum(axis=-1))
        return np.asarray(sum(log_density_of(d, x[:, j]) for j, d in enumerate(self.marginals)))

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        return dict(zip(self.problem.parameters[0].scalars, scores, strict=True))

    @property
    def _distinct(self) -> tuple[Batch, Array]:
        self.require()
        return self._solutions, self._kind

    @cached_property
    def _solutions(self) -> Batch:
        if self._conjugate_prior is not None:
            return self._conjugate[1]  # type: ignore[no-any-return]
        super().require()
        return [each.marginal() if each.data.any() else each.prior for each in self._members]

    @cached_property
    def _conjugate_prior(self) -> Any:
        """Every kind's prior as one Beta or Gamma, if that is what they all are."""
        priors = [template.prior for template in self._templates]
        if not all(isinstance(prior, LogConcave) for prior in priors):
            return None
        parameters = np.array([(prior.alpha, prior.beta) for prior in priors])
        return type(priors[0])(*parameters[self._prior_of_kind].T)

    @cached_property
    def _conjugate(self) -> tuple[Array, Any]:
        """Bayes' rule for every kind at once."""
        return self._templates[0].bayes_rule(self._conjugate_prior, self._data)  # type: ignore[no-any-return]

    @property
    def _members(self) -> list[Any]:
        return [self._member(kind) for kind in range(len(self._data))]

    def _member(self, kind: int) -> Any:
        if kind not in self._solved:
            self._solved[kind] = self._templates[self._prior_of_kind[kind]].given(self._data[kind])
        return self._solved[kind]

    def _total(self, by_kind: Any) -> float:
        return float(np.bincount(self._kind) @ by_kind)

    def _require_proper(self, indices: Array) -> None:
        for j in () if self.problem.prior.proper else indices[~self.has_data[indices]]:
            if not self.problem.prior_of(j).proper:
                raise NoPosterior(
                    f"group {self.names[j]!r} has no posterior, because it has no data and its "
                    "prior is improper: leave it out, or give a proper prior, such as gamma(1, 1)"
                )


def _inner_quantiles(d: Any) -> Array:
    """A column of quantiles, moved off the bounds, where a density may be infinite or disputed."""
    x, width = d.ppf(_LEVELS[:, None]), min(d.upper - d.lower, max(d.lower, 1))
    inset = max(1e-12 * width, 4e-16)
    inner = x.clip(d.lower + inset if d.lower else 1e-99, d.upper - inset)
    return np.where(np.isin(x, d.atoms()[0]), x, inner)
