"""How often `check` cries wolf, and how often it catches a small fault, on real NUTS runs.

Each run is judged as it is. Its draws are then moved by 0.1 sd, or stretched or shrunk by 10%
about the mean, and judged again. For a die the fault is put in one face, and the largest face
makes up the sum. A moved draw that leaves (0, 1) is put back where it was, so that no fault is
caught merely by leaving the support.

    python benchmarks/verdicts.py [runs]
"""

import sys
from collections import Counter

import numpy as np
from common import stack, table

import obverse as ob

PROBLEMS = {
    "7 of 10, uniform": ob.Coin(7, 3),
    "7 of 10, Beta(10, 10)": ob.Coin(7, 3, ob.Beta(10, 10)),
    "7 of 10, truncated normal": ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.1)),
    "2 of 1,000, Jeffreys": ob.Coin(2, 998, "jeffreys"),
    "six faces, Dirichlet(1)": ob.Die([8, 12, 9, 11, 5, 15]),
}
FAULTS = {"shift of 0.1 sd": (0.1, 1), "sd 10% high": (0, 1.1), "sd 10% low": (0, 0.9)}


def spoiled(draws, posterior, shift, stretch):
    mean, sd = np.ravel(posterior.mean())[0], np.ravel(posterior.std())[0]
    first = draws if draws.ndim == 2 else draws[..., 0]
    change = shift * sd + (stretch - 1) * (first - mean)
    if draws.ndim == 2:
        return np.where((draws + change > 0) & (draws + change < 1), draws + change, draws)
    moved = draws.copy()
    moved[..., 0] += change
    moved[..., -1] -= change
    return np.where((moved > 0).all(axis=-1, keepdims=True), moved, draws)


def study(problem, seeds):
    counts = Counter()
    for seed in seeds:
        result = ob.check(problem, random_seed=seed)
        counts["runs"] += 1
        counts["inconclusive"] += result.verdict == "inconclusive"
        counts["at 0.001"] += result.verdict == "disagree"
        counts["at 0.01"] += result.draws.p_value < 0.01
        draws = result.samples.variables["theta"].values
        for name, fault in FAULTS.items():
            wrong = spoiled(draws, result.posterior, *fault)
            counts[name] += ob.check(problem, samples=wrong).verdict == "disagree"
    return counts


def row(name, counts):
    alarms = [
        f"{counts[key]} ({counts[key] / counts['runs']:.2%})" for key in ("at 0.001", "at 0.01")
    ]
    caught = [f"{counts[fault] / counts['runs']:.1%}" for fault in FAULTS]
    return name, f"{counts['runs']:,}", *alarms, counts["inconclusive"], *caught


if __name__ == "__main__":
    each = int(sys.argv[1] if sys.argv[1:] else 3000) // len(PROBLEMS)
    found = {
        name: study(problem, range(index * each, (index + 1) * each))
        for index, (name, problem) in enumerate(PROBLEMS.items())
    }
    found["all"] = sum(found.values(), Counter())
    print(stack(), "\n")
    header = ("Problem", "Runs", "False alarms at α = 0.001", "at 0.01", "Inconclusive", *FAULTS)
    table(header, [row(name, counts) for name, counts in found.items()])
