"""Between the nodes of a lattice: Whittaker's cardinal series, p(g) = Σⱼ wⱼ sinc(g − j)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import ndtri, sici

from ...problems import Array
from ..distributions import Distribution
from ..numerics import Points, Transform, find_root
from .rows import runs

_RIPPLE = 1e-6
"""Below this the series' ripples show, and the logs of the weights are interpolated instead."""


@dataclass(frozen=True)
class Axis:
    """An increasing map from a fractional index g to a scalar in its own units."""

    transform: Transform
    reach: float
    """On a bounded support, the transformed value is reach × sinh(step × g)."""
    step: float

    @classmethod
    def around(cls, transform: Transform, reach: float, step: float) -> Self:
        """An axis that is nearly straight for `reach` on each side of the transform's origin."""
        if not transform.bounds:  # such a transform is a sinh already
            transform = Transform(centre=transform.centre, scale=transform.scale * reach)
        return cls(transform, reach, step)

    def __call__(self, index: Array) -> Points:
        return self.transform(self._transformed(index))

    def inverse(self, x: Points) -> Array:
        """The index of each point; infinite at the bounds and beyond."""
        t = self.transform.inverse(x)
        return np.asarray((np.arcsinh(t / self.reach) if self.transform.bounds else t) / self.step)

    def log_jacobian(self, index: Array) -> Array:
        """log dx/dg."""
        log_slope = math.log(self.step) + self.transform.log_jacobian(self._transformed(index))
        if self.transform.bounds:
            log_slope += np.log(self.reach * np.cosh((self.step * index).clip(-500, 500)))
        return np.asarray(log_slope)

    def _transformed(self, index: Array) -> Array:
        t = np.asarray(self.step * index)
        return self.reach * np.sinh(t.clip(-500, 500)) if self.transform.bounds else t


def sinc(index: Array, nodes: Array) -> Array:
    """Each node's share in the series at each index."""
    return np.asarray(np.sinc(index[..., None] - nodes))


def mass_below(index: Array, nodes: Array, weights: Array) -> Array:
    """The integral of the series up to each index, for one row of weights or one for each."""
    shares = 0.5 + sici(math.pi * (index[..., None] - nodes))[0] / math.pi
    return np.asarray((shares * weights).sum(axis=-1))


def quantiles(levels: Array, nodes: Array, weights: Array) -> Array:
    """The index with this mass below it, for each row of weights that sum to 1."""

    def excess(index: Array, row: Array) -> tuple[Array, Array]:
        density = (sinc(index, nodes) * weights[row]).sum(axis=1)
        return mass_below(index, nodes, weights[row]) - levels[row], density

    start = nodes[(weights.cumsum(axis=1) >= levels[:, None]).argmax(axis=1)]
    return find_root(excess, start - 1.5, start + 1.5, start, xtol=1e-5)


class SeriesMarginal(Distribution):
    """A scalar's distribution, from its weights along one axis of a lattice.

    Probabilities are right to about 1e-8. Tails under 1e-6 are interpolated, to a few per cent.
    """

    method = "quadrature"
    resolution = 1e-8

    def __init__(self, axis: Axis, nodes: Array, weights: Array, mean: float, std: float) -> None:
        self.lower, self.upper = axis.transform.lower, axis.transform.upper
        self.transform = axis.transform
        self._axis, self._nodes, self._weights, self._moments = axis, nodes, weights, (mean, std)
        held = weights > 0
        self._logs = scipy.interpolate.PchipInterpolator(nodes[held], np.log(weights[held]))
        self._ends = nodes[held][[0, -1]]

    def mean(self) -> float:
        return self._moments[0]

    def std(self) -> float:
        return self._moments[1]

    def log_density(self, x: Points) -> Array:
        index = self._axis.inverse(x)
        inside = np.isfinite(index)
        index = np.where(inside, index, 0)
        rough = self._rough(index)
        series = self._in_runs(lambda g: sinc(g, self._nodes) @ self._weights, index)
        logs = np.where(rough > math.log(_RIPPLE), np.log(series.clip(1e-300)), rough)
        return np.where(inside, logs - self._axis.log_jacobian(index), -np.inf)

    def tails(self, x: Points) -> tuple[Array, Array]:
        index = self._axis.inverse(x)
        near = index.clip(*self._ends)
        below = self._in_runs(lambda g: mass_below(g, self._nodes, self._weights), near)
        tails = [np.array(below), np.array(1 - below)]
        for side, sign in enumerate((-1, 1)):
            if (far := (tails[side] < _RIPPLE) | (sign * (index - near) > 0)).any():
                tails[side][far] = self._far_tail(index[far], sign)
                tails[1 - side][far] = 1 - tails[side][far]
        return tails[0], tails[1]

    def _rough(self, index: Array) -> Array:
        """The log weight between the nodes. Past the last it falls by a nat or more a node."""
        near = index.clip(*self._ends)
        slope = np.maximum(np.abs(self._logs(near, 1)), 1)
        return np.asarray(self._logs(near) - slope * np.abs(index - near))

    def _far_tail(self, index: Array, sign: int) -> Array:
        """The mass beyond each index, by the midpoint rule on sixteenths of a node."""
        grid = np.arange(self._ends[0] - 40, self._ends[1] + 40, 1 / 16)[::-sign]
        logs = np.logaddexp.accumulate(self._rough(grid)) - math.log(16)
        ends = -sign * grid + 1 / 32
        return np.asarray(np.exp(np.interp(-sign * index, ends, logs, left=-np.inf)))

    def _guess_quantile(self, tail: Array, upper: Array) -> Array:
        scores = ndtri((self._weights.cumsum() - self._weights / 2).clip(1e-15, 1 - 1e-15))
        index = np.interp(ndtri(tail) * np.where(upper, -1, 1), scores, self._nodes)
        return self.transform.inverse(self._axis(np.asarray(index)))

    def _in_runs(self, function: Callable[[Array], Array], index: Array) -> Array:
        parts = [function(index.flat[run]) for run in runs(index.size, len(self._nodes))]
        return np.concatenate([[], *parts]).reshape(index.shape)
