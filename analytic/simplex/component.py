"""What the distribution of a die's probabilities offers, before or after data.

The faces lie along the last axis. Points travel as logarithms, because a sparse prior puts much
of its mass on probabilities below the smallest double.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...problems import Array
from ..distributions import Distribution
from ..numerics.special import log, log_multinomial, sum_of_others

BINS = 16
"""A stick's rank is one of this many equally likely bins. Comparing a draw with their edges is
far quicker than its CDF, and keeps 98% of any correlation."""


class Component(ABC):
    """One component of a die's prior or posterior: a point mass or a density."""

    method = "closed form"

    @abstractmethod
    def mean(self) -> Array:
        """Each face's expected probability."""

    @abstractmethod
    def marginal(self, face: int) -> Distribution | float:
        """The distribution of one face's probability, or its value if that is certain."""

    @abstractmethod
    def signatures(self) -> Array:
        """A number for each face. Faces with the same number have the same marginal."""

    @abstractmethod
    def draws(self, size: int, rng: np.random.Generator) -> Array:
        """Independent random points, one a row."""

    @abstractmethod
    def left_out(self, counts: Array) -> Array:
        """Three rows of logs, with a column for each face that came up.

        With one roll of that face left out, they hold the probability of the remaining counts,
        and the probabilities that the next roll is that face, and that it is not.
        """

    @abstractmethod
    def log_p_order(self, faces: Sequence[int]) -> float:
        """log P(these faces' probabilities rise strictly), for two or more different faces."""

    @abstractmethod
    def p_likeliest(self) -> Array:
        """For each face, the probability that its θ is the largest."""


class FaceDensity(Component):
    """A component with a density ∝ Π θ_k^(shapes_k − 1) exp(−|W log θ − target|² / 2)."""

    shapes: Array

    @abstractmethod
    def marginal(self, face: int) -> Distribution: ...

    @abstractmethod
    def log_density(self, log_theta: Array) -> Array:
        """The log density with respect to all the coordinates but the last."""

    @abstractmethod
    def log_draws(self, size: int, rng: np.random.Generator) -> Array:
        """The logarithms of independent random points."""

    @abstractmethod
    def log_centre(self) -> Array:
        """The logarithm of the point at which the density of the log ratios peaks."""

    @abstractmethod
    def modes(self) -> Array:
        """The points of highest density, one a row; none if the top is flat."""

    @abstractmethod
    def ranks(self, low: Array, high: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The rank of each stick of each draw, given the earlier sticks, and its blur.

        Stick k is θ_k / (θ_k + θ_(k+1) + ...). Under this density the ranks are independent and
        uniform (Rosenblatt, 1952). Rounding leaves each log θ between `low` and `high`; the blur
        is the square of the probability that this spans, where chance cannot make up for it.
        """

    def log_cell(self, log_theta: Array, vanished: Array) -> Array:
        """The log density, integrated from 0 to θ_k over each face that `vanished` in rounding."""
        return np.asarray(self.log_density(log_theta) + np.where(vanished, log_theta, 0).sum(-1))

    def normal_factor(self) -> tuple[Array, Array]:
        """W and the target. They have no rows if the density has no normal factor."""
        return np.empty((0, len(self.shapes))), np.empty(0)

    def draws(self, size: int, rng: np.random.Generator) -> Array:
        return np.asarray(np.exp(self.log_draws(size, rng)))


@dataclass(frozen=True)
class PointMass(Component):
    """Certainty that the probabilities are `theta`."""

    theta: Array

    def log_likelihood(self, counts: Array) -> Array:
        """log P(counts | θ)."""
        with np.errstate(invalid="ignore"):
            return log_multinomial(counts, self.theta)

    def mean(self) -> Array:
        return self.theta

    def var(self) -> Array:
        """Each face's variance."""
        return np.zeros_like(self.theta)

    def marginal(self, face: int) -> float:
        return float(self.theta[face])

    def signatures(self) -> Array:
        return self.theta

    def draws(self, size: int, rng: np.random.Generator) -> Array:
        return np.tile(self.theta, (size, 1))

    def left_out(self, counts: Array) -> Array:
        seen = np.flatnonzero(counts)
        hit, miss = log(self.theta[seen]), log(sum_of_others(self.theta)[seen])
        evidence = self.log_likelihood(counts)
        if evidence > -np.inf:
            return np.array([evidence + np.log(counts[seen] / counts.sum()) - hit, hit, miss])
        # Leaving out the only impossible roll brings this point back into play.
        rest = np.full(len(seen), -np.inf)
        if counts[self.theta == 0].sum() == 1:
            rest[hit == -np.inf] = self.log_likelihood(counts * (self.theta > 0))
        return np.array([rest, hit, miss])

    def log_p_order(self, faces: Sequence[int]) -> float:
        return 0.0 if (np.diff(self.theta[list(faces)]) > 0).all() else -np.inf

    def p_likeliest(self) -> Array:
        tied = self.theta == self.theta.max()
        return np.asarray(tied / tied.sum())


def on_simplex(scores: Array) -> Array:
    """log softmax(scores), with full precision even in a probability that is all but 1."""
    shifted = scores - scores.max(-1, keepdims=True)
    terms = np.exp(shifted)
    np.put_along_axis(terms, shifted.argmax(-1, keepdims=True), 0, -1)
    return np.asarray(shifted - np.log1p(terms.sum(-1, keepdims=True)))


def stick_logits(log_own: Array, log_later: Array) -> Array:
    """log(θ_k / (θ_(k+1) + ...)) for each face but the last."""
    from_the_last = np.flip(log_later[..., 1:], axis=-1)
    later = np.flip(np.logaddexp.accumulate(from_the_last, axis=-1), axis=-1)
    return np.asarray(log_own[..., :-1] - later)


def random_rank(low: Array, high: Array, rng: np.random.Generator) -> Array:
    """The bin of a CDF value that is only known to lie between `low` and `high`."""
    level = low + (high - low) * rng.random(low.shape)
    return np.asarray(np.minimum(BINS * level, BINS - 1), dtype=np.int8)
