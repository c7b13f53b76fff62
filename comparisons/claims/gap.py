"""A right claim differs from the true log density by one constant, at every point."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from ...analytic.numerics import EPSILON
from ...problems import Array
from ..reference import FLOOR
from .survey import Survey, known

RESOLUTION = 0.01
"""In nats. A claim that is further off in the bulk never agrees, whatever rounding may explain."""
_MARGIN = 8
"""Rounding is estimated, not bounded, so each estimate of it is allowed this many times over."""
_CANCELLATION = 1000
"""A covariance is often the difference of a prior's and another, this many times its size."""
_NEAR = 3
"""In nats below the bulk: where a gap would still move a mean."""
_LOST_DIGITS = 30
"""In nats below the bulk: where someone's arithmetic may begin to underflow."""
_HUGE_COUNTS = 1e-7
"""A formula's rounding, in nats, from which one count too many may show only in the tails."""


@dataclass(frozen=True)
class Gaps:
    """The two log densities at each row, and how far apart they may be. The bulk comes first."""

    survey: Survey
    rows: Array
    true: Array
    claimed: Array
    offset: float
    """The claimed log density minus the true one, in the bulk."""
    depth: Array
    """How far the higher of the two lies below what is typical."""
    gap: Array
    tolerance: Array
    extra: Array
    missing: Array
    """Whether the claim has density where there is none, and none where there is some."""
    rounding: float
    """The tolerance in the bulk."""
    too_coarse: bool

    @property
    def wrong(self) -> Array:
        """Whether each row shows a fault."""
        return np.asarray(self.extra | self.missing | (self.gap > self.tolerance))


def measure(survey: Survey, rng: np.random.Generator) -> Gaps:
    """Set the claim against the true density, across the bulk and at the survey's probes."""
    bulk, reference, claim = survey.bulk, survey.reference, survey.claim
    rows = np.vstack([bulk, survey.probes(rng)])
    in_bulk = _noise(survey, bulk[:12], np.roll(bulk[:12], 1, axis=0), 1e-4)
    # Rounding the model's constants shifts its density smoothly, and so shows in no noise.
    constants = reference.rounding(rows)
    noise = np.median(in_bulk) + np.maximum(constants, np.median(constants[: len(bulk)]))
    true, claimed = reference.log_joint(rows), claim.log_density(rows)
    gaps = _gaps(survey, rows, true, claimed, noise)
    inner = bulk[np.abs(bulk - bulk.mean(axis=0)).sum(axis=1).argmin()]

    # On a bound the two may differ by convention, or by an ulp. A real fault survives a nudge.
    if (doubtful := gaps.wrong).any():
        least = 8 * EPSILON * _steepness(bulk)
        step = np.where(gaps.extra | gaps.missing, 1e-9, 1e-5).clip(least, 0.5)
        rows[doubtful] = _towards(survey, rows, inner, step[:, None])[doubtful]
        true[doubtful] = reference.log_joint(rows[doubtful])
        claimed[doubtful] = claim.log_density(rows[doubtful])
        gaps = _gaps(survey, rows, true, claimed, noise)

    # A tail may be noisier than the bulk, as where a concentration is huge.
    doubtful = gaps.gap > gaps.tolerance
    if 0 < doubtful.mean() < 0.3:
        local = _noise(survey, rows[doubtful], inner, 1e-8)
        noise[doubtful] = np.maximum(noise[doubtful], 5 * local)
        gaps = _gaps(survey, rows, true, claimed, noise)
    return gaps


