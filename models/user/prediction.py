"""A model's outcomes given its free variables, at new values of its `pm.Data`."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size, implicit_size_from_params
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import find_rng_nodes, reseed_rngs
from pytensor.compile import SharedVariable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from ...problems import Array
from ...problems.density import DensityProblem
from ...problems.errors import InputError
from ...problems.expression import Expression, Outcome, Predictor
from ...problems.problem import Parameter
from ...problems.validation import shown
from ..backend.graphs import in_doubles
from ..backend.quiet import quiet
from .graphs.copies import PrivateCopy
from .graphs.editing import (
    FAILURES,
    NUMPY,
    doubles,
    first_line,
    is_random,
    shapes_of,
    snapshot,
    without_compiler,
)
from .structure.expressions import read_expression
from .structure.families import classes, family


def read_predictor(problem: DensityProblem, data: Mapping[str, Any], pointwise: bool) -> Predictor:
    """The outcomes at these values of the `pm.Data`. The problem and its model stay as they are."""
    if not problem.observed:
        raise InputError("the model has no observed variable to predict")
    model = PrivateCopy(problem.model).model
    with without_compiler():
        resized = _following_their_parameters(model, problem) if data else {}
        for name, values in data.items():
            _set_data(model, name, values)
        try:
            _require_same_variables(model, problem)
            sampler = _Sampler(model, problem, resized)
        except InputError:
            raise
        except (*FAILURES, TypeError) as error:
            raise InputError(_misfit(model, data, error)) from error
        except NotImplementedError as error:
            raise InputError(
                f"{', '.join(problem.observed)} cannot be simulated from: a pm.CustomDist needs "
                "its `random` or `dist`"
            ) from error
        outcomes = [
            Outcome(
                _labelled(model, problem, name, shape),
                _normal(model, problem, model[name], shape, pointwise),
            )
            for name, shape in sampler.shapes.items()
        ]
    return Predictor(tuple(outcomes), sampler)


class _Sampler:
    """Draws the outcomes at each of many points, one point at a time as PyMC does."""

    def __init__(self, model: Any, problem: DensityProblem, resized: Mapping[Any, Any]) -> None:
        self._problem = problem
        self._types = [rv.dtype for rv in model.free_RVs]
        known = {rv: rv.type() for rv in model.free_RVs}
        inputs = list(known.values())
        # One outcome may be a parameter of a later one.
        for variable in model.observed_RVs:
            known[variable] = _with_replaced(resized.get(variable, variable), known)
        outputs = [known[variable] for variable in model.observed_RVs]
        self._draw = compile_graph(inputs, outputs, mode=NUMPY, on_unused_input="ignore")
        self._generators = find_rng_nodes(outputs)
        start = np.vstack([problem.start(), problem.constrain(np.zeros((1, problem.dimension)))])
        trial = self._draw(*next(self._arguments(start)))
        self._draw.trust_input = True  # checking the types takes as long as a small graph
        self.shapes = dict(zip(problem.observed, map(np.shape, trial), strict=True))

    def __call__(self, points: Array, rng: np.random.Generator) -> Array:
        reseed_rngs(self._generators, int(rng.integers(2**63)))
        rows = np.empty((len(points), sum(map(math.prod, self.shapes.values()))))
        with quiet():
            for row, arguments in zip(rows, self._arguments(points), strict=True):
                try:
                    row[:] = np.concatenate(self._draw(*arguments), axis=None)
                except FAILURES as error:
                    raise InputError(
                        f"{', '.join(self.shapes)} cannot be simulated at every likely value of "
                        f"the parameters ({first_line(error)})"
                    ) from error
        return rows

    def _arguments(self, points: Array) -> Any:
        """The value of each free variable, in its own type, for one point after another."""
        values = self._problem.split(points).values()
        columns = [each.astype(dtype) for each, dtype in zip(values, self._types, strict=True)]
        return ([np.asarray(value) for value in row] for row in zip(*columns, strict=True))


def _with_replaced(graph: Any, known: Mapping[Any, Any]) -> Any:
    return clone_replace([graph], dict(known), rebuild_strict=False)[0]


def _following_their_parameters(model: Any, problem: DensityProblem) -> dict[Any, Any]:
    """Each outcome whose parameters give its whole shape, with its size taken from them.

    PyMC fixes the size at that of the observed values, which new rows of predictors need not have.
    Any other outcome follows its `shape` or its `dims`, as it does in PyMC.
    """
    found = {}
    for variable in model.observed_RVs:
        with suppress(*FAILURES, TypeError, NotImplementedError):
            resized = change_dist_size(variable, _implied_size(variable, model.basic_RVs))
            if shapes_of([resized]) == [problem.observed[variable.name].shape]:
                found[variable] = resized
    return found


def _implied_size(variable: Any, others: Collection[Any]) -> Any:
    """The size that a distribution's parameters give it. A mixture's is that of its components."""
    node = variable.owner
    components = [each for each in node.inputs if _is_distribution(each) and each not in others]
    if components:
        sizes = [tuple(_implied_size(each, others)) for each in components]
        return pt.broadcast_shape(*sizes, arrays_are_shapes=True)
    parameters = node.op.dist_params(node)
    return implicit_size_from_params(*parameters, ndims_params=node.op.ndims_params)


def _is_distribution(variable: Any) -> bool:
    """A distribution's other output is its next generator, which a later one may take in."""
    return is_random(variable) and isinstance(variable.type, pt.TensorType)


