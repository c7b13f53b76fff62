"""The exact commands: what they read, print and write."""

import csv
import math
import shlex
from pathlib import Path

import click
import pytest
from cli_support import COIN, answer, run, strict, words, write_tables
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import obverse as ob
from obverse.cli.app import obverse


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "data",
    [
        "--heads 7 --tails 3",
        "--heads 7.0 --trials 1e1",
        "--flips HHTHHHTHTH",
        "--flips '11011 10101'",
        "--flips y,y,n,y,y,y,n,y,n,y",
        "--flips 'yes yes no yes yes yes no yes no yes'",
        "--flips WWLWWWLWLW --success W",
        "- --heads-column h --trials-column n",
    ],
)
def test_every_way_to_state_a_coin(data):
    found = answer(f"solve coin {data}", stdin="h,n\n7,10\n")
    assert (found["heads"], found["tails"], found["prior"]) == (7, 3, "uniform")
    assert found["mean"] == approx(2 / 3)
    assert found["std"] == approx(math.sqrt(8 * 4 / (12**2 * 13)))
    assert found["log_evidence"] == approx(-math.log(11))


@pytest.mark.parametrize(
    ("data", "faces", "counts"),
    [
        ("--counts 727,583,137", "1 2 3", [727, 583, 137]),
        ("--counts 3,4 --faces b,a", "b a", [3, 4]),
        ("--counts b=3,a=4", "b a", [3, 4]),
        ("--counts b=3,a=4 --faces c", "b a c", [3, 4, 0]),
        ("--counts b=3,a=4 --faces a,c,b", "a c b", [4, 0, 3]),
        ("--counts 3=5 --faces 3", "1 2 3", [0, 0, 5]),
        ("--counts '\"x,y=1\",z=2'", "x,y z", [1, 2]),
        ("--rolls 10,2,2.0", "2 10", [2, 1]),
        ("--rolls '3 1 3' --faces 4", "1 2 3 4", [1, 0, 2, 0]),
        ("--rolls 3,1,3 --faces 2,7", "1 2 3 7", [1, 0, 2, 0]),
        ("rolls.txt", "1 2 3 6 10", [1, 1, 1, 2, 1]),
        ("survey.csv --column answer", "None Some Lots", [2, 2, 1]),
    ],
)
def test_every_way_to_state_a_die(data, faces, counts):
    found = answer(f"solve die {data}")
    assert (found["faces"], found["counts"]) == (faces.split(), counts)
    assert found["mean"] == approx([(n + 1) / (sum(counts) + len(counts)) for n in counts])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**9), st.integers(0, 10**9), st.sampled_from(",_"))
def test_a_thousands_separator_is_read_rightly_or_refused(heads, tails, mark):
    result = run(f"solve coin --heads {heads:{mark}} --tails {tails:{mark}} --json")
    if result.exit_code:
        assert (result.exit_code, mark) == (2, ",")
    else:
        assert [strict(result.stdout)[key] for key in ("heads", "tails")] == [heads, tails]


@pytest.mark.parametrize(
    "data",
    [
        "--heads 80,120 --tails 920,880 --names a,b",
        "--heads 80,120 --tails 920,880 --pooling none",
        "--heads '80, 120' --tails '920, 880'",
        "--heads 80,120 --trials 1000,1000",
    ],
)
def test_groups_that_look_like_thousands_can_be_stated(data):
    found = answer(f"compare coin {data} --no-sampling --prior fair")
    assert (found["heads"], found["tails"]) == ([80, 120], [920, 880])


def test_published_interval_and_its_mass():
    births = "solve coin --heads 437 --trials 980 --prior 'beta(97, 103)'"
    assert answer(births)["eti"] == approx([0.424, 0.481], abs=5e-4)
    assert "Prior: beta(97, 103)" in run(births).stdout
    assert answer("solve coin --flips HHH --mass 0.5")["hdi"] == approx([0.5**0.25, 1])


