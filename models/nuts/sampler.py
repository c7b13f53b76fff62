"""Run NUTS on a target: nutpie's by default, or PyMC's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa
import pymc as pm
import pytensor.tensor as pt

from ...problems import Array
from ..quiet import quiet
from ..settings import Settings
from .target import Target

TARGET_ACCEPT = (0.9, 0.995)
"""The second, with its smaller steps, is for a run in which over 1 draw in 500 diverged."""

# PyMC's name for each statistic, and nutpie's.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "n_steps": "n_steps",
    "tree_depth": "depth",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}


@dataclass(frozen=True)
class Chains:
    """The draws of z, shaped (chain, draw, size), and the sampler's statistics."""

    z: Array
    statistics: dict[str, Array]


def run_nuts(target: Target, settings: Settings, seed: int) -> Chains:
    """Sample `target`."""
    tune = target.tune if settings.tune is None else settings.tune
    run = _with_nutpie if settings.nuts_sampler == "nutpie" else _with_pymc
    for accept in TARGET_ACCEPT:
        chains = run(target, settings, tune, seed, accept)
        if chains.statistics["diverging"].mean() <= 1 / 500:
            break
    return chains


def _with_nutpie(target: Target, settings: Settings, tune: int, seed: int, accept: float) -> Chains:
    sampler = nutpie.sample(
        target.density.for_nutpie(target.size),
        draws=settings.draws,
        tune=tune,
        chains=settings.chains,
        seed=seed,
        target_accept=accept,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,  # when it blocks, nutpie swallows Ctrl-C and returns half a run
    )
    try:
        draws, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise

    def column(batches: list[Any], name: str) -> list[Any]:
        return [pa.array(batch[name]).slice(tune) for batch in batches]

    z = np.stack([chain.flatten().to_numpy() for chain in column(draws, "z")])
    return Chains(
        z.reshape(settings.chains, settings.draws, target.size),
        {
            ours: np.stack([c.to_numpy(zero_copy_only=False) for c in column(statistics, theirs)])
            for ours, theirs in _STATISTICS.items()
        },
    )


def _with_pymc(target: Target, settings: Settings, tune: int, seed: int, accept: float) -> Chains:
    density = target.density
    with quiet(), pm.Model():
        z = pm.Flat("z", shape=target.size)
        data, prior = (pt.as_tensor(numbers) for numbers in (density.data, density.prior))
        pm.Potential("log_density", density.graph(z[None], data, prior).sum())
        idata = pm.sample(
            settings.draws,
            tune=tune,
            chains=settings.chains,
            cores=1,
            random_seed=seed,
            nuts_sampler="pymc",
            target_accept=accept,
            progressbar=False,
            compute_convergence_checks=False,
        )
    draws = idata.posterior["z"].to_numpy()
    if draws.shape[:2] != (settings.chains, settings.draws):
        raise KeyboardInterrupt  # PyMC returns what it has when interrupted
    return Chains(draws, {name: idata.sample_stats[name].to_numpy() for name in _STATISTICS})
