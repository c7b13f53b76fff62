"""The graphs of a user's model: its density, its transforms and its Deterministics."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from ...problems import Array
from ...problems.caching import cached_property
from .graph import NUMPY, beyond_arithmetic, doubles, frozen, shapes_of, shielded, snapshot
from .transforms import is_constraint, transform_of

_UNNORMALISED = ("Flat", "HalfFlat", "ICAR", "CustomDist")


class Terms:
    """A frozen copy of a model's graphs. Each method takes a symbolic value for each variable.

    Use it inside `in_doubles`, so that PyMC's own constants are not single precision.
    """

    def __init__(self, model: Any) -> None:
        observed_values = [model.rvs_to_values[rv] for rv in model.observed_RVs]
        groups = [model.free_RVs, model.observed_RVs, model.potentials, model.deterministics]
        copies = iter(frozen([v for group in [*groups, observed_values] for v in group]))
        self.free, self.observed, self.potentials, self.deterministics = (
            {original.name: next(copies) for original in group} for group in groups
        )
        self.data: dict[str, Array] = {
            name: np.asarray(v.data if hasattr(v, "data") else snapshot([v])[0].eval(mode=NUMPY))
            for name, v in zip(self.observed, copies, strict=True)
        }
        given = {rv.name: model.rvs_to_transforms[rv] for rv in model.free_RVs}
        self.transforms = {name: transform_of(rv, given[name]) for name, rv in self.free.items()}
        self.constraints = [n for n, rv in self.free.items() if is_constraint(rv, given[n])]
        self._initial_values = [model.rvs_to_initial_values[rv] for rv in model.free_RVs]

        self.shapes = dict(zip(self.free, shapes_of([*self.free.values()]), strict=True))
        images = [self._forward(name, rv) for name, rv in self.free.items() if self.shapes[name]]
        lengths = iter(shapes_of(images))
        self.free_shapes = {name: shape and next(lengths) for name, shape in self.shapes.items()}

    def values(self) -> list[Any]:
        """A blank for each variable in its own units."""
        return doubles(self.shapes.values())

    def free_values(self) -> list[Any]:
        """A blank for each variable on the real line."""
        return doubles(self.free_shapes.values())

    def unnormalised(self) -> list[str]:
        """The variables whose density is not known to have finite mass: flat, or hand-written."""
        return [
            name
            for name, rv in self.free.items()
            if any(
                type(v.owner.op).__name__.startswith(_UNNORMALISED) for v in _parts(rv, self.free)
            )
        ]

    def polynomial(self) -> list[str]:
        """The variables that the density and the constraints use only in arithmetic."""
        blanks = self._blanks[: len(self.free)]
        excluded = beyond_arithmetic(
            self._terms + ([self.allowed(blanks)] if self.constraints else [])
        )
        return [
            name for name, blank in zip(self.free, blanks, strict=True) if blank not in excluded
        ]

    def log_joint(self, values: Sequence[Any]) -> Any:
        """log(prior × likelihood), constraints aside."""
        terms = snapshot(self._terms, self._filled(values))
        return pt.add(*(term.astype("float64").sum() for term in terms), np.float64(0))

    def allowed(self, values: Sequence[Any]) -> Any:
        """Whether the values keep the constraints, which are in no distribution's density."""
        images = dict(zip(self.free, self.unconstrained(values), strict=True))
        return ~pt.any(pt.stack([pt.isnan(images[name]).any() for name in self.constraints]))

    def log_likelihood(self, values: Sequence[Any]) -> list[Any]:
        """The log density of each entry of each observed variable."""
        first = len(self.free)
        return snapshot(self._terms[first : first + len(self.observed)], self._filled(values))

    def evaluated(self, graphs: Sequence[Any], values: Sequence[Any]) -> list[Any]:
        """Graphs that depend on the model's variables, at these values and the data."""
        return snapshot(graphs, self._known(values))

    def constrained(self, free_values: Sequence[Any]) -> tuple[list[Any], Any]:
        """Each variable in its own units, and the log Jacobian."""
        values: list[Any] = []
        log_jacobian = pt.constant(0, dtype="float64")
        # A bound may depend on an earlier variable, whose value is known by then.
        for (name, rv), value in zip(self.free.items(), free_values, strict=True):
            if transform := self.transforms[name]:
                inputs = rv.owner.inputs
                graphs = transform.backward(value, *inputs), transform.log_jac_det(value, *inputs)
                value, term = self.evaluated(graphs, values)
                log_jacobian += term.sum()
            values.append(pt.specify_shape(value, self.shapes[name]))
        return values, log_jacobian

    def unconstrained(self, values: Sequence[Any]) -> list[Any]:
        """Each variable on the real line."""
        pairs = zip(self.free, values, strict=True)
        return self.evaluated([self._forward(name, value) for name, value in pairs], values)

    def initial_point(self) -> list[Any]:
        """Where PyMC would start each variable, in its own units."""
        variables = list(self.free.values())
        # A symbolic initial value refers to the user's graph, and not to this copy.
        strategies = [None if hasattr(x, "owner") else x for x in self._initial_values]
        return list(
            pm.initial_point.make_initial_point_expression(
                free_rvs=variables,
                rvs_to_transforms=dict.fromkeys(variables),
                initval_strategies=dict(zip(variables, strategies, strict=True)),
            )
        )

    @cached_property
    def _blanks(self) -> list[Any]:
        return [rv.type(name=name) for name, rv in (self.free | self.observed).items()]

    @cached_property
    def _terms(self) -> list[Any]:
        """The log density of each free variable, each observed one and each Potential."""
        variables = [*self.free.values(), *self.observed.values(), *self.potentials.values()]
        copies, shields = shielded(variables)
        given = dict(zip(copies, self._blanks, strict=False))
        terms = transformed_conditional_logp(list(given), rvs_to_values=given, rvs_to_transforms={})
        terms += replace_rvs_by_values(copies[len(given) :], rvs_to_values=given)
        return list(graph_replace(terms, shields, strict=False) if shields else terms)

    def _filled(self, values: Sequence[Any]) -> dict[Any, Any]:
        return dict(zip(self._blanks, self._known(values).values(), strict=True))

    def _known(self, values: Sequence[Any]) -> dict[Any, Any]:
        """The value of each variable so far, in whole numbers where it is discrete."""
        known = dict(zip(self.free.values(), values, strict=False))
        known |= {rv: pt.constant(self.data[name]) for name, rv in self.observed.items()}
        return {
            rv: value.astype("float64" if rv.dtype.startswith("float") else "int64")
            for rv, value in known.items()
        }

    def _forward(self, name: str, value: Any) -> Any:
        transform = self.transforms[name]
        return transform.forward(value, *self.free[name].owner.inputs) if transform else value


def _parts(rv: Any, variables: Mapping[str, Any]) -> list[Any]:
    """A variable and the unnamed distributions in it, such as a random walk's first value."""
    others = [other for other in variables.values() if other is not rv]
    return [v for v in ancestors([rv], blockers=others) if v.owner and v not in others]
