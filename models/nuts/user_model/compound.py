"""Metropolis-within-Gibbs, for a model with a whole number or an operation with no gradient.

PyMC chooses a step method for each variable, as in `pm.sample`, and they take turns. Its own NUTS
moves whichever variables it can.
"""

from typing import Any

import numpy as np
import pymc as pm
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods import STEP_METHODS, CompoundStep

from ....problems import Array
from ....problems.density import DensityProblem, split
from ...backend.quiet import compiling
from ...settings import Settings
from ...user.graphs.copies import transformed
from ..sampler import Start, Values, run_step, with_retry
from .gibbs import enumerable_columns, gibbs_sweep
from .graph import graph_of


def sample_by_steps(
    problem: DensityProblem, data: Array, first: Start, settings: Settings, seed: int
) -> tuple[Array, Values]:
    """Draws in the sampler's coordinates, shaped (chain, draw, size), and NUTS's statistics."""
    graph = graph_of(problem)
    variables = [problem.model.rvs_to_values[rv] for rv in problem.model.free_RVs]
    shapes = dict(zip((each.name for each in variables), graph.free_shapes, strict=True))
    enumerable = enumerable_columns(problem)
    with compiling():
        model = transformed(problem.model, lambda own: pm.observe(own, dict(problem.observed)))

    def as_values(z: Array) -> Values:
        parts = split(z, shapes)
        return {v.name: np.array(parts[v.name][0], v.dtype) for v in variables}

    def start(seed: int) -> Values:
        return as_values(first(seed)[None])

    def gibbs(values: Values, rng: np.random.Generator) -> Values:
        z = np.concatenate([values[name] for name in shapes], axis=None, dtype=float)
        point = graph.backward(z[None], data)
        moved = gibbs_sweep(problem, enumerable, point, rng)
        return values if (moved == point).all() else as_values(graph.forward(moved, data))

    def sample(accept: float) -> tuple[Array, Values]:
        step = _compound_step(model, accept)
        points, statistics = run_step(step, start, settings, seed, gibbs if enumerable else None)
        columns = [points[name].reshape(settings.chains, settings.draws, -1) for name in shapes]
        return np.concatenate(columns, axis=-1, dtype=float), statistics

    return with_retry(sample)


def _compound_step(model: pm.Model, accept: float) -> Any:
    """The step that `pm.sample` would take, with this target acceptance for any NUTS in it."""
    with compiling():
        given, chosen = assign_step_methods(model, None, STEP_METHODS)
        options = {"nuts": {"target_accept": accept}} if chosen.get(pm.NUTS) else {}
        step = instantiate_steppers(model, given, chosen, step_kwargs=options)
    return CompoundStep(step) if isinstance(step, list) else step
