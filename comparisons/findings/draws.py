"""Do the draws follow the posterior?"""

import math
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from ...display import number
from ...models.health import Health, rhat
from ...problems import InputError
from ...problems.density import DensityProblem
from ..reference import Basis, Reference
from ..samples import Samples
from ..verdict import Finding, conclude
from .dependence import dependence_tests
from .deterministics import DeterministicsFinding, judge_deterministics
from .faults import describe_dependence, describe_marginals
from .invariance import invariance_tests
from .scores import ScoredDraws, scalars_of
from .statistics import Test, detectable_shift, in_series, marginal_tests
from .storage import copies_together, storage_fault
from .weighted import on_real_line, points_of, unconstrained_names, weighted_joint_tests

JOINT_SHARE = 0.2
"""The share of alpha for the tests of dependence, however many marginals there are."""


@dataclass(frozen=True)
class DrawsFinding(Finding):
    """Draws set against a reference. The diagnostics are the worst of any scalar."""

    chains: int
    draws: int
    divergences: int | None
    reference: Basis
    rhat: float = math.nan
    ess: float = math.nan
    tests: int = 0
    p_value: float = math.nan
    """The smallest of the tests', allowing for their number."""
    detectable_shift: float = math.nan
    """In posterior sd: the smallest shift that would be caught 95% of the time."""
    at_fault: tuple[str, ...] = ()
    """The scalars whose draws are wrong, the worst first."""
    scalars: list[ScoredDraws] = field(default_factory=list, repr=False)
    ranking: list[int] = field(default_factory=list, repr=False)
    """Indices of `scalars`, from the worst fit to the best."""
    fits: bool = field(default=False, repr=False)
    """Whether the draws were compared with the posterior, and showed no fault."""


def judge_draws(
    reference: Reference, samples: Samples, alpha: float, rng: np.random.Generator
) -> DrawsFinding:
    """Test the draws, with a chance of at most `alpha` that right ones disagree.

    Raises
    ------
    InputError
        If they are wrong as they stand, but right as unconstrained values.
    """
    found = _judge(reference, samples, alpha, rng)
    other = None if found.fits else samples.constrained(reference.problem.parameters)
    if other and _judge(reference, other, alpha, rng).fits:
        raise InputError(
            "the draws are on the unconstrained scale: they fit the posterior only as logits or "
            "logarithms. Transform them back, or give the sampler's main output"
        )
    if isinstance(reference.problem, DensityProblem) and found.scalars:
        found = _with_deterministics(found, judge_deterministics(reference.problem, samples))
    return found


def _with_deterministics(found: DrawsFinding, derived: DeterministicsFinding) -> DrawsFinding:
    both = conclude([found, derived])
    at_fault = (*found.at_fault, *derived.at_fault)
    return replace(found, verdict=both.verdict, reason=both.reason.strip(), at_fault=at_fault)


def _judge(
    reference: Reference, samples: Samples, alpha: float, rng: np.random.Generator
) -> DrawsFinding:
    found = DrawsFinding("inconclusive", "", *samples.shape, samples.divergences, reference.basis)
    for name, values in samples.values.items():
        if bad := np.count_nonzero(~np.isfinite(values)):
            return replace(found, reason=f"{bad:,} of the values of {name} are NaN or infinite.")
    if reference.misses(points_of(reference, samples)):
        why = f"there is no exact answer, and the draws reach mass that {reference.basis} missed"
        return _judge(reference.discredited(why), samples, alpha, rng)

    # One impossible draw settles it, whatever the state of the chains.
    scalars = scalars_of(reference, samples, rng)
    found = replace(found, scalars=scalars, ranking=[*range(len(scalars))])
    if impossible := _impossible(reference, samples, scalars):
        return replace(found, verdict="disagree", reason=impossible)
    moving = [scalar for scalar in scalars if not scalar.is_certain]
    if not moving:
        reason = "The posterior is one point, as is every draw."
        return replace(found, verdict="agree", reason=reason, fits=True)

    # The tests need standard errors, and those need sound chains.
    tests = {scalar.name: marginal_tests(scalar.scores, scalar.reference_ess) for scalar in moving}
    health = Health(
        math.prod(samples.shape),
        {scalar.name: rhat(scalar.scores) for scalar in moving},
        {name: min(own[0].ess, own[1].ess) for name, own in tests.items()},
        samples.divergences,
    )
    found = replace(found, rhat=health.rhat, ess=health.ess)
    unsound = next(filter(None, map(storage_fault, moving)), None) or health.mixing_fault
    if not unsound and (order := copies_together(moving, rng)) is not None:
        return _judge(reference, samples.reordered(order), alpha, rng)
    if reference.basis == "none":
        found = _by_invariance(found, reference, samples, unsound, alpha)
    else:
        joint = [] if unsound else _joint_tests(reference, samples, scalars, rng)
        found = _by_reference(found, reference, tests, joint, unsound, alpha, rng)

    if not health.divergence_fault:
        return found
    if found.verdict == "agree":
        reason = f"No test failed, but {samples.divergences:,} of the transitions diverged."
        return replace(found, verdict="inconclusive", reason=reason)
    return replace(found, reason=f"{found.reason} {health.divergence_fault}")


