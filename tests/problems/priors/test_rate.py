"""Priors for a rate: their spellings, and other libraries' distributions left whole."""

import pickle

import pytest
from scipy import stats

import obverse as ob


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, ob.Jeffreys()),
        ("jeffreys", ob.Jeffreys()),
        ("gamma(2, 4)", ob.Gamma(2, 4)),
        ("gamma(shape=2, rate=4)", ob.Gamma(2, 4)),
        ("gamma(2, scale=0.25)", ob.Gamma(2, 4)),
        ("exponential(4)", ob.Gamma(1, 4)),
        ("point(2.5)", ob.Point(2.5)),
        (stats.gamma(2, scale=0.25), ob.Gamma(2, 4)),
        (stats.lognorm(2), ob.LogNormal(0, 2)),
        (stats.halfnorm(scale=30), ob.HalfNormal(30)),
        (
            "0.5*point(3) + 0.5*lognormal(0, 2)",
            ob.Mixture([1, 1], [ob.Point(3), ob.LogNormal(0, 2)]),
        ),
        ("updated(halfnormal(1), [9, 2.5])", ob.Updated(ob.HalfNormal(1), [9, 2.5])),
    ],
)
def test_a_rate_reads_its_prior(given, expected):
    rate = ob.Rate(9, 3, given)
    assert rate.prior == expected
    assert ob.Rate(9, 3, str(expected)) == rate == pickle.loads(pickle.dumps(rate))


def test_the_output_says_that_a_gamma_takes_a_rate():
    assert "gamma(2, 1), as gamma(shape, rate)" in str(ob.Rate(9, 3, "gamma(2, 1)"))
    assert str(ob.Coin(prior="gamma(2, scale=0.1)")).endswith("Prior: gamma(2, scale=0.1).")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ob.Rate(1.5), "events must be a whole number"),
        (lambda: ob.Rate(1, 0), "exposure must be positive, not 0"),
        (lambda: ob.Rate(1, 1, ob.Beta(2, 2)), "not a prior for a rate"),
        (lambda: ob.Rate(1, 1, "uniform"), "no prior for a rate is called 'uniform'"),
        (lambda: ob.Rate(1, 1, stats.gamma(2, 1)), "shifted by loc=1"),
        (lambda: ob.Rate(1, 1, "0.5*jeffreys + 0.5*gamma(1, 1)"), "improper"),
        (lambda: ob.Rates([1, 2], [1, 1], pooling="partial"), "none or complete, not 'partial'"),
        (lambda: ob.Coin(1, 1, "gamma(2, 1)"), "a prior for a rate"),
        (lambda: ob.Coin(1, 1, ob.Point(2.5)), "not 2.5"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.slow
def test_pymc_distributions_are_not_cut():
    import pymc as pm

    assert ob.Rate(1, 1, pm.Gamma.dist(2, 4)).prior == ob.Gamma(2, 4)
    assert ob.Rate(1, 1, pm.HalfNormal.dist(30)).prior == ob.HalfNormal(30)
    with pytest.raises(ValueError, match="Truncated distribution is not supported"):
        ob.Rate(1, 1, pm.Truncated.dist(pm.Gamma.dist(2, 4), upper=5))
