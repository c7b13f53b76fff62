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
"""Bisection alone needs 128: every second one halves the doubles in the bracket, of which there
are under 2⁶⁴. The rest leaves room for Newton's steps."""
_BOUND_TRIES = 3
"""A secant that fails within this many steps tries the bound itself. If there is no root, that
ends the search at once, where bisection would creep up to the bound."""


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
    lower_bounds, upper_bounds = search.low, search.high
    roots = np.empty(search.x.size)
    for iteration in range(_MAX_STEPS):
        if not search.index.size:
            break
        result = f(search.x, search.index)
        is_secant = not isinstance(result, tuple)
        with np.errstate(all="ignore"):
            if isinstance(result, tuple):
                values, slopes = result
            elif iteration == 0:
                values, slopes = result, _flat(slope, shape)
            else:
                values, slopes = result, (result - search.last_value) / (search.x - search.last_x)
            search.narrow(values)

            # 1. Take Newton's step. A secant may be far off, so its being short proves nothing.
            is_rising = (slopes > 0) & (slopes < np.inf)
            step = -values / slopes
            converged = np.abs(values) <= ftol
            if not is_secant:
                converged |= np.abs(step) <= search.least_step()
            converged &= is_rising
            roots[search.index] = np.minimum(np.maximum(search.x + step, search.low), search.high)
            if converged.all():
                break

            # 2. Bisect where that step is not safe.
            new, is_safe = search.after(step)
            bisected = ~converged & ~(is_rising & is_safe)
            if bisected.any():
                low, high = search.low[bisected], search.high[bisected]
                new[bisected] = _bisect(low, high, by_rank=iteration % 2 == 1)
            collapsed = search.is_narrow() | ~search.contains(new)
            if is_secant and iteration < _BOUND_TRIES:
                bound = np.where(values < 0, upper_bounds[search.index], lower_bounds[search.index])
                is_untried = np.isfinite(bound) & ((bound == search.low) | (bound == search.high))
                new = np.where(bisected & is_untried, bound, new)

            # 3. A bracket that has collapsed holds the root. The other searches go on.
            latest = np.where(collapsed, search.high, new)
            roots[search.index[~converged]] = latest[~converged]
            search = search.moved(new, values, np.flatnonzero(~converged & ~collapsed))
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
    step_before_last: Array

    @classmethod
    def starting(cls, low: Array, high: Array, x: Array, xtol: Array) -> "_Search":
        unusable = ~((low <= x) & (x <= high) & np.isfinite(x))
        if unusable.any():
            x[unusable] = _bisect(low[unusable], high[unusable], by_rank=False)
        unknown, infinite = np.full(x.size, np.nan), np.full(x.size, np.inf)
        return cls(
            index=np.arange(x.size),
            low=low,
            high=high,
            x=x,
            xtol=xtol,
            last_x=unknown,
            last_value=unknown,
            last_step=infinite,
            step_before_last=infinite,
        )

    def narrow(self, values: Array) -> None:
        """Move one end of each bracket to x, where the function has these values."""
        below = values < 0
        self.low = np.where(below, self.x, self.low)
        self.high = np.where(below, self.high, self.x)

    def contains(self, x: Array) -> Array:
        return np.asarray((self.low < x) & (x < self.high))

    def least_step(self) -> Array:
        """The tolerance, and a few doubles more."""
        return np.asarray(self.xtol + 4 * EPSILON * np.abs(self.x))

    def is_narrow(self) -> Array:
        return np.asarray(self.high - self.low <= 2 * self.least_step())

    def after(self, step: Array) -> tuple[Array, Array]:
        """The points a step from x, and whether each is safe.

        A very short step is lengthened, so that it crosses the root and closes the bracket.
        """
        least = self.least_step()
        step = np.where(np.abs(step) > least, step, np.copysign(least, step))
        new = self.x + step
        return new, self.contains(new) & (np.abs(step) < self.step_before_last / 2)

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
            step_before_last=self.last_step[kept],
        )


def _flat(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    return np.full(shape, values, dtype=float).ravel()


def _bisect(low: Array, high: Array, by_rank: bool) -> Array:
    """A point inside each bracket: its middle, or `by_rank` the median of the doubles in it.

    The second finds a root at 1e-300 as quickly as one at 0.5.
    """
    with np.errstate(all="ignore"):
        if by_rank:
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
