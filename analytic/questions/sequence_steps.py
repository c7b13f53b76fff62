"""One prior, solved for each row of a table of running counts."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...display.progress import progress
from ...problems import Array, Coin, Die
from ...problems import validation as valid
from ..coin import CoinPosterior
from ..die import DiePosterior
from ..distributions.beta import BetaMarginal
from ..numerics.special import others
from .sequence_conjugate import Conjugate

MAX_TERMS = 200_000_000
"""Steps × outcomes × components, for Betas, Dirichlets, points and their mixtures."""
MAX_SOLVED = {Coin: 20_000, Die: 2_000}
"""Steps that are solved one at a time, as they are under any other prior."""


class Steps:
    """One prior along running counts: all at once if it is conjugate, else one at a time."""

    def __init__(self, problem: Coin | Die, counts: Array) -> None:
        self._problem, self._counts, self._conjugate = problem, counts, Conjugate.of(problem)
        self._estimated = 1 if isinstance(problem, Coin) else len(problem.faces)
        if self._conjugate:
            self._limit(counts, MAX_TERMS // (counts.shape[1] * len(self._conjugate.log_weights)))
        else:
            self._limit(counts, MAX_SOLVED[type(problem)])

    def solve(self, counts: Array) -> CoinPosterior | DiePosterior:
        """The posterior given these counts."""
        if isinstance(self._problem, Die):
            return DiePosterior(self._problem.with_counts(counts.tolist()))
        return self._start.update(*counts.tolist())

    def log_evidence(self) -> Array:
        """log P(counts) at each step."""
        if self._conjugate:
            return self._conjugate.log_evidence(self._counts)
        return self._solved[:, 0, 2]

    @cached_property
    def moments(self) -> Array:
        """The (steps, outcomes, 2) means and sds."""
        if self._conjugate:
            return self._conjugate.moments(self._counts)
        return self._solved[..., :2]

    def intervals(self, counts: Array, mass: float) -> Array:
        """The (rows, outcomes, 2) equal-tailed intervals given these rows of counts."""
        prior = self._conjugate
        if not (prior and len(prior.log_weights) == len(prior.alphas) == 1):
            self._limit(counts, MAX_SOLVED[type(self._problem)])
            return self._one_at_a_time(counts, lambda post: post.eti(mass), [np.nan] * 2)
        blocks = []
        for block in np.array_split(counts, 1 + counts.size // 2**14):
            updated = prior.alphas + block
            a, b = updated[:, : self._estimated], others(updated)[:, : self._estimated]
            blocks.append(BetaMarginal(a.ravel(), b.ravel()).eti(mass).reshape(*a.shape, 2))
        return np.concatenate(blocks)

    @cached_property
    def _start(self) -> CoinPosterior:
        return CoinPosterior(Coin(prior=self._problem.prior))

    @cached_property
    def _solved(self) -> Array:
        def summary(post: Any) -> Array:
            return np.transpose(np.broadcast_arrays(post.mean(), post.std(), post.log_evidence))

        return self._one_at_a_time(self._counts, summary, [np.nan, np.nan, -np.inf])

    def _one_at_a_time(self, rows: Array, read: Callable[[Any], Any], impossible: Any) -> Array:
        values = np.empty((len(rows), self._estimated, len(impossible)))
        with progress("Solving each step", len(rows), show=len(rows) > 500) as advance:
            for index, counts in enumerate(rows):
                post = self.solve(counts)
                values[index] = read(post) if post.log_evidence > -np.inf else impossible
                advance(1)
        return values

    def _limit(self, counts: Array, most: int) -> None:
        if len(counts) > most:
            raise ValueError(
                f"{len(counts):,} steps are past the limit of {most:,} for the prior "
                f"{valid.shown(str(self._problem.prior))}: keep fewer with "
                f"every={-(-len(counts) // most)} or more"
            )
