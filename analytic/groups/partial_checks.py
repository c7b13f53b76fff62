"""What the checks need of partial pooling. Given μ and ρ, the rates are independent Betas."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from ..distributions.beta import BetaMarginal
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..distributions.scores import Observed, normal_scores
from ..posterior import Values
from .dependence import bounded, pooled_products
from .partial_likelihood import shapes

_LEVELS = ndtr(np.linspace(-4.5, 4.5, 29))
_MAX_GROUPS = 32
"""Dependence is tested on this many groups, spread over the list."""


def joint_probes(mu: Marginal, rho: Marginal, heads: Array, tails: Array) -> Values:
    """Points across the posterior, far from it, and just beyond any bounds of the priors."""
    turn = np.arange(len(_LEVELS))
    points = np.column_stack([mu.ppf(_LEVELS), rho.ppf(_LEVELS[11 * turn % len(turn)])])
    bounds = np.array([[mu.lower, rho.lower], [mu.upper, rho.upper]])
    inset = np.maximum(1e-9 * np.diff(bounds, axis=0)[0], 4e-16)
    points = points.clip(np.where(bounds[0] > 0, bounds[0] + inset, 1e-30), bounds[1] - inset)
    for axis, (low, high) in enumerate(bounds.T):
        far = np.array([1e-3, 0.13, 0.47, 0.91, low * (1 - 1e-6), high + (1 - high) * 1e-6])
        far = far[(far > 0) & (far < 1) & (far != low) & (far != high)]
        rows = np.where(np.arange(2) == axis, far[:, None], np.median(points[: len(turn)], axis=0))
        points = np.vstack([points, rows])

    a, b = shapes(*Probability.of(points.T[..., None]).logit)
    turns = 3 * np.arange(len(points))[:, None] + 7 * np.arange(len(heads))
    theta = BetaMarginal((a + heads).clip(0.01), (b + tails).clip(0.01)).ppf(
        _LEVELS[turns % len(turn)]
    )
    return {"theta": theta.clip(1e-99, 1 - 1e-12), "mu": points[:, 0], "rho": points[:, 1]}


def conditional_series(
    draws: Mapping[str, Observed],
    heads: Array,
    tails: Array,
    ranks: Mapping[str, Array],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Series from each rate's score given μ and ρ. `ranks` holds the bounded scores of those."""
    mu, rho = draws["mu"], draws["rho"]
    u, v = (draw.edge(+1).logit.clip(-400, 400) for draw in (mu, rho))
    a, b = shapes(u, v)
    # Where rounding μ or ρ moves a Beta, its score says nothing, and a fresh one stands in.
    with np.errstate(invalid="ignore"):
        du, dv = u - mu.edge(-1).logit, v - rho.edge(-1).logit
    vague = ~((du * np.sqrt(1 + a / (a + b) * b) < 1e-2) & (dv < 1e-2) & (np.abs(v) < 100))
    vague |= np.abs(u) > 100

    groups = np.unique(np.linspace(0, len(heads) - 1, _MAX_GROUPS).astype(int))
    scores = []
    for j in groups:
        z = _scores(a + heads[j], b + tails[j], draws["theta"][..., j], rng)
        scores.append(np.where(vague, rng.standard_normal(z.shape), z))
    each = [bounded(z) for z in scores]
    level = np.sum(each, axis=0) / np.sqrt(len(each))
    # The square of a bounded score has mean 1 and variance 4/5.
    spread = np.sum([rank**2 - 1 for rank in each], axis=0) / np.sqrt(0.8 * len(each))
    series = {
        "level of the rates given mu and rho": level,
        "spread of the rates given mu and rho": spread,
        "dependence of the rates on mu": level * ranks["mu"],
        "dependence of the rates on rho": spread * ranks["rho"],
    }
    pairs = pooled_products(each) if len(each) > 2 else {}
    return series | {f"conditional {name}": values for name, values in pairs.items()}


def _scores(a: Array, b: Array, theta: Observed, rng: np.random.Generator) -> Array:
    low, high = theta.edge(-1), theta.edge(+1)
    below, above = BetaMarginal(a, b).tails(high)
    tie = np.zeros(below.shape)
    with np.errstate(invalid="ignore"):
        coarse = ~((high.logit - low.logit) * np.sqrt(1 + a / (a + b) * b) < 1e-6)
    strictly_below = BetaMarginal(a[coarse], b[coarse]).tails(low[coarse])[0]
    tie[coarse] = np.maximum(below[coarse] - strictly_below, 0)
    below[coarse] = strictly_below
    return normal_scores(below, above, tie, rng)
