"""The integrals over the baseline's rate that a difference and a lift are made of."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from ..distributions.beta import BetaMarginal
from ..distributions.continuous import Continuous
from ..distributions.marginal import Marginal
from ..distributions.mixture import MixedMarginal
from ..distributions.probability import Probability
from ..numerics.nested_quadrature import refine
from ..numerics.quadrature import integrate, ladder
from ..numerics.special import log
from ..posterior import NoExactAnswer

_BENDS = np.array([-700.0, -160, -40, -12, -4, 4, 12, 40, 160, 700])
_ENDS = np.array([-1e300, 1e300])
_BATCH = 200


def shifted_tail(
    baseline: Marginal, b: Marginal, move: Callable[[Probability, Array, bool], Probability]
) -> Callable[[Array, bool], Array]:
    """(x, upper) ↦ E[P(θ_b is below, or above, `move`(θ_a, x))]."""
    a, other = _as_continuous(baseline), _as_continuous(b)
    own = a.curve.quantile(ndtr(np.array([-8.0, -4, 0, 4, 8])))
    held = a.curve.held(1e-40)
    far = a.curve.edges[[held.start, held.stop]]
    own = np.concatenate([own, far, _BENDS - a.anchor])
    # Where b's CDF rises may be a small part of a's range.
    rises = other.place(np.append(other.curve.quantile(ndtr(np.array([-7.5, 0, 7.5]))), _ENDS)).rate

    def batch(x: Array, upper: bool) -> Array:
        def log_f(step: Array, owner: Array) -> Array:
            moved = move(a.place(step).rate, x[owner], False)
            return np.asarray(a.log_weight(step) + log(b.tails(moved)[upper]))

        steps = a.step_to(move(rises, x[:, None], True))
        edges = np.hstack([np.broadcast_to(own, (len(x), len(own))), steps])
        edges = np.sort(edges.clip(*far), axis=1)
        owner, column = np.nonzero(np.diff(edges) > 0)
        panels = refine(log_f, owner, edges[owner, column], edges[owner, column + 1], 1e-10, -50)
        tails = np.exp(panels.log_integrals())
        if not (error := (tails * panels.errors()).max()) < 1e-8:
            raise NoExactAnswer(f"the integral is too rough (error {error:.1g}); use rvs()")
        return np.asarray(tails)

    def tail(x: Array, upper: bool) -> Array:
        return np.concatenate([batch(x[i : i + _BATCH], upper) for i in range(0, len(x), _BATCH)])

    return tail


def inverse_moments(rate: Marginal) -> tuple[float, float]:
    """The mean and the variance of 1 / θ, either of which may be infinite."""
    if isinstance(rate, BetaMarginal):
        a, b = float(rate.alpha), float(rate.beta)
        mean = 1 + b / (a - 1) if a > 1 else math.inf
        return mean, mean * b / ((a - 1) * (a - 2)) if a > 2 else math.inf
    if not isinstance(rate, MixedMarginal):
        return _by_quadrature(_as_continuous(rate))
    parts = [(weight, *inverse_moments(part)) for weight, part in rate.densities()]
    parts += [(mass, 1 / value, 0.0) for value, mass in zip(*rate.atoms(), strict=True)]
    mean = float(sum(weight * centre for weight, centre, _ in parts))
    if math.isinf(mean):
        return mean, mean
    return mean, float(sum(w * (spread + (centre - mean) ** 2) for w, centre, spread in parts))


def _by_quadrature(rate: Continuous) -> tuple[float, float]:
    """Moments of θ₀ / θ, about the anchor's θ₀ so that a narrow posterior keeps its digits."""
    edges = np.union1d(rate.curve.edges, ladder(1, 2.0**30, 2))
    edges = edges[np.abs(edges) <= 2.0**30]
    # Near 0 the density of the logit falls as θ^power, and only lower moments exist.
    far = rate.log_weight(np.array([-2e4, -1e4]) - rate.anchor)
    power = (far[1] - far[0]) / 1e4 if rate.lower == 0 and far[0] > -np.inf else np.inf

    def moment(order: int, log_g: Callable[[Array], Array]) -> float:
        if power <= order + 1e-7:
            return math.inf

        def log_f(step: Array, _: Array) -> Array:
            ratio = -rate.place(step).log_theta_ratio
            return np.asarray(rate.log_weight(step) + order * log_g(ratio))

        with np.errstate(over="ignore"):
            return float(np.exp(integrate(log_f, edges, depth=40).log_integrals()[0]))

    origin, mean = float(rate.place(0.0).theta), moment(1, lambda ratio: ratio)
    if math.isinf(mean):
        return mean, mean
    centre = math.log(mean)
    variance = moment(2, lambda r: np.maximum(r, centre) + log(-np.expm1(-np.abs(r - centre))))
    return mean / origin, variance / origin / origin


def _as_continuous(rate: Marginal) -> Continuous:
    """A density in the form that quadrature needs."""
    if isinstance(rate, BetaMarginal):
        return rate.by_quadrature
    assert isinstance(rate, Continuous)
    return rate
