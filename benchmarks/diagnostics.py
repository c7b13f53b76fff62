"""What `check` would cost with ArviZ's ESS and R-hat in place of ours, which give the same figures.

python benchmarks/diagnostics.py [rounds]

Times are of the processor. Each `check` judges exact draws, 4 × 2,500 of each parameter.
"""

import subprocess
import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import duration, stack, table

import obverse as ob
from obverse.comparisons.findings import marginal, statistics
from obverse.models import health

FIRST_CHECK = """
import time, numpy, obverse as ob
{}
ob.check(ob.Coin(7, 3), samples=numpy.random.default_rng(0).beta(8, 4, (4, 2500)))
print(time.process_time())
"""


def with_arviz():
    import arviz as az

    patches = ExitStack()
    theirs = {
        "ess": lambda series: float(az.ess(series, method="mean")),
        "split_rhat": lambda series: float(az.rhat(series, method="split")),
    }
    for module in (health, marginal, statistics):
        for name, function in theirs.items():
            patches.enter_context(patch.object(module, name, function))
    return patches


def seconds(problem, rounds):
    posterior = ob.solve(problem)
    draws = posterior.draw(10_000, np.random.default_rng(0))["theta"]
    draws, times = draws.reshape(4, 2500, *draws.shape[1:]), []
    for _ in range(rounds + 1):
        start = time.process_time()
        ob.assert_agrees(problem, samples=draws)
        times.append(time.process_time() - start)
    return min(times)


def in_new_process(imports):
    command = [sys.executable, "-c", FIRST_CHECK.format(imports)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    times = {"A coin, in a new process": (in_new_process(""), in_new_process("import arviz"))}
    for name, problem in {
        "A coin": ob.Coin(7, 3),
        "50 coins": ob.Coins([7] * 50, [3] * 50),
    }.items():
        ours = seconds(problem, rounds)
        with with_arviz():
            times[name] = ours, seconds(problem, rounds)
    print(stack(), "\n")
    rows = [(name, duration(a), duration(b), f"{b / a:.2g}×") for name, (a, b) in times.items()]
    table(("`check` of draws", "Ours", "With ArviZ's", "Slower by"), rows)
