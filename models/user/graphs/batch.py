"""A graph as a function of many points: run by NumPy, and compiled only where that is slow.

Every PyMC density is evaluated here. The graph gains a leading axis of points (`vectorize_graph`),
so that each operation is one call to NumPy for a whole batch.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import vectorize_graph
from pytensor.tensor.elemwise import Elemwise

from ....problems import Array
from ....problems.caching import cached_property
from ....problems.density import split
from ...backend.quiet import compiling, quiet
from .editing import FAILURES, constants, size_of_work, without_compiler
from .pointwise import Pointwise, has_loop
from .rewrites import AFTER_BATCHING, before_batching

_CHUNK = 60_000
"""Points × data in one call. It bounds the memory, and keeps the arrays in the cache."""
_MAX_CHUNK = 4_000_000
"""Past 32 MB every array is mapped afresh, and the page faults cost as much as the arithmetic."""
_MIN_ROWS = 8
"""A product with a wide matrix reads all of it, and so is quick only for several rows at once."""
_COMPILE_AFTER = 4_000_000
"""Points × data after which compiling pays for itself, if NumPy lacks one of the operations.

Any other graph stays with NumPy, whose matrix products are quicker than PyTensor's without BLAS.
"""


class Batched:
    """A graph as a function from rows to rows.

    Parameters
    ----------
    inputs
        Symbolic doubles with fixed shapes, which take up the columns of a row in this order.
    outputs
        Graphs in doubles. They are flattened and joined in a row.
    width
        The length of that row.
    pointwise
        Run the graph as it is, one point at a time. So is any that cannot be batched.

    Attributes
    ----------
    cost
        About how many numbers are handled for each row.
    """

    def __init__(
        self, inputs: Sequence[Any], outputs: Sequence[Any], width: int, pointwise: bool = False
    ) -> None:
        self._inputs, self._outputs, self._width = inputs, outputs, width
        self._shapes = {str(k): x.type.shape for k, x in enumerate(inputs)}
        sizes = map(math.prod, self._shapes.values())
        self.cost = max(size_of_work(constants(outputs)), width, *sizes)
        self.is_pointwise = pointwise or not self._try_batching()
        if self.is_pointwise:
            self.cost = max(self.cost, self._pointwise.cost)

    def __call__(self, rows: Array) -> Array:
        result = np.empty((len(rows), self._width))
        work = len(rows) * self.cost
        step = max(_CHUNK // self.cost, min(_MIN_ROWS, _MAX_CHUNK // self.cost), 1)
        with quiet():
            if self.is_pointwise:
                return self._pointwise(rows)
            if 0 <= self._work_left < work:
                # The compilers cannot take every graph, and NumPy's function then stays.
                with compiling(), suppress(Exception):
                    self._compile(self._outputs, None)
            self._work_left -= work
            for start in range(0, len(rows), step):
                result[start : start + step] = self._evaluate(rows[start : start + step])
        return result

    @cached_property
    def _pointwise(self) -> Pointwise:
        return Pointwise(self._inputs, self._outputs, self._width)

    def _try_batching(self) -> bool:
        if has_loop(self._outputs):
            return False
        try:
            with without_compiler():
                self._compile(before_batching(self._outputs), AFTER_BATCHING)
        except Exception:  # PyTensor cannot batch every operation, and fails in many ways
            return False
        loops = any(map(_loops_in_python, self._function.maker.fgraph.apply_nodes))
        self._work_left = _COMPILE_AFTER if loops else math.inf
        return True

    def _compile(self, outputs: Sequence[Any], mode: Any) -> None:
        rows = {x: pt.tensor(dtype="float64", shape=(None, *x.type.shape)) for x in self._inputs}
        graphs = vectorize_graph(outputs, rows)
        self._function = pytensor.function([*rows.values()], graphs, mode, on_unused_input="ignore")
        self._varies = [new.ndim > old.ndim for new, old in zip(graphs, outputs, strict=True)]

    def _evaluate(self, rows: Array) -> Array:
        """A row on which the batched graph fails is run unbatched, in case that is the cause."""
        try:
            outputs = self._function(*split(np.asarray(rows, dtype=float), self._shapes).values())
        except FAILURES:
            if len(rows) == 1:
                return self._pointwise(rows)
            return np.concatenate([self._evaluate(half) for half in np.array_split(rows, 2)])
        flat = (
            output.reshape(len(output) if varies else 1, -1)
            for output, varies in zip(outputs, self._varies, strict=True)
        )
        return np.hstack([np.broadcast_to(part, (len(rows), part.shape[1])) for part in flat])


def _loops_in_python(node: Any) -> bool:
    """Whether the node works on the data, with an operation that NumPy lacks."""
    if not isinstance(node.op, Elemwise) or all(node.outputs[0].type.broadcastable[1:]):
        return False
    return not (node.op.nfunc_spec or getattr(node.op.scalar_op, "nfunc_spec", None))
