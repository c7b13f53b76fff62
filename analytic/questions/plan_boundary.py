"""Which results of a trial declare a winner.

More heads always raise a posterior, whatever the prior. So for each result of the first arm there
is a least number of heads with which the second wins, and a design's chances are single sums.

With counts taken as real numbers, that least number is the root of `margin`, and a smooth function
of the first arm's heads. So it is found at a few of them, and interpolated by Chebyshev series.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ...problems import Array, InputError
from .. import coin
from ..numerics import Points, find_root
from ..numerics.special import log_binomial
from .plan_posterior import PlannedArm, p_not_higher

TIE = 1e-9
"""A probability must pass the threshold by this share of the rest. Small counts often tie."""

_DEGREE = 12
"""Of the series. A stretch of up to twice as many counts is quicker to work out one by one."""
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE)).T
_ROOT_ERROR = 1e-4
"""How well, in heads, the boundary is interpolated. Closer calls are decided one by one."""


def margin(
    first: PlannedArm, second: PlannedArm, threshold: float, first_heads: Array, second_heads: Array
) -> Array:
    """How far, in normal scores, each result is past the threshold. It wins if this is positive."""
    against = p_not_higher(first, second, first_heads, second_heads)
    if np.isnan(against).any():
        raise InputError(
            "a prior rules out some of the results that the trial could have: give it some "
            "weight between 0 and 1"
        )
    allowed = (1 - threshold) * (1 - TIE)
    return np.asarray(ndtri(allowed) - ndtri(against.clip(1e-300, 1 - 1e-16)))


def critical_heads(
    first: PlannedArm, second: PlannedArm, threshold: float, low: int, high: int
) -> Array:
    """The least heads with which the second arm wins, for first heads from `low` to `high`.

    One more than its trials means that it cannot win.
    """
    n = second.trials

    def crossing(x: Array) -> Array:
        def excess(y: Array, index: Array) -> Array:
            # The search runs half a head past each end, so that a root there means no crossing.
            return margin(first, second, threshold, x[index], y.clip(0, n))

        start, slope = _normal_crossing(first, second, threshold, x)
        return find_root(excess, -0.5, n + 0.5, start, xtol=1e-6, ftol=1e-7, slope=slope)

    roots = on_whole_numbers(crossing, low, high, _ROOT_ERROR)
    least, nearest = np.floor(roots) + 1, np.round(roots)
    close = np.flatnonzero(np.abs(roots - nearest) < 10 * _ROOT_ERROR)
    if close.size:
        wins = margin(first, second, threshold, low + close, nearest[close]) > 0
        least[close] = np.where(wins, nearest[close], nearest[close] + 1)
    return np.asarray(least.clip(0, n + 1).astype(int))


def chance_of_a_win(heads: Array, least: Array, trials: Sequence[int], rates: Any) -> float:
    """Σ P(the first arm gets `heads`) P(the second gets `least` or more)."""
    first = np.exp(log_binomial(heads, trials[0] - heads, Points.of(rates[0])))
    return float(first @ at_least(least, trials[1], rates[1]))


def at_least(heads: ArrayLike, trials: ArrayLike, theta: ArrayLike) -> Array:
    """P(Binomial(trials, θ) ≥ heads)."""
    return np.exp(coin.log_tail(np.subtract(heads, 1), trials, theta, upper=True))


def on_whole_numbers(f: Callable[[Array], Array], low: int, high: int, error: float) -> Array:
    """A costly function at every whole number from `low` to `high`.

    It is interpolated along each stretch where a short series is within `error` of it.
    """
    values, stretches = np.empty(high - low + 1), [(low, high)]
    while stretches:
        # One call serves all the stretches, since `f` is far cheaper for many points at once.
        points = [_points_of(*stretch) for stretch in stretches]
        found = np.split(f(np.concatenate(points)), np.cumsum([len(x) for x in points])[:-1])
        tried, stretches = stretches, []
        for (first, last), at_points in zip(tried, found, strict=True):
            filled = _interpolated(at_points, last - first + 1, error)
            if filled is None:
                stretches += _split(first, last)
            else:
                values[first - low : last - low + 1] = filled
    return values


def _points_of(first: int, last: int) -> Array:
    """Every whole number of a short stretch, or Chebyshev's points on a long one."""
    if last - first <= 2 * _DEGREE:
        return np.arange(first, last + 1.0)
    return np.asarray(first + (last - first) * (1 + _NODES) / 2)


def _interpolated(at_points: Array, count: int, error: float) -> Array | None:
    """The function at all `count` numbers of a stretch; None if its series does not converge."""
    if count - 1 <= 2 * _DEGREE:
        return at_points
    if not np.isfinite(at_points).all():
        return None
    series = at_points @ _TO_SERIES
    if np.abs(series[-3:]).sum() >= error:
        return None
    return np.asarray(chebyshev.chebval(np.linspace(-1, 1, count), series))


def _split(first: int, last: int) -> list[tuple[int, int]]:
    """Four stretches. Trouble is likeliest where the counts run out, so the outer two are short."""
    cuts = [round(first + (last + 1 - first) * share) for share in (0, 0.125, 0.5, 0.875, 1)]
    return [(start, stop - 1) for start, stop in pairwise(cuts)]


def _normal_crossing(
    first: PlannedArm, second: PlannedArm, threshold: float, heads: Array
) -> tuple[Array, Array]:
    """Where the boundary would be with flat priors and normal posteriors, and `margin`'s slope."""
    n = second.trials
    inverse_sizes = 1 / (n + 2)
    if first.trials:
        theta = (heads + 1) / (first.trials + 2)
        inverse_sizes = inverse_sizes + 1 / (first.trials + 2)
    else:
        theta = np.full(heads.shape, first.prior.mean())
    sd = n * np.sqrt(theta * (1 - theta) * inverse_sizes)
    return (n * theta + ndtri(threshold) * sd).clip(0, n), 1 / sd
