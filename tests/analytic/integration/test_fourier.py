"""Marginals from the weighted points of a rule, against distributions that are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from obverse.analytic.integration import marginal_of
from obverse.analytic.numerics import Transform

INF = np.inf
X, Y = np.meshgrid(*[np.arange(-8.1, 8, 0.4)] * 2)
NORMAL = np.exp(-(X**2 + Y**2) / 2)
SCORES = np.linspace(-4, 4, 33)


def student(nu):
    """A normal over the root of a Gamma, on a lattice in the normal and the Gamma's log."""
    z, log_g = np.meshgrid(np.arange(-7, 7, 0.02), np.arange(-45 / nu, 4, 0.2))
    log_weights = -(z**2) / 2 + nu / 2 * (log_g - np.exp(log_g))
    return z * np.exp(-log_g / 2), np.exp(log_weights), stats.t(nu)


def gamma_share(a, b):
    x, y = np.meshgrid(np.arange(-30 / a, 5, 0.2), np.arange(-30 / b, 5, 0.17))
    return expit(x - y), np.exp(a * x - np.exp(x) + b * y - np.exp(y)), stats.beta(a, b)


CASES = {
    "along an axis": (X, NORMAL, stats.norm()),
    "nearly along it": (X + 0.01 * Y, NORMAL, stats.norm(0, np.hypot(1, 0.01))),
    "on the diagonal": (X + Y, NORMAL, stats.norm(0, 2**0.5)),
    "far and narrow": (1e3 + 1e-3 * (0.6 * X + 0.8 * Y), NORMAL, stats.norm(1e3, 1e-3)),
    "lognormal": (np.exp(3 * X + 4 * Y), NORMAL, stats.lognorm(5)),
    "heavy tails": student(4),
    "skewed": gamma_share(1, 20),
    "a pole": gamma_share(0.5, 2),
}


@pytest.mark.parametrize("name", CASES)
def test_known_distributions(name):
    values, weights, exact = CASES[name]
    found = marginal_of(values, weights, *exact.support(), exact.mean(), exact.std())
    x = exact.ppf(stats.norm.cdf(SCORES))
    assert np.abs(found.cdf(x) - exact.cdf(x)).max() < found.resolution < 1e-5
    assert found.cdf(x) == pytest.approx(exact.cdf(x), abs=3e-7)
    assert found.logpdf(x[8:-8]) == pytest.approx(exact.logpdf(x[8:-8]), abs=1e-4)
    assert exact.cdf(found.ppf([0.025, 0.5])) == pytest.approx([0.025, 0.5], abs=3e-7)
    far = stats.norm.ppf([exact.cdf(found.ppf(1e-9)), exact.sf(found.isf(1e-9))])
    assert far == pytest.approx(stats.norm.ppf(1e-9), abs=0.1)


def test_points_keep_their_logits_beyond_underflow():
    line = Transform(0, 1)
    found = marginal_of(line(2000 * X), NORMAL, 0, 1, 0.5, 0.5)
    assert found.tails(line([-4000, 2000]))[0] == pytest.approx(stats.norm.cdf([-2, 1]), abs=1e-8)


def test_conditionals_narrower_than_the_spacing_leave_no_staircase():
    found = marginal_of(X + 1e-3 * Y, NORMAL, -INF, INF, 0, 1)
    assert found.hdi() == pytest.approx((-1.959965, 1.959965), abs=1e-5)
    assert found.modes() == pytest.approx((0,), abs=1e-4)


def test_two_modes_and_the_gap_between_them():
    x = np.arange(-20, 20, 0.2)
    weights = stats.norm.pdf(x, -10) + stats.norm.pdf(x, 10)
    found = marginal_of(x, weights, -INF, INF, 0, 101**0.5)
    assert found.cdf([-11, 0, 10]) == pytest.approx([stats.norm.cdf(-1) / 2, 0.5, 0.75], abs=1e-7)
    assert len(found.hdi()) == 2


def test_a_density_that_is_not_smooth_owns_up_to_it():
    found = marginal_of(X**2 + Y**2, NORMAL, -INF, INF, 2, 2)
    x = np.linspace(0, 8, 50)
    assert 1e-3 < np.abs(found.cdf(x) - stats.chi2.cdf(x, 2)).max() < found.resolution


def test_a_constant_is_a_point_mass():
    assert marginal_of(0 * X + 3, NORMAL, 0, INF, 3, 0).ppf(0.3) == 3


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0.3, 1.5), st.floats(0, 1.5), st.floats(0.1, 12))
def test_the_cdf_rises_everywhere_however_coarse_the_rule(step, angle, scale):
    x, y = np.meshgrid(*[np.arange(-8, 8, step)] * 2)
    values = expit(scale * (np.cos(angle) * x + np.sin(angle) * y))
    found = marginal_of(values, np.exp(-(x**2 + y**2) / 2), 0, 1, 0.5, 0.1)
    at = expit(np.linspace(-30, 30, 2001))
    assert (np.diff(found.logcdf(at)) >= -1e-15).all()
    assert np.isfinite([found.logcdf(at), found.logsf(at), found.logpdf(at)]).all()
    assert np.abs(found.cdf(at) - stats.norm.cdf(logit(at) / scale)).max() < 3 * found.resolution
    assert found.cdf([0, 1]).tolist() == [0, 1]
