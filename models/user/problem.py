"""A user's PyMC model as a Problem. Each function is compiled when it is first called."""

import copy
import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, Self

import cloudpickle
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError

from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem, Shapes, split
from ...problems.expression import Expression, Predictor
from ...problems.factors import Factor
from ...problems.problem import LogMass, Problem
from ..backend.graphs import in_doubles
from . import differences, factors
from .bounds import find_bounds
from .graphs.batch import Batched
from .graphs.editing import (
    FAILURES,
    doubles,
    draw_rows,
    evaluated,
    shapes_of,
    without_compiler,
)
from .graphs.rounding import largest_shift
from .prediction import read_predictor
from .prior_mass import PriorMass
from .simulation import Simulator
from .structure.expressions import read_expression
from .terms import Terms

_NO_GRADIENT = (NotImplementedError, NullTypeGradError)
_TRIAL_POINTS = 20
"""Any point of positive density would do for `outcome_density`, and so many usually hold one."""


class ModelProblem(DensityProblem):
    """The functions of a DensityProblem, from a model's own graphs, in double precision.

    Parameters
    ----------
    model
        A model that no one else changes.
    as_written
        Take its density as it is, and look for no constant that it omits.
    """

    def __init__(self, model: Any, as_written: bool = False) -> None:
        self._as_written = as_written
        self._pointwise = False
        with in_doubles():
            self._terms = terms = Terms(model)
        self._functions: dict[Any, Batched] = {}
        self._parts: dict[frozenset[str], Self] = {}
        self._without_gradient: set[tuple[str, ...]] = set()
        self.model, self.observed = model, terms.data
        self.shapes, self.free_shapes = terms.shapes, terms.free_shapes
        self.coords = {dim: labels for dim, labels in model.coords.items() if labels is not None}
        self.dims = {name: tuple(dims) for name, dims in model.named_vars_to_dims.items()}
        self.discrete = tuple(n for n, rv in terms.free.items() if not rv.dtype.startswith("float"))
        self.transformed = tuple(name for name, found in terms.transforms.items() if found)
        self.constraints = tuple(terms.constraints)
        prior = PriorMass(self)
        self.unnormalised = tuple(dict.fromkeys([*prior.flat, *prior.unknown, *terms.potentials]))

    def avoid_batching(self) -> None:
        """From now on, run each graph one point at a time, without our rewrites."""
        self._functions = {}
        self._pointwise = True

    def has_own_density(self, name: str) -> bool:
        """Whether a free variable's own log density depends on its value."""
        with in_doubles():
            return self._terms.has_own_density(name)

    @cached_property
    def polynomial(self) -> tuple[str, ...]:
        with in_doubles():
            return tuple(name for name in self._terms.polynomial() if name not in self.discrete)

    def log_joint(self, points: Array) -> Array:
        return self._log_joint(points)[:, 0]

    def log_terms(self, points: Array) -> dict[str, Array]:
        names = [*self.shapes, *self.observed, *self._terms.potentials]
        sums = self._function(Terms.log_terms, self.shapes, len(names))(points)
        return dict(zip(names, sums.T, strict=True))

    def log_density(self, z: Array) -> Array:
        if self._log_joint.is_pointwise:  # which spares compiling the same loop again
            return super().log_density(z)
        return self._function(Terms.log_density, self.free_shapes, 1, ())(z)[:, 0]

    @cached_property
    def differentiable(self) -> bool:
        names = [name for name in self.shapes if name not in self.discrete]
        try:
            with in_doubles(), without_compiler():
                self._terms.log_density(doubles(self.free_shapes.values()), names)
        except _NO_GRADIENT:
            return False
        return True

    def gradient(self, z: Array, variables: Collection[str] | None = None) -> tuple[Array, Array]:
        names = self._differentiated(variables)
        if not names or names in self._without_gradient:
            return super().gradient(z, names)
        width = 1 + len(self.free_columns(*names))
        try:
            function = self._function(Terms.log_density, self.free_shapes, width, names)
        except _NO_GRADIENT:
            self._without_gradient.add(names)
            return super().gradient(z, names)
        result = function(z)
        return result[:, 0], result[:, 1:]

    def differences(self, points: Array) -> list[Array]:
        shapes = differences.kept_shapes(self._difference_shapes)
        if not shapes:
            return []
        width = sum(map(math.prod, shapes.values()))
        function = self._function(differences.thinned, self.shapes, width, self._difference_shapes)
        return list(split(function(points), shapes).values())

    def constrain(self, z: Array) -> Array:
        return self._constrained(z)[:, : self.size] if self.transformed else np.array(z, float)

    def log_jacobian(self, z: Array, variables: Collection[str] | None = None) -> Array:
        if not self.transformed:
            return np.zeros(len(z))
        wanted = [variables is None or name in variables for name in self.shapes]
        return np.asarray(self._constrained(z)[:, self.size :][:, wanted].sum(axis=1))

    def unconstrain(self, points: Array) -> Array:
        if not self.transformed:
            return np.array(points, dtype=float)
        return self._function(Terms.unconstrained, self.shapes, self.dimension)(points)

    def log_likelihood(self, points: Array) -> Array:
        if not self.observed:
            return np.empty((len(points), 0))
        width = sum(self.observations.values())
        return self._function(Terms.log_likelihood, self.shapes, width)(points)

    @cached_property
    def observations(self) -> dict[str, int]:
        with in_doubles():
            return self._terms.observations()

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        try:
            with in_doubles(), without_compiler():
                found = factors.read_factors(self._terms, self._any_point)
        except (*FAILURES, NotImplementedError):
            found = ()
        return found or (Factor.of_everything(self.size),)

    def log_entries(self, points: Array, names: Sequence[str]) -> Array:
        width = sum(factor.size for factor in self.factors if factor.name in names)
        if not width:
            return np.empty((len(points), 0))
        return self._function(factors.entries, self.shapes, width, tuple(names))(points)

    def arguments(self, points: Array, factor: Factor) -> dict[str, Array]:
        width = sum(map(math.prod, factor.arguments.values()))
        rows = self._function(factors.arguments, self.shapes, width, factor.name)(points)
        return {name: factor.by_entry(name, x) for name, x in split(rows, factor.arguments).items()}

    def without(self, names: Collection[str]) -> Self:
        if not names:
            return self
        key = frozenset(names)
        if key not in self._parts:
            with in_doubles():
                self._parts[key] = self._with_terms(self._terms.without(key))
        return self._parts[key]

    @cached_property
    def why_unscored(self) -> str | None:
        if not self.observed:
            return "the model has no observed variable"
        with in_doubles():
            return self._terms.why_unscored()

    def outcome_density(self, name: str) -> Callable[[Array], Array] | None:
        """The log density of each entry of an outcome, for rows of its flattened values.

        The parameters are held at the likeliest of a few points. There is no function if the
        entries have no terms of their own.
        """
        points = self.constrain(self.starting_points(_TRIAL_POINTS, np.random.default_rng(0)))
        best = np.nan_to_num(self.log_joint(points), nan=-np.inf).argmax()
        values = [pt.constant(each[best]) for each in self.split(points).values()]
        data = self.observed[name]
        with in_doubles(), without_compiler():
            at_the_data = evaluated(self._terms.of_outcome(name, pt.constant(data), values))
            if at_the_data.shape != data.shape:
                return None
            (outcome,) = doubles([data.shape])
            term = self._terms.of_outcome(name, outcome, values)
            return Batched([outcome], [term], data.size)

    def rounding(self, points: Array) -> Array:
        jittered = self._function(Terms.jittered_log_joint, self.shapes, 1)
        return largest_shift(self._log_joint, jittered, points)

    def deterministics(self, points: Array, names: Collection[str]) -> dict[str, Array]:
        if not names:
            return {}
        shapes = {name: self.deterministic_shapes[name] for name in names}
        width = sum(map(math.prod, shapes.values()))
        return split(self._function(Terms.derived, self.shapes, width, (*shapes,))(points), shapes)

    def expression(self, name: str) -> Expression:
        size = math.prod(self.deterministic_shapes[name])
        with in_doubles(), without_compiler():
            inputs = dict(zip(self.shapes, doubles(self.shapes.values()), strict=True))
            (graph,) = self._terms.derived([*inputs.values()], [name])
            return read_expression(self, inputs, graph, size, self._pointwise)

    def predictor(self, data: Mapping[str, Any]) -> Predictor:
        return read_predictor(self, data, self._pointwise)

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
            return self._terms.constants()

    @cached_property
    def bounds(self) -> Array:
        return find_bounds(self, self._terms)

    @cached_property
    def cost(self) -> int:
        cost = self._log_joint.cost
        read = [values for name, values in self.observed.items() if name not in self._terms.reduced]
        return max(cost, sum(map(np.size, read)))

    def with_observed(self, observed: Mapping[str, Array]) -> Self:
        data = {name: np.reshape(observed[name], old.shape) for name, old in self.observed.items()}
        other = self._with_terms(self._terms.with_data(data))
        # Which scalars an entry touches can depend on the data, as a Categorical's does.
        vars(other).pop("factors", None)
        return other

    def simulator(self) -> Simulator:
        return Simulator(self)

    def log_omitted_mass(self, integrate: Callable[[Problem], LogMass]) -> LogMass:
        return (0.0, 0.0) if self._as_written else PriorMass(self).log_omitted(integrate)

    def require_proper_prior(self, integrate: Callable[[Problem], LogMass]) -> None:
        PriorMass(self).require_proper(integrate)

    def to_idata(self, values: Mapping[str, Array], attributes: Mapping[str, Any]) -> Any:
        from ..backend.arviz import inference_data  # ArviZ takes over a second to load

        def labelled(name: str, array: Array, *first: str) -> tuple[tuple[str, ...], Array]:
            return (*first, *self.dims_of(name, array.ndim - len(first))), array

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
    def _start(self) -> Array:
        return self._draw(self._terms.initial_point, 1, np.random.default_rng(0))

    @property
    def _any_point(self) -> dict[str, Array]:
        """A value of each variable, at which the graphs can be run to find their shapes."""
        point = self._start if len(self._start) else self.constrain(np.zeros((1, self.dimension)))
        return {name: np.asarray(rows[0]) for name, rows in self.split(point).items()}

    def _with_terms(self, terms: Terms) -> Self:
        other = copy.copy(self)
        other._terms, other.observed = terms, terms.data
        other._functions, other._parts = {}, {}
        return other

    def _draw(self, graphs: Callable[[], list[Any]], count: int, rng: np.random.Generator) -> Array:
        try:
            with in_doubles():
                return draw_rows(graphs(), count, rng).reshape(count, self.size)
        except (*FAILURES, NotImplementedError, TypeError):  # a density needs no draws
            return np.empty((0, self.size))

    @property
    def _log_joint(self) -> Batched:
        return self._function(Terms.log_joint, self.shapes, 1)

    @cached_property
    def _difference_shapes(self) -> tuple[tuple[int, ...], ...]:
        try:
            with in_doubles(), without_compiler():
                return differences.read_shapes(self._terms, self._any_point)
        except (*FAILURES, NotImplementedError):
            return ()

    def _constrained(self, z: Array) -> Array:
        return self._function(Terms.constrained, self.free_shapes, self.size + len(self.shapes))(z)

    def _function(
        self, method: Callable[..., list[Any]], shapes: Shapes, width: int, *options: Hashable
    ) -> Batched:
        """A method of `Terms` as a function from rows of these shapes to rows of this width."""
        key = (method, *options)
        if key not in self._functions:
            with in_doubles(), without_compiler():
                inputs = doubles(shapes.values())
                outputs = method(self._terms, inputs, *options)
                self._functions[key] = Batched(inputs, outputs, width, self._pointwise)
        return self._functions[key]
