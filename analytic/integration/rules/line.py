"""Adaptive quadrature over one scalar, for a density with kinks, poles or edges.

`Numerical` fits the marginal on panels. Expectations are sums by the Gauss-Legendre rule on those
panels, which are halved until the sums stop changing.
"""

import numpy as np

from ....problems import Array, NoExactAnswer
from ....problems.caching import cached_property
from ...distributions import Numerical
from ...numerics.panels import onto_intervals
from ..integrand import Nodes
from ..lattice.staircase import probe_values, summed_cdfs
from ..rounding import Trusted
from ..tails import FiniteMoments
from .base import NothingFound, Quadrature

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(24)
"""About as many nodes as a panel has itself, so that one rule is exact for its polynomial."""
_MAX_HALVINGS = 6
"""A limit on work: 1,536 nodes on each panel."""
_TOLERANCE_ALONE, _TOLERANCE = 1e-11, 1e-9
"""Of each panel. A density with a block integrated out is itself good only to about 1e-9."""
_NEGLIGIBLE = 1e-40
"""Lighter nodes are left out. They could not matter even to a variance, 1e15 sd away."""
_MAX_CHANGE = 1e-7
"""How far a CDF, or a state's probability, may still move when the panels are halved."""


class AdaptiveLine(Quadrature):
    """One scalar. `hints` are values near which its mass may lie."""

    def __init__(self, integrand: Trusted, hints: Array, moments: FiniteMoments) -> None:
        self._integrand = integrand
        self._found = False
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
                tolerance=_TOLERANCE_ALONE if alone else _TOLERANCE,
                costly=not alone,
            )
        except NoExactAnswer:
            if self._found:
                raise
            raise NothingFound from None
        self.marginals, self.log_integral = [marginal], marginal.log_integral
        self.error = marginal.error
        self._marginal = marginal
        if not alone:  # if the nodes do not converge, the refusal must come now
            _ = self._rule

    def _log_density(self, x: Array) -> Array:
        values = self._integrand.log_density(x[..., None])
        self._found |= bool(np.isfinite(values).any())
        return values

    @cached_property
    def nodes(self) -> Nodes:
        return self._rule[0]

    @cached_property
    def weights(self) -> Array:
        return self._rule[1]

    @cached_property
    def _rule(self) -> tuple[Nodes, Array]:
        """Cut the panels finer until the sums over the nodes stop changing."""
        normal = self._integrand.normal
        nodes, weights = self._gauss_rule(1)
        probes = probe_values(nodes, weights, normal)

        def sums(nodes: Nodes, weights: Array) -> Array:
            cdfs = summed_cdfs(nodes, weights[:, None], normal, probes)
            return np.append(cdfs, weights @ nodes.state_shares)

        for halvings in range(1, _MAX_HALVINGS + 1):
            before = sums(nodes, weights)
            nodes, weights = self._gauss_rule(2**halvings)
            if np.abs(sums(nodes, weights) - before).max() < _MAX_CHANGE:
                return nodes, weights
        raise NoExactAnswer(f"Quadrature over {self._integrand.names[0]} did not converge.")

    def _gauss_rule(self, parts: int) -> tuple[Nodes, Array]:
        """Gauss-Legendre nodes on equal parts of each of the marginal's panels, with weights."""
        marginal = self._marginal
        cuts = onto_intervals(
            marginal.fit.panels.left, marginal.fit.panels.right, np.linspace(-1, 1, parts + 1)
        )
        left, right = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
        t = onto_intervals(left, right, _GAUSS_NODES).ravel()
        with np.errstate(all="ignore"):
            weights = (
                np.exp(marginal.log_weight(t)) * np.outer(right - left, _GAUSS_WEIGHTS).ravel()
            )
            held = weights > _NEGLIGIBLE
            nodes = self._integrand(marginal.transform(t[held]).value[:, None])
            known = np.flatnonzero(np.isfinite(nodes.log_density))
        # Mass nearer to a bound than can be evaluated takes the conditional of the nearest node.
        nearest = np.searchsorted(known, np.arange(held.sum())).clip(None, len(known) - 1)
        return nodes[known[nearest]], weights[held] / weights[held].sum()
