"""A segment that lacks data leaves the others answered."""

import csv
from pathlib import Path

import pytest
from cli_support import answer, run, words

TABLE = (
    "arm,site,ev,py\na,x,12,400\nb,x,25,450\na,y,5,100\na,z,0,0\nb,z,0,0\nb,w,7,130\na,w,4,120\n"
)
LINE = "solve rate t.csv --events-column ev --exposure-column py --by arm --by site"
POOLINGS = "--pooling none --pooling complete --no-sampling"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)


@pytest.mark.parametrize("options", ["", "--lowest --baseline b --predict 10 --order a,b"])
def test_under_jeffreys_prior_the_other_segments_are_answered(options):
    segments = {each["segment"]: each for each in answer(f"{LINE} {options}")["segments"]}
    assert segments["x"]["mean"] == pytest.approx([12.5 / 400, 25.5 / 450])
    assert segments["y"]["mean"] == [pytest.approx(5.5 / 100), None]
    assert segments["z"]["eti"] == [None, None]
    assert segments["y"]["notes"][-1].endswith("no posterior under an improper prior: b.")


def test_each_segments_figures_stay_in_its_own_rows():
    assert "b 0 no data none" in words(run(f"{LINE} --output o.csv").stdout)
    rows = list(csv.DictReader(Path("o.csv").read_text().splitlines()))
    ranked = {row["segment"] for row in rows if row["p_best"]}
    assert ranked == {"All segments together", "x", "w"}
    assert [row["has_data"] == "True" for row in rows] == [
        float(row["exposure"]) > 0 for row in rows
    ]


@pytest.mark.slow
def test_and_they_are_drawn():
    assert run(f"{LINE} --baseline b --report r.html").exit_code == 0
    assert "no posterior to draw" in Path("r.html").read_text()


def test_segments_that_differ_are_not_overdispersion():
    Path("d.csv").write_text("arm,os,n,k\na,x,5000,100\na,y,5000,300\nb,x,5000,130\nb,y,5000,360\n")
    line = "coin d.csv --heads-column k --trials-column n --by arm"
    assert "overdispersion" not in answer(f"solve {line} --by os")
    assert "Bayes factors are too sure" in words(run(f"compare {line} {POOLINGS}").stdout)