def test_extreme_figures_reach_strict_json():
    found = answer("solve coin --heads 2000 --tails 0")
    assert found["log_bayes_factor_against_fair"] == approx(1378.692959)
    nothing = answer(f"solve {COIN} --prior 'point(0)'")
    assert (nothing["log_evidence"], nothing["evidence_is_zero"]) == (None, True)


def test_a_file_says_what_was_read():
    line = "solve coin visits.csv --column converted --by variant"
    result, found = run(line), answer(line)
    assert "Read 5 rows from visits.csv" in result.stdout
    assert "Left out 1 row with a blank" in words(result.stdout)
    assert not result.stderr
    assert dict(zip(found["names"], found["heads"], strict=True)) == {"old": 1, "new": 2}
    assert found["reading"]["blanks"] == 1


@pytest.mark.slow
def test_best_and_lowest():
    arms = "solve coin --heads 0,1 --tails 1,0"
    assert answer(arms)["p_best"] == approx([1 / 6, 5 / 6])
    assert answer(f"{arms} --lowest")["p_best"] == approx([5 / 6, 1 / 6])
    many = ",".join(["1"] * 1001)
    assert answer(f"solve coin --heads {many} --tails {many} --rank")["p_best"][0] == approx(
        1 / 1001
    )


def test_dice_by_group_are_lists_beside_names():
    found = answer("solve die survey.csv --column answer --by region --output t.csv")
    assert (found["names"], found["faces"]) == (["n", "s"], ["None", "Some", "Lots"])
    assert found["counts"] == [[1, 2, 0], [1, 0, 1]]
    assert found["mean"][1] == approx([0.4, 0.2, 0.4])
    assert [row["group"] for row in rows("t.csv")] == list("nnnsss")


def test_of_many_dice_only_the_first_are_printed(monkeypatch):
    monkeypatch.setattr("obverse.cli.reply.MAX_PRINTED", 1)
    text = run("solve die survey.csv --column answer --by region --output t.csv").stdout
    assert ("== n ==" in text, "== s ==" in text, "... and 1 more" in text) == (True, False, True)
    assert len(rows("t.csv")) == 6


def test_further_figures():
    found = answer("solve coin --heads 0 --tails 10 --prior 'beta(3, 27)' --predict 20")
    assert sum(found["predictive"]["pmf"][2:]) == approx(0.4177, abs=5e-5)
    poll = answer("solve die --counts a=727,b=583,c=137 --likeliest --greater b,a --predict 1450")
    assert poll["p_likeliest"] == approx([0.99996566, 0.00003434, 0], abs=1e-8)
    assert poll["p_greater"] == approx(0.00003434, abs=1e-8)
    assert poll["predictive"]["mean"] == approx([728, 584, 138])


@pytest.mark.parametrize(
    ("options", "names", "said"),
    [
        ("", {"fair", "uniform"}, "fair is compared with uniform"),
        ("--prior 'b=beta(mean=0.5, strength=2)'", {"b", "fair"}, "compared with fair"),
        ("--prior 'point(0.5)'", {"point(0.5)", "uniform"}, "compared with uniform"),
        ("--prior fair --prior 'beta(1, 1)'", {"fair", "beta(1, 1)"}, ""),
    ],
)
def test_compare_says_what_it_chose(options, names, said):
    line = f"compare coin --heads 20 --tails 40 --no-sampling {options}"
    found = answer(line)
    assert {model["name"] for model in found["models"]} == names
    assert found["models"][1]["probability"] == approx(0.181526448024068)  # JASP's figure
    assert said in run(line).stderr


@pytest.mark.parametrize("odds", ["9:1", "9,1", "uniform=1,fair=9"])
def test_prior_odds(odds):
    best = answer(f"compare coin --heads 20 --tails 40 --no-sampling --odds {odds}")["models"][0]
    fair = 9 * 0.181526448024068
    assert (best["name"], best["probability"]) == ("fair", approx(fair / (fair + 0.818473551976)))


