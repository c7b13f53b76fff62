"""Hard corners of the exact coin, each against a formula that shares nothing with it."""

import math

import numpy as np
import pytest
from flint import arb, ctx
from pytest import approx
from scipy import integrate, special, stats

import obverse as ob
from obverse.analytic.distributions.beta_quantiles import logit_quantile
from obverse.analytic.distributions.scores import Observed
from obverse.analytic.numerics.regions import highest_density
from obverse.analytic.numerics.special import log


def solve(heads, tails, prior=None):
    return ob.solve(ob.Coin(heads, tails, prior))


def exact_log_cdf(a, b, x):
    """The Beta's hypergeometric series, whose terms are all positive, in 200 bits."""
    with ctx.workprec(200):
        a, b, x = arb(a), arb(b), arb(x)
        term, total, k = arb(1), arb(1), 0
        while term > total * 1e-20:
            term *= (a + b + k) / (a + 1 + k) * x
            total, k = total + term, k + 1
        log_beta = a.lgamma() + b.lgamma() - (a + b).lgamma()
        return float(total.log() + a * x.log() + b * (1 - x).log() - a.log() - log_beta)


@pytest.mark.parametrize(
    ("a", "b"), [(4, 1e9), (39, 1e9), (1000, 1e9), (1.1e6, 1.1e6), (1.01e6, 3e6), (1.01e6, 1e12)]
)
def test_beta_tails_at_large_shapes(a, b):
    post = solve(0, 0, ob.Beta(a, b))
    x = post.mean() + post.std() * np.array([-60, -8, -1.5, -0.9, -0.05, 0, 0.5, 2])
    expected = [exact_log_cdf(a, b, each) for each in x[x > 0]]
    assert post.logcdf(x[x > 0]) == approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(("a", "b"), [(8, 4), (0.5, 50), (0.01, 0.02), (5068, 4934), (4.5, 1e9)])
def test_thousands_of_tails_at_once(a, b):
    x = np.random.default_rng(1).beta(a, b, 4000)
    x = x[(x > 0) & (x < 1 - 1e-5)]
    score = solve(0, 0, ob.Beta(a, b)).rate.score(Observed(x, 0 * x), np.random.default_rng(2))
    assert special.ndtr(score.z) == approx(special.betainc(a, b, x), rel=1e-8, abs=0)


@pytest.mark.parametrize(
    ("counts", "prior", "stored_as"),
    [
        ((20, 0), "beta(0.01, 0.01)", np.float64),
        ((10**12, 10**12), "uniform", np.float32),
        ((10**8, 0), "truncnormal(0.5, 0.1)", np.float32),
        ((7, 3), "0.5*fair + 0.5*uniform", np.float64),
        ((7, 3), "discrete([0.3, 0.6, 0.7])", np.float32),
        ((0, 0), "0.3*point(0) + 0.3*point(1) + 0.4*beta(0.01, 0.01)", np.float64),
    ],
)
def test_rounded_draws_score_as_standard_normal(counts, prior, stored_as):
    post = solve(*counts, prior)
    draws = post.rvs(4000, random_seed=1).astype(stored_as)
    observed = Observed(draws.astype(float), np.spacing(draws).astype(float) / 2)
    score = post.rate.score(observed, np.random.default_rng(2))
    assert not score.impossible.any()
    assert stats.kstest(score.z, "norm").pvalue > 1e-3


def test_draws_outside_the_support_are_impossible():
    post = solve(0, 0, "0.5*point(0.1) + 0.5*uniform(0.4, 0.6)")
    x = np.array([0.1, 0.2, 0.5, 0.7])
    score = post.rate.score(Observed(x, np.spacing(x) / 2), np.random.default_rng(1))
    assert score.impossible.tolist() == [False, True, False, True]


@pytest.mark.parametrize("prior", ["beta(3, 1, upper=0.5)", "1*beta(3, 1, upper=0.5) + 0*uniform"])
def test_quantiles_far_in_the_tail(prior):
    assert solve(0, 0, prior).ppf(1e-90) == approx(0.5e-30, rel=1e-8, abs=0)


def test_a_trillion_flips_against_a_bound():
    n = 10**12
    post = solve(0, n, ob.Uniform(lower=0.5))
    assert post.log_evidence == approx(-n * math.log(2) - math.log(n + 1), rel=1e-14)
    assert post.std() == approx(0.5 / n, rel=1e-6, abs=0)
    assert post.logsf(0.75) == approx(-(n + 1) * math.log(2), rel=1e-12)
    assert post.map == 0.5


