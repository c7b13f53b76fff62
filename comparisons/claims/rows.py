"""Points as rows of numbers, whatever the names and shapes of the variables in them."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from ...problems import Array

Shapes = Mapping[str, tuple[int, ...]]


def flatten(values: Mapping[str, Array]) -> Array:
    """One row for each point."""
    return np.hstack([np.reshape(array, (len(array), -1)) for array in values.values()])


def unflatten(rows: Array, shapes: Shapes) -> dict[str, Array]:
    """An array for each variable, with the points along its first axis."""
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    parts = zip(shapes.items(), np.split(rows, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(len(rows), *shape) for (name, shape), part in parts}


def labels(shapes: Shapes) -> list[str]:
    """A name for each column, such as "beta[2]"."""
    return [
        name + (str(list(index)) if index else "")
        for name, shape in shapes.items()
        for index in np.ndindex(shape)
    ]


def strata(count: int, columns: int, rng: np.random.Generator, reach: float = 1) -> Array:
    """Evenly spaced probabilities, shuffled in each column, `reach` times as far out as normal."""
    levels = ndtr((reach * ndtri((np.arange(count) + 0.5) / count)).clip(-7.5, 7.5))
    return rng.permuted(np.tile(levels[:, None], columns), axis=0)
