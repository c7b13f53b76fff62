"""`compare` beside `pm.sample_smc`, and `calibrate` beside simuk, on regressions.

python benchmarks/model_tools.py [smc|simuk] [rounds] [--data FOLDER]

Every timing starts from a newly built model, so compiling counts on both sides.
"""

import contextlib
import io
import logging
import time
import warnings

import numpy as np
import pymc as pm
from common import duration, stack, table
from known_cases import build, cases_and_arguments

import obverse as ob
from obverse.models.evidence.bridge_sampling import log_evidence
from obverse.models.run import run_nuts
from obverse.models.settings import Settings
from obverse.models.user import as_problem

CASES, ARGUMENTS = cases_and_arguments()
PAIR = [name for name in CASES if name.endswith("proper priors")][:2]
EXACT = np.array([CASES[name]["log_evidence"] for name in PAIR])


def timed(work, *arguments):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = work(*arguments)
    return result, time.perf_counter() - start


def by_bridge(seed):
    ranking = ob.compare({name: build(CASES[name]) for name in PAIR}, random_seed=seed)
    return ranking.table.log_evidence_sampled[PAIR].to_numpy()


def by_bridge_alone(seed):
    """The part of `compare` that does SMC's job."""
    problems = [as_problem(build(CASES[name])) for name in PAIR]
    runs = (run_nuts(problem, Settings(draws=2500), seed) for problem in problems)
    return np.array([log_evidence(run, np.random.default_rng(seed)).value for run in runs])


def by_smc(seed):
    """The mean over PyMC's default chains, of the last stage of each."""
    found = []
    for name in PAIR:
        idata = pm.sample_smc(model=build(CASES[name]), random_seed=seed, progressbar=False)
        chains = idata.sample_stats["log_marginal_likelihood"].to_numpy().tolist()
        stages = [
            np.array(chain, dtype=float).ravel() for chain in np.squeeze(np.array(chains, object))
        ]
        found.append(np.mean([chain[np.isfinite(chain)][-1] for chain in stages]))
    return np.array(found)


def smc(rounds):
    tools = {
        "`compare`: bridge, exact figures and LOO": by_bridge,
        "Its NUTS and bridge sampling alone": by_bridge_alone,
        "`pm.sample_smc`": by_smc,
    }
    runs = [[timed(tool, seed) for tool in tools.values()] for seed in range(rounds)]
    rows = []
    for name, own in zip(tools, zip(*runs, strict=True), strict=True):
        estimates, seconds = zip(*own, strict=True)
        error = np.sqrt(np.mean((estimates - EXACT) ** 2))
        rows.append((name, f"{error:.4f}", duration(seconds[0]), duration(np.median(seconds))))
    table(("Two regressions", "RMS error", "First time", "Median time"), rows)


def small_regression():
    x = np.random.default_rng(0).normal(size=50)
    with pm.Model() as model:
        beta, sigma = pm.Normal("beta", shape=2), pm.HalfNormal("sigma")
        pm.Normal("y", beta[0] + beta[1] * x, sigma, observed=x)
    return model


def simuk(rounds):
    from simuk import SBC

    options = {"draws": 1000, "chains": 1, "progressbar": False}
    ours = timed(lambda: ob.calibrate(small_regression(), random_seed=1))
    assert ours[0], ours[0]
    study = SBC(small_regression(), num_simulations=2 * rounds, sample_kwargs=options, seed=1)
    each = ours[1] / ours[0].simulations, timed(study.run_simulations)[1] / (2 * rounds)
    row = ("A regression of 50 rows", *map(duration, each), f"{each[1] / each[0]:.3g}×")
    table(("One fit of 1,000 draws", "`calibrate`", "simuk", "Faster by"), [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    words = [word for word in ARGUMENTS if not word.isdecimal()]
    numbers = [int(word) for word in ARGUMENTS if word.isdecimal()]
    print(stack(), "\n")
    for study in (smc, simuk):
        if study.__name__ in words or not words:
            study(numbers[0] if numbers else 4)
