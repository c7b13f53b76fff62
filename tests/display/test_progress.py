"""The line of progress."""

import io
import sys
import time
from functools import partial
from unittest import mock

import pytest

import obverse as ob
from obverse.display import progress as module
from obverse.display.progress import progress, report


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, stream, *, delay=0, show=True, total=None, until=""):
    monkeypatch.setattr(module, "DELAY", delay)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    with progress("Checking", total, show=show) as advance, progress("Sampling"):
        advance(1)
        report("[tempering]", 0.5)
        time.sleep(0.02)
        deadline = time.monotonic() + 20
        while until not in stream.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    return stream.getvalue()


def test_a_long_call_shows_what_a_lower_layer_reports(monkeypatch):
    assert "Checking: [tempering]" in shown(monkeypatch, Terminal(), until="50%")


def test_a_count_outranks_the_reports_within_it(monkeypatch):
    text = shown(monkeypatch, Terminal(), total=4, until="25%")
    assert "25%" in text
    assert "tempering" not in text


@pytest.mark.parametrize(
    ("stream", "options"),
    [(Terminal, {"delay": 60}), (Terminal, {"show": False}), (io.StringIO, {})],
    ids=["quick", "turned off", "no terminal"],
)
def test_nothing_is_shown(monkeypatch, stream, options):
    assert shown(monkeypatch, stream(), **options) == ""


def test_a_notebook_needs_no_widgets_and_keeps_nothing(monkeypatch):
    ipython = mock.Mock()
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    with module._canvas(io.StringIO()) as draw:
        draw("a row")
    updates = ipython.display.return_value.update.call_args_list
    assert updates == [mock.call("a row"), mock.call({"text/plain": ""}, raw=True)]


def ask_of_a_sequence(**option):
    path = ob.sequence("HHTH", "logitnormal(0, 1)", by=list("abab"), **option)
    return path.eti(), path.p_best(-1), repr(path)


def ask_of_groups(**option):
    post = ob.solve(ob.Coins([1, 4], [3, 2], prior="logitnormal(0, 1)"), **option)
    return post.mean(), post.p_best(), post.p_order([1, 2]), post.columns(rank=False)


@pytest.mark.parametrize("progressbar", [True, False])
@pytest.mark.parametrize(
    ("ask", "descriptions"),
    [
        (ask_of_a_sequence, {"Following the sequence", "Solving each step", "Ranking each step"}),
        (ask_of_groups, {"Solving each group", "Ranking", "Ordering", "Summarising the groups"}),
        (lambda **option: ob.plan(10, **option).power([0.2, 0.4]), {"Summing the power"}),
        (lambda **option: ob.plan(10, **option).assurance(), {"Averaging the power"}),
        (partial(ob.sample_size, 0.6, above=0.2), {"Searching for the size"}),
        (partial(ob.sensitivity, ob.Coin(7, 3), [1, 5]), {"Varying the prior"}),
        (
            lambda **option: ob.prior_predictive("logitnormal(0, 1)", 5, **option).pmf(2),
            {"Predicting", "Predicting each count"},
        ),
        (
            lambda **option: ob.solve(ob.Rates([1, 4]), **option).predictive().pmf(2),
            {"Predicting each group"},
        ),
    ],
)
def test_long_work_shows_progress_unless_turned_off(monkeypatch, ask, descriptions, progressbar):
    painted = set()
    monkeypatch.setattr(module, "_is_watched", lambda: True)
    monkeypatch.setattr(module, "_paint", lambda line, *_: painted.add(line.description))
    ask(progressbar=progressbar)
    assert painted >= descriptions if progressbar else not painted
