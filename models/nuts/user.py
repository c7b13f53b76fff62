"""The target for a user's own PyMC model."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors

from ...problems import Array, InputError
from ...problems.density import DensityProblem
from ..evaluation import in_doubles
from ..user.batch import Batched
from ..user.graph import doubles, shapes_of, snapshot
from .compiled import Density
from .target import Parameters, Target

_TRIES = 50
"""How many jittered points are tried as the start of a chain, each nearer than the last."""


class ModelTarget(Target):
    """The sampler moves in the model's own transforms, so that a wrong one shows in the draws.

    What it draws is then carried to the problem's real line, where the density is known to be right.
    """

    tune = 1000

    def __init__(self, problem: DensityProblem) -> None:
        if problem.discrete:
            raise InputError(
                f"NUTS cannot move the discrete variables ({', '.join(problem.discrete)}): "
                "sum them out, or draw from the exact posterior with solve(model).sample()"
            )
        self._problem, self.size, self.rows = problem, problem.dimension, np.zeros(1, dtype=int)

    @property
    def density(self) -> Density:  # type: ignore[override]
        """Not stored, so that a run can be pickled."""
        data = np.concatenate([[0.0], *self._problem.observed.values()], axis=None, dtype=float)
        return Density(_graph_of(self._problem), data[None], np.zeros((1, 1)), may_fail=True)

    def starts(self) -> Callable[[int], Array]:
        """Within 1 of PyMC's own start, as `pm.sample` has it, and where the density is not 0."""
        problem, density = self._problem, self.density
        known = np.vstack([problem.start(), problem.constrain(np.zeros((1, self.size)))])
        centre = np.nan_to_num(_graph_of(problem).forward(known[:1], density.data), False, 0, 0, 0)

        def start(seed: int) -> Array:
            rng = np.random.default_rng(seed)
            for attempt in range(_TRIES):
                z = centre + rng.uniform(-1, 1, centre.shape) * 0.8**attempt
                if density.is_finite(z):
                    return np.asarray(z[0])
            raise InputError(
                "NUTS cannot start: the model's density is 0, or has no gradient, around its "
                "initial point. Look for data outside the likelihood's support, or set initval"
            )

        return start

    def receive(self, z: Array) -> tuple[Array, Parameters]:
        points = _graph_of(self._problem).backward(z, self.density.data)
        return self._problem.unconstrain(points), self._parameters(points)

    def constrain(self, z: Array) -> Parameters:
        return self._parameters(self._problem.constrain(z))

    def log_density(self, z: Array) -> Array:
        return self._problem.log_density(z)[:, None]

    def gradient(self, z: Array) -> Array:  # type: ignore[override]
        return self._problem.gradient(z)[1]

    def _parameters(self, points: Array) -> Parameters:
        return Parameters({name: x[:, None] for name, x in self._problem.split(points).items()}, {})


@dataclass(frozen=True)
class _ModelGraph:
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
        parts = [*_slices(z[0], self._free_shapes), *self._observed(data[0]).values()]
        terms = snapshot(terms, dict(zip(values.values(), parts, strict=True)))
        return pt.add(*(term.astype("float64").sum() for term in terms), np.float64(0))[None, None]

    def forward(self, points: Array, data: Array) -> Array:
        """Rows of the sampler's coordinates, from rows of the variables."""
        return self._evaluate("forward", points, data)

    def backward(self, z: Array, data: Array) -> Array:
        """The inverse of `forward`."""
        return self._evaluate("backward", z, data)

    def _evaluate(self, direction: str, rows: Array, data: Array) -> Array:
        # A bound seldom depends on observed data. If none does, new data reuse the function.
        needed = data.tobytes() if self._transforms_read_data else bytes(data.nbytes)
        return _transform(self, direction, needed)(rows)

    def _observed(self, data: Any) -> dict[Any, Any]:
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
    def _free_shapes(self) -> list[tuple[int, ...]]:
        return shapes_of([_apply(self.model, "forward", rv, rv) for rv in self.model.free_RVs])


@lru_cache(maxsize=32)
def _transform(graph: _ModelGraph, direction: str, data: bytes) -> Batched:
    model, own = graph.model, graph.shapes[: len(graph.model.free_RVs)]
    with in_doubles():
        before, after = (own, graph._free_shapes)[:: 1 if direction == "forward" else -1]
        inputs, outputs = doubles(before), []
        known = graph._observed(pt.constant(np.frombuffer(data)))
        for rv, given in zip(model.free_RVs, inputs, strict=True):
            outputs += snapshot([_apply(model, direction, rv, given)], known)
            known[rv] = given if direction == "forward" else outputs[-1]
        return Batched(inputs, outputs, sum(map(math.prod, after)))


def _graph_of(problem: DensityProblem) -> _ModelGraph:
    """Equal for the same model in the same state, which is therefore compiled only once."""
    model, digest = problem.model, hashlib.sha256()
    variables = *model.free_RVs, *model.observed_RVs, *model.potentials
    for variable in ancestors(variables):
        if isinstance(variable, SharedVariable) and isinstance(variable.type, pt.TensorType):
            value = variable.get_value(borrow=True)
            digest.update(str(value.shape).encode() + value.tobytes())
    transforms = tuple(id(model.rvs_to_transforms[rv]) for rv in model.free_RVs)
    shapes = *problem.shapes.values(), *(values.shape for values in problem.observed.values())
    return _ModelGraph(model, (variables, transforms, digest.digest()), shapes)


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
