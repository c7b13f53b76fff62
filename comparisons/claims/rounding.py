"""Whether the numbers of a claim have been through single precision."""

from typing import Any

import numpy as np

from ...analytic.numerics import EPSILON

SINGLE = float(np.finfo(np.float32).eps)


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
