"""Both sides on every case, and faults planted on each side."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from cases import CASES, HARD, marked

import obverse as ob
from obverse.analytic.distributions import Kernel
from obverse.analytic.truncated_normal import ClosedForm
from obverse.comparisons import reference
from obverse.models import coin, kinds
from obverse.models.nuts.reparameterised import kernels, probabilities
from obverse.problems.priors import compound

pytestmark = pytest.mark.slow

NORMAL = ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.3, lower=0.4))


@pytest.mark.parametrize("name", marked(CASES | HARD))
def test_the_two_sides_agree(name):
    result = ob.check((CASES | HARD)[name], draws=1000, random_seed=1)
    assert result.verdict == "agree", result
    assert result.densities.points > 10
    assert result.divergences <= 10


@pytest.mark.exhaustive
def test_a_population_whose_shapes_round_to_zero_is_still_checked():
    prior = ob.Beta(0.03, 0.03)
    coins = ob.Coins([0, 0, 3], [9, 50, 0], prior=prior, pooling="partial", rho_prior=prior)
    result = ob.check(coins, draws=20, tune=20, random_seed=1)
    assert (result.verdict, result.densities.verdict) == ("inconclusive", "agree")


def test_the_report_has_every_figure():
    result = ob.check(CASES["truncated normal"], random_seed=1)
    table = result.table.loc["theta"]
    assert list(table.index) == ["mean", "sd", "2.5%", "50%", "97.5%", "P(next trial)"]
    assert (abs(table.sampled - table.exact) < 4 * table.mcse).all()
    assert (table.mcse < 0.01).all()
    assert result.rhat < 1.01
    assert result.ess > 2000
    assert 0.05 < result.detectable_shift <= 0.1
    assert result.closed_form_gap < 1e-12
    assert result.idata.posterior["theta"].mean() == pytest.approx(table.sampled["mean"])
    summary = result.to_dict()
    assert (summary["verdict"], summary["heads"], summary["random_seed"]) == ("agree", 7, 1)
    assert "AGREE" in repr(result)
    assert "<table>" in result._repr_html_()


@pytest.mark.parametrize(
    ("problem", "wrong"),
    [
        (ob.Coin(7, 3), ob.Coin(7, 3, ob.Beta(2, 1))),
        (ob.Coin(5067, 4933), ob.Coin(5067, 4933, ob.Beta(2, 1))),
        (ob.Coin(7, 3), ob.Coin(3, 7)),
        (NORMAL, replace(NORMAL, prior=ob.TruncatedNormal(0.5, 0.3))),
        (ob.Die([8, 12, 9]), ob.Die([8, 12, 9], ob.Dirichlet([1, 1, 2]))),
    ],
    ids=["pseudo-count", "pseudo-count in 10,000", "swapped", "truncation", "die"],
)
def test_a_fault_on_the_exact_side_is_caught(monkeypatch, problem, wrong):
    def solve(given):
        posterior = ob.solve(wrong)
        posterior.problem = given
        return posterior

    monkeypatch.setattr(reference, "solve", solve)
    result = ob.check(problem, random_seed=1)
    assert result.verdict == result.densities.verdict == "disagree"


@pytest.mark.exhaustive
def test_a_missing_jacobian_on_the_exact_side_is_caught(monkeypatch):
    monkeypatch.setattr(Kernel, "log_weight", Kernel.log_density)
    result = ob.check(ob.Coin(7, 3, ob.LogitNormal(0.1, 1.3)), random_seed=1)
    assert result.verdict == "disagree"


def test_a_wrong_evidence_is_caught(monkeypatch):
    def solve(given):
        posterior = ob.solve(given)
        posterior.log_evidence = posterior.log_sequence_evidence
        return posterior

    monkeypatch.setattr(reference, "solve", solve)
    result = ob.check(ob.Coin(7, 3), random_seed=1)
    assert (result.verdict, result.draws.verdict) == ("disagree", "agree")
    assert "differ throughout by 4.79 nats" in result.reason  # log C(10, 7)


def test_a_closed_form_that_strays_from_quadrature_is_caught(monkeypatch):
    monkeypatch.setattr(ClosedForm, "std", lambda self: self._summary[2] * 1.0001)
    assert "closed form and quadrature differ" in ob.check(NORMAL, random_seed=1).reason


def swapped(problem):
    with pm.Model() as model:
        pm.Binomial("heads", n=problem.trials, p=1 - pm.Uniform("theta"), observed=problem.heads)
    return model


def test_swapped_outcomes_in_the_pymc_model_are_caught(monkeypatch, reparameterised):
    monkeypatch.setattr(kinds, "coin_model", swapped)
    assert "is not the exact posterior" in ob.check(ob.Coin(7, 3), random_seed=1).densities.reason


@pytest.mark.parametrize(
    "problem",
    [
        ob.Coin(7, 3, "0.31*beta(9, 2) + 0.69*beta(2, 9)"),
        ob.Coin(7, 3, ob.Discrete([0.31, 0.62], [1, 2])),
        ob.Die([3, 5, 4], "0.31*fair + 0.69*dirichlet(2)"),
        ob.Rate(9, 3, "0.31*gamma(2, 1) + 0.69*gamma(20, 20)"),
        ob.Coins([7, 2], [3, 8], prior="0.32*beta(9, 2) + 0.68*beta(2, 9)"),
    ],
    ids=["coin", "points", "die", "rate", "groups"],
)
def test_a_fault_in_the_splitting_of_a_mixture_is_caught(monkeypatch, problem):
    right = compound.components

    def evenly(prior):
        parts = right(prior)
        return [(1 / len(parts), part) for _, part in parts]

    for name, module in [*sys.modules.items()]:
        if name.startswith("obverse") and vars(module).get("components") is right:
            monkeypatch.setattr(module, "components", evenly)
    assert ob.check(problem, draws=200, random_seed=1).verdict == "disagree"


@pytest.mark.parametrize(
    ("problem", "wrong"),
    [
        (ob.Coin(5067, 4933, ob.Beta(2, 2)), ob.Beta(3, 2)),
        (NORMAL, ob.TruncatedNormal(0.5, 0.3)),
    ],
    ids=["pseudo-count", "truncation"],
)
def test_a_wrong_prior_in_the_pymc_model_is_caught(monkeypatch, reparameterised, problem, wrong):
    monkeypatch.setattr(
        kinds, "coin_model", lambda _: coin.coin_model(replace(problem, prior=wrong))
    )
    assert "is not the exact posterior" in ob.check(problem, random_seed=1).densities.reason


def test_a_missing_jacobian_in_what_nuts_samples_is_caught_by_both_legs(monkeypatch):
    # In logits the Jacobian is θ (1 − θ), so leaving it out takes 1 from each shape.
    monkeypatch.setattr(probabilities, "kernel", lambda _: kernels.kernel(ob.Beta(0.5, 0.25)))
    result = ob.check(ob.Coin(7, 3, ob.Beta(1.5, 1.25, lower=0.01)), random_seed=1)
    assert result.densities.verdict == result.draws.verdict == "disagree"
    assert "what NUTS sampled" in result.reason


def test_rounding_that_hides_everything_is_inconclusive():
    result = ob.check(ob.Coin(0, 0, ob.TruncatedNormal(-1e6, 1e-6)), random_seed=1)
    assert result.verdict == "inconclusive"
    assert "Rounding" in result.reason


def test_rounding_that_hides_much_is_owned_up_to():
    result = ob.check(ob.Rate(10**12, 1e30), draws=500, random_seed=1)
    assert "rounding could hide a gap of" in result.densities.reason


@pytest.mark.exhaustive
def test_a_die_with_no_exact_answer_is_judged_by_importance_sampling():
    result = ob.check(ob.Die([1, 2, 3, 4], ob.LogisticNormal(0, 1)), random_seed=1)
    assert (result.verdict, result.reference) == ("agree", "importance sampling")


@pytest.mark.exhaustive
def test_threads_give_the_results_of_one_after_the_other():
    problems = [CASES[name] for name in ("uniform", "beta", "truncated normal", "dirichlet")] * 2

    def run(problem):
        return ob.check(problem, draws=1000, random_seed=3).to_dict()

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(run, problems)), list(map(run, problems)))


def test_too_few_draws_are_inconclusive_and_fail_an_assertion():
    assert not ob.check(ob.Coin(7, 3), draws=20, random_seed=1)
    with pytest.raises(AssertionError, match="inconclusive: There are only 80 draws"):
        ob.assert_agrees(ob.Coin(7, 3), draws=20, random_seed=1)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (ob.Coin(1, 1, ob.Point(0)), {}, "rules out the data"),
        ([7, 3], {}, r"\[7, 3\] is neither"),
        (ob.Coin(), {"alpha": 0}, "alpha must be positive, not 0"),
        (ob.Coin(), {"draws": 2.5}, "draws must be a whole number, not 2.5"),
        (ob.Coin(), {"draws": 10**8}, "limit|memory"),
        (ob.Coin(), {"nuts_sampler": "stan"}, "not 'stan'"),
        (ob.Coin(), {"log_evidence_se": 0.1}, "needs log_evidence"),
        (ob.Coin(), {"log_evidence": -1, "log_evidence_se": -1}, "must not be negative"),
        (ob.Coin(), {"var_name": "p"}, "there are no samples"),
    ],
)
def test_bad_input_is_named(problem, options, message):
    with pytest.raises(ValueError, match=message):
        ob.check(problem, **options)


@pytest.mark.parametrize(
    "name", marked(["truncated normal", "scipy gamma", "die mixture", "pooled"])
)
def test_a_result_survives_pickling(name):
    result = ob.check(CASES[name], draws=500, random_seed=1)
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_equal(copy.to_dict(), result.to_dict())
    assert copy.idata.posterior["theta"].equals(result.idata.posterior["theta"])
