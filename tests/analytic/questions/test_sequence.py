"""Posteriors step by step, against textbook formulas and against solving each step afresh."""

import datetime
import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import obverse as ob
from obverse.analytic.questions.sequence import sequence


@pytest.mark.slow
def test_a_million_flips():
    flips = np.random.default_rng(1).random(10**6) < 0.501
    path = sequence(flips, ob.Beta(2, 3))
    heads, trials = flips.cumsum(), np.arange(1, 10**6 + 1)
    a, b = 2 + heads, 3 + trials - heads
    expected = special.betaln(a, b) - special.betaln(2, 3) + trials * math.log(2)
    np.testing.assert_allclose(path.log_bayes_factor, expected, rtol=0, atol=1e-7)
    np.testing.assert_allclose(path.mean(), a / (a + b))
    some = path.spread(20)
    theirs = stats.beta(a[some].astype(float), b[some].astype(float))
    assert path.std()[some] == approx(theirs.std())
    assert path.eti(0.9, some) == approx(np.transpose(theirs.interval(0.9)))
    assert path.eti(0.9, -1) == approx(path.posterior().eti(0.9))


def assert_equals_solving_afresh(path, problems, against):
    assert len(path) == len(problems)
    mean, std, eti = path.mean(), path.std(), path.eti()
    for step, problem in enumerate(problems):
        post = ob.solve(problem)
        assert path.posterior(step).problem == problem
        assert path.trials[step] == problem.trials
        assert path.log_evidence[step] == approx(post.log_evidence, abs=1e-9)
        assert path.log_bayes_factor[step] == approx(post.log_evidence - against[step], abs=1e-9)
        assert mean[step] == approx(post.mean())
        assert std[step] == approx(post.std())
        assert eti[step] == approx(np.array(post.eti()))


@pytest.mark.parametrize(
    "prior",
    [
        "jeffreys",
        "point(0.3)",
        "discrete([0, 0.3, 1])",
        "0.5*fair + 0.3*beta(2, 8) + 0.2*uniform",
        "uniform(lower=0.5)",
        "truncnormal(0.5, 0.1)",
    ],
)
def test_coins(prior):
    path = sequence([[2, 0], [0, 0], [1, 4], [300, 200]], prior, kind="batches", against="uniform")
    problems = [ob.Coin(*counts, prior) for counts in [(2, 0), (2, 0), (3, 4), (303, 204)]]
    assert_equals_solving_afresh(path, problems, [-math.log(p.trials + 1) for p in problems])


@pytest.mark.parametrize("prior", ["dirichlet({c: 3, a: 1, b: 2})", "0.5*fair + 0.5*dirichlet(1)"])
@pytest.mark.parametrize(
    ("kind", "observations"),
    [
        ("rolls", ["c", "a", "c"]),
        ("positions", np.array([2, 0, 2], dtype=np.int8)),
        ("batches", [[0, 0, 1], [1, 0, 0], [0, 0, 1.0]]),
    ],
)
def test_dice(prior, kind, observations):
    path = sequence(observations, prior, kind=kind, faces=["a", "b", "c"])
    totals = [[0, 0, 1], [1, 0, 1], [1, 0, 2]]
    problems = [ob.Die(counts, prior, ["a", "b", "c"]) for counts in totals]
    assert_equals_solving_afresh(path, problems, np.log([1 / 3, 2 / 9, 3 / 27]))
    assert path.columns()["count[c]"].tolist() == [1, 1, 2]
    assert "'c'" in repr(path)


def test_every_keeps_the_last_step():
    assert sequence("HHTHT", every=2).counts.tolist() == [[2, 0], [3, 1], [3, 2]]
    assert sequence([[1, 2]] * 3, kind="batches", every=2).counts.tolist() == [[2, 4], [3, 6]]


def test_int32_batches_do_not_overflow():
    batches = np.full((3, 2), 2_000_000_000, dtype=np.int32)
    assert sequence(batches, kind="batches").trials[-1] == 12_000_000_000


def test_a_flip_that_the_prior_rules_out():
    path = sequence(["won", "lost"], "point(1)", success="won")
    assert path.log_bayes_factor.tolist() == [approx(math.log(2)), -math.inf]
    assert np.isnan([path.mean()[1], path.std()[1], *path.eti()[1]]).all()
    assert "none" in repr(path)


