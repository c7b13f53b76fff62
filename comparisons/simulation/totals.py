"""What each simulation adds to a calibration, and the running totals of many."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from ...models.health import MAX_DIVERGENT
from ...problems import Array
from ..findings.statistics import legendre
from ..samples import Samples

BINS = 20
"""Of the histograms, which show 50 ranks in each after 1,000 simulations."""
DEGREES = (1, 2, 3, 4)
"""The Legendre polynomials that test a uniform: its location, spread, skew and tails."""
THINNED = 39
"""Ranks are taken among this many draws, far enough apart to be nearly independent."""


class FaultPhrases(NamedTuple):
    """What it means if a statistic is too low, and if it is too high."""

    too_low: str
    too_high: str

    def of(self, t: float) -> str:
        """The words for a statistic that is off in this direction."""
        return self.too_high if t > 0 else self.too_low


DRAW_FAULTS = [
    FaultPhrases("are shifted down", "are shifted up"),
    FaultPhrases("are too narrow", "are too wide, or do not follow the data"),
    FaultPhrases("are wrongly skewed", "are wrongly skewed"),
    FaultPhrases("have the wrong tails", "have the wrong tails"),
    FaultPhrases(
        "follow the data too little, as under a stronger prior", "follow the data too closely"
    ),
]
"""For the exact CDF at the draws: each of `DEGREES`, and then its trend with the true value."""

Figures = dict[str, Array]


class Refit(NamedTuple):
    """A test across repeated fits of one data set, and what it means if it fails."""

    p_value: float
    reason: str


@dataclass(frozen=True)
class Totals:
    """Sums over simulations, which take the same memory however many there are.

    Attributes
    ----------
    fitted, failed, diverged
        The fits that are in the sums, those that gave no usable draws, and those of the first
        kind that had too many divergences.
    solved
        Those of the first kind that were set against an exact posterior.
    reparameterised
        Those of the first kind in which our NUTS did not sample the model as written.
    refit
        Of the fits that were repeated, the one that did worst.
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
    solved: int = 0
    reparameterised: int = 0
    refit: Refit | None = None

    @classmethod
    def of(cls, figures: Figures, samples: Samples) -> Self:
        """One simulation."""
        squares = {key: value**2 for key, value in figures.items()}
        diverged = (samples.divergences or 0) > MAX_DIVERGENT * math.prod(samples.shape)
        return cls(1, figures, squares, diverged=int(diverged), solved=int("draws" in figures))

    @property
    def simulations(self) -> int:
        """All that were tried."""
        return self.fitted + self.failed

    def __add__(self, other: Self) -> Self:
        def added(ours: Figures, theirs: Figures) -> Figures:
            return ours | {key: ours.get(key, 0) + value for key, value in theirs.items()}

        return type(self)(
            fitted=self.fitted + other.fitted,
            sums=added(self.sums, other.sums),
            squares=added(self.squares, other.squares),
            diverged=self.diverged + other.diverged,
            failed=self.failed + other.failed,
            first_failure=self.first_failure or other.first_failure,
            fault=self.fault or other.fault,
            solved=self.solved + other.solved,
            reparameterised=self.reparameterised + other.reparameterised,
            refit=min(filter(None, [self.refit, other.refit]), default=None),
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
        # Draws that never move are stuck, unless the true value is that very one.
        "autocorrelation": np.where(squares > 0, lagged, ties == 0),
        "rank_histogram": np.eye(BINS)[(ranks * BINS).astype(int)],
    }


def cdf_figures(
    scores: Array,
    truth: Array,
    dependence: Mapping[str, Array],
    level_in_prior: Array | None = None,
) -> Figures:
    """The exact CDF at (draw, scalar) and at the true values, both given as normal scores."""
    levels = ndtr(scores)
    moments = _polynomials(levels).mean(axis=0)
    if level_in_prior is not None:
        # A wrong prior shifts some posteriors up and others down, by where θ lies in the prior.
        moments = np.column_stack([moments, moments[:, 0] * (level_in_prior - 0.5)])
    bins = np.minimum(levels * BINS, BINS - 1).astype(int)
    counts = [np.bincount(column, minlength=BINS) for column in bins.T]
    figures = {
        "truth": _polynomials(ndtr(truth)),
        "draws": moments,
        "cdf_histogram": np.array(counts) / len(levels),
    }
    if dependence:
        figures["dependence"] = np.array([[series.mean() for series in dependence.values()]])
    return figures


def _polynomials(uniform: Array) -> Array:
    """Along a new last axis. Each has mean 0 and variance 1."""
    return np.stack([legendre(degree, uniform) for degree in DEGREES], axis=-1)
