"""Bad input gets one line that names the value, and status 2. Nothing is ignored or overwritten."""

import os
import re
from pathlib import Path

import pytest
from cli_support import COIN, TABLES, run, write_tables

GROUPS = "coin --heads 1,2 --tails 3,4"
DICE = "die survey.csv --column answer --by region"
VISITS = "coin visits.csv --column converted"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)


BAD_VALUES = [
    ("solve coin --heads 7.9 --tails 3", "'7.9'"),
    ("solve coin --heads -1 --tails 3", "'-1' is negative"),
    ("solve coin --heads nan --tails 3", "'nan'"),
    ("solve coin --heads 1e14 --tails 3", "limit"),
    ("solve coin --heads 12 --trials 10", "12 heads"),
    ("solve coin --heads 1,nan --tails 3,4", "'nan'"),
    ("solve coin --heads 1,2,3 --tails 3,4", "--heads has 3"),
    ("solve coin --heads 5,067 --tails 4,933", "'5,067'"),
    ("solve coin --heads 5,067 --tails 4,933 --names a,b", "'5,067'"),
    ("solve coin --heads 1,200 --tails 1,300", "write 1200"),
    ("solve coin --heads 1,200 --tails 800", "write 1200"),
    ("solve coin --heads 1.000 --tails 8", "'1.000'"),
    ("solve coin --heads '80 120' --tails 8", "'80 120'"),
    ("solve coin --flips a,b", "['a', 'b']"),
    ("solve die --counts '3,246, 3,449'", "thousands"),
    ("solve die --counts 1,000,2,000", "thousands"),
    ("solve die --counts 1,,2", "'1,,2'"),
    ("solve die --counts a=1,a=2", "'a' is named twice"),
    ("solve die --counts a=1,200,b=3", "'200'"),
    ("solve die --counts 1,2 --faces 6", "6"),
    ("solve die --rolls 1,7 --faces 6", "'7'"),
    ("solve die --rolls 31662", "'31662'"),
    ("solve die --counts 1,2 --greater 1,9", "'9'"),
    ("solve die --counts 1,2,3,4 --prior 'logisticnormal(0, 1)'", "no exact answer"),
    (f"solve {COIN} --prior 'beta(-1, 2)'", "-1"),
    (f"solve {COIN} --prior 'print(1)'", "'print'"),
    (f"solve {COIN} --mass 95", "95"),
    (f"solve {GROUPS} --pooling some", "'some'"),
    ("solve rate --events 3 --predict 0", "--predict: the exposure must be positive"),
    ("sensitivity rate --events 3 --prior 'lognormal(0, 45)'", "--against is needed"),
    ("solve rate visits.csv", "--events-column"),
    ("solve coin missing.csv", "missing.csv"),
    ("solve coin 'a\x1b[2J\n.csv'", "a\\x1b[2J\\n.csv"),
    ("solve coin visits.csv --column won", "'variant', 'converted'"),
    (f"check {COIN} --seed -1", "'-1'"),
    (f"check {COIN} --samples missing.nc", "missing.nc"),
    (f"compare {COIN} --odds 1,2,3", "['fair', 'uniform']"),
    (f"compare {COIN} --prior a=fair --prior a=uniform", "'a'"),
    (f"calibrate {COIN} --sampler draw", "'draw'"),
    (f"calibrate {COIN} --sampler os:sep", "not a function"),
    (f"sensitivity {GROUPS}", "2 groups"),
    (f"sensitivity {COIN} --mass 2", "--mass"),
    (f"sensitivity {COIN} --strengths 0", "--strengths must"),
    (f"compare {COIN} --odds -1:2 --no-sampling", "each of --odds must"),
    (f"check {COIN} --draws 0", "--draws must"),
    (f"check {COIN} --claim uniform --log-evidence nan", "--log-evidence must"),
    (f"check {COIN} --samples rats.csv", "with --var-name"),
]
BAD_COMBINATIONS = [
    ("slove", "'slove'"),
    ("plan die", "After 'obverse plan' comes one of: coin."),
    ("solve die --counts 1 2 3", "no file '2': data follow an option, with commas"),
    (f"solve {COIN} --json out.json", "write '> out.json'"),
    ("solve coin rats.csv --heads y --trials K", "name its column with --heads-column"),
    ("solve model os:nothing", "os defines no 'nothing'"),
    ("solve --heads 7", "'obverse solve coin'"),
    ("solve coin", "no data"),
    ("solve coin --heads", "'--heads'"),
    ("solve coin --heads 7", "--tails"),
    ("sequence die", "--rolls"),
    (f"solve {COIN} --trials 10", "--trials 10"),
    (f"solve {COIN} --prior fair --prior uniform", "'fair' and 'uniform'"),
    (f"solve {COIN} --flips HT", "--flips"),
    (f"solve {COIN} visits.csv", "'visits.csv'"),
    (f"solve {COIN} --column a", "--column"),
    (f"solve {COIN} --success a", "--success"),
    (f"solve {COIN} --pooling partial", "--pooling"),
    (f"solve {COIN} --lowest", "--lowest"),
    (f"solve {COIN} --seed 1", "--seed"),
    (f"solve {GROUPS} --rho-prior uniform", "--rho-prior"),
    (f"solve {GROUPS} --pooling complete --lowest", "--lowest"),
    (f"solve {VISITS} --tails-column n", "--tails-column needs --heads-column"),
    ("solve die --counts 1,2 --rolls 1,2", "--rolls"),
    (f"check --seed 0 {COIN}", "--seed"),
    (f"check {COIN} --log-evidence-se 1", "needs --log-evidence"),
    ("solve rate --exposure 3", "--events"),
    ("solve rate --events 1,200", "write 1200"),
    ("solve rate --events 1 --prior uniform", "'uniform'"),
    ("compare rate --events 1 --prior 'gamma(1, 1)'", "--prior twice"),
    ("compare rate --events 1 --prior jeffreys --prior 'gamma(1, 1)' --no-sampling", "improper"),
    ("check model", "FILE.py:name"),
    ("check model os:sep", "not a pm.Model"),
    ("plan coin --power 0.8", "--rates"),
    ("plan coin --trials 1,200", "write 1200"),
    ("plan coin --trials 20 --power 0.8", "--power"),
    (f"solve {COIN} --baseline a", "--baseline"),
    (f"solve {COIN} --order 1,2", "--order"),
    (f"solve {GROUPS} --baseline a", "'a'"),
    (f"solve {GROUPS} --prior a=uniform", "'a'"),
    (f"solve {VISITS} --by a --by b --by c", "--by"),
    (f"solve {VISITS} --running-totals --no-running-totals", "--running-totals"),
    (f"check {COIN} --var-name p", "--samples"),
    (f"check {COIN} --claim uniform --draws 9", "--draws"),
    (f"check {COIN} --claim uniform --alpha 0.1", "--alpha"),
    (f"check {GROUPS} --claim uniform", "each of the 2 groups"),
    (f"check {GROUPS} --pooling partial --claim uniform", "--claim cannot"),
    (f"check {DICE} --claim uniform", "--claim"),
    ("check die --counts 1,2 --jobs 2", "--jobs"),
    ("check coin --samples d.nc visits.csv --column converted", "before --samples"),
    ("check coin - --samples -", "only once"),
    (f"sample {DICE} --output d.nc", "--output"),
    (f"sample {COIN} --posterior-predictive", "--output"),
    (f"compare {COIN} --no-sampling --seed 1", "--seed"),
    (f"compare {GROUPS} --prior jeffreys --rho-prior uniform", "--rho-prior"),
    (f"calibrate {COIN} --sampler a:b --draws 9", "--draws"),
]
BAD_DESTINATIONS = [
    (f"sample {COIN} --output missing/d.nc", "no folder"),
    (f"sample {COIN} --output d.csv", "would hold NetCDF"),
    (f"solve {COIN} --output .", "folder"),
    (f"solve {COIN} --output --json", "missing before --json"),
    ("solve model mine.py:model --output mine.py", "an input"),
    (f"solve {COIN} --output t.xlsx", "would hold CSV"),
    (f"solve {COIN} --output t --report ./t", "--output"),
    (f"solve {COIN} --output - --json", "--json"),
    (f"solve {COIN} --output t.csv --plot p.txt", "p.txt"),
    (f"solve {COIN} --prior 'point(0)' --output rats.csv", "no posterior"),
    (f"solve {VISITS} --output ./visits.csv", "an input"),
    (f"check {COIN} --samples 'r*.csv' --output rats.csv", "an input"),
    (f"calibrate {COIN} --sampler mine.py:draw --output mine.py", "an input"),
]


@pytest.mark.parametrize(("line", "named"), BAD_VALUES + BAD_COMBINATIONS + BAD_DESTINATIONS)
def test_refusal(line, named):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    [message] = result.stderr.splitlines()
    assert message.startswith("Error: ")
    assert named in message
    assert not re.search(r"_(odds|name|column|evidence)|in Python", message)
    assert {path.name: path.read_text() for path in Path().iterdir()} == TABLES


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_by_any_name(link):
    link("visits.csv", "other.csv")
    assert "an input" in run(f"solve {VISITS} --output other.csv").stderr


@pytest.mark.parametrize("failure", [KeyError("x"), SystemExit(0), SystemExit(1), MemoryError()])
def test_a_crash_is_never_a_verdict(monkeypatch, failure):
    def crash(problem):
        raise failure

    monkeypatch.setattr("obverse.analytic.solve", crash)
    result = run(f"solve {COIN}")
    assert result.exit_code == 70
    assert type(failure).__name__ in result.stderr
    assert "Traceback" not in result.stderr
