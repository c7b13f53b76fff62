"""Each numerical tool, on problems whose answers are known in closed form."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from obverse.analytic.numerics import (
    Points,
    Transform,
    find_peak,
    find_root,
    geometric_grid,
    integrate,
    integrate_line,
)
from obverse.analytic.numerics.special import log_binomial, log_dirichlet_multinomial, log_poisson

SCAN = geometric_grid(1, 1e12, 8)
quick = settings(max_examples=25, deadline=None, derandomize=True)


def normal(x, mu=0.0, sigma=1.0):
    return -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))


@pytest.mark.parametrize("support", [(0, 1), (0.3, 0.6), (2, np.inf), (-np.inf, 5), ()])
@pytest.mark.parametrize("centre", [0, 3.7, -40])
def test_a_transform_inverts_where_doubles_cannot(support, centre):
    transform = Transform(*support, centre=centre)
    t = np.array([-5000, -60, -1, -1e-9, 0, 1e-12, 0.3, 2, 60, 5000])
    assert transform.inverse(transform(t)) == approx(t, rel=1e-13, abs=1e-14)
    slope = np.diff(transform([-1e-6, 1e-6]).from_centre)[0] / 2e-6
    assert transform.log_jacobian(0) == approx(math.log(slope), abs=1e-9)


def test_likelihoods_keep_their_digits():
    assert log_binomial(7, 3, Points.of(0.4)) == approx(stats.binom.logpmf(7, 10, 0.4))
    assert log_binomial(10**13, 0, Points.of(1, -1e-20)) == approx(-1e-7, rel=1e-6)
    assert log_poisson([0, 9], 3, Points.of(2.5)) == approx(stats.poisson.logpmf([0, 9], 7.5))
    stirling = -math.log(2 * math.pi * 1e12) / 2
    assert log_poisson(10**12, 1e6, Points.of(1e6)) == approx(stirling, abs=1e-12)


@pytest.mark.parametrize("with_slope", [False, True])
def test_roots_of_every_size(with_slope):
    roots = np.array([-1e200, -3, 0, 1e-250, 0.7, 5e11])

    def f(x, index):
        value = np.arcsinh(x) - np.arcsinh(roots[index])
        return (value, 1 / np.hypot(1, x)) if with_slope else value

    assert find_root(f, np.full(6, -np.inf), np.inf) == approx(roots, rel=1e-12, abs=1e-300)


def test_a_root_at_a_jump_and_none_at_all():
    assert find_root(lambda x, _: np.where(x < 0.3, -1.0, 1.0), 0, 1) == approx(0.3, rel=3e-15)
    assert find_root(lambda x, _: x - 2, 0, 1) == 1


@quick
@given(st.floats(-1e6, 1e6), st.floats(-6, 6), st.floats(1, 30))
def test_a_peak_and_its_integral_anywhere(loc, log_scale, nu):
    exact = stats.t(nu, loc, 10**log_scale)
    peak = find_peak(lambda x, _: exact.logpdf(x), SCAN)
    assert peak.height[0] > exact.logpdf(loc) - 1
    assert 0.2 < peak.scale[0] / 10**log_scale < 5
    panels = integrate_line(lambda x, _: exact.logpdf(x), SCAN)
    mass = np.diff(exact.cdf(SCAN[[0, -1]]))
    assert np.exp(panels.log_integrals()) == approx(mass, rel=1e-9 + 10 * panels.errors()[0])


def test_many_functions_with_kinks_jumps_and_no_mass():
    def log_f(x, row):
        return np.select([row == 0, row == 1], [-abs(x - 0.3), np.log(x < 0.3)], -np.inf)

    panels = integrate(log_f, [[-40, 40, np.nan], [1, 0, 0.5], [0, 1, 2]])
    assert np.exp(panels.log_integrals()) == approx([2, 0.3, 0], rel=1e-10)


def test_separate_hills_are_all_found():
    def apart(x, _):
        return np.logaddexp(normal(x, -500, 0.001), normal(x, 3000, 0.01))

    assert integrate_line(apart, SCAN).log_integrals() == approx(math.log(2), abs=1e-9)


@pytest.mark.parametrize("concentration", [1e15, 1e26, 1e60, 1e250])
def test_a_huge_concentration_leaves_a_binomial(concentration):
    found = log_dirichlet_multinomial(np.array([4.0, 16]), concentration * np.array([0.137, 0.863]))
    assert found == approx(math.log(math.comb(20, 4) * 0.137**4 * 0.863**16), abs=1e-12)
