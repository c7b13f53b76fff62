"""Every speed target, as a ratio measured side by side. Run it on a quiet machine.

python benchmarks/speed.py [words that choose rows]
"""

import contextlib
import io
import itertools
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import nutpie
import plain_pymc
from common import duration, side_by_side, stack, table

import obverse as ob
from obverse.comparisons.check import DRAWS

BASELINE = Path(__file__).with_name("plain_pymc.py")
fresh = itertools.count(1)
"""Every repeat gets new numbers, so that no remembered result can help."""


COINS = [ob.Coin(7, 3, p) for p in (ob.Uniform(), ob.Beta(10, 10), ob.TruncatedNormal(0.5, 0.1))]


def beside_nutpie(problems):
    """The mean time of a default check, and of nutpie's defaults on the same model, compiled."""
    models = [nutpie.compile_pymc_model(ob.build_model(problem)) for problem in problems]

    def ours():
        for problem in problems:
            counts = np.add(problem.counts, next(fresh) % 7)
            ob.check(problem.with_counts(counts), random_seed=1)

    def theirs():
        for model in models:
            nutpie.sample(model, draws=DRAWS, chains=4, seed=1, progress_bar=False)

    return np.divide(side_by_side(ours, theirs, rounds=15), len(problems))


def coin_check():
    return beside_nutpie(COINS)


def die_check():
    return beside_nutpie([ob.Die(plain_pymc.ROLLS)])


def python(*arguments, cold=False):
    def run():
        with tempfile.TemporaryDirectory() as empty:
            caches = {"PYTENSOR_FLAGS": f"base_compiledir={empty}", "NUMBA_CACHE_DIR": empty}
            environment = os.environ | (caches if cold else {})
            subprocess.run(
                [sys.executable, *arguments], env=environment, check=True, capture_output=True
            )

    return run


def warm_process():
    return side_by_side(python("-m", "obverse", "check"), python(BASELINE))


def cold_process():
    ours, theirs = python("-m", "obverse", "check", cold=True), python(BASELINE, cold=True)
    return side_by_side(ours, theirs, rounds=1, warm=False)


def solve_process():
    ours = python("-m", "obverse", "solve", "coin", "--heads", "7", "--tails", "3")
    return side_by_side(ours, python("-c", "import scipy.stats"), rounds=9)


def truncated_normal():
    """The count at which the ratio is worst."""

    def at(flips):
        def coin(mu):
            return ob.Coin(flips * 7 // 10, flips * 3 // 10, ob.TruncatedNormal(mu, 0.1))

        def ours():
            posterior = ob.solve(coin(0.5 + next(fresh) * 1e-6))
            return posterior.mean(), posterior.eti(), posterior.log_evidence

        return side_by_side(ours, nuts, rounds=5, repeats=20)

    def nuts():
        return nutpie.sample(compiled, draws=1000, chains=4, seed=1, progress_bar=False)

    compiled = nutpie.compile_pymc_model(plain_pymc.coin_model("truncated normal"))
    found = [at(flips) for flips in (10, 100, 2000, 10**6, 10**12)]
    return max(found, key=lambda pair: pair[0] / pair[1])


def calibration():
    import simuk

    def theirs():
        options = {"draws": 1000, "chains": 1, "progressbar": False}
        model = plain_pymc.coin_model("beta")
        study = simuk.SBC(model, num_simulations=5, sample_kwargs=options, seed=1)
        study.run_simulations()

    coin = ob.Coin(7, 3, ob.Beta(10, 10))
    times = side_by_side(lambda: ob.calibrate(coin, 200, random_seed=1), theirs, rounds=1)
    return times[0] / 200, times[1] / 5


def many_groups():
    from conjugate.distributions import Beta
    from conjugate.models import binomial_beta

    rng = np.random.default_rng(0)
    flips = rng.integers(10, 10_000, 100_000)
    heads = rng.binomial(flips, rng.beta(5, 20, len(flips)))

    def ours():
        posterior = ob.solve(ob.Coins(heads, flips - heads))
        return posterior.mean(), posterior.eti()

    def theirs():
        posterior = binomial_beta(n=flips, x=heads, prior=Beta(1, 1)).dist
        return posterior.mean(), posterior.interval(0.95)

    return side_by_side(ours, theirs, rounds=5)


def best_of_three():
    from bayesian_testing.experiments import BinaryDataTest

    heads, tails = [80, 80, 50], [1420, 1120, 950]

    def theirs():
        test = BinaryDataTest()
        for name, h, t in zip("abc", heads, tails, strict=True):
            test.add_variant_data_agg(name, totals=h + t, positives=h)
        return test.evaluate()

    def ours():
        return ob.solve(ob.Coins(heads, tails, prior="jeffreys")).p_best()

    return side_by_side(ours, theirs, rounds=50)


ROWS = [
    ("Repeated `check` of a coin: 4 × 2,500 draws", "nutpie, compiled", 0.77, coin_check),
    ("The same for six faces", "nutpie, compiled", 0.77, die_check),
    ("`obverse check` as a process, caches warm", "`plain_pymc.py`", 2, warm_process),
    ("The same with empty caches", "`plain_pymc.py`", 1, cold_process),
    ("`obverse solve coin` as a process", "`import scipy.stats`", 1, solve_process),
    ("Truncated normal: mean, interval, evidence", "nutpie, compiled", 10, truncated_normal),
    ("`calibrate`, per simulation", "simuk", 50, calibration),
    ("Means and intervals of 100,000 groups", "conjugate-models", 1, many_groups),
    ("Probability of being best, 3 arms", "bayesian-testing", 1, best_of_three),
]


def measured(work, baseline, target, measure):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        ours, theirs = measure()
    return work, baseline, duration(ours), duration(theirs), f"{theirs / ours:.3g}×", f"{target}×"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    chosen = [row for row in ROWS if any(word in row[3].__name__ for word in sys.argv[1:] or [""])]
    print(stack(), "\n")
    header = ("Work", "Against", "Obverse", "Baseline", "Faster by", "Target")
    table(header, (measured(*row) for row in chosen))
