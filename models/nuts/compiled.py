"""Compile a log density once, and hand it to nutpie with any numbers.

`nutpie.compile_pymc_model` takes seconds in every process, because nothing that it builds is
cached. This wraps a PyTensor function for nutpie directly, and keeps both in PyTensor's disk cache.
"""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache, lru_cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS

from ...problems import Array
from ..backend.graphs import in_doubles
from ..backend.numba_mode import NUMBA
from ..backend.quiet import compiling

Graph = Callable[[Any, Any, Any], Any]
"""(z, data, prior) ↦ log density. `z` has a row for each point, and the result a column for each
independent factor. It must be hashable: equal graphs share one compiled function."""
Shape = tuple[int | None, int | None]
Built = TypeVar("Built")

_POINTER = types.CPointer(types.double)
_MATRIX = types.Array(types.double, 2, "C")
_LOGP = types.int64(types.int64, _POINTER, _POINTER, _POINTER, _POINTER)
_EXPAND = types.int64(types.int64, types.int64, _POINTER, _POINTER, _POINTER)
"""The signatures of the two C functions that nutpie calls."""
_DATA_ROWS, _DATA_COLUMNS, _PRIOR_ROWS, _PRIOR_COLUMNS, _ON_FAILURE, _HEADER_LENGTH = range(6)
"""nutpie passes one pointer to numbers. They are this header, then `data`, and then `prior`."""
_DIVERGED, _STOP = 1, -1
"""The statuses by which nutpie avoids a point, and gives the run up."""
_CHUNK = 100_000
"""The most entries of z in one call, which bounds the memory."""
_SOURCE = Path(__file__).read_bytes()
"""This is part of each cache key, so that no change here can leave stale code in use."""


def number(matrix: Any, row: int) -> Any:
    """The first entry of a row of a graph's matrix. As a scalar, each step would allocate it."""
    return pt.specify_broadcastable(matrix[row, :1], 0)


@dataclass(frozen=True)
class Density:
    """A graph with its numbers, which are two matrices."""

    graph: Graph
    data: Array
    prior: Array = field(default_factory=lambda: np.zeros((1, 1)))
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
            "compiled_logp_func": _compile(self.graph, self.z_shape).for_nutpie,
            "compiled_expand_func": _expand_function(),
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
            return _compile(self.graph, self.z_shape).for_python(arguments)


class _Compiled(NamedTuple):
    """The log density and its gradient, to call from either side."""

    for_python: Callable[[tuple[Array, ...]], Any]
    for_nutpie: Any


@lru_cache(maxsize=128)
def _compile(graph: Graph, z_shape: Shape) -> _Compiled:
    return _despite_damage(partial(_build, graph, z_shape))


@cache
def _expand_function() -> Any:
    return _despite_damage(partial(_c_function, _copy_draw, _EXPAND))


def _despite_damage(build: Callable[[], Built]) -> Built:
    """Numba does not recover from a damaged cache file. Any other fault will simply recur."""
    with compiling():
        try:
            return build()
        except Exception:
            with pytensor.config.change_flags(numba__cache=False):
                return build()


@lru_cache(maxsize=128)  # A thread may have waited while another compiled the same graph.
def _build(graph: Graph, z_shape: Shape) -> _Compiled:
    z = pt.tensor("z", dtype="float64", shape=z_shape)
    inputs = [z, *pt.dmatrices("data", "prior")]
    with in_doubles():
        terms = graph(*inputs)
    outputs = [terms, pt.grad(terms.sum(), z)]
    jitted = pytensor.function(inputs, outputs, mode=NUMBA, on_unused_input="ignore").vm.jit_fn
    for_nutpie = _c_function(_logp, _LOGP, jitted)

    # Ask for the very version that `_logp` calls, since a plain call would compile another.
    matrices = (_MATRIX,) * len(inputs)
    if inspect.getfullargspec(jitted.py_func).varargs:  # PyTensor wraps what it caches in *args.
        return _Compiled(jitted.compile((types.StarArgTuple(matrices),)), for_nutpie)
    entry = jitted.compile(matrices)
    return _Compiled(lambda arguments: entry(*arguments), for_nutpie)


def _c_function(function: Any, signature: Any, jitted: Any = None) -> Any:
    """Compile a function in which `_jitted` stands for `jitted`. It is cached if that one is."""
    # Numba would not find a closure in its cache again, so `_jitted` is a global of a copy.
    copy = FunctionType(function.__code__, globals() | {"_jitted": jitted})
    key = CACHED_SRC_FUNCTIONS.get(jitted.py_func) if jitted else function.__name__
    is_cached = key is not None and pytensor.config.numba__cache
    if is_cached:
        CACHED_SRC_FUNCTIONS[copy] = hashlib.sha256(key.encode() + _SOURCE).hexdigest()
    return numba.cfunc(signature, cache=is_cached)(copy)


_jitted: Any = None


def _logp(size: int, point: Any, gradient: Any, value: Any, numbers: Any) -> int:
    """nutpie's log density: it writes `value` and `gradient`, and returns a status."""
    header = numba.carray(numbers, _HEADER_LENGTH)
    data_shape = int(header[_DATA_ROWS]), int(header[_DATA_COLUMNS])
    prior_shape = int(header[_PRIOR_ROWS]), int(header[_PRIOR_COLUMNS])
    data_end = _HEADER_LENGTH + data_shape[0] * data_shape[1]
    flat = numba.carray(numbers, data_end + prior_shape[0] * prior_shape[1])
    try:
        factors, slopes = _jitted(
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


def _copy_draw(size: int, _: int, point: Any, draw: Any, numbers: Any) -> int:
    """What nutpie stores of each draw: z as it is."""
    for index in range(size):
        draw[index] = point[index]
    return 0
