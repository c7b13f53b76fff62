"""Where a kernel's mass lies: an anchor near its mode, and the first panels around it."""

import numpy as np

from ...problems import Array
from ..numerics.quadrature import ladder
from .incomplete_beta import around_peak
from .kernel import Kernel
from .place import position
from .probability import Probability

_LADDER = ladder(2.0**-48, 2.0**42, 2**0.5)
_CENTRE = len(_LADDER) // 2
_MIDDLE = ladder(1.5, 48, 2)
"""The logits over which θ moves from 0 to 1. Moments need them, however flat the density."""
_NEARBY = np.linspace(-4, 4, 17)

_DEEPEST = 200
"""How far below the mode, in logs, the first panels reach."""
_DROP = 12
"""How far the log density may fall across a panel that needs no splitting."""


def survey(kernel: Kernel, start: float) -> tuple[float, Array]:
    """The anchor, sought from `start`, and the panels' edges as steps from it."""
    breaks = kernel.logit_breaks
    scan = np.linspace(breaks[:-1], breaks[1:], 26).ravel() if breaks.size > 1 else breaks
    steps = np.union1d(_LADDER, np.append(scan, _likely(kernel)) - start)
    heights = kernel.log_at(start, steps)
    anchor, rungs = start, heights[np.searchsorted(steps, _LADDER)]
    # Keeping the prior's anchor where it still serves makes its rounding cancel.
    if heights.max() - rungs[_CENTRE] > 1:
        anchor = _climb(kernel, start, steps, heights)
        rungs = kernel.log_at(anchor, _LADDER)
    edges = _edges(rungs)
    middle = _MIDDLE - anchor
    middle = middle[(edges[1] < middle) & (middle < edges[-2])]
    return anchor, np.unique(np.concatenate([edges, middle, breaks - anchor]))


def _likely(kernel: Kernel) -> Array:
    """Positions around the peak of θ^alpha (1 − θ)^beta, which ample data make the mode."""
    a, b = kernel.alpha, kernel.beta
    if min(a, b) < 1:
        return np.empty(0)
    rates = Probability.from_logit(around_peak(a, b, _NEARBY))
    x = position(rates, kernel.lower, kernel.upper)
    return np.asarray(x[np.isfinite(x)])


def _climb(kernel: Kernel, anchor: float, steps: Array, heights: Array) -> float:
    """Close in on the highest point until its neighbours are nearly as high."""
    for _ in range(30):
        best = int(np.argmax(heights))
        around = [max(best - 1, 0), min(best + 1, len(steps) - 1)]
        anchor += float(steps[best])
        if heights[best] - heights[around].min() < 1:
            break
        low, high = steps[around] - steps[best]
        steps = np.union1d(np.linspace(low, high, 257), [0])
        heights = kernel.log_at(anchor, steps)
    return anchor


def _edges(heights: Array) -> Array:
    """The rungs between which the density changes, with the steep stretches subdivided."""
    with np.errstate(invalid="ignore"):
        drop = np.fmin(np.abs(heights[_CENTRE] - heights), 2 * _DEEPEST)
    beside = np.convolve(drop < _DEEPEST, [1, 1, 1], "same") > 0
    useful = beside & (drop > 0.3)
    useful[[0, _CENTRE, -1]] = True
    rungs, drop = _LADDER[useful], drop[useful]
    fitted = np.minimum(drop[:-1], drop[1:]) < _DEEPEST / 2 + _DROP
    parts = 1 + fitted * (np.abs(drop[1:] - drop[:-1]) // _DROP)
    counts = np.append(0, parts.cumsum())
    return np.asarray(np.interp(np.arange(counts[-1] + 1), counts, rungs))
