"""The line of progress."""

import io
import sys
import time
from unittest import mock

import pytest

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
