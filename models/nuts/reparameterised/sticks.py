"""The reparameterised target for dice under a Dirichlet prior: stick breaking.

Face by face, θ_k takes a share v_k of what the earlier faces have left. Both the prior and the
likelihood then fall apart into a factor for each break:

    prior        v_k ~ Beta(α_k, Σ_(j>k) α_j)
    likelihood   v_k^n_k (1 − v_k)^(Σ_(j>k) n_j)

So each break is sampled as a coin is, with a warp fitted to the product of the two.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import gammaln

from ....problems import Array, Dice, Die, Prior
from ...priors.cases import before_update
from ..compiled import Density
from ..integrals import FINE, ROUNDING, log_integrals
from ..simplex import face_logits, from_breaks
from ..target import Normaliser, Parameters, Probe
from .base import RowTarget, log_slope, probe_points
from .probabilities import Column, Probabilities

_ALPHA, _BETA = len(Column._fields), len(Column._fields) + 1
"""Each break has a prior of its own, whose shapes are two more rows beneath those of a `Column`."""


def _graph(z: Any, data: Any, prior: Any) -> Any:
    column = Column.of(data)
    share = column.at(z)
    # As a density of the logit, a Beta has the powers α and β, and not α − 1 and β − 1.
    log_prior = data[_ALPHA] * share.log_theta + data[_BETA] * share.log_complement
    return log_prior + column.log_likelihood(share) + share.log_stretch


class StickTarget(RowTarget):
    """Each die is one component, with an entry of z for each face but one."""

    def __init__(self, prior: Prior, counts: Array) -> None:
        super().__init__(prior, counts)
        dirichlet, earlier = before_update(prior)
        seen = counts + earlier
        alpha = np.broadcast_to(dirichlet.alpha, seen.shape)
        # The last face gets what is left, so it keeps its digits only if it is a large one.
        order = np.argsort(np.maximum(alpha, seen), axis=1, kind="stable")
        self._ranks = np.argsort(order, axis=1)

        heads, tails = _own_and_later(np.take_along_axis(seen, order, axis=1))
        shapes = _own_and_later(np.take_along_axis(alpha, order, axis=1))
        data = np.vstack([Column(heads, tails).matrix(), *shapes])
        density = Density(_graph, data, z_shape=(1, None), elementwise=True)
        self._breaks = Probabilities(density).warped()
        self.density, self.size = self._breaks.density, self._breaks.size

    def normaliser(self) -> Normaliser:
        return dirichlet_normaliser(self._prior)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=face_logits(self._log_theta(self._breaks, z)))

    def probe(self) -> Probe:
        dice, faces = self._counts.shape
        # No break takes much more than an even share, so that the last face keeps its digits.
        even = np.tile(-np.log(np.arange(faces - 1, 0, -1)), dice)
        breaks = self._breaks.representable(highest=even)
        z = probe_points(self.size) / 2
        log_theta, normaliser = self._log_theta(breaks, z), self.normaliser()
        slopes, errors = log_slope(lambda z: breaks.at(z).logit, z)
        # From the logits of the breaks to θ, the Jacobian is Π θ_k.
        log_jacobian = slopes.sum(axis=1) + log_theta.sum(axis=(1, 2))
        log_joint = breaks.density(z).sum(axis=1) - log_jacobian - dice * normaliser.log_integral
        return dice_probe(self._prior, self._counts, log_theta, log_joint, errors.sum(axis=1))

    def _log_theta(self, breaks: Probabilities, z: Array) -> Array:
        """Shaped (point, die, face), with the faces in the die's own order."""
        logits = breaks.at(z).logit.reshape(len(z), len(self._counts), -1)
        return np.take_along_axis(from_breaks(logits), self._ranks[None], axis=-1)


@lru_cache(maxsize=1024)
def dirichlet_normaliser(prior: Prior) -> Normaliser:
    """Integrate Π θ_k^(alpha_k − 1), times the likelihood of any earlier rolls."""
    dirichlet, earlier = before_update(prior)
    alpha = np.array(dirichlet.alpha)
    if prior is dirichlet:
        terms = np.append(gammaln(alpha), -gammaln(alpha.sum()))
        return Normaliser(terms.sum(), ROUNDING * np.abs(terms).max(), alpha / alpha.sum())
    target = StickTarget(dirichlet, earlier[None])
    integrals, errors = log_integrals(target.density, target.size, FINE)
    centre = target.constrain(np.zeros((1, target.size))).values["theta"].ravel()
    return Normaliser(integrals.sum(), errors.sum(), centre)


def dice_probe(
    prior: Prior, counts: Array, log_theta: Array, log_joint: Array, error: Array
) -> Probe:
    """The probe of a die, or of dice if `counts` has several rows."""
    if len(counts) == 1:
        return Probe(Die(counts[0], prior), {"theta": np.exp(log_theta[:, 0])}, log_joint, error)
    dice = Dice(counts.tolist(), prior=prior)
    return Probe(dice, {"theta": np.exp(log_theta)}, log_joint, error)


def _own_and_later(table: Array) -> tuple[Array, Array]:
    """For each break of each row, its own face's number and the sum of the later faces' numbers."""
    from_here_on = np.flip(np.flip(table, axis=1).cumsum(axis=1), axis=1)
    return table[:, :-1].ravel(), from_here_on[:, 1:].ravel()
