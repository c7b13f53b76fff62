"""A distribution with all its mass on a list of values."""

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points
from ..numerics.special import normalise
from .base import ROUNDING, Distribution, Interval, Values

_SHOWN = 4
"""More point masses than this print as their mean and sd."""


class PointMasses(Distribution):
    """P(X = values[k]) ∝ exp(log_weights[k]); equal masses if there are no weights.

    Examples
    --------
    >>> die = PointMasses([1, 2, 6], np.log([1, 1, 2]))
    >>> print(die, die.median(), die.modes())
    PointMasses({1: 0.25, 2: 0.25, 6: 0.5}) 2.0 (6.0,)
    """

    def __init__(self, values: ArrayLike, log_weights: ArrayLike | None = None) -> None:
        given = np.atleast_1d(np.asarray(values, float))
        logs = np.zeros(given.shape) if log_weights is None else np.asarray(log_weights, float)
        logs = normalise(logs)[1]
        self.values, index = np.unique(given[logs > -np.inf], return_inverse=True)
        """The distinct values that hold mass, in order."""
        self.log_masses = np.full(len(self.values), -np.inf)
        np.logaddexp.at(self.log_masses, index, logs[logs > -np.inf])
        self.lower, self.upper = self.values[[0, -1]].tolist()

    def mean(self) -> Values:
        return float(np.exp(self.log_masses) @ self.values)

    def mean_distance(self, c: float) -> Values:
        return abs(float(np.exp(self.log_masses) @ (self.values - c)))

    def std(self) -> Values:
        return float(np.sqrt(np.exp(self.log_masses) @ (self.values - self.mean()) ** 2))

    def log_density(self, x: Points) -> Array:
        return np.full(x.shape, -np.inf)

    def tails(self, x: Points) -> tuple[Array, Array]:
        below, above = np.exp(self._log_tails[:, count_up_to(self.values, x)])
        return below, above

    def log_tail(self, x: Points, upper: bool) -> Array:
        below, above = self._log_tails[:, count_up_to(self.values, x)]
        return np.asarray(above if upper else below)

    def quantile(self, tail: Array, upper: Array) -> Points:
        below, above = self._log_tails[:, 1:]
        from_below = np.searchsorted(below, np.log(tail) - ROUNDING)
        from_above = np.searchsorted(-above, -np.log(tail) - ROUNDING)
        return Points.of(self.values[np.where(upper, from_above, from_below)])

    def region(self, mass: float = 0.95) -> list[Interval]:
        """The heaviest values, each as an interval of no width."""
        order = np.argsort(-self.log_masses, kind="stable")
        gathered = np.exp(self.log_masses[order]).cumsum()
        needed = 1 + np.searchsorted(gathered, mass * (1 - 10 * ROUNDING))
        return [(x, x) for x in np.sort(self.values[order[:needed]]).tolist()]

    def modes(self) -> tuple[float, ...]:
        heaviest = self.log_masses >= self.log_masses.max() - self.resolution
        return tuple(self.values[heaviest].tolist())

    def grid(self) -> Points:
        return Points.of(np.empty(0))

    def densities(self) -> list[tuple[float, Distribution]]:
        return []

    def log_atoms(self) -> tuple[Array, Array]:
        return self.values, self.log_masses

    def __repr__(self) -> str:
        if len(self.values) > _SHOWN:
            return super().__repr__()
        pairs = (f"{x:.6g}: {p:.4g}" for x, p in zip(*self.atoms(), strict=True))
        return f"PointMasses({{{', '.join(pairs)}}})"

    @cached_property
    def _log_tails(self) -> Array:
        """The log mass of the first k values, and of the rest, for each k."""
        below = np.logaddexp.accumulate(np.append(-np.inf, self.log_masses))
        above = np.flip(np.logaddexp.accumulate(np.append(-np.inf, np.flip(self.log_masses))))
        below[-1] = above[0] = 0
        return np.minimum([below, above], 0)


def count_up_to(values: Array, x: Points, strictly: bool = False) -> Array:
    """How many of the sorted `values` are at or below each point, or `strictly` below it."""
    count = np.searchsorted(values, x.value, side="right")
    if not (x.value == values[count - 1]).any():
        return np.asarray(count)
    # A point may only have been rounded onto the last value that was counted.
    side = x.side(values[np.maximum(count - 1, 0)])
    misses_last = side <= 0 if strictly else side < 0
    return np.where((count > 0) & misses_last, count - 1, count)
