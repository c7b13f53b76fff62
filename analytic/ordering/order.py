"""The probability that independent quantities lie in a given order.

    G₀ = 1,    G_k(x) = P(X₁ < ... < X_k < x) = ∫ G_(k−1) dF_k, up to x

Where the data contradict the order, the answer comes from far out in the tails. So each G is held
as Chebyshev series of its logarithm, which is as accurate there as anywhere.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..numerics import EPSILON, Points, Transform, integrate
from ..numerics.interpolant import evaluate
from ..numerics.panels import DEGREE, NODES, TO_SERIES, spread
from .batch import BENDS, Batch, common_line, landmarks, log_line_density, members

MAX_ORDERED = 200
"""The most quantities in an order. Each takes up to about a tenth of a second."""

_TOLERANCE = 1e-10
_MARGIN = 40
"""The range runs on until every tail has fallen by this many more nats."""
_MAX_PANELS = 2_000
"""Beyond those that the distributions ask for. A density that needs more is too rough."""
_NARROWEST = 1e-8
"""Rounding blurs a narrower density by more than 1e-8. Only one pressed against a bound of its
own, which the others do not share, can be so narrow."""
_NATS = np.array([15.0, 60])
"""A steep step is cut where it has fallen by these, to save quadrature the search."""
_QUARTERS = np.linspace(-1, 1, 5)


def log_p_order(batch: Batch) -> float:
    """log P(X₁ < X₂ < ...). A tie at a point mass is not in order.

    Raises
    ------
    NoExactAnswer
        If there are more than `MAX_ORDERED` quantities, or a density is too rough.

    Examples
    --------
    >>> from obverse.analytic.distributions import Beta
    >>> print(f"{np.exp(log_p_order(Beta([1, 1, 1], [1, 1, 1]))):.8f}")
    0.16666667
    """
    chain = members(batch)
    if len(chain) > MAX_ORDERED:
        raise NoExactAnswer(f"an order of {len(chain):,} is past the limit of {MAX_ORDERED:,}")
    line = common_line(chain)
    for _, part in (pair for d in chain for pair in d.densities()):
        low, high = line.inverse(part.near_scores([-1, 1]))
        if high - low < _NARROWEST * (1 + abs(low)):
            raise NoExactAnswer("a posterior is too narrow for the probability of an order")
    marks = [line.inverse(landmarks(d)) for d in chain]
    start, low, high = _range(chain, line, np.concatenate(marks))
    jumps = Points.of(np.concatenate([np.append(d.breaks(), d.atoms()[0]) for d in chain]))
    shared = np.append(np.append(line.inverse(jumps), BENDS).clip(low, high), [start, low, high])

    log_below: Callable[[Array], Array] = np.zeros_like
    for d, own in zip(chain, marks, strict=True):
        edges = np.union1d(shared, own.clip(low, high))
        log_below = running = _running_integral(d, line, log_below, edges)
    return min(float(running.log_values[-1, -1]), 0.0)


@dataclass(frozen=True)
class _Running:
    """log G at the nodes of adjacent panels. At an edge it is the limit from the left."""

    edges: Array
    log_values: Array

    @cached_property
    def series(self) -> Array:
        """Each panel's Chebyshev series; NaN where G is 0 in part of it."""
        return np.asarray(np.where(self.log_values > -np.inf, self.log_values, np.nan) @ TO_SERIES)

    def __call__(self, t: Array) -> Array:
        panel = (np.searchsorted(self.edges, t) - 1).clip(0, len(self.log_values) - 1)
        left, right = self.edges[panel], self.edges[panel + 1]
        where = (2 * (t - left) / (right - left) - 1).clip(-1, 1)
        smooth = evaluate(self.series.T, panel, where)
        # G never falls, so the nodes on either side bound it, even where the series does not fit.
        node = np.searchsorted(NODES, where, side="right").clip(1, DEGREE)
        least, most = self.log_values[panel, node - 1], self.log_values[panel, node]
        return np.asarray(np.minimum(np.fmax(smooth, least), most))

    def rough(self) -> Array:
        """Which panels' series miss by more than the tolerance and the rounding."""
        width, size = np.diff(self.edges), 1 + np.abs(self.edges[1:])
        with np.errstate(invalid="ignore"):
            slope = (np.diff(self.log_values) / np.diff(NODES)).max(axis=1) * 2 / width
            noise = 100 * EPSILON * (np.abs(self.log_values[:, 0]) + slope * size)
            fits = np.abs(self.series[:, -3:]).sum(axis=1) < _TOLERANCE + noise
        return np.asarray(~fits & (self.log_values[:, -1] > -np.inf) & (width > 1e-12 * size))


