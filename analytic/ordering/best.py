"""Which of several independent quantities is the highest.

    P(j is highest) = ∫ f_j(x) Π_(k≠j) F_k(x) dx

The integrands add up to the density of the maximum. Quadrature resolves that one function, and
its nodes then serve for every j and for the expected maximum.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import Distribution
from ..distributions.log_concave import LogConcave
from ..numerics import Panels, Points, Transform, integrate
from ..numerics.panels import WEIGHTS
from ..numerics.special import log, log_probability
from .batch import (
    BENDS,
    Batch,
    blocks,
    common_line,
    distinct,
    landmarks,
    log_line_density,
    select,
)

ACCURACY = 1e-8
"""The chances are refused unless they add up to 1 this closely."""

_TOLERANCE = 1e-11
_FIRST_CUTS = 0, 0.3, 0.47, 0.62, 0.79, 1
"""Shares of the range. On these panels, the maximum of a few bells needs no second round."""
_SHORT = 16
"""Over a range of logits or logs no longer than this, those panels also resolve x itself."""
_LOG_NEGLIGIBLE = -700
"""A floor under log F, so that a CDF of 0 can be divided out of the product again."""
_VALUES_AT_A_TIME = 500_000
"""This bounds the memory, however many distributions there are."""

Curves = Callable[[Array, Array], tuple[Array, Array]]
"""From a vector of points and each one's row: log F and log f, with a column for each quantity."""


def p_best(batch: Batch, lowest: bool = False) -> Array:
    """The probability that each quantity is the highest, or the lowest. See `best_of`."""
    return best_of(batch, lowest)[0]


def best_of(batch: Batch, lowest: bool = False) -> tuple[Array, float]:
    """Each quantity's probability of being the best, and the expected value of the best.

    Quantities that tie at a point mass share it equally.

    Raises
    ------
    NoExactAnswer
        If a density is too narrow or too rough to be integrated to `ACCURACY`.

    Examples
    --------
    >>> from obverse.analytic.distributions import Beta
    >>> chances, highest = best_of(Beta([1, 2], [2, 1]))
    >>> print(chances.round(4), round(highest, 4))
    [0.1667 0.8333] 0.7
    """
    batch, _, kind = distinct(batch)
    copies = np.bincount(kind).astype(float)
    line, sign = common_line(blocks(batch)), -1 if lowest else 1
    ends = sign * np.column_stack([line.inverse(d.extent()) for d in blocks(batch)])
    start, best = ends.min(axis=0).max(), ends.max(axis=0)
    contends = np.flatnonzero(best >= start)
    rivals, counts, best = select(batch, contends), copies[contends], best[contends]

    def curves(t: Array, _: Array) -> tuple[Array, Array]:
        if not isinstance(rivals, LogConcave):
            log_cdf, log_pdf = np.stack([_log_curves(d, line(t), line, lowest) for d in rivals], -1)
            return log_cdf, log_pdf
        # Of many rivals, most are soon left behind for certain, and need no more work.
        point, rival = np.nonzero(sign * t[:, None] <= best)
        both = np.full((2, len(t), len(best)), [[[0]], [[-np.inf]]])
        both[:, point, rival] = _log_curves(rivals[rival], line(t[point]), line, lowest)
        return both[0], both[1]

    if isinstance(rivals, LogConcave):
        wins, expected, edges = np.zeros(len(counts)), 0.0, _smooth_edges(start, best)
    else:
        wins, expected = _at_point_masses(rivals, counts, lowest)
        marks = np.concatenate([best, *(sign * line.inverse(landmarks(d)) for d in rivals)])
        edges = _every_edge(start, marks)
    if any(d.densities() for d in blocks(rivals)):
        more, panels = _integrate_wins(curves, sign * edges, counts)
        moments = (np.exp(panels.log_values) * line.from_nearest_end(panels.nodes).value) @ WEIGHTS
        wins, expected = wins + more, expected + (panels.right - panels.left) / 2 @ moments
    if not (error := abs(wins @ counts - 1)) < ACCURACY:
        raise NoExactAnswer(
            f"the chances of being best cannot be integrated to {ACCURACY:g} (error {error:.1g}): "
            "a posterior is too narrow or too rough. Estimate them from rvs()."
        )
    chances = np.zeros(len(copies))
    chances[contends] = wins / (wins @ counts)
    return chances[kind], float(expected / (wins @ counts))


