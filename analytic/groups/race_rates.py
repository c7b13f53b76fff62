"""The race between independent rates, run in logits so that none ties at 0 or 1 by rounding.

The lowest rate is the highest on the mirrored line, x = −logit θ.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ...problems import Array
from ..distributions import incomplete_beta
from ..distributions.beta import BetaMarginal
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..numerics.special import log_probability
from .race import Entrants, race, tie_break

_BENDS = np.array([-40.0, -12, -4, 4, 12, 40])
"""Panels start here, so that a very wide one cannot step over all of 0 < θ < 1."""


def race_betas(rates: BetaMarginal, copies: Array, lowest: bool) -> tuple[Array, float]:
    """Each Beta's chance of being best, and the expected best rate."""
    a, b = (rates.beta, rates.alpha) if lowest else (rates.alpha, rates.beta)
    # A logit's tail is at worst normal, then exponential: under 1e-14 lies beyond these ends.
    centre, reach = np.log(a / b), 8 * np.sqrt(1 / a + 1 / b)
    start, ends = (centre - reach - 33 / a).max(), centre + reach + 33 / b
    running = ends > start
    a, b = a[running], b[running]

    def entrants(x: Array) -> tuple[Array, Array]:
        rate = Probability.from_logit(x)
        density = np.exp(incomplete_beta.log_logit_density(a, b, rate))
        return log_probability(*incomplete_beta.tails(a, b, rate)), density

    wins = np.zeros(len(copies))
    wins[running], best = _run(entrants, start, ends.max(), _BENDS, copies[running], lowest)
    return wins, best


def race_marginals(rates: Sequence[Marginal], copies: Array, lowest: bool) -> tuple[Array, float]:
    """The same for any distributions. Ties at a point mass are shared equally."""
    sign = -1 if lowest else 1
    values = np.unique(np.concatenate([rate.atoms()[0] for rate in rates]))[::sign]
    points = sign * Probability.of(values).logit
    tied = np.stack([_masses_at(rate, values) for rate in rates], axis=1)
    passed = np.vstack([np.zeros(len(rates)), tied.cumsum(axis=0)])
    parts = [rate.densities() for rate in rates]

    ends = [np.append(points.clip(-40, 40), [sign * _ends(p) for _, p in own]) for own in parts]
    lows, highs = np.array([(end.min(), end.max()) for end in ends]).T
    start = lows.min() if values.size else lows.max()
    running = np.flatnonzero(highs >= start)

    def entrants(x: Array) -> tuple[Array, Array]:
        rate = Probability.from_logit(sign * x[..., 0])
        atoms = passed[np.searchsorted(points, x.mean(axis=(1, 2)))][:, None, running]
        below, above, density = np.stack([_sums(parts[j], rate, sign) for j in running], axis=-1)
        return log_probability(below + atoms, above + (passed[-1, running] - atoms)), density

    bounds = list({end for own in parts for _, p in own for end in (p.lower, p.upper)})
    breaks = np.concatenate([_BENDS, points, sign * Probability.of(bounds).logit])
    wins = np.zeros(len(rates))
    wins[running], best = _run(entrants, start, highs.max(), breaks, copies[running], lowest)
    if values.size:
        below = np.stack([_sums(own, Probability.of(values), sign)[0] for own in parts], axis=1)
        wins += tie_break(below + passed[:-1], tied, copies)
    return wins, best


def _run(
    entrants: Entrants, start: float, stop: float, breaks: Array, copies: Array, lowest: bool
) -> tuple[Array, float]:
    edges = np.union1d(np.linspace(start, stop, 5), breaks[(start < breaks) & (breaks < stop)])
    result = race(entrants, edges, copies, slope=lambda x: expit(x) * expit(-x))
    best = expit(-start) - result.excess if lowest else expit(start) + result.excess
    return result.wins, float(best)


def _ends(rate: Marginal) -> Array:
    """Logits that hold all the mass, with a margin for their own rounding."""
    low, high = rate.grid()[[0, -1]]
    return np.array([low - 1e-9, high + 1e-9])


def _masses_at(rate: Marginal, values: Array) -> Array:
    masses = dict(zip(*(array.tolist() for array in rate.atoms()), strict=True))
    return np.array([masses.get(value, 0.0) for value in values.tolist()])


def _sums(parts: list[tuple[float, Marginal]], rate: Probability, sign: int) -> Array:
    """The continuous mass behind and ahead of each rate, and the density of its logit."""
    total = np.zeros((3, *rate.theta.shape))
    for weight, part in parts:
        with np.errstate(all="ignore"):
            density = np.exp(part.log_logit_density(rate))
        total += weight * np.stack([*part.tails(rate)[::sign], density])
    return total
