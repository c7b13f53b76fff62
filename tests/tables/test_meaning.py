"""Tables are read as their owners mean them, or refused. In these texts, " / " ends a line."""

import io
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_tables import ARMS, ROLLS, coins, faces, file

from obverse.problems import Coins, Dice, Point, Rate, Rates
from obverse.tables.counts import rows
from obverse.tables.read import read_coin, read_die, read_rate

PEAS = Point([9 / 16, 3 / 16, 3 / 16, 1 / 16])
quick = settings(max_examples=20, deadline=None, derandomize=True)


def test_faces_keep_the_order_of_a_frequency_table():
    text = "kind,n / round yellow,315 / wrinkled yellow,101 / round green,108 / wrinkled green,32"
    reading = read_die(file(text), column="kind", count_column="n", prior=PEAS)
    assert (reading.problem.counts, reading.order_stated) == ((315, 101, 108, 32), True)


def test_a_prior_by_position_needs_an_order_that_the_user_chose():
    text = "g,kind / x,d / x,a / y,c / y,b / y,a"
    for options in ({}, {"by": "g"}, {"by": "g", "pooling": "none"}, {"faces": ["a"]}):
        with pytest.raises(ValueError, match=r"goes by position.*faces="):
            read_die(file(text), column="kind", prior=PEAS, **options)
    assert not read_die(file(text), column="kind").order_stated
    assert faces(text, column="kind", prior=PEAS, faces=list("abcd"))[0] == ("a", 2)


def test_a_categorical_gives_its_levels():
    frame = pd.DataFrame({"x": pd.Categorical(["low", "high", "low"], ["low", "mid", "high"])})
    for source in (frame, frame["x"], io.BytesIO(frame.to_parquet())):
        die = read_die(source, column="x").problem
        assert (die.faces, die.counts) == (("low", "mid", "high"), (2, 0, 1))
    arms = pd.DataFrame({"arm": pd.Categorical(["new", "old"], ["old", "new"]), "ok": [1, 0]})
    assert read_coin(arms, column="ok", by="arm").problem.names == ("old", "new")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("arm,ok / old,1 / new,0 / old,0 / new,1", {"column": "ok"}),
        ("arm,ok,n / old,1,1 / new,0,1 / old,0,1 / new,1,1", {"column": "ok", "count_column": "n"}),
        ("arm,k,n / old,1,2 / new,1,2", ARMS),
    ],
)
def test_groups_keep_the_order_of_the_file(text, options):
    assert coins(text, **options | {"by": "arm"}) == [("old", 1, 2), ("new", 1, 2)]
    numbered = text.replace("old", "10").replace("new", "2")
    assert coins(numbered, **options | {"by": "arm"}) == [("2", 1, 2), ("10", 1, 2)]


def test_groups_in_two_letter_cases():
    text, options = "g,ok / Control,1 / control,0 / Test,1 / test,1", {"column": "ok", "by": "g"}
    with pytest.raises(ValueError, match=r"'Control' and 'control' differ .* letter_case="):
        coins(text, **options)
    assert coins(text, **options, letter_case="merge") == [("Control", 1, 2), ("Test", 2, 2)]
    assert len(coins(text, **options, letter_case="keep")) == 4
    assert faces("x / AA / Aa / aa / Aa", column="x", letter_case="keep")[1] == ("Aa", 2)


PARTS = "a,phone,100,10 / a,desk,200,30 / b,phone,150,11 / b,desk,250,44"


@pytest.mark.parametrize("word", ["All", "All devices", "", "Total"])
@pytest.mark.parametrize(
    "layout",
    [
        "a,@,300,40 / a,phone,100,10 / a,desk,200,30 / b,@,400,55 / b,phone,150,11 / b,desk,250,44",
        f"{PARTS} / a,@,300,40 / b,@,400,55",
        f"{PARTS} / a,@,300,40 / b,@,400,55 / @,@,700,95",
        f"@,@,700,95 / @,phone,250,21 / @,desk,450,74 / a,@,300,40 / b,@,400,55 / {PARTS}",
        f"{PARTS} / @,,700,95",
    ],
)
def test_subtotals_are_left_out(layout, word):
    text = f"arm,device,n,k / {layout.replace('@', word)}"
    assert coins(text, **ARMS) == [("a", 40, 300), ("b", 55, 400)]
    pooled = read_coin(file(text), heads_column="k", trials_column="n").problem
    assert (sum(pooled.heads), sum(pooled.tails)) == (95, 605)


