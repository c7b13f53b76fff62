"""Comparing users' own PyMC models: evidences, constants, refusals and planted faults.

Most tests bring independent draws of their own, since compiling a model for NUTS takes seconds.
"""

import json
import math
import pickle
from functools import cache

import known_models
import numpy as np
import pymc as pm
import pytest
from pymc.distributions import transforms
from scipy import stats

import obverse as ob
from obverse.analytic.estimation import sample_posterior
from obverse.comparisons.evidence.comparable import log_prior_mass
from obverse.display import plain
from obverse.models.evidence import bridge_sampling
from obverse.models.nuts.bridge import bridge
from obverse.models.run import adopt
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

COUNTS = np.array([0, 1, 2, 3, 8])
HEIGHTS = np.array([1.2, 0.4, 2.9, 1.7, 0.8])


def model_of(prior, likelihood=lambda x: pm.Normal("y", x.sum(), observed=HEIGHTS)):
    with pm.Model() as model:
        likelihood(prior())
    return model


def normal(y=HEIGHTS, name="y"):
    return model_of(lambda: pm.Normal("x"), lambda x: pm.Normal(name, x, observed=y))


@cache
def poisson(*shape):
    """As a Problem, whose functions are compiled once for all the tests."""
    with pm.Model() as model:
        rate = pm.Gamma("x", 2, 1, shape=shape)
        # A term too small to change a digit ties several rates together, and hides the formula.
        pm.Poisson("y", rate + np.float64(1e-200) * rate.sum() if shape else rate, observed=COUNTS)
    return as_problem(model)


def binomial(trials=10):
    return model_of(lambda: pm.Beta("p", 2, 2), lambda p: pm.Binomial("k", trials, p, observed=7))


def with_potential(prior, term):
    def build():
        x = prior()
        pm.Potential("extra", term(x))
        return x

    return model_of(build)


def drawn(distribution, *shape, seed=1):
    return distribution.rvs((4, 1000, *shape), random_state=np.random.default_rng(seed))


@pytest.mark.exhaustive
def test_eight_groups_both_ways():
    models = {"one effect": known_models.one_effect(), "varying": known_models.eight_groups()}
    models = {name: as_problem(model) for name, model in models.items()}
    draws = {name: ob.solve(model).sample(random_seed=1) for name, model in models.items()}
    ranking = ob.compare(models, samples=draws, random_seed=1)
    table = ranking.table
    assert ranking.verdict == "agree", ranking
    assert list(table.log_evidence) == pytest.approx([-29.560314, -30.111785], abs=1e-6)
    assert list(table.log_evidence_sampled) == pytest.approx(list(table.log_evidence), abs=0.02)
    assert list(table.elpd_loo_sampled) == pytest.approx(list(table.elpd_loo), abs=0.3)
    assert "by a Bayes factor of 1.736: weak" in ranking.summary
    assert repr(pickle.loads(pickle.dumps(ranking))) == repr(ranking)


def test_a_model_beside_a_coin():
    models = {"mine": binomial(), "fair": ob.Coin(7, 3, "fair")}
    ranking = ob.compare(models, samples={"mine": drawn(stats.beta(9, 5))}, random_seed=1)
    expected = stats.betabinom.pmf(7, 10, 2, 2) / stats.binom.pmf(7, 10, 0.5)
    assert ranking.bayes_factor("mine", "fair") == pytest.approx(expected)
    assert (ranking.verdict, ranking.prediction) == ("agree", None)


def test_geometric_against_poisson():
    def mean():
        return pm.Uniform("mu", 0, 1000)

    models = {
        "geometric": model_of(mean, lambda mu: pm.NegativeBinomial("y", mu, 1, observed=COUNTS)),
        "Poisson": model_of(mean, lambda mu: pm.Poisson("y", mu, observed=COUNTS)),
    }
    ranking = ob.compare(models, sampled=False)
    assert ranking.bayes_factor("geometric", "Poisson") == pytest.approx(13.837641, rel=1e-6)


def against_a_rival_with_no_exact_answer(shapes):
    """Five Poisson rates are too many for quadrature, but have a known evidence."""
    samples = {
        "five": {"x": drawn(stats.gamma(shapes, scale=1 / 2), 5)},
        "one": drawn(stats.gamma(16, scale=1 / 6)),
    }
    return ob.compare({"five": poisson(5), "one": poisson()}, samples=samples, random_seed=1)


