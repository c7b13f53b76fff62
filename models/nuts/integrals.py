"""The integral of each one-dimensional factor of a target, by the sinh-trapezoid rule.

    ∫ p(z) dz = ∫ p(sinh t) cosh t dt ≈ step × Σ p(sinh tᵢ) cosh tᵢ

On a smooth density this converges faster than any power of the step. On one with a kink, SciPy's
adaptive quadrature takes over. Neither is the exact side's, so one fault cannot mislead both sides.
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import cubature

from ...problems import Array

LogDensities = Callable[[Array], Array]
"""Many densities at once, one to a column."""

COARSE, FINE = 1e-6, 1e-9
"""Relative errors: well within that of any draws, and within what a density is checked to."""
ROUNDING = 1e-15
"""The relative error of a sum of a few doubles, each of which is good to 2.2e-16."""
_REACH = 12
"""The range of t. It reaches z = ±81,000, for densities that are about one unit wide."""
_NODES = 961
"""They make 960 steps, so that every second node and every third also span the range."""


def log_integrals(
    log_density: LogDensities, size: int, tolerance: float = COARSE, shift: float = 0.0
) -> tuple[Array, Array]:
    """The log integral of each of `size` densities, and its error. `shift` moves the nodes."""

    def log_integrand(t: Array) -> Array:
        return np.asarray(log_density(np.repeat(np.sinh(t), size, axis=1)) + np.log(np.cosh(t)))

    t, step = np.linspace(shift - _REACH, shift + _REACH, _NODES, retstep=True)
    heights = log_integrand(t[:, None])
    top = np.nan_to_num(heights.max(axis=0), neginf=0)
    values = np.exp(heights - top)
    mass, *coarser = (stride * step * values[::stride].sum(axis=0) for stride in (1, 2, 3))
    error = np.abs(np.subtract(coarser, mass)).max(axis=0)

    tolerance += ROUNDING * np.abs(top).max()
    if (error > tolerance * mass).any():
        result = cubature(
            lambda t: np.exp(np.minimum(log_integrand(t) - top, 600)),  # exp(710) would overflow.
            [-_REACH],
            [_REACH],
            rtol=tolerance,
            max_subdivisions=300,
            points=[np.array([cut + shift]) for cut in (-4.0, -2, 0, 2, 4)],
        )
        mass, error = result.estimate, result.error
    with np.errstate(divide="ignore"):
        return top + np.log(mass), error / np.maximum(mass, 1e-300)
