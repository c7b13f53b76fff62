"""A reading keeps the rows that it added up, and the file's names for the outcomes."""

from io import StringIO

from obverse import read_coin, read_die, read_rate


def test_rows_are_kept_by_group_and_segment_without_totals():
    text = "arm,os,n,k\n2,x,100,10\n1,x,200,30\n2,y,110,15\n1,y,90,\nTotal,,500,55\n"
    options = {"heads_column": "k", "trials_column": "n", "by": ["arm", "os"]}
    reading = read_coin(StringIO(text), **options)
    assert reading.problem.names == ("1", "2")
    assert reading.row_counts.counts.tolist() == [[10, 90], [30, 170], [15, 95]]
    assert reading.row_counts.groups.tolist() == [1, 0, 1]
    assert reading.segment_row_counts["y"].counts.tolist() == [[15, 95]]


def test_rows_of_a_rate_and_of_a_die():
    rate = read_rate(StringIO("falls\n3\n1\n7\n"), events_column="falls")
    assert rate.row_counts.counts.tolist() == [[3, 1], [1, 1], [7, 1]]
    text = StringIO("g,a,b\nx,1,2\nx,5,4\n")
    die = read_die(text, count_columns=["a", "b"], faces=["b", "c", "a"], by="g")
    assert die.row_counts.counts.tolist() == [[2, 0, 1], [4, 0, 5]]


def test_both_outcomes_are_named():
    reading = read_coin(StringIO("fate\nlived\ndied\nlived\n"), column="fate", success="died")
    assert (reading.success, reading.failure, reading.row_counts) == ("died", "lived", None)
