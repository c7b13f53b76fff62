"""`check` beside plain `pm.sample` of the textbook model, on cases that are hard for NUTS.

Both take 4 × 1,000 draws, and both sets of draws are judged in the same way.

    python benchmarks/hard_cases.py
"""

import logging
import multiprocessing
import time
import warnings

import numpy as np
import pymc as pm
from common import duration, stack, table

import obverse as ob

PATIENCE = 60
HARD = {
    "20 of 20, Beta(0.01, 0.01)": ob.Coin(20, 0, ob.Beta(0.01, 0.01)),
    "no data, Beta(0.001, 0.001)": ob.Coin(0, 0, ob.Beta(0.001, 0.001)),
    "empty faces, Dirichlet(0.01)": ob.Die([10, 0, 5, 0, 0, 1], ob.Dirichlet(0.01)),
    "1e9 rolls beside empty faces": ob.Die([10**9, 0, 10**9, 0]),
    "1e12 flips": ob.Coin(3 * 10**11, 7 * 10**11),
    "3e8 of 1e9, prior above 0.6": ob.Coin(3 * 10**8, 7 * 10**8, ob.Uniform(lower=0.6)),
    "separated modes": ob.Coin(1, 1, "0.3*beta(900, 100) + 0.7*beta(100, 900)"),
    "no events, Gamma(0.001, 0.001)": ob.Rate(0, 2, ob.Gamma(0.001, 0.001)),
    "1,000 faces": ob.Die(np.random.default_rng(0).poisson(3, 1000)),
}


def ours(problem):
    return ob.check(problem, draws=1000, random_seed=1)


def plain(problem):
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    model = ob.build_model(problem)
    idata = pm.sample(model=model, chains=4, cores=1, random_seed=1, progressbar=False)
    return ob.check(problem, samples=idata)


def outcome(method, problem):
    start = time.perf_counter()
    result = method(problem)
    took = duration(time.perf_counter() - start)
    return f"{result.verdict}: R-hat {result.rhat:.2f}, {result.divergences:,} divergences, {took}"


def with_patience(problem):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(outcome, (plain, problem)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            return f"not done in {PATIENCE} s"


if __name__ == "__main__":
    print(stack(), "\n")
    ours(ob.Coin())  # compile
    rows = ((name, outcome(ours, case), with_patience(case)) for name, case in HARD.items())
    table(("Case", "`ob.check`", "`pm.sample`"), rows)
