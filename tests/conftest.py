import gc
import os
import signal

from hypothesis import settings

# The tests run in as many processes as there are cores, so more threads would only queue.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# PyMC 5 compiles C for each operation, which then runs too briefly to repay the optimiser.
# The older standard's headers are quicker to read.
QUICK_C = "gcc__cxxflags=-O0 -g0 -std=c++11"
os.environ["PYTENSOR_FLAGS"] = f"{QUICK_C},{os.environ.get('PYTENSOR_FLAGS', '')}"
# PyMC and its compilers make millions of objects and little garbage, so collect it rarely.
gc.set_threshold(200_000)
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
