"""Values of θ that stay distinct where a double would round them to 0 or 1."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit

from ...problems import Array
from ..numerics.special import log, log_multinomial, pair


@dataclass(frozen=True)
class Probability:
    """θ and 1 − θ with their logarithms, each to full relative precision."""

    theta: Array
    complement: Array
    log_theta: Array
    log_complement: Array

    @classmethod
    def of(cls, theta: Any, shift: Any = 0.0) -> Self:
        """θ + `shift`, clipped to [0, 1]. The shift counts even where θ cannot hold it."""
        theta = np.asarray(theta, dtype=float)
        theta, complement = np.clip(theta + shift, 0, 1), np.clip((1 - theta) - shift, 0, 1)
        return cls(np.asarray(theta), np.asarray(complement), log(theta), log(complement))

    @classmethod
    def from_logit(cls, x: Any) -> Self:
        """The θ for which log(θ / (1 − θ)) = x."""
        x = np.asarray(x, dtype=float)
        return cls(*map(np.asarray, (expit(x), expit(-x), log_expit(x), log_expit(-x))))

    @property
    def logit(self) -> Array:
        """log(θ / (1 − θ))."""
        return np.asarray(self.log_theta - self.log_complement)

    def mirrored(self) -> Self:
        """1 − θ."""
        return type(self)(self.complement, self.theta, self.log_complement, self.log_theta)

    def log_binomial(self, heads: Any, tails: Any) -> Array:
        """log P(heads and tails, in any order | θ)."""
        logs = pair(self.log_theta, self.log_complement)
        with np.errstate(invalid="ignore"):
            return log_multinomial(pair(heads, tails), pair(self.theta, self.complement), logs)

    def broadcast(self, shape: tuple[int, ...]) -> Self:
        """The same values, repeated to fill `shape`."""
        return type(self)(*(np.broadcast_to(part, shape) for part in vars(self).values()))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))
