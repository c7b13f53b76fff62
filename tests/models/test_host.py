"""The program that calls Obverse keeps its filters, its memory and its Ctrl-C."""

import _thread
import itertools
import logging
import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest

import obverse as ob
from obverse.models.nuts import target
from obverse.models.nuts.compiled import Density
from obverse.models.settings import Settings

slow = pytest.mark.slow

LOADING = """
import logging, sys, warnings
import numpy as np, scipy.stats
import obverse as ob

assert not ob.check(ob.Coin(7, 3), claim="beta(7, 3)")
assert ob.check(ob.Coin(), samples=np.random.default_rng(0).random(2000))
assert not {"pymc", "pytensor", "nutpie"} & set(sys.modules)

before = list(warnings.filters)
ob.check(ob.Coin(7, 3), draws=20)
assert warnings.filters == before and not logging.getLogger("pytensor.configdefaults").filters
"""


def python(script, **environment):
    # With -P the checkout is not on the path, where its egg-info would make setuptools warn.
    command, environment = [sys.executable, "-P", "-c", script], os.environ | environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.stdout, done.stderr


@slow
@pytest.mark.exhaustive
def test_only_nuts_loads_a_compiler_and_it_leaves_no_filter():
    assert python(LOADING) == ("", "")


@slow
@pytest.mark.exhaustive
def test_an_empty_or_damaged_cache_changes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr("pytensor.link.numba.cache.NUMBA_CACHE_PATH", tmp_path)

    def square():
        def graph(z, data, prior):  # It is a new function each time, so no memory of it helps.
            return z**2

        return Density(graph, np.zeros((1, 1)), z_shape=(1, 1))(np.array([[3.0]]))

    assert square() == 9
    stored = {path: path.read_bytes() for path in tmp_path.glob("*.nb[ci]")}
    assert any("_logp" in path.name for path in stored)
    assert square() == 9
    assert {path: path.read_bytes() for path in tmp_path.glob("*.nb[ci]")} == stored
    for path, content in stored.items():
        path.write_bytes(content[:100])
    assert square() == 9


@slow
@pytest.mark.exhaustive
def test_a_home_that_cannot_be_written_gets_the_remedy(tmp_path):
    (tmp_path / "file").touch()  # no one, not even root, can make a folder beneath a file
    home = {"HOME": str(tmp_path / "file"), "XDG_CACHE_HOME": "", "PYTENSOR_FLAGS": ""}
    _, errors = python("import obverse as ob; ob.sample(ob.Coin(7, 3))", **home)
    assert "PYTENSOR_FLAGS=base_compiledir=FOLDER" in errors.splitlines()[-1]


@slow
@pytest.mark.exhaustive
def test_the_hosts_warnings_and_log_lines_get_through_during_a_call(caplog):
    def prior(theta):
        if sampling:
            warnings.warn("the host's warning", stacklevel=1)
            logging.getLogger("host").warning("the host's line")
        return -theta

    sampling = False
    coin = ob.Coin(7, 3, ob.LogDensity(prior))
    sampling = True
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ob.build_model(coin)
    assert len(caught) == len(caplog.records) > 0


@slow
@pytest.mark.parametrize("nuts_sampler", ["nutpie", "pymc"])
@pytest.mark.exhaustive
def test_ctrl_c_is_raised_and_is_never_a_short_run(nuts_sampler, monkeypatch):
    original = target.nuts
    timer, starts = threading.Timer(0.05, _thread.interrupt_main), itertools.count()

    def interrupted(density, start, *arguments):
        def first_point(seed):
            if next(starts) == 1:  # The one before only shows that there is a start.
                timer.start()
            return start(seed)

        return original(density, first_point, *arguments)

    monkeypatch.setattr(target, "nuts", interrupted)
    with pytest.raises(KeyboardInterrupt):
        try:
            ob.check(ob.Coin(7, 3), draws=200_000, nuts_sampler=nuts_sampler)
        finally:
            timer.cancel()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_run_that_would_not_fit_is_refused_before_it_starts():
    import resource

    import psutil

    before = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + 2 * 10**9
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        with pytest.raises(ValueError, match=r"need about .* GB of memory.*draws="):
            ob.sample(ob.Coin(7, 3), 2_000_000)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def test_too_many_values_are_refused_on_any_machine():
    with pytest.raises(ValueError, match="past the limit of 100,000,000"):
        Settings(draws=25_000_000).require_room(2)
