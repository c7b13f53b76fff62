"""`check` on random problems from the whole supported range, and beside plain PyMC on hard ones.

python benchmarks/sweep.py [problems]
"""

import logging
import sys
import time
import warnings
from collections import Counter, defaultdict

import numpy as np
import pymc as pm
from common import duration, stack, table
from random_problems import random_problem

import obverse as ob

HARD = {
    "20 of 20, Beta(0.01, 0.01)": ob.Coin(20, 0, ob.Beta(0.01, 0.01)),
    "no data, Beta(0.001, 0.001)": ob.Coin(0, 0, ob.Beta(0.001, 0.001)),
    "empty faces, Dirichlet(0.01)": ob.Die([10, 0, 5, 0, 0, 1], ob.Dirichlet(0.01)),
    "1e9 rolls beside empty faces": ob.Die([10**9, 0, 10**9, 0]),
    "1e12 flips": ob.Coin(3 * 10**11, 7 * 10**11),
    "3e8 of 1e9, prior above 0.6": ob.Coin(3 * 10**8, 7 * 10**8, ob.Uniform(lower=0.6)),
    "separated modes": ob.Coin(1, 1, "0.3*beta(900, 100) + 0.7*beta(100, 900)"),
    "1,000 faces": ob.Die(np.random.default_rng(0).poisson(3, 1000)),
}


def sweep(count):
    verdicts = defaultdict(Counter)
    for index in range(count):
        kind, problem = random_problem(index, seed=1)
        try:
            result = ob.check(problem, random_seed=index)
            verdict, reason = result.verdict, result.reason
        except ob.NoExactAnswer as error:
            verdict, reason = "inconclusive", error
        verdicts[kind][verdict] += 1
        if verdict != "agree":
            print(index, problem, problem.counts, verdict, reason, file=sys.stderr)
    verdicts["all"] = sum(verdicts.values(), Counter())
    names = ("agree", "disagree", "inconclusive")
    rows = [(kind, own.total(), *(own[name] for name in names)) for kind, own in verdicts.items()]
    table(("Kind", "Problems", *map(str.capitalize, names)), rows)


def plain(problem):
    idata = pm.sample(model=ob.build_model(problem), chains=4, random_seed=1, progressbar=False)
    return ob.check(problem, samples=idata)


def outcome(method, problem):
    start = time.perf_counter()
    result = method(problem)
    took = duration(time.perf_counter() - start)
    return f"{result.verdict}: R-hat {result.rhat:.2f}, {result.divergences:,} divergences, {took}"


def hard_cases():
    ob.check(ob.Coin())  # compile
    rows = [
        (name, outcome(lambda p: ob.check(p, draws=1000, random_seed=1), p), outcome(plain, p))
        for name, p in HARD.items()
    ]
    table(("Case", "`ob.check`", "`pm.sample` on the readable model"), rows)


if __name__ == "__main__":
    print(stack(), "\n")
    sweep(int(sys.argv[1] if sys.argv[1:] else 600))
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    hard_cases()