@pytest.mark.parametrize("sigma", [30, 389, 1e4])
def test_a_logit_normal_much_wider_than_the_unit_interval(sigma):
    """E[θ (1 − θ)] is an integral over the few logits where θ is neither 0 nor 1."""
    middle, _ = integrate.quad(
        lambda x: stats.norm.pdf(x, 0.8, sigma) / (2 + 2 * math.cosh(x)), -40, 40, epsrel=1e-12
    )
    post = solve(0, 0, ob.LogitNormal(0.8, sigma))
    assert post.mean() * (1 - post.mean()) - post.var() == approx(middle, rel=1e-7)


def test_mass_nearer_to_a_bound_than_any_double():
    whole = stats.lognorm(95, loc=0.3, scale=0.001)
    assert solve(0, 0, whole).cdf(0.5) == approx(whole.cdf(0.5) / whole.cdf(1), rel=1e-9)


@pytest.mark.parametrize("width", [1e-3, 1e-5, 3e-7])
def test_a_spike_on_a_flat_log_density(width):
    def spike(theta):
        return np.logaddexp(0, stats.norm.logpdf(theta, 0.31234567, width))

    assert solve(0, 0, spike).mean() == approx((0.5 + 0.31234567) / 2, rel=1e-9)


@pytest.mark.parametrize("level", [0.2, 0.5])
@pytest.mark.parametrize("end", [0.61, 0.63])
def test_a_mode_at_a_jump_in_the_prior(end, level):
    start = 0.14871238519226104

    def gap(theta):
        return np.log(np.select([theta <= start, theta < end], [1, 0], level))

    mass = special.betainc(3, 2, start) + level * special.betaincc(3, 2, end)
    evidence = mass / (start + level * (1 - end)) / 4
    assert solve(2, 1, gap).log_evidence == approx(math.log(evidence), abs=1e-9)


def test_a_narrow_box_and_a_gap():
    box = solve(0, 0, lambda theta: np.where((theta > 0.19734) & (theta < 0.19737), 0, -np.inf))
    assert box.eti(0.5) == approx((0.1973475, 0.1973625), abs=1e-11)
    gap = solve(1, 0, lambda theta: -math.inf if 0.2 < theta < 0.7 else 0)
    assert gap.cdf([0.3, 0.6]) == approx(0.04 / 0.55, rel=1e-9)
    assert gap.pdf(0.5) == 0


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.01, 0.02), (150, 0.02)])
def test_a_log_density_with_singular_ends(a, b):
    post = solve(2, 0, lambda theta: (a - 1) * math.log(theta) + (b - 1) * math.log(1 - theta))
    assert (post.mean(), post.var()) == approx(stats.beta.stats(a + 2, b), rel=1e-7)
    assert post.log_evidence == approx(stats.betabinom.logpmf(2, 2, a, b), abs=1e-9)


def test_a_steep_log_density_is_not_taken_for_a_singular_one():
    post = solve(0, 0, lambda theta: -1e10 * (1 - theta))
    assert post.std() == approx(1e-10, rel=1e-6, abs=0)


def test_a_region_in_several_pieces():
    post = solve(0, 0, "0.3*beta(20, 180) + 0.7*beta(180, 20)")
    low, high = stats.beta(20, 180), stats.beta(180, 20)
    ends = np.ravel(post.hdi(0.9))
    assert ends.shape == (4,)
    density = 0.3 * low.pdf(ends) + 0.7 * high.pdf(ends)
    cdf = 0.3 * low.cdf(ends) + 0.7 * high.cdf(ends)
    assert density == approx(density[0], rel=1e-6)
    assert cdf @ [-1, 1, -1, 1] == approx(0.9, abs=1e-8)
    assert post.map == approx(179 / 198, abs=1e-8)


def test_regions_and_modes_of_simple_shapes():
    twin = solve(0, 0, "piecewise([0, 0.2, 0.4, 0.6, 0.8, 1], [0, 1, 0, 0, 1, 0])")
    assert np.ravel(twin.hdi(0.75)) == approx([0.1, 0.3, 0.7, 0.9], abs=1e-8)
    assert twin.modes == approx((0.2, 0.8), abs=1e-9)
    edge = math.sin(math.pi / 8) ** 2
    assert np.ravel(solve(0, 0, "jeffreys").hdi(0.5)) == approx([0, edge, 1 - edge, 1], abs=1e-8)
    flat = solve(0, 0, "uniform(0.2, 0.6)")
    assert (flat.hdi(0.5), flat.modes) == (approx((0.3, 0.5), abs=1e-5), ())


