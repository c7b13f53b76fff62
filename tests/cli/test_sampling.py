"""The commands that sample or give a verdict."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from cli_support import COIN, answer, run, strict, words, write_tables
from pytest import approx

SAMPLERS = """
import sys
import numpy as np

def right(coin, seed):
    print("chatter")
    return np.random.default_rng(seed).beta(coin.heads + 1, coin.tails + 1, 200)

def blind(coin, seed):
    return np.random.default_rng(seed).uniform(size=200)

def broken(coin, seed):
    return 1 / 0

def quits(coin, seed):
    sys.exit(0)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_tables(tmp_path)
    Path("mine.py").write_text(SAMPLERS)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_bare_check():
    found = answer("check")
    assert [one["verdict"] for one in found] == ["agree"] * 4
    priors = ["uniform", "beta(97, 103)", "truncnormal(0.485, 0.035)", "dirichlet(1)"]
    assert [one["prior"] for one in found] == priors
    assert found[0]["mean"] == approx(438 / 982)
    assert found[3]["counts"] == [3246, 3449, 2897, 2841, 3635, 3932]


@pytest.mark.slow
def test_a_bare_check_names_its_sources_and_ends_with_its_verdicts():
    result = run("check --draws 20")
    assert all(name in result.stdout for name in ("Gelman", "Wolf", "--seed 1"))
    assert [line.split()[-1] for line in result.stdout.splitlines()[-4:]] == ["inconclusive"] * 4


@pytest.mark.slow
def test_a_random_seed_is_printed_and_repeats_the_run():
    first = run(f"sample {COIN} --draws 200").stdout
    seed = re.search(r"seed (\d+)", first)[1]
    assert run(f"sample {COIN} --draws 200 --seed {seed}").stdout == first


@pytest.mark.slow
def test_draws_are_summarised_written_and_judged():
    found = answer(f"sample {COIN} --seed 1 --output d.nc --csv s.csv --posterior-predictive")
    with xr.open_dataset("d.nc", group="posterior") as posterior:
        theta = posterior["theta"].values
    assert theta.shape == (4, 1000)
    assert (found["mean"], found["std"]) == approx((theta.mean(), theta.std()))
    assert found["mean"] == approx(2 / 3, abs=4 * found["mcse"])
    assert found["eti"] == approx(np.quantile(theta, [0.025, 0.975]), abs=1e-2)
    assert Path("s.csv").read_text().startswith("parameter,mean")
    assert answer(f"check {COIN} --samples d.nc")["verdict"] == "agree"
    assert answer("check coin --heads 3 --tails 7 --samples d.nc", 1)["verdict"] == "disagree"


@pytest.mark.slow
def test_sample_names_each_face_and_cautions_on_few_draws():
    line = "sample die --counts a=1,b=2,c=3,d=4 --draws 20 --seed 1"
    result = run(line)
    assert result.exit_code == 0
    assert "theta[d]" in result.stdout
    assert "Do not rely on these draws" in result.stdout


@pytest.mark.parametrize(
    "files",
    ["--samples c0.csv c1.csv c2.csv", "--samples=c0.csv c1.csv c2.csv", "--samples c?.csv"],
)
def test_several_files_of_draws(files):
    for chain, draws in enumerate(np.random.default_rng(0).beta(8, 4, (3, 1000))):
        Path(f"c{chain}.csv").write_text(
            "# model\nlp__,p,q\n" + "".join(f"0,{x},1\n" for x in draws)
        )
    found = answer(f"check coin {files} --heads 7 --tails 3 --var-name p")
    assert found["draws"]["chains"] == 3
    assert found["samples"] == ["c0.csv", "c1.csv", "c2.csv"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"{COIN} --claim 'beta(8, 4)' --log-evidence -2.3978952727983707", 0),
        (f"{COIN} --claim 'beta(8, 4)' --log-evidence -7.185387", 1),
        (f"{COIN} --claim 'beta(7, 3)'", 1),
        ("die --counts 1,2,3 --claim 'dirichlet(2, 3, 4)'", 0),
        ("coin --heads 7,0 --tails 3,1 --claim 'beta(8, 4)' --claim 'beta(1, 2)'", 0),
        ("coin --heads 7,0 --tails 3,1 --claim 'beta(1, 2)' --claim 'beta(8, 4)'", 1),
        pytest.param(f"{COIN} --draws 20 --seed 1", 3, marks=pytest.mark.slow),
    ],
)
def test_the_status_is_the_verdict(line, status):
    verdict = {0: "agree", 1: "disagree", 3: "inconclusive"}[status]
    assert answer(f"check {line}", status)["verdict"] == verdict


@pytest.mark.slow
def test_draws_are_judged_against_a_model_in_a_file():
    Path("model.py").write_text(
        "import pymc as pm\n"
        "with pm.Model() as model:\n"
        "    pm.Normal('y', pm.Normal('mu'), observed=2.0)\n"
    )
    for mean, status in [(1, 0), (1.2, 1)]:
        draws = np.random.default_rng(1).normal(mean, 0.5**0.5, 4000)
        np.savetxt("mu.csv", draws, header="mu", comments="")
        assert run("check model model.py:model --samples mu.csv").exit_code == status


@pytest.mark.slow
def test_dice_by_group_each_get_a_verdict():
    found = answer("check die survey.csv --column answer --by region --seed 1")
    assert (found["names"], found["verdicts"]) == (["n", "s"], ["agree", "agree"])
    assert (found["verdict"], found["seed"]) == ("agree", 1)


@pytest.mark.slow
def test_a_die_that_does_not_agree_is_always_printed(monkeypatch):
    monkeypatch.setattr("obverse.cli.reply.MAX_PRINTED", 0)
    result = run("check die survey.csv --column answer --by region --draws 20 --seed 1")
    assert (result.exit_code, result.stdout.count("INCONCLUSIVE")) == (3, 2)


@pytest.mark.slow
def test_compare_is_cross_checked():
    found = answer("compare coin --heads 20 --tails 40 --seed 1")
    assert found["verdict"] == "agree"
    assert found["models"][0]["log_evidence_sampled"] == approx(-4.11087386417331, abs=0.01)


@pytest.mark.slow
def test_calibrate_our_own_nuts():
    found = answer(f"calibrate {COIN} --prior 'beta(2, 2)' --simulations 20 --seed 1")
    assert (found["verdict"], found["simulations"]) == ("agree", 20)


@pytest.mark.parametrize(("name", "status"), [("mine.py:right", 0), ("mine:blind", 1)])
def test_calibrate_a_named_sampler(name, status):
    result = run(f"calibrate {COIN} --sampler {name} --simulations 60 --seed 1 --json")
    assert (result.exit_code, strict(result.stdout)["sampler"]) == (status, name)


@pytest.mark.parametrize(
    ("name", "said"), [("broken", "line 13: ZeroDivisionError"), ("quits", "SystemExit")]
)
def test_a_failing_sampler_is_counted_and_never_agrees(name, said):
    result = run(f"calibrate {COIN} --sampler mine.py:{name}")
    assert result.exit_code == 3
    assert said in words(result.stdout)


def test_a_sampler_that_cannot_be_loaded_is_bad_input():
    result = run(f"calibrate {COIN} --sampler mine.py:absent")
    assert result.exit_code == 2
    assert "be loaded" in words(result.stderr)
