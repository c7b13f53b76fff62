"""The time for one point of a model with a loop, beside PyMC's own Numba function.

Usage: python benchmarks/loops.py [POINTS]
"""

import sys
import time

import numpy as np
from common import stack, table
from gallery import GALLERY

from obverse.models.user import as_problem

MODELS = "arma", "garch", "hidden_markov"


def microseconds(work, count):
    """Processor time for each point: the least of five runs, after one that compiles."""
    times = []
    for _ in range(6):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1e6 * min(times[1:]) / count


def rows(name, count):
    model = GALLERY[name]()
    problem = as_problem(model)
    z = 0.3 * np.random.default_rng(0).standard_normal((count, problem.dimension))
    point = model.initial_point()
    density = model.compile_logp(mode="NUMBA")
    both = model.compile_fn([model.logp(), model.dlogp()], inputs=model.value_vars, mode="NUMBA")
    for label, ours, theirs in (
        ("density", problem.log_density, density),
        ("with gradient", problem.gradient, both),
    ):
        mine = microseconds(lambda ours=ours: ours(z), count)
        other = microseconds(lambda theirs=theirs: [theirs(point) for _ in z], count)
        yield name, label, f"{mine:.1f}", f"{other:.1f}", f"{mine / other:.2f}", problem.cost


if __name__ == "__main__":
    points = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(stack(), end="\n\n")
    header = ["Model", "Function", "Obverse, µs", "PyMC, µs", "Ratio", "cost"]
    table(header, (row for name in MODELS for row in rows(name, points)))
