"""Coins and dice as records: what they accept, and what they refuse by name."""

import math

import numpy as np
import pandas as pd
import pytest

import obverse as ob


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ob.Coin(7.9, 3), "heads must be a whole number, not 7.9"),
        (lambda: ob.Coin(7, -1), "tails cannot be negative, but is -1"),
        (lambda: ob.Coin(math.nan, 3), "not nan"),
        (lambda: ob.Coin("7", 3), "not '7'"),
        (lambda: ob.Coin(True, 3), "not True"),
        (lambda: ob.Coin([1, 0], 3), r"not \[1, 0\]"),
        (lambda: ob.Coin(10**13, 1), "past the limit"),
        (lambda: ob.Coin.from_trials(12, 10), "12 heads cannot come from 10"),
        (lambda: ob.Coin(1, 1, ob.Dirichlet(1)), "for a die"),
        (lambda: ob.Coin.from_flips([0, 1, 1, 0, 2]), "'2' joins"),
        (lambda: ob.Coin.from_flips(np.array([-1, 1, 1, 0, 0])), "'-1' joins"),
        (lambda: ob.Coin.from_flips([0, 1, math.nan]), "nan is a missing value"),
        (lambda: ob.Coin.from_flips([[0, 1], [1, 1]]), "single outcomes"),
        (lambda: ob.Coin.from_flips(["won", "lost"]), "name it with success="),
        (lambda: ob.Coin.from_flips(["won", "lost"], success="win"), "'win' is not among"),
        (lambda: ob.Die([3]), "two or more faces"),
        (lambda: ob.Die([3, 2.5]), "face '2' must be a whole number, not 2.5"),
        (lambda: ob.Die([1] * 10_001), "past the limit"),
        (lambda: ob.Die([1, 2, 3], ob.Dirichlet([1, 1])), "2 values.*3 faces"),
        (lambda: ob.Die({"a": 1, "b": 2}, ob.Point({"a": 0.5, "c": 0.5})), "names the faces"),
        (lambda: ob.Die([1, 2], ob.Beta(2, 3)), "for a coin"),
        (lambda: ob.Die([1, 2], faces=["a", "a"]), "'a' repeats"),
        (lambda: ob.Die.from_rolls([1, 7], faces=6), "'7' is not among"),
        (lambda: ob.Coins([1, math.nan], [1, 1], ["a", "b"]), "group 'b' must be finite, not nan"),
        (lambda: ob.Rates([]), "at least one group"),
        (lambda: ob.Coins([1], [1], prior=["fair"], pooling="complete"), "share one prior"),
        (lambda: ob.Coins([1], [1], rho_prior="beta(1, 9)"), "needs partial pooling"),
        (lambda: ob.Coin(1, 1, ob.Gamma(2, 1)), "is a prior for a rate"),
        (lambda: ob.Die([1, 2], "point(0.5)"), "a probability for each face"),
        (lambda: ob.Rate(1, 1, "{a: gamma(1, 1)}"), "for several groups"),
        (lambda: ob.Coins([1, 2], [1]), "lengths differ"),
        (lambda: ob.Coins([1], [1], pooling="some"), "'some'"),
        (lambda: ob.Coins([1], [1], prior="fair", pooling="partial"), "point masses"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_int32_counts_do_not_overflow():
    big = np.array([2_000_000_000] * 2, dtype=np.int32)
    assert ob.Coin(*big).trials == ob.Die(big).trials == 4_000_000_000
    assert ob.Coins(big, big).trials == 8_000_000_000


@pytest.mark.parametrize(
    "flips",
    [
        "HH T, h",
        [1, 1, 0, 1],
        np.array([1.0, 1.0, 0.0, 1.0]),
        np.array([1, 1, 0, 1], dtype=np.uint8),
        np.array([True, True, False, True]),
        pd.Series([True, True, False, True]),
        ["yes", "Yes ", "no", "YES"],
        "TTFT",
        ["WAHR", "WAHR", "FALSCH", "WAHR"],
    ],
)
def test_spellings_of_flips(flips):
    assert ob.Coin.from_flips(flips).counts == (3, 1)


def test_flips_of_one_kind():
    assert ob.Coin.from_flips("TTT").counts == (0, 3)
    assert ob.Coin.from_flips(["no"], success="yes").counts == (0, 1)
    assert ob.Coin.from_flips([]).counts == ob.Coin.from_flips(np.zeros(0, bool)).counts == (0, 0)


def test_rolls_are_ordered_as_a_person_would():
    die = ob.Die.from_rolls([10, 2, "2", 2.0, "None"])
    assert (die.faces, die.counts) == (("2", "10", "None"), (3, 1, 1))
    assert ob.Die.from_rolls([1, 3], faces=np.int64(4)).counts == (1, 0, 1, 0)


def test_counts_are_never_taken_for_rolls():
    assert ob.Die([1, 2, 3], ob.Dirichlet([1, 1, 1])).counts == (1, 2, 3)


def test_a_prior_is_matched_to_faces_by_name():
    counts = pd.Series({"yellow": 68, "green": 32})
    die = ob.Die(counts, ob.Point({"green": 0.25, "yellow": 0.75}))
    assert die.components() == [(1, ob.Point([0.75, 0.25]))]


@pytest.mark.parametrize(
    "groups",
    [
        ob.Coins([1, 2], [3, 4], prior=["fair", "uniform"]),
        ob.Dice([[1, 2], [3, 4]], prior=["fair", "dirichlet(1, 2)"]),
        ob.Rates([1, 2], [3, 4.5], prior=["gamma(1, 2)", "jeffreys"]),
    ],
)
def test_groups_keep_their_own_data_and_priors(groups):
    swapped = groups.select([1, 0])
    assert (swapped.names, swapped.group(0)) == (("2", "1"), groups.group(1))
    assert swapped.ordered_like(groups) == groups
    assert groups.without_data().group(1) == groups.group(1).without_data()


def test_a_reordered_die_keeps_its_prior_on_the_same_faces():
    die = ob.Die({"a": 1, "b": 2}, "0.5*dirichlet(3, 4) + 0.5*fair")
    other = die.ordered_like(ob.Die({"b": 2, "a": 1}))
    assert (other.counts, other.components()[0][1]) == ((2, 1), ob.Dirichlet([4, 3]))
