"""The distribution of one probability θ, before or after data."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from ...problems import Array
from ..numerics.regions import highest_density, highest_points
from .distribution import Distribution, Interval, numbers
from .probability import Probability
from .scores import Observed, Score, keep_order, normal_scores

FAR_TAIL = 1e-15
"""A tail below this is accurate only as a logarithm."""


class Marginal(Distribution):
    """A distribution on [0, 1] that can learn from flips."""

    method: str
    """How it is computed: "closed form" or "quadrature"."""

    @abstractmethod
    def observe(self, heads: Any, tails: Any) -> tuple[Any, "Marginal"]:
        """Bayes' rule: the log probability of these counts, and the distribution after them."""

    @abstractmethod
    def complement_mean(self) -> Any:
        """E[1 − θ], which 1 − E[θ] would round away near θ = 1."""

    @abstractmethod
    def log_density(self, rate: Probability) -> Array:
        """The log density with respect to θ."""

    @abstractmethod
    def tails(self, rate: Probability) -> tuple[Array, Array]:
        """P(θ ≤ rate) and P(θ > rate), quickly. Tails under `FAR_TAIL` may be rough."""

    @abstractmethod
    def grid(self) -> Array:
        """Increasing logits that span the mass and resolve the density."""

    @abstractmethod
    def predictive_tail(self, heads: Array, flips: int, upper: bool) -> Array:
        """P(more than `heads` in `flips`) if `upper`, else P(at most), for 0 ≤ heads < flips."""

    def log_predictive(self, heads: Any, tails: Any) -> Array:
        """log P(counts), for arrays of counts."""
        one = np.vectorize(lambda h, t: self.observe(int(h), int(t))[0], otypes=[float])
        with np.errstate(all="ignore"):
            return np.asarray(one(heads, tails))

    def log_next(self) -> tuple[Any, Any]:
        """The log probabilities of a head and of a tail on the next flip."""
        heads, tails = self.mean(), self.complement_mean()
        with np.errstate(divide="ignore"):
            return -np.log1p(np.divide(tails, heads)), -np.log1p(np.divide(heads, tails))

    def elpd_loo(self, heads: Any, tails: Any) -> Array:
        """Σ log P(flip | all the other flips), with this distribution as the prior."""
        total = np.zeros(np.shape(heads))
        for side, count in enumerate((heads, tails)):
            if np.any(seen := count > 0):
                rest = (heads, tails - seen) if side else (heads - seen, tails)
                total += count * np.where(seen, self.observe(*rest)[1].log_next()[side], 0)
        return total

    def log_logit_density(self, rate: Probability) -> Array:
        """The log density with respect to logit θ."""
        return np.asarray(self.log_density(rate) + rate.log_theta + rate.log_complement)

    def densities(self) -> list[tuple[float, "Marginal"]]:
        """The continuous components with their weights: all but the point masses."""
        return [(1.0, self)]

    def log_atoms(self) -> tuple[Array, Array]:
        """The values of θ that hold a point mass, in order, and the logs of those masses."""
        return np.empty(0), np.empty(0)

    def atoms(self) -> tuple[Array, Array]:
        """The values of θ that hold a point mass, in order, and those masses."""
        values, log_masses = self.log_atoms()
        return values, np.exp(log_masses)

    def logpdf(self, x: Any) -> Any:
        x = numbers("x", x)
        return np.where((x < 0) | (x > 1), -np.inf, self.log_density(Probability.of(x)))[()]

    def quantile(self, q: Array) -> Array:
        def reached(theta: Array) -> Array:
            # The margin lets a sum of point masses meet a q that it equals but for rounding.
            below, above = self.tails(Probability.of(theta))
            return np.where(q > 0.5, above <= (1 - q) * (1 + 1e-13), below >= q * (1 - 1e-13))

        tries = max(64 // max(q.size, 1), 1)
        return _first_true(reached, q.shape, tries).clip(self.lower, self.upper)

    def region(self, mass: float = 0.95) -> list[Interval]:
        ends = highest_density(
            self.grid(),
            lambda x: self.tails(Probability.from_logit(x))[0],
            lambda x: self.log_density(Probability.from_logit(x)),
            mass,
        )
        return [(low, high) for low, high in expit(ends).clip(self.lower, self.upper).tolist()]

    def modes(self) -> tuple[float, ...]:
        inner = expit(self.grid()).clip(self.lower, self.upper)
        grid = np.union1d(inner, [self.lower, self.upper])
        return highest_points(grid, lambda x: self.tails(Probability.of(x))[0], self.logpdf)

    def supports(self, rate: Probability) -> Array:
        """Whether the density is positive at each rate."""
        return np.asarray(self.log_density(rate) > -np.inf)

    def score(self, observed: Observed, rng: np.random.Generator) -> Score:
        values, slack, high = observed.values, observed.slack, observed.edge(+1)
        below, above = self.tails(high)
        tie = np.zeros_like(below)
        room = np.minimum(high.theta - self.lower, high.complement - (1 - self.upper))
        coarse = slack > 1e-9 * np.minimum(self.std(), room)
        if observed.logits is not None:
            coarse &= np.abs(observed.logits) < 30
        coarse |= self.atoms()[0].size > 0
        impossible = ~self.supports(high)
        if (coarse := coarse | impossible).any():
            low = observed[coarse].edge(-1)
            strictly_below = self.tails(low)[0] - self.mass_at(low)
            tie[coarse] = np.maximum(below[coarse] - strictly_below, 0)
            below[coarse] = np.maximum(strictly_below, 0)
            impossible[coarse] &= ~self.supports(low) & (tie[coarse] == 0)
        impossible |= (values + slack < self.lower) | (values - slack > self.upper)
        z = normal_scores(below, above, tie, rng)
        return Score(keep_order(z, values, self.mean(), self.std()), tie, impossible)

    def mass_at(self, rate: Probability) -> Array:
        """P(θ = rate)."""
        return np.zeros_like(rate.theta)

    def _with_far_quantiles(self, theta: Array, q: Array) -> Array:
        """The quantiles `theta`, with those too far out for `tails` found from `log_tail`."""
        if (far := q < FAR_TAIL).any():
            target = np.log(q[far])
            theta[far] = _first_true(lambda x: self.log_tail(x, False) >= target, target.shape)
        return theta


def _first_true(holds: Callable[[Array], Array], shape: tuple[int, ...], tries: int = 1) -> Array:
    """The smallest doubles in [0, 1] at which an increasing condition holds.

    Searching the bit patterns finds 1e-300 as fast as 0.5, and lands exactly on a point mass.
    `holds` is asked about `tries` candidates for each answer at once, along a first axis.
    """
    low, high = np.full(shape, -1), np.full(shape, np.float64(1).view(np.int64))
    rungs = np.arange(1, tries + 1).reshape(-1, *[1] * len(shape))
    while (high - low > 1).any():
        tried = np.minimum(low + rungs * ((high - low + tries) // (tries + 1)), high)
        found = holds(tried.view(float))
        high = np.where(found, tried, high).min(axis=0)
        low = np.where(tried < high, tried, low).max(axis=0)
    return np.asarray(high.view(float))
