"""Estimate each model's evidence and leave-one-out score from draws, and test the estimates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ...display import number
from ...models.evidence.annealing import independent_evidence
from ...models.evidence.bridge_sampling import log_evidence
from ...models.evidence.estimate import Estimate
from ...models.evidence.loo import MAX_PARETO_K, leave_one_out
from ...models.health import MIN_ESS, Health
from ...models.kinds import rounding
from ...models.run import Run, adopt, run_nuts
from ...models.settings import Settings
from ...problems.errors import NoPosterior
from ..claims.samples import match_samples
from ..verdict import Finding, conclude
from .entry import Entry, total

_FREEDOM = MIN_ESS / 8
"""A standard error from an ESS is as noisy as a variance from an eighth as many points."""
_ROUNDING = 1e-8
_RELATIVE_ROUNDING = 1e-11
_MATCH = Finding("agree", "The sampled figures match the exact ones within their errors.")


def cross_check(
    entries: list[Entry],
    samples: Mapping[str, Any],
    evidence: bool,
    settings: Settings,
    alpha: float,
    seed: int,
) -> tuple[list[Entry], Finding]:
    """The entries with their sampled figures, and the verdict on them all."""
    # Each model has two tests, each of them two-sided.
    critical = float(-stdtrit(_FREEDOM, alpha / (4 * len(entries))))
    seeds = np.random.SeedSequence(seed).generate_state(len(entries)).tolist()
    done, findings = [], []
    for entry, own_seed in zip(entries, seeds, strict=True):
        drawn = samples.get(entry.name)
        entry, finding = _examine(entry, drawn, evidence, settings, critical, own_seed)
        done.append(entry)
        findings.append(finding)
    found = conclude(findings)
    return done, replace(found, reason=" ".join([found.reason, *_unreliable_scores(done)]))


def _examine(
    entry: Entry, samples: Any, evidence: bool, settings: Settings, critical: float, seed: int
) -> tuple[Entry, Finding]:
    """One model with its sampled figures, and what testing them found."""
    try:
        run, health = _draws(entry, samples, settings, seed)
    except NoPosterior:
        entry = replace(entry, bridged=Estimate(-math.inf, 0.0))
        return entry, _against_exact(entry, "log evidence", entry.exact, entry.bridged, critical)
    rng, findings = np.random.default_rng([seed, 1]), []
    entry = replace(entry, sampled_loo=leave_one_out(run))
    if evidence:
        value, se = log_evidence(run, rng)
        se = math.hypot(se, rounding(entry.problem) / 4) if run.z.size else se
        entry = replace(entry, bridged=Estimate(value - entry.log_prior_mass.value, se))
    if health.fault:
        unfit = f"The draws of {entry.name!r} are not fit to judge. {health.fault}"
        return replace(entry, confirmed=bool(entry.posterior)), Finding("inconclusive", unfit)
    if evidence and entry.posterior:
        findings.append(_against_exact(entry, "log evidence", entry.exact, entry.bridged, critical))
    elif evidence:
        entry, finding = _against_second(entry, critical, rng)
        findings.append(finding)
    findings += _loo_findings(entry, critical)
    alone = f"Nothing confirms the leave-one-out score of {entry.name!r}."
    return entry, conclude(findings or [Finding("inconclusive", alone)])


def _draws(entry: Entry, samples: Any, settings: Settings, seed: int) -> tuple[Run, Health]:
    if samples is None:
        run = run_nuts(entry.problem, settings, seed)
        divergences = int(run.statistics["diverging"].sum())
    else:
        matched = match_samples(samples, entry.problem.parameters, None)
        run, divergences = adopt(entry.problem, matched.values), matched.divergences
    return run, Health.of({"z": run.z}, divergences)


def _against_exact(
    entry: Entry, figure: str, exact: Estimate, sampled: Estimate, critical: float
) -> Finding:
    """An exact figure's error is a rough bound, not a standard error, so it is added in full."""
    if exact.value == sampled.value:
        return _MATCH
    if math.isnan(sampled.value + sampled.se):
        return Finding("inconclusive", f"The draws give no {figure} for {entry.name!r}.")
    size = min(abs(exact.value), abs(sampled.value))
    slack = _ROUNDING + _RELATIVE_ROUNDING * size + 2 * rounding(entry.problem) + 4 * exact.se
    allowed = critical * sampled.se + slack
    if abs(exact.value - sampled.value) <= allowed:
        return _MATCH
    return Finding(
        "disagree",
        f"The {figure} of {entry.name!r} is {number(exact.value, allowed)} exactly, but "
        f"{number(sampled.value, allowed)} from its draws, with standard error {sampled.se:.2g}.",
    )


def _against_second(
    entry: Entry, critical: float, rng: np.random.Generator
) -> tuple[Entry, Finding]:
    """With no exact evidence, set the bridge against an estimate that never saw the draws."""
    (value, se), doubt = independent_evidence(entry.problem, rng)  # type: ignore[arg-type]
    second = Estimate(value - entry.log_prior_mass.value, se)
    gap = entry.bridged.minus(second)
    allowed = critical * gap.se + _ROUNDING
    subject = f"the log evidence of {entry.name!r}"
    if doubt or math.isnan(gap.value + allowed):
        why = f"importance sampling failed, as {doubt}" if doubt else "bridge sampling failed"
        second = Estimate() if doubt else second
        finding = Finding("inconclusive", f"Nothing confirms {subject}: {why}.")
    elif abs(gap.value) <= allowed:
        how = f"to within {allowed:.1g} nats"
        finding = Finding("agree", f"Importance sampling confirms {subject}, {how}.")
    else:
        hint = " The draws may have missed a mode." if gap.value < 0 else ""
        finding = Finding(
            "disagree",
            f"Bridge sampling puts {subject} at {number(entry.bridged.value, allowed)}, but "
            f"importance sampling at {number(second.value, allowed)}; the gap has standard error "
            f"{gap.se:.2g}.{hint}",
        )
    return replace(entry, second=second, confirmed=finding.verdict == "agree"), finding


def _loo_findings(entry: Entry, critical: float) -> list[Finding]:
    """Test the sum of the scores whose Pareto k is low, where the exact ones are known."""
    sampled, exact = entry.sampled_loo, entry.exact_loo
    if not (sampled and exact and entry.posterior):
        return []
    scores, counts = exact
    if not sampled.reliable.all():
        if counts.shape != sampled.counts.shape or not (counts * sampled.reliable).any():
            return []
        counts = counts * sampled.reliable
    known = Estimate(total((scores, counts)), entry.posterior.evidence_error)
    return [_against_exact(entry, "leave-one-out score", known, sampled.reliable_total, critical)]


def _unreliable_scores(entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        if (loo := entry.sampled_loo) and not loo.reliable.all():
            why = "" if loo.pareto_k > MAX_PARETO_K else ", with much weight on one draw"
            yield (
                f"PSIS-LOO is unreliable for {loo.counts[~loo.reliable].sum():,.0f} of the "
                f"{loo.counts.sum():,.0f} observations of {entry.name!r} (Pareto k up to "
                f"{loo.pareto_k:.2g}{why}), and was not counted there."
            )
