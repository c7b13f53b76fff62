"""The gap U = g(B) − g(A) between two independent quantities that have densities: a convolution.

    P(U ≤ u) = ∫ f_A(x) F_B(g⁻¹(g(x) + u)) dx

Its quantiles come from the secant method on the normal score Φ⁻¹(P(U ≤ u)).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit

from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import END, MAX_SCORE, Distribution
from ..numerics import Points, find_root, geometric_grid, integrate, integrate_line
from ..numerics.special import log, normal_score
from .batch import CENTRAL_EDGES, common_line, landmarks, log_line_density
from .measures import GapMeasure

ACCURACY = 1e-8
"""A probability with a larger absolute error is refused."""

_TOLERANCE = 1e-9
"""Of each panel, which leaves the sum of the few that hold the mass within `ACCURACY`."""
_LOG_FLOOR = -30
"""A tail below this is found only to the `_TOLERANCE` of one of this size."""
_LAST_ERROR = 1e-7
"""In normal scores. One more secant step from there leaves an error under 1e-10."""
_STEP = 0.01
"""The change of score over which the slope of a guess is taken."""
_OWN_SCORES = (-MAX_SCORE, -3.5, 0, 3.5, MAX_SCORE)
"""Where A's panels end. Between these, a normal density needs no refinement."""
_EDGES_AT_A_TIME = 20_000
"""This bounds the memory, however many gaps are asked about."""

Tail = Callable[[Array, Array, Array], Array]
"""From vectors of gaps, of whether the upper tail is wanted, and of which B each is about."""
Guess = Callable[[Array], Array]
"""From a vector of normal scores, gaps that have about those scores, along a first axis."""


class Gap:
    """U for one A, and for one B or a vector of Betas or Gammas."""

    def __init__(self, measure: GapMeasure, a: Distribution, b: Distribution) -> None:
        self._measure, self._a, self._b, self._line = measure, a, b, common_line([a])
        own = self._line.inverse(landmarks(a, _OWN_SCORES))
        own = own[np.isfinite(own)]
        # A small tail of U draws on A's own tails, so the range runs past them.
        ends, median = np.array([own.min(), own.max()]), self._line.inverse(a.near_scores([0]))
        ends += (ends - median) / 2
        self._edges = np.union1d(own, np.append(CENTRAL_EDGES.clip(*ends), ends))
        self._marks = landmarks(b)

    def tail(self, u: Array, upper: Array, which: Array) -> Array:
        """P(U > u) where `upper`, and elsewhere P(U ≤ u)."""

        def log_tail(_: Points, moved: Points, row: Array) -> Array:
            b = self._b[which[row]] if self._b.shape else self._b  # type: ignore[index]
            below, above = b.tails(moved)
            return log(np.where(upper[row], above, below))

        tails, errors = self._expect(log_tail, u, which)
        error = (tails * errors).max(initial=0)
        if not error < ACCURACY:
            raise NoExactAnswer(f"the integral is too rough (error {error:.1g}); use rvs()")
        return tails

    def log_far_tail(self, u: Array, upper: bool) -> Array:
        """The log of a tail, for one B, that is so small that it may come from anywhere in A."""
        line, shift = self._line, self._measure.shift

        def log_f(t: Array, row: Array) -> Array:
            x = line(t)
            return log_line_density(self._a, x, line) + self._b.log_tail(shift(x, u[row]), upper)

        everywhere = np.tile(np.append(self._edges, geometric_grid(1, END, 16)), (len(u), 1))
        rises = self._where_b_rises(u, np.zeros(len(u), int)).clip(-END, END)
        scan = np.hstack([everywhere, rises])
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
            # A line's Jacobian is smallest beside a bound, so these weights favour the nearer.
            own = self._line.log_jacobian(self._line.inverse(x))
            other = swapped._line.log_jacobian(swapped._line.inverse(moved))
            return np.asarray(self._measure.log_density(self._b, moved) + log_expit(other - own))

        return self._expect(log_part, u, np.zeros(len(u), int))[0]

    def _expect(
        self, log_h: Callable[[Points, Points, Array], Array], u: Array, which: Array
    ) -> tuple[Array, Array]:
        """E[h(A, A moved by each gap)], and its relative error."""
        line, shift = self._line, self._measure.shift
        means, errors = np.empty(len(u)), np.empty(len(u))
        at_a_time = max(_EDGES_AT_A_TIME // (len(self._edges) + self._marks.shape[0]), 1)
        for first in range(0, len(u), at_a_time):
            run = slice(first, first + at_a_time)

            def log_f(t: Array, row: Array, first: int = first) -> Array:
                x, row = line(t), first + row
                return log_line_density(self._a, x, line) + log_h(x, shift(x, u[row]), row)

            rises = self._where_b_rises(u[run], which[run]).clip(self._edges[0], self._edges[-1])
            edges = np.hstack([np.tile(self._edges, (len(rises), 1)), rises])
            panels = integrate(log_f, edges, tolerance=_TOLERANCE, log_floor=_LOG_FLOOR)
            with np.errstate(over="ignore"):
                means[run], errors[run] = np.exp(panels.log_integrals()), panels.errors()
        return means, errors

    def _where_b_rises(self, u: Array, which: Array) -> Array:
        """For each gap, B's landmarks on A's line. They may span a small part of A's range."""
        marks = self._marks[:, which] if self._b.shape else self._marks[:, None]
        with np.errstate(all="ignore"):
            return self._line.inverse(self._measure.shift(marks, -u)).T


def quantile_gaps(tail: Tail, guess: Guess, z: Array, bounds: Array) -> Array:
    """The gaps with normal scores `z`, along a first axis, from a `guess` at them.

    The score is nearly a straight line in the gap, so from a normal approximation the secant
    method needs three or four integrals.
    """
    start, further = np.split(guess(np.append(z, z + _STEP)), 2)
    b_count = start.size // max(len(z), 1)
    with np.errstate(all="ignore"):
        guessed_slopes = _STEP / (further - start)

    def excess(u: Array, index: Array) -> Array:
        level, which_b = np.divmod(index, b_count)
        upper = z[level] > 0
        error = normal_score(tail(u, upper, which_b).clip(0, 1), upper) - z[level]
        # A guessed slope may be too rough to polish a guess that the integral already accepts.
        is_accepted = (u == start.ravel()[index]) & (np.abs(error) <= _TOLERANCE)
        return np.where(is_accepted, 0, error)

    low, high = bounds
    return find_root(excess, low, high, start, ftol=_LAST_ERROR, slope=guessed_slopes)


def approximate(measure: GapMeasure, a: Distribution, b: Distribution, z: Array) -> Array:
    """The gaps with normal scores `z`, were g(A) and g(B) normal: their spreads add in squares."""
    column = (-1, *[1] * len(b.shape))  # A is one distribution, and B may be many.
    of_a = measure.scale(a.near_scores(np.append(0, -z))).reshape(column)
    of_b = measure.scale(b.near_scores(np.append(0, z)))
    with np.errstate(invalid="ignore"):
        spread = np.hypot(of_a[1:] - of_a[0], of_b[1:] - of_b[0])
        return np.asarray(of_b[0] - of_a[0] + np.sign(z).reshape(column) * spread)
