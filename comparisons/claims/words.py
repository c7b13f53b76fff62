"""Say how a claim is wrong, or how closely it is right."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...analytic import NoExactAnswer
from ...analytic.distributions.function_marginal import FunctionMarginal
from ...analytic.numerics.function_frame import known
from ...display import from_log, number
from ...problems import Array
from ..verdict import DensityLeg
from .forms import Claim
from .gap import Gaps, Reference
from .rows import strata

Sampler = Callable[[int], Array | None]
"""Gives about so many equally likely rows from the true posterior, if it can."""


def judged(gaps: Gaps, reference: Reference, claim: Claim, sample: Sampler) -> DensityLeg:
    """The verdict on the claim's shape and support."""
    worst, points = gaps.worst, int((np.isfinite(gaps.true) | np.isfinite(gaps.claimed)).sum())
    leg = DensityLeg("agree", "", points, float(gaps.gap[worst]), float(gaps.tolerance[worst]))
    if gaps.wrong.any():
        return replace(leg, verdict="disagree", reason=_faults(gaps, reference, claim, sample))
    if gaps.too_coarse:
        reason = (
            f"Rounding is too coarse to tell: it can move the log density by {gaps.rounding:.1g} "
            "nats, and would hide a real fault."
        )
        return replace(leg, verdict="inconclusive", reason=reason)
    reason = f"The claim is proportional to the posterior at all {points:,} points tried."
    return replace(leg, reason=reason)


def with_evidence(
    leg: DensityLeg, claimed: float, true: float, tolerance: float, sequence: float = math.nan
) -> DensityLeg:
    """Add the verdict on a claimed log evidence. `sequence` is that of one order of the data."""

    def matches(value: float) -> bool:
        # A figure copied from a page is as right as its decimals, if it has four or more.
        decimals = len(np.format_float_positional(claimed).partition(".")[2])
        return abs(claimed - value) <= tolerance + (0.5 * 10.0**-decimals if decimals >= 4 else 0)

    miss = abs(claimed - true)
    if not matches(true):
        said = f"The claimed log evidence is {number(claimed, miss)}, "
        said += f"but the true one is {number(true, miss)}."
        if matches(sequence):
            said += (
                " The claimed one is that of one particular sequence, not of the counts: "
                "it leaves out the number of orders that they could come in."
            )
        return replace(leg, verdict="disagree", reason=f"{leg.reason} {said}", log_evidence=None)
    if miss > 0.05 and leg.verdict == "agree":
        said = f"Rounding is too coarse to judge the claimed log evidence, {miss:.1g} nats away."
        return replace(
            leg, verdict="inconclusive", reason=f"{leg.reason} {said}", log_evidence=None
        )
    return replace(leg, reason=f"{leg.reason} The claimed log evidence is right.")


