"""Do the draws follow the posterior?

One impossible draw settles it. Otherwise each marginal is tested, and then the dependence between
them. A test counts, for or against the draws, only if the chains are sound for its own statistic.
"""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from ...models.health import Health, rhat
from ...problems import InputError
from ...problems.density import DensityProblem
from ..reference import Basis, Reference
from ..samples import Samples
from ..verdict import Finding, conclude
from .dependence import dependence_tests, with_noise_for_missing
from .deterministics import judge_deterministics
from .faults import describe_dependence, describe_marginals
from .impossible import impossible_draws
from .invariance import describe_invariance, invariance_tests
from .marginal import TAIL, marginal_tests
from .scores import ScoredDraws, scalars_of
from .soundness import describe_unsound, if_shuffled
from .statistics import Test
from .storage import copies_together, storage_fault, twin_chains
from .weighted import inside_support, on_real_line, weighted_joint_tests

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
    """The scalars that were shown to be wrong, the worst first, and then any Deterministics."""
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
    if not (isinstance(reference.problem, DensityProblem) and found.scalars):
        return found
    derived = judge_deterministics(reference.problem, samples)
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

    scalars = scalars_of(reference, samples, rng)
    found = replace(found, scalars=scalars, ranking=[*range(len(scalars))])
    if impossible := impossible_draws(reference, samples, scalars):
        return replace(found, verdict="disagree", reason=impossible)
    moving = [scalar for scalar in scalars if not scalar.is_certain]
    if not moving:
        reason = "The posterior is one point, as is every draw."
        return replace(found, verdict="agree", reason=reason, fits=True)
    if reference.density and reference.misses(inside_support(reference.density, samples)):
        why = f"there is no exact answer, and the draws reach mass that {reference.basis} missed"
        return _judge(reference.discredited(why), samples, alpha, rng)

    # Every test needs a standard error, and none has one unless the chains have mixed.
    tests = {scalar.name: marginal_tests(scalar.scores, scalar.expected) for scalar in moving}
    health = Health(
        math.prod(samples.shape),
        {scalar.name: rhat(scalar.scores) for scalar in moving},
        {name: min(location.ess, spread.ess) for name, (location, spread, *_) in tests.items()},
        samples.divergences,
    )
    found = replace(found, rhat=health.rhat, ess=health.ess)
    unfit = _why_unfit(moving, health)
    order = None if unfit else copies_together(moving, rng)
    if order is not None:
        return _judge(reference, samples.reordered(order), alpha, rng)

    if reference.basis == "none":
        found = _by_invariance(found, reference, samples, unfit, alpha)
    elif unfit:
        found = _with_marginal_faults(found, _sharing(tests, 1), alpha, chains_are_fit=False)
        found = replace(found, reason=f"{unfit} {found.reason}".strip())
    else:
        found = _by_reference(found, reference, samples, health, tests, alpha, rng)
    return _with_divergences(found, health)


def _why_unfit(scalars: list[ScoredDraws], health: Health) -> str | None:
    """Why the chains allow no statistical test at all, if they allow none."""
    for scalar in scalars:
        if fault := storage_fault(scalar):
            return fault
    if health.mixing_fault:
        return health.mixing_fault
    for scalar in scalars:
        if fault := twin_chains(scalar, health.sizes[scalar.name]):
            return fault
    return None


def _by_reference(
    found: DrawsFinding,
    reference: Reference,
    samples: Samples,
    health: Health,
    marginal: dict[str, list[Test]],
    alpha: float,
    rng: np.random.Generator,
) -> DrawsFinding:
    """Each marginal against the reference's, and then the dependence between them."""
    joint, untested = _joint_tests(reference, samples, found.scalars, rng)
    joint = [test.among(len(joint) / JOINT_SHARE) for test in joint]
    marginal = _sharing(marginal, 1 - JOINT_SHARE if joint else 1)
    tests = [test for own in marginal.values() for test in own] + joint
    found = replace(
        _with_marginal_faults(found, marginal, alpha, chains_are_fit=True),
        tests=len(tests),
        p_value=min((test.p_value for test in tests if test.is_sound), default=1),
        detectable_shift=max(
            location.detectable_shift(alpha) for location, *_ in marginal.values()
        ),
    )

    if failed := [test for test in tests if test.is_sound and test.p_value < alpha]:
        said = [found.reason]
        if failed_joint := [test for test in failed if test in joint]:
            worst = min(failed_joint, key=attrgetter("p_value"))
            marginals_failed = bool(found.at_fault)
            said.append(describe_dependence(reference, found.scalars, worst, marginals_failed, rng))
        if not samples.is_our_run:
            said.append(if_shuffled(failed, health, alpha))
        return replace(found, verdict="disagree", reason=" ".join(filter(None, said)), fits=False)
    if unsound := describe_unsound(marginal, joint):
        return replace(found, reason=unsound)
    aspects = "shape, tails and dependence" if joint else "shape and tails"
    against = "" if reference.basis == "exact" else f", against {reference.basis}"
    reason = f"The draws pass {found.tests:,} tests of location, spread, {aspects}{against}."
    if untested:
        reason += f" Rounding hides the dependence in {untested:,} of the {health.draws:,} draws."
    return replace(found, verdict="agree", reason=reason)


