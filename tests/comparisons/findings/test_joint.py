"""The verdict on the joint draws of users' models, where it once went wrong."""

from dataclasses import replace
from functools import cache

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import obverse as ob
from obverse.analytic.estimation import MeasuredMean, Replicates
from obverse.comparisons.claims.samples import match_samples
from obverse.comparisons.findings.dependence import dependence_tests
from obverse.comparisons.findings.draws import judge_draws
from obverse.comparisons.findings.statistics import mean_test
from obverse.comparisons.reference import Reference
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow


def judge(reference, values, alpha=0.001):
    samples = match_samples(values, reference.problem, None)
    return judge_draws(reference, samples, alpha, np.random.default_rng(0))


def reference_of(problem, values, log_weights=0.0):
    """A sampled reference that is made of these draws. The model has no data, so its mass is 1."""
    points = problem.join(values)
    replicates = Replicates("importance sampling", points, np.zeros(len(points)) + log_weights)
    return Reference("importance sampling", problem, density=problem, replicates=replicates)


def test_one_chain_with_the_wrong_dependence_does_not_agree():
    rng, x = np.random.default_rng(0), np.linspace(18, 22, 30)
    design, y = np.column_stack([np.ones(30), x]), rng.normal(1 + 0.5 * x)
    with pm.Model() as model:
        pm.Normal("y", design @ pm.Normal("beta", 0, 100, shape=2), 1, observed=y)
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 100**2)
    beta = rng.multivariate_normal(covariance @ design.T @ y, covariance, (4, 1000))
    assert ob.check(model, samples=beta)
    rng.shuffle(beta[2, :, 0])
    assert (beta[2] @ [1, 20]).std() > 20 * (beta[0] @ [1, 20]).std()
    result = ob.check(model, samples=beta)
    assert result.verdict != "agree"
    assert "The chains disagree on the spread of beta" in result.reason


def test_a_right_parameter_is_not_blamed_for_a_wrong_one():
    with pm.Model() as model:
        mean, size = pm.Beta("mean", 20, 20), pm.Gamma("size", 30, 1)
        pm.Beta("rate", mean * size, (1 - mean) * size, shape=4)
    problem, rng = as_problem(model), np.random.default_rng(0)

    def prior(count):
        mean, size = rng.beta(20, 20, (count, 1)), rng.gamma(30, size=(count, 1))
        rate = rng.beta(mean * size, (1 - mean) * size, (count, 4))
        return {"mean": mean[:, 0], "size": size[:, 0], "rate": rate}

    wrong = prior(4000)
    wrong["rate"][:, 2] = rng.beta(12, 18, 4000)
    named = judge(reference_of(problem, prior(16_000)), wrong)
    assert (named.verdict, named.at_fault) == ("disagree", ("rate[2]",))
    unnamed = judge(Reference("none", problem, density=problem), wrong)
    assert (unnamed.verdict, unnamed.at_fault) == ("disagree", ())
    assert "No one parameter can be blamed" in unnamed.reason
    assert "rate[" not in unnamed.reason


@cache
def count_and_rate():
    with pm.Model() as model:
        pm.Poisson("count", pm.Gamma("rate", 3, 0.5))
    return as_problem(model)


def counts_and_rates(size, seed):
    rng = np.random.default_rng(seed)
    rate = rng.gamma(3, 2, size)
    return {"rate": rate, "count": rng.poisson(rate)}


def test_discrete_draws_are_judged_under_a_sampled_reference_and_under_none():
    problem, right = count_and_rate(), counts_and_rates(4000, 1)
    sampled = reference_of(problem, counts_and_rates(16_000, 0))
    none = Reference("none", problem, density=problem)
    assert (judge(sampled, right).verdict, judge(none, right).verdict) == ("agree", "inconclusive")
    assert judge(sampled, right | {"count": right["count"] + 1}).at_fault == ("count",)
    for reference in (sampled, none):
        assert judge(reference, right | {"count": right["count"][::-1]}).verdict == "disagree"
        assert "outside" in judge(reference, right | {"count": right["count"] + 0.25}).reason


