"""Call a user's log density, and tell a fault in it from the limits of floating point.

A search visits points far beyond the posterior, where a right function may overflow and return
NaN. That is a value that is not known. A NaN at an ordinary point is a fault, and is refused.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ...problems import Array, InputError
from ...problems.density import Shapes, split
from ...problems.validation import shown

FAR = 30.0
"""On the real line. By 37, expit has rounded to 1 with no word from NumPy."""


class UserFunction:
    """A function of named variables, as a function of rows that hold them flattened."""

    def __init__(self, function: Callable[..., Any], shapes: Shapes, vectorized: bool) -> None:
        if not callable(function):
            raise InputError(f"the log density must be a function, not {shown(function)}")
        self._function, self._shapes, self._vectorized = function, shapes, vectorized
        self._by_name = _takes_names(function, list(shapes))

    def __call__(self, points: Array, distance_of: Callable[[Array], Array]) -> Array:
        """The log density at each row, or NaN where doubles cannot hold its arithmetic.

        `distance_of` gives how far out each of some rows lies on the real line.
        """
        with np.errstate(all="ignore"):
            values = self._at(points)
        failed = ~(values < np.inf)
        if failed.any():
            distances = distance_of(points[failed])
            if distances.min() < FAR:
                self._refuse_unless_rounding(points[failed][distances.argmin()])
        return np.where(failed, np.nan, values)

    def require_consistency(self, points: Array, values: Array) -> None:
        """Refuse a function that is random, or that mixes up the points which it takes at once."""
        with np.errstate(all="ignore"):
            again = self._at(points)
            alone = np.concatenate([self._at(point[None]) for point in points])
        known = ~np.isnan(values)
        # A repeat differs at most in the order of a threaded sum. One point alone may take another
        # route through BLAS, and so is allowed more.
        if not np.allclose(again[known], values[known], rtol=1e-12):
            raise InputError("the log density is random: it gave two values at the same point")
        if not np.allclose(alone[known], values[known], rtol=1e-9):
            raise InputError(
                "the log density of a point depends on the other points in the same call. With "
                "vectorized=True the first axis runs over the points: sum over the other axes only"
            )

    def _at(self, points: Array) -> Array:
        if self._vectorized:
            return self._try(split(points.copy(), self._shapes), points)
        columns = split(points.copy(), self._shapes)
        values = np.empty(len(points))
        for row in range(len(points)):
            arguments = {name: column[row] for name, column in columns.items()}
            values[row] = self._try(arguments, points[row : row + 1])[0]
        return values

    def _try(self, arguments: dict[str, Any], points: Array) -> Array:
        """One call. An error that arithmetic may have caused is a NaN, to be looked into later."""
        try:
            result = self._call(arguments)
        except (ArithmeticError, ValueError) as error:
            if len(points) == 1:
                return np.full(1, np.nan)
            halves = np.concatenate([self._at(half) for half in np.array_split(points, 2)])
            if not np.isnan(halves).any():
                raise InputError(
                    f"the log density cannot take {len(points)} points at once, along the first "
                    f"axis of each variable, as vectorized=True says: {_described(error)}"
                ) from error
            return halves
        except Exception as error:  # the function may hold anyone's code
            raise self._failure(points[0], error) from error
        return self._as_numbers(result, len(points))

    def _call(self, arguments: dict[str, Any]) -> Any:
        if self._by_name:
            return self._function(**arguments)
        return self._function(*arguments.values())

    def _as_numbers(self, result: Any, count: int) -> Array:
        values = np.asarray(None if isinstance(result, tuple) else result)
        if values.dtype.kind not in "fiu":
            raise InputError(f"the log density must return a real number, not {shown(result)}")
        if self._vectorized and values.shape != (count,):
            raise InputError(
                f"with vectorized=True the log density must return one number for each point, but "
                f"for {count} it returned the shape {values.shape}"
            )
        if not self._vectorized and values.size != 1:
            raise InputError(
                f"the log density must return one number, not an array of shape {values.shape}: "
                "add up its terms"
            )
        return values.astype(float).reshape(count)

    def _refuse_unless_rounding(self, point: Array) -> None:
        """Call the function again, with NumPy reporting each overflow, underflow and log of 0."""
        events: list[str] = []
        columns = split(point[None].copy(), self._shapes)
        arguments = {name: x if self._vectorized else x[0] for name, x in columns.items()}
        try:
            with np.errstate(
                all="call", invalid="ignore", call=lambda kind, _: events.append(kind)
            ):
                result = self._call(arguments)
        except (OverflowError, np.linalg.LinAlgError):
            return
        except (ArithmeticError, ValueError) as error:
            if not events:
                raise self._failure(point, error) from error
        if not events:
            raise InputError(
                f"the log density is {float(np.ravel(result)[0])} at {self.describe(point)}. If "
                "that is outside the support, return -inf there, or state the bound, as in "
                "Real(lower=0)"
            )

    def _failure(self, point: Array, error: Exception) -> InputError:
        return InputError(f"the log density failed at {self.describe(point)}: {_described(error)}")

    def describe(self, point: Array) -> str:
        """A point in the user's names."""
        columns = split(point[None], self._shapes)
        return ", ".join(f"{name} = {shown(x[0].round(6).tolist())}" for name, x in columns.items())


def _takes_names(function: Callable[..., Any], names: list[str]) -> bool:
    """Whether the variables are passed by name. If not, they are passed in order."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some compiled functions have none
        return False
    by_name = dict.fromkeys(names)
    if _accepts(signature, **by_name) and by_name.keys() <= signature.parameters.keys():
        return True
    if _accepts(signature, *names):
        # A name that the function also uses must not land on another of its arguments.
        pairs = zip(names, signature.parameters, strict=False)
        if all(ours == theirs or ours not in signature.parameters for ours, theirs in pairs):
            return False
    elif _accepts(signature, **by_name):
        return True
    raise InputError(
        f"the log density takes {signature}, but the variables are {names}. Give it one argument "
        "for each, and bind any data with functools.partial or a lambda"
    )


def _accepts(signature: inspect.Signature, /, *positional: Any, **named: Any) -> bool:
    try:
        signature.bind(*positional, **named)
    except TypeError:
        return False
    return True


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
