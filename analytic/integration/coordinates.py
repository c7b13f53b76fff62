"""Unconstrained coordinates t: the logit of a scalar with two bounds, the log with one, or itself.

A scalar with no bounds is left as it is, so that a straight ridge stays straight.
"""

import math

import numpy as np
from scipy.special import expit

from ...problems import Array


def to_line(x: Array, lower: float, upper: float) -> Array:
    """The t of each value of one scalar. It is not finite at the bounds and beyond."""
    if math.isinf(lower) and math.isinf(upper):
        return x
    with np.errstate(divide="ignore", invalid="ignore"):
        above_lower = np.log(x - lower) if math.isfinite(lower) else 0
        below_upper = np.log(upper - x) if math.isfinite(upper) else 0
    return np.asarray(above_lower - below_upper)


def from_line(t: Array, lower: float, upper: float) -> tuple[Array, Array]:
    """The value of one scalar at each t, and log dx/dt."""
    if math.isinf(lower) and math.isinf(upper):
        return t, np.zeros(t.shape)
    if math.isinf(upper):
        return lower + np.exp(t), t
    if math.isinf(lower):
        return upper - np.exp(-t), -t
    width, size = upper - lower, np.abs(t)
    gap = width * expit(-size)  # from the nearer bound, which keeps the most digits
    log_jacobian = math.log(width) - size - 2 * np.log1p(np.exp(-size))
    return np.where(t > 0, upper - gap, lower + gap), log_jacobian


def unconstrain(s: Array, bounds: Array) -> Array:
    """The t of points s, whose scalars lie along the last axis."""
    columns = [to_line(s[..., k], *ends) for k, ends in enumerate(bounds.T.tolist())]
    return np.stack(columns, axis=-1)


def constrain(t: Array, bounds: Array) -> tuple[Array, Array]:
    """The points s at t, and the log of the Jacobian's determinant."""
    s, log_jacobian = np.empty(t.shape), np.zeros(t.shape[:-1])
    for k, ends in enumerate(bounds.T.tolist()):
        s[..., k], own_log_jacobian = from_line(t[..., k], *ends)
        log_jacobian += own_log_jacobian
    return s, log_jacobian
