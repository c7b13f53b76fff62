"""A user's PyMC model as plain functions of arrays."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.graph.replace import graph_replace

from ...problems import Array
from ...problems import validation as valid
from ..evaluation import in_doubles
from ..quiet import quiet
from .batch import Batched as _Batched
from .graph import constants, draw_rows, shapes_of, shielded, snapshot

Shapes = dict[str, tuple[int, ...]]


class UserDensity:
    """log(prior × likelihood) of a model, in its variables' own units and with no Jacobian.

    A point is one row: every free variable, flattened, in the model's order. The model is only
    read, and later changes to its data do not reach this object.
    """

    def __init__(self, model: Any) -> None:
        require_continuous(model)
        if not all(isinstance(rv.type, pt.TensorType) for rv in model.basic_RVs):
            raise ValueError(
                "variables from pymc.dims are not supported: use pm.Normal and its kin"
            )
        self._model, self._variables = model, list(model.free_RVs)
        with in_doubles():
            shapes = shapes_of(self._variables)
            self.shapes: Shapes = {
                variable.name: shape
                for variable, shape in zip(self._variables, shapes, strict=True)
            }
            self.size = sum(map(math.prod, self.shapes.values()))
            point, values = split_vector(list(self.shapes.values()))
            (log_joint,) = snapshot([self._log_joint(values)])
            self._batched = Batched(point, log_joint[None], 1)
        self.cost = self._batched._cost
        self.numbers = constants([log_joint])
        """The data and the other constants in the density."""
        self.has_potentials = bool(model.potentials)

    def __call__(self, points: Array) -> Array:
        """The log density at each row; NaN where PyMC gives no number."""
        return self._batched(points)[:, 0]

    @property
    def free_size(self) -> int:
        """The number of unconstrained coordinates."""
        return self._constraint[0]

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The points for rows of unconstrained numbers, and the log Jacobian at each."""
        result = self._constraint[1](free)
        return result[:, :-1], result[:, -1]

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        """Draws from the prior. There are none if it cannot be drawn from, as a flat one."""
        try:
            return draw_rows(self._variables, count, rng)
        except (NotImplementedError, ValueError):
            return np.empty((0, self.size))

    def start(self) -> Array:
        """The point at which PyMC would start to sample, as one row; none if it has none."""
        model = self._model
        try:
            with quiet(), pytensor.config.change_flags(cxx=""):
                make = pm.initial_point.make_initial_point_expression(
                    free_rvs=self._variables,
                    rvs_to_transforms=model.rvs_to_transforms,
                    initval_strategies=model.rvs_to_initial_values,
                )
            return draw_rows(make, 1, np.random.default_rng(0))
        except (NotImplementedError, ValueError):
            return np.empty((0, self.size))

    def custom_transforms(self) -> list[str]:
        """The variables whose transform, set by hand, plays no part in this density."""
        return [
            variable.name
            for variable in self._variables
            if (given := self._model.rvs_to_transforms[variable]) is not None
            and not _is_ordered(given)
            and type(given) is not type(_default_transform(variable.owner.op, variable))
        ]

    def _log_joint(self, values: list[Any]) -> Any:
        model = self._model
        copies, blanks = shielded([*self._variables, *model.observed_RVs, *model.potentials])
        # PyMC wants a plain input for each variable, where ours are slices of one vector.
        inputs = [variable.type(name=variable.name) for variable in self._variables]
        known = [*inputs, *(model.rvs_to_values[rv] for rv in model.observed_RVs)]
        given = dict(zip(copies, known, strict=False))
        terms = transformed_conditional_logp(list(given), rvs_to_values=given, rvs_to_transforms={})
        terms += replace_rvs_by_values(copies[len(given) :], rvs_to_values=given)
        total = pt.add(*(pt.sum(term, dtype="float64") for term in terms), np.float64(0))
        # Ordering is how PyMC's users write a constraint, and is in no distribution's density.
        for variable, value in zip(self._variables, inputs, strict=True):
            if _is_ordered(transform := model.rvs_to_transforms[variable]):
                total = pt.switch(_in_order(transform, value), total, -np.inf)
        return graph_replace(total, blanks | dict(zip(inputs, values, strict=True)), strict=False)

    @cached_property
    def _constraint(self) -> tuple[int, Any]:
        """Map the real line onto each support with PyMC's default transforms, not the user's."""
        variables = self._variables
        with in_doubles():
            transforms = [_default_transform(rv.owner.op, rv) for rv in variables]
            for index, variable in enumerate(variables):
                if _is_ordered(given := self._model.rvs_to_transforms[variable]):
                    transforms[index] = given
            pairs = list(zip(variables, transforms, strict=True))
            images = [t.forward(rv, *rv.owner.inputs) if t else rv for rv, t in pairs]
            shapes = shapes_of(images)
            free, parts = split_vector(shapes)
            values: dict[Any, Any] = {}
            log_jacobian = pt.zeros(1, dtype="float64")
            for (variable, transform), part in zip(pairs, parts, strict=True):
                if transform is not None:
                    inputs = variable.owner.inputs
                    graphs = [
                        transform.backward(part, *inputs),
                        transform.log_jac_det(part, *inputs),
                    ]
                    part, term = replace_rvs_by_values(graphs, rvs_to_values=values)
                    log_jacobian += term.sum()
                values[variable] = part
            output = pt.concatenate([*(value.ravel() for value in values.values()), log_jacobian])
            return free.type.shape[0], Batched(free, output, self.size + 1)


def require_continuous(model: Any) -> None:
    """Refuse anything but a model with free variables, all continuous."""
    if not isinstance(model, pm.Model):
        raise ValueError(f"{valid.shown(model)} is not a PyMC model")
    if not model.free_RVs:
        raise ValueError("the model has no free variable, and so no posterior")
    if discrete := [rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")]:
        raise ValueError(
            f"the model has discrete free variables ({', '.join(discrete)}): "
            "sum them out, so that only continuous ones are left"
        )


def _is_ordered(transform: Any) -> bool:
    return any(type(part) is Ordered for part in getattr(transform, "transform_list", [transform]))


def _in_order(transform: Any, value: Any) -> Any:
    parts = getattr(transform, "transform_list", [transform])
    ordered = next(part for part in parts if type(part) is Ordered)
    steps = pt.diff(value) * (1 if ordered.ascending else -1)
    return pt.all(steps >= 0) & pt.all(value > (0 if ordered.positive else -np.inf))


def split_vector(shapes: list[tuple[int, ...]]) -> tuple[Any, list[Any]]:
    ends = np.cumsum([0, *map(math.prod, shapes)]).tolist()
    point = pt.tensor(dtype="float64", shape=(ends[-1],))
    return point, [
        point[start:stop].reshape(shape) if shape else point[start]
        for start, stop, shape in zip(ends, ends[1:], shapes, strict=False)
    ]


def Batched(point: Any, output: Any, width: int) -> Any:
    return _Batched([point], snapshot([output]), width)
