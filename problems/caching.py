"""A cached property that threads can share."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """The standard one, without the lock that it has on Python 3.11.

    That lock is shared by every instance. Two threads that reach two properties in opposite orders
    wait for each other for ever, even though they work on different objects.
    """

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
