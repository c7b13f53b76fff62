"""False alarms and power on real NUTS runs of users' models, for each kind of reference.

Each run of 4 × 2,500 draws is judged as it is, at alpha = 0.001 and 0.01. It is then judged with
one parameter, taken in turn, moved by 0.15 sd; and with the first coefficient taken from
another chain, which keeps the marginals and loses the dependence, as the best mean-field fit would.

    python benchmarks/model_verdicts.py [runs for each model] [part of a model's name]
"""

import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import nutpie
import pymc as pm
from common import stack, table

from obverse.comparisons.findings.draws import judge_draws
from obverse.comparisons.reference import find_reference
from obverse.comparisons.samples import Samples
from obverse.models.user import as_problem

RUNS_FOR_EACH_REFERENCE = 5
"""Importance sampling has its own error, so it is done afresh this often."""


def regression(size, family):
    """A model of `size` parameters, with two correlated predictors."""
    rng = np.random.default_rng(size)
    columns = size - (family == "normal")
    design = rng.normal(size=(50 + 4 * size, columns))
    design[:, 1] = 0.7 * (design[:, 0] + design[:, 1])
    signal = design @ rng.normal(size=columns) / np.sqrt(columns)
    with pm.Model() as model:
        linear = design @ pm.Normal("beta", shape=columns)
        if family == "normal":
            pm.Normal("y", linear, pm.HalfNormal("sigma"), observed=rng.normal(signal))
        else:
            pm.Bernoulli("y", logit_p=linear, observed=rng.logistic(signal) > 0)
    return model


MODELS = {
    f"{family} regression, {size} parameters, {basis}": (size, family, basis)
    for family, basis in [
        ("normal", "exact"),
        ("logistic", "importance sampling"),
        ("logistic", "none"),
    ]
    for size in (3, 20, 100)
}


def study(model, basis, runs):
    problem, counts = as_problem(model), Counter()
    compiled = nutpie.compile_pymc_model(model)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        if seed % RUNS_FOR_EACH_REFERENCE == 0:
            reference = find_reference(problem, rng)
            reference = replace(reference, basis="none") if basis == "none" else reference
        trace = nutpie.sample(
            compiled, draws=2500, chains=4, cores=1, seed=seed, progress_bar=False
        )
        right = {each.name: trace.posterior[each.name].to_numpy() for each in problem.parameters}
        beta = right["beta"]
        chosen = np.arange(beta.shape[-1]) == seed % beta.shape[-1]
        shifted = right | {"beta": beta + 0.15 * beta.std(axis=(0, 1)) * chosen}
        apart = right | {"beta": np.dstack([np.roll(beta[..., 0], 1, axis=0), beta[..., 1:]])}

        start = time.process_time()
        found, moved, unlinked = (
            judge_draws(reference, Samples.from_values(each, problem.parameters), 0.001, rng)
            for each in (right, shifted, apart)
        )
        counts["seconds"] += (time.process_time() - start) / 3
        counts["as planned"] += found.reference == basis
        counts[found.verdict] += 1
        counts["at 0.01"] += found.p_value < 0.01
        counts["shift"] += moved.verdict == "disagree"
        counts["named"] += moved.at_fault[:1] == (f"beta[{chosen.argmax()}]",)
        counts["mean-field"] += unlinked.verdict == "disagree"
    keys = ("as planned", "agree", "disagree", "at 0.01", "shift", "named", "mean-field")
    return *(counts[key] for key in keys), f"{counts['seconds'] / runs:.2g} s"


if __name__ == "__main__":
    runs, wanted = int(sys.argv[1] if sys.argv[1:] else 100), "".join(sys.argv[2:3])
    print(stack(), "\n")
    header = ("Model and reference", "Runs", "With that reference", "Agree", "False alarms")
    header += ("at 0.01", "Shift caught", "and named", "Mean-field caught", "A verdict takes")
    rows = (
        (name, runs, *study(regression(size, family), basis, runs))
        for name, (size, family, basis) in MODELS.items()
        if wanted in name
    )
    table(header, rows)
