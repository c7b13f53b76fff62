"""Set each model's exact evidence and leave-one-out score against their estimates from NUTS."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from ..display import number
from ..models.evidence import scores
from ..models.joint import rounding
from ..models.nuts.parts import atoms
from ..models.nuts.run import Run
from ..models.readable import belief
from ..models.settings import Settings
from .findings.health import MAX_DIVERGENT, MAX_RHAT, MIN_ESS
from .ranking import Entry, Sampled
from .verdict import Verdict, overall

Finding = tuple[Verdict, str]


def cross_check(
    entries: list[Entry], settings: Settings, alpha: float, seed: int
) -> tuple[list[Entry], Verdict, str]:
    """The entries with their sampled figures, the verdict, and its reason."""
    # Two tests a model. Student's t allows for the noise in the standard errors.
    critical = -stdtrit(MIN_ESS / 8, alpha / (4 * len(entries)))
    seeds = np.random.SeedSequence(seed).generate_state(len(entries)).tolist()
    findings: list[Finding] = []
    done, uncounted = [], []
    for entry, own_seed in zip(entries, seeds, strict=True):
        sampled, ailment = _estimate(entry, settings, own_seed)
        done.append(replace(entry, sampled=sampled))
        findings.append(("inconclusive", ailment) if ailment else _judge(done[-1], critical))
        if not sampled.loo_is_reliable:
            uncounted.append(f"{entry.name!r} (k = {sampled.pareto_k:.2g})")
    verdict = overall(own for own, _ in findings)
    reasons = dict.fromkeys(why for own, why in findings if own == verdict)
    reason = " ".join(reasons)
    if uncounted:
        reason += (
            f" PSIS-LOO is unreliable, and was not counted, where Pareto k is over "
            f"{scores.MAX_PARETO_K}, or over {scores.MAX_PARETO_K_IF_ONCE} for an outcome seen "
            f"once: {', '.join(uncounted)}."
        )
    return done, verdict, reason


def _estimate(entry: Entry, settings: Settings, seed: int) -> tuple[Sampled, str | None]:
    problem = entry.posterior.problem
    if not belief(problem).slab:
        joint = scores.log_evidence_at_atoms(problem, atoms(problem).values)
        if np.isneginf(joint).all(axis=0).any():
            return Sampled(-math.inf, 0.0, -math.inf, 0.0, math.nan), None
    run = Run(problem, settings, seed)
    evidence, loo = scores.log_evidence(run), scores.elpd_loo(run)
    sampled = Sampled(evidence.value, evidence.se, loo.value, loo.se, loo.pareto_k, loo.reliable)
    return sampled, _ailment(entry, run)


def _ailment(entry: Entry, run: Run) -> str | None:
    (worst, least), diverged = run.diagnostics(), run.statistics["diverging"]
    if worst <= MAX_RHAT and least >= MIN_ESS and diverged.mean() <= MAX_DIVERGENT:
        return None
    return (
        f"The chains of {entry.name!r} are not fit to judge: R-hat {worst:.3f}, ESS {least:.0f}, "
        f"{diverged.sum():,} divergences. More draws may help."
    )


def _judge(entry: Entry, critical: float) -> Finding:
    posterior, sampled = entry.posterior, entry.sampled
    assert sampled
    slack = 1e-8 + 2 * rounding(posterior.problem) + 4 * posterior.evidence_error
    figures = [
        ("log evidence", posterior.log_evidence, sampled.log_evidence, sampled.log_evidence_se)
    ]
    if sampled.loo_is_reliable:
        figures.append(
            ("leave-one-out score", entry.elpd_loo, sampled.elpd_loo, sampled.elpd_loo_se)
        )
    for name, exact, estimate, se in figures:
        allowed = critical * se + slack + 1e-11 * min(abs(exact), abs(estimate))
        if exact != estimate and not abs(exact - estimate) <= allowed:
            return "disagree", (
                f"The {name} of {entry.name!r} is {number(exact, allowed)} exactly, but "
                f"{number(estimate, allowed)} from its PyMC model, with standard error {se:.2g}."
            )
    return "agree", "The sampled figures match the exact ones within their errors."
