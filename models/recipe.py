"""A call that has not been made yet, so that its structure and its numbers can be told apart.

Building a PyMC model's log density takes longer than a whole check. A recipe lets one graph be
built for each structure, and then be fed new numbers.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from ..problems import Array


class Recipe:
    """`function(**arguments)`. Arrays among the arguments are numbers; all else is structure."""

    def __init__(self, function: Callable[..., Any], /, **arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def follow(self, wrap: Callable[[Array], Any] = lambda numbers: numbers) -> Any:
        """Make the call, inner recipes first, passing each array through `wrap`."""

        def prepared(argument: Any) -> Any:
            if isinstance(argument, Recipe):
                return argument.follow(wrap)
            return wrap(argument) if isinstance(argument, np.ndarray) else argument

        return self.function(**{key: prepared(value) for key, value in self.arguments.items()})

    def numbers(self) -> Iterator[Array]:
        """The arrays, in the order that `follow` meets them."""
        for argument in self.arguments.values():
            if isinstance(argument, Recipe):
                yield from argument.numbers()
            elif isinstance(argument, np.ndarray):
                yield argument

    def _structure(self) -> Hashable:
        values = self.arguments.values()
        shapes = [value.shape if isinstance(value, np.ndarray) else value for value in values]
        return self.function, *self.arguments, *shapes

    def __hash__(self) -> int:
        return hash(self._structure())

    def __eq__(self, other: object) -> bool:
        """Recipes are equal if they differ only in their numbers."""
        return isinstance(other, Recipe) and self._structure() == other._structure()
