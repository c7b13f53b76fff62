"""Judge someone's formula, with no sampling: log claim(θ) − log posterior(θ) must be constant."""

import math
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...analytic.distributions import MAX_ERROR
from ...display import from_log, number
from ...problems import InputError
from ..reference import Evidence, Reference, log_prior_integral
from ..verdict import DensityFinding
from .claim import Atoms
from .forms import read_claim
from .gap import DensityGaps, measure_gaps
from .survey import ClaimSurvey
from .words import describe_claim

_STANDARD_ERRORS = 6
"""A formula's verdict spends none of alpha, so an estimated mass is given this much room."""


def judge_formula(
    reference: Reference, given: Any, rng: np.random.Generator
) -> tuple[DensityFinding, Reference]:
    """The finding, and the reference with any better evidence that a right claim gives it.

    Raises
    ------
    InputError
        If the claim cannot be read as a density of the problem's parameters.
    """
    parameters = reference.problem.parameters
    if discrete := [each.name for each in parameters if each.support.discrete]:
        raise InputError(
            f"a claim is judged as a density, but the model has discrete free variables "
            f"({', '.join(discrete)}): sum them out, or give draws"
        )
    # The claim is tried where no formula expects to be, and its warnings there mean nothing.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if (survey := ClaimSurvey.of(reference, read_claim(given, parameters), rng)) is None:
            reason = "No point was found at which the model's density is positive."
            return DensityFinding("inconclusive", reason), reference
        if fault := _atom_fault(survey):
            return DensityFinding("disagree", fault), reference
        gaps = measure_gaps(survey, rng)
        found = _judge_shape(gaps)
    if found.verdict != "agree" or not reference.is_proper:
        return found, reference
    found = _judge_constant(found, gaps)
    if found.log_evidence is None or reference.posterior:
        return found, reference
    implied = Evidence(found.log_evidence, 0, _constant_error(gaps), "the claim's constant")
    implied = replace(implied, log_omitted_mass=-gaps.offset - found.log_evidence)
    return found, replace(reference, evidence=implied)


def _judge_shape(gaps: DensityGaps) -> DensityFinding:
    points = int((np.isfinite(gaps.true) | np.isfinite(gaps.claimed)).sum())
    worst = np.argmax(gaps.gap / gaps.tolerance)
    gap, tolerance = float(gaps.gap[worst]), float(gaps.tolerance[worst])
    if gaps.wrong.any():
        return DensityFinding("disagree", describe_claim(gaps), points, gap, tolerance)
    if gaps.too_coarse:
        reason = (
            f"Rounding is too coarse to tell: it can move the log density by {gaps.rounding:.1g} "
            "nats, and would hide a real fault."
        )
        return DensityFinding("inconclusive", reason, points, gap, tolerance)
    reason = f"The claim is proportional to the posterior at all {points:,} points tried."
    return DensityFinding("agree", reason, points, gap, tolerance)


def _judge_constant(found: DensityFinding, gaps: DensityGaps) -> DensityFinding:
    """The constant between the two densities is the claim's mass, or else the evidence."""
    reference, claim = gaps.survey.reference, gaps.survey.claim
    evidence, reason = reference.evidence, found.reason
    log_mass = gaps.offset
    if not reference.posterior:  # The true density was then not divided by its integral.
        log_mass += evidence.value + evidence.log_omitted_mass
    tolerance = _constant_error(gaps) + evidence.slack + _STANDARD_ERRORS * evidence.se
    if abs(log_mass) > tolerance:
        mass = f"exp({log_mass:.3g})" if abs(log_mass) < 0.01 else from_log(log_mass)
        if not claim.is_distribution:
            return replace(found, reason=f"{reason} It is not normalised: it integrates to {mass}.")
        reason = (
            f"The claim has the posterior's shape wherever it was tried, but {mass} times its "
            "density: its mass lies elsewhere too, or it is not normalised."
        )
        return DensityFinding("disagree", reason, found.points, abs(log_mass), tolerance)
    if reference.posterior:
        return replace(found, log_evidence=evidence.value)
    if claim.is_normalised:
        integrate = partial(log_prior_integral, rng=np.random.default_rng(0))
        omitted, omitted_se = reference.problem.log_omitted_mass(integrate)
        if not omitted_se < MAX_ERROR:  # The prior's own constant is only estimated.
            return found
        implied = 0.0 - gaps.offset - omitted
        reason += f" It follows that the log evidence is {number(implied, 1e-4)}."
        return replace(found, reason=reason, log_evidence=implied)

    # No evidence follows from a density that someone wrote, which may be off by any constant.
    if reference.basis != "none":
        reason += f" It integrates to 1, give or take {evidence.se:.1%}."
    elif reference.density and reference.density.unnormalised:
        reason += " But the posterior could not be shown to be proper, so it may be no density."
        return replace(found, verdict="inconclusive", reason=reason)
    else:
        reason += " It is not known to be normalised, so no evidence follows."
    return replace(found, reason=reason)


def _constant_error(gaps: DensityGaps) -> float:
    """Rounding that is the same at every point shows in no gap, so a model's is given a margin."""
    reference = gaps.survey.reference
    return reference.constant_error + (1 if reference.is_formula else 30) * gaps.rounding


def _atom_fault(survey: ClaimSurvey) -> str | None:
    """A point mass on one side only. A density there, however high, is another thing."""

    def lone(ours: Atoms, theirs: Atoms, least: float) -> str | None:
        for column, masses in ours.items():
            for value, log_mass in masses.items():
                if log_mass > least and value not in theirs.get(column, {}):
                    where = f"{survey.reference.names[column]} = {number(value, 1e-9)}"
                    return f"a point mass of {from_log(log_mass)} at {where}"
        return None

    if atom := lone(survey.atoms, survey.claim.atoms, -survey.negligible):
        return f"The posterior has {atom}, and the claim has none there."
    if atom := lone(survey.claim.atoms, survey.atoms, -math.inf):
        return f"The claim has {atom}, and the posterior has none there."
    return None
