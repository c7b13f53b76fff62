"""A posterior and its evidence by importance sampling, from the log density alone.

No one's draws go into it, so it can judge them. The proposal starts at every mode that a search
finds, and is refitted to its own weighted draws (population Monte Carlo; Cappé et al. 2008).
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from ...problems import Array
from ..diagnostics import psis_loo
from .modes import Batched, Mode, find_modes
from .proposal import Proposal, StudentT, effective_size, evenly

MAX_PARETO_K = 0.5
"""Beyond this the weights have no variance, and a standard error means nothing."""
MIN_ESS = 1000
MAX_MODES = 8
"""A search that finds more than this has probably missed some."""
MAX_VALUES = 20_000_000
"""Draws × parameters held at once."""
STARTS = 100
_WORK = 300_000_000
"""Draws × observations: some seconds."""
_ROUNDS = 6
_GOOD_SHARE = 0.75
"""An ESS of this share of the draws leaves little for another round to gain."""
_HARMLESS_RATIO = 5.0
"""Pareto k is blind to scale, and can be high for weights that never pass this times their mean."""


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
        if kept.sum() >= MIN_ESS / 10:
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
        heavy = math.exp(self.log_weights.max()) * len(self.z) > _HARMLESS_RATIO
        if heavy and not self.pareto_k <= MAX_PARETO_K:
            return f"its weights have a Pareto k of {self.pareto_k:.2f}, over {MAX_PARETO_K}"
        return None

    def mean(self, values: Array) -> tuple[Array, Array]:
        """The posterior mean of `values`, which has a row for each draw, and its standard error."""
        weights = np.exp(self.log_weights)
        mean = np.tensordot(weights, values, 1)
        return mean, np.sqrt(np.tensordot(weights**2, (values - mean) ** 2, 1))


def weigh(problem: Any, rng: np.random.Generator, ess: int = 50_000) -> Weighted:
    """`importance_sample` on a `DensityProblem` whose variables are all continuous."""
    starts = problem.starting_points(STARTS, rng)
    affordable = int(np.clip(_WORK / problem.cost, 20_000, 4 * ess))

    def gradient(z: Array) -> Array:
        return np.asarray(problem.gradient(z)[1])

    return importance_sample(
        problem.log_density, starts, rng, gradient=gradient, draws=affordable, ess=ess
    )


def importance_sample(
    log_density: Batched,
    starts: Array,
    rng: np.random.Generator,
    *,
    gradient: Batched,
    draws: int = 100_000,
    ess: int = 30_000,
) -> Weighted:
    """Weighted draws from the distribution with this unnormalised log density.

    Parameters
    ----------
    log_density, gradient
        Functions of many points on the real line, one a row. NaN counts as no density.
    starts
        Points to search for modes from, such as draws from the prior.
    draws, ess
        Sampling stops at this many draws, or once they are worth `ess` independent ones.

    Returns
    -------
    Weighted
        Look at its `doubt` before using it.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> found = importance_sample(
    ...     lambda z: -(z**2).sum(axis=1) / 2, np.ones((1, 2)), rng, gradient=np.negative
    ... )
    >>> found.doubt, round(found.log_evidence, 1)  # log 2π
    (None, 1.8)
    """
    proposal, modes = fit_proposal(log_density, gradient, starts, rng)
    batch = min(draws, MAX_VALUES // starts.shape[1]) // 10
    points, ratios = [], []
    for _ in range(10):
        points.append(proposal.draw(batch, rng))
        ratios.append(log_ratios(log_density, proposal, points[-1]))
        if effective_size(_weights(np.concatenate(ratios))) >= ess:
            break
    return Weighted.of(np.vstack(points), np.concatenate(ratios), modes, log_density, proposal)


def fit_proposal(
    log_density: Batched, gradient: Batched, starts: Array, rng: np.random.Generator
) -> tuple[Proposal, int]:
    """The best proposal of a few rounds of refitting, and the number of modes that it covers."""
    with np.errstate(all="ignore"):
        modes = find_modes(log_density, gradient, starts, rng)
    best = proposal = _at_modes(modes[: 2 * MAX_MODES], starts)
    count, most = 6000 + 5 * starts.shape[1], 0.0
    for done in range(_ROUNDS):
        z = proposal.draw(count, rng)
        ratios = log_ratios(log_density, proposal, z)
        effective = effective_size(_weights(ratios))
        # An ESS is itself noisy, and a later proposal has seen more, so it wins a near tie.
        if effective > 0.8 * most:
            best, most = proposal, max(most, effective)
        if (done and effective > _GOOD_SHARE * count) or done == _ROUNDS - 1:
            break
        weights = _tempered(ratios, count / 5)
        if effective_size(weights) > 2 * starts.shape[1] ** 2:
            proposal = proposal.refined(z, weights, rng)
        elif effective > 1:
            with np.errstate(all="ignore"):
                proposal = proposal.matching_gradients(z, gradient(z), weights)
    # Refitting can starve a light mode or trim a tail. Wide parts bound the weights there.
    guards = [*best.parts, *(mode.shape for mode in modes[1 : 2 * MAX_MODES])]
    wide = [replace(part, factor=1.5 * part.factor, freedom=3) for part in guards]
    return best.mixed_with(evenly(wide), 0.15), len(modes)


def log_ratios(log_density: Batched, proposal: Proposal, z: Array) -> Array:
    """The log of density over proposal at each row; −inf where the density is no number."""
    with np.errstate(all="ignore"):
        ratios = log_density(z) - proposal.log_density(z)
    return np.where(np.isfinite(ratios), ratios, -np.inf)


def _at_modes(modes: list[Mode], starts: Array) -> Proposal:
    if not modes:
        spread = np.maximum(np.subtract(*np.quantile(starts, [0.75, 0.25], axis=0)), 1)
        return evenly([StudentT.around(np.median(starts, axis=0), np.diag(spread))])
    # Laplace's masses are rough, so every mode gets draws enough to correct its own.
    shares = 0.7 * softmax([mode.log_mass for mode in modes]) + 0.3 / len(modes)
    return Proposal([mode.shape for mode in modes], shares)


def _weights(ratios: Array) -> Array:
    """Weights up to a constant. If no draw has any density, one stands for all."""
    top = ratios.max()
    return np.exp(ratios - top) if top > -np.inf else np.eye(1, len(ratios))[0]


def _tempered(ratios: Array, wanted: float) -> Array:
    """The weights, raised to a power small enough that a few of them cannot decide a fit."""
    for power in 0.7 ** np.arange(60):
        if effective_size(weights := _weights(power * ratios)) >= wanted:
            break
    return weights
