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
        (chain, draw, ...). If not, each array has the shape it was stored in.
    axes
        For a variable with labels, those along each axis after chain and draw, or None for an
        axis of mere positions.
    divergences
        How many transitions diverged after warm-up, if that was recorded.
    ensemble
        Whether the chains are known to be an ensemble's walkers, which are not independent.
    """

    variables: dict[str, NDArray[Any]]
    labelled: bool = True
    axes: dict[str, list[list[str] | None]] = field(default_factory=dict)
    divergences: int | None = None
    ensemble: bool = False

    @property
    def coords(self) -> dict[str, list[str]]:
        """The labels along each variable's last axis, where it has any."""
        return {name: last for name, (*_, last) in self.axes.items() if last}


def unlabelled(array: NDArray[Any]) -> DrawFile:
    """An array that does not say what its axes are."""
    if array.dtype.kind not in NUMERIC:
        raise ValueError(f"draws must be real numbers, but the array holds {array.dtype}")
    return DrawFile({"": array}, labelled=False)
