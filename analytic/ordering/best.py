"""Which of several independent quantities is the highest, by adaptive quadrature.

    P(j is highest) = ∫ f_j(x) Π_(k≠j) F_k(x) dx

The integrands add up to the density of the maximum. Quadrature resolves that one function, and
its nodes then serve for every j and for the expected maximum. For the lowest, 1 − F takes the
place of F. The integral runs over t, the logit or the logarithm of x.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import Distribution, LogConcave
from ..numerics import Panels, Points, integrate
from ..numerics.panels import WEIGHTS
from ..numerics.special import log, log_probability
from .batch import (
    CENTRAL_EDGES,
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
"""Of each panel, so that a thousand of them are within `ACCURACY`."""
_FIRST_CUTS = (0, 0.3, 0.47, 0.62, 0.79, 1)
"""Shares of the range. On these panels, the maximum of a few normals needs no refinement."""
_SHORT_RANGE = 16
"""Over a range of t no longer than this, those panels also resolve x itself, as the expected
maximum needs. The map from t to x bends on a scale of 1, and a panel has 25 nodes."""
_LOG_FLOOR = -700
"""A floor under log F, just short of underflow, so that a CDF of 0 can be divided out again."""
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
    >>> from obverse.analytic.distributions import BetaDistribution
    >>> chances, highest = best_of(BetaDistribution([1, 2], [2, 1]))
    >>> print(chances.round(4), round(highest, 4))
    [0.1667 0.8333] 0.7
    """
    unique = distinct(batch)
    copies = np.bincount(unique.inverse).astype(float)
    rivals = _Rivals(unique.batch, lowest)
    rival_copies = copies[rivals.indices]

    wins, expected = _at_point_masses(blocks(rivals.batch), rival_copies, lowest)
    if any(d.densities() for d in blocks(rivals.batch)):
        smooth_wins, maximum = _integrate_wins(rivals.log_curves, rivals.edges(), rival_copies)
        wins = wins + smooth_wins
        x = rivals.line.from_nearest_end(maximum.nodes).value
        expected += float(_sum_over_panels(maximum, (x * np.exp(maximum.log_values)) @ WEIGHTS))

    total = wins @ rival_copies
    if not abs(total - 1) < ACCURACY:
        raise NoExactAnswer(
            f"the chances of being best cannot be integrated to {ACCURACY:g} (error "
            f"{abs(total - 1):.1g}): a posterior is too narrow or too rough. Estimate them from "
            "rvs()."
        )
    chances = np.zeros(len(copies))
    chances[rivals.indices] = wins / total
    return chances[unique.inverse], float(expected / total)


class _Rivals:
    """The quantities that have any chance of being the best.

    Their ranges are held in s, which is t, or −t if the lowest is the best. So a high s is good.
    """

    def __init__(self, batch: Batch, lowest: bool) -> None:
        self.line, self._lowest = common_line(blocks(batch)), lowest
        self._sign = -1 if lowest else 1
        ranges = [self._s_of(d.extent()) for d in blocks(batch)]
        least, most = np.sort(np.column_stack(ranges), axis=0)
        self._floor = least.max()
        """Some quantity is sure to reach this s, so the integral starts here."""
        self.indices = np.flatnonzero(most >= self._floor)
        self.batch = select(batch, self.indices)
        self._ceilings = most[self.indices]
        """The highest s that each rival can reach."""

    def log_curves(self, t: Array, _: Array) -> tuple[Array, Array]:
        """The log probability that t beats each rival, and that rival's log density at t."""
        log_beaten = np.zeros((len(t), len(self.indices)))
        log_density = np.full(log_beaten.shape, -np.inf)
        if isinstance(self.batch, LogConcave):
            # Most of many rivals are soon beaten for certain. Leaving those out halves the time.
            point, rival = np.nonzero(self._sign * t[:, None] <= self._ceilings)
            found = self._log_curves_of(self.batch[rival], t[point])
            log_beaten[point, rival], log_density[point, rival] = found
        else:
            for index, each in enumerate(self.batch):
                log_beaten[:, index], log_density[:, index] = self._log_curves_of(each, t)
        return log_beaten, log_density

    def edges(self) -> Array:
        """The values of t at which the first panels end."""
        if isinstance(self.batch, LogConcave):
            return self._sign * self._edges_by_scale()
        s = np.concatenate([self._ceilings, *(self._s_of(landmarks(d)) for d in self.batch)])
        s = s[np.isfinite(s)]
        low, high = max(self._floor, s.min()), max(self._floor, s.max())
        return np.asarray(self._sign * np.append(s, CENTRAL_EDGES).clip(low, high))

    def _edges_by_scale(self) -> Array:
        """Edges in s for Betas or Gammas, however many there are.

        Each has one smooth peak, and a range that starts at or below the floor. So rivals whose
        ranges above the floor are within a factor of 4 in length can share their panels.
        """
        lengths = self._ceilings[self._ceilings > self._floor] - self._floor
        longest = lengths.max()
        powers = {math.floor(math.log(ratio, 4)) for ratio in longest / lengths}
        shares = [*_FIRST_CUTS, *(4.0**-power for power in powers if power > 1)]
        edges = self._floor + longest * np.array(shares)
        if longest <= _SHORT_RANGE:
            return np.asarray(edges)
        return np.append(edges, CENTRAL_EDGES.clip(self._floor, self._floor + longest))

    def _s_of(self, x: Points) -> Array:
        return self._sign * self.line.inverse(x)

    def _log_curves_of(self, d: Distribution, t: Array) -> tuple[Array, Array]:
        x = self.line(t)
        below, above = d.tails(x)
        beaten, unbeaten = (above, below) if self._lowest else (below, above)
        return log_probability(beaten, unbeaten), log_line_density(d, x, self.line)


