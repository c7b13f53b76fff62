"""Draws of users' models, under each kind of reference."""

import pickle
from dataclasses import replace
from functools import cache

import known_models
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import obverse as ob
from obverse.analytic.estimation import Replicates
from obverse.comparisons.claims.samples import match_samples
from obverse.comparisons.findings.draws import judge_draws
from obverse.comparisons.reference import Reference, find_reference, sampled_reference
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

X = np.column_stack([np.ones(12), np.linspace(0, 3, 12)])
Y = X @ [1, 0.5] + np.random.default_rng(0).normal(size=12)
SHAPES = np.array([3.0, 8, 1, 5])


@cache
def regression():
    with pm.Model(coords={"term": ["level", "slope"]}) as model:
        variance = pm.InverseGamma("variance", 3, 2)
        beta = pm.Normal("beta", 0, 3 * variance**0.5, dims="term")
        pm.Normal("y", X @ beta, variance**0.5, observed=Y)
    return as_problem(model)


def regression_draws(shape=(4, 2500)):
    """From the normal-inverse-gamma posterior."""
    rng, cov = np.random.default_rng(1), np.linalg.inv(X.T @ X + np.eye(2) / 9)
    mean = cov @ X.T @ Y
    variance = (2 + (Y @ Y - mean @ X.T @ Y) / 2) / rng.gamma(9, size=shape)
    noise = rng.multivariate_normal([0, 0], cov, shape)
    return {"variance": variance, "beta": mean + noise * variance[..., None] ** 0.5}


@cache
def chain_of_gammas():
    """The prior, which is the posterior, is easy to draw from."""
    with pm.Model() as model:
        a = pm.Gamma("a", SHAPES + 5, 1.0)
        pm.Gamma("b", 10.0, a[0])
        pm.Dirichlet("p", SHAPES)
    return as_problem(model)


def gamma_draws(seed=0):
    rng = np.random.default_rng(seed)
    a = rng.gamma(SHAPES + 5, size=(4, 2500, 4))
    return {"a": a, "b": rng.gamma(10, 1 / a[..., 0]), "p": rng.dirichlet(SHAPES, (4, 2500))}


@cache
def reference(basis):
    if basis == "exact":
        return find_reference(regression(), np.random.default_rng(0))
    if basis == "none":
        return reference("importance sampling").discredited("it was set aside")
    return sampled_reference(chain_of_gammas(), np.random.default_rng(0))


def judge(basis, values):
    samples = match_samples(values, reference(basis).problem, None)
    found = judge_draws(reference(basis), samples, 0.001, np.random.default_rng(0))
    assert found.reference == basis
    return found


CASES = [
    ("exact", regression_draws, "beta", "beta[slope]"),
    ("importance sampling", gamma_draws, "a", "a[1]"),
    ("none", gamma_draws, "a", "a[1]"),
]


@pytest.mark.parametrize(("basis", "make", "variable", "name"), CASES)
def test_right_draws_pass_and_each_fault_is_named(basis, make, variable, name):
    right = make()
    found = judge(basis, right)
    assert found.verdict == ("inconclusive" if basis == "none" else "agree")
    assert ("no fault found" in found.reason) == (basis == "none")
    stored = {key: np.char.mod("%.6g", x[:, :500]).astype(float) for key, x in right.items()}
    assert judge(basis, stored).verdict == found.verdict

    values = right[variable]
    second = np.arange(values.shape[-1]) == 1
    moved = judge(basis, right | {variable: values + 0.15 * values[..., 1].std() * second})
    assert moved.verdict == "disagree"
    assert moved.at_fault == (() if basis == "none" else (name,))
    assert ("No one parameter" if basis == "none" else "shifted up") in moved.reason

    rng = np.random.default_rng(0)
    apart = judge(basis, right | {variable: rng.permuted(values, axis=1)})
    assert apart.verdict == "disagree"
    assert basis == "none" or "wrong dependence" in apart.reason


@pytest.mark.parametrize("basis", ["importance sampling", "none"])
def test_impossible_and_unconstrained_draws(basis):
    right = gamma_draws()
    assert "sum to 1" in judge(basis, right | {"p": right["p"] * 0.99}).reason
    with pytest.raises(ValueError, match="unconstrained"):
        judge(basis, right | {"a": np.log(right["a"]), "b": np.log(right["b"])})
    right["b"][2, 7] = -1
    assert "outside the support" in judge(basis, right).reason


def test_invariance_notices_one_wrong_parameter_of_many():
    with pm.Model() as model:
        pm.Logistic("x", shape=40)
    problem, rng = as_problem(model), np.random.default_rng(0)
    none, right = Reference("none", problem, density=problem), rng.logistic(size=(4, 1000, 40))
    for shift, verdict in [(0, "inconclusive"), (0.4, "disagree")]:
        samples = match_samples(right + shift * (np.arange(40) == 27), problem, None)
        assert judge_draws(none, samples, 0.001, rng).verdict == verdict


