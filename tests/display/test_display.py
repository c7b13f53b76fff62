"""Numbers and tables as they are printed."""

import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import obverse as ob
from obverse.display import Table, from_log, interval, number, percent, plain, to_html, to_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(2 / 3, 0.13), "0.6667"),
        (number(0.700000123456, 4.6e-7), "0.700000123"),
        (number(-0.0), "0"),
        (number(math.nan), "none"),
        (interval([1 - 3e-9, 1], 1e-9), "[0.999999997, 1]"),
        (percent(0.975), "97.5%"),
        (from_log(-math.inf), "0"),
        (from_log(math.inf), "inf"),
        (from_log(-2e40 * math.log(10)), "10^(-2e+40)"),
        (from_log(math.log(6) - 451 * math.log(10)), "6e-451"),
        (from_log(1000 * math.log(10) - 1e-9), "1e+1000"),
    ],
)
def test_numbers(text, expected):
    assert text == expected


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(-1e6, 1e6))
def test_from_log_keeps_four_digits(log_value):
    assert float(Decimal(from_log(log_value)).ln()) == pytest.approx(log_value, abs=6e-4)


def test_a_table_aligns_wide_letters():
    table = Table(("face", "n"), [("表", "1"), ("tails", "100")], omitted=1200)
    assert to_text([table]).splitlines() == [
        "  face     n",
        "  -----  ---",
        "  表       1",
        "  tails  100",
        "  ... and 1,200 more",
    ]


def test_labels_stay_text():
    blocks = ["<b>", Table(("a\tb",), [("<i>\x1b[31m",)])]
    assert "\x1b" not in to_text(blocks) + to_html(blocks)
    assert "&lt;b&gt;" in to_html(blocks)
    assert "&lt;i&gt;" in to_html(blocks)


def test_plain_values_are_strict_json():
    values = {"a": np.array([1.5, np.nan]), "b": (np.int32(2), -math.inf)}
    assert json.dumps(plain(values, finite=True)) == '{"a": [1.5, null], "b": [2, null]}'


def test_every_view_of_a_result_comes_from_the_same_numbers():
    post = ob.solve(ob.Coin(7, 3))
    assert "0.6667" in repr(post)
    assert "0.6667" in post._repr_html_()
    assert post.to_dict()["mean"] == post.columns()["mean"][0] == 2 / 3
