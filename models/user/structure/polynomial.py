"""Find the variables in which a graph is a polynomial.

No test at points could rule out a narrow notch in a density, but its graph shows one. A graph is a
polynomial in a variable if every operation on the way is known, by its class, to keep it one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytensor.scalar as ps
import pytensor.sparse
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import DeepCopyOp, ViewOp
from pytensor.graph.traversal import toposort
from pytensor.raise_op import Assert, CheckAndRaise
from pytensor.scan.op import Scan
from pytensor.tensor import basic, extra_ops, math, subtensor
from pytensor.tensor.blas import BatchedDot
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.exceptions import NotScalarConstantError
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.signal.conv import Convolve1d

from ..graphs.editing import GATHERS, SCATTERS

_MATRIX = pt.matrix()
_SOLVERS = (
    pt.linalg.solve(_MATRIX, _MATRIX),
    pt.linalg.solve_triangular(_MATRIX, _MATRIX),
    pt.linalg.cho_solve((_MATRIX, True), _MATRIX),
)
"""PyTensor 2 and 3 keep the classes of these in different modules."""

_IN_ALL_INPUTS = {
    ps.Add, ps.Identity, ps.Mul, ps.Neg, ps.Second, ps.Sqr, ps.Sub,
    BatchedDot, Convolve1d, DeepCopyOp, DimShuffle, ViewOp, basic.ExtractDiag, basic.Join,
    basic.MakeVector, extra_ops.CumOp, math.Dot, math.Prod, math.Sum,
    pytensor.sparse.Dot, pytensor.sparse.StructuredDot,
}  # fmt: skip
_IN_THE_FIRST = {
    ps.TrueDiv, Assert, CheckAndRaise, CheckParameterValue, JoinDims, SplitDims, basic.Alloc,
    basic.Split, extra_ops.Repeat, Reshape, SpecifyShape, subtensor.Subtensor,
    *GATHERS,
}  # fmt: skip
_IN_THE_FIRST_TWO = {subtensor.IncSubtensor, *SCATTERS}
_IN_ALL_BUT_THE_FIRST = {ps.Switch, *(type(each.owner.op.core_op) for each in _SOLVERS)}
"""These four sets hold the operations that are polynomials in the inputs that their names say."""


@dataclass
class Uses:
    """How some outputs use the variables of their graph."""

    by_value: set[Any] = field(default_factory=set)
    """Those whose values matter, and not only their shapes."""
    not_polynomial: set[Any] = field(default_factory=set)


def uses(
    outputs: Sequence[Any],
    ignore_checks: bool = False,
    is_allowed: Callable[[Any], bool] = lambda node: False,
) -> Uses:
    """Follow a graph back from its outputs. With `ignore_checks`, its checks are taken to pass.

    A node that `is_allowed` counts as keeping a polynomial, whatever its operation.
    """
    found = Uses(set(outputs))
    for node in reversed(list(toposort(outputs))):
        if found.by_value.isdisjoint(node.outputs):
            continue
        read = _read_inputs(node, ignore_checks)
        kept: Sequence[int] = ()
        if found.not_polynomial.isdisjoint(node.outputs):
            kept = read if is_allowed(node) else _polynomial_inputs(node)
        found.by_value.update(node.inputs[index] for index in read)
        found.not_polynomial.update(node.inputs[index] for index in read if index not in kept)
    return found


def _core(op: Any) -> Any:
    """The operation that is applied to each entry, or to each block."""
    if type(op) is Elemwise:
        return op.scalar_op
    return op.core_op if type(op) is Blockwise else op


def _read_inputs(node: Any, ignore_checks: bool) -> Sequence[int]:
    """The positions of the inputs whose values a node reads."""
    kind = type(_core(node.op))
    if kind in (Shape, Shape_i):
        return ()
    if kind is ps.Second:  # its first input gives only a shape
        return (1,)
    if kind is CheckParameterValue and ignore_checks:
        return (0,)
    return range(len(node.inputs))


def _polynomial_inputs(node: Any) -> Sequence[int]:
    """The positions of the inputs in which a node is a polynomial."""
    op = _core(node.op)
    every = range(len(node.inputs))
    kind = type(op)
    if kind in _IN_ALL_INPUTS:
        return every
    if kind in _IN_THE_FIRST:
        return every[:1]
    if kind in _IN_THE_FIRST_TWO:
        return every[:2]
    if kind in _IN_ALL_BUT_THE_FIRST:
        return every[1:]
    if kind is ps.Cast and node.outputs[0].dtype.startswith("float"):
        return every
    if kind is ps.Pow and _is_whole_constant(node.inputs[1]):
        return every[:1]
    if kind is Scan:
        return _through_loop(op)
    if isinstance(op, OpFromGraph):  # whatever its class, it computes its inner graph
        inner = uses(op.inner_outputs).not_polynomial
        return [index for index, each in enumerate(op.inner_inputs) if each not in inner]
    return ()


def _through_loop(op: Any) -> Sequence[int]:
    """A loop of fixed length keeps a polynomial if each step is one in the state it carries."""
    inner = uses(op.inner_outputs).not_polynomial
    fixed = {*op.inner_seqs(op.inner_inputs), *op.inner_non_seqs(op.inner_inputs)}
    if op.info.as_while or not inner.isdisjoint(set(op.inner_inputs) - fixed):
        return ()
    copies = op.get_oinp_iinp_iout_oout_mappings()["inner_inp_from_outer_inp"]
    return [
        outer
        for outer, positions in copies.items()
        if inner.isdisjoint(op.inner_inputs[position] for position in positions)
    ]


def _is_whole_constant(exponent: Any) -> bool:
    try:
        value = pt.get_underlying_scalar_constant_value(exponent)
    except NotScalarConstantError:
        return False
    return bool(value >= 0 and value % 1 == 0)
