"""Calibrating samplers of users' own PyMC models."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytest
from pymc.distributions import transforms

import obverse as ob
from obverse.models.nuts import compiled
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

DESIGN = np.column_stack([np.ones(8), np.linspace(0, 2, 8)])


@pytest.fixture(scope="module")
def regression():
    with pm.Model(coords={"term": ["intercept", "slope"]}) as model:
        beta = pm.Normal("beta", dims="term", initval=np.ones(2))
        pm.Normal("y", DESIGN @ beta, observed=pm.Data("outcome", np.zeros(8)))
    return model


def conjugate(model, seed, weight=1.0):
    """The posterior, with the likelihood raised to the power `weight`."""
    y = model["outcome"].get_value()
    covariance = np.linalg.inv(np.eye(2) + weight * DESIGN.T @ DESIGN)
    mean = weight * covariance @ DESIGN.T @ y
    return {"beta": np.random.default_rng(seed).multivariate_normal(mean, covariance, (1, 100))}


def run(model, sampler, simulations=60, **options):
    return ob.calibrate(model, simulations, sampler=sampler, random_seed=1, **options)


def test_nuts_is_calibrated_and_compiled_once(regression, monkeypatch):
    built, build = [], compiled._build
    monkeypatch.setattr(compiled, "_build", lambda *key: built.append(key) or build(*key))
    result = run(regression, None, 40, draws=400, tune=200)
    assert result.verdict == "agree", result
    assert len(built) == 1
    assert result.parameters == ["beta[intercept]", "beta[slope]", "log likelihood"]
    assert result.rank_histogram.sum(axis=1).tolist() == [40] * 3
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_right_sampler_agrees_on_any_workers_and_leaves_the_model_alone(regression):
    def careful(model, seed):
        assert (model.rvs_to_values[model["y"]].data == model["outcome"].get_value()).all()
        return conjugate(model, seed)

    result = run(regression, careful, 30)
    assert result.verdict == "agree", result
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_equal(
            run(regression, careful, 30, executor=pool).to_dict(), result.to_dict()
        )
    assert not regression["outcome"].get_value().any()


def test_a_sampler_that_returns_the_prior_is_caught_by_the_log_likelihood(regression):
    result = run(regression, lambda model, seed: conjugate(model, seed, weight=0), 30)
    assert result.verdict == "disagree"
    assert "log likelihood are not uniform: the draws fit the data too loosely" in result.reason


def test_a_missing_jacobian_is_caught():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=pm.Data("count", 1))

    def sampler(jacobian):
        def draw(model, seed):
            shape = 1 + jacobian + model["count"].get_value()
            return np.random.default_rng(seed).gamma(shape, 1 / 2, 100)

        return draw

    model = as_problem(model)
    assert run(model, sampler(1), 30).verdict == "agree"
    assert "rate are not uniform: the draws are too low" in run(model, sampler(0), 100).reason


def test_draws_that_round_to_a_bound_tie_with_a_true_value_there():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 0.01, 1), observed=pm.Data("head", 0))

    def right(model, seed):
        head = model["head"].get_value()
        return np.random.default_rng(seed).beta(0.01 + head, 2 - head, 100)

    assert run(model, right, 30).verdict == "agree"


def test_an_ordered_prior_is_simulated_in_order():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3, transform=transforms.ordered, initval=np.arange(3.0))
        pm.Normal("y", x.sum(), 1e6, observed=0)

    def sorted_prior(model, seed):
        return np.sort(np.random.default_rng(seed).normal(size=(1, 100, 3)))

    assert run(model, sorted_prior).verdict == "agree"


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda: pm.Flat("slope"), "slope cannot be simulated from"),
        (lambda: pm.Potential("tilt", pm.Normal("x")), "'tilt' cannot be simulated from"),
    ],
)
def test_a_prior_that_cannot_be_drawn_from_is_refused_by_name(prior, message):
    with pm.Model() as model:
        prior()
        pm.Normal("y", model.free_RVs[0], observed=0)
    with pytest.raises(ValueError, match=message):
        ob.calibrate(model)
