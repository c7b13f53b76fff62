"""Reduce the rows of a linear model with normal noise to a triangular matrix, once.

If y ~ Normal(X φ, σ w) for a fixed design X and fixed weights w, and R is the triangular factor
in the QR decomposition of [X y] / w, then

    Σᵢ log p(yᵢ) = −½ |R (φ, −1)|² / σ² − n log(σ √(2π)) − Σᵢ log wᵢ

The coefficients φ and the scale σ may be any functions of the model's variables.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.scalar import Add, Mul, Neg, Sub, TrueDiv
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.random.basic import NormalRV

from ....problems import Array
from ....problems.density import Shapes
from ..graphs.editing import FAILURES, MATRIX_ENTRIES_FOR_A_ROW, constants, doubles, snapshot
from ..graphs.probe import GraphAtPoint, perform
from .dependence import is_matrix_product, moved_inputs

_MIN_ROWS = 100
"""With fewer, the overhead of a call outweighs the arithmetic that a reduction would save."""
_MAX_NUMBERS = 50_000_000
"""The design is written out in full, which at this size takes 400 MB."""


class _NotLinear(Exception):
    """The array is not known to be a design times a few coefficients."""


@dataclass(frozen=True)
class _Product:
    """design @ coefficients, for a fixed array and a symbolic vector along its last axis."""

    design: Array
    coefficients: Any

    def scaled(self, by: Any) -> "_Product":
        return _Product(self.design, self.coefficients * by)

    def spread(self, shape: tuple[int, ...]) -> "_Product":
        """The product broadcast to this shape."""
        design = np.broadcast_to(self.design, (*shape, self.design.shape[-1]))
        return _Product(design, self.coefficients)

    def moved(self, positions: Array) -> "_Product":
        """The entries at these flat positions, without the coefficients that none of them has."""
        rows = self.design.reshape(-1, self.design.shape[-1])
        if positions.size * rows.shape[1] > _MAX_NUMBERS:
            raise _NotLinear
        if np.array_equal(positions.ravel(), np.arange(len(rows))):  # which needs no copy
            return _Product(rows.reshape(*positions.shape, -1), self.coefficients)
        design = rows[positions]
        used = np.flatnonzero(design.any(axis=tuple(range(positions.ndim))))
        return _Product(design[..., used], self.coefficients[used])


@dataclass(frozen=True)
class ReducedTerm:
    """The summed log density of a normal outcome, as a graph of the free variables."""

    inputs: list[Any]
    graph: Any

    def at(self, values: Sequence[Any]) -> Any:
        """The graph at these symbolic values."""
        return snapshot([self.graph], dict(zip(self.inputs, values, strict=True)))[0]


def reduce_rows(
    outcome: Any, shapes: Shapes, known: Callable[[list[Any]], dict[Any, Any]]
) -> ReducedTerm | None:
    """The reduced term, if the outcome is normal, long and linear in a few coefficients.

    `known` takes a value for each free variable, of these shapes, and gives every variable's.
    """
    if type(outcome.owner.op) is not NormalRV or outcome.ndim != 1:
        return None
    inputs = doubles(shapes.values())
    values = known(inputs)
    (data,) = constants([values[outcome]])
    if len(data) < _MIN_ROWS:
        return None
    mu, sigma = snapshot(outcome.owner.op.dist_params(outcome.owner), values)
    # Any point will do, since only shapes and constants are read.
    probe = GraphAtPoint([mu, sigma], {each: np.ones(each.type.shape) for each in inputs})
    try:
        mean = [each.spread(data.shape) for each in _linear_form(probe, mu, len(data))]
        scale = [each.spread(data.shape) for each in _linear_form(probe, sigma, len(data))]
    except (_NotLinear, *FAILURES):
        return None
    weights = scale[0].design
    if len(scale) > 1 or weights.shape[1] > 1 or not (weights > 0).all():
        return None
    if not _is_worth_reducing(len(data), sum(each.design.shape[1] for each in mean)):
        return None
    rows = np.hstack([*(each.design for each in mean), data[:, None]], dtype=float)
    if not np.isfinite(rows).all():
        return None
    rows /= weights
    triangle = np.asarray(np.linalg.qr(rows, mode="r"))

    coefficients = pt.concatenate([each.coefficients for each in mean])
    residuals = pt.dot(triangle[:, :-1], coefficients) - triangle[:, -1]
    sd = scale[0].coefficients[0]
    constant = np.float64(len(data) * math.log(2 * math.pi) / 2 + np.log(weights).sum())
    total = -pt.sum((residuals / sd) ** 2) / 2 - np.float64(len(data)) * pt.log(sd) - constant
    return ReducedTerm(inputs, pt.switch(sd > 0, total, -np.inf))


def _linear_form(probe: GraphAtPoint, variable: Any, rows: int) -> list[_Product]:
    """An array as a sum of products. One that is short beside `rows` is itself a coefficient."""
    node = variable.owner
    shape = probe.shape(variable)
    size = math.prod(shape)
    if variable not in probe.varying:
        values = np.asarray(probe.value(variable), dtype=float)
        return [_Product(values[..., None], pt.constant(np.ones(1)))]
    if _is_worth_reducing(rows, size):
        return [_Product(np.eye(size).reshape(*shape, size), variable.ravel())]
    if node is None:
        raise _NotLinear
    if isinstance(node.op, Elemwise):
        return [each.spread(shape) for each in _arithmetic(probe, node, rows)]

    first, *others = node.inputs
    if is_matrix_product(node) and first not in probe.varying and shape[1] == 1:
        return [_Product(probe.value(first)[:, None], others[0].ravel())]
    if not probe.varying.isdisjoint(others):
        raise _NotLinear
    if isinstance(node.op, Sum):
        axes = tuple(range(first.ndim) if node.op.axis is None else node.op.axis)
        form = _linear_form(probe, first, rows)
        return [_Product(each.design.sum(axis=axes), each.coefficients) for each in form]
    if moved_inputs(node) == [first]:
        # The operation moves the rows of each design as it would move the entries.
        positions = np.arange(math.prod(probe.shape(first))).reshape(probe.shape(first))
        (moved,) = perform(node, [positions, *map(probe.value, others)])
        return [each.moved(np.asarray(moved)) for each in _linear_form(probe, first, rows)]
    raise _NotLinear


def _is_worth_reducing(rows: int, columns: int) -> bool:
    """Whether a triangle of this size is much cheaper than the rows, and they fit in memory."""
    is_cheaper = 2 * columns <= rows and columns**2 <= MATRIX_ENTRIES_FOR_A_ROW * rows
    return is_cheaper and rows * columns <= _MAX_NUMBERS


def _arithmetic(probe: GraphAtPoint, node: Any, rows: int) -> list[_Product]:
    """The linear form of a sum, a difference, a product or a quotient."""
    forms = [_linear_form(probe, each, rows) for each in node.inputs]
    match node.op.scalar_op, forms:
        case Add(), _:
            return [product for form in forms for product in form]
        case Sub(), [first, second]:
            return first + [product.scaled(-1) for product in second]
        case Neg(), [only]:
            return [product.scaled(-1) for product in only]
        case Mul(), [first, *others]:
            for other in others:
                first = _times(first, other)
            return first
        case TrueDiv(), [first, [divisor]] if divisor.design.shape[-1] == 1:
            return _times(first, [_Product(1 / divisor.design, 1 / divisor.coefficients)])
    raise _NotLinear


def _times(first: list[_Product], second: list[_Product]) -> list[_Product]:
    """The product of two linear forms, of which one must be a single column."""
    for form, (column, *rest) in ((first, second), (second, first)):
        if not rest and column.design.shape[-1] == 1:
            return [
                _Product(each.design * column.design, each.coefficients * column.coefficients)
                for each in form
            ]
    raise _NotLinear
