"""Every kind of result can be saved as a picture."""

import re
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from function_problem import solve_function
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

import obverse as ob
from obverse.models.backend.arviz import inference_data
from obverse.plots import files, sections
from obverse.plots.canvas.sheet import draw_in
from obverse.plots.files import check_plot_path, save_plot

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

COIN = ob.Coin(7, 3)
slow = partial(pytest.param, marks=pytest.mark.slow)
DRAWS = np.random.default_rng(1).beta(8, 4, (4, 500))


def words(result, tmp_path, **options):
    save_plot(result, tmp_path / "a.svg", **options)
    texts = ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")
    return " ".join("".join(text.itertext()) for text in texts)


def right(coin, seed):
    return np.random.default_rng(seed).beta(coin.heads + 1, coin.tails + 1, 100)


def sampled():
    theta = ("chain", "draw", "face"), np.stack([DRAWS, 1 - DRAWS], axis=-1)
    return inference_data({"posterior": {"theta": theta}}, {"face": ["up", "down"]})


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: ob.solve(COIN), "likelihood"),
        (lambda: ob.solve(ob.Coin(1, 0, "point(0)")), "no probability"),
        (lambda: ob.Die(range(1000)), "1,000 faces"),
        (lambda: ob.Coins([1, 2], [3, 4], pooling="complete"), "One shared rate"),
        slow(lambda: ob.Coins([1, 2], [3, 4], pooling="partial"), "Posterior of rho"),
        (lambda: ob.Coins([0, 2], [3, 4], prior="0.5*point(0) + 0.5*uniform"), "No picture"),
        (lambda: solve_function(lambda m: -np.log1p(m**2), "m"), "Posterior of m"),
        (lambda: ob.check(COIN, samples=DRAWS), "AGREE. The draws pass"),
        (lambda: ob.check(COIN, claim="beta(7, 3)"), "DISAGREE."),
        (
            lambda: ob.compare({"a": COIN, "b": ob.Coin(7, 3, "fair")}, sampled=False),
            "The data favour",
        ),
        (lambda: ob.sequence("H"), "Bayes factor"),
        (lambda: ob.sensitivity(ob.Die([1, 2, 3])), "strength"),
        (lambda: ob.solve(ob.Coins([1, 2], [3, 4])).predictive(5), "next 5 flips"),
        slow(sampled, "up down"),
        (lambda: ob.Rates([12, 25, 9], [400, 450, 300]), "Each group against 1"),
        (lambda: ob.solve(ob.Dice([[1, 2], [3, 4]])).predictive(5), "next 5 rolls"),
        (lambda: ob.sequence([[2, 1.5]], kind="events"), "exposure so far"),
        (lambda: ob.solve(ob.Coins([0, 9], [10, 1])).odds_ratio("1", "2"), "per decade"),
        (lambda: ob.calibrate(COIN, 20, sampler=right, random_seed=1), "Calibration of theta"),
        (lambda: ob.plan(trials=20), "chance of a win"),
    ],
)
def test_each_result_has_a_default_figure(make, expected, tmp_path):
    assert expected in words(make(), tmp_path)


@pytest.mark.slow
def test_the_worst_few_parameters_are_shown(tmp_path):
    x = np.random.default_rng(1).beta([8, 5, 8, 6, 8, 7], 4, (4, 500, 6))
    text = words(ob.check(ob.Coins([7] * 6, [3] * 6), samples=x), tmp_path)
    assert re.findall(r"ECDF of theta\[(\d)", text) == ["2", "4", "6"]


@pytest.mark.slow
def test_titles_and_the_view_reach_the_picture(tmp_path):
    results = [COIN, ob.Coins([1, 2, 3], [3, 2, 1])]
    text = words(results, tmp_path, titles=["$x$ <b>", "日本語"], mass=0.8, lowest=True)
    assert all(part in text for part in ("$x$ <b>", "日本語", "80% HDI", "P(lowest)"))


def test_a_long_list_says_what_it_leaves_out(tmp_path, monkeypatch):
    for module in (files, sections):
        monkeypatch.setattr(module, "MAX_PICTURED", 1)
    text = words([COIN, ob.Coin(1, 2)], tmp_path, title="Tosses")
    assert "The first 1 of 2 results Tosses" in text
    assert "1 head" not in text


def test_no_label_leaves_its_cell():
    figure, cell = Figure((11, 4), dpi=50), Bbox.from_bounds(5.5, 0, 5.5, 4)
    arms = ob.Coins([10**6, 2], [10**7, 4], names=["the new checkout page, second try", "b"])
    with matplotlib.rc_context({"axes.titlelocation": "left"}):
        ax = draw_in(figure, cell, lambda ax: ob.plots.forest(arms, ax))
    assert ax.get_tightbbox().extents / 50 == pytest.approx([5.6, 0.08, 10.9, 3.92], abs=0.05)


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.jpg", b"\xff\xd8")]
)
def test_the_suffix_gives_the_format(name, start, tmp_path):
    save_plot(ob.Die([1, 2], faces=["日本語", "🎲"]), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["a.txt", "png", "a.png.bak"])
def test_an_unknown_suffix_is_refused(name):
    with pytest.raises(ValueError, match=rf"{name}.*\.png, \.svg"):
        check_plot_path(name)


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.png").write_text("old")
    for result, options in ((COIN, {"titles": ["a", "b"]}), ([], {}), (3, {}), (COIN, {"mass": 2})):
        with pytest.raises(ValueError):
            save_plot(result, path, **options)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_file_is_the_same_whatever_the_settings(tmp_path):
    save_plot(COIN, tmp_path / "a.svg")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        save_plot(COIN, tmp_path / "b.svg")
        assert matplotlib.rcParams["font.size"] == 30
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


@pytest.mark.slow
def test_an_exact_picture_loads_neither_pyplot_nor_a_sampler(tmp_path):
    script = (
        "import sys, obverse as ob; ob.plots.save_plot(ob.Coin(7, 3), 'a.png');"
        "print(sorted({'matplotlib.pyplot', 'arviz', 'pymc'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"[]"
