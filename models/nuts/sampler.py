"""Run NUTS on a compiled density: nutpie's by default, or PyMC's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa
import pymc as pm
import pytensor.tensor as pt

from ...problems import Array, InputError
from ..backend.graphs import in_doubles
from ..backend.quiet import compiling
from ..settings import Settings
from .compiled import Density

Values = dict[str, Array]
Start = Callable[[int], Array]
"""From a chain's seed to its first point."""

TARGET_ACCEPT = (0.9, 0.995)
"""The second, with its smaller steps, is for a run in which too many draws diverged."""
RETRY_ABOVE = 1 / 500
_TRIES = 50
"""How many jittered points are tried as the start of a chain, each nearer than the last."""

# Each statistic's name in ArviZ data, then in nutpie and in PyMC's step.
_STATISTICS = {
    "diverging": ("diverging", "diverging"),
    "energy": ("energy", "energy"),
    "lp": ("logp", "model_logp"),
    "n_steps": ("n_steps", "tree_size"),
    "tree_depth": ("depth", "depth"),
    "step_size": ("step_size", "step_size"),
    "acceptance_rate": ("mean_tree_accept", "mean_tree_accept"),
}


def nuts(density: Density, start: Start, settings: Settings, seed: int) -> tuple[Array, Values]:
    """The draws, shaped (chain, draw, size), and the sampler's statistics.

    An interrupt is raised, and never returned as a short run.
    """
    size = len(start(seed))  # if there is no start, the error comes from here and not from nutpie
    sample = _with_nutpie if settings.nuts_sampler == "nutpie" else _with_pymc
    return with_retry(lambda accept: sample(density, start, size, settings, seed, accept))


def with_retry(sample: Callable[[float], tuple[Array, Values]]) -> tuple[Array, Values]:
    """Sample at the usual target acceptance, and again at a higher one if too many diverged."""
    for accept in TARGET_ACCEPT:
        z, statistics = sample(accept)
        if np.mean(statistics.get("diverging", False)) <= RETRY_ABOVE:
            break
    return z, statistics


def jittered_start(
    centre: Array, is_finite: Callable[[Array], bool], rng: np.random.Generator, width: Any = 1.0
) -> Array | None:
    """A point within `width` of the one row of `centre`, if any has a density that is not 0."""
    for attempt in range(_TRIES):
        z = centre + width * rng.uniform(-1, 1, centre.shape) * 0.8**attempt
        if is_finite(z):
            return np.asarray(z[0])
    return None


def run_step(
    step: Any,
    start: Callable[[int], Values],
    settings: Settings,
    seed: int,
    then: Callable[[Values, np.random.Generator], Values] | None = None,
) -> tuple[Values, Values]:
    """Run one of PyMC's step methods, and `then` another move after each of its steps.

    `pm.sample` would swallow Ctrl-C, and write to the log.
    """
    points, found = [], []
    for rng in np.random.default_rng(seed).spawn(settings.chains):
        point, step.tune = start(int(rng.integers(2**32))), True
        if hasattr(step, "setup_chain"):
            step.setup_chain(rng, settings.tune, settings.draws)
        else:  # PyMC 5
            step.set_rng(rng)
        if hasattr(step, "reset_tuning"):  # the slice sampler has none
            step.reset_tuning()
        for index in range(-(settings.tune or 0), settings.draws):
            if index == 0:
                step.stop_tuning()
            with np.errstate(all="ignore"):
                point, statistics = step.step(point)
                if then:
                    point = then(point, rng)
            if index >= 0:
                points.append({name: np.array(value) for name, value in point.items()})
                found += [each for each in statistics if "energy" in each]  # those of NUTS

    def stacked(rows: list[Any], name: str) -> Array:
        array = np.array([row[name] for row in rows])
        return array.reshape(settings.chains, settings.draws, *array.shape[1:])

    names = {k: v for k, v in _STATISTICS.items() if found and v[1] in found[0]}
    statistics = {ours: stacked(found, theirs) for ours, (_, theirs) in names.items()}
    return {name: stacked(points, name) for name in points[0]}, statistics


def _with_pymc(
    density: Density, start: Start, size: int, settings: Settings, seed: int, accept: float
) -> tuple[Array, Values]:
    with in_doubles(), compiling(), pm.Model(model=None):
        data, prior = (pt.as_tensor(numbers) for numbers in (density.data, density.prior))
        pm.Potential("density", density.graph(pm.Flat("z", shape=size)[None], data, prior).sum())
        step = pm.NUTS(target_accept=accept)
    points, statistics = run_step(step, lambda seed: {"z": start(seed)}, settings, seed)
    return points["z"], statistics


def _with_nutpie(
    density: Density, start: Start, size: int, settings: Settings, seed: int, accept: float
) -> tuple[Array, Values]:
    return sample_with_nutpie(density.for_nutpie(size, start), settings, seed, accept)


def sample_with_nutpie(
    compiled: Any, settings: Settings, seed: int, accept: float
) -> tuple[Array, Values]:
    """One run of a nutpie model whose only variable is the vector z."""
    sampler = nutpie.sample(
        compiled,
        draws=settings.draws,
        tune=settings.tune,
        chains=settings.chains,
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
        return [pa.array(batch[name]).slice(settings.tune) for batch in batches]

    z = np.stack([chain.flatten().to_numpy() for chain in column(points, "z")])
    return z.reshape(settings.chains, settings.draws, -1), {
        ours: np.stack([c.to_numpy(zero_copy_only=False) for c in column(statistics, theirs)])
        for ours, (theirs, _) in _STATISTICS.items()
    }
