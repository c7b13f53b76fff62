"""NUTS runs on the model that the reader sees, unless the problem is one on which that fails."""

import inspect

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from cases import CASES, HARD, ROLLS
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import obverse as ob
from obverse.models import coin, die, groups, kinds, rate
from obverse.models.backend.graphs import in_doubles
from obverse.models.choice import what_is_sampled, why_reparameterised
from obverse.models.nuts.simplex import from_breaks, to_breaks
from obverse.models.user.graphs.editing import without_compiler

AS_WRITTEN = [
    *("uniform", "beta", "truncated normal", "bounded uniform", "logit-normal", "dirichlet"),
    *("jeffreys rate", "gamma rate", "log-normal rate", "half-normal rate"),
    *("unpooled", "pooled", "unpooled rates", "pooled rates", "unpooled dice", "pooled dice"),
]

# A model's function, a slip in its source, a problem, and the mean that the slip implies.
FAULTS = {
    "tails for heads": (
        coin.coin_model,
        "observed=coin.heads",
        "observed=coin.tails",
        "uniform",
        4 / 12,
    ),
    "a pseudo-count": (coin.coin_model, '"theta", alpha,', '"theta", alpha + 2,', "beta", 19 / 32),
    "a lost bound": (coin.coin_model, '"theta", lower,', '"theta", 0,', "bounded uniform", 8 / 12),
    "a wide normal": (
        coin.coin_model,
        "mu, sigma, lower=",
        "mu, 1e3 * sigma, lower=",
        "truncated normal",
        8 / 12,
    ),
    "a doubled alpha": (die.die_model, "a=alpha", "a=20 * alpha", "dirichlet", 28 / 180),
    "a lost exposure": (rate.rate_model, "rate * problem.exposure", "rate", "gamma rate", 11 / 2),
    "swapped outcomes": (groups.coins_model, "p=theta", "p=1 - theta", "unpooled", 15 / 24),
}


def plant(monkeypatch, build, right, wrong):
    source, namespace = inspect.getsource(build), dict(build.__globals__)
    assert right in source
    exec(source.replace(right, wrong), namespace)
    monkeypatch.setattr(kinds, build.__name__, namespace[build.__name__])


@pytest.mark.slow
def test_a_fault_in_a_model_shows_in_the_draws(monkeypatch):
    *fault, case, mean = FAULTS["tails for heads"]
    plant(monkeypatch, *fault)
    result = ob.check(CASES[case], random_seed=1)
    assert result.draws.verdict == result.densities.verdict == "disagree"
    assert result.table["sampled"].iloc[0] == pytest.approx(mean, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("build", "right", "wrong", "case", "mean"), FAULTS.values(), ids=FAULTS)
def test_each_fault_reaches_the_density_that_nuts_gets(
    monkeypatch, build, right, wrong, case, mean
):
    plant(monkeypatch, build, right, wrong)
    ((target, *_),) = kinds.kind_of(CASES[case]).components()
    density, z = target.density, pt.dvector()
    with in_doubles(), without_compiler():
        terms = density.graph(z[None], pt.as_tensor(density.data), pt.as_tensor(density.prior))
        depth = pytensor.function([z], -terms.sum(), mode="FAST_COMPILE")
    # In PyMC's coordinates, a Beta, a Dirichlet and a Gamma each have their peak at their mean.
    peak = optimize.minimize(depth, np.zeros(target.size)).x
    assert target._backward(peak[None])[0, 0] == pytest.approx(mean, rel=1e-3)


def test_everyday_problems_are_sampled_as_written():
    assert {name for name in CASES if not why_reparameterised(CASES[name])} == {*AS_WRITTEN}
    assert {name for name in HARD if not why_reparameterised(HARD[name])} == {
        "integer shapes",
        "flat normal",
    }


