"""Priors as records: their spelling, their validation and their elicitation."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import obverse as ob
from obverse.analytic.questions.prior_predictive import prior_predictive
from obverse.problems import Family, parse_prior

SPELLINGS = {
    "uniform": ob.Uniform(),
    "Uniform(lower=0.5)": ob.Uniform(0.5),
    "jeffreys": ob.Beta(0.5, 0.5),
    "beta(1/3, 2e3, upper=.5)": ob.Beta(1 / 3, 2000, 0, 0.5),
    "beta(mean=0.25, strength=8)": ob.Beta(2, 6),
    "truncnormal(-0.5, 0.1)": ob.TruncatedNormal(-0.5, 0.1),
    "logitnormal(0, 1.5)": ob.LogitNormal(0, 1.5),
    "piecewise([0, 1], [1, 2])": ob.Piecewise([0, 1], [1, 2]),
    "point(0.5)": ob.Point(0.5),
    "point(0.25, 0.75)": ob.Point([0.25, 0.75]),
    "point({green: 1/4, 'a \"b\"': 3/4})": ob.Point({"green": 0.25, 'a "b"': 0.75}),
    "fair": ob.Fair(),
    "discrete([0.1, 0.2, 0.3])": ob.Discrete([0.1, 0.2, 0.3], [1, 1, 1]),
    "dirichlet(1)": ob.Dirichlet(1),
    "dirichlet(9, 3, 1)": ob.Dirichlet([9, 3, 1]),
    "dirichlet({1: 2, 10: 3})": ob.Dirichlet({"1": 2, "10": 3}),
    "logisticnormal(0, [1, 2], [[1, .5], [.5, 1]])": ob.LogisticNormal(
        0, [1, 2], [[1, 0.5], [0.5, 1]]
    ),
    "gamma(2, scale=0.1, upper=0.5)": Family("gamma", [2], scale=0.1, upper=0.5),
    "beta(2, 3, loc=0.1, scale=0.5)": Family("beta", [2, 3], 0.1, 0.5),
    "0.9*beta(2, 8) + 0.1*uniform": ob.Mixture([0.9, 0.1], [ob.Beta(2, 8), ob.Uniform()]),
    "1*fair + 2*(1*uniform + 1*jeffreys)": ob.Mixture(
        [1, 2], [ob.Fair(), ob.Mixture([1, 1], ["uniform", "jeffreys"])]
    ),
}


@pytest.mark.parametrize(("text", "prior"), SPELLINGS.items(), ids=SPELLINGS)
def test_spellings(text, prior):
    assert parse_prior(text) == prior
    assert parse_prior(str(prior)) == prior
    assert hash(pickle.loads(pickle.dumps(prior))) == hash(prior)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 99), st.floats(1e-9, 1e13)), min_size=1, max_size=6))
def test_a_printed_mixture_loses_no_digit(parts):
    prior = ob.Mixture([odds for odds, _ in parts], [ob.Beta(shape, 1) for _, shape in parts])
    assert parse_prior(str(prior)) == prior


def test_a_long_mixture_parses_back():
    prior = ob.Mixture([1] * 1500, [ob.Point(k / 1500) for k in range(1500)])
    assert parse_prior(str(prior)) == prior


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot read"),
        ("beta(2, 3", "cannot read"),
        ("beta(2, abs(3))", "cannot read"),
        ("uniform + fair", "cannot read"),
        ("bata(2, 3)", "no prior is called 'bata'"),
        ("beta(2)", "wrong arguments"),
        ("beta(0, 1)", "alpha must be positive, not 0"),
        ("beta(1, nan)", "beta must be finite, not nan"),
        ("beta(1, 1/0)", "division by zero"),
        ("beta(1e14, 1)", "between 1e-09 and 1e"),
        ("uniform(0.6, 0.4)", r"lower \(0.6\) must be below upper \(0.4\)"),
        ("uniform(0, 100)", "not 100"),
        ("truncnormal(0.5, -1)", "sigma must be positive, not -1"),
        ("point(1.5)", "not 1.5"),
        ("point(0.33, 0.33, 0.33)", "sum to 0.99"),
        ("point({a: 0.5, a: 0.5})", "named twice"),
        ("piecewise([0, 0.5, 0.5], [1, 1, 1])", "increasing"),
        ("piecewise([0, 1], [0, 0])", "positive somewhere"),
        ("piecewise([0, 1], [1])", "lengths differ"),
        ("discrete([0.1, 0.2], [1, -1])", "not -1"),
        ("0.5*uniform + 0.4*fair", "sum to 0.9"),
        ("expon(loc=2)", "no mass"),
        ("logisticnormal(0, 1, [[1, 1], [1, 1]])", "positive definite"),
    ],
)
def test_bad_spellings(text, message):
    with pytest.raises(ValueError, match=message):
        parse_prior(text)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda theta: np.log(theta - 0.5), "is nan at θ"),
        (lambda theta: math.log(0.9 - theta), "gives no number at θ = 0.9"),
        (lambda theta: None, "gives no number"),
        (lambda theta: -math.inf, "-inf at all"),
        (lambda theta: -np.log(theta), "the prior .* is improper.*near 0"),
        (lambda theta: -2 * np.log(1 - theta), "improper.*near 1"),
    ],
)
def test_bad_log_densities(function, message):
    with pytest.raises(ValueError, match=message):
        ob.solve(ob.Coin(1, 1, function))


@pytest.mark.parametrize(
    ("lower", "upper", "mass"),
    [(0.2, 0.4, 0.95), (1e-6, 1e-5, 0.9), (0.4999, 0.5001, 0.5), (0.01, 0.99, 0.2)],
)
def test_a_beta_from_an_interval(lower, upper, mass):
    prior = ob.Beta.from_interval(lower, upper, mass)
    reached = stats.beta.cdf([lower, upper], prior.alpha, prior.beta)
    assert reached == approx([(1 - mass) / 2, (1 + mass) / 2], abs=1e-9)
    assert parse_prior(f"beta({lower}, {upper}, mass={mass})") == prior


def test_prior_prediction_sets_the_data_aside():
    expected = stats.betabinom.pmf(range(11), 10, 2, 3)
    for source in (
        prior_predictive(ob.Coin(9, 1, "beta(2, 3)")),
        prior_predictive("beta(2, 3)", 10),
    ):
        assert source.columns()["probability"] == approx(expected)


def test_prior_prediction_for_a_die():
    expected = stats.dirichlet_multinomial.pmf([1, 0, 3], [1, 2, 3], 4)
    assert prior_predictive("dirichlet(1, 2, 3)", 4).pmf([1, 0, 3]) == approx(expected)
    named = prior_predictive(ob.Dirichlet({"a": 1, "b": 2, "c": 3}), 4)
    assert named.pmf({"c": 3, "a": 1}) == approx(expected)
    assert prior_predictive("fair", 12, faces=6).mean() == approx([2] * 6)
    assert prior_predictive(ob.Die([9, 0, 0])).mean() == approx([3] * 3)
    with pytest.raises(ValueError, match=r"any size.*faces="):
        prior_predictive("dirichlet(1)", 4)
