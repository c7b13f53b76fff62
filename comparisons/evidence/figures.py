"""Test an estimated figure against the exact one, or against a second estimate."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from ...display import number
from ...models.evidence.estimate import Estimate
from ...models.evidence.psis import MAX_PARETO_K
from ...models.health import MIN_ESS
from ...models.kinds import kind_of
from ..findings.statistics import DRAWS_PER_DEGREE
from ..reference import Reference
from ..verdict import Finding
from .entry import Entry, total

_DEGREES_OF_FREEDOM = MIN_ESS / DRAWS_PER_DEGREE
"""The fewest that the standard error of healthy chains can have."""
_ROUNDING, _RELATIVE_ROUNDING = 1e-8, 1e-11
"""The nats, and the share of a figure, by which two ways to compute it may differ."""
_MATCH = Finding("agree", "The sampled figures match the exact ones within their errors.")


def _critical(level: float, degrees_of_freedom: float = math.inf) -> float:
    """The two-sided critical value of Student's t, for the noisier of two standard errors."""
    return float(-stdtrit(min(_DEGREES_OF_FREEDOM, degrees_of_freedom), level / 2))


def against_exact(
    entry: Entry, figure: str, exact: Estimate, sampled: Estimate, level: float
) -> Finding:
    """An exact figure's error is a rough bound, not a standard error, so it is added in full."""
    if exact.value == sampled.value:
        return _MATCH
    if math.isnan(sampled.value + sampled.se):
        return Finding("inconclusive", f"The draws give no {figure} for {entry.name!r}.")
    size = min(abs(exact.value), abs(sampled.value))
    rounding = _ROUNDING + _RELATIVE_ROUNDING * size + 2 * kind_of(entry.problem).rounding()
    allowed = _critical(level) * sampled.se + rounding + 4 * exact.se
    if abs(exact.value - sampled.value) <= allowed:
        return _MATCH
    return Finding(
        "disagree",
        f"The {figure} of {entry.name!r} is {number(exact.value, allowed)} exactly, but "
        f"{number(sampled.value, allowed)} from its draws, with standard error {sampled.se:.2g}.",
    )


def against_second(entry: Entry, reference: Reference, level: float) -> tuple[Entry, Finding]:
    """With no exact evidence, set the bridge against an estimate that never saw the draws."""
    subject, evidence = f"the log evidence of {entry.name!r}", reference.evidence
    # Both take off the same estimate of the prior's constant, whose error is then not in the gap.
    log_integral = evidence.value + evidence.log_omitted_mass
    second = Estimate(log_integral - entry.log_prior_mass.value, evidence.se)
    gap = entry.bridged.minus(second)
    if reference.basis == "none" or math.isnan(gap.value + gap.se):
        why = reference.why_none or "one of its two estimates failed"
        finding = Finding("inconclusive", f"Nothing confirms {subject}: {why}.")
        return replace(entry, confirmed=False), finding

    allowed = _critical(level, evidence.degrees_of_freedom) * gap.se + _ROUNDING
    if abs(gap.value) <= allowed:
        how = f"to within {allowed:.1g} nats"
        finding = Finding("agree", f"{reference.basis.capitalize()} confirms {subject}, {how}.")
    else:
        hint = " The draws may have missed a mode." if gap.value < 0 else ""
        finding = Finding(
            "disagree",
            f"Bridge sampling puts {subject} at {number(entry.bridged.value, allowed)}, but "
            f"{reference.basis} at {number(second.value, allowed)}; the gap has standard error "
            f"{gap.se:.2g}.{hint}",
        )
    return replace(entry, second=second, confirmed=finding.verdict == "agree"), finding


def loo_findings(entry: Entry, level: float) -> list[Finding]:
    """Test the sum of the scores whose Pareto k is low, where the exact ones are known."""
    sampled, exact = entry.sampled_loo, entry.exact_loo
    if not (sampled and exact and entry.posterior):
        return []
    scores, counts = exact
    if not sampled.reliable.all():
        if counts.shape != sampled.counts.shape or not counts[sampled.reliable].any():
            return []
        counts = np.where(sampled.reliable, counts, 0)
    known = Estimate(total((scores, counts)), entry.posterior.evidence_error)
    return [against_exact(entry, "leave-one-out score", known, sampled.reliable_total, level)]


def unreliable_scores(entries: list[Entry]) -> Iterator[str]:
    """A sentence for each model whose Pareto k is high, or was evidently estimated too low."""
    for entry in entries:
        if not (loo := entry.sampled_loo) or loo.reliable.all():
            continue
        astray = abs(loo.total.value - total(entry.exact_loo)) > 2 * loo.total.se
        if astray or loo.pareto_k > MAX_PARETO_K:
            why = "" if loo.pareto_k > MAX_PARETO_K else ", with much weight on one draw"
            yield (
                f"PSIS-LOO is unreliable for {loo.counts[~loo.reliable].sum():,.0f} of the "
                f"{loo.counts.sum():,.0f} observations of {entry.name!r} (Pareto k up to "
                f"{loo.pareto_k:.2g}{why}), and was not counted there."
            )
