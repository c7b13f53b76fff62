"""The readable models and `sample`, against SciPy and textbook figures."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from cases import CASES, ROLLS
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats

import obverse as ob
from obverse.models.evaluation import evaluator
from obverse.models.nuts import compiled
from obverse.models.nuts.forms import form
from obverse.problems import Family
from obverse.problems.priors.family import FAMILIES


def log_joint(problem, **point):
    model = remove_value_transforms(ob.build_model(problem))
    return model.compile_logp(mode="FAST_COMPILE")(point)


@pytest.mark.parametrize("name", CASES)
def test_every_readable_model_names_theta_and_can_start(name):
    model = ob.build_model(CASES[name])
    assert "theta" in model.named_vars
    assert {*model.coords} <= {"face", "group"}
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(model.initial_point()))


def test_round_shapes_stay_in_double_precision():
    expected = stats.beta(5000, 5000).logpdf(0.503) + stats.binom(10, 0.503).logpmf(7)
    found = log_joint(ob.Coin(7, 3, ob.Beta(5000, 5000)), theta=0.503)
    assert found == pytest.approx(expected, abs=1e-9)


def test_counts_past_32_bits_are_not_narrowed():
    expected = np.log(stats.binom(10**10, 0.3).pmf(3 * 10**9))
    assert log_joint(ob.Coin(3 * 10**9, 7 * 10**9), theta=0.3) == pytest.approx(expected, abs=1e-3)


def test_the_die_model_is_dirichlet_times_multinomial():
    theta = np.array([0.1, 0.2, 0.15, 0.2, 0.1, 0.25])
    expected = stats.dirichlet([2] * 6).logpdf(theta) + stats.multinomial(60, theta).logpmf(ROLLS)
    assert log_joint(ob.Die(ROLLS, ob.Dirichlet(2)), theta=theta) == pytest.approx(expected)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_scipys(name):
    shapes, theta = (2.5, 1.5)[: FAMILIES[name][0]], np.array([0.4, 0.55, 0.7])
    general, numbers = form(Family(name, shapes, loc=-0.5, scale=0.8 + (name == "beta")))
    found = evaluator(general.log_density, (1, *general.ranks))(theta, *numbers[2:, 0])
    expected = getattr(stats, name)(*shapes, -0.5, 0.8 + (name == "beta")).logpdf(theta)
    assert np.ptp(found - expected) < 1e-12


def test_the_readable_model_samples_its_prior():
    model = ob.build_model(ob.Coin(7, 3, ob.Beta(2, 6)))
    theta = pm.draw(model["theta"], 2000, random_seed=1, mode="FAST_COMPILE")
    assert stats.kstest(theta, stats.beta(2, 6).cdf).pvalue > 0.001


def test_plain_pymc_samples_the_readable_die():
    die = CASES["dirichlet"]
    idata = pm.sample(
        model=ob.build_model(die), chains=2, cores=1, random_seed=1, progressbar=False
    )
    assert ob.check(die, samples=idata)


def test_sample_returns_arviz_data_with_labels_and_predictions():
    die = ob.Die({"red": 30, "green": 10, "blue": 0})
    idata = ob.sample(die, random_seed=1, posterior_predictive=True)
    assert idata.posterior["theta"].dims == ("chain", "draw", "face")
    assert idata.observed_data["counts"].sel(face="red") == 30
    means = az.summary(idata, var_names=["theta"], kind="stats")["mean"].astype(float)
    assert list(means) == pytest.approx([31 / 43, 11 / 43, 1 / 43], abs=0.01)
    simulated = idata.posterior_predictive["counts"]
    assert (simulated.sum("face") == 40).all()
    assert simulated.sel(face="red").mean() == pytest.approx(40 * 31 / 43, abs=0.4)
    assert not idata.sample_stats["diverging"].any()


@pytest.mark.parametrize("name", ["uniform", "spike and slab", "pooled", "partially pooled"])
def test_a_seed_repeats_a_run(name):
    first, again, other = (
        ob.sample(CASES[name], 50, random_seed=seed, posterior_predictive=True)
        for seed in (1, 1, 2)
    )
    assert first.posterior["theta"].equals(again.posterior["theta"])
    assert first.posterior_predictive["heads"].equals(again.posterior_predictive["heads"])
    assert not first.posterior["theta"].equals(other.posterior["theta"])


def test_new_numbers_compile_nothing():
    ob.sample(ob.Coin(7, 3), 10)
    before = compiled._compile.cache_info().misses
    for problem in (ob.Coin(70, 1, ob.Beta(3, 9, lower=0.2)), ob.Die([1, 2, 3, 4, 5, 6, 7])):
        ob.sample(problem, 10)
    assert compiled._compile.cache_info().misses == before


def test_pymcs_own_nuts_is_right_on_a_hard_case():
    coin = ob.Coin(20, 0, ob.Beta(0.01, 0.01))
    assert ob.check(coin, draws=1000, chains=2, nuts_sampler="pymc", random_seed=1)


def test_a_large_logistic_normal_samples_though_it_has_no_exact_answer():
    die = ob.Die([0] * 5, ob.LogisticNormal([0, 1, 0, 0, -1], 0.5))
    theta = ob.sample(die, random_seed=1).posterior["theta"].to_numpy()
    ratio = np.log(theta[..., 1] / theta[..., 4])
    assert (ratio.mean(), ratio.std()) == pytest.approx((2, 0.5**0.5), abs=0.04)


def test_mixture_weights_match_the_published_ones():
    coin = ob.Coin(15, 5, ob.Mixture([0.95, 0.05], [ob.Beta(9.2, 13.8), ob.Beta(12, 3)]))
    theta = ob.sample(coin, 5000, random_seed=1).posterior["theta"]
    assert theta.mean() == pytest.approx(0.6048 * 24.2 / 43 + 0.3952 * 27 / 35, abs=0.004)


def test_impossible_data_have_no_draws():
    with pytest.raises(ValueError, match="evidence is 0"):
        ob.sample(ob.Die([3, 3, 1], ob.Point([2 / 3, 1 / 3, 0])))


def test_an_improper_prior_has_no_draws():
    with pytest.raises(ValueError, match="improper: it has infinite mass near 0"):
        ob.sample(ob.Coin(0, 5, lambda theta: -np.log(theta)))


def test_a_function_that_changes_is_a_new_prior_and_the_old_one_is_refused():
    power = 5.0

    def tilted(theta):
        return power * np.log(theta)

    before = ob.Coin(3, 7, tilted)
    posterior = ob.solve(before)
    power = 50.0
    assert ob.Coin(3, 7, tilted) != before
    assert ob.solve(ob.Coin(3, 7, tilted)).mean() == pytest.approx(54 / 62)
    for use in (lambda: posterior.pdf(0.5), lambda: ob.sample(before)):
        with pytest.raises(ValueError, match="has changed"):
            use()


@pytest.mark.parametrize("name", ["spike and slab", "die mixture"])
def test_pymc_can_predict_from_draws_with_point_masses(name):
    problem, observed = CASES[name], "counts" if "die" in name else "heads"
    simulated = pm.sample_posterior_predictive(
        ob.sample(problem, 500, random_seed=1),
        ob.build_model(problem),
        random_seed=1,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    ).posterior_predictive[observed]
    expected = problem.trials * ob.solve(problem).mean()
    assert simulated.mean(["chain", "draw"]).to_numpy() == pytest.approx(expected, abs=0.25)
