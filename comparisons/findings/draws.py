"""The second leg of a check: do the draws follow the exact posterior?"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ...analytic import Posterior
from ...analytic.posterior import Coordinate
from ...display import number
from ...models.diagnostics import rhat
from ...problems import Array
from ..claims.samples import Samples
from ..verdict import Verdict
from .faults import describe, name_of
from .health import MAX_DIVERGENT, ailment
from .statistics import Test, detectable_shift, marginal_tests, mean_is_zero


@dataclass(frozen=True)
class DrawsLeg:
    """Draws set against the exact posterior. The diagnostics are the worst of any coordinate."""

    verdict: Verdict
    reason: str
    chains: int
    draws: int
    divergences: int | None
    rhat: float = math.nan
    ess: float = math.nan
    tests: int = 0
    p_value: float = math.nan
    """The smallest of the tests', times their number."""
    detectable_shift: float = math.nan
    """In posterior sd: the smallest shift that would be caught 95% of the time."""
    scores: list[Array] = field(default_factory=list, repr=False)
    """Each coordinate's draws as normal scores."""


def judge_draws(posterior: Posterior, samples: Samples, alpha: float, seed: int) -> DrawsLeg:
    """Test the draws, with a chance of at most `alpha` that right ones disagree."""
    coordinates, rng = posterior.coordinates(), np.random.default_rng([seed, 2])
    chains, draws = next(iter(samples.variables.values())).values.shape[:2]
    leg = DrawsLeg("inconclusive", "", chains, draws, samples.divergences)
    for variable, observed in samples.variables.items():
        if bad := np.count_nonzero(~np.isfinite(observed.values)):
            return replace(leg, reason=f"{bad:,} of the values of {variable} are NaN or infinite.")

    scores: list[Array] = []
    tests: dict[int, list[Test]] = {}
    sizes, rhats, ailments = [], [], []
    for index, coordinate in enumerate(coordinates):
        observed = samples.of(coordinate)
        score = coordinate.marginal.score(observed, rng)
        if score.impossible.any():
            return replace(
                leg,
                verdict="disagree",
                reason=_outside(coordinate, observed.values, score.impossible),
            )
        scores.append(score.z)
        if score.tie.min() < 1 - 1e-12:  # otherwise the value is certain, and every draw has it
            tests[index] = marginal_tests(score.z)
            sizes.append(min(test.ess for test in tests[index][:2]))
            rhats.append(rhat(score.z))
            name, marginal = name_of(coordinate), coordinate.marginal
            ailments.append(ailment(name, marginal, observed, score, sizes[-1], rhats[-1]))
    leg = replace(leg, scores=scores)
    if broken := posterior.broken_constraint(samples.variables):
        return replace(leg, verdict="disagree", reason=broken)
    if not tests:
        return replace(leg, verdict="agree", reason="The posterior is one point, as is every draw.")
    leg = replace(leg, rhat=float(np.max(rhats)), ess=float(np.min(sizes)))
    if unfit := next(filter(None, ailments), None):
        return replace(leg, reason=unfit)

    series = posterior.dependence(samples.variables, scores, rng)
    joint = [mean_is_zero(aspect, values) for aspect, values in series.items()]
    count = sum(map(len, tests.values())) + len(joint)
    smallest = {index: min(test.p_value for test in own) for index, own in tests.items()}
    level, least = alpha / count, min([*smallest.values(), *(test.p_value for test in joint)])
    shift = detectable_shift(level, min(own[0].ess for own in tests.values()), chains * draws)
    leg = replace(leg, tests=count, p_value=min(least * count, 1), detectable_shift=shift)

    if failed := [index for index, p_value in smallest.items() if p_value < level]:
        worst = min(failed, key=lambda index: (smallest[index], -abs(scores[index].mean())))
        values = samples.of(coordinates[worst]).values
        reason = describe(coordinates[worst], values, scores[worst], tests[worst], level)
        more = f" {len(failed) - 1:,} more of the {len(tests):,} fail too." * (len(failed) > 1)
        return replace(leg, verdict="disagree", reason=reason + more)
    if least < level:
        aspect = min(joint, key=lambda test: test.p_value).aspect
        reason = (
            f"Each marginal looks right, but the draws have the wrong dependence: {aspect} is off."
        )
        return replace(leg, verdict="disagree", reason=reason)
    if (samples.divergences or 0) > MAX_DIVERGENT * chains * draws:
        reason = f"No test failed, but {samples.divergences:,} of the transitions diverged."
        return replace(leg, reason=reason)
    aspects = (
        "location, spread, shape, tails and dependence"
        if joint
        else "location, spread, shape and tails"
    )
    return replace(leg, verdict="agree", reason=f"The draws pass {count:,} tests of {aspects}.")


def _outside(coordinate: Coordinate, values: Array, impossible: Array) -> str:
    return (
        f"{impossible.sum():,} of the {values.size:,} draws of {name_of(coordinate)} lie outside "
        f"the support, such as {number(values[impossible][0], 1e-6)}."
    )
