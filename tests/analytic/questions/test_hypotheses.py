"""Bayes' rule over named hypotheses, and the textbook problems in examples/."""

import math
import runpy
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from obverse.analytic.questions.hypotheses import bayes_rule
from obverse.problems import NoPosterior


@pytest.mark.parametrize(
    ("script", "answers"),
    [
        ("urn", ["P(3 black) = 0.3333", "P(3 black) = 0.4667"]),
        ("two_children", ["0.6667", "0.5000"]),
        ("prosecutor", ["factor 100, P(guilty) = 0.0001", "factor 100, P(guilty) = 0.92"]),
    ],
)
def test_examples(script, answers, capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / f"{script}.py"))
    printed = capsys.readouterr().out
    assert [answer for answer in answers if answer in printed] == answers


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.integers(1, 1000)] * 3), min_size=2, max_size=6))
def test_against_exact_fractions(rows):
    odds, first, second = (dict(enumerate(column)) for column in zip(*rows, strict=True))
    result = bayes_rule(odds, first).update(dict(reversed(second.items())))
    joint = [Fraction(a * b * c, sum(odds.values())) for a, b, c in rows]
    assert list(result.probabilities.values()) == approx([float(j / sum(joint)) for j in joint])
    assert result.evidence == approx(float(sum(joint)))
    prior_odds = Fraction(odds[0], sum(odds.values()) - odds[0])
    assert result.bayes_factor(0) == approx(float(joint[0] / sum(joint[1:]) / prior_odds))
    assert result.bayes_factor(1, 0) == approx(first[1] * second[1] / first[0] / second[0])


def test_likelihoods_beyond_the_range_of_a_double():
    logs = {"a": -1e4, "b": -1e4 + math.log(6) - 451 * math.log(10), "c": -math.inf}
    result = bayes_rule(["a", "b", "c"], logs, in_logs=True)
    assert result.probabilities == {"a": 1, "b": 0, "c": 0}
    assert result.bayes_factor("a", "b") == math.inf
    assert "6e-451" in repr(result)
    assert result.to_dict()["log_probability"][1] == approx(-1036.6741)


def test_data_that_no_hypothesis_allows():
    result = bayes_rule({"a": 1, "b": 0}, {"a": 0, "b": 1})
    assert result.evidence == 0
    assert "no posterior" in repr(result)
    with pytest.raises(NoPosterior):
        result["a"]


@pytest.mark.parametrize(
    ("priors", "likelihoods", "message"),
    [
        ({}, {}, "at least one"),
        ({"a": 0.5, "b": 0.4}, {"a": 1, "b": 1}, "sum to 0.9"),
        ({"a": -1, "b": 2}, {"a": 1, "b": 1}, "prior of 'a'.*-1"),
        (["a", "a"], {"a": 1}, "'a' repeats"),
        (["a", "b"], {"a": 1, "c": 1}, "'c'"),
        (["a", "b"], [0.3, 0.6], "name: number"),
        (["a", "b"], {"a": -0.1, "b": 1}, "likelihood of 'a'.*-0.1"),
        (["a", "b"], {"a": 1, "b": math.nan}, "likelihood of 'b'.*nan"),
    ],
)
def test_bad_input(priors, likelihoods, message):
    with pytest.raises(ValueError, match=message):
        bayes_rule(priors, likelihoods)
