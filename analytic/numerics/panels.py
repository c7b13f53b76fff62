"""Piecewise Chebyshev interpolation, which is what quadrature leaves behind.

    f(x) ≈ Σ_k c_k T_k(t),    where t runs from −1 to 1 across each interval, or panel

The series goes through f at Chebyshev's points, and its integral is the Clenshaw-Curtis rule.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from ...problems import Array
from .peaks import LogFunctions
from .special import EPSILON, finite_or_impossible

DEGREE = 24
"""At this degree, one panel fits an exponential that falls by 10 nats with an error of 5e-14."""
NODES = chebyshev.chebpts2(DEGREE + 1)
"""Where a panel's function is evaluated, on [−1, 1]. They include the ends, so no jump hides."""
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE)).T
"""From a panel's values to the coefficients of its series."""
TO_INTEGRAL = chebyshev.chebint(TO_SERIES, lbnd=-1, axis=1)
"""From a panel's values to the coefficients of its integral from −1."""
WEIGHTS = TO_INTEGRAL.sum(axis=1)
"""The Clenshaw-Curtis rule."""
TO_RUNNING = TO_INTEGRAL @ chebyshev.chebvander(NODES, DEGREE + 1).T
"""From a panel's values to its integral up to each node."""


@dataclass(frozen=True)
class Panels:
    """Intervals, in order for each function, with the log of the function at their nodes."""

    row: Array
    """Which function each panel belongs to. Every function has at least one."""
    left: Array
    right: Array
    log_values: Array
    log_mass: Array
    error: Array
    """Each panel's relative error, judged by the last terms of its series."""

    @classmethod
    def measure(cls, log_f: LogFunctions, edges: Array, wanted: Array | bool = True) -> Self:
        """Fit the `wanted` panels between sorted rows of edges, which may end in NaN."""
        wide = (edges[:, 1:] > edges[:, :-1]) & wanted
        wide[:, 0] |= ~wide.any(axis=1)
        return cls.between(log_f, np.nonzero(wide)[0], edges[:, :-1][wide], edges[:, 1:][wide])

    @classmethod
    def between(cls, log_f: LogFunctions, row: Array, left: Array, right: Array) -> Self:
        """Fit the panels with these ends."""
        x = onto_intervals(left, right, NODES)
        # An edge may be a jump in the function, so stay a few doubles inside it.
        most = (right - left) / 2000  # The next node is 1/234 of the panel away.
        x[:, 0] += np.minimum(8 * EPSILON * np.abs(left), most)
        x[:, -1] -= np.minimum(8 * EPSILON * np.abs(right), most)
        with np.errstate(all="ignore"):
            return cls.fit(row, left, right, finite_or_impossible(log_f(x, row[:, None])))

    @classmethod
    def fit(cls, row: Array, left: Array, right: Array, log_values: Array) -> Self:
        """Fit one series to each panel."""
        with np.errstate(all="ignore"):
            top, values = _scaled(log_values)
            area = values @ WEIGHTS
            error = np.abs(values @ TO_SERIES[:, -3:]).sum(axis=1) / np.where(area > 0, area, 1)
            log_mass = top + np.log(area) + np.log((right - left) / 2)
        return cls(row, left, right, log_values, log_mass, error)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    def overwrite(self, chosen: Array, others: Self) -> None:
        """Put other panels in the places of the chosen ones."""
        for name, array in vars(self).items():
            array[chosen] = getattr(others, name)

    @property
    def nodes(self) -> Array:
        """The points at which `log_values` were taken."""
        return onto_intervals(self.left, self.right, NODES)

    def edges(self) -> Array:
        """The ends of each function's panels, as rows padded with NaN."""
        return pad_by_row(self.row, np.column_stack([self.left, self.right]))

    def log_integrals(self) -> Array:
        """The logarithm of each function's integral."""
        starts = self.row.searchsorted(np.arange(self.row[0], self.row[-1] + 1))
        return np.asarray(np.logaddexp.reduceat(self.log_mass, starts))

    def shares(self) -> Array:
        """Each panel's share of its function's integral."""
        with np.errstate(invalid="ignore"):
            return np.asarray(np.exp(self.log_mass - self.log_integrals()[self.row]))

    def errors(self) -> Array:
        """An estimate of each integral's relative error."""
        return np.bincount(self.row, np.fmax(self.shares(), 0) * self.error)

    def weights(self) -> Array:
        """The probability that each node stands for. They sum to 1 for each function."""
        _, values = _scaled(self.log_values)
        weights = values * WEIGHTS
        totals = weights.sum(axis=1)
        return np.asarray(weights * (self.shares() / np.where(totals > 0, totals, 1))[:, None])

    def expect(self, values: Array) -> Array:
        """The expectation, under each normalised function, of `values` given at the nodes."""
        return np.bincount(self.row, (self.weights() * values).sum(axis=1))

    def running_shares(self) -> Array:
        """Each function's share below each of its nodes."""
        weights = np.nan_to_num(self.weights())
        masses = np.nan_to_num(pad_by_row(self.row, weights.sum(axis=1, keepdims=True)))
        before = np.column_stack([np.zeros(len(masses)), masses.cumsum(axis=1)])
        within = (weights / WEIGHTS) @ TO_RUNNING
        return np.asarray(before[self.row, _place_in_row(self.row), None] + within)

    def mass_below(self, cuts: Array) -> Array:
        """Each function's share below each of its row of `cuts`, which must be among its edges."""
        below = self.shares()[:, None] * (self.right[:, None] <= cuts[self.row])
        return np.column_stack([np.bincount(self.row, column) for column in below.T])


def pad_by_row(row: Array, items: Array) -> Array:
    """The `items` of each function side by side, padded with NaN. `row` is sorted."""
    place = _place_in_row(row)
    padded = np.full((row[-1] + 1, place.max() + 1, items.shape[1]), np.nan)
    padded[row, place] = items
    return padded.reshape(len(padded), -1)


def _place_in_row(row: Array) -> Array:
    """For each entry of the sorted `row`, how many equal ones come before it."""
    return np.asarray(np.arange(len(row)) - np.searchsorted(row, row))


def _scaled(log_values: Array) -> tuple[Array, Array]:
    """Each panel's highest log value, and its values as fractions of that."""
    top = log_values.max(axis=1)
    return top, np.exp(log_values - np.where(np.isfinite(top), top, 0)[:, None])


def onto_intervals(left: Array, right: Array, nodes: Array) -> Array:
    """`nodes` on [−1, 1], moved onto each interval."""
    return np.asarray(left[:, None] * ((1 - nodes) / 2) + right[:, None] * ((1 + nodes) / 2))
