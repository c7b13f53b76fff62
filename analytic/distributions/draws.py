"""Randomised quantile residuals z = Φ⁻¹(F(draw)), which are standard normal for right draws.

A stored draw stands for the small interval that rounds to it. Where that interval holds real
probability (a point mass, or θ rounded to 1), the score is drawn at random from its share.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ...problems import Array
from ..numerics import Points, Transform
from .base import Distribution
from .point_masses import count_up_to

FARTHEST = 8.0
"""Scores beyond this only keep the draws in order; their probability is below 1e-15."""
_UNDERFLOW = float(np.finfo(float).smallest_subnormal)
_FINE = 1e-9
"""Rounding by less than this share of the distribution's scale ties a negligible mass."""


@dataclass(frozen=True)
class RoundedDraws:
    """Draws of one variable as they were stored, shaped (chain, draw, ...)."""

    values: Array
    slack: Array
    """How far rounding may have moved each value."""
    unconstrained: Array | None = None
    """The same draws as logits or logs, which do not tie at a bound."""
    support: tuple[float, float] = (0.0, 1.0)
    """The bounds to which `unconstrained` refers."""

    def __getitem__(self, index: Any) -> Self:
        u = None if self.unconstrained is None else self.unconstrained[index]
        return replace(self, values=self.values[index], slack=self.slack[index], unconstrained=u)

    def edge(self, side: int) -> Points:
        """The lowest (−1) or highest (+1) value that each draw may stand for."""
        transform = Transform(*self.support)
        u = self.unconstrained
        if u is not None and transform.bounds:
            rounding = 1e-15 * np.maximum(np.abs(np.nan_to_num(u, posinf=0, neginf=0)), 1)
            return transform(u + side * rounding)
        # Floats lie twice as close just inside a power of two, such as 1, as just outside it.
        size = np.abs(self.values)
        mantissa, _ = np.frexp(self.values)
        is_halved = mantissa == -side / 2
        if is_halved.any():  # This matters only if the slack is that of a double or of a single.
            is_halved &= (self.slack == size * 2.0**-53) | (self.slack == size * 2.0**-24)
        slack = np.where(is_halved, self.slack / 2, self.slack)
        return Points.of(self.values, side * np.where(size == 0, slack.clip(_UNDERFLOW), slack))


@dataclass(frozen=True)
class NormalScores:
    """Where each draw lies in the exact distribution."""

    z: Array
    tie: Array
    """The probability of everything that rounds to this draw."""
    impossible: Array
    """Whether the draw is outside the support."""


def normal_scores(
    distribution: Distribution, draws: RoundedDraws, rng: np.random.Generator
) -> NormalScores:
    """Place each draw in the distribution."""
    lower, upper = distribution.support()
    values, slack, high = draws.values, draws.slack, draws.edge(+1)
    below, above = (np.array(tail) for tail in distribution.tails(high))
    centre, scale = distribution.mean(), distribution.std()
    if not 0 < scale < math.inf:
        centre, scale = distribution.median(), float(np.ptp(distribution.ppf([0.25, 0.75])))

    atoms, masses = distribution.atoms()
    # Rounding matters most beside a bound, unless logits or logs keep the draws apart there.
    resolved = () if draws.unconstrained is None else draws.support
    room = np.full(values.shape, scale)
    for end in {lower, upper}.difference(resolved):
        room = np.minimum(room, np.abs(values - end))
    impossible = ~distribution.supports(high)
    # For these draws, the tail is needed at both ends of the interval that rounds to them.
    coarse = (slack >= _FINE * room) | impossible | (atoms.size > 0)
    tie = np.zeros_like(below)
    if coarse.any():
        low = draws[coarse].edge(-1)
        strictly_below = distribution.tails(low)[0]
        if atoms.size:
            cumulative = np.append(0, masses.cumsum())
            at_or_below, under = count_up_to(atoms, low), count_up_to(atoms, low, strictly=True)
            strictly_below = strictly_below - (cumulative[at_or_below] - cumulative[under])
            # An atom too light to show in the CDF is still a possible value.
            impossible[coarse] &= count_up_to(atoms, high[coarse]) == under
        tie[coarse] = np.maximum(below[coarse] - strictly_below, 0)
        below[coarse] = np.maximum(strictly_below, 0)
        impossible[coarse] &= ~distribution.supports(low) & (tie[coarse] == 0)
    impossible |= (values + slack < lower) | (values - slack > upper)

    z = randomised_scores(below, above, tie, rng)
    # Spread out the scores that hit the limit, so that diagnostics still see chains move.
    far = np.abs(z) >= FARTHEST
    z[far] += np.sign(z[far]) * np.log1p(np.abs(values[far] - centre) / (scale or 1))
    return NormalScores(z, tie, impossible)


def randomised_scores(below: Array, above: Array, tie: Array, rng: np.random.Generator) -> Array:
    """Scores from the mass strictly below each draw, strictly above it, and tied with it."""
    share = rng.random(below.shape) if tie.any() else 0.0
    below, above = below + share * tie, above + (1 - share) * tie
    z = np.maximum(ndtri(np.minimum(below, above)), -FARTHEST)
    return np.asarray(np.where(below < above, z, -z))
