"""The gap U = g(B) − g(A) between two independent quantities that have densities.

P(U ≤ u) = ∫ f_A(x) F_B(g⁻¹(g(x) + u)) dx
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebpts2
from scipy.special import log_expit, ndtri

from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import REACH, Distribution
from ..distributions.survey import END
from ..numerics import Points, find_root, integrate, integrate_line, ladder
from ..numerics.special import log
from .batch import BENDS, common_line, landmarks, log_line_density
from .measures import Measure

ACCURACY = 1e-8
"""A probability with a larger absolute error is refused."""

_TOLERANCE = 1e-9
_LOG_FLOOR = -30
"""A tail below this is found only to the `_TOLERANCE` of one of this size."""
_LAST_MISS = 1e-7
"""In normal scores. One more secant step from there leaves an error under 1e-10."""
_STEP = 0.01
"""The change of score over which the slope of a guess is taken."""
_DEGREE = 16
_TABULATED = 5.5 * chebpts2(_DEGREE + 5)
"""Normal scores near which the true ones are tabulated, for a series of that degree."""
_SMOOTH = 1e-4
"""A series whose last terms are under this share of its slope guesses better than a normal."""
_OWN_SCORES = -REACH, -3.5, 0, 3.5, REACH
"""Where A's panels end. Between these, a bell needs no second round of quadrature."""
_EDGES_AT_A_TIME = 20_000
"""This bounds the memory, however many gaps are asked about."""

Tail = Callable[[Array, Array, Array], Array]
"""From vectors of gaps, of whether the upper tail is wanted, and of which B each is about."""
Guess = Callable[[Array], Array]
"""From a vector of normal scores, gaps that have about those scores, along a first axis."""


