"""The readable model's log joint at given points, with a bound on its rounding."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pytensor.graph import vectorize_graph

from ..problems import Array, Coins, Die, Problem, components
from .evaluation import in_doubles, interpreted, without_checks
from .nuts.pieces import normaliser
from .nuts.target import Values
from .priors import case
from .readable import belief, coords, recipe
from .recipe import Recipe

EPSILON = float(np.finfo(float).eps)


def log_joint(problem: Problem, values: Values) -> tuple[Array, Array]:
    """log p(values, data) at each point, with no Jacobian, and how far rounding may move it.

    At a point mass the prior's factor is that mass.
    """
    # Stepping twice, and comparing the two steps, avoids the leap off a point mass.
    nudged = {name: np.concatenate([_nudge(v, k) for k in range(3)]) for name, v in values.items()}
    joint, once, twice = log_factors(problem, nudged).sum(axis=1).reshape(3, -1)
    with np.errstate(invalid="ignore"):
        sensitivity = np.nan_to_num(np.abs(twice - once), posinf=0)
    size = np.abs(np.nan_to_num(joint, neginf=0, posinf=0))
    if not isinstance(problem, Die):  # PyMC forms 1 − θ from a θ that it may have rounded
        complement = 1 - values["theta"].reshape(len(joint), -1)
        size += (1 / np.where(complement > 0, complement, 1)).sum(axis=1)
    if "rho" in values:
        size += values["theta"].shape[1] * _log_gamma_size(1 / values["rho"])
    return joint, sensitivity + 8 * EPSILON * size + rounding(problem)


def log_factors(problem: Problem, values: Values) -> Array:
    """The log joint at each point, with a column for each group if the groups are independent."""
    steps, theta = recipe(problem), values["theta"]
    atoms = (prior := belief(problem)).atoms
    component = prior.component_of(theta) if atoms else np.empty(0)
    with in_doubles():
        sizes = tuple((dim, len(labels)) for dim, labels in coords(problem).items())
        terms = _terms(steps, sizes)(steps, {**values, "slab": theta, "component": component})
    if atoms:
        # The slab's own variable integrates to 1 where a point mass is chosen.
        off_atoms = terms.pop("slab", -np.inf)
        terms["slab"] = np.where(component < len(atoms), 0, off_atoms)
    separate = isinstance(problem, Coins) and problem.pooling == "none"
    columns = theta.shape[1] if separate else 1
    with np.errstate(invalid="ignore"):
        total = sum(term.reshape(len(term), columns, -1).sum(-1) for term in terms.values())
    return np.asarray(total)


def rounding(problem: Problem) -> float:
    """The error, in nats, that comes of the log joint's constants."""
    parts = [part for _, part in belief(problem).slab]
    copies = len(problem.names) if isinstance(problem, Coins) and problem.pooling == "none" else 1
    if isinstance(problem, Coins) and problem.pooling == "partial":
        parts += [part for _, part in components(problem.rho_prior)]
    error = 4 * EPSILON * _log_gamma_size(problem.trials)
    for part in parts:
        written = case(part)
        size = sum(_log_gamma_size(np.abs(number).sum()) for number in written.values())
        error += copies * 4 * EPSILON * (size + written.cancellation)
        error += copies * 4 * normaliser(part).error if written.logp else 0
    return float(error)


def _log_gamma_size(x: Any) -> Any:
    return x * np.log(2 + x)


def _nudge(theta: Array, steps: int) -> Array:
    """Move by as much as rounding may move θ or its logarithm, neighbours in opposite ways."""
    signs = (-1.0) ** np.arange(theta.shape[1]) if theta.ndim > 1 else 1
    with np.errstate(divide="ignore"):
        size = np.minimum(2 - np.log(theta), 750)
    return np.asarray(np.minimum(theta * (1 - steps * 2 * EPSILON * size * signs), 1))


@lru_cache(maxsize=128)
def _terms(steps: Recipe, sizes: tuple[tuple[str, int], ...]) -> Callable[[Recipe, Values], Values]:
    """A function that gives each variable's log density, for any recipe with this structure."""
    slots: list[Any] = []

    def slot(numbers: Array) -> Any:
        slots.append(pytensor.shared(numbers, shape=numbers.shape))
        return slots[-1]

    with pm.Model(coords={dim: range(size) for dim, size in sizes}) as model:
        steps.follow(slot)
    free = {rv: rv.type(rv.name) for rv in model.free_RVs}
    given = {**free, **{rv: model.rvs_to_values[rv] for rv in model.observed_RVs}}
    found = conditional_logp(given)
    terms = without_checks([found[value] for value in given.values()])
    many = {one: pt.tensor(dtype=one.dtype, shape=(None, *one.type.shape)) for one in free.values()}
    outputs = vectorize_graph(terms, many) if many else [term[None] for term in terms]
    function = interpreted([*many.values()], outputs)

    def evaluate(steps: Recipe, values: Values) -> Values:
        for place, numbers in zip(slots, steps.numbers(), strict=True):
            place.set_value(numbers)
        results = function(*(values[rv.name] for rv in free))
        return {rv.name: result for rv, result in zip(given, results, strict=True)}

    return evaluate
