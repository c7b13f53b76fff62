"""What every distribution must do, each beside SciPy's version of it."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from obverse.analytic.distributions import (
    BetaDistribution,
    Distribution,
    GammaDistribution,
    Kernel,
    MixtureDistribution,
    Numerical,
    RoundedDraws,
    normal_scores,
)


class Logistic(Distribution):
    """The least that a subclass must write."""

    lower, upper = -math.inf, math.inf

    def mean(self):
        return 3.0

    def std(self):
        return math.pi / math.sqrt(3)

    def log_density(self, x):
        return stats.logistic.logpdf(x.minus(3))

    def tails(self, x):
        return stats.logistic.cdf(x.minus(3)), stats.logistic.sf(x.minus(3))


gumbel, weibull = stats.gumbel_r(40, 3), stats.weibull_min(2.5, scale=1e-7)
CASES = {
    "beta": (BetaDistribution(8, 4), stats.beta(8, 4), 0.7),
    "falling beta": (BetaDistribution(0.3, 40), stats.beta(0.3, 40), 0),
    "gamma": (GammaDistribution(11, 4), stats.gamma(11, scale=0.25), 2.5),
    "falling gamma": (GammaDistribution(0.5, 1e-3), stats.gamma(0.5, scale=1e3), 0),
    "numerical beta": (BetaDistribution(2, 30).numerical, stats.beta(2, 30), 1 / 30),
    "numerical gamma": (GammaDistribution(0.2, 1e9).numerical, stats.gamma(0.2, scale=1e-9), 0),
    "normal": (Numerical(Kernel.normal(-300, 1e-3)), stats.norm(-300, 1e-3), -300),
    "truncated": (Numerical(Kernel.normal(0, 1, 2, 5)), stats.truncnorm(2, 5), 2),
    "negative": (Numerical(Kernel.normal(0, 1, upper=-1)), stats.truncnorm(-np.inf, -1), -1),
    "log-normal": (
        Numerical(Kernel.transformed_normal(-12, 2, 0, math.inf)),
        stats.lognorm(2, scale=math.exp(-12)),
        math.exp(-16),
    ),
    "triangle": (Numerical(Kernel.piecewise([0, 0.3, 1], [0, 1, 0])), stats.triang(0.3), 0.3),
    "family": (Numerical(Kernel.family("invgamma", [4], 0, 1, 0, np.inf)), stats.invgamma(4), 0.2),
    "function": (Numerical.from_function(gumbel.logpdf), gumbel, 40),
    "costly": (
        Numerical.from_function(weibull.logpdf, 0, tolerance=1e-10, costly=True),
        weibull,
        1e-7 * 0.6**0.4,
    ),
    "subclass": (Logistic(), stats.logistic(3), 3),
}
# Beta(3, 2) is 3/5 of Beta(4, 2) and 2/5 of Beta(3, 3).
CASES["mixture"] = (
    MixtureDistribution(np.log([2, 3]), [BetaDistribution(3, 3), BetaDistribution(4, 2)]),
    stats.beta(3, 2),
    2 / 3,
)
LEVELS = np.array([1e-6, 0.025, 0.5, 0.9, 1 - 1e-6])
every = pytest.mark.parametrize(("ours", "theirs", "mode"), CASES.values(), ids=CASES)


@every
def test_scipys_methods(ours, theirs, mode):
    sd, x = theirs.std(), theirs.ppf(LEVELS)
    assert ours.support() == theirs.support()
    assert ours.mean() == approx(theirs.mean(), abs=1e-9 * sd, rel=0)
    assert ours.std() == approx(sd, rel=1e-9, abs=0)
    assert ours.ppf(LEVELS) == approx(x, abs=1e-7 * sd, rel=1e-9)
    assert ours.isf(LEVELS) == approx(theirs.isf(LEVELS), abs=1e-7 * sd, rel=1e-9)
    assert ours.interval(0.9) == approx(theirs.interval(0.9), abs=1e-8 * sd, rel=0)
    for name in ("logpdf", "logcdf", "logsf"):
        assert getattr(ours, name)(x) == approx(getattr(theirs, name)(x), abs=1e-7)
    assert ours.cdf([-np.inf, ours.lower - 1, ours.upper + 1, np.inf]).tolist() == [0, 0, 1, 1]
    assert ours.pdf([ours.lower - 1, ours.upper + 1]).tolist() == [0, 0]
    assert tuple(ours.ppf([0, 1])) == theirs.support()
    assert np.ndim(ours.ppf(0.3)) == np.ndim(ours.cdf(x[2])) == np.ndim(ours.rvs()) == 0


@every
def test_modes_and_regions(ours, theirs, mode):
    assert ours.modes() == approx((mode,), abs=1e-5 * theirs.std(), rel=0)
    low, high = ours.hdi(0.9)
    assert theirs.cdf(high) - theirs.cdf(low) == approx(0.9, abs=1e-8)
    assert mode in (low, high) or theirs.logpdf(low) == approx(theirs.logpdf(high), abs=1e-3)


@every
def test_draws_score_as_standard_normal(ours, theirs, mode):
    x = ours.rvs(2000, random_seed=1)
    scores = normal_scores(
        ours, RoundedDraws(x, np.abs(np.spacing(x)) / 2), np.random.default_rng(2)
    )
    assert not scores.impossible.any()
    assert scores.z == approx(stats.norm.ppf(theirs.cdf(x)), abs=1e-6)
    assert stats.kstest(scores.z, "norm").pvalue > 1e-3


@every
def test_it_pickles_and_reads_well(ours, theirs, mode):
    median = ours.median()
    assert pickle.loads(pickle.dumps(ours)).median() == median
    assert "0x" not in repr(ours)
    assert len(repr(ours)) < 80


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match=r"q must be between 0 and 1, not 1\.5"):
        BetaDistribution(2, 3).ppf([0.5, 1.5])
    with pytest.raises(ValueError, match="x must be a number, not nan"):
        GammaDistribution(2, 3).cdf(math.nan)
