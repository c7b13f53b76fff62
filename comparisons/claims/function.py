"""Call a user's log density, written for one point, on many."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ...analytic.numerics import EPSILON
from ...problems import Array
from ...problems.density import Shapes, split
from ...problems.validation import shown
from .claim import SINGLE, Claim


def from_function(function: Callable[..., Any], shapes: Shapes) -> Claim:
    """`function` at each row. It takes the variables by name, or one dict, or the only variable."""
    call = _caller(function, list(shapes))
    compiled: Callable[[Array], Array] | None = None
    worked = single = False

    def log_density(rows: Array) -> Array:
        nonlocal compiled, worked, single
        if compiled:
            return compiled(rows)
        results, failure = np.full(len(rows), np.nan), None
        # The copy keeps our points safe from a function that works in place.
        for index, point in enumerate(zip(*split(rows.copy(), shapes).values(), strict=True)):
            try:
                output = call(*point)
            except (ValueError, ArithmeticError) as error:  # As math.log(-1) does.
                failure = error
                continue
            if hasattr(output, "owner"):  # It is written with pm.math, and returns a graph.
                from ...models.user.claim import traced

                compiled = traced(call, list(shapes.values()))
                return compiled(rows)
            results[index] = _number(output, shapes)
            worked = True
            single |= getattr(output, "dtype", None) == np.float32
        if failure and not worked:
            message = f"the claimed log density fails at every point: {failure}"
            raise ValueError(message) from failure
        return results

    return Claim(log_density, is_distribution=False, epsilon=lambda: SINGLE if single else EPSILON)


def _caller(function: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
    def by_name(*values: Any) -> Any:
        return function(**dict(zip(names, values, strict=True)))

    def by_dict(*values: Any) -> Any:
        return function(dict(zip(names, values, strict=True)))

    def by_value_or_dict(value: Any) -> Any:
        try:
            return function(value)
        except (IndexError, TypeError, AttributeError) as error:
            try:
                return by_dict(value)
            except (TypeError, AttributeError):
                raise error from None

    if _accepts(function, **dict.fromkeys(names)) and not isinstance(function, np.vectorize):
        return by_name
    if not _accepts(function, None):
        raise ValueError(
            f"the claimed log density takes {inspect.signature(function)}, "
            f"but must take the variables by name ({', '.join(names)}) or one dict"
        )
    if len(names) == 1:
        return by_value_or_dict
    if {*inspect.signature(function).parameters} & {*names}:
        raise ValueError(f"the claimed log density must take all of {', '.join(names)}")
    return by_dict


def _accepts(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:  # A built-in may have no signature.
        return not named
    return True


def _number(output: Any, shapes: Shapes) -> float:
    """One number, or the sum of a term for each entry of the only variable."""
    array = np.asarray(output)
    fits = array.size == 1 or [array.shape] == [*shapes.values()]
    if array.dtype.kind not in "fiu" or not fits:
        raise ValueError(f"the claimed log density must return a number, not {shown(output)}")
    return float(array.sum())
