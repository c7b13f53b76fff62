"""Exact posteriors of PyMC models: their accuracy, their speed beside NUTS, and how they scale.

    python benchmarks/exact_models.py accuracy [--data FOLDER]
    python benchmarks/exact_models.py speed [NUMBER_OF_REGRESSIONS] [--data FOLDER]
    python benchmarks/exact_models.py scaling [ROWS]

Each side is timed on a model that it has not seen, compiling included. PyTensor's cache on disk is
left as it is, which favours NUTS. `solve` is timed up to every mean, sd and 95% interval.
"""

import logging
import multiprocessing
import resource
from functools import partial

import numpy as np
import pymc as pm
from common import duration, seconds, stack, table
from known_cases import LEVELS, build, cases_and_arguments

import obverse as ob

CASES, ARGUMENTS = cases_and_arguments()
REGRESSIONS = [name for name, case in CASES.items() if "beta_prior" in case]


def summarise(model):
    post = ob.solve(model)
    return post.log_evidence, post.mean(), post.std(), post.ppf(LEVELS).T


def accuracy():
    def row(name):
        case, (evidence, *found) = CASES[name], summarise(build(CASES[name]))
        pairs = zip(found, ("mean", "std", "quantiles"), strict=True)
        gaps = [np.abs((ours - case[key]).T / case["std"]).max() for ours, key in pairs]
        errors = (f"{gap:.0e}" for gap in (abs(evidence - case["log_evidence"]), *gaps))
        return name, len(case["mean"]), *errors

    header = ["model", "parameters", "log evidence", "means, in sd", "sds", "quantiles"]
    table(header, (row(name) for name, case in CASES.items() if "quantiles" in case))


def speed(count=None):
    logging.getLogger("pymc").setLevel(logging.ERROR)

    def nuts(model):
        pm.sample(model=model, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False)

    def row(name):
        ours, theirs = (seconds(partial(side, build(CASES[name]))) for side in (summarise, nuts))
        return name, duration(ours), duration(theirs), f"{theirs / ours:.1f}"

    row(REGRESSIONS[0])  # both sides import what they need
    table(["model", "solve", "pm.sample", "times faster"], map(row, REGRESSIONS[:count]))


def wide_regression(rows):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(rows, 20))
    with pm.Model() as model:
        beta, sigma = pm.Normal("beta", 0, 5, shape=20), pm.HalfNormal("sigma", 5)
        pm.Normal("y", design @ beta, sigma, observed=rng.normal(design @ rng.normal(size=20)))
    return model


def thousand_groups(rows):
    rng = np.random.default_rng(0)
    group = np.arange(rows) % 1000
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 5), shape=1000)
        y = rng.normal(rng.normal(size=1000)[group])
        pm.Normal("y", theta[group], pm.HalfNormal("sigma", 5), observed=y)
    return model


def measure(make, rows):
    """The time, and the peak memory of the whole process."""
    taken = seconds(partial(summarise, make(rows)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return make.__name__.replace("_", " "), f"{rows:,}", duration(taken), f"{peak:.0f} MB"


def scaling(rows=100_000):
    cases = [(wide_regression, rows), (wide_regression, 10 * rows)]
    cases += [(thousand_groups, rows // 10), (thousand_groups, rows)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        table(["model", "rows", "time", "memory"], (pool.apply(measure, case) for case in cases))


if __name__ == "__main__":
    print(stack(), end="\n\n")
    part, *sizes = ARGUMENTS or ["accuracy"]
    {"accuracy": accuracy, "speed": speed, "scaling": scaling}[part](*map(int, sizes))
