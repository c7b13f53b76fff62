"""`sample` on coins, dice and rates, against textbook figures."""

import pickle

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from cases import CASES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import obverse as ob
from obverse.models.kinds import kind_of
from obverse.models.nuts import compiled
from obverse.models.run import run_nuts
from obverse.models.settings import Settings

pytestmark = pytest.mark.slow


@pytest.mark.exhaustive
def test_draws_have_labels_and_predictions():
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


def test_each_group_has_its_own_prior_and_exposure():
    priors = {"b": ob.Gamma(10, 50), "a": "jeffreys"}
    rates = ob.Rates([12, 25], [400, 450], names=["a", "b"], prior=priors)
    idata = ob.sample(rates, random_seed=1, posterior_predictive=True)
    expected = np.array([12.5 / 400, 35 / 500])
    assert idata.posterior["rate"].mean(["chain", "draw"]).data == pytest.approx(expected, rel=0.03)
    simulated = idata.posterior_predictive["events"].mean(["chain", "draw"]).data
    assert simulated == pytest.approx(expected * [400, 450], rel=0.03)


@pytest.mark.parametrize("pooling", ["none", "complete"])
@pytest.mark.exhaustive
def test_dice_are_dirichlet(pooling):
    rows = np.array([[12, 0, 3], [5, 9, 11]])
    theta = ob.sample(ob.Dice(rows, pooling=pooling), random_seed=1).posterior["theta"]
    alpha = 1 + (rows if pooling == "none" else rows.sum(axis=0))
    expected = alpha / alpha.sum(axis=-1, keepdims=True)
    assert theta.mean(["chain", "draw"]).data == pytest.approx(expected, abs=0.01)


@settings(max_examples=15)
@given(st.floats(-1, 12), st.floats(-12, 12), st.floats(-3, 6), st.floats(-9, 9))
def test_a_rate_is_gamma_at_any_scale(log_events, log_exposure, log_alpha, log_beta):
    events, exposure, alpha, beta = 10 ** np.array([log_events, log_exposure, log_alpha, log_beta])
    run = run_nuts(ob.Rate(int(events), exposure, ob.Gamma(alpha, beta)), Settings(), 1)
    exact = stats.loggamma(alpha + int(events), loc=-np.log(beta + exposure))
    below = [np.mean(run.unconstrained["rate"] < x) for x in exact.ppf([0.1, 0.5, 0.9])]
    assert below == pytest.approx([0.1, 0.5, 0.9], abs=0.07)
    for check in run.density_checks():
        assert (abs(check.model - check.target) <= check.rounding + 1e-8).all()


@pytest.mark.parametrize("name", ["uniform", "spike and slab", "pooled"])
@pytest.mark.exhaustive
def test_a_seed_repeats_a_run(name):
    first, again, other = (
        ob.sample(CASES[name], 50, random_seed=seed, posterior_predictive=True)
        for seed in (1, 1, 2)
    )
    assert first.posterior["theta"].equals(again.posterior["theta"])
    assert first.posterior_predictive["heads"].equals(again.posterior_predictive["heads"])
    assert not first.posterior["theta"].equals(other.posterior["theta"])


def test_new_numbers_compile_nothing():
    pairs = [
        (ob.Coin(7, 3), ob.Coin(70, 1, ob.Uniform(0.2, 0.9))),
        (ob.Coin(7, 3, ob.Beta(2, 2, lower=0.1)), ob.Coin(10**12, 1, ob.Beta(3, 9))),
        (ob.Die([1, 2, 3]), ob.Die({"a": 1, "b": 2, "c": 3, "d": 4}, ob.Dirichlet(5))),
        (ob.Coins([1, 2], [3, 4]), ob.Coins([5, 6, 7], [1, 1, 1], names=["x", "y", "z"])),
    ]
    for first, _ in pairs:
        ob.sample(first, 10)
    before = compiled._compile.cache_info().misses
    for _, second in pairs:
        ob.sample(second, 10)
    assert compiled._compile.cache_info().misses == before