def test_exported_views():
    path = sequence("HHT")
    assert json.loads(json.dumps(path.to_dict()))["mean"] == approx([2 / 3, 3 / 4, 3 / 5])
    assert path.columns()["tails"].tolist() == [0, 0, 1]
    assert path.columns(0.5)["eti_low"][0] == approx(0.5)
    assert path.eti(0.5, []).shape == (0, 2)


@pytest.mark.parametrize(
    ("observations", "options", "message"),
    [
        ([], {}, "no observations"),
        ([], {"kind": "batches"}, "no observations"),
        ([1, 2, 3], {}, "two outcomes"),
        ([[1, 0], [0, 1]], {}, "single outcomes"),
        ("HT", {"kind": "tosses"}, "'tosses'"),
        ("HT", {"faces": 6}, "kind='rolls'"),
        ("HT", {"every": 0}, "every must be at least 1"),
        ([1, 0], {"kind": "batches"}, "rows of 2 counts"),
        ([[1, 2, 3]], {"kind": "batches"}, "give its faces"),
        ([[1, 2], [3]], {"kind": "batches"}, "rows of 2 counts"),
        ([[1, 2.5]], {"kind": "batches"}, "2.5"),
        ([[1, math.nan]], {"kind": "batches"}, "nan"),
        ([[1, "2"]], {"kind": "batches"}, "'2'"),
        ([[5, 5], [-1, 0]], {"kind": "batches"}, "-1"),
        ([[10**13, 0]] * 2, {"kind": "batches"}, "past the limit"),
        ([0, 3], {"kind": "positions", "faces": 3}, "is 3"),
        ([0, 1], {"kind": "positions"}, "need the faces"),
        ([1] * 6000, {"kind": "rolls", "faces": 10_000}, "past the limit"),
        ([[1, 0]], {"kind": "events"}, "exposure must be"),
        ([[1.5, 2]], {"kind": "events"}, "1.5"),
        ({"events": [0]}, {"kind": "events"}, "nothing for 'exposure'"),
        ([1, 2], {"kind": "events"}, "rows of .events, exposure."),
        ({"clicks": [1], "views": [9]}, {"kind": "batches"}, "call them heads and tails"),
        ({"a": [1], "z": [2]}, {"kind": "batches", "faces": ["a", "b"]}, "'z'"),
        (["b", "a"], {"kind": "rolls", "against": "point(0.75, 0.25)"}, "goes by position"),
        ("HT", {"by": ["a"]}, "each of the 2 observations"),
        ("HT", {"by": ["a", None]}, "missing"),
        ("HT", {"dates": ["2024-01-02", "3 May"]}, "ISO"),
        ("HT", {"dates": [1, math.nan]}, "no date for observation 2"),
        ("H" * 50_000, {"prior": "logitnormal(0, 1)"}, "every= to 3"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input(observations, options, message):
    with pytest.raises(ValueError, match=message):
        sequence(observations, **options)


@pytest.mark.parametrize(
    "prior", ["gamma(2, 1)", "0.5*point(2) + 0.5*gamma(2, 1)", "halfnormal(2)"]
)
def test_rates(prior):
    path = sequence([[0, 0], [2, 0.5], [7, 2.5]], prior, kind="events", against="point(1)")
    for step, (events, exposure) in enumerate([(0, 0), (2, 0.5), (9, 3)]):
        post = ob.solve(ob.Rate(events, exposure, prior))
        rival = stats.poisson.logpmf(events, exposure)
        assert path.log_bayes_factor[step] == approx(post.log_evidence - rival, abs=1e-9)
        found = [path.mean()[step], path.std()[step], *path.eti()[step]]
        assert found == approx([post.mean(), post.std(), *post.eti()])


def test_a_rate_under_jeffreys_has_estimates_and_no_bayes_factor():
    path = sequence({"exposure": [0, 100, 300], "events": [0, 5, 7]}, kind="events")
    assert path.mean() == approx([math.nan, 5.5 / 100, 12.5 / 400], nan_ok=True)
    assert path.eti()[-1] == approx(stats.gamma(12.5, scale=1 / 400).interval(0.95))
    assert "Bayes factor" not in repr(path)


@pytest.mark.parametrize(
    "table", [dict, pd.DataFrame, lambda d: pd.DataFrame(d).to_dict("records")]
)
def test_labelled_batches_are_matched_by_label(table):
    coin = sequence(table({"tails": [3, 6], "heads": [7, 4]}), kind="batches")
    assert coin.counts.tolist() == [[7, 3], [11, 9]]
    die = sequence(table({"c": [1, 2], "a": [5, 0]}), kind="batches", faces=["a", "b", "c"])
    assert die.counts.tolist() == [[5, 0, 1], [5, 0, 3]]


def test_dice_and_long_runs_are_not_ranked():
    dice = sequence(["x", "y", "y"], kind="rolls", by=["a", "b", "a"])
    assert "most frequent face, 'y'" in " ".join(repr(dice).split())
    with pytest.raises(ValueError, match="none of them is the best"):
        dice.p_best()
    with pytest.raises(ValueError, match="past the limit of 1,000"):
        sequence("HT" * 501, by=["a", "b"] * 501).p_best()


def test_an_arm_called_all_may_equal_the_others_on_the_way():
    path = sequence("HHT", by=["a", "all", "b"])
    assert path.p_best(1) == approx([0.5, 0.5, math.nan], nan_ok=True)


def test_days_before_the_start_stay_numbers():
    assert sequence("HT", dates=["2", "-1"]).dates.tolist() == [-1, 2]


def test_arms_are_followed_by_date_in_any_order_of_rows():
    visits = pd.DataFrame(
        {
            "day": ["2024-03-02", "2024-03-10", "2024-03-02", "2024-03-10"],
            "arm": ["old", "new", "new", "old"],
            "heads": [1, 9, 5, 3],
            "tails": [9, 11, 15, 7],
        }
    )
    prior = {"new": "uniform", "old": "beta(11, 32)"}
    by, dates = visits["arm"][::-1], pd.to_datetime(visits["day"])
    path = sequence(visits[["tails", "heads"]], prior, kind="batches", by=by, dates=dates)
    assert path.problem == ob.Coins([4, 14], [16, 26], ["old", "new"], prior)
    assert path.mean() == approx(np.array([[12 / 53, 6 / 22], [15 / 63, 15 / 42]]))
    assert path.p_best(-1)[1] == approx(0.906556, abs=5e-7)
    assert path.columns()["date"].tolist() == ["2024-03-02", "2024-03-10"]
    assert "P(new is highest)" in repr(pickle.loads(pickle.dumps(path)))


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([[7, 3], [9, 5]], {"kind": "batches"}),
        ([[12, 400], [25, 450]], {"kind": "events", "prior": "gamma(1, 20)"}),
        ([[12, 7, 3], [5, 9, 11]], {"kind": "batches", "faces": 3}),
    ],
)
def test_the_bayes_factor_of_arms_is_that_of_no_pooling_over_complete(rows, options):
    path = sequence(rows, by=["a", "b"], **options)
    apart, pooled = (ob.solve(replace(path.problem, pooling=p)) for p in ("none", "complete"))
    assert path.log_bayes_factor == approx([0, apart.log_evidence - pooled.log_evidence], abs=1e-9)
    assert path.mean()[-1] == approx(apart.mean())
    assert json.loads(json.dumps(path.to_dict()))["names"] == ["a", "b"]
    assert {len(column) for column in path.columns().values()} == {2}


@pytest.mark.parametrize(
    "dates",
    [
        ["10", "9", "10"],
        ["0.5", "-1", "0.5"],
        [datetime.date(2024, 1, day) for day in (10, 9, 10)],
        ["2024-01-10T00:30+01:00", "2024-01-10T01:00+03:00", "2024-01-09T23:30Z"],
    ],
)
def test_dates_are_put_in_order_of_time(dates):
    assert sequence("HTH", dates=dates).counts.tolist() == [[0, 1], [2, 1]]


@pytest.mark.parametrize(
    ("batches", "opening"),
    [
        ([[202, 3798], [245, 3755]], "P(highest) favours group 1, and the Bayes factor favours no"),
        ([[10, 990], [200, 800], [201, 799]], "The Bayes factor favours a difference, and"),
        ([[100, 900], [200, 800]], None),
        ([[100, 900], [101, 899]], None),
    ],
)
def test_a_sentence_says_why_the_chance_and_the_factor_point_different_ways(batches, opening):
    arms = list(range(len(batches)))
    path = sequence(batches, kind="batches", by=arms, dates=[1] * len(arms))
    assert path.to_dict().get("explanation") == path.explanation
    assert path.blocks()[-1].startswith(opening) if opening else path.explanation is None
