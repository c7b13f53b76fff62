"""The distribution of a model's outcomes, with the uncertainty about its parameters averaged out.

    p(ỹ | data) = ∫ p(ỹ | θ) p(θ | data) dθ

Before any data it is the same integral over the prior.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Block, Result
from ..problems import Array, InputError
from ..problems import validation as valid
from ..problems.caching import cached_property
from ..problems.density import DensityProblem, columns
from ..problems.expression import Outcome
from .distributions import Distribution, Seed, Size
from .marginals import Marginals
from .variables import (
    ExactMarginals,
    Variable,
    look_up,
    measured,
    summary_blocks,
    summary_dict,
    summary_frame,
)
from .weighted.replicates import REPLICATES, Replicates

if TYPE_CHECKING:
    import pandas as pd

_DRAWS = 8_000
"""They give a mean to 0.011 sd, and take about a second to simulate one at a time."""
_MAX_KEPT = 40_000_000
"""Draws × entries: 320 MB."""
MAX_ENTRIES = 100_000
"""So many leave 400 draws of each."""
_MAX_ROUNDS = 100
"""Sets of draws from the prior that may be needed for one that keeps an ordering or a bound."""


class ModelPredictive(Marginals, Result):
    """What `predictive` and `prior_predictive` return for a model.

    Estimates have one entry for each of `names`: the entries of the observed variables, in order.
    A marginal that comes from draws has `mean_error`, `std_error`, `cdf_error` and `ppf_error`.

    Attributes
    ----------
    title
        Whether it is before or after the data.
    variables
        Each observed variable by its name.
    observed
        The values that were seen, by variable; none if the prediction is at new data.
    """

    def __init__(
        self,
        title: str,
        problem: DensityProblem,
        data: Mapping[str, Any] | None,
        draw: Callable[[int, np.random.Generator], Replicates],
        exact: ExactMarginals | None,
        random_seed: Any,
    ) -> None:
        if not isinstance(data, Mapping | None):
            wanted = 'must map the name of each pm.Data to its new values, as {"x": [1.0, 2.0]}'
            raise valid.refusal("data", f"{wanted}, not {valid.shown(data)}")
        predictor = problem.predictor(data or {})
        self.title = title
        self.observed = {} if data else problem.observed
        self._predictor, self._draw, self._exact = predictor, draw, exact
        self._seed = valid.seed(random_seed)
        parameters = {each.parameter.name: each.parameter for each in predictor.outcomes}
        self._columns = columns({name: each.shape for name, each in parameters.items()})
        self._size = sum(each.size for each in parameters.values())
        if self._size > MAX_ENTRIES:
            raise InputError(
                f"{self._size:,} outcomes are too many to predict at once: give new data with at "
                f"most {MAX_ENTRIES:,} rows"
            )
        self.variables = {
            each.parameter.name: Variable(each.parameter, partial(self._build, each))
            for each in predictor.outcomes
        }

    @cached_property
    def names(self) -> Sequence[str]:
        return [name for each in self.variables.values() for name in each.names]

    @property
    def marginals(self) -> list[Distribution]:
        return [marginal for each in self.variables.values() for marginal in each.marginals]

    def marginal(self, name: Any = None) -> Any:
        """The distribution of one outcome, such as "y[3]", or a whole observed variable."""
        return look_up(self.variables, name)

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Array:
        """Simulated sets of data, shaped `size` and then as `mean()` is. Each shares one θ."""
        shape = () if size is None else tuple(np.atleast_1d(size).tolist())
        count = int(np.prod(shape))
        rng = np.random.default_rng(random_seed)
        points = self._draw(count // REPLICATES + 1, rng).draw(count, rng)
        return self._predictor.simulate(points, rng).reshape(*shape, self._size)

    def observed_value(self, name: str) -> float | None:
        """What was seen of one outcome; None if the prediction is at new data."""
        for own, values in self.observed.items():
            position = 0 if name == own else self.variables[own].position_of(name)
            if position is not None:
                return float(values.flat[position])
        return None

    def summary(self, mass: float = 0.95) -> "pd.DataFrame":
        """A row for each outcome, as in the posterior's `summary`."""
        return summary_frame([*self.variables.values()], mass)

    def blocks(self, mass: float = 0.95) -> list[Block]:
        return [f"{self.title}.", *summary_blocks([*self.variables.values()], mass)]

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return {"mass": mass, "outcomes": summary_dict([*self.variables.values()], mass)}

    def _build(self, outcome: Outcome, entries: Array) -> list[Distribution | None]:
        exact = self._exact(*outcome.normal, entries) if self._exact and outcome.normal else {}
        own = self._columns[outcome.parameter.name]
        return [
            exact.get(entry) or measured(self._simulated, self._simulated.points[:, own[entry]])
            for entry in entries.tolist()
        ]

    @cached_property
    def _simulated(self) -> Replicates:
        """Weighted draws of the outcomes."""
        rng = np.random.default_rng(self._seed)
        drawn = self._draw(min(_DRAWS, _MAX_KEPT // self._size) // REPLICATES, rng)
        outcomes = self._predictor.simulate(drawn.points, rng)
        return Replicates(drawn.method, outcomes, drawn.log_weights)


def before_the_data(
    problem: DensityProblem, data: Mapping[str, Any] | None, random_seed: Any
) -> ModelPredictive:
    """The prior predictive distribution, from independent draws."""
    draw = partial(_prior_draws, problem)
    found = ModelPredictive("Prior predictive distribution", problem, data, draw, None, random_seed)
    has_potential = not set(problem.unnormalised) <= set(problem.shapes)
    if has_potential or not len(problem.prior_draws(1, np.random.default_rng(0))):
        raise InputError(
            f"the prior cannot be drawn from, because of {', '.join(problem.unnormalised)}: a "
            "prediction before any data needs proper distributions, and no Potential"
        )
    return found


def _prior_draws(problem: DensityProblem, count: int, rng: np.random.Generator) -> Replicates:
    wanted = REPLICATES * count
    points = np.empty((0, problem.size))
    for _ in range(_MAX_ROUNDS):
        drawn = problem.prior_draws(wanted, rng)
        if problem.constraints:  # PyMC draws from a distribution without regard to its transform
            drawn = drawn[~np.isnan(problem.unconstrain(drawn)).any(axis=1)]
        points = np.vstack([points, drawn])
        if len(points) >= wanted:
            return Replicates("exact", points[:wanted], np.zeros(wanted))
    raise InputError(
        f"under 1 in {_MAX_ROUNDS} draws from the prior keeps the ordering or the bounds of "
        f"{', '.join(problem.constraints)}"
    )
