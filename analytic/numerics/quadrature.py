"""Adaptive quadrature of many functions at once, given their logarithms.

The line is cut into panels, and a panel is split until a Chebyshev series fits the function on
it. A peak that falls between the nodes still shows as a local maximum of the logarithm, and is
followed down until it is resolved. SciPy's `quad_vec` and `cubature` share one set of panels
among all functions, and underflow where these are needed most.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .panels import Panels, spread
from .peaks import LogFunctions
from .special import EPSILON, finite_or_impossible

_PARTS = 3
_MAX_ROUNDS = 250
_MAX_NEW_PANELS = 6000
_MAX_NEW_PANELS_EACH = 600
"""A function is given up as too rough after this many panels: the first limit is for one alone."""
_UNRESOLVED = 1e-3
"""A panel with a larger error than this may hide a peak, and is not merely noisy."""
_MARGIN = 5
"""How far, in logs, a panel must fall short of mattering before it is skipped unseen."""


def integrate(
    log_f: LogFunctions,
    edges: ArrayLike,
    *,
    tolerance: float = 1e-11,
    depth: float = 0.0,
    log_floor: float = -np.inf,
    skip: bool = False,
    max_new_panels: int | None = None,
) -> Panels:
    """Integrate exp(`log_f`), one function for each row of `edges`.

    Parameters
    ----------
    log_f
        The functions. NaN counts as −inf.
    edges
        The ends of the first panels, in any order. NaN is ignored, so rows may differ in length.
    tolerance
        The error allowed in each panel, as a share of the whole integral. A function's own
        rounding noise is allowed where it is larger; `Panels.errors` reports it.
    depth
        Tails down to exp(−depth) of the integral are also found to the relative `tolerance`.
    log_floor
        An integral with a smaller logarithm is needed only as accurately as one of this size.
    skip
        Leave out panels that are negligible at both ends. Every peak must then show at an edge.
    max_new_panels
        For each function. By default it is enough for some dozens of kinks.

    Returns
    -------
    Panels

    Examples
    --------
    >>> panels = integrate(lambda x, row: -(row + 1) * x, [[0, 50], [0, 50]])
    >>> np.exp(panels.log_integrals()).round(12)
    array([1. , 0.5])
    """
    ends = np.sort(np.atleast_2d(np.asarray(edges, float)), axis=1)
    wanted = _may_matter(log_f, ends, depth - np.log(tolerance) + _MARGIN) if skip else True
    panels = Panels.measure(log_f, ends, wanted)
    if max_new_panels is None:
        max_new_panels = max(_MAX_NEW_PANELS // len(ends), _MAX_NEW_PANELS_EACH)
    budget = np.bincount(panels.row) + max_new_panels
    noise = np.zeros(len(panels.row))
    for _ in range(_MAX_ROUNDS):
        split = _unresolved(panels, noise, tolerance, depth, log_floor)
        split &= (np.bincount(panels.row) < budget)[panels.row]
        if not split.any():
            break
        cuts = spread(panels.left[split], panels.right[split], np.linspace(-1, 1, _PARTS + 1))
        rows = np.repeat(panels.row[split], _PARTS)
        parts = Panels.between(log_f, rows, cuts[:, :-1].ravel(), cuts[:, 1:].ravel())
        # A kink spoils one part, but noise spoils all parts as much as it did the whole.
        before, after = panels.error[split], parts.error.reshape(-1, _PARTS).min(axis=1)
        noise[split] = np.where((before < _UNRESOLVED) & (after > before / 15), 30 * after, 0)
        copies = np.repeat(np.arange(len(split)), np.where(split, _PARTS, 1))
        noise, panels = noise[copies], panels[copies]
        for whole, new in zip(vars(panels).values(), vars(parts).values(), strict=True):
            whole[split[copies]] = new
    return panels


def ladder(smallest: float, largest: float, ratio: float) -> Array:
    """Zero, and offsets on both sides of it that grow by `ratio` until they pass `largest`."""
    steps = smallest * ratio ** np.arange(np.ceil(np.log(largest / smallest) / np.log(ratio)) + 1)
    return np.concatenate([-steps[::-1], [0.0], steps])


def _may_matter(log_f: LogFunctions, edges: Array, depth: float) -> Array:
    """Which panels, judged by their ends, may hold exp(−`depth`) of the heaviest one's mass."""
    row, column = np.nonzero(~np.isnan(edges))
    y = np.full(edges.shape, -np.inf)
    with np.errstate(all="ignore"):
        y[row, column] = finite_or_impossible(log_f(edges[row, column, None], row[:, None]))[:, 0]
        most = finite_or_impossible(np.maximum(y[:, 1:], y[:, :-1]) + np.log(np.diff(edges)))
    return np.asarray(most > most.max(axis=1, keepdims=True) - depth)


def _unresolved(
    panels: Panels, noise: Array, tolerance: float, depth: float, log_floor: float
) -> Array:
    """Which panels fit too badly, for the mass that they hold or may hide."""
    values, width = panels.log_values, panels.right - panels.left
    with np.errstate(all="ignore"):
        top = values.max(axis=1)
        rounding = 8 * EPSILON * np.abs(top)  # a logarithm near −1e12 is only good to 1e-3
        misses = panels.error > tolerance + noise + np.minimum(rounding, 0.01)
        varies = top - values.min(axis=1) > 8 * rounding
        divisible = width > 64 * EPSILON * np.maximum(np.abs(panels.left), 1e-30)
        rough = misses & varies & divisible
        totals = np.maximum(panels.log_integrals(), log_floor)
        allowed = totals[panels.row] - depth + np.log(tolerance)
        split = rough & (panels.log_mass + np.log(panels.error) > allowed)
        if (low := np.flatnonzero(rough & ~split & (panels.error > _UNRESOLVED))).size:
            split[low] = _hidden_height(panels, low) + np.log(width[low]) > allowed[low]
    return np.asarray(split)


def _hidden_height(panels: Panels, chosen: Array) -> Array:
    """How high the function may rise between the nodes, beside a local maximum."""

    def beyond(step: int, node: int) -> Array:
        neighbour = (chosen + step) % len(panels.row)
        adjacent = (panels.row[neighbour] == panels.row[chosen]) & (neighbour == chosen + step)
        return np.where(adjacent, panels.log_values[neighbour, node], np.inf)

    values = panels.log_values[chosen]
    padded = np.column_stack([beyond(-1, -2), values, beyond(1, 1)])
    drops = np.stack([values - padded[:, :-2], values - padded[:, 2:]])
    is_peak = (drops >= 0).all(axis=0)
    steepest = np.where(np.isfinite(drops), drops, 0).max(axis=0)
    return np.asarray(np.where(is_peak, values + 4 * steepest, -np.inf).max(axis=1))
