"""How far storage may have moved a number: to single precision, or to the digits in a file."""

from typing import Any

import numpy as np

from ...analytic.numerics import EPSILON
from ...problems import Array

FEW_VALUES = 20
"""So few distinct values may be short by nature, as 0.3 and 0.5 are, and not by rounding."""
SINGLE = float(np.finfo(np.float32).eps)
_END = 2.0**-47


def binary_slack(values: Array) -> Array:
    """Half the distance to the next number of this floating-point type."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.maximum(np.spacing(np.abs(values)).astype(float) / 2, 5e-324))


def slack(values: Array) -> Array:
    """Half the step of the coarsest grid, binary or decimal, on which all the values lie."""
    doubles = values.astype(float)
    if not np.isfinite(doubles).all():
        return np.zeros_like(doubles)
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    narrow = values.dtype.kind != "f" or (values.itemsize > 4 and (singles == doubles).all())
    # Two ways to compute one number, such as 7 / 10 and 7 × 0.1, differ in the last bits.
    found = np.maximum(binary_slack(singles if narrow else values), 4 * binary_slack(doubles))

    with np.errstate(divide="ignore"):
        leading = 10 ** (np.ceil(np.log10(np.abs(doubles))) - 1)  # 1 is what 0.9999996 rounds to
    many = len(np.unique(doubles)) >= FEW_VALUES
    for unit in (leading, np.ones_like(doubles)):  # significant digits, then decimal places
        places = next((p for p in range(13) if _on_grid(doubles, unit / 10**p)), None)
        if places is not None and (many or places >= 4):
            found = np.maximum(found, unit / 10**places / 2)
    return np.asarray(found)


def precision(*values: Any) -> float:
    """The relative error in these numbers: that of single precision if any has been through it.

    Such a number fills its 24 bits and has no more. A short one, as 0.5 or 5000 is, lost nothing.
    """
    for value in map(np.asarray, values):
        if value.dtype.kind == "f":
            scaled = np.frexp(value[np.isfinite(value) & (value != np.rint(value))])[0].astype(
                float
            )
            if not (scaled * 2**24 % 1).any() and (scaled * 2**18 % 1).any():
                return SINGLE
    return EPSILON


def with_ends_merged(values: Array, slack: Array) -> tuple[Array, Array]:
    """Probabilities, with all those within `_END` of 0 counted as one value, and so for 1.

    A sampler that takes one probability as 1 minus the others knows it only to about 1e-16.
    """
    end = np.rint(values.clip(0, 1))
    merged = np.abs(values - end) < _END
    return np.where(merged, end, values), np.where(merged, np.maximum(slack, _END), slack)


def _on_grid(values: Array, step: Array) -> bool:
    for count in (50, None):  # the first few nearly always settle it
        some, steps = values.ravel()[:count], step.ravel()[:count]
        usable = (steps > 1e-300) & (np.abs(some) < 1e290)
        multiples = some[usable] / steps[usable]
        if (np.abs(multiples - np.rint(multiples)) > 2e-15 * np.abs(multiples)).any():
            return False
    return True
