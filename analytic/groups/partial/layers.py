"""The posterior of μ and ρ as a sum over a few values of ρ, with the density of logit μ at each.

A group's θ is averaged over this. Its Betas can be far narrower than any lattice, so the density of
u = logit μ must be known between the nodes too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from ....problems import Array
from ...distributions import Numerical
from ...distributions.layout import END
from ...integration import Slices
from ...numerics import Panels, Points, geometric_grid
from ...numerics.panels import NODES
from ...ordering.batch import log_line_density
from .likelihood import LogLikelihood
from .population import LOGIT, TOLERANCE, Hyperprior

_SCAN = np.union1d(geometric_grid(3, 48, 2), geometric_grid(4.0**4, END, 4**6))
"""Logits at which to look for the likelihood's peak, and for the ends of a prior's tails."""
_BENDS = geometric_grid(6, 48, 2)
"""Logits close enough together that anything that bends on a scale of 1 shows between them."""
NEGLIGIBLE_PANEL = 1e-11
"""Lighter panels are left out. Thousands of them would weigh far less than the 1e-6 promised."""
_RULE_ERROR = 2e-9
"""Of each panel's Gauss rule, so that fifty panels take up a tenth of that 1e-6."""
_MAX_ORDER = 20
"""A rule's points must be fewer than the panel's own 25 nodes, from which it is built."""
_LOWEST_V = -np.log(1e18)
"""With κ above 1e18, θ is μ to nine places."""


@dataclass(frozen=True)
class Layers:
    """Values of v = logit ρ, their probabilities, and a row of panels in u for each."""

    v: Array
    weights: Array
    panels: Panels

    @classmethod
    def of(cls, rho: Numerical, mu: Hyperprior, log_likelihood: LogLikelihood) -> Self:
        """From ρ's posterior and μ's prior."""
        t, shares = _gauss_rules(rho.fit.panels)
        v = LOGIT.inverse(rho.transform(t[shares > 0])).clip(_LOWEST_V, END)
        v, index = np.unique(v, return_inverse=True)
        weights = np.bincount(index, shares[shares > 0])

        def log_f(v: Array, u: Array) -> Array:
            return np.asarray(log_line_density(mu.prior, LOGIT(u), LOGIT) + log_likelihood(u, v))

        ends = LOGIT.inverse(Points.of(mu.prior.support())).clip(-END, END)
        breaks = np.unique(np.append(LOGIT.inverse(Points.of(mu.kinks)), _BENDS).clip(*ends))
        # On a bound the density may be 0, so the scan stays some twenty doubles inside.
        inside = ends + 4e-15 * (1 + np.abs(ends)) * [1, -1]
        scan = np.unique(np.concatenate([_SCAN, breaks, mu.logit(mu.bulk)]).clip(*inside))
        slices = Slices(log_f, lambda v: np.tile(scan, (len(v), 1)), breaks, TOLERANCE)
        return cls(v, weights / weights.sum(), slices.panels(v))


def _gauss_rules(panels: Panels) -> tuple[Array, Array]:
    """The Gauss rule of each panel's own density, with as many points as its mass deserves.

    The rules come from the eigenvalues of multiplication by x (Golub and Welsch, 1969).
    """
    points, weights = [], []
    for left, right, masses in zip(panels.left, panels.right, panels.weights(), strict=True):
        share = masses.sum()
        if share < NEGLIGIBLE_PANEL:
            continue
        # Each point gains this many nats on a function that is analytic within π of the line. The
        # gain is held between ½ and 2, so that neither a very wide panel nor a very narrow one is
        # judged by that formula.
        gain = min(2 * np.arcsinh(np.pi / min(right - left, 12)), 2)
        order = int(np.clip(np.ceil(np.log(share / _RULE_ERROR) / gain), 1, _MAX_ORDER))
        basis = np.linalg.qr(np.sqrt(masses)[:, None] * chebyshev.chebvander(NODES, order - 1))[0]
        nodes, vectors = np.linalg.eigh(basis.T @ (NODES[:, None] * basis))
        points.append(left + (right - left) * (1 + nodes) / 2)
        weights.append(share * vectors[0] ** 2)
    return np.concatenate(points), np.concatenate(weights)
