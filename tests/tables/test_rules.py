"""Each rule that asks a question, and the options that answer it. Here " / " ends a line."""

import io
import re

import openpyxl
import pandas as pd
import pytest
from small_tables import ARMS, coins, faces, file

from obverse.problems import Coins, Rate
from obverse.tables.counts import rows
from obverse.tables.read import read_coin, read_die, read_rate

FREQUENCIES = {"column": "answer", "count_column": "n"}
WARDS = {"events_column": "ev", "exposure_column": "py"}
METRICS = (
    "metric,arm,n,k / cart,a,10234,1203 / cart,b,10187,1290 / buy,a,10234,402 / buy,b,10187,431"
)


def test_a_group_called_na():
    text = "arm,n,k / NA,1000,90 / EMEA,800,40 / APAC,600,33"
    with pytest.raises(ValueError, match=r"line 2 .* list 'NA' in keep= .* missing="):
        coins(text, **ARMS)
    assert coins(text, **ARMS, keep="NA")[0] == ("NA", 90, 1000)
    reading = read_coin(file(text), **ARMS, missing="NA")
    assert reading.problem.names == ("EMEA", "APAC")
    assert "Left out 1 row with a blank, holding 1,000 observations" in reading.summary
    assert len(coins(text.replace("NA", "(not set)"), **ARMS)) == 2


@pytest.mark.parametrize("body", ["Yes,620 / No,380 / N,1000", "N,1000 / Yes,620 / No,380"])
def test_an_answer_that_sums_the_others(body):
    text = f"answer,n / {body}"
    for more in ("", " / NA,7"):
        with pytest.raises(ValueError, match=r"list 'N' in keep= .* or in missing="):
            faces(text + more, **FREQUENCIES)
    assert faces(text, **FREQUENCIES, missing="N") == [("Yes", 620), ("No", 380)]
    assert dict(faces(text, **FREQUENCIES, keep="N"))["N"] == 1000
    assert len(faces(text, **FREQUENCIES, faces=["Yes", "No", "N"])) == 3


def test_sums_of_any_size_are_refused_unless_the_faces_are_a_run():
    with pytest.raises(ValueError, match="list 'c' in keep="):
        faces("answer,n / a,2 / b,3 / c,5", **FREQUENCIES)
    assert len(faces("answer,n / 1,2 / 2,3 / 3,5", **FREQUENCIES)) == 3
    assert len(faces("answer,n / 0,10 / 1,6 / 2+,4", **FREQUENCIES)) == 3
    assert len(faces("answer,n / 1,1 / 2,2 / 3,1 / 6,4", **FREQUENCIES)) == 4


def test_a_day_is_no_total_unless_it_also_has_a_name():
    text = "day,ward,ev / 2024-01-01,A,1 / 2024-01-02,A,1 / 2024-01-03,A,0 / 2024-01-04,A,2"
    assert read_rate(file(text), events_column="ev").problem == Rate(4, 4)
    with pytest.raises(ValueError, match="list 'Trust' in keep="):
        read_rate(file(text.replace("A,2", "Trust,2")), events_column="ev")


def test_an_arm_called_both_or_base_may_be_the_largest():
    for name in ("both", "base"):
        text = f"arm,n,k / email,100,5 / sms,98,4 / {name},103,9"
        assert (name, 9, 103) in coins(text, **ARMS)


def test_a_column_that_sums_the_others():
    text = "g,Ja,Nein,Befragte / a,620,380,1000 / b,50,40,90"
    options = {"count_columns": ["Ja", "Nein", "Befragte"], "by": "g"}
    with pytest.raises(ValueError, match="list 'Befragte' in keep="):
        read_die(file(text), **options)
    assert read_die(file(text), **options, keep="Befragte").problem["b"].counts == (50, 40, 90)


