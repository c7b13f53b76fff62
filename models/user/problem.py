"""A user's PyMC model as a Problem. Each function is compiled when it is first called."""

import copy
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

import cloudpickle
import numpy as np
import pytensor
import pytensor.tensor as pt

from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem, Shapes, columns, split
from ...problems.errors import InputError
from ...problems.problem import LogMass, Problem
from ..backend.graphs import in_doubles
from .batch import Batched
from .graph import constants, draw_rows, jittered, shapes_of, size_of_work, snapshot
from .prior_mass import log_prior_mass
from .simulation import Simulator
from .terms import Terms
from .transforms import whole_number_range

Graphs = tuple[Sequence[Any], Sequence[Any], int]
"""The inputs and outputs of a function, and how many numbers the outputs hold."""


class ModelProblem(DensityProblem):
    """The functions of a DensityProblem, from a model's own graphs, in double precision."""

    def __init__(self, model: Any) -> None:
        if not model.free_RVs:
            raise InputError("the model has no free variable, and so no posterior")
        if not all(isinstance(rv.type, pt.TensorType) for rv in model.basic_RVs):
            raise InputError(
                "variables from pymc.dims are not supported: use pm.Normal and its kin"
            )
        with in_doubles():
            self._terms = terms = Terms(model)
        self._functions: dict[Any, Batched] = {}
        self.model, self.observed = model, terms.data
        self.shapes, self.free_shapes = terms.shapes, terms.free_shapes
        self.coords = {dim: labels for dim, labels in model.coords.items() if labels is not None}
        self.dims = {name: tuple(dims) for name, dims in model.named_vars_to_dims.items()}
        self.discrete = tuple(n for n, rv in terms.free.items() if not rv.dtype.startswith("float"))
        self.transformed = tuple(name for name, found in terms.transforms.items() if found)
        self.constraints = tuple(terms.constraints)
        self.unnormalised = (*terms.unnormalised(), *terms.potentials)

    @cached_property
    def polynomial(self) -> tuple[str, ...]:
        with in_doubles():
            return tuple(name for name in self._terms.polynomial() if name not in self.discrete)

    def log_joint(self, points: Array) -> Array:
        def graphs(terms: Terms) -> Graphs:
            total = terms.log_joint(values := terms.values())
            if terms.constraints:
                total = pt.switch(terms.allowed(values), total, -np.inf)
            return values, [total], 1

        return self._call("log joint", graphs, points)[:, 0]

    def log_density(self, z: Array) -> Array:
        return self.gradient(z, ())[0]

    def gradient(self, z: Array, variables: Collection[str] | None = None) -> tuple[Array, Array]:
        wanted = set(self.shapes) - set(self.discrete) if variables is None else variables
        names = tuple(name for name in self.shapes if name in wanted)
        result = self._call(("gradient", names), lambda terms: _with_gradient(terms, names), z)
        return result[:, 0], result[:, 1:]

    def constrain(self, z: Array) -> Array:
        return self._constrained(z)[:, :-1] if self.transformed else np.array(z, dtype=float)

    def log_jacobian(self, z: Array) -> Array:
        return self._constrained(z)[:, -1] if self.transformed else np.zeros(len(z))

    def unconstrain(self, points: Array) -> Array:
        def graphs(terms: Terms) -> Graphs:
            return (values := terms.values()), terms.unconstrained(values), self.dimension

        return self._call("unconstrain", graphs, points)

    def log_likelihood(self, points: Array) -> Array:
        def graphs(terms: Terms) -> Graphs:
            parts = terms.log_likelihood(values := terms.values())
            return values, parts, sum(map(math.prod, self._observations))

        if not self.observed:
            return np.empty((len(points), 0))
        return self._call("log likelihood", graphs, points)

    def rounding(self, points: Array) -> Array:
        """The most that the density moves when the constants and the point lose their last bit."""
        rng = np.random.default_rng(0)

        def graphs(terms: Terms) -> Graphs:
            total, own = terms.log_joint(values := terms.values()), np.random.default_rng(0)
            return values, [snapshot([total], jittered(total, own))[0] for _ in range(3)], 3

        last_bit = np.finfo(float).eps * rng.choice([-2, 2], points.shape) * (points % 1 != 0)
        exact = self.log_joint(points)[:, None]
        moved = self._call("rounding", graphs, points * (1 + last_bit))
        with np.errstate(invalid="ignore"):
            gaps = np.maximum(np.abs(moved - exact), np.abs(np.spacing(exact)))
        return np.asarray(np.where(np.isfinite(gaps), gaps, 0).max(axis=1))

    def deterministics(self, points: Array, names: Collection[str]) -> dict[str, Array]:
        shapes = {name: self.deterministic_shapes[name] for name in names}

        def graphs(terms: Terms) -> Graphs:
            values, wanted = terms.values(), [terms.deterministics[name] for name in names]
            return values, terms.evaluated(wanted, values), sum(map(math.prod, shapes.values()))

        if not names:
            return {}
        return split(self._call(("deterministics", *names), graphs, points), shapes)

    @cached_property
    def deterministic_shapes(self) -> Shapes:
        found = self._terms.deterministics
        with in_doubles():
            return dict(zip(found, shapes_of(list(found.values())), strict=True))

    def start(self) -> Array:
        return self._start.copy()

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        return self._draw(lambda: list(self._terms.free.values()), count, rng)

    def constants(self) -> list[Array]:
        with in_doubles():
            return constants([self._terms.log_joint(self._terms.values())])

    @cached_property
    def bounds(self) -> Array:
        # exp(±600) is a number that a dependent bound can still use. Linear maps need more.
        reach = np.repeat([600.0, 1e250], 16)[:, None]
        signs = np.random.default_rng(0).choice([-1, 1], (len(reach), self.dimension))
        signs[0::16], signs[1::16] = -1, 1
        corners = self.constrain(reach * signs)
        ends = np.array([np.fmin.reduce(corners), np.fmax.reduce(corners)])
        ends[np.abs(ends) < 1e-200] = 0
        ends = np.where(np.abs(ends) < 1e200, ends, [[-np.inf], [np.inf]])
        for name in self.discrete:
            with in_doubles():
                lower, upper = whole_number_range(self._terms.free[name])
            ends[:, columns(self.shapes)[name]] = [[lower], [upper]]
        return ends

    @cached_property
    def cost(self) -> int:
        with in_doubles():
            work = size_of_work([self._terms.log_joint(self._terms.values())])
        return max(work, self.size, sum(map(np.size, self.observed.values())))

    def with_observed(self, observed: Mapping[str, Array]) -> Self:
        other = copy.copy(self)
        other._terms = copy.copy(self._terms)
        other.observed = other._terms.data = {
            name: np.reshape(observed[name], values.shape) for name, values in self.observed.items()
        }
        other._functions = {}
        return other

    def simulator(self) -> Simulator:
        return Simulator(self)

    def log_prior_mass(self, integrate: Callable[[Problem], LogMass]) -> LogMass:
        return log_prior_mass(self, integrate)

    def to_idata(self, values: Mapping[str, Array], attributes: Mapping[str, Any]) -> Any:
        from ..backend.arviz import inference_data  # ArviZ takes over a second to load

        def labelled(name: str, array: Array, *first: str) -> tuple[tuple[str, ...], Array]:
            given = dict(enumerate(self.dims.get(name, ())))
            own = [given.get(k) or f"{name}_dim_{k}" for k in range(array.ndim - len(first))]
            return (*first, *own), array

        groups = {"posterior": {n: labelled(n, x, "chain", "draw") for n, x in values.items()}}
        if self.observed:
            groups["observed_data"] = {n: labelled(n, x) for n, x in self.observed.items()}
        coords = {dim: list(labels) for dim, labels in self.coords.items()}
        return inference_data(groups, coords, attributes)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __getstate__(self) -> bytes:
        """A model holds closures, which only cloudpickle can write."""
        return bytes(cloudpickle.dumps(vars(self) | {"_functions": {}}))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    @cached_property
    def _observations(self) -> list[tuple[int, ...]]:
        """The shape of each observed variable's log likelihood: a vector outcome counts once."""
        ranks = [term.ndim for term in self._terms.log_likelihood(self._terms.values())]
        shapes = (values.shape for values in self.observed.values())
        return [shape[:rank] for shape, rank in zip(shapes, ranks, strict=True)]

    @cached_property
    def _start(self) -> Array:
        return self._draw(self._terms.initial_point, 1, np.random.default_rng(0))

    def _draw(self, graphs: Callable[[], list[Any]], count: int, rng: np.random.Generator) -> Array:
        try:
            with in_doubles():
                return draw_rows(graphs(), count, rng).reshape(count, self.size)
        except (NotImplementedError, ValueError, ArithmeticError):
            return np.empty((0, self.size))

    def _constrained(self, z: Array) -> Array:
        def graphs(terms: Terms) -> Graphs:
            values, log_jacobian = terms.constrained(free := terms.free_values())
            return free, [*values, log_jacobian], self.size + 1

        return self._call("constrain", graphs, z)

    def _call(self, key: Any, graphs: Callable[[Terms], Graphs], rows: Array) -> Array:
        if key not in self._functions:
            with in_doubles():
                self._functions[key] = Batched(*graphs(self._terms))
        return self._functions[key](rows)


def _with_gradient(terms: Terms, names: tuple[str, ...]) -> Graphs:
    """The log density on the real line, and its gradient in the named variables."""
    free = dict(zip(terms.free, terms.free_values(), strict=True))
    values, log_jacobian = terms.constrained(list(free.values()))
    total = terms.log_joint(values) + log_jacobian
    slopes = []
    if names:
        # Differentiating log(sigmoid(x)) as it is written would give 0/0 in the tails.
        stable = pytensor.graph.rewrite_graph(total, include=("canonicalize", "stabilize"))
        wrt = [free[name] for name in names]
        slopes = pytensor.grad(snapshot([stable])[0], wrt, disconnected_inputs="ignore")
    width = 1 + sum(math.prod(terms.free_shapes[name]) for name in names)
    return list(free.values()), [total, *slopes], width
