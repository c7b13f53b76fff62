"""Adaptive quadrature over one scalar, for a density with kinks, poles or edges."""

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import Numerical
from .quadrature import NothingFound, Quadrature
from .rounding import Trusted
from .staircase import probe_values, summed_cdfs
from .tails import FiniteMoments

_GAUSS = np.polynomial.legendre.leggauss(24)
_MAX_CHANGE = 1e-7
"""How far a CDF, or a state's probability, may still move when the panels are halved."""


class AdaptiveLine(Quadrature):
    """One scalar. `hints` are values near which its mass may lie."""

    def __init__(self, integrand: Trusted, hints: Array, moments: FiniteMoments) -> None:
        self._integrand, self._found = integrand, False
        self.moments = moments
        alone = integrand.node_size == 1
        lower, upper = integrand.bounds[:, 0].tolist()
        try:
            marginal = Numerical.from_function(
                self._log_density,
                lower,
                upper,
                np.append(integrand.breaks_of(0), hints),
                name=integrand.names[0],
                tolerance=1e-11 if alone else 1e-9,
                costly=not alone,
            )
        except NoExactAnswer:
            if self._found:
                raise
            raise NothingFound from None
        self.marginals, self.log_integral = [marginal], marginal.log_integral
        self.error = marginal.error
        if not alone:
            self._place_nodes(integrand, marginal)

    def _log_density(self, x: Array) -> Array:
        values = self._integrand.log_density(x[..., None])
        self._found |= bool(np.isfinite(values).any())
        return values

    def _place_nodes(self, integrand: Trusted, marginal: Numerical) -> None:
        """Cut the panels finer until the mixture for each Gaussian scalar stops changing."""
        panels, before, probes = marginal.fit.panels, np.array([np.inf]), None
        for parts in 2 ** np.arange(7):
            width = ((panels.right - panels.left) / parts)[:, None, None]
            offsets = np.arange(parts)[:, None] + (1 + _GAUSS[0]) / 2
            t = (panels.left[:, None, None] + width * offsets).ravel()
            weights = np.exp(marginal.log_weight(t)) * (width * _GAUSS[1] + 0 * offsets).ravel()
            held = weights > 1e-40
            nodes = integrand(marginal.transform(t[held]).value[:, None])
            # Mass nearer to a bound than can be evaluated has the conditional of the last node.
            known = np.flatnonzero(np.isfinite(nodes.log_density))
            nearest = np.searchsorted(known, np.arange(held.sum())).clip(None, len(known) - 1)
            self.nodes = nodes = nodes[known[nearest]]
            self.weights = weights = weights[held] / weights[held].sum()
            probes = probe_values(nodes, weights, integrand.normal) if probes is None else probes
            cdfs = summed_cdfs(nodes, weights[:, None], integrand.normal, probes)
            now = np.append(cdfs, weights @ nodes.state_shares)
            if np.abs(now - before).max() < _MAX_CHANGE:
                return
            before = now
        raise NoExactAnswer(f"Quadrature over {integrand.names[0]} did not converge.")
