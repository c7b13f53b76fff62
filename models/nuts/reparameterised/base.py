"""What the reparameterised targets share: rows of counts, and the check of their Jacobians."""

from collections.abc import Callable
from typing import Self

import numpy as np

from ....problems import Array, Prior
from ..target import Target

_PROBES = 12
"""Points at which a density is verified, from half a unit out to six."""
_STEP = 1e-3
"""The five-point rule is best near the fifth root of the precision of doubles."""
_TRUNCATION = 100 * _STEP**4
"""The rule's relative error is step⁴ / 30 times the fifth derivative over the first. This leaves
room for that ratio to be 3,000."""


class RowTarget(Target):
    """A target with one component for each row of counts, all under one prior."""

    def __init__(self, prior: Prior, counts: Array) -> None:
        self._prior, self._counts, self.rows = prior, counts, np.arange(len(counts))

    def only(self, kept: Array) -> Self:
        fewer = type(self)(self._prior, self._counts[kept])
        fewer.rows = self.rows[kept]
        return fewer


def probe_points(size: int) -> Array:
    """A fixed set of z, from the centre out to 6 in the tails."""
    reach = np.linspace(0.5, 6, _PROBES)[:, None]
    return reach * np.random.default_rng(0).uniform(-1, 1, (_PROBES, size))


def log_slope(
    function: Callable[[Array], Array], z: Array, direction: Array | float = 1.0
) -> tuple[Array, Array]:
    """log |d function / dz| along `direction` by the five-point rule, and its error."""
    far_left, left, right, far_right = (function(z + k * _STEP * direction) for k in (-2, -1, 1, 2))
    slope = np.abs(8 * (right - left) - (far_right - far_left)) / (12 * _STEP)
    with np.errstate(divide="ignore"):
        # The rule's weights add up to 18, and each value is rounded by about 2e-16 of its size.
        rounding = 4e-15 * (1 + np.abs(left)) / (_STEP * slope)
        return np.log(slope), _TRUNCATION + rounding
