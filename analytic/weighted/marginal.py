"""One scalar's distribution from weighted draws: a table of quantiles, and errors."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution, PointMasses
from ..distributions.base import Values, levels
from ..numerics import Points, Transform
from .replicates import Replicates

_SCORES = np.linspace(-4, 4, 401)
"""The normal scores at which quantiles are tabulated. Further out, too few draws lie."""
_TAIL_KNOTS = 50
"""The knots in one unit of score."""
_FARTHEST = 40.0
"""The normal score at which the table ends. Beyond 38.5 a tail is less than any double."""
_MAX_TAIL_INDEX = 0.8
"""A Cauchy's is 1, and it has no mean. A lognormal's reaches this at a log sd of 2.4."""
_BANDWIDTH = 0.15
"""In normal scores. With 10,000 effective draws it leaves 2% of noise in the central density."""


class Measured(Distribution):
    """A distribution that was estimated from replicates, with its standard errors."""

    method = "sampling"

    def __init__(self, replicates: Replicates, values: Array) -> None:
        self._replicates, self._values = replicates, values

    def mean_error(self) -> float:
        """The standard error of `mean()`; infinite if the tails are too heavy to measure it."""
        if self._tail_index > _MAX_TAIL_INDEX:
            return math.inf
        return float(self._replicates.mean(self._values).se)

    def std_error(self) -> float:
        """The standard error of `std()`; infinite if the tails are too heavy to measure it."""
        if 2 * self._tail_index > _MAX_TAIL_INDEX:
            return math.inf
        centred = self._values - self._replicates.weights @ self._values
        variance = self._replicates.mean(centred**2)
        return float(variance.se / (2 * np.sqrt(variance.value))) if variance.value else 0.0

    def cdf_error(self, x: ArrayLike) -> Values:
        """The standard error of `cdf(x)` and `sf(x)`."""
        return self._replicates.mean(np.less_equal.outer(self._values, x)).se[()]

    def ppf_error(self, q: ArrayLike) -> Values:
        """The standard error of `ppf(q)`: half the range that the error of its level spans."""
        q = levels(q)
        error = self.cdf_error(self.ppf(q))
        return (self.ppf(np.minimum(q + error, 1)) - self.ppf(np.maximum(q - error, 0))) / 2

    @cached_property
    def _tail_index(self) -> float:
        """k, if the heavier tail falls as x^(−1/k). It has no moment of order 1/k or more."""
        near, far, median = 1e-2, 1e-3, self.median()
        reaches = np.abs(self.ppf([[near, 1 - near], [far, 1 - far]]) - median).max(axis=1)
        return math.log(reaches[1] / reaches[0]) / math.log(near / far) if reaches[0] else 0.0


class SampledMasses(PointMasses, Measured):
    """A discrete scalar, with the share of the weight that each of its values got."""

    def __init__(self, replicates: Replicates, values: Array) -> None:
        Measured.__init__(self, replicates, values)
        distinct, index = np.unique(values, return_inverse=True)
        with np.errstate(divide="ignore"):
            PointMasses.__init__(self, distinct, np.log(np.bincount(index, replicates.weights)))


class SampledMarginal(Measured):
    """A continuous scalar. Its quantiles, on the real line, are linear between normal scores."""

    far_tail = 0.0

    def __init__(self, replicates: Replicates, values: Array, lower: float, upper: float) -> None:
        super().__init__(replicates, values)
        self.lower, self.upper = lower, upper

    def mean(self) -> Values:
        return float(self._replicates.weights @ self._values)

    def std(self) -> Values:
        return math.sqrt(self._replicates.weights @ (self._values - self.mean()) ** 2)

    def tails(self, x: Points) -> tuple[Array, Array]:
        scores = self.scores(x)
        return ndtr(scores), ndtr(-scores)

    def scores(self, x: Points) -> Array:
        """The normal score Φ⁻¹(F(x)) of each point."""
        scores, knots = self._table
        return np.asarray(np.interp(self.transform.inverse(x), knots, scores))

    def quantile(self, tail: Array, upper: Array) -> Points:
        wanted = np.where(upper, -ndtri(tail), ndtri(tail))
        return self.transform(np.interp(wanted, *self._table))

    def log_density(self, x: Points) -> Array:
        t, scores = self.transform.inverse(x), self.scores(x)
        middles = (self._table[0][1:] + self._table[0][:-1]) / 2
        log_normal = -(scores**2) / 2 - math.log(2 * math.pi) / 2
        with np.errstate(invalid="ignore"):
            stretch = np.interp(scores, middles, self._log_slopes) + self.transform.log_jacobian(t)
        return np.where(np.isfinite(t), log_normal - stretch, -np.inf)

    @cached_property
    def transform(self) -> Transform:
        if math.isfinite(self.lower) or math.isfinite(self.upper):
            return Transform(self.lower, self.upper)
        return Transform(centre=self.mean(), scale=3 * self.std() or 1.0)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """Normal scores, and the quantile at each on the real line."""
        order = np.argsort(self._values)
        values, weights = self._values[order], self._replicates.weights[order]
        quantiles = np.interp(ndtr(_SCORES), weights.cumsum() - weights / 2, values)
        inside = np.nextafter([self.lower, self.upper], [self.upper, self.lower])
        knots = self.transform.inverse(Points.of(quantiles.clip(*inside)))
        reach = _FARTHEST - _SCORES[-1]
        # A tail goes on at the steeper slope of its last two units of score. The last alone rests
        # on a few points, and if they lie close, a right draw beyond them seems 40 sd out.
        slopes = np.diff(knots[::_TAIL_KNOTS])
        first = knots[0] - reach * slopes[:2].max()
        last = knots[-1] + reach * slopes[-2:].max()
        return np.r_[-_FARTHEST, _SCORES, _FARTHEST], np.r_[first, knots, last]

    @cached_property
    def _log_slopes(self) -> Array:
        """The log of the table's slope in each interval, smoothed but for a gap between modes."""
        from scipy.ndimage import gaussian_filter1d, median_filter

        scores, knots = self._table
        slopes = np.diff(knots) / np.diff(scores)
        usual = np.minimum(slopes, 4 * median_filter(slopes, 15, mode="nearest"))
        smooth = gaussian_filter1d(usual, _BANDWIDTH / (_SCORES[1] - _SCORES[0]), mode="nearest")
        return np.asarray(np.log(np.maximum(smooth + slopes - usual, np.finfo(float).tiny)))


def marginal_of(
    replicates: Replicates, values: Array, lower: float, upper: float, discrete: bool
) -> SampledMarginal | SampledMasses:
    """The distribution of a scalar that has these values at the draws."""
    if discrete or np.ptp(values) == 0:
        return SampledMasses(replicates, values)
    return SampledMarginal(replicates, values, lower, upper)


def marginals_of(replicates: Replicates, bounds: Array, discrete: list[int]) -> list[Measured]:
    """The distribution of each column, given their ends as two rows and the discrete ones."""
    return [
        marginal_of(replicates, replicates.points[:, column], lower, upper, column in discrete)
        for column, (lower, upper) in enumerate(bounds.T.tolist())
    ]
