"""The Beta and the Gamma at extreme shapes, against series summed in 200 bits."""

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import special

from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    RoundedDraws,
    normal_scores,
)
from obverse.analytic.numerics import Points

Z = np.array([-60, -8, -5, -1.5, -0.05, 0, 0.5, 2])
shapes = st.floats(-9, 13).map(lambda power: 10**power)


def series(ratio):
    term, total, k = arb(1), arb(1), 0
    while term > total * 1e-20:
        term *= ratio(k)
        total, k = total + term, k + 1
    return total.log()


def beta_log_cdf(a, b, x):
    with ctx.workprec(200):
        a, b, x = arb(a), arb(b), arb(x)
        front = a * x.log() + b * (1 - x).log() - a.log() - a.lgamma() - b.lgamma()
        return float(front + (a + b).lgamma() + series(lambda k: (a + b + k) / (a + 1 + k) * x))


def gamma_log_cdf(a, x):
    with ctx.workprec(200):
        a, x = arb(a), arb(x)
        return float(a * x.log() - x - (a + 1).lgamma() + series(lambda k: x / (a + 1 + k)))


@pytest.mark.parametrize(("a", "b"), [(4, 1e9), (1000, 1e9), (1.1e6, 1.1e6), (1.01e6, 1e12)])
def test_beta_tails(a, b):
    x = BetaDistribution(a, b).mean() + BetaDistribution(a, b).std() * Z
    expected = [beta_log_cdf(a, b, each) for each in x[x > 0]]
    assert BetaDistribution(a, b).logcdf(x[x > 0]) == approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("a", [3, 5000, 9.9e4, 1.01e5, 2e6])
def test_gamma_tails(a):
    x = a + np.sqrt(a) * Z
    expected = [gamma_log_cdf(a, each) for each in x[x > 0]]
    assert GammaDistribution(a, 1).logcdf(x[x > 0]) == approx(expected, rel=1e-10, abs=1e-9)


def test_tails_beyond_underflow():
    assert GammaDistribution(1, 2).logsf([400, 1e30]) == approx([-800, -2e30], rel=1e-13)
    assert GammaDistribution(2, 1).logsf(1000) == approx(np.log(1001) - 1000, rel=1e-13)
    assert BetaDistribution(1, 1e12).logsf(0.5) == approx(-1e12 * np.log(2), rel=1e-13)


def test_a_trillion_events():
    rate = GammaDistribution(1e12 + 2, 1e6 + 1e-6)  # the figures were computed in 50 digits
    assert rate.ppf([0.025, 0.975]) == approx([999998.0400379626, 1000001.9599659317], abs=1e-8)


@pytest.mark.parametrize(("a", "b"), [(8, 4), (0.5, 50), (0.01, 0.02), (5068, 4934), (4.5, 1e9)])
def test_thousands_of_tails_at_once(a, b):
    x = np.random.default_rng(1).beta(a, b, 4000)
    x = x[(x > 0) & (x < 1 - 1e-5)]
    assert BetaDistribution(a, b).tails(Points.of(x))[0] == approx(
        special.betainc(a, b, x), rel=1e-8, abs=0
    )


@pytest.mark.parametrize("shape", [1e-9, 1e-15, 1e-30])
def test_quantiles_nearer_to_a_bound_than_any_double(shape):
    # Beta(a, 1) has the CDF x^a.
    tail, upper = np.array([1e-9, 0.025, 0.5, 0.025, 1e-9]), np.arange(5) > 2
    expected = np.where(upper, np.log1p(-tail), np.log(tail)) / shape
    assert BetaDistribution(shape, 1).quantile(tail, upper).log_distance(0) == approx(
        expected, rel=1e-9
    )


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from([BetaDistribution, GammaDistribution]), shapes, shapes)
def test_quantiles_invert_the_tails(family, a, b):
    tail, upper = np.array([1e-200, 1e-12, 0.025, 0.5] * 2), np.arange(8) > 3
    x = family(a, b).quantile(tail, upper)
    assert family(a, b).log_tail(x, upper) == approx(np.log(tail), rel=1e-7)


@pytest.mark.parametrize("family", [BetaDistribution, GammaDistribution])
def test_many_shortest_intervals(family):
    rng = np.random.default_rng(3)
    many = family(*1 + 10 ** rng.uniform(-0.5, 11, (2, 200)))
    low, high = many.shortest_intervals(0.95).T
    wide = np.spacing(high) < 1e-8 * (high - low)
    assert (many.cdf(high) - many.cdf(low))[wide] == approx(0.95, abs=1e-8)
    wide &= np.spacing(high) < 1e-8 * (many.upper - high)
    assert many.logpdf(low)[wide] == approx(many.logpdf(high)[wide], abs=1e-6)
    assert many.eti(0.5)[7] == approx(many[7].eti(0.5))


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.5, 1e4), (8, 4), (1e4, 1e4)])
def test_an_ordinary_beta_agrees_with_the_general_method(a, b):
    one, many = BetaDistribution(a, b), BetaDistribution([a], [b])
    q = np.array([2e-12, 0.025, 0.5, 0.9])
    assert one.ppf(q) == approx(many.ppf(q), rel=1e-11, abs=0)
    assert one.isf(q) == approx(many.isf(q), rel=1e-11, abs=0)
    assert one.logpdf(one.ppf(q)) == approx(many.logpdf(one.ppf(q)), abs=1e-11)


@pytest.mark.parametrize("stray", [0.0, 40.0])
def test_logits_score_as_their_values_do(stray):
    rng = np.random.default_rng(4)
    logits = np.append(special.logit(rng.beta(8, 4, 2000)), stray)
    x = special.expit(logits)
    z = normal_scores(BetaDistribution(8, 4), RoundedDraws(x, np.spacing(x) / 2, logits), rng).z
    assert z[:-1] == approx(special.ndtri(special.betainc(8, 4, x[:-1])), abs=1e-10)
    assert (z[-1] > 8) == bool(stray)


@pytest.mark.parametrize("family", [BetaDistribution, GammaDistribution])
def test_the_extent_holds_all_the_mass(family):
    many = family(*10 ** np.random.default_rng(5).uniform(-9, 13, (2, 300)))
    below, above = many.tails(many.extent())
    assert max(below[0].max(), above[1].max()) < 1e-16


def test_a_steep_tail_by_quadrature_keeps_its_digits():
    exact, q = BetaDistribution(0.01, 1e12), np.logspace(-14, -6, 9)
    assert exact.numerical.sf(exact.isf(q)) == approx(q, rel=1e-6, abs=0)
    assert exact.numerical.isf(q) == approx(exact.isf(q), rel=1e-6, abs=0)


def test_names():
    assert (repr(BetaDistribution(17, 13)), repr(GammaDistribution(9.5, 1e-6))) == (
        "Beta(17, 13)",
        "Gamma(9.5, 1e-06)",
    )
    assert "..." in repr(BetaDistribution(np.arange(1, 1000), 2))
