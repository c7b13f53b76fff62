"""Does every everyday model get the right verdict, and in less time than it took to sample?

Careful NUTS draws of each model are judged at several seeds, and once more with one scalar moved by
0.2 sd. Times are of the processor. The first `check` reads and compiles the model afresh, and is
set against the time that nutpie took to compile and sample it, or `pm.sample` if it is discrete.
The compilers' caches start empty.

    python benchmarks/reach.py CACHE_FOLDER [--seeds 5] [--posteriordb FOLDER] [name ...]
"""

import argparse
import logging
import statistics
import time
import warnings
from collections import Counter
from pathlib import Path

import empty_cache  # noqa: F401
import numpy as np
import nutpie
import pymc as pm
from common import stack, table
from gallery import GALLERY, LARGE
from stan_models import stan_cases

import obverse as ob

SLOW_TO_MIX = {
    "mixture_with_labels": 2,
    "change_point_with_missing_counts": 2,
    "stochastic_volatility": 5,
}
"""The usual chains stick or mix slowly on these, so they take smaller steps and run longer."""


def sampled(model, length):
    """Each free variable's draws, from chains `length` times as long as usual and then thinned."""
    if model.discrete_value_vars:
        options = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}
        options["target_accept"] = 1 - 0.2 / length**3
        idata = pm.sample(5000 * length, chains=4, model=model, random_seed=1, **options)
    else:
        options = {"cores": 1, "progress_bar": False, "target_accept": 1 - 0.05 / length}
        compiled = nutpie.compile_pymc_model(model)
        idata = nutpie.sample(compiled, draws=2000 * length, tune=1000, chains=4, seed=1, **options)
    return {rv.name: idata.posterior[rv.name].values[:, ::length] for rv in model.free_RVs}


def nuts_draws(name, build, cache):
    """Careful draws, and the seconds that a run of the usual length takes. Long runs are cached."""
    model, start = build(), time.process_time()
    draws = sampled(model, 1)
    seconds = time.process_time() - start
    if name not in SLOW_TO_MIX:
        return draws, seconds
    path = cache / f"{name}.npz"
    if not path.exists():
        np.savez(path, **sampled(model, SLOW_TO_MIX[name]))
    stored = np.load(path)
    return {variable: stored[variable] for variable in draws}, seconds


def shifted(draws):
    """With the first entry of the continuous variable that is freest to move raised by 0.2 sd."""
    continuous = [name for name, values in draws.items() if values.dtype.kind == "f"]
    name = max(continuous, key=lambda name: draws[name].min() < 0)
    values = draws[name].copy()
    first = values.reshape(*values.shape[:2], -1)[..., 0]
    first += 0.2 * first.std()
    return draws | {name: values}


def judged(build, draws, seeds):
    """The first check's reference and seconds, the right draws' verdicts, and the moved ones'."""
    model, start = build(), time.process_time()
    results = [ob.check(model, samples=draws, random_seed=0, progressbar=False)]
    seconds = time.process_time() - start
    results += [ob.check(model, samples=draws, random_seed=seed) for seed in range(1, seeds)]
    for result in results:
        if not result:
            print(f"    {result.verdict}: {result.reason}", flush=True)
    counts = Counter(result.verdict for result in results)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    moved = ob.check(model, samples=shifted(draws), random_seed=seeds)
    return results[0].reference, seconds, verdicts, moved.verdict


def gallery_rows(names, cache, seeds, ratios):
    for name, build in (GALLERY | LARGE).items():
        if name in names:
            draws, theirs = nuts_draws(name, build, cache)
            reference, ours, *verdicts = judged(build, draws, seeds)
            ratios.append(ours / theirs)
            yield name, reference, *verdicts, f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.2f}"


def stan_rows(names, folder, seeds):
    for name, (build, draws) in stan_cases(folder).items():
        if not names or name in names:
            reference, seconds, *verdicts = judged(build, draws, seeds)
            yield name, reference, *verdicts, f"{seconds:.1f}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cache", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--posteriordb", type=Path)
    given = parser.parse_intermixed_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print(stack(), end="\n\n")
    # Loading the libraries, and compiling what every model shares, is charged to neither side.
    with pm.Model() as warm:
        pm.Logistic("x", shape=6)
    sampled(warm, 1)
    ob.check(warm, samples=np.random.default_rng(0).logistic(size=(4, 200, 6)))

    header, ratios = ["Model", "Reference", "Right draws", "Moved by 0.2 sd", "check, s"], []
    rows = gallery_rows(given.names or [*GALLERY, *LARGE], given.cache, given.seeds, ratios)
    table([*header, "Sampling, s", "Ratio"], rows)
    if ratios:
        print(f"Median ratio {statistics.median(ratios):.2f}, greatest {max(ratios):.2f}\n")
    if given.posteriordb:
        table(header, stan_rows(given.names, given.posteriordb, given.seeds))


if __name__ == "__main__":
    main()
