"""Bridge sampling: the integral Z of a density p, from its draws and those of a proposal q.

    Z = mean over q of p / (s₁ p + s₂ Z q)  ÷  mean over draws of q / (s₁ p + s₂ Z q),

where s₁ and s₂ are the two samples' shares. This is Meng and Wong's (1996) optimal bridge, with the
error of Frühwirth-Schnatter (2004). The proposal is a Student's t.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, gammaln

from ...problems import Array
from ..health import ess

OfRows = Callable[[Array], Array]
"""A function of many points, one in each row."""

_GOOD_ENOUGH = 0.004
"""A standard error, in nats, at which no more proposals are drawn."""
_MAX_PROPOSALS_PER_DRAW = 4
"""They cost two densities each, where a NUTS draw costs many gradients."""
_MAX_ITERATIONS = 200
"""A backstop. Where the proposal overlaps the posterior, the iteration converges in far fewer."""
_FLAT = 1e-3
"""A smooth density's whitened gradient has a variance of at least 1, but for noise."""
_NARROWEST = 1e-100
"""A scale for draws that never move, so that they fail on their diagnostics and not here."""


def bridge(
    log_density: OfRows, z: Array, rng: np.random.Generator, gradient: OfRows | None = None
) -> tuple[Array, Array]:
    """The log integral of each factor of `log_density`, and its variance.

    `z` is (chain, draw, size). `log_density` gives a column for each factor, which is a function
    of its own equal block of `z`. With no `gradient` the proposal's entries are independent, which
    suits a target that was transformed to be nearly round. With one, there is a single factor.
    """
    chains, draws, size = z.shape
    # A proposal fitted to the very draws that it is then compared with biases the estimate.
    fitted = z[:, : draws // 4].reshape(-1, size)
    held = z[:, draws // 4 :].reshape(-1, size)
    centre, scales = fitted.mean(axis=0), fitted.std(axis=0) + _NARROWEST
    white = (held - centre) / scales
    root = None
    if gradient:
        root = _correlation_root((fitted - centre) / scales, gradient(fitted) * scales)
        white = np.linalg.solve(root, white.T).T

    def log_symmetric(u: Array) -> Array:
        """The average of the density at ±u has the same integral, and no skew (Warp-III)."""
        offsets = scales * (u if root is None else u @ root.T)
        sides = np.array([log_density(centre + offsets), log_density(centre - offsets)])
        return np.asarray(np.logaddexp(*np.where(np.isnan(sides), -np.inf, sides)) - np.log(2))

    at_held = log_symmetric(white)
    factors = at_held.shape[1]
    log_volumes = np.log(scales).reshape(factors, -1).sum(axis=1)
    if root is not None:
        log_volumes += np.linalg.slogdet(root)[1]
    # Student's t outlasts exponential tails, but each entry's mismatch adds up over a block.
    nu = 7.0 + size / factors
    width = np.sqrt(1 - 1 / nu)

    def log_proposal(u: Array) -> Array:
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(width * np.sqrt(nu * np.pi))
        terms = constant - (nu + 1) / 2 * np.log1p((u / width) ** 2 / nu)
        return np.asarray(terms.reshape(len(u), factors, -1).sum(axis=2) - log_volumes)

    at_draws = (at_held - log_proposal(white)).reshape(chains, -1, factors)
    at_proposals = np.empty((0, factors))
    for _ in range(_MAX_PROPOSALS_PER_DRAW):
        proposed = width * rng.standard_t(nu, held.shape)
        at_proposals = np.vstack([at_proposals, log_symmetric(proposed) - log_proposal(proposed)])
        estimates, variances = _solve(at_draws, at_proposals)
        if variances.max() < _GOOD_ENOUGH**2:
            break
    return estimates, variances


def _correlation_root(points: Array, slopes: Array) -> Array:
    """A root of the geometric mean of Cov(point) and Cov(gradient)⁻¹, as nutpie adapts its metric.

    That is exact for a normal from size + 1 points, where moments alone need about size² of them.
    """

    def covariance(rows: Array) -> Array:
        return np.asarray(np.cov(rows.T) + 1e-10 * np.eye(rows.shape[1]))

    root = np.linalg.cholesky(covariance(points))
    values, vectors = np.linalg.eigh(covariance(np.nan_to_num(slopes, posinf=0, neginf=0) @ root))
    # In a direction that is flat between walls the gradient is 0, and the spread alone must serve.
    shrinkage = np.where(values < _FLAT, 1, values.clip(_FLAT) ** -0.25)
    return np.asarray(root @ (vectors * shrinkage))


def _solve(at_draws: Array, at_proposals: Array) -> tuple[Array, Array]:
    """Iterate to each log integral, given the log of density over proposal on both sides.

    `at_draws` is (chain, draw, factor) and `at_proposals` is (point, factor).
    """
    chains, draws, factors = at_draws.shape
    at_draws = at_draws.reshape(-1, factors)
    # This is log(s₁ / s₂), with the draws' effective sample size taken as half their number.
    log_odds = np.log(chains * draws / 2 / len(at_proposals))
    estimate = np.median(at_draws, axis=0)
    for _ in range(_MAX_ITERATIONS):
        # The terms of the formula's two means, times s₁ and times s₂ Z.
        numerator = expit(at_proposals - estimate + log_odds)
        denominator = expit(estimate - at_draws - log_odds)
        with np.errstate(divide="ignore", invalid="ignore"):
            change = np.log(numerator.mean(axis=0) / denominator.mean(axis=0)) - log_odds
        estimate = estimate + change
        if not np.abs(change).max() > 1e-8 + 1e-15 * np.abs(estimate).max():
            break

    # The variance of the log of a mean is about var / (n × mean²).
    effective = ess(denominator.reshape(chains, draws, factors))
    with np.errstate(divide="ignore", invalid="ignore"):
        of_proposals = numerator.var(axis=0) / numerator.mean(axis=0) ** 2 / len(numerator)
        of_draws = denominator.var(axis=0) / denominator.mean(axis=0) ** 2 / effective
    return estimate, of_proposals + of_draws
