"""Simulate data from a user's model and score its fit, with each function compiled once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import find_rng_nodes, reseed_rngs
from pytensor.compile import SharedVariable
from pytensor.scalar import Cast

from ...problems import Array
from ...problems.density import DensityProblem
from ...problems.errors import InputError
from ..backend.quiet import compiling, quiet
from .graphs.copies import PrivateCopy, transformed
from .graphs.editing import NUMPY, without_compiler
from .structure.polynomial import uses

Values = Mapping[str, Array]

MAX_REJECTIONS = 100_000
"""Draws from the prior that may break an ordering or a bound, for each that keeps it. Seven ordered
values take 7! = 5,040 on average."""


class Simulator:
    """A private copy of a model, so that the user's generators stay as they are."""

    def __init__(self, problem: DensityProblem) -> None:
        self.problem = problem
        model = problem.model
        if not model.observed_RVs:
            raise InputError("the model has no observed variable to simulate")
        if model.potentials:
            raise InputError(
                f"the Potential {model.potentials[0].name!r} cannot be simulated from: write it as "
                "a distribution, such as pm.Truncated or pm.CustomDist"
            )
        self._model = model = PrivateCopy(model).model
        with compiling(), without_compiler():
            self._draw = compile_graph([], model.basic_RVs, mode=NUMPY)
            blanks = {variable: variable.type(variable.name) for variable in model.basic_RVs}
            terms = conditional_logp(blanks)
            total = pt.add(*(terms[blanks[variable]].sum() for variable in model.observed_RVs), 0)
            self._log_likelihood = compile_graph(
                [*blanks.values()], total, mode=NUMPY, on_unused_input="ignore"
            )
        self._generators = find_rng_nodes(model.basic_RVs)

    def simulate(self, seed: int) -> tuple[Values, Values]:
        """The free variables drawn from the prior, and the observed ones drawn given them."""
        problem = self.problem
        names = [variable.name for variable in self._model.basic_RVs]
        with quiet():
            reseed_rngs(self._generators, seed)
            for _ in range(MAX_REJECTIONS):
                drawn = dict(zip(names, self._forward(), strict=True))
                truth = {name: drawn.pop(name) for name in problem.shapes}
                # PyMC draws from a distribution without regard to its transform.
                if not problem.constraints or self._is_allowed(truth):
                    return truth, drawn
        raise InputError(
            f"the prior of {', '.join(problem.constraints)} cannot be simulated from: none of "
            f"{MAX_REJECTIONS:,} draws kept the ordering or the bounds of its transform"
        )

    def log_likelihood(self, values: Values, data: Values) -> Array:
        """log P(data | point) for each point along the first axis of `values`."""
        free, observed = self._model.free_RVs, self._model.observed_RVs
        columns = [np.asarray(values[variable.name], variable.dtype) for variable in free]
        given = [data[variable.name] for variable in observed]
        with quiet():
            return np.array(
                [self._log_likelihood(*row, *given) for row in zip(*columns, strict=True)]
            )

    def model_with(self, data: Values) -> Any:
        """A new `pm.Model` that observes `data`. A `pm.Data` that held the outcome holds it too."""
        constants = {name: pt.constant(values) for name, values in data.items()}
        model = transformed(self._model, lambda model: pm.observe(model, constants))
        for variable in self._model.observed_RVs:
            holder = self._holder(variable)
            if holder is not None:
                model[holder.name].set_value(data[variable.name].astype(holder.dtype))
        return model

    def _forward(self) -> list[Array]:
        try:
            return list(self._draw())
        except NotImplementedError as error:
            names = ", ".join(self.problem.unnormalised) or "an observed variable"
            raise InputError(
                f"{names} cannot be simulated from: calibration needs a proper prior, and a "
                "pm.CustomDist needs its `random` or `dist`"
            ) from error

    def _is_allowed(self, truth: Values) -> bool:
        point = self.problem.join({name: value[None] for name, value in truth.items()})
        return not np.isnan(self.problem.unconstrain(point)).any()

    def _holder(self, variable: Any) -> Any:
        """The `pm.Data` that is this variable's outcome, unless it is a predictor as well."""
        source = self._model.rvs_to_values[variable]
        while source.owner and type(getattr(source.owner.op, "scalar_op", None)) is Cast:
            source = source.owner.inputs[0]
        named = isinstance(source, SharedVariable) and source.name in self._model.named_vars
        return source if named and source not in uses(self._model.basic_RVs).by_value else None
