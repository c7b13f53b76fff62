"""Tests on normal scores that allow for autocorrelation, and for the reference's own error."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legval
from scipy.special import bdtr, bdtrc, ndtr, ndtri, stdtr, stdtrit

from ...models.health import ess
from ...problems import Array

TAIL = 0.01
"""The share of the posterior in each tail, and in each bin between them."""
POWER = 0.95


@dataclass(frozen=True)
class Test:
    """One test. `ess` is the effective number of draws behind it."""

    aspect: str
    p_value: float
    ess: float = math.nan

    def among(self, candidates: float) -> Self:
        """This test, allowing for its being picked as the worst of so many (Bonferroni)."""
        return replace(self, p_value=min(self.p_value * candidates, 1))


def mean_is_zero(aspect: str, series: Array, error: float = 0.0) -> Test:
    """Student's t for a (chain, draw) series that should have mean 0 and variance 1.

    `error` is the standard error of whatever was subtracted to centre the series.
    """
    effective = ess(series)
    if math.isnan(effective):  # constant, or too short to say
        effective = len(series)
    # A run that happens to miss the tails understates its own variance.
    t = series.mean() / math.sqrt(max(series.var(), 1) / effective + error**2)
    return Test(aspect, float(2 * stdtr(_freedom(effective, series.size), -abs(t))), effective)


def legendre(degree: int, u: Array) -> Array:
    """A polynomial with mean 0 and variance 1 where u is uniform."""
    coefficients = [0] * degree + [math.sqrt(2 * degree + 1)]
    return np.asarray(legval(2 * u - 1, coefficients))


def percentile_counts(u: Array) -> Array:
    """How many draws lie in each hundredth of the reference, whose CDF at them is `u`."""
    return np.bincount(np.minimum(u.ravel() / TAIL, 99).astype(int), minlength=100)


def marginal_tests(z: Array, worth: float = math.inf) -> list[Test]:
    """Tests of location, spread, shape and tails, in that order.

    The CDF that gave the scores `z` is known as well as from `worth` independent draws.
    """
    u = ndtr(z)
    moments = [
        ("location", z),
        ("spread", (z**2 - 1) / math.sqrt(2)),
        ("shape", legendre(3, u)),
        ("shape", legendre(4, u)),
    ]
    tests = [mean_is_zero(aspect, series, worth**-0.5) for aspect, series in moments]
    # Visits to one place come in clusters, so each counts for less than the bulk's ESS suggests.
    trials = math.ceil(in_series(min(tests[0].ess, tests[1].ess, z.size), worth) / 2)
    counts = percentile_counts(u) * trials / z.size
    too_few = bdtr(np.ceil(counts).clip(max=trials), trials, TAIL)
    too_many = bdtrc(np.floor(counts) - 1, trials, TAIL)
    inner = np.minimum(too_few, too_many)[1:-1]
    tests += [
        Test("lower tail", float(too_few[0])),
        Test("upper tail", float(too_few[-1])),
        Test("evenness", float(inner.min())).among(2 * inner.size),
    ]
    if worth < math.inf:  # an estimated CDF says nothing of the far tails
        return tests
    # The union bound holds under any autocorrelation.
    return [*tests, Test("outlier", float(ndtr(-np.abs(z).max()))).among(2 * z.size)]


def in_series(first: float, second: float) -> float:
    """The effective size for a difference between two means with these effective sizes."""
    return 1 / (1 / first + 1 / second)


def detectable_shift(level: float, effective: float, draws: int) -> float:
    """The shift, in sd, that the location test at this level catches 95% of the time."""
    critical = -stdtrit(_freedom(effective, draws), level / 2)
    return float((critical + ndtri(POWER)) / math.sqrt(effective))


def strongest(means: Array, count: int) -> list[tuple[int, ...]]:
    """The indices of the `count` entries that are largest in size, leaving out zeros."""
    sizes = np.abs(means).ravel()
    chosen = [index for index in np.argsort(-sizes)[:count] if sizes[index] > 0]
    return [tuple(map(int, np.unravel_index(index, means.shape))) for index in chosen]


def _freedom(effective: float, draws: int) -> float:
    """An ESS sums many noisy autocorrelations, and is as uncertain as a variance from far fewer."""
    return max(min(effective, draws) / 8, 1)
