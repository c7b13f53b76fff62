"""Someone's draws, in one form whatever they came from."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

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
        (chain, draw, ...). If not, there is one array, in the shape it was stored in.
    coords
        The labels along a variable's last axis, unless they are mere positions.
    divergences
        How many transitions diverged after warm-up, if that was recorded.
    """

    variables: dict[str, NDArray[Any]]
    labelled: bool = True
    coords: dict[str, list[str]] = field(default_factory=dict)
    divergences: int | None = None


def unlabelled(array: NDArray[Any]) -> DrawFile:
    """An array that does not say what its axes are."""
    if array.dtype.kind not in NUMERIC:
        raise ValueError(f"draws must be real numbers, but the array holds {array.dtype}")
    return DrawFile({"": array}, labelled=False)
