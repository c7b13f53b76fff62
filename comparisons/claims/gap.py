"""The test that a claimed density q is proportional to the posterior p, point by point.

    offset     the median of log q − log p over typical points of the posterior, its bulk
    gap(x)     |log q(x) − log p(x) − offset|
    depth(x)   the nats by which the higher of the two densities at x lies below the bulk

A right claim is zero just where the posterior is, and has no gap beyond the rounding that
`tolerance.py` allows. A point that seems to show a fault is looked at twice more before it counts.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...analytic.numerics import EPSILON, finite_or_impossible
from ...problems import Array
from ..reference import FLOOR
from .survey import ClaimSurvey
from .tolerance import distance_from_zero, measured_noise, rounding_tolerance

MAX_EXCUSED = 0.01
"""In nats. A claim that is further off in the bulk never agrees, whatever rounding may explain."""
_SHALLOW = 3
"""The depth within which a gap would still move a mean: that of a normal at 2.4 sd."""
_UNDERFLOW_DEPTH = 30
"""The depth at which someone's arithmetic may begin to lose its digits: exp(−30) is 1e-13."""
_TAIL_ERROR = 0.05
"""The share of its depth by which a log density may be off once it has lost its digits."""
_HUGE_COUNTS = 1e-7
"""A formula's rounding, in nats, from which one count too many may show only in the tails."""
_NOISE_LINES = 12
"""The lines in the bulk along which noise is measured. Each costs nine calls of the claim."""
_FEW_SUSPECTS = 0.3
"""If a larger share of the points is off, the claim is wrong, and not just noisy in a tail."""


@dataclass(frozen=True)
class DensityGaps:
    """The two log densities at each row, and how far apart they may be. The bulk comes first.

    Attributes
    ----------
    true, claimed
        log p and log q.
    offset, gap, depth
        As above.
    tolerance
        The gap that rounding can explain.
    extra, missing
        Whether the claim has density where there is none, and none where there is some.
    rounding
        The tolerance in the bulk.
    too_coarse
        Whether a gap that rounding excuses is large enough to be a real fault.
    """

    survey: ClaimSurvey
    rows: Array
    true: Array
    claimed: Array
    offset: float
    depth: Array
    gap: Array
    tolerance: Array
    extra: Array
    missing: Array
    rounding: float
    too_coarse: bool

    @property
    def wrong(self) -> Array:
        """Whether each row shows a fault."""
        return np.asarray(self.extra | self.missing | (self.gap > self.tolerance))


def measure_gaps(survey: ClaimSurvey, rng: np.random.Generator) -> DensityGaps:
    """Set the claim against the true density, across the bulk and at the survey's probes."""
    bulk, reference, claim = survey.bulk, survey.reference, survey.claim
    rows = np.vstack([bulk, survey.probes(rng)])
    noise = _usual_noise(survey, rows)
    true, claimed = reference.log_joint(rows), claim.log_density(rows)
    gaps = _gaps(survey, rows, true, claimed, noise)
    most_central = bulk[np.abs(bulk - bulk.mean(axis=0)).sum(axis=1).argmin()]

    # The second look: on a bound, the two may differ by convention or by a last bit. A real fault
    # survives a small move inwards.
    suspect = gaps.wrong
    if suspect.any():
        # For a fault of support the move is tiny, or it would carry the point over the edge.
        share = np.where(gaps.extra | gaps.missing, 1e-9, 1e-5)
        beyond_rounding = 8 * EPSILON * distance_from_zero(bulk)
        share = share.clip(beyond_rounding, 0.5)
        rows[suspect] = survey.moved_towards(rows, most_central, share[:, None])[suspect]
        true[suspect] = reference.log_joint(rows[suspect])
        claimed[suspect] = claim.log_density(rows[suspect])
        gaps = _gaps(survey, rows, true, claimed, noise)

    # The third look: a tail may be noisier than the bulk, as where a concentration is huge. One
    # short line may show little of the noise by chance, so its figure gets a margin of 5.
    suspect = gaps.gap > gaps.tolerance
    if 0 < suspect.mean() < _FEW_SUSPECTS:
        local = measured_noise(survey, rows[suspect], most_central, share=1e-8)
        noise[suspect] = np.maximum(noise[suspect], 5 * local)
        gaps = _gaps(survey, rows, true, claimed, noise)
    return gaps


