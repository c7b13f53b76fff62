"""Run NUTS on a compiled density: nutpie's by default, or PyMC's own."""

from collections.abc import Callable
from typing import Any, NamedTuple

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
"""A fifth of the share of divergences that would make a verdict inconclusive."""
_TRIES = 50
"""How many jittered points are tried as the start of a chain, each nearer than the last."""


class _Statistic(NamedTuple):
    """What one of the sampler's statistics is called in ArviZ data, and by each sampler."""

    arviz: str
    nutpie: str
    pymc: str


_STATISTICS = (
    _Statistic("diverging", "diverging", "diverging"),
    _Statistic("energy", "energy", "energy"),
    _Statistic("lp", "logp", "model_logp"),
    _Statistic("n_steps", "n_steps", "tree_size"),
    _Statistic("tree_depth", "depth", "depth"),
    _Statistic("step_size", "step_size", "step_size"),
    _Statistic("acceptance_rate", "mean_tree_accept", "mean_tree_accept"),
)


def nuts(density: Density, start: Start, settings: Settings, seed: int) -> tuple[Array, Values]:
    """The draws, shaped (chain, draw, size), and the sampler's statistics.

    An interrupt is raised, and never returned as a short run.
    """
    size = len(start(seed))  # If there is no start, the error comes from here and not from nutpie.

    def sample(accept: float) -> tuple[Array, Values]:
        if settings.nuts_sampler == "nutpie":
            return sample_with_nutpie(density.for_nutpie(size, start), settings, seed, accept)
        step = _pymc_nuts(density, size, accept)
        points, statistics = run_step(step, lambda seed: {"z": start(seed)}, settings, seed)
        return points["z"], statistics

    return with_retry(sample)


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
        point = start(int(rng.integers(2**32)))
        step.tune = True
        if hasattr(step, "setup_chain"):
            step.setup_chain(rng, settings.tune, settings.draws)
        else:  # PyMC 5
            step.set_rng(rng)
        if hasattr(step, "reset_tuning"):  # The slice sampler has none.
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
                found += [each for each in statistics if "energy" in each]  # Only NUTS has it.

    def stacked(rows: list[Any], name: str) -> Array:
        array = np.array([row[name] for row in rows])
        return array.reshape(settings.chains, settings.draws, *array.shape[1:])

    recorded = [each for each in _STATISTICS if found and each.pymc in found[0]]
    statistics = {each.arviz: stacked(found, each.pymc) for each in recorded}
    return {name: stacked(points, name) for name in points[0]}, statistics


def _pymc_nuts(density: Density, size: int, accept: float) -> Any:
    """PyMC's own NUTS step, on a model whose only variable is the vector z."""
    with in_doubles(), compiling(), pm.Model(model=None):
        z = pm.Flat("z", shape=size)
        terms = density.graph(z[None], pt.as_tensor(density.data), pt.as_tensor(density.prior))
        pm.Potential("density", terms.sum())
        return pm.NUTS(target_accept=accept)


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
        blocking=False,  # When it blocks, nutpie swallows Ctrl-C and returns half a run.
    )
    try:
        points, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        raise InputError(f"NUTS stopped: {str(error).strip().splitlines()[0]}") from error

    def after_tuning(chains: list[Any], name: str) -> list[Any]:
        return [pa.array(chain[name]).slice(settings.tune) for chain in chains]

    z = np.stack([chain.flatten().to_numpy() for chain in after_tuning(points, "z")])
    found = {}
    for each in _STATISTICS:
        chains = after_tuning(statistics, each.nutpie)
        found[each.arviz] = np.stack([chain.to_numpy(zero_copy_only=False) for chain in chains])
    return z.reshape(settings.chains, settings.draws, -1), found