def test_a_pivot_table():
    text = (
        "arm,device,n,k / a,phone,100,10 / ,desk,200,30 / a Total,,300,40 / "
        "b,phone,150,11 / ,desk,250,44 / b Total,,400,55 / Grand Total,,700,95"
    )
    with pytest.raises(ValueError, match="blank= whether they belong to the group 'above'"):
        coins(text, **ARMS)
    assert coins(text, **ARMS, blank="above") == [("a", 40, 300), ("b", 55, 400)]


def test_google_analytics():
    text = "# ---- / Variant,Users,Purchasers / ,4000,230,Grand total / A,2000,100 / B,2000,130"
    found = coins(text, heads_column="Purchasers", trials_column="Users", by="Variant")
    assert found == [("A", 100, 2000), ("B", 130, 2000)]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"arm,device,n,k / {PARTS} / a,All,290,40 / b,All,385,54", 6),
        (f"arm,device,n,k / {PARTS} / a,,290,40 / b,,385,54", 6),
        (f"arm,device,n,k / {PARTS} / a,All,300,40 / b,All,420,55", 7),
        (f"arm,device,n,k / {PARTS} / a,Kaikki,300,40 / b,Kaikki,400,55", 6),
        (f"arm,device,n,k / {PARTS} / a,,5,1 / a,,305,41 / b,,7,0 / b,,407,55", 7),
        ("arm,x,n,k / K,K,176,85 / a,K,77,39 / b,M,99,46 / b,K,99,46 / a,F,49,25 / a,M,28,14", 3),
        ("arm,n,k / A,2000,100 / World,4100,230 / B,2100,130", 3),
        ("arm,n,k / Europe,30,7 / UK,10,3 / Italy,20,4 / Asia,90,9 / Iran,55,8 / Laos,35,1", 2),
    ],
)
def test_totals_that_cannot_be_established_are_refused(text, line):
    with pytest.raises(ValueError, match=rf"line {line} .*looks like a total.*keep="):
        coins(text, **ARMS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("arm,n,k / A,1000,50 / B,1000,60 / Average,1000,55", ARMS),
        (
            "arm,x,n,k / 1,1,130,5 / 1,2,100,8 / 1,99,230,13 / 2,1,90,5 / 2,2,7,2 / 2,99,97,7",
            ARMS,
        ),
        ("id,ok / 1,1 / 2,0 / 3,0 / Count,1", {"column": "ok"}),
        ("arm,ok / a,1 / a,0 / a Total,1 / b,0 / b,1 / b Total,1", {"column": "ok", "by": "arm"}),
    ],
)
def test_other_summary_rows_are_refused(text, options):
    with pytest.raises(ValueError, match=r"line \d .*looks like"):
        coins(text, **options)


def test_three_levels_of_totals_under_an_unknown_word():
    parts = {"a": [12, 31, 17], "b": [25, 11, 14], "c": [19, 13, 23]}
    margins = pd.DataFrame(parts, index=["p", "d", "t"]).assign(
        Kaikki=lambda wide: wide.sum(axis=1)
    )
    margins.loc["Kaikki"] = margins.sum()
    with pytest.raises(ValueError, match=r"'Kaikki'\) looks like a total"):
        read_rate(margins.stack().rename("k").reset_index(), events_column="k")


def test_subtotals_of_each_answer_after_each_block():
    blocks = ["u,y,20 / u,n,31 / v,y,14 / v,n,9", "w,y,7 / w,n,25 / z,y,18 / z,n,11"]
    text = "g,x,n / {} / All,y,34 / All,n,40 / {} / All,y,25 / All,n,36".format(*blocks)
    assert faces(text, column="x", count_column="n") == [("y", 59), ("n", 76)]


