"""A density on the plane, integrated along one axis for any value of the other."""

from collections.abc import Callable

import numpy as np

from ...problems import Array
from ..numerics.function_frame import HUGE, Frame, LogFunctions, known
from ..numerics.function_survey import SCAN, peaks, survey

_CHUNK = 512
_MAX_ERROR = 1e-4
_NEGLIGIBLE = 800
"""A slice this many nats below the heaviest has underflowed, and is only sized up."""


class Slices:
    """p(y | x) for `log_f`(x, y). Each slice is surveyed afresh, so correlation costs nothing.

    `hints` holds points (x, y) where mass may lie, and `marks` more values of y to try.
    """

    def __init__(self, log_f: Callable[[Array, Array], Array], hints: Array, marks: Array) -> None:
        self._log_f = log_f
        self._scan = np.union1d(SCAN, marks[np.abs(marks) < HUGE])
        self._hints = hints[np.argsort(hints[:, 0])]
        self._ridge = np.empty((0, 4))
        """For every slice so far, in order: x, its peak, the middle of its support, its error."""
        self._heaviest = -np.inf

    def log_integrals(self, x: Array) -> Array:
        """log ∫ exp(log_f(x, y)) dy for each x; NaN where that cannot be vouched for."""
        distinct, index = np.unique(x, return_inverse=True)
        chunks = np.array_split(distinct, 1 + distinct.size // _CHUNK)
        with np.errstate(all="ignore"):
            return np.concatenate([self._integrate(chunk) for chunk in chunks])[index]

    def errors(self, x: Array) -> Array:
        """The relative errors of the integrals that were taken near each x."""
        return np.asarray(np.interp(x, self._ridge[:, 0], self._ridge[:, 3]))

    def cdf(self, x: Array, y: Array, slack: Array) -> Array:
        """P(Y ≤ y − slack | x) and P(Y ≤ y + slack | x), as columns; NaN where x has no mass."""
        result = np.full((len(x), 2), np.nan)
        for chunk in np.array_split(np.arange(len(x)), 1 + len(x) // _CHUNK):
            with np.errstate(all="ignore"):
                scan, values = self._look(x[chunk])
                found = np.isfinite(values).any(axis=1)
                if not (chunk := chunk[found]).size:
                    continue
                frame, log_f, marks = self._frame(x[chunk], scan[found], values[found])
                owner = np.arange(chunk.size)[:, None]
                cuts = frame.position(y[chunk, None], owner, slack[chunk, None] * [-1, 1])
                # Rounding that moves nothing needs no panel of its own.
                cuts[:, 1] = np.where(np.diff(cuts)[:, 0] < 1e-5, cuts[:, 0], cuts[:, 1])
                panels, finished = frame.integrate(log_f, np.hstack([marks, cuts]), 1e-4)
                shares = panels.shares()
            for column in (0, 1):
                below = panels.right <= cuts[panels.owner, column]
                result[chunk, column] = np.bincount(panels.owner, shares * below)
            result[chunk[~finished]] = np.nan
        return result

    def _look(self, x: Array) -> tuple[Array, Array]:
        """Scan each slice, also where its neighbours had mass: that follows a narrow support."""
        followed = [_follow(x, *self._ridge[:, [0, column]].T) for column in (1, 2)]
        scan = np.hstack([np.tile(self._scan, (len(x), 1)), _follow(x, *self._hints.T), *followed])
        scan = np.sort(np.nan_to_num(scan).clip(-HUGE, HUGE))
        return scan, self._log_f(x[:, None], scan)

    def _along(self, x: Array) -> LogFunctions:
        return lambda y, owner: self._log_f(x[owner], y)

    def _frame(self, x: Array, scan: Array, values: Array) -> tuple[Frame, LogFunctions, Array]:
        log_f, owner = self._along(x), np.arange(len(x))[:, None]
        frame = survey(log_f, scan, values)
        marks = frame.position(peaks(scan, values, 4), owner)
        return frame, log_f, np.where(np.abs(marks) < 2, 0, marks)

    def _integrate(self, x: Array) -> Array:
        scan, values = self._look(x)
        result = np.where(np.isnan(values).all(axis=1), np.nan, -np.inf)
        if not (found := np.isfinite(values).any(axis=1)).any():
            return result
        frame, _, marks = self._frame(x[found], scan[found], values[found])
        logs = frame.height + np.log(2.5 * frame.scale)
        room = np.abs(frame.bounds - frame.centre[:, None])
        # A slice that peaks beyond the largest number tried has no size to go by.
        pinned = (frame.open & (room < 6 * frame.scale[:, None]) & (room > 1e3)).any(axis=1)
        errors = np.where(pinned | np.isposinf(frame.log_doubt).any(axis=1), np.inf, 0)
        wanted = (errors == 0) & (logs > self._heaviest - _NEGLIGIBLE) & (np.abs(logs) < 1e10)
        if wanted.any():
            part = Frame(*(array[wanted] for array in vars(frame).values()))
            panels, finished = part.integrate(self._along(x[found][wanted]), marks[wanted], 1e-8)
            logs[wanted] = panels.log_integrals()
            doubt = part.doubt(logs[wanted]).sum(axis=1)
            errors[wanted] = np.where(finished, panels.errors() + doubt, np.inf)
        sound = errors < _MAX_ERROR + 1e-12 * np.abs(known(logs).clip(-1e10))
        self._heaviest = logs[sound & wanted].max(initial=self._heaviest)
        new = np.column_stack([x[found], frame.centre, frame.bounds.mean(axis=1), errors])
        ridge = np.vstack([self._ridge, new[sound]])
        self._ridge = ridge[np.unique(ridge[:, 0], return_index=True)[1]]
        result[found] = np.where(sound, logs, np.nan)
        if sound.any() and not found.all():  # the slices just found may lead to the others
            result[~found] = self._integrate(x[~found])
        return result


def _follow(x: Array, known_x: Array, known_y: Array) -> Array:
    """For each x, the y of the two nearest known points, and of the line through them."""
    if len(known_x) < 2:
        return np.tile(known_y, (len(x), 1))
    pair = np.searchsorted(known_x, x).clip(1, len(known_x) - 1) + np.array([[-1], [0]])
    (x0, x1), (y0, y1) = known_x[pair], known_y[pair]
    return np.column_stack([y0, y1, y0 + (y1 - y0) * ((x - x0) / (x1 - x0))])
