"""The ways to set B against a baseline A. Each is a difference g(B) − g(A) on some scale g."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...display import Unit
from ...problems import Array
from ..distributions import (
    BetaDistribution,
    Distribution,
    GammaDistribution,
    MixtureDistribution,
    Numerical,
    PointMasses,
)
from ..distributions.base import Values
from ..numerics import Points, Transform
from ..numerics.special import log
from .batch import log_line_density

_LOGIT = Transform(0, 1)
_FAR = np.array([[-1e4, -2e4], [1e4, 2e4]])
"""Logits or logs so far out that a tail has settled to its final slope."""
_LEAST_FALL = 1e-3
"""An integrand that falls by less than this between those points has no integral."""


@dataclass(frozen=True)
class GapMeasure:
    """A contrast, as a function of the gap u = g(B) − g(A).

    It is u itself if g is the identity, and otherwise exp(u) − 1 + `null`.
    """

    name: str
    formula: str
    null: int
    """Its value where B equals A."""
    scale: Callable[[Points], Array]
    """g."""
    shift: Callable[[Points, Array], Points]
    """The B that lies a gap u above each A."""

    @property
    def relative(self) -> bool:
        """Whether it is a ratio, or a ratio less 1."""
        return self.scale is not _identity

    def unit(self, of_rates: Unit) -> Unit:
        """The unit of the contrast, given that of A and B."""
        if not self.relative:
            return of_rates.of_difference
        return Unit.PLAIN if self.null else Unit.PROPORTION

    def of_gap(self, u: Array) -> Array:
        """The contrast at each gap."""
        if not self.relative:
            return np.asarray(u)
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(u) if self.null else np.expm1(u))

    def gap(self, contrast: Array) -> Array:
        """The gap at each contrast; −inf below the least that there can be."""
        if not self.relative:
            return contrast
        with np.errstate(divide="ignore"):
            return log(np.maximum(contrast, 0)) if self.null else np.log1p(np.maximum(contrast, -1))

    def log_density(self, d: Distribution, x: Points) -> Array:
        """The log density of g(X), at X = `x`."""
        if not self.relative:
            return d.log_density(x)
        if self.scale is _logit:
            return log_line_density(d, x, _LOGIT)
        if d.upper > 1:
            return log_line_density(d, x, Transform(0))
        # The logit keeps a probability's digits, and d logit x / d log x = 1 / (1 − x).
        return np.where(x.side(1) < 0, log_line_density(d, x, _LOGIT) - x.log_distance(1), -np.inf)

    def between(self, a: Array, b: Array) -> Array:
        """The contrast of plain numbers, with no rounding but that of its formula."""
        with np.errstate(all="ignore"):
            if self.scale is _logit:
                a, b = np.divide(a, 1 - a), np.divide(b, 1 - b)
            if not self.relative:
                return np.asarray(b - a)
            ratio = np.divide(b, a) if self.null else np.divide(b - a, a)
            return np.where((b == 0) | (a == np.inf), self.null - 1.0, ratio)

    def moments(self, a: Distribution, b: Distribution) -> tuple[Values, Values]:
        """The mean and the standard deviation, which are infinite if they do not exist."""
        if not self.relative:
            return b.mean() - a.mean(), np.hypot(a.std(), b.std())
        if b.upper == 0:
            return self.null - 1.0, 0.0
        odds = self.scale is _logit
        # The ratio is the product of two independent factors, 1 / A and B, or the same of odds.
        mean_a, var_a = _power_moments(a, odds, -1)
        mean_b, var_b = _power_moments(b, odds, 1)
        with np.errstate(all="ignore"):
            variance = var_a * var_b + var_a * mean_b**2 + var_b * mean_a**2
            variance = np.where(var_a + var_b < np.inf, variance, np.inf)
            return mean_a * mean_b + (self.null - 1), np.sqrt(variance)[()]


def _power_moments(d: Distribution, odds: bool, power: int) -> tuple[Values, Values]:
    """The mean and the variance of X, or of its odds, to the `power` 1 or −1."""
    if power == 1 and not odds:
        return d.mean(), d.var()
    if isinstance(d, BetaDistribution | GammaDistribution):
        # The inverse odds of a Beta are Beta-prime, and the inverse of a Gamma is inverse-Gamma.
        shape, other = (d.alpha, d.beta) if power < 0 else (d.beta, d.alpha)
        with np.errstate(divide="ignore"):
            mean = other / np.maximum(shape - 1, 0)
            second_factor = mean + 1 if isinstance(d, BetaDistribution) else mean
            variance = mean * second_factor / np.maximum(shape - 2, 0)
        if isinstance(d, BetaDistribution) and not odds:
            return mean + 1, variance  # 1 / X is its inverse odds, plus 1.
        return mean, variance
    scale = _logit if odds else _log
    if isinstance(d, Numerical):
        return _integrated_moments(d, lambda x: power * scale(x))
    # The rest are mixtures, which follow the laws of total expectation and total variance.
    if isinstance(d, MixtureDistribution):
        kept = d.log_weights > -np.inf
        parts = [p if isinstance(p, Distribution) else PointMasses([p]) for p in d.components]
        means, variances = np.transpose(
            [_power_moments(p, odds, power) for p in compress(parts, kept)]
        )
        weights = np.exp(d.log_weights[kept])
    else:
        values, weights = d.atoms()
        means, variances = np.exp(power * scale(Points.of(values))), np.zeros(len(values))
    # An infinite moment prevails, even where its weight has underflowed.
    mean = weights @ means if means.max() < np.inf else np.inf
    finite = max(mean, variances.max()) < np.inf
    return mean, weights @ (variances + (means - mean) ** 2) if finite else np.inf


def _integrated_moments(d: Numerical, log_g: Callable[[Points], Array]) -> tuple[float, float]:
    """The mean and the variance of exp(`log_g`(X)), by quadrature."""

    def log_expect(log_h: Callable[[Points], Array]) -> float:
        with np.errstate(all="ignore"):
            near, far = (d.log_weight(_FAR) + log_h(d.transform(_FAR))).T
        return math.inf if (far > near - _LEAST_FALL).any() else d.log_expect(log_h)

    def log_squared_deviation(x: Points) -> Array:
        # |g − mean| is the greater of the two, times 1 − the lesser over the greater.
        log_ratio = log_g(x) - log_mean
        log_greater = log_mean + np.maximum(log_ratio, 0)
        return np.asarray(2 * (log_greater + log(-np.expm1(-np.abs(log_ratio)))))

    log_mean = log_expect(log_g)
    log_variance = log_expect(log_squared_deviation) if log_mean < math.inf else math.inf
    with np.errstate(over="ignore"):
        return float(np.exp(log_mean)), float(np.exp(log_variance))


def _identity(x: Points) -> Array:
    return x.value


def _log(x: Points) -> Array:
    return x.log_distance(0)


def _logit(x: Points) -> Array:
    return _LOGIT.inverse(x)


def _add(x: Points, u: Array) -> Points:
    """x + u, with what rounding takes from the base given to the offset (Knuth's two-sum)."""
    with np.errstate(invalid="ignore"):
        base = x.base + u
        kept_of_u = base - x.base
        kept_of_base = base - kept_of_u
        lost = np.nan_to_num((x.base - kept_of_base) + (u - kept_of_u))
    offset = np.where(lost == 0, x.offset, x.offset + lost)
    return Points(base, offset, np.where(lost == 0, x.log_offset, log(np.abs(offset))))


def _multiply(x: Points, u: Array) -> Points:
    """x exp(u): measured from x's own base if it stays close to that, and otherwise from 0."""
    with np.errstate(all="ignore"):
        near, log_far = _add(x, x.value * np.expm1(u)), x.log_distance(0) + u
        far = np.where(np.abs(u) < 1, x.value * np.exp(u), np.exp(log_far))
    close = (x.base != 0) & (np.abs(u) < 1)
    base, offset = np.where(close, near.base, 0.0), np.where(close, near.offset, far)
    return Points(base, offset, np.where(close, near.log_offset, log_far))


def _multiply_odds(x: Points, u: Array) -> Points:
    return _LOGIT(_logit(x) + u)


DIFFERENCE = GapMeasure("difference", "difference, rate - baseline", 0, _identity, _add)
LIFT = GapMeasure("lift", "lift, rate / baseline - 1", 0, _log, _multiply)
RATIO = GapMeasure("ratio", "ratio, rate / baseline", 1, _log, _multiply)
ODDS_RATIO = GapMeasure("odds_ratio", "odds ratio, odds / baseline", 1, _logit, _multiply_odds)
