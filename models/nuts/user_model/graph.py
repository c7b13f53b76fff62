"""A user's model as `pm.sample` sees it: in its own transforms, with the data as an input."""

import hashlib
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import SharedVariable
from pytensor.graph import graph_replace, rewrite_graph
from pytensor.graph.traversal import ancestors

from ....problems import Array
from ....problems.caching import cached_property
from ....problems.density import DensityProblem
from ...backend.graphs import in_doubles
from ...user.graphs.batch import Batched
from ...user.graphs.copies import data_as_copied
from ...user.graphs.editing import doubles, shapes_of, snapshot


@dataclass(frozen=True)
class ModelGraph:
    """A model's log density as `pm.sample` sees it, with the observed values as `data`."""

    model: Any
    state: Hashable
    """Whatever would change the density if the user changed it."""
    shapes: tuple[tuple[int, ...], ...]
    """Those of the free variables, then of the observed ones."""

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        model = self.model
        values = {rv: model.rvs_to_values[rv] for rv in model.free_RVs}
        values |= {rv: rv.type(name=rv.name) for rv in model.observed_RVs}
        transforms = {"rvs_to_values": values, "rvs_to_transforms": model.rvs_to_transforms}
        terms = transformed_conditional_logp([*values], **transforms)
        terms += replace_rvs_by_values(model.potentials, **transforms)
        (point,) = doubles([(self.size,)])
        parts = [*_slices(point, self.free_shapes), *self.observed(data[0]).values()]
        given = dict(zip(values.values(), parts, strict=True))
        terms = snapshot(terms, given | data_as_copied(model))
        total = pt.add(*(term.astype("float64").sum() for term in terms), np.float64(0))
        # As written, log(sigmoid(x)) would have a gradient of 0/0 in the tails.
        total = rewrite_graph(total, include=("canonicalize", "stabilize"))
        return graph_replace(total, {point: z.squeeze(0)}, strict=False)[None, None]

    @property
    def size(self) -> int:
        """The number of the sampler's coordinates."""
        return sum(map(math.prod, self.free_shapes))

    def forward(self, points: Array, data: Array) -> Array:
        """Rows of the sampler's coordinates, from rows of the variables."""
        return self._evaluate("forward", points, data)

    def backward(self, z: Array, data: Array) -> Array:
        """The inverse of `forward`."""
        return self._evaluate("backward", z, data)

    def _evaluate(self, direction: str, rows: Array, data: Array) -> Array:
        # A bound seldom depends on observed data. If none does, new data reuse the function.
        # It is then given zeros in their place.
        needed = data.tobytes() if self._transforms_read_data else bytes(data.nbytes)
        return _transform(self, direction, needed)(rows)

    def observed(self, data: Any) -> dict[Any, Any]:
        """Each observed variable's part of `data`, which begins with a 0 that is no one's."""
        observed = self.model.observed_RVs
        parts = _slices(data[1:], self.shapes[len(self.model.free_RVs) :])
        return {
            rv: part if rv.dtype.startswith("float") else part.astype("int64")
            for rv, part in zip(observed, parts, strict=True)
        }

    @cached_property
    def _transforms_read_data(self) -> bool:
        return not set(self.model.observed_RVs).isdisjoint(ancestors(self.model.free_RVs))

    @cached_property
    def free_shapes(self) -> list[tuple[int, ...]]:
        """The shape of each free variable once it is transformed."""
        return shapes_of([_apply(self.model, "forward", rv, rv) for rv in self.model.free_RVs])


@lru_cache(maxsize=32)
def _transform(graph: ModelGraph, direction: str, data: bytes) -> Batched:
    """The model's transforms, "forward" or "backward". Each may read the variables before it."""
    model = graph.model
    own_shapes = list(graph.shapes[: len(model.free_RVs)])
    with in_doubles():
        if direction == "forward":
            before, after = own_shapes, graph.free_shapes
        else:
            before, after = graph.free_shapes, own_shapes
        inputs, outputs = doubles(before), []
        known = graph.observed(pt.constant(np.frombuffer(data)))
        for rv, given in zip(model.free_RVs, inputs, strict=True):
            outputs += snapshot([_apply(model, direction, rv, given)], known)
            value = given if direction == "forward" else outputs[-1]
            known[rv] = value if rv.dtype.startswith("float") else value.astype("int64")
        return Batched(inputs, outputs, sum(map(math.prod, after)))


def graph_of(problem: DensityProblem) -> ModelGraph:
    """Equal for the same model in the same state, which is therefore compiled only once."""
    model, digest = problem.model, hashlib.sha256()
    variables = *model.free_RVs, *model.observed_RVs, *model.potentials
    for variable in ancestors(variables):
        if isinstance(variable, SharedVariable) and isinstance(variable.type, pt.TensorType):
            value = variable.get_value(borrow=True)
            digest.update(str(value.shape).encode() + value.tobytes())
    transforms = tuple(id(model.rvs_to_transforms[rv]) for rv in model.free_RVs)
    shapes = *problem.shapes.values(), *(values.shape for values in problem.observed.values())
    return ModelGraph(model, (variables, transforms, digest.digest()), shapes)


def _apply(model: Any, direction: str, rv: Any, value: Any) -> Any:
    transform = model.rvs_to_transforms[rv]
    return getattr(transform, direction)(value, *rv.owner.inputs) if transform else value


def _slices(vector: Any, shapes: Iterable[tuple[int, ...]]) -> list[Any]:
    """Consecutive parts of a symbolic vector, with these shapes."""
    parts, start = [], 0
    for shape in shapes:
        stop = start + math.prod(shape)
        part = vector[start:stop] if shape else vector[start]
        parts.append(pt.specify_shape(part.reshape(shape) if len(shape) > 1 else part, shape))
        start = stop
    return parts
