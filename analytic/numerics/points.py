"""Real numbers as unevaluated sums of two doubles, much as in double-double arithmetic.

They stay distinct where a single double would round them together, as it does beside a bound.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from ...problems.caching import cached_property

COARSE_SPACING = 1e-11
"""Where doubles lie further apart than this share of a peak's width, rounding its argument moves
a density by more than quadrature's tolerance, and `between_doubles` is needed."""
_LOG_RANGE = 690
"""A double has all its digits while its logarithm is within this, a little short of ±708."""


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

    def __init__(self, base: Array, offset: Array, log_offset: Array | None = None) -> None:
        self.base, self.offset = base, offset
        if log_offset is not None:
            self.log_offset = log_offset

    @staticmethod
    def of(values: ArrayLike, shift: ArrayLike | None = None) -> "Points":
        """`values` + `shift`."""
        base = np.asarray(values, float)
        offset = np.zeros(base.shape) if shift is None else np.asarray(shift, float)
        if base.shape != offset.shape:
            base, offset = np.broadcast_arrays(base, offset)
        return Points(base, offset)

    @cached_property
    def log_offset(self) -> Array:
        """log |offset|. It can be given, for an offset that has underflowed or overflowed."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.abs(self.offset)))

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
            sign = np.asarray(np.sign(self.minus(c)))
        if sign.all():
            return sign
        tiny = np.copysign(self.log_offset > -np.inf, self.offset)
        return np.where(self.base == c, tiny, sign)

    def log_distance(self, c: float) -> Array:
        """log |x − c|, to full relative precision for c = 0 and c = 1."""
        result = self.log_gap(c)
        if c in (0, 1):  # A distance near 1 keeps its digits only as its excess over 1.
            excess = self.minus(1) if c == 0 else -self.value
            np.log1p(excess, out=result, where=np.abs(excess) < 1e-3)
        return result

    def log_gap(self, c: float) -> Array:
        """log |x − c|, more quickly, and to within the rounding of 1."""
        with np.errstate(all="ignore"):
            result = np.asarray(np.log(np.abs(self.minus(c))))
        if (np.abs(result) < _LOG_RANGE).all():
            return result
        return np.where((self.base == c) | np.isinf(self.offset), self.log_offset, result)

    def __getitem__(self, index: Any) -> "Points":
        return Points(self.base[index], self.offset[index], self.log_offset[index])

    def __repr__(self) -> str:
        return f"Points({self.value})"


def between_doubles(f: Callable[[Array], Array], x: Points, nearest: Array, values: Array) -> Array:
    """f(x), from its `values` at the `nearest` doubles, by a parabola through three doubles."""
    step = np.abs(np.spacing(nearest))
    with np.errstate(all="ignore"):
        below, above = f(nearest - step) - values, f(nearest + step) - values
        share = x.minus(nearest) / step
        change = share * (above - below + share * (above + below)) / 2
    return np.asarray(values + np.where(np.isfinite(change) & (np.abs(share) < 1), change, 0))
