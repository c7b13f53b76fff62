"""Which scalars each entry of a graph's outputs depends on: its Jacobian's sparsity pattern.

The sets are carried forward through the operations that are known, by class, to keep entries
apart. Through any other, every entry of the result depends on all that its inputs depend on.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import Second
from pytensor.tensor import subtensor
from pytensor.tensor.basic import Alloc, Join, MakeVector
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, SpecifyShape
from scipy import sparse

from ....problems import Array
from ....problems.factors import Dependence
from ..graphs.editing import GATHERS, SCATTERS
from ..graphs.probe import GraphAtPoint, perform

_RESHAPES = (DimShuffle, Reshape, SpecifyShape, JoinDims, SplitDims)


def moved_inputs(node: Any) -> list[Any]:
    """The inputs whose entries an operation only moves or copies. There are none if it computes."""
    op = node.op
    if type(op) in GATHERS or isinstance(
        op, (*_RESHAPES, subtensor.Subtensor, Alloc, CheckAndRaise, ViewOp)
    ):
        return list(node.inputs[:1])
    if type(op) in {subtensor.IncSubtensor, *SCATTERS} and op.set_instead_of_inc:
        return list(node.inputs[:2])
    if isinstance(op, Join):  # in PyTensor 2 the first input is the axis
        return [each for each in node.inputs if each.ndim]
    return list(node.inputs) if isinstance(op, MakeVector) else []


def is_matrix_product(node: Any) -> bool:
    """Whether the node multiplies two matrices, of which one may be a vector on its side."""
    op = getattr(node.op, "core_op", node.op)
    return isinstance(op, Dot) and all(each.ndim == 2 for each in node.inputs)


def dependence(
    probe: GraphAtPoint, inputs: Mapping[Any, Dependence], outputs: Sequence[Any]
) -> list[Dependence]:
    """The dependence of each output, given that of the inputs."""
    found = dict(inputs)
    nothing = np.zeros(next(iter(inputs.values())).sets.shape[1], dtype=bool)

    def of(variable: Any) -> Dependence:
        return found.get(variable) or Dependence.alike(nothing, probe.shape(variable))

    for node in probe.nodes:
        if node.outputs[0] not in probe.varying:
            continue
        arguments = [of(each) for each in node.inputs]
        known = _through_known_operation(probe, node, arguments)
        if known:
            found[node.outputs[0]] = known
            continue
        touched = np.any([each.scalars() for each in arguments], axis=0)
        for output in node.outputs:
            found[output] = Dependence.alike(touched, probe.shape(output))
    return [of(output) for output in outputs]


def _through_known_operation(
    probe: GraphAtPoint, node: Any, arguments: list[Dependence]
) -> Dependence | None:
    op = node.op
    if isinstance(op, Elemwise) and len(node.outputs) == 1:
        # `Second` takes only a shape from its first input.
        read = arguments[1:] if isinstance(op.scalar_op, Second) else arguments
        joint = reduce(_union, read)
        return Dependence(joint.sets, np.broadcast_to(joint.index, probe.shape(node.outputs[0])))
    if isinstance(op, CAReduce):
        axes = tuple(range(node.inputs[0].ndim) if op.axis is None else op.axis)
        joint = _union_along(arguments[0], axes)
        return Dependence(joint.sets, joint.index.squeeze(axes))
    if is_matrix_product(node):
        return _matrix_product(probe, node, *arguments)
    moved = moved_inputs(node)
    if moved and probe.varying.isdisjoint(set(node.inputs) - set(moved)):
        return _moved(probe, node, arguments)
    if type(op) in GATHERS:
        return _picked_by_parameter(probe, node, arguments)
    return None


def _moved(probe: GraphAtPoint, node: Any, arguments: list[Dependence]) -> Dependence | None:
    """Let the operation move the sets' numbers as it would move the values."""
    moved = moved_inputs(node)
    # An operation that joins arrays casts them to its own type, which must hold those numbers.
    if len(moved) > 1 and np.dtype(node.outputs[0].dtype).itemsize < 8:
        return None
    sets: list[Any] = []
    values = []
    for variable, argument in zip(node.inputs, arguments, strict=True):
        if variable in moved:
            values.append(np.asarray(argument.index + sum(each.shape[0] for each in sets)))
            sets.append(argument.sets)
        else:
            values.append(probe.value(variable))
    (index,) = perform(node, values)
    return Dependence(sparse.vstack(sets, format="csr"), np.asarray(index, dtype=int))


def _picked_by_parameter(
    probe: GraphAtPoint, node: Any, arguments: list[Dependence]
) -> Dependence | None:
    """mu[label]: each entry depends on its own label, and on all that the label could pick."""
    array, *indices = node.inputs
    has_slice = any(isinstance(each, slice) for each in getattr(node.op, "idx_list", ()))
    if has_slice or not all(_is_integer_array(each) for each in indices):
        return None
    open_axes = tuple(axis for axis, each in enumerate(indices) if each in probe.varying)
    choices = _union_along(arguments[0], open_axes)
    positions = [
        np.zeros(probe.shape(each), dtype=int) if each in probe.varying else probe.value(each)
        for each in indices
    ]
    picked = Dependence(choices.sets, np.asarray(choices.index[*positions]))
    labels = reduce(_union, arguments[1:])
    trailing = (1,) * (array.ndim - len(indices))
    labels = Dependence(labels.sets, labels.index.reshape(labels.index.shape + trailing))
    return _union(picked, labels)


def _is_integer_array(variable: Any) -> bool:
    return isinstance(variable.type, pt.TensorType) and "int" in variable.dtype


def _matrix_product(
    probe: GraphAtPoint, node: Any, left: Dependence, right: Dependence
) -> Dependence:
    """An entry depends on a row and a column, but not on what a design multiplies by zero."""
    design = node.inputs[0]
    if design not in probe.varying and right.index.shape[1] == 1:
        nonzero = probe.value(design) != 0
        # A design that is mostly full ties its coefficients together in any case.
        if nonzero.mean() <= 1 / 2:
            sets = sparse.csr_array(nonzero) @ right.sets[right.index[:, 0]]
            return Dependence(sets, np.arange(len(nonzero))[:, None])
    return _union(_union_along(left, (1,)), _union_along(right, (0,)))


def _union(first: Dependence, second: Dependence) -> Dependence:
    """The union of two arrays' sets, entry by entry, with broadcasting."""
    shape = np.broadcast_shapes(first.index.shape, second.index.shape)
    if first.sets.shape[0] == 1:
        first, second = second, first
    if second.sets.shape[0] == 1:  # the usual case, which needs no sorting
        shared = second.sets[np.zeros(first.sets.shape[0], dtype=int)]
        return Dependence(first.sets + shared, np.broadcast_to(first.index, shape))
    count = second.sets.shape[0]
    pairs, index = np.unique(first.index * count + second.index, return_inverse=True)
    sets = first.sets[pairs // count] + second.sets[pairs % count]
    return Dependence(sets, index.reshape(shape))


def _union_along(array: Dependence, axes: tuple[int, ...]) -> Dependence:
    """The union of the sets along these axes, which are kept with a length of 1."""
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(array.index.shape))
    if array.sets.shape[0] == 1:
        return Dependence(array.sets, np.broadcast_to(0, shape))
    index = np.arange(math.prod(shape)).reshape(shape)
    rows: Array = np.broadcast_to(index, array.index.shape).ravel()
    members = sparse.csr_array(
        (np.ones(len(rows), dtype=bool), (rows, array.index.ravel())),
        shape=(index.size, array.sets.shape[0]),
    )
    return Dependence(members @ array.sets, index)
