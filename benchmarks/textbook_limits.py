"""Where NUTS on the textbook model fails: the measurements behind `models/choice.py`.

Each problem is sampled as its textbook model, whatever the rule says, in 4 × 1,000 draws.

    python benchmarks/textbook_limits.py [runs] [words that choose ladders]
"""

import sys
from unittest.mock import patch

import numpy as np
from common import stack, table

import obverse as ob
from obverse.models.choice import why_reparameterised

SHAPES = (1, 0.5, 0.3, 0.2, 0.1, 0.03)
SIZES = (10**4, 10**6, 10**8, 10**9, 10**10, 10**12)
SPREAD = np.random.default_rng(0).uniform(size=1000)

LADDERS = {
    "shape, all heads": {a: ob.Coin(20, 0, ob.Beta(a, a)) for a in SHAPES},
    "shape, all of 1e8 heads": {a: ob.Coin(10**8, 0, ob.Beta(a, a)) for a in SHAPES},
    "shape, no events": {a: ob.Rate(0, 2, ob.Gamma(a, a)) for a in SHAPES},
    "shape, empty faces": {a: ob.Die([10, 0, 5, 0, 0, 1], ob.Dirichlet(a)) for a in SHAPES},
    "flips": {n: ob.Coin(3 * n // 10, 7 * n // 10) for n in SIZES},
    "flips, 3 of them heads": {n: ob.Coin(3, n) for n in SIZES},
    "flips against a bound": {n: ob.Coin(n // 2, n // 2, ob.Uniform(lower=0.6)) for n in SIZES},
    "flips in 20 groups": {n: ob.Coins(*np.rint(n ** SPREAD[:40]).reshape(2, 20)) for n in SIZES},
    "events": {n: ob.Rate(n, 10) for n in SIZES},
    "rolls": {n: ob.Die([n // 2, n // 4, n // 8, n // 8]) for n in SIZES},
    "prior's strength": {n: ob.Coin(7, 3, ob.Beta(n, n)) for n in SIZES},
    "prior's 1 / sd²": {n: ob.Coin(7, 3, ob.TruncatedNormal(0.3, n**-0.5)) for n in SIZES},
    "prior's 1 / sd², outside": {n: ob.Coin(7, 3, ob.TruncatedNormal(2, n**-0.5)) for n in SIZES},
    "prior's 1 / width²": {n: ob.Coin(7, 3, ob.Uniform(0.5, 0.5 + n**-0.5)) for n in SIZES},
    "sd of a logit-normal": {s: ob.Coin(9, 0, ob.LogitNormal(0, s)) for s in (1, 2, 3, 5, 8, 12)},
    "sd of a log-normal": {s: ob.Rate(0, 9, ob.LogNormal(0, s)) for s in (1, 2, 3, 5, 8, 12)},
    "exposure": {t: ob.Rate(12, t) for t in (1e-30, 1e-12, 1e-8, 1e8, 1e12, 1e20, 1e30)},
    "rate, with 1e6 events": {n: ob.Rate(10**6, 10**6 / n) for n in SIZES},
    "rolls beside empty faces": {n: ob.Die([n, 0, n, 0]) for n in (10, 100, 1000, 10**4, 10**6)},
    "faces": {k: ob.Die(np.rint(6 * SPREAD[:k])) for k in (20, 100, 300)},
}


def measured(problem, runs):
    with patch("obverse.models.kinds.counts.why_reparameterised", return_value=None):
        results = [attempt(problem, seed) for seed in range(runs)]
    done = [result for result in results if result is not None]
    agree = sum(map(bool, done))
    ess = min((result.ess for result in done), default=np.nan)
    divergences = max((result.divergences for result in done), default=np.nan)
    steps = np.mean([result.idata.sample_stats["n_steps"].mean() for result in done] or np.nan)
    chosen = "reparameterised" if why_reparameterised(problem) else "textbook"
    return f"{agree} of {runs}", f"{ess:,.0f}", divergences, f"{steps:.0f}", chosen


def attempt(problem, seed):
    try:
        return ob.check(problem, draws=1000, random_seed=seed)
    except ValueError:  # NUTS could not start
        return None


if __name__ == "__main__":
    runs, words = int(sys.argv[1] if sys.argv[1:] else 20), sys.argv[2:] or [""]
    rows = (
        (name, f"{step:g}", *measured(problem, runs))
        for name, ladder in LADDERS.items()
        if any(word in name for word in words)
        for step, problem in ladder.items()
    )
    print(stack(), "\n")
    header = ("Ladder", "At", "Agree", "Least ESS", "Most divergences", "Steps", "The rule samples")
    table(header, rows)
