"""Tests of one scalar's normal scores z = Φ⁻¹(F(draw)), which are standard normal if it is right.

Four smooth statistics test location, spread and shape, as in Neyman's smooth test. The counts in
the hundredths of F test the tails, and look for a gap or a spike between them.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtr, bdtrc, ndtr, ndtri, stdtr

from ...analytic.estimation import REPLICATES, MeasuredMean, Replicates
from ...models.health import ess, split_rhat
from ...problems import Array
from .statistics import EXACTLY_ZERO, Test, legendre, mean_test

BINS = 100
TAIL = 1 / BINS
"""The share of the posterior in each tail, and in each bin between them."""
_SMOOTH_ASPECTS = ("location", "spread", "shape", "shape")
_CLUSTERING = 2
"""Visits to one bin come in clusters, which makes a count more skewed than a binomial with its
variance. So a count never gets more trials than the bulk's ESS over this."""


@dataclass(frozen=True)
class Expected:
    """What the reference expects of each smooth statistic, and of the share in each bin."""

    smooth: tuple[MeasuredMean, ...]
    shares: MeasuredMean

    @classmethod
    def of(cls, replicates: Replicates, scores: Array) -> Self:
        """From the scores of a sampled reference's own points."""
        levels = ndtr(scores)
        smooth = tuple(map(replicates.mean, _smooth_series(scores, levels)))
        return cls(smooth, _shares(replicates, bin_of(levels)))

    @property
    def is_exact(self) -> bool:
        """Whether these are known without error."""
        return self.shares.degrees_of_freedom == math.inf

    @property
    def ess(self) -> float:
        """The number of independent draws that would fill the bins as accurately."""
        return math.inf if self.is_exact else TAIL * (1 - TAIL) / np.mean(self.shares.se**2)


EXACT = Expected((EXACTLY_ZERO,) * 4, MeasuredMean(np.full(BINS, TAIL), np.zeros(BINS), math.inf))


def marginal_tests(scores: Array, expected: Expected) -> list[Test]:
    """Tests of (chain, draw) scores. The first two are those of location and of spread."""
    levels = ndtr(scores)
    smooth = zip(_SMOOTH_ASPECTS, _smooth_series(scores, levels), expected.smooth, strict=True)
    tests = [mean_test(*each) for each in smooth]
    bulk_ess = min(tests[0].ess, tests[1].ess, scores.size)
    tests += _count_tests(bin_of(levels), bulk_ess, expected.shares)
    if expected.is_exact:  # An estimated CDF says nothing of the far tails.
        # The union bound over the draws holds under any autocorrelation.
        farthest = float(2 * ndtr(-np.abs(scores).max()))
        tests.append(Test("outlier", farthest).among(scores.size))
    return tests


def bin_of(levels: Array) -> Array:
    """The hundredth of the reference in which each draw lies, given the CDF at the draws."""
    return np.asarray(np.minimum(levels * BINS, BINS - 1).astype(int))


def _smooth_series(scores: Array, levels: Array) -> list[Array]:
    """Each has mean 0 and variance 1 for standard normal scores."""
    return [scores, (scores**2 - 1) / math.sqrt(2), legendre(3, levels), legendre(4, levels)]


def _shares(replicates: Replicates, bins: Array) -> MeasuredMean:
    """The weight in each bin. For speed, a replicate's points in one bin are first made one."""
    replicate = np.arange(len(bins)) // (len(bins) // REPLICATES)
    merged = np.bincount(replicate * BINS + bins, replicates.weights, REPLICATES * BINS)
    is_in_bin = np.tile(np.eye(BINS), (REPLICATES, 1))
    with np.errstate(divide="ignore"):
        return replace(replicates, points=is_in_bin, log_weights=np.log(merged)).mean(is_in_bin)


def _count_tests(bins: Array, bulk_ess: float, expected: MeasuredMean) -> list[Test]:
    """Too few draws in either tail, and too few or too many in any bin between them."""
    shares = np.bincount(bins.ravel(), minlength=BINS) / bins.size
    trials = np.full(BINS, bulk_ess / _CLUSTERING)
    inner = np.minimum(*_binomial_tails(shares, trials, expected))[1:-1]
    lower, upper, worst = 0, BINS - 1, 1 + int(inner.argmin())

    sizes, rhats = {}, {}
    for index in (lower, upper, worst):
        visits = (bins == index).astype(float)
        varies = np.ptp(visits) > 0  # A bin that is never visited has no ESS of its own.
        sizes[index] = float(ess(visits)) if varies else bulk_ess
        rhats[index] = split_rhat(visits) if varies else 1.0
        trials[index] = np.fmin(trials[index], sizes[index])
    too_few, too_many = _binomial_tails(shares, trials, expected)
    # Fewer trials may have cleared the worst bin, and left another as the worst.
    uneven = float(np.minimum(too_few, too_many)[1:-1].min())
    evenness = Test("evenness", min(2 * uneven, 1), sizes[worst], rhats[worst])
    return [
        Test("lower tail", float(too_few[lower]), sizes[lower], rhats[lower]),
        Test("upper tail", float(too_few[upper]), sizes[upper], rhats[upper]),
        evenness.among(BINS - 2),
    ]


def _binomial_tails(shares: Array, trials: Array, expected: MeasuredMean) -> tuple[Array, Array]:
    """For each bin, the chance of so small a share of the draws, and of so large a one."""
    # A bin that the reference underfilled by chance understates its own error too.
    of_reference = np.maximum(expected.se, np.median(expected.se)) ** 2
    of_draws = TAIL * (1 - TAIL) / trials
    both = np.ceil(TAIL * (1 - TAIL) / (of_draws + of_reference)).astype(int)
    counts, chance = shares * both, expected.value.clip(0, 1)
    too_few = bdtr(np.minimum(np.ceil(counts), both), both, chance)
    too_many = bdtrc(np.floor(counts) - 1, both, chance)
    if not of_reference.all():
        return too_few, too_many
    # The reference's part of the variance is itself an estimate, so normal tails become Student's.
    degrees = expected.degrees_of_freedom * (1 + of_draws / of_reference) ** 2
    return stdtr(degrees, ndtri(too_few)), stdtr(degrees, ndtri(too_many))
