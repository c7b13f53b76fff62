"""A user's own PyMC model: its posterior by quadrature, and the verdict on a claim about it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...analytic import NoExactAnswer
from ...analytic.density.posterior import FunctionPosterior
from ...analytic.numerics.function_frame import known
from ...display import from_log, number
from ...models.quiet import quiet
from ...models.user.density import UserDensity
from ...problems import Array
from ...problems import validation as valid
from ..verdict import DensityLeg
from .forms import Claim, read_claim
from .gap import Gaps, Reference, measure
from .rows import flatten, labels, strata
from .user_mass import Mass, explore
from .user_probes import hints, probes
from .words import judged, with_evidence

MAX_DATA = {1: 5_000_000, 2: 100_000}
"""The most observations that quadrature takes, for each number of parameters."""


def solve_model(model: Any) -> FunctionPosterior:
    """The posterior of a model with one or two continuous scalar parameters, by quadrature.

    p(x | data) = prior(x) × likelihood(x) / evidence, from the model's own log density.

    Raises
    ------
    ValueError
        If the model has more parameters, or discrete ones.
    NoExactAnswer
        If the posterior is improper, or quadrature did not converge.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     rate = pm.Gamma("rate", alpha=2, beta=1)
    ...     _ = pm.Poisson("calls", rate, observed=[3, 0, 4])
    >>> print(f"{solve_model(model).mean():.6f}")
    2.250000
    """
    with quiet(), np.errstate(all="ignore"):
        return _solve(UserDensity(model))


def judge_model_claim(
    model: Any, claim: Any, log_evidence: float | None = None, random_seed: Any = 0
) -> DensityLeg:
    """Whether log prior(x) + log likelihood(x) − log claim(x) is the same at every x.

    If the claim is normalised, that constant is the log evidence.

    Parameters
    ----------
    model
        A `pm.Model` whose free variables, however many, are continuous.
    claim
        {name: distribution} for independent variables, or one joint log density that takes the
        variables by name or in one dict.
    log_evidence
        A claimed log evidence, to be judged too.
    random_seed
        Chooses the points.

    Examples
    --------
    >>> import pymc as pm, scipy.stats
    >>> with pm.Model() as model:
    ...     rate = pm.Gamma("rate", alpha=2, beta=1)
    ...     _ = pm.Poisson("calls", rate, observed=[3, 0, 4])
    >>> leg = judge_model_claim(model, {"rate": scipy.stats.gamma(9, scale=1 / 4)})
    >>> print(leg.verdict, round(leg.log_evidence, 6))
    agree -6.84186
    """
    if log_evidence is not None:
        log_evidence = valid.real("log_evidence", log_evidence)
    rng = np.random.default_rng(valid.seed(random_seed))
    with quiet(), np.errstate(all="ignore"):
        density = UserDensity(model)
        claimed = read_claim(claim, density.shapes)
        if claimed.atoms:
            return DensityLeg("disagree", "The claim has a point mass, and the model has none.")
        prior = density.prior_draws(int(np.clip(10**7 // density.cost, 16, 400)), rng)
        mass, exact = _find_mass(density, claimed, rng)
        own = claimed.draw(64, rng, 1) if claimed.draw else prior[:0]
        seen = np.vstack([density.start(), prior, mass.probes, own])
        if (reference := _reference(density, mass, own, seen)) is None:
            reason = "No point was found at which the model's density is positive."
            return DensityLeg("inconclusive", reason)
        gaps = measure(reference, claimed, probes(reference, claimed, seen, rng))
        draws = None if mass.draws is None else mass.draws[: max(200, 10**8 // density.cost)]
        leg = judged(gaps, reference, claimed, lambda _: draws)
    if leg.verdict != "agree":
        return leg
    is_proper = claimed.normalised or (len(prior) and not density.has_potentials)
    if not is_proper and math.isnan(mass.log_evidence):
        doubt = "But the posterior could not be shown to be proper, so the claim may be no density."
        return replace(leg, verdict="inconclusive", reason=f"{leg.reason} {doubt}")
    return _with_constant(leg, gaps, claimed, mass, exact, log_evidence)


def _solve(density: UserDensity) -> FunctionPosterior:
    names = labels(density.shapes)
    if density.size > 2:
        raise ValueError(
            f"the model has {density.size:,} scalar parameters ({valid.shown(names)}), and "
            "quadrature takes one or two: check a larger model with claim="
        )
    if density.free_size != density.size:
        raise ValueError(
            f"{' and '.join(names)} are tied by a constraint, and have no density on the plane: "
            "write the model with one parameter"
        )
    valid.count("the number of observations", density.cost, high=MAX_DATA[density.size])
    problem = f"A PyMC model of {' and '.join(names)}."
    if custom := density.custom_transforms():
        problem += f" The transform set for {' and '.join(custom)} is no part of its density."
    return FunctionPosterior(density, density.shapes, hints(density), problem)


def _find_mass(density: UserDensity, claim: Claim, rng: np.random.Generator) -> tuple[Mass, bool]:
    """The model's mass, and whether it was measured by quadrature."""
    # A distribution brings its own constant, and needs no long quadrature to find it.
    affordable = (500 if claim.normalised else 20_000) * (50 if density.size == 1 else 1)
    found = explore(density, rng, weigh=not claim.normalised)
    if density.size != density.free_size or density.size > 2 or density.cost > affordable:
        return found, False
    try:
        posterior = _solve(density)
    except NoExactAnswer:
        return Mass(found.probes, found.draws), False
    rows, draws = flatten(posterior.probes()), found.draws
    if density.size == 1:
        draws = posterior.ppf(strata(2000, 1, rng))
        rows = np.vstack([rows, draws[:400]])
    rows = np.vstack([found.probes, rows])
    return Mass(rows, draws, posterior.log_evidence, posterior.evidence_error), True


