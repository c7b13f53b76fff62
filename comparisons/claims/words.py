"""Say how a claim is wrong."""

import math

import numpy as np

from ...analytic.distributions import Numerical
from ...analytic.numerics import finite_or_impossible
from ...display import from_log, number
from ...problems import Array, NoExactAnswer
from ..reference import Reference
from .claim import strata
from .correlations import wrong_correlation
from .gap import DensityGaps
from .survey import ClaimSurvey


def describe_claim(gaps: DensityGaps) -> str:
    """Sentences on each fault that `gaps` shows: of support, of shape, and what those do."""
    survey, reference = gaps.survey, gaps.survey.reference
    count = int(np.clip(400_000 // len(reference.names), 100, 4000))
    true = _true_draws(reference, count)
    claimed = _claimed_draws(survey, count)
    said = []
    if gaps.extra.any():
        share = 0 if claimed is None else np.mean(~(reference.log_joint(claimed) > -np.inf))
        said.append(
            f"The claim puts {_share(share)} its mass outside the posterior's support, "
            f"as at {_where(gaps, _densest(gaps, gaps.extra))}."
        )
    if gaps.missing.any():
        share = 0 if true is None else np.mean(~np.isfinite(survey.claim.log_density(true)))
        what = "zero" if np.isneginf(gaps.claimed[gaps.missing]).any() else "not a number"
        said.append(
            f"The claim misses part of the support, which holds {_share(share)} the posterior's "
            f"mass: it is {what} at {_where(gaps, _densest(gaps, gaps.missing))}."
        )
    is_off = gaps.gap > gaps.tolerance
    if is_off.any():
        in_bulk = np.where(is_off, gaps.gap, 0)[: len(survey.bulk)]
        row = int(in_bulk.argmax()) if in_bulk.any() else _densest(gaps, is_off)
        way = "high" if gaps.claimed[row] - gaps.true[row] > gaps.offset else "low"
        said.append(
            f"The claim is not proportional to the posterior: its log density is too {way} by "
            f"{gaps.gap[row]:.3g} nats at {_where(gaps, row)}, where rounding explains "
            f"{gaps.tolerance[row]:.1g}."
        )
        if true is not None and (stand_in := _weighted(survey, true, claimed)):
            said += _differences(reference.names, true, *stand_in)
    depth = gaps.depth[gaps.wrong].min()
    if depth > survey.negligible:
        size = from_log(-depth)
        said.append(f"The density is at most {size} of its usual size where they differ.")
    return " ".join(said)


def _claimed_draws(survey: ClaimSurvey, count: int) -> Array | None:
    """A function of one scalar is integrated to draw from it. One of more gives no draws."""
    claim, rng = survey.claim, np.random.default_rng(0)
    if claim.draw:
        return claim.draw(count, rng, 1)
    if survey.bulk.shape[1] > 1:
        return None

    def log_f(x: Array) -> Array:
        return claim.log_density(x.reshape(-1, 1)).reshape(x.shape)

    (lower,), (upper,) = survey.domain
    try:
        marginal = Numerical.from_function(log_f, lower, upper, survey.bulk[:, 0], tolerance=1e-6)
        return np.asarray(marginal.ppf(strata(count, 1, rng)))
    except NoExactAnswer:
        return None


def _true_draws(reference: Reference, count: int) -> Array | None:
    rng = np.random.default_rng(0)
    if reference.posterior and len(reference.names) == 1:  # Quantiles have no noise.
        return np.asarray(reference.posterior.marginals[0].ppf(strata(count, 1, rng)))
    return reference.draw(count, rng)


def _weighted(
    survey: ClaimSurvey, true: Array, claimed: Array | None
) -> tuple[Array, Array, float] | None:
    """Rows and weights that stand for the claim, and the least difference that they can show.

    Reweighting the posterior's own rows cancels their noise, and so measures the smallest shifts.
    """
    logs = finite_or_impossible(survey.log_ratio(true))
    weights = np.exp(logs - logs.max(initial=-1e300))
    kept = weights.sum() ** 2 / (weights @ weights) / len(true) if weights.any() else 0
    # The largest of n standard normals is near √(2 log n), and a difference must be 3 beyond that.
    sigmas = 3 + math.sqrt(2 * math.log(true.shape[1]))
    # `kept` is the weights' ESS, as a share of the rows. The claim's own draws are better
    # unless that is nearly all, but without them a few per cent must do.
    if claimed is not None and not (kept > 0.8 and np.std(survey.log_ratio(claimed)) < 1):
        return claimed, np.ones(len(claimed)), sigmas * math.sqrt(2 / len(true))
    if kept <= 0.02:
        return None
    return true, weights, sigmas * math.sqrt(max(1 / kept - 1, 0) / len(true))


def _differences(
    names: list[str], true: Array, claimed: Array, weights: Array, least: float
) -> list[str]:
    """How the claim's location, width and dependence differ from the posterior's."""
    centre, width = _summary(true, np.ones(len(true)), true)
    other, other_width = _summary(claimed, weights, true)
    shift = np.nan_to_num((other - centre) / width)
    stretch = np.nan_to_num(other_width / width - 1)
    j, k = np.abs(shift).argmax(), np.abs(stretch).argmax()  # These are the worst columns.
    # A change that is under a tenth of the other one is only its side effect.
    least = max(least, 1e-12, 0.1 * min(max(abs(shift[j]), abs(stretch[k])), 1))
    said = []
    if abs(shift[j]) > least:
        way = "up" if shift[j] > 0 else "down"
        said.append(f"For {names[j]} it is shifted {way} by {abs(shift[j]):.2g} sd.")
    if abs(stretch[k]) > least:
        said.append(
            f"For {names[k]} it is too {'wide' if stretch[k] > 0 else 'narrow'}: "
            f"its sd is {number(1 + stretch[k], 10 * abs(stretch[k]))} times the posterior's."
        )
    if wrong := wrong_correlation(names, true, claimed, "the claim", least, weights):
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


def _share(share: float | np.floating) -> str:
    return f"about {100 * share:.3g}% of" if share > 0.002 else "some of"


def _densest(gaps: DensityGaps, chosen: Array) -> int:
    return int(np.argmin(np.where(chosen, gaps.depth, np.inf)))


def _where(gaps: DensityGaps, index: int) -> str:
    """A row, by the columns that stand out most."""
    row, bulk, names = gaps.rows[index], gaps.survey.bulk, gaps.survey.reference.names
    unusual = np.nan_to_num(np.abs(row - bulk.mean(axis=0)) / bulk.std(axis=0))
    scales = np.fmin(bulk.std(axis=0), np.where(row == 1, np.nan, np.abs(row - 1)))
    shown = np.sort(np.argsort(-unusual)[:3])
    text = ", ".join(f"{names[j]} = {number(row[j], scales[j])}" for j in shown)
    return text + (" (and so on)" if len(row) > 3 else "")