def test_either_kind_gives_marginals_and_the_mean_of_any_function():
    product = reference("importance sampling").mean(lambda points: points[:, 0] * points[:, 4])
    assert abs(product.value - 10) < 4.5 * product.se < 0.1  # a[0] × b is Gamma(10, 1)
    assert reference("importance sampling").marginals[1].mean() == pytest.approx(13, abs=0.05)
    first = reference("exact").mean(lambda points: points[:, 1])
    assert abs(first.value - reference("exact").marginals[1].mean()) < 4.5 * first.se < 0.02


def test_one_wild_draw_is_caught_by_importance_sampling():
    right = gamma_draws()
    right["a"][2, 7, 1] = 90
    assert judge("importance sampling", right).verdict == "disagree"


def test_a_poor_reference_is_allowed_for():
    sound = reference("importance sampling")
    few = Replicates(sound.basis, sound.draw(1600, np.random.default_rng(0)), np.zeros(1600))
    poor = replace(sound, replicates=few)
    samples = match_samples(gamma_draws(), poor.problem, None)
    found = judge_draws(poor, samples, 0.001, np.random.default_rng(0))
    assert found.verdict == "agree"
    assert found.detectable_shift > 0.15


def test_the_result_says_what_it_rests_on_and_pickles(monkeypatch):
    sampled = reference("importance sampling")
    monkeypatch.setattr("obverse.comparisons.check.find_reference", lambda *_, **__: sampled)
    result = ob.check(chain_of_gammas(), samples=gamma_draws(), log_evidence=0.0)
    assert (result.verdict, result.reference) == ("agree", "importance sampling")
    assert "as finely as importance sampling knows it" in result.reason
    assert abs(result.log_evidence) < 4 * result.log_evidence_se < 0.02
    assert result.table.exact["a[0]", "mean"] == pytest.approx(8, abs=0.05)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_draws_of_several_variables_come_in_many_forms():
    right = regression_draws((8, 500))
    variance, beta = right.values()
    columns = np.dstack([variance, beta])
    flat = columns.reshape(-1, 3)
    named = {"v": (("chain", "draw"), variance), "b": (("chain", "draw", "t"), beta[..., ::-1])}
    for samples, var_name in [
        (columns, None),
        (columns.swapaxes(0, 1), None),
        (flat[:, [1, 2, 0]], ["beta", "variance"]),
        (pd.DataFrame(flat, columns=["variance", "beta[level]", "beta[slope]"]), None),
        ({"variance": flat[:, 0], "beta[slope]": flat[:, 2], "beta[level]": flat[:, 1]}, None),
        (xr.Dataset(named, {"t": ["slope", "level"]}), {"variance": "v", "beta": "b"}),
    ]:
        found = match_samples(samples, regression(), var_name).values
        np.testing.assert_equal(found["beta"].ravel(), beta.ravel())
        np.testing.assert_equal(found["variance"].ravel(), variance.ravel())
    for samples, var_name, message in [
        (flat[:, :2], None, r"should be \(chain, draw, 3\)"),
        (flat, ["beta"], "must list all"),
        ({"beta": beta, "sigma": variance}, None, "no draws of 'variance'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ob.check(regression(), samples=samples, var_name=var_name)


def test_mass_that_importance_sampling_missed_is_no_fault_of_the_draws():
    sound = reference("importance sampling")
    found = sound.replicates
    below = np.where(found.points[:, 0] < 9, found.log_weights, -np.inf)
    sliver = replace(sound, replicates=replace(found, log_weights=below))
    samples = match_samples(gamma_draws(), sound.problem, None)
    found = judge_draws(sliver, samples, 0.001, np.random.default_rng(0))
    assert (found.verdict, found.reference) == ("inconclusive", "none")


@pytest.mark.exhaustive
def test_centred_eight_groups_misses_small_tau_and_the_other_agrees():
    result = ob.check(known_models.eight_groups(centred=True), draws=1000, random_seed=1)
    assert result.reference == "exact"
    assert result.verdict != "agree"
    assert "tau" in result.draws.at_fault
    assert "lower tail missing" in result.reason
    assert ob.assert_agrees(known_models.eight_groups(), random_seed=1).reference == "exact"


class NoJacobian(pm.distributions.transforms.LogTransform):
    def log_jac_det(self, value, *inputs):
        return 0 * value


@pytest.mark.exhaustive
def test_nuts_keeps_a_wrong_transform():
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2.0, 1.0, default_transform=NoJacobian())
        pm.Poisson("calls", rate, observed=[3, 0, 4])
    result = ob.check(model, random_seed=1)
    # NUTS samples Gamma(8, 4) in place of Gamma(9, 4).
    assert "shifted down by 0.3" in result.reason
    assert ob.check(model, samples=stats.gamma(9, scale=0.25).rvs(4000, 0))


def test_discrete_variables_with_no_exact_answer_get_a_verdict():
    with pm.Model() as model:
        pm.Poisson("k", pm.Gamma("rate", 4.0, 1.0, shape=6))
    rng = np.random.default_rng(0)
    rate = rng.gamma(4, size=(4, 1000, 6))
    assert ob.check(model, samples={"rate": rate, "k": rng.poisson(rate)}).verdict != "disagree"


def test_an_improper_posterior_is_inconclusive():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=Y)
    result = ob.check(model)
    assert (result.verdict, result.reference) == ("inconclusive", "none")
    assert "improper" in result.reason
