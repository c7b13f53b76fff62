"""The integral of a target: by quadrature if its factors have one dimension, or from its draws.

The bridge is Meng and Wong's (1996), with the error of Frühwirth-Schnatter (2004). The quadrature
is this side's own, so that a fault in the exact side's cannot mislead both alike.
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import cubature
from scipy.special import expit, gammaln

from ...problems import Array
from ..health import ess
from .transform import LogDensities

COARSE, FINE = 1e-6, 1e-9
"""Relative errors: well within that of any draws, and within what a density is checked to."""
_MAX_STEPS = 200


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


def bridge(
    log_density: Callable[[Array], Array], z: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The log integral of each factor of `log_density`, and its variance.

    `z` is (chain, draw, size), and each factor is a function of an equal block of it. The proposal
    has independent entries, which suits a target that was transformed to be nearly round.
    """
    chains, draws, size = z.shape
    # A proposal fitted to the very draws that it is then compared with biases the estimate.
    fitted, held = z[:, : draws // 4].reshape(-1, size), z[:, draws // 4 :].reshape(-1, size)
    at_held = log_density(held)
    factors = at_held.shape[1]
    # Student's t outlasts exponential tails, but each entry's mismatch adds up over a block.
    freedom = 7.0 + size / factors
    centre, scale = fitted.mean(axis=0), fitted.std(axis=0) * np.sqrt(1 - 1 / freedom)

    def log_proposal(points: Array) -> Array:
        terms = (
            gammaln((freedom + 1) / 2)
            - gammaln(freedom / 2)
            - np.log(scale * np.sqrt(freedom * np.pi))
            - (freedom + 1) / 2 * np.log1p(((points - centre) / scale) ** 2 / freedom)
        )
        return np.asarray(terms.reshape(len(points), factors, -1).sum(axis=2))

    proposed = centre + scale * rng.standard_t(freedom, held.shape)
    at_draws = (at_held - log_proposal(held)).reshape(chains, -1, factors)
    return optimal_bridge(at_draws, log_density(proposed) - log_proposal(proposed))


def optimal_bridge(at_draws: Array, at_proposals: Array) -> tuple[Array, Array]:
    """Solve for each log integral, given the log of density over proposal on both sides.

    `at_draws` is (chain, draw, factor) and `at_proposals` is (point, factor).
    """
    chains, draws, factors = at_draws.shape
    at_draws = at_draws.reshape(-1, factors)
    # An autocorrelated draw is worth about half of one of the proposal's independent ones.
    odds = np.log(chains * draws / 2 / len(at_proposals))
    estimate = np.median(at_draws, axis=0)
    for _ in range(_MAX_STEPS):
        up, down = expit(at_proposals - estimate + odds), expit(estimate - at_draws - odds)
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.log(up.mean(axis=0) / down.mean(axis=0)) - odds
        estimate = estimate + change
        if not np.abs(change).max() > 1e-8 + 1e-15 * np.abs(estimate).max():
            break
    effective = ess(down.reshape(chains, draws, factors))
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = up.var(axis=0) / up.mean(axis=0) ** 2 / len(up)
        return estimate, variance + down.var(axis=0) / down.mean(axis=0) ** 2 / effective
