"""Read a graph of the free variables as an Expression: what it depends on, and how."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.expression import Expression
from ....problems.factors import Dependence
from ..graphs.batch import Batched
from ..graphs.editing import FAILURES
from ..graphs.pointwise import has_loop
from ..graphs.probe import GraphAtPoint
from .dependence import dependence, moved_inputs
from .polynomial import uses

_SMOOTH = {ps.Exp, ps.Expm1, ps.Sigmoid, ps.Softplus, ps.Tanh}
_SMOOTH_IF_POSITIVE = {
    ps.Log: 0,
    ps.Log1p: 0,
    ps.Pow: 0,
    ps.Reciprocal: 0,
    ps.Sqrt: 0,
    ps.TrueDiv: 1,
}
"""Each operation, with the position of the input that must be positive."""
_POSITIVE = {ps.Exp, ps.Sigmoid, ps.Softplus}
_KEEP_POSITIVE = {ps.Add, ps.Identity, ps.Mul, ps.Reciprocal, ps.Sqr, ps.Sqrt, ps.TrueDiv}


def read_expression(
    problem: DensityProblem, inputs: Mapping[str, Any], graph: Any, size: int, pointwise: bool
) -> Expression:
    """`graph` has `size` entries, and is a function of a symbolic double for each free variable."""
    bounds = problem.split(problem.bounds)
    positive = _positive([graph], [x for name, x in inputs.items() if bounds[name][0].min() >= 0])

    def is_smooth(node: Any) -> bool:
        kind = _scalar_kind(node)
        if kind in _SMOOTH_IF_POSITIVE:
            return node.inputs[_SMOOTH_IF_POSITIVE[kind]] in positive
        return kind in _SMOOTH

    def scalars_outside(excluded: Collection[Any]) -> Array:
        kept = problem.columns(*(name for name, x in inputs.items() if x not in excluded))
        return np.isin(np.arange(problem.size), kept)

    return Expression(
        values=Batched([*inputs.values()], [graph], size, pointwise),
        touches=_touches(problem, inputs, graph, size),
        polynomial=scalars_outside(uses([graph]).not_polynomial),
        smooth=scalars_outside(uses([graph], is_allowed=is_smooth).not_polynomial),
    )


def _touches(
    problem: DensityProblem, inputs: Mapping[str, Any], graph: Any, size: int
) -> Dependence:
    """Where the entries cannot be told apart, each depends on every variable that is read."""
    columns = {name: np.reshape(problem.columns(name), x.type.shape) for name, x in inputs.items()}
    point = problem.split(problem.constrain(np.zeros((1, problem.dimension))))
    if not has_loop([graph]):
        own = {x: Dependence.on_columns(columns[name], problem.size) for name, x in inputs.items()}
        probe = GraphAtPoint([graph], {x: np.asarray(point[name][0]) for name, x in inputs.items()})
        try:
            (found,) = dependence(probe, own, [graph])
        except (*FAILURES, NotImplementedError):
            pass
        else:
            if math.prod(found.index.shape) == size:
                return found
    read = uses([graph]).by_value
    touched = problem.columns(*(name for name, x in inputs.items() if x in read))
    return Dependence.alike(np.isin(np.arange(problem.size), touched), (size,))


def _positive(outputs: Sequence[Any], inputs: Collection[Any]) -> set[Any]:
    """The variables of a graph whose every entry is positive, given that these inputs are."""
    found = set(inputs)
    for node in toposort(outputs):
        constants = (
            each for each in node.inputs if hasattr(each, "data") and hasattr(each, "ndim")
        )
        found.update(each for each in constants if np.min(each.data, initial=1) > 0)
        kind = _scalar_kind(node)
        if kind in _KEEP_POSITIVE or isinstance(node.op, Sum):
            deciding = node.inputs
        else:
            deciding = node.inputs[:1] if kind is ps.Pow else moved_inputs(node)
        if kind in _POSITIVE or (deciding and found.issuperset(deciding)):
            found.update(node.outputs)
    return found


def _scalar_kind(node: Any) -> type | None:
    """The class of the operation that a node applies to each entry, if it is of that sort."""
    return type(node.op.scalar_op) if isinstance(node.op, Elemwise) else None
