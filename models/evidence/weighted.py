"""Weighted draws, and whether they can be trusted."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ...problems import Array
from ..backend.arviz import psis_loo
from .proposal import Batched, Proposal, effective_size

MAX_PARETO_K = 0.5
"""Beyond this the weights have no variance, and a standard error means nothing."""
MIN_ESS = 1000
MAX_MODES = 8
"""A search that finds more than this has probably missed some."""
_MIN_DRAWS = 100
"""With fewer that have any density, there is no tail to fit a Pareto k to."""
_HARMLESS_SHARE = 0.02
"""Pareto k is blind to scale. It is ignored if no weight has this share of the sum of squares."""


@dataclass(frozen=True)
class Weighted:
    """Weighted draws from a posterior on the real line.

    Attributes
    ----------
    z, log_weights
        The draws, one a row, and their weights, which sum to 1.
    log_evidence, log_evidence_se
        The log integral of the density, and its standard error.
    ess, pareto_k, modes
        The effective sample size, the shape of the weights' tail, and the number of modes found.
    log_density, proposal
        What was sampled, and what the draws came from.
    """

    z: Array
    log_weights: Array
    log_evidence: float
    log_evidence_se: float
    ess: float
    pareto_k: float
    modes: int
    log_density: Batched
    proposal: Proposal

    @classmethod
    def of(
        cls, z: Array, ratios: Array, modes: int, log_density: Batched, proposal: Proposal
    ) -> "Weighted":
        """From independent draws, and the log of the weight of each."""
        total, count, kept = float(logsumexp(ratios)), len(z), ratios > -np.inf
        evidence, se, ess, pareto_k = math.nan, math.nan, 0.0, math.nan
        log_weights = ratios[kept] - total
        if kept.sum() >= _MIN_DRAWS:
            evidence, ess = total - math.log(count), effective_size(np.exp(log_weights))
            se = math.sqrt(max(1 / ess - 1 / count, 0))
            pareto_k = float(psis_loo(-log_weights[None, :, None])[1][0])
        return cls(z[kept], log_weights, evidence, se, ess, pareto_k, modes, log_density, proposal)

    def log_weight_at(self, z: Array) -> Array:
        """The log of posterior over proposal at any points. It is large at mass that was missed."""
        return log_ratios(self.log_density, self.proposal, z) - self.log_evidence

    @property
    def doubt(self) -> str | None:
        """Why the figures should not be trusted, as a clause; None if they can be."""
        if not self.modes:
            return "the density has no smooth peak to start from, as in a funnel"
        if self.modes > MAX_MODES:
            return f"the density has {self.modes} modes or more"
        if self.ess < MIN_ESS:
            return f"its weighted draws are worth only {self.ess:.0f} independent ones"
        heavy = math.exp(2 * self.log_weights.max()) * self.ess > _HARMLESS_SHARE
        if heavy and not self.pareto_k <= MAX_PARETO_K:
            return f"its weights have a Pareto k of {self.pareto_k:.2f}, over {MAX_PARETO_K}"
        return None

    def mean(self, values: Array) -> tuple[Array, Array]:
        """The posterior mean of `values`, which has a row for each draw, and its standard error."""
        weights = np.exp(self.log_weights)
        mean = np.tensordot(weights, values, 1)
        return mean, np.sqrt(np.tensordot(weights**2, (values - mean) ** 2, 1))


def log_ratios(log_density: Batched, proposal: Proposal, z: Array) -> Array:
    """The log of density over proposal at each row; −inf where the density is no number."""
    with np.errstate(all="ignore"):
        ratios = log_density(z) - proposal.log_density(z)
    return np.where(np.isfinite(ratios), ratios, -np.inf)
