"""The race between independent rates, run in logits so that none ties at 0 or 1 by rounding.

The lowest rate is the highest on the mirrored line, x = −logit θ.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..problems import Array
from . import incomplete_beta
from .beta import BetaMarginal
from .marginal import Marginal
from .mixture import MixedMarginal
from .ranking import Curves, race, tie_break
from .rate import Rate

_BENDS = np.array([-40.0, -12, -4, 4, 12, 40])
"""Panels start here, so that a very wide one cannot step over all of 0 < θ < 1."""


def densities(rate: Marginal) -> list[tuple[float, Marginal]]:
    """The weighted continuous components of a distribution, without its point masses."""
    if not isinstance(rate, MixedMarginal):
        return [(1.0, rate)]
    pairs = zip(np.exp(rate.log_weights).tolist(), rate.components, strict=True)
    return [(weight, part) for weight, part in pairs if isinstance(part, Marginal) and weight]


def log_logit_density(distribution: Marginal, rate: Rate) -> Array:
    """The log density of logit θ."""
    if isinstance(distribution, BetaMarginal):  # directly, or a tiny shape is lost in rounding
        return incomplete_beta.log_logit_density(distribution.alpha, distribution.beta, rate)
    return np.asarray(distribution.log_density(rate) + rate.log_theta + rate.log_complement)


def race_betas(rates: BetaMarginal, copies: Array, lowest: bool) -> tuple[Array, float]:
    """Each Beta's chance of being best, and the expected best rate."""
    a, b = (rates.beta, rates.alpha) if lowest else (rates.alpha, rates.beta)
    # A logit's tail is at worst normal, then exponential: under 1e-14 lies beyond these ends.
    centre, reach = np.log(a / b), 8 * np.sqrt(1 / a + 1 / b)
    start, ends = (centre - reach - 33 / a).max(), centre + reach + 33 / b
    running = ends > start
    a, b = a[running], b[running]

    def curves(x: Array) -> tuple[Array, Array]:
        rate = Rate.from_logit(x)
        density = np.exp(incomplete_beta.log_logit_density(a, b, rate))
        return _log_cdf(*incomplete_beta.tails(a, b, rate)), density

    wins = np.zeros(len(copies))
    wins[running], best = _run(curves, start, ends.max(), _BENDS, copies[running], lowest)
    return wins, best


def race_rates(rates: Sequence[Marginal], copies: Array, lowest: bool) -> tuple[Array, float]:
    """The same for any distributions. Ties at a point mass are shared equally."""
    sign = -1 if lowest else 1
    values = np.unique(np.concatenate([rate.atoms()[0] for rate in rates]))[::sign]
    points = sign * Rate.of(values).logit
    tied = np.stack([_masses_at(rate, values) for rate in rates], axis=1)
    passed = np.vstack([np.zeros(len(rates)), tied.cumsum(axis=0)])
    parts = [densities(rate) for rate in rates]

    ends = [np.append(points.clip(-40, 40), [sign * _ends(p) for _, p in own]) for own in parts]
    lows, highs = np.array([(end.min(), end.max()) for end in ends]).T
    start = lows.min() if values.size else lows.max()
    running = np.flatnonzero(highs >= start)

    def curves(x: Array) -> tuple[Array, Array]:
        rate = Rate.from_logit(sign * x[..., 0])
        atoms = passed[np.searchsorted(points, x.mean(axis=(1, 2)))][:, None, running]
        below, above, density = np.stack([_sums(parts[j], rate, sign) for j in running], axis=-1)
        return _log_cdf(below + atoms, above + (passed[-1, running] - atoms)), density

    bounds = list({end for own in parts for _, p in own for end in (p.lower, p.upper)})
    breaks = np.concatenate([_BENDS, points, sign * Rate.of(bounds).logit])
    wins = np.zeros(len(rates))
    wins[running], best = _run(curves, start, highs.max(), breaks, copies[running], lowest)
    if values.size:
        below = np.stack([_sums(own, Rate.of(values), sign)[0] for own in parts], axis=1)
        wins += tie_break(below + passed[:-1], tied, copies)
    return wins, best


def _run(
    curves: Curves, start: float, stop: float, breaks: Array, copies: Array, lowest: bool
) -> tuple[Array, float]:
    edges = np.union1d(np.linspace(start, stop, 5), breaks[(start < breaks) & (breaks < stop)])
    result = race(curves, edges, copies, slope=lambda x: expit(x) * expit(-x))
    best = expit(-start) - result.excess if lowest else expit(start) + result.excess
    return result.wins, float(best)


def _log_cdf(below: Array, above: Array) -> Array:
    """Near 1 a CDF keeps its digits only as its complement, and thousands are multiplied."""
    return np.where(above < 0.5, np.log1p(-above), np.log(below))


def _ends(rate: Marginal) -> Array:
    """Logits that hold all the mass, with a margin for their own rounding."""
    low, high = rate.grid()[[0, -1]]
    return np.array([low - 1e-9, high + 1e-9])


def _masses_at(rate: Marginal, values: Array) -> Array:
    masses = dict(zip(*(array.tolist() for array in rate.atoms()), strict=True))
    return np.array([masses.get(value, 0.0) for value in values.tolist()])


def _sums(parts: list[tuple[float, Marginal]], rate: Rate, sign: int) -> Array:
    """The continuous mass behind and ahead of each rate, and the density of its logit."""
    total = np.zeros((3, *rate.theta.shape))
    for weight, part in parts:
        with np.errstate(all="ignore"):
            density = np.exp(log_logit_density(part, rate))
        total += weight * np.stack([*part.tails(rate)[::sign], density])
    return total
