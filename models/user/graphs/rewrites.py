"""Operations that NumPy would run slowly on a batch, spelled so that it runs them quickly."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Apply, FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.graph.traversal import toposort
from pytensor.scalar import LE, Add, Clip, Composite, Mul, Neg
from pytensor.scalar.math import Log1mexp, Sigmoid, Softplus
from pytensor.scan.op import Scan
from pytensor.tensor.basic import Join, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Dot, Max, Sum
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor
from scipy import sparse

from ....problems import Array
from .editing import FAULTY, GATHERS, LAST, NUMPY, SCATTERS, snapshot

Spelling = Callable[[Any, list[Any]], list[Any] | None]
"""From a node and its new inputs to its new outputs, or None if it does not apply."""

_STABILISE = optdb.query(RewriteDatabaseQuery(["canonicalize", "stabilize"], exclude=FAULTY))
"""The rewrites after which a graph can still be differentiated."""
_EXCLUDED = NUMPY.provided_optimizer.exclude
_SIMPLIFY = optdb.query(RewriteDatabaseQuery(["fast_run"], exclude=_EXCLUDED, position_cutoff=1.55))
"""Those and all that come before them: PyTensor has "stabilize" at position 1.5. They take far less
time before batching than after."""
_MAX_UNROLLED = 8
"""NumPy spends some 30 ns on starting each row of a reduction, and 2 ns on an entry of a slice."""


class SparseProduct(Op):  # type: ignore[misc]
    """x @ matrix, along the last axis."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.matrix = matrix

    def make_node(self, x: Any) -> Any:
        shape = (*x.type.shape[:-1], self.matrix.shape[1])
        return Apply(self, [x], [pt.tensor(dtype="float64", shape=shape)])

    def perform(self, node: Any, inputs: list[Array], outputs: list[list[Any]]) -> None:
        outputs[0][0] = np.ascontiguousarray(inputs[0] @ self.matrix)

    def pullback(self, inputs: Any, outputs: Any, gradients: list[Any]) -> list[Any]:
        return [SparseProduct(self.matrix.T)(gradients[0])]

    L_op = pullback  # its name in PyTensor 2


_vectorize_node.register(SparseProduct, lambda op, _, x: op.make_node(x))


def unshared(outputs: Sequence[Any]) -> list[Any]:
    """A copy with loops of its own. PyMC 5 rewrites a loop in place, which spoils its gradient."""
    return respelled(outputs, _own_loop)


def stabilised(outputs: Sequence[Any], rewrites: Any = _STABILISE) -> list[Any]:
    """A copy of a graph with its constants folded, and in forms such as log1p that keep digits."""
    graph = FunctionGraph(
        outputs=respelled(outputs, _own_loop, _sparse_design), clone=True, copy_inputs=False
    )
    rewrites.rewrite(graph)
    return snapshot(graph.outputs, {each: each for each in graph.inputs})


def before_batching(outputs: Sequence[Any]) -> list[Any]:
    """A simplified graph, without the operations that would be run one point at a time."""
    return respelled(stabilised(outputs, _SIMPLIFY), inlined, _sliced, _indexed, _flattened)


def respelled(
    outputs: Sequence[Any], *spellings: Spelling, given: Mapping[Any, Any] | None = None
) -> list[Any]:
    """A graph with each node as the first of these spellings that applies has it."""
    copies = dict(given or {})
    for node in toposort(outputs):
        inputs = [copies.get(variable, variable) for variable in node.inputs]
        made = next(filter(None, (spelling(node, inputs) for spelling in spellings)), None)
        if not made and inputs != node.inputs:
            made = node.clone_with_new_inputs(inputs, strict=False).outputs
        copies.update(zip(node.outputs, made or node.outputs, strict=True))
    return [copies.get(output, output) for output in outputs]


def _own_loop(node: Any, inputs: list[Any]) -> list[Any] | None:
    if not isinstance(node.op, Scan):
        return None
    copy = node.clone_with_new_inputs(inputs, strict=False)
    copy.op = node.op.clone()
    return list(copy.outputs)


