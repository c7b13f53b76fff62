"""One face of a logistic-normal die, with the other faces integrated out.

Let x be the face's logit, and y the log ratio of the other two faces, the rarer on top. The
likelihood is then one coin's in x times another's in y, and the change from log ratios has
Jacobian 1. So the face is a coin whose prior is an integral over y, and inherits all that a coin
can do. Both x and y are held as steps from the centre.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ...problems import Array
from ..distributions.continuous import Continuous
from ..distributions.kernel import Kernel
from ..distributions.place import Place
from ..distributions.probability import Probability
from ..numerics.quadrature import Panels, integrate
from ..numerics.special import log_sum

_ROWS = 2000
"""Integrals over y are done this many at a time, to bound their memory."""
_RUNGS = np.array([3, 9, 60])
_BEND = expit(np.array([-30.0, -6, 0, 6, 30]))
"""A wide density is smooth across the bend from θ ≈ 0 to θ ≈ 1, but its moments are not."""


class _Marginal(Continuous):
    def supports(self, rate: Probability) -> Array:
        return np.ones(rate.theta.shape, dtype=bool)


class Face:
    """The posterior, seen from one face. The arguments are those of `LogisticDensity`."""

    def __init__(
        self, index: int, counts: Array, centre: Array, whitening: Array, z: Array, axes: Array
    ) -> None:
        rest = [int(face) for face in np.argsort(centre, kind="stable") if face != index]
        self._index, self._rest = index, rest
        self._counts, self._whitening, self._z = counts, whitening, z
        self._x = float(centre[index] - log_sum(centre[rest]))
        self._y = float(centre[rest[0]] - centre[rest[-1]])
        self._x_scale = float(np.linalg.norm(axes[:, [index]] - axes[:, rest], axis=0).max())
        self._y_scale = float(np.linalg.norm(axes[:, rest[0]] - axes[:, rest[-1]]))

    @cached_property
    def marginal(self) -> Continuous:
        """The distribution of this face's probability."""
        heads, tails = self._counts[self._index], self._counts[self._rest].sum()
        kernel = Kernel(heads, tails, rest=lambda p: self._log_slices(p.anchor - self._x + p.step))
        return _Marginal(replace(kernel, breaks=_BEND) if self._x_scale > 1 else kernel, self._x)

    def log_volume(self) -> float:
        """The log of the integral of the joint density, scaled to be 1 at the centre."""
        share = self.marginal.log_weight(np.asarray(self._x - self.marginal.anchor))
        return float(self._log_slices(np.zeros(())) - share)

    def p_others_led_by(self, leader: int) -> float:
        """The probability that, of the other two faces, `leader` is the likelier."""
        ends = [0, np.inf] if leader == self._rest[0] else [-np.inf, 0]
        return self._mass(lambda x: np.broadcast_to(ends, (*x.shape, 2)))

    def p_likeliest(self) -> float:
        """The probability that this face beats both others, which is that expit |y| < exp x."""

        def ends(x: Array) -> Array:
            return np.asarray(logit(np.exp(x).clip(0.5, 1))[..., None] * [-1, 1])

        return self._mass(ends)

    def conditional_cdf(self, x: Array, log_ratios: Array) -> Array:
        """Given each x, the CDF at a row of log ratios of the earlier other face to the later."""
        flipped = self._rest[0] > self._rest[1]
        cuts = (-log_ratios if flipped else log_ratios) - self._y
        below = np.empty(cuts.shape)
        for rows in _chunks(len(x)):
            panels = self._panels(x[rows] - self._x, cuts[rows], tolerance=1e-3)
            shares = panels.shares()
            passed = panels.right[:, None] <= cuts[rows][panels.owner]
            below[rows] = np.transpose([np.bincount(panels.owner, shares * p) for p in passed.T])
        return (1 - below if flipped else below).clip(0, 1)

    def _mass(self, ends: Callable[[Array], Array]) -> float:
        """The probability that y lies between two ends, which are a function of x."""
        whole = self.marginal

        def log_f(step: Array, _: Array) -> Array:
            def rest(place: Place) -> Array:
                return self._log_slices(place.anchor - self._x + step, ends(place.x) - self._y)

            return replace(whole.kernel, rest=rest).log_in_logit(whole.place(step))

        edges = np.union1d(whole.curve.edges, np.log([0.5, 1]) - whole.anchor)
        part = integrate(log_f, edges, tolerance=1e-8, depth=25).log_integrals()[0]
        return min(float(np.exp(part - whole.curve.log_integral)), 1.0)

    def _log_slices(self, x_steps: Array, ends: Array | None = None) -> Array:
        """The log of the integral over y, of all but x's own likelihood, for each step in x."""
        if len(self._rest) == 1:
            return self._log_normal({self._index: x_steps})
        flat, totals = x_steps.ravel(), np.empty(x_steps.size)
        cuts = np.empty((len(flat), 0)) if ends is None else ends.reshape(-1, 2)
        for rows in _chunks(len(flat)):
            panels = self._panels(flat[rows], cuts[rows], 1e-10, within=ends is not None)
            totals[rows] = panels.log_integrals()
        return totals.reshape(x_steps.shape)

    def _panels(
        self, x_steps: Array, cuts: Array, tolerance: float, within: bool = False
    ) -> Panels:
        """The integrand over y for each step in x, on panels that end at the `cuts`."""
        rarer, commoner = self._rest

        def log_f(y_steps: Array, owner: Array) -> Array:
            fall = Place(0, 1, -self._y, -y_steps).log_below_ratio
            steps = {self._index: x_steps[owner], rarer: fall + y_steps, commoner: fall}
            likelihood = self._counts[rarer] * steps[rarer] + self._counts[commoner] * fall
            values = likelihood + self._log_normal(steps)
            if within:
                middle = y_steps.mean(axis=1)
                values[(middle < cuts[owner[:, 0], 0]) | (middle > cuts[owner[:, 0], 1])] = -np.inf
            return np.asarray(values)

        # The prior bounds how far y can stray, and how far x can drag it.
        reach = 1e4 * self._y_scale + 100 * np.abs(x_steps) + 5000
        rungs = np.column_stack([np.tile(self._y_scale * _RUNGS, (len(reach), 1)), reach])
        inner = cuts.clip(-reach[:, None], reach[:, None])
        edges = np.sort(np.hstack([-rungs, np.zeros((len(reach), 1)), rungs, inner]))
        return integrate(log_f, edges, tolerance=tolerance, depth=10 - np.log(tolerance))

    def _log_normal(self, steps: dict[int, Array]) -> Array:
        """−|z|² / 2, less its value at the centre, after a step in some faces' scores."""
        total = np.zeros(())
        for row, start in zip(self._whitening, self._z, strict=True):
            move = sum(row[face] * step for face, step in steps.items())
            total = total - move * (start + move / 2)
        return total


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS) for start in range(0, count, _ROWS)]
