"""A rate whose density is known only through the panels that were fitted to its logit."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import expit

from ...problems import Array
from ..distributions import incomplete_beta
from ..distributions.distribution import Interval
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..distributions.scores import Observed, Score, normal_scores
from ..numerics.curve import Curve
from ..numerics.nested_quadrature import refine
from ..numerics.quadrature import NODES, TO_SERIES, Panels, ladder
from ..numerics.regions import highest_density, highest_points
from ..numerics.special import log
from ..posterior import NoExactAnswer

ACCURACY = 1e-6
REACH = 750.0
"""Beyond this logit no double can tell θ from 0 or 1."""


class Fitted(Marginal):
    """Probabilities are good to 1e-6, absolute: a tail much smaller than that is only rough.

    `beyond` is the mass that lies past −`REACH` and past `REACH`, where there are no panels.
    """

    method = "quadrature"

    def __init__(
        self,
        panels: Panels,
        bounds: tuple[float, float] = (0.0, 1.0),
        beyond: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        self.panels, self.curve, (self.lower, self.upper) = panels, Curve(panels), bounds
        self._beyond, self._share = beyond, max(1 - sum(beyond), 1e-300)

    def mean(self) -> Any:
        return self._expect(expit(self.curve.nodes), 0, 1)

    def complement_mean(self) -> Any:
        return self._expect(expit(-self.curve.nodes), 1, 0)

    def std(self) -> Any:
        side = 1 if self.mean() < 0.5 else -1
        mean = min(self.mean(), self.complement_mean())
        ends = [mean**2, (1 - mean) ** 2][::side]
        return float(np.sqrt(self._expect((expit(side * self.curve.nodes) - mean) ** 2, *ends)))

    def tails(self, rate: Probability) -> tuple[Array, Array]:
        x, (low, high) = rate.logit, self._beyond
        below, above = (self._share * tail for tail in self.curve.tails(x))
        ends = [rate.theta > self.upper, x == np.inf, x == -np.inf, rate.theta < self.lower]
        below, above = below + low, above + high
        return np.select(ends, [1, 1, 0, 0], below), np.select(ends, [0, 0, 1, 1], above)

    def log_tail(self, x: Array, upper: bool) -> Array:
        return log(self.tails(Probability.of(x))[upper].clip(0, 1))

    def quantile(self, q: Array) -> Array:
        inner = (q - self._beyond[0]) / self._share
        theta = expit(self.curve.quantile(inner.clip(1e-300, 1 - 1e-16)))
        return np.select([inner <= 0, inner >= 1], [0, 1], theta).clip(self.lower, self.upper)

    def log_density(self, rate: Probability) -> Array:
        # At 0 and 1 themselves, the nearest fitted point stands in for the limit.
        x, edges = rate.logit, self.curve.edges
        x = np.where(np.isinf(x), x.clip(edges[0], edges[-1]), x)
        near = Probability.from_logit(x)
        values = self._log_weight(x) - near.log_theta - near.log_complement
        beyond = (rate.theta < self.lower * (1 - 1e-14)) | (rate.theta > self.upper * (1 + 1e-14))
        return np.where(beyond, -np.inf, values)

    def supports(self, rate: Probability) -> Array:
        return np.asarray((self.lower <= rate.theta) & (rate.theta <= self.upper))

    def grid(self) -> Array:
        x = np.unique(self.curve.nodes)
        held = np.flatnonzero(np.minimum(*self.curve.tails(x)) > 1e-9)
        return x[max(held[0] - 1, 0) : held[-1] + 2]

    def region(self, mass: float = 0.95) -> list[Interval]:
        def cdf(x: Array) -> Array:
            return np.where(np.abs(x) > REACH + 1, x > 0, self.tails(Probability.from_logit(x))[0])

        def height(x: Array) -> Array:
            # Rounding keeps the fit's ripples from breaking up a plateau.
            near = x.clip(self.curve.edges[0], self.curve.edges[-1])
            return np.round(self.log_density(Probability.from_logit(near)), 7)

        held = np.array(self._beyond) > 1e-9
        grid = np.union1d(self.grid(), (REACH + 2) * np.array([-1, 1])[held])
        ends = highest_density(grid, cdf, height, mass)
        masses = np.diff(self.tails(Probability.from_logit(ends))[0])[:, 0]
        if sum(self._beyond) < ACCURACY and not abs(masses.sum() - mass) < 10 * ACCURACY:
            raise NoExactAnswer("the highest-density region cannot be resolved; use eti()")
        # A spike at 0 or 1 with less mass than can be vouched for would only mislead.
        ends = ends[masses >= min(ACCURACY, mass / 10)]
        return [(low, high) for low, high in expit(ends).clip(self.lower, self.upper).tolist()]

    def modes(self) -> tuple[float, ...]:
        """The highest points of all but the outer 1e-9 of the mass; none if the top is flat."""
        x = self.grid()
        theta = np.unique(expit(x).clip(self.lower, self.upper))
        heights = self.logpdf(theta)
        top = theta[heights >= heights.max() - 1e-7]
        if np.isfinite(heights.max()) and len(top) > 5 and np.ptp(self.cdf(top)) > 0.01:
            return ()
        if len(at_ends := np.intersect1d(top, theta[[0, -1]])):
            return tuple(self.lower if end == theta[0] else self.upper for end in at_ends)
        return highest_points(theta, self.cdf, self.logpdf)

    def score(self, observed: Observed, rng: np.random.Generator) -> Score:
        score = super().score(observed, rng)
        if observed.logits is None:
            return score
        for side, mass in zip((-1, 1), self._beyond, strict=True):
            if (past := side * observed.logits > REACH).any() and mass > 0:
                tie = np.full(past.sum(), mass)
                score.z[past] = -side * normal_scores(0 * tie, 1 - tie, tie, rng)
                score.tie[past] = mass
        return score

    def observe(self, heads: Any, tails: Any) -> tuple[Any, "Fitted"]:
        panels = self._against(heads + 1, tails + 1, lambda rate: rate.log_binomial(heads, tails))
        ends = np.array(self._beyond) * [heads == 0, tails == 0]
        total = np.logaddexp(panels.log_integrals()[0], log(ends.sum()))
        low, high = np.exp(log(ends) - total) if ends.any() else ends
        return float(total), Fitted(panels, (self.lower, self.upper), (low, high))

    def predictive_tail(self, heads: Array, flips: int, upper: bool) -> Array:
        # More than k heads in n flips means that the (k + 1)th of n uniforms lies below θ.
        def one(k: float) -> float:
            a, b = k + 1, flips - k
            panels = self._against(a, b, lambda r: log(incomplete_beta.tails(a, b, r)[not upper]))
            return float(np.exp(panels.log_integrals()[0]) + self._beyond[upper])

        return np.reshape([min(one(k), 1) for k in heads.flat], heads.shape)

    def _against(self, a: float, b: float, log_g: Callable[[Probability], Array]) -> Panels:
        """E[g(θ)], for a function that changes where Beta(a, b) has its mass."""
        own = self.curve.edges
        steps = incomplete_beta.around_peak(a, b, ladder(7, 28, 4))
        edges = np.union1d(own, steps.clip(own[0], own[-1]))

        def log_f(x: Array, _: Array) -> Array:
            return np.asarray(self._log_weight(x) + log_g(Probability.from_logit(x)))

        return refine(log_f, np.zeros(len(edges) - 1, int), edges[:-1], edges[1:], 1e-8, -25)

    def _expect(self, values: Array, at_zero: float, at_one: float) -> float:
        inner = self._share * np.vdot(self.curve.weights, values)
        return float(inner + self._beyond[0] * at_zero + self._beyond[1] * at_one)

    def _log_weight(self, x: Array) -> Array:
        """The log density of the logit, from whichever fit is best at each point.

        A series in the logs serves most panels. Beside a zero of the density one in the values
        does better, and a panel with too little mass to have been resolved gets straight lines.
        """
        panels, (series, log_errors) = self.panels, self._log_series
        index = (np.searchsorted(panels.left, x, side="right") - 1).clip(0)
        left, right = panels.left[index], panels.right[index]
        t = (2 * (x - left) / (right - left) - 1).clip(-1, 1)
        node = np.searchsorted(NODES, t).clip(1, len(NODES) - 1)
        step = (t - NODES[node - 1]) / (NODES[node] - NODES[node - 1])
        logs = panels.log_values.clip(-1e280)
        lines = (1 - step) * logs[index, node - 1] + step * logs[index, node]
        smooth = chebyshev.chebval(t, np.moveaxis(series[index], -1, 0), tensor=False)
        result = np.where(log_errors[index] < 1e-2, smooth, lines) - self.curve.log_integral
        if (by_value := (log_errors > 1e-7) & (panels.error < 1e-5))[index].any():
            direct = log(self.curve.density(x))
            floor = logs.max(axis=1) + log(panels.error / log_errors.clip(1e-7, 1e-2))
            sound = direct + self.curve.log_integral > floor[index]
            result = np.where(by_value[index] & sound, direct, result)
        slack = 1e-14 * (1 + np.abs(left) + np.abs(right))
        inside = (left - slack <= x) & (x <= right + slack) & (result > -1e200)
        return np.where(inside, result + np.log(self._share), -np.inf)

    @cached_property
    def _log_series(self) -> tuple[Array, Array]:
        """Chebyshev series of the log density, and their errors."""
        series = self.panels.log_values.clip(-1e100) @ TO_SERIES
        return series, np.abs(series[:, -3:]).sum(axis=1)