def _gaps(survey: Survey, rows: Array, true: Array, claimed: Array, noise: Array) -> Gaps:
    claim, formula = survey.claim, survey.reference.is_formula
    has_true, has_claim = np.isfinite(true), np.isfinite(claimed)
    both = has_true & has_claim
    central = both & (np.arange(len(rows)) < len(survey.bulk))
    central = central if central.any() else both
    offset = float(np.median((claimed - true)[central])) if central.any() else 0.0
    depth = (survey.typical - np.maximum(known(true), known(claimed - offset))).clip(0, 1e300)
    gap = np.where(both, np.abs(claimed - true - offset), 0)

    # Rounding grows with the terms that cancel, with the slope, and with an inverted covariance.
    counts, epsilon = survey.reference.concentration, claim.epsilon()
    terms = counts + np.where(both, np.abs(true) + np.abs(claimed), 0)
    terms += _leverage(survey.bulk, rows, depth)
    inversion = (_CANCELLATION * EPSILON + epsilon) * survey.conditioning * (1 + depth)
    tolerance = FLOOR + _MARGIN * (1.5 * noise + epsilon * terms + inversion)
    rounding = float(np.median(tolerance[central])) if central.any() else FLOOR

    # Where the density is negligible a zero may be an underflow, unless it was declared.
    faint = depth > survey.negligible
    declared = ((rows < claim.lower) | (rows > claim.upper)).any(axis=1)
    underflow = faint & has_true & ~has_claim & ~declared
    missing = has_true & ~has_claim & ~underflow
    extra = has_claim & ~has_true & (true != np.inf)
    if not (formula and claim.is_distribution):
        extra &= ~faint

    # Far out, arithmetic loses digits. Unless huge counts need the tails they are excused, and the
    # bulk alone must be fine enough to show one count, which moves it by about 1/√n.
    resolution = 5 * RESOLUTION
    if not formula or underflow.any() or rounding < _HUGE_COUNTS:
        tolerance += np.minimum(0.05 * depth, np.exp(np.minimum(depth - _LOST_DIGITS, 700)))
        resolution = min(RESOLUTION, 0.25 / math.sqrt(counts + 1))
    near = central if formula else central | (both & (depth < _NEAR))
    coarse = bool(gap[near].max(initial=0) > resolution)
    return Gaps(
        survey, rows, true, claimed, offset, depth, gap, tolerance, extra, missing, rounding, coarse
    )


def _steepness(bulk: Array) -> float:
    """The bulk's distance from 0, in sds, summed over the columns."""
    spread = bulk.std(axis=0)
    return float((np.abs(bulk).mean(axis=0)[spread > 0] / spread[spread > 0]).sum())


def _leverage(bulk: Array, rows: Array, depth: Array) -> Array:
    """About |x| × the slope at each row: an ulp in a claim's location moves it by so many ulps."""
    steepness, centre = _steepness(bulk), bulk.mean(axis=0)
    secant = 2 * depth * (np.abs(centre) / np.abs(rows - centre)).sum(axis=1)
    return np.asarray(4 * steepness + np.fmin(steepness * np.sqrt(2 * depth), secant))


def _noise(survey: Survey, starts: Array, ends: Array, share: float) -> Array:
    """Rounding noise in the gap, as what a cubic leaves unexplained over very short lines.

    The terms inside another's function cannot be seen, but the digits they lose can: the idea
    is from Moré and Wild (2011), "Estimating computational noise".
    """
    steps = np.sqrt(np.arange(1, 10)) / 3
    rows = np.vstack([_towards(survey, starts, ends, share * step) for step in steps])
    gaps = survey.log_ratio(rows).reshape(len(steps), -1)
    gaps = np.where(np.isfinite(gaps).all(axis=0), gaps - gaps[0], 0)
    left = gaps - polynomial.polyval(steps, polynomial.polyfit(steps, gaps, 3)).T
    return np.asarray(np.abs(left).max(axis=0))


def _towards(survey: Survey, rows: Array, targets: Array, share: Array | float) -> Array:
    """Move along straight lines, which stay on a simplex. A point mass stays where it is."""
    moved = rows + share * (targets - rows)
    for column, masses in survey.atoms.items():
        on_atom = np.isin(rows[:, column], list(masses))
        moved[on_atom, column] = rows[on_atom, column]
    return np.asarray(moved)