def test_a_sum_under_a_name_in_a_column_that_was_not_named():
    text = "ward,ev,py / A,2,1250.5 / B,3,980.25 / C,4,611 / Trust,9,2841.75"
    for rounded in (text, text.replace("2841.75", "2842")):
        with pytest.raises(ValueError, match=r"line 5 .* list 'Trust' in keep= .* missing="):
            read_rate(file(rounded), **WARDS)
    with pytest.raises(ValueError, match="list 'Trust' in keep="):
        read_rate(file("ward,ev,py / A,2,1.3 / B,3,0.9 / C,4,0.6 / Trust,9,2.9"), **WARDS)
    assert read_rate(file(text), **WARDS, missing="Trust").problem == Rate(9, 2841.75)
    assert read_rate(file(text), **WARDS, keep="Trust").problem.events == 18
    assert read_rate(file(text.replace("2841.75", "900")), **WARDS).problem.events == 18


def test_the_last_row_of_one_group_with_no_label_goes_by_its_line():
    text = "arm,n,k / a,10,1 / a,20,2 / a,30,3 / b,11,1 / b,22,5 / b,31,4"
    with pytest.raises(ValueError, match="list 'line 4' in keep="):
        coins(text, **ARMS)
    assert coins(text, **ARMS, missing="line 4")[0] == ("a", 3, 30)
    for keep in ("line 4", "all rows"):
        assert coins(text, **ARMS, keep=keep)[0] == ("a", 6, 60)


def test_a_total_beneath_single_observations():
    text, options = "arm,ok / a,1 / a,0 / b,0 / Total,1", {"column": "ok", "by": "arm"}
    with pytest.raises(ValueError, match=r"list 'Total' in keep= .* missing="):
        coins(text, **options)
    assert coins(text, **options, missing="Total") == [("a", 1, 2), ("b", 0, 1)]


def test_a_groups_sum_at_the_end_of_a_long_table(monkeypatch):
    monkeypatch.setattr(rows, "MAX_HELD", 20)
    monkeypatch.setattr("obverse.tables.formats.delimited.BLOCK", 300)
    body = " / a,10,1 / b,10,2" * 100
    for text, line in [(f"{body} / a,1000,100", 202), (f" / b,1000,200{body}", 2)]:
        with pytest.raises(ValueError, match=f"list 'line {line}' in keep="):
            coins(f"arm,n,k{text}", **ARMS)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("# All users / ", " / # Mobile / "),
        ("All users,, / ", ",, / Mobile,, / "),
        ("", "Mobile / "),
        ("", " / "),
    ],
)
def test_a_second_table(first, second):
    text = f"{first}arm,n,k / a,1200,640 / b,3400,2100 / {second}arm,n,k / a,700,340 / b,1900,1100"
    with pytest.raises(ValueError, match=r"line \d starts a second table.*file of its own"):
        coins(text, **ARMS)


def test_a_second_table_with_another_header():
    with pytest.raises(ValueError, match=r"line 5.* a second table"):
        coins("arm,n,k / a,12,6 / b,34,21 /  / device,n,k / phone,46,27", **ARMS)


@pytest.mark.parametrize("top", ["", "# Daily export /  / ", "# Exported 2024-01-0{0} 9:1{0} / "])
def test_exports_joined_end_to_end_add_up(top):
    export = f"{top}arm,n,k / a,1200,640 / b,3400,2100"
    text = f"{export.format(1)} / {export.format(2)}"
    assert coins(text, **ARMS) == [("a", 1280, 2400), ("b", 4200, 6800)]


@pytest.mark.parametrize(
    "text",
    [
        METRICS,
        METRICS.replace("metric", "step"),
        METRICS.replace("10187", "10234"),
        METRICS.replace("buy,a,10234", "buy,a,9000"),
        METRICS.replace("metric", "data"),
        "day,step,arm,n,k / 1,cart,a,51,9 / 1,buy,a,51,3 / 1,cart,b,47,8 / 1,buy,b,47,2 / "
        "2,cart,a,40,9 / 2,buy,a,40,3 / 2,cart,b,43,8 / 2,buy,b,43,2",
    ],
)
def test_a_row_for_each_metric(text):
    with pytest.raises(ValueError, match=r"added twice: .* where=, as in \w+=cart.* keep="):
        coins(text, **ARMS)


