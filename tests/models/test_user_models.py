"""`sample` on a user's own PyMC model."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from known_models import change_point
from pytensor.compile.ops import wrap_py

import obverse as ob
from obverse.models.nuts import compiled
from obverse.models.run import adopt, run_nuts
from obverse.models.settings import Settings
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

Y = np.linspace(0, 4, 2000)


@pytest.fixture(scope="module")
def model():
    with pm.Model(coords={"side": ["left", "right"]}) as model:
        mu = pm.Normal("mu", 0, 1, dims="side")
        pm.Deterministic("gap", mu[1] - mu[0])
        pm.Normal("y", pm.Deterministic("fitted", mu[0] + 0 * Y), 100, observed=Y)
        # PyMC 5 keeps these shapes in 8 bits, where their sum overflows.
        pm.Binomial("k", 11_618, pm.Beta("p", 100, 100), observed=111)
    return model


def means(values):
    return [*np.mean(values["mu"], axis=(0, 1)), np.mean(values["p"])]


@pytest.mark.exhaustive
def test_draws_have_labels_short_deterministics_and_predictions(model):
    idata = ob.sample(model, random_seed=1, posterior_predictive=True)
    assert {*idata.posterior} == {"mu", "p", "gap"}
    assert idata.posterior["mu"].sel(side="left").mean() == pytest.approx(1 / 3, abs=0.05)
    assert idata.posterior["p"].mean() == pytest.approx(211 / 11_818, abs=1e-4)
    simulated = idata.posterior_predictive["k"]
    assert simulated.mean() == pytest.approx(11_618 * 211 / 11_818, abs=2)
    assert simulated.std() == pytest.approx(20.1, abs=1)


@pytest.mark.exhaustive
def test_new_observations_are_sampled_without_compiling(model):
    problem = as_problem(model)
    run_nuts(problem, Settings(10), 1)
    before = compiled._compile.cache_info().misses
    run = run_nuts(problem.with_observed({"y": -3 * Y, "k": 5809}), Settings(), 1)
    assert means(run.values) == pytest.approx([-1, 0, 0.5], abs=0.05)
    assert compiled._compile.cache_info().misses == before
    np.testing.assert_equal(pickle.loads(pickle.dumps(run)).values, run.values)


def test_draws_outside_the_support_are_not_adopted(model):
    with pytest.raises(ValueError, match="10 of the draws are NaN or outside"):
        adopt(as_problem(model), {"mu": np.zeros((2, 5, 2)), "p": np.full((2, 5), 1.5)})


@pytest.mark.exhaustive
def test_a_wrong_jacobian_shows_in_the_draws_and_so_does_new_data():
    class NoJacobian(pm.distributions.transforms.LogTransform):
        def log_jac_det(self, value, *inputs):
            return 0 * value

    with pm.Model() as wrong:
        pm.Gamma("rate", pm.Data("alpha", 5.0), 1, default_transform=NoJacobian())
    for alpha in (5.0, 9.0):
        wrong.set_data("alpha", alpha)
        rate = ob.sample(wrong, random_seed=1).posterior["rate"]
        assert rate.mean() == pytest.approx(alpha - 1, abs=0.25)


@pytest.mark.exhaustive
def test_a_discrete_variable_takes_turns_with_nuts():
    posterior = ob.sample(change_point(), 900, chains=2, tune=200, random_seed=1).posterior
    assert (posterior["k"] == 10).mean() == pytest.approx(0.571342, abs=0.1)
    # Independent draws of k keep their value under half of the time.
    assert (np.diff(posterior["k"]) == 0).mean() < 0.6
    assert posterior["early"].mean() == pytest.approx(2.812375, abs=0.1)


@pytest.mark.exhaustive
def test_a_chain_starts_from_the_prior_where_the_data_rule_out_pymcs_start():
    with pm.Model() as model:
        pm.DiscreteUniform("serial", 1, pm.DiscreteUniform("N", 1, 400), observed=[60, 310, 245])
    weights = np.arange(310, 401) ** -3.0
    drawn = ob.sample(model, 900, chains=2, tune=500, random_seed=1).posterior["N"]
    assert drawn.mean() == pytest.approx(np.average(range(310, 401), weights=weights), abs=6)


def test_data_outside_the_likelihoods_support_are_named(model):
    impossible = as_problem(model).with_observed({"y": Y, "k": -1})
    with pytest.raises(ValueError, match="data outside the likelihood's support"):
        ob.sample(impossible)


@pytest.mark.exhaustive
def test_missing_counts_are_sampled():
    counts = np.ma.masked_less([3, 1, -1, 4, 2, -1, 0, 5, -1, 2], 0)
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Poisson("y", pm.Exponential("r", 1), observed=counts)
    posterior = ob.sample(model, 900, chains=2, tune=200, random_seed=1).posterior
    assert posterior["r"].mean() == pytest.approx(18 / 8, abs=0.1)
    assert posterior["y_unobserved"].mean() == pytest.approx(18 / 8, abs=0.3)


@pytest.mark.exhaustive
def test_a_discrete_variable_may_have_an_initval():
    with pm.Model() as model:
        pm.Binomial("seen", pm.Poisson("n", 6, initval=9), 0.5, observed=4)
    drawn = ob.sample(model, 900, chains=2, tune=300, random_seed=1).posterior["n"]
    assert drawn.mean() == pytest.approx(4 + 3, abs=0.3)  # the unseen are Poisson(3)


def test_an_operation_may_have_no_gradient():
    doubled = wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])(lambda x: np.asarray(2 * x))
    with pm.Model() as model:
        pm.Normal("y", doubled(pm.Normal("x")), 1, observed=1.0)
    result = ob.check(model, draws=600, chains=2, tune=100, random_seed=1)
    assert result.verdict == "agree"
    assert result.idata.posterior["x"].mean() == pytest.approx(2 / 5, abs=0.05)


@pytest.mark.exhaustive
def test_a_mode_that_nuts_misses_is_sampled_with_its_weight():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 1, 5, initval=8) ** 2, 1, observed=64.0)
    assert (run_nuts(as_problem(model), Settings(chains=2, tune=200), 3).values["x"] > 0).all()
    x = ob.sample(model, chains=2, tune=200, random_seed=3).posterior["x"]
    # The peaks at ±8 are alike but for the prior, whose log odds there are 2 × 8 / 5².
    assert np.mean(x > 0) == pytest.approx(1 / (1 + np.exp(-16 / 25)), abs=0.035)
    assert abs(x).mean() == pytest.approx(8, abs=0.01)
