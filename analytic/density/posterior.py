"""The exact posterior of a user's model: p(s | data) p(k | s, data) p(blocks | s, k, data)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...display import Block, plain
from ...problems import Array
from ...problems.caching import cached_property
from ...problems.expression import Expression
from ..distributions import Distribution, RoundedDraws
from ..marginals import Estimate
from ..model_posterior import ModelPosterior
from ..summary import MAX_ROWS, estimates_table
from ..weighted.replicates import REPLICATES, Replicates
from . import joint
from .covariance import covariance
from .integrated import IntegratedPart
from .leave_one_out import leave_one_out
from .linear import linear_marginals
from .one_scalar import one_scalar_marginals
from .prior_mass import log_omitted_mass

_SUM_TO_ZERO = 1e-9
"""As a share of the entries: what the sampler's own arithmetic may leave of a sum to zero."""
_LEAST_DRAWS, _MOST_DRAWS = 4_000, 64_000
"""Independent draws, for what is not exact. They give a mean to 0.016 and to 0.004 sd."""
_DRAWING_WORK = 5e8
"""Between those limits, draws × the cost of a point: about five seconds."""
_MAX_KEPT = 2e7
"""Draws × scalars: 160 MB."""


class DensityPosterior(ModelPosterior):
    """The exact posterior of a PyMC model. Estimates have one entry for each of `names`.

    Examples
    --------
    >>> import obverse as ob, pymc as pm
    >>> with pm.Model() as model:
    ...     mu, sigma = pm.Flat("mu"), pm.HalfNormal("sigma", 5)
    ...     y = pm.Normal("y", mu, sigma, observed=[1.0, 2.0, 6.0])
    >>> post = ob.solve(model)
    >>> print(post.method, round(post.marginal("mu").median(), 6))
    linear algebra and quadrature 3.0
    """

    def __init__(self, parts: Sequence[IntegratedPart], log_integral: float) -> None:
        self._parts, self._collapsed = parts, parts[0].part.collapsed
        self.problem = self._collapsed.problem
        self.log_omitted_mass, error = log_omitted_mass(self.problem)
        self.log_evidence = log_integral - self.log_omitted_mass
        self.evidence_error = error + sum(each.quadrature.error for each in parts)
        self._part_of = {column: each for each in parts for column in each.part.columns.tolist()}
        self._built: dict[int, Distribution] = {}

    @property
    def method(self) -> str:
        """The steps that were taken, such as "conjugacy and quadrature"."""
        steps = [block.method for block in self._collapsed.blocks]
        if self._collapsed.leaves or any(each.part.discrete.size for each in self._parts):
            steps.append("summation")
        if any(each.part.names for each in self._parts):
            steps.append("quadrature")
        return " and ".join(dict.fromkeys(steps))

    @property
    def dimension(self) -> int:
        """The most scalars that quadrature took together."""
        return max(len(each.part.names) for each in self._parts)

    @property
    def gaussian(self) -> tuple[str, ...]:
        """The variables that are jointly normal given the others."""
        block = self._collapsed.gaussian
        return tuple(name for name in self.problem.shapes if block and name in block.variables)

    @property
    def marginals(self) -> list[Distribution]:
        return [self.marginal_at(column) for column in range(self.problem.size)]

    def marginal_at(self, column: int) -> Distribution:
        """The distribution of the scalar in this column, which is built when first asked for."""
        if column not in self._built:
            with np.errstate(all="ignore"):
                self._built[column] = self._part_of[column].marginal(column)
        return self._built[column]

    def mean(self) -> Estimate:
        return self._moments[0].copy() if self.problem.size > 1 else super().mean()

    def std(self) -> Estimate:
        return self._moments[1].copy() if self.problem.size > 1 else super().std()

    def var(self) -> Estimate:
        return self.std() ** 2

    def draw_points(self, size: int, rng: np.random.Generator) -> Array:
        with np.errstate(all="ignore"):
            return joint.draw(self._parts, size, rng)

    def weighted_draws(self, count: int, rng: np.random.Generator) -> Replicates:
        points = self.draw_points(REPLICATES * count, rng)
        return Replicates("exact", points, np.zeros(len(points)))

    @cached_property
    def replicates(self) -> Replicates:
        return self.weighted_draws(self._affordable_draws, np.random.default_rng(0))

    def pointwise_loo(self) -> tuple[Array, Array] | None:
        if self.problem.why_unscored:
            return None
        with np.errstate(all="ignore"):
            scores = leave_one_out(self._parts)
        return None if scores is None else (scores, np.ones(len(scores)))

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """Each remaining scalar given those before it, and each block given them all."""
        problem = self.problem
        shape, count = scores[0].shape, scores[0].size
        points = problem.join({n: draws[n].values.reshape(count, -1) for n in problem.shapes})
        slack = problem.join({n: draws[n].slack.reshape(count, -1) for n in problem.shapes})
        with np.errstate(all="ignore"):
            found = joint.normal_scores(self._parts, points, slack, rng)
        # Nothing comes before a part's first scalar, so its score is that of its marginal.
        for each in self._parts:
            first = each.part.plain if each.part.names else each.part.discrete
            if first.size:
                found[:, first[0]] = scores[first[0]].ravel()
        scored = np.flatnonzero(np.isfinite(found).any(axis=0))
        found[~np.isfinite(found)] = np.nan
        return {problem.names[column]: found[:, column].reshape(shape) for column in scored}

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        """A sum to zero is in no marginal, and the whitened block does not see it either."""
        for name in set(self.gaussian) & set(self.problem.transformed):
            kept, free = self.problem.shapes[name], self.problem.free_shapes[name]
            values, slack = draws[name].values, draws[name].slack
            # The first two axes are chain and draw. An axis that sums to zero has lost an entry.
            for axis in 2 + np.flatnonzero(np.subtract(kept, free)):
                allowed = (2 * slack + _SUM_TO_ZERO * np.abs(values)).sum(axis=int(axis))
                if (np.abs(values.sum(axis=int(axis))) > allowed).any():
                    return f"The draws of {name} do not sum to zero."
        return None

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        own = {
            "names": self.names,
            "gaussian": self.gaussian,
            "evidence_error": self.evidence_error,
        }
        return {**super().to_dict(mass), **plain(own)}

    def blocks(self, mass: float = 0.95) -> list[Block]:
        shown = [self.marginal_at(column) for column in range(min(self.problem.size, MAX_ROWS))]
        return [
            str(self.problem),
            estimates_table([("", self.names)], shown, mass),
            *self._deterministic_tables(mass),
            self._evidence_line(),
        ]

    def _exact_marginals(
        self, mean: Expression, sd: Expression | None, entries: Array
    ) -> dict[int, Distribution]:
        found = linear_marginals(self._parts, mean, sd, entries)
        if sd is None:
            rest = np.setdiff1d(entries, list(found))
            found |= one_scalar_marginals(self.marginal_at, self._collapsed.typical, mean, rest)
        return found

    def _exact_covariance(self) -> Array | None:
        with np.errstate(all="ignore"):
            return covariance(self._parts)

    @property
    def _affordable_draws(self) -> int:
        """The most draws to make for each replicate."""
        most = min(_DRAWING_WORK / self._collapsed.cost, _MAX_KEPT / self.problem.size)
        return int(np.clip(most, _LEAST_DRAWS, _MOST_DRAWS)) // REPLICATES

    @cached_property
    def _moments(self) -> Array:
        """Every scalar's mean and sd, as two rows."""
        with np.errstate(all="ignore"):
            return np.array([self._part_of[c].moments(c) for c in range(self.problem.size)]).T
