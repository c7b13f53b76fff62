"""Experiments, tables, rates and plans from the command line, against independent figures."""

import math
from pathlib import Path

import pytest
from cli_support import COIN, answer, run, words, write_tables
from pytest import approx

MENDEL = "kind,n\nround yellow,315\nwrinkled yellow,101\nround green,108\nwrinkled green,32\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)


def log_factor(line):
    """The log Bayes factor of a comparison's first model over its second."""
    first, second = answer(f"compare {line} --no-sampling")["models"]
    return first["log_evidence"] - second["log_evidence"]


@pytest.mark.parametrize(
    "null", ["--prior 'point(9/16, 3/16, 3/16, 1/16)'", "--prior 'ratio(9, 3, 3, 1)'"]
)
def test_a_lone_point_meets_uniform_in_the_order_of_the_file(null):
    Path("peas.csv").write_text(MENDEL)
    factor = log_factor(f"die peas.csv --column kind --count-column n {null}")
    assert math.exp(factor) == approx(3245.63, abs=0.01)


def test_a_lone_point_for_a_coin_meets_uniform():
    exact = math.comb(10, 7) * 0.75**7 * 0.25**3 * 11
    assert math.exp(log_factor(f"{COIN} --prior 'point(0.75)'")) == approx(exact)


def test_a_null_from_a_column_of_expected_counts():
    Path("peas.csv").write_text(
        "kind,n,e\nry,315,312.75\nwy,101,104.25\nrg,108,104.25\nwg,32,34.75"
    )
    factor = log_factor("die peas.csv --column kind --count-column n --expected-column e")
    assert math.exp(factor) == approx(3245.63, abs=0.01)


def test_benford():
    assert log_factor("die --counts 32,17,11,10,8,7,5,6,4 --prior benford") == approx(11.193164)


@pytest.mark.parametrize(
    "line",
    [
        "solve die survey.csv --column answer --prior 'dirichlet(1, 2, 3)'",
        "compare die survey.csv --column answer --prior 'ratio(1, 2, 3)' --no-sampling",
        "compare die survey.csv --column answer --by region --prior 'ratio(1, 2, 3)' --no-sampling",
        "sequence die survey.csv --column answer --against 'ratio(1, 2, 3)'",
        "check die survey.csv --column answer --claim 'dirichlet(3, 3, 2)'",
        "solve die --rolls a,b,c --prior 'dirichlet(1, 2, 3)'",
        "solve die --rolls a,b --faces c --prior 'dirichlet(1, 2, 3)'",
    ],
)
def test_a_prior_by_position_needs_an_order(line):
    result = run(line)
    assert result.exit_code == 2
    assert "--faces" in result.stderr


def test_association_in_a_table():
    Path("t.csv").write_text("region,x,y,z\nn,12,7,3\ns,5,9,11\n")
    line = "die t.csv --count-columns x,y,z --by region --pooling none --pooling complete"
    assert log_factor(line) == approx(1.944231)


def test_a_missing_code_among_typed_rolls_is_left_out():
    found = answer("solve die --rolls 3,1,NA,6")
    assert (found["faces"], found["counts"]) == (["1", "3", "6"], [1, 1, 1])
    assert found["notes"] == ["Left out 1 missing value of --rolls."]
    assert answer("solve die --rolls NA,EU --faces EU,NA")["counts"] == [1, 1]


@pytest.mark.parametrize(
    "priors",
    [
        "--prior new=uniform --prior 'control=beta(11, 32)'",
        "--prior '{new: uniform, control: beta(11, 32)}'",
    ],
)
def test_a_prior_for_each_group(priors):
    found = answer(f"solve coin --heads 4,14 --trials 20,40 --names control,new {priors}")
    assert found["p_best"][1] == approx(0.906556, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (f"{COIN}", "coin --heads 1 --tails 5", "coin --heads 8 --tails 8"),
        ("die --counts 1,2,3", "die --counts 4,0,1", "die --counts 5,2,4"),
        ("rate --events 9 --exposure 3", "rate --events 2", "rate --events 11 --exposure 4"),
        (
            "coin --heads 1,2 --tails 3,4",
            "coin --heads 5,0 --tails 1,1",
            "coin --heads 6,2 --tails 4,5",
        ),
    ],
)
def test_the_posterior_of_one_run_is_the_prior_of_the_next(first, second, both):
    posterior = answer(f"solve {first}")["posterior"]
    stepwise = answer(f'solve {second} --prior "{posterior}"')
    assert stepwise["mean"] == approx(answer(f"solve {both}")["mean"])


