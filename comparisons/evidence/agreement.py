"""Estimate each model's evidence and leave-one-out score from draws, and test the estimates."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...models.evidence.bridge_sampling import log_evidence
from ...models.evidence.estimate import Estimate
from ...models.evidence.loo import leave_one_out
from ...models.health import Health
from ...models.run import Run, adopt, run_nuts
from ...models.settings import Settings
from ...problems import Argument, InputError, NoPosterior
from ...problems.density import DensityProblem
from ..claims.samples import match_samples
from ..findings.draws import judge_draws
from ..reference import Reference, sampled_reference
from ..samples import Samples
from ..verdict import Finding, conclude
from .entry import Entry
from .figures import against_exact, against_second, loo_findings, unreliable_scores

MIN_DRAWS = 100
"""A quarter of them must give the bridge's proposal its means and sds."""
_TESTS = 3
"""For each model: of its evidence, of its leave-one-out score, and of its draws."""


def cross_check(
    entries: list[Entry],
    samples: Mapping[str, Any],
    settings: Settings,
    alpha: float,
    seed: int,
) -> tuple[list[Entry], Finding]:
    """The entries with their sampled figures, and the verdict on them all."""
    # Given draws are read first, so that a slip in them is not reported after a long run.
    given = {e.name: _adopted(e, samples[e.name]) for e in entries if e.name in samples}
    level = alpha / (_TESTS * len(entries))
    seeds = np.random.SeedSequence(seed).generate_state(len(entries)).tolist()
    done, findings = [], []
    for entry, own_seed in zip(entries, seeds, strict=True):
        settings.require_room(sum(each.size for each in entry.problem.parameters))
        run, draws = given.get(entry.name, (None, None))
        try:
            run = run or run_nuts(entry.problem, settings, own_seed)
        except InputError as error:
            entry, finding = _without_draws(entry, error)
        else:
            rng = np.random.default_rng([own_seed, 1])
            entry = _estimated(entry, run, rng)
            entry, finding = _examine(entry, run, draws or Samples.from_run(run), level, rng)
        done.append(entry)
        findings.append(finding)
    found = conclude(findings)
    return done, replace(found, reason=" ".join([found.reason, *unreliable_scores(done)]))


def _adopted(entry: Entry, samples: Any) -> tuple[Run, Samples]:
    try:
        draws = match_samples(samples, entry.problem, None)
        run = adopt(entry.problem, draws.values)
        if (count := math.prod(draws.shape)) < MIN_DRAWS:
            raise InputError(f"there are {count} draws, and not {MIN_DRAWS} or more")
        if stray := np.count_nonzero(np.isinf(run.z).any(axis=-1)):
            raise InputError(f"{stray:,} of the draws are NaN, or outside the model's support")
    except ValueError as error:
        raise InputError(
            "cannot use the ", Argument("samples"), f" of {entry.name!r}: ", error
        ) from error
    return run, draws


def _without_draws(entry: Entry, error: InputError) -> tuple[Entry, Finding]:
    """The sampled side found that the data are impossible, or could not run at all."""
    if not entry.posterior:
        raise type(error)(f"{entry.name!r}: ", error) from error
    if not isinstance(error, NoPosterior):
        return entry, Finding("inconclusive", f"{entry.name!r} could not be sampled: {error}.")
    entry = replace(entry, bridged=Estimate(-math.inf, 0.0))
    return entry, against_exact(entry, "log evidence", entry.exact, entry.bridged, level=0.5)


def _estimated(entry: Entry, run: Run, rng: np.random.Generator) -> Entry:
    unscored = isinstance(entry.problem, DensityProblem) and entry.problem.why_unscored
    scores = None if unscored else leave_one_out(run)
    entry = replace(entry, sampled_loo=scores, confirmed=bool(entry.posterior))
    if not entry.has_evidence:
        return entry
    value, se = log_evidence(run, rng)
    if math.isnan(value) and not entry.posterior:
        raise InputError(f"bridge sampling found no evidence for {entry.name!r} from its draws")
    # Rounding is given as a bound, which is about four standard errors.
    se = math.hypot(se, run.kind.rounding() / 4) if run.z.size else se
    return replace(entry, bridged=Estimate(value - entry.log_prior_mass.value, se))


def _examine(
    entry: Entry, run: Run, draws: Samples, level: float, rng: np.random.Generator
) -> tuple[Entry, Finding]:
    """Test one model's sampled figures, each with a chance of at most `level` of a false alarm."""
    if fault := _health(run, draws).fault:
        unfit = f"The draws of {entry.name!r} are not fit to judge. {fault}"
        return entry, Finding("inconclusive", unfit)
    findings = []
    if entry.posterior:
        reference = Reference("exact", entry.problem, posterior=entry.posterior)
        if entry.has_evidence:
            findings.append(against_exact(entry, "log evidence", entry.exact, entry.bridged, level))
        findings += loo_findings(entry, level)
    else:
        reference = sampled_reference(entry.problem, rng)
        if entry.has_evidence:
            entry, finding = against_second(entry, reference, level)
            findings.append(finding)

    # Bridge sampling forgives slightly wrong draws, but a leave-one-out score inherits them. A
    # formula needs no such test, since its exact scores were set against the sampled ones.
    if not reference.is_formula:
        found = judge_draws(reference, draws, level, rng)
        if found.verdict == "disagree":
            wrong = f"The draws of {entry.name!r} are wrong. {found.reason}"
            findings.append(Finding("disagree", wrong))
        elif found.verdict == "agree" and not (entry.has_evidence or entry.exact_loo):
            findings.append(Finding("agree", f"The draws of {entry.name!r} follow its posterior."))
    alone = f"Nothing confirms the leave-one-out score of {entry.name!r}."
    return entry, conclude(findings or [Finding("inconclusive", alone)])


def _health(run: Run, draws: Samples) -> Health:
    """Of the variables, unless they are constant or may tie at a bound; then of what NUTS moved."""
    moving = all(np.ptp(values, axis=(0, 1)).all() for values in draws.values.values())
    variables = draws.values if moving and not run.unconstrained else {"z": run.z}
    return Health.of(variables, draws.divergences)