def _running_integral(
    d: Distribution, line: Transform, log_below: Callable[[Array], Array], edges: Array
) -> _Running:
    """log ∫ G dF up to each point, from the integrals between neighbouring nodes.

    A unit panel is added at each end, where point masses on the bounds of the support can sit.
    """
    start, low, high = edges[[0, 1, -1]]
    edges = np.concatenate([[start - 1], edges, [high + 1]])
    values, log_masses = d.log_atoms()
    atoms = line.inverse(Points.of(values)).clip(start, high)
    log_jumps, most = log_masses + log_below(atoms), len(edges) + _MAX_PANELS

    def log_f(t: Array, _: Array) -> Array:
        return np.asarray(log_line_density(d, line(t), line) + log_below(t))

    steps, new = np.full((len(edges) - 1, DEGREE + 1), -np.inf), np.ones(len(edges) - 1, bool)
    new[[0, -1]] = False
    while len(edges) < most:
        if d.densities():
            nodes = spread(edges[:-1][new], edges[1:][new], NODES)
            steps[new, 1:] = _between_nodes(log_f, nodes)
        steps[:, 0] = -np.inf
        steps[np.searchsorted(edges, atoms), 0] = log_jumps
        running = _Running(edges, np.logaddexp.accumulate(steps.ravel()).reshape(steps.shape))
        if not (split := running.rough() & (edges[:-1] >= low)).any():
            return running
        cuts = spread(edges[:-1][split], edges[1:][split], _QUARTERS[1:-1])
        copies = np.repeat(np.arange(len(split)), np.where(split, len(_QUARTERS) - 1, 1))
        edges, steps, new = np.sort(np.append(edges, cuts)), steps[copies], split[copies]
    raise NoExactAnswer("a density is too rough for the probability of an order; use rvs()")


def _between_nodes(log_f: Callable[[Array, Array], Array], nodes: Array) -> Array:
    """The log of the integral from each node to the next."""
    left, right = nodes[:, :-1].ravel(), nodes[:, 1:].ravel()
    with np.errstate(all="ignore"):
        rise = np.diff(log_f(nodes, nodes)).ravel()
        # In a far tail, the mass of a step lies within a few nats of its higher end.
        reach = _NATS * ((right - left) / rise)[:, None]
    steep = np.where(
        np.abs(rise)[:, None] > _NATS, np.where(rise > 0, right, left)[:, None] - reach, np.nan
    )
    edges = np.column_stack([left, right, steep])
    return integrate(log_f, edges, tolerance=_TOLERANCE / 10).log_integrals().reshape(-1, DEGREE)


def _range(chain: Sequence[Distribution], line: Transform, marks: Array) -> Sequence[float]:
    """Where the integrals start, where they begin to matter, and where they end.

    Given the order, one quantity may be pushed past another's range by the length of its own tail.
    """
    marks = marks[np.isfinite(marks)]
    ends = np.array([marks.min(), marks.max()] if marks.size else [0.0, 0.0])
    lengths = np.full(2, _TOLERANCE) * (1 + np.abs(ends))
    for part in (part for d in chain for _, part in d.densities()):
        x = line(ends)
        tails = np.append(part.log_tail(x[:1], False), part.log_tail(x[1:], True))
        with np.errstate(all="ignore"):
            length = np.exp(tails - log_line_density(part, x, line))
        lengths = np.where(length < np.inf, np.maximum(lengths, length), lengths)
    low, high = ends + _MARGIN * lengths * [-1, 1]
    return low - _MARGIN * lengths[0], low, high
