"""Two slips in a log density written by hand: no logarithm, and a logarithm taken too late."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array

_UNDERFLOW = 650.0
"""A fall, in nats, that only underflow explains: the smallest normal double is exp(−708)."""
_CANCELLATION = 30.0
"""The least fall at which rounding can give 0, as 1 − cdf does at exp(−37)."""
_NUDGE = 1e-11
"""A step in θ over which any real slope shows, and a value stuck on its last bit does not move."""
_HALVINGS = 50
_LOGARITHMS = frozenset({"log", "log1p", "logp", "logpdf", "logaddexp", "xlogy", "xlog1py"})


def could_be_density(function: Callable[..., Any], values: Array) -> bool:
    """Whether a function's values vary and are never negative, and it takes no logarithm.

    A normalised log density on [0, 1] is negative somewhere, unless it is constant. One that is not
    normalised, such as −log(θ (1 − θ)) / 2, may not be; but then its code shows the logarithm.
    """
    called = getattr(getattr(function, "__code__", None), "co_names", ())
    takes_logarithm = _LOGARITHMS.intersection(called) and not {"exp", "pdf"}.intersection(called)
    return bool(0 <= values.min() < values.max()) and not takes_logarithm


def integrates_to_one(theta: Array, values: Array) -> bool:
    """Whether the values are those of a normalised density, as far as a coarse grid shows."""
    return bool(abs(values.sum() * (theta[1] - theta[0]) - 1) < 0.02)


def underflow_edges(function: Callable[[Array], Array], theta: Array, values: Array) -> Array:
    """The last θ before each place where `function` underflows to -inf.

    A density that is meant to end does so with a slope, or at a moderate height. One that
    underflows first falls by hundreds of nats, or comes to rest on the smallest number there is.
    """
    alive = values > -np.inf
    left = np.flatnonzero(alive[:-1] != alive[1:])
    if not left.size:
        return np.empty(0)
    inside, outside = theta[left + ~alive[left]], theta[left + alive[left]]
    inward = np.sign(inside - outside)
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        finite = function(middle) > -np.inf
        inside, outside = np.where(finite, middle, inside), np.where(finite, outside, middle)
    last = function(inside)
    fall = values.max() - last
    stuck = function(inside + inward * _NUDGE) == last
    return np.asarray(inside[(fall > _UNDERFLOW) | (stuck & (fall > _CANCELLATION))])
