"""A die under a Dirichlet or a logistic-normal prior, for NUTS."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.special import gammaln, log_softmax, softmax

from ...problems import Array, Die, Dirichlet, LogisticNormal, Uniform
from .compiled import Density
from .rates import Rates
from .target import StandIn, Target, Values, log_orderings, log_slope, spread_points


def logits_of(log_theta: Array) -> Array:
    """Each face's log(θ / (1 − θ)), with 1 − θ summed from the others so that it keeps digits."""
    is_top = np.arange(log_theta.shape[-1]) == log_theta.argmax(axis=-1, keepdims=True)
    rest = np.where(is_top, -np.inf, log_theta)
    others = np.logaddexp.reduce(rest, axis=-1, keepdims=True)
    return np.asarray(log_theta - np.where(is_top, others, np.log1p(-np.exp(rest))))


class StickTarget(Target):
    """Face by face, θ_k takes a share v_k of what is left. The largest face comes last.

    Prior times likelihood is Π θ_k^(alpha_k − 1 + n_k). Each v_k gathers its own face's power,
    and 1 − v_k the powers of the later faces, with one more for each from the Jacobian.
    """

    def __init__(self, die: Die, prior: Dirichlet) -> None:
        self._die = replace(die, prior=prior)
        self._alpha, self._counts = np.array(prior.alpha), np.array(die.counts, dtype=float)
        self._order = np.argsort(self._alpha + self._counts, kind="stable")
        powers = (self._alpha + self._counts)[self._order]
        later = powers[:0:-1].cumsum()[::-1]
        self._sticks = Rates.unwarped(Uniform(), powers[:-1] - 1, later - 1, 0, 1).warped()
        self.density, self.size = self._sticks.density, self._sticks.size
        self.owners = np.zeros(1, dtype=int)

    def logits(self, z: Array) -> Values:
        return {"theta": logits_of(self._log_theta(self._sticks, z)[0])[:, None]}

    def log_constants(self) -> tuple[Array, float]:
        normaliser = gammaln(self._alpha).sum() - gammaln(self._alpha.sum())
        return np.atleast_1d(log_orderings(self._counts) - normaliser), 0.0

    def log_masses(self) -> Array:
        return self._sticks.log_masses

    def stand_in(self) -> StandIn:
        sticks = self._sticks.tamed(ceiling=-np.log(np.arange(self.size, 0, -1)))
        z = spread_points(self.size) / 2
        (log_theta, log_left), at = self._log_theta(sticks, z), sticks.at(z)
        slopes, errors = log_slope(lambda z: sticks.at(z).logit, z, np.ones(self.size))
        jacobian = slopes + at.log_theta + at.log_complement + log_left[:, :-1]
        log_joint = (sticks.density(z) - jacobian).sum(1) + self.log_constants()[0]
        return StandIn(self._die, {"theta": np.exp(log_theta)}, log_joint, errors.sum(1))

    def _log_theta(self, sticks: Rates, z: Array) -> tuple[Array, Array]:
        """log θ in the die's order, and the log of what was left before each break."""
        at = sticks.at(z)
        log_left = np.pad(at.log_complement.cumsum(axis=1), ((0, 0), (1, 0)))
        log_theta = log_left + np.pad(at.log_theta, ((0, 0), (0, 1)))
        return log_theta[:, np.argsort(self._order)], log_left


def _ratio_graph(z: Any, data: Any, prior: Any) -> Any:
    def times(rows: Any, matrix: Any) -> Any:  # a product that needs no BLAS
        return (rows[:, :, None] * matrix).sum(axis=1)

    counts, centre, scales = data[0], data[1], data[2:]
    scores = centre + times(z, scales)
    log_likelihood = (counts * pt.special.log_softmax(scores, axis=1)).sum(axis=1)
    return (log_likelihood - (times(scores - prior[0], prior[1:]) ** 2).sum(axis=1) / 2)[:, None]


class RatioTarget(Target):
    """The faces' log ratios to the commonest, whitened by the curvature at their mode."""

    tune = 500

    def __init__(self, die: Die, prior: LogisticNormal) -> None:
        self._die, self._counts = replace(die, prior=prior), np.array(die.counts, dtype=float)
        faces, base = len(die.faces), int(self._counts.argmax())
        self.size, self.owners = faces - 1, np.zeros(1, dtype=int)
        self._free = np.delete(np.eye(faces), base, axis=0)
        contrasts = self._free - np.eye(faces)[base]
        root = np.linalg.cholesky(contrasts @ prior.covariance() @ contrasts.T)
        whiten = np.linalg.solve(root, contrasts).T
        self._centre, curvature = self._laplace(np.array(prior.mu), whiten @ whiten.T)
        scales = np.linalg.inv(np.linalg.cholesky(curvature))
        self._scales = scales @ self._free
        self._log_scale = np.log(scales.diagonal() / root.diagonal()).sum()
        data = np.vstack([self._counts, self._centre, self._scales])
        padded = np.pad(whiten, ((0, 0), (0, 1)))
        self.density = Density(_ratio_graph, data, np.vstack([prior.mu, padded]))

    def logits(self, z: Array) -> Values:
        return {"theta": logits_of(self._log_theta(z))[:, None]}

    def log_constants(self) -> tuple[Array, float]:
        normal = self._log_scale - self.size * np.log(2 * np.pi) / 2
        return np.atleast_1d(log_orderings(self._counts) + normal), 0.0

    def stand_in(self) -> StandIn:
        z = spread_points(self.size) / max(2, np.abs(self._scales).sum(axis=0).max())
        log_theta = self._log_theta(z)
        jacobian = np.linalg.slogdet(self._scales @ self._free.T)[1] + log_theta.sum(1)
        log_joint = self.density(z)[:, 0] + self.log_constants()[0] - jacobian
        return StandIn(self._die, {"theta": np.exp(log_theta)}, log_joint, np.zeros(len(z)))

    def _log_theta(self, z: Array) -> Array:
        return np.asarray(log_softmax(self._centre + z @ self._scales, axis=1))

    def _laplace(self, mu: Array, precision: Array) -> tuple[Array, Array]:
        """The scores at the mode, and the curvature there, by damped Newton steps."""
        counts, free, scores = self._counts, self._free, mu
        for _ in range(1000):
            theta = softmax(scores)
            gradient = free @ (counts - counts.sum() * theta - precision @ (scores - mu))
            information = counts.sum() * (np.diag(theta) - np.outer(theta, theta))
            curvature = free @ (information + precision) @ free.T
            step = np.linalg.solve(curvature, gradient)
            if step @ gradient < 1e-4:
                break
            length = np.abs(step).max()
            scores = scores + step @ free * np.log1p(length) / length
        return scores, curvature
