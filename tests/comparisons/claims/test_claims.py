"""Formulas for a coin, a die and groups: the right ones agree, and each wrong one is described."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import betaln

import obverse as ob
from obverse.problems import NoPosterior

COIN = ob.Coin(7, 3)
DIE = ob.Die({"a": 8, "b": 0, "c": 5})
ARMS = ob.Coins([80, 50], [1420, 950], ["a", "b"])
HALF = ob.Coin(7, 3, ob.Uniform(lower=0.5))


def judge(problem, claim, log_evidence=None):
    return ob.check(problem, claim=claim, log_evidence=log_evidence)


def figure(pattern, result):
    return float(re.search(pattern, result.reason)[1])


def kernel(theta):
    return 7 * math.log(theta) + 3 * math.log(1 - theta)


@pytest.mark.parametrize(
    "make",
    [
        stats.beta,
        ob.Beta,
        lambda a, b: f"beta({a}, {b})",
        lambda a, b: stats.make_distribution(stats.beta)(a=a, b=b),
        lambda a, b: lambda p: (a - 1) * math.log(p) + (b - 1) * math.log1p(-p) - betaln(a, b),
        lambda a, b: ob.solve(ob.Coin(a - 1, b - 1)),
        lambda a, b: {"theta": stats.beta(a, b)},
        pytest.param(lambda a, b: pytest.importorskip("preliz").Beta(a, b), marks=pytest.mark.slow),
        pytest.param(
            lambda a, b: pytest.importorskip("pymc").Beta.dist(float(a), float(b)),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_every_form_of_claim_sees_one_count_in_100_000(make):
    coin = ob.Coin(60_000, 40_000)
    right = judge(coin, make(60_001, 40_001))
    assert right.verdict == "agree"
    assert right.densities.log_evidence == pytest.approx(-math.log(100_001))
    wrong = judge(coin, make(60_002, 40_001))
    assert wrong.verdict == "disagree"
    assert wrong.densities.log_evidence is None
    # One more head moves the mean by (1 − θ) / n.
    shift = 0.4e-5 / math.sqrt(0.24e-5)
    assert figure(r"shifted up by (\S+) sd", wrong) == pytest.approx(shift, rel=0.05)


@pytest.mark.slow
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.floats(0, 12), st.floats(0, 12), st.sampled_from([0.01, 0.5, 1, 30]), st.booleans())
@example(12, 12, 1, False)
@example(12, 0, 0.01, False)
@example(0, 12, 0.01, True)
def test_a_right_beta_agrees_and_one_count_off_does_not(log_heads, log_tails, shape, as_function):
    heads, tails = int(10**log_heads) - 1, int(10**log_tails) - 1
    coin = ob.Coin(heads, tails, ob.Beta(shape, shape))

    def claim(a, b):
        if as_function:
            return lambda theta: (a - 1) * np.log(theta) + (b - 1) * np.log(1 - theta)
        return stats.beta(a, b)

    a, b = heads + shape, tails + shape
    assert judge(coin, claim(a, b)).verdict == "agree"
    assert judge(coin, claim(a + 1, b)).verdict == "disagree"
    assert judge(coin, claim(a, b + 1)).verdict == "disagree"


def test_an_unnormalised_function_agrees_and_gives_no_evidence():
    result = judge(COIN, kernel)
    assert (result.verdict, result.densities.log_evidence) == ("agree", None)
    assert figure(r"integrates to (\S+)\.$", result) == pytest.approx(1 / 1320, rel=1e-3)


@pytest.mark.slow
def test_a_function_written_with_pymc():
    pm = pytest.importorskip("pymc")
    assert judge(COIN, lambda p: 7 * pm.math.log(p) + 3 * pm.math.log(1 - p)).verdict == "agree"
    assert judge(COIN, lambda p: 7 * pm.math.log(p) + 4 * pm.math.log(1 - p)).verdict == "disagree"


def test_underflow_in_far_tails_is_no_fault():
    coin = ob.Coin(700, 300)
    assert judge(coin, lambda p: np.log(1e200 * (p**700 * (1 - p) ** 300))).verdict == "agree"
    assert judge(coin, lambda p: np.log(p**701 * (1 - p) ** 300)).verdict == "disagree"


def test_rounding_that_would_hide_a_count_is_inconclusive():
    n = 10**12

    def underflows(p):
        return np.log(np.exp(n * np.log(4 * p) + n * np.log(1 - p)))

    result = judge(ob.Coin(n, n), underflows)
    assert result.verdict == "inconclusive"
    assert "too coarse" in result.reason


def test_a_wrong_width_is_measured():
    narrow = judge(ob.Coin(700, 300), stats.beta(4 * 701, 4 * 301))
    assert "too narrow" in narrow.reason
    assert "shifted" not in narrow.reason
    assert figure(r"its sd is (\S+) times", narrow) == pytest.approx(0.5, rel=0.02)
    assert "too wide" in judge(COIN, lambda p: kernel(p) / 2).reason


def test_a_claim_is_not_cut_to_the_unit_interval():
    coin = ob.Coin(0, 0, ob.TruncatedNormal(0.5, 0.5))
    result = judge(coin, stats.norm(0.5, 0.5))
    assert result.verdict == "disagree"
    assert figure(r"about (\S+)% of its mass outside", result) == pytest.approx(31.7, abs=0.2)
    assert judge(coin, stats.truncnorm(-1, 1, 0.5, 0.5)).verdict == "agree"
    slight = judge(ob.Coin(0, 0, ob.TruncatedNormal(0.5, 0.01)), stats.norm(0.5, 0.01))
    assert slight.verdict == "disagree"
    assert "of its usual size" in slight.reason


@pytest.mark.parametrize("claim", [stats.beta(8, 4), kernel])
def test_ignored_truncation(claim):
    result = judge(HALF, claim)
    assert result.verdict == "disagree"
    assert figure(r"about (\S+)% of its mass outside", result) == pytest.approx(11.3, abs=0.2)
    assert judge(HALF, "beta(8, 4, lower=0.5)").verdict == "agree"


@pytest.mark.parametrize(
    "claim", ["beta(8, 4, lower=0.5)", lambda p: kernel(p) if p > 0.5 else -math.inf]
)
def test_missing_support(claim):
    result = judge(COIN, claim)
    assert result.verdict == "disagree"
    assert figure(r"holds about (\S+)%", result) == pytest.approx(11.3, abs=0.2)


def test_a_narrow_extra_component_shows_in_the_constant():
    assert judge(COIN, "0.9999*beta(8, 4) + 0.0001*beta(1e12, 3e12)").verdict == "disagree"


def test_point_masses():
    coin = ob.Coin(20, 40, ob.Mixture([0.5, 0.5], [ob.Point(0.5), ob.Uniform()]))
    fair = 0.181526448024068  # JASP's Learn Bayes

    def claim(weight):
        return ob.Mixture([weight, 1 - weight], [ob.Point(0.5), ob.Beta(21, 41)])

    assert judge(coin, claim(fair)).verdict == "agree"
    assert judge(coin, claim(0.18)).verdict == "disagree"
    assert "posterior has a point mass of 0.1815" in judge(coin, stats.beta(21, 41)).reason
    assert "claim has a point mass" in judge(ob.Coin(20, 40), claim(fair)).reason
    urn = ob.Coin(1, 0, ob.Discrete([0.3, 0.6]))
    assert judge(urn, ob.Discrete([0.3, 0.6], [1, 2])).verdict == "agree"
    assert judge(urn, ob.Discrete([0.3, 0.6])).verdict == "disagree"


def test_a_claimed_evidence():
    right = stats.beta(8, 4)
    assert judge(COIN, right, -math.log(11)).verdict == "agree"
    assert judge(COIN, right, -2.3979).verdict == "agree"
    assert judge(COIN, right, -math.log(11) + 1e-6).verdict == "disagree"
    assert judge(COIN, stats.beta(7, 3), -math.log(11)).verdict == "disagree"
    sequence = judge(COIN, right, betaln(8, 4))
    assert sequence.verdict == "disagree"
    assert "one particular sequence" in sequence.reason


@pytest.mark.parametrize(
    "make",
    [
        stats.dirichlet,
        ob.Dirichlet,
        lambda alpha: ob.Dirichlet(dict(zip("cba", alpha[::-1], strict=True))),
        lambda alpha: ob.solve(ob.Die({k: alpha["abc".index(k)] - 1 for k in "cab"})),
        lambda alpha: lambda theta: np.subtract(alpha, 1) @ np.log(theta),
        pytest.param(
            lambda alpha: pytest.importorskip("preliz").Dirichlet(alpha), marks=pytest.mark.slow
        ),
        pytest.param(
            lambda alpha: pytest.importorskip("pymc").Dirichlet.dist(alpha), marks=pytest.mark.slow
        ),
    ],
)
def test_a_die(make):
    assert judge(DIE, make([9, 1, 6])).verdict == "agree"
    wrong = judge(DIE, make([9, 2, 6]))
    assert wrong.verdict == "disagree"
    assert "theta[b] it is shifted up" in wrong.reason


@pytest.mark.parametrize("counts", [[10**12, 3 * 10**11, 0, 7], list(range(300))])
@pytest.mark.slow
def test_large_dice(counts):
    die, alpha = ob.Die(counts, ob.Dirichlet(0.5)), np.add(counts, 0.5)
    assert judge(die, stats.dirichlet(alpha)).verdict == "agree"
    alpha[1] += 1
    assert judge(die, stats.dirichlet(alpha)).verdict == "disagree"


@pytest.mark.parametrize(
    "make",
    [
        stats.beta,
        lambda a, b: [stats.beta(a[0], b[0]), f"beta({a[1]}, {b[1]})"],
        lambda a, b: {"b": ob.Beta(a[1], b[1]), "a": ob.Beta(a[0], b[0])},
        lambda a, b: pd.Series({"b": stats.beta(a[1], b[1]), "a": stats.beta(a[0], b[0])}),
        lambda a, b: {"theta": {"b": stats.beta(a[1], b[1]), "a": stats.beta(a[0], b[0])}},
        lambda a, b: stats.beta(pd.Series(a[::-1], [*"ba"]), b=pd.Series(b, [*"ab"])),
        lambda a, b: ob.solve(ob.Coins(np.subtract(a, 1)[::-1], np.subtract(b, 1)[::-1], [*"ba"])),
        lambda a, b: lambda p: np.subtract(a, 1) @ np.log(p) + np.subtract(b, 1) @ np.log1p(-p),
        pytest.param(
            lambda a, b: pytest.importorskip("pymc").Beta.dist(a, b), marks=pytest.mark.slow
        ),
    ],
)
def test_groups(make):
    assert judge(ARMS, make([81, 51], [1421, 951])).verdict == "agree"
    wrong = judge(ARMS, make([81, 50], [1421, 951]))
    assert wrong.verdict == "disagree"
    assert "theta[b] it is shifted down" in wrong.reason


@pytest.mark.parametrize("events", [0, 9, 10**12])
@pytest.mark.parametrize(
    "make",
    [
        ob.Gamma,
        lambda a, b: f"gamma({a}, {b})",
        lambda a, b: stats.gamma(a, scale=1 / b),
        lambda a, b: lambda rate: (a - 1) * np.log(rate) - b * rate,
    ],
)
def test_a_rate(make, events):
    rate = ob.Rate(events, 3, ob.Gamma(2, 1))
    assert judge(rate, make(events + 2, 4)).verdict == "agree"
    assert judge(rate, make(events + 2, 4.0001)).verdict == "disagree"


def test_single_precision_is_allowed_for_only_where_it_is_present():
    coin, shapes = ob.Coin(7, 3, ob.Beta(0.3, 0.7)), np.float32([7.3, 3.7])
    assert judge(coin, stats.beta(*shapes)).verdict == "agree"
    assert judge(coin, lambda p: (shapes - 1) @ np.log(np.float32([p, 1 - p]))).verdict == "agree"
    assert judge(coin, stats.beta(*shapes * np.float32(1.001))).verdict == "disagree"
    assert judge(coin, stats.beta(7.3 + 2e-7, 3.7)).verdict == "disagree"


@pytest.mark.slow
def test_pooled_groups():
    heads, tails = np.array([3, 9, 5]), np.array([7, 4, 5])
    assert judge(ob.Coins(heads, tails, pooling="complete"), "beta(18, 17)").verdict == "agree"

    def joint(mu, rho, theta, extra=0):
        kappa = 1 / rho - 1 + extra
        prior = stats.beta.logpdf(theta, mu * kappa, (1 - mu) * kappa)
        return np.sum(prior + heads * np.log(theta) + tails * np.log1p(-theta))

    partial = ob.Coins(heads, tails, pooling="partial")
    assert judge(partial, joint).verdict == "agree"
    assert judge(partial, lambda p: joint(**p, extra=1)).verdict == "disagree"


@pytest.mark.parametrize(
    ("problem", "claim", "message"),
    [
        (COIN, 0.7, "0.7 is neither a distribution"),
        (COIN, stats.beta, "needs its parameters"),
        (COIN, stats.beta(-1, 2), "not valid"),
        (COIN, stats.binom(10, 0.7), "discrete"),
        (COIN, stats.dirichlet([8, 4]), r"shape \(2,\), not \(\)"),
        (COIN, lambda p: None, "must return a number"),
        (COIN, lambda p: math.log(-p), "fails at every point"),
        (COIN, lambda a, b: 0, "by name"),
        (DIE, stats.dirichlet([1, 2]), r"shape \(2,\), not \(3,\)"),
        (DIE, stats.beta([9, 1, 6], [7, 15, 10]), "sum to 1"),
        (ARMS, ["beta(1, 1)"], "lists 1 entries"),
        (ARMS, {"a": "uniform"}, "nothing for 'b'"),
        (ARMS, {"a": "uniform", "c": "uniform"}, "'c', which is not among"),
        (ARMS, stats.beta(pd.Series({"a": 1, "c": 2}), 1), "'c', which is not among"),
        (DIE, ob.solve(ob.Die({"x": 8, "y": 0, "z": 5})), "labelled"),
        (DIE, ["uniform"] * 3, "sum to 1"),
    ],
)
def test_refusals(problem, claim, message):
    with pytest.raises(ValueError, match=message):
        judge(problem, claim)


def test_impossible_data_have_no_posterior_to_claim():
    with pytest.raises(NoPosterior):
        judge(ob.Coin(1, 0, ob.Point(0)), "uniform")
