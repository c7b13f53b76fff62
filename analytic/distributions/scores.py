"""Draws as normal scores z = Φ⁻¹(F(draw)), which are standard normal if the draws are right.

A stored draw stands for the small interval that rounds to it. Where that interval holds real
probability (a point mass, or θ rounded to 1), the score is drawn at random from its share.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ...problems import Array
from .probability import Probability

FARTHEST = 8.0
"""Scores beyond this only keep the draws in order; their probability is below 1e-15."""


@dataclass(frozen=True)
class Observed:
    """Draws of one variable, shaped (chain, draw, ...)."""

    values: Array
    slack: Array
    """How far rounding may have moved each value."""
    logits: Array | None = None
    """The same draws as logits, which do not tie at 0 or 1."""

    def __getitem__(self, index: Any) -> Self:
        logits = None if self.logits is None else self.logits[index]
        return type(self)(self.values[index], self.slack[index], logits)

    def edge(self, side: int) -> Probability:
        """The lowest (−1) or highest (+1) rate that each draw may stand for."""
        if self.logits is None:
            return Probability.of(self.values, self.slack if side > 0 else -self._slack_below())
        rounding = 1e-15 * np.maximum(np.abs(np.nan_to_num(self.logits, posinf=0, neginf=0)), 1)
        return Probability.from_logit(self.logits + side * rounding)

    def _slack_below(self) -> Array:
        """Floats lie twice as close just below a power of two, such as 1, as just above it."""
        power_of_two = np.frexp(self.values)[0] == 0.5
        binary = (self.slack == self.values * 2.0**-53) | (self.slack == self.values * 2.0**-24)
        return np.where(power_of_two & binary, self.slack / 2, self.slack)


@dataclass(frozen=True)
class Score:
    """Where each draw lies in the exact distribution."""

    z: Array
    tie: Array
    """The probability of everything that rounds to this draw."""
    impossible: Array
    """Whether the draw is outside the support."""


def normal_scores(below: Array, above: Array, tie: Array, rng: np.random.Generator) -> Array:
    """Scores from the mass strictly below each draw, strictly above it, and tied with it."""
    share = rng.random(below.shape) if tie.any() else 0.0
    below, above = below + share * tie, above + (1 - share) * tie
    z = np.maximum(ndtri(np.minimum(below, above)), -FARTHEST)
    return np.asarray(np.where(below < above, z, -z))


def keep_order(z: Array, values: Array, centre: float, scale: float) -> Array:
    """Spread out the scores that hit the limit, so that diagnostics still see chains move."""
    far = np.abs(z) >= FARTHEST
    z[far] += np.sign(z[far]) * np.log1p(np.abs(values[far] - centre) / (scale or 1))
    return z
