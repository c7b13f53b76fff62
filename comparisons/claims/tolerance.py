"""How far rounding alone can part a right claim's log density from the true one.

This is a first-order error analysis. With ε the precision of the claim's numbers, the error at a
point x is about

    noise + ε × (the terms that cancel + Σ |xⱼ ∂log p / ∂xⱼ|) + ε × κ × (1 + depth),

where κ is the conditioning of the posterior's covariance, and the depth is how many nats the point
lies below the bulk. The noise is measured, since the terms inside another's function are not known.
"""

import numpy as np
from numpy.polynomial import polynomial

from ...analytic.numerics import EPSILON
from ...problems import Array
from ..reference import FLOOR
from .survey import ClaimSurvey

_MARGIN = 8
"""Rounding is estimated, not bounded, so each estimate of it is allowed this many times over."""
_NOISE_MARGIN = 1.5
"""The noise is the largest of nine residuals, of which a cubic has absorbed four."""
_CANCELLATION = 1000
"""A covariance is often the difference of a prior's and another, this many times its size."""


def rounding_tolerance(
    survey: ClaimSurvey, rows: Array, magnitudes: Array, depth: Array, noise: Array
) -> Array:
    """In nats, at each row. `magnitudes` is the sum of the sizes of the two log densities."""
    epsilon = survey.claim.epsilon()
    # A formula's terms are about as large as the counts behind it, however small their sum is.
    cancelling = survey.reference.concentration + magnitudes
    of_terms = epsilon * (cancelling + _sensitivity(survey.bulk, rows, depth))
    of_inversion = (_CANCELLATION * EPSILON + epsilon) * survey.conditioning * (1 + depth)
    return np.asarray(FLOOR + _MARGIN * (_NOISE_MARGIN * noise + of_terms + of_inversion))


def measured_noise(survey: ClaimSurvey, starts: Array, ends: Array, share: float) -> Array:
    """Rounding noise in the gap, along this small `share` of the way from each start to its end.

    Over so short a line a smooth function is a cubic, so what a cubic leaves unexplained is noise.
    The idea is from Moré and Wild (2011), "Estimating computational noise".
    """
    # The steps are uneven, so that they cannot fall in time with the grid of the doubles.
    steps = np.sqrt(np.arange(1, 10)) / 3
    rows = np.vstack([survey.moved_towards(starts, ends, share * step) for step in steps])
    gaps = survey.log_ratio(rows).reshape(len(steps), -1)
    gaps = np.where(np.isfinite(gaps).all(axis=0), gaps - gaps[0], 0)
    cubic = polynomial.polyval(steps, polynomial.polyfit(steps, gaps, 3)).T
    return np.asarray(np.abs(gaps - cubic).max(axis=0))


def distance_from_zero(bulk: Array) -> float:
    """The bulk's distance from 0 in sd, summed over the columns that vary.

    A change in a number's last bit moves the point by about ε times this many sd.
    """
    sd = bulk.std(axis=0)
    return float((np.abs(bulk).mean(axis=0)[sd > 0] / sd[sd > 0]).sum())


def _sensitivity(bulk: Array, rows: Array, depth: Array) -> Array:
    """About Σ |xⱼ ∂log p / ∂xⱼ|: how far the last bits of a claim's location move its density."""
    distance, centre = distance_from_zero(bulk), bulk.mean(axis=0)
    # A normal's log density has a slope of √(2 × depth) in each sd.
    if_normal = distance * np.sqrt(2 * depth)
    # A heavier tail is flatter, and no steeper than twice the chord from the centre.
    by_chord = 2 * depth * (np.abs(centre) / np.abs(rows - centre)).sum(axis=1)
    # The bulk itself counts as having no depth, but reaches out to about 4 sd.
    return np.asarray(4 * distance + np.fmin(if_normal, by_chord))
