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

from ..problems import Array
from .evaluation import in_doubles
from .quiet import quiet

Graph = Callable[[Any, Any, Any], Any]
"""(z, data, prior) ↦ log density. `z` has a row for each point, and the result a column for each
independent factor. It must be hashable: equal graphs share one compiled function."""

_POINTER = types.CPointer(types.double)
_HEADER = 4


@dataclass(frozen=True)
class Density:
    """A graph with its numbers, which are two matrices."""

    graph: Graph
    data: Array
    prior: Array

    def __call__(self, z: Array) -> Array:
        """The log of each factor at each row of `z`."""
        with quiet():
            function = _compile(self.graph)[0]
        z, data, prior = (np.array(a, float, order="C") for a in (z, self.data, self.prior))
        with np.errstate(all="ignore"):
            terms = function(z, data, prior)[0]
        return np.where(np.isnan(terms), -np.inf, terms)

    def for_nutpie(self, size: int) -> Any:
        """This density as a compiled nutpie model of one vector, z."""
        with quiet():
            logp, expand = _compile(self.graph)[1], _copy_draw()
        shapes = self.data.shape + self.prior.shape
        given = {
            "dims": {},
            "compiled_logp_func": logp,
            "compiled_expand_func": expand,
            "initial_point_func": lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
            "user_data": np.concatenate([shapes, self.data, self.prior], axis=None, dtype=float),
            "n_expanded": size,
            "shape_info": (["z"], [slice(0, size)], [(size,)]),
            "_n_dim": size,
            "_shapes": {"z": (size,)},
        }
        unused = {f.name: None for f in fields(CompiledPyMCModel) if f.default is MISSING}
        return CompiledPyMCModel(**(unused | given))


@lru_cache(maxsize=128)
def _compile(graph: Graph) -> tuple[Any, Any]:
    try:
        return _build(graph)
    except Exception:
        # Numba does not recover from a damaged cache file. Any other fault will simply recur.
        with pytensor.config.change_flags(numba__cache=False):
            return _build(graph)


def _build(graph: Graph) -> tuple[Any, Any]:
    """The log density and its gradient, to call from Python and to call from nutpie."""
    inputs = pt.dmatrices("z", "data", "prior")
    with in_doubles():
        terms = graph(*inputs)
    outputs = [terms, pt.grad(terms.sum(), inputs[0])]
    function = pytensor.function(inputs, outputs, mode="NUMBA").vm.jit_fn

    def logp(size: int, point: Any, gradient: Any, value: Any, numbers: Any) -> int:
        header = numba.carray(numbers, _HEADER)
        rows, columns = int(header[0]), int(header[1])
        parameters, length = int(header[2]), int(header[3])
        split = _HEADER + rows * columns
        flat = numba.carray(numbers, split + parameters * length)
        try:
            factors, slopes = function(
                numba.carray(point, (1, int(size))),
                flat[_HEADER:split].reshape(rows, columns),
                flat[split:].reshape(parameters, length),
            )
        except Exception:
            return -1  # stops the sampler
        total = squares = 0.0
        for factor in factors.flat:
            total += factor
        for index in range(size):
            gradient[index] = slopes[0, index]
            squares += slopes[0, index] ** 2
        value[0] = total
        return 0 if abs(total) + squares < np.inf else 1  # 1 counts as a divergence

    signature = types.int64(types.int64, _POINTER, _POINTER, _POINTER, _POINTER)
    return function, numba.cfunc(signature)(logp)


@cache
def _copy_draw() -> Any:
    def copy(size: int, _: int, point: Any, draw: Any, numbers: Any) -> int:
        for index in range(size):
            draw[index] = point[index]
        return 0

    return numba.cfunc(types.int64(types.int64, types.int64, _POINTER, _POINTER, _POINTER))(copy)
