"""Quadrature for integrands that are costly, such as those that are integrals themselves.

`quadrature.integrate` resolves every tail to full relative precision. Here the error allowed is
a share of the whole integral, and the peak is found before any panel is laid, which takes about
a tenth of the evaluations.
"""

import numpy as np

from ...problems import Array
from .quadrature import EPSILON, NODES, LogIntegrand, Panels, ladder

_MAX_ROUNDS = 60
_MAX_PANELS = 400
"""For each function."""
_LADDER = ladder(7.5, 1e16, 4)


def refine(
    log_f: LogIntegrand,
    owner: Array,
    left: Array,
    right: Array,
    tolerance: float,
    log_floor: float = -np.inf,
) -> Panels:
    """Halve panels until none errs by `tolerance` of its function's integral, or of the floor."""
    panels = _measure(log_f, owner, left, right)
    for _ in range(_MAX_ROUNDS):
        totals = np.maximum(panels.log_integrals(), log_floor)[panels.owner]
        width = panels.right - panels.left
        with np.errstate(all="ignore"):
            doubt = np.maximum(panels.log_mass + np.log(panels.error), _hidden(panels)) - totals
            # A logarithm near −1e12 is itself only good to 1e-4.
            split = doubt > np.log(tolerance + 30 * EPSILON * np.abs(totals))
        split &= width > 1e4 * np.spacing(np.abs(panels.left))
        split &= (np.bincount(panels.owner) < _MAX_PANELS)[panels.owner]
        if not split.any():
            break
        middle = (panels.left + width / 2)[split]
        ends = np.append(panels.left[split], middle), np.append(middle, panels.right[split])
        halves = _measure(log_f, np.tile(panels.owner[split], 2), *ends)
        both = zip(vars(panels[~split]).values(), vars(halves).values(), strict=True)
        panels = Panels(*map(np.concatenate, both))
        panels = panels[np.lexsort((panels.left, panels.owner))]
    return panels


def peak_edges(log_f: LogIntegrand, functions: int, start: Array) -> Array:
    """Edges (functions, edges) around each function's peak, where `start` is too coarse for it."""
    rows = np.arange(functions)
    x = np.broadcast_to(start, (functions, len(start)))
    x, y = _best_three(x, log_f(x, rows[:, None]))
    for _ in range(_MAX_ROUNDS // 2):
        drops = _drops(y)
        steep = drops.max(axis=1) > 8 + 100 * EPSILON * np.abs(y[:, 1])
        active = rows[steep & (x[:, 2] - x[:, 0] > 1e3 * np.spacing(np.abs(x[:, 1])))]
        if not active.size:
            break
        gaps = np.diff(x[active])[..., None] * [0.5, 0.875]
        middle = x[active, 1:2]
        new = np.hstack([middle - gaps[:, 0] * [1, 1 / 7], middle + gaps[:, 1] * [1, 1 / 7]])
        points = np.hstack([x[active], new])
        heights = np.hstack([y[active], log_f(new, active[:, None])])
        order = np.argsort(points, axis=1, kind="stable")
        ordered = (np.take_along_axis(array, order, 1) for array in (points, heights))
        x[active], y[active] = _best_three(*ordered)

    with np.errstate(all="ignore"):
        gaps, drops = np.diff(x), _drops(y)
        slopes = np.nan_to_num(drops / gaps)
        curvature = 2 * slopes.sum(axis=1) / gaps.sum(axis=1)
        at_bound = (gaps == 0).any(axis=1)
        # The first rung takes a normal peak, or a slope against a bound, down by about 30.
        scale = np.where(at_bound, 4 / slopes.sum(axis=1), curvature**-0.5)
        shift = np.where(at_bound, 0, np.nan_to_num(slopes[:, 0] / curvature - gaps[:, 0] / 2))
        return around(x[:, 1] + shift.clip(-gaps[:, 0], gaps[:, 1]), scale)


def around(centre: Array, scale: Array) -> Array:
    """A ladder of edges out from each narrow peak, padded with NaN."""
    reach = np.maximum(np.abs(centre) / 4, 4)[:, None]
    offsets = scale[:, None] * _LADDER
    needed = (np.abs(offsets) < reach) & (7.5 * scale[:, None] < reach)
    return np.where(needed, centre[:, None] + offsets, np.nan)


def cover(log_f: LogIntegrand, edges: Array, tolerance: float, depth: float) -> Panels:
    """Integrate over rows of `edges`, leaving out what lies `depth` below the top.

    Every peak must be on an edge, or wide enough to show at one. NaN edges are ignored.
    """
    edges = np.sort(edges, axis=1)
    owner, column = np.nonzero(np.diff(edges, prepend=-np.inf) > 0)
    x = edges[owner, column]
    y = log_f(x[:, None], owner[:, None])[:, 0]
    first = np.diff(owner, prepend=-1) > 0
    last = np.roll(first, -1)
    before, after = np.where(first, np.inf, np.roll(y, 1)), np.where(last, np.inf, np.roll(y, -1))
    peak = (y > before) & (y > after)

    start = np.flatnonzero(~last)
    owner, left, right = owner[start], x[start], x[start + 1]
    width, groups = np.log(right - left), np.flatnonzero(np.diff(owner, prepend=-1))
    most = np.maximum(y[start], y[start + 1]) + width
    # The ladder around a peak makes its panels' widths a fair guide to their masses.
    top = np.maximum.reduceat(most, groups)[owner]
    with np.errstate(invalid="ignore"):
        kept = most >= top - np.where(peak[start] | peak[start + 1], 100 * depth, depth)
    return refine(log_f, owner[kept], left[kept], right[kept], tolerance)


def _measure(log_f: LogIntegrand, owner: Array, left: Array, right: Array) -> Panels:
    half = (right - left)[:, None] / 2
    x = left[:, None] + half * (1 + NODES)
    # An edge may be a jump in the function: stay on this panel's side of it.
    x[:, [0, -1]] += np.minimum(4e-15 * (1 + np.abs(x[:, [0, -1]])), half / 1000) * [1, -1]
    return Panels.fit(log_f, owner, left, right, x)


def _best_three(x: Array, y: Array) -> tuple[Array, Array]:
    """Each row's highest point with its neighbours. At an end it is its own neighbour."""
    best = np.take_along_axis(x, y.argmax(axis=1)[:, None], 1)
    below, through = (x < best).sum(axis=1), (x <= best).sum(axis=1)
    index = np.column_stack([below - 1, y.argmax(axis=1), through]).clip(0, x.shape[1] - 1)
    return np.take_along_axis(x, index, 1), np.take_along_axis(y, index, 1)


def _drops(y: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(y[:, 1:2] - y[:, ::2], posinf=0))


def _hidden(panels: Panels) -> Array:
    """The log of the mass that a peak between two nodes might hold."""
    values = panels.log_values
    best = values.argmax(axis=1)
    three = np.take_along_axis(values, (best[:, None] + [-1, 0, 1]).clip(0, len(NODES) - 1), 1)
    drop = _drops(three).max(axis=1)
    sharp = (best > 0) & (best < len(NODES) - 1) & (drop > 3)
    return np.where(sharp, three[:, 1] + drop + np.log(panels.right - panels.left), -np.inf)
