"""What is integrated: p(s, data) = Σₖ p(s, k, data), over a few continuous scalars s.

The discrete states k are summed over. Any other scalars were eliminated, which is to say
integrated out beforehand, and are known here only by their mean and sd given s and k.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array
from .rows import Rows, runs

_COSTLY = 20_000
"""Below this `cost`, 0.2 ms, a thorough search takes no time to speak of."""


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

    @classmethod
    def plain(cls, s: Array, log_density: Array) -> Self:
        """Nodes with nothing summed over and nothing eliminated."""
        nothing = np.empty((len(s), 1, 0))
        return cls(s, log_density[:, None], nothing, nothing, np.zeros(len(s)))

    @property
    def log_density(self) -> Array:
        """log p(s, data); NaN where it is not known."""
        return np.asarray(np.logaddexp.reduce(self.log_joint, axis=1))

    @property
    def state_shares(self) -> Array:
        """p(k | s, data)."""
        return np.asarray(np.exp(self.log_joint - self.log_density[:, None]))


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
    breaks: Sequence[Array] = ()
    """For each of one or two scalars, all the values at which there may be a kink or a jump,
    in order. Without them, kinks and edges are searched for."""
    normal: Sequence[int] = ()
    """The eliminated scalars whose marginal will be a sum of normal CDFs, one for each node.
    With one or two scalars, the nodes are set close enough for those sums to be smooth."""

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

    def log_factor(self, k: int, x: Array) -> Array:
        """A term of the log density that holds only scalar k, such as its prior."""
        return np.zeros(x.shape)

    def log_coupling(self, first: Array, second: Array) -> Array:
        """The log density of two scalars that broadcast, less both of their `log_factor`.

        Override the two together to make slices quicker, and accurate where a factor is huge.
        """
        s = np.stack(np.broadcast_arrays(first, second), axis=-1)
        return self.log_density(s.reshape(-1, 2)).reshape(s.shape[:-1])

    def rounding_probe(self, s: Array) -> Array:
        """A smooth function of each row with the log density's rounding, which may be cheaper."""
        return self.log_density(s)

    def landmarks(self, s: Array) -> Array:
        """Rows at which the density may hide a narrow mode, given one s where it has mass."""
        return np.empty((0, len(s)))

    def breaks_of(self, k: int) -> Array:
        """The `breaks` of one scalar."""
        return self.breaks[k] if self.breaks else np.empty(0)

    @property
    def node_size(self) -> int:
        """About how many numbers `Nodes` keeps for each s."""
        return self.state_count * (1 + self.eliminated)

    @property
    def costly(self) -> bool:
        """Whether a search should ask about as few s as it can."""
        return self.cost >= _COSTLY


class PlainIntegrand(Integrand):
    """A log density of rows of s, with nothing summed over and nothing eliminated."""

    def __init__(
        self, log_f: Callable[[Array], Array], names: Sequence[str], bounds: Array, cost: int = 1
    ) -> None:
        self._log_f, self._cost = log_f, cost
        self.names, self.bounds = names, bounds

    @property
    def cost(self) -> int:
        return self._cost

    def __call__(self, s: Array) -> Nodes:
        return Nodes.plain(s, self._log_f(s))

    def log_density(self, s: Array) -> Array:
        return self._log_f(s)
