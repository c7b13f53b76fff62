"""Say how a claim is wrong."""

import math

import numpy as np

from ...analytic.distributions import Numerical
from ...display import from_log, number
from ...problems import Array, NoExactAnswer
from ..reference import Reference
from .claim import Claim, strata
from .correlations import MAX_CORRELATED, wrong_correlation
from .gap import Gaps
from .survey import Survey, known


def describe_claim(gaps: Gaps, survey: Survey, claim: Claim) -> str:
    """Sentences on each fault that `gaps` shows: of support, of shape, and what those do."""
    count = int(np.clip(400_000 // len(survey.names), 100, 4000))
    true = _true_draws(survey.reference, count)
    claimed = _draws(claim, survey, count if true is None else min(count, 2 * len(true)))
    said = []
    if gaps.extra.any():
        share = 0 if claimed is None else np.mean(~(survey.reference.log_joint(claimed) > -np.inf))
        said.append(
            f"The claim puts {_share(share, 'its')} outside the posterior's support, "
            f"as at {_where(gaps, survey, gaps.extra)}."
        )
    if gaps.missing.any():
        share = 0 if true is None else np.mean(~np.isfinite(claim.log_density(true)))
        is_zero = np.isneginf(gaps.claimed[gaps.missing]).any()
        missed = _share(share, "the posterior's")
        said.append(
            f"The claim misses part of the support, which holds {missed}: it is "
            f"{'zero' if is_zero else 'not a number'} at {_where(gaps, survey, gaps.missing)}."
        )
    if (bent := gaps.gap > gaps.tolerance).any():
        near = bent & (np.arange(len(bent)) < len(survey.bulk))
        row = (
            np.argmax(gaps.gap * near)
            if near.any()
            else np.argmin(np.where(bent, gaps.depth, np.inf))
        )
        higher = gaps.claimed[row] - gaps.true[row] > gaps.offset
        said.append(
            "The claim is not proportional to the posterior: its log density is too "
            f"{'high' if higher else 'low'} by {gaps.gap[row]:.3g} nats at "
            f"{_where(gaps, survey, np.arange(len(bent)) == row)}, "
            f"where rounding explains {gaps.tolerance[row]:.1g}."
        )
        if true is not None and (stand_in := _weighted(true, claimed, survey, claim)):
            said += _moves(survey, true, *stand_in)
    if (depth := gaps.depth[gaps.wrong].min()) > survey.negligible:
        said.append(
            f"The density is at most {from_log(-depth)} of its usual size where they differ."
        )
    return " ".join(said)


def _draws(claim: Claim, survey: Survey, count: int) -> Array | None:
    rng = np.random.default_rng(0)
    if claim.draw:
        return claim.draw(count, rng, 1)
    if len(survey.names) > 1:
        return None

    (lower,), (upper,) = survey.asked

    def log_f(x: Array) -> Array:
        return claim.log_density(x.reshape(-1, 1)).reshape(x.shape)

    try:
        marginal = Numerical.from_function(log_f, lower, upper, survey.bulk[:, 0], tolerance=1e-6)
        return np.asarray(marginal.ppf(strata(count, 1, rng)))
    except NoExactAnswer:
        return None


def _true_draws(reference: Reference, count: int) -> Array | None:
    rng = np.random.default_rng(0)
    if reference.posterior and len(reference.names) == 1:  # quantiles have no noise
        return np.asarray(reference.posterior.marginals[0].ppf(strata(count, 1, rng)))
    return reference.draw(count, rng)


def _weighted(
    true: Array, claimed: Array | None, survey: Survey, claim: Claim
) -> tuple[Array, Array, float] | None:
    """Rows and weights that stand for the claim, and the least difference that they can show.

    Reweighting the posterior's own rows cancels their noise, and so measures the smallest shifts.
    """

    def log_ratio(rows: Array) -> Array:
        return np.asarray(claim.log_density(rows) - survey.reference.log_joint(rows))

    logs = known(log_ratio(true))
    weights = np.exp(logs - logs.max(initial=-1e300))
    kept = weights.sum() ** 2 / (weights @ weights) / len(true) if weights.any() else 0
    sigmas = 3 + math.sqrt(2 * math.log(true.shape[1]))  # the largest of many noises is larger
    if kept > 0.02 if claimed is None else kept > 0.8 and np.std(log_ratio(claimed)) < 1:
        return true, weights, sigmas * math.sqrt(max(1 / kept - 1, 0) / len(true))
    if claimed is None:
        return None
    return claimed, np.ones(len(claimed)), sigmas * math.sqrt(2 / len(true))


def _moves(survey: Survey, true: Array, claimed: Array, weights: Array, least: float) -> list[str]:
    """How the claim's location, width and dependence differ from the posterior's."""
    centre, width = _summary(true, np.ones(len(true)), true)
    other, other_width = _summary(claimed, weights, true)
    shift, stretch = (np.nan_to_num(x) for x in ((other - centre) / width, other_width / width - 1))
    j, k = np.abs(shift).argmax(), np.abs(stretch).argmax()
    least = max(least, 1e-12, 0.1 * min(max(abs(shift[j]), abs(stretch[k])), 1))
    said = []
    if abs(shift[j]) > least:
        way = "up" if shift[j] > 0 else "down"
        said.append(f"For {survey.names[j]} it is shifted {way} by {abs(shift[j]):.2g} sd.")
    if abs(stretch[k]) > least:
        said.append(
            f"For {survey.names[k]} it is too {'wide' if stretch[k] > 0 else 'narrow'}: "
            f"its sd is {number(1 + stretch[k], 10 * abs(stretch[k]))} times the posterior's."
        )
    if true.shape[1] <= MAX_CORRELATED and (
        wrong := wrong_correlation(survey.names, true, claimed, least, weights)
    ):
        said.append(f"Its dependence is wrong: {wrong}.")
    return said


def _summary(rows: Array, weights: Array, true: Array) -> tuple[Array, Array]:
    """Means and sds, or their counterparts in quantiles where the true tails are very heavy."""
    mean = np.average(rows, axis=0, weights=weights)
    sd = np.sqrt(np.average((rows - mean) ** 2, axis=0, weights=weights))
    heavy = true.std(axis=0) > 2 * np.ptp(np.quantile(true, [0.16, 0.84], axis=0), axis=0)
    for j in np.flatnonzero(heavy):
        order = np.argsort(rows[:, j])
        below = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
        low, mean[j], high = np.interp([0.16, 0.5, 0.84], below, rows[order, j])
        sd[j] = (high - low) / 2
    return mean, sd


def _share(share: float | np.floating, whose: str) -> str:
    return f"about {100 * share:.3g}% of {whose} mass" if share > 0.002 else f"some of {whose} mass"


def _where(gaps: Gaps, survey: Survey, chosen: Array) -> str:
    """The densest of the chosen rows, by the columns that stand out most."""
    row = gaps.rows[np.argmin(np.where(chosen, gaps.depth, np.inf))]
    spread = survey.bulk.std(axis=0)
    unusual = np.nan_to_num(np.abs(row - survey.bulk.mean(axis=0)) / spread)
    scales = np.fmin(spread, np.where(row == 1, np.nan, np.abs(row - 1)))
    shown = np.sort(np.argsort(-unusual)[:3])
    text = ", ".join(f"{survey.names[j]} = {number(row[j], scales[j])}" for j in shown)
    return text + (" (and so on)" if len(row) > 3 else "")
