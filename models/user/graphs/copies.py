"""Copies of a user's model."""

from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.model.fgraph import deepcopy_shared_variable
from pymc.util import treedict, treelist
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable, clone_get_equiv
from pytensor.graph.traversal import ancestors
from pytensor.tensor.sharedvar import TensorSharedVariable
from scipy import sparse

from ...backend.quiet import quiet


class PrivateCopy:
    """A copy of a model that no later change to the model, or to its arrays, can reach.

    PyMC's `clone_model` refuses a model with an `initval`, and shares with the original every
    array that is not a `pm.Data`.
    """

    def __init__(self, model: Any) -> None:
        self._contents = list(_contents(model))
        variables = [each for each in self._contents if isinstance(each, Variable)]
        self._holders = {each: _copied(each) for each in ancestors(variables) if _holds_data(each)}
        copies = clone_get_equiv([], variables, copy_orphans=False, memo=dict(self._holders))

        def replaced(value: Any) -> Any:
            if type(value) in (treedict, dict):
                return type(value)({replaced(key): replaced(each) for key, each in value.items()})
            if type(value) is treelist:
                return treelist(map(replaced, value))
            if isinstance(value, MethodType) and value.__self__ is model:
                return MethodType(value.__func__, self.model)
            return copies[value] if isinstance(value, Variable) else value

        self.model = object.__new__(type(model))
        vars(self.model).update({name: replaced(value) for name, value in vars(model).items()})
        vars(self.model).pop("_cache", None)  # what PyMC has derived from the original

    def remember_data(self) -> None:
        """Keep the present value of each `pm.Data` of the original, for `data_as_copied`."""
        self.model.data_as_copied = tuple(
            (original, pt.constant(copy.get_value(borrow=True)))
            for original, copy in self._holders.items()
            if isinstance(original, TensorSharedVariable)
        )

    def is_like(self, model: Any) -> bool:
        """Whether the model that was copied still has the same variables and the same data."""
        if [*map(id, _contents(model))] != [*map(id, self._contents)]:
            return False
        pairs = self._holders.items()
        return all(_are_equal(_value(original), _value(copy)) for original, copy in pairs)


def data_as_copied(model: Any) -> dict[Any, Any]:
    """What to put for the original's `pm.Data`, which a hand-written logp may still refer to."""
    return dict(getattr(model, "data_as_copied", ()))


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


def _contents(model: Any) -> Iterator[Any]:
    """Every variable, transform, initial value and coordinate that a model holds."""
    for value in vars(model).values():
        if type(value) in (treedict, dict):
            yield from value.keys()
            yield from value.values()
        elif type(value) is treelist:
            yield from value
        elif isinstance(value, Variable):
            yield value


def _holds_data(variable: Any) -> bool:
    """A constant may be a view of the user's own array, and so can change as `pm.Data` can."""
    is_array = isinstance(variable, Constant) and getattr(variable.type, "ndim", 0) > 0
    return is_array or isinstance(variable, SharedVariable)


def _copied(holder: Any) -> Any:
    if isinstance(holder, SharedVariable):
        return deepcopy_shared_variable(holder)
    return type(holder)(holder.type, holder.data.copy(), holder.name)


def _value(holder: Any) -> Any:
    return holder.get_value(borrow=True) if isinstance(holder, SharedVariable) else holder.data


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, np.random.Generator):  # its state is no part of the model
        return True
    if sparse.issparse(first):
        return bool(first.shape == second.shape and (first != second).nnz == 0)
    return bool(np.array_equal(first, second, equal_nan=True))
