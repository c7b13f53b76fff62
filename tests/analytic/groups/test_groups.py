"""Groups of coins with no pooling and with complete pooling."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import obverse as ob
from obverse.analytic.posterior import NoExactAnswer, NoPosterior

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
    x = np.array([[0.3], [0.55]])
    assert post.cdf(x) == pytest.approx(np.hstack([c.cdf(x) for c in coins]))
    assert post.marginal("3").mean() == pytest.approx(coins[2].mean())
    assert post.log_evidence == pytest.approx(sum(c.log_evidence for c in coins))
    assert post.log_sequence_evidence == pytest.approx(sum(c.log_sequence_evidence for c in coins))
    assert post.elpd_loo() == pytest.approx(sum(c.elpd_loo() for c in coins))
    assert post.rvs(4000, 1).mean(axis=0) == pytest.approx(post.mean(), abs=0.01)


@pytest.mark.parametrize("mass", [0.01, 0.95, 0.99999])
def test_intervals_of_many_groups_hold_their_mass(mass):
    heads, tails = (10 ** np.random.default_rng(0).uniform(-1, 6.3, (2, 2000))).astype(int)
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


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 30) | st.integers(0, 10**12), min_size=1, max_size=6),
    st.sampled_from([1e-9, 1e-3, 0.5, 1]),
)
def test_ranking_of_power_laws(counts, shape):
    # Beta(a, 1) has the CDF θ^a, so the highest of several is Beta(Σa, 1).
    a, zeros, total = np.add(counts, shape), [0] * len(counts), sum(counts) + shape * len(counts)
    loss = 1 / (a + 1) - 1 / (total + 1)
    highest = solve(counts, zeros, prior=ob.Beta(shape, 1))
    lowest = solve(zeros, counts, prior=ob.Beta(1, shape))
    for post, flag in ((highest, False), (lowest, True)):
        assert post.p_best(flag) == pytest.approx(a / total, abs=1e-9)
        assert post.expected_loss(flag) == pytest.approx(loss, abs=1e-11)


def test_ranking_of_thousands():
    a = np.arange(1.0, 3001)
    assert solve(range(3000), [0] * 3000).p_best() == pytest.approx(a / a.sum(), abs=1e-12)
    same = solve([0] * 10_000, [0] * 10_000)
    assert same.p_best() == pytest.approx(1e-4, abs=1e-14)
    assert same.expected_loss() == pytest.approx(10_000 / 10_001 - 0.5, abs=1e-11)


def test_a_trillion_trials_beside_ten():
    post = solve([3 * 10**11, 3], [7 * 10**11, 7])
    assert post.p_best()[0] == pytest.approx(stats.beta(4, 8).cdf(0.3), abs=1e-9)


def test_a_posterior_crushed_against_a_bound():
    prior = ob.Uniform(0.2, 0.6)
    assert solve([10**11, 3], [10**10, 7], prior=prior).p_best() == pytest.approx([1, 0], abs=1e-8)
    with pytest.raises(NoExactAnswer, match="too narrow"):
        solve([10**12, 2 * 10**12], [0, 0], prior=prior).p_best()


def test_ties_are_shared_equally():
    assert solve(prior=ob.Point(0.3)).p_best() == pytest.approx(0.25)
    # The first is 0.6 with probability 2/3, and each of the others with probability 1/2.
    post = solve([1, 0, 0], [0, 0, 0], prior=ob.Discrete([0.3, 0.6]))
    first = 2 / 3 * (1 / 4 + 1 / 2 / 2 + 1 / 4 / 3) + 1 / 3 / 4 / 3
    assert post.p_best() == pytest.approx([first, (1 - first) / 2, (1 - first) / 2], abs=1e-12)
    assert post.expected_loss() == pytest.approx(0.6 - 0.3 / 12 - np.array([0.5, 0.45, 0.45]))


def test_point_masses_race_against_densities():
    # The first is half a point at 1/2 and half uniform; the second has 2θ in place of uniform.
    post = solve([0, 1], [0, 0], prior=SPIKE)
    second = (1 / 2 + 1 / 2 + 3 / 4 + 2 / 3) / 4
    assert post.p_best() == pytest.approx([1 - second, second], abs=1e-10)
    assert post.p_best(lowest=True) == pytest.approx([second, 1 - second], abs=1e-10)


def test_swapping_the_arms_swaps_the_labelled_losses():
    one = solve([80, 50], [1420, 950], names=["a", "b"]).columns()
    other = solve([50, 80], [950, 1420], names=["b", "a"]).columns()
    assert other["group"] == ["b", "a"]
    assert other["expected_loss"] == one["expected_loss"][::-1]
    assert one["expected_loss"][0] < one["expected_loss"][1]


def test_summaries_rank_many_groups_only_on_request():
    post = solve([1] * 1000 + [9], [1] * 1001)
    assert "p_best" not in post.to_dict()
    assert "ranked only on request" in repr(post)
    assert sum(post.to_dict(rank=True)["p_best"]) == pytest.approx(1)
    assert any("'1001', not shown" in str(block) for block in post.blocks(rank=True))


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


@pytest.mark.parametrize("pooling", ["none", "complete", "partial"])
def test_every_pooling_updates_predicts_and_reports(pooling):
    post = solve([3, 1], [2, 6], names=["<b>", "$x$"], pooling=pooling)
    after = post.update(heads=[2, 0], tails=[1, 0])
    assert after.problem.heads == (5, 1)
    chance = 3 * math.exp(after.log_sequence_evidence - post.log_sequence_evidence)
    predictive = post.predictive([3, 5])
    assert predictive.pmf(2)[0] == pytest.approx(chance, abs=1e-7)
    k = np.arange(6)[:, None]
    pmf = predictive.pmf(k)
    assert predictive.cdf(k) == pytest.approx(pmf.cumsum(axis=0), abs=1e-7)
    assert predictive.sf(k) == pytest.approx(1 - pmf.cumsum(axis=0), abs=1e-7)
    assert predictive.std() ** 2 == pytest.approx((pmf * (k - predictive.mean()) ** 2).sum(axis=0))
    assert predictive.rvs(7, 1).shape == (7, 2)
    assert predictive.columns()["mean"] == pytest.approx((pmf * k).sum(axis=0))
    assert post.rvs().shape == (2,)
    assert json.loads(json.dumps(post.to_dict(), allow_nan=False))["names"] == ["<b>", "$x$"]
    assert "<b>" not in post._repr_html_() + predictive._repr_html_()
    assert {len(column) for column in post.columns().values()} == {2}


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


@pytest.mark.parametrize("groups", [2, 9])
def test_dependence_is_standard_only_for_independent_scores(groups):
    post, rng = solve([1] * groups, [1] * groups), np.random.default_rng(0)
    scores = rng.standard_normal((groups, 4, 5000))
    for series in post.dependence({}, scores, rng).values():
        assert (series.mean(), series.var()) == pytest.approx((0, 1), abs=0.04)
    linked = (scores + 0.5 * rng.standard_normal((4, 5000))) / np.sqrt(1.25)
    assert all(series.mean() > 0.1 for series in post.dependence({}, linked, rng).values())
