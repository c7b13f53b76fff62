"""Exact posteriors of PyMC models: their accuracy, their speed beside NUTS, and how they scale.

    python benchmarks/exact_models.py accuracy [--data FOLDER]
    python benchmarks/exact_models.py speed [NAMES_IN_THE_GALLERY...]
    python benchmarks/exact_models.py scaling [ROWS]

Each side is timed on a model that it has not seen, compiling included, and the compilers' caches
start empty. `pm.sample` is then timed again, when they hold that very model.
"""

import logging
import multiprocessing
import resource
import time
import warnings
from functools import partial

import empty_cache  # noqa: F401
import numpy as np
import pymc as pm
from common import duration, seconds, stack, table
from gallery import GALLERY
from known_cases import LEVELS, build, cases_and_arguments, structured

import obverse as ob

CASES, ARGUMENTS = cases_and_arguments()


def summarise(model):
    post = ob.solve(model)
    return post, post.mean(), post.std(), post.ppf(LEVELS).T


def accuracy():
    def row(name):
        case, (post, *found) = CASES[name], summarise(build(CASES[name]))
        pairs = zip(found, ("mean", "std", "quantiles"), strict=True)
        gaps = [np.abs((ours - case[key]).T / case["std"]).max() for ours, key in pairs]
        nats = abs(post.log_evidence - case["log_evidence"])
        errors = (f"{gap:.0e}" for gap in (nats, *gaps))
        return name, len(case["mean"]), *errors

    header = ["model", "parameters", "log evidence", "means, in sd", "sds", "quantiles"]
    table(header, (row(name) for name, case in CASES.items() if "quantiles" in case))

    def structured_row(name):
        post, answer = ob.solve(structured.build(name)), structured.ANSWERS[name]
        columns = [post.names.index(scalar) for scalar in answer["std"]]
        means, stds = (np.array(list(answer[key].values())) for key in ("mean", "std"))
        gaps = [(post.mean()[columns] - means) / stds, post.std()[columns] / stds - 1]
        errors = [post.log_evidence - answer["log_evidence"], *gaps, answer["error"]]
        return name, post.dimension, *(f"{np.abs(each).max():.0e}" for each in errors)

    header = ["model", "scalars left", "log evidence", "means, in sd", "sds", "the answer's error"]
    table(header, map(structured_row, structured.ANSWERS))


def speed(*names):
    """A model with no exact answer is timed until it is refused, and is not sampled."""
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")

    def nuts(model):
        # nutpie cannot move a discrete variable, and PyMC then uses its own samplers.
        sampler = "pymc" if model.discrete_value_vars else "nutpie"
        pm.sample(model=model, chains=4, nuts_sampler=sampler, random_seed=1, progressbar=False)

    def row(name):
        model, start = GALLERY[name](), time.perf_counter()
        try:
            post = ob.solve(model)
        except ob.NoExactAnswer:
            return name, "refused", "", duration(time.perf_counter() - start), "", "", "", ""
        post.mean(), post.std()
        solved = time.perf_counter() - start
        ours = solved + seconds(partial(post.ppf, LEVELS))
        first, again = (seconds(partial(nuts, GALLERY[name]())) for _ in range(2))
        times = map(duration, (solved, ours, first, again))
        return name, post.method, post.dimension, *times, f"{first / ours:.1f}"

    row("coin")  # Both sides import what they need, and Numba compiles what every model shares.
    header = ["model", "method", "scalars left", "solve", "with intervals", "pm.sample", "again"]
    table([*header, "times faster"], map(row, names or GALLERY))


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
    """The time, also in least-squares fits of 20 columns, and the process's peak memory."""
    summarise(make(2000))  # which imports what is needed
    taken = seconds(partial(summarise, make(rows)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    rng = np.random.default_rng(0)
    fit = seconds(partial(np.linalg.lstsq, rng.normal(size=(rows, 20)), rng.normal(size=rows)))
    name = make.__name__.replace("_", " ")
    return name, f"{rows:,}", duration(taken), f"{taken / fit:.0f}", f"{peak:.0f} MB"


def scaling(rows=100_000):
    rows = int(rows)
    cases = [(wide_regression, rows), (wide_regression, 10 * rows)]
    cases += [(thousand_groups, rows // 10), (thousand_groups, rows)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        header = ["model", "rows", "time", "in least-squares fits", "memory"]
        table(header, (pool.apply(measure, case) for case in cases))


if __name__ == "__main__":
    print(stack(), end="\n\n")
    part, *options = ARGUMENTS or ["accuracy"]
    {"accuracy": accuracy, "speed": speed, "scaling": scaling}[part](*options)
