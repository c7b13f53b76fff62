"""What each group's next flips will show."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...display import Block, Result, Table, number, plain
from ...problems import Array
from ..posterior import MAX_ROWS
from ..questions.predictive import Predictive

if TYPE_CHECKING:
    from .posterior import CoinsPosterior


@dataclass(frozen=True, repr=False, eq=False)
class GroupsPredictive(Result):
    """The heads in each group's next flips: P(k_j) = E[Binomial(k_j | trials_j, θ_j)].

    Probabilities are for each group on its own, along the last axis. Draws are joint.

    Examples
    --------
    >>> import obverse as ob
    >>> print(ob.solve(ob.Coins(heads=[0, 2], tails=[2, 0])).predictive(1).pmf(1))
    [0.25 0.75]
    """

    posterior: "CoinsPosterior"
    trials: Array

    def marginal(self, name: Any) -> Predictive:
        """The heads of one group, given by name."""
        return self._at(self.posterior.problem.position(name))

    def logpmf(self, heads: Any) -> Array:
        """log P(exactly this many heads)."""
        return self._each("logpmf", heads)

    def pmf(self, heads: Any) -> Array:
        """P(exactly this many heads)."""
        return self._each("pmf", heads)

    def cdf(self, heads: Any) -> Array:
        """P(at most this many heads)."""
        return self._each("cdf", heads)

    def sf(self, heads: Any) -> Array:
        """P(more than this many heads)."""
        return self._each("sf", heads)

    def mean(self) -> Array:
        """The expected number of heads."""
        return np.asarray(self.trials * self.posterior.mean())

    def std(self) -> Array:
        """The standard deviation of the number of heads."""
        n, mean = self.trials.astype(float), self.posterior.mean()
        return np.asarray(np.sqrt(n * mean * (1 - mean) + n * (n - 1) * self.posterior.var()))

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Simulated numbers of heads, with the groups along the last axis."""
        rng = np.random.default_rng(random_seed)
        return np.asarray(rng.binomial(self.trials, self.posterior.rvs(size, rng)))

    def columns(self) -> dict[str, Any]:
        """One row for each group, unrounded."""
        names = list(self.posterior.problem.names)
        return {"group": names, "trials": self.trials, "mean": self.mean(), "std": self.std()}

    def to_dict(self) -> dict[str, Any]:
        columns = plain(self.columns())
        return {"names": columns.pop("group"), **columns}

    def blocks(self) -> list[Block]:
        names = self.posterior.problem.names
        shown = zip(names[:MAX_ROWS], self.trials, self.mean(), self.std(), strict=False)
        rows = [(name, f"{n:,}", number(mean, sd), number(sd, sd)) for name, n, mean, sd in shown]
        table = Table(("group", "flips", "mean", "sd"), rows, omitted=len(names) - len(rows))
        return ["Heads in each group's next flips:", table]

    def _at(self, position: int) -> Predictive:
        return Predictive(self.posterior.marginal_at(position), int(self.trials[position]))

    def _each(self, name: str, heads: Any) -> Array:
        k = np.broadcast_arrays(heads, self.trials)[0]
        if len(self.trials) == 1:
            return np.asarray(getattr(self._at(0), name)(k))
        each = [getattr(self._at(j), name)(k[..., j]) for j in range(len(self.trials))]
        return np.stack(each, axis=-1)
