"""PyTensor's Numba mode, without the operations that are slowest to compile.

Checking a shape, or assigning to a slice, makes Numba build an error message. The string code for
that takes longer to compile than all the arithmetic of a model, and is linked anew for each one.
"""

import math
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import get_mode
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph import Apply
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.basic import Alloc, AllocEmpty, Split
from pytensor.tensor.shape import SpecifyShape
from pytensor.tensor.subtensor import IncSubtensor, Subtensor

_BEFORE_FUSION = 48.5
"""PyTensor's earlier rewrites would undo these."""
_MAX_CONSTANT = 100_000
"""Numba cannot cache a function that holds an array of a megabyte."""


class _KnownShape(TypeCastingOp):  # type: ignore[misc]
    """The identity, for an array whose shape is known."""

    __props__ = ("shape",)

    def __init__(self, shape: tuple[int | None, ...]) -> None:
        self.shape = shape

    def make_node(self, x: Any) -> Any:
        return Apply(self, [x], [pt.tensor(dtype=x.dtype, shape=self.shape)])


@node_rewriter([SpecifyShape])  # type: ignore[untyped-decorator]
def _unchecked(_: Any, node: Any) -> list[Any]:
    """A shape is stated, and not checked."""
    return [_KnownShape(node.outputs[0].type.shape)(node.inputs[0])]


@node_rewriter([Alloc])  # type: ignore[untyped-decorator]
def _fill_elementwise(_: Any, node: Any) -> list[Any]:
    """The gradient of a sum fills an array with one value, or with copies of a row."""
    value, *shape = node.inputs
    filled = node.outputs[0].type
    if None in filled.shape or math.prod(filled.shape) > _MAX_CONSTANT:
        return [pt.second(AllocEmpty(filled.dtype)(*shape), value)]
    zeros = np.zeros(filled.shape, filled.dtype)
    return [
        pt.constant(zeros + value.data) if isinstance(value, pt.TensorConstant) else zeros + value
    ]


@node_rewriter([IncSubtensor])  # type: ignore[untyped-decorator]
def _add_by_index(_: Any, node: Any) -> list[Any] | None:
    """The gradient of a slice adds to a slice. This adds at the same entries, by their indices."""
    vector, values, *index = node.inputs
    fixed = all(hasattr(each, "data") for each in index)
    if node.op.set_instead_of_inc or not fixed or vector.ndim != 1 or None in vector.type.shape:
        return None
    entries = np.arange(vector.type.shape[0])
    found: list[list[Any]] = [[None]]
    Subtensor(node.op.idx_list).perform(None, [entries, *(each.data for each in index)], found)
    return [vector[np.atleast_1d(found[0][0])].inc(pt.atleast_1d(values))]


@node_rewriter([Split])  # type: ignore[untyped-decorator]
def _split_by_slicing(_: Any, node: Any) -> list[Any]:
    """The gradient of a concatenation, such as that in PyMC's simplex transform, is a split."""
    array, sizes = node.inputs[0], node.inputs[-1]
    if hasattr(node.op, "axis"):
        axis = node.op.axis
    else:  # PyTensor 2
        axis = int(pt.get_scalar_constant_value(node.inputs[1]))
    before = (slice(None),) * (axis % array.ndim)
    parts, start = [], 0
    for index, output in enumerate(node.outputs):
        stop = start + sizes[index]
        parts.append(_KnownShape(output.type.shape)(array[*before, start:stop]))
        start = stop
    return parts


NUMBA = get_mode("NUMBA").register(
    (in2out(_unchecked, _fill_elementwise, _add_by_index, _split_by_slicing), _BEFORE_FUSION)
)
