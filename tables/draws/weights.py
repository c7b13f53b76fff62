"""Notice weighted draws, which would be judged wrongly if their weights were passed over."""

import re
from collections.abc import Collection

import numpy as np

from .file import DrawFile

_QUALIFIER = "log|ln|importance|imp|is|psis|sample|particle|posterior|(un)?norm(ali[sz]ed)?"
_WEIGHT = re.compile(rf"({_QUALIFIER})*(weights?|wts?|wgt|w)({_QUALIFIER})*|lw")


def names_weights(name: object) -> bool:
    """Whether samplers give this name to weights: weight, .log_weight, logwt and the like."""
    return bool(_WEIGHT.fullmatch(re.sub(r"[\W_]", "", str(name).lower())))


def unweighted(file: DrawFile, expected: Collection[str]) -> DrawFile:
    """The draws, less any weights that are all equal. No `expected` variable is a weight.

    Raises
    ------
    ValueError
        If the draws have unequal weights.
    """
    if len(file.variables) == 1:
        return file
    for name, values in file.variables.items():
        one_for_each_draw = values.ndim <= 2
        if name in expected or not (names_weights(name) and one_for_each_draw):
            continue
        if len(np.unique(values)) > 1:
            raise ValueError(
                f"the draws have weights, in {name!r}: resample the draws in proportion to their "
                f"weights, and leave {name!r} out"
            )
        file = file.without(name)
    return file
