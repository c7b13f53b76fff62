"""Adaptive Clenshaw-Curtis quadrature of many functions at once, given their logarithms.

    ∫ f(x) dx ≈ Σ over panels of the integral of f's Chebyshev interpolant on each

A panel's error is judged by the last coefficients of its series. It is split until that error,
times its mass, is a small share of the whole integral. A peak that falls between the nodes still
shows as a local maximum of the logarithm, and is followed down until it is resolved.

SciPy's `quad_vec` and `cubature` share one set of panels among all functions, and underflow where
these are needed most.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .panels import Panels, onto_intervals
from .peaks import LogFunctions
from .special import EPSILON, finite_or_impossible

_PARTS = 3
"""A panel is split in three, so that a kink on the border of two parts still leaves one smooth."""
_MAX_ROUNDS = 250
"""Enough to close in on one point from a panel 1e13 wide to one of 1e-100: 3²⁵⁰ is 1e119."""
_MAX_NEW_PANELS = 6000
_MAX_NEW_PANELS_EACH = 600
"""Limits on work: a function is given up as too rough after this many new panels. The first is
shared among all the functions, but each gets at least the second. A jump takes 2 panels for each
factor of 3 in the tolerance, so about 46 at 1e-11."""
_UNRESOLVED = 1e-3
"""A panel with a larger error than this may hide a peak, and is not merely noisy."""
_SMOOTH_GAIN = 15
"""Splitting divides the error of a smooth part by up to 3²⁴, and that of noise by nothing. A gain
under this is put down to noise."""
SKIP_MARGIN = 5
"""A panel is skipped only if it is under exp(−5) = 1/148 of the tolerance, so that all the skipped
ones together stay within it."""


def integrate(
    log_f: LogFunctions,
    edges: ArrayLike,
    *,
    tolerance: float | Array = 1e-11,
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
        The error allowed in each panel, as a share of the whole integral, for all functions or
        for each. Rounding noise is allowed where it is larger; `Panels.errors` reports it.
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
    tolerances = np.full(len(ends), tolerance)
    wanted = _may_matter(log_f, ends, depth - np.log(tolerances) + SKIP_MARGIN) if skip else True
    panels = Panels.measure(log_f, ends, wanted)
    if max_new_panels is None:
        max_new_panels = max(_MAX_NEW_PANELS // len(ends), _MAX_NEW_PANELS_EACH)
    budget = np.bincount(panels.row) + max_new_panels
    noise = np.zeros(len(panels.row))
    for _ in range(_MAX_ROUNDS):
        split = _unresolved(panels, noise, tolerances[panels.row], depth, log_floor)
        split &= (np.bincount(panels.row) < budget)[panels.row]
        if not split.any():
            break
        parts = _parts(log_f, panels[split])
        noise[split] = _noise(panels.error[split], parts.error.reshape(-1, _PARTS))
        # Each panel that was split is repeated, and its copies are overwritten with its parts.
        copies = np.repeat(np.arange(len(split)), np.where(split, _PARTS, 1))
        noise, panels = noise[copies], panels[copies]
        panels.overwrite(split[copies], parts)
    return panels


def geometric_grid(smallest: float, largest: float, ratio: float) -> Array:
    """Zero, and offsets on both sides of it that grow by `ratio` until they pass `largest`."""
    last_power = np.ceil(np.log(largest / smallest) / np.log(ratio))
    steps = smallest * ratio ** np.arange(last_power + 1)
    return np.concatenate([-steps[::-1], [0.0], steps])


def _parts(log_f: LogFunctions, panels: Panels) -> Panels:
    """Each panel's equal parts, in order."""
    cuts = onto_intervals(panels.left, panels.right, np.linspace(-1, 1, _PARTS + 1))
    rows = np.repeat(panels.row, _PARTS)
    return Panels.between(log_f, rows, cuts[:, :-1].ravel(), cuts[:, 1:].ravel())