def test_a_reference_that_knows_only_the_spread_badly_is_allowed_for_in_the_spread():
    with pm.Model() as model:
        pm.Normal("x")
    problem, rng = as_problem(model), np.random.default_rng(0)
    # Every replicate has the right centre. Their widths differ, and average 4% too wide.
    widths = 1.04 + 0.1 * stats.norm.ppf((np.arange(16) + 0.5) / 16)
    points = np.outer(widths, stats.norm.ppf((np.arange(2000) + 0.5) / 2000))
    reference, right = reference_of(problem, {"x": points.ravel()}), rng.normal(size=(4, 5000))
    assert judge(reference, right).verdict == "agree"
    assert "shifted up" in judge(reference, right + 0.06).reason
    dealt_evenly = np.sort(points.ravel()).reshape(-1, 16).T.reshape(-1, 1)
    sure = replace(reference, replicates=replace(reference.replicates, points=dealt_evenly))
    assert "too narrow" in judge(sure, right).reason


def test_few_replicates_give_students_tails():
    series = np.resize([1.0, -1, -1, 1], (4, 10_000))
    found = mean_test("location", series, MeasuredMean(np.array(4.0), np.array(1.0), 7))
    assert found.lone_p_value == pytest.approx(2 * stats.t(7).sf(4), rel=0.01)


def test_a_discrete_variable_must_depend_on_the_others_as_it_should():
    with pm.Model() as model:
        pm.Binomial("count", 5, pm.Beta("chance", 2, 2))
    rng = np.random.default_rng(0)
    chance = rng.beta(2, 2, 4000)
    right = {"chance": chance, "count": rng.binomial(5, chance)}
    result = ob.check(model, samples=right)
    assert (result.verdict, result.reference) == ("agree", "exact")
    assert "wrong dependence" in ob.check(model, samples=right | {"chance": chance[::-1]}).reason


def test_one_wrong_score_among_very_many_is_found():
    scores = {
        f"x[{j}]": z for j, z in enumerate(np.random.default_rng(0).normal(size=(450, 4, 250)))
    }
    assert min(test.p_value for test in dependence_tests(scores)) > 0.001
    scores["x[4]"] *= 1.5
    worst = min(dependence_tests(scores), key=lambda test: test.p_value)
    assert worst.p_value < 1e-6
    assert worst.aspect.startswith("the spread of x[4]")


def test_rounding_that_hides_the_dependence_rules_out_agreement():
    with pm.Model() as model:
        pm.Normal("close", pm.Normal("x"), 0.02)
    problem, rng = as_problem(model), np.random.default_rng(0)

    def prior(count, decimals):
        x = rng.normal(size=count)
        return {"x": x.round(decimals), "close": rng.normal(x, 0.02).round(decimals)}

    reference = reference_of(problem, prior(16_000, 20))
    assert judge(reference, prior(4000, 3)).verdict == "agree"
    for found in (judge(reference, prior(4000, 1)), ob.check(model, samples=prior(4000, 1))):
        assert found.verdict == "inconclusive"
        assert "too coarsely to test how close depends" in found.reason


def test_rounding_that_hides_the_neck_of_a_funnel_rules_out_agreement():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.LogNormal("scale", 0, 1), shape=2)
    problem, rng = as_problem(model), np.random.default_rng(0)
    scale = rng.lognormal(size=4000)
    x = scale[:, None] * rng.normal(size=(4000, 2))
    assert ob.check(problem, samples={"scale": scale, "x": x.round(4)})
    coarse = ob.check(problem, samples={"scale": scale, "x": x.round(1)})
    assert coarse.verdict == "inconclusive"
    assert "of the 4,000 draws are rounded too coarsely to test how x" in coarse.reason