def test_the_base_of_a_frequency_table():
    options = {"column": "x", "count_column": "n"}
    assert faces("x,n / Both,9 / a,12 / b,18 / Total,39", **options)[0] == ("Both", 9)
    for body in (
        "Base,300 / a,120 / b,180",
        "a,12 / b,19 / Total respondents,28",
        "1,4 / 2,6 / 3,5 / 4,7 / 10,22",
    ):
        with pytest.raises(ValueError, match="looks like a total"):
            faces(f"x,n / {body}", **options)


def test_an_index_of_names_names_the_groups():
    frame = pd.DataFrame({"n": [10, 20, 30], "k": [1, 2, 3]}, index=["b", "a", "Total"])
    problem = read_coin(frame, heads_column="k", trials_column="n").problem
    assert problem == Coins([1, 2], [9, 18], ["b", "a"])
    assert read_die(pd.cut(pd.Series([1, 9]), [0, 3, 6, 9])).problem.counts == (1, 0, 1)


def test_a_full_stop_makes_no_new_group():
    with pytest.raises(ValueError, match=r"'old' and 'old\.' differ"):
        coins("arm,ok / old,1 / old.,0", column="ok", by="arm")


def test_a_missing_count_is_not_taken_for_zero():
    text, options = "g,a,b / x,1,NA / y,2,3", {"count_columns": ["a", "b"], "pooling": "none"}
    with pytest.raises(ValueError, match=r"line 2, column 'b': 'NA' .* blank="):
        read_die(file(text), **options)
    assert read_die(file(text), **options, blank="zero").problem.counts == ((1, 0), (2, 3))
    assert read_die(file(text), **options, blank="missing").problem.counts == ((2, 3),)


def test_a_row_that_merely_lacks_a_note_is_data():
    text = "arm,x,n,k,note / a,p,100,10,see / a,q,100,10, / b,p,200,30,see / b,q,210,30,"
    assert coins(text, **ARMS) == [("a", 20, 200), ("b", 60, 410)]


def test_keep_says_that_a_row_is_data():
    assert len(coins("arm,n,k / C,2000,100 / A,1000,48 / B,1000,52", **ARMS, keep=["c"])) == 3
    assert len(coins("arm,n,k / partial,30,4 / total,50,9", **ARMS, keep="total")) == 2
    text = "arm,ok / NA,1 / EU,0 / NA,0"
    assert coins(text, column="ok", by="arm", keep=["NA"]) == [("NA", 1, 2), ("EU", 0, 1)]


@pytest.mark.parametrize(
    "body",
    [
        "x,25 / y,50 / z,25",
        "0,101 / 1,58 / 2,30 / 3,13",
        "None,40 / Some,31 / All,90",
        "Total Recall,9 / Alien,14 / Heat,3",
        "a,10 / b,21 / c,33 / d,47 / e,90",
    ],
)
def test_frequency_tables_that_merely_look_like_totals(body):
    expected = [(row.split(",")[0], int(row.split(",")[1])) for row in body.split(" / ")]
    assert faces(f"x,n / {body}", column="x", count_column="n") == expected


def test_a_table_too_long_to_hold_is_refused_if_it_has_totals(monkeypatch):
    monkeypatch.setattr(rows, "MAX_HELD", 20)
    monkeypatch.setattr("obverse.tables.formats.delimited.BLOCK", 300)
    text = "arm,device,n,k" + f" / {PARTS}" * 50
    assert coins(text, **ARMS) == [("a", 2000, 15000), ("b", 2750, 20000)]
    for end in ("Total,,1,1", "a,,15000,2000 / b,,20000,2750", "Kaikki,x,35000,4750"):
        with pytest.raises(ValueError, match=r"line 202 .*looks like a total"):
            coins(f"{text} / {end}", **ARMS)


@pytest.mark.parametrize("end", ["27", "7", "3.86", "27 / 7", "Total: 27", "Sum / 27", "n = 7"])
def test_a_statistic_under_a_list_is_refused(end):
    with pytest.raises(ValueError, match=r"line \d+ .*looks like"):
        faces(f"{ROLLS} / {end}", column="roll")