def _set_data(model: Any, name: str, values: Any) -> None:
    """As `pm.set_data`. A dimension whose length changes loses its labels."""
    holders = {each.name: each for each in model.data_vars if isinstance(each, SharedVariable)}
    if name not in holders:
        known = f"which has {shown(list(holders))}" if holders else "which has none"
        raise InputError(f"{shown(name)} is not a pm.Data of the model, {known}")
    old = holders[name].get_value()
    try:
        new = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"the new {name!r} must be numbers, not {shown(values)}") from None
    if new.ndim != old.ndim or not new.size:
        raise InputError(
            f"the new {name!r} has shape {new.shape}, but needs values along {old.ndim} axes, "
            f"like the model's {old.shape}"
        )
    if np.isnan(new).any():
        raise InputError(f"the new {name!r} has a missing value")
    if old.dtype.kind != "f" and not np.array_equal(new, new.astype(old.dtype)):
        raise InputError(
            f"the new {name!r} must be whole numbers, as the model's are ({old.dtype}), not "
            f"{shown(values)}"
        )
    holders[name].set_value(new.astype(old.dtype))
    for dim, length in zip(model.named_vars_to_dims.get(name, ()), new.shape, strict=False):
        if isinstance(model.dim_lengths.get(dim), SharedVariable):
            model.dim_lengths[dim].set_value(length)


def _require_same_variables(model: Any, problem: DensityProblem) -> None:
    for name, shape in zip(problem.shapes, shapes_of(list(model.free_RVs)), strict=True):
        if shape != problem.shapes[name]:
            raise InputError(
                f"with the new data the variable {name!r} would have shape {shape}, but its "
                f"posterior has shape {problem.shapes[name]}"
            )


def _misfit(model: Any, data: Mapping[str, Any], error: Exception) -> str:
    used = set(ancestors(model.observed_RVs))
    shapes = (
        f"{'the new' if each.name in data else 'the unchanged'} {each.name!r} has shape "
        f"{each.get_value().shape}"
        for each in model.data_vars
        if each in used and isinstance(each, SharedVariable)
    )
    return f"the data do not fit the model: {', '.join(shapes)} ({first_line(error)})"


def _labelled(model: Any, problem: DensityProblem, name: str, shape: tuple[int, ...]) -> Parameter:
    """An outcome keeps its labels along any axis for which no data have changed."""
    changed = {
        dim
        for each in model.data_vars
        if isinstance(each, SharedVariable)
        and not np.array_equal(each.get_value(), problem.model[each.name].get_value())
        for dim in model.named_vars_to_dims.get(each.name, [problem.dims_of(name, 1)[0]])
    }
    found = problem.labelled(name, shape)
    axes = (
        tuple(map(str, range(len(labels)))) if dim in changed else labels
        for dim, labels in zip(found.dims, found.coords, strict=True)
    )
    return replace(found, coords=tuple(axes))


def _normal(
    model: Any, problem: DensityProblem, variable: Any, shape: tuple[int, ...], pointwise: bool
) -> tuple[Expression, Expression] | None:
    """The mean and the sd of a normal outcome, if they depend on the free variables alone."""
    if family(variable) not in classes(pm.Normal):
        return None
    parameters = variable.owner.op.dist_params(variable.owner)
    free = set(model.free_RVs)
    if any(is_random(each) and each not in free for each in ancestors(parameters, blockers=free)):
        return None
    inputs = dict(zip(problem.shapes, doubles(problem.shapes.values()), strict=True))
    given = {
        model[name]: value.astype("int64") if name in problem.discrete else value
        for name, value in inputs.items()
    }
    with in_doubles():
        mu, sigma = (
            read_expression(
                problem, inputs, pt.broadcast_to(graph, shape), math.prod(shape), pointwise
            )
            for graph in snapshot(parameters, given)
        )
    return mu, sigma
