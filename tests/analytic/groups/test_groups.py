"""Groups of coins with no pooling and with complete pooling."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import obverse as ob
from obverse.analytic import NoExactAnswer, NoPosterior
from obverse.analytic.distributions import log_concave

HEADS, TAILS = [3, 0, 7, 3], [9, 5, 1, 9]
SPIKE = ob.Mixture([0.5, 0.5], [ob.Point(0.5), ob.Uniform()])
PRIORS = [ob.Beta(0.5, 2), ob.TruncatedNormal(0.4, 0.2), ob.Uniform(0.2, 0.6), SPIKE]

REFERENCE = [
    (
        [8502, 8279],
        [36198, 37210],
        1.0,
        [0.9992226613354135, 0.0007773386645762232],
        [5.478131606395653e-07, 0.008201725960210987],
    ),
    (
        [80, 80, 50],
        [1420, 1120, 950],
        0.5,
        [0.06541869565370202, 0.8933483281609611, 0.04123297618533746],
        [0.013855416191496647, 0.0004588518139320985, 0.0170367784667963],
    ),
    (
        [461, 27, 63, 0, 0],
        [711, 195, 1300, 1052, 1],
        1.0,
        [
            0.6319866613505382,
            2.841189930004406e-17,
            1.0446390070978247e-111,
            2.9466010775557816e-153,
            0.3680133386494618,
        ],
        [
            0.07447888996477209,
            0.3430052954162201,
            0.4211188485297732,
            0.4670565288128045,
            0.1346719620828868,
        ],
    ),
]


def solve(heads=HEADS, tails=TAILS, **options):
    return ob.solve(ob.Coins(heads, tails, **options))


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_each_group_is_its_own_coin(prior):
    post = solve(prior=prior)
    coins = [ob.solve(ob.Coin(h, t, prior)) for h, t in zip(HEADS, TAILS, strict=True)]
    for name in ("mean", "std", "median", "eti"):
        assert getattr(post, name)() == pytest.approx(np.array([getattr(c, name)() for c in coins]))
    for region, coin in zip(post.hdi(), coins, strict=True):
        assert np.ravel(region) == pytest.approx(np.ravel(coin.hdi()))
    assert post.map == pytest.approx([c.map for c in coins])
    x = [0.1, 0.3, 0.55, 0.9]  # as many as there are groups, and yet put to every group
    assert post.cdf(x) == pytest.approx(np.transpose([c.cdf(x) for c in coins]))
    assert post.ppf(x) == pytest.approx(np.transpose([c.ppf(x) for c in coins]))
    by_name = dict(zip("4321", x, strict=True))
    assert post.cdf(by_name) == pytest.approx(np.diag(post.cdf(x[::-1])))
    assert post.marginal("3").mean() == pytest.approx(coins[2].mean())
    assert post.log_evidence == pytest.approx(sum(c.log_evidence for c in coins))
    assert post.log_sequence_evidence == pytest.approx(sum(c.log_sequence_evidence for c in coins))
    assert post.elpd_loo() == pytest.approx(sum(c.elpd_loo() for c in coins))
    assert post.rvs(4000, 1).mean(axis=0) == pytest.approx(post.mean(), abs=0.01)


@pytest.mark.parametrize("mass", [0.01, 0.95, 0.99999])
def test_intervals_of_many_groups_hold_their_mass(mass):
    heads, tails = (10 ** np.random.default_rng(0).uniform(-1, 6.3, (2, 12_000))).astype(int)
    assert len(set(zip(heads, tails, strict=True))) > log_concave._BLOCK
    ends = solve(heads, tails, prior=ob.Beta(0.7, 1.5)).eti(mass)
    exact = stats.beta(heads + 0.7, tails + 1.5)
    assert exact.cdf(ends[:, 0]) == pytest.approx((1 - mass) / 2, rel=1e-7)
    assert exact.sf(ends[:, 1]) == pytest.approx((1 - mass) / 2, rel=1e-6)


def test_a_group_with_no_data_has_no_mle_and_may_have_two_modes():
    summary = solve([0, 0, 2], [0, 10, 2], prior=ob.Beta(0.5, 0.5)).to_dict()
    assert summary["mle"] == summary["map"] == [None, 0, 0.5]
    assert np.shape(summary["hdi"][0]) == (2, 2)


@pytest.mark.parametrize(("heads", "tails", "shape", "p_best", "loss"), REFERENCE)
@pytest.mark.parametrize("conjugate", [True, False])
def test_ranking_matches_the_reference(heads, tails, shape, p_best, loss, conjugate):
    prior = ob.Beta(shape, shape)
    prior = prior if conjugate else ob.Mixture([0.25, 0.75], [prior, prior])
    post, mirror = solve(heads, tails, prior=prior), solve(tails, heads, prior=prior)
    for result, lowest in ((post, False), (mirror, True)):
        assert result.p_best(lowest) == pytest.approx(p_best, abs=1e-10)
        assert result.expected_loss(lowest) == pytest.approx(loss, abs=1e-10)


def test_a_group_with_no_data_is_not_ranked():
    post = solve([80, 50, 0], [1420, 950, 0])
    two = solve([80, 50], [1420, 950])
    for lowest in (False, True):
        assert post.p_best(lowest).tolist() == [*two.p_best(lowest), 0]
        assert post.expected_loss(lowest).tolist() == [*two.expected_loss(lowest), np.inf]
    assert solve([0] * 4, [0] * 4).p_best() == pytest.approx(0.25)


def test_a_historical_control_has_its_own_prior():
    prior = {"new": ob.Uniform(), "control": ob.Beta(11, 32)}
    post = solve([4, 14], [16, 26], names=["control", "new"], prior=prior)
    assert post.p_order(["control", "new"]) == pytest.approx(0.906556, abs=5e-7)
    assert post.p_best()[1] == pytest.approx(0.906556, abs=5e-7)
    before = stats.beta(11, 32).mean()  # the chance that a uniform lies below the control
    factor = math.exp(post.log_bayes_factor_order(["new", "control"]))
    assert factor == pytest.approx((1 - 0.906556) / before, rel=1e-5)
    with pytest.raises(ValueError, match="different priors"):
        post.log_bayes_factor_order(["new", "control"], against="equal")


@pytest.mark.parametrize("pooling", ["none", "complete"])
@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_a_posterior_is_the_prior_for_the_next_batch(prior, pooling):
    first = solve([3, 0], [9, 5], prior=prior, pooling=pooling)
    both = first.update([2, 4], [1, 0])
    for carried in (first.as_prior(), str(first.as_prior())):
        second = solve([2, 4], [1, 0], prior=carried, pooling=pooling)
        assert second.mean() == pytest.approx(both.mean())
        total = first.log_sequence_evidence + second.log_sequence_evidence
        assert total == pytest.approx(both.log_sequence_evidence)


def test_the_odds_ratio():
    odds = solve([4, 14], [16, 26]).odds_ratio(1, 2)
    assert odds.ppf([0.025, 0.5, 0.975]) == pytest.approx([0.617665, 1.969179, 7.157966], abs=5e-7)


def test_doses_rise():
    post = solve([2, 5, 9, 12], [18, 15, 11, 8])
    assert post.p_order([1, 2, 3, 4]) == pytest.approx(0.629662, abs=5e-7)
    assert math.exp(post.log_bayes_factor_order([1, 2, 3, 4])) == pytest.approx(15.111882, abs=1e-6)


def test_equal_against_the_first_being_higher():
    post = solve([7, 9, 1], [3, 5, 20])
    factor = math.exp(-post.log_bayes_factor_order([2, 1], against="equal"))
    assert factor == pytest.approx(1.802061, abs=5e-7)


def test_the_second_is_higher_in_one_stratum():
    assert solve([53, 11], [414, 37]).p_best()[1] == pytest.approx(0.988126, abs=5e-7)


def test_an_order_must_be_possible_under_the_prior():
    post = solve([1, 2], [2, 1], prior=ob.Discrete([0.25, 0.75]))
    assert math.exp(post.log_bayes_factor_order([1, 2])) == pytest.approx(9 / 16 / (1 / 4))
    with pytest.raises(ValueError, match="no probability"):
        solve(prior=ob.Point(0.5)).log_bayes_factor_order([1, 2])


@given(st.permutations("abc"), st.permutations("abc"), st.sampled_from([dict, pd.Series]))
@settings(max_examples=10, deadline=None, derandomize=True)
def test_an_update_goes_by_labels(first, second, kind):
    post, batch = solve([0] * 3, [0] * 3, names=list("abc")), {"a": 1, "b": 9, "c": 4}
    heads, tails = (kind({name: batch[name] for name in order}) for order in (first, second))
    assert post.update(heads, tails).problem.counts == (1, 9, 4) * 2
    assert post.update(tails=kind({"b": 2})).problem.counts == (0, 0, 0, 0, 2, 0)
    assert post.predictive(heads).trials.tolist() == [1, 9, 4]


def test_an_update_that_could_be_read_two_ways_is_refused():
    post = solve([0, 0], [0, 0], names=["a", "b"])
    with pytest.raises(ValueError, match="label it too"):
        post.update({"b": 9, "a": 1}, [5, 6])
    with pytest.raises(ValueError, match="'z'"):
        post.update({"z": 1})


def test_swapping_the_arms_swaps_the_labelled_losses():
    one = solve([80, 50], [1420, 950], names=["a", "b"]).columns()
    other = solve([50, 80], [950, 1420], names=["b", "a"]).columns()
    assert other["group"] == ["b", "a"]
    assert other["expected_loss"] == one["expected_loss"][::-1]
    assert one["expected_loss"][0] < one["expected_loss"][1]


def test_complete_pooling_has_the_evidence_of_the_same_counts():
    post = solve(pooling="complete")
    orderings = math.prod(math.comb(h + t, h) for h, t in zip(HEADS, TAILS, strict=True))
    sequence = 1 / (38 * math.comb(37, 13))
    assert post.log_evidence == pytest.approx(math.log(orderings * sequence), abs=1e-12)
    assert post.log_sequence_evidence == pytest.approx(math.log(sequence))
    assert post.mean() == pytest.approx([14 / 39] * 4)
    assert post.mle == pytest.approx([13 / 37] * 4)
    assert np.ptp(post.rvs(5, 1), axis=1).max() == 0
    assert [c.index for c in post.coordinates()] == [()]


def test_complete_pooling_keeps_its_digits_at_huge_counts():
    # Two equal halves of n flips each: the split's chance tends to 2 / √(πn).
    n = 2 * 10**12
    post = solve([n // 2] * 2, [n // 2] * 2, pooling="complete")
    expected = math.log(2 / math.sqrt(math.pi * n) / (2 * n + 1))
    assert post.log_evidence == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("pooling", ["none", "complete"])
def test_impossible_data_have_no_posterior(pooling):
    post = solve(prior=ob.Point(0), pooling=pooling)
    assert post.log_evidence == post.elpd_loo() == -np.inf
    assert post.to_dict()["evidence_is_zero"]
    assert "evidence is 0" in " ".join(repr(post).split())
    for method in (post.mean, post.eti, post.rvs, post.coordinates, post.predictive):
        with pytest.raises(NoPosterior):
            method()


@pytest.mark.parametrize(
    "pooling", ["none", "complete", pytest.param("partial", marks=pytest.mark.slow)]
)
def test_every_pooling_updates_predicts_and_reports(pooling):
    post = solve([3, 1], [2, 6], names=["<b>", "$x$"], pooling=pooling)
    after = post.update(heads=[2, 0], tails=[1, 0])
    assert after.problem.heads == (5, 1)
    chance = 3 * math.exp(after.log_sequence_evidence - post.log_sequence_evidence)
    predictive = post.predictive([3, 5])
    assert predictive.pmf(2)[0] == pytest.approx(chance, abs=1e-7)
    k = np.arange(6)
    pmf = predictive.pmf(k)
    assert predictive.cdf(2) == pytest.approx(pmf[:3].sum(axis=0), abs=1e-7)
    assert predictive.sf(1) == pytest.approx(1 - pmf[0] - pmf[1], abs=1e-7)
    assert predictive.std() ** 2 == pytest.approx(
        (pmf * (k[:, None] - predictive.mean()) ** 2).sum(axis=0)
    )
    assert predictive.rvs(7, 1).shape == (7, 2)
    assert predictive.columns()["mean"] == pytest.approx(k @ pmf)
    assert post.rvs().shape == (2,)
    assert predictive.ppf([1]).tolist() == [[3, 5]]
    assert pickle.loads(pickle.dumps(predictive)).mean() == pytest.approx(predictive.mean())
    assert json.loads(json.dumps(post.to_dict(), allow_nan=False))["names"] == ["<b>", "$x$"]
    assert "<b>" not in post._repr_html_() + predictive._repr_html_()
    assert {len(column) for column in post.columns().values()} == {2}


@pytest.mark.parametrize("pooling", ["none", "complete"])
def test_a_nearly_certain_prediction_keeps_its_digits(pooling):
    post = solve([10**12], [0], prior=ob.Beta(1e-6, 1e-6), pooling=pooling)
    assert post.predictive(1).std() == pytest.approx([1e-9], rel=1e-9, abs=0)


def test_bad_input_is_named():
    post = solve()
    with pytest.raises(ValueError, match="'z' is not among the groups"):
        post.marginal("z")
    with pytest.raises(ValueError, match="lengths differ"):
        post.update([1], [1])
    with pytest.raises(ValueError, match="-1"):
        post.update([0, -1, 0, 0])
    with pytest.raises(ValueError, match="two different groups"):
        post.lift("1", "1")
    with pytest.raises(NoExactAnswer, match="same rate"):
        solve(pooling="complete").p_best()
    with pytest.raises(ValueError, match="'any' or 'equal'"):
        post.log_bayes_factor_order([1, 2], against="none")
    with pytest.raises(ValueError, match="with trials alone"):
        post.predictive(exposure=2)
    with pytest.raises(ValueError, match="only to unpooled"):
        solve(pooling="complete").experiment(baseline=1)


def test_probes_carry_the_joint_density_and_cross_the_bounds():
    post = solve()
    theta = post.probes()["theta"]
    expected = stats.beta(np.add(HEADS, 1), np.add(TAILS, 1)).logpdf(theta).sum(axis=1)
    assert post.log_density({"theta": theta}) == pytest.approx(expected)
    post = solve(prior=ob.Uniform(0.2, 0.6))
    theta = post.probes()["theta"]
    outside = ((theta < 0.2) | (theta > 0.6)).any(axis=1)
    assert outside.any()
    assert (np.isinf(post.log_density({"theta": theta})) == outside).all()