@pytest.mark.parametrize("rule", ["", "------ / "])
@pytest.mark.parametrize("end", ["(7 rows)", "7 rows in set (0.00 sec)", "(7 rows affected)"])
@pytest.mark.parametrize("column", [None, "roll"])
def test_a_database_shells_footer(rule, end, column):
    text = f"{ROLLS} / {end}".replace("roll / ", f" roll  / {rule}")
    assert [count for _, count in faces(text, column=column)] == [1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    "second",
    [
        "Response ID,Which plan do you use?",
        'Response ID,Your plan / "{""ImportId"":""_id""}","{""ImportId"":""QID1""}"',
        ",Response",
    ],
)
def test_a_surveys_second_header(second):
    text = f"id,Q1 / {second} / 1,Free / 2,Paid / 3,Free"
    assert faces(text, column="Q1") == [("Free", 2), ("Paid", 1)]
    assert read_die(pd.read_csv(file(text)), column="Q1").problem.counts == (2, 1)


def test_a_doubtful_second_header_is_refused():
    with pytest.raises(ValueError, match=r"line 2 \('Your plan'\) looks like a second header"):
        faces("id,Q1 / Respondent,Your plan / 1,Free / 2,Paid / 3,Free", column="Q1")


VISITORS = [1010, 1990, 3010, 4000, 5020, 5990, 7010]
ORDERS = [49, 101, 148, 202, 251, 304, 349]


@pytest.mark.parametrize("day", ["{}", "2024-03-0{}", "0{}/03/2024"])
@pytest.mark.parametrize("step", [1, -1])
def test_running_totals(day, step):
    days = [f"{day.format(i + 1)},a,{VISITORS[i]},{ORDERS[i]}" for i in range(7)]
    text = " / ".join(["day,arm,n,k", *days[::step]])
    for by in ("arm", None):
        with pytest.raises(ValueError, match="running_totals="):
            coins(text, **ARMS | {"by": by})
    assert coins(text, **ARMS, running_totals=True) == [("a", 349, 7010)]
    assert coins(text, **ARMS | {"by": None}, running_totals=True) == (349, 7010)
    assert coins(text, **ARMS, running_totals=False) == [("a", 1404, 28030)]


def test_running_totals_within_devices():
    lines = [
        f"{d},a,{kind},{n * d},{d * n // 10}"
        for d in (1, 2, 3)
        for kind, n in [("p", 100), ("d", 130)]
    ]
    text = " / ".join(["day,arm,device,n,k", *lines])
    with pytest.raises(ValueError, match="running_totals="):
        coins(text, **ARMS)
    assert coins(text, **ARMS, running_totals=True) == [("a", 69, 690)]
    with pytest.raises(ValueError, match="fall from line 2 to line 3"):
        coins("arm,n,k / a,20,5 / a,30,4", **ARMS, running_totals=True)


@pytest.mark.parametrize(
    "text",
    [
        "arm,n,k / a,100,5 / b,250,12 / c,700,33 / d,1500,90 / e,4000,170",
        "arm,x,y,n,k / a,p,u,59,26 / a,q,u,974,370 / a,p,v,1103,445 / a,q,v,2156,851",
        "arm,n,k / 1,20,2 / 2,20,5 / 3,20,9 / 4,20,12",
        "day,arm,n,k / 1,a,1000,48 / 2,a,1020,50 / 3,a,1050,52",
    ],
)
def test_rising_counts_that_are_not_running_totals(text):
    assert read_coin(file(text), **ARMS).rows == text.count(" / ")


@pytest.mark.parametrize("code", ["NA", "NaN", "NULL", "#N/A", "n/a", "\\N", "<NA>", "#DIV/0!"])
def test_missing_is_never_an_outcome(code):
    reading = read_die(file(f"3 / 1 / {code} / 6"))
    assert (reading.problem.faces, reading.blanks) == (("1", "3", "6"), 1)
    assert coins(f"cured / {code} / cured / {code}", success="cured") == (2, 2)
    assert coins(f"{code} / 1 / 0 / 1") == (2, 3)
    assert (code, 1) in faces(f"3 / 1 / {code} / 6", faces=[code])


