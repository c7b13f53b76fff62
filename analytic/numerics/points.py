"""Real numbers that stay distinct where a double would round them together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array


@dataclass(frozen=True)
class Points:
    """An array of numbers, each held as `base` + `offset`, with the sum left unrounded.

    Beta(0.001, 0.001) has a third of its mass within 1e-160 of 1, where every double is 1.
    With a base of 1, such points keep their digits, and their logarithms outlast even underflow.

    Examples
    --------
    >>> x = Points.of(1.0, -1e-30)
    >>> print(x.value, x.minus(1), x.log_distance(0))
    1.0 -1e-30 -1e-30
    """

    base: Array
    offset: Array
    log_offset: Array
    """log |offset|, which is right even where the offset has underflowed or overflowed."""

    @staticmethod
    def of(values: ArrayLike, shift: ArrayLike = 0.0) -> "Points":
        """`values` + `shift`."""
        base, offset = np.asarray(values, float), np.asarray(shift, float)
        with np.errstate(divide="ignore"):
            return Points(*np.broadcast_arrays(base, offset, np.log(np.abs(offset))))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array."""
        return self.base.shape

    @cached_property
    def value(self) -> Array:
        """The nearest doubles."""
        return np.asarray(self.base + self.offset)

    def minus(self, c: ArrayLike) -> Array:
        """x − c."""
        return np.asarray((self.base - c) + self.offset)

    def side(self, c: ArrayLike) -> Array:
        """The sign of x − c, even where the difference underflows."""
        with np.errstate(invalid="ignore"):
            difference = self.minus(c)
        if not (tied := self.base == c).any():
            return np.asarray(np.sign(difference))
        tiny = np.copysign(self.log_offset > -np.inf, self.offset)
        return np.where(tied, tiny, np.sign(difference))

    def log_distance(self, c: float) -> Array:
        """log |x − c|, to full relative precision for c = 0 and c = 1."""
        with np.errstate(all="ignore"):
            difference = self.minus(c)
            result = np.log(np.abs(difference))
            if c in (0, 1):  # a distance near 1 keeps its digits only as its excess over 1
                excess = self.minus(1) if c == 0 else -self.value
                result = np.where(np.abs(excess) < 0.5, np.log1p(excess), result)
        return np.where((self.base == c) | np.isinf(self.offset), self.log_offset, result)

    def broadcast(self, shape: tuple[int, ...]) -> "Points":
        """The same points, repeated to fill `shape`."""
        parts = self.base, self.offset, self.log_offset
        return Points(*(np.broadcast_to(part, shape) for part in parts))

    def __getitem__(self, index: Any) -> "Points":
        return Points(self.base[index], self.offset[index], self.log_offset[index])
