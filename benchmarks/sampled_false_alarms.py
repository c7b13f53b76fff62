"""How often right draws disagree with a sampled reference, whose own error every test allows for.

Each run makes the reference afresh from a new seed, and judges 4 × 2,500 independent draws from a
skewed posterior that is known in closed form. `check` would solve these models exactly, so the
sampled reference is forced. Every tenth run also judges the draws with one scalar moved by 0.1 sd.

    python benchmarks/sampled_false_alarms.py [runs for each posterior] [effort]
"""

import sys
import time
from collections import Counter

import numpy as np
import pymc as pm
from common import stack, table

from obverse.comparisons.findings.draws import judge_draws
from obverse.comparisons.reference import sampled_reference
from obverse.comparisons.samples import Samples
from obverse.models.user import as_problem

ALPHA = 0.01
SHAPE = (4, 2500)


def normal_of_three_values():
    """A funnel. The variance is inverse gamma with shape 3.5, and has no fourth moment."""
    y = np.array([1.0, 2.0, 5.0])
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 2, 2)
        pm.Normal("y", pm.Normal("mu", 0, variance**0.5), variance**0.5, observed=y)

    def draw(rng):
        mean = y.sum() / 4
        variance = (2 + (y @ y - 4 * mean**2) / 2) / rng.gamma(3.5, size=SHAPE)
        return {"variance": variance, "mu": rng.normal(mean, np.sqrt(variance / 4))}

    return model, draw


def rare_events():
    """Two gamma posteriors, of which the second is densest at 0."""
    counts = np.array([2, 0])
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.7, 1, shape=2), observed=counts)
    return model, lambda rng: {"rate": rng.gamma(0.7 + counts, 1 / 2, (*SHAPE, 2))}


def rare_faces():
    """A Dirichlet posterior in a corner of the simplex."""
    counts = np.array([14, 1, 0])
    with pm.Model() as model:
        pm.Multinomial("y", counts.sum(), pm.Dirichlet("p", np.ones(3)), observed=counts)
    return model, lambda rng: {"p": rng.dirichlet(1 + counts, SHAPE)}


def shifted(values):
    """The first scalar moved up by a tenth of its sd. A simplex keeps its sum."""
    name, draws = next(iter(values.items()))
    if name == "p":
        step = np.minimum(0.1 * draws[..., 1].std(), draws[..., 0] / 2)
        return {name: draws + step[..., None] * [-1, 1, 0]}
    first = draws if draws.ndim == 2 else draws[..., 0]
    return values | {name: draws + 0.1 * first.std() * (1 if draws.ndim == 2 else np.array([1, 0]))}


def study(model, draw, runs, effort):
    problem, counts, start = as_problem(model), Counter(), time.process_time()

    def judged(reference, values, rng):
        return judge_draws(reference, Samples.from_values(values, problem.parameters), ALPHA, rng)

    for seed in range(runs):
        rng = np.random.default_rng(seed)
        reference, right = sampled_reference(problem, rng, effort), draw(rng)
        found = judged(reference, right, rng)
        counts[found.verdict] += 1
        counts["at 0.1"] += found.p_value < 0.1
        if seed % 10 == 0:
            counts["shifts"] += 1
            counts["caught"] += judged(reference, shifted(right), rng).verdict == "disagree"
    alarms = [f"{counts[key]} ({counts[key] / runs:.1%})" for key in ("disagree", "at 0.1")]
    caught = f"{counts['caught']} of {counts['shifts']}"
    return *alarms, counts["inconclusive"], caught, f"{(time.process_time() - start) / runs:.2g} s"


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 300
    effort = float(sys.argv[2]) if sys.argv[2:] else 1
    print(stack(), "\n")
    header = ("Posterior", "Runs", f"False alarms at α = {ALPHA}", "at 0.1", "Inconclusive")
    rows = (
        (build.__name__.replace("_", " "), runs, *study(*build(), runs, effort))
        for build in (normal_of_three_values, rare_events, rare_faces)
    )
    table((*header, "Shift of 0.1 sd caught", "A run takes"), rows)