def test_atoms_at_the_ends():
    prior = "0.25*point(0) + 0.25*point(1) + 0.5*uniform"
    post = solve(0, 0, prior)
    assert post.cdf([-0.1, 0, 0.5, 1]) == approx([0, 0.25, 0.5, 1])
    assert post.ppf([0.1, 0.25, 0.5, 0.8]) == approx([0, 0, 0.5, 1])
    assert post.modes == (0, 1)
    assert post.predictive(3).pmf(range(4)) == approx([3 / 8, 1 / 8, 1 / 8, 3 / 8])
    assert post.predictive(3).cdf(range(4)) == approx([3 / 8, 4 / 8, 5 / 8, 1])
    assert solve(3, 0, prior).weights == approx([0, 2 / 3, 1 / 3])


@pytest.mark.parametrize(
    "prior", ["beta(2, 3)", lambda theta: np.log(theta) + 2 * np.log1p(-theta), "beta(2, 3, 1e-30)"]
)
def test_predictive_is_the_beta_binomial(prior):
    ours, theirs = solve(7, 3, prior).predictive(12), stats.betabinom(12, 9, 6)
    k, q = np.array([-1, 0, 3, 3.5, 11, 12, 13]), [0.001, 0.025, 0.5, 0.975, 1]
    for name in ("pmf", "cdf", "sf"):
        assert getattr(ours, name)(k) == approx(getattr(theirs, name)(k), rel=1e-8)
    assert (ours.mean(), ours.std()) == approx((theirs.mean(), theirs.std()))
    assert ours.ppf(q).tolist() == theirs.ppf(q).tolist()
    assert ours.rvs(4000, 1).mean() == approx(theirs.mean(), abs=4 * theirs.std() / 63)


def test_predictive_at_extremes():
    sure = solve(0, 0, ob.Beta(1e12, 1e12))
    assert sure.predictive(10).pmf(range(11)) == approx(stats.binom.pmf(range(11), 10, 0.5))
    assert sure.predictive(10).pmf(range(11)).sum() == approx(1, abs=1e-13)
    assert (sure.predictive(0).pmf(0), sure.predictive(0).eti()) == (1, (0, 0))
    many = solve(0, 0).predictive(10**9 - 1)
    assert many.cdf([0, 10**8 - 1]) == approx([1e-9, 0.1], rel=1e-7, abs=0)
    assert many.pmf(12345) == approx(1e-9, rel=1e-9, abs=0)


@pytest.mark.parametrize("points", [3, 40, 3000])
@pytest.mark.parametrize("mass", [0.5, 0.95, 0.9999])
def test_a_region_is_right_when_a_heavy_cell_ends_at_zero_density(points, mass):
    ends = highest_density(np.linspace(0, 1, points), np.square, log, mass)
    assert ends.ravel() == approx([math.sqrt(1 - mass), np.inf], abs=1e-7)


@pytest.mark.parametrize("left_out", [1e-2, 1e-5, 1e-7])
def test_a_nearly_full_region_leaves_out_a_triangle_at_each_zero(left_out):
    prior = ob.Piecewise([0, 0.3, 0.5, 0.7, 1], [0, 2, 0, 1, 0])
    runs = np.array([0.3 / 2, -0.2 / 2, 0.2, -0.3])
    height = math.sqrt(2 * 0.75 * left_out / np.abs(runs).sum())
    ends = np.ravel(solve(0, 0, prior).hdi(1 - left_out))
    assert ends - [0, 0.5, 0.5, 1] == approx(height * runs, rel=2e-3)


@pytest.mark.parametrize("shape", [1e-9, 1e-15, 1e-30, 1e-100])
def test_the_quantiles_of_a_beta_with_a_vanishing_shape(shape):
    # Beta(a, 1) has the CDF θ^a.
    q = np.array([1e-9, 0.025, 0.5, 0.975, 1 - 1e-9])
    log_theta = special.log_expit(logit_quantile(shape, 1.0, q))
    assert log_theta == approx(np.log(q) / shape, rel=1e-9)
