"""Work on many rows at once, within the memory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class Rows:
    """A dataclass whose fields are all arrays, with one row for each of many things."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """All the rows of these, in order."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))


def runs(count: int, width: int) -> list[slice]:
    """`count` rows of `width` numbers, in runs that hold about a million numbers (8 MB) each."""
    step = 1 + 1_000_000 // width
    return [slice(start, start + step) for start in range(0, count, step)]
