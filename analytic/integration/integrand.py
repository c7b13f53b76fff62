"""What is integrated: p(s, data) = Σₖ p(s, k, data), over a few continuous scalars s.

The discrete states k are summed over. Any other scalars were eliminated, which is to say
integrated out beforehand, and are known here only by their mean and sd given s and k.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from .rows import Rows, runs

_COSTLY = 20_000
"""Below this `cost`, a thorough search takes no time to speak of."""


@dataclass(frozen=True)
class Nodes(Rows):
    """What is known at each of several s. The second axis runs over the discrete states."""

    s: Array
    log_joint: Array
    """log p(s, k, data)."""
    mean: Array
    std: Array
    """The conditional moments of each eliminated scalar, along a third axis."""
    error: Array
    """The nats by which `log_joint` may be off."""

    @property
    def log_density(self) -> Array:
        """log p(s, data); NaN where it is not known."""
        return np.asarray(np.logaddexp.reduce(self.log_joint, axis=1))

    @property
    def state_shares(self) -> Array:
        """p(k | s, data)."""
        return np.asarray(np.exp(self.log_joint - self.log_density[:, None]))

    def probes(self, weights: Array) -> Array:
        """Three rows of values in the bulk of the eliminated scalars, under these weights."""
        shares = weights[:, None] * self.state_shares
        heaviest = np.unravel_index(shares.argmax(), shares.shape)
        return np.asarray(self.mean[heaviest] + [[-1.3], [0], [0.6]] * self.std[heaviest])

    def cdf(self, weights: Array, x: Array) -> Array:
        """The weighted sum of each eliminated scalar's CDFs, at each row of `x`."""
        shares = weights[:, None] * self.state_shares
        scores = (np.nan_to_num((row - self.mean) / self.std) for row in x)
        return np.array([np.tensordot(shares, ndtr(each)) for each in scores])


class Integrand(ABC):
    """A density of the scalars s, in their own units. It is NaN where it is not known."""

    names: Sequence[str]
    bounds: Array
    """The least and the greatest value of each scalar, as two rows."""
    may_be_improper: bool = False
    """Whether the prior may have infinite mass."""
    state_count: int = 1
    eliminated: int = 0
    """The lengths of the second and third axes in `Nodes`."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """About how many numbers are handled for each s, at some 10 ns each."""

    @abstractmethod
    def __call__(self, s: Array) -> Nodes:
        """All that is known at each row of `s`."""

    def log_density(self, s: Array) -> Array:
        """log p(s, data) at each row. Override it if that is cheaper than the moments too."""
        parts = [self(s[run]).log_density for run in runs(len(s), self.node_size)]
        return np.concatenate([np.empty(0), *parts])

    def rounding_probe(self, s: Array) -> Array:
        """A smooth function of each row with the log density's rounding, which may be cheaper."""
        return self.log_density(s)

    @property
    def node_size(self) -> int:
        """About how many numbers `Nodes` keeps for each s."""
        return self.state_count * (1 + self.eliminated)

    @property
    def costly(self) -> bool:
        """Whether a search should ask about as few s as it can."""
        return self.cost >= _COSTLY


class Trusted(Integrand):
    """An integrand that is NaN outside the box in which it is more than rounding."""

    def __init__(self, whole: Integrand, trusted: Array) -> None:
        self._whole, self.trusted = whole, trusted
        self.names, self.bounds = whole.names, whole.bounds
        self.may_be_improper = whole.may_be_improper
        self.state_count, self.eliminated = whole.state_count, whole.eliminated

    @property
    def cost(self) -> int:
        return self._whole.cost

    def __call__(self, s: Array) -> Nodes:
        inside = self._inside(s)
        if inside.all():
            return self._whole(s)
        log_joint = np.full((len(s), self.state_count), np.nan)
        mean, std = np.zeros((2, *log_joint.shape, self.eliminated))
        error = np.zeros(len(s))
        if inside.any():
            found = self._whole(s[inside])
            log_joint[inside], error[inside] = found.log_joint, found.error
            mean[inside], std[inside] = found.mean, found.std
        return Nodes(s, log_joint, mean, std, error)

    def log_density(self, s: Array) -> Array:
        """log p(s, data), for s along the last axis of any array."""
        rows = s.reshape(-1, s.shape[-1])
        values, inside = np.full(len(rows), np.nan), self._inside(rows)
        if inside.any():
            values[inside] = self._whole.log_density(rows[inside])
        return values.reshape(s.shape[:-1])

    def _inside(self, s: Array) -> Array:
        inside = np.ones(len(s), dtype=bool)
        for values, low, high in zip(s.T, *self.trusted, strict=True):
            inside &= (low <= values) & (values <= high)
        return inside
