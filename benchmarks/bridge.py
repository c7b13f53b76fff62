"""The error of bridge sampling, how honest its standard error is, and `compare`'s verdicts.

python benchmarks/bridge.py [runs for each problem]
"""

import sys
from dataclasses import replace

import numpy as np
from common import stack, table

import obverse as ob

PROBLEMS = {
    "7 of 10, uniform": ob.Coin(7, 3),
    "178,079 of 350,757, Beta(5100, 4900)": ob.Coin(178_079, 172_678, ob.Beta(5100, 4900)),
    "7 of 10, truncated normal": ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.1)),
    "skewed: 0 of 50, Jeffreys": ob.Coin(0, 50, "jeffreys"),
    "skewed: 1 of 1e9, uniform": ob.Coin(1, 10**9 - 1),
    "skewed: 20 of 20, Beta(0.01, 0.01)": ob.Coin(20, 0, ob.Beta(0.01, 0.01)),
    "six faces, Dirichlet(1)": ob.Die([8, 12, 9, 11, 5, 15]),
    "skewed: six faces, three empty, Dirichlet(0.1)": ob.Die(
        [9, 0, 1, 0, 30, 0], ob.Dirichlet(0.1)
    ),
}


def study(problem, seeds):
    """For each run: the error, the standard error, and whether the verdict was "agree"."""
    models, found = {"model": problem, "fair": replace(problem, prior=ob.Fair())}, []
    for seed in seeds:
        ranking = ob.compare(models, random_seed=seed)
        figures = ranking.table.loc["model"]
        error = figures.log_evidence_sampled - figures.log_evidence
        found.append((error, figures.log_evidence_se, ranking.verdict == "agree"))
    return np.array(found)


def row(name, found):
    error, se, agrees = found.T
    sizes = [f"{value:.4f}" for value in (np.sqrt(np.mean(error**2)), np.abs(error).max())]
    return (
        name,
        len(found),
        *sizes,
        f"{np.mean(np.abs(error) <= 1.96 * se):.1%}",
        int((1 - agrees).sum()),
    )


if __name__ == "__main__":
    each = int(sys.argv[1] if sys.argv[1:] else 150)
    found = {
        name: study(problem, range(index * each, (index + 1) * each))
        for index, (name, problem) in enumerate(PROBLEMS.items())
    }
    found["all"] = np.vstack(list(found.values()))
    print(stack(), "\n")
    header = ("Problem", "Runs", "RMS error", "Largest error", "95% interval covers", "Not “agree”")
    table(header, [row(name, runs) for name, runs in found.items()])
