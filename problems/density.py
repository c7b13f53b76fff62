"""A problem given by its log density: what a user's PyMC model is to the rest of Obverse."""

import math
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from .arrays import Array
from .caching import cached_property
from .errors import InputError
from .expression import Expression, Predictor
from .factors import Factor
from .problem import REAL, Parameter, Problem, Support

Shapes = Mapping[str, tuple[int, ...]]

MAX_STORED = 5_000_000
"""The most numbers (40 MB) that one Deterministic may add to a set of draws unasked."""
_SHORT = 1000
"""A Deterministic with fewer entries is cheap to keep, even if the data are shorter still."""
_STEP = 1e-5
"""For central differences, whose errors from rounding and from curvature balance near ε^⅓."""


class DensityProblem(Problem):
    """Data and a prior, known only through log(prior × likelihood).

    Every function takes many points, one in each row. A row of `points` holds the variables in
    their own units, flattened, in the model's order. A row of `z` holds them transformed to the
    real line, where a discrete variable keeps its whole number. Where the model gives no number,
    as on a singular matrix, the result is NaN.
    """

    model: Any
    """A private copy of the `pm.Model`, for the sampled side alone."""
    shapes: Shapes
    """Each free variable's shape in its own units."""
    free_shapes: Shapes
    """Each free variable's shape on the real line, where a simplex has one entry fewer."""
    observed: Mapping[str, Array]
    coords: Mapping[str, tuple[Any, ...]]
    dims: Mapping[str, tuple[str | None, ...]]
    discrete: tuple[str, ...]
    transformed: tuple[str, ...]
    """The variables whose `z` is not their value."""
    constraints: tuple[str, ...]
    """The variables that a transform orders or bounds. No constant makes up for what is cut off."""
    unnormalised: tuple[str, ...]
    """The Potentials, and the variables that are not known to have finite mass."""

    @property
    @abstractmethod
    def polynomial(self) -> tuple[str, ...]:
        """The continuous variables in which the log density is a polynomial."""

    @abstractmethod
    def log_joint(self, points: Array) -> Array:
        """log(prior × likelihood) in the variables' own units."""

    @abstractmethod
    def log_terms(self, points: Array) -> dict[str, Array]:
        """The part of `log_joint` that each free variable, observed one and Potential adds."""

    @property
    @abstractmethod
    def differentiable(self) -> bool:
        """Whether every operation has a gradient. If not, `gradient` takes differences."""

    @abstractmethod
    def constrain(self, z: Array) -> Array:
        """The points that rows of `z` stand for."""

    @abstractmethod
    def log_jacobian(self, z: Array, variables: Collection[str] | None = None) -> Array:
        """The log of the factor by which `constrain` stretches volume: all, or these variables'."""

    @abstractmethod
    def unconstrain(self, points: Array) -> Array:
        """The inverse of `constrain`; NaN outside the support."""

    @abstractmethod
    def log_likelihood(self, points: Array) -> Array:
        """A column for each observation, the observed variables in the model's order.

        Each is given the others, so those of a normal vector do not add up to its density.
        """

    @property
    @abstractmethod
    def why_unscored(self) -> str | None:
        """A clause, if those columns are not single observations that can be left out."""

    @abstractmethod
    def rounding(self, points: Array) -> Array:
        """How many nats of `log_joint` are lost to rounding, that of the model's constants too."""

    @abstractmethod
    def deterministics(self, points: Array, names: Collection[str]) -> dict[str, Array]:
        """These Deterministics, with the points along the first axis."""

    @property
    @abstractmethod
    def deterministic_shapes(self) -> Shapes:
        """The shape of each Deterministic, but for any that holds a random draw of its own."""

    @abstractmethod
    def start(self) -> Array:
        """The point from which PyMC would sample, as one row; no row if it has none."""

    @abstractmethod
    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        """Points from the prior, Potentials and constraints aside; no row if it is flat."""

    @abstractmethod
    def constants(self) -> list[Array]:
        """The data and the other numbers in the density."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """The least and the greatest value of each scalar, as two rows."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """About how many numbers one evaluation of the density handles."""

    @abstractmethod
    def with_observed(self, observed: Mapping[str, Array]) -> Self:
        """The same model with other values, of the same shapes, for its observed variables."""

    @abstractmethod
    def to_idata(self, values: Mapping[str, Array], attributes: Mapping[str, Any]) -> Any:
        """Variables shaped (chain, draw, ...) as ArviZ data, with the coords and observed data."""

    @property
    def size(self) -> int:
        """The number of columns in `points`."""
        return sum(map(math.prod, self.shapes.values()))

    @property
    def dimension(self) -> int:
        """The number of columns in `z`."""
        return sum(map(math.prod, self.free_shapes.values()))

    @cached_property
    def names(self) -> list[str]:
        """Each scalar's name as ArviZ writes it: "sigma", "beta[0]" or "theta[Choate]"."""
        return [scalar for name in self.shapes for scalar in self._parameter(name).scalars]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The free variables, each with the widest support of any of its entries."""
        found = []
        for name, (lower, upper) in self.split(self.bounds).items():
            ends = float(lower.min()), float(upper.max())
            simplex = ends == (0, 1) and self.shapes[name] != self.free_shapes[name]
            found.append(self._parameter(name, Support(*ends, simplex, name in self.discrete)))
        return tuple(found)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        """The Deterministics that are functions of the free variables, with their labels."""
        return tuple(map(self._parameter, self.deterministic_shapes))

    def log_density(self, z: Array) -> Array:
        """log(prior × likelihood × Jacobian) on the real line."""
        return np.asarray(self.log_joint(self.constrain(z)) + self.log_jacobian(z))

    def gradient(self, z: Array, variables: Collection[str] | None = None) -> tuple[Array, Array]:
        """`log_density`, and its gradient in these variables, or in all the continuous ones.

        It is found by central differences, unless a subclass knows better.
        """
        moved = self.free_columns(*self._differentiated(variables))
        gradients = np.empty((len(z), len(moved)))
        for index, column in enumerate(moved):
            step = np.zeros(z.shape)
            step[:, column] = _STEP * np.maximum(np.abs(z[:, column]), 1)
            ahead, behind = np.split(self.log_density(np.vstack([z + step, z - step])), 2)
            with np.errstate(invalid="ignore", over="ignore"):
                gradients[:, index] = (ahead - behind) / (2 * step[:, column])
        return self.log_density(z), gradients

    def differences(self, points: Array) -> list[Array]:
        """Quantities such as x − μ, near whose zeros the density may have a narrow mode.

        Each has the points along its first axis. There are none if the density shows no parts.
        """
        return []

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The terms of the log density. One whose structure is unknown is a single factor."""
        return (Factor.of_everything(self.size),)

    def log_entries(self, points: Array, names: Sequence[str]) -> Array:
        """The entries of these factors, side by side."""
        return self.log_joint(points)[:, None]

    def arguments(self, points: Array, factor: Factor) -> dict[str, Array]:
        """The value and the arguments of a factor that has a family, as `Factor.by_entry` says."""
        return {}

    def expression(self, name: str) -> Expression:
        """A Deterministic as a function of the points, with its structure."""
        raise KeyError(name)

    def predictor(self, data: Mapping[str, Any]) -> Predictor:
        """The observed variables given the free ones, at these values of the model's data."""
        raise InputError("a log density does not say how its data arose, so it predicts nothing")

    def labelled(self, name: str, shape: tuple[int, ...], support: Support = REAL) -> Parameter:
        """A variable of this shape. An axis has its coords where they tell the entries apart."""
        axes = []
        dims = self.dims_of(name, len(shape))
        for dim, length in zip(dims, shape, strict=True):
            labels = [str(label) for label in self.coords.get(dim, ())]
            usable = len(set(labels)) == len(labels) == length
            axes.append(tuple(labels if usable else map(str, range(length))))
        return Parameter(name, support, shape, dims, tuple(axes), named_by_user=True)

    def without(self, names: Collection[str]) -> Self:
        """The problem whose `log_joint` and `gradient` leave these factors out."""
        if names:
            raise ValueError(f"the density has no factors {sorted(names)} to leave out")
        return self

    @cached_property
    def tied(self) -> tuple[str, ...]:
        """The variables whose scalars fill no box: a simplex, an ordered vector or the like."""
        return tuple(name for name in self.shapes if self._is_tied(name))

    @cached_property
    def observations(self) -> dict[str, int]:
        """The number of columns that each observed variable has in `log_likelihood`."""
        return {name: values.size for name, values in self.observed.items()}

    def log_likelihood_of(self, points: Array, name: str) -> Array:
        """One observed variable's columns of `log_likelihood`."""
        shapes = {each: (count,) for each, count in self.observations.items()}
        return split(self.log_likelihood(points), shapes)[name]

    def columns(self, *names: str) -> list[int]:
        """The columns of these variables in `points`."""
        spans = columns(self.shapes)
        return [column for name in names for column in spans[name]]

    def free_columns(self, *names: str) -> list[int]:
        """The columns of these variables in `z`."""
        spans = columns(self.free_shapes)
        return [column for name in names for column in spans[name]]

    def dims_of(self, name: str, ndim: int) -> tuple[str, ...]:
        """A variable's dims, with ArviZ's names for those that the model left unnamed."""
        given = dict(enumerate(self.dims.get(name, ())))
        return tuple(given.get(axis) or f"{name}_dim_{axis}" for axis in range(ndim))

    def split(self, points: Array) -> dict[str, Array]:
        """An array for each variable, with the points along its first axis."""
        return split(points, self.shapes)

    def join(self, values: Mapping[str, Array]) -> Array:
        """The inverse of `split`."""
        count = len(values[next(iter(self.shapes))])
        parts = (np.reshape(values[name], (count, math.prod(s))) for name, s in self.shapes.items())
        return np.hstack(list(parts), dtype=float)

    def starting_points(self, count: int, rng: np.random.Generator) -> Array:
        """Rows of `z` to search from: 0, PyMC's start, and `count` from the prior or scattered."""
        known = self.unconstrain(np.vstack([self.start(), self.prior_draws(count, rng)]))
        known = known[np.isfinite(known).all(axis=1)]
        # Half suit a standardised model, and half look further.
        scales = np.resize([1.0, 3.0], (max(count + 1 - len(known), 0), 1))
        scattered = scales * rng.standard_normal((len(scales), self.dimension))
        return np.vstack([np.zeros(self.dimension), known, scattered])

    def stored_deterministics(self, draws: int) -> list[str]:
        """The Deterministics that are short enough to keep for this many draws.

        One that is as long as the data, and longer than the parameters, is the data's fitted
        values: it would outweigh the draws from which it can be computed again.
        """
        longest = max(map(np.size, self.observed.values()), default=0)
        sizes = {name: math.prod(shape) for name, shape in self.deterministic_shapes.items()}
        return [
            name
            for name, size in sizes.items()
            if size <= self.size or (size * draws <= MAX_STORED and size < max(longest, _SHORT))
        ]

    def data(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in self.observed.items()}

    def describe_data(self) -> str:
        count = sum(map(np.size, self.observed.values()))
        return f"{count:,} observed values of {', '.join(self.observed)}." if count else "No data."

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "model",
            "variables": {name: list(shape) for name, shape in self.shapes.items()},
            "observed": {name: list(values.shape) for name, values in self.observed.items()},
        }

    def __str__(self) -> str:
        return f"PyMC model of {', '.join(self.shapes)}."

    def __repr__(self) -> str:
        return f"<{self} {self.describe_data()}>"

    def _differentiated(self, variables: Collection[str] | None) -> tuple[str, ...]:
        """The variables of a gradient, in the model's order."""
        wanted = set(self.shapes) - set(self.discrete) if variables is None else variables
        return tuple(name for name in self.shapes if name in wanted)

    def _is_tied(self, name: str) -> bool:
        """Whether a variable loses scalars on the real line, or a neighbour's z moves one."""
        if self.shapes[name] != self.free_shapes[name]:
            return True
        if name not in self.constraints or math.prod(self.shapes[name]) == 1:
            return False
        # Move the odd entries of z, and then the even ones. No scalar of the other kind may move.
        is_odd = np.arange(self.dimension) % 2 == 1
        z = np.array([np.zeros(self.dimension), is_odd, ~is_odd])
        unmoved, odd_moved, even_moved = self.constrain(z)[:, self.columns(name)]
        neighbours_moved = np.where(is_odd[self.free_columns(name)], even_moved, odd_moved)
        return not np.array_equal(neighbours_moved, unmoved)

    def _parameter(self, name: str, support: Support = REAL) -> Parameter:
        shape = self.shapes[name] if name in self.shapes else self.deterministic_shapes[name]
        return self.labelled(name, shape, support)


def columns(shapes: Shapes) -> dict[str, range]:
    """The columns that each variable takes up in a row."""
    ends = accumulate(map(math.prod, shapes.values()), initial=0)
    return {name: range(*span) for name, span in zip(shapes, pairwise(ends), strict=True)}


def split(rows: Array, shapes: Shapes) -> dict[str, Array]:
    """An array for each variable, with the rows along its first axis."""
    return {
        name: rows[:, span.start : span.stop].reshape(len(rows), *shapes[name])
        for name, span in columns(shapes).items()
    }
