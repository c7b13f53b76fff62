"""A graph run one point at a time: interpreted at first, and compiled once that would pay.

NumPy cannot run a loop (a `Scan`) on many points at once. PyTensor's interpreter takes some
milliseconds for each point of a time series, where Numba's code takes some microseconds.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan

from ....problems import Array
from ....problems.density import columns
from ...backend.numba_mode import NUMBA
from ...backend.quiet import compiling
from .editing import FAILURES, LAST, NUMPY, constants, size_of_work, without_compiler
from .rewrites import as_ufuncs, stabilised, unshared

_INTERPRETED = NUMPY.register((in2out(as_ufuncs), LAST))
_COMPILE_AFTER = 50_000
"""Operations that are interpreted, at about 10 µs each, before the 2 to 5 s of compiling are spent.

Any integral or sampler is far above this.
"""
_FEW_POINTS = 8
"""So many are interpreted however long the loop, so that reading a model compiles nothing."""
_CALL = 500
"""What one call from Python costs, in numbers handled at about 10 ns each."""
_TRIAL_ROWS, _MAX_DIFFERENCE = 4, 1e-6
"""Compiled code is compared with the slow interpreter on a few rows. Two orders of summation differ
by far less than this share, and a fault by far more."""


class Pointwise:
    """A graph as a function from rows to rows, with the parameters of `Batched`."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any], width: int) -> None:
        with without_compiler():
            outputs = stabilised(outputs)  # which also works out the length of each loop
        self._width = width
        self._operations = _count_operations(outputs)
        self.cost = _CALL + self._operations + size_of_work(constants(outputs))
        spans = columns({str(index): each.type.shape for index, each in enumerate(inputs)}).values()
        self._row = pt.tensor(dtype="float64", shape=(sum(map(len, spans)),))
        entries = {
            each: _entries(self._row, span, each.type.shape)
            for each, span in zip(inputs, spans, strict=True)
        }
        self._outputs = graph_replace(list(outputs), entries, strict=False)
        with without_compiler():
            self._function = self._build(_INTERPRETED)
        self._work_left: float = max(_COMPILE_AFTER, _FEW_POINTS * self._operations)

    def __call__(self, rows: Array) -> Array:
        rows = np.ascontiguousarray(rows, dtype=float)
        self._work_left -= len(rows) * self._operations
        if self._work_left < 0:
            self._work_left = math.inf
            self._compile(rows[:_TRIAL_ROWS])
        return self._apply(self._function, rows)

    def _compile(self, trial: Array) -> None:
        """Change to Numba's code, if it compiles and gives what the interpreter does."""
        try:
            with compiling():
                compiled = self._build(NUMBA)
                found = self._apply(compiled, trial)
        except Exception:  # Numba has many kinds of error for an operation that it cannot take
            return
        expected = self._apply(self._function, trial)
        known = np.isfinite(expected)
        if np.allclose(found[known], expected[known], rtol=_MAX_DIFFERENCE):
            self._function = compiled

    def _build(self, mode: Any) -> Any:
        flat = [output.ravel().astype("float64") for output in unshared(self._outputs)]
        return pytensor.function(
            [self._row], pt.concatenate(flat), mode, on_unused_input="ignore", trust_input=True
        )

    def _apply(self, function: Callable[[Array], Array], rows: Array) -> Array:
        """A row on which the graph fails, as on a singular matrix, is NaN."""
        result = np.empty((len(rows), self._width))
        for index, row in enumerate(rows):
            try:
                result[index] = function(row)
            except FAILURES:
                result[index] = np.nan
        return result


def has_loop(outputs: Sequence[Any]) -> bool:
    """Whether a graph, or one within it, has a `Scan`."""
    ops = (node.op for node in toposort(outputs))
    return any(isinstance(op, Scan) or has_loop(getattr(op, "inner_outputs", ())) for op in ops)


def _count_operations(outputs: Sequence[Any]) -> int:
    """How many operations one point takes, with those of a loop counted for each of its steps."""
    count = 0
    for node in toposort(outputs):
        inner = _count_operations(getattr(node.op, "inner_outputs", ()))
        if isinstance(node.op, Scan):
            steps = node.inputs[0]
            # A loop whose length is not evident most likely runs over the data.
            is_evident = isinstance(steps, pt.TensorConstant)
            inner *= int(steps.data) if is_evident else size_of_work(constants(outputs))
        count += 1 + inner
    return count


def _entries(row: Any, span: range, shape: tuple[int, ...]) -> Any:
    """A span of a symbolic row, in this shape."""
    if not shape:
        return row[span.start]
    return pt.specify_shape(row[span.start : span.stop].reshape(shape), shape)
