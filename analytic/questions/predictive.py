"""What the next trials will show, with the uncertainty about θ averaged out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...display import Block, Result, Table, number, percent, plain
from ...problems import Array, Die
from ...problems import validation as valid
from ...problems.coin import counted
from ..distributions.beta import BetaMarginal
from ..distributions.distribution import equal_tails, levels, numbers
from ..distributions.marginal import Marginal
from ..posterior import MAX_ROWS


@dataclass(frozen=True, repr=False)
class Predictive(Result):
    """The number of heads in the next `trials` flips: P(k) = E[Binomial(k | trials, θ)].

    Under a Beta this is the Beta-binomial, and for one flip Laplace's rule of succession.

    Examples
    --------
    >>> import obverse as ob
    >>> print(f"{ob.solve(ob.Coin(heads=0, tails=1)).predictive(1).pmf(1):.4f}")
    0.3333
    """

    rate: Marginal
    trials: int

    def logpmf(self, heads: Any) -> Any:
        """log P(exactly this many heads)."""
        k = numbers("heads", heads)
        possible = (k >= 0) & (k <= self.trials) & (k == np.floor(k))
        values = np.full(k.shape, -np.inf)
        values[possible] = self.rate.log_predictive(k[possible], self.trials - k[possible])
        return values[()]

    def pmf(self, heads: Any) -> Any:
        """P(exactly this many heads)."""
        return np.exp(self.logpmf(heads))

    def cdf(self, heads: Any) -> Any:
        """P(at most this many heads)."""
        return self._tail(heads, upper=False)

    def sf(self, heads: Any) -> Any:
        """P(more than this many heads)."""
        return self._tail(heads, upper=True)

    def ppf(self, q: Any) -> Any:
        """The fewest heads k with P(at most k) ≥ q."""
        q = levels(q)
        # Chebyshev's inequality brackets the answer.
        reach = 1 + self.std() / np.sqrt(np.maximum(np.minimum(q, 1 - q), 1e-300))
        low = np.floor(self.mean() - reach).clip(-1)
        high = np.ceil(self.mean() + reach).clip(0, self.trials)
        low = np.where(q == 1, high - 1, low)
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            reached = self.cdf(middle) >= q * (1 - 1e-12)
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.asarray(high).astype(int)[()]

    def eti(self, mass: float = 0.95) -> tuple[int, int]:
        """The central range of counts that holds at least this much probability."""
        low, high = self.ppf(equal_tails(mass)).tolist()
        return low, high

    def mean(self) -> float:
        """The expected number of heads."""
        return float(self.trials * self.rate.mean())

    def std(self) -> float:
        """The standard deviation of the number of heads."""
        n, rate = self.trials, self.rate
        return float(np.sqrt(n * rate.mean() * rate.complement_mean() + n * (n - 1) * rate.var()))

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        """Simulated numbers of heads."""
        rng = np.random.default_rng(random_seed)
        return rng.binomial(self.trials, self.rate.rvs(size, rng))

    def columns(self) -> dict[str, Any]:
        """Every possible number of heads, with its probability."""
        most = 1_000_000 if isinstance(self.rate, BetaMarginal) else 10_000
        heads = np.arange(valid.count("the number of flips to list", self.trials, high=most) + 1)
        return {"heads": heads, "probability": self.pmf(heads)}

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        moments = {"mean": self.mean(), "std": self.std()}
        return {"trials": self.trials, **moments, "mass": mass, "eti": list(self.eti(mass))}

    def blocks(self, mass: float = 0.95) -> list[Block]:
        mean, std = number(self.mean(), self.std()), number(self.std(), self.std())
        low, high = self.eti(mass)
        summary = (
            f"Heads in the next {counted(self.trials, 'flip')}: mean {mean}, sd {std}, "
            f"{percent(mass)} interval {low:,} to {high:,}."
        )
        if self.trials > 20:
            return [summary]
        rows = [(str(k), number(p)) for k, p in enumerate(self.columns()["probability"])]
        return [summary, Table(("heads", "probability"), rows, labels=0)]

    def _tail(self, heads: Any, upper: bool) -> Any:
        k = np.floor(numbers("heads", heads))
        inside = (k >= 0) & (k < self.trials)
        values = np.array((k < 0) == upper, dtype=float)
        if inside.any():
            values[inside] = self.rate.predictive_tail(k[inside], self.trials, upper)
        return values[()]


@dataclass(frozen=True, repr=False)
class DiePredictive(Result):
    """The counts in the next `trials` rolls; under a Dirichlet, the Dirichlet-multinomial."""

    die: Die
    trials: int
    _marginal: Callable[[int], Marginal]
    _log_evidence: Callable[[Array], float]
    _draw: Callable[..., Array]

    def marginal(self, face: Any) -> Predictive:
        """The count of one face, given by name."""
        return Predictive(self._marginal(self.die.position(face)), self.trials)

    def logpmf(self, counts: Any) -> Any:
        """log P(exactly these counts), given along the last axis or as {face: count}."""
        k = numbers("counts", self.die.in_order(counts) if hasattr(counts, "keys") else counts)
        if k.shape[-1:] != (len(self.die.faces),):
            raise ValueError(f"give {len(self.die.faces)} counts, one a face, not {counts!r}")
        possible = ((k >= 0) & (k == np.floor(k))).all(-1) & (k.sum(-1) == self.trials)
        values = np.full(k.shape[:-1], -np.inf)
        values[possible] = [self._log_evidence(row) for row in k[possible]]
        return values[()]

    def pmf(self, counts: Any) -> Any:
        """P(exactly these counts)."""
        return np.exp(self.logpmf(counts))

    def cdf(self, counts: Any) -> Array:
        """For each face, P(it comes up at most this often)."""
        k = np.broadcast_arrays(counts, np.zeros(len(self.die.faces)))[0]
        return np.stack([face.cdf(k[..., i]) for i, face in enumerate(self._faces())], axis=-1)

    def mean(self) -> Array:
        """Each face's expected count."""
        return np.array([face.mean() for face in self._faces()])

    def std(self) -> Array:
        """The standard deviation of each face's count."""
        return np.array([face.std() for face in self._faces()])

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Simulated counts, with the faces along the last axis."""
        rng = np.random.default_rng(random_seed)
        return rng.multinomial(self.trials, self._draw(size, rng))

    def columns(self) -> dict[str, Any]:
        """One row for each face, unrounded."""
        return {"face": list(self.die.faces), "mean": self.mean(), "std": self.std()}

    def to_dict(self) -> dict[str, Any]:
        summary = {"faces": self.die.faces, "mean": self.mean(), "std": self.std()}
        return {"trials": self.trials, **plain(summary)}

    def blocks(self) -> list[Block]:
        faces = self.die.faces
        shown = zip(faces[:MAX_ROWS], self.mean(), self.std(), strict=False)
        rows = [(face, number(mean, sd), number(sd, sd)) for face, mean, sd in shown]
        table = Table(("face", "mean", "sd"), rows, omitted=len(faces) - len(rows))
        return [f"Counts in the next {counted(self.trials, 'roll')}:", table]

    def _faces(self) -> list[Predictive]:
        return [Predictive(self._marginal(i), self.trials) for i in range(len(self.die.faces))]
