"""What analysts' tools export. In these texts, " / " ends a line."""

from collections import namedtuple

import pandas as pd
import pyarrow as pa
import pytest
from small_tables import ARMS, ROLLS, coins, faces

from obverse.problems import Coins, Die
from obverse.problems.matching import aligned

FREQUENCIES = {"column": "x", "count_column": "n"}
BOTH = [("a", 40, 300), ("b", 55, 320)]


@pytest.mark.parametrize(
    "body",
    [
        "a,US,,100,10 / a,UK,,200,30 / a,,p,180,26 / a,,d,120,14 / "
        "b,US,,110,20 / b,UK,,210,35 / b,,p,200,30 / b,,d,120,25",
        "a,land,US,103,10 / a,land,UK,200,30 / a,device,p,183,26 / a,device,d,120,14",
    ],
)
def test_two_breakdowns_of_the_same_users_are_refused(body):
    with pytest.raises(ValueError, match=r"line 4.*added twice.*where="):
        coins(f"arm,x,y,n,k / {body}", **ARMS)


def test_two_weeks_of_a_fixed_size_may_tie():
    text = "arm,wave,y,n,k / a,one,p,100,10 / a,one,d,200,30 / a,two,p,180,26 / a,two,d,120,14"
    assert coins(text, **ARMS) == [("a", 80, 600)]


@pytest.mark.parametrize("more", ["", " / b,All Users,320,55 / b,Mobile,210,30 / b,New,250,41"])
def test_segments_that_overlap_are_refused(more):
    with pytest.raises(ValueError, match=r"line 2 \('All Users'\) looks like a total"):
        coins(f"arm,x,n,k / a,All Users,300,40 / a,Mobile,200,10{more}", **ARMS)


@pytest.mark.parametrize("net", ["NET: Agree", "Total agree", "Top 2 box"])
def test_the_sum_of_some_answers_is_never_an_answer(net):
    text = f"x,n / Very,120 / Quite,211 / {net},331 / Neutral,287 / Not,264 / Never,31"
    if net != "Total agree":
        assert sum(count for _, count in faces(text, **FREQUENCIES)) == 913
    with pytest.raises(ValueError, match=r"line 5 .*looks like a total"):
        faces(text.replace("Very", "Unsure,50 / Very"), **FREQUENCIES)


def test_an_answer_that_is_called_total():
    text = "x,n / Total,12 / Partial,30 / Annular,14"
    with pytest.raises(ValueError, match="list 'Total' in keep="):
        faces(text, **FREQUENCIES)
    assert faces(text, **FREQUENCIES, keep="total")[0] == ("Total", 12)


def test_a_pivot_table_in_outline_form():
    text = (
        "arm,device,n,k / a,,300,40 / ,phone,100,10 / ,desk,200,30 / "
        "b,,320,55 / ,phone,110,20 / ,desk,210,35 / Grand Total,,620,95"
    )
    assert coins(text, **ARMS, blank="above") == BOTH


def test_the_missing_section_of_an_spss_table():
    text = "v,x,n / Valid,Free,20 / ,Paid,11 / ,Total,31 / Missing,Refused,2 / ,System,3"
    with pytest.raises(ValueError, match=r"line 6 \('System'\) .*not among the valid"):
        faces(text, **FREQUENCIES, missing=["Refused"])
    assert faces(text, **FREQUENCIES, missing=["Refused", "System"]) == [("Free", 20), ("Paid", 11)]


@pytest.mark.parametrize(
    "code", ["(Leer)", "(vide)", "(not set)", "(Missing)", "NA's", ".a", "#Н/Д", "#¡VALOR!"]
)
def test_more_programs_missing_codes(code):
    assert faces(f"x,n / a,20 / b,11 / {code},4 / Σ,35", **FREQUENCIES) == [("a", 20), ("b", 11)]


@pytest.mark.parametrize("code", ["-1", "-8", "98", "77", "undefined"])
def test_a_code_off_the_scale_is_refused(code):
    with pytest.raises(ValueError, match="code for a missing value"):
        faces(f"{ROLLS} / {code} / 2", column="roll")


@pytest.mark.parametrize("scale", ["-1 / 1", "-2 / -1 / 1 / 2", "-1 / 0 / 1 / 2 / 3"])
def test_scales_that_go_below_zero(scale):
    assert [face for face, _ in faces(f"x / {scale}", column="x")] == scale.split(" / ")


def test_a_row_count_in_another_language():
    for end in ("(7 Zeilen)", "(7 lignes)", "(7 строк)", "(7 行)"):
        assert len(faces(f"{ROLLS} / {end}", column="roll")) == 6
    with pytest.raises(ValueError, match=r"line 9 .*looks like"):
        faces(f"{ROLLS} / (7 wierszy)", column="roll")


@pytest.mark.parametrize(
    "text",
    [
        "# A tibble: 2 x 3 /   arm       n     k /   <chr> <int> <int> / "
        "1 a       300    40 / 2 b       320    55",
        "  arm    n   k / 1 a    300  40 / 2 b    320  55",
        "   arm    n   k / 17   a  300  40 / 4    b  320  55",
    ],
)
def test_printed_row_numbers_are_no_part_of_a_label(text):
    assert coins(text, **ARMS) == BOTH


def test_a_frame_that_was_printed_in_part_is_refused():
    frame = pd.DataFrame({"x": list("ab") * 50})
    assert faces(frame.iloc[[3, 8, 9]].to_string(), column="x") == [("b", 2), ("a", 1)]
    tibble = "  x /   <chr> / 1 a / 2 b / # i 98 more rows"
    for text in (frame.to_string(max_rows=6), tibble):
        with pytest.raises(ValueError, match="rows that were not printed"):
            faces(text, column="x")


def test_running_totals_with_a_correction():
    orders = [9, 21, 28, 27, 41, 54, 59, 70]
    lines = [f"{day},a,{1000 * day},{k}" for day, k in enumerate(orders, 1)]
    with pytest.raises(ValueError, match="running_totals="):
        coins(" / ".join(["day,arm,n,k", *lines]), **ARMS)


def test_constructors_know_the_same_words_for_a_total():
    with pytest.raises(ValueError, match="'Gesamt' is the total"):
        Die({"a": 8, "b": 5, "Gesamt": 13})
    with pytest.raises(ValueError, match="'All' is the total"):
        Coins({"a": 8, "All": 8}, {"a": 2, "All": 2})
    assert Die({"All": 5, "None": 5}).counts == (5, 5)


def test_named_tuples_and_arrow_rows_are_matched_by_name():
    for row in (namedtuple("Row", "b a")(9, 1), pa.table({"b": [9], "a": [1]})):
        assert aligned("counts", row, ["a", "b"]) == [1, 9]


def test_a_blank_first_count_is_no_sign_of_a_second_header():
    text = "x,n / Rare, / Medium,132 / Well,36 / Burnt,2"
    assert faces(text, **FREQUENCIES) == [("Medium", 132), ("Well", 36), ("Burnt", 2)]
    assert faces(text, **FREQUENCIES, blank="zero")[0] == ("Rare", 0)
