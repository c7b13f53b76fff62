"""The counts that a die's next rolls will show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..display import Block, Result, Table, number, plain
from ..display.progress import progress
from ..problems import Array, Die
from ..problems import validation as valid
from ..problems.origin import COIN_WORDS
from .die import observe
from .distributions import Distribution, numbers
from .marginals import by_label, for_each
from .predictive import Heads
from .simplex import SimplexMixture
from .summary import MAX_ROWS


@dataclass(frozen=True, repr=False, eq=False)
class DiePredictive(Result):
    """The counts in the next `trials` rolls; under a Dirichlet, the Dirichlet-multinomial."""

    die: Die
    _joint: SimplexMixture
    trials: int
    progressbar: bool

    def marginal(self, face: Any) -> Heads:
        """The count of one face, given by name."""
        return self._count_of(self._joint.marginals[self.die.index(face)])

    def logpmf(self, counts: Any) -> Any:
        """log P(exactly these counts), given along the last axis or as {face: count}."""
        k = along_faces(self.die, "counts", counts)
        possible = ((k >= 0) & (k == np.floor(k))).all(-1) & (k.sum(-1) == self.trials)
        values = np.full(k.shape[:-1], -np.inf)
        with progress("Predicting each count", show=self.progressbar):
            values[possible] = [observe(self._joint, row)[0] for row in k[possible]]
        return values[()]

    def pmf(self, counts: Any) -> Any:
        """P(exactly these counts)."""
        return np.exp(self.logpmf(counts))

    def cdf(self, count: Any) -> Array:
        """For each face, P(it comes up at most this often). Labels give each its own count."""
        return for_each(self.die.faces, self._faces(), "cdf", count)

    def sf(self, count: Any) -> Array:
        """For each face, P(it comes up more often than this)."""
        return for_each(self.die.faces, self._faces(), "sf", count)

    def ppf(self, q: Any) -> Array:
        """For each face, the smallest count k with P(at most k) ≥ q."""
        return for_each(self.die.faces, self._faces(), "ppf", q).astype(int)

    def mean(self) -> Array:
        """Each face's expected count."""
        return np.array([face.mean() for face in self._faces()])

    def std(self) -> Array:
        """The standard deviation of each face's count."""
        return np.array([face.std() for face in self._faces()])

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        """Simulated counts, with the faces along the last axis."""
        rng = np.random.default_rng(random_seed)
        return rng.multinomial(self.trials, self._joint.rvs(size, rng))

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
        table = Table((self.die.words.face, "mean", "sd"), rows, omitted=len(faces) - len(rows))
        trial = "observation" if self.die.words.from_table else "roll"
        return [f"Counts in the next {valid.counted(self.trials, trial)}:", table]

    def _count_of(self, face: Distribution) -> Heads:
        return Heads.of(face, self.trials, COIN_WORDS, self.progressbar)

    def _faces(self) -> list[Heads]:
        marginals = self._joint.marginals
        alike = {id(each): self._count_of(each) for each in marginals}
        return [alike[id(each)] for each in marginals]


def along_faces(die: Die, argument: str, values: Any) -> Array:
    """Numbers with the faces along the last axis, from an array or anything labelled by face."""
    matched = by_label(argument, values, die.faces, default=0)
    array = numbers(argument, values) if matched is None else matched
    if array.shape[-1:] != (len(die.faces),):
        raise ValueError(
            f"give {len(die.faces):,} {argument}, one for each face, not {valid.shown(values)}. "
            "To ask about one face, use marginal(face)"
        )
    return array
