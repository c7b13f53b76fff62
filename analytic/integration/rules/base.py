"""What an integral leaves behind: the distribution of the scalars, whichever rule found it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import logsumexp

from ....problems import Array
from ...distributions import Distribution
from ..integrand import Integrand, Nodes
from ..iterated.slices import SLICE_WIDTH
from ..lattice.expectations import NodeFunctions
from ..rows import runs
from ..tails import FiniteMoments


class NothingFound(Exception):
    """The density was nowhere positive and finite."""


class Quadrature:
    """The distribution of the scalars s."""

    log_integral: float
    error: float
    """An estimate of the integral's relative error."""
    marginals: Sequence[Distribution]
    moments: FiniteMoments
    nodes: Nodes
    weights: Array
    """E[g(s)] is the sum of weights × g(nodes), for a smooth g."""

    @property
    def staircase(self) -> Array:
        """For each eliminated scalar, how far every other node is off on its sum of normal CDFs.

        The whole sum is off by about the square. With one or two scalars it is always small for
        those that the integrand calls `normal`; it is 0 for the others.
        """
        return np.zeros(self.nodes.mean.shape[2])

    @property
    def sparse(self) -> Array:
        """A mask of nodes that suffice for the mean of a smooth function, once reweighted."""
        return np.ones(len(self.weights), dtype=bool)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Independent rows of s."""
        s = np.empty((size, len(self.marginals)))
        if self.marginals:
            s[:, 0] = self.marginals[0].rvs(size, rng)
        for k in range(1, s.shape[1]):
            for run in runs(size, SLICE_WIDTH):
                s[run, k] = self.conditional_quantile(s[run, :k], rng.random(len(s[run])))
        return s

    def levels(self, s: Array) -> Array:
        """P(each scalar ≤ its value | those before it), which is Rosenblatt's transform."""
        levels = np.empty(s.shape)
        if self.marginals:
            levels[:, 0] = self.marginals[0].cdf(s[:, 0])
        for k in range(1, s.shape[1]):
            for run in runs(len(s), SLICE_WIDTH):
                levels[run, k] = self.conditional_cdf(s[run, : k + 1])
        return levels

    def log_marginal(self, k: int, x: Array) -> Array:
        """The log density of one of two scalars, to the same relative accuracy however far out.

        It takes an integral for each x, and so is far slower than `marginals`.
        """
        raise TypeError("there is no second scalar")

    def conditional_cdf(self, s: Array) -> Array:
        """P(the last of these scalars ≤ its value | those before it), for rows of the first few."""
        raise TypeError("there is no second scalar")

    def conditional_quantile(self, earlier: Array, levels: Array) -> Array:
        """The inverse of `conditional_cdf`."""
        raise TypeError("there is no second scalar")

    def log_expectations(self, log_f: NodeFunctions) -> Array | None:
        """log E[f(s)] for many positive functions; None if one of them cannot be established."""
        return None

    def stencil(self, s: Array) -> tuple[Array, scipy.sparse.csr_array] | None:
        """A few points, and the weights that carry a smooth function from them to each s."""
        return None

    def measurable(self, s: Array) -> Array:
        """The nearest s at which the other variables' distribution is known."""
        return np.asarray(s.clip(self.nodes.s.min(axis=0), self.nodes.s.max(axis=0)))


class NothingRemains(Quadrature):
    """Every scalar was eliminated or summed over, and there is one node."""

    def __init__(self, integrand: Integrand) -> None:
        self.moments = FiniteMoments.all(integrand.eliminated)
        self.marginals, self.nodes, self.weights = [], integrand(np.empty((1, 0))), np.ones(1)
        self.log_integral = float(logsumexp(self.nodes.log_joint))
        if not np.isfinite(self.log_integral):
            raise NothingFound
        self.error = float(self.nodes.error[0] + 4 * np.spacing(abs(self.log_integral)))

    def log_expectations(self, log_f: NodeFunctions) -> Array | None:
        if np.isneginf(self.nodes.log_joint).any():  # the data may bound a discrete variable
            return None
        logs = log_f(self.nodes)[0]
        return logs if np.isfinite(logs).all() else None


def mean_and_std(weights: Array, means: Array, stds: Array | float = 0.0) -> tuple[float, float]:
    """The moments of a mixture, from those of its parts."""
    origin = means[weights.argmax()]
    shift = weights @ (means - origin)
    variance = weights @ ((means - origin - shift) ** 2 + np.square(stds))
    return float(origin + shift), float(np.sqrt(variance))