def _at_point_masses(
    parts: Sequence[Distribution], copies: Array, lowest: bool
) -> tuple[Array, float]:
    """The chances of winning at a point mass, and their part of the expected best.

    A tie is settled by a uniform lot u for each quantity. So at each point the same integral runs
    over u from 0 to 1, with F(u) = P(beaten outright) + u P(tied), and f(u) = P(tied).
    """
    values = np.unique(np.concatenate([d.atoms()[0] for d in parts]))
    if not values.size:
        return np.zeros(len(copies)), 0.0
    tied, beaten = np.zeros((2, len(values), len(parts)))
    for column, d in enumerate(parts):
        own_values, masses = d.atoms()
        tied[np.searchsorted(values, own_values), column] = masses
        at_most, above = d.tails(Points.of(values))
        beaten[:, column] = above if lowest else np.maximum(at_most - tied[:, column], 0)

    def log_curves(lot: Array, point: Array) -> tuple[Array, Array]:
        return log(beaten[point] + lot[:, None] * tied[point]), log(tied[point])

    unit_intervals = np.tile([0.0, 1.0], (len(values), 1))
    wins, panels = _integrate_wins(log_curves, unit_intervals, copies)
    return wins, float(np.exp(panels.log_integrals()) @ values)


def _integrate_wins(log_curves: Curves, edges: Array, copies: Array) -> tuple[Array, Panels]:
    """∫ f_j Π_(k≠j) F_k for each j, over all rows of `edges`; and the density of the maximum."""
    # Quadrature returns only the sum over j, so each j's part of every panel is set aside here.
    # A panel is known by its row and its first inner node.
    parts_by_panel: dict[tuple[int, float], Array] = {}
    panels_at_a_time = max(_VALUES_AT_A_TIME // (len(WEIGHTS) * len(copies)), 1)

    def density_of_maximum(nodes: Array, rows: Array) -> Array:
        log_cdf, log_pdf = log_curves(nodes.ravel(), rows.repeat(len(WEIGHTS)))
        log_cdf = np.maximum(log_cdf, _LOG_FLOOR)
        log_others = (log_cdf @ copies)[:, None] - log_cdf
        integrands = np.exp(log_pdf + log_others).reshape(*nodes.shape, -1)
        keys = zip(rows, nodes[:, 1], strict=True)
        parts_by_panel.update(zip(keys, WEIGHTS @ integrands, strict=True))
        return np.asarray(integrands @ copies)

    def log_f(nodes: Array, rows: Array) -> Array:
        runs = [slice(i, i + panels_at_a_time) for i in range(0, len(nodes), panels_at_a_time)]
        return log(np.concatenate([density_of_maximum(nodes[run], rows[run, 0]) for run in runs]))

    panels = integrate(log_f, edges, tolerance=_TOLERANCE, log_floor=0)
    final = [parts_by_panel[key] for key in zip(panels.row, panels.nodes[:, 1], strict=True)]
    return _sum_over_panels(panels, np.array(final)), panels


def _sum_over_panels(panels: Panels, integrals: Array) -> Array:
    """The total of integrals that were each taken over their panel's own variable, −1 to 1."""
    half_widths = (panels.right - panels.left) / 2
    return np.asarray(half_widths @ integrals)