@pytest.mark.parametrize("names", [("monetized", "satisfied"), ("1-day", "7-day"), ("d1", "d7")])
def test_metrics_whose_names_start_as_dates_do(names):
    text = METRICS.replace("metric", "step").replace("cart", names[0]).replace("buy", names[1])
    with pytest.raises(ValueError, match="added twice"):
        coins(text, **ARMS)


def test_metrics_are_not_added_as_segments_or_as_files():
    with pytest.raises(ValueError, match="added twice"):
        coins(METRICS, **ARMS | {"by": ["arm", "metric"]})
    texts = ["arm,n,k / a,523,60 / b,498,71", "k,arm,n / 20,a,523 / 31,b,498"]
    with pytest.raises(ValueError, match=r"added twice: .* 'all rows' in keep="):
        read_coin(list(map(file, texts)), **ARMS)
    assert read_coin(list(map(file, texts)), **ARMS, keep="all rows").problem.heads == (80, 102)
    balanced = [file(text.replace("523", "498")) for text in texts]
    assert read_coin(balanced, **ARMS).problem.heads == (80, 102)


def test_a_row_for_each_metric_in_other_shapes():
    text = "step,arm,ok,n / x,a,1,5 / x,a,0,6 / x,b,1,7 / x,b,0,9 / y,a,1,2 / y,a,0,9 / y,b,1,1"
    with pytest.raises(ValueError, match="added twice"):
        coins(f"{text} / y,b,0,15", column="ok", count_column="n", by="arm")
    causes = "cause,ward,ev,py / fall,A,2,90.5 / fall,B,3,70 / burn,A,4,90.5 / burn,B,0,70"
    with pytest.raises(ValueError, match="added twice"):
        read_rate(file(causes), **WARDS)


def test_one_metric_is_chosen_or_all_are_kept():
    reading = read_coin(file(METRICS), **ARMS, where={"metric": "buy"})
    assert reading.problem == Coins([402, 431], [9832, 9756], ["a", "b"])
    assert "Kept the rows where metric is 'buy', which leaves out 2 rows." in reading.summary
    assert coins(METRICS, **ARMS, keep="metric")[0] == ("a", 1605, 20468)


@pytest.mark.parametrize(
    "text",
    [
        "day,arm,n,k / Mon,a,100,9 / Mon,b,50,8 / Tue,a,100,7 / Tue,b,50,3",
        "t,arm,n,k / 2024-W09,a,100,9 / 2024-W09,b,50,8 / 2024-W10,a,100,7 / 2024-W10,b,50,3",
        "site,arm,n,k / x,a,100,9 / x,b,100,8 / y,a,100,7 / y,b,100,3",
        "site,sex,arm,n,k / x,f,a,30,5 / x,m,a,30,4 / x,f,b,30,4 / x,m,b,30,4 / "
        "y,f,a,70,3 / y,m,a,70,4 / y,f,b,70,1 / y,m,b,70,2",
    ],
)
def test_daily_rows_and_balanced_designs_add_up(text):
    assert coins(text, **ARMS)[0] == ("a", 16, 200)


def test_null_as_the_only_other_outcome():
    text = "arm,converted,n / a,1,30 / a,NULL,270 / b,1,41 / b,NULL,260"
    options = {"column": "converted", "count_column": "n", "by": "arm"}
    with pytest.raises(ValueError, match="blank= whether 'NULL' is 'tails' or 'missing'"):
        coins(text, **options)
    for answer in ({"blank": "tails"}, {"keep": "NULL"}):
        assert coins(text, **options, **answer) == [("a", 30, 300), ("b", 41, 301)]
    for answer in ({"blank": "missing"}, {"missing": "NULL"}):
        assert read_coin(file(text), **options, **answer).blank_observations == 530


def test_null_beside_ticks_in_single_observations():
    text, options = "arm,ok / a,1 / a,NULL / b,1 / b,NULL / b,NULL", {"column": "ok", "by": "arm"}
    with pytest.raises(ValueError, match="blank= whether 'NULL' is 'tails' or 'missing'"):
        coins(text, **options)
    assert coins(text, **options, blank="tails") == [("a", 1, 2), ("b", 1, 3)]
    assert coins(text, **options, blank="missing") == [("a", 1, 1), ("b", 1, 1)]


