"""Run NUTS on a target: nutpie's by default, or PyMC's own."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import nutpie
import pyarrow as pa
import pymc as pm
import pytensor.tensor as pt

from ...problems import Array, InputError
from ..evaluation import in_doubles
from ..quiet import compiling
from ..settings import Settings
from .compiled import Density
from .target import Parameters, Target, Values

Start = Callable[[int], Array]
Shape = tuple[int, int, int]

TARGET_ACCEPT = (0.9, 0.995)
"""The second, with its smaller steps, is for a run in which too many draws diverged."""
RETRY_ABOVE = 1 / 500

# PyMC's name for each statistic, as ArviZ has it, and then nutpie's and that of PyMC's step.
_STATISTICS = {
    "diverging": ("diverging", "diverging"),
    "energy": ("energy", "energy"),
    "lp": ("logp", "model_logp"),
    "n_steps": ("n_steps", "tree_size"),
    "tree_depth": ("depth", "depth"),
    "step_size": ("step_size", "step_size"),
    "acceptance_rate": ("mean_tree_accept", "mean_tree_accept"),
}


class Chains(NamedTuple):
    """The draws of one target."""

    z: Array
    """Shaped (chain, draw, size)."""
    parameters: Parameters
    """Shaped (chain × draw, component, ...)."""
    statistics: Values


def draw_chains(target: Target, settings: Settings, rng: np.random.Generator) -> Chains:
    """Sample `target`. An interrupt is raised, and never returned as a short run."""
    shape = settings.chains, settings.draws
    if not target.size:
        return Chains(np.empty((*shape, 0)), target.constrain(np.empty((1, 0))), {})
    tune = target.tune if settings.tune is None else settings.tune
    sample = _with_nutpie if settings.nuts_sampler == "nutpie" else _with_pymc
    seed, density, start = int(rng.integers(2**32)), target.density, target.starts()
    size = len(start(seed))  # which also raises here, and not inside nutpie, if there is no start
    for accept in TARGET_ACCEPT:
        drawn, statistics = sample(density, start, (*shape, size), tune, seed, accept)
        if statistics["diverging"].mean() <= RETRY_ABOVE:
            break
    z, parameters = target.receive(drawn.reshape(-1, size))
    return Chains(z.reshape(*shape, -1), parameters, statistics)


def _with_nutpie(
    density: Density, start: Start, shape: Shape, tune: int, seed: int, accept: float
) -> tuple[Array, Values]:
    chains, draws, size = shape
    sampler = nutpie.sample(
        density.for_nutpie(size, start),
        draws=draws,
        tune=tune,
        chains=chains,
        seed=seed,
        target_accept=accept,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,  # when it blocks, nutpie swallows Ctrl-C and returns half a run
    )
    try:
        points, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        raise InputError(f"NUTS stopped: {str(error).strip().splitlines()[0]}") from error

    def column(batches: list[Any], name: str) -> list[Any]:
        return [pa.array(batch[name]).slice(tune) for batch in batches]

    return np.stack([chain.flatten().to_numpy() for chain in column(points, "z")]), {
        ours: np.stack([c.to_numpy(zero_copy_only=False) for c in column(statistics, theirs)])
        for ours, (theirs, _) in _STATISTICS.items()
    }


def _with_pymc(
    density: Density, start: Start, shape: Shape, tune: int, seed: int, accept: float
) -> tuple[Array, Values]:
    """Drive the step itself: `pm.sample` swallows Ctrl-C, and is quiet only by muting its log."""
    chains, draws, size = shape
    with in_doubles(), compiling(), pm.Model(model=None):
        z = pm.Flat("z", shape=size)
        data, prior = (pt.as_tensor(numbers) for numbers in (density.data, density.prior))
        pm.Potential("log_density", density.graph(z[None], data, prior).sum())
        step = pm.NUTS(target_accept=accept)

    points = np.empty(shape)
    rows = np.empty((chains, draws, len(_STATISTICS)))
    for chain, rng in enumerate(np.random.default_rng(seed).spawn(chains)):
        point, step.tune = {"z": start(int(rng.integers(2**32)))}, True
        step.set_rng(rng)
        step.reset_tuning()
        for index in range(-tune, draws):
            if index == 0:
                step.stop_tuning()
            with np.errstate(all="ignore"):
                point, (found,) = step.step(point)
            if index >= 0:
                points[chain, index] = point["z"]
                rows[chain, index] = [found[theirs] for _, theirs in _STATISTICS.values()]
    statistics = dict(zip(_STATISTICS, np.moveaxis(rows, -1, 0), strict=True))
    return points, statistics | {"diverging": statistics["diverging"] > 0}
