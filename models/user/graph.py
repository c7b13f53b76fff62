"""Read the graphs of a user's model, in double precision and without changing them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pymc.pytensorf import collect_default_updates
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Cast
from pytensor.tensor.elemwise import DimShuffle, Elemwise

from ...problems import Array
from ..quiet import quiet

NUMPY = Mode("py", "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt")


def snapshot(outputs: Sequence[Any]) -> list[Any]:
    """A copy of a graph in doubles, with data as constants, and −inf where a check fails.

    PyMC 5 stores 5000.0 as a float32, and would take its log-gamma in single precision.
    """
    copies: dict[Any, Any] = {}

    def copy(variable: Any) -> Any:
        if variable not in copies and isinstance(variable, SharedVariable):
            if not isinstance(variable.type, pt.TensorType):
                raise ValueError("the log density is random, as with a minibatch or a simulator")
            copies[variable] = pt.constant(variable.get_value())
        return copies.get(variable, variable)

    for node in toposort(outputs):
        inputs = [copy(variable) for variable in node.inputs]
        if isinstance(node.op, CheckParameterValue):
            made = [pt.switch(pt.all(pt.stack(inputs[1:])), _double(inputs[0]), -np.inf)]
        elif isinstance(node.op, Elemwise | DimShuffle) and _is_single(node.outputs[0]):
            doubles = [_double(variable) for variable in inputs]
            is_cast = isinstance(getattr(node.op, "scalar_op", None), Cast)
            made = doubles if is_cast else node.op.make_node(*doubles).outputs
        elif type(node.op).__name__ == "LogSumExp":  # PyMC 6 would run it one point at a time
            top = inputs[0].max(axis=node.op.axis, keepdims=True)
            top = pt.switch(pt.isinf(top), 0, top)
            total = pt.exp(inputs[0] - top).sum(axis=node.op.axis, keepdims=True)
            made = [(pt.log(total) + top).sum(axis=node.op.axis)]
        elif hasattr(node.op, "inner_outputs"):  # an inner graph fixes the types of its inputs
            pairs = zip(inputs, node.inputs, strict=True)
            inputs = [new.astype(old.dtype) if _is_single(old) else new for new, old in pairs]
            made = node.clone_with_new_inputs(inputs, strict=False).outputs
        else:
            made = node.clone_with_new_inputs(inputs, strict=False).outputs
        copies.update(zip(node.outputs, made, strict=True))
    return [copy(output) for output in outputs]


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
    return variable.owner is not None and hasattr(variable.owner.op, "dist_params")


def constants(outputs: Sequence[Any]) -> list[Array]:
    """The arrays of numbers that a graph holds, its data among them."""
    found = (v for v in ancestors(outputs) if isinstance(v, Constant))
    return [np.asarray(v.data) for v in found if isinstance(v.type, pt.TensorType)]


def split_vector(shapes: list[tuple[int, ...]]) -> tuple[Any, list[Any]]:
    """A symbolic vector, and its consecutive parts with these shapes."""
    ends = np.cumsum([0, *map(math.prod, shapes)]).tolist()
    point = pt.tensor(dtype="float64", shape=(ends[-1],))
    return point, [
        point[start:stop].reshape(shape) if shape else point[start]
        for start, stop, shape in zip(ends, ends[1:], shapes, strict=False)
    ]


def shapes_of(variables: list[Any]) -> list[tuple[int, ...]]:
    """The shape of each variable, found without drawing it."""
    with pytensor.config.change_flags(cxx=""):
        shapes = pytensor.function([], [variable.shape for variable in variables], mode=NUMPY)()
    return [tuple(shape.tolist()) for shape in shapes]


def draw_rows(variables: list[Any], count: int, rng: np.random.Generator) -> Array:
    """Flattened draws, made with generators of our own so that the user's stay as they are."""
    with quiet(), np.errstate(all="ignore"), pytensor.config.change_flags(cxx=""):
        shared = (v for v in ancestors(variables) if isinstance(v, SharedVariable))
        generators = [
            v for v in shared if isinstance(v.get_value(borrow=True), np.random.Generator)
        ]
        ours = {v: pytensor.shared(rng.spawn(1)[0]) for v in generators}
        row = pt.concatenate([v.ravel() for v in clone_replace(variables, ours)])
        draw = pytensor.function([], row, mode=NUMPY, updates=collect_default_updates([row]))
        return np.array([draw() for _ in range(count)], dtype=float)


def _is_single(variable: Any) -> bool:
    return getattr(variable, "dtype", None) in ("float16", "float32")


def _double(variable: Any) -> Any:
    return variable.astype("float64")
