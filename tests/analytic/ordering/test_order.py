"""The probability of an order, against closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import betaln

from obverse.analytic import NoExactAnswer
from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    Kernel,
    MixtureDistribution,
    Numerical,
    PointMasses,
)
from obverse.analytic.ordering import log_p_order

SIZES = st.floats(-6, 12).map(lambda power: 10**power)


@pytest.mark.slow
@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(SIZES, min_size=1, max_size=4))
def test_power_laws_and_exponentials(sizes):
    # The highest of the first k is the kth with probability a_k / (a_1 + ... + a_k).
    expected = np.log(sizes / np.cumsum(sizes)).sum()
    assert log_p_order(BetaDistribution(sizes, 1)) == pytest.approx(expected, abs=1e-8)
    assert log_p_order(GammaDistribution(1, sizes[::-1])) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("n", [3, 1e4, pytest.param(1e12, marks=pytest.mark.slow)])
def test_an_order_that_the_data_contradict(n):
    # P(Beta(n, 1) < Beta(1, n)) = E[θ^n] under the second.
    expected = betaln(n + 1, n) + math.log(n)
    assert log_p_order(BetaDistribution([n, 1], [1, n])) == pytest.approx(
        expected, rel=1e-12, abs=1e-9
    )


def test_a_long_order_of_equals():
    assert log_p_order(BetaDistribution(np.full(12, 40), 7)) == pytest.approx(
        -math.lgamma(13), abs=1e-8
    )


def test_a_long_order_far_out_in_the_tails():
    # The highest of the first k is the kth with probability a_k / (a_1 + ... + a_k).
    a = np.geomspace(1e9, 1, 30)
    expected = np.log(a / a.cumsum()).sum()
    assert log_p_order(BetaDistribution(a, 1)) == pytest.approx(expected, abs=1e-8)


def test_a_wide_quantity_is_pushed_past_a_narrow_one():
    assert log_p_order(BetaDistribution([100, 1e10], [1, 9e10])) == pytest.approx(
        100 * math.log(0.1), abs=1e-6
    )


def test_bounded_supports():
    low, middle, high = (Numerical(Kernel.beta(1, 1, a, a + 0.4)) for a in (0.1, 0.3, 0.6))
    assert math.exp(log_p_order([low, middle, high])) == pytest.approx(1 - 1 / 8 - 1 / 32)
    assert log_p_order([high, low]) == -math.inf


def test_a_tie_is_not_in_order():
    three = PointMasses([0, 0.5, 1])
    assert math.exp(log_p_order([three] * 3)) == pytest.approx(1 / 27)
    assert (
        log_p_order([three] * 4)
        == log_p_order([BetaDistribution(1, 1), PointMasses([0])])
        == -math.inf
    )
    spiked = MixtureDistribution([0, 0], [0.5, BetaDistribution(1, 1)])
    assert math.exp(log_p_order([spiked] * 2)) == pytest.approx(3 / 8)
    assert math.exp(log_p_order([spiked] * 3)) == pytest.approx((1 - 3 / 8 - 1 / 8) / 6)


def test_too_long_an_order_is_refused_at_once():
    with pytest.raises(NoExactAnswer, match="201"):
        log_p_order(BetaDistribution(np.ones(201), 1))


@pytest.mark.slow
def test_a_gap_in_the_support_far_out_in_a_tail():
    # The first is within 1e-9 of 0.9, to which the second, a uniform, comes as close in 1 of 1e9.
    parts = [Numerical(Kernel.beta(9e9, 1, *ends)) for ends in ((0, 0.1), (0.8, 0.9))]
    first, second = MixtureDistribution([-2e10, 0], parts), Numerical(Kernel.beta(1, 1, 0.8, 0.9))
    assert log_p_order([first, second]) == pytest.approx(math.log(1e-9), abs=1e-6)


def test_a_density_too_narrow_for_doubles_is_refused():
    with pytest.raises(NoExactAnswer, match="too narrow"):
        log_p_order([BetaDistribution(3, 18), Numerical(Kernel.beta(27, 1e10, 0.5, 1))])