@pytest.mark.parametrize(
    "title", ["Percent", "conversion %", "conv_pct", "Per cent", "share", "winRate", "2024 %"]
)
def test_percentages_are_no_counts(title):
    text = f"answer,{title} / a,50 / b,35 / c,20"
    with pytest.raises(ValueError, match="titled as a share"):
        faces(text, column="answer", count_column=title)
    assert len(faces(text, column="answer", count_column=title, keep=title)) == 3
    bands = read_die(file("0-50%,51-100 % / 3,4"), count_columns=["0-50%", "51-100 %"])
    assert bands.problem.counts == (3, 4)
    states = read_die(
        file("Moderate,Rate limited / 3,4"), count_columns=["Moderate", "Rate limited"]
    )
    assert states.problem.counts == (3, 4)


def test_the_baseline_is_the_first_group_even_if_its_row_is_left_out():
    text = "arm,ok / old,n/a / gone, / new,1 / old,0"
    assert coins(text, column="ok", by="arm") == [("old", 0, 1), ("new", 1, 1)]


def dates(days, **options):
    text = " / ".join(["t;ok", *(f"{day};1" for day in days)])
    return read_coin(file(text), column="ok", date_column="t", **options).series["dates"].tolist()


@pytest.mark.parametrize(
    ("days", "date_format", "expected"),
    [
        (["24/03/30", "24/03/31", "24/04/01"], "%y/%m/%d", ["03-30", "03-31", "04-01"]),
        (["01042024", "30032024"], "%d%m%Y", ["03-30", "04-01"]),
        (["45352.4", "45353"], "excel", ["03-01", "03-02"]),
        (["1709290000"], "unix", ["03-01"]),
        (["01/02/2024 9:30", "02/02/2024 9:30"], "%m/%d/%Y", ["01-02", "02-02"]),
        (["240311"], "%y%m%d", ["03-11"]),
        (["9/24", "10/24"], "%W/%y", ["02-26", "03-04"]),
    ],
)
def test_dates_that_need_their_format(days, date_format, expected):
    with pytest.raises(ValueError, match=f"{re.escape(days[0].split()[0])}.* date_format="):
        dates(days)
    assert dates(days, date_format=date_format) == [f"2024-{day}" for day in expected]


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        *((week, "2024-02-26") for week in ("2024-W09", "2024W09", "2024-W09-1", "2024-057")),
        *((quarter, "2024-04-01") for quarter in ("2024-Q2", "2024Q2", "Q2 2024", "2024-04")),
        *((day, "2024-09-03") for day in ("03.09.2024", "Tue, 3 Sept 2024", "September 3rd, 2024")),
        ("2024-09-03T23:10:00+02:00", "2024-09-03"),
        ("week 3", 3),
    ],
)
def test_dates_that_need_none(day, expected):
    assert dates([day]) == [expected]


def test_a_date_in_another_format_is_named():
    with pytest.raises(ValueError, match=r"line 3, column 't': '30/3' is not a date in the format"):
        dates(["24/03/30", "30/3"], date_format="%y/%m/%d")
    with pytest.raises(ValueError, match="cannot read 'soon'"):
        dates(["2024-03-30", "soon"])
    with pytest.raises(ValueError, match="needs date_column="):
        coins("1 / 0", date_format="%Y")


def test_rows_that_a_workbook_hides_are_read_and_noted():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["ok"], [1], [0], [0]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = book.active.row_dimensions[4].hidden = True
    book.save(saved)
    saved.seek(0)
    reading = read_coin(saved, column="ok")
    assert (reading.rows, "including 2 hidden rows" in reading.summary) == (3, True)


