"""The reparameterised target for a die under a logistic-normal prior.

NUTS moves the log ratios of the faces, whitened by their Laplace approximation.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from scipy.special import log_softmax, softmax

from ...problems import Array, LogisticNormal, Prior
from ..priors.cases import before_update
from .compiled import Density
from .sticks import dice_probe, face_logits
from .target import Normaliser, Parameters, Probe, Target, probe_points


def _log_ratio_graph(z: Any, data: Any, prior: Any) -> Any:
    def times(rows: Any, matrix: Any) -> Any:  # a product that needs no BLAS
        return (rows[:, :, None] * matrix).sum(axis=1)

    counts, centre, scales = data[0], data[1], data[2:]
    scores = centre + times(z, scales)
    # This is log_softmax, which is slow to compile as it stands.
    lowered = scores - disconnected_grad(scores.max(axis=1, keepdims=True))
    log_likelihood = (counts * lowered).sum(axis=1) - counts.sum() * pt.log(pt.exp(lowered).sum(1))
    return (log_likelihood - (times(scores - prior[0], prior[1:]) ** 2).sum(axis=1) / 2)[:, None]


class LogRatioTarget(Target):
    """One die's log ratios to its commonest face, whitened by the curvature at their mode."""

    tune = 500

    def __init__(self, prior: Prior, counts: Array, row: int = 0) -> None:
        self._prior, self._counts, self.rows = prior, counts, np.array([row])
        normal, earlier = before_update(prior)
        counts, faces = counts + earlier, len(counts)
        self.size, base = faces - 1, int(counts.argmax())
        self._free = np.delete(np.eye(faces), base, axis=0)
        contrasts = self._free - np.eye(faces)[base]
        root = np.linalg.cholesky(contrasts @ normal.covariance() @ contrasts.T)
        whiten = np.linalg.solve(root, contrasts).T
        mu, precision = np.array(normal.mu), whiten @ whiten.T
        self._centre, curvature = _laplace(counts, self._free, mu, precision)
        scales = np.linalg.inv(np.linalg.cholesky(curvature))
        self._scales = scales @ self._free
        self.log_constant = (
            np.log(scales.diagonal() / root.diagonal()).sum() - self.size * np.log(2 * np.pi) / 2
        )
        """The normal's constant and the whitening's Jacobian, which the density leaves out."""
        data = np.vstack([counts, self._centre, self._scales])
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

    target, cover = LogRatioTarget(original, earlier), stats.t(df=5)

    def log_ratio(u: Array) -> Array:
        z = cover.ppf(u.reshape(target.size, -1).T.clip(1e-16, 1 - 1e-16))
        return np.asarray(target.density(z)[:, 0] - cover.logpdf(z).sum(1)).reshape(u.shape[1:])

    ends, points = np.zeros(target.size), stats.qmc.Sobol(target.size, rng=0)
    found = integrate.qmc_quad(log_ratio, ends, ends + 1, n_points=2**13, qrng=points, log=True)
    error = 2 * np.exp(found.standard_error - found.integral)
    centre = target.constrain(ends[None]).values["theta"].ravel()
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
        if step @ gradient < 1e-4:  # within a hundredth of a standard deviation
            break
        length = np.abs(step).max()
        scores = scores + step @ free * np.log1p(length) / length
    return scores, curvature
