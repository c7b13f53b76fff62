"""Varying a prior's strength."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import obverse as ob
from obverse.analytic.questions.sensitivity import sensitivity


def test_mackays_euro():
    """Information Theory, Inference, and Learning Algorithms, section 3.2: Beta(α, α) priors."""
    alphas = np.array([1, 20, 55, 1096])
    result = sensitivity(ob.Coin(140, 110), 2 * alphas, mass=0.9)
    evidence = stats.betabinom.logpmf(140, 250, alphas, alphas)
    assert result.log_bayes_factor == approx(evidence - stats.binom.logpmf(140, 250, 0.5))
    assert result.eti == approx(np.transpose(stats.beta.interval(0.9, 140 + alphas, 110 + alphas)))
    assert "depends on the strength" in repr(result)


def test_a_die_against_a_stated_rival():
    counts = [28, 42, 80]
    result = sensitivity(ob.Die(counts, "dirichlet(1, 2, 3)"), [60], against="point(.2, .3, .5)")
    ours = stats.dirichlet_multinomial.logpmf(counts, [10, 20, 30], 150)
    rival = stats.multinomial.logpmf(counts, 150, [0.2, 0.3, 0.5])
    assert result.log_bayes_factor == approx([ours - rival])
    assert result.columns()["mean[3]"] == approx([110 / 210])
    assert "never favour this prior" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["priors"] == ["dirichlet(10, 20, 30)"]


@pytest.mark.parametrize(
    ("prior", "own", "four_times"),
    [
        ("uniform(lower=0.5)", 2, "beta(4, 4, lower=0.5)"),
        ("beta(2, 6)", 8, "beta(8, 24)"),
        ("truncnormal(0.2, 0.1)", 16, "truncnormal(0.2, 0.05)"),
        ("logitnormal(0, 1)", 4, "logitnormal(0, 0.5)"),
        ("cauchy(loc=0.5, scale=0.1)", 25, "cauchy(loc=0.5, scale=0.05)"),
        ("0.5*point(0.5) + 0.5*beta(2, 6)", 8, "0.5*point(0.5) + 0.5*beta(8, 24)"),
        ("0.5*beta(1, 3) + 0.5*beta(6, 2)", 6, "0.5*beta(4, 12) + 0.5*beta(24, 8)"),
        ("dirichlet({'1': 1, '2': 2})", 3, "dirichlet({'1': 4, '2': 8})"),
        ("logisticnormal(0, 1)", 2, "logisticnormal(0, 0.5)"),
    ],
)
def test_what_strength_means(prior, own, four_times):
    for_dice = prior.startswith(("dirichlet", "logisticnormal"))
    result = sensitivity(ob.Die([7, 3], prior) if for_dice else ob.Coin(7, 3, prior), [4 * own])
    assert result.strength == approx(own)
    assert str(result.priors[0]) == four_times


@pytest.mark.parametrize("heads", [0, 7, 10**12])
def test_default_strengths_span_the_prior_and_the_data(heads):
    result = sensitivity(ob.Coin(heads, 0, "beta(3, 4)"))
    assert result.priors[result.strengths.tolist().index(7)] == ob.Beta(3, 4)
    assert result.strengths[0] <= 1
    assert result.strengths[-1] >= max(100, heads)


@pytest.mark.parametrize(
    ("problem", "strengths", "message"),
    [
        (ob.Coin(7, 3, "fair"), None, "only point masses"),
        (ob.Coin(7, 3, "piecewise([0, 1], [1, 2])"), None, "piecewise.*no strength"),
        (ob.Coin(7, 3), [], "empty"),
        (ob.Coin(7, 3), [0], "positive, not 0"),
        (ob.Coin(7, 3), [1e20], "cannot have strength 1e.20"),
        (ob.Coins([1], [1]), None, "a Coin, a Die or a Rate"),
        (ob.Rate(7, 3), None, "jeffreys has no strength"),
    ],
)
def test_refusals(problem, strengths, message):
    with pytest.raises(ValueError, match=message):
        sensitivity(problem, strengths)


def test_a_rate_is_set_against_its_priors_mean():
    result = sensitivity(ob.Rate(9, 3, "gamma(2, 1)"), [2, 20])
    evidence = stats.nbinom.logpmf(9, [2, 20], [1 / 4, 10 / 13])
    assert result.log_bayes_factor == approx(evidence - stats.poisson.logpmf(9, 6))
    assert "number of events" in repr(result)
