"""Read a model's log density as factors: their entries, their families and their arguments."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Cast, Identity, Mul, Reciprocal, Second, Switch, TrueDiv
from pytensor.scan.op import Scan
from pytensor.tensor.basic import MakeVector, ScalarFromTensor
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import All

from ...problems import Array
from ...problems.density import Shapes, columns
from ...problems.factors import Dependence, Factor, Family
from .graphs.editing import doubles, snapshot
from .graphs.probe import GraphAtPoint
from .graphs.rewrites import inlined, respelled
from .structure.dependence import dependence, moved_inputs
from .structure.families import classes, family, is_known, parts
from .terms import Terms

_ARGUMENTS: dict[Family, tuple[str, ...]] = {
    "Bernoulli": ("p",),
    "Beta": ("alpha", "beta"),
    "Binomial": ("n", "p"),
    "Categorical": ("p",),
    "Dirichlet": ("a",),
    "Exponential": ("scale",),
    "Gamma": ("alpha", "scale"),
    "Multinomial": ("n", "p"),
    "Poisson": ("mu",),
    "Uniform": ("lower", "upper"),
}
"""In the order in which each family's operation holds them."""
_FAMILIES: dict[type, Family] = {getattr(pm, name).rv_type: name for name in _ARGUMENTS}


def read_factors(terms: Terms, point: Mapping[str, Array]) -> tuple[Factor, ...]:
    """A factor for each term. `point` is any value of the free variables, which gives shapes.

    There are none if the density has a loop, whose entries are not told apart and are slow to run.
    """
    if any(isinstance(node.op, Scan) for node in toposort([*map(terms.term, terms.names)])):
        return ()
    spans = columns(terms.shapes)
    size = sum(map(len, spans.values()))
    values = doubles(terms.shapes.values())
    inputs = {
        value: Dependence.on_columns(np.reshape(span, value.type.shape), size)
        for value, span in zip(values, spans.values(), strict=True)
    }
    graphs = entries(terms, values, terms.names)
    probe = GraphAtPoint(graphs, dict(zip(values, point.values(), strict=True)))
    variables = terms.free | terms.observed
    factors = []
    for name, touches in zip(terms.names, dependence(probe, inputs, graphs), strict=True):
        if name not in variables:  # a Potential
            factors.append(Factor(name, touches))
            continue
        variable = variables[name]
        factor = Factor(name, touches, _may_hide_a_mode(variable, variables.values()))
        known = _FAMILIES.get(family(variable))
        mixed = _mixed_family(variable) if name in terms.free else None
        if known:
            shapes = _shapes(probe, "value", known, arguments(terms, values, name))
            multipliers = _multipliers(terms, variable)
            factor = replace(factor, family=known, arguments=shapes, multipliers=multipliers)
        elif mixed:
            shapes = _shapes(probe, "weights", mixed, arguments(terms, values, name))
            count = shapes["weights"][-1]
            if count > 1:
                factor = replace(factor, family=mixed, arguments=shapes, components=count)
        factors.append(factor)
    return tuple(factors)