def _noise(error: Array, errors_of_parts: Array) -> Array:
    """The error to put down to rounding in each split panel, or 0.

    A kink spoils one part, but noise spoils all parts as much as it did the whole.
    """
    best = errors_of_parts.min(axis=1)
    is_noise = (error < _UNRESOLVED) & (best > error / _SMOOTH_GAIN)
    return np.where(is_noise, 2 * _SMOOTH_GAIN * best, 0)


def _may_matter(log_f: LogFunctions, edges: Array, depth: Array) -> Array:
    """Which panels, judged by their ends, may hold exp(−`depth`) of the heaviest one's mass."""
    row, column = np.nonzero(~np.isnan(edges))
    heights = np.full(edges.shape, -np.inf)
    with np.errstate(all="ignore"):
        values = log_f(edges[row, column, None], row[:, None])[:, 0]
        heights[row, column] = finite_or_impossible(values)
        higher_end = np.maximum(heights[:, 1:], heights[:, :-1])
        log_bounds = finite_or_impossible(higher_end + np.log(np.diff(edges)))
    log_least = log_bounds.max(axis=1) - depth
    return np.asarray(log_bounds > log_least[:, None])


def _unresolved(
    panels: Panels, noise: Array, tolerance: Array, depth: float, log_floor: float
) -> Array:
    """Which panels fit too badly, for the mass that they hold or may hide."""
    with np.errstate(all="ignore"):
        rough = _is_rough(panels, tolerance + noise)
        log_totals = np.maximum(panels.log_integrals(), log_floor)
        log_allowed = log_totals[panels.row] - depth + np.log(tolerance)
        split = rough & (panels.log_mass + np.log(panels.error) > log_allowed)
        # A panel that seems too light to matter may have a narrow peak between its nodes.
        suspects = np.flatnonzero(rough & ~split & (panels.error > _UNRESOLVED))
        if suspects.size:
            log_widths = np.log(panels.right[suspects] - panels.left[suspects])
            split[suspects] = _hidden_height(panels, suspects) + log_widths > log_allowed[suspects]
    return np.asarray(split)


def _is_rough(panels: Panels, allowed: Array) -> Array:
    """Which panels miss the relative error `allowed`, and could do better if they were split."""
    top = panels.log_values.max(axis=1)
    # The absolute rounding of a logarithm is the relative error of the value: 2e-3 near −1e12.
    rounding = 8 * EPSILON * np.abs(top)
    misses = panels.error > allowed + np.minimum(rounding, 0.01)
    varies = top - panels.log_values.min(axis=1) > 8 * rounding
    # A narrower panel has too few doubles for the nodes of its parts.
    least_width = 64 * EPSILON * np.maximum(np.abs(panels.left), 1e-30)
    divisible = panels.right - panels.left > least_width
    return np.asarray(misses & varies & divisible)


def _hidden_height(panels: Panels, chosen: Array) -> Array:
    """How high the log of the function may rise between the nodes, beside a local maximum."""

    def node_of_neighbour(step: int, node: int) -> Array:
        """+inf where there is no neighbour, so that the end of a row is no maximum."""
        neighbour = (chosen + step).clip(0, len(panels.row) - 1)
        exists = (neighbour != chosen) & (panels.row[neighbour] == panels.row[chosen])
        return np.where(exists, panels.log_values[neighbour, node], np.inf)

    # Adjacent panels share an end, so the next distinct node is the neighbour's second.
    values = panels.log_values[chosen]
    before, after = node_of_neighbour(step=-1, node=-2), node_of_neighbour(step=1, node=1)
    padded = np.column_stack([before, values, after])
    drops = np.stack([values - padded[:, :-2], values - padded[:, 2:]])
    is_peak = (drops >= 0).all(axis=0)
    steepest = np.where(np.isfinite(drops), drops, 0).max(axis=0)
    # A concave peak rises by at most the steeper drop times the ratio of the two gaps between
    # the nodes, which for Chebyshev's nodes is at most 3. The 4 leaves a margin.
    return np.asarray(np.where(is_peak, values + 4 * steepest, -np.inf).max(axis=1))
