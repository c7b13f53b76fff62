"""Any continuous prior or posterior for θ, by quadrature in logs around the mode."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...problems import Array
from ..numerics.curve import Curve
from ..numerics.quadrature import EPSILON, integrate, ladder
from ..numerics.special import log
from . import incomplete_beta
from .kernel import Kernel
from .kernel_survey import survey
from .marginal import FAR_TAIL, Marginal
from .place import Place, position
from .probability import Probability


class Continuous(Marginal):
    """The normalised form of a kernel. Nothing is integrated until it is needed."""

    method = "quadrature"

    def __init__(self, kernel: Kernel, start: float = 0.0) -> None:
        self.kernel, self.lower, self.upper, self._start = kernel, kernel.lower, kernel.upper, start

    def observe(self, heads: Any, tails: Any) -> tuple[Any, Marginal]:
        if heads == tails == 0:
            return 0.0, self
        after = Continuous(self.kernel.times_likelihood(heads, tails), self.anchor)
        # evidence = likelihood × prior / posterior, at any one θ. The heaviest node serves: the
        # mode may sit on a jump in the prior, where rounding would pick a side at random.
        step = np.asarray(after.curve.nodes.flat[after.curve.weights.argmax()])
        likelihood = after.place(step).rate.log_binomial(heads, tails)
        prior = self.log_weight(np.asarray((after.anchor - self.anchor) + step))
        return float(likelihood + prior - after.log_weight(step)), after

    def place(self, step: Any) -> Place:
        """The points this many logits from the anchor."""
        return Place(self.lower, self.upper, self.anchor, np.asarray(step))

    def step_to(self, rate: Probability) -> Array:
        """How many logits each rate is from the anchor; infinite at the bounds and beyond."""
        return position(rate, self.lower, self.upper) - self.anchor

    def log_weight(self, step: Array) -> Array:
        """The normalised log density with respect to the step from the anchor."""
        return self.kernel.log_at(self.anchor, step) - self.curve.log_integral

    @property
    def anchor(self) -> float:
        """The logit, within the support, of a point near the mode."""
        return self._survey[0]

    @cached_property
    def curve(self) -> Curve:
        """The density of the step from the anchor."""
        anchor, edges = self._survey
        panels = integrate(
            lambda u, _: self.kernel.log_at(anchor, u), edges, tolerance=self._tolerance
        )
        curve = Curve(panels)
        if not curve.error < 1e-4:
            raise ValueError(f"the density is too rough to integrate (error {curve.error:.1g})")
        return curve

    def mean(self) -> Any:
        return float(self.place(0.0).theta) + self._moments[0]

    def complement_mean(self) -> Any:
        return float(self.place(0.0).mirrored.theta) - self._moments[0]

    def std(self) -> Any:
        return self._moments[1]

    def log_density(self, rate: Probability) -> Array:
        def at(step: Array) -> Array:
            with np.errstate(all="ignore"):
                return self.kernel.log_in_theta(self.place(step))

        origin, x = self.place(0.0), position(rate, self.lower, self.upper)
        jacobian = origin.log_below + origin.mirrored.log_below - math.log(origin.width)
        values = np.array(at(x.clip(-1e12, 1e12) - self.anchor))
        if (ends := np.isinf(x)).any():  # at a bound, take the limit
            limit, before = values[ends], at(np.sign(x[ends]) * 5e11 - self.anchor)
            values[ends] = np.select(
                [limit > before + 1, limit < before - 1], [np.inf, -np.inf], limit
            )
        outside = (rate.theta < self.lower) | (rate.theta > self.upper)
        return np.where(outside, -np.inf, values - self.curve.log_integral - jacobian)

    def tails(self, rate: Probability) -> tuple[Array, Array]:
        return self.curve.tails(self.step_to(rate))

    def log_tail(self, x: Array, upper: bool) -> Array:
        def afresh(steps: Array) -> Array:
            panels = len(steps) * (50 + self.kernel.logit_breaks.size)
            chunks = np.array_split(steps, 1 + panels // 10_000)
            return np.concatenate([self._far_tail(chunk, upper) for chunk in chunks if chunk.size])

        return self.curve.log_tail(self.step_to(Probability.of(x)), upper, FAR_TAIL, afresh)

    def quantile(self, q: Array) -> Array:
        return self._with_far_quantiles(self.place(self.curve.quantile(q)).theta, q)

    def grid(self) -> Array:
        return np.unique(self.place(self.curve.nodes[self.curve.held(1e-18)]).rate.logit)

    def predictive_tail(self, heads: Array, flips: int, upper: bool) -> Array:
        # More than k heads in n flips means that the (k + 1)th of n uniforms lies below θ.
        def one(k: float) -> float:
            a, b = k + 1, flips - k

            def log_f(step: Array, _: Array) -> Array:
                tails = incomplete_beta.tails(a, b, self.place(step).rate)
                return self.log_weight(step) + log(tails[not upper])

            drop = Probability.from_logit(incomplete_beta.around_peak(a, b, ladder(1, 32, 2)))
            steps = self.step_to(drop)
            edges = np.union1d(self.curve.edges, steps[np.isfinite(steps)])
            return math.exp(integrate(log_f, edges, tolerance=1e-9, depth=30).log_integrals()[0])

        return np.reshape([min(one(k), 1) for k in heads.flat], heads.shape)

    @property
    def _tolerance(self) -> float:
        """Even from the anchor, terms of size √n cancel."""
        return 1e-11 + 30 * EPSILON * math.sqrt(self.kernel.alpha + self.kernel.beta)

    @cached_property
    def _survey(self) -> tuple[float, Array]:
        return survey(self.kernel, self._start)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        """The mean's offset from the anchor, and the standard deviation."""
        offsets, weights = self.place(self.curve.nodes).offset, self.curve.weights
        shift = float(np.vdot(weights, offsets))
        return shift, math.sqrt(np.vdot(weights, (offsets - shift) ** 2))

    def _far_tail(self, steps: Array, upper: bool) -> Array:
        """Integrate a tail that lies beyond the curve on panels of its own."""
        start = steps[:, None]
        breaks = np.tile(self.kernel.logit_breaks - self.anchor, (len(steps), 1))
        edges = np.sort(np.hstack([start + ladder(2.0**-48, 2.0**44, 16), breaks]))
        edges = np.maximum(edges, start) if upper else np.minimum(edges, start)
        panels = integrate(lambda u, _: self.log_weight(u), edges, tolerance=1e-9, depth=30)
        return panels.log_integrals()