def _reference(density: UserDensity, mass: Mass, own: Array, seen: Array) -> Reference | None:
    """The bulk is the model's own draws; failing those, the claim's, or the highest points seen."""
    rows = (own if mass.draws is None else mass.draws)[:64]
    heights = known(density(rows))
    if not np.isfinite(heights).any():
        heights = known(density(seen))
        top = np.argsort(-heights)[:12]
        top = top[heights[top] > heights.max() - 10 * density.size]
        rows, heights = seen[top], heights[top]
    if not (kept := np.isfinite(heights)).any():
        return None
    # In more dimensions a thinner density can still hold the mass.
    negligible = 25 + 5 * density.free_size
    typical = float(heights[kept].min())
    return Reference(labels(density.shapes), density, rows[kept], typical, negligible, 0.01)


def _with_constant(
    leg: DensityLeg, gaps: Gaps, claim: Claim, mass: Mass, exact: bool, claimed: float | None
) -> DensityLeg:
    """Settle what the constant between the two densities means."""
    implied, slack = 0.0 - gaps.offset, 30 * gaps.rounding
    log_total = mass.log_evidence - implied
    fits = abs(log_total) <= slack + (10 if exact else 4) * mass.error
    total = f"exp({log_total:.3g})" if abs(log_total) < 0.01 else from_log(log_total)
    if claim.normalised and exact and not fits and abs(log_total) > 1e-6:
        reason = (
            f"The claim has the posterior's shape wherever it was tried, but its mass there is "
            f"{total}, not 1: one of them has mass that the other lacks."
        )
        return replace(leg, verdict="disagree", reason=reason)

    follows = f"It follows that the log evidence is {number(implied, 1e-4)}."
    if claim.normalised or (exact and fits):
        leg, true = replace(leg, reason=f"{leg.reason} {follows}", log_evidence=implied), implied
    elif fits and mass.error < 0.005:
        said = (
            f"By importance sampling it integrates to 1, give or take {mass.error:.1%}. If it does "
            f"so exactly, the log evidence is {number(implied, 1e-4)}."
        )
        leg, true = replace(leg, reason=f"{leg.reason} {said}", log_evidence=implied), implied
    elif exact:
        said = f"It is not normalised: it integrates to {total}."
        leg, true = replace(leg, reason=f"{leg.reason} {said}"), mass.log_evidence
        slack += 10 * mass.error
    else:
        said = "It is not known to be normalised, so no evidence follows"
        if claimed is None:
            return replace(leg, reason=f"{leg.reason} {said}.")
        reason = f"{leg.reason} {said}, and the claimed one cannot be judged."
        return replace(leg, verdict="inconclusive", reason=reason)
    return leg if claimed is None else with_evidence(leg, claimed, true, slack)
