"""One face of a logistic-normal die, with the other faces integrated out.

Let x be the face's logit, and y the log ratio of the other two faces. The likelihood is then one
coin's in x times another's in y, and the change from log ratios has Jacobian 1. So the face is a
coin whose prior is an integral over y. Both x and y are held as steps from the peak, so that terms
as large as the counts never cancel.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Kernel, Numerical
from ..integration import Integrand, Nodes, Slices
from ..numerics import CentredPoints, Transform, integrate_line
from ..numerics.special import log_sum

_SCAN = np.array([-60, -9, -3, -1, 0, 1, 3, 9, 60])
"""Where a slice's peak is looked for, in sd of y."""


class Face(Integrand):
    """The posterior density of the steps in x and y, scaled to be 1 at the peak.

    With two faces there is no y. The arguments are those of `LogisticNormalDistribution`.
    """

    cost = 20

    def __init__(
        self, index: int, counts: Array, centre: Array, whitening: Array, z: Array, axes: Array
    ) -> None:
        self._index = index
        self._rest = [face for face in range(len(counts)) if face != index]
        self._counts, self._whitening, self._z = counts, whitening, z
        first, last = self._rest[0], self._rest[-1]
        self.peak = np.array(
            [centre[index] - log_sum(centre[self._rest]), centre[first] - centre[last]]
        )
        """x and y at the peak."""
        self._coins = [Transform(0, 1, float(each)) for each in self.peak]
        self._y_scale = float(np.linalg.norm(axes[:, first] - axes[:, last]))
        self.names = ["a face's logit", "the others' log ratio"][: len(self._rest)]
        self.bounds = np.repeat([[-np.inf], [np.inf]], len(self._rest), axis=1)
        self.breaks = [np.empty(0)] * len(self._rest)

    def __call__(self, s: Array) -> Nodes:
        x = s[:, 0]
        y = s[:, 1] if len(self._rest) == 2 else np.zeros(len(s))
        return Nodes.plain(s, self.log_factor(0, x) + self._log_slice(x, y))

    def log_factor(self, k: int, x: Array) -> Array:
        """The likelihood of the coin in x (0) or in y (1)."""
        if k == 0:
            heads, tails = self._counts[self._index], self._counts[self._rest].sum()
        else:
            heads, tails = self._counts[self._rest[0]], self._counts[self._rest[-1]]
        theta = self._coins[k](x)
        return np.asarray(heads * theta.log_ratio(0) + tails * theta.log_ratio(1))

    def log_coupling(self, first: Array, second: Array) -> Array:
        """The prior: −|z|² / 2, less its value at the peak."""
        steps = self.score_steps(first, second)
        total = np.zeros(())
        for row, start in zip(self._whitening, self._z, strict=True):
            move = sum(weight * step for weight, step in zip(row, steps, strict=True))
            total = total - move * (start + move / 2)
        return total

    def score_steps(self, x: Array, y: Array) -> list[Array]:
        """The step in each face's score that these steps in x and y amount to."""
        share = self._coins[1](y)
        steps = {self._rest[0]: share.log_ratio(0), self._rest[-1]: share.log_ratio(1)}
        steps[self._index] = x
        return [steps[face] for face in range(len(self._counts))]

    @cached_property
    def marginal(self) -> Numerical:
        """The distribution of this face's probability."""
        shapes = {0.0: self._counts[self._index], 1.0: self._counts[self._rest].sum()}
        kernel = Kernel(0, 1, shapes, (self._log_prior,), hints=[expit(self.peak[0])])
        return Numerical(kernel, "theta")

    def log_p_others_led_by(self, leader: int, *, behind_this: bool) -> float:
        """log P(`leader` is the likelier of the other two faces, and perhaps behind this one)."""
        whole = self.marginal
        likelihood = replace(whole.kernel, terms=())
        centre = whole.transform.centre

        def log_f(t: Array, _: Array) -> Array:
            x = centre + t.ravel()
            tie, limit = np.zeros(x.shape), np.full(x.shape, np.inf)
            if behind_this:  # this face beats both others where expit |y| < exp x
                limit = logit(np.exp(x.clip(max=0)).clip(0.5))
            low, high = (tie, limit) if leader == self._rest[0] else (-limit, tie)
            steps = centre - self.peak[0] + t.ravel()
            part = self._slices.log_integrals_between(
                steps, low - self.peak[1], high - self.peak[1]
            )
            return np.asarray(likelihood.log_weight(whole.transform(t)) + part.reshape(t.shape))

        # This face can lead only above θ = 1/3, and always does above 1/2: at these logits.
        kinks = np.log([0.5, 1]) - centre
        # An unlikely order has its mass where faces tie, however far that is from the peak.
        scan = np.union1d(whole.edges, np.linspace(-2, 1, 31) - centre)
        part = integrate_line(log_f, scan, kinks, tolerance=1e-9, peaks=1).log_integrals()[0]
        return min(float(part - whole.fit.log_integral), 0.0)

    def _log_prior(self, x: CentredPoints) -> Array:
        steps = x.transform.centre - self.peak[0] + x.step
        if len(self._rest) == 1:
            return self._log_slice(steps, np.zeros(()))
        return self._slices.log_integrals(steps)

    def _log_slice(self, x: Array, y: Array) -> Array:
        return np.asarray(self.log_factor(1, y) + self.log_coupling(x, y))

    @cached_property
    def _slices(self) -> Slices:
        return Slices(self._log_slice, self._scan)

    def _scan(self, x: Array) -> Array:
        """Points around the peak of y, between two ends that only have to be beyond all its mass.

        The ends are generous multiples of y's own sd, and of the step in x that drags it along.
        """
        reach = 1e4 * self._y_scale + 100 * np.abs(x) + 5000
        return np.column_stack([-reach, np.tile(self._y_scale * _SCAN, (len(x), 1)), reach])