def inlined(node: Any, inputs: list[Any], *spellings: Spelling) -> list[Any] | None:
    """The inner graph of an operation such as PyTensor 3's logaddexp, which has no batched form."""
    if not isinstance(node.op, OpFromGraph):
        return None
    outer = dict(zip(node.op.inner_inputs, inputs, strict=False))
    inner = (*spellings, lambda node, inputs: inlined(node, inputs, *spellings), _remade)
    return respelled(node.op.inner_outputs, *inner, given=outer)


def _remade(node: Any, inputs: list[Any]) -> list[Any]:
    """In PyTensor 3 the nodes of an inner graph cannot be cloned."""
    return list(node.op.make_node(*inputs).outputs)


def _sliced(node: Any, inputs: list[Any]) -> list[Any] | None:
    """A split of a vector, which is the gradient of a join, as slices."""
    if not isinstance(node.op, Split) or inputs[0].ndim != 1:
        return None
    ends = [0, *(inputs[-1][: part + 1].sum() for part in range(len(node.outputs)))]
    parts = zip(ends, ends[1:], node.outputs, strict=False)
    return [pt.specify_shape(inputs[0][a:b], old.type.shape) for a, b, old in parts]


def _indexed(node: Any, inputs: list[Any]) -> list[Any] | None:
    """theta[group] and its gradient as sparse products, which are several times quicker."""
    adds = type(node.op) in SCATTERS and not node.op.set_instead_of_inc
    if not adds and type(node.op) not in GATHERS:
        return None
    vector, index = inputs[0], inputs[-1]
    # A gather takes (vector, index), and an addition takes (vector, values, index).
    plain = len(inputs) == (3 if adds else 2) and all(
        getattr(each, "ndim", 0) == 1 for each in inputs
    )
    if not plain or not isinstance(index, pt.TensorConstant) or "int" not in index.dtype:
        return None
    length, count = vector.type.shape[0], len(index.data)
    if vector.dtype != "float64" or not length or not (index.data < length).all():
        return None
    matrix = sparse.csr_array(
        (np.ones(count), (np.arange(count), index.data % length)), (count, length)
    )
    if adds:
        return [vector + SparseProduct(matrix)(inputs[1])] if inputs[1].type.shape != (1,) else None
    return [SparseProduct(matrix.T)(vector)]


def _sparse_design(node: Any, inputs: list[Any]) -> list[Any] | None:
    """The product of a sparse matrix of data with one column."""
    if type(node.op) is not pytensor.sparse.StructuredDot:
        return None
    design, column = getattr(inputs[0], "data", None), inputs[1]
    if not sparse.issparse(design) or column.type.shape[1] != 1:
        return None
    return [SparseProduct(sparse.csr_array(design).T)(column[:, 0])[:, None]]


def _flattened(node: Any, inputs: list[Any]) -> list[Any] | None:
    """The gradient of beta[:, group] by flat indices: PyMC 5 cannot batch it with a slice."""
    has_slice = not all(isinstance(each.type, pt.TensorType) for each in inputs)
    if not (isinstance(node.op, AdvancedIncSubtensor) and has_slice):
        return None
    array, values, *indices = inputs
    flat = AdvancedSubtensor()(pt.arange(array.size).reshape(array.shape), *indices)
    changed = node.op(array.ravel(), values, flat).reshape(array.shape)
    return [pt.specify_shape(changed, array.type.shape)]


@node_rewriter([Blockwise])  # type: ignore[untyped-decorator]
def _batched_joins(_: Any, node: Any) -> list[Any] | None:
    """Join a constant to each row at once."""
    join = node.op.core_op
    joined = node.outputs[0]
    if not isinstance(join, Join) or node.op.batch_ndim(node) != 1:
        return None
    arrays = [each for each in node.inputs if each.ndim == joined.ndim]
    if hasattr(join, "axis"):
        axis = join.axis
    else:  # PyTensor 2
        axis = int(pt.get_underlying_scalar_constant_value(node.inputs[0]))
    # Adding a zero for each point gives a constant as many rows as the other arrays have.
    first_entries = (slice(None), *[slice(1)] * (joined.ndim - 1))
    zeros = pt.add(*(pt.zeros_like(each[first_entries]) for each in arrays))
    arrays = [each + zeros if each.type.broadcastable[0] else each for each in arrays]
    return [pt.concatenate(arrays, axis=1 + axis % (joined.ndim - 1))]


