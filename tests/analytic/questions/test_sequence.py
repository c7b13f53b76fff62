"""Posteriors step by step, against textbook formulas and against solving each step afresh."""

import json
import math

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import obverse as ob
from obverse.analytic.questions.sequence import sequence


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
        ("H" * 50_000, {"prior": "logitnormal(0, 1)"}, "every=3"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input(observations, options, message):
    with pytest.raises(ValueError, match=message):
        sequence(observations, **options)
