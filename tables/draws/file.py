"""Someone's draws, in one form whatever they came from."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...problems.validation import shown

NUMERIC = "biuf"
"""The kinds of NumPy dtype that can hold draws."""


@dataclass(frozen=True, eq=False)
class DrawFile:
    """Draws as they were stored.

    Attributes
    ----------
    variables
        Arrays by name, in their original dtype. Draws without a name are under "".
    labelled
        Whether the source says which axes are chain and draw. If so, every array is
        (chain, draw, ...). If not, each array has the shape it was stored in.
    axes
        For a variable with labels, those along each axis after chain and draw, or None for an
        axis of mere positions.
    divergences
        How many transitions diverged after warm-up, if that was recorded.
    dims
        For a variable whose axes have names, those after chain and draw.
    library
        What ArviZ data say that they were made by, such as "pymc" or "bambi".
    """

    variables: dict[str, NDArray[Any]]
    labelled: bool = True
    axes: dict[str, list[list[str] | None]] = field(default_factory=dict)
    divergences: int | None = None
    dims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    library: str | None = None

    @property
    def coords(self) -> dict[str, list[str]]:
        """The labels along each variable's last axis, where it has any."""
        return {name: last for name, (*_, last) in self.axes.items() if last}

    def without(self, name: str) -> Self:
        """The draws of the other variables."""
        return replace(self, variables={k: v for k, v in self.variables.items() if k != name})


def unlabelled(array: NDArray[Any]) -> DrawFile:
    """An array that does not say what its axes are."""
    if array.dtype.kind not in NUMERIC:
        raise ValueError(f"draws must be real numbers, but the array holds {array.dtype}")
    return DrawFile({"": array}, labelled=False)


def numeric_array(values: Any) -> NDArray[Any]:
    """Any library's array, or nested lists, as a NumPy array of real numbers."""
    try:
        return unlabelled(np.asarray(values)).variables[""]
    except (TypeError, ValueError):
        raise ValueError(
            "draws must be ArviZ data, a file, a table, a dict or an array of numbers, with "
            f"chains of one length, not {shown(values)}"
        ) from None
