"""Plans and sample sizes, against published figures and sums over every result."""

import itertools
import json
import pickle
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import obverse as ob
from obverse.analytic.questions.plan import plan
from obverse.analytic.questions.plan_size import sample_size

HISTORICAL = [ob.Beta(11, 32), ob.Uniform()]


def p_second_higher(a, b, c, d):
    """P(Beta(c, d) > Beta(a, b)) for whole shapes: a hypergeometric tail (Altham, 1969)."""
    return stats.hypergeom.cdf(c - 1, a + b + c + d - 2, a + c - 1, c + d - 1)


def test_one_coin():
    trial = plan(trials=50, above=0.2, threshold=0.95)
    assert trial.critical_heads() == 15
    assert trial.power([0.2, 0.4]) == approx([0.060722, 0.946045], abs=1e-6)
    assert trial.false_positive_rate() == trial.power(0.2)
    assert trial.assurance() == approx(36 / 51)
    assert trial.assurance(ob.Beta(4, 6)) == approx(stats.betabinom.sf(14, 50, 4, 6))
    assert trial.assurance(ob.Point(0.4)) == approx(trial.power(0.4))


def test_two_arms_with_a_historical_control():
    trial = plan(trials=[20, 40], prior=HISTORICAL, threshold=0.975)
    assert trial.power([[0.25, 0.25], [0.25, 0.55]]) == approx([0.010404, 0.907575], abs=1e-6)
    k, m = np.arange(21)[:, None], np.arange(41)
    wins = p_second_higher(11 + k, 52 - k, 1 + m, 41 - m) > 0.975
    both = stats.betabinom.pmf(k, 20, 11, 32) * stats.betabinom.pmf(m, 40, 5, 5)
    assert trial.assurance([ob.Beta(11, 32), ob.Beta(5, 5)]) == approx(
        (wins * both).sum(), abs=1e-9
    )


def test_a_tie_with_the_threshold_does_not_win():
    assert Fraction(1, comb(6, 3)) == Fraction(1, 20)  # P(second ≤ first) after 0 of 2 and 2 of 2
    assert plan(2, threshold=0.95).critical_heads().tolist() == [3, 3, 3]
    assert plan(2, threshold=0.949).critical_heads().tolist() == [2, 3, 3]
    assert plan(2, threshold=0.949).critical_heads([1, 0]).tolist() == [3, 2]


@pytest.mark.slow
def test_every_result_of_a_hundred_thousand_trials():
    n = 100_000
    trial = plan([n, n])
    k = np.r_[:40, np.random.default_rng(1).integers(n, size=400), n - 40 : n + 1]
    least = trial.critical_heads()[k]

    def chance(m):
        return p_second_higher(1 + k, 1 + n - k, 1 + m.clip(0, n), 1 + n - m.clip(0, n))

    assert ((chance(least) > 0.975) | (least > n)).all()
    assert (chance(least - 1) <= 0.975).all()
    assert trial.false_positive_rate(0.05) == approx(0.025, abs=2e-4)
    assert trial.assurance() == approx(0.5 - 1.96 * np.pi / 8 * np.sqrt(2 / n), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "priors",
    [
        ["truncnormal(0.3, 0.1)", "uniform(0.2, 0.9)"],
        ["0.8*beta(11, 32) + 0.2*uniform", "jeffreys"],
        ["0.5*point(0.3) + 0.5*uniform", "0.2*point(0) + 0.3*point(0.3) + 0.5*beta(2, 2)"],
        ["discrete([0.2, 0.5])", "discrete([0.2, 0.5, 0.8])"],
    ],
)
def test_the_rule_is_the_one_that_solve_applies(priors):
    least = plan([4, 9], priors, threshold=0.8).critical_heads()
    for k, step in itertools.product(range(0, 5, 2), (-1, 0)):
        if 0 <= (m := least[k] + step) <= 9:
            first, second = (
                ob.solve(ob.Coin(k, 4 - k, priors[0])),
                ob.solve(ob.Coin(m, 9 - m, priors[1])),
            )
            higher = second.sf(first.ppf((np.arange(2000) + 0.5) / 2000)).mean()
            assert (higher > 0.8) == (step == 0)


@pytest.mark.parametrize(("above", "rate"), [(0.2, 0.4), (0.9, 0.97), (0.002, 0.008), (0.5, 1)])
def test_the_least_size_for_one_coin(above, rate):
    n, k = np.arange(1, 1500)[:, None], np.arange(250)
    wins = stats.binom.cdf(k, n + 1, above) > 0.95  # P(θ > above) under a uniform prior
    power = (stats.binom.pmf(k, n, rate) * wins).sum(axis=1) * ~wins[:, 0]
    size = sample_size(rate, power=0.9, above=above, threshold=0.95)
    assert (size, size.power) == (1 + np.argmax(power >= 0.9), approx(power[size - 1]))


@pytest.mark.slow
def test_sizes_for_two_arms():
    size = sample_size([0.05, 0.06], power=0.8, threshold=0.975)
    assert size == approx(8158, rel=0.005)  # the textbook's normal approximation
    assert plan(size).power([0.05, 0.06]) >= 0.8 > plan(size - 1).power([0.05, 0.06])
    assert f"{size:,} trials in each arm" in repr(size)
    # By exact sums, 601 has the power, and 602 to 615 do not.
    assert sample_size([0.47, 0.55], power=0.8) == 601
    uneven = sample_size([0.25, 0.55], 0.9, HISTORICAL, ratio=2)
    assert uneven.plan.trials == (uneven, 2 * uneven)
    assert uneven <= 20


@pytest.mark.slow
def test_results_print_pickle_and_export():
    size = sample_size(0.4, above=0.2)
    for result in (size, plan(30), plan([20, 40], HISTORICAL, rates=[0.25, 0.55])):
        copy = pickle.loads(pickle.dumps(result))
        assert (copy, repr(copy)) == (result, repr(result))
        assert json.loads(json.dumps(result.to_dict()))["threshold"] == 0.975
        assert (np.diff(result.columns()["power"]) >= -1e-12).all()
    assert str(size) == json.dumps(size) == str(int(size))
    assert "No result does" in repr(plan(2, above=0.9))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: plan([10, 20, 30]), "trials has 3 entries, but the plan is for two arms"),
        (lambda: plan([10, 20], above=0.5), "for one coin"),
        (lambda: plan({"old": 10, "new": 20}), "trials is labelled"),
        (lambda: plan(10**10), "trials"),
        (lambda: plan(10, threshold=0.05), "threshold must be above 0.5"),
        (lambda: plan(10).power(0.3), r"must be \[first, second\]"),
        (lambda: plan(10).power([5, 6]), "from 0 to 1, not 5"),
        (lambda: plan(10).false_positive_rate(), "rates="),
        (lambda: plan(10, "discrete([0, 1])").power([0.2, 0.4]), "rules out"),
        (lambda: plan(10**8).assurance(), "assurance"),
        (lambda: sample_size(0.3), "above="),
        (lambda: sample_size(0.3, above=0.2, ratio=2), "for two arms"),
        (lambda: sample_size([0.06, 0.05]), "0.05 is not above 0.06"),
        (lambda: sample_size(0.500001, above=0.5), "not even 1,000,000,000"),
        pytest.param(
            lambda: sample_size(0.7, prior="uniform(0, 0.5)", above=0.6),
            "prior does not allow",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(ValueError, match=words):
        call()
