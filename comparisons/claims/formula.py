"""Judge someone's formula, with no sampling: log claim(θ) − log posterior(θ) must be constant."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ...display import from_log, number
from ...problems import InputError
from ..reference import Evidence, Reference
from ..verdict import DensityFinding
from .claim import Atoms, Claim
from .forms import read_claim
from .gap import Gaps, measure
from .survey import Survey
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
        claim = read_claim(given, parameters)
        if (survey := Survey.of(reference, claim, rng)) is None:
            reason = "No point was found at which the model's density is positive."
            return DensityFinding("inconclusive", reason), reference
        claim = claim.on_atoms(survey.atoms)
        if fault := _atom_fault(survey, claim):
            return DensityFinding("disagree", fault), reference
        gaps = measure(survey, claim, survey.probes(claim, rng))
        found = _judge_shape(gaps, survey, claim)
    if found.verdict != "agree" or not reference.is_proper:
        return found, reference
    return _judge_constant(found, gaps, claim, reference)


def _judge_shape(gaps: Gaps, survey: Survey, claim: Claim) -> DensityFinding:
    points = int((np.isfinite(gaps.true) | np.isfinite(gaps.claimed)).sum())
    figures = points, float(gaps.gap[gaps.worst]), float(gaps.tolerance[gaps.worst])
    if gaps.wrong.any():
        return DensityFinding("disagree", describe_claim(gaps, survey, claim), *figures)
    if gaps.too_coarse:
        reason = (
            f"Rounding is too coarse to tell: it can move the log density by {gaps.rounding:.1g} "
            "nats, and would hide a real fault."
        )
        return DensityFinding("inconclusive", reason, *figures)
    reason = f"The claim is proportional to the posterior at all {points:,} points tried."
    return DensityFinding("agree", reason, *figures)


def _judge_constant(
    found: DensityFinding, gaps: Gaps, claim: Claim, reference: Reference
) -> tuple[DensityFinding, Reference]:
    """The constant between the two densities is the claim's mass, or else the evidence."""
    evidence, reason = reference.evidence, found.reason
    log_mass = gaps.offset + (0 if reference.posterior else evidence.value)
    rounding = reference.constant_error + (1 if reference.is_formula else 30) * gaps.rounding
    tolerance = rounding + evidence.slack + _STANDARD_ERRORS * evidence.se
    if abs(log_mass) > tolerance:
        mass = f"exp({log_mass:.3g})" if abs(log_mass) < 0.01 else from_log(log_mass)
        if not claim.is_distribution:
            return replace(
                found, reason=f"{reason} It is not normalised: it integrates to {mass}."
            ), reference
        reason = (
            f"The claim has the posterior's shape wherever it was tried, but {mass} times its "
            "density: its mass lies elsewhere too, or it is not normalised."
        )
        return DensityFinding("disagree", reason, found.points, abs(log_mass), tolerance), reference
    if reference.posterior:
        return replace(found, log_evidence=evidence.value), reference
    if claim.is_normalised:
        implied = Evidence(0.0 - gaps.offset, 0, rounding, "the claim's constant")
        reason += f" It follows that the log evidence is {number(implied.value, 1e-4)}."
        return replace(found, reason=reason, log_evidence=implied.value), replace(
            reference, evidence=implied
        )

    # No evidence follows from a density that someone wrote, which may be off by any constant.
    assert reference.density
    if reference.basis != "none":
        reason += f" It integrates to 1, give or take {evidence.se:.1%}."
    elif reference.density.unnormalised:
        reason += " But the posterior could not be shown to be proper, so it may be no density."
        return replace(found, verdict="inconclusive", reason=reason), reference
    else:
        reason += " It is not known to be normalised, so no evidence follows."
    return replace(found, reason=reason), reference


def _atom_fault(survey: Survey, claim: Claim) -> str | None:
    """A point mass on one side only. A density there, however high, is another thing."""

    def lone(ours: Atoms, theirs: Atoms, least: float) -> str | None:
        for column, masses in ours.items():
            for value, log_mass in masses.items():
                if log_mass > least and value not in theirs.get(column, {}):
                    where = f"{survey.names[column]} = {number(value, 1e-9)}"
                    return f"a point mass of {from_log(log_mass)} at {where}"
        return None

    if atom := lone(survey.atoms, claim.atoms, -survey.negligible):
        return f"The posterior has {atom}, and the claim has none there."
    if atom := lone(claim.atoms, survey.atoms, -math.inf):
        return f"The claim has {atom}, and the posterior has none there."
    return None
