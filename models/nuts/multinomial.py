"""The targets for dice under a Dirichlet or a logistic-normal prior."""

from functools import lru_cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from scipy.special import gammaln, log_softmax, softmax

from ...problems import Array, Dice, Die, Dirichlet, LogisticNormal, Prior, Uniform
from ..priors.cases import before_update
from .compiled import Density
from .probabilities import Probabilities
from .target import Normaliser, Parameters, Probe, RowTarget, Target, log_slope, probe_points


def die_targets(prior: Prior, counts: Array) -> list[Target]:
    """The targets for dice whose counts are the rows of `counts`."""
    if isinstance(before_update(prior)[0], Dirichlet):
        return [StickTarget(prior, counts)]
    return [LogRatioTarget(prior, each, row) for row, each in enumerate(counts)]


class StickTarget(RowTarget):
    """Face by face, θ_k takes a share v_k of what is left. The largest face comes last.

    Prior times likelihood is Π θ_k^(alpha_k − 1 + n_k). Each v_k gathers its own face's power,
    and 1 − v_k the powers of the later faces, with one more for each from the Jacobian. So the
    v_k are independent, and each is sampled as a coin is.
    """

    def __init__(self, prior: Prior, counts: Array) -> None:
        super().__init__(prior, counts)
        dirichlet, earlier = before_update(prior)
        powers = np.add(dirichlet.alpha, counts + earlier)
        order = np.argsort(powers, axis=1, kind="stable")
        self._ranks, powers = np.argsort(order, axis=1), np.take_along_axis(powers, order, 1)
        own, later = powers[:, :-1].ravel(), powers[:, :0:-1].cumsum(axis=1)[:, ::-1].ravel()
        self._sticks = Probabilities.unwarped(Uniform(), own - 1, later - 1, 0, 1).warped()
        self.density, self.size = self._sticks.density, self._sticks.size

    def normaliser(self) -> Normaliser:
        return die_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=_logits(self._log_theta(self._sticks, z)[0]))

    def probe(self) -> Probe:
        dice, faces = self._counts.shape
        # No break takes much more than an even share, so that the last face keeps its digits.
        even = np.tile(-np.log(np.arange(faces - 1, 0, -1)), dice)
        sticks, z = self._sticks.representable(highest=even), probe_points(self.size) / 2
        (log_theta, log_left), at = self._log_theta(sticks, z), sticks.at(z)
        slopes, errors = log_slope(lambda z: sticks.at(z).logit, z)
        log_jacobian = (slopes + at.log_theta + at.log_complement).sum(1)
        log_jacobian += log_left[..., :-1].sum((1, 2))
        log_joint = sticks.density(z).sum(1) - log_jacobian - dice * self.normaliser().log_integral
        return _probe(self._prior, self._counts, log_theta, log_joint, errors.sum(1))

    def _log_theta(self, sticks: Probabilities, z: Array) -> tuple[Array, Array]:
        """log θ in the die's order, and the log of what was left before each break."""
        at, shape = sticks.at(z), (len(z), *self._counts.shape)
        log_left = np.zeros(shape)
        log_left[..., 1:] = at.log_complement.reshape(*shape[:2], -1).cumsum(axis=-1)
        log_theta = log_left.copy()
        log_theta[..., :-1] += at.log_theta.reshape(*shape[:2], -1)
        return log_theta[:, np.arange(shape[1])[:, None], self._ranks], log_left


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
        found = die_normaliser(self._prior)
        return found._replace(log_integral=found.log_integral - self.log_constant)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=_logits(self._log_theta(z)))

    def probe(self) -> Probe:
        z = probe_points(self.size) / max(2, np.abs(self._scales).sum(axis=0).max())
        log_theta, normaliser = self._log_theta(z), self.normaliser()
        log_jacobian = np.linalg.slogdet(self._scales @ self._free.T)[1] + log_theta.sum((1, 2))
        log_joint = self.density(z)[:, 0] - normaliser.log_integral - log_jacobian
        return _probe(self._prior, self._counts[None], log_theta, log_joint, np.zeros(len(z)))

    def _log_theta(self, z: Array) -> Array:
        return np.asarray(log_softmax(self._centre + z @ self._scales, axis=1)[:, None])


@lru_cache(maxsize=1024)
def die_normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's kernel: Π θ_k^(alpha_k − 1), or a logistic normal's own density."""
    original, earlier = before_update(prior)
    if isinstance(original, Dirichlet):
        alpha = np.add(original.alpha, earlier)
        terms = np.append(gammaln(alpha), -gammaln(alpha.sum()))
        return Normaliser(terms.sum(), 1e-15 * np.abs(terms).max(), alpha / alpha.sum())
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


def _probe(prior: Prior, counts: Array, log_theta: Array, log_joint: Array, error: Array) -> Probe:
    if len(counts) == 1:
        return Probe(Die(counts[0], prior), {"theta": np.exp(log_theta[:, 0])}, log_joint, error)
    dice = Dice(counts.tolist(), prior=prior)
    return Probe(dice, {"theta": np.exp(log_theta)}, log_joint, error)


def _logits(log_theta: Array) -> Array:
    """Each face's log(θ / (1 − θ)), with 1 − θ summed from the others so that it keeps digits."""
    is_top = np.arange(log_theta.shape[-1]) == log_theta.argmax(axis=-1, keepdims=True)
    rest = np.where(is_top, -np.inf, log_theta)
    others = np.logaddexp.reduce(rest, axis=-1, keepdims=True)
    return np.asarray(log_theta - np.where(is_top, others, np.log1p(-np.exp(rest))))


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
