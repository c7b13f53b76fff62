"""Which of several independent quantities is the highest, by deterministic integration.

With G = Π F_k the CDF of the maximum,

    P(j is highest) = ∫ G f_j / F_j dx,        E[v(max)] = v(start) + ∫ (1 − G) v′ dx.

The chance that the maximum falls in a panel is known exactly, as the rise of G across it.
Quadrature only shares that chance out, and a panel is split until the shares add up to it. So
no peak can hide between the nodes, however narrow.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from ...problems import Array
from ..posterior import NoExactAnswer

Entrants = Callable[[Array], tuple[Array, Array]]
"""From points (panels, nodes, 1), each entrant's log CDF and density (panels, nodes, entrants).

The first and last node of a panel are its ends.
"""

_ACCURACY = 1e-8

_ORDER = 32
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
_POINTS = (1 + np.concatenate([[-1], _NODES, [1]])) / 2
_LAST_TERMS = (legendre.legvander(_NODES, _ORDER - 1)[:, -2:] * _WEIGHTS[:, None]).T * _ORDER
_TOLERANCE = 2e-10
_MAX_PANELS = 3_000
_BATCH = 500_000


@dataclass(frozen=True)
class Race:
    """The outcome over one stretch of the line."""

    wins: Array
    """For each entrant, the chance that one given copy of it is highest, within the stretch."""
    excess: float
    """∫ (1 − G) v′ dx over the stretch."""


def race(
    entrants: Entrants, edges: Array, copies: Array, slope: Callable[[Array], Array] = np.zeros_like
) -> Race:
    """Race independent `entrants`, `copies` of each, from the first of `edges` to the last.

    Put an edge wherever a CDF or a density jumps. `slope` is v′, the derivative of the value
    whose expected maximum is wanted.
    """
    left, right = edges[:-1], edges[1:]
    wins, excess, error = np.zeros(len(copies)), 0.0, 0.0
    budget, batch = _MAX_PANELS + 16 * len(left), 1 + _BATCH // (_ORDER * len(copies))
    while left.size:
        low, high, left, right = left[:batch], right[:batch], left[batch:], right[batch:]
        shares, areas, errors = _measure(entrants, low, high, copies, slope)
        budget -= len(low)
        splittable = high - low > 16 * np.spacing(np.abs(low) + 1e-3)
        split = (errors > _TOLERANCE) & splittable & (budget > 0)
        wins += shares[~split].sum(axis=0)
        excess, error = excess + areas[~split].sum(), error + errors[~split].sum()
        if split.any():
            cuts = np.linspace(low[split], high[split], 5, axis=1)
            left, right = np.append(left, cuts[:, :-1]), np.append(right, cuts[:, 1:])
    if not error < _ACCURACY:
        raise NoExactAnswer(
            f"the chances of being best cannot be integrated to {_ACCURACY:g} (error {error:.1g}): "
            "a posterior is too narrow or too rough. Estimate them from rvs()."
        )
    return Race(wins, float(excess))


def tie_break(below: Array, tied: Array, copies: Array) -> Array:
    """The chance of winning at a point mass, when a tie is settled by lot.

    `below` and `tied` are (points, entrants): the mass under each point, and on it. Drawing lots
    spreads each point over a unit interval, across which every CDF is a straight line.
    """

    def entrants(x: Array) -> tuple[Array, Array]:
        point = x.mean(axis=(1, 2)).astype(int)
        mass = tied[point, None]
        cdf = below[point, None] + (x - point[:, None, None]) * mass
        return np.log(cdf), np.broadcast_to(mass, cdf.shape)

    return race(entrants, np.arange(len(tied) + 1.0), copies).wins


def _measure(
    entrants: Entrants, left: Array, right: Array, copies: Array, slope: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """Each panel's wins (panels, entrants), its excess, and a bound on the error of both."""
    x = left[:, None] * (1 - _POINTS) + right[:, None] * _POINTS
    half = (right - left) / 2
    with np.errstate(all="ignore"):
        log_cdf, density = entrants(x[..., None])
        log_cdf = np.maximum(log_cdf, -700)
        log_all = log_cdf @ copies
        winning = (np.exp(log_all[..., None] - log_cdf) * density)[:, 1:-1]
    winning = np.where(np.isfinite(winning), winning, 0) * half[:, None, None]
    rise = np.maximum(np.exp(log_all[:, -1]) - np.exp(log_all[:, 0]), 0)
    wins = _WEIGHTS @ winning
    total = wins @ copies
    roughness = np.abs(_LAST_TERMS @ winning).sum(axis=1) @ copies
    error = np.abs(total - rise) + roughness

    # A density can be too narrow for doubles to resolve. But an entrant that lands in the panel
    # surely wins if all the others fall short of it, and that may account for all of the rise.
    landing = np.maximum(np.exp(log_cdf[:, -1]) - np.exp(log_cdf[:, 0]), 0)
    sure = landing * np.exp(log_all[:, :1] - log_cdf[:, 0])
    doubt = np.abs(rise - sure @ copies)
    wins = np.where((doubt < error)[:, None], sure, wins)
    error, total = np.minimum(error, doubt), wins @ copies

    beyond = -np.expm1(log_all[:, 1:-1]) * slope(x[:, 1:-1]) * half[:, None]
    error += 10 * np.abs(beyond @ _LAST_TERMS.T).sum(axis=1)
    return wins * (rise / np.maximum(total, 1e-300))[:, None], beyond @ _WEIGHTS, error
