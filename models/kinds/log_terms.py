"""The log density of each variable of a textbook model, at many points.

PyMC takes longer to derive a model's density than NUTS takes to sample it. So the model is built
once with blanks for the problem's numbers, and each problem of the same shape fills them in.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.graph import graph_replace

from ...problems import Array, Beta, Counts, Mixture, Prior
from ...problems.density import split
from ..backend.graphs import in_doubles, without_checks
from ..nuts.target import Values
from ..nuts.textbook import DATA, Builder
from ..priors.cases import PLAIN
from ..user.graphs.batch import Batched
from ..user.graphs.editing import doubles, shapes_of, snapshot

_NUMBERS = (*DATA, "alpha", "beta", "mu", "sigma")
"""The fields whose values never change which variables a model has."""


@dataclass(frozen=True)
class _Blank:
    index: int
    shape: tuple[int, ...]


def in_double_precision(build: Builder, problem: Counts) -> pm.Model:
    """Build a model. PyMC 5 would store counts in 32 bits, and round floats in single precision."""
    doubled = copy.copy(problem)
    for name in vars(problem).keys() & DATA:
        object.__setattr__(doubled, name, np.asarray(getattr(problem, name), dtype=float))
    with in_doubles():
        return build(doubled)


def log_terms(build: Builder, problem: Counts, values: Values) -> Values:
    """The log density of each variable and Potential of `build(problem)`, at each point."""
    numbers: list[Array] = []

    def blank(value: Any) -> _Blank:
        numbers.append(np.asarray(value, dtype=float))
        return _Blank(len(numbers) - 1, numbers[-1].shape)

    template = _with_numbers(problem, blank)
    with in_doubles():
        shapes = tuple((name, each.shape[1:]) for name, each in values.items())
        return _derive(build, template, shapes)(numbers, values)


def _with_numbers(record: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a problem or a prior, unvalidated, with each of its plain numbers changed."""
    is_cut = isinstance(record, Beta) and (record.lower, record.upper) != (0, 1)
    if is_cut or not isinstance(record, (Counts, Mixture, *PLAIN)):
        return record  # Its normaliser is an integral, which needs the numbers themselves.
    changed = copy.copy(record)
    for name in (field.name for field in fields(record)):  # type: ignore[arg-type]
        value = getattr(record, name)
        if name in _NUMBERS:
            value = change(value)
        elif name == "components":
            value = tuple(_with_numbers(part, change) for part in value)
        elif isinstance(value, Prior):
            value = _with_numbers(value, change)
        object.__setattr__(changed, name, value)
    return changed


@lru_cache(maxsize=128)
def _derive(
    build: Builder, template: Counts, shapes: tuple[tuple[str, tuple[int, ...]], ...]
) -> Callable[[list[Array], Values], Values]:
    """`log_terms` for one template, as a function of what fills its blanks and of the points."""
    slots: list[Any] = []

    def slot(blank: _Blank) -> Any:
        slots.append(pytensor.shared(np.ones(blank.shape), shape=blank.shape))
        return slots[-1]

    model = build(_with_numbers(template, slot))
    free = {rv: rv.type(rv.name) for rv in model.free_RVs}
    given = {**free, **{rv: model.rvs_to_values[rv] for rv in model.observed_RVs}}
    found = conditional_logp(given)
    potentials = replace_rvs_by_values(model.potentials, rvs_to_values=given)
    terms = without_checks([*(found[value] for value in given.values()), *potentials])
    inputs = dict(zip(dict(shapes), doubles(dict(shapes).values()), strict=True))
    filled = {blank: inputs[rv.name].astype(rv.dtype) for rv, blank in free.items()}
    terms = snapshot(terms, filled | {each: each for each in slots})

    at_zero = graph_replace(
        terms, {x: pt.zeros(x.type.shape) for x in inputs.values()}, strict=False
    )
    names = [variable.name for variable in [*given, *model.potentials]]
    term_shapes = dict(zip(names, shapes_of(at_zero), strict=True))
    function = Batched([*inputs.values()], terms, sum(map(math.prod, term_shapes.values())))

    def evaluate(numbers: list[Array], values: Values) -> Values:
        for place, filling in zip(slots, numbers, strict=True):
            place.set_value(filling)
        rows = np.hstack([each.reshape(len(each), -1) for each in values.values()])
        return split(function(rows), term_shapes)

    return evaluate
