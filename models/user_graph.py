"""Turn graphs from a user's model into fast functions of many points, in double precision."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pymc.pytensorf import collect_default_updates
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace, vectorize_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Cast
from pytensor.tensor.elemwise import DimShuffle, Elemwise

from ..problems import Array
from .quiet import quiet

_CHUNK = 500_000
"""Points × data in one call, which bounds the memory."""
_WORTH_COMPILING = 100_000_000
"""Points × data after which compiling, which takes seconds, pays for itself."""
_NUMPY = Mode("py", "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt")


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
        if variable.owner and _is_single(variable) and not any(map(is_random, ancestors([variable])))
    }
    return clone_replace(outputs, blanks), {blank: value for value, blank in blanks.items()}


def is_random(variable: Any) -> bool:
    """Whether it is the output of a distribution."""
    return variable.owner is not None and hasattr(variable.owner.op, "dist_params")


def constants(outputs: Sequence[Any]) -> list[Array]:
    """The arrays of numbers that a graph holds, its data among them."""
    found = (v for v in ancestors(outputs) if isinstance(v, Constant))
    return [np.asarray(v.data) for v in found if isinstance(v.type, pt.TensorType)]


class Batched:
    """A graph from one vector to one vector, as a function of many rows."""

    def __init__(self, point: Any, output: Any, width: int) -> None:
        with quiet():
            (output,) = snapshot([output])
            self._rows = pt.tensor(dtype="float64", shape=(None, *point.type.shape))
            # Adding zeros gives a row for each point even if the graph ignores its input.
            self._graph = vectorize_graph(output, {point: self._rows}) + pt.zeros_like(
                self._rows[:, :1]
            )
            with pytensor.config.change_flags(cxx=""):
                self._function = self._compile(_NUMPY)
        self._width, self._work = width, 0
        self.cost = max(point.type.shape[0], *(array.size for array in constants([self._graph])))
        """About how many numbers are handled for each row."""

    def __call__(self, rows: Array) -> Array:
        before, self._work = self._work, self._work + len(rows) * self.cost
        chunks = np.array_split(
            rows, min(math.ceil(len(rows) * self.cost / _CHUNK), len(rows)) or 1
        )
        with quiet(), np.errstate(all="ignore"):
            if before < _WORTH_COMPILING <= self._work:
                self._function = self._compile(None)
            return np.concatenate([self._evaluate(chunk) for chunk in chunks])

    def _compile(self, mode: Any) -> Callable[[Array], Array]:
        function: Callable[[Array], Array] = pytensor.function([self._rows], self._graph, mode=mode)
        return function

    def _evaluate(self, rows: Array) -> Array:
        """A row on which the graph fails, as on a singular matrix, is NaN."""
        if not len(rows):
            return np.empty((0, self._width))
        try:
            return self._function(rows)
        except (ValueError, ArithmeticError, AssertionError, IndexError):
            if len(rows) == 1:
                return np.full((1, self._width), np.nan)
            return np.concatenate([self._evaluate(half) for half in np.array_split(rows, 2)])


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
        shapes = pytensor.function([], [variable.shape for variable in variables], mode=_NUMPY)()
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
        draw = pytensor.function([], row, mode=_NUMPY, updates=collect_default_updates([row]))
        return np.array([draw() for _ in range(count)], dtype=float)


def _is_single(variable: Any) -> bool:
    return getattr(variable, "dtype", None) in ("float16", "float32")


def _double(variable: Any) -> Any:
    return variable.astype("float64")
