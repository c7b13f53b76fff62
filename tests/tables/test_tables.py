"""The shapes of table, and what their labels and counts mean."""

import json
from io import StringIO

import pytest

from obverse.problems import Beta, Coin, Coins
from obverse.tables.read import read_coin, read_die

GROUPS = {"heads_column": "y", "trials_column": "n"}


def coin(text, **options):
    return read_coin(StringIO(text), **options)


def die(text, **options):
    return read_die(StringIO(text), **options)


def counts(problem):
    return list(zip(problem.faces, problem.counts, strict=True))


@pytest.mark.parametrize(
    "flips", ["Yes NO yes", "TRUE False true", "1 0 1.0", "H t h", "T F T", "heads Tails HEADS"]
)
@pytest.mark.parametrize("header", ["", "flip\n"])
def test_words_for_heads(flips, header):
    assert coin(header + flips.replace(" ", "\n")).problem == Coin(2, 1)


@pytest.mark.parametrize("text", ["HTH", "1,0,1", "h t h\n", "flip,\nH,\nT,\nH,"])
def test_other_lists_of_flips(text):
    assert coin(text).problem == Coin(2, 1)


def test_success_and_prior():
    reading = coin("r\nNone\nsome\nnone", column="r", success="NONE", prior=Beta(2, 3))
    assert (reading.problem, reading.success) == (Coin(2, 1, Beta(2, 3)), "None")
    assert coin("0\n0\n1", success=0).problem == Coin(2, 1)


def test_a_coin_that_never_came_up_heads():
    reading = coin("no\nno")
    assert reading.problem == Coin(0, 2)
    assert "'no' is a failure" in reading.summary


def test_observations_by_group_with_blanks():
    reading = coin("g,w\nv10,1\nv2,0\nv2,1\nv2,\n,1\n", column="w", by="g")
    assert reading.problem == Coins([1, 1], [0, 1], ["v10", "v2"])
    assert reading.summary == (
        "Read 3 rows from the stream: column 'w', by 'g'. '1' is a success. "
        "Left out 2 rows with a blank."
    )
    assert json.loads(json.dumps(reading.to_dict()))["heads"] == [1, 1]


def test_frequency_table():
    text = "Admit,Sex,Freq\nIn,M,512\nOut,M,313\nIn,F,89\nOut,F,19\nIn,M,353\n"
    options = {"column": "admit", "success": "In", "count_column": "Freq"}
    assert coin(text, **options).problem == Coin(954, 332)
    assert coin(text, **options, by="Sex").problem == Coins([865, 89], [313, 19], ["M", "F"])


def test_a_row_for_each_group():
    text = "g,y,n\n2.0,1,4\n1.10,2,5\n2,3,6\n"
    assert coin(text, **GROUPS).problem == Coins([1, 2, 3], [3, 3, 3])
    assert coin(text, **GROUPS, by="g").problem == Coins([2, 4], [3, 6], ["1.10", "2.0"])
    pooled = coin(text, heads_column="y", tails_column="n", pooling="partial").problem
    assert pooled == Coins([1, 2, 3], [4, 5, 6], pooling="partial")
    assert coin("y,n\n7,10", **GROUPS).problem == Coin(7, 3)


@pytest.mark.parametrize(
    "row",
    ['0,"12,000"', "0,12 000", "0,12\u202f000", "0,12'000", "0,12000.0", "0,1.2e4", "0;12000,0"],
)
def test_spellings_of_a_count(row):
    assert coin(f"y{row[1]}n\n{row}", **GROUPS).problem == Coin(0, 12_000)


def test_counts_past_32_bits():
    text = "w,n\n1,2000000000\n1,2000000001\n0,0"
    assert coin(text, column="w", count_column="n").problem == Coin(4_000_000_001, 0)


def test_a_total_row_is_not_counted_twice():
    reading = coin("g,y,n\na,1,4\nb,2,5\nTotal,3,9", **GROUPS)
    assert reading.problem == Coins([1, 2], [3, 3])
    assert reading.skipped == {"total row": 1}


