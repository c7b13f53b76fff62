"""The differences in a model's log density, near whose zeros it may have a narrow mode."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pytensor.graph.traversal import toposort
from pytensor.scalar import GE, GT, LE, LT, Add, Sub
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise

from ...problems import Array
from ...problems.density import Shapes
from .factors import entries
from .graphs.editing import doubles
from .graphs.probe import GraphAtPoint
from .terms import Terms

Shape = tuple[int, ...]

_MAX_LENGTH = 256
"""Of each axis. So many rows fix a least-squares zero in any model that is searched for modes."""
_MAX_ENTRIES = 4096
"""An array that is still larger, such as a covariance matrix, is left out."""


def read_shapes(terms: Terms, point: Mapping[str, Array]) -> tuple[Shape, ...]:
    """The shape of each difference. `point` is any value of the free variables."""
    values = doubles(terms.shapes.values())
    graphs = list(_differences(terms, values))
    probe = GraphAtPoint(graphs, dict(zip(values, point.values(), strict=True)))
    return tuple(map(probe.shape, graphs))


def thinned(terms: Terms, values: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    """Evenly spread entries of each difference, as graphs of these values."""
    pairs = zip(_differences(terms, values), map(_kept, shapes), strict=True)
    return [graph.ravel()[kept.ravel()] for graph, kept in pairs if kept.size]


def kept_shapes(shapes: Sequence[Shape]) -> Shapes:
    """The shapes of what `thinned` gives, by number."""
    return {str(number): kept.shape for number, kept in enumerate(map(_kept, shapes)) if kept.size}


def _differences(terms: Terms, values: Sequence[Any]) -> Iterator[Any]:
    """The result of each sum and subtraction of the variables, and the gap in each comparison.

    Whatever follows a loop is left out, since the loop would have to be compiled again.
    """
    varying = set(values)
    after_loop: set[Any] = set()
    for node in toposort(entries(terms, values, terms.names)):
        if isinstance(node.op, Scan) or not after_loop.isdisjoint(node.inputs):
            after_loop.update(node.outputs)
        elif not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
            scalar_op = node.op.scalar_op if isinstance(node.op, Elemwise) else None
            if isinstance(scalar_op, Add | Sub):
                yield node.outputs[0].astype("float64")
            elif isinstance(scalar_op, GE | GT | LE | LT):
                yield node.inputs[0].astype("float64") - node.inputs[1]


def _kept(shape: Shape) -> Array:
    """The flat positions of the entries that are kept, in an array with as many axes."""
    strides = tuple(slice(None, None, 1 + length // _MAX_LENGTH) for length in shape)
    kept = np.asarray(np.arange(math.prod(shape)).reshape(shape)[strides])
    return kept if kept.size <= _MAX_ENTRIES else np.empty(0, dtype=int)
