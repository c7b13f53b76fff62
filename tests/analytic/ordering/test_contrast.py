"""The difference, the lift, the ratio and the odds ratio."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import betaln

from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    MixtureDistribution,
    PointMasses,
)
from obverse.analytic.ordering import (
    DIFFERENCE,
    LIFT,
    ODDS_RATIO,
    RATIO,
    Contrast,
    UndefinedContrast,
    contrast_estimates,
)

COUNTS = st.integers(0, 20) | st.integers(0, 10**12)
LEVELS = [0.025, 0.5, 0.975]


def contrasts(a, b, measures=(DIFFERENCE, LIFT)):
    return [Contrast(measure, "old", "new", a, b) for measure in measures]


def test_two_uniform_rates():
    # The difference is triangular, and the ratio r has the tail 1 / 2r above 1.
    difference, lift = contrasts(BetaDistribution(1, 1), BetaDistribution(1, 1))
    assert difference.cdf([-2, -1, -0.5, 0, 0.5, 1]) == pytest.approx([0, 0, 1 / 8, 0.5, 7 / 8, 1])
    assert difference.sf([-2, -1, 0.5, 1, 2]) == pytest.approx([1, 1, 1 / 8, 0, 0])
    assert difference.pdf([-2, -0.5, 0.25]) == pytest.approx([0, 0.5, 0.75])
    end = 1 - math.sqrt(0.05)
    assert difference.eti() == pytest.approx((-end, end), abs=1e-9)
    assert difference.hdi() == pytest.approx((-end, end), abs=1e-6)
    assert difference.std() == pytest.approx(math.sqrt(1 / 6))
    assert lift.ppf([0, *LEVELS, 1]) == pytest.approx([-1, -0.95, 0, 19, np.inf])
    assert lift.pdf([-0.5, 1]) == pytest.approx([0.5, 1 / 8])
    assert lift.hdi() == pytest.approx((-1, 9))
    assert lift.mean() == lift.std() == np.inf
    assert "infinite" in repr(lift)
    assert "new against the baseline old" in repr(lift)


def test_against_scipy_quadrature():
    difference, lift, odds = contrasts(
        BetaDistribution(9, 41), BetaDistribution(16, 36), (DIFFERENCE, LIFT, ODDS_RATIO)
    )
    a, b = stats.beta(9, 41), stats.beta(16, 36)
    x, dx = (np.polynomial.legendre.leggauss(200) + np.array([[1], [0]])) / 2
    weights = a.pdf(x) * dx
    assert difference.cdf(0.1) == pytest.approx(weights @ b.cdf(x + 0.1), abs=1e-9)
    assert lift.sf(0.5) == pytest.approx(weights @ b.sf(1.5 * x), abs=1e-9)
    assert odds.cdf(2) == pytest.approx(weights @ b.cdf(2 * x / (1 + x)), abs=1e-9)
    for contrast, g in ((lift, x), (odds, x / (1 - x))):
        mean, square = ((weights @ g**-k) * (b.pdf(x) * dx @ g**k) for k in (1, 2))
        assert contrast.mean() == pytest.approx(mean - 1 + contrast.null)
        assert contrast.var() == pytest.approx(square - mean**2)
    low, high = lift.hdi(0.9)
    assert lift.cdf(high) - lift.cdf(low) == pytest.approx(0.9, abs=1e-9)
    heights = [weights @ (x * b.pdf((1 + end) * x)) for end in (low, high)]
    assert heights == pytest.approx([lift.pdf(low)] * 2, rel=1e-4)
    assert pickle.loads(pickle.dumps(odds)).cdf(2) == odds.cdf(2)


@pytest.mark.parametrize("shapes", [(0.5, 3.5), (12.5, 25.5), (1e5, 2.5)])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_ratio_of_gammas_is_beta_prime(shapes, unit):
    (ratio,) = contrasts(
        GammaDistribution(shapes[0], unit), GammaDistribution(shapes[1], 3 * unit), [RATIO]
    )
    exact = stats.betaprime(*shapes[::-1], scale=1 / 3)
    assert ratio.ppf(LEVELS) == pytest.approx(exact.ppf(LEVELS), rel=1e-8)
    assert ratio.pdf(exact.median()) == pytest.approx(exact.pdf(exact.median()), rel=1e-7)
    assert (ratio.mean(), ratio.std()) == pytest.approx((exact.mean(), exact.std()))


def test_the_difference_of_exponentials_is_laplace():
    (difference,) = contrasts(GammaDistribution(1, 0.01), GammaDistribution(1, 0.01), [DIFFERENCE])
    assert difference.ppf([1e-9, 0.3, 0.99]) == pytest.approx(
        stats.laplace(scale=100).ppf([1e-9, 0.3, 0.99]), rel=1e-6
    )
    assert difference.support() == (-np.inf, np.inf)


@pytest.mark.slow
@settings(max_examples=15, deadline=None, derandomize=True)
@given(COUNTS, COUNTS, st.sampled_from([0.01, 0.5, 1]), st.floats(0.01, 0.99))
def test_the_lift_of_power_laws(first, second, shape, share):
    # Under Beta(a, 1) and Beta(b, 1), P(ratio ≤ r) = r^b a / (a + b) for r ≤ 1.
    a, b = first + shape, second + shape
    difference, lift = contrasts(BetaDistribution(a, 1), BetaDistribution(b, 1))
    x = max(math.expm1(math.log(share) / b), -0.999)
    assert lift.cdf(x) == pytest.approx(math.exp(b * math.log1p(x)) * a / (a + b), abs=1e-8)
    assert difference.sf(0) == pytest.approx(b / (a + b), abs=1e-8)


def test_a_trillion_trials_beside_ten():
    exact, many, few = (
        stats.beta(4, 8).ppf(LEVELS),
        BetaDistribution(3e11, 7e11),
        BetaDistribution(4, 8),
    )
    assert contrasts(many, few)[0].ppf(LEVELS) == pytest.approx(exact - 0.3, abs=1e-8)
    assert contrasts(few, many)[1].ppf(LEVELS) == pytest.approx(0.3 / exact[::-1] - 1, abs=1e-8)


@pytest.mark.parametrize("shape", [1, 2, 3])
@pytest.mark.parametrize("form", ["closed", "numerical", "mixed"])
def test_only_the_moments_that_exist_are_finite(shape, form):
    def beta(a, b):
        d = BetaDistribution(a, b)
        return {
            "closed": d,
            "numerical": d.numerical,
            "mixed": MixtureDistribution([0, 0], [d, d]),
        }[form]

    odds, lift = contrasts(beta(shape, 10), beta(5, 6), (ODDS_RATIO, LIFT))
    (mirrored,) = contrasts(beta(6, 5), beta(10, shape), [ODDS_RATIO])
    inverse = stats.betaprime(10, shape)
    mean = inverse.mean() if shape > 1 else np.inf
    assert lift.mean() == pytest.approx(5 / 11 * (1 + mean) - 1)
    for each in (odds, mirrored):
        assert each.mean() == pytest.approx(mean)
        assert each.var() == pytest.approx(1.5 * 55 - mean**2 if shape > 2 else np.inf)
    assert (lift.std() < np.inf) == (shape > 2)


def test_a_heavy_tail_counts_however_light_its_weight():
    assert (
        contrasts(
            MixtureDistribution([0, -2000], [0.5, BetaDistribution(1, 9)]), BetaDistribution(2, 2)
        )[1].mean()
        == np.inf
    )


def test_a_lift_beyond_any_double_is_infinite():
    _, lift = contrasts(BetaDistribution(4e-9, 539), BetaDistribution(1894, 670414))
    assert lift.median() == lift.hdi()[1] == np.inf


def test_point_masses():
    difference, lift = contrasts(PointMasses([0.25, 0.5]), PointMasses([0.25, 0.5], np.log([1, 2])))
    assert difference.cdf([-0.25, 0, 0.25]) == pytest.approx([1 / 6, 2 / 3, 1])
    assert lift.ppf([0.1, 0.5, 0.9]).tolist() == [-0.5, 0, 1]
    assert lift.hdi(0.6) == (-0.5, 0)
    spiked = MixtureDistribution([0, 0], [0.5, BetaDistribution(1, 1)])
    difference, _ = contrasts(spiked, spiked)
    assert difference.cdf([0, 0.25]) == pytest.approx([5 / 8, (1 + 2 * 3 / 4 + 23 / 32) / 4])
    assert difference.ppf([0.4, 0.6, difference.cdf(0.25)]) == pytest.approx([0, 0, 0.25])
    assert difference.hdi(0.2) == (0, 0)


def test_a_ratio_may_be_zero_but_may_not_divide_by_it():
    maybe_zero = MixtureDistribution([0, 0], [0.0, BetaDistribution(1, 1)])
    _, lift = contrasts(BetaDistribution(1, 1), maybe_zero)
    assert lift.cdf([-1, 0]) == pytest.approx([0.5, 0.75])
    assert lift.ppf([0.3, 0.75]) == pytest.approx([-1, 0], abs=1e-9)
    with pytest.raises(UndefinedContrast, match="'old' may be exactly 0"):
        contrasts(maybe_zero, BetaDistribution(1, 1))
    with pytest.raises(UndefinedContrast, match="'new' may be exactly 1"):
        contrasts(BetaDistribution(1, 1), PointMasses([0.5, 1]), [ODDS_RATIO])


@pytest.mark.parametrize("measure", [DIFFERENCE, LIFT, ODDS_RATIO], ids=lambda m: m.name)
def test_many_contrasts_at_once_are_each_one_alone(measure):
    baseline, others = BetaDistribution(9, 41), BetaDistribution([1, 16, 3e9], [30, 36, 7e9])
    together = contrast_estimates(measure, "old", "xyz", baseline, others, 0.9)
    alone = contrast_estimates(measure, "old", "xyz", baseline, [others[j] for j in range(3)], 0.9)
    assert np.array(together) == pytest.approx(np.array(alone), rel=1e-8)
    exact = integrate.quad(lambda x: stats.beta.pdf(x, 9, 41) * (1 - x) ** 30, 0, 1)[0]
    assert together.p_higher[0] == pytest.approx(exact)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [0.01, 0.5])
def test_a_density_with_poles_is_the_slope_of_the_cdf(shape):
    for contrast in contrasts(BetaDistribution(shape, 3), BetaDistribution(shape, shape)):
        x = np.array([-0.2, 0.3])
        slope = (contrast.cdf(x + 1e-4) - contrast.cdf(x - 1e-4)) / 2e-4
        assert contrast.pdf(x) == pytest.approx(slope, rel=1e-4)
        assert contrast.cdf(contrast.ppf([0.2, 0.6])) == pytest.approx([0.2, 0.6], abs=1e-9)


def test_the_median_of_a_difference_with_a_pole_at_zero():
    assert contrasts(BetaDistribution(0.01, 31), BetaDistribution(0.01, 31))[0].median() == 0


def test_a_difference_from_one_end_to_the_other():
    # 1 + the difference is then a sum of two Gammas with one rate.
    difference = contrasts(BetaDistribution(6e10, 23), BetaDistribution(501, 6e10))[0]
    x = -1 + 524 / 6e10
    assert difference.cdf(x) == pytest.approx(stats.gamma(524).cdf((1 + x) * 6e10), abs=1e-6)


@pytest.mark.parametrize("n", [30, 1e4, 1e9])
def test_a_tiny_tail_keeps_its_logarithm(n):
    # P(Beta(1, n) > Beta(n, 1)) = n B(n + 1, n).
    for contrast in contrasts(
        BetaDistribution(n, 1), BetaDistribution(1, n), (DIFFERENCE, LIFT, ODDS_RATIO)
    ):
        assert contrast.logsf(contrast.null) == pytest.approx(
            betaln(n + 1, n) + math.log(n), rel=1e-9
        )
