"""Calibrating samplers of users' own PyMC models."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pymc as pm
import pytest
from pymc.distributions import transforms
from scipy import stats

import obverse as ob
from obverse.comparisons.simulation import study
from obverse.models.nuts import compiled
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

DESIGN = np.column_stack([np.ones(8), np.linspace(0, 2, 8)])


@pytest.fixture(autouse=True)
def few_solved(monkeypatch):
    """Solving takes most of these tests' time."""
    monkeypatch.setattr(study, "FIRST_SOLVED", 2)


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


@pytest.mark.exhaustive
def test_nuts_is_calibrated_and_compiled_once(regression, monkeypatch):
    built, build = [], compiled._build
    monkeypatch.setattr(compiled, "_build", lambda *key: built.append(key) or build(*key))
    result = run(regression, None, 40, draws=400, tune=200)
    assert result.verdict == "agree", result
    assert len(built) == 1
    assert result.parameters == ["beta[intercept]", "beta[slope]", "log likelihood"]
    assert result.rank_histogram.sum(axis=1).tolist() == [40] * 3
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.exhaustive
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


@pytest.mark.exhaustive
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


@pytest.mark.exhaustive
def test_a_truncated_prior_is_simulated_from():
    with pm.Model() as model:
        rate = pm.Truncated("rate", pm.Gamma.dist(2, 1), upper=3)
        pm.Poisson("y", rate, observed=pm.Data("count", 1))

    def right(model, seed):
        whole = stats.gamma(2 + model["count"].get_value(), scale=1 / 2)
        return whole.ppf(whole.cdf(3) * np.random.default_rng(seed).random(100))

    assert run(model, right, 30).verdict == "agree"


def test_draws_that_round_to_a_bound_tie_with_a_true_value_there():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 0.01, 1), observed=pm.Data("head", 0))

    def right(model, seed):
        head = model["head"].get_value()
        return np.random.default_rng(seed).beta(0.01 + head, 2 - head, 100)

    assert run(model, right, 30).verdict == "agree"


def test_an_ordered_prior_is_simulated_in_order(monkeypatch):
    monkeypatch.setattr(study, "_solution", lambda problem: None)
    with pm.Model() as model:
        x = pm.Normal("x", shape=3, transform=transforms.ordered, initval=np.arange(3.0))
        pm.Normal("y", x.sum(), 1e6, observed=0)

    def sorted_prior(model, seed):
        return np.sort(np.random.default_rng(seed).normal(size=(1, 100, 3)))

    result = run(model, sorted_prior)
    assert (result.verdict, result.solved) == ("agree", 0)
    assert np.isnan(result.cdf_histogram).all()


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda: pm.Flat("slope"), "slope cannot be simulated from"),
        (lambda: pm.Potential("tilt", 2 * pm.Normal("x")), "'tilt' cannot be simulated from"),
    ],
)
def test_a_prior_that_cannot_be_drawn_from_is_refused_by_name(prior, message):
    with pm.Model() as model:
        prior()
        pm.Normal("y", model.free_RVs[0], observed=0)
    with pytest.raises(ValueError, match=message):
        ob.calibrate(model)


LINE = np.column_stack([np.ones(12), np.tile([0.0, 1, 2, 3], 3)])


@pytest.fixture(scope="module")
def line():
    with pm.Model() as model:
        b = pm.Normal("b", shape=2)
        pm.Deterministic("top", b[0] + 3 * b[1])
        pm.Normal("y", LINE @ b, observed=pm.Data("outcome", np.zeros(12)))
    return model


def line_draws(model, seed, centre=0.0, draws=100):
    """The posterior under standard normal priors on the slope and on the level at `centre`."""
    has_prior = np.array([[1, centre], [0, 1]])
    covariance = np.linalg.inv(has_prior.T @ has_prior + LINE.T @ LINE)
    mean = covariance @ LINE.T @ model["outcome"].get_value()
    return {"b": np.random.default_rng(seed).multivariate_normal(mean, covariance, (1, draws))}


@pytest.mark.exhaustive
def test_the_exact_answer_shows_a_prior_on_the_wrong_parameter(line, monkeypatch):
    monkeypatch.setattr(study, "FIRST_SOLVED", 10)
    result = run(line, lambda model, seed: line_draws(model, seed, centre=1.5), 20)
    assert result.verdict == "disagree"
    assert "and in 10 more fits of its data, the draws" in result.reason
    assert "Ranks alone would have passed them." in result.reason
    assert result.solved == 10
    assert result.cdf_histogram[:2].sum(axis=1) == pytest.approx(20)


def test_a_right_sampler_that_hides_its_autocorrelation_agrees(line):
    seeds = []

    def resampled(model, seed):
        seeds.append(seed)
        rng, few = np.random.default_rng(seed), line_draws(model, seed, draws=200)["b"]
        return {"b": few[:, rng.integers(200, size=4000)] + 1e-6 * rng.normal(size=(4000, 2))}

    assert run(line, resampled, 20).verdict == "agree"
    assert len(seeds) == 30  # One fit looked wrong by itself, and was repeated.


def test_a_wrong_deterministic_stops_the_run(line):
    result = run(line, lambda model, seed: line_draws(model, seed) | {"top": np.zeros((1, 100))})
    assert result.verdict == "disagree"
    assert result.reason.startswith("In simulation 1 the Deterministic top does not follow")
