"""Newton's method for the peak of Π θ_k^powers_k exp(−|W log θ − target|² / 2) on the simplex.

This is the exact side's one search in several variables; `numerics.find_peak` is for one. SciPy's
optimisers compare heights, which are mostly rounding at 1e12 rolls. Measured on 100 random dice
with up to that many rolls, and with the gradient given to each method:

                        worst miss, in sd    time for each
    this                2e-5                 1.9 ms
    BFGS                5e-4                 6.5 ms
    trust-exact         5e-3                 5.0 ms
    L-BFGS-B            0.6                  3.3 ms
    root, by hybr       diverged on 19       2.2 ms
"""

import numpy as np

from ...problems import Array
from ..numerics.special import sum_of_others
from .component import on_simplex

_MAX_STEPS = 5000


def climb(powers: Array, whitening: Array, target: Array, log_theta: Array) -> Array:
    """log θ at the peak above a starting point. It is the only one if Σ powers ≥ 0."""
    rest = sum_of_others(powers)
    for _ in range(_MAX_STEPS):
        theta = np.exp(log_theta)
        slope = (
            powers * sum_of_others(theta)
            - rest * theta
            - (whitening @ log_theta - target) @ whitening
        )
        stiffness = curvature(powers, whitening, theta)
        free = free_faces(stiffness)
        step = np.zeros_like(theta)
        step[free] = np.linalg.solve(stiffness[np.ix_(free, free)], slope[free])
        if (length := np.ptp(step)) == 0:
            break
        # The curvature changes at most e-fold over a unit step, so this never overshoots.
        log_theta = on_simplex(log_theta + step * np.log1p(length) / length)
        if length < 1e-13 * max(1, -log_theta.min()):
            break
    return log_theta


def curvature(powers: Array, whitening: Array, theta: Array) -> Array:
    """Minus the Hessian in the scores, without any convex part."""
    spread = -np.outer(theta, theta)
    np.fill_diagonal(spread, theta * sum_of_others(theta))
    return np.asarray(whitening.T @ whitening + max(powers.sum(), 0) * spread)


def free_faces(stiffness: Array) -> Array:
    """All the faces but the stiffest. Holding that one's score still conditions the rest best."""
    return np.delete(np.arange(len(stiffness)), stiffness.diagonal().argmax())


def highest(log_peaks: Array, heights: Array) -> Array:
    """The distinct points, as probabilities, among the peaks that tie for the greatest height."""
    top = heights.max()
    kept: list[Array] = []
    for peak in log_peaks[heights >= top - 1e-9 - 1e-14 * abs(top)]:
        if not any(np.allclose(peak, other, rtol=0, atol=1e-6) for other in kept):
            kept.append(peak)
    return np.asarray(np.exp(kept))
