"""The integral of a target whose factors have one dimension, by quadrature.

The quadrature is this side's own, so that a fault in the exact side's cannot mislead both alike.
"""

import numpy as np
from scipy.integrate import cubature

from ...problems import Array
from .transform import LogDensities

COARSE, FINE = 1e-6, 1e-9
"""Relative errors: well within that of any draws, and within what a density is checked to."""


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
