"""The probability that independent quantities lie in a given order, by iterated integration.

    G₀ = 1,    G_k(x) = P(X₁ < ... < X_k < x) = ∫ G_(k−1) dF_k, up to x

Where the data contradict the order, the answer comes from far out in the tails. So each G is held
as piecewise Chebyshev series of its logarithm, which is as accurate there as anywhere.

An integral that starts at a finite point is 0 there, and its logarithm is singular. Chasing that
singularity would take most of the time. So each G is kept only from where the missing tail no
longer shows, and the next integral starts at that point.

There is one integral for each quantity. Later ones are steeper, but none takes much over two dozen
panels, so the time is linear: 5 ms for each of 5 quantities, 8 ms for 50, and 9 ms for 200.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...display.progress import report
from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Distribution
from ..numerics import EPSILON, Points, Transform, integrate
from ..numerics.interpolant import evaluate
from ..numerics.panels import DEGREE, NODES, TO_SERIES, onto_intervals
from ..numerics.special import sums_from_right
from .batch import CENTRAL_EDGES, Batch, common_line, landmarks, log_line_density, members

MAX_ORDERED = 200
"""The most quantities in an order. Each takes about a hundredth of a second."""

_TOLERANCE = 1e-10
"""The error allowed in each log G. With 200 of them, and errors of either sign, 1e-8 is met."""
_NEGLIGIBLE = 40
"""A tail that has fallen by this many nats, to 4e-18, is lost in rounding."""
_MAX_PANELS = 2_000
"""Beyond those that the distributions ask for. A density that needs more is too rough."""
_NARROWEST = 1e-8
"""Rounding blurs a narrower density by more than 1e-8. Only one pressed against a bound of its
own, which the others do not share, can be so narrow."""
_STEEP_CUTS = np.array([10.0, 33, 60])
"""A steep integrand is cut where it has fallen by these nats, to save quadrature the search. One
panel resolves each of the first two falls, and the rest are skipped as too light."""
_QUARTERS = np.array([-0.5, 0, 0.5])
"""Where a panel that fits badly is cut, from −1 to 1."""

LogFunction = Callable[[Array], Array]


def log_p_order(batch: Batch) -> float:
    """log P(X₁ < X₂ < ...). A tie at a point mass is not in order.

    Raises
    ------
    NoExactAnswer
        If there are more than `MAX_ORDERED` quantities, or a density is too rough.

    Examples
    --------
    >>> from obverse.analytic.distributions import BetaDistribution
    >>> print(f"{np.exp(log_p_order(BetaDistribution([1, 1, 1], [1, 1, 1]))):.8f}")
    0.16666667
    """
    chain = members(batch)
    if len(chain) > MAX_ORDERED:
        raise NoExactAnswer(f"an order of {len(chain):,} is past the limit of {MAX_ORDERED:,}")
    line = common_line(chain)
    _refuse_narrow(chain, line)
    marks = [line.inverse(landmarks(d)) for d in chain]
    starts, end = _limits(chain, line, np.concatenate(marks))
    jumps = np.concatenate([np.append(d.breaks(), d.atoms()[0]) for d in chain])
    shared = np.append(line.inverse(Points.of(jumps)), CENTRAL_EDGES)

    log_previous: LogFunction = np.zeros_like
    for k, (d, own) in enumerate(zip(chain, marks, strict=True)):
        report("integrating", k / len(chain))
        start, kept_from = starts[k], starts[k + 1]
        inner = np.append(shared, own).clip(kept_from, end)
        edges = np.union1d(inner, [start, kept_from, end])
        log_previous = log_integral = _integrate_up(d, line, log_previous, edges)
    return min(float(log_integral.log_values[-1, -1]), 0.0)


@dataclass(frozen=True)
class _LogIntegral:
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
        position = (2 * (t - left) / (right - left) - 1).clip(-1, 1)
        interpolated = evaluate(self.series.T, panel, position)
        # G never falls, so the nodes on either side bound it, even where the series does not fit.
        node = np.searchsorted(NODES, position, side="right").clip(1, DEGREE)
        least, most = self.log_values[panel, node - 1], self.log_values[panel, node]
        return np.asarray(np.minimum(np.fmax(interpolated, least), most))

    def fits_badly(self) -> Array:
        """Which panels' series miss by more than the tolerance and the rounding, and can be cut."""
        width, size = np.diff(self.edges), 1 + np.abs(self.edges[1:])
        with np.errstate(invalid="ignore"):
            slope = (np.diff(self.log_values) / np.diff(NODES)).max(axis=1) * 2 / width
            # Both log G and its argument are rounded.
            rounding = 100 * EPSILON * (np.abs(self.log_values[:, 0]) + slope * size)
            fits = np.abs(self.series[:, -3:]).sum(axis=1) < _TOLERANCE + rounding
        is_positive = self.log_values[:, -1] > -np.inf
        return np.asarray(~fits & is_positive & (width > 1e-12 * size))


