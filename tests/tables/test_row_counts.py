"""A problem keeps the rows that were added up into it, and the table's words."""

from dataclasses import replace
from io import StringIO

import pytest

from obverse import Coins, read_coin, read_die, read_rate, sequence


def test_rows_are_kept_by_group_and_segment_without_totals():
    text = "arm,os,n,k\n2,x,100,10\n1,x,200,30\n2,y,110,15\n1,y,90,\nTotal,,500,55\n"
    options = {"heads_column": "k", "trials_column": "n", "by": ["arm", "os"]}
    reading = read_coin(StringIO(text), **options)
    assert reading.problem == Coins([30, 25], [170, 185])
    assert reading.problem.rows.counts.tolist() == [[10, 90], [30, 170], [15, 95]]
    assert reading.problem.rows.groups.tolist() == [1, 0, 1]
    assert reading.problem.rows.segments.tolist() == [0, 0, 1]
    assert reading.segments["y"].rows.counts.tolist() == [[15, 95]]


def test_raw_rows_are_gathered_by_date():
    table = StringIO("arm,day,won\na,2024-05-01,1\na,2024-05-01,0\na,2024-05-02,1\nb,2024-05-02,0")
    reading = read_coin(table, column="won", by="arm", date_column="day")
    assert reading.problem.rows.counts.tolist() == [[1, 1], [1, 0], [0, 1]]
    assert sequence(**reading.series).problem.describe_data().startswith("won: 2 of 4 trials")


def test_rows_go_with_their_counts():
    table = StringIO("ward,falls\na,3\na,1\nb,7\n")
    rates = read_rate(table, events_column="falls", by="ward").problem
    assert replace(rates, prior="gamma(1, 1)").rows.counts.tolist() == [[3, 1], [1, 1], [7, 1]]
    assert rates.with_counts([5, 7]).rows is None
    assert rates.select([0]).rows is None


@pytest.mark.parametrize(
    ("read", "text", "options", "sentence"),
    [
        (read_coin, "converted/1/0/0", {}, "1 of 3 converted."),
        (read_coin, "won/yes/no/no", {}, "won: 1 of 3 trials."),
        (read_coin, "won/yes/no/no", {"success": "no"}, "won = no: 2 of 3 trials."),
        (read_coin, "fate/lived/died/lived", {"column": "fate", "success": "died"}, "1 of 3 died."),
        (read_coin, "flip/H/T/T", {}, "Coin: 1 head and 2 tails."),
        (
            read_coin,
            "page,orders,visitors/a,202,4000/b,245,4000",
            {"heads_column": "orders", "trials_column": "visitors", "by": "page"},
            "orders: 447 of 8,000 visitors, in 2 groups by page.",
        ),
        (
            read_rate,
            "falls,days/3,120.5/1,80",
            {"events_column": "falls", "exposure_column": "days"},
            "falls: 4 in 200.5 days.",
        ),
        (read_die, "pet/cat/dog/cat", {"column": "pet"}, "pet: 3 observations of 2 values."),
    ],
)
def test_the_data_are_described_in_the_tables_words(read, text, options, sentence):
    assert read(StringIO(text.replace("/", "\n")), **options).problem.describe_data() == sentence
