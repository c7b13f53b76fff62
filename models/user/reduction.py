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
from pytensor.tensor.random.basic import NormalRV

from ...problems import Array
from ...problems.density import Shapes
from .dependence import RESHAPES, is_matrix_product
from .graph import FAILURES, GATHERS, constants, doubles, snapshot
from .probe import Probe

_MIN_ROWS = 2000
"""With fewer, the overhead of a call outweighs the arithmetic that a reduction would save."""
_MAX_NUMBERS = 100_000_000
"""The design is written out in full, which at this size takes 800 MB."""


class _NotLinear(Exception):
    """The array is not known to be a design times a few coefficients."""


@dataclass(frozen=True)
class _Product:
    """design @ coefficients, for a fixed matrix and a symbolic vector."""

    design: Array
    coefficients: Any

    def scaled(self, by: Any) -> "_Product":
        return _Product(self.design, self.coefficients * by)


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
    probe = Probe([mu, sigma], {each: np.ones(each.type.shape) for each in inputs})
    try:
        mean, scale = (_linear_form(probe, each, len(data)) for each in (mu, sigma))
    except (_NotLinear, *FAILURES):
        return None
    weights = scale[0].design
    if len(scale) > 1 or weights.shape[1] > 1 or not (weights > 0).all():
        return None
    rows = np.hstack([*(each.design for each in mean), data[:, None]], dtype=float)
    if rows.shape[1] ** 2 > len(data) or not np.isfinite(rows).all():
        return None
    rows /= weights
    triangle = np.linalg.qr(rows, mode="r")

    coefficients = pt.concatenate([each.coefficients for each in mean])
    residuals = pt.dot(triangle[:, :-1], coefficients) - triangle[:, -1]
    sd = scale[0].coefficients[0]
    constant = np.float64(len(data) * math.log(2 * math.pi) / 2 + np.log(weights).sum())
    total = -pt.sum((residuals / sd) ** 2) / 2 - np.float64(len(data)) * pt.log(sd) - constant
    return ReducedTerm(inputs, pt.switch(sd > 0, total, -np.inf))


def _linear_form(probe: Probe, variable: Any, rows: int) -> list[_Product]:
    """A vector of this many rows, or a scalar that is spread over them, as a sum of products."""
    shape, node = probe.shape(variable), variable.owner
    if math.prod(shape) != max(shape, default=1) or math.prod(shape) not in (1, rows):
        raise _NotLinear
    if variable not in probe.varying:
        column = np.reshape(probe.value(variable), (-1, 1)).astype(float)
        return [_Product(np.broadcast_to(column, (rows, 1)), pt.constant(np.ones(1)))]
    if math.prod(shape) == 1:
        return [_Product(np.broadcast_to(1.0, (rows, 1)), variable.reshape((1,)))]
    if node is None:
        raise _NotLinear
    if isinstance(node.op, RESHAPES):
        return _linear_form(probe, node.inputs[0], rows)
    if isinstance(node.op, Elemwise):
        return _arithmetic(probe, node, rows)
    if is_matrix_product(node) and node.inputs[0] not in probe.varying and shape == (rows, 1):
        design, coefficients = node.inputs
        return [_Product(probe.value(design), coefficients.ravel())]
    if type(node.op) in GATHERS and len(node.inputs) == 2:
        effects, group = node.inputs
        if effects.ndim == 1 and group not in probe.varying:
            (count,) = probe.shape(effects)
            if count**2 <= rows and count * rows <= _MAX_NUMBERS:
                return [_Product(np.eye(count)[probe.value(group)], effects)]
    raise _NotLinear


def _arithmetic(probe: Probe, node: Any, rows: int) -> list[_Product]:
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
        case TrueDiv(), [first, [divisor]] if divisor.design.shape[1] == 1:
            return _times(first, [_Product(1 / divisor.design, 1 / divisor.coefficients)])
    raise _NotLinear


def _times(first: list[_Product], second: list[_Product]) -> list[_Product]:
    """The product of two linear forms, of which one must be a single column."""
    for form, (column, *rest) in ((first, second), (second, first)):
        if not rest and column.design.shape[1] == 1:
            return [
                _Product(each.design * column.design, each.coefficients * column.coefficients)
                for each in form
            ]
    raise _NotLinear
