"""The modes of a log density, by Newton's method with finite differences, from many starts at once.

Each climb carries a *frame* A: a square root of the covariance, whose columns are steps of about
one sd. The gradient g and the Hessian −H are measured in that frame. The climb moves along A H⁻¹ g,
and A becomes A H^(−1/2). At a mode, A Aᵀ is then the covariance of Laplace's approximation.

Where the frame is far off, or reaches over an edge, differences mean little. The climb then does a
line search along each column in turn, which needs no smoothness and measures that column's length.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...problems import Array
from ..numerics import EPSILON, find_peak
from .rows import Rows

LogDensity = Callable[[Array], Array]
"""The log density of points that lie along the last axis; −inf where it is not known."""

_MAX_ROUNDS = 40
"""A limit on work. Near a mode Newton's method takes a few rounds, but on a curved ridge it
crawls."""
_MIN_GAIN = 0.05
"""A round that gains fewer nats than this is idle. It started within 0.3 sd of the top."""
_MAX_IDLE = 3
"""A climb whose frame fits stops after one idle round. Any other gets this many, to mend its
frame."""
_NEGLIGIBLE_DROP = 50
"""A peak this many nats below the highest has 2e-22 of its density, and so no mass to speak of."""
_DIFFERENCE = 0.5
"""The step of the differences, in sd: wide enough to pass over noise and small kinks."""
_GOOD_FIT, _WORST_FIT = 3, 1000
"""A frame fits if its curvatures are within the first factor of 1. Beyond the second they are
clipped, and its columns are measured again."""
_NEWTON_STEPS = np.array([1 / 16, 1 / 4, 1 / 2, 1, 2, 6])
"""Multiples of Newton's step, all tried in one call: shorter ones in case it overshoots, and longer
ones for a tail that is flatter than a quadratic."""
_LINE_SCAN = np.array([-300, -30, -6, -2, 0, 2, 6, 30, 300])
"""Where a line search looks first, in lengths of its column."""
_MAX_CONDITION = 1e13
"""A frame that is more nearly singular than this would lose its narrow direction in rounding."""


@dataclass(frozen=True)
class Peaks(Rows):
    """Points in the unconstrained coordinates, each with its log density and its frame."""

    t: Array
    logp: Array
    frame: Array
    """With fewer columns than rows, a climb keeps to the slice that they span."""

    def distances(self) -> Array:
        """How many sd lie between each two peaks, by the narrower of their frames."""
        gaps = (self.t[None] - self.t[:, None]).mT
        lengths = np.linalg.norm(np.linalg.solve(self.frame, gaps), axis=1)
        return np.asarray(np.maximum(lengths, lengths.T))

    def repeats(self) -> Array:
        """Which peaks lie within one sd of a higher one."""
        rank = np.argsort(np.argsort(-self.logp))
        return np.asarray(((self.distances() < 1) & (rank < rank[:, None])).any(axis=1))


def climb_to_modes(
    log_density: LogDensity, starts: Peaks, *, costly: bool, best: float = -np.inf
) -> Peaks:
    """The peaks above the starts. `best` is the greatest log density known already."""
    climbs = _Climbs(log_density, starts, costly, measured=False)
    kept = np.ones(len(starts.t), dtype=bool)
    for gain in climbs.rounds():
        peaks, active = climbs.peaks, climbs.active
        # Climbs that have met go on as one.
        kept[np.flatnonzero(kept)[peaks[kept].repeats()]] = False
        # A climb along a curved ridge is slow. So it is given up only if a thousand rounds at its
        # present pace would still leave it negligible.
        floor = max(best, peaks.logp.max()) - _NEGLIGIBLE_DROP
        climbs.active = active[kept[active] & (peaks.logp[active] + 1000 * gain > floor)]
    return climbs.peaks[kept]


def climb_slices(log_density: LogDensity, starts: Peaks, *, costly: bool, floor: float) -> Peaks:
    """The peak of each slice, from a frame of the right lengths, unless it lies below `floor`."""
    climbs = _Climbs(log_density, starts, costly, measured=True)
    for gain in climbs.rounds():
        # A slice needs only a rough peak, so it gets ten more rounds at its present pace.
        active = climbs.active
        climbs.active = active[climbs.peaks.logp[active] + 10 * gain > floor]
    return climbs.peaks


class _Climbs:
    """Climbs in progress. Between rounds, a caller may strike some off the `active` ones."""

    def __init__(
        self, log_density: LogDensity, starts: Peaks, costly: bool, measured: bool
    ) -> None:
        self._log_density, self._costly, self._measured = log_density, costly, measured
        self.peaks = starts[np.arange(len(starts.t))]  # a copy, which is updated in place
        self.active = np.flatnonzero(np.isfinite(starts.logp))

    def rounds(self) -> Iterator[Array]:
        """After each round, what the climbs that have not settled gained in it."""
        peaks = self.peaks
        needs_line_search = np.full(len(peaks.t), not self._measured)
        idle_rounds = np.zeros(len(peaks.t))
        for _ in range(_MAX_ROUNDS):
            active = self.active
            if not active.size:
                return
            before = peaks.logp[active]
            if needs_line_search[active].any():
                _search_columns(
                    self._log_density, peaks, active[needs_line_search[active]], self._costly
                )
            misfit = _newton_step(self._log_density, peaks, active)
            needs_line_search[active] = misfit > _WORST_FIT
            gain = peaks.logp[active] - before
            idle_rounds[active] = np.where(gain < _MIN_GAIN, idle_rounds[active] + 1, 0)
            going = idle_rounds[active] < np.where(misfit < _GOOD_FIT, 1, _MAX_IDLE)
            self.active = active[going]
            yield gain[going]


def _search_columns(log_density: LogDensity, peaks: Peaks, rows: Array, costly: bool) -> None:
    """Move to the top along each column in turn, and give it the width of that top."""
    for column in range(peaks.frame.shape[2]):
        t, direction = peaks.t[rows], peaks.frame[rows, :, column]

        def on_line(step: Array, row: Array, t: Array = t, direction: Array = direction) -> Array:
            return log_density(t[row] + step[..., None] * direction[row])

        top = find_peak(on_line, np.tile(_LINE_SCAN, (len(rows), 1)), costly=costly)
        _move(peaks, rows, t + top.x[:, None] * direction, top.height)
        # A column must be long enough to reach another double.
        least = np.nanmin(4 * np.spacing(np.abs(peaks.t[rows])) / np.abs(direction), axis=1)
        peaks.frame[rows, :, column] *= np.maximum(top.scale, least).clip(EPSILON)[:, None]


def _newton_step(log_density: LogDensity, peaks: Peaks, rows: Array) -> Array:
    """Move along Newton's direction and whiten the frames. Returns by what factor they were off."""
    t, frame = peaks.t[rows], peaks.frame[rows]
    gradient, curvature = _derivatives(log_density, t, peaks.logp[rows], frame)
    smooth = np.isfinite(curvature).all(axis=(1, 2))
    gradient[~smooth] = 0
    curvature[~smooth] = np.eye(frame.shape[2])
    values, vectors = np.linalg.eigh(curvature)
    # With the absolute values of the eigenvalues, the step leads uphill even from a saddle.
    sizes = np.abs(values)
    whitening = vectors / np.sqrt(sizes.clip(1 / _WORST_FIT))[:, None]
    whitened = frame @ whitening
    direction = (whitened @ (whitening.mT @ gradient[..., None]))[..., 0]
    tried = t[:, None] + _NEWTON_STEPS[:, None] * direction[:, None]
    logp = log_density(tried)
    highest = np.arange(len(rows)), logp.argmax(axis=1)
    _move(peaks, rows, tried[highest], logp[highest])
    usable = _is_regular(whitened)
    peaks.frame[rows[usable]] = whitened[usable]
    return np.where(smooth, np.maximum(sizes, 1 / sizes).max(axis=1), np.inf)


