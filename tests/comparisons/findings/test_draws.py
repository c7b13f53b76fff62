"""The verdict on draws, tried on cheap synthetic chains."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, special, stats

import obverse as ob
from obverse.comparisons.findings import statistics
from obverse.comparisons.findings.draws import _sharing

COIN, EXACT = ob.Coin(70, 30), stats.beta(71, 31)
DIE = ob.Die({"a": 8, "b": 12, "c": 20})


def normals(seed=0, memory=0.0, shape=(4, 2000)):
    """Standard normal AR(1) chains."""
    noise = np.random.default_rng(seed).normal(size=(shape[0], shape[1] + 500))
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[:, 500:]


def draws(z):
    return EXACT.ppf(stats.norm.cdf(z))


def die_draws(shape=(4, 1000)):
    return np.random.default_rng(0).dirichlet([9, 13, 21], shape)


def judged(samples, problem=COIN, **options):
    result = ob.check(problem, samples=samples, **options)
    return f"{result.verdict}: {result.reason}"


@pytest.mark.parametrize("memory", [-0.5, 0.0, 0.7])
@pytest.mark.slow
def test_false_alarms_stay_under_alpha(memory):
    runs = [draws(normals(seed, memory, (4, 1000))) for seed in range(40)]
    verdicts = [ob.check(COIN, samples=run, alpha=0.1).verdict for run in runs]
    assert verdicts.count("disagree") <= 7  # the 96th percentile at a true rate of 0.1
    assert verdicts.count("agree") >= 31


def one_wild(z):
    z[0, 7] = 7.5
    return z


@pytest.mark.parametrize(
    ("spoil", "words", "absent"),
    [
        (lambda z: z + 0.1, "shifted up by 0.", "too"),
        (lambda z: z - 3, "shifted down by 3", "missing"),
        (lambda z: z * 0.9, "too narrow", "shifted"),
        (lambda z: z * 0.3, "too narrow", "missing"),
        (lambda z: z * 1.1, "too wide", "shifted"),
        (lambda z: stats.norm.ppf(0.012 + 0.976 * stats.norm.cdf(z)), "both tails missing", "wide"),
        (lambda z: stats.norm.ppf(0.99 * stats.norm.cdf(z)), "upper tail missing", "wide"),
        (lambda z: np.sign(z) * abs(z) ** 1.25 / 1.09, "wrong shape", "shifted"),
        (one_wild, "too far into a tail", "shifted"),
    ],
)
def test_each_fault_is_caught_and_named(spoil, words, absent):
    reason = judged(draws(spoil(normals())))
    assert reason.startswith("disagree")
    assert words in reason
    assert absent not in reason


def test_draws_nowhere_near_disagree():
    assert "shifted down" in judged(np.random.default_rng(0).beta(3000, 70000, (4, 1000)))


def changed(values, index, new):
    values[index] = new
    return values


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (np.full((4, 1000), EXACT.mean()), "stuck"),
        (changed(draws(normals()), (0, slice(100, 160)), 0.7), "60 draws in a row"),
        (draws(normals(memory=0.95)), "effective sample size of only"),
        (draws(normals() + np.array([[0.6], [0], [0], [-0.6]])), "R-hat"),
        (np.tile(draws(normals())[0], (4, 1)), "identical"),
        (draws(normals()[0] + 1e-9 * normals(1)), "identical, or nearly"),
        (draws(0.6 * normals(1)[0] + 0.8 * normals()), "move together"),
        (draws(normals()[0] * np.array([[1], [-1]])), "their correlation is -1.00"),
        (np.sort(draws(normals())[0]), "R-hat"),
        (changed(draws(normals()), (1, 5), np.nan), "NaN"),
        (draws(normals())[:, :50], "only 200 draws"),
        (draws(normals()).round(1), "more digits"),
    ],
)
def test_unfit_chains_are_inconclusive(samples, words):
    reason = judged(samples)
    assert reason.startswith("inconclusive")
    assert words in reason


@pytest.mark.parametrize("stray", [1.2, -0.1, 1e300])
def test_a_draw_outside_the_support_disagrees(stray):
    assert "outside the support" in judged(changed(draws(normals()), (1, 5), stray))


def test_a_draw_beyond_a_bound_or_off_the_atoms_disagrees():
    assert "outside" in judged(draws(normals()), ob.Coin(70, 30, ob.Uniform(upper=0.75)))
    assert "outside" in judged(np.full(1000, 0.5), ob.Coin(1, 1, ob.Point(0.52)))


def test_atoms_are_judged_by_their_mass():
    coin, u = ob.Coin(0, 0, ob.Discrete([0.3, 0.6], [1, 3])), np.random.default_rng(0).random(4000)
    assert judged(np.where(u < 0.25, 0.3, 0.6), coin).startswith("agree")
    assert judged(np.where(u < 0.32, 0.3, 0.6), coin).startswith("disagree")
    assert not judged(np.full(4000, 0.6), coin).startswith("agree")


@pytest.mark.parametrize(
    "store",
    [lambda x: x, np.float32, lambda x: np.char.mod("%.6g", x).astype(float), lambda x: x.round(6)],
    ids=["double", "single", "six digits", "six places"],
)
@pytest.mark.parametrize("shapes", [(20.01, 0.01), (0.001, 0.001), (71, 31)])
def test_right_draws_agree_however_they_were_rounded(store, shapes):
    right = np.random.default_rng(1).beta(*shapes, (4, 2000))
    assert judged(store(right), ob.Coin(0, 0, ob.Beta(*shapes))).startswith("agree")


def test_rounding_wider_than_the_posterior_is_inconclusive():
    right = np.random.default_rng(0).beta(3e11, 7e11, (4, 1000)).round(6)
    assert "more digits" in judged(right, ob.Coin(3 * 10**11, 7 * 10**11))


@settings(max_examples=6)
@given(st.integers(0, 10**9), st.integers(0, 10**9), st.floats(0.01, 100))
def test_exact_draws_agree_and_a_shift_does_not(heads, tails, shape):
    coin, exact = ob.Coin(heads, tails, ob.Beta(shape, 1)), stats.beta(heads + shape, tails + 1.0)
    assert ob.check(coin, samples=exact.rvs((4, 1000), random_state=0), alpha=1e-5)
    assert not ob.check(coin, samples=exact.ppf(stats.norm.cdf(normals() + 0.3)), alpha=1e-5)


def test_a_die_with_right_marginals_and_wrong_dependence_disagrees():
    flat = ob.Die([0, 0, 0])
    right = np.random.default_rng(0).dirichlet([1, 1, 1], 40_000)
    a, b, c = right.T
    # This tilt is odd under every swap of two faces, so it leaves each marginal alone.
    tilted = right[(a - b) * (b - c) * (c - a) > 0][:4000]
    assert judged(right[:4000], flat).startswith("agree")
    assert "wrong dependence" in judged(tilted, flat)


def test_a_die_whose_draws_do_not_sum_to_one_disagrees():
    apart = np.random.default_rng(0).beta([9, 13, 21], [34, 30, 22], (4, 1000, 3))
    assert "sum to 1" in judged(apart, DIE)


def test_groups_that_move_together_disagree():
    same = np.stack([draws(normals())] * 2, axis=-1)
    assert "wrong dependence" in judged(same, ob.Coins([70, 70], [30, 30]))


def labelled(values, name="theta", faces="abc"):
    return xr.Dataset({name: (("chain", "draw", "face"), values)}, {"face": list(faces)})


@pytest.mark.parametrize(
    "samples",
    [
        die_draws(),
        die_draws(3000),
        die_draws().tolist(),
        {"theta": die_draws()},
        labelled(die_draws(), name="p"),
        labelled(die_draws()[..., ::-1], faces="cba"),
        pd.DataFrame(die_draws(3000), columns=["theta.1", "theta.2", "theta.3"]),
    ],
    ids=["chains", "one chain", "lists", "dict", "another name", "by label", "frame"],
)
def test_draws_come_in_many_forms(samples):
    assert judged(samples, DIE).startswith("agree")


def test_the_variable_can_be_named_and_must_be_if_in_doubt():
    both = labelled(die_draws(), "p").merge(labelled(die_draws()[..., ::-1], "q"))
    assert judged(both, DIE, var_name="p").startswith("agree")
    assert judged(both, DIE, var_name="q").startswith("disagree")
    with pytest.raises(ValueError, match=r"\['p', 'q'\].*var_name"):
        judged(both, DIE)


@pytest.mark.parametrize(
    ("problem", "samples", "message"),
    [
        (COIN, np.full((1000, 4), 0.5), r"\(1000, 4\) is ambiguous"),
        (COIN, die_draws(), r"shape \(4, 1000, 3\)"),
        (DIE, die_draws(3000).T, r"shape \(3, 3000\)"),
        (DIE, die_draws((1000, 4)), "ambiguous"),
        (DIE, labelled(die_draws(), faces="abx"), "labelled"),
        (DIE, labelled(die_draws(), faces="xyz"), "labelled"),
        (COIN, [], "empty"),
        (COIN, [[0.1, 0.2], [0.3]], "array of numbers"),
    ],
)
def test_a_doubtful_shape_is_an_error(problem, samples, message):
    with pytest.raises(ValueError, match=message):
        judged(samples, problem)


@pytest.mark.slow
def test_our_own_draws_survive_a_file_and_stale_logits_are_ignored(tmp_path):
    sparse = ob.Die([10, 0, 5, 0], ob.Dirichlet(0.001))
    ob.sample(sparse, random_seed=1).to_netcdf(tmp_path / "draws.nc")
    assert judged(tmp_path / "draws.nc", sparse).startswith("agree")
    idata = ob.sample(COIN, random_seed=1)
    idata.posterior["theta"].values[:] += 0.02
    assert "shifted up" in judged(idata)


@pytest.mark.slow
def test_many_divergences_withhold_agreement():
    idata = ob.sample(COIN, random_seed=1)
    idata.sample_stats["diverging"].values[:, :20] = True
    assert judged(idata) == "inconclusive: No test failed, but 80 of the transitions diverged."


@pytest.mark.parametrize("coin", [ob.Coin(10_000, 0, "jeffreys"), ob.Coin(20, 0, "beta(0.2, 0.2)")])
def test_right_draws_rounded_up_to_one_agree(coin):
    right = np.random.default_rng(0).beta(coin.heads + coin.prior.alpha, coin.prior.beta, 4000)
    assert judged(right.round(6), coin).startswith("agree")


@pytest.mark.parametrize("counts", [[0, 20], [0, 0, 5], [5, 3, 0]])
def test_faces_known_only_as_a_remainder_agree(counts):
    right = np.random.default_rng(0).dirichlet(np.add(counts, 0.01), 4000)
    die = ob.Die(counts, ob.Dirichlet(0.01))
    assert judged(right, die).startswith("agree")
    right[:, -1] = 1 - right[:, :-1].sum(axis=1)
    assert judged(right, die).startswith("agree")


def test_point_masses_need_not_match_in_their_last_bits():
    coin, grid = ob.Coin(0, 0, ob.Discrete(np.arange(11) / 10)), np.linspace(0, 1, 11)
    assert judged(np.random.default_rng(0).choice(grid, 4000), coin).startswith("agree")
    assert ob.check(coin, claim=ob.Discrete(grid))
    assert not ob.check(coin, claim=ob.Discrete(grid * (1 - 1e-9)))


def test_a_missing_spike_and_a_false_one_are_caught():
    smooth = np.random.default_rng(0).beta(8, 4, (4, 1000))
    spiked = ob.Coin(7, 3, "0.02*point(0.5) + 0.98*uniform")
    assert "leave out the mass near 0.5" in judged(smooth, spiked)
    smooth[:, ::20] = 0.68
    assert "pile up near 0.6" in judged(smooth, ob.Coin(7, 3))


def test_columns_named_for_the_faces_are_matched_and_numbered_ones_are_not_guessed():
    assert judged(pd.DataFrame(die_draws(3000)[:, ::-1], columns=[*"cba"]), DIE).startswith("agree")
    with pytest.raises(ValueError, match="names or the positions"):
        judged(labelled(die_draws(), faces=range(3)), ob.Die({2: 8, 1: 12, 0: 20}))


def test_bad_chains_that_are_also_grossly_wrong_get_both_facts():
    rng = np.random.default_rng(0)
    reason = judged(rng.beta(2, 30, (4, 60)), ob.Coin(7, 3))
    assert reason.startswith("inconclusive: There are only 240 draws")
    assert "shifted down by 4.6" in reason  # (8/12 − 2/32) / sd of Beta(8, 4)
    assert "draws of theta" not in judged(rng.beta(8, 4, (4, 60)), ob.Coin(7, 3))


@pytest.mark.slow
@pytest.mark.parametrize(("walkers", "memory"), [(32, 0.95), (4, 0.5), (250, 0.9), (7, 0.2)])
def test_interleaved_walkers_are_told_apart(walkers, memory):
    runs = [draws(normals(seed, memory, (walkers, 32_000 // walkers))) for seed in range(3)]
    results = [ob.check(COIN, samples=run.T.ravel()[3:]) for run in runs]
    assert [result.verdict for result in results] == ["agree"] * 3
    assert {result.draws.chains for result in results} == {walkers}
    shifted = draws(normals(0, memory, (walkers, 32_000 // walkers)) + 0.3)
    assert "shifted up" in judged(shifted.T.ravel())


def test_resampled_draws_count_only_as_the_distinct_ones():
    result = ob.check(COIN, samples=np.random.default_rng(0).choice(draws(normals())[0], 40_000))
    assert result.verdict == "agree"
    assert 1500 < result.ess < 2500


def test_walkers_that_move_together_are_not_counted_as_independent():
    shared = normals(1, 0.99, (1, 1000))
    result = ob.check(COIN, samples=draws(0.3 * shared + 0.91**0.5 * normals(2, 0, (32, 1000))))
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("problem", "unconstrained"),
    [
        (COIN, special.logit(draws(normals()))),
        (ob.Coin(6200, 3800), special.logit(stats.beta(6201, 3801).rvs((4, 1000), 0))),
        (ob.Rate(9, 3, ob.Gamma(2, 1)), np.log(stats.gamma(11, scale=0.25).rvs((4, 1000), 0))),
        (COIN, {"theta_logodds__": special.logit(draws(normals()))}),
    ],
    ids=["logits", "logits that look like probabilities", "logarithms", "by name"],
)
def test_unconstrained_draws_are_recognised(problem, unconstrained):
    with pytest.raises(ValueError, match="unconstrained"):
        judged(unconstrained, problem)


def test_the_report_on_many_groups_shows_the_worst_few():
    right = np.random.default_rng(0).beta(71, 31, (4, 500, 30))
    groups = ob.Coins([70] * 30, [30] * 30)
    assert ob.check(groups, samples=right)
    right[..., 20:25] += np.arange(1, 6) * 0.3 * EXACT.std() * (right[..., 20:25] < 0.9)
    result = ob.check(groups, samples=right)
    assert result.draws.at_fault[:2] == ("theta[25]", "theta[24]")
    assert "2 more of the 30 fail too" in result.reason
    assert repr(result).count("97.5%") == 4
    assert len(result.table) == 30 * 6


@pytest.mark.slow
def test_shuffled_draws_are_put_in_order_or_said_to_be_taken_as_independent():
    explained = []
    for seed in range(8):
        frame = pd.DataFrame({"theta": draws(normals(seed, 0.9, (1, 12_000)))[0]})
        shuffled = frame.sample(frac=1, random_state=seed)
        assert judged(shuffled) == judged(frame)
        reason = judged(shuffled.to_numpy()[:, 0])
        if reason.startswith("disagree"):
            assert "taken as independent" in reason
            explained.append(
                int(re.search(r"about ([\d,]+) effective", reason)[1].replace(",", ""))
            )
    # The true ESS is 12,000 × 0.1 / 1.9 = 630, and no smaller one should be needed.
    assert len(explained) >= 2
    assert 630 < min(explained) <= max(explained) < 12_000


def test_autocorrelated_or_grossly_wrong_draws_are_not_said_to_be_shuffled():
    for wrong in (normals(memory=0.6) + 0.2, normals() + 1):
        reason = judged(draws(wrong))
        assert reason.startswith("disagree")
        assert "shuffled" not in reason


def test_a_chain_may_linger_on_a_point_mass():
    coin, rng = ob.Coin(0, 0, ob.Discrete([0.2, 0.4, 0.6, 0.8])), np.random.default_rng(0)
    fresh = rng.choice([0.2, 0.4, 0.6, 0.8], (4, 2500))
    # Each step keeps its value with a chance of 0.85, and otherwise draws afresh.
    last_renewal = np.maximum.accumulate(np.arange(2500) * (rng.random(fresh.shape) > 0.85), axis=1)
    sticky = np.take_along_axis(fresh, last_renewal, axis=1)
    sticky[0, 100:156] = 0.4
    assert judged(sticky, coin).startswith("agree")
    sticky[0, 100:1100] = 0.4
    assert "stuck" in judged(sticky, coin)


def two_coins(correlation):
    """Draws with right marginals, and this correlation in each chain or at each step."""
    second = correlation * normals(0) + np.sqrt(1 - correlation**2) * normals(1)
    return np.stack([draws(normals(0)), draws(second)], axis=-1), ob.Coins([70, 70], [30, 30])


@pytest.mark.parametrize(
    "correlation",
    [0.22 * np.array([[1], [-1], [1], [-1]]), 0.22 * np.repeat([1, -1], 1000)],
    ids=["chains that cancel", "halves that cancel"],
)
def test_dependence_counts_only_if_the_chains_are_sound_for_it(correlation):
    # The spreads depend on each other too, but too slightly to fail at this alpha.
    reason = judged(*two_coins(correlation), alpha=1e-6)
    assert reason.startswith("inconclusive")
    assert "dependence" in reason


def test_a_wrong_correlation_says_which_is_whose():
    assert "of -0.9 in the draws, but 0.0 in the posterior" in judged(*two_coins(-0.9))


def test_a_tail_that_is_visited_only_in_a_few_long_stays_is_not_established():
    z = normals(shape=(4, 1000)).ravel()
    tail = np.flatnonzero(z < stats.norm.ppf(0.01))
    together = np.insert(np.delete(z, tail), 1500, z[tail])
    assert judged(draws(z.reshape(4, -1))).startswith("agree")
    assert judged(draws(together.reshape(4, -1))).startswith("inconclusive")


@pytest.mark.parametrize(
    ("hidden", "words"),
    [
        (40, "agree: The draws pass .* Rounding hides the dependence in 40 of the 8,000 draws."),
        (400, r"inconclusive: 400 of the 8,000 draws are rounded too coarsely .* theta\[2\]"),
    ],
)
def test_draws_with_no_score_of_dependence_are_owned_up_to(monkeypatch, hidden, words):
    right, coins = two_coins(0)

    def with_gaps(self, draws, scores, rng):
        second = changed(scores[1].copy(), (0, slice(hidden)), np.nan)
        return {"theta[1]": scores[0], "theta[2]": second}

    monkeypatch.setattr(type(ob.solve(coins)), "independent_scores", with_gaps)
    assert re.match(words, judged(right, coins))


def test_a_lone_scalar_keeps_its_share_of_alpha_beside_a_long_vector():
    names = ["tau", *(f"z[{index}]" for index in range(999))]
    shared = _sharing({name: [statistics.Test("location", 1.0)] * 2 for name in names}, 0.8)
    shares = {name: sum(1 / test.multiplicity for test in own) for name, own in shared.items()}
    assert sum(shares.values()) == pytest.approx(0.8)
    assert shares["tau"] > 0.8 / 4
