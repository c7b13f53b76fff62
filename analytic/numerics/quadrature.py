"""Adaptive quadrature of many functions at once, given their logarithms.

The line is cut into panels, and a panel is split until a Chebyshev series fits the function on
it. A peak that falls between the nodes still shows as a local maximum of the logarithm, and is
followed down until it is resolved, so no scale has to be known in advance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from ...problems import Array

DEGREE = 24
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE)).T
TO_INTEGRAL = chebyshev.chebint(TO_SERIES, lbnd=-1, axis=1)
WEIGHTS = TO_INTEGRAL.sum(axis=1)

EPSILON = float(np.finfo(float).eps)
_PARTS = 4
_MAX_ROUNDS = 250
_MAX_NEW_PANELS = 4000
"""For each function, on average."""

LogIntegrand = Callable[[Array, Array], Array]
"""Takes points (panels, nodes) and which function each panel belongs to (panels, 1)."""


@dataclass(frozen=True)
class Panels:
    """Adjacent intervals, in order for each function, with log values at their nodes."""

    owner: Array
    left: Array
    right: Array
    log_values: Array
    log_mass: Array
    error: Array
    """Each panel's relative error."""

    @classmethod
    def fit(cls, log_f: LogIntegrand, owner: Array, left: Array, right: Array, x: Array) -> Self:
        """Fit one Chebyshev series to each panel, from the function at its nodes `x`."""
        with np.errstate(all="ignore"):
            log_values = np.array(log_f(x, owner[:, None]), dtype=float)
            top, values = scaled(log_values)
            area = values @ WEIGHTS
            error = np.abs(values @ TO_SERIES[:, -3:]).sum(axis=1) / np.where(area > 0, area, 1)
            log_mass = top + np.log(area) + np.log((right - left) / 2)
        return cls(owner, left, right, log_values, log_mass, error)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    @property
    def nodes(self) -> Array:
        """The points at which `log_values` were taken."""
        return _nodes(self.left, self.right)

    def log_integrals(self) -> Array:
        """The logarithm of each function's integral."""
        starts = np.flatnonzero(np.append(True, self.owner[1:] != self.owner[:-1]))
        return np.asarray(np.logaddexp.reduceat(self.log_mass, starts))

    def shares(self) -> Array:
        """Each panel's share of its function's integral."""
        with np.errstate(invalid="ignore"):
            return np.asarray(np.exp(self.log_mass - self.log_integrals()[self.owner]))

    def errors(self) -> Array:
        """An estimate of each integral's relative error."""
        return np.bincount(self.owner, np.fmax(self.shares(), 0) * self.error)


def integrate(
    log_f: LogIntegrand, edges: Array, *, tolerance: float = 1e-11, depth: float = 100
) -> Panels:
    """Integrate exp(`log_f`), one function for each row of increasing `edges`.

    Every panel that holds more than exp(−`depth`) of its function's integral is fitted to the
    relative `tolerance`, or to the function's own rounding noise where that is larger.
    """
    edges = np.atleast_2d(edges)
    wide = edges[:, 1:] > edges[:, :-1]
    panels = _measure(log_f, np.nonzero(wide)[0], edges[:, :-1][wide], edges[:, 1:][wide])
    budget = len(panels.owner) + _MAX_NEW_PANELS * len(edges)
    noise = np.zeros(len(panels.owner))
    for _ in range(_MAX_ROUNDS):
        split = _needs_splitting(panels, tolerance + noise, depth)
        if not split.any() or len(split) > budget:
            break
        cuts = _nodes(panels.left[split], panels.right[split], np.linspace(-1, 1, _PARTS + 1))
        owner = np.repeat(panels.owner[split], _PARTS)
        parts = _measure(log_f, owner, cuts[:, :-1].ravel(), cuts[:, 1:].ravel())
        # A kink spoils one part, but noise spoils all parts as much as it did the whole.
        before, after = panels.error[split], parts.error.reshape(-1, _PARTS).min(axis=1)
        noise[split] = np.where((before < 1e-3) & (after > before / 30), 30 * after, 0)
        copies = np.repeat(np.arange(len(split)), np.where(split, _PARTS, 1))
        noise, panels = noise[copies], panels[copies]
        for whole, new in zip(vars(panels).values(), vars(parts).values(), strict=True):
            whole[split[copies]] = new
    return panels


def ladder(smallest: float, largest: float, ratio: float) -> Array:
    """Zero, and offsets on both sides of it that grow by `ratio` until they pass `largest`."""
    steps = smallest * ratio ** np.arange(np.ceil(np.log(largest / smallest) / np.log(ratio)) + 1)
    return np.concatenate([-steps[::-1], [0.0], steps])


def scaled(log_values: Array) -> tuple[Array, Array]:
    """Each panel's highest log value, and its values as fractions of that."""
    top = log_values.max(axis=1)
    return top, np.exp(log_values - np.where(np.isfinite(top), top, 0)[:, None])


def _nodes(left: Array, right: Array, nodes: Array = NODES) -> Array:
    return np.asarray(left[:, None] * ((1 - nodes) / 2) + right[:, None] * ((1 + nodes) / 2))


def _measure(log_f: LogIntegrand, owner: Array, left: Array, right: Array) -> Panels:
    return Panels.fit(log_f, owner, left, right, _nodes(left, right))


def _needs_splitting(panels: Panels, tolerance: Array, depth: float) -> Array:
    values, width = panels.log_values, panels.right - panels.left
    with np.errstate(all="ignore"):
        top = values.max(axis=1)
        rounding = 8 * EPSILON * np.abs(top)
        split = (
            (panels.error > tolerance + np.minimum(rounding, 0.01))
            & (top - values.min(axis=1) > 8 * rounding)
            & (width > 64 * EPSILON * np.maximum(np.abs(panels.left), 1e-30))
        )
        floor = panels.log_integrals()[panels.owner] - depth - np.log(width)
        low = np.flatnonzero(split & (top < floor))
        split[low] = _hidden_height(panels, low) > floor[low]
    return np.asarray(split)


def _hidden_height(panels: Panels, chosen: Array) -> Array:
    """How high the function may rise between the nodes, beside a local maximum."""

    def beyond(step: int, node: int) -> Array:
        neighbour = (chosen + step) % len(panels.owner)
        adjacent = (panels.owner[neighbour] == panels.owner[chosen]) & (neighbour == chosen + step)
        return np.where(adjacent, panels.log_values[neighbour, node], np.inf)

    values = panels.log_values[chosen]
    padded = np.column_stack([beyond(-1, -2), values, beyond(1, 1)])
    drops = np.stack([values - padded[:, :-2], values - padded[:, 2:]])
    is_peak = (drops >= 0).all(axis=0)
    steepest = np.where(np.isfinite(drops), drops, 0).max(axis=0)
    return np.asarray(np.where(is_peak, values + 4 * steepest, -np.inf).max(axis=1))