@node_rewriter([Max, Sum])  # type: ignore[untyped-decorator]
def _unrolled(_: Any, node: Any) -> list[Any] | None:
    """Reduce over a mixture's components slice by slice. NumPy is slow on a short last axis."""
    (array,) = node.inputs
    is_last_of_three = array.ndim >= 3 and node.op.axis == (array.ndim - 1,)
    if not is_last_of_three or array.dtype != "float64":
        return None
    length = array.type.shape[-1]
    if length is None or not 1 < length <= _MAX_UNROLLED:
        return None
    combine = pt.maximum if isinstance(node.op, Max) else operator.add
    return [reduce(combine, (array[..., index] for index in range(length)))]


@node_rewriter([Dot])  # type: ignore[untyped-decorator]
def _by_rows(_: Any, node: Any) -> list[Any] | None:
    """Keep each point's fitted values together in memory. NumPy is slow on a short last axis."""
    design, points = node.inputs
    is_design = isinstance(design, pt.TensorConstant) and design.ndim == points.ndim == 2
    return [node.op(points.T, design.T).T] if is_design else None


@node_rewriter([Elemwise])  # type: ignore[untyped-decorator]
def as_ufuncs(_: Any, node: Any) -> list[Any] | None:
    """Spell out what NumPy has no ufunc for, and for which PyTensor would loop in Python."""
    terms = [term.astype(node.outputs[0].dtype) for term in node.inputs]
    match node.op.scalar_op, terms:
        case Add(), [_, _, _, *_]:
            return [reduce(operator.add, terms)]
        case Mul(), [_, _, _, *_]:
            return [reduce(operator.mul, terms)]
        case Softplus(), [x]:
            # The logarithms of p and of 1 − p differ in the sign of x, and then share their work.
            size = abs(_argument_of(node.inputs[0], Neg, otherwise=x))
            return [pt.maximum(x, 0) + pt.log1p(pt.exp(-size))]
        case Log1mexp(), [x]:
            # Each form keeps its digits on its own side of log ½.
            return [pt.switch(x < np.log(0.5), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))]
        case Composite() as fused, _:  # PyTensor writes an integer power as one of these
            given = dict(zip(fused.inputs, node.inputs, strict=True))
            return respelled(fused.outputs, _on_arrays, given=given)
        case Clip(), [x, low, high]:
            return [pt.minimum(pt.maximum(x, low), high)]
    # A length of 1 that was learnt while rewriting must be passed on, or it would not broadcast.
    fresh = node.op.make_node(*node.inputs).outputs
    return fresh if fresh[0].type.broadcastable != node.outputs[0].type.broadcastable else None


@node_rewriter([Elemwise])  # type: ignore[untyped-decorator]
def _sigmoid_is_bounded(_: Any, node: Any) -> list[Any] | None:
    """PyMC checks that a probability is at most 1, as a sigmoid is unless it is NaN."""
    if not isinstance(node.op.scalar_op, LE):
        return None
    logit, bound = _argument_of(node.inputs[0], Sigmoid), node.inputs[1]
    is_one = isinstance(bound, pt.TensorConstant) and bound.data.size == 1 and bound.data == 1
    return [pt.eq(logit, logit)] if is_one and logit is not None else None


def _on_arrays(node: Any, inputs: list[Any]) -> list[Any]:
    return list(Elemwise(node.op).make_node(*inputs).outputs)


def _argument_of(variable: Any, function: type, otherwise: Any = None) -> Any:
    """x, if the variable is this elementwise function of x."""
    op = variable.owner and variable.owner.op
    is_result = isinstance(op, Elemwise) and isinstance(op.scalar_op, function)
    return variable.owner.inputs[0] if is_result else otherwise


# PyMC 5's rewrite of a log determinant, as in LKJCorr, fails on a batch of matrices.
_BROKEN = ["slogdet_specialization"] if pytensor.__version__.startswith("2.") else []
AFTER_BATCHING = NUMPY.excluding("canonicalize_db", *_BROKEN).register(
    (in2out(_sigmoid_is_bounded, as_ufuncs, _batched_joins, _unrolled, _by_rows), LAST)
)
