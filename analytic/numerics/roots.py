"""Roots of many increasing functions at once, by Newton's method safeguarded with bisection.

    x ← x − f(x) / f′(x)

Without a slope f′, the secant through the last two points stands in for it. Each value narrows a
bracket around the root. A step is replaced by bisection if it would leave the bracket, or is not
under half the step before last, so the search always ends.

SciPy's `elementwise.find_root` needs a finite bracket, and can use neither a slope nor a first
guess. With both, a Beta's quantile takes one or two evaluations of its CDF.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from .special import EPSILON

_MAX_STEPS = 400
"""Enough for bisection alone to reach neighbouring doubles from any bracket."""
_EARLY = 3
"""A secant that goes astray within this many steps tries the bound, as there may be no root."""


def find_root(
    f: Callable[[Array, Array], Array | tuple[Array, Array]],
    low: ArrayLike,
    high: ArrayLike,
    start: ArrayLike | None = None,
    *,
    xtol: ArrayLike = 0.0,
    ftol: float = 0.0,
    slope: ArrayLike = np.nan,
) -> Array:
    """The least x from `low` to `high` at which each increasing function reaches 0.

    Parameters
    ----------
    f
        Takes a vector of points, and the flat index of the function that each belongs to.
        Returns the values, or the values and the slopes.
    low, high, start
        Bounds, which may be infinite, and first guesses. They broadcast.
    xtol, ftol
        The search ends with the first step under `xtol`, or taken from a value under `ftol`.
    slope
        A first guess at the slopes, where `f` gives none.

    Returns
    -------
    numpy.ndarray
        The roots. A function that never reaches 0 gives `high`.

    Examples
    --------
    >>> find_root(lambda x, index: x**2 - (index + 1), [0, 0], np.inf).round(6)
    array([1.      , 1.414214])
    """
    first_guess = np.nan if start is None else start
    shape = np.broadcast(low, high, first_guess, xtol, slope).shape
    search = _Search.starting(*(_flat(each, shape) for each in (low, high, first_guess, xtol)))
    lowest, highest = search.low, search.high
    roots = np.empty(search.x.size)
    for iteration in range(_MAX_STEPS):
        if not search.index.size:
            break
        result = f(search.x, search.index)
        with np.errstate(all="ignore"):
            if isinstance(result, tuple):
                values, slopes = result
            elif iteration == 0:
                values, slopes = result, _flat(slope, shape)
            else:
                values, slopes = result, (result - search.last_value) / (search.x - search.last_x)
            is_secant = not isinstance(result, tuple)
            search.narrow(values)

            step = -values / slopes
            rising = (slopes > 0) & (slopes < np.inf)
            least_step = search.xtol + 4 * EPSILON * np.abs(search.x)
            is_short = np.abs(step) <= least_step
            converged = np.abs(values) <= ftol
            if not is_secant:
                converged |= is_short
            converged &= rising
            roots[search.index] = np.minimum(np.maximum(search.x + step, search.low), search.high)
            if converged.all():
                break

            # A secant's slope may be far off, so its last step must cross the root to prove it.
            step = np.where(np.abs(step) > least_step, step, np.copysign(least_step, step))
            new = search.x + step
            trusted = rising & search.contains(new) & (np.abs(step) < search.older_step / 2)
            bisected = ~converged & ~trusted
            if bisected.any():
                low, high = search.low[bisected], search.high[bisected]
                new[bisected] = _between(low, high, by_size=iteration % 2 == 1)
            is_narrow = search.high - search.low <= 2 * least_step
            closed = ~converged & (is_narrow | ~search.contains(new))
            if is_secant and iteration < _EARLY:
                bound = np.where(values < 0, highest[search.index], lowest[search.index])
                untried = np.isfinite(bound) & ((bound == search.low) | (bound == search.high))
                new = np.where(bisected & untried, bound, new)
            roots[search.index[~converged]] = np.where(closed, search.high, new)[~converged]
            search = search.moved(new, values, np.flatnonzero(~converged & ~closed))
    return roots.reshape(shape)


@dataclass
class _Search:
    """The searches that are still going on, with an entry for each in every array."""

    index: Array
    """Which function each belongs to."""
    low: Array
    high: Array
    x: Array
    xtol: Array
    last_x: Array
    last_value: Array
    last_step: Array
    older_step: Array

    @classmethod
    def starting(cls, low: Array, high: Array, x: Array, xtol: Array) -> "_Search":
        unusable = ~((low <= x) & (x <= high) & np.isfinite(x))
        if unusable.any():
            x[unusable] = _between(low[unusable], high[unusable], by_size=False)
        unknown, endless = np.full(x.size, np.nan), np.full(x.size, np.inf)
        return cls(np.arange(x.size), low, high, x, xtol, unknown, unknown, endless, endless)

    def narrow(self, values: Array) -> None:
        """Move one end of each bracket to x, where the function has these values."""
        below = values < 0
        self.low = np.where(below, self.x, self.low)
        self.high = np.where(below, self.high, self.x)

    def contains(self, x: Array) -> Array:
        return np.asarray((self.low < x) & (x < self.high))

    def moved(self, new: Array, values: Array, kept: Array) -> "_Search":
        """Some of the searches, after a step from x, which had these values, to `new`."""
        return _Search(
            index=self.index[kept],
            low=self.low[kept],
            high=self.high[kept],
            x=new[kept],
            xtol=self.xtol[kept],
            last_x=self.x[kept],
            last_value=values[kept],
            last_step=np.abs(new - self.x)[kept],
            older_step=self.last_step[kept],
        )


def _flat(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    return np.full(shape, values, dtype=float).ravel()


def _between(low: Array, high: Array, by_size: bool) -> Array:
    """A point inside each bracket. Halving `by_size` finds 1e-300 as fast as 0.5."""
    with np.errstate(all="ignore"):
        if by_size:
            rank = _rank(low) // 2 + _rank(high) // 2
            middle = np.copysign(np.abs(rank).view(float), rank)
        else:
            middle = low / 2 + high / 2
        # Towards an infinite end, a power of 1.5 reaches the greatest double in under 20 steps.
        above_low = low + (1 + np.abs(low) ** 1.5)
        below_high = high - (1 + np.abs(high) ** 1.5)
    open_ended = [np.isinf(low) & np.isinf(high), np.isinf(high), np.isinf(low)]
    return np.select(open_ended, [0, above_low, below_high], middle)


def _rank(x: Array) -> Array:
    """Each double's place among all the doubles, counted from 0. Its bits spell that number."""
    return np.asarray(np.sign(x).astype(int) * np.abs(x).view(np.int64))