def test_where_takes_any_value_of_a_column_and_all_of_the_columns():
    frame = pd.DataFrame({"os": list("xyzxy"), "paid": [True] * 4 + [False], "ok": [1, 0, 1, 0, 1]})
    for source in (frame, io.StringIO(frame.to_csv(index=False))):
        coin = read_coin(source, column="ok", where={"OS": ["x", "y"], "paid": "true"}).problem
        assert (coin.heads, coin.tails) == (1, 2)
    with pytest.raises(ValueError, match="no row has 'w' in column 'os', which has 'x', 'y', 'z'"):
        read_coin(frame, column="ok", where={"os": ["x", "w"]})
    with pytest.raises(ValueError, match="letter_case="):
        coins("os,ok / x,1 / X,0", column="ok", where={"os": "x"})


def test_where_matches_decimals_and_stored_dates():
    text = "dose,ok / 0.50,1 / 0.5,0 / 0.05,1"
    assert coins(text, column="ok", where={"dose": 0.5}) == (1, 2)
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-02"]), "ok": [1, 0]})
    assert read_coin(frame, column="ok", where={"day": "2024-01-02"}).problem.tails == 1
    with pytest.raises(ValueError, match="no row in which a is 'x' and b is 'q'"):
        coins("a,b,ok / x,p,1 / y,q,0", column="ok", where={"a": "x", "b": "q"})


def test_a_summary_at_the_foot_of_a_file_that_is_not_the_last():
    with pytest.raises(ValueError, match=r"line 7 .*looks like"):
        read_die([file("roll / 3 / 1 / 6 / 6 / 2 / 18"), file("roll / 1 / 2 / 3 / 4 / 5")])
    for first, options in [
        ("arm,k / a,1 / b,0 / a,0 / Total,1", {"column": "k", "by": "arm"}),
        ("arm,n,k / a,100,8 / b,120,4 / Average,110,6", ARMS),
    ]:
        with pytest.raises(ValueError, match="looks like a total"):
            read_coin([file(first), file("arm,n,k / a,12,1 / b,18,0")], **options)


def test_the_header_of_each_list_is_no_face():
    with pytest.raises(ValueError, match=r"'colour' comes first .* column="):
        read_die([file("colour / red / blue / red"), file("colour / blue / red")])


def test_ticks_and_empty_lines_in_several_files():
    with pytest.raises(ValueError, match="blank= whether a blank is 'tails' or 'missing'"):
        read_coin([file("ok / x /  / x"), file("ok / x / x")], column="ok", success="x")


def test_where_comes_before_the_counts_are_read_and_after_labels_are_filled():
    text = "metric,arm,n,k / spend,a,9,31.5 / ,b,8,20.1 / buy,a,9,3 / ,b,8,2"
    assert coins(text, **ARMS, where={"metric": "buy"}, blank="above") == [("a", 3, 9), ("b", 2, 8)]
    with pytest.raises(ValueError, match="blank="):
        coins(text, **ARMS, where={"metric": "buy"})


def test_several_files_are_one_table(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("arm,os,n,k\na,x,1000,10\nb,x,1100,20\nTotal,,2100,30\n")
    second.write_text("Export\nK;N;Arm\n7;1.200;b\n5;900;a\n")
    frame = pd.DataFrame({"arm": ["c"], "n": [5], "k": [1]})
    reading = read_coin([first, second, frame], **ARMS)
    assert reading.problem == Coins([15, 27, 1], [1885, 2273, 4], ["a", "b", "c"])
    assert reading.skipped == {"total row": 1, "title line": 1}
    assert reading.source == f"{first} and 2 more"
    assert read_die([file("1 / 2"), file("roll / 2 / 3")]).problem.counts == (1, 2, 1)
    with pytest.raises(ValueError, match="given twice"):
        read_coin([first, str(first)], **ARMS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arm,n\na,5\n", r"^\S*b.csv: there is no column 'k'"),
        ("arm,n,k\na,5,x\n", r"^\S*b.csv: line 2, column 'k'"),
        ("arm,n,k\na,5,1\nb,7,3\nWorld,12,4\n", r"line 4 of \S*b.csv \('World'\) looks like"),
    ],
)
def test_an_error_names_its_file(tmp_path, text, message):
    (tmp_path / "a.csv").write_text("arm,n,k\na,9,2\n")
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_coin([tmp_path / "a.csv", tmp_path / "b.csv"], **ARMS)