def _derivatives(
    log_density: LogDensity, t: Array, centre: Array, frame: Array
) -> tuple[Array, Array]:
    """The gradient and minus the Hessian in each frame, by central differences."""
    size = frame.shape[2]
    pairs = list(combinations(range(size), 2))
    unit = np.eye(size)
    offsets = _DIFFERENCE * np.array([*unit, *(unit[i] + unit[j] for i, j in pairs)])
    steps = offsets @ frame.mT
    ahead, behind = log_density(t[:, None] + np.stack([steps, -steps]))
    gradient = (ahead - behind)[:, :size] / (2 * _DIFFERENCE)
    second = (2 * centre[:, None] - ahead - behind) / _DIFFERENCE**2
    curvature = np.zeros((len(t), size, size))
    curvature[:, range(size), range(size)] = second[:, :size]
    for index, (i, j) in enumerate(pairs, size):
        mixed = (second[:, index] - second[:, i] - second[:, j]) / 2
        curvature[:, i, j] = curvature[:, j, i] = mixed
    return gradient, curvature


def _move(peaks: Peaks, rows: Array, t: Array, logp: Array) -> None:
    """Take the steps that gain more than rounding, so that a climb stays put on a plateau."""
    # A gain of 1e-6 nats is a step of 0.0014 sd at a normal peak, which no later stage would
    # notice.
    gains = logp > peaks.logp[rows] + 1e-6 + 16 * EPSILON * np.abs(logp)
    peaks.t[rows[gains]] = t[gains]
    peaks.logp[rows[gains]] = logp[gains]


def _is_regular(frames: Array) -> Array:
    """Whether each frame's columns are independent, whatever the units of its rows."""
    scaled = np.nan_to_num(frames / np.abs(frames).max(axis=2, keepdims=True))
    singular_values = np.linalg.svd(scaled, compute_uv=False)
    return np.asarray(singular_values[:, -1] * _MAX_CONDITION > singular_values[:, 0])
