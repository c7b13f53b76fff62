"""A real variable of a `Joint`, and the map between its bounds and the real line.

The maps are Stan's and PyMC's:

    x = lower + exp(z)      x = upper − exp(z)      x = lower + (upper − lower) · expit(z)
"""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from ...problems import Array
from ...problems import validation as valid
from ...problems.priors.record import settle


@dataclass(frozen=True)
class Real:
    """A real number, or an array of them, that a `Joint` is a function of.

    Parameters
    ----------
    shape
        As in NumPy. The default is one number.
    lower, upper
        The bounds of every entry. The function is called only between them.
    initval
        A value at which the density is not 0, from which to search. It is needed only if the
        density is 0 around the origin, or around 1 from a bound.

    Raises
    ------
    ValueError
        If the bounds are not in order, or `initval` is outside them or of another shape.

    Examples
    --------
    >>> Real(shape=3, lower=0).shape
    (3,)
    """

    shape: Any = ()
    lower: float = -math.inf
    upper: float = math.inf
    initval: Any = None

    def __post_init__(self) -> None:
        given = [self.shape] if isinstance(self.shape, Integral) else self.shape
        shape = tuple(valid.count("shape", length, 1) for length in valid.listed("shape", given))
        lower = _bound("lower", self.lower, default=-math.inf)
        upper = _bound("upper", self.upper, default=math.inf)
        if not lower < upper:
            raise valid.refusal("lower", f"must be below upper, not {lower:g} against {upper:g}")
        settle(self, shape=shape, lower=lower, upper=upper)
        if self.initval is not None:
            settle(self, initval=self._checked_initval())

    def constrain(self, z: Array) -> Array:
        """The values that points on the real line stand for."""
        if self._has_both_bounds:
            return np.asarray(self.lower + (self.upper - self.lower) * expit(z))
        if self.lower > -math.inf:
            return np.asarray(self.lower + np.exp(z))
        if self.upper < math.inf:
            return np.asarray(self.upper - np.exp(z))
        return z

    def unconstrain(self, x: Array) -> Array:
        """The inverse of `constrain`; NaN outside the bounds."""
        if self._has_both_bounds:
            return np.asarray(np.log(x - self.lower) - np.log(self.upper - x))
        if self.lower > -math.inf:
            return np.asarray(np.log(x - self.lower))
        if self.upper < math.inf:
            return np.asarray(np.log(self.upper - x))
        return x

    def log_jacobian(self, z: Array) -> Array:
        """log |dx / dz| for each entry."""
        if self._has_both_bounds:
            return np.asarray(math.log(self.upper - self.lower) + log_expit(z) + log_expit(-z))
        return z if self.is_bounded else np.zeros_like(z)

    @property
    def is_bounded(self) -> bool:
        """Whether it has a bound on either side."""
        return self.lower > -math.inf or self.upper < math.inf

    @property
    def _has_both_bounds(self) -> bool:
        return self.lower > -math.inf and self.upper < math.inf

    def _checked_initval(self) -> Any:
        shown = valid.shown(self.initval)
        try:
            values = np.broadcast_to(np.asarray(self.initval, dtype=float), self.shape)
        except (TypeError, ValueError):
            fault = f"must be numbers of the shape {self.shape}, not {shown}"
            raise valid.refusal("initval", fault) from None
        if not ((self.lower < values) & (values < self.upper)).all():
            fault = f"must lie between {self.lower:g} and {self.upper:g}, not at {shown}"
            raise valid.refusal("initval", fault)
        return values.tolist()


def _bound(name: str, value: Any, default: float) -> float:
    is_absent = value is None or (isinstance(value, float) and value == default)
    return default if is_absent else valid.real(name, value)
