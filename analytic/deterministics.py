"""The distributions of a Deterministic's entries: exact where they can be, and else from draws."""

from collections.abc import Callable

import numpy as np

from ..problems import Array, InputError, Parameter
from ..problems.caching import cached_property
from ..problems.density import DensityProblem
from ..problems.expression import Expression
from .distributions import Distribution
from .variables import ExactMarginals, columns_of, measured
from .weighted.replicates import Replicates

_MAX_KEPT = 250_000_000
"""Draws × entries: 2 GB."""


class DeterministicBuilder:
    """Builds one Deterministic's marginals. Nothing is compiled or drawn until it is needed."""

    def __init__(
        self,
        problem: DensityProblem,
        variable: Parameter,
        exact: ExactMarginals,
        draws: Callable[[], Replicates],
    ) -> None:
        self._problem, self._variable, self._exact, self._draws = problem, variable, exact, draws

    def __call__(self, entries: Array) -> list[Distribution | None]:
        found: dict[int, Distribution | None] = {**self._exact(self._expression, None, entries)}
        rest = np.setdiff1d(entries, list(found))
        if rest.size:
            found.update(zip(rest.tolist(), self._sampled(rest), strict=True))
        return [found[entry] for entry in entries.tolist()]

    def _sampled(self, entries: Array) -> list[Distribution | None]:
        draws, variable = self._draws(), self._variable
        if len(draws.points) * len(entries) > _MAX_KEPT:
            raise InputError(
                f"the draws of {len(entries):,} entries of {variable.name} would take over 2 GB: "
                "ask for one at a time, or take fewer draws from sample()"
            )
        values = columns_of(self._expression.values, draws.points, variable.size, entries)
        return [measured(draws, own) for own in values.T]

    @cached_property
    def _expression(self) -> Expression:
        return self._problem.expression(self._variable.name)
