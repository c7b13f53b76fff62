"""A prior written as a function gets the right answer or a refusal, whatever the slip."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import obverse as ob


@pytest.mark.parametrize(
    "density",
    [
        stats.beta(2, 3).pdf,
        stats.norm(0.5, 0.3).pdf,
        lambda x: x * (1 - x),
        lambda x: np.exp(-((x - 0.5) ** 2) / 0.02),
        lambda x: 1.0 if x > 0.5 else 0.0,
    ],
)
def test_a_density_is_not_taken_for_its_logarithm(density):
    with pytest.raises(ValueError, match="seems to be a density"):
        ob.Coin(7, 3, density)


def test_a_normalised_density_is_refused_even_when_called_a_log_density():
    with pytest.raises(ValueError, match="seems to be a density"):
        ob.LogDensity(lambda x: 12 * x * (1 - x) ** 2)


def test_a_positive_log_density_serves_once_it_is_called_one():
    # The density ∝ exp(5x) on [0, 1] has mean 1 / (1 − exp(−5)) − 1/5.
    posterior = ob.solve(ob.Coin(prior=ob.LogDensity(lambda x: 5 * x)))
    assert posterior.mean() == pytest.approx(1 / -np.expm1(-5) - 0.2)


def test_a_function_that_takes_a_logarithm_is_a_log_density():
    jeffreys = ob.solve(ob.Coin(7, 3, lambda x: -0.5 * np.log(x * (1 - x))))
    assert jeffreys.mean() == pytest.approx(7.5 / 11)


def test_underflow_matters_only_where_the_posterior_lies():
    def late_logarithm(x):
        return np.log(stats.norm.pdf(x, 0.5, 0.01))

    with pytest.raises(ValueError, match=r"underflows to -inf at θ = 0\.11"):
        ob.Coin(0, 5000, late_logarithm)
    with pytest.raises(ValueError, match="underflows"):
        ob.Coins([7, 0], [3, 5000], prior=late_logarithm)
    exact = ob.solve(ob.Coin(7, 3, "truncnormal(0.5, 0.01)")).mean()
    assert ob.solve(ob.Coin(7, 3, late_logarithm)).mean() == pytest.approx(exact)


@settings(max_examples=15)
@given(st.floats(0.3, 0.5), st.floats(0.002, 0.01), st.sampled_from([0.5, 1, 2]))
def test_any_underflow_that_the_data_press_against_is_refused(mu, sigma, power):
    with pytest.raises(ValueError, match="underflows"):
        ob.Coin(10**6, 0, lambda x: power * np.log(np.exp(-(((x - mu) / sigma) ** 2) / 2)))


def test_a_density_that_is_meant_to_end_is_not_underflow():
    def truncated(x):
        return np.where(x > 0.3, stats.norm.logpdf(x, 0.5, 0.01), -np.inf)

    exact = ob.solve(ob.Coin(0, 5000, "truncnormal(0.5, 0.01, lower=0.3)")).mean()
    assert ob.solve(ob.Coin(0, 5000, truncated)).mean() == pytest.approx(exact)