@pytest.mark.parametrize("rows", ["1,10 3,30 2,20", "1,10 2,20 3,31", "1,10 6,45 2,20 3,15"])
def test_a_sum_in_the_middle_or_in_one_count_is_data(rows):
    assert coin("\n".join(["y,n", *rows.split()]), **GROUPS).rows == len(rows.split())


@pytest.mark.parametrize(
    "text", ["y n\n1 1 4\n2 2 5", '"y","n"\n"1",1,4\n"2",2,5', "   y  n\n0  1  4\n1  2  5"]
)
def test_row_numbers_with_no_title(text):
    assert coin(text, **GROUPS).problem == Coins([1, 2], [3, 3])


def test_a_footnote_is_skipped_and_counted():
    reading = coin("g,y,n\na,1,4\nb,2,5\n\nSource: our shop, May\nAsk Ann.", **GROUPS)
    assert reading.problem == Coins([1, 2], [3, 3])
    assert reading.skipped == {"empty row": 1, "footnote line": 2}


def test_a_phrase_at_the_end_can_be_a_face():
    assert die("1\n2\n1\n3 or more", faces=["3 or more"]).problem.counts == (2, 1, 1)
    for text in ("x\nRare\nWell\n\nMedium rare", "id,x\n1,Rare\n2,Well\n3,\n4,Not at all"):
        assert die(text, column="x").problem.counts == (1, 1, 1)


def test_order_is_kept():
    assert coin("T\n# pause\nH\nH", ordered=True).batches.tolist() == [[0, 1], [1, 0], [1, 0]]
    assert coin("y,n\n1,4\n2,2", **GROUPS, ordered=True).batches.tolist() == [[1, 3], [2, 0]]
    assert die("10\n2\n10\n3", ordered=True).batches.tolist() == [2, 0, 2, 1]
    wide = die("a,b\n1,4\n2,0", count_columns=["a", "b"], faces=["b", "c", "a"], ordered=True)
    assert wide.batches.tolist() == [[4, 0, 1], [0, 0, 2]]


def test_faces_keep_their_labels_and_numbers_sort():
    assert counts(die("# d20\n10\n2\n2.0\n1E+01\n-1").problem) == [("-1", 1), ("2", 2), ("10", 2)]
    text = "id,x\n1,None\n2,NA\n3,007\n4,=1+1\n5,None\n6,\n"
    reading = die(text, column="x")
    assert dict(counts(reading.problem)) == {"None": 2, "007": 1, "=1+1": 1}
    assert reading.blanks == 2


def test_faces_that_never_came_up():
    assert die("3\n1\n3", faces=4).problem.counts == (1, 0, 2, 0)
    assert counts(die("3\n1\n3", faces=[2]).problem) == [("1", 1), ("2", 0), ("3", 2)]
    listed = die("low\nHIGH\nhigh", faces=["low", "mid", "high"]).problem
    assert counts(listed) == [("low", 1), ("mid", 0), ("high", 2)]


