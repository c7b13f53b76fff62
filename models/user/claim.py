"""Claims that are written with PyMC, as plain functions of arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from ...problems import Array
from ..backend.graphs import in_doubles
from .graphs.batch import Batched
from .graphs.editing import doubles, draw_rows, is_random, shapes_of, snapshot

_MAX_FRESH_COPIES = 20
"""Each draw is a call from Python. A longer vector of like entries reuses its draws, shuffled."""


class UserDistribution:
    """What `.dist()` returns, spread over a shape."""

    def __init__(self, variable: Any, shape: tuple[int, ...]) -> None:
        if variable.owner is None or not variable.dtype.startswith("float"):
            raise ValueError(f"PyMC's {variable} is not a continuous distribution from .dist()")
        self._variable, self._shape = variable, shape
        with in_doubles():
            if any(getattr(v, "name", None) and is_random(v) for v in ancestors([variable])):
                raise ValueError(f"the claim {variable} uses a model's variable: use .dist() alone")
            own = shapes_of([variable])[0]
            if np.broadcast_shapes(own, shape) != shape and math.prod(own) != 1:
                raise ValueError(f"the claim has shape {own}, not {shape}")
            (value,) = doubles([shape])
            try:
                log_density = pm.logp(variable, value, warn_rvs=False)
            except NotImplementedError as error:
                raise ValueError(f"PyMC has no density for the claim {variable}") from error
            self._log_density = _summed([value], log_density)
        self._own = own if math.prod(own) > 1 else ()

    def log_density(self, values: Array) -> Array:
        """The joint log density of each entry along the first axis."""
        return self._log_density(values.reshape(len(values), math.prod(self._shape)))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws, stacked along a first axis."""
        copies = math.prod(self._shape) // math.prod(self._own)
        try:
            draws = draw_rows([self._variable], count * min(copies, _MAX_FRESH_COPIES), rng)
        except NotImplementedError as error:
            raise ValueError(f"the claim {self._variable} is not a proper distribution") from error
        picks = np.arange(count * copies) % len(draws)
        return np.asarray(draws[rng.permutation(picks)].reshape(count, *self._shape))


def traced(function: Callable[..., Any], shapes: list[tuple[int, ...]]) -> Callable[[Array], Array]:
    """A log density written with `pm.math`, as a function of rows that hold its arguments."""
    with in_doubles():
        values = doubles(shapes)
        return _summed(values, function(*values))


def _summed(inputs: list[Any], graph: Any) -> Callable[[Array], Array]:
    """The sum of a graph's entries, as a function that gives it for each row."""
    batched = Batched(inputs, snapshot([pt.sum(graph)]), 1)
    return lambda rows: batched(rows)[:, 0]
