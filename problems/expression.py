"""Functions of a model's variables: its Deterministics, and its outcomes at other data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .factors import Dependence
from .problem import Parameter


@dataclass(frozen=True)
class Expression:
    """An array that is computed from the free variables, with what its graph shows of it."""

    values: Callable[[Array], Array]
    """Takes points, and gives a row of the flattened entries for each."""
    touches: Dependence
    """The scalars that each entry depends on."""
    polynomial: Array
    """A boolean mask of the scalars in which it is a polynomial."""
    smooth: Array
    """A boolean mask of the scalars in which it has no jump, kink or pole."""


@dataclass(frozen=True)
class Outcome:
    """An observed variable, as it would be at some values of the model's data."""

    parameter: Parameter
    """Its name, shape and labels."""
    normal: tuple[Expression, Expression] | None
    """Its mean and sd, if it is normal given the free variables."""


@dataclass(frozen=True)
class Predictor:
    """The observed variables of a model, given its free ones."""

    outcomes: tuple[Outcome, ...]
    simulate: Callable[[Array, np.random.Generator], Array]
    """Takes points, and draws a row of all the outcomes' entries for each."""
