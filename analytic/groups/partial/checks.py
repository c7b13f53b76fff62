"""What the checks need of partial pooling. Given μ and ρ, the groups are independent Betas."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from ....problems import Array
from ...distributions import BetaDistribution, Distribution, RoundedDraws, randomised_scores
from ...numerics import Points
from ...posterior import Values
from .likelihood import shapes
from .population import LOGIT, Population

_LEVELS = ndtr(np.linspace(-4.5, 4.5, 29))
"""Probabilities at which a posterior is probed, out to 4.5 sd. Their number is prime."""
_ANYWHERE = (1e-3, 0.13, 0.47, 0.91)
"""Values of μ and ρ that are probed wherever the posterior lies."""
_MAX_GROUPS = 32
"""Dependence is tested on this many groups, spread over the list."""
_BLUR = 0.01
"""Rounding that moves a conditional distribution by this many sd spoils the score under it."""
_MAX_LOGIT = 100
"""A draw beyond this logit has rounded to 0 or 1, or nearly, and gives no usable shapes."""


def probes(mu: Distribution, rho: Distribution, counts: Array) -> Values:
    """Points across the posterior, far from it, and just beyond any bounds of the priors."""
    turn = np.arange(len(_LEVELS))
    # Strides that are prime to the number of levels keep the variables out of step.
    across = np.column_stack([mu.ppf(_LEVELS), rho.ppf(_LEVELS[11 * turn % len(turn)])])
    lows, highs = np.transpose([mu.support(), rho.support()])
    # On a bound, two right formulas may differ. So points stay inside, by at least a few doubles.
    inset = np.maximum(1e-9 * (highs - lows), 4e-16)
    points = across = across.clip(np.where(lows > 0, lows + inset, 1e-30), highs - inset)
    for axis, (low, high) in enumerate(zip(lows, highs, strict=True)):
        far = np.array([*_ANYWHERE, low * (1 - 1e-6), high + (1 - high) * 1e-6])
        far = far[(far > 0) & (far < 1) & (far != low) & (far != high)]
        rows = np.where(np.arange(2) == axis, far[:, None], np.median(across, axis=0))
        points = np.vstack([points, rows])

    a, b = shapes(*LOGIT.inverse(Points.of(points.T[..., None])))
    heads, tails = counts.T
    turns = (3 * np.arange(len(points))[:, None] + 7 * np.arange(len(counts))) % len(turn)
    # Each θ is a quantile of its conditional. The clips keep it from rounding to 0 or 1.
    theta = BetaDistribution((a + heads).clip(0.01), (b + tails).clip(0.01)).ppf(_LEVELS[turns])
    return {"theta": theta.clip(1e-99, 1 - 1e-12), "mu": points[:, 0], "rho": points[:, 1]}


def conditional_scores(
    draws: Mapping[str, RoundedDraws],
    population: Population,
    groups: Mapping[str, Array],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """The normal scores of μ given ρ, and of each θ given both.

    Where rounding blurs what is given, a score says nothing, and is NaN.
    """
    u_low, u = (LOGIT.inverse(draws["mu"].edge(side)) for side in (-1, 1))
    v_low, v = (LOGIT.inverse(draws["rho"].edge(side)) for side in (-1, 1))
    a, b = shapes(u, v)
    with np.errstate(invalid="ignore"):
        rho_known = (v - v_low < _BLUR) & (np.abs(v) < _MAX_LOGIT)
        # Under Beta(a, b), logit θ has a precision of about ab / (a + b).
        mu_blur = (u - u_low) * np.sqrt(1 + a / (a + b) * b)
        known = rho_known & (mu_blur < _BLUR) & (np.abs(u) < _MAX_LOGIT)

    def scores(low: Array, high: Array, trusted: Array) -> Array:
        """From the two tails at each end of what a draw stands for."""
        z = randomised_scores(low[0], high[1], np.maximum(high[0] - low[0], 0), rng)
        return np.where(trusted, z, np.nan)

    def tails_of_mu(side: int) -> Array:
        below = np.full(v.shape, 0.5)
        rho, mu = draws["rho"].edge(+1), draws["mu"].edge(side)
        below[rho_known] = population.mu_cdf(mu[rho_known], rho[rho_known])
        return np.array([below, 1 - below])

    high = tails_of_mu(+1)
    # A logit is never narrower than 1e-8, so a rounding of 1e-11 in it changes nothing.
    low = high if (u - u_low < 1e-11).all() else tails_of_mu(-1)
    found = {"mu": scores(low, high, rho_known)}
    names = list(groups)
    for j in np.unique(np.linspace(0, len(names) - 1, _MAX_GROUPS).astype(int)):
        heads, tails = groups[names[j]]
        given = BetaDistribution(a + heads, b + tails)
        theta = draws["theta"][..., j]
        ends = theta.edge(-1), theta.edge(+1)
        high = np.array(given.tails(ends[1]))
        # Both ends are needed only where rounding spans more than a millionth of an sd.
        with np.errstate(invalid="ignore"):
            width = LOGIT.inverse(ends[1]) - LOGIT.inverse(ends[0])
            coarse = ~(width * np.sqrt(1 + np.minimum(given.alpha, given.beta)) < 1e-6)
        low = high.copy()
        low[:, coarse] = given[coarse].tails(ends[0][coarse])
        found[f"theta[{names[j]}]"] = scores(low, high, known)
    return found
