"""The difference and the lift between two groups."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import obverse as ob


def contrasts(heads, tails, prior=None):
    post = ob.solve(ob.Coins(heads, tails, names=["old", "new"], prior=prior))
    return post.difference("old", "new"), post.lift("old", "new")


def test_two_uniform_rates():
    # The difference is triangular, and the ratio r has the tail 1 / 2r above 1.
    difference, lift = contrasts([0, 0], [0, 0])
    assert difference.cdf([-2, -1, -0.5, 0, 0.5, 1]) == pytest.approx([0, 0, 1 / 8, 0.5, 7 / 8, 1])
    assert difference.sf([-2, -1, 0.5, 1, 2]) == pytest.approx([1, 1, 1 / 8, 0, 0])
    end = 1 - math.sqrt(0.05)
    assert difference.eti() == pytest.approx((-end, end), abs=1e-9)
    assert difference.hdi() == pytest.approx((-end, end), abs=1e-6)
    assert difference.std() == pytest.approx(math.sqrt(1 / 6))
    assert lift.ppf([0, 0.025, 0.5, 0.975, 1]) == pytest.approx([-1, -0.95, 0, 19, np.inf])
    assert lift.hdi() == pytest.approx((-1, 9))
    assert lift.mean() == lift.std() == np.inf
    assert "infinite" in repr(lift)
    assert "new against the baseline old" in repr(lift)


def test_against_scipy_quadrature():
    difference, lift = contrasts([8, 15], [40, 35])
    a, b = stats.beta(9, 41), stats.beta(16, 36)

    def expect(g):
        return integrate.quad(lambda x: a.pdf(x) * g(x), 0, 1, epsabs=1e-12)[0]

    assert difference.cdf(0.1) == pytest.approx(expect(lambda x: b.cdf(x + 0.1)), abs=1e-9)
    assert lift.sf(0.5) == pytest.approx(expect(lambda x: b.sf(1.5 * x)), abs=1e-9)
    ratio, square = b.mean() * expect(lambda x: 1 / x), b.moment(2) * expect(lambda x: x**-2)
    assert (lift.mean(), lift.var()) == pytest.approx((ratio - 1, square - ratio**2))
    low, high = lift.hdi(0.9)
    assert lift.cdf(high) - lift.cdf(low) == pytest.approx(0.9, abs=1e-9)
    heights = [expect(lambda x, r=1 + end: x * b.pdf(r * x)) for end in (low, high)]
    assert heights[0] == pytest.approx(heights[1], rel=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 20) | st.integers(0, 10**12),
    st.integers(0, 20) | st.integers(0, 10**12),
    st.sampled_from([0.01, 0.5, 1]),
    st.floats(0.01, 0.99),
)
def test_the_lift_of_power_laws(first, second, shape, share):
    # Under Beta(a, 1) and Beta(b, 1), P(ratio ≤ r) = r^b a / (a + b) for r ≤ 1.
    a, b = first + shape, second + shape
    difference, lift = contrasts([first, second], [0, 0], ob.Beta(shape, 1))
    x = max(math.expm1(math.log(share) / b), -0.999)
    assert lift.cdf(x) == pytest.approx(math.exp(b * math.log1p(x)) * a / (a + b), abs=1e-8)
    assert difference.sf(0) == pytest.approx(b / (a + b), abs=1e-8)


def test_a_trillion_trials_beside_ten():
    levels = [0.025, 0.5, 0.975]
    exact = stats.beta(4, 8).ppf(levels)
    difference, lift = contrasts([3 * 10**11, 3], [7 * 10**11, 7])
    assert difference.ppf(levels) == pytest.approx(exact - 0.3, abs=1e-8)
    difference, lift = contrasts([3, 3 * 10**11], [7, 7 * 10**11])
    assert lift.ppf(levels) == pytest.approx(0.3 / exact[::-1] - 1, abs=1e-8)


@pytest.mark.parametrize("heads", [0, 1, 2])
def test_lift_has_only_the_moments_that_exist(heads):
    # So wide a normal is uniform, but is solved by other means.
    _, lift = contrasts([heads, 4], [9, 5], ob.TruncatedNormal(0.5, 1e6))
    ratio = 5 / 11 * (heads + 10) / heads if heads else np.inf
    square = 5 * 6 / (11 * 12) * 12 * 11 / 2
    assert lift.mean() == pytest.approx(ratio - 1)
    assert lift.var() == pytest.approx(square - ratio**2 if heads == 2 else np.inf)


def test_a_lift_beyond_any_double_is_infinite():
    _, lift = contrasts([0, 1894], [269, 670144], ob.Beta(4e-9, 270))
    assert lift.median() == lift.hdi()[1] == np.inf


def test_point_masses():
    difference, lift = contrasts([0, 1], [0, 0], ob.Discrete([0.25, 0.5]))
    assert difference.cdf([-0.25, 0, 0.25]) == pytest.approx([1 / 6, 2 / 3, 1])
    assert lift.ppf([0.1, 0.5, 0.9]).tolist() == [-0.5, 0, 1]
    assert lift.hdi(0.6) == (-0.5, 0)
    spike = ob.Mixture([0.5, 0.5], [ob.Point(0.5), ob.Uniform()])
    difference, _ = contrasts([0, 0], [0, 0], spike)
    assert difference.cdf([0, 0.25]) == pytest.approx([5 / 8, (1 + 2 * 3 / 4 + 23 / 32) / 4])
    assert difference.ppf([0.4, 0.6]).tolist() == [0, 0]
    assert difference.hdi(0.2) == (0, 0)


def test_a_baseline_that_may_be_zero_has_no_lift():
    post = ob.solve(ob.Coins([0, 1], [3, 3], prior=ob.Discrete([0, 0.5])))
    with pytest.raises(ValueError, match="may be exactly 0"):
        post.lift("1", "2")
    summary = post.to_dict()
    assert "difference" in summary
    assert "No lift" in summary["notes"][0]


def test_the_shortest_interval_has_ends_of_equal_density():
    old, new = stats.beta(3, 30), stats.beta(9, 12)
    difference = contrasts([2, 8], [29, 11])[0]
    low, high = (
        integrate.quad(lambda t, d=d: old.pdf(t) * new.pdf(t + d), 0, 1)[0]
        for d in difference.hdi()
    )
    assert low == pytest.approx(high, rel=1e-4)


def test_a_summary_does_not_load_scipys_optimisers():
    code = (
        "import sys, obverse as ob; ob.solve(ob.Coins([8, 5], [14, 9])).to_dict();"
        "sys.exit('scipy.optimize' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