def test_codes_that_the_user_must_list():
    for code in ("-99", "-"):
        with pytest.raises(ValueError, match="missing="):
            faces(f"3 / 1 / {code} / 6")
        assert len(faces(f"3 / 1 / {code} / 6", missing=[code])) == 3
    table = "x,n / 1,99 / 2,5 / 99,7"
    assert faces(table, column="x", count_column="n", missing=[99]) == [("1", 99), ("2", 5)]
    assert coins("arm,n,k / a,9,2 / b,999,999", **ARMS, missing=[999]) == [("a", 2, 9)]


@pytest.mark.parametrize(
    "text", ["id,ok / 1,x / 2, / 3,x / 4,", "ok / x /  / x / \n", 'ok / x / x / "" / ""']
)
def test_ticks_and_blanks(text):
    with pytest.raises(ValueError, match="blank= whether a blank is 'tails' or 'missing'"):
        coins(text, column="ok", success="x")
    assert coins(text, column="ok", success="x", blank="tails") == (2, 4)
    assert coins(text, column="ok", success="x", blank="missing") == (2, 2)


def test_blank_counts_where_zero_is_never_written():
    text = "arm,n,k / a,9,2 / a,8, / b,7,1 / b,5,"
    with pytest.raises(ValueError, match="'zero' or 'missing'"):
        coins(text, **ARMS)
    assert coins(text, **ARMS, blank="zero") == [("a", 2, 17), ("b", 1, 12)]


def test_wrapped_lists():
    assert coins("0001110100 / 1111101000 / 110") == (12, 23)
    assert coins("My flips / HHTHT HHTTH / TH") == (7, 12)
    assert coins("ok / 0001110100 / 110", column="ok") == (6, 13)
    assert coins("1,0,0,1,1 / 0,1") == (4, 7)
    with pytest.raises(ValueError, match="one roll or several"):
        faces("31415 / 26535")
    assert [count for _, count in faces("31415 / 26535", faces=6)] == [2, 1, 2, 1, 3, 1]
    with pytest.raises(ValueError, match="'10' on line 13"):
        coins("1 / " * 10 + "0 / 0 / 10")


@pytest.mark.parametrize("rates", [("4,0", "4,3"), ("", "")])
def test_german_thousands(rates):
    text = "Variante;Besucher;Käufe;Quote / A;12.000;480;{} / B;11.950;512;{}".format(*rates)
    found = coins(text, heads_column="Käufe", trials_column="Besucher", by="Variante")
    assert found == [("A", 480, 12000), ("B", 512, 11950)]


def test_a_rate():
    text = "ward,falls,days / A,3,120.5 / B,1,80 / A,0,10 / Total,4,210.5"
    options = {"events_column": "falls", "exposure_column": "days"}
    assert read_rate(file(text), **options).problem == Rate(4, 210.5)
    assert read_rate(file(text), **options, by="ward").problem == Rates(
        [3, 1], [130.5, 80], ["A", "B"]
    )
    assert read_rate(file("k / 0 / 2 / NA / 1"), events_column="k").problem == Rate(3, 3)
    german = read_rate(file("falls;days / 3;1.200,5 / 1;1.000"), **options, ordered=True)
    assert german.batches.tolist() == [[3, 1200.5], [1, 1000]]


def test_dice_from_a_cross_tabulation_or_raw_rows():
    expected = Dice([[2, 1], [0, 1]], ["n", "s"], ["y", "x"], pooling="complete")
    wide = file("g,y,x,Total / n,2,1,3 / s,0,1,1 / Total,2,2,4")
    raw = file("g,v / n,y / s,x / n,x / n,y")
    assert read_die(wide, count_columns=["y", "x"], by="g", pooling="complete").problem == expected
    assert read_die(raw, column="v", by="g", pooling="complete").problem == expected
    with pytest.raises(ValueError, match=r"column \('Total'\) looks like a total"):
        read_die(file(wide.getvalue()), count_columns=["y", "x", "Total"], by="g")


def test_expected_counts():
    text = "x,n,e / b,30,56.25% / a,12,7/16 / Total,42,100%"
    reading = read_die(file(text), column="x", count_column="n", expected_column="e")
    assert reading.expected == {"b": 0.5625, "a": 0.4375}


