"""What only a real process shows: imports, streams and signals."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import COIN

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="pipes and signals as in POSIX"),
]

SLOW_IMPORT = """
import time
from obverse.cli import process

process.GRACE = {grace}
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


def into_a_closed_pipe(line, env=None):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(line, env, stdout=writer)
    os.close(writer)
    return finish(process)


def test_solve_loads_nothing_heavy_and_says_nothing_of_a_closed_pipe():
    status, _, err = into_a_closed_pipe(f"solve {COIN}", {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(line.startswith("import time:") for line in err.splitlines())
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    heavy = {"pymc", "pandas", "pyarrow", "matplotlib", "scipy.stats", "rich.progress"}
    assert (status, "numpy" in loaded, loaded & heavy) == (0, True, set())


@pytest.mark.exhaustive
def test_a_sound_run_says_nothing_on_standard_error():
    status, out, err = finish(start(f"check {COIN} --seed 1"))
    assert (status, err) == (0, "")
    assert "AGREE" in out


def test_a_terminal_that_is_not_utf8():
    status, out, err = finish(start("solve die --counts 赤=3,b=4", {"PYTHONIOENCODING": "ascii"}))
    assert (status, err) == (0, "")
    assert "\\u8d64" in out


@pytest.mark.parametrize("line", ["--help", f"solve {COIN} --output -"])
def test_a_closed_pipe_is_quiet(line):
    assert into_a_closed_pipe(line) == (0, None, "")


# The first two must end by themselves, and the last is ended for it.
@pytest.mark.parametrize(
    ("reaction", "grace"), [("raise", 600), ("raise ImportError", 600), ("time.sleep(600)", 0.1)]
)
def test_ctrl_c_whatever_a_library_makes_of_it(reaction, grace):
    Path("mine.py").write_text(SLOW_IMPORT.format(reaction=reaction, grace=grace))
    Path("old.csv").write_text("kept")
    process = start(f"calibrate {COIN} --sampler mine.py:draw --output old.csv")
    assert process.stderr.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process) == (130, "", "Interrupted.\n")
    assert Path("old.csv").read_text() == "kept"


def test_a_signal_to_a_forked_worker_is_not_for_us():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
