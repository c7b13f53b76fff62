"""A graph as a function of many points: run by NumPy at first, and compiled if the work grows."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.basic import WalkingGraphRewriter, node_rewriter
from pytensor.scalar import Add, Clip, Mul
from pytensor.scalar.math import Softplus
from pytensor.tensor.elemwise import Elemwise

from ...problems import Array
from ..quiet import quiet
from .graph import NUMPY, constants, snapshot

_CHUNK = 500_000
"""Points × data in one call, which bounds the memory."""
_WORTH_COMPILING = 200_000_000
"""Points × data after which compiling, which takes seconds, pays for itself."""


class Batched:
    """A graph from one vector to a vector of `width` numbers, as a function of many rows."""

    def __init__(self, point: Any, output: Any, width: int) -> None:
        mode = NUMPY.register((WalkingGraphRewriter(node_rewriter([Elemwise])(_as_ufuncs)), 99))
        with quiet(), pytensor.config.change_flags(cxx=""):
            self._rows = pt.tensor(dtype="float64", shape=(None, *point.type.shape))
            # Adding zeros gives a row for each point even if the graph ignores its input.
            zeros = pt.zeros_like(self._rows[:, :1])
            self._graph = vectorize_graph(snapshot([output])[0], {point: self._rows}) + zeros
            function = pytensor.function([self._rows], self._graph, mode=mode)
        self._function: Callable[[Array], Array] = function
        self._width = width
        self._work_left = _WORTH_COMPILING
        if any(map(_loops_in_python, function.maker.fgraph.apply_nodes)):
            self._work_left //= 50
        self.cost: int = max([*point.type.shape, *(a.size for a in constants([self._graph]))])
        """About how many numbers are handled for each row."""

    def __call__(self, rows: Array) -> Array:
        if not len(rows):
            return np.empty((0, self._width))
        work = len(rows) * self.cost
        with quiet(), np.errstate(all="ignore"):
            if 0 <= self._work_left < work:
                self._function = pytensor.function([self._rows], self._graph)
            self._work_left -= work
            chunks = np.array_split(rows, min(math.ceil(work / _CHUNK), len(rows)))
            return np.concatenate([self._evaluate(chunk) for chunk in chunks])

    def _evaluate(self, rows: Array) -> Array:
        """A row on which the graph fails, as on a singular matrix, is NaN."""
        try:
            return self._function(rows)
        except (ValueError, ArithmeticError, AssertionError, IndexError):
            if len(rows) == 1:
                return np.full((1, self._width), np.nan)
            return np.concatenate([self._evaluate(half) for half in np.array_split(rows, 2)])


def _as_ufuncs(_: Any, node: Any) -> list[Any] | None:
    """Spell out common operations that NumPy lacks, for which PyTensor would loop in Python."""
    terms = [term.astype(node.outputs[0].dtype) for term in node.inputs]
    match node.op.scalar_op, terms:
        case Add(), [_, _, _, *_]:
            return [reduce(operator.add, terms)]
        case Mul(), [_, _, _, *_]:
            return [reduce(operator.mul, terms)]
        case Softplus(), [x]:
            return [pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))]
        case Clip(), [x, low, high]:
            return [pt.minimum(pt.maximum(x, low), high)]
    return None


def _loops_in_python(node: Any) -> bool:
    """Whether the node works on the data, with an operation that NumPy lacks."""
    if not isinstance(node.op, Elemwise) or all(node.outputs[0].type.broadcastable[1:]):
        return False
    return not (node.op.nfunc_spec or getattr(node.op.scalar_op, "nfunc_spec", None))