def _integrate_up(
    d: Distribution, line: Transform, log_previous: LogFunction, edges: Array
) -> _LogIntegral:
    """log ∫ G dF from the first edge up to each point. It is accurate from the second edge on.

    A unit panel is added at each end, where point masses on the bounds of the support can sit.
    """
    start, kept_from, end = edges[[0, 1, -1]]
    edges = np.concatenate([[start - 1], edges, [end + 1]])
    most_edges = len(edges) + _MAX_PANELS
    values, log_masses = d.log_atoms()
    atoms = line.inverse(Points.of(values))
    log_jumps = log_masses + log_previous(np.minimum(atoms, end))
    atoms = atoms.clip(start, end)

    def log_integrand(t: Array, _: Array) -> Array:
        return np.asarray(log_line_density(d, line(t), line) + log_previous(t))

    # What each node adds to G: a point mass at a panel's first, and an integral at the others.
    log_steps = np.full((len(edges) - 1, DEGREE + 1), -np.inf)
    is_new = (start <= edges[:-1]) & (edges[1:] <= end)
    while len(edges) < most_edges:
        if d.densities():
            nodes = onto_intervals(edges[:-1][is_new], edges[1:][is_new], NODES)
            log_steps[is_new, 1:] = _between_nodes(log_integrand, nodes)
        log_steps[:, 0] = -np.inf
        log_steps[np.searchsorted(edges, atoms), 0] = log_jumps
        log_values = np.logaddexp.accumulate(log_steps.ravel()).reshape(log_steps.shape)
        found = _LogIntegral(edges, log_values)
        split = found.fits_badly() & (edges[:-1] >= kept_from)
        if not split.any():
            return found
        cuts = onto_intervals(edges[:-1][split], edges[1:][split], _QUARTERS)
        edges = np.sort(np.append(edges, cuts))
        parent = np.repeat(np.arange(len(split)), np.where(split, len(_QUARTERS) + 1, 1))
        log_steps, is_new = log_steps[parent], split[parent]
    raise NoExactAnswer("a density is too rough for the probability of an order; use rvs()")


def _between_nodes(log_f: Callable[[Array, Array], Array], nodes: Array) -> Array:
    """The log of the integral from each node to the next."""
    left, right = nodes[:, :-1].reshape(-1, 1), nodes[:, 1:].reshape(-1, 1)
    with np.errstate(all="ignore"):
        heights = log_f(nodes, nodes)
        rise = np.diff(heights).reshape(-1, 1)
        # In a far tail, the mass of a step lies within a few nats of its higher end.
        higher_end = np.where(rise > 0, right, left)
        cuts = higher_end - _STEEP_CUTS * (right - left) / rise
    edges = np.hstack([left, right, np.where(np.abs(rise) > _STEEP_CUTS, cuts, np.nan)])
    # Far out in a tail, `fits_badly` allows G the rounding of its logarithm. To ask more of the
    # integrals would split nearly every steep one in vain.
    sizes = np.nan_to_num(np.abs(np.maximum(heights[:, :-1], heights[:, 1:])), posinf=0).ravel()
    tolerances = _TOLERANCE / 10 + np.minimum(30 * EPSILON * sizes, 1e-8)
    panels = integrate(log_f, edges, tolerance=tolerances, skip=True)
    return panels.log_integrals().reshape(-1, DEGREE)


def _limits(chain: Sequence[Distribution], line: Transform, marks: Array) -> tuple[Array, float]:
    """Where each integral starts and, last, where the final G is kept from; and where all end.

    Given the order, one quantity may be pushed past another's range by the length of its own tail,
    which is the distance in which that falls by one nat.
    """
    marks = marks[np.isfinite(marks)]
    ends = np.array([marks.min(), marks.max()] if marks.size else [0.0, 0.0])
    lengths = _TOLERANCE * (1 + np.abs(ends))
    x = line(ends)
    for part in _densities(chain):
        log_tails = np.append(part.log_tail(x[:1], upper=False), part.log_tail(x[1:], upper=True))
        with np.errstate(all="ignore"):
            own = np.exp(log_tails - log_line_density(part, x, line))
        lengths = np.where(own < np.inf, np.maximum(lengths, own), lengths)
    left, right = _NEGLIGIBLE * lengths
    # The kth integrand is a product of k lower tails, or k − 1 if the first is a point mass. It
    # rises that many times as fast, and so forgets its start that much sooner.
    run_ups = left / np.maximum(np.arange(len(chain)), 1)
    still_to_come = sums_from_right(run_ups)
    return ends[0] - left - np.append(still_to_come, 0), ends[1] + right


def _refuse_narrow(chain: Sequence[Distribution], line: Transform) -> None:
    for part in _densities(chain):
        low, high = line.inverse(part.near_scores([-1, 1]))
        if high - low < _NARROWEST * (1 + abs(low)):
            raise NoExactAnswer("a posterior is too narrow for the probability of an order")


def _densities(chain: Sequence[Distribution]) -> list[Distribution]:
    return [part for d in chain for _, part in d.densities()]
