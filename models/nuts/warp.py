"""Fit the warp to a density and integrate it, knowing only its values.

Each function takes many densities at once, one to a column. The exact side has tools for the same
jobs; sharing them would let one fault mislead both sides alike.
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import cubature

from ...problems import Array

LogDensities = Callable[[Array], Array]

COARSE, FINE = 1e-6, 1e-9
"""Relative errors: well within that of any draws, and within what a density is checked to."""

_OFFSETS = 2.0 ** np.arange(-52, 45)
"""From the spacing of doubles to the tail of a Beta with the smallest shapes."""
_ZOOM = np.linspace(0, 1, 17)[:, None]


def fit_warp(log_density: LogDensities, start: Array) -> Array:
    """The rows centre, left and right of the warp that makes each density about one unit wide."""
    mode, top = _climb(log_density, start)
    ends, scales = [], []
    for side in (-1, 1):
        # For a normal these two drops come at one and two standard deviations.
        near, far = _reach(lambda d: top - log_density(mode + side * d), len(mode))  # noqa: B023
        ends.append(mode + side * near)
        scales.append(np.maximum(far - near, near / 20))
    left, right = scales
    middle = ends[0] + (ends[1] - ends[0]) * left / (left + right)
    # A lopsided warp changes scale away from z = 0. This puts the change at the steep side's edge.
    return np.array([middle + np.minimum(left, right) * np.log(right / left), left, right])


def log_integrals(
    log_density: LogDensities, size: int, tolerance: float = COARSE, shift: float = 0.0
) -> tuple[Array, Array]:
    """The log integral of each warped density, and its error. `shift` moves the nodes."""

    def log_integrand(t: Array) -> Array:
        return np.asarray(log_density(np.repeat(np.sinh(t), size, axis=1)) + np.log(np.cosh(t)))

    # On a smooth density the trapezoid rule converges faster than any power of its step.
    t, step = np.linspace(-12 + shift, 12 + shift, 961, retstep=True)
    heights = log_integrand(t[:, None])
    top = np.nan_to_num(heights.max(axis=0), neginf=0)
    values, tolerance = np.exp(heights - top), tolerance + 1e-15 * np.abs(top).max()
    mass = step * values.sum(axis=0)
    error = np.maximum(*(np.abs(k * step * values[::k].sum(axis=0) - mass) for k in (2, 3)))
    if (error > tolerance * mass).any():
        result = cubature(
            lambda t: np.exp(np.minimum(log_integrand(t) - top, 600)),
            [-12],
            [12],
            rtol=tolerance,
            max_subdivisions=300,
            points=[np.array([cut + shift]) for cut in (-4.0, -2, 0, 2, 4)],
        )
        mass, error = result.estimate, result.error
    with np.errstate(divide="ignore"):
        return top + np.log(mass), error / np.maximum(mass, 1e-300)


def _climb(log_density: LogDensities, start: Array) -> tuple[Array, Array]:
    """The highest point of each density, and its height."""
    columns = np.arange(len(start))
    x = start + np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])[:, None]
    for _ in range(40):
        heights = log_density(x)
        top = heights.max(axis=0)
        # Of equal heights take the middle one: rounding makes a plateau of the nearest offsets.
        ties = heights == top
        first, last = ties.argmax(axis=0), len(x) - 1 - ties[::-1].argmax(axis=0)
        best = np.where(ties[(first + last) // 2, columns], (first + last) // 2, first)
        close = heights >= top - 0.01 - 1e-15 * np.abs(top)
        low = np.maximum(close.argmax(axis=0) - 1, 0)
        high = np.minimum(len(x) - close[::-1].argmax(axis=0), len(x) - 1)
        mode = x[best, columns]
        sides = x[low, columns], x[high, columns]
        if (np.minimum(heights[low, columns], heights[high, columns]) >= top - 0.5).all():
            break
        x = np.vstack([mode + (sides[0] - mode) * _ZOOM[:0:-1], mode + (sides[1] - mode) * _ZOOM])
    return mode, top


def _reach(drop: LogDensities, size: int) -> list[Array]:
    """How far from its mode each density has first fallen by half a nat, and by two."""
    with np.errstate(invalid="ignore"):
        drops = drop(np.repeat(_OFFSETS[:, None], size, axis=1))
        distances = []
        for level in (0.5, 2):
            step = _OFFSETS[(drops >= level).argmax(axis=0)] / 2
            distance = step
            for _ in range(2):
                passed = drop(distance + step * _ZOOM[1:]) >= level
                distance, step = distance + step * passed.argmax(axis=0) / 16, step / 16
            distances.append(distance + step / 2)
    return distances