def _joint_tests(
    reference: Reference, samples: Samples, scalars: list[ScoredDraws], rng: np.random.Generator
) -> tuple[list[Test], int]:
    """The tests of dependence, and the most draws in which rounding hides one scalar's."""
    if reference.density:
        return weighted_joint_tests(reference.density, reference, samples, rng), 0
    assert reference.posterior
    if len(scalars) == 1:
        return [], 0
    problem, marginal = reference.problem, [scalar.scores for scalar in scalars]
    independent = reference.posterior.independent_scores(samples.variables, marginal, rng)
    tests = dependence_tests(with_noise_for_missing(independent, rng))
    # A scalar that has no score given the others would go untested, so exact draws stand in.
    if isinstance(problem, DensityProblem) and len(independent) < problem.dimension:
        tests += weighted_joint_tests(problem, reference, samples, rng)

    missing = {name: int(np.isnan(z).sum()) for name, z in independent.items()}
    untested, count = max(missing.values(), default=0), math.prod(samples.shape)
    # The marginal tests see each hundredth of the mass, so no more than that may go unseen here.
    if untested > TAIL * count:
        name = max(missing, key=missing.__getitem__)
        obstacle = (
            f"{untested:,} of the {count:,} draws are rounded too coarsely to test how {name} "
            "depends on the other parameters; store them with more digits."
        )
        tests.append(Test("dependence", 1.0, obstacle=obstacle))
    return tests, untested


def _sharing(tests: dict[str, list[Test]], share: float) -> dict[str, list[Test]]:
    """Each scalar's tests, which divide this share of alpha by a weighted Bonferroni rule.

    Half goes equally to the scalars, and half equally to the variables. A hyperparameter thus
    keeps its power beside a thousand latent variables, which lose at most half of their share.
    """
    variable_of = {name: name.partition("[")[0] for name in tests}
    sizes = Counter(variable_of.values())
    shared = {}
    for name, own in tests.items():
        weight = (1 / len(tests) + 1 / (len(sizes) * sizes[variable_of[name]])) / 2
        shared[name] = [test.among(len(own) / (share * weight)) for test in own]
    return shared


def _with_marginal_faults(
    found: DrawsFinding, tests: dict[str, list[Test]], alpha: float, chains_are_fit: bool
) -> DrawsFinding:
    """Rank the scalars by their fit, and say what is wrong with those that fail."""

    def misfit(index: int) -> tuple[float, float]:
        scalar = found.scalars[index]
        adjusted = (test.lone_p_value * test.multiplicity for test in tests.get(scalar.name, []))
        return min(adjusted, default=math.inf), -abs(scalar.scores.mean())

    ranking = sorted(found.ranking, key=misfit)
    tested = [found.scalars[index] for index in ranking if found.scalars[index].name in tests]
    at_fault, faults = describe_marginals(tested, tests, alpha, chains_are_fit)
    return replace(found, reason=faults, at_fault=at_fault, ranking=ranking, fits=not faults)


def _by_invariance(
    found: DrawsFinding, reference: Reference, samples: Samples, unfit: str | None, alpha: float
) -> DrawsFinding:
    """With no reference, draws can be found wrong but never right."""
    assert reference.density
    z = on_real_line(reference.density, samples).reshape(*samples.shape, -1)
    tests = invariance_tests(reference.density, z)
    failed = [test for test in tests if test.p_value < alpha]
    if unfit:
        return replace(found, reason=f"{unfit} {describe_invariance(failed)}".strip())
    sound = [test for test in tests if test.is_sound]
    least = min((test.p_value for test in sound), default=1)
    found = replace(found, tests=len(sound), p_value=least, fits=not failed)
    if least < alpha:
        return replace(found, verdict="disagree", reason=describe_invariance(failed))
    if failed:
        return replace(found, reason=describe_unsound({}, failed) or "")
    reason = (
        f"There was no fault found in {len(sound):,} tests of invariance under the model's "
        f"density. They cannot show that draws are right, and {reference.why_none}."
    )
    return replace(found, reason=reason)


def _with_divergences(found: DrawsFinding, health: Health) -> DrawsFinding:
    if not health.divergence_fault:
        return found
    if found.verdict == "agree":
        reason = f"No test failed, but {health.divergences:,} of the transitions diverged."
        return replace(found, verdict="inconclusive", reason=reason)
    return replace(found, reason=f"{found.reason} {health.divergence_fault}")
