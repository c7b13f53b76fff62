"""The result of an experiment, as words, plain values and columns."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats

import obverse as ob
from obverse.analytic.groups.mismatch import Mismatch


def solve(heads, trials, **options):
    tails = {name: trials - count for name, count in heads.items()}
    return ob.solve(ob.Coins(heads, tails, **options))


def test_the_headline_says_which_how_sure_how_much_and_the_risk():
    result = solve({"new": 245, "old": 202}, 4000).experiment(baseline="old", title="Checkout")
    assert result.headline == (
        "new has the highest rate, with probability 98.2%. Its rate is 6.15% against 5.07% for "
        "the baseline old, a lift of +21.2% (95% interval +1.22% to +45.3%). Choosing new risks "
        "an expected loss of 0.0034 percentage points; choosing old, 1.1 percentage points."
    )
    assert result.blocks()[:2] == ["Checkout", result.headline]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    ("heads", "lowest", "words"),
    [
        ({"a": 50, "b": 55}, False, "No group is clearly the highest: b leads"),
        ({"a": 1, "b": 11}, False, "choosing a, 1 percentage point."),
        ({"a": 50, "b": 50}, False, "a and b are level, each with probability 50%. The rate of a"),
        ({"a": 50, "b": 900, "c": 400}, True, "a has the lowest rate, with probability over 99.9%"),
        ({"a": 50, "b": 900, "c": 400}, True, "5.09% against 40% for c, a lift of -87"),
    ],
)
def test_the_headline_is_no_surer_than_the_posterior(heads, lowest, words):
    assert words in solve(heads, 1000).experiment(lowest=lowest).headline


def test_the_headline_writes_large_rates_in_full():
    headline = ob.solve(ob.Rates([12_000, 25_000], [1, 2])).experiment().headline
    assert "12,500 against 12,000" in headline
    assert headline.endswith("500 per unit of exposure.")


def test_numpy_booleans_are_options_too():
    post = solve({"a": 50, "b": 62}, 1000)
    assert post.experiment(rank=np.False_).ranking is None
    assert post.p_best(np.True_).argmax() == 0


def test_every_arm_is_set_against_the_baseline():
    post = solve({"a": 50, "b": 62, "c": 41}, 1000)
    result = post.experiment(0.9, baseline="b")
    summary, columns, contrasts = result.to_dict(), result.columns(), result.contrasts()
    assert list(contrasts) == ["a", "c"]
    for name in ("difference", "lift", "odds_ratio"):
        alone = getattr(post, name)("b", "c")
        expected = [alone.mean(), alone.median(), *alone.eti(0.9)]
        assert [values[2] for values in summary["contrasts"][name].values()] == pytest.approx(
            expected
        )
        assert columns[f"{name}_high"][1:] == [None, pytest.approx(expected[3])]
        assert contrasts["c"][name].median() == alone.median()
    assert summary["p_above_baseline"][2] == pytest.approx(post.p_order(["b", "c"]))
    assert "Each group against the baseline b:" in result.blocks()


def test_a_group_with_no_data_is_marked_and_is_not_the_baseline():
    post = ob.solve(ob.Coins([0, 80, 50], [0, 1420, 950], names=["empty", "a", "b"]))
    summary = json.loads(json.dumps(post.to_dict(), allow_nan=False))
    assert summary["has_data"] == post.columns()["has_data"] == [False, True, True]
    assert summary["p_best"] == [
        None,
        pytest.approx(0.635, abs=1e-3),
        pytest.approx(0.365, abs=1e-3),
    ]
    assert summary["baseline"] == "a"
    assert "a leads" in summary["headline"]
    assert "not ranked: empty" in summary["notes"][0]
    assert ob.solve(ob.Coins([0, 3], [0, 4])).experiment().headline is None


def test_a_mismatch_is_flagged_above_the_result():
    post = ob.solve(ob.Coins([500, 700], [9500, 10_100], names=["a", "b"]))
    result = post.experiment(split=[50, 50])
    assert result.mismatch.p_value == pytest.approx(stats.binomtest(10_000, 20_800).pvalue)
    assert result.blocks()[0].startswith("Warning: sample-ratio mismatch. a got 10,000 of 20,800")
    assert not post.experiment(split={"b": 0.52, "a": 0.48}).mismatch.flagged


@pytest.mark.parametrize("split", [[1, 1, 1], [98, 1.9, 0.1]])
def test_a_sound_split_is_seldom_flagged(split):
    sizes = np.random.default_rng(0).multinomial(300, np.divide(split, sum(split)), 200)
    p = np.array([Mismatch.of(["a", "b", "c"], row, split).p_value for row in sizes])
    assert (p < 0.1).mean() < 0.13


def test_a_baseline_that_may_be_zero_has_no_lift():
    summary = solve({"a": 0, "b": 1}, 4, prior=ob.Discrete([0, 0.5])).to_dict()
    assert "difference" in summary
    assert "lift" not in summary["headline"]
    assert summary["notes"][0] == "No lift: the rate of 'a' may be exactly 0."


def test_many_groups_are_ranked_only_on_request():
    post = ob.solve(ob.Coins([1] * 1000 + [9], [1] * 1001))
    summary = post.to_dict()
    assert not {"p_best", "contrasts"} & set(summary)
    assert "ranked only on request" in summary["notes"][0]
    summary = post.to_dict(rank=True)
    assert sum(summary["p_best"]) == pytest.approx(1)
    assert summary["contrasts"]["difference"]["mean"][-1] == pytest.approx(10 / 12 - 0.5)
    assert "1001 leads" in summary["headline"]


def test_a_ranking_that_is_refused_leaves_a_note(monkeypatch):
    monkeypatch.setattr("obverse.analytic.groups.compared.MAX_RANKED", 2)
    post = solve({"a": 1, "b": 2, "c": 3}, 5)
    assert post.to_dict()["notes"][0].startswith("No ranking: 3 groups with distinct counts")
    with pytest.raises(ob.NoExactAnswer, match="past the limit"):
        post.to_dict(rank=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"baseline": "z"}, "'z' is not among the groups"),
        ({"split": [1, 1, 1]}, "split has 3 entries"),
        ({"split": [1, 0]}, "split must be"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        solve({"a": 1, "b": 2}, 5).experiment(**options)
