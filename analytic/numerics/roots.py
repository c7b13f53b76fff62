"""Roots of many increasing functions at once: Newton's or the secant method, kept in a bracket.

SciPy's `elementwise.find_root` needs a finite bracket, and can use neither a slope nor a first
guess. With both, a Beta's quantile takes one or two evaluations of its CDF.
"""

from collections.abc import Callable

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
    given = low, high, np.nan if start is None else start, xtol, slope
    shaped: Array = np.empty((len(given), *np.broadcast(*given).shape))
    shaped[0], shaped[1], shaped[2], shaped[3], shaped[4] = given
    a, b, x, least, guess = shaped.reshape(len(given), -1)
    roots = np.empty(x.size)
    index: Array = np.arange(x.size)
    if (unusable := ~((a <= x) & (x <= b) & np.isfinite(x))).any():
        x[unusable] = _between(a[unusable], b[unusable], by_size=False)
    bounds = a, b
    last_x = last_value = np.full(x.size, np.nan)
    last_step = older_step = np.full(x.size, np.inf)

    for iteration in range(_MAX_STEPS):
        if not index.size:
            break
        result = f(x, index)
        with np.errstate(all="ignore"):
            newton = isinstance(result, tuple)
            if isinstance(result, tuple):
                value, rise = result
            else:
                value, rise = result, (result - last_value) / (x - last_x) if iteration else guess
            a, b = np.where(value < 0, x, a), np.where(value < 0, b, x)
            step, enough = -value / rise, least + 4 * EPSILON * np.abs(x)
            sloped = (rise > 0) & (rise < np.inf)
            done = sloped & ((np.abs(value) <= ftol) | (newton & (np.abs(step) <= enough)))
            if done.all():
                roots[index] = np.minimum(np.maximum(x + step, a), b)
                break
            # A secant's slope may be far off, so its last step must cross the root to prove it.
            step = np.where(done | (np.abs(step) > enough), step, np.copysign(enough, step))
            new = np.where(done, np.minimum(np.maximum(x + step, a), b), x + step)
            slow = ~done & ~(sloped & (a < new) & (new < b) & (np.abs(step) < older_step / 2))
            if slow.any():
                new[slow] = _between(a[slow], b[slow], by_size=iteration % 2 == 1)
            closed = ~done & ((b - a <= 2 * enough) | (new <= a) | (new >= b))
            if not newton and iteration < _EARLY:
                end = np.where(value < 0, bounds[1][index], bounds[0][index])
                new = np.where(slow & np.isfinite(end) & ((end == a) | (end == b)), end, new)
            roots[index] = np.where(closed, b, new)
            state = index, a, b, new, least, x, value, np.abs(new - x), last_step
        going = np.flatnonzero(~(done | closed))
        index, a, b, x, least, last_x, last_value, last_step, older_step = (s[going] for s in state)
    return roots.reshape(shaped[0].shape)


def _between(low: Array, high: Array, by_size: bool) -> Array:
    """A point inside each bracket. Halving `by_size` finds 1e-300 as fast as 0.5."""
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        if by_size:
            ranks = [np.sign(end).astype(int) * np.abs(end).view(np.int64) for end in (low, high)]
            rank = ranks[0] // 2 + ranks[1] // 2
            middle = np.copysign(np.abs(rank).view(float), rank)
        up, down = (1 + np.abs(end) ** 1.5 for end in (low, high))
        open_ended = [np.isinf(low) & np.isinf(high), np.isinf(high), np.isinf(low)]
        return np.select(open_ended, [0, low + up, high - down], middle)
