"""Adaptive quadrature over one scalar, for a density with kinks, poles or edges."""

from functools import partial

import numpy as np
from scipy.special import ndtr

from ...problems import Array, NoExactAnswer
from ..distributions import Numerical
from .collapsed import Collapsed
from .quadrature import Quadrature

_GAUSS = np.polynomial.legendre.leggauss(24)


class AdaptiveLine(Quadrature):
    """One scalar. `hints` are values near which its mass may lie."""

    def __init__(self, collapsed: Collapsed, hints: Array) -> None:
        alone = collapsed.problem.size == 1
        lower, upper = collapsed.bounds[:, 0].tolist()
        marginal = Numerical.from_function(
            partial(_on_line, collapsed),
            lower,
            upper,
            hints,
            name=collapsed.names[0],
            tolerance=1e-11 if alone else 1e-9,
            costly=not alone,
        )
        self.marginals, self.log_integral = [marginal], marginal.log_integral
        self.error = marginal.error
        if not alone:
            self._place_nodes(collapsed, marginal)

    def _place_nodes(self, collapsed: Collapsed, marginal: Numerical) -> None:
        """Cut the panels finer until the mixture for each Gaussian scalar stops changing."""
        panels, before, probes = marginal.fit.panels, np.array([np.inf]), None
        for parts in 2 ** np.arange(7):
            width = ((panels.right - panels.left) / parts)[:, None, None]
            offsets = np.arange(parts)[:, None] + (1 + _GAUSS[0]) / 2
            t = (panels.left[:, None, None] + width * offsets).ravel()
            weights = np.exp(marginal.log_weight(t)) * (width * _GAUSS[1] + 0 * offsets).ravel()
            held = weights > 1e-40
            nodes = collapsed(marginal.transform(t[held]).value[:, None])
            # Mass nearer to a bound than can be evaluated has the conditional of the last node.
            known = np.flatnonzero(np.isfinite(nodes.log_density))
            nodes = nodes[
                known[np.searchsorted(known, np.arange(held.sum())).clip(None, len(known) - 1)]
            ]
            self.nodes, self.weights = nodes, weights[held] / weights[held].sum()
            shares = self.weights[:, None] * nodes.state_shares
            if probes is None:
                best = np.unravel_index(shares.argmax(), shares.shape)
                probes = nodes.mean[best] + np.array([-1.3, 0.6])[:, None] * nodes.std[best]
            scores = np.nan_to_num((probes - nodes.mean[:, :, None]) / nodes.std[:, :, None])
            now = np.append(np.tensordot(shares, ndtr(scores)), shares.sum(axis=0))
            if np.abs(now - before).max() < 1e-7:
                return
            before = now
        raise NoExactAnswer(f"Quadrature over {collapsed.names[0]} did not converge.")


def _on_line(collapsed: Collapsed, x: Array) -> Array:
    return collapsed.log_density(x[..., None])
