"""Compile a log density once, and hand it to nutpie with any numbers.

`nutpie.compile_pymc_model` takes seconds in every process, because nothing that it builds is
cached. A PyTensor function is cached on disk, so this wraps one for nutpie directly.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel

from ...problems import Array
from ..backend.graphs import in_doubles
from ..backend.numba_mode import NUMBA
from ..backend.quiet import compiling

Graph = Callable[[Any, Any, Any], Any]
"""(z, data, prior) ↦ log density. `z` has a row for each point, and the result a column for each
independent factor. It must be hashable: equal graphs share one compiled function."""
Shape = tuple[int | None, int | None]

_POINTER = types.CPointer(types.double)
_DATA_ROWS, _DATA_COLUMNS, _PRIOR_ROWS, _PRIOR_COLUMNS, _ON_FAILURE, _HEADER_LENGTH = range(6)
"""nutpie passes one pointer to numbers. They are this header, then `data`, and then `prior`."""
_DIVERGED, _STOP = 1, -1
"""The statuses by which nutpie avoids a point, and gives the run up."""
_CHUNK = 100_000
"""The most entries of z in one call, which bounds the memory."""


def number(matrix: Any, row: int) -> Any:
    """The first entry of a row of a graph's matrix. As a scalar, each step would allocate it."""
    return pt.specify_broadcastable(matrix[row, :1], 0)


@dataclass(frozen=True)
class Density:
    """A graph with its numbers, which are two matrices."""

    graph: Graph
    data: Array
    prior: Array
    z_shape: Shape = None, None
    """As much as is fixed of the shape of z. The more that is, the quicker it is to compile."""
    elementwise: bool = False
    """Whether the graph takes one point only, each column of z going with that column of `data`.

    PyTensor then fuses it into one loop, and many points are evaluated as one long row.
    """
    may_fail: bool = False
    """Whether an error, as on a singular matrix, marks a point to avoid and not a fault."""

    def __call__(self, z: Array) -> Array:
        """The log of each factor at each row of `z`."""
        if z.size > _CHUNK and len(z) > 1:
            return np.vstack([self(half) for half in np.array_split(z, 2)])
        if self.elementwise:
            terms = self._evaluate(z.reshape(1, -1), np.tile(self.data, len(z)))[0].reshape(z.shape)
        elif self.z_shape[0] == 1:
            terms = np.vstack([self._evaluate(row[None], self.data)[0] for row in z])
        else:
            terms = self._evaluate(z, self.data)[0]
        return np.where(np.isnan(terms), -np.inf, terms)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        """The log density and its gradient at one row. They are NaN where the graph fails."""
        try:
            terms, slopes = self._evaluate(z, self.data)
        except (ArithmeticError, ValueError):
            return np.full(1, np.nan), np.full(z.shape, np.nan)
        return terms.sum(axis=1), slopes

    def is_finite(self, z: Array) -> bool:
        """Whether the density and its gradient are numbers at this one row."""
        return all(np.isfinite(result).all() for result in self.gradient(z))

    def for_nutpie(self, size: int, start: Callable[[int], Array]) -> Any:
        """This density as a compiled nutpie model of one vector, z."""
        header = *self.data.shape, *self.prior.shape, _DIVERGED if self.may_fail else _STOP
        given = {
            "dims": {},
            "compiled_logp_func": _compile(self.graph, self.z_shape)[1],
            "compiled_expand_func": _copy_draw(),
            "initial_point_func": start,
            "user_data": np.concatenate([header, self.data, self.prior], axis=None, dtype=float),
            "n_expanded": size,
            "shape_info": (["z"], [slice(0, size)], [(size,)]),
            "_n_dim": size,
            "_shapes": {"z": (size,)},
        }
        unused = {f.name: None for f in fields(CompiledPyMCModel) if f.default is MISSING}
        return CompiledPyMCModel(**(unused | given))

    def _evaluate(self, z: Array, data: Array) -> Any:
        arguments = tuple(np.array(matrix, float, order="C") for matrix in (z, data, self.prior))
        with np.errstate(all="ignore"):
            return _compile(self.graph, self.z_shape)[0](arguments)


@lru_cache(maxsize=128)
def _compile(graph: Graph, z_shape: Shape) -> tuple[Any, Any]:
    with compiling():
        try:
            return _build(graph, z_shape)
        except Exception:
            # Numba does not recover from a damaged cache file. Any other fault will simply recur.
            with pytensor.config.change_flags(numba__cache=False):
                return _build(graph, z_shape)


@lru_cache(maxsize=128)  # for a thread that waited while another compiled the same graph
def _build(graph: Graph, z_shape: Shape) -> tuple[Any, Any]:
    """The log density and its gradient, to call from Python and to call from nutpie."""
    z = pt.tensor("z", dtype="float64", shape=z_shape)
    inputs = [z, *pt.dmatrices("data", "prior")]
    with in_doubles():
        terms = graph(*inputs)
    outputs = [terms, pt.grad(terms.sum(), z)]
    function = pytensor.function(inputs, outputs, mode=NUMBA, on_unused_input="ignore").vm.jit_fn

    def logp(size: int, point: Any, gradient: Any, value: Any, numbers: Any) -> int:
        header = numba.carray(numbers, _HEADER_LENGTH)
        data_shape = int(header[_DATA_ROWS]), int(header[_DATA_COLUMNS])
        prior_shape = int(header[_PRIOR_ROWS]), int(header[_PRIOR_COLUMNS])
        data_end = _HEADER_LENGTH + data_shape[0] * data_shape[1]
        flat = numba.carray(numbers, data_end + prior_shape[0] * prior_shape[1])
        try:
            factors, slopes = function(
                numba.carray(point, (1, int(size))),
                flat[_HEADER_LENGTH:data_end].reshape(data_shape),
                flat[data_end:].reshape(prior_shape),
            )
        except Exception:
            return int(header[_ON_FAILURE])
        total = squares = 0.0
        for factor in factors.flat:
            total += factor
        for index in range(size):
            gradient[index] = slopes[0, index]
            squares += slopes[0, index] ** 2
        value[0] = total
        return 0 if abs(total) + squares < np.inf else _DIVERGED

    signature = types.int64(types.int64, _POINTER, _POINTER, _POINTER, _POINTER)
    for_nutpie = numba.cfunc(signature)(logp)
    # Take the version that `logp` has just compiled, since a plain call would compile another.
    # PyTensor packs the arguments of a function that it can cache into one tuple.
    taken = function.signatures[0]
    entry = function.compile(taken)
    return entry if len(taken) == 1 else lambda arguments: entry(*arguments), for_nutpie


@cache
def _copy_draw() -> Any:
    def copy(size: int, _: int, point: Any, draw: Any, numbers: Any) -> int:
        for index in range(size):
            draw[index] = point[index]
        return 0

    return numba.cfunc(types.int64(types.int64, types.int64, _POINTER, _POINTER, _POINTER))(copy)