def _joint_tests(
    reference: Reference, samples: Samples, scalars: list[ScoredDraws], rng: np.random.Generator
) -> list[Test]:
    if not reference.posterior:
        return weighted_joint_tests(reference, samples, rng)
    if len(scalars) == 1:
        return []
    marginal = [scalar.scores for scalar in scalars]
    return dependence_tests(
        reference.posterior.independent_scores(samples.variables, marginal, rng)
    )


def _by_reference(
    found: DrawsFinding,
    reference: Reference,
    tests: dict[str, list[Test]],
    joint: list[Test],
    unsound: str | None,
    alpha: float,
    rng: np.random.Generator,
) -> DrawsFinding:
    """Each marginal against the reference's, and then the dependence between them."""
    scalars, count = found.scalars, sum(map(len, tests.values()))
    level = alpha * (1 - JOINT_SHARE if joint else 1) / count
    least = [min((t.p_value for t in tests.get(s.name, [])), default=1) for s in scalars]
    ranking = sorted(found.ranking, key=lambda j: (least[j], -abs(scalars[j].scores.mean())))
    suspects = [scalars[j] for j in ranking if scalars[j].name in tests]
    found, faults = replace(found, ranking=ranking, fits=True), ""
    if unsound or min(least) < level:
        at_fault, faults = describe_marginals(suspects, tests, level, sound=not unsound)
        found = replace(found, at_fault=at_fault, fits=not faults)
    if unsound:
        return replace(found, reason=f"{unsound} {faults}".strip())

    joint = [test.among(len(joint) / JOINT_SHARE) for test in joint]
    worst = min(joint, key=attrgetter("p_value"), default=Test("", 1))
    effective = min(
        in_series(tests[scalar.name][0].ess, scalar.reference_ess) for scalar in suspects
    )
    found = replace(
        found,
        tests=count + len(joint),
        p_value=min(min(least) * alpha / level, worst.p_value),
        detectable_shift=detectable_shift(level, effective, found.chains * found.draws),
    )
    if faults or worst.p_value < alpha:
        if worst.p_value < alpha:
            faults += describe_dependence(reference, scalars, worst, bool(faults), rng)
        return replace(found, verdict="disagree", reason=faults, fits=False)
    aspects = "shape, tails and dependence" if joint else "shape and tails"
    reason = f"The draws pass {found.tests:,} tests of location, spread, {aspects}"
    against = "" if reference.posterior else f", against {reference.basis}"
    return replace(found, verdict="agree", reason=f"{reason}{against}.")


def _by_invariance(
    found: DrawsFinding, reference: Reference, samples: Samples, unsound: str | None, alpha: float
) -> DrawsFinding:
    """With no reference, draws can be found wrong but never right."""
    assert reference.density
    if math.prod(samples.shape) < 40:
        return replace(found, reason=unsound or "")
    if reference.density.discrete:
        return replace(found, reason=unsound or f"Nothing can judge them: {reference.why_none}.")
    z = on_real_line(reference, samples).reshape(*samples.shape, -1)
    tests = invariance_tests(reference.density, z, names := unconstrained_names(reference))
    tests = sorted((test.among(len(tests)) for test in tests), key=attrgetter("p_value"))
    failed = [test.aspect for test in tests if test.p_value < alpha]
    at_fault = dict.fromkeys(aspect.rpartition(" is ")[0] for aspect in failed)
    found = replace(found, at_fault=tuple(name for name in at_fault if name in names))
    more = f", and {len(failed) - 3:,} more tests fail" * (len(failed) > 3)
    faults = f"The draws do not follow the model's density: {'; '.join(failed[:3])}{more}."
    if unsound:
        return replace(found, reason=f"{unsound} {faults}" if failed else unsound)
    found = replace(found, tests=len(tests), p_value=tests[0].p_value, fits=not failed)
    if failed:
        return replace(found, verdict="disagree", reason=faults)
    reason = (
        f"There was no fault found in {len(tests):,} tests of invariance under the model's "
        f"density. They cannot show that draws are right, and {reference.why_none}."
    )
    return replace(found, reason=reason)


def _impossible(reference: Reference, samples: Samples, scalars: list[ScoredDraws]) -> str | None:
    """A sentence on draws to which the posterior gives no density."""
    for scalar in scalars:
        if (outside := scalar.values[scalar.impossible]).size:
            return (
                f"{outside.size:,} of the {scalar.values.size:,} draws of {scalar.name} lie "
                f"outside the support, such as {number(outside[0], 1e-6)}."
            )
    if reference.posterior:
        return reference.posterior.broken_constraint(samples.variables)
    for each in reference.problem.parameters:
        draws = samples.variables[each.name]
        # A sampler's own arithmetic may be single precision, whatever the draws are stored in.
        if (
            each.support.simplex
            and (abs(draws.values.sum(-1) - 1) > draws.slack.sum(-1) + 1e-6).any()
        ):
            return f"The draws of {each.name} do not sum to 1."
    assert reference.density
    rng = np.random.default_rng(0)
    dead = np.ones(math.prod(samples.shape), dtype=bool)
    # A draw may have been rounded over an edge, so it is tried on both sides of its rounding.
    for blur in (None, *[rng] * 8):
        if dead.any():
            rows = on_real_line(reference, samples, blur)[dead]
            dead[dead] = ~(reference.density.log_density(rows) > -np.inf)
    if dead.any():
        return f"{dead.sum():,} of the {dead.size:,} draws lie outside the model's support."
    return None
