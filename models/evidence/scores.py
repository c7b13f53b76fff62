"""A model's evidence and leave-one-out score, from its NUTS draws and its PyMC model alone."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from ...problems import Array, Coins, Die, Problem
from ..diagnostics import ess, psis_loo, standard_error
from ..joint import log_factors, rounding
from ..nuts.run import Part, Run
from ..nuts.target import log_orderings

MAX_PARETO_K = 0.7
MAX_PARETO_K_IF_ONCE = 0.2
"""Only an outcome seen once can have a true k above 1/2, and a k of 1 is often estimated at 0.6."""


@dataclass(frozen=True)
class Score:
    """A figure with its standard error."""

    value: float
    se: float = 0.0
    pareto_k: float = math.nan
    """The largest, for a figure that rests on importance sampling."""
    reliable: bool = True


def log_evidence_at_atoms(problem: Problem, values: Array) -> Array:
    """log P(point mass, counts), shaped (atom, group): the PyMC model, evaluated directly."""
    separate = isinstance(problem, Coins) and problem.pooling == "none"
    if separate:
        values = np.repeat(values[:, None], len(problem.counts) // 2, axis=1)
    return log_factors(problem, {"theta": values}) if len(values) else np.empty(0)


def log_evidence(run: Run) -> Score:
    """log P(counts), by bridge sampling on each smooth part."""
    problem, coefficient = run.problem, 0.0
    if isinstance(problem, Coins) and problem.pooling == "complete":
        apart = log_orderings(np.array([problem.heads, problem.tails], float)).sum()
        coefficient = apart - log_orderings(run.counts[0])
    joints = [part.bridged[0] + coefficient for part in run.parts]
    at_atoms = log_evidence_at_atoms(problem, run.atoms.values).ravel()
    totals = run.total([*joints, at_atoms], run.owners)
    variance = sum(
        np.exp(2 * (joint - totals[part.target.owners])) @ part.bridged[1]
        for part, joint in zip(run.parts, joints, strict=True)
    )
    se = math.sqrt(variance + (rounding(problem) / 4) ** 2) if run.parts else 0.0
    return Score(float(totals.sum()), se)


def elpd_loo(run: Run) -> Score:
    """The sum over trials of log P(trial | all the others).

    1 / P(trial | others) is the posterior mean of 1 / P(trial | θ). Trials with the same outcome
    share that figure, so there is one column for each outcome, however many trials there are.
    """
    found = [_inverse_chances(run, part) for part in run.parts]
    pairs = zip(run.log_weights, found, strict=False)
    terms = [weights[:, None] + inverse.log_mean for weights, inverse in pairs]
    totals = run.total([*terms, _inverse_at_atoms(run)], run.owners)
    seen, variance, worst, reliable = run.counts > 0, 0.0, -math.inf, True
    for part, term, inverse in zip(run.parts, terms, found, strict=False):
        owners = part.target.owners
        shares = np.where(seen[owners], np.exp(term - totals[owners]), 0)
        # The outcomes' errors nearly cancel, so they are added draw by draw.
        influence = np.tensordot(inverse.ratios - 1, shares * run.counts[owners], axes=2)
        variance += np.nan_to_num(standard_error(influence.reshape(run.settings.chains, -1))) ** 2
        variance += ((shares * run.counts[owners] * inverse.unseen) ** 2).sum()
        worst = max(worst, inverse.pareto_k[shares > 1e-9].max(initial=-math.inf))
        limits = np.where(run.counts[owners] == 1, MAX_PARETO_K_IF_ONCE, MAX_PARETO_K)
        reliable &= bool((inverse.pareto_k <= limits)[shares > 1e-9].all())
    total = float(-(run.counts[seen] * totals[seen]).sum())
    return Score(
        total, math.sqrt(variance), float(worst) if worst > -math.inf else math.nan, reliable
    )


@dataclass(frozen=True)
class _Inverse:
    """The mean of 1 / P(outcome | θ), shaped (alternative, outcome)."""

    log_mean: Array
    ratios: Array
    """Each draw's value over the mean."""
    pareto_k: Array
    unseen: Array
    """The share of the mean that may lie beyond the largest draw."""


def _inverse_chances(run: Run, part: Part) -> _Inverse:
    logits = part.logits["theta"]
    if not isinstance(run.problem, Die):
        logits = logits.reshape(*logits.shape[:2], -1)
        logits = np.concatenate([logits, -logits], axis=-1)
    log_inverse = np.where(run.counts[part.target.owners] > 0, -log_expit(logits), 0)
    top = log_inverse.max(axis=0)
    log_mean = top + np.log(np.exp(log_inverse - top).mean(axis=0))
    ratios, pareto_k = np.exp(log_inverse - log_mean), np.full(top.shape, -np.inf)

    varied = top - np.quantile(log_inverse, 0.99, axis=0) > 1e-9
    smoothed, chains = log_mean.copy(), run.settings.chains
    if varied.any():
        scores, pareto_k[varied] = psis_loo(
            -log_inverse[:, varied].reshape(chains, -1, varied.sum())
        )
        smoothed[varied] = -scores
    # Smoothing tames large ratios. Where there are none it only disturbs the cancellation between
    # outcomes, by tens of nats at a billion flips.
    largest = ratios.max(axis=0)
    heavy, unseen = largest > 2, np.zeros(top.shape)
    for index in zip(*np.nonzero(heavy), strict=True):
        effective = ess(log_inverse[:, *index].reshape(chains, -1))
        unseen[index] = largest[index] / effective / max(0.8 - pareto_k[index], 0.1)
    return _Inverse(np.where(heavy, smoothed, log_mean), ratios, pareto_k, unseen)


def _inverse_at_atoms(run: Run) -> Array:
    """Each atom's share of the mean inverse chance, in logs, shaped (atom × group, outcome)."""
    atoms, counts = run.atoms, run.counts
    chances = atoms.chances[:, None, :]
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = run.log_weights[-1].reshape(-1, len(counts), 1) - np.log(chances)
    terms = np.where(chances > 0, terms, -np.inf)
    # An atom that one trial alone rules out comes back when that trial is left out.
    for outcome in np.flatnonzero((atoms.chances == 0).any(axis=0) & (counts == 1).any(axis=0)):
        fewer = np.maximum(counts - np.eye(counts.shape[1])[outcome], 0)
        revived = atoms.log_sequence_joint(fewer) + log_orderings(counts.T) - run.log_totals
        terms[..., outcome] = np.where(counts[:, outcome] == 1, revived, terms[..., outcome])
    return terms.reshape(-1, counts.shape[1])
