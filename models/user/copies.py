"""Copies of a user's model, made by PyMC's own transforms of a model."""

from collections.abc import Callable
from typing import Any

from ..backend.quiet import quiet


def transformed(model: Any, transform: Callable[[Any], Any]) -> Any:
    """`transform(model)`, which PyMC would refuse for a model with an `initval`."""
    bare = object.__new__(type(model))
    vars(bare).update(vars(model), rvs_to_initial_values=dict.fromkeys(model.free_RVs))
    with quiet():
        copy = transform(bare)
    for variable in copy.free_RVs:
        start = model.rvs_to_initial_values[model[variable.name]]
        # A symbolic one refers to the user's graph, and not to the copy.
        copy.rvs_to_initial_values[variable] = None if hasattr(start, "owner") else start
    return copy