def _log_curves(d: Distribution, x: Points, line: Transform, lowest: bool) -> Array:
    """The log probability of being beaten by each point, and the log density there."""
    tails = d.tails(x)
    return np.array(
        [log_probability(tails[lowest], tails[not lowest]), log_line_density(d, x, line)]
    )


def _smooth_edges(start: float, ends: Array) -> Array:
    """Panels for Betas or Gammas, which all begin by `start`: one edge of each size will do."""
    longest = ends.max() - start
    sizes = {math.floor(math.log(size, 4)) for size in longest / (ends[ends > start] - start)}
    shares = np.array([*_FIRST_CUTS, *(4.0**-size for size in sizes if size > 1)])
    edges = start + longest * shares
    return np.append(edges, BENDS.clip(start, start + longest)) if longest > _SHORT else edges


def _every_edge(start: float, marks: Array) -> Array:
    """Panels from `start` on, for any rivals, whose CDFs are smooth between the `marks`."""
    marks = marks[np.isfinite(marks)]
    if not marks.size:
        return marks
    return np.append(marks, BENDS).clip(max(start, marks.min()), max(start, marks.max()))


def _at_point_masses(
    parts: Sequence[Distribution], copies: Array, lowest: bool
) -> tuple[Array, float]:
    """The chances of winning at a point mass, and their part of the expected best.

    Settling a tie by lot spreads each point over a unit interval, on which every CDF is straight.
    """
    values = np.unique(np.concatenate([d.atoms()[0] for d in parts]))
    if not values.size:
        return np.zeros(len(copies)), 0.0
    tied = np.zeros((len(values), len(parts)))
    for column, d in enumerate(parts):
        tied[np.searchsorted(values, d.atoms()[0]), column] = d.atoms()[1]
    tails = np.column_stack([d.tails(Points.of(values))[lowest] for d in parts])
    beaten = tails if lowest else np.maximum(tails - tied, 0)

    def curves(lot: Array, point: Array) -> tuple[Array, Array]:
        return log(beaten[point] + lot[:, None] * tied[point]), log(tied[point])

    wins, panels = _integrate_wins(curves, np.tile([0.0, 1.0], (len(values), 1)), copies)
    return wins, float(np.exp(panels.log_integrals()) @ values)


def _integrate_wins(curves: Curves, edges: Array, copies: Array) -> tuple[Array, Panels]:
    """∫ f_j Π_(k≠j) F_k for each j, over all rows of `edges`; and the density of the maximum."""
    wins: dict[tuple[int, float], Array] = {}

    def log_total(x: Array, row: Array) -> Array:
        totals, step = [], max(_VALUES_AT_A_TIME // (len(WEIGHTS) * len(copies)), 1)
        for first in range(0, len(x), step):
            nodes, rows = x[first : first + step], row[first : first + step, 0]
            log_cdf, log_pdf = curves(nodes.ravel(), rows.repeat(len(WEIGHTS)))
            log_cdf = np.maximum(log_cdf, _LOG_NEGLIGIBLE)
            f = np.exp(log_pdf - log_cdf + (log_cdf @ copies)[:, None]).reshape(*nodes.shape, -1)
            # Any of these panels may be a final one. Its first inner node tells it from the rest.
            wins.update(zip(zip(rows, nodes[:, 1], strict=True), WEIGHTS @ f, strict=True))
            totals.append(f @ copies)
        return log(np.concatenate(totals))

    panels = integrate(log_total, edges, tolerance=_TOLERANCE, log_floor=0)
    final = [wins[key] for key in zip(panels.row, panels.nodes[:, 1], strict=True)]
    return (panels.right - panels.left) / 2 @ final, panels
