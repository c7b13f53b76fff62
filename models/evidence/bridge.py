"""The integral of a density from its draws, by bridge sampling.

The estimator is Meng and Wong's (1996), with the error of Frühwirth-Schnatter (2004).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, gammaln

from ...problems import Array
from ..diagnostics import ess


def bridge(
    log_density: Callable[[Array], Array], z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The log integral of each factor of `log_density`, and its variance.

    `z` is (chain, draw, size). There is one factor for all of z, or one for each of its entries.
    """
    chains, draws, size = z.shape
    # A proposal fitted to the very draws that it is then compared with biases the estimate.
    fitted, held = z[:, : draws // 4].reshape(-1, size), z[:, draws // 4 :].reshape(-1, size)
    at_held = log_density(held)
    joint = at_held.shape[1] < size
    # Student's t outlasts the exponential tails of a warped density; in many dimensions its
    # random radius costs more than that gains.
    freedom = 8.0 + size if joint else 8.0
    centre, scale = fitted.mean(axis=0), fitted.std(axis=0) * np.sqrt(1 - 1 / freedom)

    def log_proposal(points: Array) -> Array:
        terms = (
            gammaln((freedom + 1) / 2)
            - gammaln(freedom / 2)
            - np.log(scale * np.sqrt(freedom * np.pi))
            - (freedom + 1) / 2 * np.log1p(((points - centre) / scale) ** 2 / freedom)
        )
        return np.asarray(terms.sum(axis=1, keepdims=True) if joint else terms)

    proposed = centre + scale * rng.standard_t(freedom, held.shape)
    ours, theirs = at_held - log_proposal(held), log_density(proposed) - log_proposal(proposed)

    # Autocorrelated draws count for less than the proposal's independent ones.
    odds = np.log(1 / 2)
    estimate = np.median(ours, axis=0)
    for _ in range(200):
        up, down = expit(theirs - estimate + odds), expit(estimate - ours - odds)
        change = np.log(up.mean(axis=0) / down.mean(axis=0)) - odds
        estimate = estimate + change
        if np.abs(change).max() < 1e-8 + 1e-15 * np.abs(estimate).max():
            break
    effective = np.array([ess(column.reshape(chains, -1)) for column in down.T])
    variance = up.var(axis=0) / up.mean(axis=0) ** 2 / len(up)
    return estimate, variance + down.var(axis=0) / down.mean(axis=0) ** 2 / effective
