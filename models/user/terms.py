"""The graphs of a user's model: its density, its transforms and its Deterministics."""

import copy
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import CheckParameterValue, replace_rvs_by_values
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.basic import Alloc

from ...problems import Array
from ...problems.caching import cached_property
from ..backend.load import pm
from .graphs.editing import (
    WIDER,
    constants,
    doubles,
    evaluated,
    frozen,
    is_random,
    shapes_of,
    shielded,
    snapshot,
)
from .graphs.rewrites import stabilised
from .graphs.rounding import jittered
from .structure import scores
from .structure.families import classes, family, parts
from .structure.polynomial import uses
from .structure.reduction import ReducedTerm, reduce_rows
from .structure.transforms import is_constraint, transform_of


class Terms:
    """A frozen copy of a model's graphs.

    A *blank* is a symbolic input that stands for a variable's value in PyMC's log density. Most
    methods take a symbolic value for each variable, and give the outputs of a function.
    Use it inside `in_doubles`, so that PyMC's own constants are not single precision.
    """

    def __init__(self, model: Any) -> None:
        observed_values = [model.rvs_to_values[rv] for rv in model.observed_RVs]
        groups = [model.free_RVs, model.observed_RVs, model.potentials, model.deterministics]
        copies = iter(frozen([v for group in [*groups, observed_values] for v in group]))
        self.free, self.observed, self.potentials, derived = (
            {original.name: next(copies) for original in group} for group in groups
        )
        self.deterministics: dict[str, Any] = {
            name: graph for name, graph in derived.items() if not self._has_noise(graph)
        }
        self.data: dict[str, Array] = {
            name: np.asarray(v.data) if hasattr(v, "data") else evaluated(v)
            for name, v in zip(self.observed, copies, strict=True)
        }
        given = {rv.name: model.rvs_to_transforms[rv] for rv in model.free_RVs}
        self.transforms = {name: transform_of(rv, given[name]) for name, rv in self.free.items()}
        self.constraints = [n for n, rv in self.free.items() if is_constraint(rv, given[n])]
        self._omitted: Collection[str] = ()
        self._initial_values = [model.rvs_to_initial_values[rv] for rv in model.free_RVs]

        self.shapes = dict(zip(self.free, shapes_of([*self.free.values()]), strict=True))
        images = [self._forward(name, rv) for name, rv in self.free.items() if self.shapes[name]]
        lengths = iter(shapes_of(images))
        self.free_shapes = {
            name: next(lengths) if shape else () for name, shape in self.shapes.items()
        }

    def polynomial(self) -> list[str]:
        """The variables in which the density and the constraints are polynomials."""
        blanks = dict(zip(self.free, self._blanks, strict=False))
        limits = [self._allowed([*blanks.values()])] if self.constraints else []
        # A ZeroSumNormal checks that its value sums to 0, as every value that we try does.
        sums_to_zero = {
            term
            for rv, term in zip(self.free.values(), self._terms, strict=False)
            if any(family(part) in classes(pm.ZeroSumNormal) for part in parts(rv, self._variables))
        }
        excluded = uses([*{*self._terms} - sums_to_zero, *limits]).not_polynomial
        excluded |= uses([*sums_to_zero], ignore_checks=True).not_polynomial
        return [name for name, blank in blanks.items() if blank not in excluded]

    def has_own_density(self, name: str) -> bool:
        """Whether a free variable's own term depends on its value."""
        index = list(self.free).index(name)
        return self._blanks[index] in uses([self._terms[index]]).by_value

    @property
    def names(self) -> list[str]:
        """The name of each term: the free variables, the observed ones and the Potentials."""
        return [*self.free, *self.observed, *self.potentials]

    def term(self, name: str) -> Any:
        """PyMC's log density of one of those, in which the variables are blanks."""
        return self._terms[self.names.index(name)]

    def at(self, graphs: Sequence[Any], values: Sequence[Any]) -> list[Any]:
        """Graphs of those blanks, at these values and the data."""
        return snapshot(graphs, self._filled(values))

    def with_data(self, data: dict[str, Array]) -> Self:
        """The same graphs, with other values for the observed variables."""
        other = copy.copy(self)
        other.data = data
        vars(other).pop("reduced", None)
        return other

    def without(self, names: Collection[str]) -> Self:
        """The same graphs, with these terms left out of the density."""
        other = copy.copy(self)
        other._omitted = names
        other.reduced = self.reduced
        return other

    @cached_property
    def reduced(self) -> dict[str, ReducedTerm]:
        """The outcomes of long linear models, whose rows are read only once."""
        found = {n: reduce_rows(rv, self.shapes, self.known) for n, rv in self.observed.items()}
        return {name: term for name, term in found.items() if term}

    def log_terms(self, values: Sequence[Any]) -> list[Any]:
        """The sum of each term."""
        names = [name for name in self.names if name not in self._omitted]
        whole = [name for name in names if name not in self.reduced]
        sums = self.at([_summed(self.term(name)) for name in whole], values)
        found = dict(zip(whole, sums, strict=True))
        return [found[name] if name in found else self.reduced[name].at(values) for name in names]

    def constants(self) -> list[Array]:
        """The data, and the other numbers in the density."""
        values = doubles(self.shapes.values())
        limits = [self._allowed(values)] if self.constraints else []
        return constants([*self.at([*map(_summed, self._terms)], values), *limits])

    def log_joint(self, values: Sequence[Any]) -> list[Any]:
        """log(prior × likelihood)."""
        total = self._total(values)
        return [pt.switch(self._allowed(values), total, -np.inf) if self.constraints else total]

    def jittered_log_joint(self, values: Sequence[Any]) -> list[Any]:
        """The same with its constants moved, as rounding might have moved them."""
        return [jittered(self._total(values))]

    def log_density(self, free_values: Sequence[Any], names: Collection[str]) -> list[Any]:
        """The log density on the real line, and its gradient in the named variables."""
        both = self.constrained(free_values)
        values, log_jacobians = both[: len(self.free)], both[len(self.free) :]
        total = pt.add(self._total(values), *log_jacobians)
        if not names:
            return [total]
        # Differentiating log(sigmoid(x)) as it is written would give 0/0 in the tails.
        (total,) = stabilised([total])
        wrt = [value for name, value in zip(self.free, free_values, strict=True) if name in names]
        return [total, *pytensor.grad(total, wrt, disconnected_inputs="ignore")]

    def log_likelihood(self, values: Sequence[Any]) -> list[Any]:
        """The log density of each observation, given the parameters and the other observations."""
        found = []
        blanks = self._blanks[len(self.free) :]
        for name, blank, term in zip(self.observed, blanks, self._observed_terms, strict=True):
            parameters = scores.mean_and_covariance(self.observed[name])
            if parameters:
                mean, covariance = snapshot(parameters, self.known(values))
                term = scores.from_covariance(self.data[name].astype(float), mean, covariance)
            elif self._is_normal_vector(name):
                term = scores.from_density(term, blank, self.data[name])
            found.append(term)
        return snapshot(found, self._filled(values))

    def observations(self) -> dict[str, int]:
        """The number of those in each observed variable. A vector counts once, unless normal."""
        counts = {}
        for (name, rv), term in zip(self.observed.items(), self._observed_terms, strict=True):
            if self._is_normal_vector(name):
                counts[name] = self.data[name].size
            else:
                counts[name] = scores.count_terms(rv, self.data[name].shape, term)
        return counts

    def why_unscored(self) -> str | None:
        """A clause, if `log_likelihood` is not that of single observations."""
        reasons = (
            scores.why_unscored(name, rv, self.data[name].shape, term)
            for (name, rv), term in zip(self.observed.items(), self._observed_terms, strict=True)
            if not self._is_normal_vector(name)
        )
        return next(filter(None, reasons), None)

    def of_outcome(self, name: str, outcome: Any, values: Sequence[Any]) -> Any:
        """An observed variable's term, with `outcome` in place of its data."""
        index = len(self.free) + list(self.observed).index(name)
        blank = self._blanks[index]
        given = self._filled(values) | {blank: outcome.astype(WIDER.get(blank.dtype, blank.dtype))}
        return snapshot([self._terms[index]], given)[0]

    def derived(self, values: Sequence[Any], names: Collection[str]) -> list[Any]:
        """These Deterministics."""
        return snapshot([self.deterministics[name] for name in names], self.known(values))

    def constrained(self, free_values: Sequence[Any]) -> list[Any]:
        """Each variable in its own units, and then the log Jacobian of each."""
        values: list[Any] = []
        log_jacobians = dict.fromkeys(self.free, pt.constant(0, dtype="float64"))
        # A bound may depend on an earlier variable, whose value is known by then.
        for (name, rv), value in zip(self.free.items(), free_values, strict=True):
            transform = self.transforms[name]
            if transform:
                inputs = rv.owner.inputs
                graphs = transform.backward(value, *inputs), transform.log_jac_det(value, *inputs)
                value, term = snapshot(graphs, self.known(values))
                log_jacobians[name] = term.sum()
            values.append(pt.specify_shape(value, self.shapes[name]))
        return [*values, *log_jacobians.values()]

    def unconstrained(self, values: Sequence[Any]) -> list[Any]:
        """Each variable on the real line."""
        pairs = zip(self.free, values, strict=True)
        return snapshot([self._forward(name, value) for name, value in pairs], self.known(values))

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

    @property
    def _variables(self) -> set[Any]:
        return {*self.free.values(), *self.observed.values()}

    def _has_noise(self, deterministic: Any) -> bool:
        """One that draws from a distribution of its own is no function of the variables."""
        variables = self._variables
        sources = ancestors([deterministic], blockers=variables)
        return any(is_random(each) and each not in variables for each in sources)

    def _is_normal_vector(self, name: str) -> bool:
        return scores.is_normal_vector(self.observed[name], self.data[name].size, self._variables)

    def _total(self, values: Sequence[Any]) -> Any:
        """The sum of all the terms, constraints aside."""
        return pt.add(*self.log_terms(values), np.float64(0))

    def _allowed(self, values: Sequence[Any]) -> Any:
        """Whether the values keep the constraints, which are in no distribution's density."""
        images = dict(zip(self.free, self.unconstrained(values), strict=True))
        return ~pt.any(pt.stack([pt.isnan(images[name]).any() for name in self.constraints]))

    def _filled(self, values: Sequence[Any]) -> dict[Any, Any]:
        return dict(zip(self._blanks, self.known(values).values(), strict=True))

    def known(self, values: Sequence[Any]) -> dict[Any, Any]:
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
    op = term.owner.op if term.owner else None
    shape = term.type.shape
    if isinstance(op, Alloc) and None not in shape and term.owner.inputs[0].type.shape == shape:
        return _summed(term.owner.inputs[0])  # PyMC 6 broadcasts a term even to its own shape
    if isinstance(op, CheckParameterValue):
        entries, *conditions = term.owner.inputs
        return op(_summed(entries), *conditions)
    return term.astype("float64").sum()
