"""Newton's method for the peak of Π θ_k^powers_k exp(−|W log θ − target|² / 2) on the simplex.

It uses only the gradient and the Hessian. SciPy's optimisers compare log densities, which are
mostly rounding at 1e12 rolls. Measured on 100 random dice with up to that many rolls, and with the
gradient given to each method:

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
"""A backstop. A damped step moves a score by about log(1 + its length), so a far start takes
many."""


def climb(powers: Array, whitening: Array, target: Array, log_theta: Array) -> Array:
    """log θ at the peak above a starting point. It is the only one if Σ powers ≥ 0."""
    rest = sum_of_others(powers)
    for _ in range(_MAX_STEPS):
        theta = np.exp(log_theta)
        gradient = (
            powers * sum_of_others(theta)
            - rest * theta
            - (whitening @ log_theta - target) @ whitening
        )
        precision = negative_hessian(powers, whitening, theta)
        free = free_faces(precision)
        step = np.zeros_like(theta)
        step[free] = np.linalg.solve(precision[np.ix_(free, free)], gradient[free])
        length = np.ptp(step)
        if length == 0:
            break
        # The curvature changes at most e-fold over a unit step, so this never overshoots.
        log_theta = on_simplex(log_theta + step * np.log1p(length) / length)
        if length < 1e-13 * max(1, -log_theta.min()):  # some hundreds of roundings
            break
    return log_theta


def negative_hessian(powers: Array, whitening: Array, theta: Array) -> Array:
    """Minus the Hessian in the scores, without any convex part."""
    multinomial = -np.outer(theta, theta)
    np.fill_diagonal(multinomial, theta * sum_of_others(theta))
    return np.asarray(whitening.T @ whitening + max(powers.sum(), 0) * multinomial)


def free_faces(precision: Array) -> Array:
    """All but the face of greatest precision. Fixing its score leaves the rest best conditioned."""
    return np.delete(np.arange(len(precision)), precision.diagonal().argmax())


def highest(log_peaks: Array, logp: Array) -> Array:
    """The distinct points, as probabilities, among the peaks that tie for the highest density."""
    # Log densities tie within their rounding, and climbs to one peak agree far beyond 1e-6.
    top = logp.max()
    kept: list[Array] = []
    for peak in log_peaks[logp >= top - 1e-9 - 1e-14 * abs(top)]:
        if not any(np.allclose(peak, other, rtol=0, atol=1e-6) for other in kept):
            kept.append(peak)
    return np.asarray(np.exp(kept))