@pytest.mark.exhaustive
def test_with_no_exact_figure_a_second_estimate_confirms_the_bridge():
    ranking = against_a_rival_with_no_exact_answer(2 + COUNTS)
    figures, truth = ranking.table.loc["five"], stats.nbinom.logpmf(COUNTS, 2, 0.5).sum()
    assert ranking.verdict == "agree", ranking
    assert figures.log_evidence_sampled == pytest.approx(truth, abs=0.02)
    assert figures.log_evidence_second == pytest.approx(truth, abs=0.02)
    summary = json.loads(json.dumps(plain(ranking.to_dict(), finite=True), allow_nan=False))
    assert summary["models"][0]["log_evidence"] is None
    assert len(summary["bayes_factor_text"].replace(".", "")) <= 3


def test_draws_that_ignore_the_data_leave_the_evidence_unconfirmed():
    ranking = against_a_rival_with_no_exact_answer(2)
    assert ranking.verdict == "disagree"
    assert "unconfirmed evidence for 'five'" in ranking.summary


def test_a_discrete_variable_is_bridged():
    problem = as_problem(known_models.change_point())
    run = adopt(
        problem,
        {
            name: values.reshape(4, 1000)
            for name, values in ob.solve(problem).draw(4000, np.random.default_rng(1)).items()
        },
    )
    value, se = bridge_sampling.log_evidence(run, np.random.default_rng(1))
    assert abs(value + 37.794978) < 4 * se < 0.04


def against_itself(model, draws):
    return ob.compare({"a": model, "b": model}, samples={"a": draws, "b": draws}, random_seed=1)


def test_draws_made_without_a_jacobian_are_caught():
    ranking = against_itself(poisson(), drawn(stats.gamma(15, scale=1 / 6)))
    assert ranking.verdict == "disagree", ranking
    assert "draws of 'a' are wrong" in ranking.reason


def test_a_bridge_without_the_jacobian_is_caught(monkeypatch):
    problem = poisson()

    def forgetful(log_density, z, rng, gradient):
        return bridge(lambda z: problem.log_joint(problem.constrain(z))[:, None], z, rng)

    monkeypatch.setattr("obverse.models.nuts.user_model.target.bridge", forgetful)
    ranking = against_itself(problem, drawn(stats.gamma(16, scale=1 / 6)))
    assert ranking.verdict == "disagree"
    assert "log evidence of 'a'" in ranking.reason


@pytest.mark.parametrize(
    ("draws", "message"), [(np.ones(50), "there are 50 draws"), (-np.ones(200), "support")]
)
def test_draws_that_cannot_be_bridged_are_refused(draws, message):
    with pytest.raises(ValueError, match=f"samples of 'a'.*{message}"):
        against_itself(poisson(), draws)


def test_draws_of_our_own_problems_are_refused():
    with pytest.raises(ValueError, match="PyMC models"):
        against_itself(ob.Coin(7, 3), drawn(stats.beta(8, 4)))


def test_an_outlier_has_its_pareto_k_reported_and_is_not_counted():
    y = np.array([0.1, -0.2, 0.3, 0.0, 30.0])
    ranking = against_itself(as_problem(normal(y)), drawn(stats.norm(y.sum() / 6, 6**-0.5)))
    others = (y.sum() - y) / 5
    assert ranking.table.elpd_loo["a"] == pytest.approx(
        stats.norm.logpdf(y, others, 1.2**0.5).sum()
    )
    assert ranking.table.pareto_k["a"] > 0.7
    assert ranking.verdict == "agree"
    assert "not counted" in ranking.reason


def test_a_draw_that_rules_out_an_observation_is_a_fault_and_no_warning():
    with pm.Model() as model:
        pm.DiscreteUniform("y", 1, pm.DiscreteUniform("top", 1, 50), observed=[3, 20])
    problem = as_problem(model)
    draws = ob.solve(problem).draw(4000, np.random.default_rng(1))["top"].reshape(4, 1000)
    draws[0, 0] = 19
    ranking = against_itself(problem, draws)
    assert ranking.verdict == "disagree"
    assert "outside the support" in ranking.reason


def ordered(mu, size):
    return pm.Normal(
        "x", mu, shape=size, transform=transforms.ordered, initval=np.arange(size * 1.0)
    )


