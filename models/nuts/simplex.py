"""Stick breaking: coordinates for a simplex in which a Dirichlet's entries are independent.

Face by face, θ_k takes a share v_k of what the earlier faces have left. The coordinates are the
logits of those shares, which are called breaks.
"""

import numpy as np
from scipy.special import log_expit

from ...problems import Array


def from_breaks(logits: Array) -> Array:
    """log θ from the logits of the breaks, along the last axis."""
    log_theta = np.zeros((*logits.shape[:-1], logits.shape[-1] + 1))
    log_theta[..., 1:] = log_expit(-logits).cumsum(axis=-1)  # This much is left.
    log_theta[..., :-1] += log_expit(logits)
    return log_theta


def to_breaks(log_theta: Array) -> Array:
    """The inverse of `from_breaks`: the log odds of each face against all the later ones."""
    from_here_on = np.flip(np.flip(np.exp(log_theta), axis=-1).cumsum(axis=-1), axis=-1)
    return np.asarray(log_theta[..., :-1] - np.log(from_here_on[..., 1:]))


def face_logits(log_theta: Array) -> Array:
    """Each face's log(θ / (1 − θ)), with 1 − θ summed from the others so that it keeps digits."""
    is_top = np.arange(log_theta.shape[-1]) == log_theta.argmax(axis=-1, keepdims=True)
    rest = np.where(is_top, -np.inf, log_theta)
    others = np.logaddexp.reduce(rest, axis=-1, keepdims=True)
    return np.asarray(log_theta - np.where(is_top, others, np.log1p(-np.exp(rest))))