@pytest.mark.exhaustive
def test_pymcs_own_nuts_is_right_on_a_hard_case():
    coin = ob.Coin(20, 0, ob.Beta(0.01, 0.01))
    assert ob.check(coin, draws=1000, chains=2, nuts_sampler="pymc", random_seed=1)


@pytest.mark.exhaustive
def test_a_large_logistic_normal_samples_though_it_has_no_exact_answer():
    die = ob.Die([0] * 5, ob.LogisticNormal([0, 1, 0, 0, -1], 0.5))
    theta = ob.sample(die, random_seed=1).posterior["theta"].to_numpy()
    ratio = np.log(theta[..., 1] / theta[..., 4])
    assert (ratio.mean(), ratio.std()) == pytest.approx((2, 0.5**0.5), abs=0.04)


def test_mixture_weights_match_the_published_ones():
    coin = ob.Coin(15, 5, ob.Mixture([0.95, 0.05], [ob.Beta(9.2, 13.8), ob.Beta(12, 3)]))
    theta = ob.sample(coin, 5000, random_seed=1).posterior["theta"]
    assert theta.mean() == pytest.approx(0.6048 * 24.2 / 43 + 0.3952 * 27 / 35, abs=0.004)


def test_an_unchosen_slab_keeps_its_prior_and_arviz_takes_the_draws():
    idata = ob.sample(ob.Coin(7, 3, "0.5*point(0.5) + 0.5*beta(1, 3)"), random_seed=1)
    slab, component = (idata.posterior[name].data for name in ("slab", "component"))
    assert slab[component == 0].mean() == pytest.approx(1 / 4, abs=0.02)
    assert slab[component == 1].mean() == pytest.approx(8 / 14, abs=0.02)
    assert np.isfinite(az.summary(idata)["mean"].astype(float)).all()
    az.plot_trace(idata)
    plt.close("all")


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


@pytest.mark.parametrize(
    "problem",
    [
        ob.Die([3, 3, 1], ob.Point([2 / 3, 1 / 3, 0])),
        ob.Coins([0, 1], [1, 1], prior=ob.Discrete([0, 1])),
        ob.Rate(1, 2, ob.Point(0)),
        ob.Rate(0, 0),
    ],
)
def test_with_no_posterior_there_are_no_draws(problem):
    with pytest.raises(ob.NoPosterior):
        ob.sample(problem)


def test_an_improper_function_has_no_draws():
    with pytest.raises(ValueError, match="improper"):
        ob.sample(ob.Coin(0, 5, ob.LogDensity(lambda theta: -np.log(theta))))


def test_a_function_that_has_changed_is_refused():
    power = 5.0

    def tilted(theta):
        return power * np.log(theta)

    coin = ob.Coin(3, 7, tilted)
    power = 50.0
    with pytest.raises(ValueError, match="has changed"):
        ob.sample(coin)


@pytest.mark.parametrize("name", ["rate mixture", "die mixture"])
def test_a_run_pickles_before_its_draws_are_mixed(name):
    run = run_nuts(CASES[name], Settings(50), 1)
    copy = pickle.loads(pickle.dumps(run))
    np.testing.assert_equal(copy.values, run.values)


def comb(teeth):
    x = np.linspace(0, 1, 2 * teeth + 1)
    return ob.Piecewise(x, np.arange(len(x)) % 2)


@pytest.mark.exhaustive
def test_a_prior_is_cut_at_every_valley_or_refused():
    (components,) = kind_of(ob.Coin(0, 0, comb(250))).components()
    centres = components.target.constrain(np.zeros((1, components.target.size))).values["theta"]
    assert {*np.floor(250 * centres[0])} == {*range(250)}
    with pytest.raises(ValueError, match="NUTS can take 2,000"):
        ob.sample(ob.Coin(0, 0, comb(2500)))
