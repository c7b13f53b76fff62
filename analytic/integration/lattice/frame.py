"""Where a lattice lies: the map from whole-number indices g to the unconstrained coordinates t.

    tₖ = centreₖ + reachₖ sinh(stepₖ gₖ) + Σⱼ shearₖⱼ (tⱼ − anchorⱼ),  over j < k

The shear is the regression of each coordinate on the earlier ones in Laplace's approximation, so
that the lattice is whitened as by a Cholesky factor. The sinh spreads the nodes out in long tails.
The map is triangular, so conditioning on earlier scalars is conditioning on earlier indices.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....problems import Array
from ..climb import Peaks
from ..coordinates import constrain, unconstrain
from ..spectral.spline import SinhAxis

_REACH = 5.0
"""The spacing is nearly even for this many sd from the peak, which hold a normal's mass."""
_WIDEST = 3.0
"""The most that counts as one sd of a logit or a log, whose Jacobian changes on a scale of 1
however wide the peak is."""
_LEAST_SAVING = 1.4
"""A scalar is sheared only if that saves this factor in nodes, as at a correlation of 0.7.
Otherwise it keeps an axis of its own, which gives the best marginal."""


@dataclass(frozen=True)
class Frame:
    """The map from indices, whole or not, to scalars within `bounds`."""

    bounds: Array
    centre: Array
    reach: Array
    step: Array
    shear: Array
    anchor: Array
    widths: Array
    """Each scalar's sd at the highest peak, in its own units."""

    @classmethod
    def around(cls, peaks: Peaks, bounds: Array, spacing: float) -> Self:
        """Centred on the first peak, with nodes `spacing` sd apart on the narrowest."""
        shear = _useful_shear(peaks.frame)
        unshear = np.eye(len(shear)) - shear
        narrowest = _conditional_widths(peaks.frame, shear)
        own = np.linalg.norm(unshear @ peaks.frame[0], axis=1)
        widest = np.where(np.isinf(bounds).all(axis=0), np.inf, _WIDEST)
        farthest = np.abs((peaks.t - peaks.t[0]) @ unshear.T).max(axis=0)
        # Every other peak must lie in the nearer half of the even spacing.
        reach = np.maximum(_REACH * np.minimum(own, widest), 2 * farthest)
        step = spacing * np.minimum(narrowest, widest) / reach
        std = np.minimum(np.linalg.norm(peaks.frame[0], axis=1), widest)
        ends = constrain(peaks.t[0] + np.outer([-0.5, 0.5], std), bounds)[0]
        return cls(bounds, peaks.t[0], reach, step, shear, peaks.t[0], ends[1] - ends[0])

    def points(self, index: Array) -> tuple[Array, Array]:
        """The s at each row of indices, and the log of the volume of a cell there."""
        u = self.step * index
        t = self.centre + self.reach * np.sinh(u)
        for k in np.flatnonzero(self.shear.any(axis=1)):
            t[:, k] += (t[:, :k] - self.anchor[:k]) @ self.shear[k, :k]
        s, log_jacobian = constrain(t, self.bounds)
        return s, log_jacobian + np.log(self.step * self.reach * np.cosh(u)).sum(axis=1)

    def indices(self, s: Array) -> Array:
        """The inverse of `points`; not finite at the bounds and beyond."""
        t = unconstrain(s, self.bounds)
        offsets = t - self.centre
        for k in np.flatnonzero(self.shear.any(axis=1)):
            offsets[:, k] -= (t[:, :k] - self.anchor[:k]) @ self.shear[k, :k]
        return np.asarray(np.arcsinh(offsets / self.reach) / self.step)

    def log_node_counts(self, peaks: Peaks) -> Array:
        """The log of the number of nodes in a cube of one sd, on the side of each peak."""
        s, log_jacobian = constrain(peaks.t + peaks.frame.sum(axis=2), self.bounds)
        log_cells = self.points(self.indices(s))[1] - log_jacobian
        return np.asarray(np.nan_to_num(np.linalg.slogdet(peaks.frame)[1] - log_cells, neginf=0))

    def graininess(self) -> float:
        """How far rounding to doubles moves a node near the centre, as a share of the spacing."""
        s = self.points(np.zeros((1, len(self.step))))[0]
        beside = self.points(np.eye(len(self.step)))[0].diagonal()
        in_t = np.spacing(np.abs(self.centre)) / (self.step * self.reach)
        return float(np.sum(in_t + np.spacing(np.abs(s[0])) / np.abs(beside - s[0])))

    def finer(self, factors: Array) -> Self:
        """The same map with this many times as many nodes along each axis."""
        return replace(self, step=self.step / factors)

    def own_axis(self, k: int) -> SinhAxis | None:
        """The map from step × index to one scalar, if it depends on no other index."""
        if self.shear[k].any():
            return None
        lower, upper = self.bounds[:, k].tolist()
        return SinhAxis(lower, upper, float(self.centre[k]), float(self.reach[k]))


def _useful_shear(frames: Array) -> Array:
    """The first frame's regressions, without the rows that do little for the size of a cell."""
    # A QR factor gives the Cholesky factor without squaring the condition number.
    cholesky = np.asarray(np.linalg.qr(frames[0].T, mode="r")).T
    shear = -np.tril(np.linalg.inv(cholesky / cholesky.diagonal()), -1)
    for k in range(1, len(shear)):
        without = shear.copy()
        without[k] = 0
        saving = _conditional_widths(frames, shear) / _conditional_widths(frames, without)
        if saving.prod() < _LEAST_SAVING:
            shear = without
    return np.asarray(shear)


def _conditional_widths(frames: Array, shear: Array) -> Array:
    """The least sd of any peak along each axis of the lattice, with the other indices fixed."""
    whitening = np.linalg.inv((np.eye(len(shear)) - shear) @ frames)
    return np.asarray(1 / np.linalg.norm(whitening, axis=1).max(axis=0))
