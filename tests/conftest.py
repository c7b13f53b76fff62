import gc
import os
import signal
import sys

import pytest
from hypothesis import settings

# The tests run in as many processes as there are cores, so more threads would only queue.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# PyMC 5 compiles C for each operation, which then runs too briefly to repay the optimiser.
# The older standard's headers are quicker to read.
QUICK_C = "gcc__cxxflags=-O0 -g0 -std=c++11"
# PyTensor would also record a traceback for every node that it makes.
os.environ["PYTENSOR_FLAGS"] = (
    f"{QUICK_C},traceback__limit=0,{os.environ.get('PYTENSOR_FLAGS', '')}"
)
# PyMC and its compilers make millions of objects and little garbage, so collect it rarely.
gc.set_threshold(200_000)
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    if "pytensor" in sys.modules:  # A run of the formulas' tests need not load it.
        import quick_compilers

        quick_compilers.share_kernels()
        quick_compilers.compare_constants_plainly()
        quick_compilers.read_c_files_once()


@pytest.fixture(autouse=True)
def no_model_is_left_open():
    """A `with pm.Model()` that is never left would take in the variables of every later test."""
    yield
    if core := sys.modules.get("pymc.model.core"):
        left_open = [*core.MODEL_MANAGER.active_contexts]
        core.MODEL_MANAGER.active_contexts.clear()
        assert not left_open


@pytest.fixture
def reparameterised(monkeypatch):
    """NUTS takes a density that is compiled already, and not the model that a test has altered."""
    monkeypatch.setattr("obverse.models.kinds.counts.why_reparameterised", lambda _: "of a test")