def _faults(gaps: Gaps, reference: Reference, claim: Claim, sample: Sampler) -> str:
    count = int(np.clip(400_000 // len(reference.labels), 100, 4000))
    true = sample(count)
    claimed = _draws(claim, reference, count if true is None else min(count, 2 * len(true)))
    said = []
    if gaps.extra.any():
        share = 0 if claimed is None else np.mean(~(reference.log_density(claimed) > -np.inf))
        said.append(
            f"The claim puts {_share(share, 'its')} outside the posterior's support, "
            f"as at {_where(gaps, reference, gaps.extra)}."
        )
    if gaps.missing.any():
        share = 0 if true is None else np.mean(~np.isfinite(claim.log_density(true)))
        is_zero = np.isneginf(gaps.claimed[gaps.missing]).any()
        missed = _share(share, "the posterior's")
        said.append(
            f"The claim misses part of the support, which holds {missed}: it is "
            f"{'zero' if is_zero else 'not a number'} at {_where(gaps, reference, gaps.missing)}."
        )
    if (bent := gaps.gap > gaps.tolerance).any():
        near = bent & (np.arange(len(bent)) < len(reference.bulk))
        row = (
            np.argmax(gaps.gap * near)
            if near.any()
            else np.argmin(np.where(bent, gaps.depth, np.inf))
        )
        higher = gaps.claimed[row] - gaps.true[row] > gaps.offset
        said.append(
            "The claim is not proportional to the posterior: its log density is too "
            f"{'high' if higher else 'low'} by {gaps.gap[row]:.3g} nats at "
            f"{_where(gaps, reference, np.arange(len(bent)) == row)}, "
            f"where rounding explains {gaps.tolerance[row]:.1g}."
        )
        if true is not None and (stand_in := _weighted(true, claimed, reference, claim)):
            said += _moves(reference, true, *stand_in)
    if (depth := gaps.depth[gaps.wrong].min()) > reference.negligible:
        said.append(
            f"The density is at most {from_log(-depth)} of its usual size where they differ."
        )
    return " ".join(said)


def _draws(claim: Claim, reference: Reference, count: int) -> Array | None:
    rng = np.random.default_rng(0)
    if claim.draw:
        return claim.draw(count, rng, 1)
    if len(reference.labels) > 1:
        return None

    def log_f(x: Array) -> Array:
        inside = (x > 0) & (x < 1) if reference.exact else np.isfinite(x)
        values = np.full(x.shape, -np.inf)
        values[inside] = claim.log_density(x[inside, None])
        return values

    try:
        marginal = FunctionMarginal("the claim", log_f, reference.bulk[:, 0], 1e-6)
    except NoExactAnswer:
        return None
    return marginal.quantile(strata(count, 1, rng))


def _weighted(
    true: Array, claimed: Array | None, reference: Reference, claim: Claim
) -> tuple[Array, Array, float] | None:
    """Rows and weights that stand for the claim, and the least difference that they can show.

    Reweighting the posterior's own rows cancels their noise, and so measures the smallest shifts.
    """

    def log_ratio(rows: Array) -> Array:
        return np.asarray(claim.log_density(rows) - reference.log_density(rows))

    logs = known(log_ratio(true))
    weights = np.exp(logs - logs.max(initial=-1e300))
    kept = weights.sum() ** 2 / (weights @ weights) / len(true) if weights.any() else 0
    sigmas = 3 + math.sqrt(2 * math.log(true.shape[1]))  # the largest of many noises is larger
    if kept > 0.02 if claimed is None else kept > 0.8 and np.std(log_ratio(claimed)) < 1:
        return true, weights, sigmas * math.sqrt(max(1 / kept - 1, 0) / len(true))
    if claimed is None:
        return None
    return claimed, np.ones(len(claimed)), sigmas * math.sqrt(2 / len(true))


def _moves(
    reference: Reference, true: Array, claimed: Array, weights: Array, least: float
) -> list[str]:
    """How the claim's location, width and dependence differ from the posterior's."""
    centre, width = _summary(true, np.ones(len(true)), true)
    other, other_width = _summary(claimed, weights, true)
    shift, stretch = (np.nan_to_num(x) for x in ((other - centre) / width, other_width / width - 1))
    j, k = np.abs(shift).argmax(), np.abs(stretch).argmax()
    least = max(least, 1e-12, 0.1 * min(max(abs(shift[j]), abs(stretch[k])), 1))
    said = []
    if abs(shift[j]) > least:
        way = "up" if shift[j] > 0 else "down"
        said.append(f"For {reference.labels[j]} it is shifted {way} by {abs(shift[j]):.2g} sd.")
    if abs(stretch[k]) > least:
        said.append(
            f"For {reference.labels[k]} it is too {'wide' if stretch[k] > 0 else 'narrow'}: "
            f"its sd is {number(1 + stretch[k], 10 * abs(stretch[k]))} times the posterior's."
        )
    if 1 < true.shape[1] <= 200:
        right, cov = np.corrcoef(true.T), np.cov(claimed.T, aweights=weights)
        wrong = cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal()))
        a, b = np.unravel_index(np.nan_to_num(np.abs(wrong - right)).argmax(), right.shape)
        if abs(wrong[a, b] - right[a, b]) > 0.15:
            said.append(
                f"Its dependence is wrong: {reference.labels[a]} and {reference.labels[b]} have "
                f"a correlation near {right[a, b]:.1f}, not {round(wrong[a, b], 1) + 0:.1f}."
            )
    return said


def _summary(rows: Array, weights: Array, true: Array) -> tuple[Array, Array]:
    """Means and sds, or their counterparts in quantiles where the true tails are very heavy."""
    mean = np.average(rows, axis=0, weights=weights)
    sd = np.sqrt(np.average((rows - mean) ** 2, axis=0, weights=weights))
    heavy = true.std(axis=0) > 2 * np.ptp(np.quantile(true, [0.16, 0.84], axis=0), axis=0)
    for j in np.flatnonzero(heavy):
        order = np.argsort(rows[:, j])
        below = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
        low, mean[j], high = np.interp([0.16, 0.5, 0.84], below, rows[order, j])
        sd[j] = (high - low) / 2
    return mean, sd


def _share(share: float | np.floating, whose: str) -> str:
    return f"about {100 * share:.3g}% of {whose} mass" if share > 0.002 else f"some of {whose} mass"


def _where(gaps: Gaps, reference: Reference, chosen: Array) -> str:
    """The densest of the chosen rows, by the columns that stand out most."""
    row = gaps.rows[np.argmin(np.where(chosen, gaps.depth, np.inf))]
    spread = reference.bulk.std(axis=0)
    unusual = np.nan_to_num(np.abs(row - reference.bulk.mean(axis=0)) / spread)
    scales = np.fmin(spread, np.where(row == 1, np.nan, np.abs(row - 1)))
    shown = np.sort(np.argsort(-unusual)[:3])
    text = ", ".join(f"{reference.labels[j]} = {number(row[j], scales[j])}" for j in shown)
    return text + (" (and so on)" if len(row) > 3 else "")
