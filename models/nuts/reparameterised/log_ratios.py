"""The reparameterised target for a die under a logistic-normal prior.

    θ = softmax(scores),    scores ~ Normal(μ, Σ),    log likelihood = Σ n_k log θ_k

Only differences of scores matter, so the commonest face's is held fixed. NUTS moves the others,
whitened by their Laplace approximation: scores = mode + z × scales.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from scipy.special import log_softmax, softmax

from ....problems import Array, LogisticNormal, Prior
from ...priors.cases import before_update
from ..compiled import Density
from ..simplex import face_logits
from ..target import Normaliser, Parameters, Probe, Target
from .base import probe_points
from .sticks import dice_probe


def _log_ratio_graph(z: Any, data: Any, prior: Any) -> Any:
    def times(rows: Any, matrix: Any) -> Any:
        """A matrix product that needs no BLAS."""
        return (rows[:, :, None] * matrix).sum(axis=1)

    counts, centre, scales = data[0], data[1], data[2:]
    mu, whiten = prior[0], prior[1:]
    scores = centre + times(z, scales)
    log_prior = -(times(scores - mu, whiten) ** 2).sum(axis=1) / 2
    # This is log_softmax, which is slow to compile as it stands.
    lowered = scores - disconnected_grad(scores.max(axis=1, keepdims=True))
    log_total = pt.log(pt.exp(lowered).sum(axis=1))
    log_likelihood = (counts * lowered).sum(axis=1) - counts.sum() * log_total
    return (log_likelihood + log_prior)[:, None]


class LogRatioTarget(Target):
    """One die's log ratios to its commonest face, whitened by the curvature at their mode."""

    tune = 500

    def __init__(self, prior: Prior, counts: Array, row: int = 0) -> None:
        self._prior, self._counts, self.rows = prior, counts, np.array([row])
        normal, earlier = before_update(prior)
        counts = counts + earlier
        faces, commonest = np.eye(len(counts)), int(counts.argmax())
        self._free = np.delete(faces, commonest, axis=0)
        self.size = len(self._free)

        # Under the prior, (scores − μ) × whiten is standard normal.
        to_ratios = self._free - faces[commonest]
        root = np.linalg.cholesky(to_ratios @ normal.covariance() @ to_ratios.T)
        whiten = np.linalg.solve(root, to_ratios).T
        mu = np.array(normal.mu)

        self._centre, curvature = _laplace(counts, self._free, mu, whiten @ whiten.T)
        scales = np.linalg.inv(np.linalg.cholesky(curvature))
        self._scales = scales @ self._free
        self.log_constant = (
            np.log(scales.diagonal() / root.diagonal()).sum() - self.size * np.log(2 * np.pi) / 2
        )
        """The normal's constant and the whitening's Jacobian, which the density leaves out."""

        data = np.vstack([counts, self._centre, self._scales])
        # A column of zeros makes `whiten` as wide as μ.
        numbers = np.vstack([mu, np.pad(whiten, ((0, 0), (0, 1)))])
        self.density = Density(_log_ratio_graph, data, numbers)

    def normaliser(self) -> Normaliser:
        found = logistic_normaliser(self._prior)
        return found._replace(log_integral=found.log_integral - self.log_constant)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=face_logits(self._log_theta(z)))

    def probe(self) -> Probe:
        z = probe_points(self.size) / max(2, np.abs(self._scales).sum(axis=0).max())
        log_theta, normaliser = self._log_theta(z), self.normaliser()
        log_jacobian = np.linalg.slogdet(self._scales @ self._free.T)[1] + log_theta.sum((1, 2))
        log_joint = self.density(z)[:, 0] - normaliser.log_integral - log_jacobian
        return dice_probe(self._prior, self._counts[None], log_theta, log_joint, np.zeros(len(z)))

    def _log_theta(self, z: Array) -> Array:
        return np.asarray(log_softmax(self._centre + z @ self._scales, axis=1)[:, None])


@lru_cache(maxsize=1024)
def logistic_normaliser(prior: Prior) -> Normaliser:
    """Integrate a logistic normal's density, times the likelihood of any earlier rolls."""
    original, earlier = before_update(prior)
    if isinstance(prior, LogisticNormal):
        return Normaliser(0.0, 0.0, softmax(prior.mu))
    from scipy import integrate, stats

    # This is quasi-Monte Carlo importance sampling. A Student's t outlasts the target's tails.
    target, proposal = LogRatioTarget(original, earlier), stats.t(df=5)

    def log_weight(uniform: Array) -> Array:
        z = proposal.ppf(uniform.reshape(target.size, -1).T.clip(1e-16, 1 - 1e-16))
        log_weights = target.density(z)[:, 0] - proposal.logpdf(z).sum(axis=1)
        return np.asarray(log_weights).reshape(uniform.shape[1:])

    zeros, ones = np.zeros(target.size), np.ones(target.size)
    sobol = stats.qmc.Sobol(target.size, rng=0)
    found = integrate.qmc_quad(log_weight, zeros, ones, n_points=2**13, qrng=sobol, log=True)
    error = 2 * np.exp(found.standard_error - found.integral)
    centre = target.constrain(zeros[None]).values["theta"].ravel()
    return Normaliser(found.integral + target.log_constant, error, centre)


def _laplace(counts: Array, free: Array, mu: Array, precision: Array) -> tuple[Array, Array]:
    """The scores at the mode, and the curvature there, by damped Newton steps."""
    scores = mu
    for _ in range(1000):
        theta = softmax(scores)
        gradient = free @ (counts - counts.sum() * theta - precision @ (scores - mu))
        information = counts.sum() * (np.diag(theta) - np.outer(theta, theta))
        curvature = free @ (information + precision) @ free.T
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 1e-4:  # The step is under a hundredth of an sd.
            break
        length = np.abs(step).max()
        scores = scores + step @ free * np.log1p(length) / length
    return scores, curvature
