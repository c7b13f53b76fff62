"""The exact distribution of those entries of an expression that depend on a single scalar."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...problems import Array
from ...problems.expression import Expression
from ..distributions import Distribution, PointMasses, function_of
from ..variables import columns_of


def one_scalar_marginals(
    marginal_at: Callable[[int], Distribution], point: Array, expression: Expression, entries: Array
) -> dict[int, Distribution]:
    """`point` is any point of the support, and stands in for the scalars that are not read."""

    def along(entry: int, column: int, x: Array) -> Array:
        points = np.tile(point, (len(x), 1))
        points[:, column] = x
        width = expression.touches.index.size
        return columns_of(expression.values, points, width, np.array([entry]))[:, 0]

    found: dict[int, Distribution] = {}
    touched = expression.touches.of_entries(entries)
    for row in np.flatnonzero(touched.sum(axis=1) <= 1):
        entry = int(entries[row])
        columns = touched[[row]].nonzero()[1].tolist()
        # A constant is a function of any scalar, at any one value.
        column = columns[0] if columns else 0
        source = marginal_at(column) if columns else PointMasses(point[0])
        marginal = function_of(source, partial(along, entry, column))
        if marginal:
            found[entry] = marginal
    return found