def test_segments():
    reading = read_coin(file(f"arm,device,n,k / {PARTS}"), **ARMS | {"by": ["arm", "device"]})
    assert reading.problem == Coins([40, 55], [260, 345], ["a", "b"])
    assert list(reading.segments) == ["phone", "desk"]
    assert reading.segments["desk"] == Coins([30, 44], [170, 206], ["a", "b"])
    assert json.loads(json.dumps(reading.to_dict()))["columns"]["by"] == ["arm", "device"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y 10:30", "%d %B %Y", "%Y%m%d"])
def test_batches_by_arm_and_date(form):
    late, early = (day.strftime(form) for day in (date(2024, 2, 1), date(2024, 1, 31)))
    text = f"t,arm,ok / {late},b,1 / {early},a,0 / {late},a,1 / {early},a,1"
    series = read_coin(file(text), column="ok", by="arm", date_column="t").series
    assert series["observations"].tolist() == [[1, 1], [1, 0], [1, 0]]
    assert series["by"].tolist() == ["a", "b", "a"]
    assert series["dates"].tolist() == ["2024-01-31", "2024-02-01", "2024-02-01"]
    by_row = read_coin(file(text), column="ok", by="arm", ordered=True).series
    assert by_row["by"].tolist() == ["b", "a", "a", "a"]


COUNTS = st.tuples(st.integers(1, 500), st.integers(20, 5000))


@pytest.mark.slow
@quick
@given(
    st.lists(st.lists(COUNTS, min_size=2, max_size=4), min_size=2, max_size=4),
    st.sampled_from(["All", "", "NULL", "Total", "Both kinds", "Yhteenveto", "*"]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_subtotals_and_shuffling_never_give_other_counts(arms, word, grand, random):
    cells = {f"arm{i}": np.cumsum(parts, axis=1) for i, parts in enumerate(arms)}
    lines = [
        f"{arm},d{j},{k},{n}" for arm, parts in cells.items() for j, (k, n) in enumerate(parts)
    ]
    expected = [(arm, *parts.sum(axis=0).tolist()) for arm, parts in cells.items()]
    lines += [f"{arm},{word},{k},{n}" for arm, k, n in expected]
    if grand:
        lines.append("{0},{0},{1},{2}".format(word, *np.vstack([*cells.values()]).sum(axis=0)))
    random.shuffle(lines)
    try:
        found = coins(" / ".join(["arm,device,k,n", *lines]), **ARMS)
    except ValueError as error:
        assert "looks like a total" in str(error) or "running totals" in str(error)
    else:
        assert sorted(found) == expected


@pytest.mark.slow
@quick
@given(
    st.lists(st.sampled_from(["red", "None", "2"]), max_size=20),
    st.lists(st.sampled_from(["NA", "", "null", "#N/A", "NaN"]), max_size=9),
    st.randoms(use_true_random=False),
)
def test_missing_codes_and_shuffling_never_give_other_counts(answers, codes, random):
    answers = [*answers, "red", "red", "None", "None"]
    random.shuffle(values := answers + codes)
    text = " / ".join(["id,x", *(f"{i},{value}" for i, value in enumerate(values))])
    assert dict(faces(text, column="x")) == {face: answers.count(face) for face in answers}


@pytest.mark.slow
@quick
@given(st.lists(st.tuples(COUNTS, COUNTS), min_size=4, max_size=12))
def test_running_totals_are_never_summed(days):
    totals = np.cumsum(np.cumsum(days, axis=2), axis=0)
    lines = [
        f"{date(2024, 1, 25) + timedelta(i)},{arm},{k},{n}"
        for i, day in enumerate(totals)
        for arm, (k, n) in zip("ab", day, strict=True)
    ]
    text = " / ".join(["date,arm,k,n", *lines])
    with pytest.raises(ValueError, match="running_totals="):
        coins(text, **ARMS)
    found = coins(text, **ARMS, running_totals=True)
    assert found == [(arm, *last.tolist()) for arm, last in zip("ab", totals[-1], strict=True)]
