"""What each simulation adds to a calibration, and the running totals of many."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtr

from ...problems import Array

BINS = 20
DEGREES = np.arange(1, 5)
"""The Legendre polynomials that test a uniform: its location, spread, skew and tails."""
THINNED = 39
"""Ranks are taken among this many draws, far enough apart to be nearly independent."""

Figures = dict[str, Array]


@dataclass(frozen=True)
class Totals:
    """Sums over simulations, which take the same memory however many there are.

    Attributes
    ----------
    fitted, failed, diverged
        The fits that are in the sums, those that gave no usable draws, and those of the first
        kind that had too many divergences.
    first_failure
        What went wrong in the first that failed.
    fault
        The first fault that needs no statistics, as a sentence.
    """

    fitted: int = 0
    sums: Figures = field(default_factory=dict)
    squares: Figures = field(default_factory=dict)
    diverged: int = 0
    failed: int = 0
    first_failure: str | None = None
    fault: str | None = None

    @classmethod
    def of(cls, figures: Figures, diverged: bool) -> Self:
        """One simulation."""
        return cls(1, figures, {key: value**2 for key, value in figures.items()}, int(diverged))

    @property
    def simulations(self) -> int:
        """All that were tried."""
        return self.fitted + self.failed

    def __add__(self, other: Self) -> Self:
        def added(ours: Figures, theirs: Figures) -> Figures:
            return ours | {key: ours.get(key, 0) + value for key, value in theirs.items()}

        return type(self)(
            self.fitted + other.fitted,
            added(self.sums, other.sums),
            added(self.squares, other.squares),
            self.diverged + other.diverged,
            self.failed + other.failed,
            self.first_failure or other.first_failure,
            self.fault or other.fault,
        )


def thinned(draws: Array) -> Array:
    """Evenly spaced entries along the first axis."""
    return draws.take(np.linspace(0, len(draws) - 1, min(THINNED, len(draws))).astype(int), axis=0)


def rank_figures(draws: Array, truth: Array, rng: np.random.Generator) -> Figures:
    """The rank of each true value among (thinned draw, scalar). Ties are broken at random."""
    below, ties = (draws < truth).sum(axis=0), (draws == truth).sum(axis=0)
    ranks = (below + rng.random(len(truth)) * (ties + 1)) / (len(draws) + 1)
    # Each draw's rank among them all, less the mean rank, is half its wins less its losses.
    wins = draws[:, None] > draws
    centred = (wins.sum(axis=1) - wins.sum(axis=0)) / 2
    squares = (centred**2).sum(axis=0)
    # The lag-one autocorrelation of n independent points averages −1/n.
    lagged = (centred[1:] * centred[:-1]).sum(axis=0) / np.maximum(squares, 1e-9) + 1 / len(draws)
    return {
        "ranks": _polynomials(ranks),
        "autocorrelation": np.where(squares > 0, lagged, ties == 0),
        "rank_histogram": np.eye(BINS)[(ranks * BINS).astype(int)],
    }


def cdf_figures(scores: Array, truth: Array, level_in_prior: Array) -> Figures:
    """The exact CDF at (draw, scalar) and at the true values, both given as normal scores."""
    levels = ndtr(scores)
    moments = _polynomials(levels).mean(axis=0)
    # A wrong prior shifts some posteriors up and others down, by where θ lies in the prior.
    pull = moments[:, 0] * (level_in_prior - 0.5)
    bins = np.minimum(levels * BINS, BINS - 1).astype(int)
    counts = [np.bincount(column, minlength=BINS) for column in bins.T]
    return {
        "truth": _polynomials(ndtr(truth)),
        "draws": np.column_stack([moments, pull]),
        "cdf_histogram": np.array(counts) / len(levels),
    }


def _polynomials(uniform: Array) -> Array:
    """Along a new last axis. Each has mean 0 and variance 1."""
    return np.asarray(legvander(2 * uniform - 1, DEGREES[-1])[..., 1:] * np.sqrt(2 * DEGREES + 1))
