"""The peaks of a log density, by L-BFGS."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from ....problems import Array

_OPTIONS = {"maxfun": 500, "ftol": 0, "gtol": 1e-3}
"""A climb goes on while it can. NUTS takes tens of thousands of gradients even on an easy model."""
_LEVEL = 0.1
"""The steepest slope at a peak. In the neck of a funnel of n groups, that of log σ is n − 1."""


def climb(gradient: Callable[[Array], tuple[Array, Array]], starts: Array) -> Array:
    """The end of each climb that reaches level ground, as rows.

    `gradient` takes one row, and gives the log density and its gradient there.
    """

    def objective(z: Array) -> tuple[float, Array]:
        (height,), (slope,) = gradient(z[None])
        if not (np.isfinite(height) and np.isfinite(slope).all()):
            return np.inf, np.zeros_like(z)
        return -height, -slope

    peaks = []
    for start in starts:
        with np.errstate(all="ignore"):
            end = minimize(objective, start, jac=True, method="L-BFGS-B", options=_OPTIONS)
        if np.isfinite(end.fun) and np.abs(end.jac).max() < _LEVEL:
            peaks.append(end.x)
    return np.reshape(peaks, (len(peaks), starts.shape[1]))
