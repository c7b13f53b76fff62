"""Which of several independent quantities is the best."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    Kernel,
    MixtureDistribution,
    Numerical,
    PointMasses,
)
from obverse.analytic.ordering import best_of, p_best

COUNTS = st.integers(0, 30) | st.integers(0, 10**12)


@pytest.mark.slow
@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(COUNTS, min_size=1, max_size=6), st.sampled_from([1e-9, 1e-3, 0.5, 1]))
def test_power_laws(counts, shape):
    # Beta(a, 1) has the CDF θ^a, so the highest of several is Beta(Σa, 1).
    a = np.add(counts, shape)
    chances, highest = best_of(BetaDistribution(a, 1))
    assert chances == pytest.approx(a / a.sum(), abs=1e-9)
    assert highest == pytest.approx(a.sum() / (a.sum() + 1), abs=1e-11)
    chances, lowest = best_of(BetaDistribution(1, a), lowest=True)
    assert chances == pytest.approx(a / a.sum(), abs=1e-9)
    assert lowest == pytest.approx(1 / (a.sum() + 1), abs=1e-11)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_first_of_several_exponentials(unit):
    rates = unit * np.array([1, 2, 1e-6, 5])
    chances, first = best_of(GammaDistribution(1, rates), lowest=True)
    assert chances == pytest.approx(rates / rates.sum(), abs=1e-10)
    assert first == pytest.approx(1 / rates.sum(), rel=1e-9)


@pytest.mark.parametrize("shapes", [(1e-6, 3e-6), (0.5, 7), (1e12, 1e12 + 1e6)])
def test_two_gammas_share_a_beta(shapes):
    expected = stats.beta(*shapes).sf(0.5) if shapes[0] < 1e6 else stats.norm.cdf(-(0.5**0.5))
    assert p_best(GammaDistribution(shapes, 1))[0] == pytest.approx(
        expected, abs=2e-7 if shapes[0] > 1 else 1e-9
    )


def test_thousands():
    a = np.arange(1.0, 2001)
    assert p_best(BetaDistribution(a, 1)) == pytest.approx(a / a.sum(), abs=1e-12)
    chances, highest = best_of(BetaDistribution(np.ones(10_000), 1))
    assert chances == pytest.approx(1e-4, abs=1e-14)
    assert highest == pytest.approx(10_000 / 10_001, abs=1e-11)


@pytest.mark.parametrize("wide", [(4, 8), (2, 80), (80, 2)])
def test_a_trillion_trials_beside_a_few(wide):
    expected = stats.beta(*wide).cdf(0.3)
    both = BetaDistribution([3e11, wide[0]], [7e11, wide[1]])
    assert p_best(both)[0] == pytest.approx(expected, abs=1e-9)
    assert p_best([both[0], both[1].numerical])[0] == pytest.approx(expected, abs=1e-9)


def test_densities_crushed_against_a_bound():
    crushed = [Numerical(Kernel.beta(a, 1, 0.2, 0.6)) for a in (1e12, 2e12)]
    assert p_best(crushed) == pytest.approx([1 / 3, 2 / 3], abs=1e-8)


def test_ties_are_shared_equally():
    assert p_best([PointMasses([0.3]) for _ in range(4)]) == pytest.approx(0.25)
    even = PointMasses([0.3, 0.6])
    chances, highest = best_of([PointMasses([0.3, 0.6], np.log([1, 2])), even, even])
    first = 2 / 3 * (1 / 4 + 1 / 2 / 2 + 1 / 4 / 3) + 1 / 3 / 4 / 3
    assert chances == pytest.approx([first, (1 - first) / 2, (1 - first) / 2], abs=1e-12)
    assert highest == pytest.approx(0.6 - 0.3 / 12)


@pytest.mark.parametrize(("spike", "higher"), [(0.5, 3 / 4 + 1 / 2), (0.0, 1), (1.0, 1)])
def test_point_masses_beside_densities(spike, higher):
    # Each is half a point mass. The rest of the first is uniform, and of the second, 2θ.
    both = [MixtureDistribution([0, 0], [spike, BetaDistribution(a, 1)]) for a in (1, 2)]
    second = (1 / 2 + higher + 2 / 3) / 4
    assert p_best(both) == pytest.approx([1 - second, second], abs=1e-10)
    assert p_best(both, lowest=True) == pytest.approx([second, 1 - second], abs=1e-10)
