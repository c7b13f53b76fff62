"""Which of several independent quantities is the highest.

    P(j is highest) = ∫ f_j(x) Π_(k≠j) F_k(x) dx

The integrands add up to the density of the maximum. Quadrature resolves that one function, and
its nodes then serve for every j and for the expected maximum.
"""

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
    REACH,
    Batch,
    blocks,
    common_line,
    distinct,
    landmarks,
    log_line_density,
    points_at,
    select,
)

ACCURACY = 1e-8
"""The chances are refused unless they add up to 1 this closely."""

_TOLERANCE = 1e-11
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
    ends = [line.inverse(points_at(d, (-sign * REACH, sign * REACH))) for d in blocks(batch)]
    worst, best = sign * np.column_stack(ends)
    contends = np.flatnonzero(best >= worst.max())
    rivals, counts = blocks(select(batch, contends)), copies[contends]

    def curves(t: Array, _: Array) -> tuple[Array, Array]:
        if not isinstance(many := rivals[0], LogConcave) or not many.shape:
            each = [_log_curves(d, line(t), line, lowest) for d in rivals]
            return tuple(np.stack(each, axis=-1))
        # Of many rivals, most are soon left behind for certain, and need no more work.
        point, rival = np.nonzero(sign * t[:, None] <= best[contends])
        both = np.full((2, len(t), len(contends)), [[[0]], [[-np.inf]]])
        both[:, point, rival] = _log_curves(many[rival], line(t)[point], line, lowest)
        return both[0], both[1]

    wins, expected = _at_point_masses(rivals, counts, lowest)
    if any(d.densities() for d in rivals):
        marks = [sign * line.inverse(landmarks(d)) for d in rivals if not isinstance(d, LogConcave)]
        edges = _edges(np.concatenate([best[contends], *marks]), worst.max(), bool(marks))
        more, panels = _integrate_wins(curves, sign * edges, counts)
        if (mass := more @ counts) > 0:
            wins, expected = (
                wins + more,
                expected + mass * panels.expect(line(panels.nodes).value)[0],
            )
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


def _edges(marks: Array, start: float, keep_all: bool) -> Array:
    """Panels from `start` on, for a maximum whose rivals' CDFs change up to each of the `marks`."""
    marks = marks[np.isfinite(marks)]
    start = max(start, marks.min()) if keep_all else start
    reach = np.unique(marks[marks > start]) - start
    if not keep_all:  # every Beta or Gamma begins by the start, so one edge of each size will do
        reach = reach[::-1][np.unique(np.floor(np.log2(reach[::-1]) / 2), return_index=True)[1]]
    return np.append(start + np.append(0, reach), BENDS.clip(start, start + reach.max(initial=0)))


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
