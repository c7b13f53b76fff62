"""Read the graphs of a user's model, in double precision and without changing them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
from pymc.distributions import SymbolicRandomVariable
from pymc.logprob.utils import CheckParameterValue
from pymc.pytensorf import collect_default_updates
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Cast
from pytensor.tensor import subtensor
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Prod, Sum
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor
from scipy import sparse

from ....problems import Array, InputError
from ....problems.caching import cached_property
from ...backend.quiet import quiet


class _Mode(Mode):  # type: ignore[misc]
    """Looks its rewrites up only once: for a small graph, that is slower than applying them."""

    @cached_property
    def optimizer(self) -> Any:
        return super().optimizer


FAULTY = ("local_sqrt_sqr",) if pytensor.__version__.startswith("2.") else ()
"""PyTensor 2 has this rewrite the wrong way round, so that √(x²) is NaN for a negative x."""
NUMPY = _Mode("py", "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt", *FAULTY)

FAILURES = (ValueError, ArithmeticError, AssertionError, IndexError)
"""What a graph raises at a point where it has no value, as on a singular matrix."""

GATHERS = {AdvancedSubtensor, getattr(subtensor, "AdvancedSubtensor1", None)}
SCATTERS = {AdvancedIncSubtensor, getattr(subtensor, "AdvancedIncSubtensor1", None)}
"""Reading and writing by an array of indices. PyTensor 2 has a second class for each."""
_LOG_SUM_EXP = getattr(pt.special, "LogSumExp", None)
"""PyTensor 3 has it as one operation, which it would run one point at a time."""
MATRIX_ENTRIES_FOR_A_ROW = 32
"""BLAS multiplies by at least this many entries in the time that NumPy spends on one row."""
LAST = 99
"""A position in PyTensor's order of rewrites that comes after all its simplifications."""
WIDER = {"float16": "float64", "float32": "float64"} | {
    f"{sign}int{bits}": "int64" for sign in ("", "u") for bits in (8, 16, 32)
}
"""The 64-bit type that stands in for each narrower one."""


@contextmanager
def without_compiler() -> Iterator[None]:
    """Keep PyTensor from calling g++, and from recording a traceback for each node it makes."""
    with quiet(), pytensor.config.change_flags(cxx="", traceback__limit=0):
        yield


def snapshot(outputs: Sequence[Any], given: Mapping[Any, Any] | None = None) -> list[Any]:
    """A copy of a graph in doubles, with data as constants, and −inf where a check fails.

    PyMC 5 stores 5000.0 as a float32 and 100 as an int8: it would take the log-gamma of the first
    in single precision, and overflow on doubling the second. `given` replaces variables.
    """
    copies: dict[Any, Any] = dict(given or {})

    def copy(variable: Any) -> Any:
        if variable not in copies and isinstance(variable, SharedVariable):
            if not isinstance(variable.type, pt.TensorType):
                raise InputError(
                    "the model's log density is random, as with pm.Minibatch, pm.Simulator or a "
                    ".dist() that is used as a value, so there is no one posterior to work out"
                )
            copies[variable] = _as_constant(variable)
        return copies.get(variable, variable)

    for node in toposort(outputs, blockers=list(copies)):
        made = _widened(node, [copy(variable) for variable in node.inputs])
        copies.update(zip(node.outputs, made, strict=True))
    return [copy(output) for output in outputs]


def _widened(node: Any, inputs: list[Any]) -> list[Any]:
    """The outputs of the node's operation on these inputs, in 64 bits."""
    op = node.op
    wide = WIDER.get(getattr(node.outputs[0], "dtype", ""))
    if isinstance(op, CheckParameterValue):
        return [pt.switch(pt.all(pt.stack(inputs[1:])), inputs[0].astype("float64"), -np.inf)]
    if type(op) is _LOG_SUM_EXP:
        top = inputs[0].max(axis=op.axis, keepdims=True)
        top = pt.switch(pt.isinf(top), 0, top)
        total = pt.exp(inputs[0] - top).sum(axis=op.axis, keepdims=True)
        return [(pt.log(total) + top).sum(axis=op.axis)]
    if type(op) is pytensor.sparse.Dot and [each.ndim for each in inputs] == [2, 1]:
        # PyTensor 2 has a wrong gradient for this, and a right one for a matrix of one column.
        return [pytensor.sparse.structured_dot(inputs[0], inputs[1][:, None])[:, 0]]
    if hasattr(op, "inner_outputs"):  # an inner graph fixes the types of its inputs
        pairs = zip(inputs, node.inputs, strict=True)
        inputs = [new.astype(old.dtype) if hasattr(old, "dtype") else new for new, old in pairs]
    elif wide and isinstance(op, Elemwise | DimShuffle | MakeVector | Sum | Prod):
        inputs = [variable.astype(wide) for variable in inputs]
        if isinstance(getattr(op, "scalar_op", None), Cast):
            return inputs
        if isinstance(op, MakeVector | Sum | Prod):  # these hold their own dtype
            op = MakeVector(wide) if isinstance(op, MakeVector) else type(op)(axis=op.axis)
        return list(op.make_node(*inputs).outputs)
    elif wide == "float64":  # a matrix of singles would be factorised in single precision
        inputs = [new.astype(wide) if _is_single(new) else new for new in inputs]
    return list(node.clone_with_new_inputs(inputs, strict=False).outputs)


