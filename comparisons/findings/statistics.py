"""Tests on normal scores z = Φ⁻¹(F(draw)) that allow for autocorrelation.

If the draws are right, z is standard normal, whatever the posterior's shape.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc, eval_legendre, ndtr, ndtri, stdtr, stdtrit

from ...models.diagnostics import ess
from ...problems import Array

TAIL = 0.01


@dataclass(frozen=True)
class Test:
    """One test. `ess` is the effective number of draws behind it."""

    aspect: str
    p_value: float
    ess: float = math.nan


def mean_is_zero(aspect: str, series: Array) -> Test:
    """Student's t for a (chain, draw) series that should have mean 0 and variance 1."""
    effective = ess(series)
    if math.isnan(effective):  # constant, or too short to say
        effective = len(series)
    # A run that happens to miss the tails understates its own variance.
    t = series.mean() / math.sqrt(max(series.var(), 1) / effective)
    return Test(aspect, float(2 * stdtr(_freedom(effective, series.size), -abs(t))), effective)


def legendre(degree: int, u: Array) -> Array:
    """A polynomial with mean 0 and variance 1 where u is uniform."""
    return np.asarray(math.sqrt(2 * degree + 1) * eval_legendre(degree, 2 * u - 1))


def percentile_counts(z: Array) -> Array:
    """How many draws lie in each hundredth of the exact distribution."""
    return np.bincount(np.minimum(ndtr(z).ravel() / TAIL, 99).astype(int), minlength=100)


def marginal_tests(z: Array) -> list[Test]:
    """Tests of location, spread, shape and tails; the first two come first."""
    location, spread = (
        mean_is_zero("location", z),
        mean_is_zero("spread", (z**2 - 1) / math.sqrt(2)),
    )
    u = ndtr(z)
    shape = [mean_is_zero("shape", legendre(degree, u)) for degree in (3, 4)]
    # Visits to one place come in clusters, so each counts for less than the bulk's ESS suggests.
    worth = min(location.ess, spread.ess, z.size) / z.size / 2
    counts, trials = percentile_counts(z) * worth, math.ceil(z.size * worth)
    too_few = bdtr(np.ceil(counts), trials, TAIL)
    too_many = bdtrc(np.floor(counts) - 1, trials, TAIL)
    tails = [Test("lower tail", float(too_few[0])), Test("upper tail", float(too_few[-1]))]
    inner = np.minimum(too_few, too_many)[1:-1]
    even = Test("evenness", min(float(2 * inner.size * inner.min()), 1))
    # The union bound holds under any autocorrelation.
    outlier = Test("outlier", min(float(2 * z.size * ndtr(-np.abs(z).max())), 1))
    return [location, spread, *shape, *tails, even, outlier]


def detectable_shift(level: float, effective: float, draws: int) -> float:
    """The shift, in sd, that the location test at this level catches 95% of the time."""
    critical = -stdtrit(_freedom(effective, draws), level / 2)
    return float((critical + ndtri(0.95)) / math.sqrt(effective))


def _freedom(effective: float, draws: int) -> float:
    """An ESS sums many noisy autocorrelations, and is as uncertain as a variance from far fewer."""
    return max(min(effective, draws) / 8, 1)
