"""How much of a log density is lost to rounding, measured by perturbation (stochastic arithmetic).

The constants of the graph and the entries of the point are each moved by their last bit, with
random signs. The density then moves by about as much as rounding has moved it already.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from ....problems import Array
from ...backend.quiet import quiet
from .editing import snapshot

_VERSIONS = 3
"""The sets of random signs. With one alone, two errors could cancel by chance."""
_VERSION = pytensor.shared(0)
"""Which set is used. As a variable, it lets one compiled function use them all."""
_SHORT_FRACTION, _SHORT_NUMBER = 256, 4096
"""A multiple of 1/256 below 4096, such as 2.5, was surely meant, and is held exactly."""


def jittered(graph: Any) -> Any:
    """A graph whose constants are moved at random, by as much as rounding may have moved them."""
    rng = np.random.default_rng(0)
    moved = {}
    for variable in ancestors([graph]):
        if not (isinstance(variable, pt.TensorConstant) and variable.dtype.startswith("float")):
            continue
        values = np.asarray(variable.data, dtype=float)
        is_rounded = _may_be_rounded(values)
        if is_rounded.any():
            # Equal numbers were rounded alike, which also keeps a matrix symmetric.
            distinct, index = np.unique(abs(values), return_inverse=True)
            signs = rng.choice([-1, 1], (_VERSIONS, len(distinct)))[:, index.reshape(values.shape)]
            steps = np.where(is_rounded, signs * float(np.finfo(variable.dtype).eps), 0)
            moved[variable] = pt.constant(values * (1 + steps), dtype="float64")[_VERSION]
    return snapshot([graph], moved)[0]


def largest_shift(
    density: Callable[[Array], Array], jittered_density: Callable[[Array], Array], points: Array
) -> Array:
    """At each point, the most that the density moves when the point and the constants are moved."""
    bits = np.where(points % 1 == 0, 0, np.random.default_rng(0).choice([-2, 2], points.shape))
    nearby = points * (1 + np.finfo(float).eps * bits)
    logp = density(points)[:, 0]
    with quiet():
        shifts = [np.spacing(logp)]
        for version in range(_VERSIONS):
            _VERSION.set_value(version)
            shifts.append(jittered_density(nearby)[:, 0] - logp)
    return np.asarray(np.where(np.isfinite(shifts), np.abs(shifts), 0).max(axis=0))


def _may_be_rounded(values: Array) -> Array:
    """Whole numbers and short binary fractions are held exactly, and any other may not be."""
    scaled = np.where(abs(values) < _SHORT_NUMBER, _SHORT_FRACTION * values, values)
    return np.asarray(np.isfinite(values) & (scaled % 1 > 0))
