"""A problem stated by a plain Python function. Nothing here loads PyMC."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn, Self

import numpy as np

from ...problems import Array, InputError, Problem
from ...problems.density import DensityProblem, Shapes, columns
from ...problems.problem import LogMass
from ...problems.validation import shown
from .function import UserFunction
from .real import Real

_COST, _VECTORIZED_COST = 2000, 100
"""A call of a few lines of NumPy takes about 20 µs, and a point among many about 1 µs."""
_TRIAL_POINTS = 11
"""The function is tried at so many points. No variable is likely to have this length."""
_EPSILON = float(np.finfo(float).eps)


class Joint(DensityProblem):
    """A problem given by a function: log(prior × likelihood), of some real variables.

    Its evidence is the function's integral. It needs no gradient and no PyMC model.

    Parameters
    ----------
    log_joint
        Takes each variable in its own units, by name or else in order, and returns a number, or
        -inf where the density is 0. It adds no Jacobian.
    variables
        {name: Real(...)}.
    vectorized
        Whether it takes many points at once, along a first axis of each variable, and returns a
        number for each. That is many times faster.
    normalized
        Whether it keeps every constant of a proper prior and of the likelihood, so that its
        integral is the probability of the data. `compare` takes it only then.

    Raises
    ------
    ValueError
        If the function does not take these variables, fails, is random, or returns NaN or the
        wrong shape.

    Examples
    --------
    >>> import obverse as ob
    >>> def log_joint(rate):
    ...     return 4 * np.log(rate) - 2 * rate
    >>> joint = ob.Joint(log_joint, {"rate": ob.Real(lower=0)})
    >>> print(f"{ob.solve(joint).marginal('rate').mean():.4f}")
    2.5000
    """

    discrete = constraints = ()
    unnormalised = ("the function",)

    def __init__(
        self,
        log_joint: Callable[..., Any],
        variables: Mapping[str, Real],
        *,
        vectorized: bool = False,
        normalized: bool = False,
    ) -> None:
        self.variables = _checked(variables)
        self.vectorized, self.normalized = bool(vectorized), bool(normalized)
        self.shapes = self.free_shapes = {name: x.shape for name, x in self.variables.items()}
        self.observed, self.coords, self.dims = {}, {}, {}
        self.transformed = tuple(name for name, x in self.variables.items() if x.is_bounded)
        spans = columns(self.shapes)
        self._spans = {name: slice(span.start, span.stop) for name, span in spans.items()}
        ends = [(each.lower, each.upper) for each in self.variables.values()]
        self._bounds = np.repeat(ends, [*map(len, spans.values())], axis=0).T
        self._function = UserFunction(log_joint, self.shapes, self.vectorized)
        self._try_out()

    def log_joint(self, points: Array) -> Array:
        lower, upper = self.bounds
        inside = ((lower < points) & (points < upper)).all(axis=1)
        outside = ((points < lower) | (points > upper)).any(axis=1)
        # A point that has rounded onto a bound is not known.
        values = np.where(outside, -np.inf, np.nan)
        if inside.any():
            values[inside] = self._function(points[inside], self._distance_from_start)
        return values

    def log_terms(self, points: Array) -> dict[str, Array]:
        return {self.unnormalised[0]: self.log_joint(points)}

    def constrain(self, z: Array) -> Array:
        return self._by_variable(Real.constrain, z)

    def unconstrain(self, points: Array) -> Array:
        return self._by_variable(Real.unconstrain, points)

    def log_jacobian(self, z: Array, variables: Collection[str] | None = None) -> Array:
        terms = self._by_variable(Real.log_jacobian, z)
        chosen = terms if variables is None else terms[:, self.free_columns(*variables)]
        return np.asarray(chosen.sum(axis=1))

    def rounding(self, points: Array) -> Array:
        """How far the density moves when the point loses its last bits.

        Three sets of random signs are tried, since with one alone two errors could cancel.
        """
        exact = self.log_joint(points)
        signs = np.random.default_rng(0).choice([-1, 1], (3, *points.shape))
        with np.errstate(invalid="ignore"):
            gaps = [self.log_joint(points * (1 + 2 * _EPSILON * each)) - exact for each in signs]
            gaps.append(4 * np.spacing(exact))
        return np.asarray(np.where(np.isfinite(gaps), np.abs(gaps), 0).max(axis=0))

    def start(self) -> Array:
        point = self.constrain(np.zeros((1, self.size)))
        for name, variable in self.variables.items():
            if variable.initval is not None:
                point[0, self._spans[name]] = np.ravel(variable.initval)
        return point

    @property
    def bounds(self) -> Array:
        return self._bounds

    @property
    def cost(self) -> int:
        return _VECTORIZED_COST if self.vectorized else _COST

    def require_proper_prior(self, integrate: Callable[[Problem], LogMass]) -> None:
        if not self.normalized:
            raise InputError(
                "its function may leave out constants. If it keeps all those of the prior and the "
                "likelihood, say so with Joint(..., normalized=True)"
            )

    def to_idata(self, values: Mapping[str, Array], attributes: Mapping[str, Any]) -> Any:
        from ..backend.arviz import inference_data  # ArviZ takes over a second to load

        dims = {
            name: ("chain", "draw", *self.dims_of(name, x.ndim - 2)) for name, x in values.items()
        }
        posterior = {name: (dims[name], x) for name, x in values.items()}
        return inference_data({"posterior": posterior}, {}, attributes)

    # A function shows neither its structure, nor its data, nor which part of it is the prior.

    @property
    def polynomial(self) -> tuple[str, ...]:
        return ()

    @property
    def differentiable(self) -> bool:
        return False

    @property
    def why_unscored(self) -> str:
        return "a function does not show its observations"

    @property
    def deterministic_shapes(self) -> Shapes:
        return {}

    def deterministics(self, points: Array, names: Collection[str]) -> dict[str, Array]:
        return {}

    def log_likelihood(self, points: Array) -> Array:
        return np.empty((len(points), 0))

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        return np.empty((0, self.size))

    def constants(self) -> list[Array]:
        return []

    def with_observed(self, observed: Mapping[str, Array]) -> Self:
        return self

    def simulator(self) -> NoReturn:
        raise InputError("a Joint is only a density, and cannot simulate data: use a pm.Model")

    def describe_data(self) -> str:
        return "The data are in the function."

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"kind": "joint"}

    def __str__(self) -> str:
        return f"Log density of {', '.join(self.shapes)}."

    def __repr__(self) -> str:
        return f"<{self}>"

    def _by_variable(self, method: Callable[[Real, Array], Array], rows: Array) -> Array:
        result = np.empty(rows.shape)
        with np.errstate(all="ignore"):
            for name, span in self._spans.items():
                result[:, span] = method(self.variables[name], rows[:, span])
        return result

    def _distance_from_start(self, points: Array) -> Array:
        """How far each point is from the start, in the largest of its steps on the real line."""
        steps = self.unconstrain(points) - self.unconstrain(self.start())
        return np.asarray(np.abs(steps).max(axis=1))

    def _try_out(self) -> None:
        """Find a fault in the function now, and not in the midst of a long computation."""
        steps = np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POINTS, self.size))
        steps[0] = 0
        points = self.constrain(self.unconstrain(self.start()) + steps)
        values = self.log_joint(points)
        if not np.isfinite(values).any():
            raise InputError(
                f"the log density is {values[0]} at {self._function.describe(points[0])}, and not "
                "finite anywhere near. Give a point where it is finite, with Real(initval=...)"
            )
        self._function.require_consistency(points, values)


def _checked(variables: Any) -> dict[str, Real]:
    if not isinstance(variables, Mapping) or not variables:
        raise InputError(f"the variables must be {{name: Real(...)}}, not {shown(variables)}")
    for name, variable in variables.items():
        if not (isinstance(name, str) and name):
            raise InputError(f"a variable's name must be text, not {shown(name)}")
        if not isinstance(variable, Real):
            raise InputError(f"{name!r} must be a Real(...), not {shown(variable)}")
    return dict(variables)