class Gap:
    """U for one A, and for one B or a vector of Betas or Gammas."""

    def __init__(self, measure: Measure, a: Distribution, b: Distribution) -> None:
        self._measure, self._a, self._b, self._line = measure, a, b, common_line([a])
        own = self._line.inverse(landmarks(a, _OWN_SCORES))
        own = own[np.isfinite(own)]
        # A small tail of U draws on A's own tails, so the range runs past them.
        ends = np.array([own.min(), own.max()])
        ends += (ends - self._line.inverse(a.near_scores([0]))) / 2
        self._edges = np.union1d(own, np.append(BENDS.clip(*ends), ends))
        self._marks = landmarks(b)

    def tail(self, u: Array, upper: Array, which: Array) -> Array:
        """P(U > u) where `upper`, and elsewhere P(U ≤ u)."""

        def log_tail(_: Points, moved: Points, row: Array) -> Array:
            b = self._b[which[row]] if self._b.shape else self._b  # type: ignore[index]
            below, above = b.tails(moved)
            return log(np.where(upper[row], above, below))

        tails, errors = self._expect(log_tail, u, which)
        if not (error := (tails * errors).max(initial=0)) < ACCURACY:
            raise NoExactAnswer(f"the integral is too rough (error {error:.1g}); use rvs()")
        return tails

    def log_far_tail(self, u: Array, upper: bool) -> Array:
        """The log of a tail, for one B, that is so small that it may come from anywhere in A."""
        line, shift = self._line, self._measure.shift

        def log_f(t: Array, row: Array) -> Array:
            x = line(t)
            return log_line_density(self._a, x, line) + self._b.log_tail(shift(x, u[row]), upper)

        with np.errstate(all="ignore"):
            rises = line.inverse(shift(self._marks[:, None], -u)).T.clip(-END, END)
        scan = np.hstack([np.tile(np.append(self._edges, ladder(1, END, 16)), (len(u), 1)), rises])
        return integrate_line(log_f, scan, scan, tolerance=_TOLERANCE).log_integrals()

    def density(self, u: Array) -> Array:
        """The density of U, for one B.

        A pole of B's can be resolved only on B's own line, so each line takes the part of the
        integral in which its variable is the nearer to a bound.
        """
        return self._density_part(u, self._swapped) + self._swapped._density_part(-u, self)

    @cached_property
    def _swapped(self) -> "Gap":
        return Gap(self._measure, self._b, self._a)

    def _density_part(self, u: Array, swapped: "Gap") -> Array:
        def log_part(x: Points, moved: Points, _: Array) -> Array:
            own, other = (
                line.log_jacobian(line.inverse(points))
                for line, points in ((self._line, x), (swapped._line, moved))
            )
            return np.asarray(self._measure.log_density(self._b, moved) + log_expit(other - own))

        return self._expect(log_part, u, np.zeros(len(u), int))[0]

    def _expect(
        self, log_h: Callable[[Points, Points, Array], Array], u: Array, which: Array
    ) -> tuple[Array, Array]:
        """E[h(A, A moved by each gap)], and its relative error."""
        line, shift, found = self._line, self._measure.shift, [np.empty((2, 0))]
        count = max(_EDGES_AT_A_TIME // (len(self._edges) + self._marks.shape[0]), 1)
        for first in range(0, len(u), count):

            def log_f(t: Array, row: Array, first: int = first) -> Array:
                x, row = line(t), first + row
                return log_line_density(self._a, x, line) + log_h(x, shift(x, u[row]), row)

            # Where B's CDF rises may be a small part of A's range.
            some, marks = slice(first, first + count), self._marks
            marks = marks[:, which[some]] if len(marks.shape) > 1 else marks[:, None]
            with np.errstate(all="ignore"):
                rises = line.inverse(shift(marks, -u[some])).T.clip(*self._edges[[0, -1]])
            edges = np.hstack([np.tile(self._edges, (len(rises), 1)), rises])
            panels = integrate(log_f, edges, tolerance=_TOLERANCE, log_floor=_LOG_FLOOR)
            found.append(np.stack([panels.log_integrals(), panels.errors()]))
        logs, errors = np.hstack(found)
        with np.errstate(over="ignore"):
            return np.exp(logs), errors


def quantile_gaps(tail: Tail, guess: Guess, z: Array, bounds: Array) -> Array:
    """The gaps with normal scores `z`, along a first axis, from a `guess` at them.

    The score is nearly a straight line in the gap, so from a normal approximation the secant
    method needs three or four integrals.
    """
    start, further = np.split(guess(np.append(z, z + _STEP)), 2)
    count = start.size // max(len(z), 1)
    with np.errstate(all="ignore"):
        slopes = (_STEP / (further - start)).ravel()
    last = np.full((2, start.size), np.nan)

    def miss(u: Array, index: Array) -> tuple[Array, Array]:
        target = z[index // count]
        score = _scores(tail, u, target > 0, index % count)
        with np.errstate(all="ignore"):
            secants = (score - last[1, index]) / (u - last[0, index])
        is_first, value = np.isnan(last[0, index]), score - target
        last[:, index] = u, score
        # That slope may be too rough to polish a guess that is as right as the integral can tell.
        value[is_first & (np.abs(value) <= _TOLERANCE)] = 0
        return value, np.where(is_first, slopes[index], secants)

    return find_root(miss, bounds[0], bounds[1], start, ftol=_LAST_MISS)


def approximate(measure: Measure, a: Distribution, b: Distribution, z: Array) -> Array:
    """The gaps with normal scores `z`, were g(A) and g(B) normal."""
    of_a = measure.scale(a.near_scores(np.append(0, -z)))
    of_b = measure.scale(b.near_scores(np.append(0, z)))
    of_a, sign = (each.reshape(-1, *[1] * (of_b.ndim - 1)) for each in (of_a, np.sign(z)))
    with np.errstate(invalid="ignore"):
        spread = np.hypot(of_a[1:] - of_a[0], of_b[1:] - of_b[0])
        return np.asarray(of_b[0] - of_a[0] + sign * spread)


def improved(guess: Guess, tail: Tail) -> Guess:
    """For one B, a series through the true scores of some guesses, if they lie on a smooth curve.

    One integral then ends most searches.
    """
    if not np.isfinite(u := guess(_TABULATED)).all():
        return guess
    z = _scores(tail, u, _TABULATED > 0, np.zeros(len(u), int))
    if not (np.isfinite(z).all() and (np.diff(z) > np.diff(_TABULATED) / 4).all()):
        return guess  # bunched scores would leave the series free to swing
    series = Chebyshev.fit(z, u, _DEGREE)
    is_smooth = np.abs(series.coef[-2:]).sum() < _SMOOTH * series.coef[1]
    return partial(_from_series, series, guess) if is_smooth else guess


def _from_series(series: Chebyshev, otherwise: Guess, z: Array) -> Array:
    gaps = np.asarray(series(z))
    if (beyond := z != z.clip(*series.domain)).any():
        gaps[beyond] = otherwise(z[beyond])
    return gaps


def _scores(tail: Tail, u: Array, upper: Array, which: Array) -> Array:
    return np.asarray(ndtri(tail(u, upper, which).clip(0, 1)) * np.where(upper, -1, 1))
