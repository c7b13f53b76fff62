"""Unpooled dice: each row of a cross-tabulation comes from a die of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import BetaDistribution, RoundedDraws
from ..numerics.special import sum_of_others
from ..ordering import Batch
from ..posterior import Coordinate, Values
from ..simplex import DirichletDistribution
from .unpooled import STRIDE, UnpooledPosterior


class UnpooledDicePosterior(UnpooledPosterior):
    """The joint posterior of independent dice. Its scalars are each group's faces in turn."""

    _as_array = None  # The faces of a die depend on each other.

    def coordinates(self) -> list[Coordinate]:
        (theta,) = self.problem.parameters
        labels = [f"{name}, {face}" for name in self.names for face in self.problem.faces]
        rows = zip(labels, np.ndindex(theta.shape), self.marginals, strict=True)
        return [Coordinate(text, theta.name, index, d, False) for text, index, d in rows]

    def probes(self) -> Values:
        """The first die, then the last, takes all its probes. The rest take their possible ones."""
        self.require()
        dice = self._members
        own = {die: die.probes()["theta"] for die in set(dice)}
        possible = {d: x[np.isfinite(d.log_density({"theta": x}))] for d, x in own.items()}
        first, last = own[dice[0]], own[dice[-1]]
        turns = np.arange(len(first) + len(last))
        each = [possible[d].take(turns + STRIDE * j, 0, mode="wrap") for j, d in enumerate(dice)]
        theta = np.stack(each, axis=1)
        theta[: len(first), 0], theta[len(first) :, -1] = first, last
        return {"theta": theta}

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        found, faces = {}, len(self.problem.faces)
        for j, (name, die) in enumerate(zip(self.names, self._members, strict=True)):
            own_draws = {"theta": draws["theta"][..., j, :]}
            own_scores = scores[j * faces : (j + 1) * faces]
            for text, z in die.independent_scores(own_draws, own_scores, rng).items():
                found[text.replace("[", f"[{name}, ", 1)] = z
        return found

    def broken_constraint(self, draws: Mapping[str, RoundedDraws]) -> str | None:
        for j, (name, die) in enumerate(zip(self.names, self._members, strict=True)):
            if broken := die.broken_constraint({"theta": draws["theta"][..., j, :]}):
                return f"In group {name!r}: {broken}"
        return None

    @cached_property
    def _conjugate_prior(self) -> Any:
        priors = [template.prior.only_density for template in self._templates]
        if not all(isinstance(prior, DirichletDistribution) for prior in priors):
            return None
        return DirichletDistribution(
            np.array([prior.shapes for prior in priors])[self._priors.of_group]
        )

    @cached_property
    def _solutions(self) -> Batch:
        if self._conjugate_prior is None:
            return [face for die in self._members for face in die.marginals]
        shapes = self._conjugate_prior.shapes + self.likelihood.data
        return BetaDistribution(shapes.ravel(), sum_of_others(shapes).ravel())