@pytest.mark.parametrize(
    ("served", "beyond", "reason"),
    [
        (ob.Coin(20, 1, "jeffreys"), ob.Coin(20, 0, "jeffreys"), "never came up"),
        (ob.Rate(1, 3), ob.Rate(0, 3), "never came up"),
        (ob.Coin(9, 1, "logitnormal(0, 9)"), ob.Coin(9, 0, "logitnormal(0, 9)"), "never came up"),
        (ob.Coin(1, 1, "logitnormal(9, 1)"), ob.Coin(1, 1, "logitnormal(40, 1)"), "near a bound"),
        (ob.Coin(10**6, 10**6), ob.Coin(10**9, 10**9), "observations"),
        (ob.Coin(1, 1, "beta(1e6, 1)"), ob.Coin(1, 1, "beta(1e9, 1)"), "observations"),
        (ob.Coin(1, 1, "truncnormal(0.5, 0.01)"), ob.Coin(1, 1, "truncnormal(2, 0.01)"), "100 sd"),
        (ob.Coin(1, 1, ob.Uniform(0.5, 0.501)), ob.Coin(1, 1, ob.Uniform(0, 1e-9)), "too close"),
        (ob.Rate(3, 1e8), ob.Rate(3, 1e20), "exposure"),
        (ob.Rate(10**6, 1), ob.Rate(10**6, 1e-6), "rate above"),
        (ob.Rate(3, 1, "halfnormal(10)"), ob.Rate(3, 1, "halfnormal(1e-9)"), "scale"),
        (ob.Die([900, 0]), ob.Die([9000, 0]), "times as common"),
        (ob.Die([1] * 100), ob.Die([1] * 101), "faces"),
        (
            ob.Coins([0, 3], [5, 5], prior="jeffreys", pooling="complete"),
            ob.Coins([0, 3], [5, 5], prior="jeffreys"),
            "never came up",
        ),
        (
            ob.Die({"a": 0, "b": 4}, ob.Dirichlet({"b": 0.1, "a": 2})),
            ob.Die({"a": 4, "b": 0}, ob.Dirichlet({"b": 0.1, "a": 2})),
            "never came up",
        ),
    ],
)
def test_a_reparameterisation_has_its_reason(served, beyond, reason):
    assert what_is_sampled(served) == "the model as written"
    assert reason in why_reparameterised(beyond)


@pytest.mark.slow
def test_the_draws_say_what_was_sampled_and_keep_their_logits():
    plain, hard = (
        ob.sample(p, 50, random_seed=1).posterior for p in (ob.Coin(7, 3), HARD["3 of a trillion"])
    )
    assert plain.attrs["sampled"] == "the model as written"
    assert hard.attrs["sampled"].startswith("a reparameterisation, since the data")
    for draws in (plain, hard):
        assert stats.logistic.cdf(draws["logit_theta"]) == pytest.approx(draws["theta"].data)


@pytest.mark.slow
def test_each_group_passes_its_own_prior_as_data():
    priors = {"b": ob.Uniform(0.6, 1), "a": ob.Uniform(0, 0.2)}
    coins = ob.Coins([4, 0], [0, 9], names=["a", "b"], prior=priors)
    posterior = ob.sample(coins, random_seed=1).posterior
    assert posterior.attrs["sampled"] == "the model as written"
    expected = [0.2 * 5 / 6, 1 - 0.4 * 10 / 11]  # These are the means of θ⁴ and of (1 − θ)⁹.
    assert posterior["theta"].mean(["chain", "draw"]).data == pytest.approx(expected, abs=0.01)


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=len(ROLLS)))
def test_breaking_a_stick_can_be_undone(logits):
    log_theta = from_breaks(np.array(logits))
    assert np.exp(log_theta).sum() == pytest.approx(1)
    assert to_breaks(log_theta) == pytest.approx(logits, abs=1e-9)


@pytest.mark.slow
def test_a_comparison_says_what_was_sampled():
    models = {"flat": ob.Coin(9, 0), "vague": ob.Coin(9, 0, ob.Beta(0.01, 0.01))}
    ranking = ob.compare(models, random_seed=1)
    assert ranking.verdict == "agree"
    assert ranking.to_dict()["sampled"]["flat"] == "the model as written"
    assert "never came up" in ranking.sampled["vague"]
    assert ob.compare(models, sampled=False).sampled == {}


@pytest.mark.slow
def test_a_calibration_counts_the_reparameterised_fits():
    # Under Jeffreys' prior two flips come out alike three times in four.
    study = ob.calibrate(ob.Coin(1, 1, "jeffreys"), 40, draws=200, random_seed=1)
    assert 20 < study.reparameterised < 40
    assert f"a reparameterisation in {study.reparameterised} of them" in repr(study)