def _usual_noise(survey: ClaimSurvey, rows: Array) -> Array:
    """The noise that is measured in the bulk, plus the effect of the model's rounded constants."""
    starts = survey.bulk[:_NOISE_LINES]
    in_bulk = measured_noise(survey, starts, np.roll(starts, 1, axis=0), share=1e-4)
    # Rounding the constants shifts the density smoothly, and so shows in no noise.
    of_constants = survey.reference.rounding(rows)
    of_constants = np.maximum(of_constants, np.median(of_constants[: len(survey.bulk)]))
    return np.asarray(np.median(in_bulk) + of_constants)


def _gaps(
    survey: ClaimSurvey, rows: Array, true: Array, claimed: Array, noise: Array
) -> DensityGaps:
    comparable = np.isfinite(true) & np.isfinite(claimed)
    in_bulk = comparable & (np.arange(len(rows)) < len(survey.bulk))
    if not in_bulk.any():  # The claim is zero throughout the bulk, so any shared points must do.
        in_bulk = comparable

    offset = float(np.median((claimed - true)[in_bulk])) if in_bulk.any() else 0.0
    gap = np.where(comparable, np.abs(claimed - true - offset), 0)
    higher = np.maximum(finite_or_impossible(true), finite_or_impossible(claimed - offset))
    depth = (survey.typical - higher).clip(0, 1e300)
    extra, missing, underflows = _support_faults(survey, rows, true, claimed, depth)

    magnitudes = np.where(comparable, np.abs(true) + np.abs(claimed), 0)
    tolerance = rounding_tolerance(survey, rows, magnitudes, depth, noise)
    rounding = float(np.median(tolerance[in_bulk])) if in_bulk.any() else FLOOR

    # One count too many must show somewhere. Either the tails or the bulk must be sharp enough.
    is_formula = survey.reference.is_formula
    if is_formula and rounding >= _HUGE_COUNTS and not underflows:
        # With huge counts rounding hides it in the bulk, so the tails are held to the tolerance.
        most_excused = 5 * MAX_EXCUSED
    else:
        # The tails are excused their lost digits. In the bulk, one count in n moves the log density
        # by about 1/√n, and a quarter of that must still be visible.
        lost_digits = np.exp(np.minimum(depth - _UNDERFLOW_DEPTH, 700))
        tolerance += np.minimum(_TAIL_ERROR * depth, lost_digits)
        most_excused = min(MAX_EXCUSED, 0.25 / math.sqrt(survey.reference.concentration + 1))
    matters = in_bulk if is_formula else in_bulk | (comparable & (depth < _SHALLOW))
    return DensityGaps(
        survey=survey,
        rows=rows,
        true=true,
        claimed=claimed,
        offset=offset,
        depth=depth,
        gap=gap,
        tolerance=tolerance,
        extra=extra,
        missing=missing,
        rounding=rounding,
        too_coarse=bool(gap[matters].max(initial=0) > most_excused),
    )


def _support_faults(
    survey: ClaimSurvey, rows: Array, true: Array, claimed: Array, depth: Array
) -> tuple[Array, Array, bool]:
    """Where the claim has extra support, where it lacks some, and whether it ever underflows."""
    claim = survey.claim
    has_true, has_claim = np.isfinite(true), np.isfinite(claimed)
    negligible = depth > survey.negligible

    # Where the density is negligible, a zero may be an underflow, unless the claim declared it.
    declared_zero = ((rows < claim.lower) | (rows > claim.upper)).any(axis=1)
    underflow = has_true & ~has_claim & negligible & ~declared_zero
    missing = has_true & ~has_claim & ~underflow

    extra = has_claim & ~has_true & (true != np.inf)
    if not (survey.reference.is_formula and claim.is_distribution):
        extra &= ~negligible  # A model's own density may underflow too.
    return extra, missing, bool(underflow.any())