def test_dice_by_group_share_their_faces():
    long = die("g,x,n\nb,1,5\na,2,3\na,1,1", column="x", count_column="n", by="g")
    wide = die("g,1,2\nb,5,\na,1,3", count_columns=["1", "2"], by="g")
    for reading in (long, wide):
        assert {g: d.counts for g, d in reading.problem.items()} == {"a": (1, 3), "b": (5, 0)}
        assert "9 observations of 2 values, in 2 groups by g" in repr(reading)
        assert reading.to_dict()["counts"] == [[5, 0], [1, 3]]
    assert "1 blank count as 0" in wide.summary


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no data"),
        ("a,w\n", {"column": "w"}, "no rows"),
        ("a,w\n1,\n", {"column": "w"}, "every row has a blank"),
        ("w\nNone\nyes\nno\nno\nyes", {"column": "w"}, "'None' on line 2 joins.*missing="),
        ("w\nwon\nlost\nwon\nlost", {"success": "won"}, "'w' on line 1.* header"),
        ("2\n2\n1\n0", {}, "'2' on line 1 joins '1' and '0'"),
        ("w\nwon\nlost", {"column": "w"}, "success="),
        ("w\nwon\nlost", {"column": "w", "success": "win"}, "'win' is not among"),
        ("a,w\n1,0", {}, "column=.*'a', 'w'"),
        ("Title\n\na;w\n1;0\n2;1", {"column": "x"}, "no column 'x'; the columns are 'a', 'w'"),
        ("a,w\n1,no\n2,yes\n3,no", {"column": "yes"}, "no column 'yes'; the columns are 'a', 'w'"),
        ("w\nH\nH\nT\nH", {"column": "T"}, "no column 'T'; the columns are 'w'"),
        ("w,w\n1,0", {"column": "w"}, "2 columns are named"),
        ("a,w\n1,0", {"column": "w", "by": "w"}, "cannot be both"),
        ("y,n\n12,10", GROUPS, "line 2: 12 heads cannot come from 10"),
        ("y,n\n1,9\n7.9,10", GROUPS, "line 3, column 'y': '7.9' is not a whole"),
        ("y,n\n-1,10", GROUPS, "'-1' is negative"),
        ("y,n\nmany,10", GROUPS, "'many' is not a count"),
        ("y,n\n1,1e99", GROUPS, "past the limit"),
        ("y,n\n1,1.200", GROUPS, "thousands separator"),
        ("y;n\n1;1,200", GROUPS, "thousands separator"),
        ("y,n\n1,1,200", GROUPS, "line 2 has 3 cells"),
        ("y,n\n1,1.23E+11", GROUPS, "rounded by a spreadsheet"),
        ("g,y,n\na,1,4\nTotal,3,9", GROUPS, "not exactly the sum"),
        ("y,n\n1,10\n2,20\n3,15\n6,45", GROUPS, "line 5 looks like a total"),
        ("g,y,n\na,1,4\n\nA stray note\nb,2,5", GROUPS, "line 4 has 1 cell"),
        ("g,y,n\na,1,4\n\nb c,2", GROUPS, "line 4 has 2 cells"),
        ("g,w\na,1\nb,0\nTotal,1", {"column": "w"}, "line 4 .*looks like a total"),
        ("y,n\n1,2", {"heads_column": "y"}, "one of tails_column="),
        ("y,n\n1,2", {"trials_column": "n"}, "needs heads_column="),
        ("y,n\n1,2", {**GROUPS, "success": 1}, "does not go with"),
        ("1\n0", {"pooling": "partial"}, "needs groups"),
        ("1\n0", {"blank": "no"}, "blank= must be one of"),
        ("1\n0", {"success": 1, "missing": [1]}, "'1' is given as a value"),
        ("w,n\n1,2", {"column": "w", "count_column": "n", "ordered": True}, "loses the order"),
        ("1\n0", {"running_totals": True}, "needs columns of counts"),
        ("1,0", {}, "cannot tell how to divide"),
        ("1\n0", {"sheet": "a"}, "not a workbook"),
    ],
)
def test_coins_that_are_refused(text, options, message):
    with pytest.raises(ValueError, match=message):
        coin(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1\n7\n2", {"faces": 6}, "'7' on line 2 is not a face from 1 to 6"),
        ("3\n3", {}, "only face"),
        ("x\nRed\nred\nblue", {"column": "x"}, "differ only in letter case"),
        ("colour\nred\nblue\nred", {}, "'colour' comes first and never again"),
        ("1\n#paused\n2", {}, "looks like a comment"),
        ("1\n2\n1\nRolled by Ann", {}, "line 4 .*looks like a footnote"),
        ("x,y\na,1\nb,1\n,\nBy: Ann,\nMay,", {"column": "x"}, "line 5 .*looks like a footnote"),
        ("1 2 3\n4 5\n6", {}, "several values"),
        ("1,5\n2,7\n3,1", {}, "column="),
        ("\n".join(map(str, range(10_001))), {}, "limit of 10,000 faces"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_dice_that_are_refused(text, options, message):
    with pytest.raises(ValueError, match=message):
        die(text, **options)
