"""The options that choose files, rows and dates."""

import json
from pathlib import Path

import pytest
from cli_support import run

COUNTS = "--heads-column k --trials-column n --by arm"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = "day,metric,arm,n,k\n"
    for name, day, size in [("a.csv", "24/03/31", 100), ("b.csv", "24/04/01", 80)]:
        rows = [f"cart,a,{size},30", "cart,b,90,33", f"buy,a,{size},10", "buy,b,90,14"]
        (tmp_path / name).write_text(header + "".join(f"{day},{row}\n" for row in rows))


def test_rows_are_chosen_from_several_files():
    result = run(f"solve coin a.csv b.csv {COUNTS} --where metric=buy --json")
    reading = json.loads(result.stdout)["reading"]
    assert (reading["source"], reading["rows"]) == ("a.csv and b.csv", 4)
    result = run(f"solve coin *.csv {COUNTS} --where metric=buy --where arm=a --where arm=b")
    assert "48 of 360" in result.stdout


def test_dates_in_a_stated_format():
    command = f"sequence coin b.csv a.csv {COUNTS} --where metric=buy --date-column day"
    assert "--date-format" in run(command).stderr
    assert run(f"{command} --date-format %y/%m/%d --csv path.csv").exit_code == 0
    steps = Path("path.csv").read_text().splitlines()[1:]
    assert [step[:14] for step in steps] == ["2024-03-31,190", "2024-04-01,360"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"solve coin a.csv {COUNTS}", "with --where, as in metric=cart"),
        (f"solve coin a.csv {COUNTS} --where metric", "not of the form COLUMN=VALUE"),
        (f"solve coin a.csv b.csv {COUNTS} --csv b.csv", "b.csv"),
        ("solve coin --heads 1 --tails 2 --where a=b", "--where needs a FILE"),
        (f"sequence coin a.csv {COUNTS} --date-format %Y", "needs --date-column"),
        ("solve model a.py:x b.py:y", "name one model"),
    ],
)
def test_mistakes(command, message):
    result = run(command)
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