def entries(terms: Terms, values: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """These factors' entries, of which each is −inf only if its own parameters are invalid."""
    return terms.at(_entry_by_entry([terms.term(name) for name in names]), values)


def arguments(terms: Terms, values: Sequence[Any], name: str) -> list[Any]:
    """A factor's value, or a mixture's weights, and then its family's arguments."""
    variable = (terms.free | terms.observed)[name]
    if not _mixed_family(variable):
        graphs = [variable, *_parameters(variable)]
    else:
        _, weights, *components = variable.owner.inputs
        graphs = [weights, *_parameters(components[0])]
        if len(components) > 1:  # and otherwise one distribution already holds them all
            axis = -1 - components[0].owner.op.ndim_supp
            alike = zip(*map(_parameters, components), strict=True)
            graphs[1:] = [pt.stack(pt.broadcast_arrays(*each), axis) for each in alike]
    return [each.astype("float64") for each in snapshot(graphs, terms.known(values))]


def _parameters(variable: Any) -> list[Any]:
    return list(variable.owner.op.dist_params(variable.owner))


def _shapes(probe: GraphAtPoint, first: str, known: Family, graphs: list[Any]) -> Shapes:
    """The names and the shapes of what `arguments` gives."""
    return dict(zip((first, *_ARGUMENTS[known]), map(probe.shape, graphs), strict=True))


def _mixed_family(variable: Any) -> Family | None:
    """The family of a mixture's components, if they all have the same known one."""
    if family(variable) not in classes(pm.Mixture):
        return None
    found = {_FAMILIES.get(family(component)) for component in variable.owner.inputs[2:]}
    return found.pop() if len(found) == 1 else None


def _entry_by_entry(outputs: Sequence[Any]) -> list[Any]:
    """A copy in which no entry is tied to another by a check, or hidden in an inner graph."""
    return respelled(outputs, _checked, lambda node, inputs: inlined(node, inputs, _checked))


def _checked(node: Any, inputs: list[Any]) -> list[Any] | None:
    """A checked term, with −inf for each entry whose own parameters fail a condition."""
    if not isinstance(node.op, CheckParameterValue):
        return None
    term, *conditions = inputs
    valid = pt.constant(True)
    for condition in _unreduced(conditions):
        # Axes that the term lacks are those of a vector parameter, such as a Categorical's p.
        own_axes = tuple(range(term.ndim, condition.ndim))
        by_entry = condition.all(axis=own_axes) if own_axes else condition.astype(bool)
        # A condition of another shape, as on a mixture's shared weights, concerns every entry.
        lengths = zip(reversed(by_entry.type.shape), reversed(term.type.shape), strict=False)
        is_aligned = all(own in (1, None, entries) for own, entries in lengths)
        valid &= by_entry if is_aligned else by_entry.all()
    return [pt.switch(valid, term.astype("float64"), -np.inf)]


def _unreduced(conditions: Sequence[Any]) -> Iterator[Any]:
    """The arrays of conditions that PyMC has reduced to one truth value."""
    for condition in conditions:
        op = condition.owner and condition.owner.op
        is_whole = isinstance(op, All) and condition.ndim == 0
        if is_whole or isinstance(op, MakeVector | ScalarFromTensor):
            yield from _unreduced(condition.owner.inputs)
        else:
            yield pt.as_tensor(condition)


def _may_hide_a_mode(variable: Any, others: Collection[Any]) -> bool:
    """Whether it mixes distributions, a point mass at 0 aside, or has an unknown shape."""
    found = list(parts(variable, set(others)))
    kinds = {family(part) for part in found}
    # A zero-inflated distribution has three parts: the mixture, the point mass and the counts.
    is_inflated = len(found) == 3 and not kinds.isdisjoint(classes(pm.DiracDelta))
    is_mixture = not kinds.isdisjoint(classes(pm.Mixture)) and not is_inflated
    is_drawn_by_hand = not kinds.isdisjoint(classes(pm.Interpolated))
    return is_mixture or is_drawn_by_hand or not all(map(is_known, found))


def _multipliers(terms: Terms, variable: Any) -> frozenset[str]:
    """The variables that reach the last argument only in products, and reach no other."""
    *others, last = _parameters(variable)
    variables = [*terms.free.values(), *terms.observed.values()]
    reached = set()
    pending = [last]
    while pending:
        each = pending.pop()
        if each in reached:
            continue
        reached.add(each)
        if each.owner and each not in variables:
            kept = _multiplied_inputs(each.owner)
            pending += kept
            others += [other for other in each.owner.inputs if other not in kept]
    excluded = set(ancestors(others, blockers=variables))
    return frozenset(name for name, rv in terms.free.items() if rv in reached - excluded)


def _multiplied_inputs(node: Any) -> list[Any]:
    """The inputs of an operation whose every result is a product of powers of their entries."""
    if not isinstance(node.op, Elemwise):
        return moved_inputs(node)
    scalar_op = node.op.scalar_op
    if isinstance(scalar_op, Switch | Second):  # the first input is a condition, or a shape
        return list(node.inputs[1:])
    keeps_value = isinstance(scalar_op, Cast) and node.outputs[0].dtype == "float64"
    if keeps_value or isinstance(scalar_op, Mul | TrueDiv | Reciprocal | Identity):
        return list(node.inputs)
    return []
