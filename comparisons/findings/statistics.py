"""Welch's t-test of a mean over draws against the same mean in the reference.

For a statistic f with mean f̄ over the draws and μ in the reference,

    t = (f̄ − μ) / √(var f / ESS(f) + se(μ)²).

Both errors belong to that very statistic: its own effective sample size (ESS) in the draws, and its
own spread between a sampled reference's replicates. An exact reference has se(μ) = 0. The degrees
of freedom of the sum are Welch and Satterthwaite's, (a + b)² / (a² / ν₁ + b² / ν₂).
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from ...analytic.estimation import MeasuredMean
from ...models.health import MAX_RHAT, MIN_ESS, ess, split_rhat
from ...problems import Array

EXACTLY_ZERO = MeasuredMean(np.zeros(()), np.zeros(()), math.inf)
POWER = 0.95
"""The chance with which the smallest detectable shift is caught."""
DRAWS_PER_DEGREE = 8
"""An ESS sums many noisy autocorrelations. So a standard error from it is as uncertain as one from
about an eighth as many independent draws."""


@dataclass(frozen=True)
class Test:
    """One test, and the state of the chains for its own statistic.

    Attributes
    ----------
    aspect
        What was tested, in words.
    lone_p_value
        The p-value, were this the only test.
    ess, rhat
        The statistic's effective sample size and split R-hat. The defaults are for a test that
        holds under any autocorrelation.
    se, degrees_of_freedom
        Of a t-test's difference.
    multiplicity
        The test may use one part in so many of alpha.
    obstacle
        A sentence on why the test could not be made, if it could not.
    """

    aspect: str
    lone_p_value: float
    ess: float = math.inf
    rhat: float = 1.0
    se: float = math.nan
    degrees_of_freedom: float = math.inf
    multiplicity: float = 1.0
    obstacle: str = ""

    def among(self, candidates: float) -> Self:
        """This test as one of so many that share alpha (Bonferroni)."""
        return replace(self, multiplicity=self.multiplicity * candidates)

    @property
    def p_value(self) -> float:
        """The p-value, allowing for the other tests."""
        return min(self.lone_p_value * self.multiplicity, 1.0)

    @property
    def is_sound(self) -> bool:
        """Whether the chains are good enough for this test to count, for or against them."""
        return self.ess >= MIN_ESS and self.rhat <= MAX_RHAT and not self.obstacle

    def detectable_shift(self, alpha: float) -> float:
        """The difference that this t-test would catch 95% of the time."""
        critical = -stdtrit(self.degrees_of_freedom, alpha / self.multiplicity / 2)
        return float((critical + ndtri(POWER)) * self.se)

    def share_of_ess_that_passes(self, alpha: float) -> float:
        """About how small a share of its ESS would let a failed test pass: z grows as √ESS."""
        critical, found = ndtri([alpha / self.multiplicity / 2, self.lone_p_value / 2])
        return float((critical / found) ** 2)


def mean_test(aspect: str, series: Array, expected: MeasuredMean = EXACTLY_ZERO) -> Test:
    """Test the mean of a (chain, draw) series that has a variance near 1 if the draws are right."""
    effective = float(ess(series))
    if math.isnan(effective):  # The series is constant or very short, so each chain counts once.
        effective = len(series)
    # A run that happens to miss the tails understates its own variance.
    of_draws = max(float(series.var()), 1) / effective
    of_reference = float(expected.se) ** 2
    own_degrees = max(min(effective, series.size) / DRAWS_PER_DEGREE, 1)
    degrees = (of_draws + of_reference) ** 2 / (
        of_draws**2 / own_degrees + of_reference**2 / expected.degrees_of_freedom
    )
    se = math.sqrt(of_draws + of_reference)
    t = (series.mean() - expected.value) / se
    p_value = float(2 * stdtr(degrees, -abs(t)))
    return Test(aspect, p_value, effective, split_rhat(series), se, degrees)


def legendre(degree: int, uniform: Array) -> Array:
    """The Legendre polynomial of this degree, with mean 0 and variance 1 on a uniform."""
    coefficients = [0] * degree + [math.sqrt(2 * degree + 1)]
    return np.asarray(np.polynomial.legendre.legval(2 * uniform - 1, coefficients))


def largest(values: Array, count: int) -> list[tuple[int, ...]]:
    """The indices of the `count` entries that are largest in size, leaving out zeros."""
    sizes = np.abs(values).ravel()
    chosen = [index for index in np.argsort(-sizes)[:count] if sizes[index] > 0]
    return [tuple(map(int, np.unravel_index(index, values.shape))) for index in chosen]