def test_an_experiment_opens_with_its_title_its_warning_and_its_sentence():
    Path("ab.csv").write_text("arm,n,k\nnew,10800,650\nold,10000,500\n")
    line = "solve coin ab.csv --heads-column k --trials-column n --by arm --baseline old"
    title, warning, headline, *_ = run(f"{line} --split 50,50 --title Checkout").stdout.split(
        "\n\n"
    )
    assert title == "Checkout"
    assert "mismatch" in warning.lower()
    assert "new" in headline
    assert "old" in headline
    assert "mismatch" not in run(f"{line} --split old=100,new=108").stdout.split("\n\n")[0].lower()


@pytest.mark.slow
def test_a_second_by_answers_within_each_segment():
    rows = "arm,ward,k,n\na,x,53,467\nb,x,11,48\na,y,0,16\nb,y,4,143\n"
    Path("trial.csv").write_text(rows)
    line = "solve coin trial.csv --heads-column k --trials-column n --by arm --by ward"
    found = answer(line)
    assert found["heads"] == [53, 15]
    assert [segment["segment"] for segment in found["segments"]] == ["x", "y"]
    assert found["segments"][0]["p_best"][1] == approx(0.988126, abs=1e-6)


def test_a_lead_that_the_segments_reverse_is_said_first():
    # Charig et al. (1986), on two treatments of kidney stones.
    rows = (
        "arm,size,k,n\nopen,small,81,87\nopen,large,192,263\npcnl,small,234,270\npcnl,large,55,80"
    )
    Path("stones.csv").write_text(rows)
    text = run("solve coin stones.csv --heads-column k --trials-column n --by arm --by size").stdout
    assert words(text).startswith("'pcnl' leads overall, but in only 0 of 2 segments.")


@pytest.mark.parametrize(
    ("line", "chance", "factor"),
    [
        ("die --counts 4,9,15 --order 1,2,3", 0.796309, 4.777857),
        ("coin --heads 2,5,9,12 --trials 20,20,20,20 --order 1,2,3,4", 0.629662, 15.111882),
    ],
)
def test_an_order(line, chance, factor):
    found = answer(f"solve {line}")
    assert found["p_order"] == approx(chance, abs=1e-6)
    assert math.exp(found["log_bayes_factor_order"]) == approx(factor, abs=1e-6)


def test_a_rate():
    line = "solve rate --events 9 --exposure 3 --prior 'gamma(2, 1)'"
    found = answer(f"{line} --predict 1.5")
    assert (found["mean"], found["posterior"]) == (approx(2.75), "gamma(11, 4)")
    assert found["log_evidence"] == approx(-3.0591422813117637)
    assert found["predictive"]["mean"] == approx(2.75 * 1.5)
    assert "gamma(shape, rate)" in words(run(line).stdout)


def test_two_rates_from_a_file():
    found = answer("solve rate kicks.csv --events-column deaths --exposure-column years --by corps")
    assert (found["events"], found["exposure"]) == ([12, 25], [400, 450])
    assert found["p_best"][1] == approx(0.963982, abs=1e-6)


def test_sequence_follows_each_arm_by_date():
    found = answer("sequence coin visits.csv --column converted --by variant --date-column day")
    assert found["names"] == ["old", "new"]
    assert found["mean"][-1] == approx([2 / 5, 3 / 4])


def test_a_plan():
    one = answer("plan coin --trials 50 --above 0.2 --threshold 0.95 --rates 0.4")
    assert one["power"] == approx(0.946045, abs=1e-6)
    two = "--trials 20,40 --prior 'beta(11, 32)' --prior uniform --rates 0.25,0.55"
    assert answer(f"plan coin {two}")["power"] == approx(0.907575, abs=1e-6)
    # The normal approximation for two proportions gives 8,158 an arm.
    size = answer("plan coin --rates 0.05,0.06 --power 0.8")
    assert size["trials"] == approx([8158, 8158], rel=0.005)


def test_compare_says_why_it_is_at_odds_with_the_chance_of_being_best():
    line = "coin --heads 202,245 --trials 4000,4000 --names old,new --no-sampling"
    found = answer(f"compare {line} --pooling none --pooling complete")
    assert found["explanation"].startswith(
        "P(highest) favours new, and the Bayes factor favours no"
    )