def test_compare_poolings():
    line = "compare coin --heads 1,0 --tails 0,1 --no-sampling"
    evidence = {m["name"]: math.exp(m["log_evidence"]) for m in answer(line)["models"]}
    assert evidence == approx({"none": 1 / 4, "partial": 1 / 6, "complete": 1 / 6})
    crossed = answer(f"{line} --prior uniform --prior j=jeffreys --pooling none --pooling complete")
    assert {"j, none", "uniform, complete"} < {model["name"] for model in crossed["models"]}


@pytest.mark.parametrize(
    ("data", "means"),
    [
        ("coin --flips HHTH", [2 / 3, 3 / 4, 3 / 5, 4 / 6]),
        ("coin --flips a,a,b,a --success b --every 2", [1 / 4, 2 / 6]),
        ("coin --heads 1,3 --trials 2,4", [2 / 4, 5 / 8]),
        ("coin visits.csv --column converted", [2 / 3, 2 / 4, 2 / 5, 3 / 6, 4 / 7]),
        ("coin rats.csv --heads-column y --trials-column K", [1 / 22, 5 / 41, 14 / 65]),
    ],
)
def test_sequence_of_a_coin(data, means):
    assert answer(f"sequence {data}")["mean"] == approx(means)


@pytest.mark.parametrize("data", ["--rolls 3,1", "-"])
def test_sequence_of_a_die(data):
    found = answer(f"sequence die {data} --faces 3", stdin="3\n1\n")
    assert found["mean"] == [approx([1 / 4, 1 / 4, 2 / 4]), approx([2 / 5, 1 / 5, 2 / 5])]


def test_sensitivity():
    found = answer("sensitivity coin --heads 140 --tails 110 --strengths 2,100")
    assert found["mean"] == approx([141 / 252, 190 / 350])
    itself = answer(f"sensitivity {COIN} --strengths 2 --against uniform")
    assert itself["log_bayes_factor"] == approx([0])


def test_labels_stay_text():
    result = run("solve die --counts '=1+1=3,[red]\x1b[2J=4' --csv t.csv")
    assert "[red]\\x1b[2J" in result.stdout
    assert rows("t.csv")[0]["face"] == "'=1+1"
    assert result.stderr == "Wrote t.csv.\n"


def test_a_table_on_standard_output_replaces_the_text(capfd):
    result = run("solve die --counts a=3,b=4 --output -")
    lines = (result.stdout + capfd.readouterr().out).splitlines()
    assert [line.split(",")[0] for line in lines] == ["face", "a", "b"]


@pytest.mark.slow
def test_plot_and_report():
    line = "solve die --counts '<b>=3,x=4' --likeliest --predict 3 --plot p.png --report r.html"
    assert run(line).exit_code == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<b>=3" not in page
    assert all(part in page for part in ("obverse solve die", "P(likeliest)", "next 3 rolls"))


def test_a_question_lists_its_kinds_with_an_example_of_each():
    shown = run("check --help").stdout
    assert all(f"obverse check {kind} " in shown for kind in ("coin", "die", "rate", "model"))
    assert run("").exit_code == 2


def test_version():
    assert run("--version").stdout == f"obverse {ob.__version__}\n"


COMMANDS = [
    (name, kind) for name, question in obverse.commands.items() for kind in question.commands
]


@pytest.mark.parametrize(("name", "kind"), COMMANDS)
def test_the_examples_in_the_help_work(name, kind):
    command, shown = obverse.commands[name].commands[kind], run(f"{name} {kind} --help").stdout
    examples = shown.partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        line = example.strip().removeprefix(f"obverse {name} {kind} ")
        if name in ("solve", "sequence", "sensitivity", "plan") and kind != "model":
            unpictured = line.partition(" --plot")[0].partition(" --report")[0]
            assert run(f"{name} {kind} {unpictured}").exit_code == 0
        else:
            command.parse_args(click.Context(command), shlex.split(line))


def test_the_manual_names_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = [obverse.commands[name].commands[kind] for name, kind in COMMANDS]
    options = {w for command in commands for p in command.params for w in p.opts if "--" in w}
    assert not {option for option in options if f"`{option}" not in manual}
