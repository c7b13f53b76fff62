"""The numerical distribution: from kernels at extreme counts, and from plain functions."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from hard_densities import HARD_DENSITIES
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, special, stats

from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    Improper,
    Kernel,
    Numerical,
)
from obverse.analytic.numerics.special import log_binomial, log_dirichlet_multinomial, log_poisson
from obverse.problems import NoExactAnswer

LEVELS = [1e-6, 0.025, 0.5, 0.9]
FINE = np.linspace(0, 1, 2**17 + 1)[1:-1]
quick = settings(max_examples=25, deadline=None, derandomize=True)
shapes = st.floats(-9, 13).map(lambda power: 10**power)
counts = st.one_of(st.just(0), st.floats(0, 12.5).map(lambda power: int(10**power)))


def normal(x, mu=0.0, sigma=1.0):
    return -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))


def flips(prior, heads, tails):
    return prior.reweighted(Kernel.beta(heads + 1, tails + 1), partial(log_binomial, heads, tails))


def on_unit(log_density):
    return Numerical.from_function(log_density, 0, 1, scan=FINE)


def assert_same(ours, exact):
    assert ours.mean() == approx(exact.mean(), abs=1e-7 * exact.std(), rel=1e-14)
    assert ours.std() == approx(exact.std(), rel=1e-7, abs=0)
    x = exact.quantile(np.array([1e-6, 0.3, 0.01]), np.array([False, False, True]))
    assert ours.tails(x)[0] == approx([1e-6, 0.3, 0.99], rel=1e-7)


@quick
@given(shapes, shapes, counts, counts)
def test_any_beta_after_any_flips(a, b, heads, tails):
    evidence, posterior = flips(BetaDistribution(a, b).numerical, heads, tails)
    exact = log_dirichlet_multinomial(np.array([heads, tails], float), np.array([a, b]))
    assert evidence == approx(exact, rel=1e-9, abs=1e-7)
    assert_same(posterior, BetaDistribution(a + heads, b + tails))


@quick
@given(shapes, shapes, counts, shapes)
def test_any_gamma_after_any_events(a, rate, events, exposure):
    likelihood = Kernel.gamma(events + 1, exposure), partial(log_poisson, events, exposure)
    assert_same(
        GammaDistribution(a, rate).numerical.reweighted(*likelihood)[1],
        GammaDistribution(a + events, rate + exposure),
    )


def test_a_log_normal_rate():
    prior = Numerical(Kernel.transformed_normal(-12, 1, 0, math.inf))
    evidence, rate = prior.reweighted(Kernel.gamma(4, 2e5), partial(log_poisson, 3, 2e5))
    in_50_digits = (-2.389382009002716, 1.2268295758254798e-05, 2.8615751520299912e-05)
    assert (evidence, rate.mean(), rate.ppf(0.975)) == approx(in_50_digits, rel=1e-10, abs=0)


def test_a_trillion_flips_against_a_bound():
    n = 10**12
    evidence, theta = flips(Numerical(Kernel.beta(1, 1, lower=0.5)), 0, n)
    assert evidence == approx(-n * math.log(2) - math.log(n + 1), rel=1e-14)
    assert theta.std() == approx(0.5 / n, rel=1e-6, abs=0)
    assert theta.logsf(0.75) == approx(-(n + 1) * math.log(2), rel=1e-12)
    assert theta.modes() == (0.5,)


def test_far_tails():
    assert Numerical(Kernel.beta(3, 1, upper=0.5)).ppf(1e-90) == approx(0.5e-30, rel=1e-8, abs=0)
    assert Numerical.from_function(normal).logcdf(-50) == approx(stats.norm.logcdf(-50))


@pytest.mark.parametrize("sigma", [30, 389, 1e4])
def test_a_logit_normal_much_wider_than_the_unit_interval(sigma):
    """E[θ (1 − θ)] is an integral over the few logits where θ is neither 0 nor 1."""
    middle, _ = integrate.quad(
        lambda x: stats.norm.pdf(x, 0.8, sigma) / (2 + 2 * math.cosh(x)), -40, 40, epsrel=1e-12
    )
    theta = Numerical(Kernel.transformed_normal(0.8, sigma, 0, 1))
    assert theta.mean() * theta.mean_distance(1) - theta.var() == approx(middle, rel=1e-7)


def test_mass_nearer_to_a_bound_than_any_double():
    whole = stats.lognorm(95, loc=0.3, scale=0.001)
    cut = Numerical(Kernel.family("lognorm", [95], 0.3, 0.001, 0.3, 1))
    assert cut.cdf(0.5) == approx(whole.cdf(0.5) / whole.cdf(1), rel=1e-9)


@pytest.mark.parametrize("exact", HARD_DENSITIES, ids=lambda exact: exact.dist.name)
def test_a_plain_function_with_no_support_given(exact):
    ours = Numerical.from_function(lambda x: exact.logpdf(x) - 12.5)
    assert ours.support() == approx(exact.support(), rel=1e-15, abs=0)
    assert ours.log_integral == approx(-12.5, abs=1e-10)
    assert ours.mean() == approx(exact.mean(), abs=1e-8 * exact.std())
    assert ours.std() == approx(exact.std(), rel=1e-8, abs=0)
    x = exact.ppf(LEVELS)
    assert ours.cdf(x) == approx(exact.cdf(x), abs=1e-9)
    assert ours.ppf(LEVELS) == approx(x, abs=1e-6 * exact.std(), rel=1e-15)


@pytest.mark.slow
@quick
@given(st.floats(-1e9, 1e9), st.floats(-4, 9), st.floats(0.5, 50))
def test_any_place_scale_and_tail(loc, log_scale, nu):
    exact = stats.t(nu, loc, 10**log_scale)
    ours = Numerical.from_function(exact.logpdf)
    assert abs(ours.log_integral) < 1e-9 + ours.error
    assert ours.cdf(x := exact.ppf(0.8)) == approx(exact.cdf(x), abs=1e-7)
    assert (math.isfinite(ours.mean()), math.isfinite(ours.std())) == (nu > 1, nu > 2)


@pytest.mark.parametrize(
    ("exact", "mean", "std"),
    [
        (stats.cauchy(), math.nan, math.nan),
        (stats.t(2), 0, math.inf),
        (stats.halfcauchy(), math.inf, math.inf),
        (stats.lomax(0.5), math.inf, math.inf),
        (stats.lomax(1.5), 2, math.inf),
        (stats.invgamma(2), 1, math.inf),
        (stats.lomax(2.05), 1 / 1.05, math.sqrt(2.05 / 0.05) / 1.05),
        (stats.gamma(0.001), 0.001, math.sqrt(0.001)),
    ],
    ids=lambda value: value.dist.name if hasattr(value, "dist") else "",
)
def test_a_moment_is_finite_only_if_it_exists(exact, mean, std):
    ours = Numerical.from_function(exact.logpdf, *exact.support())
    assert ours.log_integral == approx(0, abs=1e-9)
    assert (ours.mean(), ours.std()) == approx((mean, std), rel=1e-7, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("sigma", [10, 14, 18, 100])
def test_a_log_normal_with_its_moments_past_every_argument(sigma):
    ours = Numerical.from_function(lambda x: normal(np.log(x), 0, sigma) - np.log(x), 0)
    assert ours.log_integral == approx(0, abs=1e-9)
    if sigma < 26:  # beyond, the variance overflows
        assert np.log([ours.mean(), ours.std()]) == approx([sigma**2 / 2, sigma**2], abs=1e-7)


def test_a_tail_that_is_still_steepening_is_not_called_heavy():
    weibull = Numerical.from_function(stats.weibull_min(0.012).logpdf, 1)
    assert math.isnan(weibull.mean())  # it is finite, but rests on values near 1e160


def test_a_power_tail_is_measured_short_of_where_it_underflows():
    ours = Numerical.from_function(lambda x: np.log(stats.t.pdf(x, 4)))
    assert ours.std() == approx(math.sqrt(2), rel=1e-9)


def test_a_moment_that_rests_on_an_unknown_tail_is_not_given():
    known = stats.lomax(1.9, scale=0.1)
    ours = Numerical.from_function(lambda x: np.where(x < 900, known.logpdf(x), np.nan), 0)
    assert ours.median() == approx(known.median(), rel=1e-6)
    assert math.isnan(ours.std())


def test_distant_modes_and_a_spike_that_only_a_hint_finds():
    apart = Numerical.from_function(
        lambda x: np.logaddexp(normal(x, -500, 0.001), normal(x, 3000, 0.01))
    )
    assert apart.cdf(0) == approx(0.5, abs=1e-8)
    assert len(apart.hdi()) == 2
    spike = Numerical.from_function(
        lambda x: np.logaddexp(normal(x), normal(x, 0.7, 1e-6)), hints=[0.7000003]
    )
    assert spike.log_integral == approx(math.log(2), abs=1e-9)


@pytest.mark.parametrize("width", [1e-3, 1e-5, 1e-6])
def test_a_spike_that_a_scan_finds(width):
    spike = on_unit(lambda x: np.logaddexp(0, normal(x, 0.31234567, width)))
    assert spike.mean() == approx((0.5 + 0.31234567) / 2, rel=1e-9)


@pytest.mark.parametrize(("end", "level"), [(0.61, 0.2), (0.63, 0.5)])
def test_a_mode_at_a_jump(end, level):
    start = 0.14871238519226104
    prior = on_unit(lambda x: np.log(np.select([x <= start, x < end], [1, 0], level)))
    mass = special.betainc(3, 2, start) + level * special.betaincc(3, 2, end)
    assert flips(prior, 2, 1)[0] == approx(
        math.log(mass / (start + level * (1 - end)) / 4), abs=1e-9
    )


def test_a_narrow_box_and_a_gap():
    box = on_unit(lambda x: np.where((x > 0.19734) & (x < 0.19737), 0, -np.inf))
    assert box.eti(0.5) == approx((0.1973475, 0.1973625), abs=1e-11)
    _, gap = flips(on_unit(lambda x: np.where((x > 0.2) & (x < 0.7), -np.inf, 0)), 1, 0)
    assert gap.cdf([0.3, 0.6]) == approx(0.04 / 0.55, rel=1e-9)
    assert gap.pdf(0.5) == 0


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.01, 0.02), (150, 0.02)])
def test_poles_at_the_bounds(a, b):
    evidence, theta = flips(on_unit(lambda x: (a - 1) * np.log(x) + (b - 1) * np.log(1 - x)), 2, 0)
    assert (theta.mean(), theta.var()) == approx(stats.beta.stats(a + 2, b), rel=1e-7)
    assert evidence == approx(stats.betabinom.logpmf(2, 2, a, b), abs=1e-9)


def test_a_pole_that_falls_between_two_doubles_is_refused():
    blurred = stats.beta(10, 0.148, 4.813079135729917, 0.0059209962459117246)
    with pytest.raises(NoExactAnswer, match="cannot be measured"):
        Numerical.from_function(blurred.logpdf, *blurred.support()).mean()


def test_a_steep_slope_is_not_taken_for_a_pole():
    assert on_unit(lambda x: -1e10 * (1 - x)).std() == approx(1e-10, rel=1e-6, abs=0)


def test_a_function_that_underflows_serves_only_where_it_does_not():
    prior = on_unit(lambda x: np.log(stats.norm.pdf(x, 0.5, 0.01)))
    exact = flips(Numerical(Kernel.normal(0.5, 0.01, 0, 1)), 7, 3)
    assert flips(prior, 7, 3)[0] == approx(exact[0], abs=1e-10)
    with pytest.raises(NoExactAnswer, match="underflows"):
        flips(prior, 0, 5000)


def test_rounding_far_out_is_not_taken_for_mass():
    def beta_binomial(k):
        gammaln = special.gammaln
        after = gammaln(3 + k / 2) + gammaln(7 + k / 2) - gammaln(10 + k)
        return stats.halfcauchy.logpdf(k) + after - 2 * gammaln(k / 2) + gammaln(k)

    def product(k):
        heads, tails = k / 2 + np.arange(3), k / 2 + np.arange(7)
        return np.prod(heads) * np.prod(tails) / np.prod(k + np.arange(10))

    evidence = math.log(stats.halfcauchy.expect(product, epsabs=0, epsrel=1e-10))
    ours = Numerical.from_function(beta_binomial, 0)
    assert ours.log_integral == approx(evidence, abs=1e-7)
    assert ours.mean() == math.inf


@pytest.mark.parametrize(
    ("log_density", "words"),
    [
        (lambda x: 0 * x, "improper"),
        (special.log_expit, "improper.* goes to inf"),
        (lambda x: -np.log(x) - x, "improper.* goes to 0"),
        (lambda x: -np.log1p(np.abs(x)), "improper"),
        (lambda x: np.logaddexp(normal(x), -400), "improper"),
        (lambda x: np.where(x < 30, 0 * np.log(x), np.nan), "cannot be measured"),
        (lambda x: normal(x, 1e6, 1e-12), "narrower than the spacing"),
        (lambda x: np.where(np.abs(x - 0.5) < 0.2, np.nan, normal(x)), "not a number"),
        (lambda x: normal(x) + np.sin(1e9 * x), "too rough"),
        (lambda x: np.full(x.shape, -np.inf), "No value of x"),
    ],
)
def test_no_doubtful_result(log_density, words):
    with pytest.raises(NoExactAnswer, match=words):
        Numerical.from_function(log_density).mean()


def test_an_improper_density_names_its_variable():
    with pytest.raises(Improper) as raised:
        Numerical(Kernel.gamma(0.5, 0), name="rate").mean()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.name, copy.end, str(copy)) == ("rate", math.inf, str(raised.value))
