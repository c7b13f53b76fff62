"""The graphs of a user's model: its density, its transforms and its Deterministics."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import CheckParameterValue, replace_rvs_by_values
from pytensor.graph.replace import graph_replace
from pytensor.tensor.basic import Alloc

from ...problems import Array
from ...problems.caching import cached_property
from .graph import NUMPY, beyond_arithmetic, frozen, jittered, shapes_of, shielded, snapshot
from .rewrites import stabilised
from .transforms import is_constraint, transform_of


class Terms:
    """A frozen copy of a model's graphs.

    Most methods take a symbolic value for each variable, and give the outputs of a function.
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

    def polynomial(self) -> list[str]:
        """The variables that the density and the constraints use only in arithmetic."""
        blanks = dict(zip(self.free, self._blanks, strict=False))
        limits = [self._allowed([*blanks.values()])] if self.constraints else []
        excluded = beyond_arithmetic(self._terms + limits)
        return [name for name, blank in blanks.items() if blank not in excluded]

    def log_joint(self, values: Sequence[Any]) -> list[Any]:
        """log(prior × likelihood)."""
        total = self._total(values)
        return [pt.switch(self._allowed(values), total, -np.inf) if self.constraints else total]

    def jittered_log_joint(self, values: Sequence[Any], count: int, version: Any) -> list[Any]:
        """The same with its constants moved, in one of `count` ways, as rounding might."""
        return [jittered(self._total(values), count, version)]

    def log_density(self, free_values: Sequence[Any], names: Collection[str]) -> list[Any]:
        """The log density on the real line, and its gradient in the named variables."""
        *values, log_jacobian = self.constrained(free_values)
        total = self._total(values) + log_jacobian
        if not names:
            return [total]
        # Differentiating log(sigmoid(x)) as it is written would give 0/0 in the tails.
        (total,) = stabilised([total])
        wrt = [value for name, value in zip(self.free, free_values, strict=True) if name in names]
        return [total, *pytensor.grad(total, wrt, disconnected_inputs="ignore")]

    def log_likelihood(self, values: Sequence[Any]) -> list[Any]:
        """The log density of each entry of each observed variable."""
        return snapshot(self._observed_terms, self._filled(values))

    def observations(self) -> int:
        """The number of those entries. A vector outcome counts once."""
        pairs = zip(self.data.values(), self._observed_terms, strict=True)
        return sum(math.prod(values.shape[: term.ndim]) for values, term in pairs)

    def derived(self, values: Sequence[Any], names: Collection[str]) -> list[Any]:
        """These Deterministics."""
        return snapshot([self.deterministics[name] for name in names], self._known(values))

    def constrained(self, free_values: Sequence[Any]) -> list[Any]:
        """Each variable in its own units, and then the log Jacobian."""
        values: list[Any] = []
        log_jacobian = pt.constant(0, dtype="float64")
        # A bound may depend on an earlier variable, whose value is known by then.
        for (name, rv), value in zip(self.free.items(), free_values, strict=True):
            if transform := self.transforms[name]:
                inputs = rv.owner.inputs
                graphs = transform.backward(value, *inputs), transform.log_jac_det(value, *inputs)
                value, term = snapshot(graphs, self._known(values))
                log_jacobian += term.sum()
            values.append(pt.specify_shape(value, self.shapes[name]))
        return [*values, log_jacobian]

    def unconstrained(self, values: Sequence[Any]) -> list[Any]:
        """Each variable on the real line."""
        pairs = zip(self.free, values, strict=True)
        return snapshot([self._forward(name, value) for name, value in pairs], self._known(values))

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

    @property
    def _observed_terms(self) -> list[Any]:
        return self._terms[len(self.free) : len(self.free) + len(self.observed)]

    def _total(self, values: Sequence[Any]) -> Any:
        """The sum of all the terms, constraints aside."""
        return pt.add(*snapshot([*map(_summed, self._terms)], self._filled(values)), np.float64(0))

    def _allowed(self, values: Sequence[Any]) -> Any:
        """Whether the values keep the constraints, which are in no distribution's density."""
        images = dict(zip(self.free, self.unconstrained(values), strict=True))
        return ~pt.any(pt.stack([pt.isnan(images[name]).any() for name in self.constraints]))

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


def _summed(term: Any) -> Any:
    """The sum of a log density, whose parameters are then checked once and not for each entry."""
    op, shape = term.owner and term.owner.op, term.type.shape
    if isinstance(op, Alloc) and None not in shape and term.owner.inputs[0].type.shape == shape:
        return _summed(term.owner.inputs[0])  # PyMC 6 broadcasts a term even to its own shape
    if isinstance(op, CheckParameterValue):
        entries, *conditions = term.owner.inputs
        return op(_summed(entries), *conditions)
    return term.astype("float64").sum()