def evaluated(graph: Any) -> Array:
    """The value of a graph, in doubles. Raises `InputError` if it is random."""
    with without_compiler():
        return np.asarray(snapshot([graph])[0].eval(mode=NUMPY))


def frozen(outputs: Sequence[Any]) -> list[Any]:
    """A copy of a graph that later calls of `set_data` do not reach."""
    data = {
        variable: _as_constant(variable)
        for variable in ancestors(outputs)
        if isinstance(variable, SharedVariable) and isinstance(variable.type, pt.TensorType)
    }
    return list(clone_replace(list(outputs), data))


def _as_constant(shared: Any) -> Any:
    value = shared.get_value()
    return pytensor.sparse.as_sparse(value) if sparse.issparse(value) else pt.constant(value)


def shielded(outputs: list[Any]) -> tuple[list[Any], dict[Any, Any]]:
    """A copy with a blank for each number computed in single precision, and what fills each.

    Deriving a density folds constants, after which 1/3 as a float32 could not be mended.
    """
    blanks = {
        variable: variable.type()
        for variable in ancestors(outputs)
        if variable.owner
        and _is_single(variable)
        and not any(map(is_random, ancestors([variable])))
    }
    return clone_replace(outputs, blanks), {blank: value for value, blank in blanks.items()}


def is_random(variable: Any) -> bool:
    """Whether it is the output of a distribution."""
    node = variable.owner
    return node is not None and isinstance(node.op, RandomVariable | SymbolicRandomVariable)


def constants(outputs: Sequence[Any]) -> list[Array]:
    """The arrays of numbers that a graph holds, its data among them."""
    found = (v for v in ancestors(outputs) if isinstance(v, Constant))
    data = (v.data for v in found if isinstance(v.type, pt.TensorType))
    return [np.asarray(each.data if sparse.issparse(each) else each) for each in data]


def size_of_work(arrays: Iterable[Array]) -> int:
    """About how many numbers a graph with these constants handles at once."""
    return max([1, *(max(*a.shape, a.size // MATRIX_ENTRIES_FOR_A_ROW, 1) for a in arrays)])


def doubles(shapes: Iterable[tuple[int, ...]]) -> list[Any]:
    """A symbolic array of doubles for each shape."""
    return [pt.tensor(dtype="float64", shape=shape) for shape in shapes]


def shapes_of(variables: list[Any]) -> list[tuple[int, ...]]:
    """The shape of each variable, found without drawing it."""
    if all(None not in variable.type.shape for variable in variables):
        return [variable.type.shape for variable in variables]
    with without_compiler():
        shapes = pytensor.function([], [variable.shape for variable in variables], mode=NUMPY)()
    return [tuple(shape.tolist()) for shape in shapes]


def draw_rows(variables: list[Any], count: int, rng: np.random.Generator) -> Array:
    """Flattened draws, made with generators of our own so that the user's stay as they are."""
    with without_compiler():
        shared = (v for v in ancestors(variables) if isinstance(v, SharedVariable))
        generators = [
            v for v in shared if isinstance(v.get_value(borrow=True), np.random.Generator)
        ]
        ours = {v: pytensor.shared(rng.spawn(1)[0]) for v in generators}
        row = pt.concatenate([v.ravel() for v in snapshot(variables, ours)])
        draw = pytensor.function([], row, mode=NUMPY, updates=collect_default_updates([row]))
        return np.array([draw() for _ in range(count)], dtype=float)


def first_line(error: Exception) -> str:
    """An error's cause, without the account of the graph that PyTensor adds to it."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def _is_single(variable: Any) -> bool:
    return getattr(variable, "dtype", None) in ("float16", "float32")
