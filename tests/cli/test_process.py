"""What only a real process shows: imports, streams and signals."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import COIN, run

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="pipes and signals as in POSIX"),
]

SLOW_IMPORT = """
import time

try:
    print("ready", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    {reaction}
"""
FORKING = """
import multiprocessing, time
from obverse.cli import process

process.GRACE = 0
with process.owning_the_process():
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
    child.start()
    time.sleep(0.2)
    child.terminate()
    child.join()
    time.sleep(0.5)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(line, env=None, **streams):
    return subprocess.Popen(
        [sys.executable, "-m", "obverse", *shlex.split(line)],
        env=os.environ | (env or {}),
        text=True,
        start_new_session=True,
        # A test run in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, out, err


def test_solve_loads_nothing_heavy():
    status, _, err = finish(start(f"solve {COIN}", {"PYTHONPROFILEIMPORTTIME": "1"}))
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    heavy = {"pymc", "pandas", "pyarrow", "matplotlib", "scipy.stats", "rich.progress"}
    assert (status, "numpy" in loaded, loaded & heavy) == (0, True, set())


def test_a_sound_run_says_nothing_on_standard_error():
    status, out, err = finish(start(f"check {COIN} --seed 1"))
    assert (status, err) == (0, "")
    assert "AGREE" in out


def test_a_terminal_that_is_not_utf8():
    status, out, err = finish(start("solve die --counts 赤=3,b=4", {"PYTHONIOENCODING": "ascii"}))
    assert (status, err) == (0, "")
    assert "\\u8d64" in out


def test_a_table_on_standard_output_replaces_the_text(capfd):
    result = run("solve die --counts a=3,b=4 --output -")
    lines = (result.stdout + capfd.readouterr().out).splitlines()
    assert [line.split(",")[0] for line in lines] == ["face", "a", "b"]


@pytest.mark.parametrize("line", ["--help", f"solve {COIN}", f"solve {COIN} --output -"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(line, stdout=writer)
    os.close(writer)
    assert finish(process) == (0, None, "")


@pytest.mark.parametrize("reaction", ["raise", "raise ImportError", "time.sleep(600)"])
def test_ctrl_c_whatever_a_library_makes_of_it(reaction):
    Path("mine.py").write_text(SLOW_IMPORT.format(reaction=reaction))
    Path("old.csv").write_text("kept")
    process = start(f"calibrate {COIN} --sampler mine.py:draw --output old.csv")
    assert process.stderr.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process) == (130, "", "Interrupted.\n")
    assert Path("old.csv").read_text() == "kept"


def test_a_signal_to_a_forked_worker_is_not_for_us():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