@pytest.mark.parametrize(
    ("model", "mass"),
    [
        (lambda: model_of(lambda: ordered(0, 6)), 1 / 720),
        (lambda: model_of(lambda: pm.Normal("x", transform=transforms.log, initval=1)), 0.5),
        (lambda: model_of(lambda: pm.TruncatedNormal("x", 0, 1, lower=1)), 1),
        (lambda: with_potential(lambda: pm.Flat("x"), lambda x: -abs(x) - math.log(2)), 1),
        (lambda: with_potential(lambda: ordered(0, 3), lambda x: pm.math.log(6.0)), 1),
    ],
    ids=["ordered", "bounded", "truncated", "Potential", "3! supplied"],
)
def test_the_mass_of_a_prior(model, mass):
    found = log_prior_mass("m", as_problem(model()), seed=1)
    assert found.value == pytest.approx(math.log(mass), abs=1e-6)


@pytest.mark.exhaustive
def test_an_lkj_prior_is_normalised_on_either_stack():
    def factor():
        scales = pm.LogNormal.dist(0, 0.2, shape=3)
        return pm.LKJCholeskyCov("x", n=3, eta=2, sd_dist=scales, compute_corr=False)

    with pm.Model() as prior:
        factor()
    problem = as_problem(prior)
    integral = sample_posterior(problem, np.random.default_rng(1)).log_integral
    assert log_prior_mass("m", problem, 1).value == pytest.approx(integral, abs=0.03)


def test_the_mass_of_an_ordering_of_unlike_values_is_estimated():
    means = np.array([0, 1.0, 0.5])
    steps = stats.multivariate_normal(-np.diff(means), [[2, -1], [-1, 2]])
    value, se = log_prior_mass("m", as_problem(model_of(lambda: ordered(means, 3))), seed=1)
    assert abs(value - steps.logcdf([0, 0])) < 4 * se < 0.04


def test_a_bound_by_a_transform_has_the_evidence_of_the_truncated_prior():
    models = {
        "half": model_of(lambda: pm.HalfNormal("x")),
        "bounded": model_of(lambda: pm.Normal("x", transform=transforms.log, initval=1)),
    }
    assert ob.compare(models, sampled=False).bayes_factor("half", "bounded") == pytest.approx(1)


@pytest.mark.parametrize(
    ("rival", "message"),
    [
        (lambda: model_of(lambda: pm.Flat("slope")), "improper: it is flat in 'slope'"),
        (
            lambda: with_potential(lambda: pm.Flat("x"), lambda x: -(x**2) / 2),
            r"'extra'.*exp\(0.9189",
        ),
        (lambda: with_potential(lambda: pm.HalfFlat("x"), lambda x: -pm.math.log(x)), "improper"),
        (lambda: with_potential(lambda: pm.Normal("x"), lambda x: pm.math.log(x > 0)), "'extra'"),
        (lambda: model_of(lambda: pm.CustomDist("x", logp=lambda x: -(x**2))), "not normalised"),
        (lambda: normal(HEIGHTS[:4]), "5 values and 'rival' .y. 4"),
        (lambda: normal(HEIGHTS + np.eye(5)[2]), "value 3 is 2.9 in 'first'"),
        (lambda: normal(HEIGHTS[::-1]), "different orders"),
        (lambda: normal(np.log(HEIGHTS), "log_y"), "'rival' .log_y. is transformed: it is the log"),
        (lambda: normal((HEIGHTS - 1) / 2), "rescaled"),
        (lambda: model_of(lambda: pm.Normal("x"), lambda x: None), "no observed data"),
    ],
)
def test_a_meaningless_comparison_is_refused_by_name(rival, message):
    with pytest.raises(ValueError, match=message):
        ob.compare({"first": normal(), "rival": rival()})


def test_counts_of_other_trials_or_as_a_density_are_refused():
    with pytest.raises(ValueError, match=r"out of 10 trials in 'coin'.* 20 in"):
        ob.compare({"coin": ob.Coin(7, 3), "mine": binomial(20)})
    with pytest.raises(ValueError, match=r"a density, .* 'Poisson' .y. gives it a probability"):
        ob.compare({"normal": normal(COUNTS), "Poisson": poisson()})


def test_an_improper_prior_still_has_leave_one_out_scores():
    models = {"flat": model_of(lambda: pm.Flat("x")), "normal": normal()}
    ranking = ob.compare(models, loo_only=True, sampled=False)
    expected = stats.norm.logpdf(HEIGHTS, (HEIGHTS.sum() - HEIGHTS) / 4, 1.25**0.5).sum()
    assert ranking.table.elpd_loo["flat"] == pytest.approx(expected)
    assert ranking.table[["log_evidence", "probability"]].isna().all(axis=None)
